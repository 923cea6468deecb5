/* The sizes of block that hosts ask for: steady, odd, or different in every call. */
#ifndef BENCH_SUPPORT_BLOCKS_H
#define BENCH_SUPPORT_BLOCKS_H

#include <stddef.h>

/* A round has `copies` blocks of each size from `least` to `greatest`, in a random order. So all
 * rounds are the same work, and their times have a median that means something. */
typedef struct bench_pattern {
    const char *name;
    size_t least, greatest, copies;
} bench_pattern;

enum { BENCH_PATTERN_COUNT = 7 };
/* The first is a steady 64. */
extern const bench_pattern bench_patterns[BENCH_PATTERN_COUNT];

/* Rounds, each in its own order. They are the same in every run, and too many to predict. */
typedef struct bench_schedule {
    unsigned short *sizes; /* To be given to free. */
    size_t rounds, blocks_a_round, frames_a_round;
} bench_schedule;

bench_schedule bench_schedule_of(const bench_pattern *pattern);

#endif
