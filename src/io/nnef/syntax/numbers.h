/* Scalars to and from text, whatever the locale's decimal point. */
#ifndef TAC_IO_NNEF_SYNTAX_NUMBERS_H
#define TAC_IO_NNEF_SYNTAX_NUMBERS_H

#include <stdbool.h>

enum { NNEF_MAX_NUMBER_LENGTH = 400 };

typedef struct nnef_number_text {
    char text[32];
} nnef_number_text;

static inline bool nnef_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* `text` is digits with an optional point and exponent, at most NNEF_MAX_NUMBER_LENGTH in all. */
double tac_nnef_parse_number(const char *text);
/* The shortest scalar literal that reads back as `number`, which is not NaN. */
nnef_number_text tac_nnef_format_number(float number);

#endif
