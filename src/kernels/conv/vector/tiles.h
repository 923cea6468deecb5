/* The register tiles under the kernel of conv.h. They see no windows and no padding: only a block
 * of results, and runs of inputs to sum into it. */
#ifndef TAC_KERNELS_CONV_TILES_H
#define TAC_KERNELS_CONV_TILES_H

#include "kernels/conv/conv.h"
#include "kernels/vec/vec.h"

enum {
    TAC_PANEL = 2 * VEC_LANES,
    TAC_PANEL_ROWS = VEC_MULTIPLIES_BY_LANE ? 8 : 6 /* Positions in a tile of a whole panel. */
};

/* Floats from a pointer that is looked up on use, so that it can outlast a change of address. */
typedef struct tac_address {
    char *const *origin; /* NULL for an operand that is absent. */
    int64_t start, pitch;
} tac_address;

/* `count` inputs for each position, `step` apart, to meet as many consecutive rows of weights. A
 * depthwise run has that for each channel, and its pitch is along the axis that the vectors are
 * not; a dense one's is always along positions. */
typedef struct tac_conv_run {
    tac_address inputs;
    int64_t count, step, weights;
    /* For the tiles of one position: the first later run that differs in more than its inputs. */
    const struct tac_conv_run *unlike;
} tac_conv_run;

/* kept   = activation((bias + the runs' products) * scale + shift + residual)
 * result = kept + addend
 *
 * Each has stride 1 along the vectors, and its pitch along the other axis. In a block of one
 * position, the pitch is from channel to channel. */
typedef struct tac_block {
    const tac_conv_run *runs, *runs_end;
    int64_t channels, width;
    const float *bias, *scale, *shift; /* Either the first or the other two may be there. */
    tac_address weights;               /* Its pitch is from panel to panel. */
    tac_address result, residual, addend, kept;
    tac_activation activation;
    bool has_new_weights; /* The last block had others, so these are far away. */
} tac_block;

typedef void tac_block_fn(const tac_block *block, int64_t positions) TAC_RT;

/* With vectors along channels, and along positions. */
tac_block_fn TAC_ISA(tac_dense_block), TAC_ISA(tac_depthwise_block), TAC_ISA(tac_pool_block);
tac_block_fn TAC_ISA(tac_planar_dense_block), TAC_ISA(tac_planar_depthwise_block),
    TAC_ISA(tac_planar_pool_block);
/* Dense, for one channel, with vectors along the runs where they are contiguous. */
tac_block_fn TAC_ISA(tac_dot_block);
/* Dense, for one position: of one channel, of one vector of them, and of more. */
tac_block_fn TAC_ISA(tac_single_dot_block), TAC_ISA(tac_single_narrow_block),
    TAC_ISA(tac_single_wide_block);

/* Dense, on wide panels of f32, f16 or i8, which the address of its weights counts. */
void TAC_ISA(tac_fetching_block)(const tac_block *block, int64_t positions, tac_dtype dtype) TAC_RT;
/* Dense, on the weights of nibbles.h as they are. `room` could hold one panel as f32. */
void TAC_ISA(tac_nibble_block)(const tac_block *block, int64_t positions,
                               const tac_nibble_format *format, float *room) TAC_RT;
/* One panel of those as f32, for the other tiles. */
void TAC_ISA(tac_widen_nibbles)(float *to, const uint32_t *panel, const tac_nibble_format *format,
                                int64_t depth) TAC_RT;

/* A quicker one for this very block, or NULL. */
tac_block_fn *TAC_ISA(tac_find_square_tile)(const tac_block *block) TAC_RT;

/* What a depthwise block reads in place of runs: some lines, each with the same taps. Counting from
 * the first position's first tap, their inputs from `first` up to `end` exist. */
typedef struct tac_sliding_window {
    const float *inputs, *weights; /* The first that exists, and the first line's. */
    int64_t first, end, pitch, weight_pitch;
    int64_t lines, line_pitch, line_weights;
} tac_sliding_window;

/* The block has at least a vector of channels. A last vector overlaps the one before it. */
typedef void tac_sliding_fn(const tac_block *block, const tac_sliding_window *window,
                            int64_t positions) TAC_RT;

/* NULL if there is none. */
tac_sliding_fn *TAC_ISA(tac_find_sliding_tile)(int64_t taps, int64_t stride) TAC_RT;

static inline float *tac_locate(const tac_address *address, int64_t row)
{
    return (float *)*address->origin + address->start + row * address->pitch;
}

#endif
