/* The kernel of map.h. A task is a block of the two innermost loops. */
#include "kernels/loops.h"
#include "kernels/map/vector/machine.h"
#include "kernels/map/vector/planes.h"

enum { TASK_ELEMENTS = 16 * 1024, MOST_BOUND_SLOTS = 32 };

/* A step of one task is one plane, or even one row that the machine takes where it lies. */
enum { BY_TASKS, ONE_PLANE, ONE_ROW };

typedef struct bound_operand {
    char *const *base;
    int64_t offset; /* In bytes. */
} bound_operand;

typedef struct map_plan {
    /* For one task: *rows by *columns, rounded up to a multiple of `spare` + 1. */
    const int64_t *rows, *columns;
    int64_t spare;
    bound_operand operands[TAC_MAP_MAX_OPERANDS];
    tac_slot slots[MOST_BOUND_SLOTS]; /* Each call only looks up the operands' addresses. */

    int64_t task_rows, task_columns, row_blocks, column_blocks;
    tac_loops loops;
} map_plan;

TAC_INLINE char *locate(const bound_operand *operand)
{
    return *operand->base + operand->offset;
}

TAC_INLINE void find_planes(const tac_step *step, tac_plane *planes)
{
    const map_plan *plan = tac_plan_of(step);
    for (int i = 0; i < step->operand_count; i++)
        planes[i] = (tac_plane){locate(&plan->operands[i]), plan->loops.strides[i][1],
                                plan->loops.strides[i][0], step->operands[i].dtype};
}

/* If an operand runs along an outer loop, brings that in to be the rows, so that it is transposed
 * by blocks. */
static void bring_transpose_inwards(tac_loops *loops)
{
    for (int i = 1; i < loops->operand_count; i++) {
        for (int level = 2; level < loops->levels; level++) {
            if (loops->strides[i][level] != 1 || tac_abs64(loops->strides[i][0]) <= 1 ||
                loops->sizes[level] < tac_min64(loops->sizes[1], VEC_LANES))
                continue;
            tac_swap_levels(loops, 1, level);
            return;
        }
    }
}

/* Starting a plane costs as much as many elements, so longer loops take the place of very short
 * ones. */
static void enlarge_planes(tac_loops *loops)
{
    enum { SMALL_PLANE = 512, SHORT_ROW = 4, FEW_ROWS = 16 };
    if (loops->levels < 3 || loops->sizes[0] * loops->sizes[1] >= SMALL_PLANE)
        return;
    if (loops->sizes[0] < SHORT_ROW && loops->sizes[1] >= FEW_ROWS)
        tac_swap_levels(loops, 0, 1);
    for (int level = 2; level < loops->levels && loops->sizes[1] < FEW_ROWS; level++)
        if (loops->sizes[level] > loops->sizes[1])
            tac_swap_levels(loops, 1, level);
}

/* Plans the length axis as a loop of its own, beside at most one other. */
static bool plan_any_length(const tac_step *step, map_plan *plan)
{
    int axis = step->length_axis;
    if (axis < 0 || *step->length < 2)
        return false;
    tac_loops *loops = &plan->loops;
    tac_plan_loops(loops, step->operands, step->operand_count, ~(1U << axis));
    if (loops->levels > 1 || tac_times(loops->sizes[0], step->longest) > TASK_ELEMENTS)
        return false;

    bool slack = true;
    for (int i = 0; i < step->operand_count; i++) {
        int64_t stride = loops->strides[i][1] = step->operands[i].strides[axis];
        slack &= stride == 0 || (stride == 1 && step->operands[i].has_slack);
    }
    loops->sizes[1] = step->longest;
    plan->rows = step->length;
    if (loops->levels == 0 || tac_abs64(loops->strides[0][1]) < tac_abs64(loops->strides[0][0])) {
        tac_swap_levels(loops, 0, 1);
        plan->rows = &loops->sizes[1];
        plan->columns = step->length;
        plan->spare = slack ? VEC_LANES - 1 : 0;
    }
    return true;
}

static int64_t plan_tasks(const tac_step *step, map_plan *plan)
{
    tac_loops *loops = &plan->loops;
    tac_plan_loops(loops, step->operands, step->operand_count, ~0U);
    enlarge_planes(loops);
    bring_transpose_inwards(loops);
    plan->task_columns = loops->sizes[0];
    plan->task_rows = loops->sizes[1];
    if (plan->task_rows * plan->task_columns > TASK_ELEMENTS) {
        plan->task_columns = tac_min64(plan->task_columns, TASK_ELEMENTS);
        plan->task_rows = tac_round_up(TASK_ELEMENTS / plan->task_columns, 16);
    }
    plan->column_blocks = tac_ceil_div(loops->sizes[0], plan->task_columns);
    plan->row_blocks = tac_ceil_div(loops->sizes[1], plan->task_rows);
    return tac_loop_count(loops, 2) * plan->row_blocks * plan->column_blocks;
}

static void bind_map(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    const tac_map_program *program = step->params;
    map_plan *plan = tac_plan_of(step);
    const int64_t *sizes = plan->loops.sizes;
    for (int i = 0; i < step->operand_count; i++) {
        const tac_view *view = &step->operands[i];
        plan->operands[i] =
            (bound_operand){&step->caller->bases[view->base], view->offset * view->item};
    }
    plan->columns = &sizes[0];
    plan->rows = &sizes[1];
    plan->spare = 0;
    call->any_length = plan_any_length(step, plan);
    if (!call->any_length)
        call->tasks = plan_tasks(step, plan);
    if (call->tasks > 1)
        return;

    tac_plane planes[TAC_MAP_MAX_OPERANDS] = {0};
    for (int i = 0; i < step->operand_count; i++)
        planes[i] = (tac_plane){NULL, plan->loops.strides[i][1], plan->loops.strides[i][0],
                                step->operands[i].dtype};
    int slots = program->operand_count + program->constant_count + program->temporary_count;
    /* Rows whose length changes do not stay end to end. */
    bool one_row = slots <= MOST_BOUND_SLOTS && (plan->columns == sizes || sizes[1] == 1) &&
                   TAC_ISA(tac_fill_slots)(program, planes, plan->slots, sizes[1], sizes[0],
                                           (float *)step->caller->scratch);
    call->variant = one_row ? ONE_ROW : ONE_PLANE;
}

static void run_tasks(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    const map_plan *plan = tac_plan_of(step);
    const tac_loops *loops = &plan->loops;
    int64_t offsets[TAC_MAX_LOOP_OPERANDS] = {0};
    tac_plane planes[TAC_MAP_MAX_OPERANDS];
    for (int64_t task = begin; task < end; task++) {
        int64_t outer = task;
        int64_t column = tac_take_digit(&outer, plan->column_blocks) * plan->task_columns;
        int64_t row = tac_take_digit(&outer, plan->row_blocks) * plan->task_rows;
        tac_loop_offsets(loops, 2, outer, offsets);
        find_planes(step, planes);
        for (int i = 0; i < step->operand_count; i++) {
            planes[i] = tac_plane_from(planes[i], row, column);
            planes[i].data += offsets[i] * step->operands[i].item;
        }
        tac_map_plane(step->params, planes, tac_min64(plan->task_rows, loops->sizes[1] - row),
                      tac_min64(plan->task_columns, loops->sizes[0] - column), worker);
    }
}

static void run_plane(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    (void)begin, (void)end;
    const map_plan *plan = tac_plan_of(step);
    tac_plane planes[TAC_MAP_MAX_OPERANDS];
    find_planes(step, planes);
    tac_map_plane(step->params, planes, *plan->rows, (*plan->columns + plan->spare) & ~plan->spare,
                  worker);
}

static void run_row(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    (void)worker, (void)begin, (void)end;
    map_plan *plan = tac_plan_of(step);
    for (int64_t i = step->operand_count; i-- > 0;)
        plan->slots[i].data = (float *)locate(&plan->operands[i]);
    TAC_ISA(tac_run_machine)(step->params, plan->slots,
                             *plan->rows * ((*plan->columns + plan->spare) & ~plan->spare));
}

static int64_t map_scratch_bytes(const tac_step *step) TAC_RT
{
    return tac_map_scratch_floats(step->params) * (int64_t)sizeof(float);
}

TAC_VECTOR_KERNEL(
    map, .plan_bytes = sizeof(map_plan), .scratch_bytes = map_scratch_bytes, .bind = bind_map,
    .variants =
        TAC_VARIANTS([BY_TASKS] = {"tasks", run_tasks}, [ONE_PLANE] = {"one plane", run_plane},
                     [ONE_ROW] = {"one row", run_row}));
