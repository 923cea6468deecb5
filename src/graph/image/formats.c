#include "graph/image/formats.h"

#include "base/options.h"

/* Keeps every product of a size and a stride far from overflow. */
#define LARGEST_EXTENT ((int64_t)1 << 30)

static const tac_layout_traits layouts[] = {
    [TAC_PIXELS_RGB] = {1, .channels = 3},
    [TAC_PIXELS_BGR] = {1, .channels = 3, .reversed = true},
    [TAC_PIXELS_RGBA] = {1, .channels = 4},
    [TAC_PIXELS_BGRA] = {1, .channels = 4, .reversed = true},
    [TAC_PIXELS_GRAY] = {1, .channels = 1},
    [TAC_PIXELS_NV12] = {2, .channels = 1, .chroma_shift = {1, 1}},
    [TAC_PIXELS_NV21] = {2, .channels = 1, .chroma_shift = {1, 1}, .reversed = true},
    [TAC_PIXELS_I420] = {3, .channels = 1, .chroma_shift = {1, 1}},
    [TAC_PIXELS_YUYV] = {3, .channels = 1, .chroma_shift = {1, 0}, .packed = true,
                         .offsets = {0, 1, 3}},
    [TAC_PIXELS_UYVY] = {3, .channels = 1, .chroma_shift = {1, 0}, .packed = true,
                         .offsets = {1, 0, 2}},
    [TAC_PIXELS_YVYU] = {3, .channels = 1, .chroma_shift = {1, 0}, .packed = true,
                         .offsets = {0, 3, 1}},
    [TAC_PIXELS_NV16] = {2, .channels = 1, .chroma_shift = {1, 0}},
    [TAC_PIXELS_I422] = {3, .channels = 1, .chroma_shift = {1, 0}},
    [TAC_PIXELS_I444] = {3, .channels = 1, .chroma_shift = {0, 0}},
};

/* The shares of red and of blue in luma. */
static const double luma_shares[][2] = {
    [TAC_YUV_BT601] = {0.299, 0.114},
    [TAC_YUV_BT709] = {0.2126, 0.0722},
    [TAC_YUV_BT2020] = {0.2627, 0.0593},
};

const tac_layout_traits *tac_traits_of_layout(tac_pixel_layout layout) TAC_RT
{
    return &layouts[layout];
}

static tac_dtype sample_type(const tac_pixel_format *format)
{
    return format->dtype ? format->dtype : format->bits > 8 ? TAC_U16 : TAC_U8;
}

static bool is_sample_type(tac_dtype dtype)
{
    return dtype == TAC_U8 || dtype == TAC_U16 || dtype == TAC_F16 || dtype == TAC_F32;
}

static int whole_bits(tac_dtype dtype)
{
    return dtype == TAC_U8 ? 8 : dtype == TAC_U16 ? 16 : 0;
}

static bool has_valid_bits(const tac_pixel_format *format)
{
    return !format->bits || (format->bits >= 8 && format->bits <= whole_bits(sample_type(format)));
}

bool tac_resolve_format(tac_graph *g, tac_pixel_format *format, const tac_pixel_format *given)
{
    if (!tac_resolve_options(g, format, sizeof *format, given))
        return false;
    format->dtype = sample_type(format);
    if (!is_sample_type(format->dtype))
        tac_refuse(g, TAC_ERR_TYPE, "the samples are %s; they must be u8, u16, f16 or f32.",
                   tac_dtype_name(format->dtype));
    else if (!has_valid_bits(format))
        tac_refuse(g, TAC_ERR_ARGUMENT,
                   "the samples are %s, with %d bits; u8 has 8, u16 from 8 to 16, and floats 0.",
                   tac_dtype_name(format->dtype), format->bits);
    format->bits = format->bits ? format->bits : whole_bits(format->dtype);
    return tac_check_range(g, "the layout", format->layout, 0, TAC_COUNT(layouts) - 1) &&
           tac_check_range(g, "the matrix", format->matrix, 0, TAC_COUNT(luma_shares) - 1) &&
           tac_check_range(g, "the range", format->range, 0, TAC_YUV_FULL) &&
           tac_check_range(g, "the alignment", format->alignment, 0, TAC_HIGH_BITS);
}

double tac_format_step(const tac_pixel_format *format)
{
    return format->alignment == TAC_HIGH_BITS ? 1 << (whole_bits(format->dtype) - format->bits) : 1;
}

double tac_format_white(const tac_pixel_format *format)
{
    return format->bits ? ((1 << format->bits) - 1) * tac_format_step(format) : 1;
}

/* A sample is zero + span * level, where Y runs from 0 to 1, and U and V from -0.5 to 0.5. */
typedef struct yuv_levels {
    double luma_zero, luma_span, chroma_zero, chroma_span;
} yuv_levels;

static yuv_levels levels_of(const tac_pixel_format *format)
{
    /* The standards count in 8-bit codes, which deeper samples extend with low bits. */
    double code = format->bits ? (1 << (format->bits - 8)) * tac_format_step(format) : 1.0 / 255;
    double white = tac_format_white(format);
    if (format->range == TAC_YUV_FULL)
        return (yuv_levels){0, white, 128 * code, white};
    return (yuv_levels){16 * code, 219 * code, 128 * code, 224 * code};
}

tac_affine tac_yuv_to_rgb(const tac_pixel_format *format)
{
    double red = luma_shares[format->matrix][0], blue = luma_shares[format->matrix][1];
    double green = 1 - red - blue, v_in_red = 2 * (1 - red), u_in_blue = 2 * (1 - blue);
    const double chroma[3][2] = {
        {0, v_in_red}, {-u_in_blue * blue / green, -v_in_red * red / green}, {u_in_blue, 0}};

    yuv_levels levels = levels_of(format);
    tac_affine m;
    for (int i = 0; i < 3; i++) {
        double u = chroma[i][0] / levels.chroma_span, v = chroma[i][1] / levels.chroma_span;
        m.rows[i][0] = (float)(1 / levels.luma_span);
        m.rows[i][1] = (float)u;
        m.rows[i][2] = (float)v;
        m.rows[i][3] = (float)(-levels.luma_zero / levels.luma_span - (u + v) * levels.chroma_zero);
    }
    return m;
}

tac_affine tac_rgb_to_yuv(const tac_pixel_format *format)
{
    double red = luma_shares[format->matrix][0], blue = luma_shares[format->matrix][1];
    const double luma[] = {red, 1 - red - blue, blue};
    yuv_levels levels = levels_of(format);
    tac_affine m;
    for (int i = 0; i < 3; i++) {
        m.rows[0][i] = (float)(levels.luma_span * luma[i]);
        m.rows[1][i] = (float)(levels.chroma_span * ((i == 2) - luma[i]) / (2 * (1 - blue)));
        m.rows[2][i] = (float)(levels.chroma_span * ((i == 0) - luma[i]) / (2 * (1 - red)));
        m.rows[i][3] = (float)(i == 0 ? levels.luma_zero : levels.chroma_zero);
    }
    return m;
}

/* The bytes from row to row in a plane whose rows are `row` bytes long. */
static int64_t stride_of(const tac_pixels *frame, const tac_layout_traits *layout, int plane,
                         int64_t row, int64_t sample)
{
    int64_t first = frame->strides[0];
    if (frame->strides[plane] || !first)
        return frame->strides[plane] ? frame->strides[plane] : row;
    if (plane == 2 && frame->strides[1])
        return frame->strides[1];
    int64_t length = first < 0 ? -first : first;
    if (layout->tensors == 3 && layout->chroma_shift[0])
        length = (length / sample + 1) / 2 * sample;
    length = length > row ? length : row; /* An odd width rounds a row of pairs up. */
    return first < 0 ? -length : length;
}

static tac_shape shape_of(const tac_pixels *frame, const tac_layout_traits *layout, int tensor)
{
    if (tensor == 0)
        return TAC_SHAPE(frame->height, frame->width, layout->channels);
    const int *shift = layout->chroma_shift;
    return TAC_SHAPE((frame->height + shift[1]) >> shift[1], (frame->width + shift[0]) >> shift[0],
                     layout->tensors == 2 ? 2 : 1);
}

size_t tac_image_wrap(tac_tensor *args, const tac_pixels *frame, const tac_pixel_format *format)
    TAC_RT
{
    tac_pixel_format given;
    if (!args || !frame || !tac_read_options(&given, sizeof given, format))
        return 0;
    tac_dtype dtype = sample_type(&given);
    if (!is_sample_type(dtype) || !has_valid_bits(&given) ||
        (size_t)given.layout >= TAC_COUNT(layouts) || frame->width < 0 || frame->height < 0 ||
        frame->width > LARGEST_EXTENT || frame->height > LARGEST_EXTENT)
        return 0;

    const tac_layout_traits *layout = &layouts[given.layout];
    int64_t sample = (int64_t)tac_dtype_size(dtype);
    const char *start = NULL;
    for (int i = 0; i < layout->tensors; i++) {
        int plane = layout->packed ? 0 : i;
        tac_shape shape = shape_of(frame, layout, i);
        int64_t step = !layout->packed ? shape.dims[2] : i == 0 ? 2 : 4;
        int64_t row = (layout->packed ? (frame->width + 1) / 2 * 4 : shape.dims[1] * step) * sample;
        int64_t stride = stride_of(frame, layout, plane, row, sample);
        if (stride % sample || (stride < row && stride > -row) || stride > LARGEST_EXTENT ||
            stride < -LARGEST_EXTENT)
            return 0;
        start = frame->planes[plane] ? frame->planes[plane] : start;
        args[i] = tac_tensor_wrap_strided(start ? start + layout->offsets[i] * sample : NULL, dtype,
                                          shape, TAC_SHAPE(stride / sample, step, 1));
        if (start && !layout->packed && i + 1 < layout->tensors && !frame->planes[i + 1])
            start += stride * shape.dims[0];
    }
    return (size_t)layout->tensors;
}
