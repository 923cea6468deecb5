#include "app/messages.h"
#include "app/system/system.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

APP_FORMAT(1, 0) static void say(const char *format, va_list values)
{
    fflush(stdout);
    fprintf(stderr, "%s: ", app_program_name());
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
    fflush(stderr); /* Windows buffers it, unless it is a console. */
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
    bool fits = !__builtin_mul_overflow(count, size, &bytes) && bytes <= PTRDIFF_MAX;
    void *memory = fits ? app_aligned_memory(bytes ? bytes : 1) : NULL;
    if (!memory)
        app_fail("out of memory for %zu elements of %zu bytes", count, size);
    return memset(memory, 0, bytes);
}

char *app_format(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, values) + 1;
    va_end(values);

    char *text = app_allocate(size, 1);
    va_start(values, format);
    vsnprintf(text, size, format, values);
    va_end(values);
    return text;
}
