#include "io/common/files.h"
#include "io/formats.h"
#include "io/nnef/read/container.h"
#include "io/nnef/syntax/parse.h"

#include <string.h>

enum { TAR_SIGNATURE_AT = 257 };

bool tac_nnef_is_gzip(tac_bytes bytes)
{
    return tac_has_at(bytes, 0, "\x1f\x8b");
}

bool tac_nnef_is_archive(tac_bytes bytes)
{
    return tac_nnef_is_gzip(bytes) || tac_has_at(bytes, TAR_SIGNATURE_AT, "ustar");
}

static size_t skip_blanks(tac_bytes text, size_t at)
{
    for (bool comment = false; at < text.count; at++) {
        unsigned char c = text.data[at];
        comment = c == '#' || (comment && c != '\n' && c != '\r');
        if (!comment && c != ' ' && (c < '\t' || c > '\r'))
            break;
    }
    return at;
}

/* A digit tells "version 1.0" from a Git LFS pointer, which begins with the same word. */
static bool is_graph_text(tac_bytes text)
{
    size_t at = skip_blanks(text, tac_bom_length(text));
    if (!tac_has_at(text, at, "version"))
        return false;
    at = skip_blanks(text, at + strlen("version"));
    return at < text.count && text.data[at] >= '0' && text.data[at] <= '9';
}

bool tac_nnef_probe(const tac_source *source)
{
    char name[] = NNEF_GRAPH_FILE;
    if (source->is_folder)
        return tac_find_in_any_case(source->folder, name);
    return tac_nnef_is_archive(source->bytes) || is_graph_text(source->bytes);
}
