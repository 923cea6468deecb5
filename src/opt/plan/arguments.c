/* Gives the outputs and inputs their views. Their strides are symbols, which each call sets. */
#include "opt/compiler.h"
#include "opt/plan/views.h"

enum { MANY_READERS = 4 };

static tac_shape declared_shape(const tac_graph *g, tac_shape shape)
{
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t least, greatest;
        tac_dim_range(g, shape.dims[axis], &least, &greatest);
        if (!tac_dim_is_fixed(shape.dims[axis]))
            shape.dims[axis] =
                greatest > TAC_MAX_ELEMENTS ? TAC_ANY : TAC_UPTO(tac_max64(greatest, 0));
    }
    return shape;
}

static void declare(tac_compiler *c, size_t position, const tac_port *port)
{
    const tac_node *node = tac_node_at(c, port->node);
    tac_argument *argument = &c->program->arguments[position];
    uint32_t base = tac_add_base(c, (tac_base){.kind = TAC_BASE_ARGUMENT});
    argument->name = tac_keep_string(c, port->name);
    argument->room = tac_has_room(port) ? port->room : node->shape;
    argument->declared = declared_shape(c->g, argument->room);
    argument->packed = tac_has_room(port);
    if (argument->packed && c->options.streaming)
        tac_give_up(c, TAC_ERR_UNSUPPORTED,
                    "cannot stream output \"%s\": data decides its size. Pad it to a fixed one, or "
                    "run offline.",
                    port->name);
    argument->stream =
        c->options.streaming ? c->stream.arguments[position] : (tac_stream_info){.time_axis = -1};
    argument->view = tac_packed_view(c->g, base, node->dtype, &node->shape, NULL);
    for (int axis = 0; axis < node->shape.rank && !argument->packed; axis++)
        if (node->shape.dims[axis] != 1)
            argument->view.strides[axis] = tac_dim_new(c->g, "stride", TAC_ANY);
}

/* A reshape that merges an input's axes is free only if they are packed. They nearly always are, so
 * the steps assume it, and a call that says otherwise copies the input first. A piece of a stream's
 * block is not packed even then, so there the reshape copies. */
static void find_packed_inputs(tac_compiler *c)
{
    tac_view *views = tac_scratch(c, c->g->node_count, sizeof *views);
    tac_argument *arguments = c->program->arguments;
    for (size_t i = 0; i < c->g->inputs.count; i++)
        views[c->g->inputs.items[i].node] = arguments[c->g->outputs.count + i].view;

    for (tac_id id = 1; id < c->g->node_count; id++) {
        const tac_node *node = tac_node_at(c, id);
        if (!c->facts[id].is_alias || c->facts[id].is_copied || !views[node->inputs[0]].base)
            continue;
        tac_view view = views[node->inputs[0]];
        if (tac_apply_view(c->g, &view, node))
            views[id] = view;
        else if (arguments[view.base].stream.time_axis < 0)
            arguments[view.base].packed = true;
    }
}

void tac_declare_arguments(tac_compiler *c)
{
    tac_graph *g = c->g;
    tac_program *program = c->program;
    program->output_count = g->outputs.count;
    program->argument_count = g->outputs.count + g->inputs.count;
    program->arguments = tac_keep_memory(c, program->argument_count, sizeof *program->arguments);
    for (size_t i = 0; i < g->outputs.count; i++)
        declare(c, i, &g->outputs.items[i]);
    for (size_t i = 0; i < g->inputs.count; i++)
        declare(c, g->outputs.count + i, &g->inputs.items[i]);
    tac_check_graph(c);

    find_packed_inputs(c);
    for (size_t i = 0; i < g->inputs.count; i++) {
        tac_argument *argument = &program->arguments[g->outputs.count + i];
        tac_id id = g->inputs.items[i].node;
        tac_facts *facts = &c->facts[id];
        if (argument->packed)
            argument->view = tac_packed_view(g, argument->view.base, facts->stored,
                                             &tac_node_at(c, id)->shape, NULL);
        facts->escapes = true; /* Though only views may read it, which have no group either. */
        /* One copy to a buffer with slack spares them all the caller's strides and a part-filled
         * last vector. */
        facts->placed = !facts->line_room || facts->true_readers < MANY_READERS;
        if (facts->placed)
            facts->view = argument->view;
    }
}

static tac_argument *input_named(tac_program *program, const char *name)
{
    tac_argument *input = &program->arguments[program->output_count];
    while (strcmp(input->name, name) != 0)
        input++;
    return input;
}

/* Gives the program its own copy of what the graph states about playback. */
void tac_keep_playback(tac_compiler *c, const tac_playback *stated)
{
    tac_program *program = c->program;
    tac_knob *knobs = tac_keep_memory(c, stated->knob_count, sizeof *knobs);
    for (size_t i = 0; i < stated->knob_count; i++) {
        tac_argument *input = input_named(program, stated->knobs[i].name);
        knobs[i] = stated->knobs[i];
        knobs[i].name = input->name;
        input->knob = &knobs[i];
    }
    program->playback = *stated;
    program->playback.knobs = knobs;
    program->playback.prewarmed = c->options.prewarm;
    if (stated->time_input)
        program->playback.time_input = input_named(program, stated->time_input)->name;
}
