#include "cli/image_graph.h"

/* YOLO's, since its models are the ones trained on letterboxes. */
#define LETTERBOX_GREY (114.0F / 255)

static bool is_colour_count(tac_dim size)
{
    return size == 1 || size == 3;
}

/* Takes the picture from the last axes; any before them must be able to be 1. */
static bool read_shape(tac_shape shape, int channel_axes, bool planar, image_shape *picture)
{
    int first = shape.rank - 2 - channel_axes;
    if (first < 0)
        return false;
    for (int axis = 0; axis < first; axis++)
        if (tac_dim_is_fixed(shape.dims[axis]) && shape.dims[axis] != 1)
            return false;
    const tac_dim *dims = shape.dims + first, *sides = dims + (channel_axes && planar);
    *picture = (image_shape){.width = sides[1],
                             .height = sides[0],
                             .channels = channel_axes ? dims[planar ? 0 : 2] : 1,
                             .planar = planar,
                             .rank = shape.rank,
                             .channel_axes = channel_axes};
    return picture->width != 0 && picture->height != 0 && picture->channels != 0;
}

bool image_input_shape(tac_shape shape, image_shape *picture)
{
    if (shape.rank < 3)
        return read_shape(shape, 0, true, picture) && picture->height != 1;
    tac_dim first = shape.dims[shape.rank - 3], last = shape.dims[shape.rank - 1];
    if (is_colour_count(first) || is_colour_count(last))
        return read_shape(shape, 1, is_colour_count(first) && !(first == 1 && last == 3), picture);
    if (tac_dim_is_fixed(first) || !read_shape(shape, shape.rank > 3, true, picture))
        return false;
    picture->channels = shape.rank > 3 ? 3 : 1;
    return true;
}

bool image_output_shape(tac_shape shape, const image_shape *input, image_shape *picture)
{
    /* A list of boxes is [1, n, 4], and a mask of that rank has the input's proportions. */
    if (read_shape(shape, 0, true, picture) && shape.rank < 4)
        return picture->width * input->height == picture->height * input->width;
    if (shape.rank < 3)
        return false;
    tac_dim first = shape.dims[shape.rank - 3], last = shape.dims[shape.rank - 1];
    bool planar = first == last ? input->planar : first < last;
    image_shape alike;
    if (read_shape(shape, 1, input->planar, &alike) &&
        alike.width * input->height == alike.height * input->width)
        planar = input->planar;
    return read_shape(shape, 1, planar, picture) && picture->width * picture->height > 1;
}

tac_shape image_tensor_shape(const image_shape *picture)
{
    tac_shape shape = {0};
    while (shape.rank < picture->rank - 2 - picture->channel_axes)
        shape.dims[shape.rank++] = 1;
    if (picture->channel_axes && picture->planar)
        shape.dims[shape.rank++] = picture->channels;
    shape.dims[shape.rank++] = picture->height;
    shape.dims[shape.rank++] = picture->width;
    if (picture->channel_axes && !picture->planar)
        shape.dims[shape.rank++] = picture->channels;
    return shape;
}

tac_value image_prepare(tac_value photo, const image_recipe *recipe, const image_shape *input,
                        tac_dtype dtype)
{
    if (recipe->fit == IMAGE_CROP)
        photo = tac_image_crop_center(photo, input->width, input->height);
    tac_value image = recipe->fit == IMAGE_LETTERBOX
                          ? tac_image_letterbox(photo, input->width, input->height, recipe->method,
                                                LETTERBOX_GREY)
                          : tac_image_resize(photo, input->width, input->height, recipe->method);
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

static tac_value channel_numbers(tac_value image, const float *numbers)
{
    tac_shape shape = TAC_SHAPE(tac_dim_of(image, -1));
    return tac_constant(image.graph, tac_tensor_wrap(numbers, TAC_F32, shape));
}

/* As f32. Codes of i8 count from their least, as those of u8 do. */
static tac_value from_zero(tac_value x)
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
    if (!is_colour_count(channels))
        return as_greys(tac_image_argmax(image), channels);
    image = from_zero(image);
    if (dtype != TAC_F32 && dtype != TAC_F16 && dtype != TAC_BOOL)
        image = tac_div(image, tac_scalar(image, 255));
    if (recipe->normalize && channels == input->channels)
        image = tac_fma(image, channel_numbers(image, recipe->deviation),
                        channel_numbers(image, recipe->mean));
    return recipe->bgr ? tac_reverse(image, TAC_AXES(-1)) : image;
}

tac_value image_render(tac_value result, const image_shape *output, const image_recipe *recipe,
                       const image_shape *input, tac_value photo)
{
    image_shape bare = *output;
    bare.rank = 3;
    bare.channel_axes = 1;
    tac_value image = tac_reshape(result, image_tensor_shape(&bare));
    if (output->planar)
        image = tac_image_from_planar(image);
    image = as_levels(image, recipe, input);
    if (!photo.graph)
        return tac_image_to_u8(image);

    /* The result shows the part of the photo that was cropped, or all of it inside a letterbox. */
    if (recipe->fit == IMAGE_CROP)
        photo = tac_image_crop_center(photo, input->width, input->height);
    tac_dim width = tac_dim_of(photo, 1), height = tac_dim_of(photo, 0);
    if (recipe->fit == IMAGE_LETTERBOX)
        image = tac_image_crop_center(image, width, height);
    bool classes = !is_colour_count(output->channels);
    return tac_image_to_u8(
        tac_image_resize(image, width, height, classes ? TAC_PILLOW_NEAREST : TAC_PILLOW_BILINEAR));
}

tac_ranked image_classify(tac_value scores, tac_dim k)
{
    bool are_codes = tac_dtype_of(scores) == TAC_U8 || tac_dtype_of(scores) == TAC_I8;
    scores = from_zero(tac_reshape(scores, TAC_SHAPE(-1)));
    if (are_codes) /* In the steps of a quantised softmax. */
        return tac_top_k(tac_div(scores, tac_scalar(scores, 256)), k, 0, TAC_DESCENDING);

    /* Some models end in a softmax, and a second one would flatten their answer. */
    tac_value total = tac_reduce_sum(scores, TAC_ALL_AXES, TAC_KEEP_AXES);
    tac_value least = tac_reduce_min(scores, TAC_ALL_AXES, TAC_KEEP_AXES);
    tac_value excess = tac_abs(tac_sub(total, tac_scalar(total, 1)));
    tac_value already = tac_and(tac_less(excess, tac_scalar(total, 0.01)),
                                tac_greater_equal(least, tac_scalar(least, 0)));
    return tac_top_k(tac_select(already, scores, tac_softmax(scores, 0)), k, 0, TAC_DESCENDING);
}
