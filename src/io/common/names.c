#include "io/common/names.h"

#include <string.h>

enum { FIRST_CAPACITY = 16 };

typedef struct tac_name_slot {
    const char *name;
    void *value;
} slot;

/* FNV-1a, seeded with the table's address so that a file cannot choose names that collide. */
static size_t hash(const tac_names *names, const char *name)
{
    uint64_t bits = (uintptr_t)names->slots;
    for (; *name; name++)
        bits = (bits ^ (unsigned char)*name) * 0x100000001b3U;
    return (size_t)((bits ^ bits >> 32) * 0x9e3779b97f4a7c15U >> 32);
}

static slot *slot_for(const tac_names *names, const char *name)
{
    for (size_t i = hash(names, name);; i++) {
        slot *s = &names->slots[i & (names->capacity - 1)];
        if (!s->name || strcmp(s->name, name) == 0)
            return s;
    }
}

static bool grow(tac_names *names, tac_pool *pool)
{
    tac_names wider = *names;
    wider.capacity = names->capacity ? 4 * names->capacity : FIRST_CAPACITY;
    wider.slots = tac_pool_take(pool, wider.capacity, sizeof(slot));
    if (!wider.slots)
        return false;
    for (size_t i = 0; i < names->capacity; i++)
        if (names->slots[i].name)
            *slot_for(&wider, names->slots[i].name) = names->slots[i];
    *names = wider;
    return true;
}

void *tac_names_get(const tac_names *names, const char *name)
{
    return names->capacity ? slot_for(names, name)->value : NULL;
}

bool tac_names_set(tac_names *names, tac_pool *pool, const char *name, void *value)
{
    if (2 * names->count >= names->capacity && !grow(names, pool))
        return false;
    slot *s = slot_for(names, name);
    names->count += !s->name;
    *s = (slot){name, value};
    return true;
}
