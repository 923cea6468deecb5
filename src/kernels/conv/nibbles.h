/* Dense weights of 4 bits, with a scale and a zero point for each block of a channel's rows.
 *
 * A panel is two vectors of channels wide, and is a list of blocks. A block holds each channel's
 * scale, then its zero point unless all share one, and then a word of 32 bits for each channel and
 * each eight rows, with the first row lowest. Codes are unsigned, and the last block is padded. */
#ifndef TAC_KERNELS_CONV_NIBBLES_H
#define TAC_KERNELS_CONV_NIBBLES_H

#include "kernels/kernel.h"

enum { TAC_NIBBLES_IN_WORD = 8 };

typedef struct tac_nibble_format {
    int64_t rows;            /* Of a block; a multiple of a word's. */
    tac_dtype scales, zeros; /* f16 where that holds them all, else f32. `zeros` may be 0. */
    float shared_zero;
    int64_t block_words, panel_words;
} tac_nibble_format;

/* The operands of a dequantize_blocks, and its blocks' sizes, as [channel, taps..., input]. */
typedef struct tac_nibble_source {
    tac_tensor codes, scale, zero;
    int64_t block[TAC_MAX_RANK];
} tac_nibble_source;

/* The rows that share parameters in weights of that shape, or 0 if they do not fill words. */
int64_t tac_nibble_block_rows(const tac_shape *shape, const int64_t *block);

tac_nibble_format tac_choose_nibble_format(const tac_nibble_source *source, int64_t width);
/* `panels` is zeroed. */
void tac_pack_nibbles(uint32_t *panels, const tac_nibble_format *format,
                      const tac_nibble_source *source, int64_t width);

#endif
