/* Inputs, outputs and states. */
#include "graph/calls/builder.h"
#include "graph/sizes/measured.h"

#include <stdio.h>

/* The graph's copy of a name that none of `ports` has. */
static const char *new_name(tac_graph *g, const tac_ports *ports, const char *name)
{
    if (!name)
        tac_refuse(g, TAC_ERR_ARGUMENT, "the name is NULL.");
    else if (ports->count == TAC_MAX_ARGUMENTS)
        tac_refuse(g, TAC_ERR_LIMIT, "a graph may have at most %d inputs, and as many outputs.",
                   TAC_MAX_ARGUMENTS);
    for (size_t i = 0; name && i < ports->count; i++)
        if (strcmp(ports->items[i].name, name) == 0)
            tac_refuse(g, TAC_ERR_ARGUMENT, "the name \"%s\" is taken. Choose another.", name);
    return tac_graph_string(g, name);
}

static bool asks_for_symbol(tac_dim size)
{
    return size == TAC_ANY || (size <= TAC_UPTO(0) && size >= TAC_UPTO(TAC_MAX_ELEMENTS));
}

static void add_symbols(tac_graph *g, const char *input, tac_shape *shape)
{
    for (int axis = 0; axis < shape->rank; axis++) {
        if (tac_is_from_data(g, shape->dims[axis]))
            tac_refuse(g, TAC_ERR_SHAPE,
                       "an input cannot have a size that the graph's own data decides.");
        if (!asks_for_symbol(shape->dims[axis]))
            continue;
        char name[64];
        (void)snprintf(name, sizeof name, "%.48s.%d", input, axis);
        shape->dims[axis] = tac_dim_new(g, name, shape->dims[axis]);
    }
}

tac_value tac_input(tac_graph *g, const char *name, tac_dtype dtype, tac_shape shape)
{
    tac_enter_graph(g, "input");
    tac_value input = TAC_NONE;
    if (tac_check_range(g, "the rank", shape.rank, 0, TAC_MAX_RANK)) {
        tac_node node = {.op = TAC_OP_INPUT, .dtype = dtype, .shape = shape};
        node.name = new_name(g, &g->inputs, name);
        if (node.name)
            add_symbols(g, name, &node.shape);
        input = tac_add_node(g, &node);
        tac_append_port(g, &g->inputs, (tac_port){.name = node.name, .node = input.id});
    }
    return tac_leave(g, input);
}

static tac_shape room_for(tac_graph *g, tac_shape shape)
{
    bool from_data = false;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (tac_is_from_data(g, shape.dims[axis])) {
            from_data = true;
            shape.dims[axis] =
                tac_dim_max(g, tac_bounds_without_data(g, shape.dims[axis], 0).greatest, 0);
        }
    }
    return from_data ? shape : TAC_SCALAR;
}

void tac_output(const char *name, tac_value value)
{
    tac_graph *g = TAC_ENTER("output", value);
    if (tac_ok(g))
        tac_append_port(g, &g->outputs,
                        (tac_port){.name = new_name(g, &g->outputs, name),
                                   .node = value.id,
                                   .room = room_for(g, tac_shape_of(value))});
    tac_leave(g, value);
}

static tac_value add_state(const char *name, tac_value initial)
{
    tac_graph *g = initial.graph;
    if (!name)
        return tac_refuse(g, TAC_ERR_ARGUMENT, "the name is NULL.");
    initial = tac_fold(initial);
    tac_node node = *tac_node_of(initial);
    if (node.op != TAC_OP_CONSTANT)
        return tac_refuse(g, TAC_ERR_ARGUMENT,
                          "the initial value of \"%s\" must be a constant of fixed size, small "
                          "enough to compute while building.",
                          name);
    node.op = TAC_OP_STATE;
    node.name = tac_graph_string(g, name);
    tac_value state = tac_add_node(g, &node);
    tac_append_port(g, &g->states, (tac_port){node.name, state.id, .initial = initial.id});
    return state;
}

tac_value tac_state(const char *name, tac_value initial)
{
    tac_graph *g = TAC_ENTER("state", initial);
    return tac_leave(g, tac_ok(g) ? add_state(name, initial) : initial);
}

static void update_state(tac_graph *g, tac_value state, tac_value next)
{
    size_t at = g->states.count;
    while (at > 0 && g->states.items[at - 1].node != state.id)
        at--;
    if (at == 0)
        tac_refuse(g, TAC_ERR_ARGUMENT, "%s is not a state. Make one with tac_state.",
                   tac_show_name(state));
    else if (g->states.items[at - 1].next)
        tac_refuse(g, TAC_ERR_ARGUMENT, "%s already has an update.", tac_show_name(state));
    else if (tac_check_same_type(state, next) &&
             tac_check_shape(next, "the update", tac_shape_of(state)))
        g->states.items[at - 1].next = tac_reshape(next, tac_shape_of(state)).id;
}

void tac_state_update(tac_value state, tac_value next)
{
    tac_graph *g = TAC_ENTER("state_update", state, next);
    if (tac_ok(g))
        update_state(g, state, next);
    tac_leave(g, state);
}
