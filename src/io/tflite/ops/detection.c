/* Non-maximum suppression, and the post-processor of SSD detectors. Their outputs have fixed sizes,
 * with zeros after those that were found. */
#include "io/tflite/ops/call.h"

#include "base/numbers.h"

#include <float.h>
#include <math.h>

/* For x >= bound as x > this. A denormal would count as 0 where those are flushed. */
static float just_below(float bound)
{
    return bound == 0 ? -FLT_MIN : nextafterf(bound, -INFINITY);
}

static tac_value zero_unless(tac_value found, tac_value x)
{
    return tac_select(found, x, tac_scalar(x, 0));
}

static tac_value suppress(tfl_call *c)
{
    enum { BOXES, SCORES, LIMIT, OVERLAP, THRESHOLD, SIGMA };
    bool gives_scores = tfl_is(c, "NON_MAX_SUPPRESSION_V5");
    tac_value boxes = tac_tfl_numbers(c, BOXES), scores = tac_tfl_numbers(c, SCORES);
    int limit = tac_tfl_integer(c, LIMIT, "limit");
    float overlap = tac_tfl_number(c, OVERLAP, "overlap");
    float threshold = tac_tfl_number(c, THRESHOLD, "score threshold");
    if (gives_scores && tac_tfl_number(c, SIGMA, "sigma") != 0)
        return tac_tfl_refuse(c, TAC_ERR_UNSUPPORTED, "tactus has no soft suppression");
    if (!(overlap > 0))
        return tac_tfl_refuse(c, TAC_ERR_UNSUPPORTED, "its overlap must be above 0");
    tac_detections found =
        tac_suppress(boxes, scores, limit, just_below(overlap),
                     TAC_OPTIONS(tac_suppress_options, .score_threshold = threshold));
    if (gives_scores)
        tac_tfl_set_output(c, 1, found.scores);
    tac_tfl_set_output(c, gives_scores ? 2 : 1, found.count);
    return tac_max(found.indices, tac_scalar(found.indices, 0));
}

typedef struct detector {
    tfl_call *c;
    tac_value boxes, scores; /* [anchors, 4] and [anchors, classes] */
    int classes, limit, limit_per_class, classes_per_box;
    float overlap;
    tac_suppress_options options;
} detector;

/* Each has a row for each detection. */
typedef struct detections {
    tac_value anchors, classes, scores, found;
} detections;

/* From offsets to the anchors' centres and sizes, each as y then x, to corners. */
static tac_value decode_boxes(tac_value offsets, tac_value anchors, const float scales[4])
{
    tac_value divisors =
        tac_constant(offsets.graph, tac_tensor_wrap(scales, TAC_F32, TAC_SHAPE(4)));
    offsets = tac_div(tac_narrow(offsets, 1, 0, 4), divisors);
    tac_value size = tac_narrow(anchors, 1, 2, 2);
    tac_value centre = tac_fma(tac_narrow(offsets, 1, 0, 2), size, tac_narrow(anchors, 1, 0, 2));
    tac_value half =
        tac_mul(tac_exp(tac_narrow(offsets, 1, 2, 2)), tac_mul(size, tac_scalar(size, 0.5)));
    return tac_concat((tac_value[]){tac_sub(centre, half), tac_add(centre, half)}, 2, 1);
}

/* Boxes compete by their best score, whatever its class. */
static detections detect_across_classes(const detector *d, tac_value *count)
{
    tac_value best = tac_reduce_max(d->scores, TAC_AXES(1), TAC_DROP_AXES);
    tac_detections kept = tac_suppress(d->boxes, best, d->limit, d->overlap, &d->options);
    tac_value zero = tac_scalar(kept.indices, 0), anchors = tac_max(kept.indices, zero);
    int64_t listed = tac_min64(d->classes_per_box, d->classes);
    tac_ranked top = tac_top_k(tac_gather(d->scores, anchors, 0), listed, 1, TAC_DESCENDING);

    tac_value columns[] = {tac_unsqueeze(anchors, TAC_AXES(1)), top.indices, top.values,
                           tac_unsqueeze(tac_greater_equal(kept.indices, zero), TAC_AXES(1))};
    for (size_t i = 0; i < TAC_COUNT(columns); i++)
        columns[i] =
            tac_reshape(tac_pad(tac_broadcast(columns[i], tac_shape_of(top.values)),
                                TAC_SHAPE(0, 0), TAC_SHAPE(0, d->classes_per_box - listed), NULL),
                        TAC_SHAPE(-1));
    *count = kept.count;
    return (detections){columns[0], columns[1], columns[2], columns[3]};
}

/* Each class has a contest of its own, and the best of all the winners are kept. */
static detections detect_by_class(const detector *d, tac_value *count)
{
    tfl_reader *r = d->c->reader;
    int64_t each = tac_min64(d->limit_per_class, d->limit);
    size_t classes = (size_t)d->classes;
    tac_value *winners = tac_tfl_take(r, 2 * (uint64_t)classes, sizeof *winners);
    if (!winners || !tac_tfl_count_work(r, (uint64_t)classes * TFL_OPERATOR_WORK))
        return (detections){0};
    for (size_t i = 0; i < classes; i++) {
        tac_detections kept = tac_suppress(d->boxes, tfl_element(d->scores, (int64_t)i), each,
                                           d->overlap, &d->options);
        winners[i] = kept.indices;
        winners[classes + i] = kept.scores;
    }
    tac_value anchors = tac_concat(winners, classes, 0),
              scores = tac_concat(winners + classes, classes, 0);
    tac_value zero = tac_scalar(anchors, 0), lowest = tac_scalar(scores, -(double)INFINITY);
    scores = tac_select(tac_less(anchors, zero), lowest, scores);
    tac_dim ranked = tac_min64(d->limit, d->classes * each);
    tac_ranked top = tac_top_k(scores, ranked, 0, TAC_DESCENDING);
    anchors = tac_gather(anchors, top.indices, 0);

    tac_value columns[] = {tac_max(anchors, zero),
                           tac_div(top.indices, tac_scalar(zero, (double)each)), top.values,
                           tac_greater_equal(anchors, zero)};
    tac_dim spare = (int64_t)d->limit * d->classes_per_box - ranked;
    for (size_t i = 0; i < TAC_COUNT(columns); i++)
        columns[i] = tac_pad(columns[i], TAC_SHAPE(0), TAC_SHAPE(spare), NULL);
    *count = tac_reduce_sum(tac_cast(columns[3], TAC_I32), TAC_ALL_AXES, TAC_DROP_AXES);
    return (detections){columns[0], columns[1], columns[2], columns[3]};
}

static tac_value post_process(tfl_call *c)
{
    enum { OFFSETS, SCORES, ANCHORS };
    fb_buffer buffer = tac_tfl_custom_options(c);
    flex_value map = tac_flex_root(&buffer);
    detector d = {c, .overlap = tac_flex_float(map, "nms_iou_threshold")};
    d.options = (tac_suppress_options){sizeof d.options,
                                       .score_threshold =
                                           just_below(tac_flex_float(map, "nms_score_threshold"))};
    float scales[] = {tac_flex_float(map, "y_scale"), tac_flex_float(map, "x_scale"),
                      tac_flex_float(map, "h_scale"), tac_flex_float(map, "w_scale")};
    bool by_class = tac_flex_float(map, "use_regular_nms") != 0;
    d.classes = tac_tfl_custom_count(c, map, "num_classes", 0);
    d.limit = tac_tfl_custom_count(c, map, "max_detections", 0);
    d.classes_per_box = tac_tfl_custom_count(c, map, "max_classes_per_detection", 0);
    d.limit_per_class = by_class ? tac_tfl_custom_count(c, map, "detections_per_class", 100) : 0;

    tac_value offsets = tac_squeeze(tac_tfl_numbers(c, OFFSETS), TAC_AXES(0));
    d.boxes = decode_boxes(offsets, tac_tfl_numbers(c, ANCHORS), scales);
    /* The background, if it has a score, comes first. */
    d.scores = tac_squeeze(tac_tfl_numbers(c, SCORES), TAC_AXES(0));
    d.scores =
        tac_narrow(d.scores, 1, tac_dim_sub(c->g, tac_dim_of(d.scores, 1), d.classes), d.classes);
    if (!tfl_ok(c->reader))
        return tfl_failed(c);

    tac_value count = {0};
    detections rows = (by_class ? detect_by_class : detect_across_classes)(&d, &count);
    tac_value boxes =
        zero_unless(tac_unsqueeze(rows.found, TAC_AXES(1)), tac_gather(d.boxes, rows.anchors, 0));
    tac_value results[] = {boxes, zero_unless(rows.found, rows.classes),
                           zero_unless(rows.found, rows.scores), count};
    for (size_t i = 0; i < TAC_COUNT(results); i++) {
        /* The kernel gives floats, whatever type an early converter declared. */
        tac_tfl_output_tensor(c, i)->type = tac_tfl_type(0);
        tac_tfl_set_value(
            c, i, (tfl_value){.data = tac_unsqueeze(tac_cast(results[i], TAC_F32), TAC_AXES(0))});
    }
    return (tac_value){0};
}

const tfl_operator tac_tfl_detection[] = {
    {"NON_MAX_SUPPRESSION_V4", .build = suppress},
    {"NON_MAX_SUPPRESSION_V5", .build = suppress},
    {"TFLite_Detection_PostProcess (custom)", .build = post_process},
    {.name = NULL},
};
