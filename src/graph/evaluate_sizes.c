/* The value of each flexible size, for the reference evaluator. */
#include "graph/evaluator.h"

#include <inttypes.h>

static tac_dim value_of(const tac_evaluator *e, tac_dim dim)
{
    return tac_dim_is_fixed(dim) ? dim : e->sizes[tac_size_index(dim)];
}

static tac_status refuse_input(const tac_evaluator *e, size_t index, const tac_shape *given,
                               const char *rule)
{
    const tac_port *port = &e->g->inputs.items[index];
    const tac_node *node = &e->g->nodes[port->node];
    char wanted[200], got[200];
    return tac_error_set(e->error, TAC_ERR_SHAPE, "input \"%s\" is %s but was given %s: %s.",
                         port->name,
                         tac_describe(e->g, node->dtype, node->shape, wanted, sizeof wanted),
                         tac_describe(NULL, node->dtype, *given, got, sizeof got), rule);
}

static tac_status bind_symbols(const tac_evaluator *e, size_t index, const tac_shape *given)
{
    const tac_shape *wanted = &e->g->nodes[e->g->inputs.items[index].node].shape;
    if (given->rank != wanted->rank)
        return refuse_input(e, index, given, "the ranks differ");
    for (int axis = 0; axis < wanted->rank; axis++) {
        const tac_size *size = tac_size_of(&e->g->sizes, wanted->dims[axis]);
        if (given->dims[axis] < 0)
            return refuse_input(e, index, given, "each size must be a plain count");
        if (!size || size->kind != TAC_DIM_SYMBOL || value_of(e, wanted->dims[axis]) != TAC_NO_SIZE)
            continue;
        if (given->dims[axis] > size->bound)
            return refuse_input(e, index, given, "a size is past its TAC_UPTO bound");
        e->sizes[tac_size_index(wanted->dims[axis])] = given->dims[axis];
    }
    return TAC_OK;
}

static void derive_sizes(const tac_evaluator *e)
{
    const tac_sizes *sizes = &e->g->sizes;
    for (size_t i = 0; i < sizes->count; i++) {
        const tac_size *size = &sizes->items[i];
        tac_dim a = value_of(e, size->a), b = value_of(e, size->b);
        if (size->kind != TAC_DIM_SYMBOL && a != TAC_NO_SIZE && b != TAC_NO_SIZE)
            e->sizes[i] = tac_max64(tac_size_apply(size->kind, a, b), TAC_NO_SIZE + 1);
    }
}

/* Those that so many measures decide. */
static tac_status run_checks(const tac_evaluator *e, uint32_t measures)
{
    const tac_sizes *sizes = &e->g->sizes;
    for (size_t i = 0; i < sizes->check_count; i++) {
        const tac_size_check *check = &sizes->checks[i];
        tac_dim slack = value_of(e, check->slack);
        bool is_due = measures == 0 || tac_decider_of(e->deciders, check->slack) == measures;
        if (is_due && slack != TAC_NO_SIZE && (check->exact ? slack != 0 : slack < 0))
            return tac_error_set(e->error, TAC_ERR_SHAPE, "%s", check->message);
    }
    return TAC_OK;
}

static tac_status check_inputs(const tac_evaluator *e, const tac_shape *inputs)
{
    const tac_graph *g = e->g;
    for (size_t i = 0; i < g->inputs.count; i++) {
        const tac_shape *wanted = &g->nodes[g->inputs.items[i].node].shape;
        for (int axis = 0; axis < wanted->rank; axis++) {
            tac_dim size = value_of(e, wanted->dims[axis]);
            if (size != TAC_NO_SIZE && size != inputs[i].dims[axis])
                return refuse_input(e, i, &inputs[i], "a size differs");
        }
    }
    return TAC_OK;
}

tac_status tac_work_out_sizes(tac_evaluator *e, const tac_shape *inputs)
{
    const tac_sizes *sizes = &e->g->sizes;
    e->sizes = tac_pool_take(&e->pool, sizes->count, sizeof *e->sizes);
    if (!e->sizes)
        return tac_evaluator_out_of_memory(e);
    for (size_t i = 0; i < sizes->count; i++)
        e->sizes[i] = TAC_NO_SIZE;
    for (size_t i = 0; i < e->g->inputs.count; i++) {
        tac_status status = bind_symbols(e, i, &inputs[i]);
        if (status != TAC_OK)
            return status;
    }
    derive_sizes(e);
    tac_status status = check_inputs(e, inputs);
    return status == TAC_OK ? run_checks(e, 0) : status;
}

tac_status tac_evaluate_measure(const tac_evaluator *e, tac_id id)
{
    const tac_node *node = &e->g->nodes[id];
    size_t index = tac_size_index(node->attrs.size);
    int64_t count = tac_load_element(&e->values[node->inputs[0]], 0).whole;
    int64_t bound = value_of(e, e->g->sizes.items[index].b);
    if (count > bound)
        return tac_explain_excess(e->error, node->name, count, bound);
    e->sizes[index] = tac_max64(count, 0);
    e->values[id] = e->values[node->inputs[0]];
    derive_sizes(e);
    return run_checks(e, e->deciders[index]);
}

static tac_status resolve(const tac_evaluator *e, tac_id id, tac_node *node)
{
    const char *op = tac_op_name(node->op);
    if (!tac_map_sizes(node, e->sizes))
        return tac_error_set(e->error, TAC_ERR_SHAPE,
                             "%s (node %" PRIu32 ") uses a flexible size that no input gives. Make "
                             "each symbol the size of an input's axis.",
                             op, id);
    int64_t extent = 1;
    for (int axis = 0; axis < node->shape.rank; axis++)
        extent = tac_size_apply(TAC_DIM_MUL, extent, tac_max64(node->shape.dims[axis], 1));
    if (extent > TAC_MAX_ELEMENTS)
        return tac_error_set(e->error, TAC_ERR_LIMIT,
                             "%s (node %" PRIu32 ") is past the limit of 2^40 elements.", op, id);
    return TAC_OK;
}

tac_status tac_resolve_node(const tac_evaluator *e, tac_id id, tac_node *node)
{
    *node = e->g->nodes[id];
    return resolve(e, id, node);
}

tac_status tac_resolve_port(const tac_evaluator *e, const tac_port *port, tac_node *node)
{
    *node = e->g->nodes[port->node];
    if (tac_has_room(port) || tac_has_size_from_data(e->g, node))
        *node = (tac_node){TAC_OP_RESHAPE, node->dtype,
                           .shape = tac_has_room(port) ? port->room : node->shape};
    return resolve(e, port->node, node);
}
