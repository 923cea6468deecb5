/* Subgraphs that are called, chosen or repeated, and resource variables. */
#include "io/tflite/ops/call.h"

#include <stdio.h>

static tfl_subgraph *callee(const tfl_call *c, int field)
{
    return tac_tfl_subgraph(c->reader, fb_int(c->options, field));
}

/* The inputs from `first` on, with room for as many values as there are outputs. */
static tfl_value *operands(tfl_call *c, size_t first)
{
    tfl_value *values = tac_tfl_take(c->reader, c->inputs.count + c->outputs.count, sizeof *values);
    for (size_t i = first; values && i < c->inputs.count; i++)
        values[i - first] = tac_tfl_value(c, i);
    return values;
}

static tac_value give(const tfl_call *c, const tfl_value *values)
{
    for (size_t i = 0; i < c->outputs.count && tfl_ok(c->reader); i++)
        tac_tfl_set_value(c, i, values[i]);
    return (tac_value){0};
}

static tac_value call_with(tfl_call *c, int field, size_t first)
{
    tfl_value *values = operands(c, first);
    tac_tfl_run(c->reader, callee(c, field), values, c->inputs.count - first, values,
                c->outputs.count);
    return give(c, values);
}

enum { DECOMPOSITION = 1 };

/* Its name and attributes are for runtimes that have a kernel for the whole. */
static tac_value composite(tfl_call *c)
{
    return call_with(c, DECOMPOSITION, 0);
}

/* 0 or 1 if constants decide it; otherwise -1. */
static int known_truth(tac_value condition)
{
    tac_dim truth;
    return tac_known_dims(condition, &truth, 1) && tac_dim_is_fixed(truth) ? truth != 0 : -1;
}

enum { THEN, ELSE };

static tac_value choose(tfl_call *c)
{
    tac_value condition = tac_reshape(tac_tfl_stored(c, 0), TAC_SCALAR);
    int truth = known_truth(condition);
    if (truth < 0)
        return tac_tfl_fail_unknown(c, condition, "condition");
    return call_with(c, truth ? THEN : ELSE, 1);
}

enum { CONDITION, BODY };

static tac_value repeat(tfl_call *c)
{
    tfl_value *values = operands(c, 0), goes_on = {0};
    size_t count = c->inputs.count;
    while (tfl_ok(c->reader)) {
        tac_tfl_run(c->reader, callee(c, CONDITION), values, count, &goes_on, 1);
        int truth = known_truth(goes_on.data);
        if (truth < 0)
            return tac_tfl_fail_unknown(c, goes_on.data, "condition");
        if (!truth)
            break;
        tac_tfl_run(c->reader, callee(c, BODY), values, count, values, c->outputs.count);
    }
    return give(c, values);
}

/* What it assigns are the variables' initial values. */
static tac_value call_once(tfl_call *c)
{
    tfl_reader *r = c->reader;
    tfl_subgraph *initialiser = callee(c, 0);
    if (initialiser && !initialiser->has_initialised) {
        bool was_initialising = r->is_initialising;
        initialiser->has_initialised = r->is_initialising = true;
        tac_tfl_run(r, initialiser, NULL, 0, NULL, 0);
        r->is_initialising = was_initialising;
    }
    return (tac_value){0};
}

static tac_value variable_handle(tfl_call *c)
{
    enum { CONTAINER, NAME };
    tfl_reader *r = c->reader;
    const char *container = tac_tfl_string(r, fb_string(c->options, CONTAINER));
    const char *name = tac_tfl_string(r, fb_string(c->options, NAME));
    size_t capacity = strlen(container) + strlen(name) + 2;
    char *key = tac_tfl_take(r, capacity, 1);
    if (!key)
        return tfl_failed(c);
    (void)snprintf(key, capacity, "%s\n%s", container, name);
    tfl_variable *variable = tac_names_get(&r->resources, key);
    if (!variable) {
        variable = tac_tfl_new_variable(r, name);
        if (variable && !tac_names_set(&r->resources, &r->loader->scratch, key, variable))
            return tac_tfl_fail(r, TAC_ERR_MEMORY, "out of memory");
    }
    tac_tfl_set_value(c, 0, (tfl_value){.variable = variable});
    return (tac_value){0};
}

/* On NULL, the load has failed. */
static tfl_variable *variable_of(tfl_call *c)
{
    tfl_variable *variable = tac_tfl_value(c, 0).variable;
    if (!variable)
        tac_tfl_refuse(c, TAC_ERR_FORMAT, "its first input must be a variable's handle");
    return variable;
}

static tac_value read_variable(tfl_call *c)
{
    tfl_variable *variable = variable_of(c);
    const tfl_tensor *result = tac_tfl_output_tensor(c, 0);
    if (!variable)
        return tfl_failed(c);
    tac_value zeros = tfl_zeros(c, result->type->dtype, tac_tfl_stored_shape(c->reader, result));
    return tac_tfl_variable_value(c->reader, variable, zeros);
}

static tac_value assign_variable(tfl_call *c)
{
    tfl_variable *variable = variable_of(c);
    tac_value value = tac_tfl_stored(c, 1);
    if (variable)
        *(c->reader->is_initialising ? &variable->initial : &variable->now) = value;
    return (tac_value){0};
}

const tfl_operator tac_tfl_control[] = {
    {"ASSIGN_VARIABLE", .build = assign_variable},
    {"CALL_ONCE", call_once, .subgraph_fields = 1},
    {"IF", choose, .subgraph_fields = 1 << THEN | 1 << ELSE},
    {"READ_VARIABLE", .build = read_variable},
    {"STABLEHLO_COMPOSITE", composite, .subgraph_fields = 1 << DECOMPOSITION},
    {"VAR_HANDLE", .build = variable_handle},
    {"WHILE", repeat, .subgraph_fields = 1 << CONDITION | 1 << BODY},
    {.name = NULL},
};
