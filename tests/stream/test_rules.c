/* The latency, tail and rate of familiar networks; state; and what is refused. */
#include "streams.h"

#include <stdlib.h>

static void assert_timing(network *build, int64_t frames, int64_t hop, int64_t latency,
                          int64_t tail)
{
    tac_stream_info timing = assert_streams(build, 1, 480, 0);
    assert_int_equal(timing.time_axis, 2);
    assert_int_equal(timing.frames, frames);
    assert_int_equal(timing.hop, hop);
    assert_int_equal(timing.latency, latency);
    assert_int_equal(timing.tail, tail);
}

static tac_value causal(tac_value x, test_random *r, int64_t taps, int64_t dilation, int64_t stride)
{
    return convolve(x, r, taps,
                    (tac_conv_options){
                        .dilation = {dilation}, .stride = {stride}, .padding = TAC_PADDING_CAUSAL});
}

static tac_value wavenet(tac_value x, test_random *r)
{
    for (int64_t dilation = 1; dilation <= 64; dilation *= 4)
        x = tac_add(x, tac_tanh(causal(x, r, 3, dilation, 1)));
    return x;
}

static tac_value centred(tac_value x, test_random *r)
{
    const tac_conv_options same = {.padding = TAC_PADDING_SAME_UPPER};
    return tac_add(x, convolve(convolve(x, r, 5, same), r, 3, same));
}

/* Unpadded, with the residual cropped from the back. */
static tac_value cropped(tac_value x, test_random *r)
{
    tac_value y = convolve(x, r, 4, (tac_conv_options){.dilation = {20}});
    return tac_add(y, tac_slice_axis(x, 2, tac_dim_mul(x.graph, tac_dim_of(y, 2), -1), TAC_END));
}

/* Padded at both ends, then cut short, as PyTorch's TCNs are. */
static tac_value chomped(tac_value x, test_random *r)
{
    tac_value y = convolve(x, r, 3, (tac_conv_options){.pad_before = {2}, .pad_after = {2}});
    return tac_add(x, tac_slice_axis(y, 2, 0, -2));
}

static tac_value causal_peak(tac_value x, test_random *r)
{
    (void)r;
    return tac_max_pool(x, TAC_OPTIONS(tac_pool_options, .window = {3}, .dilation = {30},
                                       .padding = TAC_PADDING_CAUSAL));
}

static tac_value decimator(tac_value x, test_random *r)
{
    return causal(x, r, 5, 1, 4);
}

static tac_value u_net(tac_value x, test_random *r)
{
    tac_value low = decimator(x, r);
    tac_value high =
        tac_resize(low, TAC_AXES(2), TAC_SHAPE(tac_dim_mul(x.graph, tac_dim_of(low, 2), 4)),
                   TAC_OPTIONS(tac_resize_options, .filter = TAC_RESIZE_NEAREST));
    return tac_add(x, high);
}

static void reports_latency_tail_and_rate(void **state)
{
    (void)state;
    assert_timing(wavenet, 1, 1, 0, 170);
    assert_timing(centred, 1, 1, 3, 3);
    assert_timing(cropped, 1, 1, 60, 0);
    assert_timing(chomped, 1, 1, 0, 2);
    assert_timing(causal_peak, 1, 1, 0, 60);
    assert_timing(decimator, 1, 4, 0, 1);
    assert_timing(u_net, 1, 1, 0, 7);
}

static int count_nodes(network *build, const char *op)
{
    tac_graph *g = build_network(build, 1, TAC_UPTO(LONGEST_BLOCK));
    tac_context *ctx = compile_stream(g, TAC_OPTIONS(tac_compile_options, .keep_plan = true));
    tac_node_info node = TAC_INIT(tac_node_info);
    int count = 0;
    for (uint32_t id = 1; tac_graph_node(tac_context_graph(ctx), id, &node); id++)
        count += strcmp(node.op, op) == 0;
    tac_context_free(ctx);
    tac_graph_free(g);
    return count;
}

static void masks_only_where_it_must(void **state)
{
    (void)state;
    assert_int_equal(count_nodes(wavenet, "slice_assign"), 0);
    assert_int_equal(count_nodes(cropped, "slice_assign"), 0);
    assert_int_equal(count_nodes(chomped, "slice_assign"), 0);
    assert_int_not_equal(count_nodes(centred, "slice_assign"), 0);
}

enum { WINDOW = 16, HOP = 4 };

static tac_value spectral_gain(tac_value x, test_random *r)
{
    tac_value window = random_weights(x.graph, r, TAC_SHAPE(WINDOW));
    tac_value gains = random_weights(x.graph, r, TAC_SHAPE(WINDOW / 2 + 1, 1));
    return tac_inverse_stft(tac_mul(tac_stft(x, window, HOP), gains), window, HOP);
}

/* A linear layer as exporters write it, with time folded into the rows. */
static tac_value folded_rows(tac_value x, test_random *r)
{
    tac_value rows = tac_reshape(tac_unfold(x, 2, 3, 1), TAC_SHAPE(-1, 3));
    tac_value y = tac_matmul(rows, random_weights(x.graph, r, TAC_SHAPE(3, 1)));
    return tac_reshape(y, TAC_SHAPE(1, CHANNELS, -1));
}

static tac_value framed(tac_value x, test_random *r)
{
    tac_value frames = tac_reshape(tac_slice_axis(x, 2, 3, -5), TAC_SHAPE(1, CHANNELS, -1, 8));
    frames = tac_matmul(frames, random_weights(x.graph, r, TAC_SHAPE(8, 8)));
    return tac_reshape(frames, TAC_SHAPE(1, CHANNELS, -1));
}

static tac_value tremolo(tac_value x, test_random *r)
{
    x = centred(x, r);
    return tac_mul(x, tac_sin(tac_cast(tac_iota(x.graph, tac_dim_of(x, 2)), TAC_F32)));
}

/* A recurrence within each frame, for which time is the batch. */
static tac_value across_channels(tac_value x, test_random *r)
{
    tac_value weights = random_weights(x.graph, r, TAC_SHAPE(2, 3, 1));
    tac_value y = tac_gru(tac_transpose(x, TAC_AXES(1, 2, 0)), weights, weights,
                          TAC_OPTIONS(tac_recurrent_options, .direction = TAC_BIDIRECTIONAL))
                      .sequence;
    return tac_reshape(y, TAC_SHAPE(1, 2 * CHANNELS, -1));
}

static void streams_transforms_and_reshapes(void **state)
{
    (void)state;
    assert_int_equal(assert_streams(spectral_gain, 1, 203, 0).latency, WINDOW - 1);
    assert_int_equal(assert_streams(folded_rows, 1, 203, 0).latency, 2);
    assert_int_equal(assert_streams(framed, 1, 208, 0).latency, 10);
    assert_streams(tremolo, 1, 203, 0);
    assert_streams(across_channels, 1, 203, 0);
}

/* A network that keeps its own past, for a caller without streaming. */
static tac_value own_cache(tac_value x, test_random *r)
{
    tac_value cache =
        tac_state("cache", tac_broadcast(tac_scalar(x, 0), TAC_SHAPE(1, CHANNELS, 2)));
    tac_value joined = tac_concat((tac_value[]){cache, x}, 2, 2);
    tac_state_update(cache, tac_narrow(joined, 2, tac_dim_of(x, 2), 2));
    return convolve(joined, r, 3, (tac_conv_options){0});
}

static void explicit_state_works_with_or_without_streaming(void **state)
{
    (void)state;
    assert_timing(own_cache, 1, 1, 0, 2);

    tac_graph *g = build_network(own_cache, 1, TAC_UPTO(LONGEST_BLOCK));
    tac_context *ctx = tac_compile(g, NULL, NULL);
    recording input = noise(&(test_random){1}, LONGEST_BLOCK), wanted = run_offline(g, input);
    recording got = silence(CHANNELS, LONGEST_BLOCK);
    for (int at = 0; at < LONGEST_BLOCK; at += 5) {
        tac_shape shape = TAC_SHAPE(1, CHANNELS, 5), strides = TAC_SHAPE(0, LONGEST_BLOCK, 1);
        tac_tensor args[] = {tac_tensor_wrap_strided(got.samples + at, TAC_F32, shape, strides),
                             tac_tensor_wrap_strided(input.samples + at, TAC_F32, shape, strides)};
        assert_int_equal(tac_execute(ctx, args, 2), TAC_OK);
    }
    assert_same_signal(got, wanted, 1);
    free(input.samples);
    free(wanted.samples);
    tac_context_free(ctx);
    tac_graph_free(g);
}

static tac_value lookahead(tac_value x, test_random *r)
{
    return convolve(x, r, 9, (tac_conv_options){.stride = {3}});
}

static tac_value faster_by_three(tac_value x, test_random *r)
{
    return tac_conv_transpose(x, random_weights(x.graph, r, TAC_SHAPE(CHANNELS, CHANNELS, 5)),
                              TAC_OPTIONS(tac_conv_options, .stride = {3}));
}

static tac_value running_total(tac_value x, test_random *r)
{
    return faster_by_three(tac_cumulative_sum(lookahead(x, r), 2, NULL), r);
}

static tac_value running_total_by_frame(tac_value x, test_random *r)
{
    tac_value total =
        tac_state("total", tac_broadcast(tac_scalar(x, 0), TAC_SHAPE(1, CHANNELS, 1)));
    tac_value next = tac_add(total, tac_each_frame(lookahead(x, r), 2));
    tac_state_update(total, next);
    return faster_by_three(tac_join_frames(next, 2), r);
}

/* Plays `heard` frames of silence and then noise through the one, and only the noise through the
 * other. */
static void assert_stream_matches(network *offline, network *streamed, int64_t heard)
{
    test_random random = {5};
    tac_graph *whole = build_network(offline, 1, TAC_ANY), *g = build_network(streamed, 1, TAC_ANY);
    recording input = noise(&random, 300), longer = silence(CHANNELS, heard + input.frames);
    for (int c = 0; c < CHANNELS; c++)
        memcpy(longer.samples + c * longer.frames + heard, input.samples + c * input.frames,
               (size_t)input.frames * sizeof(float));
    recording all = run_offline(whole, longer), wanted = silence(CHANNELS, all.frames - heard);
    for (int c = 0; c < CHANNELS; c++)
        memcpy(wanted.samples + c * wanted.frames, all.samples + c * all.frames + heard,
               (size_t)wanted.frames * sizeof(float));

    tac_context *ctx = compile_stream(g, TAC_OPTIONS(tac_compile_options, .prewarm = heard));
    for (int round = 0; round < 2; round++, tac_reset(ctx))
        assert_same_signal(run_in_blocks(ctx, input, wanted.frames, &random), wanted, 1);
    tac_context_free(ctx);
    tac_graph_free(g);
    tac_graph_free(whole);
    free(input.samples);
    free(longer.samples);
    free(all.samples);
    free(wanted.samples);
}

static void each_frame_updates_its_state_once_a_frame(void **state)
{
    (void)state;
    assert_stream_matches(running_total, running_total_by_frame, 0);
}

static void reset_returns_to_the_prewarmed_state(void **state)
{
    (void)state;
    assert_stream_matches(wavenet, wavenet, 100);
    assert_stream_matches(running_total, running_total_by_frame, 31);
}

static void a_second_input_may_have_its_own_size(void **state)
{
    tac_graph *g = *state;
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_UPTO(4)));
    tac_value side = tac_input(g, "side", TAC_F32, TAC_SHAPE(TAC_UPTO(4)));
    tac_value late = tac_pad(tac_mul(side, x), TAC_SHAPE(1), TAC_SHAPE(0), NULL);
    tac_output("y", tac_mul(late, tac_input(g, "gain", TAC_F32, TAC_SCALAR)));
    tac_context *ctx = compile_stream(g, NULL);
    float y[2] = {0}, signal[] = {2, 3}, gain = 1;
    tac_tensor args[] = {tac_tensor_wrap(y, TAC_F32, TAC_SHAPE(2)),
                         tac_tensor_wrap(signal, TAC_F32, TAC_SHAPE(2)),
                         tac_tensor_wrap(signal, TAC_F32, TAC_SHAPE(2)),
                         tac_tensor_wrap(&gain, TAC_F32, TAC_SCALAR)};
    assert_int_equal(tac_execute(ctx, args, 4), TAC_OK);
    assert_true(y[0] == 0 && y[1] == 4);
    gain = 10;
    assert_int_equal(tac_execute(ctx, args, 4), TAC_OK);
    assert_true(y[0] == 90 && y[1] == 40);

    tac_stream_info info = TAC_INIT(tac_stream_info);
    assert_true(tac_stream_query(ctx, 2, &info) == TAC_OK && info.time_axis == 0);
    assert_true(tac_stream_query(ctx, 3, &info) == TAC_OK && info.time_axis == -1);
    tac_context_free(ctx);
}

static void assert_cannot_stream(tac_value y, const char *part)
{
    tac_error error;
    tac_output("y", y);
    assert_sound(y.graph);
    assert_null(tac_compile(
        y.graph, TAC_OPTIONS(tac_compile_options, .streaming = true, .time_axis = 2), &error));
    assert_int_equal(error.status, TAC_ERR_UNSUPPORTED);
    assert_contains(error.message, "\"culprit\" (node");
    assert_contains(error.message, part);
    tac_graph_free(y.graph);
}

#define REFUSED(expression, part)                                                                  \
    do {                                                                                           \
        tac_graph *g = tac_graph_new();                                                            \
        tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(1, CHANNELS, TAC_UPTO(64)));            \
        tac_graph_set_label(g, "culprit");                                                         \
        assert_cannot_stream(expression, part);                                                    \
    } while (0)

static tac_value levelled(tac_value x)
{
    tac_value level = tac_state("level", tac_scalar(x, 1));
    tac_state_update(level, tac_reduce_max(x, TAC_ALL_AXES, TAC_DROP_AXES));
    return tac_div(x, level);
}

static void refuses_what_needs_the_whole_signal(void **state)
{
    (void)state;
    REFUSED(tac_sub(x, tac_reduce_mean(x, TAC_AXES(2), TAC_KEEP_AXES)),
            "reduces over axis 2, which is time");
    REFUSED(tac_softmax(x, 2), "axis 2, which is time");
    REFUSED(tac_instance_norm(x, 1, NULL), "axis 2, which is time");
    REFUSED(tac_reverse(x, TAC_AXES(2)), "reverses time");
    REFUSED(tac_slice_axis(x, 2, -4, TAC_END), "holds frames from the signal's start or end");
    REFUSED(tac_slice_axis(x, 2, 0, tac_dim_div(g, tac_dim_of(x, 2), 2)), "does not keep pace");
    REFUSED(tac_concat((tac_value[]){x, tac_neg(x)}, 2, 2), "end to end");
    REFUSED(tac_matmul(x, tac_transpose(x, TAC_AXES(0, 2, 1))), "no time axis");
    REFUSED(tac_matmul(tac_transpose(x, TAC_AXES(0, 2, 1)), x), "time on two axes");
    REFUSED(tac_add(x, ramp(g, TAC_SHAPE(64))), "one of a fixed length");
    REFUSED(tac_reshape(x, TAC_SHAPE(-1)), "merged time with an axis before it");
    REFUSED(tac_pad(x, TAC_SHAPE(0, 0, 2), TAC_SHAPE(0, 0, 0),
                    TAC_OPTIONS(tac_pad_options, .mode = TAC_PAD_WRAP)),
            "last frames");
    REFUSED(tac_div(x, tac_cast(tac_from_dims(g, (tac_dim[]){tac_dim_of(x, 2)}, 1), TAC_F32)),
            "signal's length");
    REFUSED(tac_each_frame(x, 2), "tac_join_frames");
    REFUSED(levelled(x), "would depend on the block size");
    REFUSED(pad_time(x, 1 << 30, 0, 0), "past the limit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reports_latency_tail_and_rate),
        cmocka_unit_test(masks_only_where_it_must),
        cmocka_unit_test(streams_transforms_and_reshapes),
        cmocka_unit_test(explicit_state_works_with_or_without_streaming),
        cmocka_unit_test(each_frame_updates_its_state_once_a_frame),
        cmocka_unit_test(reset_returns_to_the_prewarmed_state),
        GRAPH_TEST(a_second_input_may_have_its_own_size),
        cmocka_unit_test(refuses_what_needs_the_whole_signal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
