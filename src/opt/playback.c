/* Gives the program its own copy of what the graph states about playback. */
#include "opt/compiler.h"

static tac_argument *input_named(tac_program *program, const char *name)
{
    tac_argument *input = &program->arguments[program->output_count];
    while (strcmp(input->name, name) != 0)
        input++;
    return input;
}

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
