/* What a graph states about playback, as the keys and values that a file's metadata holds.
 * Each key begins with TAC_METADATA_PREFIX, and each value but a name is JSON. */
#ifndef TAC_IO_COMMON_METADATA_H
#define TAC_IO_COMMON_METADATA_H

#include "io/common/loader.h"

#define TAC_METADATA_PREFIX "tactus."

typedef struct tac_metadata_entry {
    const char *key, *value;
} tac_metadata_entry;

typedef struct tac_metadata {
    tac_metadata_entry *entries;
    size_t count;
} tac_metadata;

/* Copies one entry into `pool`. False if out of memory. */
bool tac_metadata_add(tac_metadata *metadata, tac_pool *pool, tac_bytes key, tac_bytes value);

/* Adds all that `g` states. `input_names` has what the file calls each of its inputs.
 * False if out of memory. */
bool tac_metadata_describe(tac_metadata *metadata, tac_pool *pool, const tac_graph *g,
                           const char *const *input_names);

/* States the entries on the loader's graph, whose inputs have been declared. A key that is unknown
 * or repeated, or a value that is malformed, fails the load. */
void tac_metadata_apply(const tac_metadata *metadata, tac_loader *loader);

#endif
