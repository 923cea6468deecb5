/* A detector's answer: its best boxes, in the photo's own pixels. */
#ifndef TAC_CLI_IMAGE_BOXES_H
#define TAC_CLI_IMAGE_BOXES_H

#include "cli/image/labels.h"
#include "cli/image/layout.h"

typedef struct image_box {
    float left, top, right, bottom, score;
    int32_t class_index;
    const char *label; /* NULL without labels. */
} image_box;

typedef struct image_boxes {
    image_box *items; /* Best first. Give it to free. */
    size_t count;
} image_boxes;

typedef struct image_selection {
    float least_score;
    float overlap; /* As tac_suppress takes it; below 0, the layout's usual. */
    int64_t most;
} image_selection;

image_boxes image_select_boxes(const image_network *network, const image_layout *layout,
                               image_selection selection, const image_labels *labels);
void image_print_boxes(image_boxes boxes);

#endif
