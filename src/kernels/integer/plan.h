/* What the product kernel shares among instruction sets: how it cuts up a step, and packs weights.
 *
 * A task is a *band* of the result's positions, for a *block* of its channels. The inputs of a band
 * are first *staged* in scratch: padded, channels last, and in the type that the dot product takes.
 * So the tiles know nothing of edges or strides. A position's inputs are at its offset plus each
 * run's.
 *
 * A band is computed a *chunk* of positions at a time, where results have to wait in scratch.
 *
 * A depthwise layer has no neighbouring inputs to fill a word with, so each chunk's are
 * interleaved: a word holds one channel's inputs from several lines of the window. */
#ifndef TAC_KERNELS_INTEGER_PLAN_H
#define TAC_KERNELS_INTEGER_PLAN_H

#include "kernels/integer/integer.h"

enum {
    TAC_BAND_POSITIONS = 1024,
    TAC_CHUNK_POSITIONS =
        48, /* Whole tiles of any shape. A chunk of codes has four times as many. */
    TAC_MOST_BLOCK_CHANNELS = 512
};

/* An instruction set's dot product and tiles. Weights are in *panels* of this many channels, of
 * which a group's last may have fewer vectors. A panel has each channel's sum of weights, then its
 * zero point, as i32, and then `depth` weights of each channel in turn: bytes if dense, else a
 * word. For Winograd's method it has all that, in words, for each point. */
typedef struct tac_dot_format {
    int lanes, depth, panel_channels;
    bool is_signed;
} tac_dot_format;

/* The kernel's variants are the kinds of conv.h, and then this, which some sets lack. */
enum { TAC_BY_WINOGRAD = TAC_CONV_MAX_POOL + 1 };

typedef struct tac_band_axis {
    int64_t outputs, inputs, input_stride;
    int64_t step;             /* Inputs from one that is staged to the next. */
    int64_t stride, dilation; /* Of the window, in those that are staged. */
    int64_t reach;            /* From its first to its last, or 0 if its taps are apart. */
    int64_t pieces, gap;      /* Those are then staged a piece each, from inputs so far apart. */
    int64_t band, bands;      /* Outputs in each, and how many. */
    int64_t pitch;            /* In bytes, once staged. */
} tac_band_axis;

typedef struct tac_integer_plan {
    tac_band_axis axes[TAC_CONV_WINDOW_AXES];
    int64_t channels, input_channels; /* Of one group. */
    int64_t block, blocks;
    int64_t chunk_rows;    /* Of a depthwise layer. */
    int64_t item;          /* Bytes in a staged input. */
    int64_t lines;         /* Of the window. */
    int64_t line_bytes;    /* Of words, once interleaved. */
    int64_t channel_bytes; /* Of packed weights. */
    int64_t run_count, run_bytes;
    bool reads_in_place;  /* The input is already as a band would be. */
    bool evenly_spaced;   /* A band's positions are, in each operand of the result's shape. */
    bool writes_in_place; /* Whole vectors of channels can go straight to the result. */
    int64_t chunk_at, sums_at, band_at, words_at, scratch_bytes;
    int64_t patches, points_at, products_at, band_sums_at; /* For Winograd's method. */
    int32_t offsets[TAC_BAND_POSITIONS];
    int64_t runs[]; /* Their offsets; then, for a depthwise layer, those of the window's lines. */
} tac_integer_plan;

/* The operands that have the result's shape. */
static inline int tac_result_operands(const tac_integer_params *params)
{
    return params->epilogue ? params->epilogue->operand_count : 1;
}

/* Along an axis of the window, which the operand may lack. */
static inline int64_t tac_window_stride(const tac_view *operand, int axis)
{
    int own = operand->rank - TAC_CONV_WINDOW_AXES + axis;
    return own < 1 || operand->dims[own] == 1 ? 0 : operand->strides[own];
}

/* The inputs in a piece, for this many outputs. */
static inline int64_t tac_staged_count(const tac_band_axis *axis, int64_t outputs)
{
    return (outputs - 1) * axis->stride + axis->reach + 1;
}

static inline int tac_parts_of_weight(const tac_integer_params *params, int depth)
{
    return depth == 4 ? params->parts : 1;
}

/* The planes' elements may have any one size. */
void tac_copy_plane(const tac_plane *to, const tac_plane *from, int64_t rows, int64_t columns)
    TAC_RT;

size_t tac_integer_tail_bytes(const void *params);
int64_t tac_integer_scratch_bytes(const tac_step *step, tac_dot_format format) TAC_RT;
void tac_bind_integer(const tac_step *step, tac_kernel_call *call, tac_dot_format format) TAC_RT;

/* The bytes of a channel's packed weights, with their header. */
int64_t tac_packed_channel_bytes(const tac_integer_params *params, int64_t input_channels,
                                 tac_dot_format format) TAC_RT;
void tac_pack_integers(const tac_step *step, const tac_worker *worker, tac_dot_format format)
    TAC_RT;

#endif
