/* Blurs, erosion and dilation. */
#include "graph/image/image.h"

#include <math.h>

enum { LONGEST_CHAIN = 16 };

/* 255 for u8, and the same level in an image that is only 8-bit pixels, moved, scaled, converted
 * from YUV or filtered. 0 for any other. */
static float white_of_bytes(tac_value x)
{
    float gain = 1;
    for (int length = 0; length < LONGEST_CHAIN; length++, x = tac_operand(x, 0)) {
        const tac_node *node = tac_node_of(x), *factor = tac_node_of(tac_operand(x, 1));
        if (node->dtype != TAC_F32)
            return node->dtype == TAC_U8 ? gain * UINT8_MAX : 0;
        if (node->op == TAC_OP_YUV)
            return tac_dtype_of(tac_operand(x, 0)) == TAC_U8 ? gain : 0;
        if (node->op == TAC_OP_FILTER)
            return gain * node->attrs.filter.white;
        if (node->op == TAC_OP_MUL && factor->op == TAC_OP_CONSTANT && factor->shape.rank == 0)
            gain *= *(const float *)factor->attrs.constant.data;
        else if (node->op != TAC_OP_CAST && !tac_op_is_view(node->op))
            break;
    }
    return 0;
}

static bool holds_bytes(tac_value x)
{
    float white = white_of_bytes(x);
    return isnormal(white) && white > 0;
}

static bool check_pixels(tac_value image)
{
    return tac_check_image(image) &&
           tac_check_type(image,
                          TAC_VECTOR_FLOATS | TAC_BYTES | TAC_BOOLS | 1 << TAC_U16 | 1 << TAC_I16);
}

/* `weights` is none, or a constant for each direction. */
static tac_value filter(tac_value image, tac_filter_attrs attrs, const tac_value *weights)
{
    tac_graph *g = image.graph;
    if (!check_pixels(image))
        return image;
    tac_dtype dtype = tac_dtype_of(image);
    float white = holds_bytes(image) ? white_of_bytes(image) : 0;
    attrs.fill = attrs.border == TAC_PAD_CONSTANT ? attrs.fill : 0;
    if (dtype == TAC_U8)
        attrs.fill = fminf(fmaxf(nearbyintf(attrs.fill), 0), UINT8_MAX);
    attrs.white = attrs.fill >= 0 && attrs.fill <= white ? white : 0;
    tac_node node = {.op = TAC_OP_FILTER, .shape = tac_shape_of(image), .attrs.filter = attrs};
    return tac_round_to(weights ? tac_emit(g, node, TAC_VALUES(image, weights[0], weights[1]))
                                : tac_emit(g, node, TAC_VALUES(image)),
                        dtype);
}

static tac_value filter_evenly(const char *call, tac_op combine, tac_value image, int64_t width,
                               int64_t height, tac_pad_mode border, float fill)
{
    tac_graph *g = TAC_ENTER(call, image);
    tac_filter_attrs attrs = {{height, width}, .combine = combine, .border = border, .fill = fill};
    return tac_leave(g, filter(image, attrs, NULL));
}

tac_value tac_image_box_blur(tac_value image, int64_t width, int64_t height, tac_pad_mode border,
                             float fill)
{
    return filter_evenly("image_box_blur", TAC_OP_ADD, image, width, height, border, fill);
}

tac_value tac_image_erode(tac_value image, int64_t width, int64_t height, tac_pad_mode border,
                          float fill)
{
    return filter_evenly("image_erode", TAC_OP_MIN, image, width, height, border, fill);
}

tac_value tac_image_dilate(tac_value image, int64_t width, int64_t height, tac_pad_mode border,
                           float fill)
{
    return filter_evenly("image_dilate", TAC_OP_MAX, image, width, height, border, fill);
}

/* Not yet normalised. With no sigma, OpenCV has a table for small sizes and a rule for the rest. */
static double gaussian(int64_t size, double sigma, int64_t distance)
{
    static const uint8_t tables[][5] = {
        {1}, {2, 1}, {6, 4, 1}, {18, 14, 7, 2}, {60, 51, 30, 13, 4}};
    int64_t radius = size / 2;
    if (sigma == 0 && radius < (int64_t)TAC_COUNT(tables))
        return tables[radius][distance];
    double deviations = (double)distance / (sigma > 0 ? sigma : 0.15 * (double)size + 0.35);
    return exp(-deviations * deviations / 2);
}

/* For 8-bit pixels OpenCV has weights in 256ths, which moves a result by up to two levels. Its
 * rounding errors pass inwards, so every sum from an end is the nearest to the true one. */
static tac_value gaussian_weights(tac_graph *g, int64_t size, double sigma, bool in_256ths)
{
    float weights[TAC_WIDEST_FILTER];
    int64_t reach = size / 2;
    double total = 0, exact = 0, given = 0;
    for (int64_t tap = 0; tap < size; tap++)
        total += gaussian(size, sigma, tac_abs64(tap - reach));
    for (int64_t tap = 0; tap < reach; tap++) {
        exact += gaussian(size, sigma, reach - tap) / total;
        double sum = in_256ths ? nearbyint(exact * 256) / 256 : exact;
        weights[tap] = weights[size - 1 - tap] = (float)(sum - given);
        given = sum;
    }
    weights[reach] = (float)fmax(1 - 2 * given, 0);
    return tac_float_vector(g, weights, (size_t)size);
}

tac_value tac_image_gaussian_blur(tac_value image, int64_t width, int64_t height, double sigma,
                                  tac_pad_mode border, float fill)
{
    tac_graph *g = TAC_ENTER("image_gaussian_blur", image);
    if (!check_pixels(image))
        return tac_leave(g, image);
    if (!(sigma >= 0 && isfinite(sigma)))
        tac_refuse(g, TAC_ERR_ARGUMENT, "sigma is %g, but must be finite and not negative.", sigma);

    bool bytes = holds_bytes(image);
    tac_filter_attrs attrs = {
        {height, width}, .combine = TAC_OP_ADD, .border = border, .fill = fill};
    tac_value weights[TAC_FILTER_DIRECTIONS] = {0};
    for (int direction = 0; direction < TAC_FILTER_DIRECTIONS && tac_ok(g); direction++) {
        const char *side = direction == TAC_FILTER_ROWS ? "the height" : "the width";
        int64_t *size = &attrs.size[direction];
        if (*size == 0 && sigma > 0)
            *size = (int64_t)nearbyint(fmin(sigma * (bytes ? 6 : 8) + 1, INT32_MAX)) | 1;
        if (tac_check_range(g, side, *size, 1, TAC_WIDEST_FILTER) && *size % 2 == 0)
            tac_refuse(g, TAC_ERR_ARGUMENT, "%s is %d, but must be odd.", side, (int)*size);
        if (tac_ok(g))
            weights[direction] = gaussian_weights(g, *size, sigma, bytes);
    }
    return tac_leave(g, filter(image, attrs, weights));
}
