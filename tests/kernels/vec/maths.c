/* The bounds that vec/maths.h states. TACTUS_TRIALS=N samples N times as densely; from 8191 up,
 * that is every float. */
#include "kernels/vec/maths.h"

#include "kernels/vec/checks.h"
#include "support/testing.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

typedef struct function {
    vec (*fast)(vec x);
    double (*exact)(double x);
    double ulps, greatest;
} function;

/* Contexts flush denormals, so anything as close as that counts as exact. */
static double error_in_ulps(float got, double want)
{
    if (isnan(want) || isnan(got))
        return isnan(want) && isnan(got) ? 0 : INFINITY;
    if (got == (float)want || (fabs(want) < 2 * FLT_MIN && fabs(got - want) < 2 * FLT_MIN))
        return 0;
    return fabs(got - want) / ldexp(FLT_EPSILON, ilogb(want));
}

static void hold_to_bound(function f)
{
    const char *factor = getenv("TACTUS_TRIALS");
    uint64_t stride = (uint64_t)fmax(1, 8191 / (factor ? strtod(factor, NULL) : 1)) | 1;
    double worst = 0;
    for (uint64_t bits = 0; bits <= UINT32_MAX; bits += stride * VEC_LANES) {
        vec x = vec_zero();
        for (int i = 0; i < VEC_LANES; i++)
            x[i] = tac_bits_float((uint32_t)(bits + (uint64_t)i * stride));
        vec y = f.fast(x);
        for (int i = 0; i < VEC_LANES; i++) {
            double error = error_in_ulps(y[i], f.exact(x[i]));
            if (error > f.ulps || fabsf(y[i]) > f.greatest)
                fail_msg("%.9g gives %.9g, %.2f ULP out", (double)x[i], (double)y[i], error);
            worst = fmax(worst, error);
        }
    }
    print_message("At worst %.2f ULP.\n", worst);
}

/* Rounding could take any one of the floats near saturation past 1, so this tries them all. */
static void check_saturation(vec (*fast)(vec x), float from, float saturated)
{
    ivec bits = {0};
    for (int i = 0; i < VEC_LANES; i++)
        bits[i] = (int32_t)tac_float_bits(from) + i;
    for (; ((vec)bits)[0] < saturated; bits += VEC_LANES)
        if (vec_any(fast((vec)bits) > 1))
            fail_msg("it passes 1 near %.9g", (double)((vec)bits)[0]);
    const float far[] = {saturated, 100, FLT_MAX, INFINITY};
    for (int i = 0; i < 4; i++) {
        assert_true(fast(vec_splat(far[i]))[0] == 1);
        assert_true(fast(vec_splat(-far[i]))[0] == -1);
    }
}

static vec fast_tanh(vec x)
{
    return vec_tanh(x);
}

static vec fast_erf(vec x)
{
    return vec_erf(x);
}

static vec fast_exp(vec x)
{
    return vec_exp(x);
}

static vec fast_decay(vec x)
{
    return vec_exp_of_negative(-vec_abs(x));
}

static double decay(double x)
{
    return exp(-fabs(x));
}

static vec fast_sigmoid(vec x)
{
    return vec_sigmoid(x);
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static void test_tanh(void **state)
{
    (void)state;
    hold_to_bound((function){fast_tanh, tanh, 6, 1});
    check_saturation(fast_tanh, 6, 9.1F);
}

static void test_erf(void **state)
{
    (void)state;
    hold_to_bound((function){fast_erf, erf, 8, 1});
    check_saturation(fast_erf, 3, 4.5F);
}

static void test_exp(void **state)
{
    (void)state;
    hold_to_bound((function){fast_exp, exp, 3, INFINITY});
    hold_to_bound((function){fast_decay, decay, 3, 1});
    assert_true(vec_exp(vec_zero())[0] == 1);
    assert_true(vec_exp(vec_splat(-INFINITY))[0] == 0);
    assert_true(vec_exp_of_negative(vec_splat(-INFINITY))[0] == 0);
    assert_true(vec_exp(vec_splat(INFINITY))[0] == INFINITY);
}

static void test_sigmoid(void **state)
{
    (void)state;
    hold_to_bound((function){fast_sigmoid, sigmoid, 4, 1});
    assert_true(vec_sigmoid(vec_zero())[0] == 0.5F);
    assert_true(vec_sigmoid(vec_splat(-INFINITY))[0] == 0);
    assert_true(vec_sigmoid(vec_splat(INFINITY))[0] == 1);
}

int check_maths(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_tanh),
        cmocka_unit_test(test_erf),
        cmocka_unit_test(test_exp),
        cmocka_unit_test(test_sigmoid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
