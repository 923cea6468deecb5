#include "cli/image/render.h"

#include <math.h>
#include <stdlib.h>

static tac_value channel_numbers(tac_value image, const float *numbers)
{
    tac_shape shape = TAC_SHAPE(tac_dim_of(image, -1));
    return tac_constant(image.graph, tac_tensor_wrap(numbers, TAC_F32, shape));
}

tac_value image_from_zero(tac_value x)
{
    tac_value wide = tac_cast(x, TAC_F32);
    return tac_dtype_of(x) == TAC_I8 ? tac_add(wide, tac_scalar(wide, 128)) : wide;
}

/* Classes as evenly spaced greys, from black. */
static tac_value as_greys(tac_value classes, tac_dim count)
{
    tac_dim gap = count > 1 && count <= 256 ? 255 / (count - 1) : 1;
    tac_value levels = tac_cast(classes, TAC_F32);
    return tac_mul(levels, tac_scalar(levels, (double)gap / 255));
}

/* A result with the input's channels is taken to have its levels too. */
static tac_value as_levels(tac_value image, const image_recipe *recipe, const image_shape *input)
{
    tac_dtype dtype = tac_dtype_of(image);
    tac_dim channels = tac_dim_of(image, -1);
    if (!image_is_colour_count(channels))
        return as_greys(tac_image_argmax(image), channels);
    image = image_from_zero(image);
    if (dtype != TAC_F32 && dtype != TAC_F16 && dtype != TAC_BOOL)
        image = tac_div(image, tac_scalar(image, 255));
    if (recipe->normalize && channels == input->channels)
        image = tac_fma(image, channel_numbers(image, recipe->deviation),
                        channel_numbers(image, recipe->mean));
    return recipe->bgr ? tac_reverse(image, TAC_AXES(-1)) : image;
}

/* The size of the part of the photo that the model saw. */
static void measure_view(const image_network *n, tac_dim *width, tac_dim *height)
{
    const float whole[] = {0, 0, (float)n->input.width, (float)n->input.height};
    tac_graph *g = tac_graph_new();
    tac_value box = tac_input(g, "box", TAC_F32, TAC_SHAPE(1, 4));
    tac_output("view", image_locate(box, n->photo, n->recipe, &n->input));
    float *view = image_run_for_one(g, tac_tensor_wrap(whole, TAC_F32, TAC_SHAPE(1, 4))).data;
    *width = llroundf(fmaxf(view[2] - view[0], 1));
    *height = llroundf(fmaxf(view[3] - view[1], 1));
    free(view);
}

tac_tensor image_render(const image_network *n, const image_shape *output, bool full_size)
{
    image_shape bare = *output;
    bare.rank = 3;
    bare.channel_axes = 1;
    tac_tensor result =
        tac_tensor_wrap(n->outputs[0].data, n->outputs[0].dtype, image_tensor_shape(&bare));
    tac_graph *g = tac_graph_new();
    tac_value image = tac_input(g, "result", result.dtype, result.shape);
    image = as_levels(output->planar ? tac_image_from_planar(image) : image, n->recipe, &n->input);

    if (full_size) {
        tac_dim width, height;
        measure_view(n, &width, &height);
        if (n->recipe->fit == IMAGE_LETTERBOX)
            image = tac_image_crop_center(image, width, height);
        bool classes = !image_is_colour_count(output->channels);
        image = tac_image_resize(image, width, height,
                                 classes ? TAC_PILLOW_NEAREST : TAC_PILLOW_BILINEAR);
    }
    tac_output("picture", tac_image_to_u8(image));
    return image_run_for_one(g, result);
}
