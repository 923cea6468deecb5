#include "cli/cli.h"
#include "cli/output.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list values)
{
    fflush(stdout);
    fputs("tactus: ", stderr);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
}

static _Noreturn void give_up(int status)
{
    cli_discard_outputs();
    _Exit(status);
}

void cli_fail(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    say(format, values);
    va_end(values);
    give_up(1);
}

void cli_fail_usage(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    say(format, values);
    va_end(values);
    give_up(2);
}

void cli_note(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    say(format, values);
    va_end(values);
}

static void show_warning(void *user, tac_log_level level, const char *message)
{
    (void)user;
    if (level == TAC_LOG_WARNING)
        cli_note("%s", message);
}

tac_logger cli_logger(void)
{
    return (tac_logger){.log = show_warning};
}

void *cli_allocate(size_t count, size_t size)
{
    size_t bytes;
    void *memory;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX ||
        posix_memalign(&memory, 64, bytes ? bytes : 1) != 0)
        cli_fail("out of memory for %zu elements of %zu bytes", count, size);
    return memset(memory, 0, bytes);
}

char *cli_format(const char *format, ...)
{
    char *text;
    va_list values;
    va_start(values, format);
    int length = vasprintf(&text, format, values);
    va_end(values);
    if (length < 0)
        cli_fail("out of memory");
    return text;
}
