#include "app/messages.h"

#include <err.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list values)
{
    fflush(stdout);
    vwarnx(format, values);
}

static void (*clean_up)(void);

void app_on_failure(void (*function)(void))
{
    clean_up = function;
}

static _Noreturn void give_up(int status)
{
    if (clean_up)
        clean_up();
    _Exit(status);
}

void app_fail(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    say(format, values);
    va_end(values);
    give_up(1);
}

void app_fail_usage(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    say(format, values);
    va_end(values);
    give_up(2);
}

void app_note(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    say(format, values);
    va_end(values);
}

void *app_allocate(size_t count, size_t size)
{
    size_t bytes;
    void *memory;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX ||
        posix_memalign(&memory, 64, bytes ? bytes : 1) != 0)
        app_fail("out of memory for %zu elements of %zu bytes", count, size);
    return memset(memory, 0, bytes);
}

char *app_format(const char *format, ...)
{
    char *text;
    va_list values;
    va_start(values, format);
    int length = vasprintf(&text, format, values);
    va_end(values);
    if (length < 0)
        app_fail("out of memory");
    return text;
}
