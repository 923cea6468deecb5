#include "app/output.h"
#include "app/messages.h"

#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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
            unlink(out->temporary);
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
    static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        if (signal(fatal[i], on_signal) == SIG_IGN)
            signal(fatal[i], SIG_IGN); /* As under nohup. */
    signal(SIGXFSZ, SIG_IGN);          /* The write fails instead, and is reported. */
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
    struct stat a, b;
    if (stat(output_path, &a) == 0 && stat(input, &b) == 0 && a.st_dev == b.st_dev &&
        a.st_ino == b.st_ino && (S_ISREG(a.st_mode) || S_ISDIR(a.st_mode)))
        app_fail("writing %s would replace the input %s. Choose another output.", output_path,
                 input);
}

static _Noreturn void fail_to_write(const char *path)
{
    app_fail("cannot write %s: %s", path, strerror(errno ? errno : EIO));
}

static mode_t new_file_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

/* A template for mkstemp. */
static char *name_beside(const char *path)
{
    char *copy = app_format("%s", path);
    char *name = app_format("%s/.tactus-XXXXXX", dirname(copy));
    free(copy);
    return name;
}

static FILE *open_temporary(output *out, mode_t mode)
{
    char *name = name_beside(out->path);
    app_hold_signals();
    int descriptor = mkstemp(name);
    if (descriptor < 0)
        fail_to_write(out->path);
    out->temporary = name;
    app_release_signals();

    fchmod(descriptor, mode); /* Not every file system has modes. */
    return fdopen(descriptor, "w+b");
}

FILE *app_open_output(const char *path)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    bool direct = exists && !S_ISREG(old.st_mode);

    output *out = app_allocate(1, sizeof *out);
    out->path = direct ? NULL : realpath(path, NULL); /* A link stays, and its target changes. */
    if (!out->path)
        out->path = app_format("%s", path);
    for (const output *other = open_outputs; other; other = other->next)
        if (strcmp(other->path, out->path) == 0)
            app_fail("%s is given for two outputs. Choose another for one of them.", path);
    out->next = open_outputs;
    open_outputs = out;
    app_on_failure(discard_outputs);

    if (strcmp(path, "-") == 0)
        out->file = fdopen(dup(STDOUT_FILENO), "wb");
    else if (direct)
        out->file = fopen(path, "wb");
    else if (!exists || access(path, W_OK) == 0)
        out->file = open_temporary(out, exists ? old.st_mode & 0777 : new_file_mode());
    if (!out->file)
        fail_to_write(path);
    return out->file;
}

FILE *app_open_scratch(FILE *beside)
{
    const output *out = open_outputs;
    while (out->file != beside)
        out = out->next;

    char *name = name_beside(out->temporary ? out->temporary : P_tmpdir "/any");
    app_hold_signals();
    int descriptor = mkstemp(name);
    FILE *scratch = descriptor >= 0 && unlink(name) == 0 ? fdopen(descriptor, "w+b") : NULL;
    if (!scratch)
        fail_to_write(out->path);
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
        if (out->temporary && rename(out->temporary, out->path) != 0)
            fail_to_write(out->path);
        open_outputs = out->next;
        free(out->temporary);
        free(out->path);
        free(out);
    }
    app_release_signals();
}
