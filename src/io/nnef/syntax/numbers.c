#include "io/nnef/syntax/numbers.h"

#include "base/numbers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* The point is all that a locale changes, so it moves into the exponent: 1.25e3 is 125e1. */
double tac_nnef_parse_number(const char *text)
{
    int whole = (int)strcspn(text, ".eE");
    const char *fraction = text + whole + (text[whole] == '.');
    int places = (int)strcspn(fraction, "eE");
    int64_t exponent = fraction[places] ? strtoll(fraction + places + 1, NULL, 10) : 0;

    char plain[NNEF_MAX_NUMBER_LENGTH + 16];
    snprintf(plain, sizeof plain, "%.*s%.*se%d", whole, text, places, fraction,
             (int)tac_clamp64(exponent, -9999, 9999) - places);
    return strtod(plain, NULL);
}

nnef_number_text tac_nnef_format_number(float number)
{
    nnef_number_text result = {""};
    char local[sizeof result.text];
    for (int digits = 6; digits <= 9; digits++) {
        snprintf(local, sizeof local, "%.*g", digits, (double)number);
        if ((float)strtod(local, NULL) == number)
            break;
    }
    int whole = (int)strspn(local, "-0123456789");
    const char *rest = local + whole + strcspn(local + whole, "e0123456789");
    if (isinf(number))
        snprintf(result.text, sizeof result.text, "%sinf", number < 0 ? "-" : "");
    else
        snprintf(result.text, sizeof result.text, "%.*s.%s%.16s", whole < 12 ? whole : 12, local,
                 *rest && *rest != 'e' ? "" : "0", rest);
    return result;
}
