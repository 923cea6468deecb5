#ifndef TAC_APP_SHAPES_H
#define TAC_APP_SHAPES_H

#include <tactus/types.h>

/* Of a shape whose sizes are all fixed. Exits if it overflows. */
size_t app_element_count(tac_shape shape);

#endif
