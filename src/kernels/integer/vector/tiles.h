/* The tiles, which sum one panel's channels at a few positions in registers. */
#ifndef TAC_KERNELS_INTEGER_TILES_H
#define TAC_KERNELS_INTEGER_TILES_H

#include "kernels/integer/plan.h"
#include "kernels/integer/vector/codes.h"

#define tac_sum_panel TAC_ISA(tac_sum_panel)

enum { PANEL_VECTORS = VEC_REGISTERS / 8, PANEL_CHANNELS = PANEL_VECTORS * VEC_LANES };

typedef enum tac_tile_kind {
    TAC_TILES_DENSE,
    TAC_TILES_DEPTHWISE, /* Each lane has inputs of its own. These weights are in whole words... */
    TAC_TILES_OF_WORDS   /* ...and so are these, which are dense. Only for Winograd's method. */
} tac_tile_kind;

typedef struct tac_panel_job {
    tac_encoder encoder;
    uvec start[PANEL_VECTORS]; /* Of the sums; tac_sum_panel sets it. */
    const tac_integer_plan *plan;
    const char *inputs;
    const int32_t *offsets; /* Of each position in them. */
    const char *panel;
    int32_t zero;              /* Of the staged inputs. */
    const uvec *input_sums;    /* In the first lane, for each position; NULL if symmetric. */
    tac_dtype result;          /* Codes, f32, or i32 for the sums. */
    const float *scale, *bias; /* For the first two. */
    float least, greatest;     /* Of f32. */
    char *to;
    int64_t pitch; /* Bytes from one position's results to the next's. */
} tac_panel_job;

TAC_INLINE vec tac_scale_sums(ivec sums, vec scale, vec bias)
{
    return vec_fma(__builtin_convertvector(sums, vec), scale, bias);
}

/* Stores whole vectors of channels, at `count` positions. */
void tac_sum_panel(tac_panel_job *job, int64_t count, int64_t vectors, tac_tile_kind kind) TAC_RT;

#endif
