/* What the primitive filter's reference, lowering and kernel agree on; and what a border holds. */
#ifndef TAC_BASE_FILTER_H
#define TAC_BASE_FILTER_H

#include "base/numbers.h"

#include <tactus/shape.h>

enum { TAC_FILTER_ROWS, TAC_FILTER_COLUMNS, TAC_FILTER_DIRECTIONS };
enum { TAC_WIDEST_FILTER = 1023 };

static inline int tac_filter_axis(int rank, int direction) TAC_RT
{
    return rank - 3 + direction;
}

/* The element that stands at a place, inside an axis or outside it; -1 for the constant. */
static inline int64_t tac_padded_source(tac_pad_mode mode, int64_t at, int64_t size) TAC_RT
{
    if (at >= 0 && at < size)
        return at;
    if (mode == TAC_PAD_CONSTANT)
        return -1;
    if (mode == TAC_PAD_EDGE || size == 1)
        return at < 0 ? 0 : size - 1;
    int64_t period = mode == TAC_PAD_WRAP ? size : 2 * (size - (mode == TAC_PAD_REFLECT));
    int64_t phase = at - tac_floor_div(at, period) * period;
    return phase < size ? phase : period - phase - (mode == TAC_PAD_SYMMETRIC);
}

#endif
