#include "audio/models.h"

#include <math.h>

enum { LONGEST_FILTER = 512 };

tac_context *compile_model(tac_graph *g, const tac_compile_options *options)
{
    tac_error error;
    tac_context *ctx = tac_compile(g, options, &error);
    tac_graph_free(g);
    if (!ctx)
        fail_msg("%s", error.message);
    return ctx;
}

static tac_value signal(tac_dim frames)
{
    return tac_input(tac_graph_new(), "x", TAC_F32, TAC_SHAPE(1, 1, frames));
}

static tac_context *stream(tac_value y, int prewarm)
{
    tac_output("y", y);
    return compile_model(y.graph, TAC_OPTIONS(tac_compile_options, .streaming = true,
                                              .time_axis = 2, .prewarm = prewarm));
}

static tac_value constant(tac_value like, const float *values, tac_shape shape)
{
    return tac_constant(like.graph, tac_tensor_wrap(values, TAC_F32, shape));
}

tac_context *line_model(double gain, double offset)
{
    tac_value x = signal(TAC_UPTO(50));
    return stream(tac_fma(x, tac_scalar(x, gain), tac_scalar(x, offset)), 0);
}

tac_context *knob_model(void)
{
    tac_value x = signal(TAC_ANY);
    return stream(tac_mul(x, tac_input(x.graph, "level", TAC_F32, TAC_SHAPE(1))), 0);
}

tac_context *look_ahead_model(int frames)
{
    tac_value x = signal(TAC_ANY);
    const float taps[] = {1, 0};
    return stream(
        tac_conv(x, constant(x, taps, TAC_SHAPE(1, 1, 2)),
                 TAC_OPTIONS(tac_conv_options, .dilation = {frames}, .pad_after = {frames})),
        0);
}

tac_context *strided_model(int hop)
{
    float identity[LONGEST_FILTER] = {0};
    assert_true(hop * hop <= LONGEST_FILTER);
    for (int i = 0; i < hop; i++)
        identity[i * hop + i] = 1;
    tac_value x = signal(TAC_UPTO(10)), filter = constant(x, identity, TAC_SHAPE(hop, 1, hop));
    const tac_conv_options *strided = TAC_OPTIONS(tac_conv_options, .stride = {hop});
    return stream(tac_conv_transpose(tac_conv(x, filter, strided), filter, strided), 0);
}

tac_context *holding_model(int hop)
{
    float ones[LONGEST_FILTER];
    fill_level(ones, LONGEST_FILTER, 1);
    tac_value x = signal(TAC_ANY);
    tac_value kept = tac_slice(x, &(tac_range){.axis = 2, .end = TAC_END, .step = hop}, 1);
    return stream(tac_conv_transpose(kept, constant(x, ones, TAC_SHAPE(1, 1, hop)),
                                     TAC_OPTIONS(tac_conv_options, .stride = {hop})),
                  0);
}

tac_context *fixed_model(int hop)
{
    tac_value x = signal(hop);
    tac_output("y", tac_neg(tac_neg(x)));
    return compile_model(x.graph, NULL);
}

tac_context *feedback_model(float keep, float bias, int prewarm)
{
    tac_value x = signal(TAC_ANY);
    const float one = 1;
    tac_recurrent cell =
        tac_rnn(tac_transpose(tac_mul(x, x), TAC_AXES(2, 0, 1)),
                constant(x, &one, TAC_SHAPE(1, 1, 1)), constant(x, &keep, TAC_SHAPE(1, 1, 1)),
                TAC_OPTIONS(tac_recurrent_options, .bias = constant(x, &bias, TAC_SHAPE(1, 1)),
                            .functions = {TAC_GATE_IDENTITY}));
    return stream(tac_transpose(tac_squeeze(cell.sequence, TAC_AXES(1)), TAC_AXES(1, 2, 0)),
                  prewarm);
}

void load_model(tac_processor *processor, tac_context *model, const tac_play_options *options)
{
    tac_error error;
    if (tac_processor_load(processor, model, options, &error) != TAC_OK)
        fail_msg("%s", error.message);
    tac_context_free(model);
}

tac_processor *new_player(const tac_processor_options *host, tac_context *model,
                          const tac_play_options *options)
{
    tac_processor *processor = tac_processor_new(host, NULL);
    assert_non_null(processor);
    load_model(processor, model, options);
    return processor;
}

tac_processor *new_graph_player(const tac_processor_options *host, const tac_graph *model,
                                const tac_play_options *options)
{
    tac_error error;
    tac_processor *processor = tac_processor_new(host, &error);
    if (!processor || tac_processor_play(processor, model, options, &error) != TAC_OK)
        fail_msg("%s", error.message);
    return processor;
}

void play_randomly(tac_processor *processor, float *samples, size_t count, int largest)
{
    test_random random = {count};
    for (size_t at = 0, frames; at < count; at += frames) {
        frames = (size_t)random_between(&random, 0, largest);
        frames = frames < count - at ? frames : count - at;
        assert_int_equal(tac_processor_process(processor, samples + at, samples + at, frames),
                         TAC_OK);
    }
}

void fill_level(float *samples, size_t count, float level)
{
    for (size_t i = 0; i < count; i++)
        samples[i] = level;
}

float largest_step(const float *samples, size_t count)
{
    float largest = 0;
    for (size_t i = 1; i < count; i++) {
        assert_true(isfinite(samples[i]));
        largest = fmaxf(largest, fabsf(samples[i] - samples[i - 1]));
    }
    return largest;
}
