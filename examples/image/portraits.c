/* Two models in one call. YuNet finds faces and their features. Each face is then cut from the
 * photo, turned upright, and freed of its background by MediaPipe's selfie segmentation, which was
 * exported for one picture at a time and runs as often as there are faces. */
#include "demos.h"

enum { CANVAS = 640, LEVELS = 3, FINEST_CELL = 8, MOST_FACES = 16, SIDE = 256 };

/* YuNet's outputs: each of these for each of its levels. */
enum { CLASS = 0, OBJECT = LEVELS, BOX = 2 * LEVELS, POINTS = 3 * LEVELS, OUTPUTS = 4 * LEVELS };

static tac_value times(tac_value x, double number)
{
    return tac_mul(x, tac_scalar(x, number));
}

static tac_value columns(tac_value x, tac_dim first, tac_dim count)
{
    return tac_narrow(x, -1, first, count);
}

static tac_value side_by_side(const tac_value *parts, size_t count)
{
    return tac_concat(parts, count, -1);
}

/* A row for each cell of one level: its box and the middles of its eyes and mouth, on the canvas;
 * and its score squared. */
static tac_value decode(const tac_value *outputs, int level)
{
    tac_dim cell = FINEST_CELL << level, across = CANVAS / cell;
    tac_value index = tac_unsqueeze(tac_iota(outputs->graph, across * across), TAC_AXES(0, 2));
    tac_value length = tac_scalar(index, (double)across);
    tac_value place =
        side_by_side((tac_value[]){tac_rem(index, length), tac_div(index, length)}, 2);
    place = tac_cast(place, TAC_F32);

    tac_value box = outputs[BOX + level], points = outputs[POINTS + level];
    tac_value middle = tac_add(place, columns(box, 0, 2));
    tac_value half = times(tac_exp(columns(box, 2, 2)), 0.5);
    tac_value eyes = tac_add(columns(points, 0, 2), columns(points, 2, 2));
    tac_value mouth = tac_add(columns(points, 6, 2), columns(points, 8, 2));
    tac_value pairs[] = {tac_sub(middle, half), tac_add(middle, half),
                         tac_add(place, times(eyes, 0.5)), tac_add(place, times(mouth, 0.5))};
    tac_value parts[] = {times(side_by_side(pairs, 4), (double)cell),
                         tac_mul(outputs[CLASS + level], outputs[OBJECT + level])};
    return tac_squeeze(side_by_side(parts, 2), TAC_AXES(0));
}

/* [faces, 8]: each box, eyes and mouth, in the photo. Data decides how many there are. */
static tac_value detect(tac_value photo, const tac_graph *detector)
{
    tac_value canvas = tac_image_letterbox(photo, CANVAS, CANVAS, TAC_OPENCV_LINEAR, 0);
    tac_value planes = tac_image_to_planar(times(tac_reverse(canvas, TAC_AXES(2)), 255));
    tac_value input = tac_unsqueeze(planes, TAC_AXES(0)), outputs[OUTPUTS], levels[LEVELS];
    tac_call(photo.graph, detector, &input, 1, outputs, OUTPUTS);
    for (int level = 0; level < LEVELS; level++)
        levels[level] = decode(outputs, level);
    tac_value cells = tac_concat(levels, LEVELS, 0);

    tac_detections found = tac_suppress(
        columns(cells, 0, 4), tac_reshape(columns(cells, 8, 1), TAC_SHAPE(-1)), MOST_FACES, 0.3F,
        TAC_OPTIONS(tac_suppress_options, .score_threshold = 0.7F * 0.7F));
    tac_value kept = tac_narrow(found.indices, 0, 0, tac_dim_from(found.count, MOST_FACES));
    return tac_image_unletterbox(tac_gather(columns(cells, 0, 8), kept, 0), photo, CANVAS, CANVAS);
}

/* [faces, 2, 3]: from a portrait's pixels to the photo's. Its columns run from the eyes to the
 * mouth, and the face's box fills its middle. */
static tac_value framing(tac_value faces)
{
    tac_value low = columns(faces, 0, 2), high = columns(faces, 2, 2);
    tac_value axis = tac_sub(columns(faces, 6, 2), columns(faces, 4, 2));
    tac_value diagonal = tac_reduce_l2(tac_sub(high, low), TAC_AXES(1), TAC_KEEP_AXES);
    tac_value down = tac_mul(tac_div(axis, tac_reduce_l2(axis, TAC_AXES(1), TAC_KEEP_AXES)),
                             times(diagonal, 1.6 / SIDE));
    tac_value right =
        side_by_side((tac_value[]){columns(down, 1, 1), tac_neg(columns(down, 0, 1))}, 2);
    tac_value corner =
        tac_sub(times(tac_add(low, high), 0.5), times(tac_add(right, down), SIDE / 2.0));
    tac_value parts[] = {tac_unsqueeze(right, TAC_AXES(2)), tac_unsqueeze(down, TAC_AXES(2)),
                         tac_unsqueeze(corner, TAC_AXES(2))};
    return side_by_side(parts, 3);
}

tac_value demo_portraits(tac_value photo, const tac_graph *const *models)
{
    tac_graph *g = photo.graph;
    tac_value faces = detect(photo, models[0]), people;
    tac_output("faces", columns(faces, 0, 4));
    tac_value crops = tac_image_warp(photo, framing(faces), SIDE, SIDE,
                                     TAC_OPTIONS(tac_warp_options, .inverse = true, .fill = 1));
    tac_call_each(g, models[1], &crops, 1, &people, 1);
    tac_value portraits = tac_image_blend(crops, tac_scalar(crops, 1), people);

    /* One above another, with a blank line below, since a picture cannot be empty. */
    tac_shape strip = TAC_SHAPE(tac_dim_mul(g, tac_dim_of(faces, 0), SIDE), SIDE, 3);
    return tac_pad(tac_reshape(portraits, strip), TAC_SHAPE(0, 0, 0), TAC_SHAPE(1, 0, 0),
                   TAC_OPTIONS(tac_pad_options, .value = tac_scalar(photo, 1)));
}
