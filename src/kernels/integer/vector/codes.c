/* The codes kernel of integer.h. A task is a strip of the two innermost loops. An operand whose
 * part of it is not one row goes through scratch. */
#include "kernels/integer/vector/codes.h"
#include "kernels/loops.h"

enum { STRIP = 4096, FEW_ROWS = 8, OPERANDS = 3 };

typedef struct codes_plan {
    int64_t rows, columns, row_strips, column_strips;
    tac_loops loops;
} codes_plan;

void tac_look_up_codes(char *to, const char *from, int64_t count, const uint8_t *table) TAC_RT
{
    uint8_t own[256]; /* No store can change this, so it may stay in registers. */
    memcpy(own, table, sizeof own);
    for (int64_t at = 0; at < count; at += BVEC_BYTES) {
        int64_t n = tac_min64(count - at, BVEC_BYTES);
        bvec_store_first(to + at, bvec_look_up(own, bvec_load_first(from + at, n)), n);
    }
}

/* In whole vectors. */
static TAC_NOINLINE void add_vectors(const tac_step *step, char *to, const char *a, const char *b,
                                     int64_t count)
{
    const tac_codes_params params = *(const tac_codes_params *)step->params;
    const tac_encoder encoder = tac_encoder_of(params.codes, tac_sign_flip(step->operands->dtype));
    const int32_t flips[] = {tac_sign_flip(step->operands[1].dtype),
                             tac_sign_flip(step->operands[2].dtype)};
    for (int64_t at = 0; at < count; at += BVEC_BYTES) {
        ivec steps[4];
        TAC_UNROLLED(v, 4) {
            vec sum = vec_splat(params.offset);
            TAC_UNROLLED(i, 2) {
                ivec codes = vec_widen((i == 0 ? a : b) + at + v * VEC_LANES, TAC_U8) ^ flips[i];
                sum = vec_fma(__builtin_convertvector(codes, vec), vec_splat(params.gains[i]), sum);
            }
            steps[v] = vec_to_nearest(sum);
        }
        bvec_store(to + at, tac_encode(&encoder, steps));
    }
}

static void add_codes(const tac_step *step, char *const *rows, int64_t count)
{
    int64_t rest = count % BVEC_BYTES, whole = count - rest;
    add_vectors(step, rows[0], rows[1], rows[2], whole);
    if (rest == 0)
        return;
    bvec a = bvec_load_first(rows[1] + whole, rest), b = bvec_load_first(rows[2] + whole, rest);
    add_vectors(step, (char *)&a, (const char *)&a, (const char *)&b, rest);
    bvec_store_first(rows[0] + whole, a, rest);
}

static void run_strip(const tac_step *step, const tac_plane *planes, int64_t rows, int64_t columns,
                      const uint8_t *table, char *scratch)
{
    int count = ((const codes_plan *)tac_plan_of(step))->loops.operand_count;
    if (count == 2 && !table) {
        tac_copy_plane(planes, planes + 1, rows, columns);
        return;
    }
    char *flat[OPERANDS] = {scratch, scratch + STRIP, scratch + 2 * STRIP};
    for (int i = 0; i < count; i++) {
        if (planes[i].column_stride == 1 && (rows == 1 || planes[i].row_stride == columns))
            flat[i] = planes[i].data;
        else if (i > 0)
            tac_copy_plane(&(tac_plane){flat[i], columns, 1, TAC_U8}, &planes[i], rows, columns);
    }
    if (table)
        tac_look_up_codes(flat[0], flat[1], rows * columns, table);
    else
        add_codes(step, flat, rows * columns);
    if (flat[0] != planes->data)
        tac_copy_plane(planes, &(tac_plane){flat[0], columns, 1, TAC_U8}, rows, columns);
}

static void run_codes(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    const codes_plan *plan = tac_plan_of(step);
    const tac_loops *loops = &plan->loops;
    const tac_codes_params *params = step->params;
    const tac_view *given = &step->operands[loops->operand_count];
    uint8_t entries[UINT8_MAX + 1];
    if (params->is_given_table)
        tac_copy_row((char *)entries, 1, tac_data(worker, given), given->strides[0], sizeof entries,
                     1);
    for (int64_t task = begin; task < end; task++) {
        int64_t outer = task, offsets[TAC_MAX_LOOP_OPERANDS];
        int64_t column = tac_take_digit(&outer, plan->column_strips) * plan->columns;
        int64_t row = tac_take_digit(&outer, plan->row_strips) * plan->rows;
        tac_loop_offsets(loops, 2, outer, offsets);
        tac_plane planes[OPERANDS] = {0};
        for (int i = 0; i < loops->operand_count; i++) {
            tac_plane whole = {tac_data_at(worker, &step->operands[i], offsets[i]),
                               loops->strides[i][1], loops->strides[i][0], TAC_U8};
            planes[i] = tac_plane_from(whole, row, column);
        }
        run_strip(step, planes, tac_min64(plan->rows, loops->sizes[1] - row),
                  tac_min64(plan->columns, loops->sizes[0] - column),
                  params->is_given_table ? entries : params->table, worker->scratch);
    }
}

static void bind_codes(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    codes_plan *plan = tac_plan_of(step);
    tac_loops *loops = &plan->loops;
    const tac_codes_params *params = step->params;
    tac_plan_loops(loops, step->operands, step->operand_count - params->is_given_table, ~0U);
    for (int level = 2; level < loops->levels; level++)
        if (loops->sizes[1] < FEW_ROWS && loops->sizes[level] > loops->sizes[1])
            tac_swap_levels(loops, 1, level);
    plan->columns = tac_min64(loops->sizes[0], STRIP);
    plan->rows = STRIP / plan->columns;
    plan->column_strips = tac_ceil_div(loops->sizes[0], plan->columns);
    plan->row_strips = tac_ceil_div(loops->sizes[1], plan->rows);
    call->tasks = tac_loop_count(loops, 2) * plan->row_strips * plan->column_strips;
    call->cost /= VEC_LANES / 2;
}

static int64_t codes_scratch_bytes(const tac_step *step) TAC_RT
{
    (void)step;
    return OPERANDS * STRIP;
}

TAC_VECTOR_KERNEL(codes, .plan_bytes = sizeof(codes_plan), .scratch_bytes = codes_scratch_bytes,
                  .bind = bind_codes, .variants = TAC_ONE_VARIANT(run_codes));
