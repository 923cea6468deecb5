/* Building a graph again, node by node. */
#include "graph/calls/builder.h"
#include "graph/ops/attributes.h"
#include "graph/sizes/measured.h"

bool tac_graph_attribute(const tac_graph *g, uint32_t id, size_t index,
                         tac_node_attribute *attribute)
{
    return g && id < g->node_count && attribute &&
           tac_read_attribute(&g->nodes[id], index, attribute);
}

bool tac_graph_check(const tac_graph *g, size_t index, tac_dim_check *check)
{
    if (!g || index >= g->sizes.check_count || !check)
        return false;
    const tac_size_check *ours = &g->sizes.checks[index];
    *check = (tac_dim_check){ours->slack, ours->exact, ours->message};
    return true;
}

void tac_graph_add_check(tac_graph *g, tac_dim_check check)
{
    tac_enter_graph(g, "graph_add_check");
    if (tac_check_dim(g, "the slack", check.slack))
        tac_carry_check(g, (tac_size_check){check.slack, check.exact,
                                            check.message ? check.message : "the graph."});
    tac_leave(g, TAC_NONE);
}

tac_dim tac_dim_new_measured(tac_graph *g, tac_dim least, tac_dim greatest)
{
    tac_enter_graph(g, "dim_new_measured");
    bool ok = tac_check_dim(g, "a bound", least) && tac_check_dim(g, "a bound", greatest);
    tac_dim symbol = ok ? tac_new_measured_size(g, least, greatest) : 0;
    tac_leave(g, TAC_NONE);
    return symbol;
}

static tac_op op_named(const char *name)
{
    int op = TAC_OP_COUNT - 1;
    while (op != TAC_OP_NONE && (!name || strcmp(tac_op_name((tac_op)op), name) != 0))
        op--;
    return (tac_op)op;
}

/* What the builder calls see to, and inference takes for granted. */
static void check_links(tac_graph *g, const tac_node *node)
{
    tac_op first = tac_node_of(tac_input_of(g, node, 0))->op;
    if (tac_op_is(node->op, TAC_OF_LOOP) && first != TAC_OP_LOOP && first != TAC_OP_LOOP_UPDATE)
        tac_refuse(g, TAC_ERR_ARGUMENT, "its first operand is no loop.");
    if (node->op != TAC_OP_MEASURE)
        return;
    const tac_size *size = tac_size_of(&g->sizes, node->attrs.size);
    if (!size || size->kind != TAC_DIM_SYMBOL || !size->from_data || size->measure)
        tac_refuse(g, TAC_ERR_ARGUMENT, "its size is no new one from tac_dim_new_measured.");
}

static tac_value add(tac_graph *g, const tac_node *node, const void *data)
{
    if (node->op == TAC_OP_INPUT)
        return tac_input(g, node->name, node->dtype, node->shape);
    if (node->op == TAC_OP_CONSTANT)
        return tac_constant_borrowed(g, tac_tensor_wrap(data, node->dtype, node->shape));
    if (node->op == TAC_OP_STATE)
        return tac_state(node->name, tac_value_at(g, node->input_count ? node->inputs[0] : 0));
    check_links(g, node);
    return tac_add_node(g, node);
}

tac_value tac_graph_add_node(tac_graph *g, const tac_node_info *node,
                             const tac_node_attribute *attributes, size_t count)
{
    tac_node_info info;
    tac_resolve_options(g, &info, sizeof info, node);
    tac_node ours = {.op = op_named(info.op),
                     .dtype = info.dtype,
                     .shape = info.shape,
                     .inputs = info.inputs,
                     .input_count = info.inputs ? (uint32_t)info.input_count : 0,
                     .name = tac_graph_string(g, info.name)};
    tac_enter_graph(g, ours.op ? tac_op_name(ours.op) : "graph_add_node");
    if (!ours.op)
        tac_refuse(g, TAC_ERR_UNSUPPORTED, "this release has no primitive \"%s\".",
                   info.op ? info.op : "");
    if (!tac_check_range(g, "the rank", info.shape.rank, 0, TAC_MAX_RANK))
        return tac_leave(g, TAC_NONE);
    for (size_t i = 0; attributes && i < count; i++)
        tac_write_attribute(g, &ours, &attributes[i]);

    const char *label = g->label;
    g->label = ours.name ? ours.name : label;
    tac_value added = add(g, &ours, info.data);
    g->label = label;
    return tac_leave(g, added);
}
