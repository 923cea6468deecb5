#include "audio/cabinet.h"

#include "audio/converter.h"
#include "audio/ports.h"
#include "base/error.h"
#include "base/options.h"

#include <inttypes.h>
#include <math.h>
#include <tactus/tactus.h>

/* Of the largest tap. Ringing below this is not worth its latency. */
#define FAINT 1e-5F

static tac_status check_response(const tac_impulse_response *response, double hz, int64_t rate,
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
        (double)response->frames * fmax((double)rate / hz, 1) > TAC_MAX_AUDIO_FRAMES)
        return tac_error_set(error, TAC_ERR_LIMIT,
                             "the impulse response has %zu channels of %zu frames, but the limit "
                             "is %d of %d, at its own rate and as it is played.",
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

tac_status tac_cabinet_init(tac_cabinet *cabinet, tac_pool *pool, const tac_play_options *options,
                            int64_t rate, tac_error *error)
{
    const tac_impulse_response *response = options->impulse_response;
    double hz = response->sample_rate == 0 ? options->sample_rate : response->sample_rate;
    tac_status status = check_response(response, hz, rate, error);
    if (status != TAC_OK || resample(cabinet, pool, response, llround(hz), rate))
        return status;
    return tac_error_set(error, TAC_ERR_MEMORY, "out of memory for the impulse response.");
}

static tac_value taps_in(tac_graph *g, const tac_cabinet *cabinet)
{
    tac_planes taps = cabinet->taps;
    return tac_constant(g,
                        tac_tensor_wrap(taps.first, TAC_F32, TAC_SHAPE(taps.channels, taps.pitch)));
}

tac_value tac_apply_cabinet(const tac_cabinet *cabinet, tac_value x)
{
    tac_value padded = tac_pad(x, TAC_SHAPE(0, 0), TAC_SHAPE(0, cabinet->lead), NULL);
    tac_value y = tac_fir(padded, taps_in(x.graph, cabinet), 1);
    return tac_narrow(y, 1, cabinet->lead, tac_dim_of(x, 1));
}

/* The rows of taps are dealt out to the channels in turn. */
static tac_context *compile_stage(const tac_cabinet *cabinet, int64_t channels,
                                  const tac_host *host, const tac_play_options *options,
                                  tac_error *error)
{
    tac_compile_options how;
    if (!tac_read_options(&how, sizeof how, options->compile)) {
        tac_error_set(error, TAC_ERR_ARGUMENT, "make `compile` with TAC_INIT.");
        return NULL;
    }
    how =
        (tac_compile_options){.size = sizeof how,
                              .allocator = how.allocator.allocate ? how.allocator : host->allocator,
                              .isa = how.isa,
                              .precise_math = how.precise_math,
                              .lock_memory = how.lock_memory,
                              .streaming = true,
                              .time_axis = -1};
    tac_graph *g = tac_graph_new_with(&how.allocator);
    int64_t rows = tac_clamp64(cabinet->taps.channels, 1, channels);
    tac_value x =
        tac_input(g, "sound", TAC_F32, TAC_SHAPE(channels / rows, rows, TAC_UPTO(host->block)));
    tac_output("cabinet", tac_fir(x, taps_in(g, cabinet), -1));
    tac_context *ctx = tac_compile(g, &how, error);
    tac_graph_free(g);
    return ctx;
}

static tac_status fit_stage(tac_cabinet_stage *stage, tac_pool *pool, const tac_cabinet *cabinet,
                            int64_t channels, const tac_host *host, tac_error *error)
{
    int64_t rows = tac_max64(cabinet->taps.channels, 1), given = tac_max64(channels, rows);
    if ((channels > 1 && channels % rows != 0) || !tac_can_mix(given, host->output_channels))
        return tac_error_set(error, TAC_ERR_SHAPE,
                             "the impulse response has %" PRId64 " channels, which cannot take "
                             "the model's %" PRId64 " to the %" PRId64 " that go out.",
                             rows, channels, host->output_channels);
    stage->latency = cabinet->lead;
    stage->tail = cabinet->taps.pitch - 1 - cabinet->lead;
    return tac_planes_init(&stage->out, pool, given, host->block) ? TAC_OK
                                                                  : tac_refuse_memory(error);
}

tac_status tac_cabinet_stage_init(tac_cabinet_stage *stage, tac_pool *pool, int64_t channels,
                                  const tac_host *host, const tac_play_options *options,
                                  tac_error *error)
{
    tac_pool scratch = {.allocator = host->allocator};
    tac_cabinet cabinet = {0};
    if (tac_cabinet_init(&cabinet, &scratch, options, host->rate, error) == TAC_OK &&
        fit_stage(stage, pool, &cabinet, channels, host, error) == TAC_OK)
        stage->ctx = compile_stage(&cabinet, channels, host, options, error);
    tac_pool_free(&scratch);
    return stage->ctx ? TAC_OK : error->status;
}

static tac_tensor as_argument(const tac_context *ctx, size_t position, tac_planes planes,
                              int64_t frames) TAC_RT
{
    tac_tensor tensor = tac_tensor_wrap(planes.first, TAC_F32, tac_argument_shape(ctx, position));
    tensor.shape.dims[2] = frames;
    tensor.has_strides = true;
    tensor.strides[0] = tensor.shape.dims[1] * planes.pitch;
    tensor.strides[1] = planes.pitch;
    tensor.strides[2] = 1;
    return tensor;
}

tac_status tac_cabinet_stage_run(tac_cabinet_stage *stage, tac_planes in, int64_t frames) TAC_RT
{
    tac_tensor args[] = {as_argument(stage->ctx, 0, stage->out, frames),
                         as_argument(stage->ctx, 1, in, frames)};
    return tac_execute(stage->ctx, args, 2);
}
