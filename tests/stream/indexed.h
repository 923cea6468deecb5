/* Layers that index time, as exporters write them: with counts, gathers, scatters and masks. */
#ifndef TESTS_STREAM_INDEXED_H
#define TESTS_STREAM_INDEXED_H

#include "streams.h"

/* The i64 vector of start + step * i. */
tac_value counting(tac_graph *g, tac_dim count, int64_t start, int64_t step);
/* Indices clamped to x's frames. */
tac_value within_frames(tac_value indices, tac_value x);
tac_value pad_by_mode(tac_value x, tac_dim before, tac_dim after, tac_pad_mode mode);

/* [frames, taps]: the places of each whole window of x. */
tac_value window_places(tac_value x, int64_t taps, int64_t dilation, int64_t hop);
/* Gathers those windows, weighs them, and adds them up where they came from. */
tac_value overlap_add(tac_value x, test_random *r, tac_value places);

/* [frames, frames]: how far each frame of x lies after each other. */
tac_value distances(tac_value x);
/* True from `ahead` frames after each frame to `behind` before it. */
tac_value window_mask(tac_value x, int64_t behind, int64_t ahead);
tac_value attend(tac_value x, tac_value mask);

/* Random layers of these kinds. */
tac_value indexed_at_same_rate(tac_value x, test_random *r);
tac_value indexed_slower(tac_value x, test_random *r, int64_t factor);
tac_value indexed_faster(tac_value x, test_random *r, int64_t factor);

#endif
