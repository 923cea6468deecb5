/* Fourier transforms, windows and mel filters. */
#include "io/onnx/read/call.h"

#include <math.h>

#define TWO_PI 6.283185307179586
enum { MOST_MEL_BANDS = 1 << 16 };

static int64_t known_length(onnx_call *c, tac_value value, const char *what)
{
    int64_t length = tac_onnx_known_int(c, value, what);
    if (length < 1)
        tac_onnx_fail(c, TAC_ERR_ARGUMENT, "its %s must be at least 1", what);
    return tac_max64(length, 1);
}

static tac_value op_dft(onnx_call *c)
{
    tac_value length = tac_onnx_optional(c, 1), axis_input = tac_onnx_optional(c, 2);
    tac_dft_options options = {.size = sizeof options,
                               .length = length.graph ? known_length(c, length, "dft_length") : 0,
                               .inverse = tac_onnx_int(c, "inverse", 0),
                               .one_sided = tac_onnx_int(c, "onesided", 0)};
    int64_t axis = axis_input.graph ? tac_onnx_known_int(c, axis_input, "axis")
                                    : tac_onnx_int(c, "axis", c->opset < 20 ? 1 : -2);
    /* Unless it states a length, tactus's writer widened it for other runtimes' sake alone. */
    bool widened = c->document->is_own && !length.graph && tac_dtype_of(c->in[0]) == TAC_F64;
    tac_value x = widened ? tac_cast(c->in[0], TAC_F32) : c->in[0];
    return tac_dft(x, tac_onnx_axis(c, axis, tac_onnx_rank(x)), &options);
}

/* Without one it is flat, and as long as a frame or else the whole signal. */
static tac_value stft_window(onnx_call *c)
{
    tac_value window = tac_onnx_optional(c, 2), given = tac_onnx_optional(c, 3);
    if (window.graph && !given.graph)
        return window;
    tac_dim whole = tac_dim_of(c->in[0], 1);
    int64_t length =
        known_length(c, given.graph ? given : tac_from_dims(c->g, &whole, 1), "frame_length");
    if (!window.graph)
        return tac_broadcast(tac_scalar(c->in[0], 1), TAC_SHAPE(length));
    if (tac_onnx_element_count(window) != length)
        return tac_onnx_fail(c, TAC_ERR_SHAPE, "its window is not as long as its frame_length");
    return window;
}

static tac_value op_stft(onnx_call *c)
{
    tac_onnx_has_rank(c, 0, 2, 3);
    tac_value signal = c->in[0], window = stft_window(c);
    if (tac_onnx_rank(signal) == 2) /* As PyTorch exports it. */
        signal = tac_unsqueeze(signal, TAC_AXES(2));
    int64_t hop = known_length(c, c->in[1], "frame_step");
    bool one_sided = tac_onnx_int(c, "onesided", 1);
    if (one_sided && tac_dim_of(signal, 2) == 1)
        return tac_stft(tac_squeeze(signal, TAC_AXES(2)), window, hop);
    tac_value frames = tac_unfold(signal, 1, tac_dim_of(window, 0), hop);
    return tac_dft(tac_mul(frames, tac_vector_along(window, 0, 2)), 2,
                   TAC_OPTIONS(tac_dft_options, .one_sided = one_sided));
}

/* a0 - a1 cos(t) + a2 cos(2 t), over one turn. */
static tac_value cosine_window(onnx_call *c, double a0, double a1, double a2)
{
    tac_dim size = tac_onnx_size(c, c->in[0], TAC_ANY, "size");
    tac_dim period = tac_dim_sub(c->g, size, !tac_onnx_int(c, "periodic", 1));
    tac_dtype dtype = tac_onnx_type(c, "output_datatype", TAC_F32);
    tac_value t = tac_cast(tac_iota(c->g, size), tac_wide_type(dtype));
    t = tac_mul(t, tac_div(tac_scalar(t, TWO_PI), tac_onnx_size_like(t, period)));
    tac_value window = tac_fma(tac_cos(t), tac_scalar(t, -a1), tac_scalar(t, a0));
    if (a2 != 0)
        window = tac_fma(tac_cos(tac_add(t, t)), tac_scalar(t, a2), window);
    return tac_cast(window, dtype);
}

static tac_value op_hann_window(onnx_call *c)
{
    return cosine_window(c, 0.5, 0.5, 0);
}

static tac_value op_hamming_window(onnx_call *c)
{
    if (c->opset < 29)
        return cosine_window(c, 25.0 / 46, 21.0 / 46, 0);
    return cosine_window(c, tac_onnx_float(c, "alpha", 0.54F), tac_onnx_float(c, "beta", 0.46F), 0);
}

static tac_value op_blackman_window(onnx_call *c)
{
    return cosine_window(c, 0.42, 0.5, 0.08);
}

/* The bins at which triangles start, peak and end: two more than there are bands. */
static tac_value mel_edges(onnx_call *c, int64_t count, int64_t length)
{
    const double knee_hz = 700;
    double rate = (double)known_length(c, c->in[2], "sample_rate");
    double low = log1p(tac_onnx_known_number(c, c->in[3], "lower_edge_hertz") / knee_hz);
    double high = log1p(tac_onnx_known_number(c, c->in[4], "upper_edge_hertz") / knee_hz);
    float *edges = tac_onnx_allocate(c, count, sizeof *edges);
    for (int64_t i = 0; edges && i < count; i++) {
        double hz = knee_hz * expm1(low + (high - low) * (double)i / (double)count);
        edges[i] = (float)floor((double)(length + 1) * hz / rate);
    }
    return tac_constant(c->g, tac_tensor_wrap(edges, TAC_F32, TAC_SHAPE(count)));
}

static tac_value op_mel_weight_matrix(onnx_call *c)
{
    int64_t bands = known_length(c, c->in[0], "num_mel_bins");
    int64_t length = known_length(c, c->in[1], "dft_length");
    if (bands > MOST_MEL_BANDS)
        return tac_onnx_fail(c, TAC_ERR_LIMIT, "it has over %d bands, the limit", MOST_MEL_BANDS);
    tac_dtype dtype = tac_onnx_type(c, "output_datatype", TAC_F32), wide = tac_wide_type(dtype);
    tac_value edges = tac_cast(mel_edges(c, bands + 2, length), wide);
    tac_value start = tac_narrow(edges, 0, 0, bands), peak = tac_narrow(edges, 0, 1, bands);
    tac_value end = tac_narrow(edges, 0, 2, bands);
    tac_value bin = tac_vector_along(tac_cast(tac_iota(c->g, length / 2 + 1), wide), 0, 2);

    tac_value foot = tac_select(tac_less(bin, peak), start, end);
    tac_value slope = tac_div(tac_abs(tac_sub(bin, peak)), tac_abs(tac_sub(foot, peak)));
    tac_value one = tac_scalar(bin, 1);
    tac_value weights = tac_select(tac_equal(bin, peak), one, tac_relu(tac_sub(one, slope)));
    return tac_cast(weights, dtype);
}

onnx_family tac_onnx_signals(void)
{
    static const onnx_operator rows[] = {
        {"BlackmanWindow", 1, op_blackman_window, {0}},
        {"DFT", 1, op_dft, {0}},
        {"HammingWindow", 1, op_hamming_window, {0}},
        {"HannWindow", 1, op_hann_window, {0}},
        {"MelWeightMatrix", 5, op_mel_weight_matrix, {0}},
        {"STFT", 2, tac_onnx_formula, {.formula = op_stft}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
