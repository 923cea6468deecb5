#include "cli/image/recipe.h"

#include <math.h>
#include <tactus/tactus.h>

/* YOLO's, since its models are the ones trained on letterboxes. */
#define LETTERBOX_GREY (114.0F / 255)

/* What a side of the input is cut from. The fraction is divided by as timm does. */
static int64_t side_to_cover(const image_recipe *recipe, tac_dim side)
{
    return recipe->short_side ? recipe->short_side
                              : (int64_t)floor((double)side / recipe->crop_fraction);
}

static tac_value fit(tac_value photo, const image_recipe *recipe, tac_dim width, tac_dim height)
{
    if (recipe->fit == IMAGE_LETTERBOX)
        return tac_image_letterbox(photo, width, height, recipe->method, LETTERBOX_GREY);
    if (recipe->fit == IMAGE_RESIZE_CROP) { /* In bytes, as the libraries work. */
        tac_value bytes =
            tac_image_resize_crop(tac_image_to_u8(photo), side_to_cover(recipe, width),
                                  side_to_cover(recipe, height), width, height, recipe->method);
        return tac_div(tac_cast(bytes, TAC_F32), tac_scalar(photo, 255));
    }
    if (recipe->fit == IMAGE_CROP)
        photo = tac_image_crop_center(photo, width, height);
    return tac_image_resize(photo, width, height, recipe->method);
}

tac_value image_prepare(tac_graph *g, const app_picture *photo, const image_recipe *recipe,
                        const image_shape *input, tac_dtype dtype)
{
    tac_pixel_layout layout = recipe->bgr && input->channels == 3 ? TAC_PIXELS_BGR : TAC_PIXELS_RGB;
    if (input->channels == 1 && photo->format.layout == TAC_PIXELS_GRAY)
        layout = TAC_PIXELS_GRAY;
    tac_value image = fit(app_picture_input(g, photo, layout), recipe, input->width, input->height);
    if (recipe->method == TAC_OPENCV_CUBIC) /* It overshoots, which OpenCV's bytes cannot. */
        image = tac_clip(image, tac_scalar(image, 0), tac_scalar(image, 1));
    if (input->channels == 1 && tac_dim_of(image, -1) == 3)
        image = tac_image_gray(image);
    if (recipe->normalize)
        image = tac_image_normalize(image, recipe->mean, recipe->deviation, input->channels);
    image = dtype == TAC_U8 || dtype == TAC_I8 ? tac_image_to_u8(image) : tac_cast(image, dtype);
    if (dtype == TAC_I8)
        image = tac_bitcast(tac_xor(image, tac_scalar(image, 128)), dtype);
    return tac_reshape(input->planar ? tac_image_to_planar(image) : image,
                       image_tensor_shape(input));
}

/* x, y, x, y, to go with a box. */
static tac_value twice(tac_graph *g, tac_dim x, tac_dim y)
{
    return tac_cast(tac_from_dims(g, (tac_dim[]){x, y, x, y}, 4), TAC_F32);
}

tac_value image_locate(tac_value boxes, const app_picture *photo, const image_recipe *recipe,
                       const image_shape *input)
{
    tac_graph *g = boxes.graph;
    tac_dim width = app_picture_width(photo), height = app_picture_height(photo);
    tac_value zero = tac_scalar(boxes, 0);
    tac_value blank = tac_broadcast(zero, TAC_SHAPE(height, width, 1)); /* Only its size counts. */
    if (recipe->fit == IMAGE_LETTERBOX)
        return tac_image_unletterbox(boxes, blank, input->width, input->height);
    if (recipe->fit == IMAGE_RESIZE_CROP)
        return tac_image_uncrop(boxes, blank, side_to_cover(recipe, input->width),
                                side_to_cover(recipe, input->height), input->width, input->height);

    if (recipe->fit == IMAGE_CROP)
        blank = tac_image_crop_center(blank, input->width, input->height);
    tac_dim seen_width = tac_dim_of(blank, 1), seen_height = tac_dim_of(blank, 0);
    tac_value scale =
        tac_div(twice(g, seen_width, seen_height), twice(g, input->width, input->height));
    tac_value margin = twice(g, (width - seen_width) / 2, (height - seen_height) / 2);
    return tac_clip(tac_fma(boxes, scale, margin), zero, twice(g, width, height));
}
