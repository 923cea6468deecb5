#include "io/nnef/metadata.h"

#include <string.h>

void tac_nnef_write_metadata(tac_buffer *text, const tac_metadata *metadata)
{
    for (size_t i = 0; i < metadata->count; i++)
        tac_buffer_printf(text, "# %s = %s\n", metadata->entries[i].key,
                          metadata->entries[i].value);
}

static tac_bytes trimmed(tac_bytes text)
{
    size_t start = tac_skip_spaces(text, 0);
    while (text.count > start && tac_skip_spaces(text, text.count - 1) == text.count)
        text.count--;
    return (tac_bytes){text.data + start, text.count - start};
}

/* Takes from `text` all up to `separator`, which it drops, or up to the end. */
static tac_bytes take_until(tac_bytes *text, char separator)
{
    const unsigned char *found = memchr(text->data, separator, text->count);
    tac_bytes part = {text->data, found ? (size_t)(found - text->data) : text->count};
    size_t taken = part.count + (found != NULL);
    *text = (tac_bytes){text->data + taken, text->count - taken};
    return trimmed(part);
}

void tac_nnef_read_metadata(tac_loader *loader, tac_bytes text)
{
    tac_metadata metadata = {0};
    while (text.count > 0) {
        tac_bytes line = take_until(&text, '\n');
        take_until(&line, '#');
        if (!tac_has_at(trimmed(line), 0, TAC_METADATA_PREFIX) ||
            !memchr(line.data, '=', line.count))
            continue;
        tac_bytes key = take_until(&line, '=');
        if (!tac_metadata_add(&metadata, &loader->scratch, key, trimmed(line)))
            tac_loader_fail(loader, TAC_ERR_MEMORY, "out of memory.");
    }
    tac_metadata_apply(&metadata, loader);
}
