#include "echo.h"

#include <tactus/tactus.h>

static tac_value knob(tac_graph *g, tac_knob range, tac_shape shape)
{
    tac_value value = tac_input(g, range.name, TAC_F32, shape);
    tac_graph_set_knob(g, range);
    return value;
}

static tac_graph *echo_graph(double rate)
{
    tac_graph *g = tac_graph_new();
    tac_value dry = tac_input(g, "dry", TAC_F32, TAC_SHAPE(1, 2, TAC_ANY));
    tac_value seconds = knob(g, (tac_knob){"seconds", 0.001F, 2, 0.3F}, TAC_SHAPE(2, 1));
    tac_value feedback = knob(g, (tac_knob){"feedback", 0, 0.95F, 0.5F}, TAC_SCALAR);
    tac_value cutoff = knob(g, (tac_knob){"cutoff", 100, 20000, 2000}, TAC_SCALAR);
    tac_value hz = tac_scalar(dry, rate), none = {0};

    tac_value dull = tac_biquad(dry, TAC_LOW_PASS, tac_div(cutoff, hz), none, none, -1);
    tac_value echoes = tac_delay(dull, tac_mul(seconds, hz), feedback, (int64_t)(2 * rate), -1);
    tac_value crossed = tac_reverse(echoes, TAC_AXES(1)); /* Each side is heard on the other. */
    tac_value wet = tac_add(dry, tac_mul(crossed, tac_scalar(dry, 0.5)));
    tac_output("wet", wet);

    const tac_pool_options *each =
        TAC_OPTIONS(tac_pool_options, .window = {1024}, .stride = {1024});
    tac_output("peak", tac_max_pool(tac_abs(wet), each));
    return g;
}

tac_processor *echo_new(double rate, tac_error *error)
{
    tac_processor *echo = tac_processor_new(
        TAC_OPTIONS(tac_processor_options, .sample_rate = rate, .channels = 2), error);
    tac_graph *g = echo_graph(rate);
    if (echo && tac_processor_play(echo, g, NULL, error) != TAC_OK) {
        tac_processor_free(echo);
        echo = NULL;
    }
    tac_graph_free(g);
    return echo;
}

void echo_run(tac_processor *echo, float *const *out, const float *const *in, size_t frames,
              const echo_knobs *knobs) TAC_RT
{
    tac_processor_set_knob_element(echo, 0, 0, knobs->seconds[0]);
    tac_processor_set_knob_element(echo, 0, 1, knobs->seconds[1]);
    tac_processor_set_knob(echo, 1, knobs->feedback);
    tac_processor_set_knob(echo, 2, knobs->cutoff);
    tac_processor_process_planar(echo, out, in, frames);
}

bool echo_meter(tac_processor *echo, float peaks[2]) TAC_RT
{
    return tac_processor_read(echo, "peak", peaks, 2, NULL) == 2;
}
