/* What If, Loop and Scan share. */
#ifndef TAC_IO_ONNX_READ_OPS_CONTROL_H
#define TAC_IO_ONNX_READ_OPS_CONTROL_H

#include "io/onnx/read/call.h"

tac_value tac_onnx_loop(onnx_call *c);
tac_value tac_onnx_scan(onnx_call *c);

/* So few turns are built one by one. A body may then do all that the main graph can, such as change
 * a shape, or work on a whole signal that streams. */
static inline bool tac_onnx_unrolls(tac_dim turns)
{
    return turns >= 1 && turns <= 32;
}

/* NULL, having failed, if there is none. */
static inline const onnx_graph *tac_onnx_subgraph(onnx_call *c, const char *name)
{
    const onnx_attribute *a = tac_onnx_attribute(c, name, KIND_GRAPH);
    if (!a || !a->graph)
        tac_onnx_fail(c, TAC_ERR_FORMAT, "it has no %s", name);
    return tac_onnx_ok(c) && a ? a->graph : NULL;
}

static inline bool tac_onnx_check_tensor(const onnx_call *c, tac_value value)
{
    if (!value.graph)
        tac_onnx_fail(c, TAC_ERR_TYPE,
                      "its body must give a tensor for each that it is given, and "
                      "for each output that is stacked");
    return tac_onnx_ok(c);
}

/* The parts so far, or none, with one more along a new axis. */
static inline tac_value tac_onnx_stack(const onnx_call *c, tac_value parts, tac_value part,
                                       int axis)
{
    tac_onnx_check_tensor(c, part);
    part = tac_unsqueeze(part, TAC_AXES(axis));
    return parts.graph ? tac_concat((tac_value[]){parts, part}, 2, axis) : part;
}

#endif
