/* Structs that begin with their own size, from callers built against an older or newer release. */
#ifndef TAC_BASE_OPTIONS_H
#define TAC_BASE_OPTIONS_H

#include <string.h>
#include <tactus/types.h>

/* Copies the caller's options, or NULL, into `ours`; fields that the caller lacks are zero. False
 * if they were not made with TAC_INIT, or set a field that this release lacks. */
static inline bool tac_read_options(void *ours, size_t our_size, const void *theirs)
{
    memset(ours, 0, our_size);
    if (!theirs)
        return true;
    size_t their_size = *(const size_t *)theirs;
    if (their_size < sizeof(size_t) || their_size > 4096)
        return false;
    memcpy(ours, theirs, their_size < our_size ? their_size : our_size);
    for (size_t i = our_size; i < their_size; i++)
        if (((const char *)theirs)[i])
            return false;
    return true;
}

/* Fills as much of the caller's struct as both sides know, and keeps its size. */
static inline bool tac_write_info(void *theirs, const void *ours, size_t our_size)
{
    size_t their_size = theirs ? *(const size_t *)theirs : 0;
    if (their_size < sizeof(size_t))
        return false;
    memcpy((char *)theirs + sizeof(size_t), (const char *)ours + sizeof(size_t),
           (their_size < our_size ? their_size : our_size) - sizeof(size_t));
    return true;
}

#endif
