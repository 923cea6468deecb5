/* Finds the boxes, scores and classes among a detector's outputs. No file says where they are, so
 * the shapes suggest a layout, and the numbers must bear it out. */
#ifndef TAC_CLI_IMAGE_LAYOUT_H
#define TAC_CLI_IMAGE_LAYOUT_H

#include "cli/image/network.h"
#include "cli/image/table.h"

/* What a box's four numbers are. */
typedef enum image_box_format {
    IMAGE_XYXY,
    IMAGE_YXYX,
    IMAGE_CXCYWH,
    IMAGE_XYWH,
    IMAGE_ANY_FORMAT
} image_box_format;

typedef enum image_scoring { IMAGE_PROBABILITIES, IMAGE_SIGMOID, IMAGE_SOFTMAX } image_scoring;

/* Each table has a row for each box. */
typedef struct image_layout {
    image_table boxes;
    image_box_format format;
    bool in_fractions; /* Of the input's sides. If not, in its pixels. */

    image_table scores; /* A column for each class, or one beside `classes`. */
    image_scoring scoring;
    image_table objectness, classes; /* Either may be missing. */
    size_t class_count;              /* With any background; 0 if the outputs do not tell. */
    enum { IMAGE_NO_BACKGROUND, IMAGE_BACKGROUND_FIRST, IMAGE_BACKGROUND_LAST } background;

    bool suppressed; /* An object has only one box. */
} image_layout;

/* What the user has said. */
typedef struct image_hints {
    image_box_format format;
    size_t label_count;
} image_hints;

/* False if the outputs are in no layout that is known. Exits if they could be in two. */
bool image_find_layout(const image_network *network, image_hints hints, image_layout *layout);

#endif
