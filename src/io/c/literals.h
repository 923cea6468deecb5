/* Values as C source, within what C11 and Visual Studio promise to take, whatever the locale. */
#ifndef TAC_IO_C_LITERALS_H
#define TAC_IO_C_LITERALS_H

#include "io/common/bytes.h"

/* C11 promises strings of 4095 bytes. */
enum { C_LONGEST_STRING = 4000 };

/* A string of at most C_LONGEST_STRING bytes, over as many lines as it needs. */
void tac_c_string(tac_buffer *out, tac_bytes bytes);
/* An expression of type const char *, for text of any length, or NULL. */
void tac_c_text(tac_buffer *out, const char *text);

void tac_c_integer(tac_buffer *out, int64_t number);
/* Exact, for TAC_F32 or TAC_F64. It may need <math.h>. */
void tac_c_real(tac_buffer *out, double number, tac_dtype dtype);
void tac_c_dtype(tac_buffer *out, tac_dtype dtype);

/* Makes an identifier of a file's name. Each run of other bytes becomes an underscore, and a name
 * that would begin with no letter, or as the library's own do, gets "model_" in front. */
void tac_c_identifier(tac_buffer *out, const char *name, size_t length);

#endif
