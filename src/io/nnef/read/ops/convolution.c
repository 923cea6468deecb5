/* NNEF's convolutions, and its operations that scale the spatial axes by whole factors. */
#include "io/nnef/read/ops/window.h"

static bool check_ranks(const nnef_call *call, tac_value x, tac_value filter)
{
    int rank = nnef_rank(x);
    if (rank != nnef_rank(filter) || rank < 3 || rank > 2 + TAC_MAX_SPATIAL)
        tac_nnef_refuse(call,
                        "the input has rank %d and the filter %d, but they need one rank, "
                        "from 3 to %d",
                        rank, nnef_rank(filter), 2 + TAC_MAX_SPATIAL);
    return nnef_ok(call->reader->doc);
}

/* No groups means one for each channel. */
static int64_t groups_or(int64_t groups, tac_dim channels)
{
    return groups == 0 ? channels : groups;
}

static tac_value convolve(const nnef_call *call, tac_value x, tac_value filter, int64_t groups)
{
    if (!check_ranks(call, x, filter))
        return x;
    nnef_window window = tac_nnef_window(call, x, tac_shape_of(filter), 2);
    tac_conv_options options = {.size = sizeof options,
                                .groups = groups_or(groups, tac_dim_of(x, 1))};
    if (!tac_nnef_is_zero_padding(x.graph, &window))
        x = tac_nnef_apply_padding(x, &window, 0);
    for (int axis = 2; axis < window.size.rank; axis++) {
        options.stride[axis - 2] = window.stride.dims[axis];
        options.dilation[axis - 2] = window.dilation.dims[axis];
        options.pad_before[axis - 2] = window.before.dims[axis];
        options.pad_after[axis - 2] = window.after.dims[axis];
    }
    return tac_conv(x, filter, &options);
}

static tac_value deconvolve(const nnef_call *call, tac_value x, tac_value filter, int64_t groups)
{
    if (!check_ranks(call, x, filter))
        return x;
    tac_shape output = tac_nnef_extents(call, "output_shape");
    groups = groups_or(groups, output.rank > 1 ? output.dims[1] : tac_dim_of(x, 1));
    tac_value y = tac_nnef_conv_transpose(
        x, filter, groups, tac_nnef_reverse_window(call, x, tac_shape_of(filter), 2));
    if (output.rank > 1 && output.dims[1] != tac_dim_of(y, 1))
        return tac_nnef_refuse(call, "output_shape does not agree with the filter's channels");
    return y;
}

static tac_value conv(nnef_call *call)
{
    tac_value y = convolve(call, nnef_operand(call, 0), nnef_operand(call, 1),
                           nnef_integer_argument(call, "groups"));
    return tac_nnef_add_bias(y, nnef_operand(call, 2));
}

static tac_value deconv(nnef_call *call)
{
    tac_value y = deconvolve(call, nnef_operand(call, 0), nnef_operand(call, 1),
                             nnef_integer_argument(call, "groups"));
    return tac_nnef_add_bias(y, nnef_operand(call, 2));
}

static tac_conv_options pointwise(const nnef_call *call, tac_value x)
{
    int64_t groups = groups_or(nnef_integer_argument(call, "groups"), tac_dim_of(x, 1));
    return (tac_conv_options){
        .size = sizeof(tac_conv_options), .padding = TAC_PADDING_SAME_UPPER, .groups = groups};
}

static tac_value separable_conv(nnef_call *call)
{
    tac_value planes = convolve(call, nnef_operand(call, 0), nnef_operand(call, 1), 0);
    tac_conv_options options = pointwise(call, planes);
    tac_value y = tac_conv(planes, nnef_operand(call, 2), &options);
    return tac_nnef_add_bias(y, nnef_operand(call, 3));
}

static tac_value separable_deconv(nnef_call *call)
{
    tac_conv_options options = pointwise(call, nnef_operand(call, 0));
    tac_value planes = tac_conv_transpose(nnef_operand(call, 0), nnef_operand(call, 2), &options);
    tac_value y = deconvolve(call, planes, nnef_operand(call, 1), 0);
    return tac_nnef_add_bias(y, nnef_operand(call, 3));
}

static tac_shape factors_of(const nnef_call *call)
{
    tac_shape factors = tac_nnef_extents(call, "factor");
    int rank = nnef_rank(nnef_operand(call, 0));
    if (factors.rank == rank - 2)
        return factors;
    tac_nnef_refuse(call,
                    "factor has %d items, but needs one for each axis after the first two of "
                    "a tensor of rank %d",
                    factors.rank, rank);
    return TAC_SCALAR;
}

static tac_value nearest_downsample(nnef_call *call)
{
    tac_shape factors = factors_of(call);
    tac_range ranges[TAC_MAX_RANK] = {{0}};
    for (int i = 0; i < factors.rank; i++)
        ranges[i] = (tac_range){2 + i, 0, TAC_END, factors.dims[i]};
    return tac_slice(nnef_operand(call, 0), ranges, (size_t)factors.rank);
}

static tac_value area_downsample(nnef_call *call)
{
    tac_shape factors = factors_of(call);
    if (factors.rank > TAC_MAX_SPATIAL)
        return tac_nnef_refuse(call, "tactus takes at most %d factors", TAC_MAX_SPATIAL);
    tac_pool_options options = TAC_INIT(tac_pool_options);
    for (int i = 0; i < factors.rank; i++)
        options.window[i] = options.stride[i] = factors.dims[i];
    return tac_average_pool(nnef_operand(call, 0), &options);
}

static tac_value enlarge(tac_value x, tac_shape factors, const tac_resize_options *options)
{
    tac_axes axes = factors;
    for (int i = 0; i < factors.rank; i++) {
        axes.dims[i] = 2 + i;
        factors.dims[i] = tac_dim_mul(x.graph, tac_dim_of(x, 2 + i), factors.dims[i]);
    }
    return tac_resize(x, axes, factors, options);
}

static tac_value nearest_upsample(nnef_call *call)
{
    return enlarge(nnef_operand(call, 0), factors_of(call),
                   TAC_OPTIONS(tac_resize_options, .filter = TAC_RESIZE_NEAREST));
}

static tac_value multilinear_upsample(nnef_call *call)
{
    tac_value x = nnef_operand(call, 0);
    tac_shape factors = factors_of(call);
    const char *method = tac_nnef_argument(call, "method").text;
    tac_resize_options options = TAC_INIT(tac_resize_options);
    if (strcmp(method, "asymmetric") == 0)
        options.grid = TAC_GRID_ASYMMETRIC;
    else if (strcmp(method, "aligned") == 0)
        options.grid = TAC_GRID_ALIGN_CORNERS;
    else if (strcmp(method, "symmetric") != 0)
        return tac_nnef_refuse(
            call, "the method '%.40s' is not 'symmetric', 'asymmetric' or 'aligned'", method);

    /* tac_resize repeats the edge, as do 'reflect-even' and 'ignore' one element out. */
    nnef_window border = tac_nnef_unit_window(nnef_rank(x)), crop = border;
    tac_nnef_read_border(call, &border);
    if (options.grid == TAC_GRID_ALIGN_CORNERS || border.ignore_border ||
        border.border == TAC_PAD_EDGE || border.border == TAC_PAD_SYMMETRIC)
        return enlarge(x, factors, &options);

    for (int i = 0; i < factors.rank; i++) {
        border.before.dims[2 + i] = border.after.dims[2 + i] = 1;
        crop.before.dims[2 + i] = crop.after.dims[2 + i] = -factors.dims[i];
    }
    return tac_nnef_apply_padding(enlarge(tac_nnef_apply_padding(x, &border, 0), factors, &options),
                                  &crop, 0);
}

#define FILTER "input, filter, bias = 0.0"
#define TWO_FILTERS "input, plane_filter, point_filter, bias = 0.0"
#define GROUPS ", groups: integer = 1"
#define FACTOR "input, factor: integer[]"

const nnef_operation tac_nnef_convolution_operations[] = {
    {"conv", FILTER NNEF_WINDOW GROUPS, .build = conv},
    {"deconv", FILTER NNEF_REVERSE_WINDOW GROUPS, .build = deconv},
    {"separable_conv", TWO_FILTERS NNEF_WINDOW GROUPS, .build = separable_conv},
    {"separable_deconv", TWO_FILTERS NNEF_REVERSE_WINDOW GROUPS, .build = separable_deconv},
    {"nearest_downsample", FACTOR, .build = nearest_downsample},
    {"area_downsample", FACTOR, .build = area_downsample},
    {"nearest_upsample", FACTOR, .build = nearest_upsample},
    {"multilinear_upsample", FACTOR ", method: string = 'symmetric', border: string = 'replicate'",
     .build = multilinear_upsample},
    {.name = NULL},
};
