/* Runs a model on a photo, and the small graphs that make sense of its outputs. */
#ifndef TAC_CLI_IMAGE_NETWORK_H
#define TAC_CLI_IMAGE_NETWORK_H

#include "cli/image/recipe.h"
#include "cli/model.h"

typedef struct image_network {
    /* The caller sets these. */
    const char *path;
    cli_model model;
    const app_picture *photo;
    const image_recipe *recipe;
    tac_dim width, height; /* As --size has them, or 0. */

    image_shape input;
    tac_dtype input_dtype;
    tac_tensor *outputs; /* In their true shapes. */
    size_t output_count;
    bool sized_by_data; /* Some output is. */
} image_network;

/* Loads the model, prepares the photo for it, and fills in the rest. */
void image_network_run(image_network *network);
void image_network_free(image_network *network);
const char *image_output_name(const image_network *network, size_t index);

/* Runs a graph of one input and frees it. Give its outputs to cli_tensors_free. */
tac_tensor *image_run(tac_graph *g, tac_tensor input);
/* The same for a graph of one output, whose data is for free. */
tac_tensor image_run_for_one(tac_graph *g, tac_tensor input);

#endif
