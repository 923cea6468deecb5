/* What a reader is given, and the help that all readers share.
 *
 * A reader builds into `model->graph`, and states its playback there. Its mistakes stick to that
 * graph, like the builder's, and tac_load reports the first with the file's name. */
#ifndef TAC_IO_COMMON_LOADER_H
#define TAC_IO_COMMON_LOADER_H

#include "io/common/bytes.h"
#include "io/common/names.h"

#include <tactus/io.h>
#include <tactus/tactus.h>

struct tac_model {
    tac_pool pool; /* Holds the model itself, and what `info` points to. */
    tac_graph *graph;
    tac_model_info info; /* All but what the graph states. The loader lists the inputs. */
    tac_bytes *mappings;
    size_t mapping_count;
};

typedef struct tac_source {
    tac_bytes bytes;    /* Empty for a folder. They last only for the load, and no zero follows. */
    const char *path;   /* NULL if loading from memory, as is `folder`. */
    const char *folder; /* The one given, or the one that holds the file. */
    bool is_folder;
} tac_source;

typedef struct tac_loader {
    tac_source source;
    tac_load_options options;
    tac_model *model;
    tac_pool scratch; /* Freed after the load. */

    /* For bindings.c. */
    struct tac_binding_use *uses; /* One for each input binding. */
    tac_names dims, files;
    bool try_again;
    bool avoids_flexible_sizes; /* An earlier try failed with them, and the file has defaults. */

    /* For flow.c. The first three last from one try to the next. */
    struct tac_choice *choices;
    size_t choice_count, backtracks;
    size_t choices_met, choices_before_failure;
    const struct tac_choice *failed_side; /* The innermost that the mistake was made in. */
    const struct tac_side *side;          /* The innermost that is being built. */
} tac_loader;

/* Records the first mistake. Returns the graph's status. */
tac_status tac_loader_fail(tac_loader *loader, tac_status status, const char *format, ...)
    TAC_PRINTF(3, 4);
bool tac_loader_failed(const tac_loader *loader);

/* Zeroed scratch memory; on NULL, the load has failed. */
void *tac_loader_take(tac_loader *loader, uint64_t count, size_t size);

/* Maps a file inside the source's folder, once, for as long as the model lasts: its bytes suit
 * tac_constant_borrowed. On false, the load has failed. */
bool tac_loader_map(tac_loader *loader, const char *name, tac_bytes *bytes);

/* tac_input, after the caller's bindings: the result may be a constant. `shape` has fixed sizes,
 * TAC_UPTO or TAC_ANY, or rank -1 if the file gives none. `dim_names` is NULL, or has a name or
 * NULL for each axis; flexible sizes of one name are one size. */
tac_value tac_loader_input(tac_loader *loader, const char *name, tac_dtype dtype, tac_shape shape,
                           const char *const *dim_names);

/* Fails the load because `value` must be known and is not; `what` is "Reshape (node 3): its shape".
 * If TAC_BIND_AS_NEEDED can cure that, the reader is called again with those inputs constant. */
void tac_loader_fail_unknown(tac_loader *loader, tac_value value, const char *what);

/* If TAC_BIND_AS_NEEDED can make `value` known, ends this try for one with those inputs constant.
 * Returns whether the load has failed. */
bool tac_loader_freeze(tac_loader *loader, tac_value value);

/* For tac_load: before the first try, and after each. */
bool tac_loader_prepare_bindings(tac_loader *loader);
void tac_loader_check_bindings(tac_loader *loader);

/* The type in which a model's input or output is passed. */
static inline tac_dtype tac_argument_type(tac_dtype dtype)
{
    return dtype == TAC_F64 ? TAC_F32 : dtype;
}

#endif
