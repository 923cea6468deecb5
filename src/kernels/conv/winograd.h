/* Dense convolutions by Winograd's minimal filtering, along the last axis or the last two.
 *
 * Along such an axis, a patch of inputs becomes its values at 4, 6 or 8 points, and so do the taps.
 * One product for each point then gives points + 1 - taps results. The points are 0, some pairs
 * +-p, and infinity, in that order.
 *
 * Groups are taken in bundles that fill whole vectors, each of which is a dense layer with zeros
 * among its weights. Packed weights are [bundle][panel][point][input][width], where the width is
 * two vectors, or one for a bundle's last panel if that is enough. */
#ifndef TAC_KERNELS_CONV_WINOGRAD_H
#define TAC_KERNELS_CONV_WINOGRAD_H

#include "kernels/conv/conv.h"

enum {
    TAC_WINOGRAD_MOST_POINTS = 8,
    TAC_WINOGRAD_INPUT_MULTIPLE = 4 /* The products' loop is unrolled by this. */
};

/* Each is a variant of the kernel: its points down and across, and its taps across. */
#define TAC_WINOGRAD_FORMS(X) X(4, 4, 3) X(6, 6, 3) X(6, 6, 5) X(1, 8, 3) X(1, 8, 5) X(1, 8, 7)

typedef struct tac_winograd_form {
    int down, across, taps;
} tac_winograd_form;

#define TAC_WINOGRAD_FORM(down, across, taps) {down, across, taps},
static const tac_winograd_form tac_winograd_forms[] = {TAC_WINOGRAD_FORMS(TAC_WINOGRAD_FORM)};
enum { TAC_WINOGRAD_FORM_COUNT = sizeof tac_winograd_forms / sizeof *tac_winograd_forms };

/* From one patch, along an axis with this many points. */
static inline int tac_winograd_results(int points, int taps)
{
    return points == 1 ? 1 : points + 1 - taps;
}

/* The two pairs among 6 points leave a quarter of the rounding error that 1 and 2 would. */
TAC_INLINE float tac_winograd_point(int points, int pair)
{
    if (points == 6)
        return pair == 0 ? 0.625F : 1.5F;
    return pair == 0 ? 1 : pair == 1 ? 0.5F : 2;
}

/* Of the panel that starts at this one of the layer's channels. */
static inline int64_t tac_winograd_width(const tac_winograd_method *method, int64_t channel,
                                         int64_t channels, int64_t lanes)
{
    int64_t left = tac_min64(method->outputs - channel % method->outputs, channels - channel);
    return left > lanes ? 2 * lanes : lanes;
}

#endif
