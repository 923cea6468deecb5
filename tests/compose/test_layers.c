/* Windows, recurrences and transforms, against loops written from their definitions. */
#include "compose/values.h"

/* Each input adds its multiple of the filter to the result. */
static void scatter_taps(const tac_tensor *x, const tac_tensor *filter, const tac_conv_options *o,
                         const tac_shape *shape, double *y)
{
    const tac_dim *in = x->shape.dims, *f = filter->shape.dims, *out = shape->dims;
    for (int64_t i = 0; i < tensor_count(x); i++) {
        int64_t channel = i / (in[2] * in[3]), each = f[1] * f[2] * f[3];
        for (int64_t t = 0; t < each; t++) {
            int64_t output = channel / (in[1] / o->groups) * f[1] + t / (f[2] * f[3]);
            int64_t row = i / in[3] % in[2] * o->stride[0] + t / f[3] % f[2] * o->dilation[0] -
                          o->pad_before[0];
            int64_t column =
                i % in[3] * o->stride[1] + t % f[3] * o->dilation[1] - o->pad_before[1];
            if (row >= 0 && row < out[2] && column >= 0 && column < out[3])
                y[(output * out[2] + row) * out[3] + column] +=
                    tensor_get(x, i) * tensor_get(filter, channel * each + t);
        }
    }
}

GRAPH_TEST(conv_transpose_spreads_each_input)
{
    test_random random = {1};
    for (int round = 0; round < 200; round++) {
        tac_conv_options o = {.size = sizeof o, .groups = random_between(&random, 1, 2)};
        tac_shape in = TAC_SHAPE(1, 2 * o.groups, 4, 5), taps = TAC_SHAPE(2 * o.groups, 2, 0, 0);
        tac_shape out = in;
        for (int i = 0; i < 2; i++) {
            taps.dims[2 + i] = random_between(&random, 1, 4);
            o.stride[i] = random_between(&random, 1, 3);
            o.dilation[i] = random_between(&random, 1, 2);
            o.pad_before[i] = random_between(&random, 0, 2);
            o.pad_after[i] = random_between(&random, 0, 2);
            o.output_padding[i] = random_between(&random, 0, 2);
            out.dims[2 + i] = (in.dims[2 + i] - 1) * o.stride[i] +
                              (taps.dims[2 + i] - 1) * o.dilation[i] + 1 + o.output_padding[i] -
                              o.pad_before[i] - o.pad_after[i];
        }
        tac_value x = any(g, in), filter = any(g, taps);
        o.bias = any(g, TAC_SHAPE(out.dims[1]));
        tac_tensor x_data = data_of(x), filter_data = data_of(filter), bias = data_of(o.bias);
        double y[4 * 18 * 21] = {0};
        for (int64_t i = 0, area = out.dims[2] * out.dims[3]; i < out.dims[1] * area; i++)
            y[i] = tensor_get(&bias, i / area);
        scatter_taps(&x_data, &filter_data, &o, &out, y);
        expect(tac_conv_transpose(x, filter, &o), out, y);
    }
}

GRAPH_TEST(padding_modes)
{
    tac_value x = make(g, TAC_F32, TAC_SHAPE(1, 1, 3), NUMBERS(1, 2, 3));
    tac_value filter = make(g, TAC_F32, TAC_SHAPE(1, 1, 2), NUMBERS(10, 1));
    tac_conv_options o = {.size = sizeof o, .padding = TAC_PADDING_SAME_UPPER};
    expect(tac_conv(x, filter, &o), TAC_SHAPE(1, 1, 3), NUMBERS(12, 23, 30));
    expect(tac_conv_transpose(x, filter, &o), TAC_SHAPE(1, 1, 3), NUMBERS(10, 21, 32));
    o.padding = TAC_PADDING_SAME_LOWER;
    expect(tac_conv(x, filter, &o), TAC_SHAPE(1, 1, 3), NUMBERS(1, 12, 23));
    expect(tac_conv_transpose(x, filter, &o), TAC_SHAPE(1, 1, 3), NUMBERS(21, 32, 3));
    o.padding = TAC_PADDING_CAUSAL;
    o.dilation[0] = 2;
    expect(tac_conv(x, filter, &o), TAC_SHAPE(1, 1, 3), NUMBERS(1, 2, 13));
}

GRAPH_TEST(pools_round_and_count_as_asked)
{
    tac_value x = make(g, TAC_F32, TAC_SHAPE(1, 1, 5), NUMBERS(3, 6, 9, 12, 15));
    tac_pool_options o = {.size = sizeof o, .window = {3}, .stride = {2}, .pad_before = {1}};
    expect(tac_average_pool(x, &o), TAC_SHAPE(1, 1, 2), NUMBERS(4.5, 9));
    o.round_up = o.count_padding = true;
    expect(tac_average_pool(x, &o), TAC_SHAPE(1, 1, 3), NUMBERS(3, 9, 13.5));
    expect(tac_max_pool(tac_neg(tac_cast(x, TAC_I8)), &o), TAC_SHAPE(1, 1, 3),
           NUMBERS(-3, -6, -12));
    o = (tac_pool_options){.size = sizeof o, .window = {1}, .stride = {5}, .round_up = true};
    expect(tac_l2_pool(x, &o), TAC_SHAPE(1, 1, 1), NUMBERS(3));
    expect(tac_average_pool(x, NULL), TAC_SHAPE(1, 1, 1), NUMBERS(9));
}

static tac_value step_of(tac_value sequence, int64_t time)
{
    return tac_squeeze(tac_narrow(sequence, 0, time, 1), TAC_AXES(0));
}

GRAPH_TEST(a_gru_step_follows_its_equations)
{
    tac_value x = any(g, TAC_SHAPE(1, 2, 4)), h = any(g, TAC_SHAPE(1, 2, 3));
    tac_value w = any(g, TAC_SHAPE(1, 9, 4)), u = any(g, TAC_SHAPE(1, 9, 3));
    tac_value b = any(g, TAC_SHAPE(1, 9)), c = tac_sin(b), from_x[3], from_h[3];
    tac_split(tac_linear(x, step_of(w, 0), step_of(b, 0)), 2, NULL, from_x, 3);
    tac_split(tac_linear(h, step_of(u, 0), step_of(c, 0)), 2, NULL, from_h, 3);
    tac_value z = tac_sigmoid(tac_add(from_x[0], from_h[0]));
    tac_value r = tac_sigmoid(tac_add(from_x[1], from_h[1]));
    tac_value n = tac_tanh(tac_fma(r, from_h[2], from_x[2]));
    tac_recurrent_options o = {
        .size = sizeof o, .bias = b, .recurrent_bias = c, .initial_hidden = h, .gate_order = "zrn"};
    expect_same(tac_gru(x, w, u, &o).hidden, tac_fma(z, tac_sub(h, n), n));
}

GRAPH_TEST(a_short_sequence_runs_as_if_it_ended_there)
{
    tac_value x = any(g, TAC_SHAPE(4, 1, 3));
    tac_value w = any(g, TAC_SHAPE(2, 8, 3)), u = any(g, TAC_SHAPE(2, 8, 2));
    tac_recurrent_options o = {.size = sizeof o, .direction = TAC_BIDIRECTIONAL};
    tac_recurrent cut = tac_lstm(tac_narrow(x, 0, 0, 2), w, u, &o);
    o.lengths = make(g, TAC_I32, TAC_SHAPE(1), NUMBERS(2));
    tac_recurrent masked = tac_lstm(x, w, u, &o);
    expect_same(masked.hidden, cut.hidden);
    expect_same(masked.cell, cut.cell);
    expect_same(masked.sequence,
                tac_pad(cut.sequence, TAC_SHAPE(0, 0, 0, 0), TAC_SHAPE(2, 0, 0, 0), NULL));
    expect_same(step_of(step_of(cut.sequence, 1), 0), step_of(cut.hidden, 0));
    expect_same(step_of(step_of(cut.sequence, 0), 1), step_of(cut.hidden, 1));

    o = (tac_recurrent_options){.size = sizeof o, .direction = o.direction};
    o.initial_cell = any(g, TAC_SHAPE(2, 1, 2));
    expect_same(tac_lstm(tac_narrow(x, 0, 0, 0), w, u, &o).cell, o.initial_cell);
}

GRAPH_TEST(short_time_transforms_overlap_and_add)
{
    tac_value impulse = make(g, TAC_F32, TAC_SHAPE(2, 1, 1), NUMBERS(0, 1));
    expect(tac_dft(impulse, 0, TAC_OPTIONS(tac_dft_options, .length = 4, .one_sided = true)),
           TAC_SHAPE(3, 1, 2), NUMBERS(1, 0, 0, -1, -1, 0));

    for (int64_t hop = 1; hop <= 6; hop++) {
        int64_t length = 3 * hop + 5;
        tac_value signal = any(g, TAC_SHAPE(1, length)), window = any(g, TAC_SHAPE(5));
        tac_tensor samples = data_of(signal), weights = data_of(window);
        double y[23] = {0};
        for (int64_t start = 0; start + 5 <= length; start += hop)
            for (int64_t i = 0; i < 5; i++)
                y[start + i] += tensor_get(&samples, start + i) * pow(tensor_get(&weights, i), 2);
        expect(tac_inverse_stft(tac_stft(signal, window, hop), window, hop), TAC_SHAPE(1, length),
               y);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(conv_transpose_spreads_each_input),
        cmocka_unit_test(padding_modes),
        cmocka_unit_test(pools_round_and_count_as_asked),
        cmocka_unit_test(a_gru_step_follows_its_equations),
        cmocka_unit_test(a_short_sequence_runs_as_if_it_ended_there),
        cmocka_unit_test(short_time_transforms_overlap_and_add),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
