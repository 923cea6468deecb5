/* Scaled dot-product attention, as two products with a softmax between. */
#include "graph/compose/compose.h"

#include <math.h>

static bool check_operands(tac_value query, tac_value key, tac_value value,
                           const tac_attention_options *o)
{
    tac_graph *g = query.graph;
    if (!(o->softcap >= 0))
        tac_refuse(g, TAC_ERR_ARGUMENT, "the softcap is %g; it must not be negative.",
                   (double)o->softcap);
    if (tac_check_optional(g, o->mask) && tac_is_given(o->mask) &&
        tac_dtype_of(o->mask) != TAC_BOOL)
        tac_check_same_type(query, o->mask);
    if (tac_check_optional(g, o->scale) && tac_is_given(o->scale))
        tac_check_same_type(query, o->scale);
    return tac_check_type(query, TAC_FLOATS) && tac_check_same_type(query, key) &&
           tac_check_same_type(query, value) && tac_check_rank(query, 2, TAC_MAX_RANK) &&
           tac_check_rank(key, 2, TAC_MAX_RANK) && tac_check_rank(value, 2, TAC_MAX_RANK);
}

/* Keys or values with a head for each of the query's. */
static tac_value share_heads(tac_value x, tac_value query)
{
    int axis = tac_shape_of(x).rank - 3;
    if (axis < 0 || tac_shape_of(query).rank < 3)
        return x;
    tac_dim own = tac_dim_of(x, axis), wanted = tac_dim_of(query, -3);
    bool broadcasts = own == wanted || own == 1 || wanted == 1;
    if (broadcasts || own == 0 || (own > 0 && wanted >= 0 && wanted % own != 0))
        return x;
    return tac_repeat(x, axis, tac_dim_div(x.graph, wanted, own), TAC_REPEAT_EACH);
}

static tac_value usual_scale(tac_value query)
{
    tac_dim width = tac_dim_of(query, -1);
    return tac_rsqrt(tac_cast(tac_from_dims(query.graph, &width, 1), tac_dtype_of(query)));
}

/* What a mask adds to the scores. */
static tac_value bias_of(tac_value mask, tac_value scores)
{
    tac_value bias = tac_dtype_of(mask) == TAC_BOOL
                         ? tac_select(mask, tac_scalar(scores, 0), tac_scalar(scores, -INFINITY))
                         : tac_widen(mask);
    return tac_shape_of(bias).rank == 0 ? tac_unsqueeze(bias, TAC_AXES(0)) : bias;
}

static tac_attended attend(tac_value query, tac_value key, tac_value value,
                           const tac_attention_options *o)
{
    int last = tac_shape_of(key).rank - 1;
    tac_value scale = tac_is_given(o->scale) ? tac_widen(o->scale) : usual_scale(query);
    tac_attended a;
    a.products = tac_matmul(tac_mul(query, scale), tac_move_axis(key, last, last - 1));
    a.capped =
        o->softcap > 0 ? tac_scaled_tanh(a.products, o->softcap, 1 / o->softcap) : a.products;
    tac_value bias = tac_is_given(o->mask) ? bias_of(o->mask, a.capped) : TAC_NONE;
    a.masked = tac_is_given(bias) ? tac_add(a.capped, bias) : a.capped;
    a.weights = tac_softmax(a.masked, -1);
    a.result = tac_matmul(a.weights, value);
    if (tac_is_given(bias)) {
        /* Such a row's softmax is NaN. The result is mended by itself, as it is the smaller. */
        tac_value sees_nothing = tac_equal(tac_reduce_max(bias, TAC_AXES(-1), TAC_KEEP_AXES),
                                           tac_scalar(bias, -INFINITY));
        a.weights = tac_select(sees_nothing, tac_scalar(bias, 0), a.weights);
        a.result = tac_select(sees_nothing, tac_scalar(bias, 0), a.result);
    }
    return a;
}

tac_attended tac_attention(tac_value query, tac_value key, tac_value value,
                           const tac_attention_options *options)
{
    tac_graph *g = TAC_ENTER("attention", query, key, value);
    tac_attention_options o;
    tac_attended a = {0};
    if (tac_resolve_options(g, &o, sizeof o, options) && check_operands(query, key, value, &o))
        a = attend(tac_widen(query), tac_widen(share_heads(key, query)),
                   tac_widen(share_heads(value, query)), &o);
    tac_value *stages[] = {&a.products, &a.capped, &a.masked, &a.weights};
    for (size_t i = 0; i < TAC_COUNT(stages) && tac_ok(g) && tac_dtype_of(query) == TAC_F16; i++)
        *stages[i] = tac_cast(*stages[i], TAC_F16);
    tac_value result = a.result = tac_leave_as(g, a.result, query);
    return tac_ok(g) ? a : (tac_attended){result, result, result, result, result};
}
