/* What a graph and a program agree on about flexible sizes: their handles, and their arithmetic. */
#ifndef TAC_BASE_SIZES_H
#define TAC_BASE_SIZES_H

#include <tactus/inspect.h>

/* Handles count up from here. */
#define TAC_FIRST_FLEXIBLE (-((tac_dim)1 << 62))

static inline size_t tac_size_index(tac_dim flexible)
{
    return (size_t)(flexible - TAC_FIRST_FLEXIBLE);
}

static inline tac_dim tac_size_at(size_t index)
{
    return TAC_FIRST_FLEXIBLE + (tac_dim)index;
}

/* A symbol that starts at 0 and becomes `next` after each piece of a stream. */
typedef struct tac_counter {
    tac_dim symbol, next;
} tac_counter;

/* One operation on plain numbers. It saturates, and INT64_MIN and INT64_MAX act as infinities. */
int64_t tac_size_apply(tac_dim_kind kind, int64_t a, int64_t b) TAC_RT;

/* `slack` must not be negative or, if `exact`, must be zero. */
typedef struct tac_size_check {
    tac_dim slack;
    bool exact;
    const char *message; /* Names the operator and the rule. */
} tac_size_check;

/* INT64_MIN and INT64_MAX stand for the infinities. */
typedef struct tac_interval {
    int64_t least, greatest;
} tac_interval;

/* The least interval that holds the operation's result for all operands in these. */
tac_interval tac_interval_apply(tac_dim_kind kind, tac_interval a, tac_interval b);

#endif
