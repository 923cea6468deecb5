#include "plugins.h"

#include <stddef.h>

LV2_SYMBOL_EXPORT const LV2_Descriptor *lv2_descriptor(uint32_t index)
{
    switch (index) {
    case 0:
        return &crusher_descriptor;
    case 1:
        return &player_descriptor;
    case 2:
        return &stereo_player_descriptor;
    default:
        return NULL;
    }
}
