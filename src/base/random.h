/* Counter-based random numbers: an element's bits are a hash of the seed and its coordinates, so
 * they depend neither on the tensor's sizes nor on the order in which they are drawn. */
#ifndef TAC_BASE_RANDOM_H
#define TAC_BASE_RANDOM_H

#include <tactus/types.h>

/* Beside its axes, an element has one more coordinate: the number of the call. */
enum { TAC_CALL_AXIS = TAC_MAX_RANK };

/* ONNX keeps a seed in a float, so all are below the limit. Those of the automatic range are dealt
 * out in turn to nodes that state none, and tac_call deals them out again. */
enum {
    TAC_FIRST_AUTOMATIC_SEED = 2 << 22,
    TAC_AUTOMATIC_SEEDS = 1 << 22,
    TAC_SEED_LIMIT = 1 << 24
};

static inline bool tac_is_automatic_seed(int64_t seed)
{
    return seed >= TAC_FIRST_AUTOMATIC_SEED &&
           seed < TAC_FIRST_AUTOMATIC_SEED + TAC_AUTOMATIC_SEEDS;
}

/* The hash of SplitMix64. */
static inline uint64_t tac_scramble(uint64_t x)
{
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    return x ^ x >> 31;
}

/* An element's bits are tac_scramble(key + the sum of coordinate * pace over the axes). */
static inline uint64_t tac_random_key(int64_t seed)
{
    return tac_scramble((uint64_t)seed);
}

static inline uint64_t tac_random_pace(int axis)
{
    return tac_scramble(~(uint64_t)axis) | 1;
}

/* Two independent numbers from an element's bits, each from 0 up to but not including 1. */
static inline float tac_first_uniform(uint64_t bits)
{
    return (float)(int32_t)(bits >> 40) * 0x1p-24F;
}

static inline float tac_second_uniform(uint64_t bits)
{
    return tac_first_uniform(bits << 24);
}

#endif
