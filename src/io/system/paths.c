#include "io/system/system.h"

#include <stdio.h>
#include <string.h>

const char *tac_file_name(const char *path)
{
    const char *start = path, *name = path + strlen(path);
    if (TAC_HAS_DRIVES && path[0] && path[1] == ':')
        start += 2;
    while (name > start && !strchr(TAC_SEPARATORS, name[-1]))
        name--;
    return name;
}

bool tac_join_path(char path[TAC_PATH_BYTES], const char *first, const char *second,
                   const char *third)
{
    return snprintf(path, TAC_PATH_BYTES, "%s%s%s", first, second, third) < TAC_PATH_BYTES ||
           tac_system_too_long();
}
