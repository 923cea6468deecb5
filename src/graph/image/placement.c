/* Fitting an image to other proportions, by cropping it or by a letterbox, and the way back. */
#include "graph/image/image.h"

enum { LONGEST_SIDE = INT32_MAX };

/* size * numerator / denominator to the nearest pixel, from 1 to `limit`. */
static tac_dim scaled(tac_graph *g, tac_dim size, tac_dim numerator, tac_dim denominator,
                      tac_dim limit)
{
    if (numerator == denominator)
        return tac_dim_min(g, size, limit);
    denominator = tac_dim_max(g, denominator, 1);
    tac_dim twice = tac_dim_mul(g, tac_dim_mul(g, size, numerator), 2);
    tac_dim rounded =
        tac_dim_div(g, tac_dim_add(g, twice, denominator), tac_dim_mul(g, denominator, 2));
    return tac_dim_min(g, tac_dim_max(g, rounded, 1), limit);
}

/* Where something lies on a canvas, which it may overhang. */
typedef struct placement {
    tac_dim left, top, width, height;
} placement;

/* Something of the proportions given, as large as fits, in the middle. */
static placement fit(tac_graph *g, tac_dim width, tac_dim height, tac_dim canvas_width,
                     tac_dim canvas_height)
{
    placement place = {.width = scaled(g, canvas_height, width, height, canvas_width),
                       .height = scaled(g, canvas_width, height, width, canvas_height)};
    place.left = tac_dim_div(g, tac_dim_sub(g, canvas_width, place.width), 2);
    place.top = tac_dim_div(g, tac_dim_sub(g, canvas_height, place.height), 2);
    return place;
}

tac_value tac_image_crop_center(tac_value image, int64_t width, int64_t height)
{
    tac_graph *g = TAC_ENTER("image_crop_center", image);
    if (!tac_check_image(image) || !tac_check_range(g, "the width", width, 1, LONGEST_SIDE) ||
        !tac_check_range(g, "the height", height, 1, LONGEST_SIDE))
        return tac_leave(g, image);
    placement part =
        fit(g, width, height, tac_dim_of(image, TAC_COLUMNS), tac_dim_of(image, TAC_ROWS));
    return tac_leave(g, tac_image_crop(image, part.left, part.top, part.width, part.height));
}

/* The letterbox and its inverse both take their whole pixels from here, so they cannot disagree. */
static bool place_letterbox(tac_value image, tac_dim width, tac_dim height, placement *place)
{
    tac_graph *g = image.graph;
    if (!tac_check_image(image) || !tac_check_dim(g, "the width", width) ||
        !tac_check_dim(g, "the height", height))
        return false;
    *place = fit(g, tac_dim_of(image, TAC_COLUMNS), tac_dim_of(image, TAC_ROWS), width, height);
    return tac_ok(g);
}

tac_value tac_image_letterbox(tac_value image, tac_dim width, tac_dim height,
                              tac_image_method method, float fill)
{
    tac_graph *g = TAC_ENTER("image_letterbox", image);
    placement place;
    if (!place_letterbox(image, width, height, &place))
        return tac_leave(g, image);

    int rank = tac_shape_of(image).rank;
    tac_shape before = {.rank = rank}, after = {.rank = rank};
    before.dims[rank + TAC_COLUMNS] = place.left;
    before.dims[rank + TAC_ROWS] = place.top;
    after.dims[rank + TAC_COLUMNS] = tac_dim_sub(g, width, tac_dim_add(g, place.left, place.width));
    after.dims[rank + TAC_ROWS] = tac_dim_sub(g, height, tac_dim_add(g, place.top, place.height));
    tac_value resized = tac_image_resize(image, place.width, place.height, method);
    return tac_leave(g, tac_pad(resized, before, after,
                                TAC_OPTIONS(tac_pad_options, .value = tac_scalar(image, fill))));
}

static tac_value pair(tac_graph *g, tac_dim x, tac_dim y)
{
    return tac_cast(tac_from_dims(g, (tac_dim[]){x, y}, 2), TAC_F32);
}

/* Moves x, y pairs from a canvas to the image that lies on it. */
static tac_value move_back(tac_value boxes, tac_value image, placement place)
{
    tac_graph *g = boxes.graph;
    if (!tac_check_type(boxes, 1 << TAC_F32) || !tac_check_rank(boxes, 1, TAC_MAX_RANK - 1))
        return boxes;
    tac_shape by_point = tac_shape_of(boxes);
    tac_dim numbers = tac_dim_of(boxes, -1);
    if (!tac_dim_is_fixed(numbers) || numbers % 2)
        return tac_refuse(g, TAC_ERR_SHAPE, "%s; its last axis must hold x, y pairs.",
                          tac_show(boxes));
    by_point.dims[by_point.rank - 1] = numbers / 2;
    by_point.dims[by_point.rank++] = 2;

    tac_value size = pair(g, tac_dim_of(image, TAC_COLUMNS), tac_dim_of(image, TAC_ROWS));
    tac_value moved = tac_sub(tac_reshape(boxes, by_point), pair(g, place.left, place.top));
    tac_value points = tac_div(tac_mul(moved, size), pair(g, place.width, place.height));
    points = tac_clip(points, tac_scalar(points, 0), size);
    return tac_reshape(points, tac_shape_of(boxes));
}

tac_value tac_image_unletterbox(tac_value boxes, tac_value image, tac_dim width, tac_dim height)
{
    tac_graph *g = TAC_ENTER("image_unletterbox", boxes, image);
    placement place;
    if (!place_letterbox(image, width, height, &place))
        return tac_leave(g, boxes);
    return tac_leave(g, move_back(boxes, image, place));
}

/* a / b as Python rounds it, with halves to even: it steps up at 1.5, 3.5 and so on, and just after
 * 0.5, 2.5 and so on. */
static tac_dim nearest_even(tac_graph *g, tac_dim a, tac_dim b)
{
    tac_dim period = tac_dim_mul(g, b, 4);
    tac_dim to_even = tac_dim_add(g, tac_dim_mul(g, a, 2), b);
    tac_dim to_odd = tac_dim_sub(g, tac_dim_add(g, to_even, tac_dim_mul(g, b, 2)), 1);
    return tac_dim_add(g, tac_dim_div(g, to_even, period), tac_dim_div(g, to_odd, period));
}

/* One side of an image that is resized to cover `cover`, and along its other side `other_cover`.
 * torchvision rounds down; timm leaves squares to it, and otherwise rounds to nearest. */
static tac_dim covering(tac_graph *g, tac_dim side, tac_dim other, int64_t cover,
                        int64_t other_cover)
{
    tac_dim product = tac_dim_mul(g, side, other_cover);
    other = tac_dim_max(g, other, 1);
    return tac_dim_max(g, cover,
                       cover == other_cover ? tac_dim_div(g, product, other)
                                            : nearest_even(g, product, other));
}

/* The canvas is the crop, which the resized image overhangs. */
static bool place_cover(tac_value image, int64_t cover_width, int64_t cover_height, int64_t width,
                        int64_t height, placement *place)
{
    tac_graph *g = image.graph;
    if (!tac_check_image(image) || !tac_check_range(g, "the width", width, 1, LONGEST_SIDE) ||
        !tac_check_range(g, "the height", height, 1, LONGEST_SIDE) ||
        !tac_check_range(g, "the cover's width", cover_width, width, LONGEST_SIDE) ||
        !tac_check_range(g, "the cover's height", cover_height, height, LONGEST_SIDE))
        return false;
    tac_dim columns = tac_dim_of(image, TAC_COLUMNS), rows = tac_dim_of(image, TAC_ROWS);
    place->width = covering(g, columns, rows, cover_width, cover_height);
    place->height = covering(g, rows, columns, cover_height, cover_width);
    place->left = tac_dim_sub(g, 0, nearest_even(g, tac_dim_sub(g, place->width, width), 2));
    place->top = tac_dim_sub(g, 0, nearest_even(g, tac_dim_sub(g, place->height, height), 2));
    return tac_ok(g);
}

tac_value tac_image_resize_crop(tac_value image, int64_t cover_width, int64_t cover_height,
                                int64_t width, int64_t height, tac_image_method method)
{
    tac_graph *g = TAC_ENTER("image_resize_crop", image);
    placement place;
    if (!place_cover(image, cover_width, cover_height, width, height, &place))
        return tac_leave(g, image);
    tac_dim left = tac_dim_sub(g, 0, place.left), top = tac_dim_sub(g, 0, place.top);
    /* Pillow rounds to whole levels between its pass along the rows and that down the columns. */
    if (!tac_is_float(tac_dtype_of(image)) &&
        (method == TAC_PILLOW_BILINEAR || method == TAC_PILLOW_BICUBIC)) {
        image = tac_image_resize(image, place.width, tac_dim_of(image, TAC_ROWS), method);
        image = tac_narrow(image, TAC_COLUMNS, left, width);
        place.width = width;
        left = 0;
    }
    image = tac_image_resize(image, place.width, place.height, method);
    return tac_leave(g, tac_image_crop(image, left, top, width, height));
}

tac_value tac_image_uncrop(tac_value boxes, tac_value image, int64_t cover_width,
                           int64_t cover_height, int64_t width, int64_t height)
{
    tac_graph *g = TAC_ENTER("image_uncrop", boxes, image);
    placement place;
    if (!place_cover(image, cover_width, cover_height, width, height, &place))
        return tac_leave(g, boxes);
    return tac_leave(g, move_back(boxes, image, place));
}
