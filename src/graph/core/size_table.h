/* The flexible sizes of a graph, as data. sizes/ makes them, and reasons about them. */
#ifndef TAC_GRAPH_CORE_SIZE_TABLE_H
#define TAC_GRAPH_CORE_SIZE_TABLE_H

#include "base/sizes.h"

#include <tactus/tactus.h>

#define TAC_UNBOUNDED INT64_MAX
/* No plain number is less, so that none is taken for a handle. */
#define TAC_LEAST_FIXED (-((tac_dim)1 << 60))

/* Operands are fixed, or come earlier in the table. */
typedef struct tac_size {
    tac_dim_kind kind;
    tac_dim a, b;     /* Its operands; or what a measured symbol lies between. */
    const char *name; /* A symbol's; it runs from 0 to `bound`. */
    int64_t bound;    /* Change it with tac_set_bound. */
    bool from_data;   /* It is a measured symbol, or is made of one. */
    uint32_t measure; /* A measured symbol's node: the newest that was added for it. */

    tac_interval range;  /* Given the symbols' bounds. */
    tac_interval proven; /* Whatever their bounds, given that the checks pass. */
    bool checked_not_negative, checked_zero; /* It is the slack of such a check already. */
} tac_size;

typedef struct tac_sizes {
    tac_size *items;
    size_t count, measured_count;
    tac_size_check *checks;
    size_t check_count;
    uint32_t *slots; /* A hash table of item indices, plus one. */
    size_t slot_count;
    tac_dim first_position; /* Of the symbols that formulas of a position share; 0 until then. */
} tac_sizes;

/* The entry of a flexible size; NULL for any other number. */
const tac_size *tac_size_of(const tac_sizes *sizes, tac_dim dim);

bool tac_same_shape(const tac_shape *a, const tac_shape *b);

#endif
