#include "support/blocks.h"
#include "app/messages.h"

#include <stdlib.h>

enum { VARIED_ROUNDS = 256 };

const bench_pattern bench_patterns[BENCH_PATTERN_COUNT] = {
    {"block 64", 64, 64, 1},
    {"32", 32, 32, 1},
    {"33", 33, 33, 1},
    {"63 and 64 mixed", 63, 64, 8},
    {"random, 1 to 64", 1, 64, 1},
    {"16", 16, 16, 1},
    {"1", 1, 1, 1},
};

bench_schedule bench_schedule_of(const bench_pattern *pattern)
{
    size_t kinds = pattern->greatest - pattern->least + 1;
    bench_schedule s = {.rounds = kinds > 1 ? VARIED_ROUNDS : 1,
                        .blocks_a_round = kinds * pattern->copies};
    s.frames_a_round = s.blocks_a_round * (pattern->least + pattern->greatest) / 2;
    s.sizes = app_allocate(s.rounds * s.blocks_a_round, sizeof *s.sizes);

    unsigned short seed[3] = {1, 2, 3};
    for (size_t round = 0; round < s.rounds; round++) {
        unsigned short *sizes = s.sizes + round * s.blocks_a_round;
        for (size_t i = 0; i < s.blocks_a_round; i++) {
            size_t place = (size_t)nrand48(seed) % (i + 1);
            sizes[i] = sizes[place];
            sizes[place] = (unsigned short)(pattern->least + i % kinds);
        }
    }
    return s;
}
