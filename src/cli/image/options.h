/* The command line of `tactus image`. */
#ifndef TAC_CLI_IMAGE_OPTIONS_H
#define TAC_CLI_IMAGE_OPTIONS_H

#include "cli/image/boxes.h"

typedef enum image_output { IMAGE_NO_FILE, IMAGE_PICTURE, IMAGE_NPY, IMAGE_FOLDER } image_output;

typedef struct image_options {
    const char *model_path, *photo_path;
    char *labels_path, *output_path;
    image_output output;
    image_recipe recipe;
    tac_dim width, height; /* 0 if not given, as is selection.most. */
    image_selection selection;
    image_box_format box_format;
    int full_size;
    bool asks_for_boxes, asks_for_list; /* Some option is about boxes; or about any list. */

    cli_line line; /* Give it to cli_line_free, which reads `table`. */
    struct poptOption table[17];
    struct {
        char *size, *mean, *deviation, *resize, *fit, *short_side, *crop_fraction;
        char *top, *least_score, *overlap, *box_format;
        int bgr;
    } words;
} image_options;

/* Also clears `model`, and gives it its own options. */
void image_parse_options(image_options *options, cli_model *model, int argc, const char **argv);

#endif
