#include "streams.h"
#include "support/parts.h"

#include <stdlib.h>
#include <tactus/inspect.h>

#define F32_TOLERANCE 1e-4F
/* The reference rounds after every operator, and a context only between steps: 8 roundings. */
#define F16_TOLERANCE 0x1p-8F

recording silence(int64_t channels, int64_t frames)
{
    recording made = {calloc((size_t)(channels * frames) + 1, sizeof(float)), channels, frames};
    if (!made.samples)
        abort();
    return made;
}

recording noise(test_random *random, int64_t frames)
{
    recording made = silence(CHANNELS, frames);
    random_fill(random, made.samples, (size_t)(CHANNELS * frames));
    return made;
}

tac_value random_weights(tac_graph *g, test_random *random, tac_shape shape)
{
    int64_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= shape.dims[axis];
    recording weights = noise(random, count);
    for (int64_t i = 0; i < count; i++)
        weights.samples[i] *= 0.6F;
    tac_value constant = tac_constant(g, tac_tensor_wrap(weights.samples, TAC_F32, shape));
    free(weights.samples);
    return constant;
}

tac_value weights_like(tac_value x, test_random *random, tac_shape shape)
{
    return tac_cast(random_weights(x.graph, random, shape), tac_dtype_of(x));
}

tac_value convolve(tac_value x, test_random *random, int64_t taps, tac_conv_options options)
{
    options.size = sizeof options;
    options.bias = weights_like(x, random, TAC_SHAPE(CHANNELS));
    tac_dim inputs = tac_dim_of(x, 1) / (options.groups ? options.groups : 1);
    return tac_conv(x, weights_like(x, random, TAC_SHAPE(CHANNELS, inputs, taps)), &options);
}

tac_value pad_time(tac_value x, tac_dim before, tac_dim after, double value)
{
    return tac_pad(x, TAC_SHAPE(0, 0, before), TAC_SHAPE(0, 0, after),
                   TAC_OPTIONS(tac_pad_options, .value = tac_scalar(x, value)));
}

tac_graph *build_network(network *build, uint64_t seed, tac_dim time)
{
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(1, CHANNELS, time));
    tac_output("y", build(x, &(test_random){seed}));
    assert_sound(g);
    return g;
}

tac_context *compile_stream(const tac_graph *g, const tac_compile_options *options)
{
    tac_compile_options streaming =
        options ? *options : (tac_compile_options)TAC_INIT(tac_compile_options);
    streaming.streaming = true;
    streaming.time_axis = -1;
    tac_error error;
    tac_context *ctx = tac_compile(g, &streaming, &error);
    if (!ctx)
        fail_msg("%s", error.message);
    return ctx;
}

tac_stream_info output_timing(const tac_context *ctx)
{
    tac_stream_info info = TAC_INIT(tac_stream_info);
    assert_int_equal(tac_stream_query(ctx, 0, &info), TAC_OK);
    return info;
}

static tac_tensor wrap(recording signal)
{
    return tac_tensor_wrap(signal.samples, TAC_F32, TAC_SHAPE(1, signal.channels, signal.frames));
}

recording run_offline(const tac_graph *g, recording input)
{
    tac_tensor args[] = {wrap(input), wrap(input)};
    tac_error error;
    if (tac_evaluate_shapes(g, &args[1].shape, 1, &args[0].shape, 1, &error) != TAC_OK)
        fail_msg("%s", error.message);
    recording output = silence(args[0].shape.dims[1], args[0].shape.dims[2]);
    args[0] = wrap(output);
    assert_int_equal(tac_evaluate(g, args, 2, NULL), TAC_OK);
    return output;
}

/* Copies the frames that both have, where `from` starts at frame `at` of `to`. */
static void paste(recording to, recording from, int64_t at)
{
    for (int64_t c = 0; c < to.channels; c++)
        for (int64_t i = at < 0 ? -at : 0; i < from.frames && at + i < to.frames; i++)
            to.samples[c * to.frames + at + i] = from.samples[c * from.frames + i];
}

/* Takes the block, and gives what comes of it: at times in the same memory. */
static recording run_block(tac_context *ctx, recording block, bool in_place)
{
    tac_tensor args[] = {wrap(block), wrap(block)};
    assert_int_equal(tac_output_shapes(ctx, &args[1].shape, 1, &args[0].shape, 1), TAC_OK);
    const tac_dim *sizes = args[0].shape.dims;
    tac_stream_info timing = output_timing(ctx);
    if (timing.frames % timing.hop == 0)
        assert_int_equal(sizes[2], block.frames * timing.frames / timing.hop);

    in_place &= sizes[1] == block.channels && timing.frames == timing.hop;
    recording output = in_place ? block : silence(sizes[1], sizes[2]);
    recording original = silence(block.channels, block.frames);
    paste(original, block, 0);
    args[0] = wrap(output);
    bool in_parts = block.frames % 3 == 2;
    if ((in_parts ? execute_in_parts(ctx, args, 2, 150) : tac_execute(ctx, args, 2)) != TAC_OK) {
        tac_error error;
        tac_context_error(ctx, &error);
        fail_msg("%s", error.message);
    }
    if (!in_place) {
        assert_memory_equal(block.samples, original.samples,
                            (size_t)(block.channels * block.frames) * sizeof(float));
        free(block.samples);
    }
    free(original.samples);
    return output;
}

recording run_in_blocks(tac_context *ctx, recording input, int64_t frames, test_random *random)
{
    recording output = silence(tac_argument_shape(ctx, 0).dims[1], frames);
    int64_t taken = 0, given = -output_timing(ctx).latency;
    while (given < frames) {
        int64_t length = random_between(random, 0, random_bits(random) % 2 ? 3 : LONGEST_BLOCK);
        if (taken >= input.frames)
            tac_stream_end(ctx);
        else if (length > input.frames - taken)
            length = input.frames - taken;

        recording block = silence(input.channels, length);
        for (int64_t i = 0; i < block.channels * length; i++)
            block.samples[i] = NAN;
        paste(block, input, -taken);
        block = run_block(ctx, block, random_bits(random) % 2);
        for (int64_t i = 0; i < block.frames && given + i < 0; i++)
            assert_true(isfinite(block.samples[i])); /* A host plays the warm-up too. */
        paste(output, block, given);
        taken += length;
        given += block.frames;
        free(block.samples);
    }
    return output;
}

static void assert_within(recording got, recording wanted, float tolerance, uint64_t seed)
{
    for (int64_t i = 0; i < wanted.channels * wanted.frames; i++)
        if (!(fabsf(got.samples[i] - wanted.samples[i]) <=
              tolerance * (1 + fabsf(wanted.samples[i]))))
            fail_msg("seed %d, frame %d of %d: %g, not %g", (int)seed, (int)(i % wanted.frames),
                     (int)wanted.frames, got.samples[i], wanted.samples[i]);
    free(got.samples);
}

void assert_same_signal(recording got, recording wanted, uint64_t seed)
{
    assert_within(got, wanted, F32_TOLERANCE, seed);
}

static float tolerance_of(const tac_graph *g)
{
    tac_node_info node = TAC_INIT(tac_node_info);
    for (uint32_t id = 1; tac_graph_node(g, id, &node); id++)
        if (node.dtype == TAC_F16)
            return F16_TOLERANCE;
    return F32_TOLERANCE;
}

tac_stream_info assert_streams(network *build, uint64_t seed, int64_t frames,
                               uint32_t disabled_passes)
{
    test_random random = {~seed};
    tac_graph *whole = build_network(build, seed, TAC_ANY);
    tac_graph *g = build_network(build, seed, seed % 4 ? TAC_UPTO(LONGEST_BLOCK) : TAC_ANY);
    recording input = noise(&random, frames), wanted = run_offline(whole, input);
    tac_context *ctx =
        compile_stream(g, TAC_OPTIONS(tac_compile_options, .disabled_passes = disabled_passes));
    tac_stream_info timing = output_timing(ctx);
    float tolerance = tolerance_of(g);
    assert_within(run_in_blocks(ctx, input, wanted.frames, &random), wanted, tolerance, seed);

    tac_context *clone = tac_context_clone(ctx, NULL);
    tac_reset(ctx);
    assert_within(run_in_blocks(ctx, input, wanted.frames, &random), wanted, tolerance, seed);
    tac_context_free(ctx);
    assert_within(run_in_blocks(clone, input, wanted.frames, &random), wanted, tolerance, seed);

    tac_context_free(clone);
    tac_graph_free(g);
    tac_graph_free(whole);
    free(input.samples);
    free(wanted.samples);
    return timing;
}
