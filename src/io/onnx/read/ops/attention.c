/* Attention and rotary position embedding. */
#include "io/onnx/read/ops/heads.h"

#include <math.h>

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, KEY_LENGTHS };

tac_value tac_onnx_split_heads(tac_value x, int64_t heads)
{
    tac_shape split = TAC_SHAPE(tac_dim_of(x, 0), tac_dim_of(x, 1), heads,
                                tac_dim_div(x.graph, tac_dim_of(x, 2), heads));
    return tac_transpose(tac_reshape(x, split), TAC_AXES(0, 2, 1, 3));
}

tac_value tac_onnx_join_heads(tac_value x)
{
    tac_shape joined = TAC_SHAPE(tac_dim_of(x, 0), tac_dim_of(x, 2),
                                 tac_dim_mul(x.graph, tac_dim_of(x, 1), tac_dim_of(x, 3)));
    return tac_reshape(tac_transpose(x, TAC_AXES(0, 2, 1, 3)), joined);
}

/* Gives [batch, heads, time, size], from that or from [batch, time, heads * size]. */
static tac_value split_heads(onnx_call *c, int input, const char *count_name)
{
    tac_value x = c->in[input];
    if (!tac_onnx_has_rank(c, input, 3, 4))
        return x;
    if (tac_onnx_rank(x) == 4) {
        tac_onnx_confirm(c, count_name, tac_dim_of(x, 1));
        return x;
    }
    return tac_onnx_split_heads(x, tac_onnx_count(c, count_name, 0, 1));
}

/* Back to the first input's layout. */
static tac_value join_heads(onnx_call *c, tac_value x)
{
    return tac_onnx_rank(c->in[0]) == 4 ? x : tac_onnx_join_heads(x);
}

tac_value tac_onnx_after_past(tac_value past, tac_value x)
{
    return past.graph ? tac_concat((tac_value[]){past, x}, 2, 2) : x;
}

/* Keeps of a mask, which may be none, only what is allowed. */
static tac_value restrict_to(tac_value mask, tac_value allowed)
{
    if (!mask.graph)
        return allowed;
    if (tac_dtype_of(mask) == TAC_BOOL)
        return tac_and(mask, allowed);
    return tac_select(allowed, mask, tac_scalar(mask, -INFINITY));
}

/* From opset 24 it may stop short, and bars the keys past its end. */
static tac_value given_mask(onnx_call *c, tac_value query, tac_dim key_count)
{
    tac_value mask = tac_onnx_optional(c, MASK);
    if (!mask.graph || !tac_onnx_has_rank(c, MASK, 0, 4))
        return mask;
    bool is_bool = tac_dtype_of(mask) == TAC_BOOL;
    mask = is_bool ? mask : tac_onnx_cast_like(mask, query);
    tac_shape before = {.rank = tac_onnx_rank(mask)}, after = before;
    if (c->opset < 24 || after.rank == 0)
        return mask;
    after.dims[after.rank - 1] = tac_dim_sub(c->g, key_count, tac_dim_of(mask, -1));
    return tac_pad(
        mask, before, after,
        TAC_OPTIONS(tac_pad_options, .value = tac_scalar(mask, is_bool ? 0 : -INFINITY)));
}

/* Which keys each query may see, to broadcast to [batch, heads, queries, keys]; none if all. */
static tac_value whole_mask(onnx_call *c, tac_value query, tac_dim key_count)
{
    tac_value mask = given_mask(c, query, key_count), keys = tac_iota(c->g, key_count);
    tac_value lengths = tac_onnx_optional(c, KEY_LENGTHS), past = tac_onnx_optional(c, PAST_KEY);
    tac_dim query_count = tac_dim_of(query, 2);

    /* The queries are the newest positions, after those that a cache holds. */
    tac_value cached = tac_onnx_size_like(keys, past.graph ? tac_dim_of(past, 2) : 0);
    if (lengths.graph) {
        lengths = tac_vector_along(lengths, 0, 4);
        mask = restrict_to(mask, tac_less(keys, lengths));
        cached = past.graph ? cached : tac_sub(lengths, tac_onnx_size_like(keys, query_count));
    }
    tac_value queries = tac_add(tac_vector_along(tac_iota(c->g, query_count), 0, 2), cached);
    int64_t left = tac_onnx_int(c, "left_window_size", -1);
    int64_t right = tac_onnx_int(c, "right_window_size", -1);
    if (left < -1 || right < -1)
        tac_onnx_fail(c, TAC_ERR_FORMAT, "a window's size must be -1 or more");
    if (tac_onnx_int(c, "is_causal", 0))
        right = 0;
    if (left >= 0)
        mask = restrict_to(mask,
                           tac_less_equal(tac_sub(queries, keys), tac_onnx_size_like(keys, left)));
    if (right >= 0)
        mask = restrict_to(mask,
                           tac_less_equal(tac_sub(keys, queries), tac_onnx_size_like(keys, right)));
    return mask;
}

static tac_value op_attention(onnx_call *c)
{
    tac_value query =
        tac_onnx_in_precision(c, "softmax_precision", split_heads(c, QUERY, "q_num_heads"));
    c->out[1] =
        tac_onnx_after_past(tac_onnx_optional(c, PAST_KEY), split_heads(c, KEY, "kv_num_heads"));
    c->out[2] = tac_onnx_after_past(tac_onnx_optional(c, PAST_VALUE),
                                    split_heads(c, VALUE, "kv_num_heads"));
    tac_value key = tac_onnx_cast_like(c->out[1], query);

    const onnx_attribute *scale = tac_onnx_attribute(c, "scale", KIND_FLOAT);
    tac_attention_options options = {.size = sizeof options,
                                     .mask = whole_mask(c, query, tac_dim_of(key, 2)),
                                     .scale =
                                         scale ? tac_scalar(query, scale->number) : (tac_value){0},
                                     .softcap = tac_onnx_float(c, "softcap", 0)};
    tac_attended a = tac_attention(query, key, tac_onnx_cast_like(c->out[2], query), &options);

    const tac_value stages[] = {a.products, a.capped, a.masked, a.weights};
    size_t shown = (size_t)tac_onnx_count(c, "qk_matmul_output_mode", 0, 0);
    if (shown < TAC_COUNT(stages))
        c->out[3] = tac_onnx_cast_like(stages[shown], c->in[QUERY]);
    return join_heads(c, tac_onnx_cast_like(a.result, c->in[QUERY]));
}

tac_value tac_onnx_rotate(tac_value x, tac_value cosines, tac_value sines, bool interleaved)
{
    tac_dim pairs = tac_dim_of(cosines, -1), rotated = tac_dim_mul(x.graph, pairs, 2);
    tac_range first = {3, 0, interleaved ? rotated : pairs, interleaved ? 2 : 1};
    tac_range second = {3, interleaved ? 1 : pairs, rotated, first.step};

    tac_value a = tac_slice(x, &first, 1), b = tac_slice(x, &second, 1);
    tac_value cosine = tac_unsqueeze(cosines, TAC_AXES(1)),
              sine = tac_unsqueeze(sines, TAC_AXES(1));
    x = tac_slice_assign(x, &first, 1, tac_sub(tac_mul(a, cosine), tac_mul(b, sine)));
    return tac_slice_assign(x, &second, 1, tac_fma(a, sine, tac_mul(b, cosine)));
}

/* The cosines or sines, as [batch, time, pairs]. */
static tac_value rotation(onnx_call *c, int input, tac_dim pairs)
{
    tac_value positions = tac_onnx_optional(c, 3);
    tac_value table = positions.graph ? tac_gather(c->in[input], positions, 0) : c->in[input];
    return tac_narrow(table, -1, 0, pairs);
}

static tac_value op_rotary_embedding(onnx_call *c)
{
    tac_value x = split_heads(c, 0, "num_heads");
    tac_dim rotated = tac_onnx_count(c, "rotary_embedding_dim", 0, 0);
    tac_dim pairs = tac_dim_div(c->g, rotated ? rotated : tac_dim_of(x, 3), 2);
    tac_value cosines = rotation(c, 1, pairs), sines = rotation(c, 2, pairs);
    return join_heads(c, tac_onnx_rotate(x, cosines, sines, tac_onnx_int(c, "interleaved", 0)));
}

onnx_family tac_onnx_attention(void)
{
    static const onnx_operator rows[] = {
        {"Attention", 3, op_attention, {0}},
        {"RotaryEmbedding", 3, tac_onnx_formula, {.formula = op_rotary_embedding}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
