/* Output files that appear whole or not at all. Each is written under a temporary name and renamed
 * by app_commit_outputs; a failure or an interrupt before that leaves the old file as it was. */
#ifndef TAC_APP_OUTPUT_H
#define TAC_APP_OUTPUT_H

#include <stdio.h>

/* Exits if writing `output` would replace `input`, under any of its names. */
void app_protect_input(const char *output, const char *input);

/* Makes those on the way to a file. `path` ends as it began. */
void app_make_folders(char *path);

/* The stream stays this module's: write to it or to its descriptor, but do not close it.
 * "-" is standard output. That, a pipe and a device are written directly, and may not seek. */
FILE *app_open_output(const char *path);

/* A file with no name, for the caller to close, on the same disk as an open output if one is given.
 */
FILE *app_open_scratch(FILE *beside);

/* Checks that every write to every open output succeeded, then puts them all in place. */
void app_commit_outputs(void);

/* Call it once, at the start. A signal that ends the process then discards the outputs first. */
void app_watch_signals(void);

/* Puts off those signals while the library writes a file through a temporary one of its own. */
void app_hold_signals(void);
void app_release_signals(void);

#endif
