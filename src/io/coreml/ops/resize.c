/* MIL's operations that resize the last axes. */
#include "io/common/sizes.h"
#include "io/coreml/ops/operations.h"

#include <math.h>

static tac_value resize_last(tac_value x, tac_shape sizes, bool nearest, tac_resize_grid grid)
{
    tac_axes axes = sizes;
    for (int i = 0; i < axes.rank; i++)
        axes.dims[i] = i - axes.rank;
    tac_resize_options options = {.size = sizeof options,
                                  .filter = nearest ? TAC_RESIZE_NEAREST : TAC_RESIZE_LINEAR,
                                  .grid = grid,
                                  .rounding = grid == TAC_GRID_ASYMMETRIC ? TAC_NEAREST_FLOOR
                                                                          : TAC_NEAREST_HALF_UP};
    return tac_resize(x, axes, sizes, &options);
}

typedef struct fraction {
    int64_t numerator, denominator;
} fraction;

/* The fraction that a factor was rounded from: the first convergent of its continued fraction that
 * rounds to it. As an f32, 0.7 is a little less than 7/10, and would take 10 to 6. */
static fraction unrounded(float factor)
{
    fraction earlier = {0, 1}, latest = {1, 0};
    double dividend = factor, divisor = 1;
    while (divisor > 0) {
        double remainder = fmod(dividend, divisor);
        int64_t quotient = llround((dividend - remainder) / divisor);
        fraction next = {quotient * latest.numerator + earlier.numerator,
                         quotient * latest.denominator + earlier.denominator};
        earlier = latest;
        latest = next;
        if ((float)((double)next.numerator / (double)next.denominator) == factor)
            break;
        dividend = divisor;
        divisor = remainder;
    }
    return latest;
}

/* The converter worked out a fixed size before it rounded the factor, so its word comes first. */
static tac_dim scaled_size(const mil_call *call, tac_value x, int axis, const char *name)
{
    float factor = tac_mil_number(call, name, 1);
    tac_shape declared = tac_mil_declared(call).shape;
    if (declared.rank >= 2 && declared.dims[declared.rank + axis] != TAC_ANY)
        return declared.dims[declared.rank + axis];
    if (!(factor > 0x1p-16F && factor < 0x1p16F)) {
        tac_mil_refuse(call, TAC_ERR_FORMAT, "its %s must be between 1/65536 and 65536", name);
        return 0;
    }
    fraction scale = unrounded(factor);
    return tac_dim_div(x.graph, tac_dim_mul(x.graph, tac_dim_of(x, axis), scale.numerator),
                       scale.denominator);
}

static tac_value upsample(mil_call *call)
{
    tac_value x = mil_x(call);
    tac_dim height = scaled_size(call, x, -2, "scale_factor_height");
    tac_shape sizes = TAC_SHAPE(height, scaled_size(call, x, -1, "scale_factor_width"));
    if (mil_is(call, "upsample_nearest_neighbor"))
        return resize_last(x, sizes, true, TAC_GRID_ASYMMETRIC);
    bool corners = tac_mil_integer(call, "align_corners", true);
    bool centres = tac_mil_integer(call, "half_pixel_centers", !corners);
    if (corners && centres)
        return tac_mil_refuse(call, TAC_ERR_FORMAT, "it aligns both corners and pixel centres");
    if (corners)
        return resize_last(x, sizes, false, TAC_GRID_ALIGN_CORNERS);
    return resize_last(x, sizes, false, centres ? TAC_GRID_HALF_PIXEL : TAC_GRID_ASYMMETRIC);
}

static tac_value sample(const mil_call *call, tac_value x, tac_shape sizes, bool nearest)
{
    enum { DEFAULT, UNALIGN, STRICT_ALIGN, ALIGN };
    int mode = tac_mil_choice(
        call, "sampling_mode",
        MIL_CHOICES("default", "unalign_corners", "strict_align_corners", "align_corners"),
        DEFAULT);
    if (mode == DEFAULT || mode == UNALIGN)
        return resize_last(x, sizes, nearest,
                           mode == DEFAULT ? TAC_GRID_ASYMMETRIC : TAC_GRID_HALF_PIXEL);

    /* ALIGN takes a lone output from the middle of its axis, as the half-pixel grid does. */
    tac_graph *g = x.graph;
    tac_shape middles = sizes;
    bool lone = false;
    for (int i = 0; i < sizes.rank; i++) {
        tac_dim size = sizes.dims[i], given = tac_dim_of(x, i - sizes.rank);
        tac_dim several = tac_dim_min(g, tac_dim_sub(g, size, 1), 1);
        if (mode == ALIGN && !tac_dim_is_fixed(sizes.dims[i]))
            tac_dim_require(x.graph, 2, sizes.dims[i],
                            "ALIGN_CORNERS resizes to a size of 1 only if that size is fixed");
        lone = lone || several != 1;
        middles.dims[i] = several == 1 ? given : tac_dim_max(g, tac_dim_mul(g, given, several), 1);
    }
    if (mode == ALIGN && lone)
        x = resize_last(x, middles, nearest, TAC_GRID_HALF_PIXEL);
    return resize_last(x, sizes, nearest, TAC_GRID_ALIGN_CORNERS);
}

static tac_value resize_to_target(mil_call *call)
{
    tac_value x = mil_x(call);
    tac_shape height = tac_mil_shape(call, "target_size_height");
    tac_shape width = tac_mil_shape(call, "target_size_width");
    tac_shape sizes = TAC_SHAPE(height.rank ? height.dims[0] : 1, width.rank ? width.dims[0] : 1);
    if (mil_is(call, "resize_nearest_neighbor"))
        return resize_last(x, sizes, true, TAC_GRID_HALF_PIXEL);
    return sample(call, x, sizes, false);
}

static tac_value resize(mil_call *call)
{
    tac_value x = mil_x(call);
    tac_shape given = tac_mil_shape(call, "shape");
    tac_shape sizes = {.rank = tac_mil_integer(call, "resized_dims", 0)};
    if (sizes.rank < 0 || sizes.rank > given.rank)
        return tac_mil_refuse(call, TAC_ERR_FORMAT, "resized_dims is more than its shape has");
    for (int i = 0; i < sizes.rank; i++) {
        tac_dim size = given.dims[given.rank - sizes.rank + i];
        sizes.dims[i] = tac_size_or_copy(x.graph, size, tac_dim_of(x, i - sizes.rank));
    }
    return sample(
        call, x, sizes,
        tac_mil_choice(call, "interpolation_mode", MIL_CHOICES("linear", "nearest_neighbor"), 0));
}

const mil_operation tac_mil_resize_operations[] = {
    {"upsample_nearest_neighbor", .build = upsample},
    {"upsample_bilinear", .build = upsample},
    {"resize_nearest_neighbor", .build = resize_to_target},
    {"resize_bilinear", .build = resize_to_target},
    {"resize", .build = resize},
    {.type = NULL},
};
