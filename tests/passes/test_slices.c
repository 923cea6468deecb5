#include "opt/rewrite/passes.h"
#include "passes/fixture.h"

static void expect(random_graph *r, const char *operators)
{
    expect_outline(r, tac_reorder_slices, operators);
}

GRAPH_TEST(a_slice_rises_through_a_chain)
{
    tac_value x = tac_transpose(tac_tanh(input(r, TAC_SHAPE(flexible(r, 9), 6))), TAC_ALL_AXES);
    output(r, tac_slice(tac_add(x, weights(r, TAC_SHAPE(6, 1))), &(tac_range){1, 1, -1, 2}, 1));
    expect(r, "slice tanh transpose add");
}

GRAPH_TEST(readers_share_one_part)
{
    tac_value x = tac_exp(input(r, TAC_SHAPE(20)));
    output(r, tac_slice_axis(tac_mul(tac_sigmoid(x), x), 0, 2, 5));
    output(r, tac_slice_axis(x, 0, 4, 9));
    expect(r, "slice exp slice sigmoid slice mul slice");
}

GRAPH_TEST(what_is_needed_whole_stays)
{
    tac_value x = tac_exp(input(r, TAC_SHAPE(4, 8)));
    output(r, tac_slice_axis(x, 1, 0, 2));
    output(r, tac_slice_axis(tac_softmax(x, 1), 1, 0, 2));
    expect(r, "exp slice softmax slice");
}

GRAPH_TEST(windows_keep_only_the_padding_that_they_touch)
{
    for (int64_t begin = 0; begin < 6; begin++) {
        tac_conv_options o = {.size = sizeof o,
                              .stride = {2},
                              .dilation = {2},
                              .pad_before = {6},
                              .pad_after = {5},
                              .groups = 3};
        tac_value y = tac_conv(input(r, TAC_SHAPE(1, 3, 7)), weights(r, TAC_SHAPE(3, 1, 3)), &o);
        output(r, tac_slice(y, (tac_range[]){{1, 1, 3, 1}, {2, begin, begin + 2, 1}}, 2));
        expect(r, "slice slice conv");
    }
}

GRAPH_TEST(a_centre_crop_of_any_size_rises_above_windows)
{
    tac_dim size = flexible(r, 16);
    tac_pool_options same = {.size = sizeof same, .window = {3}, .padding = TAC_PADDING_SAME_UPPER};
    tac_value y = tac_max_pool(input(r, TAC_SHAPE(1, 2, size)), &same);
    output(r, tac_narrow(y, 2, tac_dim_div(r->g, tac_dim_sub(r->g, size, 4), 2), 4));
    expect(r, "slice pool");
}

GRAPH_TEST(products_drop_rows_and_columns)
{
    tac_value y = tac_matmul(input(r, TAC_SHAPE(2, 9, 5)), weights(r, TAC_SHAPE(5, 8)));
    output(r, tac_slice(y, (tac_range[]){{1, -1, TAC_END, 1}, {2, 2, 6, 1}}, 2));
    expect(r, "slice slice matmul");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slice_rises_through_a_chain),
        cmocka_unit_test(readers_share_one_part),
        cmocka_unit_test(what_is_needed_whole_stays),
        cmocka_unit_test(windows_keep_only_the_padding_that_they_touch),
        cmocka_unit_test(a_centre_crop_of_any_size_rises_above_windows),
        cmocka_unit_test(products_drop_rows_and_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
