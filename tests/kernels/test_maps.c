/* The two elementwise machines. */
#include "kernels/trial.h"

#define PICK_FROM(t, array) (array)[trial_between(t, 0, sizeof(array) / sizeof *(array) - 1)]

typedef tac_value unary(tac_value x);
typedef tac_value binary(tac_value a, tac_value b);

static tac_shape any_shape(trial *t)
{
    int rank = (int)trial_between(t, 0, 4);
    return trial_loosen(t, trial_shape(t, rank, trial_one_in(t, 25) ? 80000 : 2000));
}

/* An input that broadcasts to the shape. */
static tac_value operand(trial *t, tac_dtype dtype, tac_shape shape, trial_fill fill)
{
    for (int axis = 0; axis < shape.rank; axis++)
        if (trial_one_in(t, 4))
            shape.dims[axis] = 1;
    return trial_input(t, dtype, shape, fill);
}

static tac_value casts(trial *t)
{
    tac_dtype from = trial_any_type(t), to = trial_any_type(t);
    return tac_cast(trial_input(t, from, any_shape(t), FILL_EXTREME), to);
}
TRIAL_TEST(casts, 400)

static tac_value bitcasts(trial *t)
{
    static const tac_dtype pairs[][2] = {{TAC_F32, TAC_I32}, {TAC_U32, TAC_F32}, {TAC_F16, TAC_I16},
                                         {TAC_I16, TAC_F16}, {TAC_I8, TAC_U8},   {TAC_U64, TAC_I64},
                                         {TAC_F64, TAC_I64}, {TAC_U64, TAC_F64}};
    const tac_dtype *pair = PICK_FROM(t, pairs);
    return tac_bitcast(trial_input(t, pair[0], any_shape(t), FILL_EXTREME), pair[1]);
}
TRIAL_TEST(bitcasts, 40)

static tac_value integer_chains(trial *t)
{
    static binary *const binaries[] = {tac_add, tac_sub, tac_mul,        tac_div,        tac_rem,
                                       tac_mod, tac_pow, tac_min,        tac_max,        tac_and,
                                       tac_or,  tac_xor, tac_shift_left, tac_shift_right};
    static unary *const unaries[] = {tac_neg, tac_abs, tac_sign, tac_not};
    tac_dtype dtype = trial_integer_type(t);
    tac_shape shape = any_shape(t);
    tac_value values[6] = {trial_input(t, dtype, shape, FILL_EXTREME)};
    values[1] = operand(t, dtype, shape, FILL_EXTREME);
    int64_t last = trial_between(t, 2, 5);
    for (int64_t i = 2; i <= last; i++) {
        tac_value a = values[i - 1], b = values[trial_between(t, 0, i - 2)];
        binary *call = PICK_FROM(t, binaries);
        if (trial_one_in(t, 5) && tac_dtype_name(dtype)[0] == 'i')
            values[i] = PICK_FROM(t, unaries)(call(a, b));
        else
            values[i] = trial_one_in(t, 2) ? call(a, b) : call(b, a);
    }
    return values[last];
}
TRIAL_TEST(integer_chains, 400)

static tac_value comparisons(trial *t)
{
    static binary *const calls[] = {tac_equal,      tac_not_equal, tac_less,
                                    tac_less_equal, tac_greater,   tac_greater_equal};
    tac_dtype dtype = trial_one_in(t, 2) ? trial_float_type(t) : trial_integer_type(t);
    tac_shape shape = any_shape(t);
    tac_value a = trial_input(t, dtype, shape, FILL_EXTREME);
    tac_value b = operand(t, dtype, shape, FILL_EXTREME), holds = PICK_FROM(t, calls)(a, b);
    if (trial_one_in(t, 2))
        holds = tac_xor(tac_not(holds), operand(t, TAC_BOOL, shape, FILL_SMALL));
    return trial_one_in(t, 2) ? holds : tac_select(holds, b, a);
}
TRIAL_TEST(comparisons, 250)

/* These round once, as the reference does. */
static tac_value exact_floats(trial *t)
{
    static binary *const binaries[] = {tac_add, tac_sub, tac_mul, tac_div,
                                       tac_min, tac_max, tac_rem, tac_prelu};
    static unary *const unaries[] = {tac_neg,   tac_abs,  tac_sign, tac_floor,
                                     tac_round, tac_ceil, tac_sqrt, tac_relu};
    tac_dtype dtype = trial_float_type(t);
    tac_shape shape = any_shape(t);
    tac_value x = trial_input(t, dtype, shape, FILL_EXTREME);
    if (trial_one_in(t, 2))
        return PICK_FROM(t, unaries)(x);
    tac_value y = operand(t, dtype, shape, FILL_EXTREME);
    return PICK_FROM(t, binaries)(x, y);
}
TRIAL_TEST(exact_floats, 300)

static tac_value maths(trial *t)
{
    static unary *const calls[] = {tac_exp,   tac_tanh,  tac_sigmoid, tac_erf,  tac_expm1,
                                   tac_log,   tac_sin,   tac_log1p,   tac_cos,  tac_tan,
                                   tac_asin,  tac_acos,  tac_atan,    tac_sinh, tac_cosh,
                                   tac_asinh, tac_acosh, tac_atanh};
    t->precise = trial_one_in(t, 3);
    t->absolute = 0x1p-125; /* Denormal results are flushed. */
    t->relative = (t->precise ? 3 : 8) * 0x1p-23;
    tac_dtype dtype = trial_float_type(t);
    tac_value x = trial_input(t, dtype, any_shape(t), FILL_EXTREME);
    return PICK_FROM(t, calls)(x);
}
TRIAL_TEST(maths, 250)

/* Values with several readers need temporaries. */
static tac_value float_chains(trial *t)
{
    static binary *const calls[] = {tac_add, tac_sub, tac_mul, tac_min, tac_max};
    tac_shape shape = any_shape(t);
    tac_value values[12] = {trial_input(t, TAC_F32, shape, FILL_SMALL)};
    values[1] = tac_cast(operand(t, TAC_F16, shape, FILL_SMALL), TAC_F32);
    values[2] = operand(t, TAC_F32, shape, FILL_SMALL);
    values[3] = tac_scalar(values[0], 0.75);
    for (int i = 4; i < 12; i++) {
        tac_value a = values[i == 4 ? 0 : i - 1], b = values[trial_between(t, 0, i - 1)];
        binary *call = PICK_FROM(t, calls);
        values[i] = tac_tanh(trial_one_in(t, 2) ? call(a, b) : call(b, a));
    }
    t->absolute = 1e-5;
    return values[11];
}
TRIAL_TEST(float_chains, 120)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_casts),          cmocka_unit_test(test_bitcasts),
        cmocka_unit_test(test_integer_chains), cmocka_unit_test(test_comparisons),
        cmocka_unit_test(test_exact_floats),   cmocka_unit_test(test_maths),
        cmocka_unit_test(test_float_chains),   VARIANTS_TEST("maps"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
