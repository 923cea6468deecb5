#include "kernels/reduce/vector/fold.h"

#include "kernels/exact/wide.h"

#include <math.h>

enum {
    CHAINS = 4,      /* Vectors folded side by side, to hide the latency of each. */
    LANE_TERMS = 32, /* Elements that meet in one lane of f32. */
    STAGE = 1024,    /* Floats converted at a time. */
    BUNDLE_ELEMENTS = 2048
};

TAC_INLINE tac_op operator_of(tac_fold_kind kind)
{
    return kind == TAC_FOLD_PRODUCT ? TAC_OP_MUL
           : kind == TAC_FOLD_MIN   ? TAC_OP_MIN
           : kind == TAC_FOLD_MAX   ? TAC_OP_MAX
                                    : TAC_OP_ADD;
}

TAC_INLINE float identity_of(tac_fold_kind kind)
{
    return kind == TAC_FOLD_MIN   ? INFINITY
           : kind == TAC_FOLD_MAX ? -INFINITY
                                  : (float)(kind == TAC_FOLD_PRODUCT);
}

/* A comparison's mask, all ones, is itself a NaN, and one in `a` stays. */
TAC_INLINE vec join(tac_fold_kind kind, vec a, vec b)
{
    switch (kind) {
    case TAC_FOLD_PRODUCT:
        return a * b;
    case TAC_FOLD_MIN:
        return (vec)((ivec)vec_min(b, a) | vec_is_nan(b));
    case TAC_FOLD_MAX:
        return (vec)((ivec)vec_max(b, a) | vec_is_nan(b));
    default:
        return a + b;
    }
}

TAC_INLINE bool has_centre(tac_fold_kind kind)
{
    return kind == TAC_FOLD_DEVIATIONS || kind == TAC_FOLD_SQUARES;
}

TAC_INLINE vec absorb(tac_fold_kind kind, vec total, vec x, vec centre)
{
    x = has_centre(kind) ? x - centre : x;
    return kind == TAC_FOLD_SQUARES ? vec_fma(x, x, total) : join(kind, total, x);
}

TAC_INLINE float join_lanes(tac_fold_kind kind, vec v)
{
    if (kind == TAC_FOLD_PRODUCT) {
        float product = 1;
        TAC_UNROLLED(i, VEC_LANES)
            product *= v[i];
        return product;
    }
    if (operator_of(kind) == TAC_OP_ADD)
        return vec_sum(v);
    if (vec_any(vec_is_nan(v)))
        return NAN;
    return kind == TAC_FOLD_MAX ? vec_greatest(v) : -vec_greatest(-v);
}

/* Only f32 may end in part of a vector. */
TAC_INLINE float fold_block(tac_fold_kind kind, const char *data, int64_t count, tac_dtype dtype,
                            vec centre)
{
    vec total = vec_splat(identity_of(kind));
    int64_t at = 0;
    if (count >= CHAINS * VEC_LANES) {
        vec chains[CHAINS] = {total, total, total, total};
        for (; at + CHAINS * VEC_LANES <= count; at += CHAINS * VEC_LANES)
            TAC_UNROLLED(i, CHAINS)
                chains[i] =
                    absorb(kind, chains[i], vec_load_as(data, at + i * VEC_LANES, dtype), centre);
        total = join(kind, join(kind, chains[0], chains[1]), join(kind, chains[2], chains[3]));
    }
    for (; at + VEC_LANES <= count; at += VEC_LANES)
        total = absorb(kind, total, vec_load_as(data, at, dtype), centre);
    if (dtype == TAC_F32 && at < count) {
        vec tail = vec_load_first((const float *)data + at, count - at);
        total = vec_keep_first(absorb(kind, total, tail, centre), count - at, total);
    }
    return join_lanes(kind, total);
}

/* The columns of `block` are the lines. */
TAC_INLINE void fold_along(tac_fold_kind kind, const tac_fold_job *job, const tac_plane *block,
                           int64_t count, double *totals, float *stage)
{
    /* Only the kinds that wait for memory gain by reading narrow types where they lie. */
    bool direct = block->row_stride == 1 && count % VEC_LANES == 0 && !has_centre(kind) &&
                  kind != TAC_FOLD_PRODUCT;
    for (int64_t line = 0; line < job->width; line++) {
        vec centre = has_centre(kind) ? vec_splat(job->centres[line]) : vec_zero();
        tac_plane row = tac_column_of(block, line, 0);
        float part;
        if (direct && row.dtype == TAC_F16)
            part = fold_block(kind, row.data, count, TAC_F16, centre);
        else if (direct && row.dtype == TAC_U8)
            part = fold_block(kind, row.data, count, TAC_U8, centre);
        else
            part = fold_block(kind, (const char *)tac_floats_of(&row, 1, count, stage).first, count,
                              TAC_F32, centre);
        totals[line] = tac_combine_reals(operator_of(kind), totals[line], part);
    }
}

/* Folds `vectors` of lines, from line `first`, down the rows. A lone vector may be partial. */
TAC_INLINE void fold_columns(tac_fold_kind kind, const tac_fold_job *job, tac_float_rows rows,
                             int64_t count, int64_t first, int vectors, double *totals)
{
    vec chains[CHAINS], centres[CHAINS];
    TAC_UNROLLED(i, vectors) {
        chains[i] = vec_splat(identity_of(kind));
        centres[i] = has_centre(kind) ? vec_load(job->centres + first + i * VEC_LANES) : vec_zero();
    }
    int64_t left = vectors == 1 ? job->width - first : VEC_LANES;
    for (int64_t row = 0; row < count; row++)
        TAC_UNROLLED(i, vectors) {
            vec x = vec_load_up_to(rows.first + row * rows.pitch + first + i * VEC_LANES, left);
            chains[i] = absorb(kind, chains[i], x, centres[i]);
        }

    float parts[CHAINS * VEC_LANES];
    TAC_UNROLLED(i, vectors)
        vec_store(parts + i * VEC_LANES, chains[i]);
    for (int i = 0; i < vectors * VEC_LANES; i++)
        totals[first + i] = tac_combine_reals(operator_of(kind), totals[first + i], parts[i]);
}

TAC_INLINE void fold_across(tac_fold_kind kind, const tac_fold_job *job, const tac_plane *block,
                            int64_t count, double *totals, float *stage)
{
    tac_float_rows rows = tac_floats_of(block, count, job->width, stage);
    int64_t first = 0;
    for (; first + CHAINS * VEC_LANES <= job->width; first += CHAINS * VEC_LANES)
        fold_columns(kind, job, rows, count, first, CHAINS, totals);
    for (; first < job->width; first += VEC_LANES)
        fold_columns(kind, job, rows, count, first, 1, totals);
}

static void fold_part(bool across, const tac_fold_job *job, const tac_plane *block, int64_t count,
                      double *totals, float *stage)
{
#define CASE(kind)                                                                                 \
    case TAC_FOLD_##kind:                                                                          \
        if (across)                                                                                \
            fold_across(TAC_FOLD_##kind, job, block, count, totals, stage);                        \
        else                                                                                       \
            fold_along(TAC_FOLD_##kind, job, block, count, totals, stage);                         \
        break;
    // clang-format off
    switch (job->kind) {
        CASE(SUM) CASE(DEVIATIONS) CASE(SQUARES) CASE(PRODUCT) CASE(MIN) CASE(MAX)
    }
    // clang-format on
}

void TAC_ISA(tac_fold)(const tac_fold_plan *plan, const tac_fold_job *job, double *totals) TAC_RT
{
    _Alignas(vec) float stage[STAGE];
    int64_t padded = plan->across ? tac_round_up(job->width, VEC_LANES) : job->width;
    for (int64_t line = 0; line < padded; line++)
        totals[line] = identity_of(job->kind);

    const tac_loops *folded = &plan->folded;
    tac_plane block = {NULL, folded->strides[0][0], tac_stretch_stride(&plan->lines, 0),
                       plan->dtype};
    int64_t most = !plan->across              ? tac_min64(STAGE, LANE_TERMS * CHAINS * VEC_LANES)
                   : tac_is_float_row(&block) ? LANE_TERMS
                                              : tac_min64(LANE_TERMS, STAGE / job->width);
    for (int64_t at = job->begin; at < job->end;) {
        int64_t row = at, start = tac_take_digit(&row, folded->sizes[0]);
        int64_t offsets[TAC_MAX_LOOP_OPERANDS];
        offsets[0] = 0;
        if (row > 0)
            tac_loop_offsets(folded, 1, row, offsets);
        int64_t stop = tac_min64(folded->sizes[0], start + job->end - at);
        at += stop - start;
        for (; start < stop; start += most) {
            int64_t offset = offsets[0] + start * block.row_stride;
            block.data = (char *)job->data + offset * tac_item_size(block.dtype);
            fold_part(plan->across, job, &block, tac_min64(most, stop - start), totals, stage);
        }
    }
}

int64_t TAC_ISA(tac_plan_fold)(tac_fold_plan *plan, const tac_view *views, int count, uint32_t axes)
    TAC_RT
{
    tac_plan_loops(&plan->lines.loops, views, count, ~axes);
    tac_plan_loops(&plan->folded, views, 1, axes);
    plan->dtype = views->dtype;
    plan->length = tac_loop_count(&plan->folded, 0);
    plan->across =
        tac_goes_across(&plan->lines, 0, plan->folded.sizes[0], plan->folded.strides[0][0]);
    int64_t along = tac_clamp64(BUNDLE_ELEMENTS / tac_max64(plan->length, 1), 1, TAC_FOLD_WIDTH);
    return tac_cut_stretches(&plan->lines, plan->across ? TAC_FOLD_WIDTH : along);
}
