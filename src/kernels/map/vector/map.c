/* Feeds the vector machine. An operand that is a row of f32, or one number, is used where it lies;
 * any other goes through a strip of `tiles`. Short rows are taken several at a time, as one. */
#include "kernels/loops.h"
#include "kernels/map/vector/machine.h"
#include "kernels/map/vector/planes.h"

enum { LONG_ROW = 8 * VEC_LANES, TASK_ELEMENTS = 16 * 1024, KEPT_SLOTS = 32 };

typedef struct strip {
    int64_t row, column, rows, columns;
} strip;

TAC_INLINE bool is_flat(const tac_plane *plane, int64_t rows, int64_t columns)
{
    return (columns == 1 || plane->column_stride == 1) &&
           (rows == 1 || plane->row_stride == columns);
}

TAC_INLINE bool is_scalar(const tac_plane *plane, int64_t rows, int64_t columns)
{
    return (columns == 1 || plane->column_stride == 0) && (rows == 1 || plane->row_stride == 0);
}

TAC_INLINE bool reads_halves(const tac_map_program *program, const tac_plane *planes, int i)
{
    return planes[i].dtype == TAC_F16 && program->only_moved >> i & 1;
}

TAC_INLINE bool use_in_place(tac_slot *slot, const tac_plane *plane, int64_t rows, int64_t columns,
                             bool halves)
{
    bool flat = is_flat(plane, rows, columns);
    *slot = halves ? tac_half_slot(plane->data)
            : flat ? tac_row_slot((float *)plane->data)
                   : tac_scalar_slot((float *)plane->data);
    return halves ? flat : plane->dtype == TAC_F32 && (flat || is_scalar(plane, rows, columns));
}

TAC_INLINE tac_plane part_of(const tac_plane *plane, const strip *s)
{
    tac_plane part = *plane;
    part.data += (s->row * plane->row_stride + s->column * plane->column_stride) *
                 tac_item_size(plane->dtype);
    return part;
}

/* Memory would idle while the machine works on converted strips, so it is sent for the next ones.
 */
static void fetch_ahead(const tac_plane *planes, uint32_t staged, const strip *s)
{
    for (int i = 0; staged; i++, staged >>= 1) {
        if (!(staged & 1) || planes[i].column_stride != 1)
            continue;
        uintptr_t bytes = TAC_MAP_STRIP * (uintptr_t)tac_item_size(planes[i].dtype);
        uintptr_t next = (uintptr_t)part_of(&planes[i], s).data + 2 * bytes;
        for (uintptr_t at = 0; at < bytes; at += 64)
            __builtin_prefetch((const void *)(next + at));
    }
}

/* `held` says what each operand's strip holds, so that a repeating one is converted once. */
static void run_strip(const tac_map_program *program, const tac_plane *planes, tac_slot *slots,
                      const strip *s, float *tiles, const char **held)
{
    uint32_t staged = 0;
    for (int i = 0; i < program->operand_count + program->hosted; i++) {
        tac_plane part = part_of(&planes[i], s);
        if (use_in_place(&slots[i], &part, s->rows, s->columns, reads_halves(program, planes, i)))
            continue;
        bool read = i >= program->result_count;
        bool scalar = read && is_scalar(&part, s->rows, s->columns);
        float *held_here = tiles + i * TAC_MAP_STRIP;
        slots[i] = scalar ? tac_scalar_slot(held_here) : tac_row_slot(held_here);
        staged |= 1U << i;
        if (read && held[i] != part.data)
            tac_read_plane(slots[i].data, s->columns, &part, scalar ? 1 : s->rows,
                           scalar ? 1 : s->columns);
        bool full_width = s->column == 0 || planes[i].column_stride == 0;
        held[i] = full_width && planes[i].row_stride == 0 ? part.data : NULL;
    }

    if (s->rows == 1 && s->columns == TAC_MAP_STRIP)
        fetch_ahead(planes, staged, s);
    TAC_ISA(tac_run_machine)(program, slots, s->rows * s->columns);

    for (int i = 0; i < program->result_count; i++) {
        if (staged >> i & 1) {
            tac_plane part = part_of(&planes[i], s);
            tac_write_plane(&part, slots[i].data, s->columns, s->rows, s->columns);
        }
    }
}

/* The size of the strips that convert the least. */
static strip choose_strip(const tac_map_program *program, const tac_plane *planes, int64_t rows,
                          int64_t columns)
{
    bool rows_in_place = true, transposed = false;
    for (int i = 0; i < program->operand_count + program->hosted; i++) {
        int64_t stride = planes[i].column_stride;
        rows_in_place &=
            stride == 0 ||
            (stride == 1 && (planes[i].dtype == TAC_F32 || reads_halves(program, planes, i)));
        transposed |= tac_abs64(stride) > 1 && planes[i].row_stride == 1;
    }
    if (rows_in_place && columns >= LONG_ROW)
        return (strip){.rows = 1, .columns = columns};

    int64_t widest = TAC_MAP_STRIP / (transposed ? tac_min64(rows, 16) : 1);
    strip s = {.columns = tac_min64(columns, widest)};
    s.rows = TAC_MAP_STRIP / s.columns;
    if (s.rows > VEC_LANES)
        s.rows -= s.rows % VEC_LANES;
    return s;
}

static TAC_NOINLINE void run_strips(const tac_map_program *program, const tac_plane *planes,
                                    tac_slot *slots, int64_t rows, int64_t columns, float *tiles)
{
    strip size = choose_strip(program, planes, rows, columns), s;
    const char *held[TAC_MAP_MAX_OPERANDS + 1] = {0};
    for (s.row = 0; s.row < rows; s.row += size.rows) {
        s.rows = tac_min64(size.rows, rows - s.row);
        for (s.column = 0; s.column < columns; s.column += size.columns) {
            s.columns = tac_min64(size.columns, columns - s.column);
            run_strip(program, planes, slots, &s, tiles, held);
        }
    }
}

/* True if the machine can use every operand where it lies. */
TAC_INLINE bool fill_slots(const tac_map_program *program, const tac_plane *planes, tac_slot *slots,
                           int64_t rows, int64_t columns, float *tiles)
{
    int count = program->operand_count + program->hosted;
    bool all_in_place = true;
    for (int i = 0; i < count; i++)
        all_in_place &=
            use_in_place(slots++, &planes[i], rows, columns, reads_halves(program, planes, i));
    for (int i = 0; i < program->constant_count; i++)
        *slots++ = tac_scalar_slot(&program->constants[i]);
    for (int i = 0; i < program->temporary_count; i++)
        *slots++ = tac_temporary_slot(tiles + count * TAC_MAP_STRIP + i * TAC_MAP_TILE);
    return all_in_place;
}

void tac_map_plane(const tac_map_program *program, const tac_plane *planes, int64_t rows,
                   int64_t columns, float *tiles) TAC_RT
{
    tac_slot slots[TAC_MAP_MAX_SLOTS];
    if (fill_slots(program, planes, slots, rows, columns, tiles))
        TAC_ISA(tac_run_machine)(program, slots, rows * columns);
    else
        run_strips(program, planes, slots, rows, columns, tiles);
}

/* A task is a block of the two innermost loops. */
typedef struct map_plan {
    /* A step that is one row keeps its slots from call to call, and only looks up addresses. */
    bool has_slots;
    tac_slot slots[KEPT_SLOTS];
    int64_t rows, columns, row_blocks, column_blocks;
    tac_loops loops;
} map_plan;

/* If an operand runs along an outer loop, brings that in to be the rows, so that it is transposed
 * by blocks. */
static void bring_transpose_inwards(tac_loops *loops)
{
    for (int i = 1; i < loops->operand_count; i++) {
        for (int level = 2; level < loops->depth; level++) {
            if (loops->strides[i][level] != 1 || tac_abs64(loops->strides[i][0]) <= 1 ||
                loops->sizes[level] < tac_min64(loops->sizes[1], VEC_LANES))
                continue;
            tac_swap_levels(loops, 1, level);
            return;
        }
    }
}

static void prepare_map(tac_step *step) TAC_RT
{
    map_plan *plan = step->plan;
    tac_loops *loops = &plan->loops;
    tac_plan_loops(loops, step->operands, step->operand_count, ~0U);
    bring_transpose_inwards(loops);

    int64_t elements = tac_loop_count(loops, 0);
    plan->columns = loops->sizes[0];
    plan->rows = loops->sizes[1];
    plan->column_blocks = plan->row_blocks = 1;
    if (plan->rows * plan->columns > TASK_ELEMENTS) {
        plan->columns = tac_min64(plan->columns, TASK_ELEMENTS);
        plan->rows = tac_round_up(TASK_ELEMENTS / plan->columns, 16);
        plan->column_blocks = tac_ceil_div(loops->sizes[0], plan->columns);
        plan->row_blocks = tac_ceil_div(loops->sizes[1], plan->rows);
    }
    step->tasks = tac_loop_count(loops, 2) * plan->row_blocks * plan->column_blocks;
    step->cost = elements;
    plan->has_slots = false;
}

static TAC_NOINLINE void run_tasks(const tac_step *step, tac_frame *frame, int64_t begin,
                                   int64_t end)
{
    const tac_map_program *program = step->params;
    map_plan *plan = step->plan;
    const tac_loops *loops = &plan->loops;
    int64_t offsets[TAC_MAX_LOOP_OPERANDS] = {0};
    tac_plane planes[TAC_MAP_MAX_OPERANDS] = {0};
    for (int64_t task = begin; task < end; task++) {
        int64_t outer = task;
        int64_t column = tac_take_digit(&outer, plan->column_blocks) * plan->columns;
        int64_t row = tac_take_digit(&outer, plan->row_blocks) * plan->rows;
        tac_loop_offsets(loops, 2, outer, offsets);

        for (int i = 0; i < step->operand_count; i++) {
            const tac_view *operand = &step->operands[i];
            const int64_t *strides = loops->strides[i];
            int64_t at = offsets[i] + row * strides[1] + column * strides[0];
            planes[i] = (tac_plane){tac_data(frame, operand) + at * operand->item, strides[1],
                                    strides[0], operand->dtype};
        }
        if (step->tasks == 1 && loops->depth <= 1 &&
            program->operand_count + program->constant_count + program->temporary_count <=
                KEPT_SLOTS)
            plan->has_slots =
                fill_slots(program, planes, plan->slots, 1, plan->columns, frame->tiles);
        tac_map_plane(program, planes, tac_min64(plan->rows, loops->sizes[1] - row),
                      tac_min64(plan->columns, loops->sizes[0] - column), frame->tiles);
    }
}

static void run_map(const tac_step *step, tac_frame *frame, int64_t begin, int64_t end) TAC_RT
{
    map_plan *plan = step->plan;
    if (!plan->has_slots) {
        run_tasks(step, frame, begin, end);
        return;
    }
    for (int i = 0, count = step->operand_count; i < count; i++)
        plan->slots[i].data = (float *)tac_data(frame, &step->operands[i]);
    TAC_ISA(tac_run_machine)(step->params, plan->slots, plan->columns);
}

const tac_kernel TAC_ISA(tac_kernel_map) = {"map", prepare_map, run_map, sizeof(map_plan),
                                            VEC_LANES};
