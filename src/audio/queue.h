/* A FIFO of samples for one thread. What it holds is contiguous, and so is its room. */
#ifndef TAC_AUDIO_QUEUE_H
#define TAC_AUDIO_QUEUE_H

#include <string.h>
#include <tactus/types.h>

typedef struct tac_queue {
    float *memory;
    int64_t capacity, start, count;
} tac_queue;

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

#endif
