/* Inputs of a stream whose buffers have room along their lines, which the caller's have not. */
#include "streams.h"

static tac_value read_only_through_views(tac_value x, test_random *random)
{
    tac_value left = tac_narrow(x, 1, 0, 1), right = tac_narrow(x, 1, 1, 1);
    tac_value mid = tac_mul(tac_tanh(left), tac_sin(right));
    tac_value side = tac_mul(tac_cos(left), tac_sigmoid(right));
    return convolve(tac_add(mid, side), random, 1, (tac_conv_options){0});
}

static void an_input_that_only_views_read_gets_a_buffer(void **state)
{
    (void)state;
    assert_streams(read_only_through_views, 1, 300, 0);
}

static void a_packed_input_is_packed_without_room(void **state)
{
    (void)state;
    enum { ROWS = 6, LENGTH = 5 };
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_UPTO(LONGEST_BLOCK)));
    tac_value table = tac_input(g, "table", TAC_F32, TAC_SHAPE(2, ROWS / 2, TAC_UPTO(8)));
    tac_output("y", tac_neg(x));
    tac_output("totals", tac_cumulative_sum(
                             tac_reshape(table, TAC_SHAPE(ROWS, tac_dim_of(table, 2))), 1, NULL));
    tac_context *ctx = compile_stream(g, NULL);

    float in = 1, out = 0, rows[ROWS][LENGTH], totals[ROWS][LENGTH];
    for (int row = 0; row < ROWS; row++)
        for (int i = 0; i < LENGTH; i++)
            rows[row][i] = (float)row;
    tac_tensor args[] = {tac_tensor_wrap(&out, TAC_F32, TAC_SHAPE(1)),
                         tac_tensor_wrap(totals, TAC_F32, TAC_SHAPE(ROWS, LENGTH)),
                         tac_tensor_wrap(&in, TAC_F32, TAC_SHAPE(1)),
                         tac_tensor_wrap(rows, TAC_F32, TAC_SHAPE(2, ROWS / 2, LENGTH))};
    assert_int_equal(tac_execute(ctx, args, 4), TAC_OK);
    for (int row = 0; row < ROWS; row++)
        assert_true(totals[row][LENGTH - 1] == (float)(row * LENGTH));
    tac_context_free(ctx);
    tac_graph_free(g);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_packed_input_is_packed_without_room),
        cmocka_unit_test(an_input_that_only_views_read_gets_a_buffer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
