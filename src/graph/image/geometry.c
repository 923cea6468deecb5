/* Moving an image's pixels: resizing, cropping and turning. */
#include "graph/image/image.h"

static const tac_resize_method methods[] = {
    [TAC_OPENCV_LINEAR] = {.options = {.filter = TAC_RESIZE_LINEAR}},
    [TAC_OPENCV_NEAREST] = {.options = {.filter = TAC_RESIZE_NEAREST,
                                        .grid = TAC_GRID_ASYMMETRIC,
                                        .rounding = TAC_NEAREST_FLOOR},
                            .ties = TAC_TIES_OPENCV},
    [TAC_OPENCV_CUBIC] = {.options = {.filter = TAC_RESIZE_CUBIC}},
    [TAC_OPENCV_AREA] = {.options = {.filter = TAC_RESIZE_AREA}},
    [TAC_PILLOW_BILINEAR] = {.options = {.antialias = true, .exclude_outside = true}},
    [TAC_PILLOW_NEAREST] = {.options = {.filter = TAC_RESIZE_NEAREST,
                                        .rounding = TAC_NEAREST_HALF_UP},
                            .ties = TAC_TIES_PILLOW},
    /* Pillow keeps bytes between its two passes, so an overshoot in the first is lost. */
    [TAC_PILLOW_BICUBIC] = {.options = {.filter = TAC_RESIZE_CUBIC,
                                        .antialias = true,
                                        .exclude_outside = true,
                                        .cubic_a = -0.5F},
                            .ceiling = 1},
};

static tac_value resize(tac_value image, tac_value box, tac_dim width, tac_dim height,
                        tac_image_method method)
{
    if (!tac_check_image(image) ||
        !tac_check_range(image.graph, "the method", method, 0, TAC_COUNT(methods) - 1))
        return image;
    tac_dtype dtype = tac_dtype_of(image);
    tac_resize_method chosen = methods[method];
    chosen.options.region = box;
    chosen.coarse = true;
    if (!tac_is_float(dtype))
        chosen.ceiling *= dtype == TAC_U8 || dtype == TAC_U16 ? (float)tac_white_of(dtype) : 0;
    return tac_resize_by(image, TAC_AXES(TAC_COLUMNS, TAC_ROWS), TAC_SHAPE(width, height), &chosen);
}

tac_value tac_image_resize(tac_value image, tac_dim width, tac_dim height, tac_image_method method)
{
    tac_graph *g = TAC_ENTER("image_resize", image);
    return tac_leave(g, resize(image, TAC_NONE, width, height, method));
}

tac_value tac_image_crop_resize(tac_value image, tac_value box, tac_dim width, tac_dim height,
                                tac_image_method method)
{
    tac_graph *g = TAC_ENTER("image_crop_resize", image, box);
    if (tac_shape_of(box).rank == 2 && tac_dim_of(box, 1) == 4 &&
        tac_dim_is_fixed(tac_dim_of(box, 0)) && tac_dim_of(box, 0) != 1)
        tac_refuse(g, TAC_ERR_SHAPE, "%s, but it takes one box. Use tac_image_crop_resize_each.",
                   tac_show(box));
    return tac_leave(g, resize(image, tac_reshape(box, TAC_SHAPE(4)), width, height, method));
}

tac_value tac_image_crop_resize_each(tac_value image, tac_value boxes, tac_dim width,
                                     tac_dim height, tac_image_method method)
{
    tac_graph *g = TAC_ENTER("image_crop_resize_each", image, boxes);
    if (!tac_check_rank(boxes, 2, 2) || !tac_check_size(boxes, 1, 4))
        return tac_leave(g, image);
    tac_loop loop = tac_loop_begin(g, tac_dim_of(boxes, 0));
    tac_value crop =
        tac_image_crop_resize(image, tac_loop_each(loop, boxes, 0), width, height, method);
    return tac_leave(g, tac_loop_join(loop, tac_unsqueeze(crop, TAC_AXES(0)), 0));
}

tac_value tac_image_crop(tac_value image, tac_dim left, tac_dim top, tac_dim width, tac_dim height)
{
    tac_graph *g = TAC_ENTER("image_crop", image);
    tac_check_image(image);
    tac_value rows = tac_narrow(image, TAC_ROWS, top, height);
    return tac_leave(g, tac_narrow(rows, TAC_COLUMNS, left, width));
}

/* Puts the last three axes in this order, counted from the back. */
static tac_value reorder(tac_value image, int first, int second, int third)
{
    if (!tac_check_image(image))
        return image;
    int rank = tac_shape_of(image).rank;
    tac_axes order = {.rank = rank};
    for (int axis = 0; axis < rank - 3; axis++)
        order.dims[axis] = axis;
    order.dims[rank - 3] = rank + first;
    order.dims[rank - 2] = rank + second;
    order.dims[rank - 1] = rank + third;
    return tac_transpose(image, order);
}

tac_value tac_image_orient(tac_value image, tac_orientation orientation)
{
    tac_graph *g = TAC_ENTER("image_orient", image);
    if (!tac_check_image(image) ||
        !tac_check_range(g, "the orientation", orientation, TAC_UPRIGHT, TAC_TURN_COUNTERCLOCKWISE))
        return tac_leave(g, image);

    /* EXIF's last four are its first four after a flip about the diagonal. */
    int flip = (int)orientation;
    if (orientation >= TAC_FLIP_DIAGONAL) {
        image = reorder(image, TAC_COLUMNS, TAC_ROWS, TAC_CHANNELS);
        flip -= 4;
    }
    if (flip == TAC_FLIP_LEFT_RIGHT || flip == TAC_TURN_HALF)
        image = tac_reverse(image, TAC_AXES(TAC_COLUMNS));
    if (flip == TAC_FLIP_TOP_BOTTOM || flip == TAC_TURN_HALF)
        image = tac_reverse(image, TAC_AXES(TAC_ROWS));
    return tac_leave(g, image);
}

tac_value tac_image_to_planar(tac_value image)
{
    tac_graph *g = TAC_ENTER("image_to_planar", image);
    return tac_leave(g, reorder(image, TAC_CHANNELS, TAC_ROWS, TAC_COLUMNS));
}

tac_value tac_image_from_planar(tac_value planes)
{
    tac_graph *g = TAC_ENTER("image_from_planar", planes);
    return tac_leave(g, reorder(planes, -2, -1, -3));
}
