/* Gather and scatter. Each walks the elements that move (a gather's result, a scatter's updates)
 * beside the indices and x, seen with the same shape. x stands still along the axes that are
 * indexed, and each index adds its own offset. */
#include "kernels/exact/wide.h"
#include "kernels/loops.h"
#include "kernels/move/move.h"
#include "kernels/table.h"

/* The loops nest in the order of the first. */
enum { ORDER, MOVED, X, INDICES, WALKED };
enum { TASK_ELEMENTS = 16 * 1024 };

/* The elements that one index moves. */
typedef struct slice {
    int64_t count, moved_stride, x_stride;
} slice;

typedef struct index_plan {
    const tac_view *moved, *x, *indices;
    int first_axis, components; /* An index names a place on this many axes of x. */
    int64_t component_stride;
    slice slice;
    tac_stretches stretches; /* Of slices. */
} index_plan;

/* Takes the innermost loop away, if the index stands still along it. */
static slice take_slice(tac_loops *loops)
{
    if (loops->sizes[0] <= 1 || loops->strides[INDICES][0] != 0)
        return (slice){.count = 1};
    slice taken = {loops->sizes[0], loops->strides[MOVED][0], loops->strides[X][0]};
    loops->sizes[0] = 1;
    loops->levels--;
    for (int level = 0; level < loops->levels; level++)
        tac_swap_levels(loops, level, level + 1);
    return taken;
}

static void plan_index(const tac_step *step, tac_kernel_call *call, index_plan *plan,
                       bool row_major)
{
    const tac_index_params *params = step->params;
    const tac_view *x = plan->x, *indices = plan->indices;
    bool nd = params->op == TAC_OP_GATHER_ND || params->op == TAC_OP_SCATTER_ND;
    int first = params->axis, index_axes = indices->rank - nd;
    plan->first_axis = first;
    plan->components = nd ? (int)indices->dims[index_axes] : 1;
    plan->component_stride = nd ? indices->strides[index_axes] : 0;

    /* The moved axes are x's first, then `spread` in place of the indexed ones, then x's last. */
    tac_view views[WALKED] = {*plan->moved, *plan->moved};
    int rank = plan->moved->rank, spread = rank - x->rank + plan->components;
    int64_t packed = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        int index_axis = params->op == TAC_OP_GATHER ? axis - first : axis;
        if (index_axis >= 0 && index_axis < index_axes)
            views[INDICES].strides[axis] = indices->strides[index_axis];
        if (axis < first)
            views[X].strides[axis] = x->strides[axis];
        else if (axis >= first + spread)
            views[X].strides[axis] = x->strides[axis - spread + plan->components];
        if (row_major)
            views[ORDER].strides[axis] = packed;
        packed *= views[ORDER].dims[axis];
    }
    tac_plan_loops(&plan->stretches.loops, views, WALKED, ~0U);
    plan->slice = take_slice(&plan->stretches.loops);
    call->cost = packed / 4 + 4 * tac_loop_count(&plan->stretches.loops, 0);
}

/* An index that is negative counts from the end, and one out of range is clamped. */
static TAC_NOINLINE int64_t mend_index(int64_t index, int64_t size, tac_dtype dtype,
                                       tac_worker *worker)
{
    if (index < 0)
        index = dtype == TAC_U64 ? size : index + size;
    worker->bad_index |= index < 0 || index >= size;
    return index < 0 ? 0 : tac_min64(index, size - 1);
}

/* The offsets in x of a stretch's slices, from the one numbered `first`. */
static void resolve(const index_plan *plan, tac_worker *worker, const int64_t *offsets,
                    int64_t first, int64_t count, int64_t *restrict places)
{
    const tac_view *indices = plan->indices;
    int64_t x_stride = tac_stretch_stride(&plan->stretches, X);
    int64_t index_stride = tac_stretch_stride(&plan->stretches, INDICES);
    for (int64_t i = 0; i < count; i++)
        places[i] = offsets[X] + (first + i) * x_stride;
    for (int component = 0; component < plan->components; component++) {
        int64_t size = plan->x->dims[plan->first_axis + component];
        int64_t stride = plan->x->strides[plan->first_axis + component], given[TAC_WIDE_STRIP];
        int64_t at = offsets[INDICES] + first * index_stride + component * plan->component_stride;
        tac_read_wide(given, tac_data_at(worker, indices, at), index_stride, count, indices->dtype);
        for (int64_t i = 0; i < count; i++) {
            bool plain = (uint64_t)given[i] < (uint64_t)size;
            places[i] +=
                stride * (plain ? given[i] : mend_index(given[i], size, indices->dtype, worker));
        }
    }
}

static void update(char *place, const char *from, tac_op combine, tac_dtype dtype)
{
    int64_t old = 0, change = 0;
    tac_read_wide(&old, place, 0, 1, dtype);
    tac_read_wide(&change, from, 0, 1, dtype);
    int64_t result = tac_combine_wide(combine, old, change, dtype);
    tac_write_wide(place, 0, &result, 1, dtype);
}

TAC_INLINE void gather_slice(char *moved, const char *x, slice s, int64_t item)
{
    if (s.count == 1 && item == 4)
        memcpy(moved, x, 4);
    else
        tac_copy_row(moved, s.moved_stride, x, s.x_stride, s.count, item);
}

TAC_INLINE void scatter_slice(char *x, const char *moved, slice s, tac_op combine, tac_dtype dtype)
{
    int64_t item = tac_item_size(dtype);
    if (combine == TAC_OP_NONE)
        tac_copy_row(x, s.x_stride, moved, s.moved_stride, s.count, item);
    else if (combine == TAC_OP_ADD && dtype == TAC_F32)
        for (int64_t i = 0; i < s.count; i++)
            ((float *)x)[i * s.x_stride] += ((const float *)moved)[i * s.moved_stride];
    else
        for (int64_t i = 0; i < s.count; i++)
            update(x + i * s.x_stride * item, moved + i * s.moved_stride * item, combine, dtype);
}

TAC_INLINE void move_stretch(const tac_step *step, tac_worker *worker, int64_t stretch, bool gather)
{
    const index_plan *plan = tac_plan_of(step);
    const slice each = plan->slice;
    tac_op combine = ((const tac_index_params *)step->params)->combine;
    tac_dtype dtype = plan->x->dtype;
    int64_t offsets[TAC_MAX_LOOP_OPERANDS] = {0}, places[TAC_WIDE_STRIP];
    int64_t length = tac_locate_stretch(&plan->stretches, stretch, offsets), item = plan->x->item;
    int64_t pitch = tac_stretch_stride(&plan->stretches, MOVED) * item;
    char *moved = tac_data(worker, plan->moved) + offsets[MOVED] * item;
    char *x = tac_data(worker, plan->x);
    for (int64_t first = 0; first < length; first += TAC_WIDE_STRIP) {
        int64_t count = tac_min64(TAC_WIDE_STRIP, length - first);
        resolve(plan, worker, offsets, first, count, places);
        for (int64_t i = 0; i < count; i++) {
            if (gather)
                gather_slice(moved + (first + i) * pitch, x + places[i] * item, each, item);
            else
                scatter_slice(x + places[i] * item, moved + (first + i) * pitch, each, combine,
                              dtype);
        }
    }
}

static void bind_gather(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    index_plan *plan = tac_plan_of(step);
    plan->moved = &step->operands[0];
    plan->x = &step->operands[1];
    plan->indices = &step->operands[2];
    plan_index(step, call, plan, false);
    tac_lengthen_stretches(&plan->stretches.loops);
    call->tasks =
        tac_cut_stretches(&plan->stretches, 1 + TASK_ELEMENTS / tac_max64(plan->slice.count, 1));
}

static void run_gather(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    for (int64_t task = begin; task < end; task++)
        move_stretch(step, worker, task, true);
}

/* Updates may meet at one place, so they are one task, in row-major order. */
static void bind_scatter(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    index_plan *plan = tac_plan_of(step);
    plan->x = &step->operands[0];
    plan->indices = &step->operands[1];
    plan->moved = &step->operands[2];
    plan_index(step, call, plan, true);
    tac_cut_stretches(&plan->stretches, TAC_MAX_ELEMENTS);
}

static void run_scatter(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    (void)begin, (void)end;
    const tac_stretches *stretches = &((const index_plan *)tac_plan_of(step))->stretches;
    int64_t count = stretches->per_row * tac_loop_count(&stretches->loops, 1);
    for (int64_t stretch = 0; stretch < count; stretch++)
        move_stretch(step, worker, stretch, false);
}

TAC_SCALAR_KERNEL(gather, .plan_bytes = sizeof(index_plan), .bind = bind_gather,
                  .variants = TAC_ONE_VARIANT(run_gather));
TAC_SCALAR_KERNEL(scatter, .plan_bytes = sizeof(index_plan), .bind = bind_scatter,
                  .variants = TAC_ONE_VARIANT(run_scatter));
