/* Each operation of vec.h against plain C. */
#include "kernels/fenced.h"
#include "kernels/vec/checks.h"
#include "kernels/vec/vec.h"

#include <math.h>

static vec counting_from(float first)
{
    vec v = vec_zero();
    for (int i = 0; i < VEC_LANES; i++)
        v[i] = first + (float)i;
    return v;
}

static void assert_same(float got, float want)
{
    if (isnan(want) ? !isnan(got) : tac_float_bits(got) != tac_float_bits(want))
        fail_msg("%a is not %a", (double)got, (double)want);
}

static void test_partial_vectors_stay_inside_their_memory(void **state)
{
    (void)state;
    for (int count = 1; count <= VEC_LANES; count++) {
        fenced f = fenced_new(TAC_F32, TAC_SHAPE(count), NULL);
        vec_store_first(f.tensor.data, counting_from(1), count);
        vec loaded = vec_load_first(f.tensor.data, count);
        float stored[VEC_LANES] = {0};
        assert_true(fenced_take(&f, stored));
        for (int i = 0; i < VEC_LANES; i++) {
            assert_same(loaded[i], i < count ? (float)i + 1 : 0);
            assert_same(stored[i], loaded[i]);
        }
        fenced_free(&f);
    }
}

static void test_every_16_bit_pattern_widens(void **state)
{
    (void)state;
    fenced f = fenced_new(TAC_U16, TAC_SHAPE(VEC_LANES), NULL);
    uint16_t *p = f.tensor.data;
    for (int first = 0; first <= UINT16_MAX; first += VEC_LANES) {
        for (int i = 0; i < VEC_LANES; i++)
            p[i] = (uint16_t)(first + i);
        vec half = vec_load_f16(p), natural = vec_load_as(p, 0, TAC_U16),
            whole = vec_load_as(p, 0, TAC_I16);
        for (int i = 0; i < VEC_LANES; i++) {
            assert_same(half[i], tac_half_to_float(p[i]));
            assert_same(natural[i], p[i]);
            assert_same(whole[i], (int16_t)p[i]);
        }
    }
    fenced_free(&f);
}

static void test_every_byte_goes_there_and_back(void **state)
{
    (void)state;
    fenced f = fenced_new(TAC_U8, TAC_SHAPE(VEC_LANES), NULL);
    for (int first = 0; first <= UINT8_MAX; first += VEC_LANES) {
        vec_store_bytes(f.tensor.data, counting_from((float)first));
        vec natural = vec_load_as(f.tensor.data, 0, TAC_U8);
        vec_store_bytes(f.tensor.data, counting_from((float)first - 128));
        vec whole = vec_load_as(f.tensor.data, 0, TAC_I8);
        int8_t stored[VEC_LANES];
        assert_true(fenced_take(&f, stored));
        for (int i = 0; i < VEC_LANES; i++) {
            assert_same(natural[i], (float)(first + i));
            assert_same(whole[i], (float)(first + i - 128));
            assert_int_equal(stored[i], first + i - 128);
        }
    }
    fenced_free(&f);
}

/* Its low bits are often at or next to a tie. */
static vec any_floats(test_random *random)
{
    vec v = vec_zero();
    for (int i = 0; i < VEC_LANES; i++) {
        uint32_t bits = (uint32_t)random_bits(random) & UINT32_MAX << random_between(random, 0, 23);
        v[i] = tac_bits_float(bits + (uint32_t)random_between(random, -1, 1));
    }
    return v;
}

static void test_rounding_and_roots(void **state)
{
    (void)state;
    test_random random = {1};
    for (int n = 0; n < 200000; n += VEC_LANES) {
        vec x = any_floats(&random), root = vec_sqrt(x), size = vec_abs(x);
        vec down = vec_floor(x), up = vec_ceil(x), nearest = vec_round(x);
        uint16_t halves[VEC_LANES];
        vec_store_f16(halves, x);
        for (int i = 0; i < VEC_LANES; i++) {
            assert_same(root[i], sqrtf(x[i]));
            assert_same(size[i], fabsf(x[i]));
            assert_same(down[i], floorf(x[i]));
            assert_same(up[i], ceilf(x[i]));
            assert_same(nearest[i], rintf(x[i]));
            assert_same(tac_half_to_float(halves[i]), tac_half_to_float(tac_float_to_half(x[i])));
        }
    }
}

static void test_operations_on_several_vectors(void **state)
{
    (void)state;
    test_random random = {2};
    for (int n = 0; n < 20000; n += VEC_LANES) {
        vec a = any_floats(&random), b = any_floats(&random), c = any_floats(&random);
        vec fused = vec_fma(a, b, c), chosen = vec_select(a < b, a, c);
        vec least = vec_min(a, b), greatest = vec_max(a, b);
        for (int i = 0; i < VEC_LANES; i++) {
            assert_same(fused[i], VEC_HAS_FMA ? fmaf(a[i], b[i], c[i]) : a[i] * b[i] + c[i]);
            assert_same(chosen[i], a[i] < b[i] ? a[i] : c[i]);
            if (isnan(a[i]) && !isnan(b[i]))
                continue;
            assert_same(least[i] + 0, (a[i] < b[i] ? a[i] : b[i]) + 0);
            assert_same(greatest[i] + 0, (a[i] > b[i] ? a[i] : b[i]) + 0);
        }
    }
}

static void test_operations_across_lanes(void **state)
{
    (void)state;
    assert_false(vec_any(vec_zero() > 0));
    for (int lane = 0; lane < VEC_LANES; lane++) {
        vec v = vec_splat(-2);
        v[lane] = 100;
        assert_same(vec_sum(v), 102 - 2 * VEC_LANES);
        assert_same(vec_greatest(v), 100);
        assert_true(vec_any(v > 0));
        assert_int_equal(vec_mask_bits(v > 0), 1U << lane);
    }
}

static void test_transposing(void **state)
{
    (void)state;
    vec rows[VEC_LANES];
    for (int row = 0; row < VEC_LANES; row++)
        rows[row] = counting_from((float)row * 100);
    vec_transpose(rows);
    for (int row = 0; row < VEC_LANES; row++)
        for (int column = 0; column < VEC_LANES; column++)
            assert_same(rows[row][column], (float)(column * 100 + row));
}

int check_layer(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_partial_vectors_stay_inside_their_memory),
        cmocka_unit_test(test_every_16_bit_pattern_widens),
        cmocka_unit_test(test_every_byte_goes_there_and_back),
        cmocka_unit_test(test_rounding_and_roots),
        cmocka_unit_test(test_operations_on_several_vectors),
        cmocka_unit_test(test_operations_across_lanes),
        cmocka_unit_test(test_transposing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
