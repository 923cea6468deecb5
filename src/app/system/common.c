/* What is the same on every system. */
#include "app/system/system.h"

#include <signal.h>
#include <string.h>

void app_catch_signals(void (*handler)(int))
{
    for (const int *fatal = app_fatal_signals; *fatal; fatal++)
        if (signal(*fatal, handler) == SIG_IGN)
            signal(*fatal, SIG_IGN); /* As under nohup. */
#ifdef SIGXFSZ
    signal(SIGXFSZ, SIG_IGN); /* The write fails instead, and is reported. */
#endif
}

const char *app_file_name(const char *path)
{
    const char *start = path, *name = path + strlen(path);
    if (APP_HAS_DRIVES && path[0] && path[1] == ':')
        start += 2;
    while (name > start && !strchr(APP_SEPARATORS, name[-1]))
        name--;
    return name;
}

int app_open_input(const char *path)
{
    return strcmp(path, "-") == 0 ? app_duplicate(app_descriptor_of(stdin))
                                  : app_open_to_read(path);
}
