#include "kernels/filter/vector/runs.h"

typedef enum combining {
    WEIGH_FLOATS,
    WEIGH_FIXED,
    MIN_FLOATS,
    MAX_FLOATS,
    MIN_BYTES,
    MAX_BYTES
} combining;

TAC_INLINE vec join(combining how, vec a, vec b)
{
    switch (how) {
    case WEIGH_FLOATS:
        return a + b;
    case WEIGH_FIXED:
        return (vec)((hvec)a + (hvec)b);
    case MIN_FLOATS:
    case MAX_FLOATS:
        return (vec)((ivec)(how == MIN_FLOATS ? vec_min(a, b) : vec_max(a, b)) | vec_is_nan(a));
    default:
        return (vec)(how == MIN_BYTES ? bvec_min((bvec)a, (bvec)b) : bvec_max((bvec)a, (bvec)b));
    }
}

TAC_INLINE vec weigh(combining how, vec x, vec weight)
{
    return how == WEIGH_FLOATS  ? x * weight
           : how == WEIGH_FIXED ? (vec)hvec_scale((hvec)x, (hvec)weight)
                                : x;
}

TAC_INLINE vec weight_of(combining how, const tac_filter_pair *pair)
{
    return how == WEIGH_FIXED ? (vec)ivec_load_splat(pair->fixed_weights) : vec_splat(pair->weight);
}

TAC_INLINE void combine_vectors(combining how, int count, char *to, const char *const *runs,
                                tac_filter_pairs pairs, int64_t at)
{
    const tac_filter_pair *pair = pairs.items;
    const char *a = runs[pair->runs[0]] + at, *b = runs[pair->runs[1]] + at;
    vec totals[8], weight = weight_of(how, pair);
    TAC_UNROLLED(i, count)
        totals[i] = vec_load(a + i * sizeof(vec));
    if (a != b) {
        TAC_UNROLLED(i, count)
            totals[i] = weigh(how, join(how, totals[i], vec_load(b + i * sizeof(vec))), weight);
    } else if (how <= WEIGH_FIXED) {
        TAC_UNROLLED(i, count)
            totals[i] = weigh(how, join(how, totals[i], totals[i]), weight);
    }
    while (++pair < pairs.items + pairs.count) {
        a = runs[pair->runs[0]] + at;
        b = runs[pair->runs[1]] + at;
        TAC_FORGET(a);
        TAC_FORGET(b);
        weight = weight_of(how, pair);
        TAC_UNROLLED(i, count) {
            vec both = join(how, vec_load(a + i * sizeof(vec)), vec_load(b + i * sizeof(vec)));
            totals[i] = how == WEIGH_FLOATS ? vec_fma(both, weight, totals[i])
                                            : join(how, weigh(how, both, weight), totals[i]);
        }
    }
    TAC_UNROLLED(i, count)
        bvec_store(to + at + i * sizeof(vec), (bvec)totals[i]);
}

/* The last vector steps back to end with the run. */
TAC_INLINE void combine(combining how, char *to, const char *const *runs, tac_filter_pairs pairs,
                        int64_t bytes)
{
    const int64_t one = sizeof(vec);
    int64_t at = 0;
    for (; at + 8 * one <= bytes; at += 8 * one)
        combine_vectors(how, 8, to, runs, pairs, at);
    for (; at + 3 * one <= bytes; at += 3 * one)
        combine_vectors(how, 3, to, runs, pairs, at);
    for (; at < bytes; at += one)
        combine_vectors(how, 1, to, runs, pairs, tac_clamp64(bytes - one, 0, at));
}

#define COMBINER(name, how)                                                                        \
    static void name(char *to, const char *const *runs, const tac_filter_pairs *pairs,             \
                     int64_t bytes) TAC_RT                                                         \
    {                                                                                              \
        combine(how, to, runs, *pairs, bytes);                                                     \
    }
COMBINER(weigh_floats, WEIGH_FLOATS)
COMBINER(weigh_fixed, WEIGH_FIXED)
COMBINER(min_floats, MIN_FLOATS)
COMBINER(max_floats, MAX_FLOATS)
COMBINER(min_bytes, MIN_BYTES)
COMBINER(max_bytes, MAX_BYTES)

tac_combine_fn *TAC_ISA(tac_choose_combiner)(tac_op combine, tac_dtype working) TAC_RT
{
    if (combine == TAC_OP_ADD)
        return working == TAC_F32 ? weigh_floats : weigh_fixed;
    if (combine == TAC_OP_MIN)
        return working == TAC_F32 ? min_floats : min_bytes;
    return working == TAC_F32 ? max_floats : max_bytes;
}

/* SHORTEST_RUN elements. */
TAC_INLINE void convert_vectors(char *to, tac_dtype to_type, const char *from, tac_dtype from_type,
                                float factor)
{
    enum { SHIFT = TAC_FILTER_FRACTION_BITS };
    if (from_type == TAC_U8 && to_type == TAC_I16) {
        TAC_UNROLLED(i, 2)
            bvec_store(to + i * BVEC_BYTES, (bvec)(hvec_widen(from + i * BVEC_BYTES / 2) << SHIFT));
        return;
    }
    if (from_type == TAC_I16 && to_type == TAC_U8) {
        const hvec step = (hvec){0} + (32768 >> SHIFT);
        bvec_store(to, bvec_narrow(hvec_scale((hvec)vec_load(from), step),
                                   hvec_scale((hvec)vec_load(from + BVEC_BYTES), step)));
        return;
    }
    vec x[4];
    TAC_UNROLLED(i, 4)
        x[i] = vec_load_as(from, i * VEC_LANES, from_type) * factor;
    if (to_type == TAC_F32) {
        TAC_UNROLLED(i, 4)
            vec_store((float *)to + i * VEC_LANES, x[i]);
    } else if (to_type == TAC_I16) {
        TAC_UNROLLED(i, 2)
            bvec_store(to + i * BVEC_BYTES,
                       (bvec)hvec_narrow(vec_to_nearest(x[2 * i]), vec_to_nearest(x[2 * i + 1])));
    } else {
        ivec whole[4];
        TAC_UNROLLED(i, 4)
            whole[i] = vec_to_nearest(
                vec_min(vec_splat(UINT8_MAX), vec_select(x[i] > 0, x[i], vec_zero())));
        bvec_store(to, bvec_pack(whole, (hvec){0}));
    }
}

TAC_INLINE void convert(char *to, tac_dtype to_type, const char *from, tac_dtype from_type,
                        int64_t count, float factor)
{
    int64_t last = tac_max64(count - SHORTEST_RUN, 0);
    for (int64_t next = 0; next < count; next += SHORTEST_RUN) {
        int64_t at = tac_min64(next, last);
        convert_vectors(to + at * tac_item_size(to_type), to_type,
                        from + at * tac_item_size(from_type), from_type, factor);
    }
}

void TAC_ISA(tac_convert_run)(char *to, tac_dtype to_type, const char *from, tac_dtype from_type,
                              int64_t count, float factor) TAC_RT
{
    if (from_type == TAC_F32 && to_type == TAC_F32)
        convert(to, TAC_F32, from, TAC_F32, count, factor);
    else if (from_type == TAC_F32 && to_type == TAC_I16)
        convert(to, TAC_I16, from, TAC_F32, count, factor);
    else if (from_type == TAC_F32)
        convert(to, TAC_U8, from, TAC_F32, count, factor);
    else if (from_type == TAC_I16 && to_type == TAC_F32)
        convert(to, TAC_F32, from, TAC_I16, count, factor);
    else if (from_type == TAC_I16)
        convert(to, TAC_U8, from, TAC_I16, count, factor);
    else if (to_type == TAC_F32)
        convert(to, TAC_F32, from, TAC_U8, count, factor);
    else
        convert(to, TAC_I16, from, TAC_U8, count, factor);
}
