/* How the kernel of conv.h divides its work.
 *
 * One axis of positions, merged with its neighbours where it can be, is the line. A task is a
 * stretch of one line for a block of one group's channels. */
#ifndef TAC_KERNELS_VECTOR_CONV_PLAN_H
#define TAC_KERNELS_VECTOR_CONV_PLAN_H

#include "kernels/vector/tiles.h"

enum { TAC_KEPT_RUNS = 20 };

/* A term's window along one axis of its input. */
typedef struct tac_slide {
    int axis;
    int64_t size, stride, dilation, before;
    int64_t extent, pitch; /* The input's size and stride. */
    int64_t rows;          /* Of weights, from one tap to the next. */
} tac_slide;

typedef struct tac_conv_plan {
    /* A step that is one block keeps it from call to call, and only looks up its addresses. */
    bool is_one_block, has_block;
    bool planar, direct, residual_in_place;
    tac_block_fn *fill;
    const tac_view *residual, *weights, *inputs;
    tac_block block;
    tac_run runs[TAC_KEPT_RUNS];

    int line;
    uint32_t outer; /* A mask of the other axes of positions that are longer than 1. */
    int64_t length, stretch, stretches;
    int64_t channels, block_channels, channel_blocks; /* Of one group. */
    int64_t inner_begin, inner_end; /* Between these, no window of the line meets padding. */
} tac_conv_plan;

static inline tac_slide tac_slide_of(const tac_step *step, const tac_conv_plan *plan, int term,
                                     int axis)
{
    const tac_view *input = &plan->inputs[term];
    tac_slide slide = {.axis = axis, .size = 1, .stride = 1, .dilation = 1, .extent = 1};
    if (axis < 1)
        return slide;
    slide.extent = input->dims[axis];
    slide.pitch = input->strides[axis];
    int w = axis - (input->rank - TAC_CONV_WINDOW_AXES);
    if (w >= 0) {
        const tac_conv_term *window = &((const tac_conv_params *)step->params)->terms[term];
        slide.size = window->size[w];
        slide.stride = window->stride[w];
        slide.dilation = window->dilation[w];
        slide.before = step->sizes[term * TAC_CONV_WINDOW_AXES + w];
        slide.rows = 1;
        while (++w < TAC_CONV_WINDOW_AXES)
            slide.rows *= window->size[w];
    }
    return slide;
}

void TAC_ISA(tac_prepare_conv)(tac_step *step) TAC_RT;

#endif
