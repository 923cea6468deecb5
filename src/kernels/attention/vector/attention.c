#include "kernels/attention/attention.h"

#include "kernels/attention/vector/products.h"
#include "kernels/loops.h"
#include "kernels/map/vector/planes.h"
#include "kernels/vec/maths.h"

#include <float.h>
#include <math.h>

/* A task takes each block of keys through several tiles, while the block is in the cache. */
enum { KEY_BLOCK = 64, TILE_QUERIES = TAC_TILE_VECTORS * VEC_LANES, CHAINS = 4 };
enum { LONG_BLOCK = KEY_BLOCK * TILE_QUERIES }; /* For a single query, if nothing is converted. */
enum { FEW_QUERIES = VEC_LANES / 2, TASK_TILES = 128 / TILE_QUERIES };
enum { MOST_TILES = FEW_QUERIES > TASK_TILES ? FEW_QUERIES : TASK_TILES };

typedef struct attention_plan {
    tac_loops heads;
    int64_t queries, keys, width, value_width;
    int64_t tile_count, tasks_a_head;
} attention_plan;

/* Some queries, whose numbers lie side by side in rows of `pitch` floats. */
typedef struct tile {
    int64_t first, count, pitch;
    int vectors;           /* 0 for a lone query, whose pitch is 1. */
    float *queries, *sums; /* [width, pitch] and [value width, pitch] */
    float *peaks, *totals; /* A lone query's are a vector: one peak, and its total in parts. */
    bool is_idle;          /* It had no use for the last block, so it may have none for the next. */
} tile;

typedef struct task {
    const tac_attention_params *params;
    const attention_plan *plan;
    const tac_worker *worker;
    tac_plane planes[TAC_MAX_LOOP_OPERANDS]; /* Of its head. */
    float *scores, *factors, *spare;
} task;

static int64_t padded(int64_t floats)
{
    return tac_round_up(floats, TAC_MOST_LANES);
}

static float *take(task *t, int64_t floats)
{
    t->spare += padded(floats);
    return t->spare - padded(floats);
}

static int64_t last_size(const tac_step *step, int operand, int back)
{
    return step->operands[operand].dims[step->operands[operand].rank - back];
}

static int64_t attention_scratch_bytes(const tac_step *step) TAC_RT
{
    const tac_attention_params *params = step->params;
    int64_t widths = padded(last_size(step, TAC_ATTENTION_QUERIES, 1)) +
                     padded(last_size(step, TAC_ATTENTION_VALUES, 1));
    int64_t queries =
        tac_min64(last_size(step, TAC_ATTENTION_QUERIES, 2), TASK_TILES * TILE_QUERIES);
    int64_t floats = (tac_round_up(queries, VEC_LANES) + KEY_BLOCK) * widths +
                     2 * (KEY_BLOCK + MOST_TILES + 1) * padded(TILE_QUERIES);
    if (params->program)
        floats += tac_map_scratch_floats(params->program);
    return floats * (int64_t)sizeof(float);
}

static void bind_attention(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    attention_plan *plan = tac_plan_of(step);
    tac_plan_loops(&plan->heads, step->operands, step->operand_count,
                   (1U << (step->operands->rank - 2)) - 1);
    plan->queries = last_size(step, TAC_ATTENTION_QUERIES, 2);
    plan->width = last_size(step, TAC_ATTENTION_QUERIES, 1);
    plan->keys = last_size(step, TAC_ATTENTION_VALUES, 2);
    plan->value_width = last_size(step, TAC_ATTENTION_VALUES, 1);

    bool few = plan->queries <= FEW_QUERIES;
    plan->tile_count = few ? plan->queries : tac_ceil_div(plan->queries, TILE_QUERIES);
    plan->tasks_a_head = few ? 1 : tac_ceil_div(plan->tile_count, TASK_TILES);
    int64_t heads = tac_loop_count(&plan->heads, 0);
    /* An even number of tasks, for two threads. */
    plan->tasks_a_head +=
        !few && heads * plan->tasks_a_head % 2 && plan->tasks_a_head < plan->tile_count;
    call->tasks = heads * plan->tasks_a_head;
    call->cost = tac_times(tac_times(heads * tac_round_up(plan->queries, VEC_LANES), plan->keys),
                           plan->width + plan->value_width + 8) /
                 (2 * VEC_LANES);
}

/* Rows of a tile's numbers, as those of an operand [queries, some] see them. */
static tac_plane across_queries(const tac_plane *plane, const tile *it, int64_t column)
{
    tac_plane part = tac_plane_from(*plane, it->first, column);
    return (tac_plane){part.data, part.column_stride, part.row_stride, part.dtype};
}

static void fill(float *to, int64_t count, float value)
{
    for (int64_t i = 0; i < count; i += VEC_LANES)
        vec_store(to + i, vec_splat(value));
}

/* The vectors are dealt out evenly, since a tile of one is slow. */
static tile start_tile(task *t, int64_t index)
{
    const attention_plan *plan = t->plan;
    tile it = {.first = index, .count = 1, .pitch = 1, .is_idle = plan->keys > 8 * KEY_BLOCK};
    if (plan->queries > FEW_QUERIES) {
        int64_t vectors = tac_ceil_div(plan->queries, VEC_LANES);
        it.first = index * vectors / plan->tile_count * VEC_LANES;
        it.pitch = (index + 1) * vectors / plan->tile_count * VEC_LANES - it.first;
        it.count = tac_min64(it.pitch, plan->queries - it.first);
        it.vectors = (int)(it.pitch / VEC_LANES);
    }
    int64_t query_floats = plan->width * it.pitch;
    int64_t sum_floats = tac_round_up(plan->value_width, TAC_TILE_ROWS) * it.pitch;
    it.queries = take(t, query_floats);
    it.sums = take(t, sum_floats);
    it.peaks = take(t, it.pitch);
    it.totals = take(t, it.pitch);
    fill(it.queries, t->spare - it.queries, 0);
    fill(it.peaks, it.pitch, -FLT_MAX);

    tac_plane queries = across_queries(&t->planes[TAC_ATTENTION_QUERIES], &it, 0);
    tac_read_plane(it.queries, it.pitch, &queries, plan->width, it.count);
    for (int64_t i = 0; i < query_floats; i += VEC_LANES)
        vec_store(it.queries + i, vec_load(it.queries + i) * t->params->scale);
    return it;
}

static void finish_tile(const task *t, const tile *it)
{
    const tac_attend_attrs *attrs = &t->params->attrs;
    int64_t floats = t->plan->value_width * it->pitch, step = tac_max64(it->pitch, VEC_LANES);
    for (int64_t lane = 0; lane < step; lane += VEC_LANES) {
        vec total = vec_load(it->totals + lane);
        total = it->vectors ? total : vec_splat(vec_sum(total));
        ivec is_zero = attrs->zero_if_nan                           ? ~(total > 0)
                       : attrs->zero_if_blind || t->plan->keys == 0 ? total == 0
                                                                    : (ivec){0};
        vec share = 1 / total;
        for (float *sum = it->sums + lane; sum < it->sums + floats; sum += step)
            vec_store(sum, (vec)((ivec)(vec_load(sum) * share) & ~is_zero));
    }
    tac_plane result = across_queries(&t->planes[TAC_ATTENTION_RESULT], it, 0);
    tac_write_plane(&result, it->sums, it->pitch, t->plan->value_width, it->count);
}

static bool is_usable(const tac_plane *plane)
{
    return plane->dtype == TAC_F32 && (plane->row_stride == 1 || plane->column_stride == 1);
}

/* A block of a plane where it lies, or else converted in `buffer`, along its contiguous axis. */
static tac_block block_of(tac_plane plane, int64_t depth, int64_t count, float *buffer)
{
    if (is_usable(&plane))
        return (tac_block){(float *)plane.data, depth, count, plane.row_stride,
                           plane.column_stride};
    if (plane.row_stride != 1) {
        tac_read_plane(buffer, count, &plane, depth, count);
        return (tac_block){buffer, depth, count, count, 1};
    }
    tac_swap64(&plane.row_stride, &plane.column_stride);
    tac_read_plane(buffer, depth, &plane, count, depth);
    return (tac_block){buffer, depth, count, 1, depth};
}

static void run_program(const task *t, const tile *it, int64_t first_key, int64_t keys)
{
    const tac_map_program *program = t->params->program;
    tac_plane planes[TAC_MAP_MAX_OPERANDS + 1];
    planes[0] = planes[program->operand_count] =
        (tac_plane){(char *)t->scores, it->pitch, 1, TAC_F32};
    if (program->result_count > 1)
        planes[1] = (tac_plane){(char *)t->factors, it->pitch, 1, TAC_F32};
    const tac_plane *term = &t->planes[TAC_ATTENTION_TERMS];
    for (int i = program->result_count; i < program->operand_count; i++)
        planes[i] = across_queries(term++, it, first_key);
    tac_map_plane(program, planes, keys, it->count, t->worker);
}

/* Makes each vector of a column exp(itself - peak), and returns their sum. */
static TAC_NOINLINE vec exponentiate(float *x, const float *end, int64_t step, vec peak,
                                     bool precise)
{
    vec total = vec_zero();
    if (precise) {
        for (; x < end; total += vec_load(x), x += step)
            vec_store(x, vec_precisely(TAC_OP_EXP, vec_load(x) - peak));
        return total;
    }
    for (; x < end; x += step) {
        vec weight = vec_exp_of_negative(vec_load(x) - peak);
        vec_store(x, weight);
        total += weight;
    }
    return total;
}

/* Turns a block's scores into weights, and gives in `keep` what a new peak leaves of the earlier
 * ones. False if all the weights are zero. */
static bool weigh(const task *t, const tile *it, int64_t keys, float *keep)
{
    int64_t step = tac_max64(it->pitch, VEC_LANES), floats = keys * it->pitch;
    float *scores = t->scores, *end = scores + tac_ceil_div(floats, CHAINS * step) * CHAINS * step;
    fill(scores + floats, end - scores - floats, -INFINITY);
    bool any = false;
    for (int64_t lane = 0; lane < step; lane += VEC_LANES) {
        vec before = vec_load(it->peaks + lane), peaks[CHAINS] = {before, before, before, before};
        for (const float *row = scores + lane; row < end; row += CHAINS * step)
            TAC_UNROLLED(i, CHAINS)
                peaks[i] = vec_max(peaks[i], vec_load(row + i * step));
        vec peak = vec_max(vec_max(peaks[0], peaks[1]), vec_max(peaks[2], peaks[3]));
        peak = it->vectors ? peak : vec_splat(vec_greatest(peak));
        vec_store(it->peaks + lane, peak);

        vec_store(keep + lane, before);
        vec kept = exponentiate(keep + lane, keep + lane + 1, step, peak, t->params->precise);
        vec total = exponentiate(scores + lane, end, step, peak, t->params->precise);
        vec_store(it->totals + lane, vec_fma(vec_load(it->totals + lane), kept, total));
        any |= vec_any(total != 0);
    }
    return any;
}

/* Whether the program leaves every key without weight, however great its product. */
static bool is_barred(const task *t, const tile *it, int64_t first_key, int64_t keys)
{
    const float great = 1e30F, underflow = 104;
    int64_t floats = keys * it->pitch;
    fill(t->scores, floats, great);
    run_program(t, it, first_key, keys);
    for (int64_t lane = 0; lane < it->pitch; lane += VEC_LANES) {
        vec least = vec_load(it->peaks + lane) - underflow;
        ivec counts = {0};
        for (int64_t i = lane; i < floats; i += it->pitch)
            counts |= ~(vec_load(t->scores + i) < least);
        if (vec_any(counts))
            return false;
    }
    return true;
}

static void multiply(const tile *it, float *out, const float *in, const tac_block *block,
                     const float *keep)
{
    if (it->vectors)
        TAC_ISA(tac_multiply_many)(out, in, block, keep, it->vectors);
    else
        TAC_ISA(tac_multiply_one)(out, in, block, keep);
}

static void attend_to_block(const task *t, tile *it, int64_t first_key, const tac_block *keys,
                            const tac_block *values)
{
    const tac_map_program *program = t->params->program;
    float keep[TILE_QUERIES];
    if (it->is_idle && it->vectors && t->params->rises && is_barred(t, it, first_key, keys->count))
        return;
    multiply(it, t->scores, it->queries, keys, NULL);
    if (program)
        run_program(t, it, first_key, keys->count);
    it->is_idle = !weigh(t, it, keys->count, keep);
    if (it->is_idle)
        return;
    for (int64_t i = 0; program && program->result_count > 1 && i < keys->count * it->pitch;
         i += VEC_LANES)
        vec_store(t->scores + i, vec_load(t->scores + i) * vec_load(t->factors + i));
    multiply(it, it->sums, t->scores, values, keep);
}

static void run_task(task *t, int64_t part)
{
    const attention_plan *plan = t->plan;
    t->scores = take(t, LONG_BLOCK + VEC_LANES); /* Padding starts anywhere in a vector. */
    t->factors = take(t, LONG_BLOCK);
    float *key_buffer = take(t, KEY_BLOCK * plan->width);
    float *value_buffer = take(t, KEY_BLOCK * plan->value_width);
    tile tiles[MOST_TILES];
    int64_t first = part * plan->tile_count / plan->tasks_a_head;
    int64_t count = (part + 1) * plan->tile_count / plan->tasks_a_head - first;
    for (int64_t i = 0; i < count; i++)
        tiles[i] = start_tile(t, first + i);

    bool is_long = plan->queries == 1 && is_usable(&t->planes[TAC_ATTENTION_KEYS]) &&
                   is_usable(&t->planes[TAC_ATTENTION_VALUES]);
    for (int64_t key = 0, length; key < plan->keys; key += length) {
        length = tac_min64(is_long ? LONG_BLOCK : KEY_BLOCK, plan->keys - key);
        tac_block keys = block_of(tac_plane_from(t->planes[TAC_ATTENTION_KEYS], 0, key),
                                  plan->width, length, key_buffer);
        tac_block values = block_of(tac_plane_from(t->planes[TAC_ATTENTION_VALUES], key, 0), length,
                                    plan->value_width, value_buffer);
        for (int64_t i = 0; i < count; i++)
            attend_to_block(t, &tiles[i], key, &keys, &values);
    }
    for (int64_t i = 0; i < count; i++)
        finish_tile(t, &tiles[i]);
}

static void run_attention(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end)
    TAC_RT
{
    task t = {.params = step->params, .plan = tac_plan_of(step), .worker = worker};
    for (int64_t index = begin; index < end; index++) {
        int64_t head = index, part = tac_take_digit(&head, t.plan->tasks_a_head);
        int64_t offsets[TAC_MAX_LOOP_OPERANDS];
        tac_loop_offsets(&t.plan->heads, 0, head, offsets);
        for (int i = 0; i < t.plan->heads.operand_count; i++) {
            const tac_view *view = &step->operands[i];
            t.planes[i] =
                (tac_plane){tac_data_at(worker, view, offsets[i]), view->strides[view->rank - 2],
                            view->strides[view->rank - 1], view->dtype};
        }
        t.spare = (float *)worker->scratch +
                  (t.params->program ? tac_map_scratch_floats(t.params->program) : 0);
        run_task(&t, part);
    }
}

TAC_VECTOR_KERNEL(attention, .plan_bytes = sizeof(attention_plan),
                  .scratch_bytes = attention_scratch_bytes, .bind = bind_attention,
                  .variants = TAC_ONE_VARIANT(run_attention));
