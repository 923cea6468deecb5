/* Which inputs each output of a resize is made of, along one axis, and with what weights.
 * The reference evaluator and the kernels both take their geometry from here. */
#ifndef TAC_BASE_SAMPLING_H
#define TAC_BASE_SAMPLING_H

#include <tactus/image.h>

/* The operands of the primitives resize, yuv and sample. */
enum {
    TAC_RESIZE_INPUT,
    TAC_RESIZE_REGION,
    TAC_RESIZE_U,
    TAC_RESIZE_V,
    TAC_RESIZE_MATRIX,
    TAC_RESIZE_OPERANDS
};

/* Of the primitive sample. */
enum { TAC_SAMPLE_REACH = 1 << 23 }; /* Positions are held within this, where f32 counts pixels. */
#define TAC_SAMPLE_CUBIC_A (-0.75F)

/* A position that lies exactly between two elements goes to one or the other by the rounding errors
 * of whoever computed it, so picking a library's pixels means doing its arithmetic. */
typedef enum tac_ties { TAC_TIES_EXACT, TAC_TIES_OPENCV, TAC_TIES_PILLOW } tac_ties;

/* The fields are those of tac_resize_options. */
typedef struct tac_sampling {
    tac_resize_filter filter;
    tac_resize_grid grid;
    tac_resize_rounding rounding;
    tac_ties ties;
    bool antialias, exclude_outside;
    float cubic_a;
    double scale;
} tac_sampling;

/* A walk over the outputs, each of which is a weighted sum of `taps` neighbouring inputs. */
typedef struct tac_sampler {
    int64_t taps;
    int64_t low, high; /* No input outside these two is read. */

    tac_sampling how;
    int64_t next;
    double origin, shift, span, steps; /* Output i lies at origin + (i + shift) * span / steps. */
    double stretch;                    /* Of the filter. */
    double running;                    /* Pillow's position. */
} tac_sampler;

/* Neither size is 0. `region` is a start and an end, or NULL. */
void tac_sampler_start(tac_sampler *sampler, const tac_sampling *how, int64_t inputs,
                       int64_t outputs, const float *region) TAC_RT;

/* Writes the next output's weights, `stride` apart, and returns the first input that they apply to.
 * Returns -1 for an output that lies outside the input, and takes a given value instead. */
int64_t tac_sampler_next(tac_sampler *sampler, float *weights, ptrdiff_t stride) TAC_RT;

void tac_sampler_skip(tac_sampler *sampler, int64_t count) TAC_RT;

/* The width of a filter that is not stretched. */
static inline int tac_filter_width(tac_resize_filter filter) TAC_RT
{
    return filter == TAC_RESIZE_CUBIC ? 4 : filter == TAC_RESIZE_LINEAR ? 2 : 1;
}

/* Whether shrinking widens the filter. */
static inline bool tac_filter_stretches(const tac_sampling *how) TAC_RT
{
    return how->filter == TAC_RESIZE_AREA || (how->antialias && how->filter != TAC_RESIZE_NEAREST);
}

#endif
