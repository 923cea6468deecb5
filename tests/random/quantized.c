/* Quantised values and weights. With scales that are powers of two, whole chains of layers are
 * exact, ties included. With any others, each quantiser may be off by one code. */
#include "random/generator.h"

#include <math.h>

static tac_dtype pick_code_type(random_graph *r)
{
    return one_in(r, 2) ? TAC_U8 : TAC_I8;
}

/* Counted from the least code. */
static int64_t pick_zero(random_graph *r)
{
    return one_in(r, 3) ? 128 : one_in(r, 3) ? 255 * pick(r, 0, 1) : pick(r, 0, 255);
}

static double least_code(tac_dtype dtype)
{
    return dtype == TAC_I8 ? INT8_MIN : 0;
}

static bool has_real_scales(const random_graph *r, tac_dtype dtype)
{
    return r->uses_every_bit && dtype == TAC_F32;
}

/* A constant of numbers from `least` to `greatest`: whole ones, unless `real`. */
static tac_value numbers(random_graph *r, tac_dtype dtype, tac_shape shape, double least,
                         double greatest, bool real)
{
    guarded_tensor data = guarded_new(dtype, shape, NULL);
    for (int64_t i = tensor_count(&data.tensor); i-- > 0;)
        tensor_set(&data.tensor, i,
                   real ? least + (greatest - least) * fabsf(random_float(&r->random))
                        : (double)pick(r, (int64_t)least, (int64_t)greatest));
    tac_value constant = tac_constant(r->g, data.tensor);
    guarded_free(&data);
    return constant;
}

/* From half of 2 ^ -grain up to that. */
static tac_value scales(random_graph *r, tac_dtype dtype, tac_shape shape, int grain, bool real)
{
    tac_value steps = numbers(r, dtype, shape, 1, 2, real);
    return tac_mul(steps, tac_scalar(steps, ldexp(1, -grain - 1)));
}

/* One element, or one for each place along that axis. */
static tac_shape along(tac_shape shape, int axis)
{
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = i == axis && shape.dims[i] > 0 ? shape.dims[i] : 1;
    return axis < 0 ? TAC_SCALAR : shape;
}

sample random_quantized(random_graph *r, sample x)
{
    if (!is_float(x))
        return x;
    tac_dtype dtype = tac_dtype_of(x.value), code = pick_code_type(r);
    tac_shape shape =
        along(tac_shape_of(x.value), rank_of(x) && one_in(r, 8) ? pick_axis(r, x) : -1);
    bool real = has_real_scales(r, dtype), rounds_alike = x.error == 0 && !(real && one_in(r, 2));
    int grain = (int)(rounds_alike ? pick(r, 4, 6) : pick(r, 6, 8));
    tac_value scale = scales(r, dtype, shape, grain, real && !rounds_alike);
    double place = least_code(code) + (double)pick_zero(r), step = ldexp(1, -grain);
    tac_value zero = shape.rank && one_in(r, 2)
                         ? numbers(r, code, shape, least_code(code), least_code(code) + 255, false)
                         : numbers(r, code, TAC_SCALAR, place, place, false);
    tac_value codes = tac_quantize(x.value, scale, zero);
    if (!rounds_alike)
        return computed(tac_dequantize(codes, scale, zero), 255 * step, x.error + step, INEXACT, 1);

    /* The codes are certain, so a layer on them can be held to one code at any scale. */
    scale = real ? scales(r, dtype, shape, grain, true) : scale;
    return computed(tac_dequantize(codes, scale, zero), 255 * step, 0, real ? INEXACT : grain + 1,
                    1);
}

/* Codes of 4 bits, whose blocks lie along that axis. */
static tac_value in_blocks(random_graph *r, tac_dtype dtype, tac_shape shape, int axis, int grain)
{
    tac_dtype code = pick_code_type(r);
    double least = code == TAC_I8 ? -8 : 0;
    tac_shape grid = shape;
    grid.dims[axis] = shape.dims[axis] % 8 == 0 ? shape.dims[axis] / 8 : 1;
    tac_value codes = numbers(r, code, shape, least, least + 15, false);
    tac_value zero = numbers(r, code, one_in(r, 2) ? grid : TAC_SCALAR, least, least + 15, false);
    return tac_dequantize(codes, scales(r, dtype, grid, grain, has_real_scales(r, dtype)), zero);
}

sample quantized_weights(random_graph *r, tac_dtype dtype, tac_shape shape, int channel_axis,
                         int input_axis)
{
    enum { GRAIN = 6 };
    double count = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis] < 1)
            return new_constant(r, dtype, shape);
        count *= axis == channel_axis ? 1 : (double)shape.dims[axis];
    }
    bool real = has_real_scales(r, dtype);
    int grain = real ? INEXACT : GRAIN + 1;
    if (one_in(r, 4))
        return computed(in_blocks(r, dtype, shape, input_axis, GRAIN), ldexp(30, -GRAIN), 0, grain,
                        1);

    /* Weights as small as trained ones keep most results from saturating. */
    tac_dtype code = pick_code_type(r);
    double reach = fmax(floor(255 / sqrt(count) / 2), 9), least = least_code(code);
    double place = least + (double)(one_in(r, 2) ? 128 : pick_zero(r));
    tac_shape grid = along(shape, one_in(r, 3) ? -1 : channel_axis);
    double spread = one_in(r, 4) ? 2 : 0;
    tac_value zero = numbers(r, code, grid, fmax(place - spread, least),
                             fmin(place + spread, least + 255), false);
    tac_value codes = numbers(r, code, shape, fmax(place - reach, least),
                              fmin(place + reach, least + 255), false);
    return computed(tac_dequantize(codes, scales(r, dtype, grid, GRAIN, real), zero),
                    ldexp(reach + spread, -GRAIN), 0, grain, 1);
}
