/* Scalars to and from text, whatever the locale's decimal point. */
#ifndef TAC_IO_NNEF_NUMBERS_H
#define TAC_IO_NNEF_NUMBERS_H

enum { NNEF_MAX_NUMBER_LENGTH = 400 };

typedef struct nnef_number_text {
    char text[32];
} nnef_number_text;

/* `text` is digits with an optional point and exponent, at most NNEF_MAX_NUMBER_LENGTH in all. */
double tac_nnef_parse_number(const char *text);
/* The shortest scalar literal that reads back as `number`, which is not NaN. */
nnef_number_text tac_nnef_format_number(float number);

#endif
