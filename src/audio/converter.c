#include "audio/converter.h"

#include "base/numbers.h"

#include <speex/speex_resampler.h>

/* Once made, the resampler neither allocates nor locks, but its header cannot say so. The tests
 * hold it to that under RealtimeSanitizer. */
#if defined(__has_warning)
#if __has_warning("-Wfunction-effects")
#pragma clang diagnostic ignored "-Wfunction-effects"
#endif
#endif

bool tac_converter_init(tac_converter *converter, int64_t from_hz, int64_t to_hz)
{
    *converter = (tac_converter){0};
    if (from_hz == to_hz)
        return true;
    /* The shortest of its filters that rejects 100 dB. */
    converter->resampler = speex_resampler_init(1, (spx_uint32_t)from_hz, (spx_uint32_t)to_hz,
                                                SPEEX_RESAMPLER_QUALITY_DESKTOP, NULL);
    if (!converter->resampler)
        return false;
    converter->look_ahead = speex_resampler_get_input_latency(converter->resampler);
    return true;
}

void tac_converter_free(tac_converter *converter)
{
    if (converter->resampler)
        speex_resampler_destroy(converter->resampler);
}

void tac_converter_reset(tac_converter *converter) TAC_RT
{
    if (!converter->resampler)
        return;
    speex_resampler_reset_mem(converter->resampler);
    speex_resampler_skip_zeros(converter->resampler);
}

void tac_converter_run(tac_converter *converter, tac_queue *to, tac_queue *from) TAC_RT
{
    if (from->count == 0)
        return;
    spx_uint32_t taken = (spx_uint32_t)from->count, given = (spx_uint32_t)tac_queue_room(to);
    if (converter->resampler) {
        speex_resampler_process_float(converter->resampler, 0, tac_queue_front(from), &taken,
                                      tac_queue_back(to), &given);
    } else {
        taken = given = (spx_uint32_t)tac_min64(taken, given);
        memcpy(tac_queue_back(to), tac_queue_front(from), given * sizeof(float));
    }
    tac_queue_drop(from, taken);
    to->count += given;
}
