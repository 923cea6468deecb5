#include "files.h"

#include <err.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A signal handler has no other way to reach these. */
static char destination[PATH_MAX], temporary[PATH_MAX + 32];

static void discard(void)
{
    if (temporary[0])
        unlink(temporary);
}

static void discard_and_die(int number)
{
    discard();
    signal(number, SIG_DFL);
    raise(number);
}

void protect_input(const char *output, const char *input)
{
    struct stat out, in;
    if (stat(output, &out) == 0 && stat(input, &in) == 0 && S_ISREG(in.st_mode) &&
        out.st_ino == in.st_ino && out.st_dev == in.st_dev)
        errx(1, "%s is also an input. Choose another output.", output);
}

FILE *begin_output(const char *path)
{
    if (!realpath(path, destination))
        snprintf(destination, sizeof destination, "%s", path);
    struct stat old;
    if (stat(path, &old) != 0 || S_ISREG(old.st_mode))
        snprintf(temporary, sizeof temporary, "%s.%ld.part", destination, (long)getpid());

    atexit(discard);
    const int fatal[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        if (signal(fatal[i], discard_and_die) == SIG_IGN)
            signal(fatal[i], SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    FILE *file = temporary[0] ? fopen(temporary, "wbx") : fopen(path, "wb");
    if (!file)
        err(1, "cannot write %s", path);
    return file;
}

void commit_output(FILE *file)
{
    if (ferror(file) || fclose(file) != 0 || (temporary[0] && rename(temporary, destination) != 0))
        err(1, "cannot write %s", destination);
    temporary[0] = '\0';
}
