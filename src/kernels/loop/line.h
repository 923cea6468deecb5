/* A delay line. Its memory starts as zeros, and holds the newest sample's place and then a ring of
 * samples. That is written backwards, and its first is repeated at its end. */
#ifndef TAC_KERNELS_LOOP_LINE_H
#define TAC_KERNELS_LOOP_LINE_H

#include "kernels/kernel.h"

static inline int64_t tac_line_floats(int64_t longest)
{
    return longest + 4;
}

typedef struct tac_line {
    float *ring;
    int32_t size, newest;
} tac_line;

/* So many turns ago, and a share of the way to the turn before. */
typedef struct tac_tap {
    int32_t whole;
    float share;
} tac_tap;

TAC_INLINE tac_line tac_open_line(float *memory, int32_t longest)
{
    tac_line line = {memory + 1, longest + 2, 0};
    memcpy(&line.newest, memory, sizeof line.newest);
    return line;
}

TAC_INLINE void tac_close_line(tac_line line)
{
    memcpy(line.ring - 1, &line.newest, sizeof line.newest);
}

TAC_INLINE void tac_write_line(tac_line *line, float x)
{
    if (__builtin_expect(line->newest == 0, 0)) {
        line->ring[line->size] = line->ring[0];
        line->newest = line->size;
    }
    line->ring[--line->newest] = x;
}

TAC_INLINE tac_tap tac_tap_at(float back, int32_t longest)
{
    if (__builtin_expect(!(back >= 0 && back <= (float)longest), 0))
        return (tac_tap){back > 0 ? longest : 0, 0};
    return (tac_tap){(int32_t)back, back - (float)(int32_t)back};
}

TAC_INLINE float tac_read_line(const tac_line *line, tac_tap tap)
{
    int32_t at = line->newest + tap.whole;
    const float *near = line->ring + (at < line->size ? at : at - line->size);
    return tap.share > 0 ? near[0] + tap.share * (near[1] - near[0]) : near[0];
}

/* One turn: puts x in, and gives what was put in `back` turns ago. */
TAC_INLINE float tac_run_line(float *memory, int32_t longest, float x, float back)
{
    tac_line line = tac_open_line(memory, longest);
    tac_write_line(&line, x);
    tac_close_line(line);
    return tac_read_line(&line, tac_tap_at(back, longest));
}

#endif
