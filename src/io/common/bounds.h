/* What shapes and constants tell of one element of a value, though data decides others. */
#ifndef TAC_IO_COMMON_BOUNDS_H
#define TAC_IO_COMMON_BOUNDS_H

#include <tactus/tactus.h>

#define TAC_NO_BOUND INT64_MAX

/* Each is a size, or TAC_NO_BOUND. */
typedef struct tac_bounds {
    tac_dim least, greatest;
} tac_bounds;

static inline bool tac_bounds_meet(tac_bounds bounds)
{
    return bounds.least == bounds.greatest && bounds.least != TAC_NO_BOUND;
}

enum { TAC_EVERY_ELEMENT = -1 };

/* `index` counts the elements of a value of fixed shape, in row-major order. */
tac_bounds tac_element_bounds(tac_value value, int64_t index);

/* b[index] - a[index], if the one is made by adding something known to the other; or else
 * TAC_NO_BOUND. */
tac_dim tac_element_distance(tac_value a, tac_value b, int64_t index);

#endif
