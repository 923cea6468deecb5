#include "io/onnx/write/primitives.h"

tac_node_info tac_draft_info(const onnx_draft *d, uint32_t id)
{
    tac_node_info node = {.size = sizeof node, .op = ""};
    tac_graph_node(d->graph, id, &node);
    return node;
}

tac_node_info tac_draft_operand(const onnx_primitive *p, size_t index)
{
    return tac_draft_info(p->d, index < p->node.input_count ? p->node.inputs[index] : 0);
}

tac_shape tac_draft_list(const onnx_primitive *p, const char *attribute)
{
    return tac_node_dims(p->d->graph, p->id, attribute);
}

int64_t tac_draft_setting(const onnx_primitive *p, const char *attribute)
{
    tac_shape list = tac_draft_list(p, attribute);
    return list.rank > 0 ? list.dims[0] : 0;
}

double tac_draft_real(const onnx_primitive *p, const char *attribute)
{
    return tac_node_number(p->d->graph, p->id, attribute);
}

bool tac_draft_all_fixed(const tac_shape *dims)
{
    for (int i = 0; i < dims->rank; i++)
        if (!tac_dim_is_fixed(dims->dims[i]))
            return false;
    return true;
}

bool tac_draft_all_zero(const tac_shape *dims)
{
    for (int i = 0; i < dims->rank; i++)
        if (dims->dims[i] != 0)
            return false;
    return true;
}

onnx_term *tac_draft_refuse(const onnx_primitive *p, const char *reason)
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

onnx_term *tac_draft_unorder(onnx_term *x, tac_dtype dtype)
{
    return dtype == TAC_U64 ? OP("BitwiseXor", x, tac_draft_integer(x->draft, INT64_MIN)) : x;
}

onnx_term *tac_draft_order(onnx_term *x)
{
    return tac_draft_unorder(tac_draft_widen(x), x->dtype);
}

onnx_term *tac_draft_slice(onnx_term *x, int axis, onnx_term *start, onnx_term *end)
{
    onnx_draft *d = x->draft;
    return OP("Slice", x, tac_draft_vector(d, &start, 1), tac_draft_vector(d, &end, 1),
              DIMS(d, axis));
}

onnx_term *tac_draft_join(onnx_term *a, onnx_term *b, int axis)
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

onnx_term *tac_draft_term(onnx_draft *d, uint32_t id)
{
    if (id == 0)
        return NULL;
    onnx_term **term = &d->body->terms[id];
    if (!*term)
        *term = d->main.terms[id] ? tac_draft_import(d->main.terms[id]) : &d->failed;
    return *term;
}

static const onnx_rule *find_rule(const char *primitive)
{
    const onnx_rule *const families[] = {tac_onnx_elementwise_rules(), tac_onnx_move_rules(),
                                         tac_onnx_layer_rules(), tac_onnx_recurrent_rules(),
                                         tac_onnx_image_rules()};
    for (size_t i = 0; i < TAC_COUNT(families); i++)
        for (const onnx_rule *rule = families[i]; rule->primitive; rule++)
            if (strcmp(rule->primitive, primitive) == 0)
                return rule;
    return NULL;
}

static bool is_empty(const tac_shape *shape)
{
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] == 0)
            return true;
    return false;
}

static onnx_term *write_primitive(onnx_primitive *p)
{
    onnx_draft *d = p->d;
    /* Runtimes disagree on many operators when a result has no elements. */
    if (is_empty(&p->node.shape)) {
        onnx_term *nothing = tac_draft_constant(d, "", p->node.dtype, TAC_SHAPE(0));
        return tac_draft_int(OP("Reshape", nothing, tac_draft_dims(d, p->node.shape)), "allowzero",
                             1);
    }
    const onnx_rule *rule = find_rule(p->node.op);
    if (!rule)
        return tac_draft_refuse(p, "it has no such operator");
    for (size_t i = 0; i < p->node.input_count && i < ONNX_MOST_OPERANDS; i++)
        p->in[i] = tac_draft_term(d, p->node.inputs[i]);
    p->op = rule->op;
    return tac_draft_ok(d) ? tac_draft_cast(rule->write(p), p->node.dtype) : &d->failed;
}

void tac_draft_primitive(onnx_draft *d, uint32_t id)
{
    onnx_primitive p = {.d = d, .id = id, .node = tac_draft_info(d, id)};
    d->label = p.node.name && p.node.name[0] ? p.node.name : p.node.op;
    onnx_term *term = write_primitive(&p);
    if (term->shape.rank < 0)
        term->shape = p.node.shape;
    d->body->terms[id] = term;
}
