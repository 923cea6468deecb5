/* Winograd's F(2 x 2, 3 x 3), for instruction sets whose products have 16-bit factors anyway. A
 * *patch* of 2 by 2 results takes 16 products for each input channel, rather than 36. With the
 * weights' transform doubled along each axis all its numbers are whole, so the sums stay exact. */
#ifndef TAC_KERNELS_INTEGER_WINOGRAD_H
#define TAC_KERNELS_INTEGER_WINOGRAD_H

#include "kernels/integer/vector/tiles.h"

#define tac_transform_patches TAC_ISA(tac_transform_patches)
#define tac_sum_patches TAC_ISA(tac_sum_patches)
#define tac_encode_sums TAC_ISA(tac_encode_sums)
#define tac_float_sums TAC_ISA(tac_float_sums)

/* From the band in the scratch, which has this many rows and columns of results. */
void tac_transform_patches(char *scratch, const tac_integer_plan *plan, int64_t rows,
                           int64_t columns) TAC_RT;

/* Gives the sums of a block of channels, whose weights are at `packed`, as a plane in the scratch.
 */
tac_plane tac_sum_patches(char *scratch, const tac_integer_plan *plan, const char *packed,
                          int32_t zero, const int64_t *counts, int64_t channels) TAC_RT;

/* These make the job's codes, or its floats, as the tiles would have. */
void tac_encode_sums(const tac_panel_job *job, const tac_plane *to, tac_plane sums, int64_t count,
                     int64_t channels) TAC_RT;
void tac_float_sums(const tac_panel_job *job, const tac_plane *to, tac_plane sums, int64_t count,
                    int64_t channels) TAC_RT;

#endif
