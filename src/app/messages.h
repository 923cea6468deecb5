/* Messages, and memory that cannot fail, for the command, the examples and the benchmarks.
 * A failure ends the process, so a function named app_ that returns has succeeded. */
#ifndef TAC_APP_MESSAGES_H
#define TAC_APP_MESSAGES_H

#include <stddef.h>

#if defined(__MINGW32__) && !defined(__clang__)
#define APP_FORMAT(at, first) __attribute__((format(gnu_printf, at, first)))
#else
#define APP_FORMAT(at, first) __attribute__((format(printf, at, first)))
#endif
#define APP_PRINTF(at) APP_FORMAT(at, (at) + 1)

/* Each prints the program's name and a line to standard error. The first two then exit: with 1
 * for a bad file or a failed check, and with 2 for bad usage. */
_Noreturn void app_fail(const char *format, ...) APP_PRINTF(1);
_Noreturn void app_fail_usage(const char *format, ...) APP_PRINTF(1);
void app_note(const char *format, ...) APP_PRINTF(1);

/* Sets the one function that a failure calls before it exits. */
void app_on_failure(void (*function)(void));

/* Zeroed memory, and formatted text, both to be given to free. */
void *app_allocate(size_t count, size_t size);
char *app_format(const char *format, ...) APP_PRINTF(1);

#endif
