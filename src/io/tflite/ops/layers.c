/* Products, convolutions, pools and resizing.
 *
 * Float inputs stay floats under quantised weights, where LiteRT rounds them to 8 bits on each
 * call. So the options that say how it rounds, and how wide its sums are, have nothing to decide.
 */
#include "io/tflite/ops/call.h"

#include "base/numbers.h"

enum { PADDING, PADDING_SAME = 0, PADDING_VALID };

/* An integer bias counts products of codes, whatever scale it states. */
static tac_value bias_of(tfl_call *c, size_t bias, size_t x, size_t weights)
{
    if (!tac_tfl_has_input(c, bias))
        return (tac_value){0};
    tac_value data = tac_reshape(tac_tfl_stored(c, bias), TAC_SHAPE(-1));
    tac_value x_scale = tac_tfl_input_quantization(c, x).scale;
    tac_value weight_scale = tac_tfl_input_quantization(c, weights).scale;
    if (!tac_is_integer(tac_dtype_of(data)) || !x_scale.graph || !weight_scale.graph)
        return tac_reshape(tac_tfl_numbers(c, bias), TAC_SHAPE(-1));
    tac_value scale = tac_reshape(tac_mul(x_scale, weight_scale), TAC_SHAPE(-1));
    return tac_dequantize(data, scale, (tac_value){0});
}

static tac_value fully_connected(tfl_call *c)
{
    enum { ACTIVATION, WEIGHTS_FORMAT, KEEPS_RANK };
    if (fb_byte(c->options, WEIGHTS_FORMAT))
        return tac_tfl_refuse(c, TAC_ERR_UNSUPPORTED, "its weights are shuffled for one processor");
    tac_value x = tac_tfl_numbers(c, 0), weights = tac_tfl_weights(c, 1, 0);
    if (!fb_byte(c->options, KEEPS_RANK))
        x = tac_reshape(x, TAC_SHAPE(-1, tac_dim_of(weights, -1)));
    return tac_tfl_clamp(c, fb_byte(c->options, ACTIVATION),
                         tac_linear(x, weights, bias_of(c, 2, 0, 1)));
}

static tac_value batch_matmul(tfl_call *c)
{
    tac_value sides[] = {tac_tfl_numbers(c, 0), tac_tfl_numbers(c, 1)};
    for (int i = 0; i < 2; i++)
        if (fb_byte(c->options, i))
            sides[i] = tac_swap_last_axes(sides[i]);
    if (tac_is_integer(tac_dtype_of(sides[0])))
        for (int i = 0; i < 2; i++)
            sides[i] = tac_cast(sides[i], tac_tfl_output_tensor(c, 0)->type->dtype);
    return tac_matmul(sides[0], sides[1]);
}

static tac_padding padding_of(const tfl_call *c)
{
    int padding = fb_byte(c->options, PADDING);
    if (padding > PADDING_VALID)
        tac_tfl_refuse(c, TAC_ERR_FORMAT, "its padding is neither SAME nor VALID");
    return padding == PADDING_SAME ? TAC_PADDING_SAME_UPPER : TAC_PADDING_EXPLICIT;
}

/* Options list the depth if there is one, then the width, then the height. */
static void read_axes(const tfl_call *c, int field, int count, int otherwise, const char *what,
                      int64_t *numbers)
{
    for (int axis = 0; axis < count; axis++) {
        int place = axis < count - 2 ? axis : 2 * count - 3 - axis;
        numbers[axis] =
            tac_tfl_positive(c, tac_fb_integer(c->options, field + place, 4, otherwise), what);
    }
}

/* After the padding come the strides, any depth multiplier, the activation and the dilations. */
static tac_conv_options conv_options(const tfl_call *c, int spatial, int *activation)
{
    tac_conv_options options = {sizeof options, .padding = padding_of(c),
                                .layout = TAC_CHANNELS_LAST};
    int field = 1 + spatial + tfl_is(c, "DEPTHWISE_CONV_2D");
    read_axes(c, 1, spatial, 0, "stride", options.stride);
    *activation = fb_byte(c->options, field);
    if (!tfl_is(c, "TRANSPOSE_CONV"))
        read_axes(c, field + 1, spatial, 1, "dilation", options.dilation);
    return options;
}

/* The filter's shape decides the groups, and the depth multiplier, as in LiteRT. */
static tac_value conv(tfl_call *c)
{
    int spatial = tfl_is(c, "CONV_3D") ? 3 : 2, activation;
    tac_value x = tac_tfl_numbers(c, 0), filter = tac_tfl_weights(c, 1, 0);
    tac_conv_options options = conv_options(c, spatial, &activation);
    if (!tac_tfl_has_rank(c, x, spatial + 2, spatial + 2))
        return x;
    options.bias = bias_of(c, 2, 0, 1);
    int inputs_axis = tfl_is(c, "DEPTHWISE_CONV_2D") ? 0 : 3;
    options.filter_layout = spatial == 3  ? TAC_FILTER_XIO
                            : inputs_axis ? TAC_FILTER_OXI
                                          : TAC_FILTER_IXO;
    tac_dim channels = tac_dim_of(x, -1), per_group = tac_dim_of(filter, inputs_axis);
    if (!tac_dim_is_fixed(channels))
        channels = tac_tfl_stored_shape(c->reader, tac_tfl_input_tensor(c, 0)).dims[spatial + 1];
    options.groups = channels > 0 && per_group > 0 ? channels / per_group : 1;
    return tac_tfl_clamp(c, activation, tac_conv(x, filter, &options));
}

static tac_value conv_transpose(tfl_call *c)
{
    enum { SHAPE, FILTER, X, BIAS };
    int spatial = tfl_is(c, "CONV_3D_TRANSPOSE") ? 3 : 2, activation;
    tac_value x = tac_tfl_numbers(c, X), filter = tac_tfl_weights(c, FILTER, X);
    tac_conv_options options = conv_options(c, spatial, &activation);
    tac_shape shape = tac_tfl_shape(c, SHAPE, "output's shape");
    if (shape.rank != spatial + 2 || tfl_rank(x) != shape.rank)
        return tac_tfl_refuse(c, TAC_ERR_SHAPE, "its input and output must have rank %d",
                              spatial + 2);
    options.bias = bias_of(c, BIAS, X, FILTER);
    options.filter_layout = spatial == 3 ? TAC_FILTER_XOI : TAC_FILTER_OXI;

    /* The padding is that of the convolution from the output back to the input. */
    tac_graph *g = c->g;
    for (int i = 0; i < spatial; i++) {
        tac_dim size = options.output_size[i] = shape.dims[1 + i], stride = options.stride[i];
        tac_dim taps = tac_dim_of(filter, spatial == 3 ? i : 1 + i);
        tac_dim reach = tac_dim_mul(g, tac_dim_sub(g, taps, 1), tac_max64(options.dilation[i], 1));
        tac_dim last = tac_dim_sub(g, size, 1),
                left = tac_dim_sub(g, last, tac_dim_mul(g, tac_dim_div(g, last, stride), stride));
        if (options.padding == TAC_PADDING_SAME_UPPER)
            options.pad_before[i] =
                tac_dim_div(g, tac_dim_max(g, tac_dim_sub(g, reach, left), 0), 2);
    }
    options.padding = TAC_PADDING_EXPLICIT;
    return tac_tfl_clamp(c, activation, tac_conv_transpose(x, filter, &options));
}

static tac_value root_mean_square_pool(tac_value x, const tac_pool_options *options)
{
    return tac_sqrt(tac_average_pool(tac_mul(x, x), options));
}

static tac_value pool(tfl_call *c)
{
    enum { STRIDES = 1, WINDOW = 3, ACTIVATION = 5 };
    tac_value x = tac_tfl_numbers(c, 0);
    tac_pool_options options = {sizeof options, .padding = padding_of(c),
                                .layout = TAC_CHANNELS_LAST};
    read_axes(c, STRIDES, 2, 0, "stride", options.stride);
    read_axes(c, WINDOW, 2, 0, "window", options.window);
    if (!tac_tfl_has_rank(c, x, 4, 4))
        return x;
    return tac_tfl_clamp(c, fb_byte(c->options, ACTIVATION), c->code->operator->pool(x, &options));
}

static tac_value resize(tfl_call *c)
{
    bool nearest = tfl_is(c, "RESIZE_NEAREST_NEIGHBOR");
    int first = nearest ? 0 : 2;
    bool corners = fb_byte(c->options, first), centres = fb_byte(c->options, first + 1);
    if (corners && centres)
        return tac_tfl_refuse(c, TAC_ERR_FORMAT, "it aligns both corners and pixel centres");
    tac_value x = nearest ? tac_tfl_stored(c, 0) : tac_tfl_numbers(c, 0);
    tac_resize_options options = {.size = sizeof options,
                                  .filter = nearest ? TAC_RESIZE_NEAREST : TAC_RESIZE_LINEAR,
                                  .grid = corners   ? TAC_GRID_ALIGN_CORNERS
                                          : centres ? TAC_GRID_HALF_PIXEL
                                                    : TAC_GRID_ASYMMETRIC,
                                  .rounding =
                                      corners || centres ? TAC_NEAREST_HALF_UP : TAC_NEAREST_FLOOR};
    return tac_resize(x, TAC_AXES(1, 2), tac_tfl_shape(c, 1, "size"), &options);
}

const tfl_operator tac_tfl_layers[] = {
    {"AVERAGE_POOL_2D", pool, .pool = tac_average_pool},
    {"BATCH_MATMUL", .build = batch_matmul},
    {"CONV_2D", .build = conv},
    {"CONV_3D", .build = conv},
    {"CONV_3D_TRANSPOSE", .build = conv_transpose},
    {"DEPTHWISE_CONV_2D", .build = conv},
    {"FULLY_CONNECTED", .build = fully_connected},
    {"L2_POOL_2D", pool, .pool = root_mean_square_pool},
    {"MAX_POOL_2D", pool, .pool = tac_max_pool},
    {"RESIZE_BILINEAR", .build = resize},
    {"RESIZE_NEAREST_NEIGHBOR", .build = resize},
    {"TRANSPOSE_CONV", .build = conv_transpose},
    {.name = NULL},
};
