/* Operators with graphs inside them. */
#include "io/onnx/read/ops/control.h"

static tac_value op_if(onnx_call *c)
{
    bool taken = tac_onnx_known_number(c, c->in[0], "condition") != 0;
    const onnx_graph *branch = tac_onnx_subgraph(c, taken ? "then_branch" : "else_branch");
    tac_onnx_dismiss(c, taken ? "else_branch" : "then_branch");
    return branch ? c->build_branch(c, branch) : (tac_value){c->g, 0};
}

onnx_family tac_onnx_control(void)
{
    static const onnx_operator rows[] = {
        {"If", 1, op_if, {0}}, {"Loop", 0, tac_onnx_loop, {0}}, {"Scan", 0, tac_onnx_scan, {0}}};
    return (onnx_family){rows, TAC_COUNT(rows)};
}
