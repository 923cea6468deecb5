#include "io/onnx/write/primitives.h"

tac_node_info tac_primitive_operand(const onnx_primitive *p, size_t index)
{
    return tac_draft_info(p->d, index < p->node.input_count ? p->node.inputs[index] : 0);
}

tac_shape tac_primitive_dims(const onnx_primitive *p, const char *attribute)
{
    return tac_node_dims(p->d->graph, p->id, attribute);
}

int64_t tac_primitive_int(const onnx_primitive *p, const char *attribute)
{
    tac_shape list = tac_primitive_dims(p, attribute);
    return list.rank > 0 ? list.dims[0] : 0;
}

double tac_primitive_number(const onnx_primitive *p, const char *attribute)
{
    return tac_node_number(p->d->graph, p->id, attribute);
}

onnx_term *tac_primitive_refuse(const onnx_primitive *p, const char *reason)
{
    return tac_draft_fail(p->d, TAC_ERR_UNSUPPORTED,
                          "ONNX cannot express %s (node %u, \"%s\"): %s.", p->node.op,
                          (unsigned)p->id, p->d->label, reason);
}

onnx_term *tac_draft_widen(onnx_term *x)
{
    if (!x || tac_is_float(x->dtype))
        return x;
    return tac_draft_cast(x, x->dtype >= TAC_U32 ? TAC_I64 : TAC_I32);
}

onnx_term *tac_draft_from_comparable(onnx_term *x, tac_dtype dtype)
{
    return dtype == TAC_U64 ? OP("BitwiseXor", x, tac_draft_integer(x->draft, INT64_MIN)) : x;
}

onnx_term *tac_draft_to_comparable(onnx_term *x)
{
    return tac_draft_from_comparable(tac_draft_widen(x), x->dtype);
}

onnx_term *tac_draft_slice(onnx_term *x, int axis, onnx_term *start, onnx_term *end)
{
    onnx_draft *d = x->draft;
    return OP("Slice", x, tac_draft_vector(d, &start, 1), tac_draft_vector(d, &end, 1),
              DIMS(d, axis));
}

onnx_term *tac_draft_concat(onnx_term *a, onnx_term *b, int axis)
{
    return tac_draft_int(OP("Concat", a, b), "axis", axis);
}

onnx_term *tac_draft_pad(onnx_term *x, const tac_shape *before, const tac_shape *after,
                         onnx_term *value)
{
    onnx_draft *d = x->draft;
    onnx_term *pads[2 * TAC_MAX_RANK] = {0};
    for (int axis = 0; axis < before->rank; axis++) {
        pads[axis] = tac_draft_size(d, before->dims[axis]);
        pads[before->rank + axis] = tac_draft_size(d, after->dims[axis]);
    }
    return OP("Pad", x, tac_draft_vector(d, pads, 2 * before->rank), value);
}

onnx_term *tac_draft_gather(onnx_term *x, onnx_term *indices, int axis)
{
    return tac_draft_int(OP("Gather", x, indices), "axis", axis);
}
