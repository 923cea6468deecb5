/* Recursive linear filters; base/iir.h has their equations.
 *
 * States and sums are double, which costs a chain of dependent sums no time, and keeps a pole near
 * 1 from amplifying the rounding of f32. Strides sway the choice of a variant, but all that suit a
 * filter make the same sums in the same order. */
#ifndef TAC_KERNELS_IIR_IIR_H
#define TAC_KERNELS_IIR_IIR_H

#include "kernels/loops.h"

/* All have the result's axes. The last two have one more, at the end, which lists their items. */
enum { TAC_FILTER_RESULT, TAC_FILTER_X, TAC_FILTER_COEFFICIENTS, TAC_FILTER_STATE, TAC_FILTER_ALL };

/* The step's one size is the count of first frames that it skips. */
typedef struct tac_filter_params {
    tac_iir_attrs iir;
    int64_t sections, width;
    bool varies; /* The coefficients change from frame to frame. */
} tac_filter_params;

typedef struct tac_filter_plan {
    const int64_t *length;
    tac_stretches channels;
} tac_filter_plan;

/* A cascade takes this many frames through each section in turn. */
enum { TAC_FILTER_FRAMES = 128 };

/* One operand of a task, at its first channel and frame. The strides count elements. */
typedef struct tac_filter_operand {
    char *data;
    tac_dtype dtype;
    int64_t frame, channel, item;
} tac_filter_operand;

/* Some neighbouring channels. */
typedef struct tac_filter_task {
    const tac_filter_params *params;
    int64_t frames, channels;
    tac_filter_operand y, x, coefficients;
    double *states; /* [sections * order, pitch] */
    int64_t pitch;
    void *buffer; /* For TAC_FILTER_FRAMES frames of up to a vector of channels. */
} tac_filter_task;

TAC_INLINE double tac_filter_load(const tac_filter_operand *operand, int64_t at)
{
    return operand->dtype == TAC_F32 ? ((const float *)operand->data)[at]
                                     : ((const double *)operand->data)[at];
}

TAC_INLINE tac_filter_operand tac_frames_from(tac_filter_operand operand, int64_t first)
{
    operand.data += first * operand.frame * (operand.dtype == TAC_F32 ? 4 : 8);
    return operand;
}

/* Whether the sections are fixed, and of order 1 or 2. They are then called biquads. */
static inline bool tac_has_biquads(const tac_filter_params *params)
{
    return !params->varies && params->iir.form != TAC_IIR_DECAY && params->iir.order <= 2;
}

/* The rows of the states' scratch that a section has. */
static inline int64_t tac_section_states(const tac_filter_params *params)
{
    return tac_has_biquads(params) ? 2 : params->iir.order;
}

/* Writes the matrix [A B; C D] by rows, its items `pitch` apart, where there are zeros already. */
void tac_read_biquad(const tac_filter_task *task, int64_t channel, int64_t section, double *to,
                     int64_t pitch) TAC_RT;

/* One channel's frames, from doubles that are `pitch` apart. */
void tac_write_frames(const tac_filter_operand *to, const double *from, int64_t pitch,
                      int64_t frames) TAC_RT;

typedef void tac_filter_fn(const tac_filter_task *task) TAC_RT;

/* tasks.c. Gives `filter` each task, with its states in scratch, `pitch` apart. */
void tac_run_filters(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end,
                     int64_t pitch, tac_filter_fn *filter) TAC_RT;
int64_t tac_filter_scratch_bytes(const tac_step *step) TAC_RT;

/* The most channels in a task of biquads, and of decays. */
enum { TAC_BIQUAD_CHANNELS = TAC_MOST_LANES, TAC_DECAY_CHANNELS = 256 };

/* single.c. Any filter but biquads, on a task of one channel. */
tac_filter_fn tac_filter_one_channel;

#endif
