/* What leaves a loop, and what runs the rest. */
#include "fixture.h"

#include "opt/rewrite/passes.h"

static tac_value limiter(random_graph *r, tac_dim channels)
{
    tac_value x = input(r, TAC_SHAPE(flexible(r, 50), channels));
    tac_loop loop = tac_loop_begin(r->g, tac_dim_of(x, 0));
    tac_value frame = tac_loop_each(loop, x, 0);
    tac_value peak = tac_loop_carry(loop, weights(r, TAC_SHAPE(1, channels)));
    tac_value next = tac_max(tac_abs(frame), peak);
    tac_loop_update(peak, next);
    return tac_loop_join(loop, tac_mul(frame, tac_neg(next)), 0);
}

GRAPH_TEST(only_the_feedback_path_stays)
{
    output(r, limiter(r, 2));
    expect_outline(r, tac_shrink_loops,
                   "reshape loop_carry abs loop_each max loop_update loop_join neg mul reshape");
}

GRAPH_TEST(a_loop_with_no_feedback_goes)
{
    tac_value x = input(r, TAC_SHAPE(9, 3));
    tac_loop loop = tac_loop_begin(r->g, 9);
    output(r, tac_loop_join(loop, tac_neg(tac_loop_each(loop, x, 0)), 0));
    expect_outline(r, tac_shrink_loops, "reshape neg reshape");
}

GRAPH_TEST(a_small_body_is_one_step)
{
    output(r, limiter(r, 2));
    assert_string_equal(compile_without(r, 0).kernels, "map map loop map");
}

GRAPH_TEST(a_wide_body_runs_as_steps)
{
    output(r, limiter(r, 300));
    assert_string_equal(compile_without(r, 0).kernels, "map map");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_feedback_path_stays),
        cmocka_unit_test(a_loop_with_no_feedback_goes),
        cmocka_unit_test(a_small_body_is_one_step),
        cmocka_unit_test(a_wide_body_runs_as_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
