/* Output files that appear whole or not at all. Each is written under a temporary name and renamed
 * by cli_commit_outputs; a failure or an interrupt before that leaves the old file as it was. */
#ifndef TAC_CLI_OUTPUT_H
#define TAC_CLI_OUTPUT_H

#include <stdio.h>

/* Exits if writing `output` would replace `input`, under any of its names. */
void cli_protect_input(const char *output, const char *input);

/* The stream stays this module's: write to it or to its descriptor, but do not close it.
 * "-" is standard output. That, a pipe and a device are written directly, and may not seek. */
FILE *cli_open_output(const char *path);

/* Checks that every write to every open output succeeded, then puts them all in place. */
void cli_commit_outputs(void);
void cli_discard_outputs(void);

/* Makes a signal that ends the process discard the outputs first. */
void cli_watch_signals(void);

/* Puts off those signals while the library writes a file through a temporary one of its own. */
void cli_hold_signals(void);
void cli_release_signals(void);

#endif
