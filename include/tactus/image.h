/* Resizing, and what else stands between a pixel buffer and a model's answer.
 * Every function here is [not real-time safe] unless it says otherwise. */
#ifndef TACTUS_IMAGE_H
#define TACTUS_IMAGE_H

#include <tactus/graph.h>
#include <tactus/shape.h>

TAC_BEGIN_C

typedef enum tac_resize_filter {
    TAC_RESIZE_LINEAR,
    TAC_RESIZE_NEAREST,
    TAC_RESIZE_CUBIC,
    TAC_RESIZE_AREA
} tac_resize_filter;

/* Where output element i lies in the input. The names and formulas are ONNX's. */
typedef enum tac_resize_grid {
    TAC_GRID_HALF_PIXEL,
    TAC_GRID_ASYMMETRIC,
    TAC_GRID_ALIGN_CORNERS,
    TAC_GRID_PYTORCH_HALF_PIXEL,
    TAC_GRID_HALF_PIXEL_SYMMETRIC,
    TAC_GRID_CROP_AND_RESIZE
} tac_resize_grid;

typedef enum tac_resize_rounding {
    TAC_NEAREST_HALF_DOWN,
    TAC_NEAREST_HALF_UP,
    TAC_NEAREST_FLOOR,
    TAC_NEAREST_CEIL
} tac_resize_rounding;

typedef struct tac_resize_options {
    size_t size;
    tac_resize_filter filter;
    tac_resize_grid grid;
    tac_resize_rounding rounding;
    bool antialias;       /* Widen the filter when shrinking. */
    bool exclude_outside; /* Drop taps outside the input, rather than repeat its edge. */
    float cubic_a;        /* 0 means -0.75. */
    /* For each axis listed, outputs per input. 0 means the ratio of the sizes. */
    double scales[TAC_MAX_RANK];
    /* f32 [2 * axes]: the starts, then the ends, of the part to resize; none means all of it.
     * They are in elements, and clamped to the input; or from 0 to 1, and not clamped, with
     * TAC_GRID_CROP_AND_RESIZE. */
    tac_value region;
    float outside; /* TAC_GRID_CROP_AND_RESIZE: the result where the region leaves the input. */
} tac_resize_options;

/* Gives each of `axes` the size at the same place in `sizes`. Integers round to nearest. */
TAC_API tac_value tac_resize(tac_value x, tac_axes axes, tac_shape sizes,
                             const tac_resize_options *options);

/* Pixel buffers.
 * In a graph an image is [height, width, channels], and its levels run from 0 to 1. Positions are
 * in pixels from the top left corner, and a box is left, top, right, bottom. */

typedef enum tac_pixel_layout {
    TAC_PIXELS_RGB,
    TAC_PIXELS_BGR,
    TAC_PIXELS_RGBA,
    TAC_PIXELS_BGRA,
    TAC_PIXELS_GRAY,
    /* A plane of Y, then a U and a V for each 2 x 2 pixels. */
    TAC_PIXELS_NV12, /* One plane of U, V pairs. */
    TAC_PIXELS_NV21, /* One plane of V, U pairs. */
    TAC_PIXELS_I420, /* A plane of U and a plane of V. */
    /* A U and a V for each 2 pixels of a row. The first three are one plane, in that order. */
    TAC_PIXELS_YUYV,
    TAC_PIXELS_UYVY,
    TAC_PIXELS_YVYU,
    TAC_PIXELS_NV16, /* Planes as NV12 has. */
    TAC_PIXELS_I422, /* Planes as I420 has. */
    TAC_PIXELS_I444  /* The same, with a U and a V for each pixel. */
} tac_pixel_layout;

typedef enum tac_yuv_matrix { TAC_YUV_BT601, TAC_YUV_BT709, TAC_YUV_BT2020 } tac_yuv_matrix;
typedef enum tac_yuv_range { TAC_YUV_LIMITED, TAC_YUV_FULL } tac_yuv_range;
typedef enum tac_bit_alignment { TAC_LOW_BITS, TAC_HIGH_BITS } tac_bit_alignment;

typedef struct tac_pixel_format {
    size_t size;
    tac_pixel_layout layout;
    /* TAC_U8 (the default, up to 8 bits) or TAC_U16; or TAC_F16 or TAC_F32, from 0 to 1. */
    tac_dtype dtype;
    tac_yuv_matrix matrix;
    tac_yuv_range range;
    int bits;                    /* How many an integer sample uses, from 8. 0 means all. */
    tac_bit_alignment alignment; /* Which those are. P010 is NV12 with the 10 high bits. */
} tac_pixel_format;

/* Declares the inputs of a frame (`name`, then for YUV `name`.uv, or `name`.u and `name`.v),
 * and returns the f32 image with the channels `wanted`, which is no YUV layout. Alpha is dropped,
 * or taken as 1, where only one side has it. Either size may be flexible. */
TAC_API tac_value tac_image_input(tac_graph *g, const char *name, tac_dim width, tac_dim height,
                                  const tac_pixel_format *format, tac_pixel_layout wanted);

/* Its inverse: declares the outputs of a frame, named in the same way. The image has the channels
 * `given`, and holds levels or else the whole range of u8 or u16. Integer samples are rounded and
 * saturated, as are colours before they become YUV. */
TAC_API void tac_image_output(const char *name, tac_value image, tac_pixel_layout given,
                              const tac_pixel_format *format);

#define TAC_MAX_PLANES 3

/* The caller's pixels. The last row of a plane needs no padding. */
typedef struct tac_pixels {
    int64_t width, height;
    /* A plane that is NULL follows the one before it. */
    const void *planes[TAC_MAX_PLANES];
    /* Bytes from one row to the next; negative if rows go upwards. 0 means no padding in the first
     * plane, and in the others the first plane's stride, halved for I420 and I422. */
    int64_t strides[TAC_MAX_PLANES];
} tac_pixels;

/* Describes a frame, with no copy, as the arguments that tac_image_input or tac_image_output
 * declared. Returns how many tensors it wrote: one for each plane, but three for YUYV and its like.
 * 0 if the format is not valid, or a stride is shorter than a row or not a whole number of samples.
 * [real-time safe] */
TAC_API size_t tac_image_wrap(tac_tensor *args, const tac_pixels *frame,
                              const tac_pixel_format *format) TAC_RT;

/* Geometry. These take images of any type, and batches of them. */

/* Whose pixels to give, within one level. Use the one that the model was trained with. */
typedef enum tac_image_method {
    TAC_OPENCV_LINEAR,
    TAC_OPENCV_NEAREST,
    TAC_OPENCV_CUBIC,
    TAC_OPENCV_AREA,
    TAC_PILLOW_BILINEAR, /* Antialiased. */
    TAC_PILLOW_NEAREST,
    TAC_PILLOW_BICUBIC /* Antialiased, and clamped to the range of levels. */
} tac_image_method;

TAC_API tac_value tac_image_resize(tac_value image, tac_dim width, tac_dim height,
                                   tac_image_method method);

TAC_API tac_value tac_image_crop(tac_value image, tac_dim left, tac_dim top, tac_dim width,
                                 tac_dim height);

/* The largest part in the middle that has the proportions `width` : `height`. */
TAC_API tac_value tac_image_crop_center(tac_value image, int64_t width, int64_t height);

/* Resizes the part inside `box`, an f32 [4] that may change with each call. The box is clamped to
 * the image; one that is empty, or not a number, gives a single pixel's colour. */
TAC_API tac_value tac_image_crop_resize(tac_value image, tac_value box, tac_dim width,
                                        tac_dim height, tac_image_method method);

/* The same for each of `boxes` [n, 4], along a new first axis. Data may decide n, and it may be 0.
 */
TAC_API tac_value tac_image_crop_resize_each(tac_value image, tac_value boxes, tac_dim width,
                                             tac_dim height, tac_image_method method);

/* Fits the whole image, in proportion, in the middle of a canvas of the value `fill`. */
TAC_API tac_value tac_image_letterbox(tac_value image, tac_dim width, tac_dim height,
                                      tac_image_method method, float fill);

/* Its inverse: moves f32 boxes [..., 4], or any other x, y pairs, from that canvas back to `image`,
 * and clamps them to it. */
TAC_API tac_value tac_image_unletterbox(tac_value boxes, tac_value image, tac_dim width,
                                        tac_dim height);

/* The usual recipe of classifiers: resizes the image, in proportion, until it just covers
 * `cover_width` x `cover_height`, and cuts `width` x `height` from its middle. Sizes and offsets
 * are rounded as torchvision's and timm's are. Both sides of the cover are torchvision's Resize(n);
 * for timm, each is the input's divided by crop_pct, rounded down. An image of u8 is also
 * rounded between Pillow's two passes, which takes a second step. */
TAC_API tac_value tac_image_resize_crop(tac_value image, int64_t cover_width, int64_t cover_height,
                                        int64_t width, int64_t height, tac_image_method method);

/* Its inverse, as tac_image_unletterbox is a letterbox's. */
TAC_API tac_value tac_image_uncrop(tac_value boxes, tac_value image, int64_t cover_width,
                                   int64_t cover_height, int64_t width, int64_t height);

/* What to do to an image. The numbers are EXIF's: a photo's tag names what makes it upright. */
typedef enum tac_orientation {
    TAC_UPRIGHT = 1,
    TAC_FLIP_LEFT_RIGHT,
    TAC_TURN_HALF,
    TAC_FLIP_TOP_BOTTOM,
    TAC_FLIP_DIAGONAL,
    TAC_TURN_CLOCKWISE,
    TAC_FLIP_ANTIDIAGONAL,
    TAC_TURN_COUNTERCLOCKWISE
} tac_orientation;

TAC_API tac_value tac_image_orient(tac_value image, tac_orientation orientation);

/* Between [..., height, width, channels] and [..., channels, height, width]. */
TAC_API tac_value tac_image_to_planar(tac_value image);
TAC_API tac_value tac_image_from_planar(tac_value planes);

/* Warps. These take images of f32, f16, or integers of 8 or 16 bits, and read only the pixels that
 * they need. Positions are OpenCV's: whole numbers lie at the centres of pixels. */

typedef struct tac_warp_options {
    size_t size;
    tac_resize_filter filter; /* Linear, nearest or cubic. */
    tac_pad_mode border;      /* What lies around the image. */
    float fill;               /* A constant border, and the result at a position that is NaN. */
    bool inverse;             /* The matrix leads from the result to the image. */
} tac_warp_options;

/* As warpAffine for a matrix [..., 2, 3], and warpPerspective for one [..., 3, 3], which may change
 * with each call. One that cannot be inverted gives the fill. Its leading axes broadcast with the
 * image's, so n matrices give [n, height, width, channels]; data may decide n, and it may be 0. */
TAC_API tac_value tac_image_warp(tac_value image, tac_value matrix, tac_dim width, tac_dim height,
                                 const tac_warp_options *options);

/* The image at each x, y of `points` [..., height, width, 2]. Leading axes broadcast. */
TAC_API tac_value tac_image_remap(tac_value image, tac_value points,
                                  const tac_warp_options *options);

/* Levels. These take images of floats. */

/* (image - mean) / deviation. Each has `count` numbers: one, or one for each channel. */
TAC_API tac_value tac_image_normalize(tac_value image, const float *mean, const float *deviation,
                                      size_t count);

/* The BT.601 luma of an RGB image. It costs least after a resize. */
TAC_API tac_value tac_image_gray(tac_value image);

/* Multiplies each pixel by `matrix`, which is [channels out, channels in], or has one more column,
 * of levels to add. It may change with each call. Nothing is clamped. */
TAC_API tac_value tac_image_transform(tac_value image, tac_value matrix);

/* Each sample's entry in `table`, in the table's type. That is [256], or [256, channels] with a
 * column for each, and may change with each call. The image is u8, or goes through
 * tac_image_to_u8. One of a single channel takes all the columns, as a palette. */
TAC_API tac_value tac_image_look_up(tac_value image, tac_value table);

/* 0..1 as 0..255, rounded to nearest and saturated. */
TAC_API tac_value tac_image_to_u8(tac_value image);

/* 1 where the image is above `level`, which broadcasts, and 0 elsewhere, in the image's type. */
TAC_API tac_value tac_image_threshold(tac_value image, tac_value level);

/* The channel with the highest score at each pixel, as u8 [..., height, width, 1]. */
TAC_API tac_value tac_image_argmax(tac_value scores);

/* `front` where `alpha` is 1 and `back` where it is 0. All three broadcast. */
TAC_API tac_value tac_image_blend(tac_value front, tac_value back, tac_value alpha);

/* Filters. These take images of f32, f16, bool or integers of up to 16 bits, and batches of them,
 * and keep their type. The window is up to 1023 pixels a side, and its pixel size / 2 lies on the
 * result's. Past the image's edge is a `border` of any mode but TAC_PAD_WRAP; a constant one has
 * the value `fill`. OpenCV's defaults are TAC_PAD_REFLECT to blur, and TAC_PAD_EDGE otherwise. */

TAC_API tac_value tac_image_box_blur(tac_value image, int64_t width, int64_t height,
                                     tac_pad_mode border, float fill);

/* The sides are odd. Either a side or `sigma` may be 0, and then follows from the other as it does
 * in OpenCV. */
TAC_API tac_value tac_image_gaussian_blur(tac_value image, int64_t width, int64_t height,
                                          double sigma, tac_pad_mode border, float fill);

/* The least and the greatest of each rectangle. */
TAC_API tac_value tac_image_erode(tac_value image, int64_t width, int64_t height,
                                  tac_pad_mode border, float fill);
TAC_API tac_value tac_image_dilate(tac_value image, int64_t width, int64_t height,
                                   tac_pad_mode border, float fill);

/* Non-maximum suppression. */

typedef struct tac_suppress_options {
    size_t size;
    float score_threshold; /* A box must score above it. */
    tac_value classes;     /* Integers [n], or none. A box suppresses only those of its class. */
} tac_suppress_options;

/* Best first. Past `count`, indices are -1, and boxes and scores 0. */
typedef struct tac_detections {
    tac_value boxes, scores; /* [limit, 4] and [limit] */
    tac_value indices;       /* i32 [limit] */
    tac_value count;         /* An i32 scalar. */
} tac_detections;

/* Of boxes [n, 4] with scores [n], keeps up to `limit`, which may be flexible. It drops each whose
 * intersection over union with a better one that was kept is above `overlap`; the first wins. */
TAC_API tac_detections tac_suppress(tac_value boxes, tac_value scores, int64_t limit, float overlap,
                                    const tac_suppress_options *options);

TAC_END_C

#endif
