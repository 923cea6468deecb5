/* The features are those of TensorFlow's "micro frontend", in floats where that has fixed point. */
#include "listener.h"

#include <math.h>

enum { WINDOW = 480, FFT = 512, BINS = FFT / 2 + 1, BANDS = 40, TIME = 1, SMOOTHED_STEPS = 5 };

static tac_value table(tac_graph *g, const float *numbers, tac_shape shape)
{
    return tac_constant(g, tac_tensor_wrap(numbers, TAC_F32, shape));
}

static tac_value times(tac_value x, double factor)
{
    return tac_mul(x, tac_scalar(x, factor));
}

static tac_value plus(tac_value x, double term)
{
    return tac_add(x, tac_scalar(x, term));
}

static double mel(double hertz)
{
    return 1127 * log1p(hertz / 700);
}

/* The magnitude in each triangular band from 125 to 7500 Hz, of samples in 16-bit steps. */
static tac_value band_levels(tac_value sound)
{
    float window[FFT] = {0}, weights[BANDS][BINS];
    for (int i = 0; i < WINDOW; i++)
        window[i] = (float)(32768 * pow(sin(M_PI * (i + 0.5) / WINDOW), 2));
    double lowest = mel(125), spacing = (mel(7500) - lowest) / (BANDS + 1);
    for (int bin = 0; bin < BINS; bin++) {
        double place = (mel((double)bin * LISTENER_RATE / FFT) - lowest) / spacing - 1;
        for (int band = 0; band < BANDS; band++)
            weights[band][bin] = (float)fmax(1 - fabs(place - band), 0);
    }
    tac_graph *g = sound.graph;
    tac_value spectrum = tac_stft(sound, table(g, window, TAC_SHAPE(FFT)), LISTENER_HOP);
    tac_value power = tac_reduce_sum_square(spectrum, TAC_AXES(-1), TAC_DROP_AXES);
    return tac_sqrt(tac_linear(power, table(g, *weights, TAC_SHAPE(BANDS, BINS)), (tac_value){0}));
}

/* Takes a slow estimate of the noise away, divides by it, and compresses what is left. */
static tac_value above_noise(tac_value levels)
{
    float rates[BANDS];
    for (int band = 0; band < BANDS; band++)
        rates[band] = band % 2 ? 0.06F : 0.025F;
    tac_value rate = table(levels.graph, rates, TAC_SHAPE(BANDS));
    tac_value noise =
        tac_linear_recurrence(tac_mul(levels, rate), plus(tac_neg(rate), 1), (tac_value){0}, TIME);
    tac_value signal = tac_max(tac_sub(levels, noise), times(levels, 0.05));
    tac_value ratio = tac_mul(signal, tac_pow(plus(noise, 80), tac_scalar(noise, -0.95)));
    return tac_select(tac_less(ratio, tac_scalar(ratio, 2)), times(tac_mul(ratio, ratio), 0.25),
                      plus(ratio, -1));
}

/* i8[1, hops, BANDS] */
static tac_value features_of(tac_value sound)
{
    tac_value steps = times(tac_floor(times(above_noise(band_levels(sound)), 64)), 8);
    tac_value logs = tac_log(tac_max(steps, tac_scalar(steps, 1)));
    tac_value zero = tac_cast(tac_scalar(logs, -128), TAC_I8);
    return tac_quantize(logs, tac_scalar(logs, 666.0 / (64 * 256)), zero);
}

tac_graph *listener_graph(const tac_graph *model, tac_dim frames)
{
    tac_graph *g = tac_graph_new();
    tac_value features = features_of(tac_input(g, "sound", TAC_F32, TAC_SHAPE(1, frames)));

    /* The model takes a few hops at a time, and keeps its own past in states. */
    tac_port_info port = TAC_INIT(tac_port_info);
    tac_graph_port(model, TAC_PORT_INPUT, 0, &port);
    tac_dim hops = port.shape.dims[TIME];
    tac_value step = tac_each_frame(tac_unfold(features, TIME, hops, hops), TIME), code = {0};
    tac_call(g, model, (tac_value[]){tac_squeeze(step, TAC_AXES(TIME))}, 1, &code, 1);
    tac_value chance = times(tac_cast(tac_join_frames(code, TIME), TAC_F32), 1.0 / 255);

    tac_value mean =
        tac_broadcast(tac_scalar(chance, 1.0 / SMOOTHED_STEPS), TAC_SHAPE(SMOOTHED_STEPS));
    tac_output("probability", tac_fir(chance, mean, TIME));
    return g;
}
