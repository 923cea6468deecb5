/* Variables become states, but only those whose value passes from one call to the next. */
#include "io/tflite/reader.h"

tfl_variable *tac_tfl_new_variable(tfl_reader *r, const char *name)
{
    tfl_variable *variable = tac_tfl_take(r, 1, sizeof *variable);
    if (variable) {
        *variable = (tfl_variable){tac_tfl_port_name(r, name, "state"), .next = r->variables};
        r->variables = variable;
    }
    return variable;
}

tac_value tac_tfl_variable_value(tfl_reader *r, tfl_variable *variable, tac_value blank)
{
    if (variable->now.graph)
        return variable->now;
    if (variable->initial.graph && (r->is_initialising || !r->assigns))
        return variable->initial;
    if (!variable->state.graph)
        variable->state =
            tac_state(variable->name, variable->initial.graph ? variable->initial : blank);
    return variable->state;
}

void tac_tfl_update_states(tfl_reader *r)
{
    for (const tfl_variable *v = r->variables; v; v = v->next)
        if (v->state.graph && v->now.graph)
            tac_state_update(v->state, v->now);
}
