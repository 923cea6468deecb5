/* Gather and scatter. Each walks the elements that move (a gather's result, a scatter's updates)
 * beside the indices and x, seen with the same shape. x stands still along the axes that are
 * indexed, and each index adds its own offset. */
#include "kernels/moves.h"
#include "kernels/runs.h"
#include "kernels/table.h"
#include "kernels/wide.h"

/* The loops nest in the order of the first. */
enum { ORDER, MOVED, X, INDICES, WALKED };
enum { TASK_ELEMENTS = 16 * 1024 };

typedef struct index_plan {
    const tac_view *moved, *x, *indices;
    int first_axis, components; /* An index names a place on this many axes of x. */
    int64_t component_stride;
    tac_runs runs;
} index_plan;

static void plan_index(tac_step *step, index_plan *plan, bool row_major)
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
    tac_plan_loops(&plan->runs.loops, views, WALKED, ~0U);
    step->cost = tac_run_stride(&plan->runs, INDICES) == 0 ? packed / 4 : packed * 4;
}

/* The offsets in x that `count` indices stand for. */
static void resolve(const index_plan *plan, tac_frame *frame, int64_t at, int64_t count,
                    int64_t *places)
{
    const tac_view *indices = plan->indices;
    memset(places, 0, (size_t)count * sizeof *places);
    for (int component = 0; component < plan->components; component++) {
        int64_t size = plan->x->dims[plan->first_axis + component];
        int64_t stride = plan->x->strides[plan->first_axis + component], given[TAC_WIDE_TILE];
        int64_t start = at + component * plan->component_stride;
        tac_read_wide(given, tac_data(frame, indices) + start * indices->item,
                      tac_run_stride(&plan->runs, INDICES), count, indices->dtype);
        for (int64_t i = 0; i < count; i++) {
            int64_t index = given[i];
            if (index < 0)
                index = indices->dtype == TAC_U64 ? size : index + size;
            if (index < 0 || index >= size) {
                frame->bad_index = true;
                index = index < 0 ? 0 : size - 1;
            }
            places[i] += index * stride;
        }
    }
}

static void update(char *place, const char *from, tac_op combine, tac_dtype dtype)
{
    int64_t old = 0, change = 0, result;
    tac_read_wide(&old, place, 0, 1, dtype);
    tac_read_wide(&change, from, 0, 1, dtype);
    if (tac_is_float(dtype)) {
        double exact = tac_combine_reals(combine, tac_wide_to_float(old, dtype),
                                         tac_wide_to_float(change, dtype));
        result = tac_wide_from_float((float)exact, dtype);
    } else {
        result = tac_combine_integers(combine, old, change, dtype);
    }
    tac_write_wide(place, 0, &result, 1, dtype);
}

/* Moves `count` elements that share an index. */
TAC_INLINE void move(const tac_step *step, char *moved, char *x, int64_t count, bool gather)
{
    const index_plan *plan = step->plan;
    tac_op combine = ((const tac_index_params *)step->params)->combine;
    int64_t moved_stride = tac_run_stride(&plan->runs, MOVED), item = plan->x->item;
    int64_t x_stride = tac_run_stride(&plan->runs, X);
    if (gather && count == 1 && item == 4)
        memcpy(moved, x, 4);
    else if (gather)
        tac_copy_row(moved, moved_stride, x, x_stride, count, item);
    else if (combine == TAC_OP_NONE)
        tac_copy_row(x, x_stride, moved, moved_stride, count, item);
    else
        for (int64_t i = 0; i < count; i++)
            update(x + i * x_stride * item, moved + i * moved_stride * item, combine,
                   plan->x->dtype);
}

TAC_INLINE void move_run(const tac_step *step, tac_frame *frame, int64_t run, bool gather)
{
    const index_plan *plan = step->plan;
    const tac_runs *runs = &plan->runs;
    int64_t offsets[TAC_MAX_LOOP_OPERANDS] = {0}, places[TAC_WIDE_TILE];
    int64_t length = tac_locate_run(runs, run, offsets), item = plan->x->item;
    char *moved = tac_data(frame, plan->moved) + offsets[MOVED] * item;
    char *x = tac_data(frame, plan->x) + offsets[X] * item;
    if (tac_run_stride(runs, INDICES) == 0) {
        resolve(plan, frame, offsets[INDICES], 1, places);
        move(step, moved, x + places[0] * item, length, gather);
        return;
    }
    int64_t moved_stride = tac_run_stride(runs, MOVED), x_stride = tac_run_stride(runs, X);
    for (int64_t start = 0; start < length; start += TAC_WIDE_TILE) {
        int64_t count = tac_min64(TAC_WIDE_TILE, length - start);
        resolve(plan, frame, offsets[INDICES] + start * tac_run_stride(runs, INDICES), count,
                places);
        for (int64_t i = 0; i < count; i++)
            move(step, moved + (start + i) * moved_stride * item,
                 x + ((start + i) * x_stride + places[i]) * item, 1, gather);
    }
}

static void prepare_gather(tac_step *step) TAC_RT
{
    index_plan *plan = step->plan;
    plan->moved = &step->operands[0];
    plan->x = &step->operands[1];
    plan->indices = &step->operands[2];
    plan_index(step, plan, false);
    step->tasks = tac_cut_runs(&plan->runs, TASK_ELEMENTS);
}

static void run_gather(const tac_step *step, tac_frame *frame, int64_t begin, int64_t end) TAC_RT
{
    for (int64_t task = begin; task < end; task++)
        move_run(step, frame, task, true);
}

/* Updates may meet at one place, so they are one task, in row-major order. */
static void prepare_scatter(tac_step *step) TAC_RT
{
    index_plan *plan = step->plan;
    plan->x = &step->operands[0];
    plan->indices = &step->operands[1];
    plan->moved = &step->operands[2];
    plan_index(step, plan, true);
    tac_cut_runs(&plan->runs, TAC_MAX_ELEMENTS);
}

static void run_scatter(const tac_step *step, tac_frame *frame, int64_t begin, int64_t end) TAC_RT
{
    (void)begin, (void)end;
    const tac_runs *runs = &((const index_plan *)step->plan)->runs;
    int64_t count = runs->per_row * tac_loop_count(&runs->loops, 1);
    for (int64_t run = 0; run < count; run++)
        move_run(step, frame, run, false);
}

const tac_kernel tac_kernel_gather = {"gather", prepare_gather, run_gather, sizeof(index_plan)};
const tac_kernel tac_kernel_scatter = {"scatter", prepare_scatter, run_scatter, sizeof(index_plan)};
