/* The Fourier transform, the complex numbers that it gives, and noise. */
#include "io/tflite/ops/call.h"

static tac_value rfft2d(tfl_call *c)
{
    tac_value x = tac_unsqueeze(tac_tfl_numbers(c, 0), TAC_AXES(-1));
    tac_shape lengths = tac_tfl_integers(c, 1, "lengths");
    int64_t height = tac_tfl_positive(c, lengths.rank == 2 ? lengths.dims[0] : 0, "height");
    int64_t width = tac_tfl_positive(c, lengths.dims[1], "width");
    x = tac_dft(x, -2, TAC_OPTIONS(tac_dft_options, .length = width, .one_sided = true));
    x = height == 1 ? tac_narrow(x, -3, 0, 1)
                    : tac_dft(x, -3, TAC_OPTIONS(tac_dft_options, .length = height));
    tac_tfl_set_value(c, 0, tac_tfl_from_elements(tac_tfl_output_tensor(c, 0), x));
    return (tac_value){0};
}

static tac_value part_of_complex(tfl_call *c)
{
    tfl_value z = tac_tfl_value(c, 0);
    if (!z.imaginary.graph)
        return tac_tfl_refuse(c, TAC_ERR_FORMAT, "its input must be complex");
    if (tfl_is(c, "COMPLEX_ABS"))
        return tac_sqrt(tac_add(tac_mul(z.data, z.data), tac_mul(z.imaginary, z.imaginary)));
    return tfl_is(c, "REAL") ? z.data : z.imaginary;
}

static tac_value noise(tfl_call *c)
{
    tac_value like = tfl_zeros(c, TAC_F32, tac_tfl_shape(c, 0, "shape"));
    uint64_t both = (uint64_t)tac_fb_integer(c->options, 0, 8, 0) * 0x9e3779b97f4a7c15U +
                    (uint64_t)tac_fb_integer(c->options, 1, 8, 0);
    uint32_t seed = (uint32_t)(both ^ both >> 32);
    return tfl_is(c, "RANDOM_UNIFORM") ? tac_uniform_noise(like, 0, 1, seed)
                                       : tac_normal_noise(like, 0, 1, seed);
}

const tfl_operator tac_tfl_signals[] = {
    {"COMPLEX_ABS", .build = part_of_complex},
    {"IMAG", .build = part_of_complex},
    {"RANDOM_STANDARD_NORMAL", .build = noise},
    {"RANDOM_UNIFORM", .build = noise},
    {"REAL", .build = part_of_complex},
    {"RFFT2D", .build = rfft2d},
    {.name = NULL},
};
