/* The caller's pixel buffers, as inputs of a graph and as arguments of a call. */
#include "base/options.h"
#include "graph/image/image.h"

#include <stdio.h>

/* Keeps every product of a size and a stride far from overflow. */
#define LARGEST_EXTENT ((int64_t)1 << 30)

static const struct layout {
    int planes, channels; /* The channels are those of the first plane. */
    bool blue_first;
} layouts[] = {
    [TAC_PIXELS_RGB] = {1, 3, false},  [TAC_PIXELS_BGR] = {1, 3, true},
    [TAC_PIXELS_RGBA] = {1, 4, false}, [TAC_PIXELS_BGRA] = {1, 4, true},
    [TAC_PIXELS_GRAY] = {1, 1, false}, [TAC_PIXELS_NV12] = {2, 1, false},
    [TAC_PIXELS_NV21] = {2, 1, false}, [TAC_PIXELS_I420] = {3, 1, false},
};

static bool is_sample_type(tac_dtype dtype)
{
    return dtype == TAC_U8 || dtype == TAC_U16 || dtype == TAC_F16 || dtype == TAC_F32;
}

static int chroma_channels(const struct layout *layout)
{
    return layout->planes == 2 ? 2 : 1;
}

/* A sample's level is (sample - zero) * gain: 0 to 1 for Y, and -0.5 to 0.5 for U and V. */
typedef struct yuv_levels {
    double luma_zero, luma_gain, chroma_zero, chroma_gain;
} yuv_levels;

static yuv_levels levels_of(const tac_pixel_format *format)
{
    /* The standards count in 8-bit codes, which deeper samples extend with low bits. */
    double white = tac_white_of(format->dtype);
    double code = format->dtype == TAC_U16 ? 256 : white / 255;
    if (format->range == TAC_YUV_FULL)
        return (yuv_levels){0, 1 / white, 128 * code, 1 / white};
    return (yuv_levels){16 * code, 1 / (219 * code), 128 * code, 1 / (224 * code)};
}

/* The rows of a yuv node's matrix, for red, green and blue. */
static tac_value colour_matrix(tac_graph *g, const tac_pixel_format *format)
{
    double red = format->matrix == TAC_YUV_BT709 ? 0.2126 : 0.299;
    double blue = format->matrix == TAC_YUV_BT709 ? 0.0722 : 0.114;
    double green = 1 - red - blue, v_in_red = 2 * (1 - red), u_in_blue = 2 * (1 - blue);
    const double chroma[3][2] = {
        {0, v_in_red}, {-u_in_blue * blue / green, -v_in_red * red / green}, {u_in_blue, 0}};

    yuv_levels levels = levels_of(format);
    float matrix[3][4];
    for (int row = 0; row < 3; row++) {
        double u = chroma[row][0] * levels.chroma_gain, v = chroma[row][1] * levels.chroma_gain;
        matrix[row][0] = (float)levels.luma_gain;
        matrix[row][1] = (float)u;
        matrix[row][2] = (float)v;
        matrix[row][3] =
            (float)(-levels.luma_zero * levels.luma_gain - (u + v) * levels.chroma_zero);
    }
    return tac_constant(g, tac_tensor_wrap(matrix, TAC_F32, TAC_SHAPE(3, 4)));
}

static tac_value chroma_input(tac_value luma, const char *name, const char *suffix, int channels)
{
    tac_graph *g = luma.graph;
    size_t capacity = strlen(name) + strlen(suffix) + 1;
    char *full_name = tac_graph_take(g, capacity, 1);
    if (!full_name)
        return luma;
    snprintf(full_name, capacity, "%s%s", name, suffix);
    tac_dim rows = tac_dim_div(g, tac_dim_add(g, tac_dim_of(luma, 0), 1), 2);
    tac_dim columns = tac_dim_div(g, tac_dim_add(g, tac_dim_of(luma, 1), 1), 2);
    return tac_input(g, full_name, tac_dtype_of(luma), TAC_SHAPE(rows, columns, channels));
}

static tac_value from_yuv(tac_value luma, const char *name, const tac_pixel_format *format,
                          tac_pixel_layout wanted)
{
    tac_graph *g = luma.graph;
    tac_value u, v;
    if (format->layout == TAC_PIXELS_I420) {
        u = chroma_input(luma, name, ".u", 1);
        v = chroma_input(luma, name, ".v", 1);
    } else {
        tac_value pairs = chroma_input(luma, name, ".uv", 2);
        u = tac_narrow(pairs, TAC_CHANNELS, format->layout == TAC_PIXELS_NV21, 1);
        v = tac_narrow(pairs, TAC_CHANNELS, format->layout == TAC_PIXELS_NV12, 1);
    }

    tac_value matrix = colour_matrix(g, format);
    if (wanted == TAC_PIXELS_GRAY) {
        yuv_levels levels = levels_of(format);
        float row[4] = {(float)levels.luma_gain, 0, 0,
                        (float)(-levels.luma_zero * levels.luma_gain)};
        matrix = tac_constant(g, tac_tensor_wrap(row, TAC_F32, TAC_SHAPE(1, 4)));
    }
    tac_node node = {.op = TAC_OP_YUV, .shape = tac_shape_of(luma)};
    node.attrs.resize = (tac_resize_attrs){
        .axis_count = 2, .axes = {1, 0}, .filter = TAC_RESIZE_NEAREST, .gain = 1};
    return tac_emit(g, node, TAC_VALUES(luma, TAC_NONE, u, v, matrix));
}

static tac_value to_levels(tac_value samples)
{
    double white = tac_white_of(tac_dtype_of(samples));
    tac_value levels = tac_cast(samples, TAC_F32);
    return white == 1 ? levels : tac_mul(levels, tac_scalar(levels, 1 / white));
}

/* x, broadcast to an image of the size of `image`. */
static tac_value broadcast_to_image(tac_value x, tac_value image, tac_dim channels)
{
    return tac_broadcast(x, TAC_SHAPE(tac_dim_of(image, 0), tac_dim_of(image, 1), channels));
}

/* Picks the colours out of an image of layout `from`, in the order of `to`. */
static tac_value colours_of(tac_value image, const struct layout *from, const struct layout *to)
{
    if (from->channels == 1)
        return to->channels == 1 ? image : broadcast_to_image(image, image, 3);
    tac_value colours = tac_narrow(image, TAC_CHANNELS, 0, 3);
    return from->blue_first == to->blue_first ? colours
                                              : tac_reverse(colours, TAC_AXES(TAC_CHANNELS));
}

/* Channels are picked from the samples, where that moves no data, before they become levels. */
static tac_value convert(tac_value samples, const struct layout *from, const struct layout *to)
{
    if (from == to)
        return to_levels(samples);
    tac_value colours = to_levels(colours_of(samples, from, to));
    if (to->channels < 4)
        return to->channels == 1 ? tac_image_gray(colours) : colours;
    tac_value alpha = from->channels == 4 ? to_levels(tac_narrow(samples, TAC_CHANNELS, 3, 1))
                                          : broadcast_to_image(tac_scalar(colours, 1), samples, 1);
    return tac_concat(TAC_VALUES(colours, alpha), TAC_CHANNELS);
}

static bool resolve_format(tac_graph *g, tac_pixel_format *format, const tac_pixel_format *given)
{
    if (!tac_resolve_options(g, format, sizeof *format, given))
        return false;
    format->dtype = format->dtype ? format->dtype : TAC_U8;
    if (!is_sample_type(format->dtype))
        tac_refuse(g, TAC_ERR_TYPE, "the samples are %s; they must be u8, u16, f16 or f32.",
                   tac_dtype_name(format->dtype));
    return tac_check_range(g, "the layout", format->layout, 0, TAC_PIXELS_I420) &&
           tac_check_range(g, "the matrix", format->matrix, 0, TAC_YUV_BT709) &&
           tac_check_range(g, "the range", format->range, 0, TAC_YUV_FULL);
}

tac_value tac_image_input(tac_graph *g, const char *name, tac_dim width, tac_dim height,
                          const tac_pixel_format *format, tac_pixel_layout wanted)
{
    tac_enter_graph(g, "image_input");
    tac_pixel_format given;
    if (!resolve_format(g, &given, format) ||
        !tac_check_range(g, "the layout wanted", wanted, 0, TAC_PIXELS_GRAY))
        return tac_leave(g, TAC_NONE);

    const struct layout *from = &layouts[given.layout];
    tac_value samples = tac_input(g, name, given.dtype, TAC_SHAPE(height, width, from->channels));
    if (tac_ok(g) && from->planes > 1) {
        samples = from_yuv(samples, name, &given, wanted);
        from = &layouts[wanted == TAC_PIXELS_GRAY ? TAC_PIXELS_GRAY : TAC_PIXELS_RGB];
    }
    return tac_leave(g, convert(samples, from, &layouts[wanted]));
}

/* The bytes from row to row in a plane whose rows are `row` bytes long. */
static int64_t stride_of(const tac_pixels *frame, const struct layout *layout, int plane,
                         int64_t row, int64_t sample)
{
    int64_t first = frame->strides[0];
    if (frame->strides[plane] || !first)
        return frame->strides[plane] ? frame->strides[plane] : row;
    if (plane == 2 && frame->strides[1])
        return frame->strides[1];
    int64_t length = first < 0 ? -first : first;
    if (layout->planes == 3)
        length = (length / sample + 1) / 2 * sample;
    length = length > row ? length : row; /* An odd width rounds a row of pairs up. */
    return first < 0 ? -length : length;
}

size_t tac_image_wrap(tac_tensor *args, const tac_pixels *frame, const tac_pixel_format *format)
    TAC_RT
{
    tac_pixel_format given;
    if (!args || !frame || !tac_read_options(&given, sizeof given, format))
        return 0;
    tac_dtype dtype = given.dtype ? given.dtype : TAC_U8;
    if (!is_sample_type(dtype) || (size_t)given.layout >= TAC_COUNT(layouts) || frame->width < 0 ||
        frame->height < 0 || frame->width > LARGEST_EXTENT || frame->height > LARGEST_EXTENT)
        return 0;

    const struct layout *layout = &layouts[given.layout];
    int64_t sample = (int64_t)tac_dtype_size(dtype);
    tac_shape shape = TAC_SHAPE(frame->height, frame->width, layout->channels);
    const char *start = NULL;
    for (int plane = 0; plane < layout->planes; plane++) {
        int64_t row = shape.dims[1] * shape.dims[2] * sample;
        int64_t stride = stride_of(frame, layout, plane, row, sample);
        if (stride % sample || (stride < row && stride > -row) || stride > LARGEST_EXTENT ||
            stride < -LARGEST_EXTENT)
            return 0;
        start = frame->planes[plane] ? frame->planes[plane] : start;
        args[plane] = tac_tensor_wrap_strided(start, dtype, shape,
                                              TAC_SHAPE(stride / sample, shape.dims[2], 1));
        if (start && plane + 1 < layout->planes && !frame->planes[plane + 1])
            start += stride * shape.dims[0];
        shape = TAC_SHAPE((frame->height + 1) / 2, (frame->width + 1) / 2, chroma_channels(layout));
    }
    return (size_t)layout->planes;
}
