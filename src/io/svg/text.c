#include "io/svg/text.h"

#include <string.h>

/* The length of the UTF-8 character at `at`, or 0 if it is malformed or not allowed in XML. */
static size_t character_length(const unsigned char *at)
{
    if (at[0] < 0x80)
        return at[0] >= ' ';
    if (at[0] < 0xc2 || at[0] > 0xf4)
        return 0;
    size_t length = at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
    uint32_t code = at[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3f);
    }
    bool allowed = length == 2 || (length == 4 && code >= 0x10000 && code <= 0x10ffff) ||
                   (length == 3 && code >= 0x800 && code <= 0xfffd && code >> 11 != 0xd800 >> 11);
    return allowed ? length : 0;
}

void tac_svg_name(tac_buffer *out, const char *name, size_t most)
{
    const unsigned char *at = (const unsigned char *)(name ? name : "");
    size_t bytes = strlen((const char *)at);
    if (bytes > most) {
        tac_buffer_printf(out, "&#8230;");
        for (at += bytes - most + 1; (*at & 0xc0) == 0x80;)
            at++;
    }
    while (*at) {
        size_t length = character_length(at);
        if (length == 0)
            tac_buffer_append(out, "?", 1);
        else if (strchr("&<>", *at))
            tac_buffer_printf(out, *at == '&' ? "&amp;" : *at == '<' ? "&lt;" : "&gt;");
        else
            tac_buffer_append(out, at, length);
        at += length ? length : 1;
    }
}

void tac_svg_figure(tac_buffer *out, double value, tac_svg_unit unit)
{
    static const char *const names[][4] = {
        [TAC_SVG_BYTES] = {" B", " KiB", " MiB", " GiB"},
        [TAC_SVG_COUNT] = {"", " k", " M", " G"},
        [TAC_SVG_NANOSECONDS] = {" ns", " &#181;s", " ms", " s"},
    };
    double base = unit == TAC_SVG_BYTES ? 1024 : 1000;
    int scale = 0;
    for (; scale < 3 && value >= base; scale++)
        value /= base;

    long long tenths = (long long)(value * 10 + 0.5);
    if (scale == 0 || value >= 100)
        tac_buffer_printf(out, "%lld%s", (tenths + 5) / 10, names[unit][scale]);
    else
        tac_buffer_printf(out, "%lld.%lld%s", tenths / 10, tenths % 10, names[unit][scale]);
}
