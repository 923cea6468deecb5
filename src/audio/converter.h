/* Takes samples from a queue, changing their rate. It shifts nothing in time: a sample
 * comes out once those after it, which the filter needs, have gone in. */
#ifndef TAC_AUDIO_CONVERTER_H
#define TAC_AUDIO_CONVERTER_H

#include "audio/queue.h"

enum { TAC_LEAST_RATE = 1000, TAC_GREATEST_RATE = 768000 };

/* A polyphase filter. Row r is for an output that lies r / rows of a frame past an input; one that
 * lies between two rows is a blend of theirs. */
typedef struct tac_converter {
    int64_t look_ahead; /* In input frames: half of the taps. 0 between equal rates. */
    int64_t from_hz, to_hz, rows;
    const float *filter; /* [rows + 1, taps] */
    tac_queue window;    /* It begins with the next output's taps. */
    int64_t phase;       /* The next output lies phase / to_hz of a frame past an input. */
} tac_converter;

/* False if out of memory. It needs a reset before it runs. */
bool tac_converter_init(tac_converter *converter, tac_pool *pool, int64_t channels, int64_t from_hz,
                        int64_t to_hz);
void tac_converter_reset(tac_converter *converter) TAC_RT;

/* Writes as many of the frames `wanted` as `from` is enough for, and returns how many. */
int64_t tac_converter_run(tac_converter *converter, tac_planes to, int64_t wanted, tac_queue *from)
    TAC_RT;

#endif
