/* Attention and rotary position embedding. */
#include "io/onnx/call.h"

#include <math.h>

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, KEY_LENGTHS };
/* What the fourth output shows. */
enum { PRODUCTS, AFTER_MASK, AFTER_SOFTCAP, AFTER_SOFTMAX, STAGES };

/* Gives [batch, heads, time, size], from that or from [batch, time, heads * size]. */
static tac_value split_heads(onnx_call *c, int input, const char *count_name)
{
    tac_value x = c->in[input];
    int64_t heads = tac_onnx_count(c, count_name, tac_onnx_rank(x) == 3 ? 0 : 1, 1);
    if (!tac_onnx_has_rank(c, input, 3, 4) || tac_onnx_rank(x) == 4)
        return x;
    tac_shape split = TAC_SHAPE(tac_dim_of(x, 0), tac_dim_of(x, 1), heads,
                                tac_dim_div(c->g, tac_dim_of(x, 2), heads));
    return tac_transpose(tac_reshape(x, split), TAC_AXES(0, 2, 1, 3));
}

/* Back to the first input's layout. */
static tac_value join_heads(onnx_call *c, tac_value x)
{
    if (tac_onnx_rank(c->in[0]) == 4)
        return x;
    tac_shape joined = TAC_SHAPE(tac_dim_of(x, 0), tac_dim_of(x, 2),
                                 tac_dim_mul(c->g, tac_dim_of(x, 1), tac_dim_of(x, 3)));
    return tac_reshape(tac_transpose(x, TAC_AXES(0, 2, 1, 3)), joined);
}

static tac_value after_past(tac_value past, tac_value x)
{
    return past.graph ? tac_concat((tac_value[]){past, x}, 2, 2) : x;
}

/* Several query heads may share each head of the keys and values. */
static tac_value repeat_heads(tac_value x, tac_dim heads)
{
    tac_shape shape = tac_shape_of(x);
    if (shape.dims[1] == heads || shape.dims[1] == 0)
        return x;
    tac_shape repeated =
        TAC_SHAPE(shape.dims[0], shape.dims[1], tac_dim_div(x.graph, heads, shape.dims[1]),
                  shape.dims[2], shape.dims[3]);
    shape.dims[1] = heads;
    return tac_reshape(tac_broadcast(tac_unsqueeze(x, TAC_AXES(2)), repeated), shape);
}

static tac_value bar_unless(tac_value allowed, tac_value x)
{
    return tac_select(allowed, x, tac_scalar(x, -INFINITY));
}

/* What is added to the scores [batch, heads, queries, keys]; none if nothing is. */
static tac_value score_bias(onnx_call *c, tac_value scores)
{
    tac_graph *g = c->g;
    tac_value mask = c->in[MASK], lengths = c->in[KEY_LENGTHS], bias = tac_scalar(scores, 0);
    tac_dim key_count = tac_dim_of(scores, 3);
    bool causal = tac_onnx_int(c, "is_causal", 0);
    if (mask.graph && tac_onnx_has_rank(c, MASK, 1, 4)) {
        bias = tac_dtype_of(mask) == TAC_BOOL ? bar_unless(mask, bias)
                                              : tac_onnx_cast_like(mask, bias);
        tac_shape before = {.rank = tac_onnx_rank(mask)}, after = before;
        if (c->opset >= 24)
            after.dims[after.rank - 1] = tac_dim_sub(g, key_count, tac_dim_of(mask, -1));
        bias = tac_pad(bias, before, after,
                       TAC_OPTIONS(tac_pad_options, .value = tac_scalar(bias, -INFINITY)));
    }
    tac_value keys = tac_iota(g, key_count);
    if (lengths.graph)
        bias = bar_unless(tac_less(keys, tac_onnx_along(lengths, 0, 4)), bias);
    if (causal) {
        /* The queries are the newest positions, after those that a cache holds. */
        tac_dim query_count = tac_dim_of(scores, 2);
        tac_value cached =
            lengths.graph
                ? tac_sub(tac_onnx_along(lengths, 0, 4), tac_onnx_size_like(keys, query_count))
                : tac_onnx_size_like(keys,
                                     c->in[PAST_KEY].graph ? tac_dim_of(c->in[PAST_KEY], 2) : 0);
        tac_value queries = tac_add(tac_onnx_along(tac_iota(g, query_count), 0, 2), cached);
        bias = bar_unless(tac_less_equal(keys, queries), bias);
    }
    return mask.graph || lengths.graph || causal ? bias : (tac_value){0};
}

/* Fills in the stages after the products. A barred key stays barred under a softcap, and a query
 * that may see no key gives zeros. */
static void weigh_keys(onnx_call *c, tac_value stages[STAGES])
{
    tac_value scores = stages[PRODUCTS], bias = score_bias(c, scores);
    tac_value barred = tac_scalar(scores, -INFINITY);
    scores = stages[AFTER_MASK] = bias.graph ? tac_add(scores, bias) : scores;
    float softcap = tac_onnx_float(c, "softcap", 0);
    if (softcap > 0)
        scores = tac_scaled_tanh(scores, softcap, 1 / softcap);
    stages[AFTER_SOFTCAP] = scores;
    if (softcap > 0 && bias.graph)
        scores = bar_unless(tac_greater(bias, barred), scores);
    stages[AFTER_SOFTMAX] = tac_softmax(scores, -1);
    if (bias.graph) {
        tac_value blind = tac_equal(tac_reduce_max(bias, TAC_AXES(-1), TAC_KEEP_AXES), barred);
        stages[AFTER_SOFTMAX] = tac_select(blind, tac_scalar(scores, 0), stages[AFTER_SOFTMAX]);
    }
}

static tac_value op_attention(onnx_call *c)
{
    tac_value query = tac_cast(split_heads(c, QUERY, "q_num_heads"), TAC_F32);
    c->out[1] = after_past(c->in[PAST_KEY], split_heads(c, KEY, "kv_num_heads"));
    c->out[2] = after_past(c->in[PAST_VALUE], split_heads(c, VALUE, "kv_num_heads"));
    tac_value key = repeat_heads(tac_cast(c->out[1], TAC_F32), tac_dim_of(query, 1));
    tac_value value = repeat_heads(tac_cast(c->out[2], TAC_F32), tac_dim_of(query, 1));

    const onnx_attribute *given = tac_onnx_attribute(c, "scale", KIND_FLOAT);
    tac_value scale = given ? tac_scalar(query, given->number)
                            : tac_rsqrt(tac_onnx_size_like(query, tac_dim_of(query, 3)));
    tac_value stages[STAGES] = {
        tac_matmul(tac_mul(query, scale), tac_transpose(key, TAC_AXES(0, 1, 3, 2)))};
    weigh_keys(c, stages);
    int64_t shown = tac_onnx_count(c, "qk_matmul_output_mode", 0, 0);
    if (shown < STAGES)
        c->out[3] = tac_onnx_cast_like(stages[shown], c->in[QUERY]);
    return join_heads(c,
                      tac_onnx_cast_like(tac_matmul(stages[AFTER_SOFTMAX], value), c->in[QUERY]));
}

/* The cosines or sines, as [batch, 1, time, pairs]. */
static tac_value rotation(onnx_call *c, int input, tac_dim pairs)
{
    tac_value table = c->in[3].graph ? tac_gather(c->in[input], c->in[3], 0) : c->in[input];
    return tac_unsqueeze(tac_narrow(table, -1, 0, pairs), TAC_AXES(1));
}

static tac_value op_rotary_embedding(onnx_call *c)
{
    tac_value x = split_heads(c, 0, "num_heads");
    tac_dim rotated = tac_onnx_count(c, "rotary_embedding_dim", 0, 0);
    if (rotated == 0)
        rotated = tac_dim_of(x, 3);
    tac_dim pairs = tac_dim_div(c->g, rotated, 2);
    bool interleaved = tac_onnx_int(c, "interleaved", 0);
    tac_range first = {3, 0, interleaved ? rotated : pairs, interleaved ? 2 : 1};
    tac_range second = {3, interleaved ? 1 : pairs, rotated, first.step};

    tac_value a = tac_slice(x, &first, 1), b = tac_slice(x, &second, 1);
    tac_value cosine = rotation(c, 1, pairs), sine = rotation(c, 2, pairs);
    x = tac_slice_assign(x, &first, 1, tac_sub(tac_mul(a, cosine), tac_mul(b, sine)));
    x = tac_slice_assign(x, &second, 1, tac_fma(a, sine, tac_mul(b, cosine)));
    return join_heads(c, x);
}

onnx_family tac_onnx_attention(void)
{
    static const onnx_operator rows[] = {
        {"Attention", 3, op_attention, {0}},
        {"RotaryEmbedding", 3, op_rotary_embedding, {0}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
