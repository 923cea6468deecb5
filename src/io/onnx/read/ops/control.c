/* Operators with graphs inside them. */
#include "io/onnx/read/ops/control.h"

static void build_side(void *user, bool is_true, const tac_side *side, tac_value *results)
{
    onnx_call *c = user;
    const onnx_graph *body = tac_onnx_subgraph(c, is_true ? "then_branch" : "else_branch");
    tac_onnx_dismiss(c, is_true ? "else_branch" : "then_branch");
    if (body && (body->inputs.count > 0 || body->outputs.count < c->out_count))
        tac_onnx_fail(c, TAC_ERR_FORMAT, "its inputs and outputs do not match its body's");
    tac_value *outputs = body ? tac_onnx_allocate(c, body->outputs.count, sizeof *outputs) : NULL;
    if (!outputs || !tac_onnx_ok(c))
        return;
    c->build_body(c, body, side, NULL, outputs);
    for (size_t i = 0; i < c->out_count; i++) {
        results[i] = outputs[i];
        if (side && !outputs[i].graph)
            tac_onnx_fail(c, TAC_ERR_UNSUPPORTED,
                          "its condition is not a constant, so its results must be tensors");
    }
}

static tac_value op_if(onnx_call *c)
{
    tac_loader_if(c->document->loader, c->node->place, c->in[0], build_side, c, c->out,
                  c->out_count);
    return c->out[0];
}

onnx_family tac_onnx_control(void)
{
    static const onnx_operator rows[] = {
        {"If", 1, op_if, {0}}, {"Loop", 0, tac_onnx_loop, {0}}, {"Scan", 0, tac_onnx_scan, {0}}};
    return (onnx_family){rows, TAC_COUNT(rows)};
}
