/* Draws a detector's boxes on its photo. */
#ifndef TAC_CLI_IMAGE_DRAW_H
#define TAC_CLI_IMAGE_DRAW_H

#include "cli/image/boxes.h"

/* The upright photo as u8 [height, width, 3], with each box outlined and captioned in its class's
 * colour. Give its data to free. */
tac_tensor image_draw_boxes(const app_picture *photo, image_boxes boxes);

#endif
