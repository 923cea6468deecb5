/* The reference evaluator: one node at a time, each into memory of its own. */
#include "graph/evaluator.h"

#include <inttypes.h>

static tac_status out_of_memory(const tac_evaluator *e)
{
    return tac_error_set(e->error, TAC_ERR_MEMORY, "out of memory while evaluating the graph");
}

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

static tac_status check_sizes(const tac_evaluator *e, const tac_shape *inputs)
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
    for (size_t i = 0; i < g->sizes.check_count; i++) {
        const tac_size_check *check = &g->sizes.checks[i];
        tac_dim slack = value_of(e, check->slack);
        if (slack != TAC_NO_SIZE && (check->exact ? slack != 0 : slack < 0))
            return tac_error_set(e->error, TAC_ERR_SHAPE, "%s", check->message);
    }
    return TAC_OK;
}

static tac_status work_out_sizes(tac_evaluator *e, const tac_shape *inputs)
{
    const tac_sizes *sizes = &e->g->sizes;
    e->sizes = tac_pool_take(&e->pool, sizes->count, sizeof *e->sizes);
    if (!e->sizes)
        return out_of_memory(e);
    for (size_t i = 0; i < sizes->count; i++)
        e->sizes[i] = TAC_NO_SIZE;
    for (size_t i = 0; i < e->g->inputs.count; i++) {
        tac_status status = bind_symbols(e, i, &inputs[i]);
        if (status != TAC_OK)
            return status;
    }
    for (size_t i = 0; i < sizes->count; i++) {
        const tac_size *size = &sizes->items[i];
        tac_dim a = value_of(e, size->a), b = value_of(e, size->b);
        if (size->kind != TAC_DIM_SYMBOL && a != TAC_NO_SIZE && b != TAC_NO_SIZE)
            e->sizes[i] = tac_max64(tac_size_apply(size->kind, a, b), TAC_NO_SIZE + 1);
    }
    return check_sizes(e, inputs);
}

/* The node with this call's sizes. */
static tac_status resolve_node(const tac_evaluator *e, tac_id id, tac_node *node)
{
    *node = e->g->nodes[id];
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
    status = work_out_sizes(&e, inputs);
    for (size_t i = 0; i < output_count && status == TAC_OK; i++) {
        tac_node node;
        status = resolve_node(&e, g->outputs.items[i].node, &node);
        outputs[i] = node.shape;
    }
    tac_pool_free(&e.pool);
    return status;
}

static tac_status check_argument(const tac_evaluator *e, const tac_port *port,
                                 const tac_tensor *given)
{
    tac_node node;
    tac_status status = resolve_node(e, port->node, &node);
    if (status != TAC_OK)
        return status;
    char wanted[200], got[200];
    if (given->dtype != node.dtype || !tac_same_shape(&given->shape, &node.shape))
        return tac_error_set(e->error, given->dtype != node.dtype ? TAC_ERR_TYPE : TAC_ERR_SHAPE,
                             "\"%s\" must be %s, but was given %s.", port->name,
                             tac_describe(NULL, node.dtype, node.shape, wanted, sizeof wanted),
                             tac_describe(NULL, given->dtype, given->shape, got, sizeof got));
    if (!given->data && tac_count_of(&node.shape) > 0)
        return tac_error_set(e->error, TAC_ERR_ARGUMENT, "the data of \"%s\" is NULL.", port->name);
    return TAC_OK;
}

static tac_status check_arguments(tac_evaluator *e, const tac_tensor *args)
{
    const tac_ports *inputs = &e->g->inputs, *outputs = &e->g->outputs;
    tac_shape *shapes = tac_pool_take(&e->pool, inputs->count, sizeof *shapes);
    if (!shapes)
        return out_of_memory(e);
    for (size_t i = 0; i < inputs->count; i++)
        shapes[i] = args[outputs->count + i].shape;
    tac_status status = work_out_sizes(e, shapes);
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
            return out_of_memory(e);
        tac_copy_tensor(&e->values[g->inputs.items[i].node], &given);
    }
    for (size_t i = 0; i < g->states.count; i++)
        e->values[g->states.items[i].node] = constant_of(&g->nodes[g->states.items[i].initial]);
    return TAC_OK;
}

static tac_status compute(tac_evaluator *e, tac_id id)
{
    tac_node node;
    tac_status status = resolve_node(e, id, &node);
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
        return out_of_memory(e);
    for (uint32_t i = 0; i < node.input_count; i++)
        e->operands[i] = e->values[node.inputs[i]];
    if (!tac_evaluate_node(&node, e->operands, e->owned[id], &e->pool.allocator))
        return out_of_memory(e);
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
    tac_status status = resolve_node(e, loop, &node);
    int64_t begin = node.attrs.loop.begin, turns = node.shape.dims[0];
    for (uint32_t at = place + 1; at < end && status == TAC_OK; at++)
        if (is_part_of(e, order[at], loop) &&
            (status = resolve_node(e, order[at], &node)) == TAC_OK &&
            !tac_start_loop_part(e, order[at], &node, turns))
            status = out_of_memory(e);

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
    if (!e->values || !e->owned || !e->uses || !e->operands)
        return out_of_memory(e);
    tac_count_uses(g, e->uses);

    tac_status status = tac_find_nesting(g, &e->pool, &e->nesting, e->error);
    if (status == TAC_OK)
        status = load_ports(e, args + g->outputs.count);
    if (status == TAC_OK)
        status = run_nodes(e, 0, e->nesting.count, 0);
    for (size_t i = 0; i < g->outputs.count && status == TAC_OK; i++) {
        tac_tensor output = with_strides(&args[i]);
        tac_copy_tensor(&output, &e->values[g->outputs.items[i].node]);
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
