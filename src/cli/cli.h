/* The subcommands, and the parsing of their command lines. */
#ifndef TAC_CLI_CLI_H
#define TAC_CLI_CLI_H

#include "app/messages.h"
#include "app/system/system.h"
#include "app/words.h"

#include <popt.h>
#include <tactus/types.h>

/* Each takes the words from its own name on, and returns the exit status. */
int cli_run(int argc, const char **argv);
int cli_audio(int argc, const char **argv);
int cli_image(int argc, const char **argv);
int cli_bench(int argc, const char **argv);
int cli_inspect(int argc, const char **argv);
int cli_check(int argc, const char **argv);
int cli_convert(int argc, const char **argv);

typedef struct cli_syntax {
    const char *operands; /* For --help, such as "MODEL OUT". */
    size_t least, most;   /* How many operands there may be. */
    struct poptOption *options;
} cli_syntax;

enum { CLI_MOST_STRING_OPTIONS = 64 };

typedef struct cli_line {
    const char **operands;
    size_t count;
    poptContext popt;
    struct poptOption table[3];
    char **strings[CLI_MOST_STRING_OPTIONS]; /* The variables of those options. */
    int string_count;
} cli_line;

/* Fills in the options' variables and `line`, or answers --help and exits. */
void cli_parse(cli_line *line, int argc, const char **argv, cli_syntax syntax);
/* Also frees what the POPT_ARG_STRING and POPT_ARG_ARGV options received. */
void cli_line_free(cli_line *line);

/* Cuts "NAME=VALUE" in two at its last '=', and returns VALUE. */
const char *cli_split_assignment(const char *option, char *text);

/* The length of what a POPT_ARG_ARGV option received. */
size_t cli_list_length(char *const *list);

/* Rewrites a library's message to name options, not C settings, and returns it or exits with it. */
const char *cli_explain(tac_error *error);
_Noreturn void cli_fail(tac_error *error);

#endif
