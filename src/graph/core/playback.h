/* What a graph states about its playback. */
#ifndef TAC_GRAPH_CORE_PLAYBACK_H
#define TAC_GRAPH_CORE_PLAYBACK_H

#include <tactus/playback.h>

enum { TAC_LONGEST_PREWARM = 1 << 24 };

/* A result of tac_call, and how far it looks ahead of the graph's input. */
typedef struct tac_look_ahead {
    uint32_t node;
    int64_t frames;
} tac_look_ahead;

typedef struct tac_stated {
    tac_playback playback;
    bool has_own_rate; /* A callee's rate then changes nothing. */
    tac_look_ahead *look_aheads;
    size_t look_ahead_count;
} tac_stated;

#endif
