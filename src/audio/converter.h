/* Moves samples from one queue to another, changing their rate. It shifts nothing in time: a sample
 * comes out once those after it, which the filter needs, have gone in. */
#ifndef TAC_AUDIO_CONVERTER_H
#define TAC_AUDIO_CONVERTER_H

#include "audio/queue.h"

typedef struct tac_converter {
    struct SpeexResamplerState_ *resampler; /* NULL between equal rates. */
    int64_t look_ahead;                     /* In input frames. */
} tac_converter;

/* False if out of memory. */
bool tac_converter_init(tac_converter *converter, int64_t from_hz, int64_t to_hz);
void tac_converter_free(tac_converter *converter);
void tac_converter_reset(tac_converter *converter) TAC_RT;
void tac_converter_run(tac_converter *converter, tac_queue *to, tac_queue *from) TAC_RT;

#endif
