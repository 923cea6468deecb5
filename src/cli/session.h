/* A model, its inputs and a context for them: what run, bench, inspect and check start from. */
#ifndef TAC_CLI_SESSION_H
#define TAC_CLI_SESSION_H

#include "cli/inputs.h"
#include "cli/model.h"

typedef struct cli_session {
    cli_model model;
    const char *path;
    cli_input_files files;
    size_t setting_size; /* For cli_load_for_inputs. */
    cli_frozen frozen;   /* Looked for only where inputs may be made up. */
    tac_tensor *inputs;  /* For a stream, whole signals. */
    size_t input_count, output_count;

    int64_t block;    /* 0 without --block. */
    bool streams;     /* If not, each call takes the whole of the inputs. */
    int time_axis;    /* Of the first input. */
    int64_t length;   /* Of the signal, in frames. */
    int64_t position; /* Where the next block starts. */

    tac_context *ctx;
    tac_tensor *args; /* Of the next call. */
    size_t arg_count;
    double load_ns, compile_ns;

    struct poptOption stream_table[3];
    char *block_word, *time_axis_word;
} cli_session;

/* Clears `session`, and returns the row of a popt table with the model's options. */
struct poptOption cli_session_options(cli_session *session);
/* The row with --block and --time-axis, for a session that is already cleared. */
struct poptOption cli_stream_options(cli_session *session);

/* Takes the operands MODEL [NAME=]IN.npy... A capture that is given neither inputs nor --block
 * streams in blocks of `default_block`, unless that is 0. */
void cli_session_load(cli_session *session, const cli_line *line, cli_missing missing,
                      int64_t default_block);
/* Adds the streaming options, if the session streams. */
void cli_session_compile(cli_session *session, tac_compile_options options);
/* Compiles, and makes one call. Unless --size-limit is given, a size past the limit has the model
 * loaded again with a larger one. */
tac_status cli_session_run(cli_session *session, tac_compile_options options);
/* Before compiling: settles the size limit in that way, with a context of its own. */
void cli_session_fit_limit(cli_session *session, tac_compile_options options);
/* An output of the last call, in its true shape. */
tac_tensor cli_session_result(const cli_session *session, size_t position);
/* Sets `args`. A stream moves on by `frames`, and is silent past its end. */
void cli_session_next_call(cli_session *session, int64_t frames);
/* The same for a loop that is timed: whole blocks, from a signal that repeats. */
void cli_session_next_block(cli_session *session);
void cli_session_free(cli_session *session);

/* The time axis of an argument, or -1, and how its rate relates to the input's. */
tac_stream_info cli_session_stream(const cli_session *session, size_t position);

/* Exits if writing `output` would replace the model or an input. */
void cli_session_protect(const cli_session *session, const char *output);

#endif
