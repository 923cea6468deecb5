/* Fourier transforms. A complex tensor has a last axis of 2, real then imaginary; a real one may
 * have a last axis of 1 in its place. Every function here is [not real-time safe]. */
#ifndef TACTUS_SPECTRAL_H
#define TACTUS_SPECTRAL_H

#include <tactus/graph.h>

TAC_BEGIN_C

typedef struct tac_dft_options {
    size_t size;
    int64_t length; /* The signal is cut or padded with zeros to this. 0: as it is. */
    bool inverse;   /* Divides by the length. */
    /* Forward: a real signal gives length / 2 + 1 bins. Inverse: those give a real signal. */
    bool one_sided;
} tac_dft_options;

/* x is [..., 1 or 2], and `axis`, of fixed size, is any but the last. */
TAC_API tac_value tac_dft(tac_value x, int axis, const tac_dft_options *options);

/* A real signal [..., time] and a window [length] give [..., frames, length / 2 + 1, 2].
 * Nothing is padded: the first frame starts at the first sample. */
TAC_API tac_value tac_stft(tac_value signal, tac_value window, int64_t hop);

/* Inverts each frame, multiplies it by the window, and overlap-adds, giving
 * [..., (frames - 1) * hop + length]. It does not divide by the windows' overlap. */
TAC_API tac_value tac_inverse_stft(tac_value spectrum, tac_value window, int64_t hop);

TAC_END_C

#endif
