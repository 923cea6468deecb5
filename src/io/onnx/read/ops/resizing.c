/* Resize, and Upsample before it. */
#include "base/ratio.h"
#include "io/onnx/read/call.h"

#include <float.h>
#include <math.h>

enum { LARGEST_SCALE = 1 << 20, LONGEST_AXIS_BITS = 28 };
/* Products with a scale of so few bits, such as 2 or 0.75, need no rounding. */
enum { SHORT_SCALE_BITS = 8, FINEST_RATIO = 1024 };

/* A size and a scale for each axis listed. A scale of 0 means the ratio of the sizes. */
typedef struct target {
    tac_axes axes;
    tac_shape sizes;
    double scales[TAC_MAX_RANK];
} target;

/* floor(size * scale), where the product is first rounded to f32, as ONNX Runtime's is. That makes
 * 10 * 0.7 a 7 and 100 * 0.59 a 58. It is all in whole numbers, so the size may be flexible. */
static tac_dim scaled_size(tac_graph *g, tac_dim size, float scale)
{
    int exponent;
    int64_t significand = (int64_t)ldexpf(frexpf(scale, &exponent), FLT_MANT_DIG);
    if (exponent < -LONGEST_AXIS_BITS)
        return 0;
    tac_dim product = tac_dim_mul(g, size, significand), half_ulp = 0;
    bool is_exact = significand % (1 << (FLT_MANT_DIG - SHORT_SCALE_BITS)) == 0;
    int point = FLT_MANT_DIG - exponent;
    for (int bit = 0; !is_exact && bit < point && bit < LONGEST_AXIS_BITS; bit++) {
        int64_t shorter = (((int64_t)1 << (FLT_MANT_DIG + bit)) - 1) / significand;
        tac_dim reaches = tac_dim_min(g, tac_dim_sub(g, size, shorter), 1);
        half_ulp = tac_dim_max(g, half_ulp, tac_dim_mul(g, reaches, (int64_t)1 << bit));
    }
    return tac_dim_div(g, tac_dim_add(g, product, half_ulp), (int64_t)1 << point);
}

/* The ratio that a scale stands for, such as 1 / 3, unless f32 products with the scale can fall
 * short of the whole numbers that the ratio gives. */
static tac_ratio ratio_of(float scale)
{
    tac_ratio ratio = tac_ratio_behind(scale, FINEST_RATIO);
    bool reaches =
        (double)scale * (double)ratio.denominator >= (double)ratio.numerator * (1 - 0x1p-25);
    return reaches ? ratio : (tac_ratio){0};
}

static void target_from_scales(onnx_call *c, target *t, tac_value scales)
{
    const float *given = tac_onnx_known_floats(c, scales, (size_t)t->axes.rank, "scales");
    for (int i = 0; given && i < t->axes.rank; i++) {
        if (!(given[i] > 0 && given[i] <= LARGEST_SCALE)) {
            tac_onnx_fail(c, TAC_ERR_ARGUMENT, "a scale must be above 0 and at most %d",
                          LARGEST_SCALE);
            return;
        }
        tac_dim size = tac_dim_of(c->in[0], (int)t->axes.dims[i]);
        tac_ratio ratio = ratio_of(given[i]);
        if (ratio.denominator) {
            t->scales[i] = (double)ratio.numerator / (double)ratio.denominator;
            t->sizes.dims[i] =
                tac_dim_div(c->g, tac_dim_mul(c->g, size, ratio.numerator), ratio.denominator);
        } else {
            t->scales[i] = given[i];
            t->sizes.dims[i] = scaled_size(c->g, size, given[i]);
        }
    }
}

static void keep_aspect_ratio(onnx_call *c, target *t, bool cover)
{
    tac_shape from = tac_shape_of(c->in[0]);
    double scale = cover ? 0 : INFINITY;
    for (int i = 0; i < t->axes.rank; i++) {
        tac_dim size = from.dims[t->axes.dims[i]];
        if (size < 1 || t->sizes.dims[i] < 1) {
            tac_onnx_fail(c, TAC_ERR_UNSUPPORTED,
                          "keeping the aspect ratio needs fixed sizes, and none of 0");
            return;
        }
        scale = (cover ? fmax : fmin)(scale, (double)t->sizes.dims[i] / (double)size);
    }
    for (int i = 0; i < t->axes.rank; i++) {
        t->scales[i] = scale;
        t->sizes.dims[i] =
            llround(fmin(scale * (double)from.dims[t->axes.dims[i]], 2.0 * TAC_MAX_ELEMENTS));
    }
}

static bool has_elements(tac_value x)
{
    return x.graph && tac_onnx_element_count(x) != 0;
}

static target read_target(onnx_call *c, tac_value scales, tac_value sizes)
{
    bool listed;
    int rank = tac_onnx_rank(c->in[0]);
    target t = {.axes = tac_onnx_axes(c, -1, rank, &listed)};
    for (; !listed && t.axes.rank < rank; t.axes.rank++)
        t.axes.dims[t.axes.rank] = t.axes.rank;
    t.sizes.rank = t.axes.rank;

    int policy = tac_onnx_choice(c, "keep_aspect_ratio_policy",
                                 ONNX_CHOICES("stretch", "not_larger", "not_smaller"));
    if (has_elements(scales) && has_elements(sizes))
        tac_onnx_fail(c, TAC_ERR_FORMAT, "it has both scales and sizes, and needs just one");
    else if (!has_elements(sizes))
        target_from_scales(c, &t, scales);
    else if (tac_onnx_sizes(c, sizes, t.sizes.dims, (size_t)t.axes.rank, TAC_ANY, "sizes") &&
             policy)
        keep_aspect_ratio(c, &t, policy == 2);
    return t;
}

/* Leaves out the axes that stay as they are, such as the batch and the channels. */
static tac_value resize(onnx_call *c, const target *t, tac_value region, tac_resize_options options)
{
    tac_tensor known = {0};
    int count = t->axes.rank;
    if (region.graph && tac_onnx_element_count(region) != 2 * (int64_t)count)
        return tac_onnx_fail(c, TAC_ERR_SHAPE, "its roi needs a start and an end for each axis");
    const float *ends = region.graph && tac_known_data(region, &known) ? known.data : NULL;

    tac_axes axes = {0};
    tac_shape sizes = {0};
    tac_dim starts[TAC_MAX_RANK];
    for (int i = 0; i < count; i++) {
        bool whole = !region.graph || (ends && ends[i] == 0 && ends[count + i] == 1);
        bool same_size = t->sizes.dims[i] == tac_dim_of(c->in[0], (int)t->axes.dims[i]);
        if (whole && same_size && (t->scales[i] == 0 || t->scales[i] == 1))
            continue;
        starts[axes.rank] = i;
        options.scales[axes.rank] = t->scales[i];
        axes.dims[axes.rank++] = t->axes.dims[i];
        sizes.dims[sizes.rank++] = t->sizes.dims[i];
    }
    if (axes.rank == 0)
        return c->in[0];
    if (region.graph) {
        tac_value rows = tac_reshape(region, TAC_SHAPE(2, count));
        tac_value kept = tac_gather(rows, tac_from_dims(c->g, starts, (size_t)axes.rank), 1);
        options.region = tac_vector_along(kept, 0, 1);
    }
    if (options.filter != TAC_RESIZE_NEAREST || options.region.graph)
        return tac_resize(c->in[0], axes, sizes, &options);
    tac_value picked = tac_resize(tac_onnx_from_codes(c->in[0]), axes, sizes, &options);
    return tac_onnx_to_codes(picked, c->in[0]);
}

static tac_resize_filter filter_of(onnx_call *c)
{
    static const tac_resize_filter filters[] = {TAC_RESIZE_NEAREST, TAC_RESIZE_LINEAR,
                                                TAC_RESIZE_LINEAR, TAC_RESIZE_CUBIC};
    return filters[tac_onnx_choice(c, "mode",
                                   ONNX_CHOICES("nearest", "linear", "bilinear", "cubic"))];
}

/* Also Resize in opset 10, whose nearest mode rounds up when it shrinks. */
static tac_value op_upsample(onnx_call *c)
{
    tac_value scales = tac_onnx_optional(c, 1);
    const onnx_attribute *a = scales.graph ? NULL : tac_onnx_attribute(c, "scales", KIND_FLOATS);
    if (a)
        scales = tac_constant(
            c->g, tac_tensor_wrap(a->floats, TAC_F32, TAC_SHAPE((tac_dim)a->float_count)));
    target t = read_target(c, scales, (tac_value){0}), shrinking = t;
    tac_resize_options options = {.size = sizeof options,
                                  .filter = filter_of(c),
                                  .grid = TAC_GRID_ASYMMETRIC,
                                  .rounding = TAC_NEAREST_CEIL};
    for (int axis = 0; axis < t.axes.rank && options.filter == TAC_RESIZE_NEAREST; axis++) {
        target *left_alone = t.scales[axis] < 1 ? &t : &shrinking;
        left_alone->scales[axis] = 1;
        if (left_alone == &shrinking)
            shrinking.sizes.dims[axis] = tac_dim_of(c->in[0], axis);
    }
    if (options.filter == TAC_RESIZE_NEAREST)
        c->in[0] = resize(c, &shrinking, (tac_value){0}, options);
    options.rounding = TAC_NEAREST_FLOOR;
    return resize(c, &t, (tac_value){0}, options);
}

static tac_value op_resize(onnx_call *c)
{
    if (c->opset < 11)
        return op_upsample(c);
    /* These lists are in the order of tactus's own enumerations. */
    tac_resize_options options = {
        .size = sizeof options,
        .filter = filter_of(c),
        .grid = (tac_resize_grid)tac_onnx_choice(
            c, "coordinate_transformation_mode",
            ONNX_CHOICES("half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel",
                         "half_pixel_symmetric", "tf_crop_and_resize", "tf_half_pixel_for_nn")),
        .rounding = (tac_resize_rounding)tac_onnx_choice(
            c, "nearest_mode",
            ONNX_CHOICES("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")),
        .antialias = tac_onnx_int(c, "antialias", 0),
        .exclude_outside = tac_onnx_int(c, "exclude_outside", 0),
        .cubic_a = tac_onnx_float(c, "cubic_coeff_a", -0.75F),
        .outside = tac_onnx_float(c, "extrapolation_value", 0)};
    if (options.cubic_a == 0)
        options.cubic_a = FLT_MIN; /* The builder reads 0 as its default. */
    if (options.grid > TAC_GRID_CROP_AND_RESIZE) {
        /* tf_half_pixel_for_nn lies half an element past half_pixel. */
        if (options.filter != TAC_RESIZE_NEAREST || options.rounding != TAC_NEAREST_FLOOR)
            return tac_onnx_fail(c, TAC_ERR_UNSUPPORTED,
                                 "tf_half_pixel_for_nn is supported only with nearest and floor");
        options.grid = TAC_GRID_HALF_PIXEL;
        options.rounding = TAC_NEAREST_HALF_UP;
    }
    tac_value region = tac_onnx_optional(c, 1); /* Only the grid that crops looks at it. */
    bool crops = options.grid == TAC_GRID_CROP_AND_RESIZE && has_elements(region);
    target t = read_target(c, tac_onnx_optional(c, 2), tac_onnx_optional(c, 3));
    return resize(c, &t, crops ? tac_cast(region, TAC_F32) : (tac_value){0}, options);
}

onnx_family tac_onnx_resizing(void)
{
    static const onnx_operator rows[] = {
        {"Resize", 1, op_resize, {0}},
        {"Upsample", 1, op_upsample, {0}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
