/* Resource variables, and the subgraph that gives them their first values. */
#include "io/tflite/ops/call.h"

#include <stdio.h>

/* What it assigns are the variables' initial values. */
static tac_value call_once(tfl_call *c)
{
    tfl_reader *r = c->reader;
    tfl_subgraph *initialiser = tac_tfl_subgraph(r, fb_int(c->options, 0));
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
        tac_tfl_assign(c, variable, value);
    return (tac_value){0};
}

const tfl_operator tac_tfl_resources[] = {
    {"ASSIGN_VARIABLE", .build = assign_variable},
    {"CALL_ONCE", call_once, .subgraph_fields = 1},
    {"READ_VARIABLE", .build = read_variable},
    {"VAR_HANDLE", .build = variable_handle},
    {.name = NULL},
};
