#include "rt/context.h"

/* Larger than any real size, and small enough to add to itself. */
#define HUGE_SIZE ((int64_t)1 << 60)

static int64_t apply(tac_dim_kind kind, int64_t a, int64_t b)
{
    return tac_clamp64(tac_size_apply(kind, a, b), -HUGE_SIZE, HUGE_SIZE);
}

void tac_compute_sizes(const tac_program *program, int64_t *sizes) TAC_RT
{
    for (size_t i = 0; i < program->size_step_count; i++) {
        const tac_size_step *step = &program->size_steps[i];
        sizes[step->index] =
            apply(step->kind, tac_resolve(sizes, step->a), tac_resolve(sizes, step->b));
    }
}

void tac_bound_sizes(const tac_program *program, int64_t *least, int64_t *greatest)
{
    for (size_t i = 0; i < program->size_step_count; i++) {
        const tac_size_step *step = &program->size_steps[i];
        int64_t a[] = {tac_resolve(least, step->a), tac_resolve(greatest, step->a)};
        int64_t b_low = tac_resolve(least, step->b), b_high = tac_resolve(greatest, step->b);
        /* Each operation is extreme at an end of its ranges or, dividing, at a divisor near 0. */
        int64_t b[] = {b_low, b_high, tac_clamp64(-1, b_low, b_high), tac_clamp64(0, b_low, b_high),
                       tac_clamp64(1, b_low, b_high)};
        least[step->index] = HUGE_SIZE;
        greatest[step->index] = -HUGE_SIZE;
        for (size_t k = 0; k < TAC_COUNT(a) * TAC_COUNT(b); k++) {
            int64_t result = apply(step->kind, a[k % TAC_COUNT(a)], b[k / TAC_COUNT(a)]);
            least[step->index] = tac_min64(least[step->index], result);
            greatest[step->index] = tac_max64(greatest[step->index], result);
        }
    }
}

tac_shape tac_resolve_shape(const int64_t *sizes, const tac_view *view) TAC_RT
{
    tac_shape shape = {.rank = view->rank};
    for (int axis = 0; axis < view->rank; axis++)
        shape.dims[axis] = tac_resolve(sizes, view->dims[axis]);
    return shape;
}
