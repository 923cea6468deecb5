/* Matrix products and determinants. */
#include "io/onnx/read/call.h"

#include <math.h>

enum { LARGEST_DETERMINANT = 64 };

static tac_value op_matmul(onnx_call *c)
{
    return tac_matmul(c->in[0], c->in[1]);
}

static tac_value scaled(tac_value x, float factor)
{
    return factor == 1 ? x : tac_mul(x, tac_scalar(x, factor));
}

static tac_value swap_last_axes(tac_value x)
{
    tac_axes order = {tac_onnx_rank(x), {0, 1, 2, 3, 4, 5, 6, 7}};
    if (order.rank < 2)
        return x;
    tac_swap64(&order.dims[order.rank - 2], &order.dims[order.rank - 1]);
    return tac_transpose(x, order);
}

static tac_value transposed_if(onnx_call *c, const char *flag, tac_value x)
{
    return tac_onnx_int(c, flag, 0) ? swap_last_axes(x) : x;
}

static bool is_small_whole_number(float factor)
{
    return factor >= 0 && factor <= INT16_MAX && factor == floorf(factor);
}

static tac_value op_gemm(onnx_call *c)
{
    if (c->opset < 7)
        tac_onnx_dismiss(c, "broadcast"); /* It only permits what the shapes ask for. */
    tac_onnx_has_rank(c, 0, c->opset < 29 ? 2 : 1, c->opset < 29 ? 2 : TAC_MAX_RANK);
    tac_onnx_has_rank(c, 1, 2, 2);
    tac_value a = transposed_if(c, "transA", c->in[0]), b = transposed_if(c, "transB", c->in[1]);
    tac_value addend = tac_onnx_optional(c, 2);
    float alpha = tac_onnx_float(c, "alpha", 1), beta = tac_onnx_float(c, "beta", 1);

    /* An f16 product may overflow before it is scaled, and integers cannot hold a fraction. */
    bool scales = alpha != 1 || beta != 1;
    tac_value y = scales ? tac_matmul(tac_onnx_widen(a), tac_onnx_widen(b)) : tac_matmul(a, b);
    if (!is_small_whole_number(alpha) || !is_small_whole_number(beta))
        y = tac_onnx_real(y);
    y = scaled(y, alpha);
    if (addend.graph && beta != 0)
        y = tac_add(y, scaled(tac_onnx_cast_like(addend, y), beta));
    return tac_onnx_cast_like(y, a);
}

/* Each row [m, k] is multiplied by the matrices that its indices [m, s] select. */
static tac_value op_grouped_matmul(onnx_call *c)
{
    tac_onnx_has_rank(c, 0, 2, 2);
    tac_onnx_has_rank(c, 1, 3, 3);
    tac_onnx_has_rank(c, 2, 2, 2);
    tac_value matrices = tac_gather(transposed_if(c, "transB", c->in[1]), c->in[2], 0);
    tac_value rows = tac_unsqueeze(c->in[0], TAC_AXES(1, 2)), bias = tac_onnx_optional(c, 3);
    tac_value y = tac_squeeze(tac_matmul(rows, matrices), TAC_AXES(2));
    return bias.graph ? tac_add(y, tac_gather(bias, c->in[2], 0)) : y;
}

static tac_value op_einsum(onnx_call *c)
{
    const onnx_attribute *equation = tac_onnx_attribute(c, "equation", KIND_STRING);
    if (!equation)
        return tac_onnx_fail(c, TAC_ERR_FORMAT, "it has no equation");
    return tac_einsum(equation->text, tac_onnx_inputs(c), c->in_count);
}

/* One step of Gaussian elimination on [..., n, n], which leaves [..., n - 1, n - 1]. Returns the
 * pivot, negated if its row had to change places with the first. */
static tac_value eliminate(tac_value *matrix, tac_dim n)
{
    tac_value a = *matrix, top = tac_narrow(a, -2, 0, 1);
    tac_value best = tac_argmax(tac_abs(tac_narrow(a, -1, 0, 1)), -2, TAC_KEEP_AXES);
    tac_value row = tac_gather_elements(a, tac_broadcast(best, tac_shape_of(top)), -2);
    tac_value pivot = tac_narrow(row, -1, 0, 1);
    tac_value places = tac_onnx_cast_like(tac_vector_along(tac_iota(a.graph, n), 0, 2), best);
    tac_value rest = tac_narrow(tac_select(tac_equal(places, best), top, a), -2, 1, n - 1);

    tac_value divisor = tac_select(tac_equal(pivot, tac_scalar(a, 0)), tac_scalar(a, 1), pivot);
    tac_value ratios = tac_div(tac_narrow(rest, -1, 0, 1), divisor);
    *matrix = tac_narrow(tac_sub(rest, tac_mul(ratios, row)), -1, 1, n - 1);
    return tac_select(tac_equal(best, tac_scalar(best, 0)), pivot, tac_neg(pivot));
}

static tac_value op_det(onnx_call *c)
{
    tac_onnx_has_rank(c, 0, 2, TAC_MAX_RANK);
    tac_value matrix = tac_onnx_widen(c->in[0]), product = tac_scalar(matrix, 1);
    tac_dim n = tac_dim_of(matrix, -1);
    if (n < 1 || n > LARGEST_DETERMINANT || n != tac_dim_of(matrix, -2))
        return tac_onnx_fail(c, TAC_ERR_LIMIT, "it needs square matrices of a fixed size up to %d",
                             LARGEST_DETERMINANT);
    for (; n > 1; n--)
        product = tac_mul(product, eliminate(&matrix, n));
    return tac_onnx_cast_like(tac_squeeze(tac_mul(product, matrix), TAC_AXES(-2, -1)), c->in[0]);
}

onnx_family tac_onnx_products(void)
{
    static const onnx_operator rows[] = {
        {"Det", 1, op_det, {0}},
        {"Einsum", 1, op_einsum, {0}},
        {"Gemm", 2, op_gemm, {0}},
        {"GroupedMatMul", 3, tac_onnx_formula, {.formula = op_grouped_matmul}},
        {"MatMul", 2, op_matmul, {0}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
