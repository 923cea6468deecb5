#include "io/nnef/write/node.h"

tac_value tac_nnef_refuse_node(const nnef_node *node, const char *format, ...)
{
    tac_error reason, error;
    va_list values;
    va_start(values, format);
    tac_error_vset(&reason, TAC_ERR_UNSUPPORTED, format, values);
    va_end(values);
    const char *name = nnef_node_of(node->value).info.name;
    tac_error_set(&error, TAC_ERR_UNSUPPORTED, "NNEF cannot express %s%s%s%s: %s. Save it as ONNX.",
                  node->info.op, name ? " \"" : "", name ? name : "", name ? "\"" : "",
                  reason.message);
    return tac_graph_fail(node->value.graph, error.status, error.message);
}

tac_value tac_nnef_prepend_axes(tac_value x, int rank)
{
    tac_axes leading = {rank - tac_shape_of(x).rank, {0, 1, 2, 3, 4, 5, 6, 7}};
    return leading.rank > 0 ? tac_unsqueeze(x, leading) : x;
}
