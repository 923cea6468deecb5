/* Attention, with the projections, masks and caches that were fused into it. */
#include "io/onnx/read/ops/heads.h"
#include "io/onnx/read/ort/ort.h"

#include <math.h>

/* Each is [batch, heads, time, size], and all but the first three may be none. */
typedef struct heads {
    tac_value query, key, value; /* With the past. */
    tac_dim past;                /* Its length. */
    tac_value padding_mask, bias;
} heads;

/* Which keys are no padding, to broadcast to [batch, heads, queries, keys]. A vector holds where
 * each sequence ends, and may go on with where each begins. */
static tac_value unpadded_keys(onnx_call *c, const heads *h)
{
    tac_value mask = tac_cast(h->padding_mask, TAC_I64),
              keys = tac_iota(c->g, tac_dim_of(h->key, 2));
    tac_dim batch = tac_dim_of(h->query, 0), count = tac_dim_of(mask, 0);
    int rank = tac_onnx_rank(mask);
    if (rank == 2 || rank == 3)
        return tac_unsqueeze(tac_greater(mask, tac_scalar(mask, 0)),
                             rank == 2 ? TAC_AXES(1, 2) : TAC_AXES(1));
    if (rank == 1 && count == tac_dim_mul(c->g, batch, 2))
        return tac_and(
            tac_less(keys, tac_vector_along(tac_narrow(mask, 0, 0, batch), 0, 4)),
            tac_greater_equal(keys, tac_vector_along(tac_narrow(mask, 0, batch, batch), 0, 4)));
    if (rank == 1 && (count == batch || !tac_dim_is_fixed(count) || !tac_dim_is_fixed(batch)))
        return tac_less(keys, tac_reshape(mask, TAC_SHAPE(batch, 1, 1, 1)));
    return tac_onnx_fail(c, TAC_ERR_UNSUPPORTED,
                         "its mask must be [batch], [2 * batch], [batch, keys] or "
                         "[batch, queries, keys]");
}

/* What is added to the scores, or none. Padding is only made unlikely, so a sequence that is all
 * padding still has a result. */
static tac_value score_bias(onnx_call *c, const heads *h)
{
    tac_value zero = tac_scalar(h->query, 0), bias = h->bias;
    tac_value unlikely = tac_scalar(zero, tac_onnx_float(c, "mask_filter_value", -10000));
    if (h->padding_mask.graph)
        bias = tac_ort_add_bias(tac_select(unpadded_keys(c, h), zero, unlikely), bias);
    if (!tac_onnx_int(c, "unidirectional", 0))
        return bias;
    tac_dim count = tac_dim_of(h->query, 2);
    tac_value keys = tac_iota(c->g, tac_dim_of(h->key, 2));
    tac_value queries =
        tac_add(tac_vector_along(tac_iota(c->g, count), 0, 2), tac_onnx_size_like(keys, h->past));
    /* A lone query sees every key. */
    tac_value alone = tac_equal(tac_onnx_size_like(keys, count), tac_scalar(keys, 1));
    return tac_select(tac_or(tac_less_equal(keys, queries), alone), bias.graph ? bias : zero,
                      tac_scalar(zero, -INFINITY));
}

static tac_value stated_scale(onnx_call *c, tac_value query)
{
    float scale = tac_onnx_float(c, "scale", 0);
    return scale == 0 ? (tac_value){0} : tac_scalar(query, scale);
}

static tac_value attend(onnx_call *c, const heads *h)
{
    tac_attention_options options = {.size = sizeof options, .mask = score_bias(c, h)};
    options.scale = stated_scale(c, h->query);
    return tac_onnx_join_heads(tac_attention(h->query, h->key, h->value, &options).result);
}

/* `projected` has the queries, keys and values side by side, and `past` the last two stacked. */
static tac_value attend_to_self(onnx_call *c, tac_value projected, tac_value past, heads h)
{
    tac_ort_refuse_flag(c, "do_rotary");
    tac_ort_refuse_flag(c, "past_present_share_buffer");
    int64_t count = tac_onnx_count(c, "num_heads", 0, 1);
    onnx_list widths = tac_onnx_ints(c, -1, "qkv_hidden_sizes");
    if (widths.count != 0 && widths.count != 3)
        return tac_onnx_fail(c, TAC_ERR_FORMAT, "its qkv_hidden_sizes must be three sizes");
    tac_value parts[3], before[2] = {0};
    tac_split(projected, 2, widths.count ? widths.items : NULL, parts, 3);
    for (int i = 0; past.graph && i < 2; i++)
        before[i] = tac_squeeze(tac_narrow(past, 0, i, 1), TAC_AXES(0));

    h.query = tac_onnx_split_heads(parts[0], count);
    h.key = tac_onnx_after_past(before[0], tac_onnx_split_heads(parts[1], count));
    h.value = tac_onnx_after_past(before[1], tac_onnx_split_heads(parts[2], count));
    h.past = past.graph ? tac_dim_of(past, 3) : 0;
    if (tac_onnx_wants(c, 1))
        c->out[1] = tac_concat(
            (tac_value[]){tac_unsqueeze(h.key, TAC_AXES(0)), tac_unsqueeze(h.value, TAC_AXES(0))},
            2, 0);
    return attend(c, &h);
}

static tac_value op_attention(onnx_call *c)
{
    enum { X, WEIGHTS, BIAS, MASK, PAST, SCORE_BIAS };
    tac_onnx_dismiss(c, "rotary_embedding_dim"); /* It is for do_rotary, which is refused. */
    tac_onnx_has_rank(c, X, 3, 3);
    tac_value projected =
        tac_ort_add_bias(tac_matmul(c->in[X], c->in[WEIGHTS]), tac_onnx_optional(c, BIAS));
    heads h = {.padding_mask = tac_onnx_optional(c, MASK),
               .bias = tac_onnx_optional(c, SCORE_BIAS)};
    return attend_to_self(c, projected, tac_onnx_optional(c, PAST), h);
}

static tac_value op_quantized_attention(onnx_call *c)
{
    enum { X, WEIGHTS, BIAS, X_SCALE, WEIGHT_SCALE, MASK, X_ZERO, WEIGHT_ZERO, PAST };
    tac_onnx_has_rank(c, X, 3, 3);
    ort_quantized x = {c->in[X], c->in[X_SCALE], tac_onnx_optional(c, X_ZERO)};
    ort_quantized weights = {c->in[WEIGHTS], c->in[WEIGHT_SCALE],
                             tac_onnx_optional(c, WEIGHT_ZERO)};
    tac_value projected =
        tac_add(tac_ort_scaled_product(c, x, weights), tac_onnx_widen(c->in[BIAS]));
    tac_value y = attend_to_self(c, projected, tac_onnx_widen(tac_onnx_optional(c, PAST)),
                                 (heads){.padding_mask = tac_onnx_optional(c, MASK)});
    c->out[1] = tac_onnx_cast_like(c->out[1], c->in[BIAS]);
    return tac_onnx_cast_like(y, c->in[BIAS]);
}

/* One of the parts of [batch, time, heads, parts, size], as [batch, time, heads * size]. */
static tac_value packed_part(tac_value packed, int part)
{
    tac_shape shape =
        TAC_SHAPE(tac_dim_of(packed, 0), tac_dim_of(packed, 1),
                  tac_dim_mul(packed.graph, tac_dim_of(packed, 2), tac_dim_of(packed, 4)));
    return tac_reshape(tac_narrow(packed, 3, part, 1), shape);
}

static tac_value op_multi_head_attention(onnx_call *c)
{
    enum { QUERY, KEY, VALUE, BIAS, MASK, SCORE_BIAS, PAST_KEY, PAST_VALUE };
    int64_t count = tac_onnx_count(c, "num_heads", 0, 1);
    tac_value parts[3], bias = tac_onnx_optional(c, BIAS);
    int packed = tac_onnx_rank(c->in[QUERY]) == 5                ? QUERY
                 : tac_onnx_rank(tac_onnx_optional(c, KEY)) == 5 ? KEY
                                                                 : BIAS;
    tac_dim start = 0;
    for (int i = QUERY; i <= VALUE; i++) {
        parts[i] = i < packed ? tac_onnx_required(c, i)
                              : packed_part(tac_onnx_required(c, packed), i - packed);
        /* Keys and values that come in heads are an earlier call's, and have had their bias. */
        if (i != QUERY && tac_onnx_rank(parts[i]) == 4)
            continue;
        tac_dim width = tac_dim_of(parts[i], 2);
        if (bias.graph)
            parts[i] = tac_add(parts[i], tac_narrow(bias, 0, start, width));
        start = tac_dim_add(c->g, start, width);
        parts[i] = tac_onnx_split_heads(parts[i], count);
    }

    tac_value past = tac_onnx_optional(c, PAST_KEY);
    c->out[1] = tac_onnx_after_past(past, parts[KEY]);
    c->out[2] = tac_onnx_after_past(tac_onnx_optional(c, PAST_VALUE), parts[VALUE]);
    heads h = {parts[QUERY],
               c->out[1],
               c->out[2],
               past.graph ? tac_dim_of(past, 2) : 0,
               tac_onnx_optional(c, MASK),
               tac_onnx_optional(c, SCORE_BIAS)};
    return attend(c, &h);
}

/* As the standard operator, but one position may stand for a run that starts there. */
static tac_value op_rotary_embedding(onnx_call *c)
{
    enum { X, POSITIONS, COSINE_TABLE, SINE_TABLE };
    tac_ort_refuse_flag(c, "is_packed_batching");
    if (tac_onnx_float(c, "scale", 1) != 1)
        return tac_onnx_fail(c, TAC_ERR_UNSUPPORTED, "its scale is not supported");
    tac_value x = c->in[X], positions = tac_cast(c->in[POSITIONS], TAC_I64);
    if (!tac_onnx_has_rank(c, X, 3, 4))
        return x;
    if (tac_onnx_rank(positions) < 2)
        positions = tac_add(tac_vector_along(tac_iota(c->g, tac_dim_of(x, -2)), 1, 2),
                            tac_ort_scalar(positions));

    /* If the heads are not counted, each is as wide as the tables rotate. */
    bool splits = tac_onnx_rank(x) == 3 && tac_onnx_int(c, "num_heads", 0) == 0;
    if (splits) {
        tac_dim width = tac_dim_of(x, 2), pairs = tac_dim_of(c->in[COSINE_TABLE], -1);
        if (pairs < 1 || width / 2 < pairs)
            return tac_onnx_fail(c, TAC_ERR_SHAPE,
                                 "it needs num_heads, or fixed sizes that show it");
        x = tac_onnx_split_heads(x, width / 2 / pairs);
    }
    tac_value y =
        ONNX_STEP(c, "RotaryEmbedding", x, c->in[COSINE_TABLE], c->in[SINE_TABLE], positions);
    return splits ? tac_onnx_join_heads(y) : y;
}

/* The inputs of GroupQueryAttention after its queries, keys and values. */
enum { KEY_CACHE = 3, VALUE_CACHE, LAST_PLACES, TOTAL_LENGTH, COSINES, SINES };

/* A cache of `length` places: the past of each sequence, then `fresh` at `places`, then zeros. */
static tac_value extend_cache(tac_value past, tac_value fresh, tac_value places, tac_dim length)
{
    tac_graph *g = fresh.graph;
    tac_shape shape = tac_shape_of(fresh);
    tac_value targets = tac_broadcast(places, shape), zero = tac_scalar(fresh, 0);
    shape.dims[2] = length;
    tac_value cache = tac_broadcast(zero, shape);
    if (past.graph) {
        tac_value is_past =
            tac_less(tac_vector_along(tac_iota(g, length), 0, 2), tac_narrow(places, 2, 0, 1));
        tac_shape after = TAC_SHAPE(0, 0, tac_dim_sub(g, length, tac_dim_of(past, 2)), 0);
        cache = tac_select(is_past, tac_pad(past, TAC_SHAPE(0, 0, 0, 0), after, NULL), zero);
    }
    return tac_scatter_elements(cache, targets, fresh, 2, TAC_SCATTER_REPLACE);
}

/* Keys up to the query's place, and within any window. */
static tac_value causal_mask(onnx_call *c, tac_value places, tac_dim length)
{
    tac_value age = tac_sub(places, tac_iota(c->g, length));
    tac_value seen = tac_greater_equal(age, tac_scalar(age, 0));
    int64_t window = tac_onnx_int(c, "local_window_size", -1);
    if (tac_onnx_int(c, "causal", 1) != 1)
        return tac_onnx_fail(c, TAC_ERR_UNSUPPORTED, "its causal must be 1");
    return window < 0 ? seen : tac_and(seen, tac_less(age, tac_onnx_size_like(age, window)));
}

static void group_heads(onnx_call *c, tac_value parts[3])
{
    int64_t queries = tac_onnx_count(c, "num_heads", 0, 1);
    int64_t shared = tac_onnx_count(c, "kv_num_heads", 0, 1);
    if (!tac_onnx_optional(c, 1).graph) {
        tac_split(tac_onnx_split_heads(c->in[0], queries + 2 * shared), 1,
                  (tac_dim[]){queries, shared, shared}, parts, 3);
        return;
    }
    for (int i = 0; i < 3; i++)
        parts[i] = tac_onnx_split_heads(tac_onnx_required(c, i), i == 0 ? queries : shared);
}

static tac_value op_group_query_attention(onnx_call *c)
{
    tac_graph *g = c->g;
    tac_ort_refuse_flag(c, "qk_output");
    tac_ort_refuse_flag(c, "sliding_window_cache");
    tac_onnx_choice(c, "k_quant_type", ONNX_CHOICES("NONE"));
    tac_onnx_choice(c, "v_quant_type", ONNX_CHOICES("NONE"));
    tac_onnx_dismiss(c, "qk_norm_epsilon"); /* It is for inputs that are refused. */
    if (tac_onnx_int(c, "smooth_softmax", -1) > 0)
        return tac_onnx_fail(c, TAC_ERR_UNSUPPORTED, "its smooth_softmax is not supported");
    tac_value parts[3];
    group_heads(c, parts);

    /* A first prompt may be padded at its end, and then has fewer tokens than places. */
    tac_dim count = tac_dim_of(parts[0], 2);
    tac_value last = tac_vector_along(tac_cast(tac_onnx_required(c, LAST_PLACES), TAC_I64), 0, 4);
    tac_value first = tac_relu(tac_sub(last, tac_onnx_size_like(last, tac_dim_sub(g, count, 1))));
    tac_value places = tac_add(first, tac_vector_along(tac_iota(g, count), 0, 2));

    tac_value cosines = tac_onnx_optional(c, COSINES), sines = tac_onnx_optional(c, SINES);
    tac_value angles = tac_squeeze(places, TAC_AXES(1, 3));
    bool interleaved = tac_onnx_int(c, "rotary_interleaved", 0);
    for (int i = 0; i < 2 && tac_onnx_int(c, "do_rotary", 0); i++)
        parts[i] = tac_onnx_rotate(parts[i], tac_gather(cosines, angles, 0),
                                   tac_gather(sines, angles, 0), interleaved);

    tac_value past = tac_onnx_optional(c, KEY_CACHE);
    tac_dim length =
        tac_onnx_size(c, tac_onnx_required(c, TOTAL_LENGTH), TAC_ANY, "total_sequence_length");
    length = tac_dim_max(g, length, past.graph ? tac_dim_of(past, 2) : 0);
    c->out[1] = extend_cache(past, parts[1], places, length);
    c->out[2] = extend_cache(tac_onnx_optional(c, VALUE_CACHE), parts[2], places, length);
    tac_attention_options options = {.size = sizeof options,
                                     .mask = causal_mask(c, tac_min(places, last), length),
                                     .softcap = tac_onnx_float(c, "softcap", 0)};
    options.scale = stated_scale(c, parts[0]);
    return tac_onnx_join_heads(tac_attention(parts[0], c->out[1], c->out[2], &options).result);
}

onnx_family tac_onnx_ort_attention(void)
{
    static const onnx_operator rows[] = {
        {ONNX_ORT("Attention"), 2, tac_onnx_formula, {.formula = op_attention}},
        {ONNX_ORT("GroupQueryAttention"),
         1,
         tac_onnx_formula,
         {.formula = op_group_query_attention}},
        {ONNX_ORT("MultiHeadAttention"), 1, tac_onnx_formula, {.formula = op_multi_head_attention}},
        {ONNX_ORT("QAttention"), 5, op_quantized_attention, {0}},
        {ONNX_ORT("RotaryEmbedding"), 4, op_rotary_embedding, {0}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
