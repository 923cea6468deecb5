/* Resizing along one or two axes, from samples of any type or from planes of YUV.
 *
 * An output row is made in three stages, each of which stays in the cache: the input rows that it
 * needs are converted and blended into one row of f32, that row's columns are blended, and the
 * epilogue takes the result.
 *
 * Operands: the epilogue's, the input, then the region if there is one, then U and V if there are.
 */
#ifndef TAC_KERNELS_RESIZE_RESIZE_H
#define TAC_KERNELS_RESIZE_RESIZE_H

#include "base/sampling.h"
#include "kernels/map/map.h"
#include "kernels/picture.h"

/* The input's columns lie closer together in memory than its rows, and its channels closer still.
 */
enum { TAC_RESIZE_COLUMNS, TAC_RESIZE_ROWS, TAC_RESIZE_DIRECTIONS };

enum {
    TAC_RESIZE_NARROW =
        TAC_MOST_CHANNELS,  /* Up to this many channels, vectors run along the columns. */
    TAC_RESIZE_BAND = 1024, /* Floats for which it pays to start the epilogue. */
    TAC_RESIZE_SLACK = 16   /* Floats that a vector may run over the end of scratch rows. */
};

typedef struct tac_resize_direction {
    int axis;  /* -1 if the operands have no axis to spare. */
    int place; /* Among the axes that are resized, or -1. */
    int chroma_shift;
    tac_sampling how;
} tac_resize_direction;

typedef struct tac_resize_params {
    const tac_map_program *epilogue;
    tac_resize_direction directions[TAC_RESIZE_DIRECTIONS];
    int channel_axis; /* Or -1. */
    int least_band;   /* Rows to give the epilogue at once. */
    /* Blended rows that are kept, where columns come first. Given these, a call that makes many
     * rows from few also takes the columns first. */
    int64_t ring_rows;
    bool narrow, has_region, is_yuv;
    /* With a ceiling and two directions, their order matters, and one of these is set. */
    bool rows_first, columns_first;
    bool coarse;          /* Bytes may be blended in fixed point. */
    bool has_no_epilogue; /* But for the store. */
    float gain, outside, ceiling;
    /* A narrow result's channels are scaled and shifted before the epilogue. */
    float scales[TAC_RESIZE_NARROW], shifts[TAC_RESIZE_NARROW];
    tac_colours colours;
} tac_resize_params;

/* The step's sizes, each once for each direction. */
enum { TAC_RESIZE_BEFORE = 0, TAC_RESIZE_AFTER = 2, TAC_RESIZE_PHASE = 4, TAC_RESIZE_SIZES = 6 };

/* A resize, at likely sizes. */
typedef struct tac_resize_problem {
    tac_dtype dtype; /* Of the input. */
    int rank;
    const uint8_t *order; /* The input's axes in memory, outermost first. */
    int64_t inputs[TAC_MAX_RANK], outputs[TAC_MAX_RANK];
    uint32_t flexible_axes; /* Of either. */
    int axis_count, axes[2];
    tac_sampling how[2];
} tac_resize_problem;

/* Sets the directions, the channel axis, and how the rows are worked through. */
void tac_resize_choose(const tac_resize_problem *problem, tac_resize_params *params);

/* Where each part of the scratch begins, in floats. The epilogue's own comes first. */
typedef struct tac_resize_scratch {
    int64_t firsts[TAC_RESIZE_DIRECTIONS], weights[TAC_RESIZE_DIRECTIONS];
    int64_t row, band, pixels, ring, end;
} tac_resize_scratch;

tac_resize_scratch tac_lay_out_resize_scratch(const tac_step *step) TAC_RT;

static inline const tac_view *tac_resize_input(const tac_step *step)
{
    const tac_resize_params *params = step->params;
    return &step->operands[params->epilogue->operand_count];
}

/* The inputs and weights of `count` outputs. Weight t of output i is weights[t * count + i]. */
typedef struct tac_taps {
    int32_t *firsts;
    float *weights;
    int64_t count, taps;
} tac_taps;

/* The outputs of one direction. Those before `begin`, and past taps.count more, lie outside. */
typedef struct tac_sampled {
    tac_taps taps;
    int64_t begin;
    int64_t low, inputs; /* The part of the input that is read. */
    bool mirrored;       /* The firsts count from that part's end. */
} tac_sampled;

/* Fills a direction's tables, in the scratch, for a result of this size. */
tac_sampled tac_sample_direction(const tac_step *step, const tac_worker *worker,
                                 const tac_resize_scratch *scratch, int direction, int64_t size)
    TAC_RT;

/* Makes the firsts count the floats of a row that holds pixels of `width` in memory order. */
void tac_index_columns(tac_sampled *x, int64_t width) TAC_RT;

#endif
