/* Feeds the vector machine. An operand that is a row of f32, or one number, is used where it lies;
 * any other goes through a strip of scratch. Short rows are taken several at a time, as one. */
#include "kernels/map/vector/machine.h"
#include "kernels/map/vector/planes.h"

enum { LONG_ROW = 8 * VEC_LANES };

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

/* Memory would idle while the machine works on converted strips, so this prefetches the next. */
static void fetch_ahead(const tac_plane *planes, uint32_t staged, const strip *s)
{
    for (int i = 0; staged; i++, staged >>= 1) {
        if (!(staged & 1) || planes[i].column_stride != 1)
            continue;
        uintptr_t bytes = TAC_MAP_STRIP * (uintptr_t)tac_item_size(planes[i].dtype);
        uintptr_t next = (uintptr_t)tac_plane_from(planes[i], s->row, s->column).data + 2 * bytes;
        for (uintptr_t at = 0; at < bytes; at += 64)
            tac_prefetch(next + at);
    }
}

/* `held` says what each operand's strip holds, so that a repeating one is converted once. */
static void run_strip(const tac_map_program *program, const tac_plane *planes, tac_slot *slots,
                      const strip *s, float *scratch, const char **held)
{
    uint32_t staged = 0;
    for (int i = 0; i < program->operand_count + program->hosted; i++) {
        tac_plane part = tac_plane_from(planes[i], s->row, s->column);
        if (use_in_place(&slots[i], &part, s->rows, s->columns, reads_halves(program, planes, i)))
            continue;
        bool read = i >= program->result_count;
        bool scalar = read && is_scalar(&part, s->rows, s->columns);
        float *held_here = scratch + i * TAC_MAP_STRIP;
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
            tac_plane part = tac_plane_from(planes[i], s->row, s->column);
            tac_write_plane(&part, slots[i].data, s->columns, s->rows, s->columns);
        }
    }
}

static strip choose_strip(const tac_map_program *program, const tac_plane *planes, int64_t rows,
                          int64_t columns)
{
    bool transposed = false;
    for (int i = 0; i < program->operand_count + program->hosted; i++)
        transposed |= tac_abs64(planes[i].column_stride) > 1 && planes[i].row_stride == 1;
    int64_t widest = TAC_MAP_STRIP / (transposed ? tac_min64(rows, 16) : 1);
    strip s = {.columns = tac_min64(columns, widest)};
    s.rows = TAC_MAP_STRIP / s.columns;
    if (s.rows > VEC_LANES)
        s.rows -= s.rows % VEC_LANES;
    return s;
}

static TAC_NOINLINE void run_strips(const tac_map_program *program, const tac_plane *planes,
                                    tac_slot *slots, int64_t rows, int64_t columns, float *scratch)
{
    strip size = choose_strip(program, planes, rows, columns), s;
    const char *held[TAC_MAP_MAX_OPERANDS + 1] = {0};
    for (s.row = 0; s.row < rows; s.row += size.rows) {
        s.rows = tac_min64(size.rows, rows - s.row);
        for (s.column = 0; s.column < columns; s.column += size.columns) {
            s.columns = tac_min64(size.columns, columns - s.column);
            run_strip(program, planes, slots, &s, scratch, held);
        }
    }
}

/* Whether every row can be used where it lies, and that costs less than copying them together. */
static bool goes_by_rows(const tac_map_program *program, const tac_plane *planes, int64_t columns)
{
    int64_t gapped = 0;
    for (int i = 0; i < program->operand_count + program->hosted; i++) {
        const tac_plane *plane = &planes[i];
        if (plane->dtype == TAC_F32
                ? !is_flat(plane, 1, columns) && plane->column_stride != 0
                : !is_flat(plane, 1, columns) || !reads_halves(program, planes, i))
            return false;
        gapped += plane->row_stride != 0 && plane->row_stride != columns * plane->column_stride;
    }
    return columns >= LONG_ROW || (gapped > 1 && columns >= VEC_LANES);
}

static void run_rows(const tac_map_program *program, const tac_plane *planes, tac_slot *slots,
                     int64_t rows, int64_t columns)
{
    int count = program->operand_count + program->hosted;
    int64_t pitches[TAC_MAP_MAX_OPERANDS + 1];
    for (int i = 0; i < count; i++) {
        use_in_place(&slots[i], &planes[i], 1, columns, reads_halves(program, planes, i));
        pitches[i] = planes[i].row_stride * tac_item_size(planes[i].dtype);
    }
    for (;;) {
        TAC_ISA(tac_run_machine)(program, slots, columns);
        if (--rows == 0)
            return;
        for (int i = 0; i < count; i++)
            slots[i].data = (float *)((char *)slots[i].data + pitches[i]);
    }
}

bool TAC_ISA(tac_fill_slots)(const tac_map_program *program, const tac_plane *planes,
                             tac_slot *slots, int64_t rows, int64_t columns, float *scratch) TAC_RT
{
    int count = program->operand_count + program->hosted;
    bool all_in_place = true;
    for (int i = 0; i < count; i++)
        all_in_place &=
            use_in_place(slots++, &planes[i], rows, columns, reads_halves(program, planes, i));
    for (int i = 0; i < program->constant_count; i++)
        *slots++ = tac_scalar_slot(&program->constants[i]);
    for (int i = 0; i < program->temporary_count; i++)
        *slots++ = tac_temporary_slot(scratch + count * TAC_MAP_STRIP + i * TAC_MAP_TILE);
    return all_in_place;
}

/* A copy needs no machine and no strip where either side is rows of f32. False if neither is. */
static bool copy_plane(const tac_plane *to, const tac_plane *from, int64_t rows, int64_t columns)
{
    if (to->dtype != TAC_F32 || from->dtype != TAC_F32 || (from->row_stride == 1 && rows > 1))
        return false; /* A transposition is quicker by strips. */
    if (to->column_stride == 1)
        tac_read_plane((float *)to->data, to->row_stride, from, rows, columns);
    else if (from->column_stride == 1 && to->row_stride != 1)
        tac_write_plane(to, (const float *)from->data, from->row_stride, rows, columns);
    else
        return false;
    return true;
}

void tac_map_plane(const tac_map_program *program, const tac_plane *planes, int64_t rows,
                   int64_t columns, const tac_worker *worker) TAC_RT
{
    tac_slot slots[TAC_MAP_MAX_SLOTS];
    float *scratch = (float *)worker->scratch;
    if (TAC_ISA(tac_fill_slots)(program, planes, slots, rows, columns, scratch))
        TAC_ISA(tac_run_machine)(program, slots, rows * columns);
    else if (program->is_copy && copy_plane(&planes[0], &planes[1], rows, columns))
        return;
    else if (goes_by_rows(program, planes, columns))
        run_rows(program, planes, slots, rows, columns);
    else
        run_strips(program, planes, slots, rows, columns, scratch);
}
