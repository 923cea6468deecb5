#ifndef TAC_BASE_RATIO_H
#define TAC_BASE_RATIO_H

#include <stdint.h>

/* In lowest terms. A denominator of 0 stands for none. */
typedef struct tac_ratio {
    int64_t numerator, denominator;
} tac_ratio;

/* The simple ratio that an f32 was rounded from, as 1 / 3 for 0.33333334. None if it would need a
 * greater denominator, or if the number is past 2^24. */
tac_ratio tac_ratio_behind(float number, int64_t greatest_denominator);

#endif
