/* The two ways to sample a tile: quickly where no border is near, and in general. */
#ifndef TAC_KERNELS_SAMPLE_TILE_H
#define TAC_KERNELS_SAMPLE_TILE_H

#include "kernels/sample/sample.h"
#include "kernels/vec/vec.h"

enum { X, Y, MOST_TAPS = 4 };

/* A tac_colours, in vectors. */
typedef struct tac_palette {
    vec luma, u[3], v[3], offsets[3];
} tac_palette;

typedef struct tac_sample_tile {
    tac_palette palette;
    const tac_sample_attrs *how;
    tac_yuv_picture from; /* The block's channels. Without `colours`, only `y` is used. */
    int32_t size[2];
    int taps; /* Along each axis. */
    const float *positions[2];
    int32_t ahead[2]; /* About how far away the next tile's are. */

    /* The results: a row of them for each channel, or for red, green and blue, `pitch` apart; or
     * else whole pixels. */
    float *to;
    int64_t pitch;
    bool by_pixel;
} tac_sample_tile;

/* The first of a position's taps. */
TAC_INLINE vec first_tap(vec position, int taps)
{
    return taps == 1 ? vec_round(position) : vec_floor(position) - (float)(taps == MOST_TAPS);
}

/* For a position that lies `beyond` its first tap. */
TAC_INLINE void weigh_taps(vec *weights, vec beyond, int taps)
{
    if (taps < MOST_TAPS) {
        weights[1] = taps == 1 ? vec_zero() : beyond;
        weights[0] = 1 - weights[1];
        return;
    }
    const float a = TAC_SAMPLE_CUBIC_A;
    vec t = beyond - 1, rest = 1 - t, both = t * rest * a;
    weights[0] = both * rest;
    weights[1] = vec_fma(t * (a + 2) - (a + 3), t * t, vec_splat(1));
    weights[3] = both * t;
    weights[2] = 1 - weights[1] - both;
}

/* Red, green or blue. */
TAC_INLINE vec colour_of(const tac_palette *p, int colour, vec y, vec u, vec v)
{
    vec level = vec_fma(y, p->luma, p->offsets[colour]);
    level = colour == 0 ? level : vec_fma(u, p->u[colour], level);
    level = colour == 2 ? level : vec_fma(v, p->v[colour], level);
    return vec_clamp(level, 0, 1);
}

/* Samples the vector of positions from `at`, whatever they are. */
void TAC_ISA(tac_sample_anywhere)(const tac_sample_tile *tile, int64_t at) TAC_RT;

/* Samples all `pitch` positions. False, doing nothing, if it is no quicker for this layout. */
bool TAC_ISA(tac_sample_inside)(const tac_sample_tile *tile) TAC_RT;

#endif
