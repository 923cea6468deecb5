#include "base/ratio.h"

#include <math.h>

/* Tries the convergents of the number's continued fraction. */
tac_ratio tac_ratio_behind(float number, int64_t greatest_denominator)
{
    tac_ratio earlier = {0, 1}, ratio = {1, 0};
    for (double rest = number; fabs(rest) <= 0x1p24;) {
        int64_t whole = (int64_t)floor(rest);
        tac_ratio next = {whole * ratio.numerator + earlier.numerator,
                          whole * ratio.denominator + earlier.denominator};
        if (next.denominator > greatest_denominator || next.numerator > INT32_MAX ||
            next.numerator < INT32_MIN)
            break;
        if ((float)((double)next.numerator / (double)next.denominator) == number)
            return next;
        earlier = ratio;
        ratio = next;
        rest = 1 / (rest - (double)whole);
    }
    return (tac_ratio){0, 0};
}
