#include "denoiser.h"

#include <math.h>

enum { FRAME = 512, MOST_PORTS = 8 };

/* The square root of a periodic Hann window. Used twice and overlapped by half, it sums to 1. */
static tac_value make_window(tac_graph *g)
{
    float window[FRAME];
    for (int i = 0; i < FRAME; i++)
        window[i] = (float)sin(M_PI * i / FRAME);
    return tac_constant(g, tac_tensor_wrap(window, TAC_F32, TAC_SHAPE(FRAME)));
}

/* Each input after the first is a state that starts at zero, and that the output in the same
 * position updates. */
static tac_value call_with_state(const tac_graph *model, tac_value frame)
{
    size_t count = tac_graph_port_count(model, TAC_PORT_INPUT);
    if (count < 1 || count > MOST_PORTS || count != tac_graph_port_count(model, TAC_PORT_OUTPUT))
        return tac_graph_fail(frame.graph, TAC_ERR_ARGUMENT,
                              "it must take a frame and its states, and give the same back");

    tac_value inputs[MOST_PORTS] = {frame}, outputs[MOST_PORTS] = {0};
    for (size_t i = 1; i < count; i++) {
        tac_port_info port = TAC_INIT(tac_port_info);
        tac_graph_port(model, TAC_PORT_INPUT, i, &port);
        inputs[i] = tac_state(port.name, tac_broadcast(tac_scalar(frame, 0), port.shape));
    }
    tac_call(frame.graph, model, inputs, count, outputs, count);
    for (size_t i = 1; i < count; i++)
        tac_state_update(inputs[i], outputs[i]);
    return outputs[0];
}

tac_graph *denoiser_graph(const tac_graph *model, tac_dim frames)
{
    tac_graph *g = tac_graph_new();
    tac_value noisy = tac_input(g, "noisy", TAC_F32, TAC_SHAPE(1, frames));
    tac_value window = make_window(g);
    tac_axes swap = TAC_AXES(0, 2, 1, 3); /* The model has bins before frames. */
    tac_value spectrum = tac_transpose(tac_stft(noisy, window, DENOISER_HOP), swap);
    tac_value frame = call_with_state(model, tac_each_frame(spectrum, 2));
    spectrum = tac_transpose(tac_join_frames(frame, 2), swap);
    tac_output("clean", tac_inverse_stft(spectrum, window, DENOISER_HOP));
    tac_graph_set_sample_rate(g, DENOISER_RATE);
    return g;
}
