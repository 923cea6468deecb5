#include "support/testing.h"

#include <math.h>
#include <stdlib.h>

/* SplitMix64. */
uint64_t random_bits(test_random *random)
{
    uint64_t bits = random->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

int64_t random_between(test_random *random, int64_t least, int64_t greatest)
{
    return least + (int64_t)(random_bits(random) % (uint64_t)(greatest - least + 1));
}

float random_float(test_random *random)
{
    return (float)(random_bits(random) >> 40) * 0x1p-23F - 1;
}

void random_fill(test_random *random, float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = random_float(random);
}

uint64_t trial_count(uint64_t usual)
{
    const char *factor = getenv("TACTUS_TRIALS");
    return (uint64_t)ceil((double)usual * (factor ? strtod(factor, NULL) : 1));
}

bool is_tried(uint64_t index)
{
    return trial_count(index + 1) > trial_count(index);
}
