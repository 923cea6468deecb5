/* Samples of several channels, and a FIFO of them for one thread. */
#ifndef TAC_AUDIO_QUEUE_H
#define TAC_AUDIO_QUEUE_H

#include "base/memory.h"
#include "base/numbers.h"

#include <string.h>

/* Each channel is contiguous, and `pitch` after the one before. */
typedef struct tac_planes {
    float *first;
    int64_t channels, pitch;
} tac_planes;

/* False if out of memory. */
static inline bool tac_planes_init(tac_planes *planes, tac_pool *pool, int64_t channels,
                                   int64_t frames)
{
    float *memory = tac_pool_take(pool, channels * frames, sizeof(float));
    *planes = (tac_planes){memory, channels, frames};
    return memory != NULL;
}

static inline float *tac_plane(tac_planes planes, int64_t channel) TAC_RT
{
    return planes.first + channel * planes.pitch;
}

/* The same channels, from a later frame on. */
static inline tac_planes tac_planes_from(tac_planes planes, int64_t frame) TAC_RT
{
    planes.first += planes.channels > 0 ? frame : 0;
    return planes;
}

/* They may overlap. */
static inline void tac_copy_planes(tac_planes to, tac_planes from, int64_t frames) TAC_RT
{
    for (int64_t c = 0; c < to.channels; c++)
        memmove(tac_plane(to, c), tac_plane(from, c), (size_t)frames * sizeof(float));
}

static inline void tac_clear_planes(tac_planes planes, int64_t frames) TAC_RT
{
    for (int64_t c = 0; c < planes.channels; c++)
        memset(tac_plane(planes, c), 0, (size_t)frames * sizeof(float));
}

/* What it holds is contiguous, and so is its room. */
typedef struct tac_queue {
    tac_planes memory;
    int64_t start, count;
} tac_queue;

static inline tac_planes tac_queue_front(const tac_queue *queue) TAC_RT
{
    return tac_planes_from(queue->memory, queue->start);
}

static inline int64_t tac_queue_room(const tac_queue *queue) TAC_RT
{
    return queue->memory.pitch - queue->count;
}

/* Where up to tac_queue_room frames may be written. Add to `count` those that were. */
static inline tac_planes tac_queue_back(tac_queue *queue) TAC_RT
{
    if (queue->start > 0 && queue->count > 0)
        tac_copy_planes(queue->memory, tac_queue_front(queue), queue->count);
    queue->start = 0;
    return tac_planes_from(queue->memory, queue->count);
}

static inline void tac_queue_drop(tac_queue *queue, int64_t frames) TAC_RT
{
    queue->start += frames;
    queue->count -= frames;
}

/* Moves out up to so many frames, and returns how many. */
static inline int64_t tac_queue_take(tac_queue *queue, tac_planes to, int64_t frames) TAC_RT
{
    frames = tac_min64(frames, queue->count);
    tac_copy_planes(to, tac_queue_front(queue), frames);
    tac_queue_drop(queue, frames);
    return frames;
}

#endif
