#include "rt/context.h"

/* Larger than any real size, and small enough to add to itself. */
#define HUGE_SIZE ((int64_t)1 << 60)

static int64_t limit(int64_t size)
{
    return tac_clamp64(size, -HUGE_SIZE, HUGE_SIZE);
}

void tac_compute_sizes(const tac_program *program, int64_t *sizes) TAC_RT
{
    for (size_t i = 0; i < program->running_size_steps; i++) {
        const tac_size_step *step = &program->size_steps[i];
        sizes[step->index] = limit(
            tac_size_apply(step->kind, tac_resolve(sizes, step->a), tac_resolve(sizes, step->b)));
    }
}

void tac_bound_sizes(const tac_program *program, int64_t *least, int64_t *greatest)
{
    for (size_t i = 0; i < program->size_step_count; i++) {
        const tac_size_step *step = &program->size_steps[i];
        tac_interval a = {tac_resolve(least, step->a), tac_resolve(greatest, step->a)};
        tac_interval b = {tac_resolve(least, step->b), tac_resolve(greatest, step->b)};
        tac_interval result = tac_interval_apply(step->kind, a, b);
        least[step->index] = limit(result.least);
        greatest[step->index] = limit(result.greatest);
    }
}

tac_shape tac_resolve_shape(const int64_t *sizes, const tac_view *view) TAC_RT
{
    tac_shape shape = {.rank = view->rank};
    for (int axis = 0; axis < view->rank; axis++)
        shape.dims[axis] = tac_resolve(sizes, view->dims[axis]);
    return shape;
}
