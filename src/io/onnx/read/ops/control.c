/* Operators with graphs inside them. */
#include "io/onnx/read/call.h"

static tac_value op_if(onnx_call *c)
{
    bool taken = tac_onnx_known_number(c, c->in[0], "condition") != 0;
    const char *name = taken ? "then_branch" : "else_branch";
    const onnx_attribute *branch = tac_onnx_attribute(c, name, KIND_GRAPH);
    tac_onnx_dismiss(c, taken ? "else_branch" : "then_branch");
    if (!branch || !branch->graph)
        return tac_onnx_fail(c, TAC_ERR_FORMAT, "it has no %s", name);
    return c->build_branch(c, branch->graph);
}

onnx_family tac_onnx_control(void)
{
    static const onnx_operator rows[] = {{"If", 1, op_if, {0}}};
    return (onnx_family){rows, TAC_COUNT(rows)};
}
