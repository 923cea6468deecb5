/* A model's inputs: read from the operands [NAME=]IN.npy, or made up. */
#ifndef TAC_CLI_INPUTS_H
#define TAC_CLI_INPUTS_H

#include "cli/model.h"
#include "cli/tensors.h"

typedef struct cli_input_file {
    char *name; /* NULL: the model's input at this operand's position. */
    const char *path;
    npy_array array;
} cli_input_file;

typedef struct cli_input_files {
    cli_input_file *items;
    size_t count;
} cli_input_files;

cli_input_files cli_read_inputs(const char *const *operands, size_t count);
void cli_input_files_free(cli_input_files *files);

/* Loads with the files' shapes. One of up to `setting_size` elements becomes a constant if it
 * decides a shape or a branch; others do so only if the model cannot load otherwise. */
void cli_load_for_inputs(cli_model *model, const char *path, const cli_input_files *files,
                         size_t setting_size);

/* What a model needed of its input files to load at all, and a host could then never change. */
typedef struct cli_frozen {
    char *what;          /* Says so, with the cure. NULL if the model loads without the files. */
    const char **inputs; /* The names of those that became constants. */
    size_t input_count;
} cli_frozen;

/* For a model that cli_load_for_inputs has loaded. */
cli_frozen cli_find_frozen(cli_model *model, const char *path, const cli_input_files *files);
void cli_frozen_free(cli_frozen *frozen);

typedef enum cli_missing {
    CLI_REQUIRE_INPUTS,
    CLI_MAKE_UP_INPUTS, /* With a note for each size that is guessed. */
    CLI_MAKE_UP_SIGNALS /* With none: a stream's length hardly matters. */
} cli_missing;

/* A tensor for each input of the model's graph, taking the files' data. A knob with no file is at
 * its initial setting. Sizes that nothing decides are 1 for a batch, and else `size` or more. */
tac_tensor *cli_make_inputs(const cli_model *model, cli_input_files *files, cli_missing missing,
                            int64_t size);

#endif
