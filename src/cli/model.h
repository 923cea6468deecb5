/* Loading and compiling a model, with the options that every subcommand takes for that.
 *
 *     cli_model model;
 *     struct poptOption options[] = {..., cli_model_options(&model), POPT_TABLEEND};
 *     cli_parse(&line, ...);
 *     cli_model_load(&model, line.operands[0], NULL, 0);
 *     tac_compile_options how = cli_compile_options(&model, CLI_REAL_TIME);
 *     tac_context *ctx = cli_compile(model.graph, &how);
 *     ...
 *     tac_context_free(ctx), then cli_model_free(&model), then cli_line_free(&line). */
#ifndef TAC_CLI_MODEL_H
#define TAC_CLI_MODEL_H

#include "cli/cli.h"

#include <tactus/io.h>
#include <tactus/tactus.h>

typedef struct cli_model {
    tac_model *file;
    const tac_graph *graph;
    tac_model_info info;

    /* The command line's words, and what is made of them. */
    struct poptOption loading[6], compiling[8];
    char **dim_words, **bind_words, **disabled, *function, *slim, *isa, *threads, *memory_limit;
    char *size_limit_word;
    int precise, check_finite;
    int64_t size_limit;
    tac_dim_binding *dims;
    tac_input_binding *constants;
    tac_parallel parallel;
} cli_model;

/* Clears `model`, and returns the row of a popt table that fills it. */
struct poptOption cli_model_options(cli_model *model);
/* The same for a command that compiles nothing. */
struct poptOption cli_loading_options(cli_model *model);

/* Loads with --dim, --bind and these bindings, in place of any earlier load. */
void cli_model_load(cli_model *model, const char *path, const tac_input_binding *inputs,
                    size_t count);
bool cli_model_try_load(cli_model *model, const char *path, const tac_input_binding *inputs,
                        size_t count, tac_error *error);
/* Whether it would load with only --dim and --bind. Any earlier load stays. */
bool cli_model_loads_unaided(cli_model *model, const char *path, tac_error *error);
/* After a call that gave `status`: doubles the size limit, if loading again with that may help and
 * --size-limit was not given. `failure` starts as zero, and is kept from one try to the next. */
bool cli_model_raise_limit(cli_model *model, const tac_context *ctx, tac_status status,
                           tac_error *failure);
void cli_model_free(cli_model *model);

typedef enum cli_timing { CLI_REAL_TIME, CLI_OFFLINE } cli_timing;

/* What the command line asks for. A context that is made with these options must be freed before
 * the model. */
tac_compile_options cli_compile_options(cli_model *model, cli_timing timing);

tac_context *cli_compile(const tac_graph *g, const tac_compile_options *options);
void cli_execute(tac_context *ctx, const tac_tensor *args, size_t count);
/* Exits with the context's explanation, unless `status` is TAC_OK. */
void cli_require_ok(const tac_context *ctx, tac_status status);

#endif
