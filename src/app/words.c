#include "app/words.h"
#include "app/messages.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

int64_t app_integer(const char *option, const char *text, int64_t least, int64_t greatest)
{
    char *end;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (errno || end == text || *end || value < least || value > greatest)
        app_fail_usage("%s needs a whole number from %" PRId64 " to %" PRId64 ", not '%s'", option,
                       least, greatest, text);
    return value;
}

double app_number(const char *option, const char *text, double least, double greatest)
{
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end || !(value >= least && value <= greatest))
        app_fail_usage("%s needs a number from %g to %g, not '%s'", option, least, greatest, text);
    return value;
}

size_t app_bytes(const char *option, const char *text)
{
    static const char units[] = "KMGT";
    char *end;
    double bytes = strtod(text, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit)
        bytes = ldexp(bytes, 10 * (int)(unit - units + 1));
    if (end[unit != NULL] || !(bytes >= 1 && bytes <= (double)(PTRDIFF_MAX / 4)))
        app_fail_usage("%s needs a size such as 500M or 8G, not '%s'", option, text);
    return (size_t)bytes;
}

char *app_next_word(char **text, const char *separators)
{
    char *word = *text;
    if (!word)
        return NULL;
    char *end = word + strcspn(word, separators);
    *text = *end ? end + 1 : NULL;
    *end = '\0';
    return word;
}

bool app_same_word(const char *a, const char *b)
{
    for (; tolower((unsigned char)*a) == tolower((unsigned char)*b); a++, b++)
        if (!*a)
            return true;
    return false;
}

bool app_has_ending(const char *path, const char *ending)
{
    size_t length = strlen(path), tail = strlen(ending);
    return length >= tail && app_same_word(path + length - tail, ending);
}
