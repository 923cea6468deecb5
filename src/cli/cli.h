/* What the subcommands share: messages, memory and the command line.
 * A failure ends the process, so a function here that returns has succeeded. */
#ifndef TAC_CLI_CLI_H
#define TAC_CLI_CLI_H

#include <popt.h>
#include <tactus/types.h>

#define CLI_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

/* Each takes the words from its own name on, and returns the exit status. */
int cli_run(int argc, const char **argv);
int cli_audio(int argc, const char **argv);
int cli_image(int argc, const char **argv);
int cli_bench(int argc, const char **argv);
int cli_inspect(int argc, const char **argv);
int cli_check(int argc, const char **argv);
int cli_convert(int argc, const char **argv);

/* Each prints "tactus: " and a line to standard error. The first two then remove any unfinished
 * output, and exit: with 1 for a bad file or a failed check, and with 2 for bad usage. */
_Noreturn void cli_fail(const char *format, ...) CLI_PRINTF(1);
_Noreturn void cli_fail_usage(const char *format, ...) CLI_PRINTF(1);
void cli_note(const char *format, ...) CLI_PRINTF(1);

/* Shows the library's warnings as notes. */
tac_logger cli_logger(void);

/* Zeroed memory on a cache line, and formatted text, both to be given to free. */
void *cli_allocate(size_t count, size_t size);
char *cli_format(const char *format, ...) CLI_PRINTF(1);

typedef struct cli_syntax {
    const char *operands; /* For --help, such as "MODEL OUT". */
    size_t least, most;   /* How many operands there may be. */
    struct poptOption *options;
} cli_syntax;

typedef struct cli_line {
    const char **operands;
    size_t count;
    poptContext popt;
    struct poptOption table[3];
} cli_line;

/* Fills in the options' variables and `line`, or answers --help and exits. */
void cli_parse(cli_line *line, int argc, const char **argv, cli_syntax syntax);
/* Also frees what the POPT_ARG_STRING and POPT_ARG_ARGV options received. */
void cli_line_free(cli_line *line);

/* The whole of `text` as a number within bounds, or a usage error that names `option`. */
int64_t cli_integer(const char *option, const char *text, int64_t least, int64_t greatest);
double cli_number(const char *option, const char *text, double least, double greatest);

/* Cuts "NAME=VALUE" in two at its last '=', and returns VALUE. */
const char *cli_split_assignment(const char *option, char *text);

/* The length of what a POPT_ARG_ARGV option received. */
size_t cli_list_length(char *const *list);

/* Whether `path` ends in `ending`, such as ".npy", in either case. */
bool cli_has_ending(const char *path, const char *ending);

#endif
