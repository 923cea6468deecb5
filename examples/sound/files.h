/* One output file, which appears whole or not at all. A failure is one line and exit status 1. */
#ifndef EXAMPLES_SOUND_FILES_H
#define EXAMPLES_SOUND_FILES_H

#include <stdio.h>

/* Exits if writing `output` would replace `input`. */
void protect_input(const char *output, const char *input);

/* Until commit_output, an exit or an interrupt leaves whatever was at `path`. */
FILE *begin_output(const char *path);
void commit_output(FILE *file);

#endif
