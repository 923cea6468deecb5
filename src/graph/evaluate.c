/* The reference evaluator: one node at a time, each into memory of its own. */
#include "graph/evaluator.h"

#include <inttypes.h>

static tac_status refuse_counts(const tac_graph *g, tac_error *error)
{
    return tac_error_set(error, TAC_ERR_ARGUMENT,
                         "the graph has %zu outputs and %zu inputs, and needs one tensor or shape "
                         "for each.",
                         g->outputs.count, g->inputs.count);
}

tac_status tac_evaluate_shapes(const tac_graph *g, const tac_shape *inputs, size_t input_count,
                               tac_shape *outputs, size_t output_count, tac_error *error)
{
    tac_status status = tac_graph_error(g, error);
    if (status != TAC_OK)
        return status;
    if (input_count != g->inputs.count || output_count != g->outputs.count ||
        (input_count && !inputs) || (output_count && !outputs))
        return refuse_counts(g, error);
    tac_evaluator e = {.g = g, .error = error, .pool = {.allocator = g->pool.allocator}};
    status = tac_work_out_sizes(&e, inputs);
    for (size_t i = 0; i < output_count && status == TAC_OK; i++) {
        tac_node node;
        status = tac_resolve_port(&e, &g->outputs.items[i], &node);
        outputs[i] = node.shape;
    }
    tac_pool_free(&e.pool);
    return status;
}

static tac_status check_argument(const tac_evaluator *e, const tac_port *port,
                                 const tac_tensor *given)
{
    tac_node node;
    tac_status status = tac_resolve_port(e, port, &node);
    if (status != TAC_OK)
        return status;
    char wanted[200], got[200];
    if (given->dtype != node.dtype || !tac_same_shape(&given->shape, &node.shape))
        return tac_error_set(e->error, given->dtype != node.dtype ? TAC_ERR_TYPE : TAC_ERR_SHAPE,
                             "\"%s\" must be %s, but was given %s.", port->name,
                             tac_describe(NULL, node.dtype, node.shape, wanted, sizeof wanted),
                             tac_describe(NULL, given->dtype, given->shape, got, sizeof got));
    if (tac_has_room(port) && given->has_strides)
        return tac_error_set(e->error, TAC_ERR_ARGUMENT,
                             "\"%s\" has a size that data decides, so it takes no strides.",
                             port->name);
    if (!given->data && tac_count_of(&node.shape) > 0)
        return tac_error_set(e->error, TAC_ERR_ARGUMENT, "the data of \"%s\" is NULL.", port->name);
    return TAC_OK;
}

static tac_status check_arguments(tac_evaluator *e, const tac_tensor *args)
{
    const tac_ports *inputs = &e->g->inputs, *outputs = &e->g->outputs;
    tac_shape *shapes = tac_pool_take(&e->pool, inputs->count, sizeof *shapes);
    if (!shapes)
        return tac_evaluator_out_of_memory(e);
    for (size_t i = 0; i < inputs->count; i++)
        shapes[i] = args[outputs->count + i].shape;
    tac_status status = tac_work_out_sizes(e, shapes);
    for (size_t i = 0; i < inputs->count && status == TAC_OK; i++)
        status = check_argument(e, &inputs->items[i], &args[outputs->count + i]);
    for (size_t i = 0; i < outputs->count && status == TAC_OK; i++)
        status = check_argument(e, &outputs->items[i], &args[i]);
    return status;
}

static tac_tensor with_strides(const tac_tensor *tensor)
{
    return tensor->has_strides ? *tensor : tac_packed(tensor->data, tensor->dtype, tensor->shape);
}

static void release_value(const tac_evaluator *e, tac_id id)
{
    tac_release(&e->pool.allocator, e->owned[id]);
    e->owned[id] = NULL;
}

static tac_tensor constant_of(const tac_node *node)
{
    return tac_packed(node->attrs.constant.data, node->dtype, node->shape);
}

/* Inputs are copied, so that an output may be the same memory. */
static tac_status load_ports(const tac_evaluator *e, const tac_tensor *inputs)
{
    const tac_graph *g = e->g;
    for (size_t i = 0; i < g->inputs.count; i++) {
        tac_tensor given = with_strides(&inputs[i]);
        if (!tac_allocate_value(e, g->inputs.items[i].node, given.dtype, given.shape))
            return tac_evaluator_out_of_memory(e);
        tac_copy_tensor(&e->values[g->inputs.items[i].node], &given);
    }
    for (size_t i = 0; i < g->states.count; i++)
        e->values[g->states.items[i].node] = constant_of(&g->nodes[g->states.items[i].initial]);
    return TAC_OK;
}

static tac_status compute(tac_evaluator *e, tac_id id)
{
    tac_node node;
    tac_status status = tac_resolve_node(e, id, &node);
    if (status != TAC_OK || node.op == TAC_OP_INPUT || node.op == TAC_OP_STATE)
        return status;
    if (node.op == TAC_OP_CONSTANT) {
        e->values[id] = constant_of(&node);
        return TAC_OK;
    }
    if (!tac_operator_of(node.op)->reference)
        return tac_error_set(e->error, TAC_ERR_UNSUPPORTED,
                             "%s (node %" PRIu32 ") has a meaning only in a stream. Compile the "
                             "graph with `streaming` set.",
                             tac_op_name(node.op), id);

    if (!tac_allocate_value(e, id, node.dtype, node.shape))
        return tac_evaluator_out_of_memory(e);
    for (uint32_t i = 0; i < node.input_count; i++)
        e->operands[i] = e->values[node.inputs[i]];
    if (!tac_evaluate_node(&node, e->operands, e->owned[id], &e->pool.allocator))
        return tac_evaluator_out_of_memory(e);
    return TAC_OK;
}

static tac_status run_nodes(tac_evaluator *e, uint32_t first, uint32_t end, int64_t turn);

static bool is_part_of(const tac_evaluator *e, tac_id id, tac_id loop)
{
    return e->nesting.loops[id] == loop && tac_op_is(e->g->nodes[id].op, TAC_OF_LOOP);
}

static tac_status run_loop(tac_evaluator *e, uint32_t place)
{
    const tac_id *order = e->nesting.order, loop = order[place];
    uint32_t end = e->nesting.ends[loop];
    tac_node node;
    tac_status status = tac_resolve_node(e, loop, &node);
    int64_t begin = node.attrs.loop.begin, turns = node.shape.dims[0];
    for (uint32_t at = place + 1; at < end && status == TAC_OK; at++)
        if (is_part_of(e, order[at], loop) &&
            (status = tac_resolve_node(e, order[at], &node)) == TAC_OK &&
            !tac_start_loop_part(e, order[at], &node, turns))
            status = tac_evaluator_out_of_memory(e);

    for (int64_t turn = begin; turn < turns && status == TAC_OK; turn++) {
        status = run_nodes(e, place + 1, end, turn);
        for (uint32_t at = place + 1; at < end && status == TAC_OK; at++)
            if (is_part_of(e, order[at], loop))
                tac_end_turn(e, order[at]);
    }
    return status;
}

static void release_operands(const tac_evaluator *e, tac_id id)
{
    const tac_node *node = &e->g->nodes[id];
    for (uint32_t i = 0; i < node->input_count; i++)
        if (--e->uses[node->inputs[i]] == 0)
            release_value(e, node->inputs[i]);
}

/* Those between two places of the order. A loop keeps all that it reads until it ends. */
static tac_status run_nodes(tac_evaluator *e, uint32_t first, uint32_t end, int64_t turn)
{
    tac_status status = TAC_OK;
    for (uint32_t at = first, next; at < end && status == TAC_OK; at = next) {
        tac_id id = e->nesting.order[at];
        tac_op op = e->g->nodes[id].op;
        next = op == TAC_OP_LOOP ? e->nesting.ends[id] : at + 1;
        if (op == TAC_OP_LOOP)
            status = run_loop(e, at);
        else if (op == TAC_OP_MEASURE)
            status = tac_evaluate_measure(e, id);
        else if (tac_op_is(op, TAC_OF_LOOP))
            tac_run_loop_part(e, id, turn);
        else
            status = compute(e, id);
        if (status == TAC_OK && e->watch && op != TAC_OP_LOOP && op != TAC_OP_LOOP_UPDATE)
            e->watch(e->user, id, e->values);
        for (; !e->nesting.loops[id] && at < next; at++)
            release_operands(e, e->nesting.order[at]);
    }
    return status;
}

static tac_status compute_all(tac_evaluator *e, const tac_tensor *args)
{
    const tac_graph *g = e->g;
    e->values = tac_pool_take(&e->pool, g->node_count, sizeof *e->values);
    e->owned = (void **)tac_pool_take(&e->pool, g->node_count, sizeof *e->owned);
    e->uses = tac_pool_take(&e->pool, g->node_count, sizeof *e->uses);
    uint32_t most_operands = 0;
    for (tac_id id = 1; id < g->node_count; id++)
        most_operands = (uint32_t)tac_max64(most_operands, g->nodes[id].input_count);
    e->operands = tac_pool_take(&e->pool, most_operands, sizeof *e->operands);
    e->deciders = tac_pool_take(&e->pool, g->sizes.count, sizeof *e->deciders);
    if (!e->deciders || !e->values || !e->owned || !e->uses || !e->operands)
        return tac_evaluator_out_of_memory(e);
    tac_count_uses(g, e->uses);

    tac_status status = tac_find_nesting(g, &e->pool, &e->nesting, e->error);
    if (status == TAC_OK) {
        tac_find_deciders(g, &e->nesting, e->deciders);
        status = load_ports(e, args + g->outputs.count);
    }
    if (status == TAC_OK)
        status = run_nodes(e, 0, e->nesting.count, 0);
    for (size_t i = 0; i < g->outputs.count && status == TAC_OK; i++) {
        const tac_tensor *result = &e->values[g->outputs.items[i].node];
        tac_tensor output = args[i];
        output.shape = result->shape;
        output = with_strides(&output);
        tac_copy_tensor(&output, result);
    }
    for (tac_id id = 1; id < g->node_count; id++)
        release_value(e, id);
    return status;
}

tac_status tac_evaluate(const tac_graph *g, const tac_tensor *args, size_t count, tac_error *error)
{
    return tac_evaluate_watched(g, args, count, NULL, NULL, error);
}

tac_status tac_evaluate_watched(const tac_graph *g, const tac_tensor *args, size_t count,
                                tac_node_watcher *watch, void *user, tac_error *error)
{
    tac_status status = tac_graph_error(g, error);
    if (status != TAC_OK)
        return status;
    if (count != g->outputs.count + g->inputs.count || !args)
        return refuse_counts(g, error);
    tac_evaluator e = {.g = g,
                       .error = error,
                       .pool = {.allocator = g->pool.allocator},
                       .watch = watch,
                       .user = user};
    status = check_arguments(&e, args);
    if (status == TAC_OK)
        status = compute_all(&e, args);
    tac_pool_free(&e.pool);
    return status;
}
