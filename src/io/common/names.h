/* A hash table from names to pointers, kept in a pool. */
#ifndef TAC_IO_COMMON_NAMES_H
#define TAC_IO_COMMON_NAMES_H

#include "base/memory.h"

/* All zero is an empty table. */
typedef struct tac_names {
    struct tac_name_slot *slots;
    size_t count, capacity;
} tac_names;

/* NULL if there is no such name. */
void *tac_names_get(const tac_names *names, const char *name);
/* Adds or replaces. The name is not copied. False if out of memory. */
bool tac_names_set(tac_names *names, tac_pool *pool, const char *name, void *value);

#endif
