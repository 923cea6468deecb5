/* What every C test includes: cmocka, the library, and seeded random numbers. */
#ifndef TESTS_SUPPORT_TESTING_H
#define TESTS_SUPPORT_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <tactus/tactus.h>

typedef struct test_random {
    uint64_t state;
} test_random;

uint64_t random_bits(test_random *random);
/* Both ends are included. */
int64_t random_between(test_random *random, int64_t least, int64_t greatest);
/* From -1 to 1. */
float random_float(test_random *random);
void random_fill(test_random *random, float *values, size_t count);

/* How many seeded cases to try: `usual`, times the environment's TACTUS_TRIALS. A slow build takes
 * a share of them, and a hunt for a fault many more. */
uint64_t trial_count(uint64_t usual);

/* Whether that share, spread evenly over a list of cases, has the one at `index`. */
bool is_tried(uint64_t index);

#endif
