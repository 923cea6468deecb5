#include "kernels/filter/vector/runs.h"

/* A vector's room, at any address. */
typedef struct vec_bytes {
    char bytes[sizeof(vec)];
} vec_bytes;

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

TAC_INLINE vec add_weighed(combining how, vec total, vec x, vec weight)
{
    return how == WEIGH_FLOATS ? vec_fma(x, weight, total)
                               : join(how, weigh(how, x, weight), total);
}

TAC_INLINE const vec_bytes *run_at(const char *run, int64_t at)
{
    run += at;
    TAC_FORGET(run);
    return (const vec_bytes *)run;
}

TAC_INLINE void combine_vectors(combining how, int count, char *to, const char *const *runs,
                                tac_filter_pairs pairs, int64_t at)
{
    const tac_filter_pair *pair = pairs.items;
    const vec_bytes *a = run_at(runs[pair->runs[0]], at), *b = run_at(runs[pair->runs[1]], at);
    vec totals[8], weight = weight_of(how, pair);
    if (a != b) {
        TAC_UNROLLED(i, count)
            totals[i] = weigh(how, join(how, vec_load(a + i), vec_load(b + i)), weight);
    } else {
        TAC_UNROLLED(i, count) {
            vec x = vec_load(a + i);
            totals[i] = how <= WEIGH_FIXED ? weigh(how, join(how, x, x), weight) : x;
        }
    }
    TAC_NOT_UNROLLED
    for (int64_t n = 1; n < pairs.count; n++) {
        pair++;
        a = run_at(runs[pair->runs[0]], at);
        b = run_at(runs[pair->runs[1]], at);
        weight = weight_of(how, pair);
        TAC_UNROLLED(i, count)
            totals[i] =
                add_weighed(how, totals[i], join(how, vec_load(a + i), vec_load(b + i)), weight);
    }
    TAC_UNROLLED(i, count)
        bvec_store((vec_bytes *)(to + at) + i, (bvec)totals[i]);
}

/* These wait for their comparisons, so longer steps would only be more code. */
TAC_INLINE bool compares_floats(combining how)
{
    return how == MIN_FLOATS || how == MAX_FLOATS;
}

/* The last vector steps back to end with the run. */
TAC_INLINE void combine(combining how, char *to, const char *const *runs, tac_filter_pairs pairs,
                        int64_t bytes)
{
    const int64_t one = sizeof(vec);
    int64_t at = 0;
    for (; !compares_floats(how) && at + 8 * one <= bytes; at += 8 * one)
        combine_vectors(how, 8, to, runs, pairs, at);
    for (; at + 3 * one <= bytes; at += 3 * one)
        combine_vectors(how, 3, to, runs, pairs, at);
    for (; at < bytes; at += one)
        combine_vectors(how, 1, to, runs, pairs, tac_clamp64(bytes - one, 0, at));
}

/* The runs that all four windows share are combined once. */
TAC_INLINE void combine_four_vectors(combining how, int count, char *to, int64_t pitch,
                                     const char *const *runs, int64_t size, vec weight, int64_t at)
{
    vec shared[4];
    const vec_bytes *first = run_at(runs[3], at);
    TAC_UNROLLED(i, count)
        shared[i] = vec_load(first + i);
    TAC_NOT_UNROLLED
    for (int64_t tap = 4; tap < size; tap++) {
        const vec_bytes *run = run_at(runs[tap], at);
        TAC_UNROLLED(i, count)
            shared[i] = join(how, vec_load(run + i), shared[i]);
    }
    const vec_bytes *above[3], *below[3];
    TAC_UNROLLED(k, 3) {
        above[k] = run_at(runs[k], at);
        below[k] = run_at(runs[size + k], at);
    }
    TAC_UNROLLED(i, count) {
        vec from_2 = join(how, vec_load(above[2] + i), shared[i]);
        vec from_1 = join(how, vec_load(above[1] + i), from_2);
        vec one = vec_load(below[0] + i), two = join(how, vec_load(below[1] + i), one);
        const vec totals[] = {join(how, vec_load(above[0] + i), from_1), join(how, one, from_1),
                              join(how, two, from_2),
                              join(how, vec_load(below[2] + i), join(how, two, shared[i]))};
        TAC_UNROLLED(k, 4)
            bvec_store((vec_bytes *)(to + k * pitch + at) + i, (bvec)weigh(how, totals[k], weight));
    }
}

TAC_INLINE void combine_fours(combining how, char *to, int64_t pitch, const char *const *runs,
                              const tac_filter_pass *pass, int64_t bytes)
{
    const int64_t one = sizeof(vec), size = pass->size;
    vec weight = weight_of(how, pass->pairs.items);
    int64_t at = 0;
    for (; !compares_floats(how) && at + 4 * one <= bytes; at += 4 * one)
        combine_four_vectors(how, 4, to, pitch, runs, size, weight, at);
    for (; at < bytes; at += one)
        combine_four_vectors(how, 1, to, pitch, runs, size, weight,
                             tac_clamp64(bytes - one, 0, at));
}

#define COMBINER(name, how)                                                                        \
    static void name(char *to, const char *const *runs, const tac_filter_pairs *pairs,             \
                     int64_t bytes) TAC_RT                                                         \
    {                                                                                              \
        combine(how, to, runs, *pairs, bytes);                                                     \
    }                                                                                              \
    static void name##_by_fours(char *to, int64_t pitch, const char *const *runs,                  \
                                const tac_filter_pass *pass, int64_t bytes) TAC_RT                 \
    {                                                                                              \
        combine_fours(how, to, pitch, runs, pass, bytes);                                          \
    }
COMBINER(weigh_floats, WEIGH_FLOATS)
COMBINER(weigh_fixed, WEIGH_FIXED)
COMBINER(min_floats, MIN_FLOATS)
COMBINER(max_floats, MAX_FLOATS)
COMBINER(min_bytes, MIN_BYTES)
COMBINER(max_bytes, MAX_BYTES)

#define BOTH(name) ((tac_combiner){name, name##_by_fours})

tac_combiner TAC_ISA(tac_choose_combiner)(tac_op combine, tac_dtype working) TAC_RT
{
    if (combine == TAC_OP_ADD)
        return working == TAC_F32 ? BOTH(weigh_floats) : BOTH(weigh_fixed);
    if (combine == TAC_OP_MIN)
        return working == TAC_F32 ? BOTH(min_floats) : BOTH(min_bytes);
    return working == TAC_F32 ? BOTH(max_floats) : BOTH(max_bytes);
}

/* SHORTEST_RUN elements. */
TAC_INLINE void convert_vectors(char *to, tac_dtype to_type, const char *from, tac_dtype from_type,
                                float factor)
{
    if (from_type == TAC_U8 && to_type == TAC_I16) {
        TAC_UNROLLED(i, 2)
            bvec_store(to + i * BVEC_BYTES,
                       (bvec)(hvec_widen(from + i * BVEC_BYTES / 2) * (int16_t)factor));
        return;
    }
    if (from_type == TAC_I16 && to_type == TAC_U8) {
        const hvec step = (hvec){0} + (32768 >> TAC_FILTER_FRACTION_BITS);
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
