#include "cli/image/boxes.h"
#include "cli/tensors.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define USUAL_OVERLAP 0.45F

/* All floats, so that an array of them is a tensor. Its box is in the pixels of the input. */
typedef struct candidate {
    float box[4], score, class_index;
} candidate;

static double probability(const image_layout *layout, size_t row, size_t column)
{
    double score = table_at(layout->scores, row, column), total = 0;
    if (layout->scoring == IMAGE_SIGMOID)
        return 1 / (1 + exp(-score));
    if (layout->scoring == IMAGE_PROBABILITIES)
        return layout->objectness.tensor ? score * table_at(layout->objectness, row, 0) : score;
    for (size_t other = 0; other < layout->scores.columns; other++)
        total += exp(table_at(layout->scores, row, other) - score);
    return 1 / total;
}

static size_t best_column(const image_layout *layout, size_t row)
{
    size_t best = layout->background == IMAGE_BACKGROUND_FIRST;
    size_t end = layout->scores.columns - (layout->background == IMAGE_BACKGROUND_LAST);
    for (size_t column = best + 1; column < end; column++)
        if (table_at(layout->scores, row, column) > table_at(layout->scores, row, best))
            best = column;
    return best;
}

static candidate read_candidate(const image_layout *layout, size_t row, const image_shape *input)
{
    size_t best = best_column(layout, row);
    candidate c = {.score = (float)probability(layout, row, best), .class_index = (float)best};
    if (layout->classes.tensor)
        c.class_index = (float)table_at(layout->classes, row, 0);

    for (size_t axis = 0; axis < 2; axis++) {
        size_t column = layout->format == IMAGE_YXYX ? 1 - axis : axis;
        double start = table_at(layout->boxes, row, column);
        double end = table_at(layout->boxes, row, column + 2); /* Or the size. */
        if (layout->format == IMAGE_CXCYWH)
            start -= end / 2;
        if (layout->format == IMAGE_CXCYWH || layout->format == IMAGE_XYWH)
            end += start;
        double unit = layout->in_fractions ? (double)(axis ? input->height : input->width) : 1;
        c.box[axis] = (float)(start * unit);
        c.box[axis + 2] = (float)(end * unit);
    }
    return c;
}

/* f32 [n, 6]: the candidates that score enough. */
static tac_tensor gather(const image_network *network, const image_layout *layout, float least)
{
    candidate *kept = app_allocate(layout->boxes.rows, sizeof *kept);
    tac_dim count = 0;
    for (size_t row = 0; row < layout->boxes.rows; row++) {
        candidate c = read_candidate(layout, row, &network->input);
        if (c.score > least && c.class_index >= 0 && c.box[2] >= c.box[0] && c.box[3] >= c.box[1])
            kept[count++] = c;
    }
    return tac_tensor_wrap(kept, TAC_F32, TAC_SHAPE(count, 6));
}

enum { COUNT, INDICES, CORNERS, RESULTS };

static tac_tensor *suppress(const image_network *network, tac_tensor candidates, int64_t most,
                            float overlap)
{
    tac_graph *g = tac_graph_new();
    tac_value all = tac_input(g, "candidates", TAC_F32, candidates.shape);
    tac_value scores = tac_reshape(tac_narrow(all, 1, 4, 1), TAC_SHAPE(-1));
    tac_value classes = tac_cast(tac_reshape(tac_narrow(all, 1, 5, 1), TAC_SHAPE(-1)), TAC_I32);
    tac_detections best = tac_suppress(tac_narrow(all, 1, 0, 4), scores, most, overlap,
                                       TAC_OPTIONS(tac_suppress_options, .classes = classes));
    tac_output("count", best.count);
    tac_output("indices", best.indices);
    tac_output("corners",
               image_locate(best.boxes, network->photo, network->recipe, &network->input));
    return image_run(g, candidates);
}

/* How many classes come before the first label: a list may leave the background out. */
static size_t classes_before_labels(const image_layout *layout, const image_labels *labels)
{
    if (layout->background && labels->count + 1 == layout->class_count)
        return layout->background == IMAGE_BACKGROUND_FIRST;
    if (layout->class_count)
        image_labels_require(labels, layout->class_count);
    return 0;
}

image_boxes image_select_boxes(const image_network *network, const image_layout *layout,
                               image_selection selection, const image_labels *labels)
{
    size_t unlabelled = classes_before_labels(layout, labels);
    tac_tensor candidates = gather(network, layout, selection.least_score);
    tac_dim count = candidates.shape.dims[0];
    if (count == 0) {
        free(candidates.data);
        return (image_boxes){0};
    }
    if (selection.overlap < 0)
        selection.overlap = layout->suppressed ? 1 : USUAL_OVERLAP;
    tac_tensor *results = suppress(
        network, candidates, count < selection.most ? count : selection.most, selection.overlap);

    image_boxes boxes = {.count = (size_t)cli_element(&results[COUNT], 0)};
    boxes.items = app_allocate(boxes.count, sizeof *boxes.items);
    for (size_t i = 0; i < boxes.count; i++) {
        const candidate *c =
            (candidate *)candidates.data + (size_t)cli_element(&results[INDICES], i);
        const float *corners = (float *)results[CORNERS].data + 4 * i;
        boxes.items[i] = (image_box){corners[0],
                                     corners[1],
                                     corners[2],
                                     corners[3],
                                     c->score,
                                     (int32_t)c->class_index,
                                     image_label(labels, (size_t)c->class_index - unlabelled)};
    }
    cli_tensors_free(results, RESULTS);
    free(candidates.data);
    return boxes;
}

void image_print_boxes(image_boxes boxes)
{
    for (size_t i = 0; i < boxes.count; i++) {
        const image_box *box = &boxes.items[i];
        printf("%" PRId32 "\t%.6f\t%.1f\t%.1f\t%.1f\t%.1f", box->class_index, box->score, box->left,
               box->top, box->right, box->bottom);
        if (box->label)
            printf("\t%s", box->label);
        putchar('\n');
    }
}
