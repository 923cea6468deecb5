/* What the files that build image operators share. */
#ifndef TAC_GRAPH_IMAGE_IMAGE_H
#define TAC_GRAPH_IMAGE_IMAGE_H

#include "graph/calls/builder.h"

/* An image's axes, counted from the back. */
enum { TAC_ROWS = -3, TAC_COLUMNS = -2, TAC_CHANNELS = -1 };

static inline bool tac_check_image(tac_value image)
{
    return tac_check_rank(image, 3, TAC_MAX_RANK);
}

static inline tac_value tac_float_vector(tac_graph *g, const float *numbers, size_t count)
{
    return tac_constant(g, tac_tensor_wrap(numbers, TAC_F32, TAC_SHAPE((tac_dim)count)));
}

/* A resize's options, with the attributes that only an image method sets. */
typedef struct tac_resize_method {
    tac_resize_options options;
    tac_ties ties;
    float ceiling;
    bool coarse;
} tac_resize_method;

/* tac_resize, within a call that is already open. */
tac_value tac_resize_by(tac_value x, tac_axes axes, tac_shape sizes,
                        const tac_resize_method *method);

/* The sample that stands for level 1. */
static inline double tac_white_of(tac_dtype dtype)
{
    return dtype == TAC_U8 ? 255 : dtype == TAC_U16 ? 65535 : 1;
}

/* The nearest value of `dtype`, which is a type of numbers or bool. */
tac_value tac_round_to(tac_value x, tac_dtype dtype);

#endif
