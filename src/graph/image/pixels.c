/* The caller's pixel buffers, as inputs and outputs of a graph. */
#include "graph/image/formats.h"

#include <stdio.h>
#include <string.h>

/* The name of a frame's second or third tensor. */
static const char *chroma_name(tac_graph *g, const char *name, const tac_layout_traits *layout,
                               int tensor)
{
    size_t capacity = strlen(name) + sizeof ".uv";
    char *full_name = tac_graph_take(g, capacity, 1);
    if (full_name)
        snprintf(full_name, capacity, "%s.%s", name,
                 layout->tensors == 2 ? "uv"
                 : tensor == 1        ? "u"
                                      : "v");
    return full_name;
}

static tac_dim chroma_size(tac_value image, const tac_layout_traits *layout, int axis)
{
    int shift = layout->chroma_shift[axis == TAC_ROWS];
    return tac_dim_div(image.graph, tac_dim_add(image.graph, tac_dim_of(image, axis), shift),
                       1 << shift);
}

static tac_value matrix_of(tac_graph *g, const float *rows, int count)
{
    return tac_constant(g, tac_tensor_wrap(rows, TAC_F32, TAC_SHAPE(count, 4)));
}

static tac_value from_yuv(tac_value luma, const char *name, const tac_pixel_format *format,
                          bool gray)
{
    tac_graph *g = luma.graph;
    const tac_layout_traits *layout = tac_traits_of_layout(format->layout);
    bool paired = layout->tensors == 2;
    tac_shape shape = TAC_SHAPE(chroma_size(luma, layout, TAC_ROWS),
                                chroma_size(luma, layout, TAC_COLUMNS), paired ? 2 : 1);
    tac_value first = tac_input(g, chroma_name(g, name, layout, 1), format->dtype, shape);
    tac_value u = paired ? tac_narrow(first, TAC_CHANNELS, layout->reversed, 1) : first;
    tac_value v = paired ? tac_narrow(first, TAC_CHANNELS, !layout->reversed, 1)
                         : tac_input(g, chroma_name(g, name, layout, 2), format->dtype, shape);

    tac_affine m = tac_yuv_to_rgb(format);
    const float level[] = {m.rows[0][0], 0, 0, -m.rows[0][0] * tac_rgb_to_yuv(format).rows[0][3]};
    tac_value matrix = gray ? matrix_of(g, level, 1) : matrix_of(g, m.rows[0], 3);
    tac_node node = {.op = TAC_OP_YUV, .shape = tac_shape_of(luma)};
    node.attrs.resize =
        (tac_resize_attrs){.axis_count = 2,
                           .axes = {1, 0},
                           .filter = TAC_RESIZE_NEAREST,
                           .gain = 1,
                           .chroma_shift = {layout->chroma_shift[0], layout->chroma_shift[1]}};
    return tac_emit(g, node, TAC_VALUES(luma, TAC_NONE, u, v, matrix));
}

static tac_value scaled(tac_value x, double factor)
{
    return factor == 1 ? x : tac_mul(x, tac_scalar(x, factor));
}

static tac_value to_levels(tac_value samples, double white)
{
    return scaled(tac_cast(samples, TAC_F32), 1 / white);
}

/* Picks the colours out of an image of layout `from`, in the order of `to`. */
static tac_value colours_of(tac_value image, const tac_layout_traits *from,
                            const tac_layout_traits *to)
{
    if (from->channels == 1)
        return to->channels == 1
                   ? image
                   : tac_broadcast(image, TAC_SHAPE(tac_dim_of(image, 0), tac_dim_of(image, 1), 3));
    tac_value colours = tac_narrow(image, TAC_CHANNELS, 0, 3);
    return from->reversed == to->reversed ? colours : tac_reverse(colours, TAC_AXES(TAC_CHANNELS));
}

/* Channels are picked from the samples, where that moves no data, before they become levels. */
static tac_value convert(tac_value samples, double white, tac_pixel_layout given,
                         tac_pixel_layout wanted)
{
    const tac_layout_traits *from = tac_traits_of_layout(given), *to = tac_traits_of_layout(wanted);
    if (from == to)
        return to_levels(samples, white);
    tac_value colours = to_levels(colours_of(samples, from, to), white);
    if (to->channels < 4)
        return to->channels == 1 ? tac_image_gray(colours) : colours;
    if (from->channels < 4)
        return tac_pad(colours, TAC_SHAPE(0, 0, 0), TAC_SHAPE(0, 0, 1),
                       TAC_OPTIONS(tac_pad_options, .value = tac_scalar(colours, 1)));
    tac_value alpha = to_levels(tac_narrow(samples, TAC_CHANNELS, 3, 1), white);
    return tac_concat(TAC_VALUES(colours, alpha), TAC_CHANNELS);
}

tac_value tac_image_input(tac_graph *g, const char *name, tac_dim width, tac_dim height,
                          const tac_pixel_format *format, tac_pixel_layout wanted)
{
    tac_enter_graph(g, "image_input");
    tac_pixel_format given;
    if (!tac_resolve_format(g, &given, format) ||
        !tac_check_range(g, "the layout wanted", wanted, 0, TAC_PIXELS_GRAY))
        return tac_leave(g, TAC_NONE);

    const tac_layout_traits *from = tac_traits_of_layout(given.layout);
    tac_value samples = tac_input(g, name, given.dtype, TAC_SHAPE(height, width, from->channels));
    if (!tac_ok(g) || from->tensors == 1)
        return tac_leave(g, convert(samples, tac_format_white(&given), given.layout, wanted));
    bool gray = wanted == TAC_PIXELS_GRAY;
    return tac_leave(g, convert(from_yuv(samples, name, &given, gray), 1,
                                gray ? TAC_PIXELS_GRAY : TAC_PIXELS_RGB, wanted));
}

/* The nearest samples to x, which counts the format's steps. */
static tac_value to_samples(tac_value x, const tac_pixel_format *format)
{
    double step = tac_format_step(format), white = tac_format_white(format);
    if (white == tac_white_of(format->dtype))
        return tac_round_to(x, format->dtype);
    tac_value steps = tac_min(tac_round(x), tac_scalar(x, white / step));
    return tac_cast(scaled(steps, step), format->dtype);
}

/* The colours that U and V are made of, which are OpenCV's: the first of 2 x 2 pixels, but the mean
 * of two. */
static tac_value chroma_colours(tac_value image, const tac_layout_traits *layout)
{
    if (layout->chroma_shift[1])
        return tac_slice(image, (tac_range[]){{0, 0, TAC_END, 2}, {1, 0, TAC_END, 2}}, 2);
    if (!layout->chroma_shift[0])
        return image;
    return tac_resize(image, TAC_AXES(TAC_COLUMNS),
                      TAC_SHAPE(chroma_size(image, layout, TAC_COLUMNS)),
                      TAC_OPTIONS(tac_resize_options, .scales = {0.5}));
}

static void output_yuv(const char *name, tac_value colours, const tac_pixel_format *format)
{
    tac_graph *g = colours.graph;
    const tac_layout_traits *layout = tac_traits_of_layout(format->layout);
    tac_affine m = tac_rgb_to_yuv(format), ordered;
    for (int row = 0; row < 3; row++)
        for (int i = 0; i < 4; i++)
            ordered.rows[row][i] =
                m.rows[layout->reversed && row ? 3 - row : row][i] / (float)tac_format_step(format);

    colours = tac_clip(colours, tac_scalar(colours, 0), tac_scalar(colours, 1));
    tac_value chroma = chroma_colours(colours, layout);
    for (int i = 0; i < layout->tensors && tac_ok(g); i++) {
        tac_value matrix = matrix_of(g, ordered.rows[i], i > 0 && layout->tensors == 2 ? 2 : 1);
        tac_value plane = to_samples(tac_image_transform(i ? chroma : colours, matrix), format);
        tac_output(i ? chroma_name(g, name, layout, i) : name, plane);
    }
}

void tac_image_output(const char *name, tac_value image, tac_pixel_layout given,
                      const tac_pixel_format *format)
{
    tac_graph *g = TAC_ENTER("image_output", image);
    tac_pixel_format wanted;
    if (tac_resolve_format(g, &wanted, format) &&
        tac_check_range(g, "the layout given", given, 0, TAC_PIXELS_GRAY) &&
        tac_check_type(image, TAC_FLOATS | 1 << TAC_U8 | 1 << TAC_U16) &&
        tac_check_rank(image, 3, 3) &&
        tac_check_size(image, 2, tac_traits_of_layout(given)->channels)) {
        double white = tac_white_of(tac_dtype_of(image));
        double steps = tac_format_white(&wanted) / tac_format_step(&wanted);
        if (tac_traits_of_layout(wanted.layout)->tensors > 1)
            output_yuv(name, convert(image, white, given, TAC_PIXELS_RGB), &wanted);
        else
            tac_output(name, to_samples(scaled(convert(image, white, given, wanted.layout), steps),
                                        &wanted));
    }
    tac_leave(g, image);
}
