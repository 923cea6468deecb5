/* Sums of codes: of two tensors, and along axes. Both regroup the arithmetic, so precise_math
 * leaves them in floats. */
#include "opt/rewrite/integers/integers.h"

#include <math.h>

enum { MOST_CLAMPS = 4 };

/* Gives the value that is clamped. */
static tac_value skip_clamps(const tac_rewriter *rewriter, tac_value value, tac_limits *limits,
                             int depth)
{
    int side = tac_clamped_operand(value);
    if (side < 0 || depth == 0 || !tac_read_once(rewriter, value))
        return value;
    tac_value x = skip_clamps(rewriter, tac_operand(value, (size_t)side), limits, depth - 1);
    *limits = tac_clamp_limits(value, *limits);
    return x;
}

static tac_value add_tensors(const tac_rewriter *rewriter, tac_value value)
{
    double scale, zero, gains[2], zeros[2];
    if (!tac_has_known_scale(value, TAC_OP_QUANTIZE, &scale, &zero))
        return value;
    tac_limits limits = {-INFINITY, INFINITY, 0};
    tac_value sum = skip_clamps(rewriter, tac_operand(value, 0), &limits, MOST_CLAMPS), codes[2];
    tac_node node = {.op = TAC_OP_INTEGER_ADD, .dtype = tac_dtype_of(value)};
    if ((tac_op_of(sum) != TAC_OP_ADD && tac_op_of(sum) != TAC_OP_SUB) ||
        !tac_read_once(rewriter, sum))
        return value;
    for (size_t i = 0; i < 2; i++) {
        tac_value term = tac_operand(sum, i);
        if (!tac_has_known_scale(term, TAC_OP_DEQUANTIZE, &gains[i], &zeros[i]) ||
            !tac_has_shape(term, &tac_node_of(sum)->shape) ||
            gains[i] / scale > TAC_MOST_STEPS / 1024)
            return value;
        codes[i] = tac_operand(term, 0);
    }
    float terms[] = {(float)(gains[0] / scale), (float)zeros[0],
                     (float)(gains[1] / (tac_op_of(sum) == TAC_OP_SUB ? -scale : scale)),
                     (float)zeros[1]};
    limits = tac_quantize_limits(limits, scale, zero, node.dtype);
    tac_graph *g = value.graph;
    return tac_emit(g, node,
                    TAC_VALUES(codes[0], codes[1], tac_floats_constant(g, terms, 4),
                               tac_floats_constant(g, &limits, 3)));
}

/* A reduction reads the codes as they are. Its sum is exact, if it has few enough terms. */
static tac_value add_along_axes(tac_value value)
{
    const tac_reduce_attrs attrs = tac_node_of(value)->attrs.reduce;
    double scale, zero;
    tac_value x = tac_operand(value, 0);
    if (attrs.combine != TAC_OP_ADD || !tac_has_known_scale(x, TAC_OP_DEQUANTIZE, &scale, &zero))
        return value;
    tac_dim count = tac_count_along(value.graph, tac_shape_of(x), attrs.axes);
    if (!tac_dim_is_fixed(count) || count < 1 || count > (1 << 24) / UINT8_MAX)
        return value;
    tac_node total = *tac_node_of(value);
    total.attrs.reduce.mean = false;
    tac_value sum = tac_emit(value.graph, total, TAC_VALUES(tac_cast(tac_operand(x, 0), TAC_F32)));
    return tac_mul(tac_sub(sum, tac_scalar(sum, zero * (double)count)),
                   tac_scalar(sum, attrs.mean ? scale / (double)count : scale));
}

tac_value tac_add_codes(tac_rewriter *rewriter, tac_value value, void *precise)
{
    if (*(const bool *)precise)
        return value;
    return tac_op_of(value) == TAC_OP_REDUCE ? add_along_axes(value) : add_tensors(rewriter, value);
}
