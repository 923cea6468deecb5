#include "cli/image/layout.h"
#include "cli/tensors.h"

#include <math.h>
#include <string.h>

enum {
    COCO_CLASSES = 80,
    MASK_WEIGHTS = 32,     /* End each row of a YOLO that segments. */
    MOST_DETECTIONS = 1000 /* A longer list is one of anchors. */
};

/* A detector may give nonsense for a few boxes that it does not believe in. */
#define NEARLY_ALL 0.9

static bool is_floats(image_table t)
{
    return t.tensor && cli_is_float(t.tensor->dtype);
}

/* One row of a fixed size is a classifier's. */
static bool is_list(const image_network *n, image_table t)
{
    return is_floats(t) && (t.rows != 1 || n->sized_by_data);
}

/* Some lists are padded with -1. */
static bool is_class_indices(image_table t)
{
    return t.columns == 1 && table_is_whole_numbers(t) && table_is_within(t, -1, 1 << 24);
}

static bool is_probabilities(image_table t)
{
    return is_floats(t) && table_is_within(t, 0, 1.001); /* Dequantising may overshoot. */
}

/* Whether that share of the rows, padding apart, makes sense in this format. */
static bool are_boxes(image_table t, image_box_format format, double share)
{
    size_t count = 0, good = 0;
    for (size_t row = 0; row < t.rows; row++) {
        double a = table_at(t, row, 0), b = table_at(t, row, 1);
        double c = table_at(t, row, 2), d = table_at(t, row, 3);
        if (a == b && b == c && c == d)
            continue;
        count++;
        if (format == IMAGE_CXCYWH)
            good += a >= 0 && b >= 0 && c >= 0 && d >= 0;
        else
            good += format == IMAGE_XYWH ? c >= 0 && d >= 0 : c >= a && d >= b;
    }
    return (double)good >= share * (double)count;
}

/* Takes these boxes, in the user's format or else the usual one. False if they are not boxes: the
 * offsets from anchors that some models give are too small for pixels, yet too large for
 * fractions, or as often negative as not. */
static bool take_boxes(const image_network *n, image_hints hints, image_table boxes,
                       image_box_format usual, image_layout *layout)
{
    double few_pixels = fmin(8, fmax(2, (double)n->input.width / 4));
    layout->boxes = boxes;
    layout->format = hints.format == IMAGE_ANY_FORMAT ? usual : hints.format;
    layout->in_fractions = table_is_within(boxes, -few_pixels, few_pixels);
    return are_boxes(boxes, layout->format, NEARLY_ALL) &&
           (!layout->in_fractions || table_is_within(table_columns(boxes, 0, 2), -1.5, 1.5));
}

/* Output `index`, if it is another than that of `boxes` and has a row for each. */
static image_table beside(const image_network *n, image_table boxes, size_t index)
{
    if (&n->outputs[index] == boxes.tensor)
        return (image_table){0};
    return table_with_rows(table_of(&n->outputs[index]), boxes.rows);
}

/* Looks for a class beside each score, and so tells whether the list is the final one. */
static void take_classes(const image_network *n, image_layout *layout)
{
    for (size_t i = 0; i < n->output_count && !layout->classes.tensor; i++) {
        image_table t = beside(n, layout->boxes, i);
        if (t.tensor != layout->scores.tensor && is_class_indices(t))
            layout->classes = t;
    }
    layout->suppressed =
        n->sized_by_data || (layout->classes.tensor && layout->boxes.rows <= MOST_DETECTIONS);
}

/* Boxes in one output, and scores in another. */

/* Classes that are floats, and all 0 or 1, could pass for scores, but come before them. */
static image_table find_one_score_each(const image_network *n, image_table boxes)
{
    image_table found = {0};
    for (size_t i = 0; i < n->output_count && (!found.tensor || table_is_whole_numbers(found));
         i++) {
        image_table t = beside(n, boxes, i);
        if (t.columns == 1 && is_probabilities(t))
            found = t;
    }
    return found;
}

/* Under a sigmoid, all the logits of most boxes are below 0. Under a softmax, one stands out. */
static image_scoring scoring_of_logits(image_table logits)
{
    size_t negative = 0;
    for (size_t row = 0; row < logits.rows; row++) {
        size_t column = 0;
        while (column < logits.columns && table_at(logits, row, column) < 0)
            column++;
        negative += column == logits.columns;
    }
    return logits.columns == 1 || 2 * negative >= logits.rows ? IMAGE_SIGMOID : IMAGE_SOFTMAX;
}

static bool take_class_scores(const image_network *n, image_table boxes, image_layout *layout)
{
    for (size_t i = 0; i < n->output_count; i++) {
        image_table t = beside(n, boxes, i);
        /* Pixels are no logits. */
        if (!is_floats(t) || t.columns == 0 || !table_is_within(t, -INFINITY, 50))
            continue;
        layout->scores = t;
        layout->class_count = t.columns;
        layout->scoring = is_probabilities(t) ? IMAGE_PROBABILITIES : scoring_of_logits(t);
        return true;
    }
    return false;
}

/* A model with an output of boxes for each of its grids has left their decoding to its caller. */
static bool has_other_levels(const image_network *n, image_table boxes)
{
    for (size_t i = 0; i < n->output_count; i++) {
        image_table t = table_of(&n->outputs[i]);
        if (t.columns == 4 && t.rows != boxes.rows && t.rows != 1)
            return true;
    }
    return false;
}

static bool has_count(const image_network *n, image_table boxes)
{
    for (size_t i = 0; i < n->output_count; i++)
        if (boxes.rows != 1 && app_element_count(n->outputs[i].shape) == 1)
            return true;
    return false;
}

static bool read_apart(const image_network *n, image_hints hints, image_table boxes,
                       image_layout *layout)
{
    *layout = (image_layout){.scores = find_one_score_each(n, boxes)};
    if (!layout->scores.tensor && !take_class_scores(n, boxes, layout))
        return false;
    bool logits = layout->scoring != IMAGE_PROBABILITIES;
    bool corners = are_boxes(boxes, IMAGE_XYXY, logits ? 1 : NEARLY_ALL);
    if (!take_boxes(n, hints, boxes, corners ? IMAGE_XYXY : IMAGE_CXCYWH, layout))
        return false;

    if (layout->class_count) {
        /* SSD's kin give corners, and DETR's centres, one box for each object. */
        bool detr = layout->format == IMAGE_CXCYWH;
        if (layout->scoring == IMAGE_SOFTMAX || table_is_distributions(layout->scores))
            layout->background = detr ? IMAGE_BACKGROUND_LAST : IMAGE_BACKGROUND_FIRST;
        layout->suppressed =
            detr && boxes.rows <= MOST_DETECTIONS && (logits || layout->background);
    } else {
        take_classes(n, layout);
        /* TensorFlow's post-processors. */
        if (hints.format == IMAGE_ANY_FORMAT && corners && layout->in_fractions &&
            has_count(n, boxes))
            layout->format = IMAGE_YXYX;
    }
    return layout->classes.tensor || !has_other_levels(n, boxes);
}

static bool find_apart(const image_network *n, image_hints hints, image_layout *layout)
{
    /* Scores of four classes have the shape of boxes, so a name goes first. */
    for (int named = 1; named >= 0; named--)
        for (size_t i = 0; i < n->output_count; i++) {
            image_table t = table_of(&n->outputs[i]);
            if (t.columns != 4)
                t = table_transposed(t);
            if (t.columns == 4 && (strstr(image_output_name(n, i), "box") != NULL) == named &&
                is_list(n, t) && (named || t.rows == 0 || !table_is_distributions(t)) &&
                read_apart(n, hints, t, layout))
                return true;
        }
    return false;
}

/* One output with a row for each detection. */

enum { NONE = -1 };

static const struct row_layout {
    size_t columns;
    int image, box, score, class_index;
} row_layouts[] = {
    {6, NONE, 0, 4, 5},    /* YOLOv10, and Ultralytics' others with NMS */
    {6, NONE, 2, 1, 0},    /* PaddleDetection */
    {7, 0, 1, 6, 5},       /* YOLOv7 */
    {7, 0, 3, 2, 1},       /* Caffe's DetectionOutput */
    {5, NONE, 0, 4, NONE}, /* MMDetection, whose classes are another output */
};

static image_table column(image_table t, int index)
{
    return index == NONE ? (image_table){0} : table_columns(t, (size_t)index, 1);
}

static bool find_rows(const image_network *n, image_hints hints, image_table t,
                      image_layout *layout)
{
    for (size_t i = 0; i < sizeof row_layouts / sizeof *row_layouts; i++) {
        const struct row_layout *row = &row_layouts[i];
        *layout =
            (image_layout){.scores = column(t, row->score), .classes = column(t, row->class_index)};
        if (t.columns == row->columns && table_is_within(column(t, row->image), -1, 0) &&
            table_is_within(layout->scores, -1, 1) &&
            (row->class_index == NONE || is_class_indices(layout->classes)) &&
            take_boxes(n, hints, table_columns(t, (size_t)row->box, 4), IMAGE_XYXY, layout)) {
            take_classes(n, layout);
            return true;
        }
    }
    return false;
}

/* YOLO's one output, with a box and a score for each class at each anchor. */

/* How many anchors each cell has, if `count` fits grids of strides 8 to 32 or 64; else 0. */
static size_t anchors_per_cell(const image_shape *input, size_t count)
{
    size_t cells = 0;
    for (int64_t stride = 8; stride <= 64; stride *= 2) {
        cells += (size_t)(((input->width - 1) / stride + 1) * ((input->height - 1) / stride + 1));
        if (stride >= 32 && (count == cells || count == 3 * cells))
            return count / cells;
    }
    return 0;
}

static bool read_anchors(const image_network *n, image_hints hints, image_table t,
                         image_layout *layout)
{
    *layout = (image_layout){0};
    if (t.columns < 5 || !is_probabilities(table_columns(t, 4, t.columns - 4)) ||
        !take_boxes(n, hints, table_columns(t, 0, 4), IMAGE_CXCYWH, layout))
        return false;

    size_t scores = t.columns - 4, per_cell = anchors_per_cell(&n->input, t.rows);
    size_t classes = hints.label_count ? hints.label_count : COCO_CLASSES;
    bool is_counted = scores == classes || scores == classes + 1;
    /* Any table of probabilities would pass for boxes in fractions. */
    if (layout->in_fractions && !per_cell && !is_counted && hints.format == IMAGE_ANY_FORMAT)
        return false;

    /* The YOLOs with three anchors a cell have an objectness, and those with a column for each
     * anchor have none. Among the rest there are both kinds. */
    bool has_objectness = scores > 1 && (per_cell == 3 || t.column_step == 1);
    if (has_objectness && per_cell != 3 && is_counted)
        has_objectness = scores > classes;
    else if (has_objectness && per_cell == 1)
        app_fail("%s has %zu classes, or an objectness and %zu. Give --labels, to say which.",
                 n->path, scores, scores - 1);
    if (has_objectness)
        layout->objectness = table_columns(t, 4, 1);
    layout->class_count = scores - has_objectness;
    layout->scores = table_columns(t, 4 + has_objectness, layout->class_count);
    return true;
}

static image_table without_mask_weights(const image_network *n, image_table t)
{
    tac_shape masks = n->output_count == 2 ? n->outputs[1].shape : (tac_shape){0};
    if (masks.rank == 4 && (masks.dims[1] == MASK_WEIGHTS || masks.dims[3] == MASK_WEIGHTS) &&
        t.columns > MASK_WEIGHTS)
        t.columns -= MASK_WEIGHTS;
    return t;
}

bool image_find_layout(const image_network *n, image_hints hints, image_layout *layout)
{
    if (find_apart(n, hints, layout))
        return true;
    image_table t = table_of(&n->outputs[0]);
    if (!is_list(n, t))
        return false;
    if (find_rows(n, hints, without_mask_weights(n, t), layout))
        return true;

    image_shape mask;
    if (image_output_shape(t.tensor->shape, &n->input, &mask))
        return false;
    image_table tall = t.rows < t.columns ? table_transposed(t) : t;
    return read_anchors(n, hints, without_mask_weights(n, tall), layout) ||
           read_anchors(n, hints, without_mask_weights(n, table_transposed(tall)), layout);
}
