/* A graph's storage: making, growing, copying and sweeping it. */
#include "graph/known.h"
#include "graph/operators.h"

enum { FIRST_NODE_CAPACITY = 32 };

static const tac_node no_node;

static void *or_fail(tac_graph *g, void *memory)
{
    if (!memory)
        tac_fail(g, TAC_ERR_MEMORY, "out of memory while building the graph");
    return memory;
}

void *tac_graph_take(tac_graph *g, size_t count, size_t size)
{
    return g ? or_fail(g, tac_pool_take(&g->pool, count, size)) : NULL;
}

char *tac_graph_string(tac_graph *g, const char *text)
{
    return g && text ? or_fail(g, tac_pool_string(&g->pool, text)) : NULL;
}

void *tac_graph_grow(tac_graph *g, void *items, size_t count, size_t size)
{
    return or_fail(g, tac_pool_grow(&g->pool, items, count, size));
}

void *tac_graph_scratch(tac_graph *g, size_t count, size_t size)
{
    return g ? or_fail(g, tac_allocate(&g->pool.allocator, count, size)) : NULL;
}

static bool reserve_nodes(tac_graph *g, tac_id capacity)
{
    tac_node *nodes = tac_graph_take(g, capacity, sizeof *nodes);
    tac_known *known = tac_graph_take(g, capacity, sizeof *known);
    if (!nodes || !known)
        return false;
    if (g->nodes) {
        memcpy(nodes, g->nodes, g->node_count * sizeof *nodes);
        memcpy(known, g->known, g->node_count * sizeof *known);
    }
    g->nodes = nodes;
    g->known = known;
    g->node_capacity = capacity;
    return true;
}

static tac_graph *make_graph(const tac_allocator *allocator, tac_id capacity)
{
    tac_pool pool = {.allocator = allocator ? *allocator : (tac_allocator){0}};
    tac_graph *g = tac_pool_take(&pool, 1, sizeof *g);
    if (!g)
        return NULL;
    g->pool = pool;
    g->node_count = 1;
    g->stated = tac_nothing_stated();
    if (reserve_nodes(g, capacity))
        return g;
    tac_graph_free(g);
    return NULL;
}

tac_graph *tac_graph_new_with(const tac_allocator *allocator)
{
    return make_graph(allocator, FIRST_NODE_CAPACITY);
}

tac_graph *tac_graph_new(void)
{
    return tac_graph_new_with(NULL);
}

void tac_graph_free(tac_graph *g)
{
    if (g)
        tac_pool_free(&g->pool);
}

void tac_graph_set_label(tac_graph *g, const char *label)
{
    if (g)
        g->label = tac_graph_string(g, label);
}

const tac_node *tac_node_of(tac_value value)
{
    const tac_graph *g = value.graph;
    return g && value.id < g->node_count ? &g->nodes[value.id] : &no_node;
}

static bool check_operands(tac_graph *g, const tac_operator *row, const tac_node *node)
{
    if (!tac_check_range(g, "the number of operands", node->input_count, row->least_operands,
                         row->most_operands))
        return false;
    for (uint32_t i = 0; i < node->input_count; i++) {
        bool required = i < row->least_operands || row->most_operands == TAC_MANY_OPERANDS;
        if (node->inputs[i] >= g->node_count || (required && !node->inputs[i]))
            tac_refuse(g, TAC_ERR_ARGUMENT, "operand %u is missing.", i + 1);
    }
    return tac_ok(g) &&
           (!node->input_count || tac_check_type(tac_input_of(g, node, 0), row->types));
}

/* Also zeroes the sizes past the rank. */
static bool check_result_shape(tac_graph *g, tac_shape *shape)
{
    if (!tac_check_range(g, "the result's rank", shape->rank, 0, TAC_MAX_RANK))
        return false;
    int64_t fixed_part = 1;
    for (int axis = 0; axis < TAC_MAX_RANK; axis++) {
        tac_dim size = shape->dims[axis] = axis < shape->rank ? shape->dims[axis] : 0;
        if (!tac_check_dim(g, "a size", size))
            return false;
        if (!tac_require_at_most(g, 0, size, "no size may be negative"))
            tac_refuse(g, TAC_ERR_SHAPE, "axis %d of the result would have the negative size %s.",
                       axis, tac_show_dim(g, size));
        if (size > 1)
            fixed_part = tac_size_apply(TAC_DIM_MUL, fixed_part, size);
    }
    if (fixed_part > TAC_MAX_ELEMENTS)
        tac_refuse(g, TAC_ERR_LIMIT, "the shape %s is past the limit of 2^40 elements.",
                   tac_show_shape(g, *shape));
    return tac_ok(g);
}

static bool infer(tac_graph *g, const tac_operator *row, tac_node *node)
{
    if (!check_operands(g, row, node))
        return false;
    const tac_node *first = tac_node_of(tac_input_of(g, node, 0));
    if (!tac_op_is(node->op, TAC_ASKS_TYPE))
        node->dtype = first->dtype;
    else if (tac_dtype_size(node->dtype) == 0)
        tac_refuse(g, TAC_ERR_TYPE, "%d is no element type. Use one such as TAC_F32.", node->dtype);
    bool asks_shape = tac_op_is(node->op, TAC_ASKS_SHAPE);
    if (!asks_shape)
        node->shape = first->shape;
    else
        check_result_shape(g, &node->shape);

    if (tac_ok(g) && row->infer)
        row->infer(g, node);
    return tac_ok(g) && (asks_shape || check_result_shape(g, &node->shape));
}

static tac_id *copy_ids(tac_graph *g, const tac_id *ids, size_t count)
{
    return count ? or_fail(g, tac_pool_copy(&g->pool, ids, count, sizeof *ids)) : NULL;
}

static tac_id append_node(tac_graph *g, tac_node *node)
{
    if (g->node_count == TAC_MAX_NODES)
        tac_refuse(g, TAC_ERR_LIMIT, "a graph may have at most %d nodes.", TAC_MAX_NODES);
    else if (g->node_count == g->node_capacity)
        reserve_nodes(g, 2 * g->node_capacity);
    node->inputs = copy_ids(g, node->inputs, node->input_count);
    if (!tac_ok(g))
        return 0;
    g->nodes[g->node_count] = *node;
    g->known[g->node_count] = tac_known_at_first(g, node);
    return g->node_count++;
}

tac_value tac_add_node(tac_graph *g, const tac_node *node)
{
    const tac_operator *row = tac_operator_of(node->op);
    if (!row)
        return tac_refuse(g, TAC_ERR_UNSUPPORTED, "operator %d is unknown.", node->op);
    if (!tac_ok(g))
        return tac_value_at(g, 0);

    tac_node added = *node;
    const char *label = g->label;
    g->label = added.name = node->name ? node->name : label;
    g->call.adding = &added;
    tac_id id = 0;
    if (infer(g, row, &added)) {
        tac_tidy_attributes(&added);
        id = append_node(g, &added);
    }
    g->call.adding = NULL;
    g->label = label;
    return tac_value_at(g, id);
}

tac_value tac_emit(tac_graph *g, tac_node node, const tac_value *inputs, size_t count)
{
    tac_id few[TAC_RECURRENT_OPERANDS];
    tac_id *ids = count <= TAC_COUNT(few) ? few : tac_graph_take(g, count, sizeof *ids);
    for (size_t i = 0; i < count && ids && tac_check_optional(g, inputs[i]); i++)
        ids[i] = inputs[i].id;
    if (!tac_ok(g))
        return tac_value_at(g, 0);
    node.inputs = ids;
    node.input_count = (uint32_t)tac_min64((int64_t)count, UINT32_MAX);
    return tac_add_node(g, &node);
}

static void copy_ports(tac_graph *g, tac_ports *ports, const tac_ports *source)
{
    for (size_t i = 0; i < source->count; i++) {
        tac_port port = source->items[i];
        port.name = tac_graph_string(g, port.name);
        tac_append_port(g, ports, port);
    }
}

static void copy_node(tac_graph *g, tac_node node, bool deep)
{
    node.name = tac_graph_string(g, node.name);
    if (node.op == TAC_OP_CONSTANT && deep) {
        node.attrs.constant.data = or_fail(g, tac_pool_copy(&g->pool, node.attrs.constant.data,
                                                            (size_t)tac_count_of(&node.shape),
                                                            tac_dtype_size(node.dtype)));
        node.attrs.constant.borrowed = false;
    }
    append_node(g, &node);
}

tac_graph *tac_graph_copy(const tac_graph *g, const tac_allocator *allocator, bool deep)
{
    tac_graph *copy = make_graph(allocator, g->node_count + FIRST_NODE_CAPACITY);
    if (!copy)
        return NULL;
    tac_copy_sizes(copy, &g->sizes);
    for (tac_id id = 1; id < g->node_count && tac_ok(copy); id++)
        copy_node(copy, g->nodes[id], deep);
    copy_ports(copy, &copy->inputs, &g->inputs);
    copy_ports(copy, &copy->outputs, &g->outputs);
    copy_ports(copy, &copy->states, &g->states);
    if (!tac_ok(copy)) {
        tac_graph_free(copy);
        return NULL;
    }
    copy->constant_bytes = g->constant_bytes;
    copy->error = g->error;
    return copy;
}

void tac_count_uses(const tac_graph *g, uint32_t *uses)
{
    const tac_ports *lists[] = {&g->inputs, &g->outputs, &g->states};
    for (size_t list = 0; list < TAC_COUNT(lists); list++) {
        for (size_t i = 0; i < lists[list]->count; i++) {
            const tac_port *port = &lists[list]->items[i];
            uses[port->node]++;
            uses[port->initial]++;
            uses[port->next]++;
        }
    }
    for (tac_id id = g->node_count - 1; id > 0; id--)
        for (uint32_t i = 0; uses[id] && i < g->nodes[id].input_count; i++)
            uses[g->nodes[id].inputs[i]]++;
    uses[0] = 0;
}

void tac_map_ports(tac_graph *g, const tac_id *map)
{
    tac_ports *lists[] = {&g->inputs, &g->outputs, &g->states};
    for (size_t list = 0; list < TAC_COUNT(lists); list++) {
        for (size_t i = 0; i < lists[list]->count; i++) {
            tac_port *port = &lists[list]->items[i];
            *port = (tac_port){port->name, map[port->node], map[port->initial], map[port->next]};
        }
    }
}

/* `map` comes with each node's uses, and leaves with its new id. */
static void renumber(tac_graph *g, tac_id *map)
{
    size_t operand_count = 0;
    for (tac_id id = 1; id < g->node_count; id++)
        operand_count += map[id] ? g->nodes[id].input_count : 0;
    tac_id *operands = tac_graph_take(g, operand_count, sizeof *operands), kept = 1;
    if (!operands)
        return;

    for (tac_id id = 1; id < g->node_count; id++) {
        if (!map[id])
            continue;
        tac_node node = g->nodes[id];
        for (uint32_t i = 0; i < node.input_count; i++)
            operands[i] = map[node.inputs[i]];
        node.inputs = operands;
        operands += node.input_count;
        g->nodes[kept] = node;
        g->known[kept] = g->known[id];
        map[id] = kept++;
    }
    g->node_count = kept;
    tac_map_ports(g, map);
}

void tac_graph_sweep(tac_graph *g)
{
    tac_id *map = tac_ok(g) ? tac_graph_scratch(g, g->node_count, sizeof *map) : NULL;
    if (!map)
        return;
    tac_count_uses(g, map);
    renumber(g, map);
    tac_release(&g->pool.allocator, map);
}
