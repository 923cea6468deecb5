/* Finds faces with UltraFace (RFB-320 or slim-320), and draws their boxes. */
#include "demos.h"

enum { WIDTH = 320, HEIGHT = 240, MOST_FACES = 64 };

static tac_value numbers(tac_graph *g, const float *values, tac_dim count)
{
    return tac_constant(g, tac_tensor_wrap(values, TAC_F32, TAC_SHAPE(count)));
}

static tac_detections detect(tac_value photo, const tac_graph *model)
{
    tac_graph *g = photo.graph;
    const float mean = 127.0F / 255, deviation = 128.0F / 255;
    tac_value canvas = tac_image_letterbox(photo, WIDTH, HEIGHT, TAC_PILLOW_BILINEAR, mean);
    tac_value planes = tac_image_to_planar(tac_image_normalize(canvas, &mean, &deviation, 1));

    /* Each candidate has two scores, for background and face, and a box from 0 to 1. */
    tac_value input = tac_unsqueeze(planes, TAC_AXES(0)), outputs[2];
    tac_call(g, model, &input, 1, outputs, 2);
    tac_value scores = tac_reshape(tac_narrow(outputs[0], -1, 1, 1), TAC_SHAPE(-1));
    tac_value boxes = tac_reshape(outputs[1], TAC_SHAPE(-1, 4));

    tac_detections faces = tac_suppress(boxes, scores, MOST_FACES, 0.3F,
                                        TAC_OPTIONS(tac_suppress_options, .score_threshold = 0.7F));
    tac_value sides = numbers(g, (float[]){WIDTH, HEIGHT, WIDTH, HEIGHT}, 4);
    faces.boxes = tac_image_unletterbox(tac_mul(faces.boxes, sides), photo, WIDTH, HEIGHT);
    return faces;
}

/* [boxes, size]: 1 at the columns (side 0) or rows (side 1) that are `inset` inside each box. */
static tac_value span(tac_value boxes, int side, tac_dim size, double inset)
{
    tac_value at = tac_cast(tac_iota(boxes.graph, size), TAC_F32);
    tac_value begin = tac_add(tac_narrow(boxes, 1, side, 1), tac_scalar(boxes, inset));
    tac_value end = tac_sub(tac_narrow(boxes, 1, side + 2, 1), tac_scalar(boxes, inset));
    return tac_cast(tac_and(tac_greater_equal(at, begin), tac_less(at, end)), TAC_F32);
}

/* [height, width]: how many boxes cover each pixel. */
static tac_value cover(tac_value boxes, tac_dim width, tac_dim height, double inset)
{
    tac_value rows = tac_transpose(span(boxes, 1, height, inset), TAC_ALL_AXES);
    return tac_matmul(rows, span(boxes, 0, width, inset));
}

tac_value demo_faces(tac_value photo, const tac_graph *const *models)
{
    tac_detections faces = detect(photo, models[0]);
    tac_output("count", faces.count);
    tac_output("boxes", faces.boxes);
    tac_output("scores", faces.scores);

    tac_dim width = tac_dim_of(photo, 1), height = tac_dim_of(photo, 0);
    double line = 1 + (double)(width + height) / 500;
    tac_value outline = tac_image_threshold(cover(faces.boxes, width, height, 0),
                                            cover(faces.boxes, width, height, line));
    tac_value green = numbers(photo.graph, (float[]){0, 1, 0.25F}, 3);
    return tac_image_blend(green, photo, tac_unsqueeze(outline, TAC_AXES(2)));
}
