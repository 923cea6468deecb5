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

bool tac_make_step(const tac_program_step *from, tac_pool *pool, tac_step *step)
{
    step->params = from->params;
    step->operands =
        tac_pool_copy(pool, from->operands, (size_t)from->operand_count, sizeof(tac_view));
    step->operand_count = from->operand_count;
    step->sizes = tac_pool_take(pool, (size_t)from->size_count, sizeof *step->sizes);
    step->length_axis = from->length_axis;
    return step->operands && step->sizes;
}

void tac_resolve_step(const tac_program_step *from, const int64_t *sizes, const int64_t *greatest,
                      tac_step *step) TAC_RT
{
    for (int i = 0; i < from->operand_count; i++) {
        const tac_view *flexible = &from->operands[i];
        tac_view *view = (tac_view *)&step->operands[i];
        view->offset = tac_resolve(sizes, flexible->offset);
        for (int axis = 0; axis < flexible->rank; axis++) {
            view->dims[axis] = tac_max64(tac_resolve(sizes, flexible->dims[axis]), 0);
            view->strides[axis] = tac_resolve(sizes, flexible->strides[axis]);
        }
    }
    step->longest = tac_resolve(greatest, from->length);
    for (int i = 0; i < from->size_count; i++)
        ((int64_t *)step->sizes)[i] = tac_resolve(sizes, from->sizes[i]);
}

int64_t tac_step_scratch(const tac_kernel *kernel, const tac_step *step) TAC_RT
{
    bool runs = tac_count_axes(step->operands, 0, step->operands->rank) > 0;
    return runs && kernel->scratch_bytes ? kernel->scratch_bytes(step) : 0;
}
