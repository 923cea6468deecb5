/* Framing, padding, assignment, resizing and attention along time: how late each comes out, what it
 * keeps, and what is refused. */
#include "indexed.h"

#include <stdlib.h>

/* At lengths with each remainder that matters. */
static void assert_latency(network *build, int64_t latency)
{
    for (uint64_t seed = 0; seed < 4; seed++)
        assert_int_equal(assert_streams(build, seed, 200 + (int64_t)seed, 0).latency, latency);
}

static tac_value cut(tac_value x, tac_dim begin, tac_dim end)
{
    return tac_slice_axis(x, 2, begin, end);
}

static tac_value framed(tac_value x, test_random *r)
{
    return overlap_add(x, r, window_places(x, 16, 1, 4));
}

/* A flat list of places, as index_select and index_add take. */
static tac_value framed_flat(tac_value x, test_random *r)
{
    (void)r;
    tac_value places = tac_reshape(window_places(x, 8, 1, 4), TAC_SHAPE(-1));
    return tac_scatter(x, places, tac_tanh(tac_gather(x, places, 2)), 2, TAC_SCATTER_ADD);
}

static void frames_and_adds_them_up(void **state)
{
    (void)state;
    assert_latency(framed, 15);
    assert_latency(framed_flat, 7);
}

/* A table that the signal indexes, and then channels that a constant picks and replaces. */
static tac_value looked_up(tac_value x, test_random *r)
{
    tac_value codes = tac_cast(tac_mul(tac_abs(x), tac_scalar(x, 5)), TAC_I64);
    x = tac_gather_nd(weights_like(x, r, TAC_SHAPE(6)), tac_unsqueeze(codes, TAC_AXES(3)), 0);
    tac_value places = tac_reshape(INTS(x.graph, 0, 1, 0, 0, 0, 1), TAC_SHAPE(3, 2));
    return tac_scatter_nd(x, places, tac_gather_nd(tac_sin(x), places, 0), TAC_SCATTER_ADD);
}

static void indexes_other_axes_at_will(void **state)
{
    (void)state;
    assert_latency(looked_up, 0);
}

static tac_value causal_edge(tac_value x, test_random *r)
{
    return convolve(pad_by_mode(x, 6, 0, TAC_PAD_EDGE), r, 7, (tac_conv_options){0});
}

static tac_value centred_reflection(tac_value x, test_random *r)
{
    return convolve(pad_by_mode(x, 3, 3, TAC_PAD_REFLECT), r, 7, (tac_conv_options){0});
}

/* Views lie between the padding and the windows. */
static tac_value centred_frames(tac_value x, test_random *r)
{
    tac_value padded = tac_squeeze(pad_by_mode(x, 8, 8, TAC_PAD_REFLECT), TAC_AXES(0));
    tac_value frames = tac_unfold(tac_transpose(padded, TAC_AXES(1, 0)), 0, 16, 1);
    frames = tac_matmul(weights_like(x, r, TAC_SHAPE(1, 16)), frames);
    return tac_transpose(frames, TAC_AXES(1, 2, 0));
}

static tac_value first_frame_in_front(tac_value x, test_random *r)
{
    (void)r;
    return tac_sub(x, tac_concat((tac_value[]){cut(x, 0, 1), cut(x, 0, -1)}, 2, 2));
}

static tac_value last_frame_behind(tac_value x, test_random *r)
{
    (void)r;
    return tac_sub(x, tac_concat((tac_value[]){cut(x, 1, TAC_END), cut(x, -1, TAC_END)}, 2, 2));
}

static tac_value zeros_up_to_whole_hops(tac_value x, test_random *r)
{
    tac_graph *g = x.graph;
    tac_dim length = tac_dim_of(x, 2), hops = tac_dim_div(g, tac_dim_add(g, length, 2), 3);
    tac_shape rest = TAC_SHAPE(1, CHANNELS, tac_dim_sub(g, tac_dim_mul(g, hops, 3), length));
    x = tac_concat((tac_value[]){x, tac_broadcast(tac_scalar(x, 0), rest)}, 2, 2);
    return convolve(x, r, 3, (tac_conv_options){.stride = {3}});
}

static void padding_waits_only_for_the_frames_that_it_repeats(void **state)
{
    (void)state;
    assert_latency(causal_edge, 0);
    assert_latency(centred_reflection, 3);
    assert_latency(centred_frames, 8);
    assert_latency(first_frame_in_front, 0);
    assert_latency(last_frame_behind, 1);
    assert_latency(zeros_up_to_whole_hops, 0);
}

static tac_value echoes(tac_value x)
{
    return tac_add(cut(x, 50, TAC_END), cut(x, 0, -50));
}

static tac_value echo_by_assignment(tac_value x, test_random *r)
{
    (void)r;
    return tac_slice_assign(x, &(tac_range){2, 50, TAC_END, 1}, 1, echoes(x));
}

static tac_value echo_by_joining(tac_value x, test_random *r)
{
    (void)r;
    return tac_concat((tac_value[]){cut(x, 0, 50), echoes(x)}, 2, 2);
}

static tac_value rolled_and_cleared(tac_value x, test_random *r)
{
    (void)r;
    tac_value rolled = tac_concat((tac_value[]){tac_narrow(x, 2, -2, 2), cut(x, 0, -2)}, 2, 2);
    return tac_slice_assign(rolled, &(tac_range){2, 0, 2, 1}, 1, tac_scalar(x, 0));
}

static tac_value alternating_signs(tac_value x, test_random *r)
{
    (void)r;
    tac_value ones = tac_broadcast(tac_scalar(x, 1), tac_shape_of(x));
    return tac_mul(x, tac_slice_assign(ones, &(tac_range){2, 1, TAC_END, 2}, 1, tac_scalar(x, -1)));
}

static void causal_assignments_have_no_latency(void **state)
{
    (void)state;
    assert_latency(echo_by_assignment, 0);
    assert_latency(echo_by_joining, 0);
    assert_latency(rolled_and_cleared, 0);
    assert_latency(alternating_signs, 0);
}

static tac_value resize_to(tac_value x, tac_dim length, tac_resize_options options)
{
    options.size = sizeof options;
    return tac_resize(x, TAC_AXES(2), TAC_SHAPE(length), &options);
}

static tac_value times(tac_value x, int64_t factor, tac_resize_options options)
{
    return resize_to(x, tac_dim_mul(x.graph, tac_dim_of(x, 2), factor), options);
}

static tac_value linear_by_8(tac_value x, test_random *r)
{
    (void)r;
    return times(x, 8, (tac_resize_options){0});
}

static tac_value cubic_by_3_halves(tac_value x, test_random *r)
{
    (void)r;
    return resize_to(x, tac_dim_div(x.graph, tac_dim_mul(x.graph, tac_dim_of(x, 2), 3), 2),
                     (tac_resize_options){.filter = TAC_RESIZE_CUBIC, .scales = {1.5}});
}

static tac_value corners_on_frames(tac_value x, test_random *r)
{
    (void)r;
    tac_dim length = tac_dim_sub(x.graph, tac_dim_mul(x.graph, tac_dim_of(x, 2), 4), 3);
    return resize_to(x, length, (tac_resize_options){.grid = TAC_GRID_ALIGN_CORNERS});
}

static tac_value pooled_and_restored(tac_value x, test_random *r)
{
    (void)r;
    tac_value slow =
        tac_average_pool(x, TAC_OPTIONS(tac_pool_options, .window = {4}, .stride = {4}));
    return tac_mul(x, resize_to(slow, tac_dim_of(x, 2), (tac_resize_options){0}));
}

static void resizes_by_any_fixed_ratio(void **state)
{
    (void)state;
    assert_latency(linear_by_8, 4);
    assert_latency(corners_on_frames, 3);
    assert_streams(cubic_by_3_halves, 1, 201, 0);
    assert_int_equal(assert_streams(pooled_and_restored, 1, 200, 0).latency, 5);
}

enum { SPREAD = 160 };

/* With its places worked out in f32, as PyTorch exports it. */
static tac_value interpolated_by_hand(tac_value x, test_random *r)
{
    (void)r;
    tac_value i =
        tac_cast(tac_iota(x.graph, tac_dim_mul(x.graph, tac_dim_of(x, 2), SPREAD)), TAC_F32);
    tac_value place = tac_mul(tac_add(i, tac_scalar(i, 0.5)), tac_scalar(i, 1.0 / SPREAD));
    place = tac_max(tac_sub(place, tac_scalar(i, 0.5)), tac_scalar(i, 0));
    tac_value left = tac_cast(place, TAC_I64), right = tac_add(left, tac_scalar(left, 1));
    tac_value a = tac_gather(x, left, 2), b = tac_gather(x, within_frames(right, x), 2);
    return tac_fma(tac_sub(b, a), tac_sub(place, tac_cast(left, TAC_F32)), a);
}

static tac_value interpolated_by_resize(tac_value x, test_random *r)
{
    (void)r;
    return times(x, SPREAD, (tac_resize_options){0});
}

/* By the end of this signal, places in f32 would be off by a thousandth. */
static void places_in_floats_do_not_wear_out(void **state)
{
    (void)state;
    test_random random = {1};
    tac_graph *exact = build_network(interpolated_by_resize, 1, TAC_ANY);
    tac_graph *g = build_network(interpolated_by_hand, 1, TAC_UPTO(LONGEST_BLOCK));
    recording input = noise(&random, 10000), wanted = run_offline(exact, input);
    tac_context *ctx = compile_stream(g, NULL);
    assert_same_signal(run_in_blocks(ctx, input, wanted.frames, &random), wanted, 1);
    tac_context_free(ctx);
    tac_graph_free(g);
    tac_graph_free(exact);
    free(input.samples);
    free(wanted.samples);
}

static tac_value causal_attention(tac_value x, test_random *r)
{
    (void)r;
    return attend(x, window_mask(x, 15, 0));
}

static tac_value centred_attention(tac_value x, test_random *r)
{
    (void)r;
    tac_value d = distances(x);
    return attend(x, tac_less_equal(tac_abs(d), tac_scalar(d, 3)));
}

/* Each frame sees its own chunk of 4, and the one before. */
static tac_value chunked_attention(tac_value x, test_random *r)
{
    (void)r;
    tac_value i = tac_iota(x.graph, tac_dim_of(x, 2)), chunk = tac_div(i, tac_scalar(i, 4));
    tac_value d = tac_sub(tac_unsqueeze(chunk, TAC_AXES(1)), chunk);
    return attend(x,
                  tac_and(tac_greater_equal(d, tac_scalar(d, 0)), tac_less(d, tac_scalar(d, 2))));
}

static tac_value scores_of(tac_value x)
{
    return tac_matmul(tac_transpose(x, TAC_AXES(0, 2, 1)), tac_sin(x));
}

static tac_value weigh(tac_value x, tac_value weights)
{
    return tac_matmul(x, tac_transpose(weights, TAC_AXES(0, 2, 1)));
}

/* Triangles of a large number, and a bias for each distance from a table. */
static tac_value biased_attention(tac_value x, test_random *r)
{
    tac_value scores = scores_of(x), d = distances(x);
    tac_value low = tac_broadcast(tac_scalar(x, -1e9), tac_shape_of(d));
    tac_value mask = tac_add(tac_triangular(low, TAC_UPPER, tac_scalar(d, 1)),
                             tac_triangular(low, TAC_LOWER, tac_scalar(d, -6)));
    tac_value bias = tac_gather(weights_like(x, r, TAC_SHAPE(4)),
                                tac_clip(d, tac_scalar(d, 0), tac_scalar(d, 3)), 0);
    return weigh(x, tac_softmax(tac_add(tac_add(scores, bias), mask), 2));
}

/* The corner of a mask that is stored for the longest signal. */
static tac_value stored_attention(tac_value x, test_random *r)
{
    (void)r;
    enum { LONGEST = 256 };
    static bool stored[LONGEST][LONGEST];
    for (int row = 0; row < LONGEST; row++)
        for (int column = 0; column < LONGEST; column++)
            stored[row][column] = column <= row + 1 && column > row - 7;
    tac_value mask =
        tac_constant(x.graph, tac_tensor_wrap(stored, TAC_BOOL, TAC_SHAPE(LONGEST, LONGEST)));
    tac_dim length = tac_dim_of(x, 2);
    return attend(x, tac_slice(mask, (tac_range[]){{0, 0, length, 1}, {1, 0, length, 1}}, 2));
}

/* The latency, and with it the memory, is the window's and not the signal's. */
static void attends_to_a_window(void **state)
{
    (void)state;
    assert_latency(causal_attention, 0);
    assert_latency(centred_attention, 3);
    assert_latency(chunked_attention, 3);
    assert_latency(biased_attention, 0);
    assert_latency(stored_attention, 1);
    assert_int_equal(assert_streams(causal_attention, 1, 100, 0).tail, 15);
}

static tac_value all_the_past(tac_value x, test_random *r)
{
    (void)r;
    tac_value d = distances(x);
    return attend(x, tac_greater_equal(d, tac_scalar(d, 0)));
}

/* The first frame's row is all masked, and so it sees every frame alike. */
static tac_value nothing_at_first(tac_value x, test_random *r)
{
    (void)r;
    return weigh(
        x, tac_softmax(tac_select(window_mask(x, 5, -1), scores_of(x), tac_scalar(x, -1e9)), 2));
}

static tac_value masked_too_late(tac_value x, test_random *r)
{
    (void)r;
    return weigh(x, tac_mul(tac_softmax(scores_of(x), 2), tac_cast(window_mask(x, 5, 0), TAC_F32)));
}

static tac_value stretched_corners(tac_value x, test_random *r)
{
    (void)r;
    return times(x, 4, (tac_resize_options){.grid = TAC_GRID_ALIGN_CORNERS});
}

static tac_value one_frame_longer(tac_value x, test_random *r)
{
    (void)r;
    return resize_to(x, tac_dim_add(x.graph, tac_dim_of(x, 2), 1), (tac_resize_options){0});
}

static tac_value squares(tac_value x, test_random *r)
{
    (void)r;
    tac_value i = tac_iota(x.graph, tac_dim_of(x, 2));
    return tac_gather(x, tac_mul(i, i), 2);
}

static tac_value wrapped(tac_value x, test_random *r)
{
    (void)r;
    return pad_by_mode(x, 2, 0, TAC_PAD_WRAP);
}

static tac_value less_the_last(tac_value x, test_random *r)
{
    (void)r;
    return tac_sub(x, cut(x, -1, TAC_END));
}

static tac_value less_the_middle(tac_value x, test_random *r)
{
    (void)r;
    return tac_sub(x, tac_narrow(x, 2, tac_dim_div(x.graph, tac_dim_of(x, 2), 2), 1));
}

static void assert_refused(network *build, const char *part)
{
    tac_graph *g = build_network(build, 1, TAC_ANY);
    tac_error error;
    assert_null(tac_compile(g, TAC_OPTIONS(tac_compile_options, .streaming = true, .time_axis = 2),
                            &error));
    assert_int_equal(error.status, TAC_ERR_UNSUPPORTED);
    assert_contains(error.message, part);
    tac_graph_free(g);
}

static void refuses_what_the_length_would_change(void **state)
{
    (void)state;
    assert_refused(all_the_past, "window of fixed width");
    assert_refused(nothing_at_first, "window of fixed width");
    assert_refused(masked_too_late, "window of fixed width");
    assert_refused(stretched_corners, "with aligned corners");
    assert_refused(one_frame_longer, "depends on the signal's length");
    assert_refused(squares, "not evenly spaced");
    assert_refused(wrapped, "last frames");
    assert_refused(less_the_last, "last frames");
    assert_refused(less_the_middle, "near the signal's start or its end");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_and_adds_them_up),
        cmocka_unit_test(indexes_other_axes_at_will),
        cmocka_unit_test(padding_waits_only_for_the_frames_that_it_repeats),
        cmocka_unit_test(causal_assignments_have_no_latency),
        cmocka_unit_test(resizes_by_any_fixed_ratio),
        cmocka_unit_test(places_in_floats_do_not_wear_out),
        cmocka_unit_test(attends_to_a_window),
        cmocka_unit_test(refuses_what_the_length_would_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
