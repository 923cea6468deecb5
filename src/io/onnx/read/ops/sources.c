/* Operators that make a tensor out of attributes and sizes. */
#include "io/common/bounds.h"
#include "io/onnx/read/call.h"

#include <math.h>

static tac_value constant_of(onnx_call *c, const void *data, tac_dtype dtype, tac_shape shape)
{
    return tac_constant(c->g, tac_tensor_wrap(data, dtype, shape));
}

static tac_value op_constant(onnx_call *c)
{
    const onnx_attribute *a = tac_onnx_attribute(c, "value", KIND_TENSOR);
    if (a && a->tensor)
        return tac_onnx_tensor(c->document, a->tensor);
    a = tac_onnx_attribute(c, "value_float", KIND_FLOAT);
    if (a)
        return constant_of(c, &a->number, TAC_F32, TAC_SCALAR);
    a = tac_onnx_attribute(c, "value_int", KIND_INT);
    if (a)
        return constant_of(c, &a->integer, TAC_I64, TAC_SCALAR);
    a = tac_onnx_attribute(c, "value_floats", KIND_FLOATS);
    if (a) {
        c->document->work += a->float_count / ONNX_LONGEST_LIST;
        return constant_of(c, a->floats, TAC_F32, TAC_SHAPE((tac_dim)a->float_count));
    }
    a = tac_onnx_attribute(c, "value_ints", KIND_INTS);
    if (a) {
        c->document->work += a->int_count / ONNX_LONGEST_LIST;
        return constant_of(c, a->ints, TAC_I64, TAC_SHAPE((tac_dim)a->int_count));
    }
    return tac_onnx_fail(c, TAC_ERR_UNSUPPORTED, "it must hold a dense tensor of numbers");
}

static tac_value op_constant_of_shape(onnx_call *c)
{
    onnx_list sizes = tac_onnx_dims(c, 0, "shape");
    const onnx_attribute *a = tac_onnx_attribute(c, "value", KIND_TENSOR);
    tac_value fill = a && a->tensor ? tac_onnx_tensor(c->document, a->tensor)
                                    : constant_of(c, &(float){0}, TAC_F32, TAC_SCALAR);
    tac_onnx_refuse_codes(c, fill);
    return tac_broadcast(tac_reshape(fill, TAC_SCALAR), tac_onnx_shape(c, &sizes));
}

static int64_t clamp_position(int64_t position, int rank)
{
    return tac_clamp64(position < 0 ? position + rank : position, 0, rank);
}

static tac_value op_shape(onnx_call *c)
{
    tac_shape shape = tac_shape_of(c->in[0]);
    int64_t start = clamp_position(tac_onnx_int(c, "start", 0), shape.rank);
    int64_t end = clamp_position(tac_onnx_int(c, "end", shape.rank), shape.rank);
    return tac_from_dims(c->g, shape.dims + start, (size_t)tac_max64(end - start, 0));
}

static tac_value op_size(onnx_call *c)
{
    tac_shape shape = tac_shape_of(c->in[0]);
    tac_dim count = tac_size_product(c->g, &shape, 0, shape.rank);
    return tac_reshape(tac_from_dims(c->g, &count, 1), TAC_SCALAR);
}

static bool is_known(tac_value number)
{
    return tac_known_data(number, NULL) ||
           tac_known_dims(tac_cast(number, TAC_I64), &(tac_dim){0}, 1);
}

static tac_dim whole_range_length(onnx_call *c, int64_t delta)
{
    tac_dim span = tac_element_distance(c->in[0], c->in[1], 0);
    if (is_known(c->in[0]) && is_known(c->in[1])) {
        tac_dim start = tac_onnx_known_dim(c, c->in[0], "start");
        span = tac_dim_sub(c->g, tac_onnx_known_dim(c, c->in[1], "limit"), start);
    }
    if (span == TAC_NO_BOUND)
        return ONNX_FROM_DATA;
    span = tac_dim_mul(c->g, span, delta > 0 ? 1 : -1);
    int64_t step = tac_abs64(delta);
    return tac_dim_max(c->g, tac_dim_div(c->g, tac_dim_add(c->g, span, step - 1), step), 0);
}

/* ONNX_FROM_DATA if it takes more than the operands' constants and sizes. */
static tac_dim known_range_length(onnx_call *c)
{
    if (!tac_known_data(c->in[2], NULL))
        return ONNX_FROM_DATA;
    double delta = tac_onnx_known_number(c, c->in[2], "delta");
    if (delta == 0) {
        tac_onnx_fail(c, TAC_ERR_ARGUMENT, "its delta is 0");
        return 0;
    }
    if (!tac_is_float(tac_dtype_of(c->in[0])))
        return whole_range_length(c, (int64_t)delta);
    if (!tac_known_data(c->in[0], NULL) || !tac_known_data(c->in[1], NULL))
        return ONNX_FROM_DATA;
    double start = tac_onnx_known_number(c, c->in[0], "start");
    double limit = tac_onnx_known_number(c, c->in[1], "limit");
    return (tac_dim)fmin(fmax(ceil((limit - start) / delta), 0), 2.0 * TAC_MAX_ELEMENTS);
}

static tac_dim range_length(onnx_call *c)
{
    tac_dim known = known_range_length(c);
    if (known != ONNX_FROM_DATA)
        return known;
    tac_value in[3];
    for (int i = 0; i < 3; i++)
        in[i] = tac_is_float(tac_dtype_of(c->in[i])) ? c->in[i] : tac_cast(c->in[i], TAC_F64);
    tac_value steps = tac_cast(tac_ceil(tac_div(tac_sub(in[1], in[0]), in[2])), TAC_I64);
    return tac_onnx_size(c, tac_max(steps, tac_scalar(steps, 0)), TAC_ANY, "length");
}

static tac_value op_range(onnx_call *c)
{
    /* A count of steps may not fit in the type that the values do. */
    tac_value start = tac_is_integer(tac_dtype_of(c->in[0]))
                          ? tac_cast(c->in[0], TAC_I64)
                          : tac_onnx_in_precision(c, "stash_type", c->in[0]);
    tac_onnx_dismiss(c, "stash_type"); /* Integers have no use for it. */
    tac_value steps = tac_onnx_cast_like(tac_iota(c->g, range_length(c)), start);
    tac_value stride = tac_reshape(tac_onnx_cast_like(c->in[2], start), TAC_SCALAR);
    return tac_onnx_cast_like(tac_add(tac_mul(steps, stride), tac_reshape(start, TAC_SCALAR)),
                              c->in[0]);
}

static tac_value op_eye_like(onnx_call *c)
{
    tac_onnx_has_rank(c, 0, 2, 2);
    tac_value rows = tac_vector_along(tac_iota(c->g, tac_dim_of(c->in[0], 0)), 0, 2);
    tac_value columns = tac_iota(c->g, tac_dim_of(c->in[0], 1));
    tac_value diagonal = tac_onnx_size_like(rows, tac_onnx_int(c, "k", 0));
    return tac_cast(tac_equal(tac_sub(columns, rows), diagonal),
                    tac_onnx_type(c, "dtype", tac_dtype_of(c->in[0])));
}

onnx_family tac_onnx_sources(void)
{
    static const onnx_operator rows[] = {
        {"Constant", 0, op_constant, {0}}, {"ConstantOfShape", 1, op_constant_of_shape, {0}},
        {"EyeLike", 1, op_eye_like, {0}},  {"Range", 3, tac_onnx_formula, {.formula = op_range}},
        {"Shape", 1, op_shape, {0}},       {"Size", 1, op_size, {0}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
