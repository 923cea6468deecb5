/* The loop machine's instructions, and delay lines. tests/stream has whole random bodies. */
#include "kernels/trial.h"

#include <math.h>

enum { LONGEST = 150 };

/* A loop along time, and a turn of each half of its input's channels. */
typedef struct turns {
    tac_loop loop;
    tac_value x, y;
} turns;

static turns begin_turns(trial *t, int64_t channels, trial_fill fill)
{
    tac_dim time = trial_length(t, trial_size(t, LONGEST));
    t->time_axis = 1;
    t->kernel = "loop";
    tac_value input = trial_input(t, TAC_F32, TAC_SHAPE(2 * channels, time), fill);
    tac_loop loop = tac_loop_begin(t->g, time);
    return (turns){loop, tac_loop_each(loop, tac_narrow(input, 0, 0, channels), 1),
                   tac_loop_each(loop, tac_narrow(input, 0, channels, channels), 1)};
}

/* x on the next turn. Work between two of these cannot leave the loop. */
static tac_value carried(trial *t, tac_loop loop, tac_value x)
{
    tac_value initial = trial_constant(t, tac_dtype_of(x), tac_shape_of(x), FILL_TIES);
    tac_value kept = tac_loop_carry(loop, initial);
    tac_loop_update(kept, tac_select(tac_less(kept, kept), kept, x)); /* So that it is no filter. */
    return kept;
}

static tac_value exact_functions(trial *t)
{
    static tac_value (*const unary[])(tac_value) = {tac_neg,   tac_abs,  tac_sign,
                                                    tac_floor, tac_ceil, tac_round};
    static tac_value (*const binary[])(tac_value, tac_value) = {
        tac_min, tac_max, tac_equal, tac_less, tac_less_equal, tac_greater};
    int64_t channels = trial_size(t, 20);
    turns over = begin_turns(t, channels, trial_one_in(t, 2) ? FILL_EXTREME : FILL_TIES);
    tac_value x = carried(t, over.loop, over.x), y = over.y;
    if (trial_one_in(t, 2))
        x = unary[trial_between(t, 0, 5)](x);
    bool x_first = trial_one_in(t, 2);
    x = binary[trial_between(t, 0, 5)](x_first ? x : y, x_first ? y : x);
    return tac_loop_join(over.loop, carried(t, over.loop, x), 1);
}
TRIAL_TEST(exact_functions, 80)

static tac_value rounded_functions(trial *t)
{
    static tac_value (*const unary[])(tac_value) = {tac_sqrt, tac_exp, tac_tanh, tac_sigmoid,
                                                    tac_erf,  tac_log, tac_cos};
    static tac_value (*const binary[])(tac_value, tac_value) = {tac_add, tac_sub,   tac_mul,
                                                                tac_div, tac_prelu, tac_rem};
    turns over = begin_turns(t, trial_size(t, 20), FILL_POSITIVE);
    t->absolute = t->relative = 4e-6;
    t->precise = trial_one_in(t, 4);
    tac_value x = tac_abs(carried(t, over.loop, over.x)), y = over.y;
    int64_t first = trial_between(t, 0, 5);
    x = trial_one_in(t, 2) ? unary[trial_between(t, 0, 6)](tac_add(x, tac_scalar(x, 0.5)))
                           : binary[first](x, y);
    int64_t second = trial_between(t, 0, 1);
    x = trial_one_in(t, 2) ? binary[second](x, y) : binary[second](y, x);
    return tac_loop_join(over.loop, carried(t, over.loop, x), 1);
}
TRIAL_TEST(rounded_functions, 80)

static tac_value delay_lines(trial *t)
{
    turns over = begin_turns(t, TRIAL_PICK(t, 1, 1, 2, 9, 300), FILL_SMALL);
    t->absolute = 1e-6;
    int64_t longest = trial_between(t, 0, 30);
    /* It passes both ends of the line, and is at times NaN. */
    tac_value back = tac_mul(over.y, tac_scalar(over.y, 32));
    back = tac_select(tac_less(over.y, tac_scalar(back, -0.8)), tac_scalar(back, NAN), back);
    back = trial_one_in(t, 3) ? tac_scalar(back, (double)trial_between(t, 0, 60) / 4) : back;
    tac_value fed =
        tac_loop_carry(over.loop, trial_constant(t, TAC_F32, tac_shape_of(over.x), FILL_SMALL));
    int64_t kind = trial_between(t, 0, 2);
    tac_value y = tac_loop_delay(over.loop, kind ? fed : over.x, back, longest);
    tac_value echo = tac_mul(tac_mul(over.y, tac_scalar(y, 0.5)), kind == 2 ? tac_abs(y) : y);
    if (kind)
        tac_loop_update(fed, tac_add(over.x, echo));
    return tac_loop_join(over.loop, y, 1);
}
TRIAL_TEST(delay_lines, 60)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_exact_functions),
        cmocka_unit_test(test_rounded_functions),
        cmocka_unit_test(test_delay_lines),
        VARIANTS_TEST("loops"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
