/* Flexible sizes: their normal form, ranges and checks, and shape arithmetic on tensors. */
#include "base/numbers.h"
#include "support/building.h"

static void equal_sizes_share_a_handle(void **state)
{
    tac_graph *g = *state;
    tac_dim n = tac_dim_new(g, "n", TAC_ANY), m = tac_dim_new(g, "m", TAC_UPTO(8));
    tac_dim area = tac_dim_mul(g, tac_dim_add(g, n, 1), tac_dim_sub(g, m, 2));
    assert_int_equal(tac_dim_add(g, tac_dim_sub(g, n, 2), 2), n);
    assert_int_equal(tac_dim_div(g, tac_dim_mul(g, 4, n), 4), n);
    assert_int_equal(tac_dim_mul(g, n, m), tac_dim_mul(g, m, n));
    assert_int_equal(tac_dim_div(g, area, tac_dim_add(g, 1, n)), tac_dim_add(g, m, -2));
    assert_int_equal(tac_dim_div(g, tac_dim_div(g, n, 2), 3), tac_dim_div(g, n, 6));
    assert_int_equal(tac_dim_min(g, tac_dim_div(g, n, 2), n), tac_dim_div(g, n, 2));
    assert_int_equal(tac_dim_min(g, n, INT64_MAX), n);
    assert_int_equal(tac_dim_sub(g, area, area), 0);
    /* A bound is no ground for simplifying. */
    assert_int_not_equal(tac_dim_min(g, m, 100), m);
    assert_sound(g);
}

static int64_t apply(tac_dim_kind kind, int64_t a, int64_t b)
{
    const int64_t results[] = {
        0, a + b, a * b, tac_floor_div(a, b), tac_min64(a, b), tac_max64(a, b)};
    return results[kind];
}

static int64_t value_of(const tac_graph *g, tac_dim dim, const int64_t *symbols)
{
    tac_dim_info info = TAC_INIT(tac_dim_info);
    if (!tac_graph_dim(g, dim, &info))
        return dim;
    if (info.kind == TAC_DIM_SYMBOL)
        return symbols[info.name[0] - 'a'];
    return apply(info.kind, value_of(g, info.a, symbols), value_of(g, info.b, symbols));
}

static void check_random_sizes(test_random *random)
{
    enum { COUNT = 24, BOUND = 12 };
    static tac_dim (*const calls[])(tac_graph *, tac_dim, tac_dim) = {
        NULL, tac_dim_add, tac_dim_mul, tac_dim_div, tac_dim_min, tac_dim_max};
    tac_graph *g = tac_graph_new();
    tac_dim dims[COUNT] = {tac_dim_new(g, "a", TAC_UPTO(BOUND)),
                           tac_dim_new(g, "b", TAC_UPTO(BOUND))};
    int64_t values[COUNT] = {random_between(random, 0, BOUND), random_between(random, 0, BOUND)};
    for (int i = 2; i < COUNT; i++) {
        tac_dim_kind kind = (tac_dim_kind)random_between(random, TAC_DIM_ADD, TAC_DIM_MAX);
        int64_t a = random_between(random, 0, i - 1),
                b = random_between(random, 0, kind == TAC_DIM_MUL ? 1 : i - 1);
        int64_t number = random_between(random, -6, 6);
        /* n / n is 1 whatever n is, so a flexible divisor of 0 has no one answer. */
        bool by_number = random_bits(random) % 2 || (kind == TAC_DIM_DIV && values[b] == 0);
        dims[i] = calls[kind](g, dims[a], by_number ? number : dims[b]);
        values[i] = apply(kind, values[a], by_number ? number : values[b]);

        int64_t least, greatest;
        tac_dim_range(g, dims[i], &least, &greatest);
        assert_sound(g);
        assert_int_equal(value_of(g, dims[i], values), values[i]);
        assert_true(least <= values[i] && values[i] <= greatest);
    }
    tac_graph_free(g);
}

static void simplifying_keeps_values(void **state)
{
    (void)state;
    test_random random = {1};
    for (int round = 0; round < 4000; round++)
        check_random_sizes(&random);
}

static void long_products_stay_small(void **state)
{
    tac_graph *g = *state;
    tac_dim product = 1;
    int64_t symbols[20], wanted = 1;
    for (int i = 0; i < 20; i++) {
        const char name[] = {(char)('a' + i), 0};
        product = tac_dim_mul(g, product, tac_dim_add(g, tac_dim_new(g, name, TAC_ANY), 1));
        symbols[i] = i % 3;
        wanted *= symbols[i] + 1;
    }
    assert_sound(g);
    assert_int_equal(value_of(g, product, symbols), wanted);
}

static void overflow_is_refused(void **state)
{
    tac_graph *g = *state;
    tac_dim size = tac_dim_new(g, "n", TAC_ANY);
    for (int i = 0; i < 3; i++)
        size = tac_dim_mul(g, size, INT32_MAX);
    assert_int_equal(tac_graph_error(g, NULL), TAC_ERR_LIMIT);
}

static void a_call_checks_what_was_not_proven(void **state)
{
    tac_graph *g = *state;
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_UPTO(8)));
    tac_output("z",
               tac_narrow(tac_add(x, tac_input(g, "y", TAC_F32, TAC_SHAPE(TAC_ANY))), 0, 0, 3));
    const struct {
        tac_dim x, y;
        const char *message;
    } cases[] = {{4, 4, NULL},
                 {4, 1, "add (node 3): a flexible size never broadcasts"},
                 {2, 2, "x.0 must be at least 3"},
                 {9, 9, "past its TAC_UPTO bound"}};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        tac_shape inputs[] = {TAC_SHAPE(cases[i].x), TAC_SHAPE(cases[i].y)}, output;
        tac_error error;
        assert_int_equal(tac_evaluate_shapes(g, inputs, 2, &output, 1, &error),
                         cases[i].message ? TAC_ERR_SHAPE : TAC_OK);
        assert_contains(error.message, cases[i].message ? cases[i].message : "");
    }
}

static tac_value as_first_frame(tac_value x)
{
    return tac_sub(x, tac_slice_axis(x, 1, 0, 1));
}

static tac_value as_last_frame(tac_value x)
{
    return tac_greater(tac_slice_axis(x, 1, -1, TAC_END), x);
}

static tac_value as_computed_frame(tac_value x)
{
    tac_dim time = tac_dim_of(x, 1);
    return tac_broadcast(tac_slice_axis(x, 1, tac_dim_sub(x.graph, time, 1), time),
                         tac_shape_of(x));
}

static tac_value as_last_of_a_crop(tac_value x)
{
    tac_value crop = tac_slice_axis(tac_slice_axis(x, 1, 1, TAC_END), 1, 0, -1);
    return tac_sub(crop, tac_slice_axis(crop, 1, -1, TAC_END));
}

static tac_value as_third_frame(tac_value x)
{
    tac_value third = tac_slice_axis(x, 1, 2, 3);
    return tac_select(tac_less(third, tac_scalar(x, 5)), third, x);
}

static tac_value as_batch(tac_value x)
{
    tac_value rows = tac_unsqueeze(tac_transpose(x, TAC_ALL_AXES), TAC_AXES(1));
    return tac_matmul(rows, tac_transpose(tac_slice_axis(rows, 0, -2, -1), TAC_AXES(0, 2, 1)));
}

static tac_value in_einsum(tac_value x)
{
    return tac_einsum("ct,ct->t", (tac_value[]){tac_slice_axis(x, 1, -1, TAC_END), x}, 2);
}

static tac_value squeezed(tac_value x)
{
    return tac_softmax(tac_squeeze(x, TAC_ALL_AXES), -1);
}

static tac_value squeezed_frame(tac_value x)
{
    return tac_squeeze(tac_slice_axis(x, 1, -1, TAC_END), TAC_ALL_AXES);
}

static tac_value pooled(tac_value x)
{
    return tac_max_pool(tac_unsqueeze(x, TAC_AXES(0)), TAC_OPTIONS(tac_pool_options, .window = {2},
                                                                   .stride = {2}, .dilation = {2}));
}

static tac_value at_least_two(tac_value x)
{
    tac_dim_require(x.graph, 2, tac_dim_of(x, 1), "it needs a pair");
    return x;
}

enum { LONGEST = 5, MOST_RESULTS = 2 * LONGEST };

typedef struct outcome {
    tac_error error;
    tac_shape shape;
    float elements[MOST_RESULTS];
} outcome;

/* Runs `build` on f32[2, time], whose last size is declared as given. */
static outcome outcome_of(tac_value (*build)(tac_value), tac_dim declared, int64_t time)
{
    static const float x[2 * LONGEST] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3};
    tac_graph *g = tac_graph_new();
    tac_output("y", tac_cast(build(tac_input(g, "x", TAC_F32, TAC_SHAPE(2, declared))), TAC_F32));
    outcome o = {0};
    tac_shape given = TAC_SHAPE(2, time);
    if (tac_evaluate_shapes(g, &given, 1, &o.shape, 1, &o.error) == TAC_OK) {
        tac_context *ctx = tac_compile(g, NULL, NULL);
        tac_tensor args[] = {tac_tensor_wrap(o.elements, TAC_F32, o.shape),
                             tac_tensor_wrap(x, TAC_F32, given)};
        assert_int_equal(tac_execute(ctx, args, 2), TAC_OK);
        tac_context_free(ctx);
    }
    tac_graph_free(g);
    return o;
}

static void flexible_sizes_act_as_fixed_ones(void **state)
{
    (void)state;
    static const struct {
        tac_value (*build)(tac_value x);
        uint32_t refused; /* A mask of lengths. */
        const char *message;
    } cases[] = {
        {as_first_frame, 0, NULL},
        {as_last_frame, 0, NULL},
        {as_computed_frame, 0, NULL},
        {as_last_of_a_crop, 0, NULL},
        {as_third_frame, 1 << 1 | 1 << 2, "an empty axis does not broadcast"},
        {as_batch, 1 << 1, "an empty axis does not broadcast"},
        {in_einsum, 0, NULL},
        {squeezed, 1 << 1, "squeeze (node 2): the rank would change, so x.1 must not be 1"},
        {squeezed_frame, 1 << 0, "squeeze"},
        {pooled, 1 << 0, "the window must fit"},
        {at_least_two, 1 << 0 | 1 << 1, "it needs a pair, so x.1 must be at least 2"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        for (int64_t time = 0; time <= LONGEST; time++) {
            outcome flexible = outcome_of(cases[i].build, TAC_UPTO(LONGEST), time);
            if (cases[i].refused >> time & 1) {
                assert_contains(flexible.error.message, cases[i].message);
                continue;
            }
            outcome fixed = outcome_of(cases[i].build, time, time);
            assert_string_equal(flexible.error.message, "");
            assert_string_equal(fixed.error.message, "");
            assert_int_equal(flexible.shape.rank, fixed.shape.rank);
            assert_memory_equal(flexible.shape.dims, fixed.shape.dims, sizeof fixed.shape.dims);
            assert_memory_equal(flexible.elements, fixed.elements, sizeof fixed.elements);
        }
    }
}

/* Python's range(size)[begin:end:step], or its length. */
static int64_t python_slice(int64_t size, tac_range range, int64_t *kept)
{
    int64_t least = range.step > 0 ? 0 : -1, greatest = size + least, count = 0;
    int64_t at = tac_clamp64(range.begin < 0 ? range.begin + size : range.begin, least, greatest);
    int64_t end = tac_clamp64(range.end < 0 ? range.end + size : range.end, least, greatest);
    end = range.end == TAC_END && range.step < 0 ? -1 : end;
    for (; range.step > 0 ? at < end : at > end; at += range.step)
        kept[count++] = at;
    return count;
}

static void slices_follow_python(void **state)
{
    (void)state;
    static const int64_t elements[] = {0, 1, 2, 3, 4, 5};
    test_random random = {2};
    for (int round = 0; round < 3000; round++) {
        int64_t size = random_between(&random, 0, 6), wanted[6], got[6];
        tac_range range = {0, random_between(&random, -8, 8),
                           round % 7 ? random_between(&random, -8, 8) : TAC_END,
                           random_between(&random, 1, 3) * (round % 2 ? 1 : -1)};
        int64_t count = python_slice(size, range, wanted);

        tac_graph *g = tac_graph_new();
        tac_value x = tac_input(g, "x", TAC_I64, TAC_SHAPE(round % 3 ? TAC_ANY : size));
        if (round % 5 == 0) /* A flexible begin, whose sign is not known. */
            range.begin = tac_dim_add(g, tac_dim_of(x, 0), range.begin - size);
        tac_output("y", tac_slice(x, &range, 1));
        tac_tensor args[] = {tac_tensor_wrap(got, TAC_I64, TAC_SHAPE(count)),
                             tac_tensor_wrap(elements, TAC_I64, TAC_SHAPE(size))};
        assert_int_equal(tac_evaluate(g, args, 2, NULL), TAC_OK);
        assert_memory_equal(got, wanted, (size_t)count * sizeof *got);
        tac_graph_free(g);
    }
}

static tac_dim known_dim(tac_value value)
{
    tac_dim dim = 0;
    assert_true(tac_known_dims(value, &dim, 1));
    return dim;
}

static void shape_arithmetic_folds(void **state)
{
    tac_graph *g = *state;
    tac_dim n = tac_dim_new(g, "n", TAC_ANY), dims[3];
    tac_value shape = tac_from_dims(g, (tac_dim[]){2, n, 6}, 3),
              length = tac_gather(shape, INTS(g, 1), 0);
    tac_value minus_one = tac_scalar(shape, -1), real = tac_cast(length, TAC_F32);

    assert_true(tac_known_dims(tac_select(tac_equal(shape, minus_one), minus_one, shape), dims, 3));
    assert_memory_equal(dims, ((tac_dim[]){2, n, 6}), sizeof dims);
    assert_false(tac_known_dims(shape, dims, 2));
    assert_int_equal(known_dim(tac_reduce_product(shape, TAC_ALL_AXES, TAC_DROP_AXES)),
                     tac_dim_mul(g, n, 12));
    assert_int_equal(known_dim(tac_div(tac_cast(length, TAC_I32), INTS(g, 4))),
                     tac_dim_div(g, n, 4));
    assert_int_equal(known_dim(tac_cast(tac_floor(tac_mul(real, tac_scalar(real, 2))), TAC_I64)),
                     tac_dim_mul(g, n, 2));
    assert_false(tac_known_dims(tac_cast(tac_sqrt(real), TAC_I64), dims, 3));
    assert_false(tac_known_dims(tac_input(g, "given", TAC_I64, TAC_SHAPE(1)), dims, 3));

    /* A fixed part of a flexible shape is a constant, and so is all that follows from it. */
    tac_tensor data;
    assert_false(tac_known_data(length, &data));
    assert_true(
        tac_known_data(tac_sqrt(tac_cast(tac_gather(shape, INTS(g, -1), 0), TAC_F32)), &data));
    assert_true(*(const float *)data.data == sqrtf(6));
    assert_sound(g);
}

static void folds_long_chains_but_nothing_huge(void **state)
{
    tac_graph *g = *state;
    tac_value one = INTS(g, 1), sum = one;
    for (int i = 1; i < 100000; i++)
        sum = tac_add(sum, one);
    assert_int_equal(known_dim(sum), 100000);
    assert_false(tac_known_data(tac_broadcast(one, TAC_SHAPE(1 << 15, 1 << 15)), &(tac_tensor){0}));
    assert_sound(g);
}

static void folds_many_slices_of_one_constant(void **state)
{
    tac_graph *g = *state;
    tac_value table = tac_iota(g, 1 << 18);
    for (tac_dim i = 0; i < 1000; i++)
        assert_int_equal(known_dim(tac_narrow(table, 0, i, 1)), i);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(equal_sizes_share_a_handle),
        GRAPH_TEST(simplifying_keeps_values),
        GRAPH_TEST(long_products_stay_small),
        GRAPH_TEST(overflow_is_refused),
        GRAPH_TEST(a_call_checks_what_was_not_proven),
        cmocka_unit_test(flexible_sizes_act_as_fixed_ones),
        GRAPH_TEST(slices_follow_python),
        GRAPH_TEST(shape_arithmetic_folds),
        GRAPH_TEST(folds_long_chains_but_nothing_huge),
        GRAPH_TEST(folds_many_slices_of_one_constant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
