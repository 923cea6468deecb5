/* The latest frames of an output that is not sound. The audio thread writes them into a ring, and
 * any number of others copy them out.
 *
 * The writer never looks at the readers. It claims frames before it overwrites those a lap earlier,
 * so a reader that finds its frames claimed once it has copied them knows to try again. */
#ifndef TAC_AUDIO_READING_H
#define TAC_AUDIO_READING_H

#include "base/memory.h"

#include <stdatomic.h>

typedef struct tac_reading {
    _Atomic float *ring;
    int64_t width, capacity; /* Values in a frame, and frames in the ring. */
    int64_t first;           /* The position of the first frame that it was given. */
    _Atomic int64_t claimed, written;
} tac_reading;

/* False if out of memory. */
bool tac_reading_init(tac_reading *reading, tac_pool *pool, int64_t width, int64_t capacity);

/* Empties it, and counts on from `position`. Nothing may be reading it yet. */
void tac_reading_start(tac_reading *reading, int64_t position) TAC_RT;

/* Takes no more frames than it has room for. */
void tac_reading_write(tac_reading *reading, const float *values, int64_t frames) TAC_RT;

/* As tac_processor_read. */
size_t tac_reading_copy(const tac_reading *reading, float *values, size_t capacity,
                        int64_t *position) TAC_RT;

#endif
