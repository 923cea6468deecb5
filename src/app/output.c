#include "app/output.h"
#include "app/messages.h"
#include "app/system/system.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef struct output {
    struct output *next;
    FILE *file;
    char *path;
    char *temporary; /* NULL if the file is written directly. */
} output;

/* A signal handler has no other way to reach these. */
static output *_Atomic open_outputs;
static _Atomic bool holding;
static _Atomic int held_signal;

static void discard_outputs(void)
{
    for (const output *out = open_outputs; out; out = out->next)
        if (out->temporary)
            app_remove(out->temporary);
}

static void on_signal(int number)
{
    if (holding) {
        held_signal = number;
        return;
    }
    discard_outputs();
    signal(number, SIG_DFL);
    raise(number);
}

void app_watch_signals(void)
{
    app_catch_signals(on_signal);
}

void app_hold_signals(void)
{
    holding = true;
}

void app_release_signals(void)
{
    holding = false;
    if (held_signal)
        on_signal(held_signal);
}

void app_protect_input(const char *output_path, const char *input)
{
    if (app_kind_of(output_path) != APP_SPECIAL && app_is_same_file(output_path, input))
        app_fail("writing %s would replace the input %s. Choose another output.", output_path,
                 input);
}

/* It goes back only to the last that exists, which may be a drive. */
void app_make_folders(char *path)
{
    char *end = path + (app_file_name(path) - path);
    while (end > path && strchr(APP_SEPARATORS, end[-1]))
        end--;
    char separator = *end;
    if (end == path || !separator)
        return;
    *end = '\0';
    if (app_kind_of(path) == APP_ABSENT) {
        app_make_folders(path);
        if (!app_make_folder(path))
            app_fail("cannot make the folder %s: %s", path, strerror(errno));
    }
    *end = separator;
}

static _Noreturn void fail_to_write(const char *path)
{
    app_fail("cannot write %s: %s", path, strerror(errno ? errno : EIO));
}

/* For app_create_unique. */
static char *name_beside(const char *path)
{
    return app_format("%.*s.tactus-XXXXXX", (int)(app_file_name(path) - path), path);
}

static FILE *open_temporary(output *out)
{
    char *name = name_beside(out->path);
    app_hold_signals();
    FILE *file = app_create_unique(name, out->path);
    if (!file)
        fail_to_write(out->path);
    out->temporary = name;
    app_release_signals();
    return file;
}

FILE *app_open_output(const char *path)
{
    app_file_kind kind = app_kind_of(path);
    bool direct = kind != APP_ABSENT && kind != APP_REGULAR;

    output *out = app_allocate(1, sizeof *out);
    out->path = direct ? NULL : app_resolve(path); /* A link stays, and its target changes. */
    if (!out->path)
        out->path = app_format("%s", path);
    for (const output *other = open_outputs; other; other = other->next)
        if (strcmp(other->path, out->path) == 0)
            app_fail("%s is given for two outputs. Choose another for one of them.", path);
    out->next = open_outputs;
    open_outputs = out;
    app_on_failure(discard_outputs);

    if (strcmp(path, "-") == 0)
        out->file = app_open_standard_output();
    else if (direct)
        out->file = fopen(path, "wb");
    else if (kind == APP_ABSENT || app_is_writable(path))
        out->file = open_temporary(out);
    if (!out->file)
        fail_to_write(path);
    return out->file;
}

FILE *app_open_scratch(FILE *beside)
{
    const output *out = beside ? open_outputs : NULL;
    while (out && out->file != beside)
        out = out->next;

    char *name = name_beside(out && out->temporary ? out->temporary : app_temporary_folder());
    app_hold_signals();
    FILE *scratch = app_create_unique(name, NULL);
    if (!scratch)
        fail_to_write(out ? out->path : "a temporary file");
    app_remove(name);
    app_release_signals();
    free(name);
    return scratch;
}

void app_commit_outputs(void)
{
    for (output *out = open_outputs; out; out = out->next)
        if (ferror(out->file) || fclose(out->file) != 0)
            fail_to_write(out->path);

    app_hold_signals();
    while (open_outputs) {
        output *out = open_outputs;
        if (out->temporary && !app_rename(out->temporary, out->path))
            fail_to_write(out->path);
        open_outputs = out->next;
        free(out->temporary);
        free(out->path);
        free(out);
    }
    app_release_signals();
}
