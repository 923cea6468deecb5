#include "audio/reading.h"

#include "base/numbers.h"

bool tac_reading_init(tac_reading *reading, tac_pool *pool, int64_t width, int64_t capacity)
{
    reading->width = width;
    reading->capacity = capacity;
    reading->ring = tac_pool_take(pool, width * capacity, sizeof *reading->ring);
    return reading->ring != NULL;
}

void tac_reading_start(tac_reading *reading, int64_t position) TAC_RT
{
    reading->first = position;
    atomic_store(&reading->claimed, position);
    atomic_store(&reading->written, position);
}

void tac_reading_write(tac_reading *reading, const float *values, int64_t frames) TAC_RT
{
    int64_t begin = atomic_load_explicit(&reading->written, memory_order_relaxed);
    int64_t at = begin % reading->capacity * reading->width;
    atomic_store_explicit(&reading->claimed, begin + frames, memory_order_relaxed);
    for (int64_t i = 0; i < frames * reading->width; i++) {
        /* Whoever sees this value also sees the claim. */
        atomic_store_explicit(&reading->ring[at], values[i], memory_order_release);
        at = at + 1 < reading->capacity * reading->width ? at + 1 : 0;
    }
    atomic_store_explicit(&reading->written, begin + frames, memory_order_release);
}

static int64_t oldest_whole_frame(const tac_reading *reading) TAC_RT
{
    return tac_max64(atomic_load(&reading->claimed) - reading->capacity, reading->first);
}

size_t tac_reading_copy(const tac_reading *reading, float *values, size_t capacity,
                        int64_t *position) TAC_RT
{
    size_t fitting = reading->width > 0 ? capacity / (size_t)reading->width : 0;
    int64_t room = fitting < (size_t)reading->capacity ? (int64_t)fitting : reading->capacity;
    int64_t begin, frames;
    do {
        int64_t end = atomic_load(&reading->written);
        begin = tac_max64(position ? *position : end - room, oldest_whole_frame(reading));
        frames = tac_clamp64(end - begin, 0, room);
        int64_t at = begin % reading->capacity * reading->width;
        for (int64_t i = 0; i < frames * reading->width; i++) {
            values[i] = atomic_load_explicit(&reading->ring[at], memory_order_acquire);
            at = at + 1 < reading->capacity * reading->width ? at + 1 : 0;
        }
    } while (begin < oldest_whole_frame(reading));
    if (position)
        *position = begin + frames;
    return (size_t)(frames * reading->width);
}
