/* The three stages of winograd.h: inputs to points, products at each point, and those to results.
 */
#ifndef TAC_KERNELS_CONV_WINOGRAD_TILES_H
#define TAC_KERNELS_CONV_WINOGRAD_TILES_H

#include "kernels/conv/vector/tiles.h"
#include "kernels/conv/winograd.h"

enum {
    TAC_PATCH_ROWS = VEC_REGISTERS >= 32 ? 12 : 6, /* Patches in a register tile. */
    TAC_CHUNK = 16                                 /* Channels in a cache line. */
};

/* Transformed inputs are [point][tile][chunk][patch of the tile][channel of the chunk], which is
 * the order that the products read them in. */
typedef struct tac_points {
    float *data;
    int64_t point_floats, tile_floats;
} tac_points;

static inline int64_t tac_chunked(uint64_t channel)
{
    return (int64_t)(channel / TAC_CHUNK * TAC_CHUNK * TAC_PATCH_ROWS + channel % TAC_CHUNK);
}

/* Inputs with whole vectors of channels side by side. Only the rows and columns from `first` up to
 * `end` exist, and `data` is at the first of both. The others are zero. */
typedef struct tac_patch_inputs {
    const float *data;
    int64_t channels;
    struct {
        int64_t first, end, pitch;
    } down, across;
} tac_patch_inputs;

/* For `count` patches that are `step` columns apart, and are numbered from `patch`. */
typedef void tac_to_points_fn(const tac_points *to, int64_t patch, int64_t count, int64_t step,
                              const tac_patch_inputs *from) TAC_RT;

/* One panel of weights, and its products: [patch][point][TAC_PANEL]. */
typedef struct tac_point_products {
    float *products;
    const float *weights;
    int64_t patches, points, vectors;
    int64_t first_input, inputs, packed_inputs;
} tac_point_products;

void TAC_ISA(tac_multiply_points)(const tac_point_products *panel, const tac_points *inputs) TAC_RT;

/* Results have their channels side by side, and are scaled and shifted. */
typedef struct tac_patch_results {
    float *data;
    const int64_t *starts; /* Of each patch. */
    int64_t row_pitch, column_pitch;
    const float *scale, *bias; /* Or NULL. */
} tac_patch_results;

typedef void tac_from_points_fn(const tac_patch_results *to, const tac_point_products *from) TAC_RT;

typedef struct tac_transforms {
    tac_to_points_fn *to_points;
    tac_from_points_fn *from_points;
} tac_transforms;

/* By form. */
extern const tac_transforms TAC_ISA(tac_winograd_transforms)[];

#endif
