/* Makes a picture of an output that is one, or a mask. */
#ifndef TAC_CLI_IMAGE_RENDER_H
#define TAC_CLI_IMAGE_RENDER_H

#include "cli/image/network.h"

/* The first output, which has this shape, as u8 [height, width, channels]: its levels, or a grey
 * for each pixel's best class. At full size it has the photo's scale. Give its data to free. */
tac_tensor image_render(const image_network *network, const image_shape *output, bool full_size);

/* As f32. Codes of i8 count from their least, as those of u8 do. */
tac_value image_from_zero(tac_value x);

#endif
