/* Staging: an input's lines, of any strides, as a band holds them. See plan.h. */
#ifndef TAC_KERNELS_INTEGER_STAGE_H
#define TAC_KERNELS_INTEGER_STAGE_H

#include "kernels/integer/plan.h"
#include "kernels/integer/vector/codes.h"

#define tac_stage_band TAC_ISA(tac_stage_band)
#define tac_interleave_band TAC_ISA(tac_interleave_band)
#define tac_interleave_input TAC_ISA(tac_interleave_input)
#define tac_find_range TAC_ISA(tac_find_range)

typedef struct tac_dynamic_range {
    float scale;
    uint8_t zero;
} tac_dynamic_range;

/* The u8 codes that just cover the floats and 0. */
tac_dynamic_range tac_find_range(const tac_view *view, const tac_worker *worker) TAC_RT;

typedef struct tac_stager {
    const char *data; /* The first channel that is wanted, at the first position. */
    int64_t channels, channel_stride;
    bool quantizes; /* It is f32. */
    float scale, steps_for_nan;
    bool is_in_range; /* Each float is known to be finite, and to have a code. */
    uint8_t zero;     /* Unsigned. */
    uint8_t flip;     /* From a code that is read, or made, to a staged one. */
    uint8_t padding;  /* Staged. */
} tac_stager;

/* `first` and `counts` are along the window's axes: the first input, which may be padding, and the
 * outputs. It may write a few vectors past the band. */
void tac_stage_band(char *band, const tac_stager *s, const tac_integer_plan *plan,
                    const int64_t *first, const int64_t *counts) TAC_RT;

/* These make the words of a depthwise layer for some rows of outputs: from those of a band, or from
 * the input, as tac_stage_band would. The second declines an input that does not lie in vectors. */
void tac_interleave_band(char *words, const char *band, const tac_integer_plan *plan, int64_t rows)
    TAC_RT;
bool tac_interleave_input(char *words, const tac_stager *s, const tac_integer_plan *plan,
                          const tac_conv_window *window, const int64_t *first, int64_t rows,
                          int64_t columns) TAC_RT;

#endif
