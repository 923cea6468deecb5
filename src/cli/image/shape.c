#include "cli/image/shape.h"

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
    if (image_is_colour_count(first) || image_is_colour_count(last))
        return read_shape(shape, 1, image_is_colour_count(first) && !(first == 1 && last == 3),
                          picture);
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
