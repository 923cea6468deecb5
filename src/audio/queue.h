/* A FIFO of samples for one thread. What it holds is contiguous, and so is its room. */
#ifndef TAC_AUDIO_QUEUE_H
#define TAC_AUDIO_QUEUE_H

#include "base/memory.h"
#include "base/numbers.h"

#include <string.h>

typedef struct tac_queue {
    float *memory;
    int64_t capacity, start, count;
} tac_queue;

/* False if out of memory. */
static inline bool tac_queue_init(tac_queue *queue, tac_pool *pool, int64_t capacity)
{
    *queue = (tac_queue){tac_pool_take(pool, (size_t)capacity, sizeof(float)), capacity, 0, 0};
    return queue->memory != NULL;
}

static inline float *tac_queue_front(const tac_queue *queue) TAC_RT
{
    return queue->memory + queue->start;
}

static inline int64_t tac_queue_room(const tac_queue *queue) TAC_RT
{
    return queue->capacity - queue->count;
}

/* Where up to tac_queue_room samples may be written. Add to `count` those that were. */
static inline float *tac_queue_back(tac_queue *queue) TAC_RT
{
    if (queue->start > 0)
        memmove(queue->memory, tac_queue_front(queue), (size_t)queue->count * sizeof(float));
    queue->start = 0;
    return queue->memory + queue->count;
}

static inline void tac_queue_drop(tac_queue *queue, int64_t count) TAC_RT
{
    queue->start += count;
    queue->count -= count;
}

static inline void tac_queue_add_silence(tac_queue *queue, int64_t count) TAC_RT
{
    memset(tac_queue_back(queue), 0, (size_t)count * sizeof(float));
    queue->count += count;
}

/* Moves as much as there is room for. */
static inline void tac_queue_move(tac_queue *to, tac_queue *from) TAC_RT
{
    int64_t count = tac_min64(from->count, tac_queue_room(to));
    memcpy(tac_queue_back(to), tac_queue_front(from), (size_t)count * sizeof(float));
    to->count += count;
    tac_queue_drop(from, count);
}

#endif
