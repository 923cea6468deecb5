/* An STFT, GTCRN and the inverse STFT as one graph that streams. */
#ifndef EXAMPLES_DENOISER_H
#define EXAMPLES_DENOISER_H

#include <tactus/tactus.h>

enum { DENOISER_RATE = 16000, DENOISER_HOP = 256 };

/* Its input and output are [1, frames]. Any mistake sticks to it. */
tac_graph *denoiser_graph(const tac_graph *model, tac_dim frames);

#endif
