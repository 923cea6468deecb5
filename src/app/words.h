/* The words of a command line. */
#ifndef TAC_APP_WORDS_H
#define TAC_APP_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The whole of `text` as a number within bounds, or a usage error that names `option`. */
int64_t app_integer(const char *option, const char *text, int64_t least, int64_t greatest);
double app_number(const char *option, const char *text, double least, double greatest);
/* The same for bytes, which K, M, G or T multiply by powers of 1024. */
size_t app_bytes(const char *option, const char *text);

/* Cuts `*text` at its first separator, and moves it past that; after the last word it is NULL. */
char *app_next_word(char **text, const char *separators);
/* In either case. */
bool app_same_word(const char *a, const char *b);

/* Whether `path` ends in `ending`, such as ".npy", in either case. */
bool app_has_ending(const char *path, const char *ending);

#endif
