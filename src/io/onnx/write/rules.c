#include "io/onnx/write/rules.h"

#include "io/onnx/write/primitives.h"

static const onnx_rule *find_rule(const char *primitive)
{
    const onnx_rule *const families[] = {
        tac_onnx_elementwise_rules(),  tac_onnx_move_rules(),    tac_onnx_layer_rules(),
        tac_onnx_recurrent_rules(),    tac_onnx_image_rules(),   tac_onnx_iir_rules(),
        tac_onnx_quantization_rules(), tac_onnx_integer_rules(), tac_onnx_sample_rules()};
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
        return tac_primitive_refuse(p, "it has no such operator");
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
