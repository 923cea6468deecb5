/* Names and figures as SVG text, whatever the locale. */
#ifndef TAC_IO_SVG_TEXT_H
#define TAC_IO_SVG_TEXT_H

#include "io/common/bytes.h"

/* Writes at most `most` characters of `name`, which may be NULL, keeping its end. Markup is
 * escaped, and what XML cannot hold becomes '?'. */
void tac_svg_name(tac_buffer *out, const char *name, size_t most);

typedef enum tac_svg_unit { TAC_SVG_BYTES, TAC_SVG_COUNT, TAC_SVG_NANOSECONDS } tac_svg_unit;

/* Such as "1.5 KiB". */
void tac_svg_figure(tac_buffer *out, double value, tac_svg_unit unit);

#endif
