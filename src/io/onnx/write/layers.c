/* Reductions, transforms, products and windows as ONNX. */
#include "io/onnx/write/primitives.h"

#include <math.h>

/* f16 is summed in f32. */
static onnx_term *to_accumulator(onnx_term *x)
{
    return x->dtype == TAC_F16 ? tac_draft_cast(x, TAC_F32) : tac_draft_widen(x);
}

static onnx_term *extreme(onnx_term *x, onnx_term *axes, bool least)
{
    onnx_term *found = OP(least ? "ReduceMin" : "ReduceMax", tac_draft_to_comparable(x), axes);
    if (tac_dtype_size(found->dtype) == tac_dtype_size(x->dtype))
        return tac_draft_from_comparable(found, x->dtype);

    /* An empty axis gives the end of the wider type, which must become the end of this one. */
    bool has_sign = tac_is_integer(x->dtype) && !tac_is_unsigned(x->dtype);
    double end = ldexp(1, x->dtype == TAC_BOOL ? 1 : tac_value_bits(x->dtype));
    onnx_term *limit = tac_draft_number(found, least ? end - 1 : has_sign ? -end : 0);
    return OP("Where", OP(least ? "Greater" : "Less", found, limit), limit, found);
}

static onnx_term *write_reduce(const onnx_primitive *p)
{
    tac_axes axes = tac_primitive_dims(p, "axes");
    if (axes.rank == 0)
        return p->in[0];
    onnx_term *along = tac_draft_dims(p->d, axes), *x = to_accumulator(p->in[0]);
    tac_scatter_mode combine = (tac_scatter_mode)tac_primitive_int(p, "combine");
    if (combine >= TAC_SCATTER_MIN)
        return extreme(p->in[0], along, combine == TAC_SCATTER_MIN);
    if (combine == TAC_SCATTER_MUL)
        return OP("ReduceProd", x, along);
    return OP(tac_primitive_int(p, "mean") ? "ReduceMean" : "ReduceSum", x, along);
}

static onnx_term *write_scan(const onnx_primitive *p)
{
    int64_t combine = tac_primitive_int(p, "combine");
    if (combine != TAC_SCATTER_ADD && combine != TAC_SCATTER_MUL)
        return tac_primitive_refuse(p, "it has only running sums and products");
    return OP(combine == TAC_SCATTER_ADD ? "CumSum" : "CumProd", to_accumulator(p->in[0]),
              tac_draft_integer(p->d, tac_primitive_int(p, "axes")));
}

static onnx_term *write_rank(const onnx_primitive *p)
{
    int axis = (int)tac_primitive_int(p, "axis");
    bool descending = tac_primitive_int(p, "order") == TAC_DESCENDING;
    onnx_term *x = tac_draft_to_comparable(p->in[0]);
    if (tac_is_float(x->dtype))
        x = OP("Where", OP("IsNaN", x), tac_draft_number(x, INFINITY), x);
    onnx_term *top =
        tac_draft_int(OP("TopK", x, DIMS(p->d, p->node.shape.dims[axis])), "axis", axis);
    return tac_draft_result(tac_draft_int(top, "largest", descending), TAC_I64);
}

static onnx_term *write_softmax(const onnx_primitive *p)
{
    return tac_draft_int(OP(tac_primitive_int(p, "log") ? "LogSoftmax" : "Softmax", p->in[0]),
                         "axis", tac_primitive_int(p, "axis"));
}

static onnx_term *write_top_softmax(const onnx_primitive *p)
{
    int64_t axis = tac_primitive_int(p, "axis");
    onnx_term *all = tac_draft_int(OP("Softmax", p->in[0]), "axis", axis);
    return tac_draft_int(OP("GatherElements", all, p->in[1]), "axis", axis);
}

static onnx_term *write_attend(const onnx_primitive *p)
{
    onnx_term *weights = tac_draft_int(OP("Softmax", p->in[0]), "axis", -1), *dropped = NULL;
    if (tac_primitive_int(p, "zero_if_nan")) {
        dropped = OP("IsNaN", weights);
    } else if (tac_primitive_int(p, "zero_if_blind")) {
        onnx_term *peak = OP("ReduceMax", p->in[0], DIMS(p->d, -1));
        dropped = OP("Equal", peak, tac_draft_number(peak, -INFINITY));
    }
    if (dropped)
        weights = OP("Where", dropped, tac_draft_number(weights, 0), weights);
    return OP("MatMul", p->in[2] ? OP("Mul", weights, p->in[2]) : weights, p->in[1]);
}

static onnx_term *write_normalize(const onnx_primitive *p)
{
    onnx_term *x = to_accumulator(p->in[0]),
              *along = tac_draft_dims(p->d, tac_primitive_dims(p, "axes"));
    if (tac_primitive_int(p, "center"))
        x = OP("Sub", x, tac_draft_int(OP("ReduceMean", x, along), "noop_with_empty_axes", 1));
    onnx_term *power =
        tac_draft_int(OP("ReduceMean", OP("Mul", x, x), along), "noop_with_empty_axes", 1);
    return OP(
        "Div", x,
        OP("Sqrt", OP("Add", power, tac_draft_number(x, tac_primitive_number(p, "epsilon")))));
}

/* The bins that a one-sided spectrum leaves out are the conjugates of their mirror images. */
static onnx_term *full_spectrum(onnx_term *x, int64_t length, bool is_complex)
{
    static const float conjugate[] = {1, -1};
    onnx_draft *d = x->draft;
    if (length < 3)
        return x;
    onnx_term *mirrored =
        OP("Slice", x, DIMS(d, (length - 1) / 2), DIMS(d, 0), DIMS(d, -2), DIMS(d, -1));
    if (is_complex)
        mirrored =
            OP("Mul", mirrored,
               tac_draft_cast(tac_draft_constant(d, conjugate, TAC_F32, TAC_SHAPE(2)), x->dtype));
    return tac_draft_concat(x, mirrored, -2);
}

static onnx_term *write_dft(const onnx_primitive *p)
{
    onnx_draft *d = p->d;
    int64_t length = tac_primitive_int(p, "length");
    bool inverse = tac_primitive_int(p, "inverse"), one_sided = tac_primitive_int(p, "one_sided");
    int last = p->node.shape.rank - 1;
    bool is_complex = tac_primitive_operand(p, 0).shape.dims[last] == 2;
    onnx_term *x = to_accumulator(p->in[0]), *zero = tac_draft_integer(d, 0);
    if (inverse && one_sided)
        x = full_spectrum(x, length, is_complex);
    if (last == 1) /* DFT needs a batch axis. */
        x = OP("Unsqueeze", x, DIMS(d, 0));
    /* For other lengths than powers of two, ONNX Runtime's f32 transform loses two digits. Only a
     * transform that is in double by its own right states its length, so the reader can tell. */
    tac_dtype given = x->dtype;
    if ((length & (length - 1)) != 0)
        x = tac_draft_cast(x, TAC_F64);
    onnx_term *stated = given == TAC_F64 ? tac_draft_integer(d, length) : NULL;
    x = tac_draft_int(OP("DFT", x, stated, tac_draft_integer(d, -2)), "inverse", inverse);
    if (one_sided && inverse)
        x = tac_draft_slice(x, -1, zero, tac_draft_integer(d, 1));
    else if (one_sided && is_complex)
        x = tac_draft_slice(x, -2, zero, tac_draft_integer(d, length / 2 + 1));
    else if (one_sided)
        tac_draft_int(x, "onesided", 1);
    x = tac_draft_cast(x, given);
    return last == 1 ? OP("Squeeze", x, DIMS(d, 0)) : x;
}

static onnx_term *write_matmul(const onnx_primitive *p)
{
    return OP("MatMul", tac_draft_widen(p->in[0]), tac_draft_widen(p->in[1]));
}

/* An attribute cannot hold flexible padding, and runtimes want a pool's to be under its window. */
static bool pads_inside(const onnx_primitive *p, bool is_pool)
{
    tac_shape size = tac_primitive_dims(p, "size");
    tac_shape before = tac_primitive_dims(p, "before"), after = tac_primitive_dims(p, "after");
    for (int axis = 0; is_pool && axis < size.rank; axis++)
        if (before.dims[axis] >= size.dims[axis] || after.dims[axis] >= size.dims[axis])
            return false;
    return tac_draft_all_fixed(&before) && tac_draft_all_fixed(&after);
}

static onnx_term *slide(const onnx_primitive *p, const char *op, onnx_term *x, double padding)
{
    tac_shape size = tac_primitive_dims(p, "size");
    tac_shape before = tac_primitive_dims(p, "before"), after = tac_primitive_dims(p, "after");
    tac_shape whole_before = {.rank = size.rank + 2}, whole_after = whole_before;
    int64_t pads[2 * TAC_MAX_SPATIAL];
    for (int axis = 0; axis < size.rank; axis++) {
        pads[axis] = whole_before.dims[axis + 2] = before.dims[axis];
        pads[size.rank + axis] = whole_after.dims[axis + 2] = after.dims[axis];
    }
    bool inside = pads_inside(p, !p->in[1]);
    if (!inside)
        x = tac_draft_pad(x, &whole_before, &whole_after, tac_draft_number(x, padding));
    onnx_term *y = tac_draft_ints(OP(op, x, p->in[1]), "kernel_shape", size.dims, size.rank);
    tac_draft_ints(y, "strides", tac_primitive_dims(p, "stride").dims, size.rank);
    tac_draft_ints(y, "dilations", tac_primitive_dims(p, "dilation").dims, size.rank);
    return inside ? tac_draft_ints(y, "pads", pads, 2 * size.rank) : y;
}

static onnx_term *write_conv(const onnx_primitive *p)
{
    return tac_draft_int(slide(p, "Conv", p->in[0], 0), "group", tac_primitive_int(p, "groups"));
}

/* Only a plan has one. In a stream's, what came before the block shows as zeros. */
static onnx_term *write_fft_conv(const onnx_primitive *p)
{
    onnx_draft *d = p->d;
    onnx_term *reach = tac_draft_integer(d, tac_primitive_operand(p, 1).shape.dims[2] - 1);
    onnx_term *before = OP("Sub", reach, tac_draft_size(d, tac_primitive_int(p, "offset")));
    onnx_term *length = tac_draft_size(d, p->node.shape.dims[2]), *zero = tac_draft_integer(d, 0);
    onnx_term *pads[] = {zero, zero, before, zero, zero, OP("Add", length, reach)};
    onnx_term *y = OP("Conv", OP("Pad", p->in[0], tac_draft_vector(d, pads, 6)), p->in[1]);
    return tac_draft_slice(tac_draft_int(y, "group", tac_primitive_int(p, "groups")), 2, zero,
                           length);
}

static onnx_term *write_pool(const onnx_primitive *p)
{
    if (tac_primitive_int(p, "combine") == TAC_SCATTER_MAX)
        return slide(p, "MaxPool", p->in[0], -INFINITY);
    tac_shape size = tac_primitive_dims(p, "size");
    double count = 1;
    for (int axis = 0; axis < size.rank; axis++)
        count *= (double)size.dims[axis];
    onnx_term *mean =
        tac_draft_int(slide(p, "AveragePool", to_accumulator(p->in[0]), 0), "count_include_pad", 1);
    return OP("Mul", mean, tac_draft_number(mean, count));
}

const onnx_rule *tac_onnx_layer_rules(void)
{
    static const onnx_rule rules[] = {
        {"reduce", write_reduce, NULL},
        {"scan", write_scan, NULL},
        {"rank", write_rank, NULL},
        {"softmax", write_softmax, NULL},
        {"top_softmax", write_top_softmax, NULL},
        {"normalize", write_normalize, NULL},
        {"dft", write_dft, NULL},
        {"attend", write_attend, NULL},
        {"matmul", write_matmul, NULL},
        {"conv", write_conv, NULL},
        {"fft_conv", write_fft_conv, NULL},
        {"pool", write_pool, NULL},
        {0},
    };
    return rules;
}
