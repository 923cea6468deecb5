#include "io/c/literals.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LINE_WIDTH = 92, LONGEST_ESCAPE = 4, CHARACTERS_PER_LINE = 12 };

static bool is_digit(int c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(int c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* A question mark could begin a trigraph, and a digit could lengthen the escape before it. */
static bool needs_escape(int byte, bool follows_escape)
{
    return byte < ' ' || byte > '~' || byte == '"' || byte == '\\' || byte == '?' ||
           (follows_escape && is_digit(byte));
}

/* Writes a line's worth, between quotes, and returns how many bytes that was. */
static size_t write_piece(tac_buffer *out, const unsigned char *bytes, size_t count)
{
    char line[LINE_WIDTH + LONGEST_ESCAPE + 1] = "\"";
    size_t done = 0, width = 1;
    for (bool escaped = false; done < count && width < LINE_WIDTH; done++) {
        int byte = bytes[done];
        escaped = needs_escape(byte, escaped);
        line[width++] = (char)(escaped ? '\\' : byte);
        for (int shift = 6; escaped && shift >= 0; shift -= 3)
            if (byte >> shift || shift == 0)
                line[width++] = (char)('0' + (byte >> shift & 7));
    }
    line[width++] = '"';
    tac_buffer_append(out, line, width);
    return done;
}

void tac_c_string(tac_buffer *out, tac_bytes bytes)
{
    for (size_t done = write_piece(out, bytes.data, bytes.count); done < bytes.count;) {
        tac_buffer_append(out, "\n    ", 5);
        done += write_piece(out, bytes.data + done, bytes.count - done);
    }
}

void tac_c_text(tac_buffer *out, const char *text)
{
    if (!text) {
        tac_buffer_printf(out, "NULL");
        return;
    }
    tac_bytes bytes = {(const unsigned char *)text, strlen(text)};
    if (bytes.count <= C_LONGEST_STRING) {
        tac_c_string(out, bytes);
        return;
    }
    tac_buffer_printf(out, "(const char[]){");
    for (size_t i = 0; i < bytes.count; i++)
        tac_buffer_printf(out, "%s'\\%o',", i % CHARACTERS_PER_LINE ? " " : "\n    ",
                          (unsigned)bytes.data[i]);
    tac_buffer_printf(out, " 0}");
}

void tac_c_integer(tac_buffer *out, int64_t number)
{
    if (number == INT64_MIN)
        tac_buffer_printf(out, "INT64_MIN");
    else
        tac_buffer_printf(out, "%" PRId64, number);
}

void tac_c_real(tac_buffer *out, double number, tac_dtype dtype)
{
    bool single = dtype == TAC_F32;
    if (!isfinite(number)) {
        tac_buffer_printf(out, "%s%s%s", number < 0 ? "-" : "", single ? "" : "(double)",
                          isnan(number) ? "NAN" : "INFINITY");
        return;
    }
    char local[48];
    (void)snprintf(local, sizeof local, "%.*g", single ? 9 : 17, number);
    /* The point is all that a locale changes. */
    int whole = (int)strspn(local, "-0123456789");
    const char *rest = local + whole + strcspn(local + whole, "e0123456789");
    tac_buffer_printf(out, "%.*s.%s%s%s", whole, local, is_digit(*rest) ? "" : "0", rest,
                      single ? "F" : "");
}

void tac_c_dtype(tac_buffer *out, tac_dtype dtype)
{
    tac_buffer_printf(out, "TAC_");
    for (const char *c = tac_dtype_name(dtype); *c; c++)
        tac_buffer_printf(out, "%c", is_letter(*c) ? *c - 'a' + 'A' : *c);
}

static bool is_kept(int c)
{
    return is_letter(c) || is_digit(c) || c == '_';
}

void tac_c_identifier(tac_buffer *out, const char *name, size_t length)
{
    bool is_ours = length >= 3 && memcmp(name, "tac", 3) == 0 &&
                   (length == 3 || !(is_letter(name[3]) || is_digit(name[3])));
    if (length == 0 || !is_letter(name[0]) || is_ours)
        tac_buffer_printf(out, length > 0 && (is_ours || is_digit(name[0])) ? "model_" : "model");
    for (size_t i = 0; i < length; i++)
        if (is_kept(name[i]) || i == 0 || is_kept(name[i - 1]))
            tac_buffer_printf(out, "%c", is_kept(name[i]) ? name[i] : '_');
}
