#include "audio/cabinet.h"

#include "audio/converter.h"
#include "audio/ports.h"
#include "base/error.h"

#include <math.h>
#include <tactus/tactus.h>

/* Of the largest tap. Ringing below this is not worth its latency. */
#define FAINT 1e-5F

static tac_status check_response(const tac_impulse_response *response, double hz, int64_t model_hz,
                                 tac_error *error)
{
    if (!response->samples || response->frames == 0 || response->channels == 0)
        return tac_error_set(error, TAC_ERR_ARGUMENT, "the impulse response is empty.");
    if (!(hz >= TAC_LEAST_RATE && hz <= TAC_GREATEST_RATE))
        return tac_error_set(error, TAC_ERR_ARGUMENT,
                             "the impulse response's sample rate is %.10g, but must be from %d to "
                             "%d.",
                             hz, TAC_LEAST_RATE, TAC_GREATEST_RATE);
    if (response->channels > TAC_MOST_SPEAKERS ||
        (double)response->frames * fmax((double)model_hz / hz, 1) > TAC_MAX_AUDIO_FRAMES)
        return tac_error_set(error, TAC_ERR_LIMIT,
                             "the impulse response has %zu channels of %zu frames, but the limit "
                             "is %d of %d, at its own rate and at the model's.",
                             response->channels, response->frames, TAC_MOST_SPEAKERS,
                             TAC_MAX_AUDIO_FRAMES);
    for (size_t i = 0; i < response->frames * response->channels; i++)
        if (!isfinite(response->samples[i]))
            return tac_error_set(error, TAC_ERR_NOT_FINITE,
                                 "the impulse response holds NaN or infinity at frame %zu.",
                                 i / response->channels);
    return TAC_OK;
}

static float peak_of(tac_planes planes, int64_t frames)
{
    float peak = 0;
    for (int64_t c = 0; c < planes.channels; c++)
        for (int64_t i = 0; i < frames; i++)
            peak = fmaxf(peak, fabsf(tac_plane(planes, c)[i]));
    return peak;
}

static void trim_lead(tac_cabinet *cabinet)
{
    tac_planes all = cabinet->taps;
    float faint = FAINT * peak_of(all, all.pitch);
    int64_t cut = 0;
    while (cut < cabinet->lead && peak_of(tac_planes_from(all, cut), 1) <= faint)
        cut++;
    cabinet->lead -= cut;
    cabinet->taps.pitch -= cut;
    tac_copy_planes(cabinet->taps, tac_planes_from(all, cut), cabinet->taps.pitch);
}

static bool resample(tac_cabinet *cabinet, tac_pool *pool, const tac_impulse_response *response,
                     int64_t from_hz, int64_t to_hz)
{
    int64_t channels = (int64_t)response->channels, frames = (int64_t)response->frames;
    tac_converter converter;
    if (!tac_converter_init(&converter, pool, channels, from_hz, to_hz))
        return false;
    tac_converter_reset(&converter);

    /* Silence on either side takes the ringing. That in front lasts whole frames at both rates. */
    int64_t reach = converter.look_ahead;
    int64_t before = tac_round_up(reach, from_hz / tac_gcd(from_hz, to_hz));
    int64_t length = tac_ceil_div((before + frames + reach) * to_hz, from_hz);
    tac_queue padded = {.count = before + frames + 2 * reach};
    if (!tac_planes_init(&padded.memory, pool, channels, padded.count) ||
        !tac_planes_init(&cabinet->taps, pool, channels, length))
        return false;
    float gain = (float)from_hz / (float)to_hz; /* More taps must each count for less. */
    for (int64_t c = 0; c < channels; c++)
        for (int64_t i = 0; i < frames; i++)
            tac_plane(padded.memory, c)[before + i] = gain * response->samples[i * channels + c];
    tac_converter_run(&converter, cabinet->taps, length, &padded);
    cabinet->lead = before * to_hz / from_hz;
    trim_lead(cabinet);
    return true;
}

tac_status tac_cabinet_init(tac_cabinet *cabinet, tac_pool *pool,
                            const tac_impulse_response *response, int64_t model_hz,
                            tac_error *error)
{
    double hz = response->sample_rate == 0 ? (double)model_hz : response->sample_rate;
    tac_status status = check_response(response, hz, model_hz, error);
    if (status != TAC_OK || resample(cabinet, pool, response, llround(hz), model_hz))
        return status;
    return tac_error_set(error, TAC_ERR_MEMORY, "out of memory for the impulse response.");
}

tac_value tac_apply_cabinet(const tac_cabinet *cabinet, tac_value x)
{
    tac_planes taps = cabinet->taps;
    tac_tensor rows = tac_tensor_wrap(taps.first, TAC_F32, TAC_SHAPE(taps.channels, taps.pitch));
    tac_value padded = tac_pad(x, TAC_SHAPE(0, 0), TAC_SHAPE(0, cabinet->lead), NULL);
    tac_value y = tac_fir(padded, tac_constant(x.graph, rows), 1);
    return tac_narrow(y, 1, cabinet->lead, tac_dim_of(x, 1));
}
