/* Sizes that data decides, and branches: by the reference and compiled, against values worked out
 * by hand. One context takes all of a test's calls, so that its steps are bound again and again. */
#include "support/building.h"

#include <tactus/inspect.h>

enum { LONGEST = 8, ROOM = 256, ALL_PASSES = 2 * TAC_PASS_MEMORY_SHARING - 1 };

typedef struct numbers {
    int64_t count;
    const float *items;
} numbers;

#define NUMBERS(...)                                                                               \
    {                                                                                              \
        sizeof((float[]){__VA_ARGS__}) / sizeof(float), (float[])                                  \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
#define NOTHING {0, (float[]){0}}

typedef struct example {
    numbers x, y;
    const char *failure; /* A part of the message, if the call must fail. */
} example;

static tac_value vector_of(tac_graph *g)
{
    return tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_UPTO(LONGEST)));
}

static int64_t count_of(tac_shape shape)
{
    int64_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= shape.dims[axis];
    return count;
}

/* By the reference if there is no context. */
static void try_example(const tac_graph *g, tac_context *ctx, const example *e, bool in_parts)
{
    float y[ROOM] = {0};
    tac_tensor args[] = {tac_tensor_wrap(y, TAC_F32, TAC_SCALAR),
                         tac_tensor_wrap(e->x.items, TAC_F32, TAC_SHAPE(e->x.count))};
    tac_error error = {0};
    assert_int_equal(ctx ? tac_output_shapes(ctx, &args[1].shape, 1, &args[0].shape, 1)
                         : tac_evaluate_shapes(g, &args[1].shape, 1, &args[0].shape, 1, NULL),
                     TAC_OK);
    assert_in_range(count_of(args[0].shape), e->y.count, ROOM);
    tac_status status = !ctx       ? tac_evaluate(g, args, 2, &error)
                        : in_parts ? tac_execute_begin(ctx, args, 2)
                                   : tac_execute(ctx, args, 2);
    for (bool finished = !in_parts; !finished && status == TAC_OK;)
        status = tac_execute_resume(ctx, &(int64_t){1}, &finished);
    if (ctx && status != TAC_OK)
        tac_context_error(ctx, &error);
    if (e->failure) {
        assert_int_not_equal(status, TAC_OK);
        assert_contains(error.message, e->failure);
        for (int64_t i = count_of(args[0].shape); i < ROOM; i++)
            assert_true(y[i] == 0);
        return;
    }
    if (status != TAC_OK)
        fail_msg("%s", error.message);
    if (ctx)
        assert_int_equal(count_of(tac_result_shape(ctx, 0)), e->y.count);
    for (int64_t i = 0; i < ROOM; i++)
        assert_true(y[i] == (i < e->y.count ? e->y.items[i] : 0));
}

static void try_graph(const tac_graph *g, const example *examples, size_t count)
{
    for (size_t i = 0; i < count; i++)
        try_example(g, NULL, &examples[i], false);
    for (uint32_t disabled = 0; disabled <= ALL_PASSES;
         disabled = disabled ? 2 * disabled + 1 : 1) {
        tac_error error;
        tac_context *ctx =
            tac_compile(g, TAC_OPTIONS(tac_compile_options, .disabled_passes = disabled), &error);
        if (!ctx)
            fail_msg("%s", error.message);
        for (size_t i = 0; i < 2 * count; i++)
            try_example(g, ctx, &examples[i % count], i >= count);
        tac_context_free(ctx);
    }
}

/* The graph, and another that calls it. */
static void try_examples(tac_value y, const example *examples, size_t count)
{
    tac_output("y", y);
    assert_sound(y.graph);
    try_graph(y.graph, examples, count);

    tac_graph *caller = tac_graph_new();
    tac_value x = vector_of(caller), called;
    tac_call(caller, y.graph, &x, 1, &called, 1);
    tac_output("y", called);
    assert_sound(caller);
    try_graph(caller, examples, count);
    tac_graph_free(caller);
}

#define TRY(y, ...)                                                                                \
    try_examples(y, (example[]){__VA_ARGS__}, sizeof((example[]){__VA_ARGS__}) / sizeof(example))

static tac_value positives(tac_value x)
{
    return tac_compress(x, tac_greater(x, tac_scalar(x, 0)), 0);
}

static tac_value sum_of(tac_value x)
{
    return tac_reduce_sum(x, TAC_AXES(0), TAC_KEEP_AXES);
}

static tac_value is_positive(tac_value x)
{
    return tac_greater(x, tac_scalar(x, 0));
}

static tac_value joined(tac_value a, tac_value b)
{
    return tac_concat((tac_value[]){a, b}, 2, 0);
}

static void later_steps_see_the_true_size(void **state)
{
    tac_value x = vector_of(*state), kept = positives(x);
    tac_value places = tac_cast(tac_iota(*state, tac_dim_of(kept, 0)), TAC_F32);
    TRY(joined(tac_add(kept, places), joined(sum_of(kept), tac_neg(x))),
        {NUMBERS(5, -1, 7), NUMBERS(5, 8, 12, -5, 1, -7), NULL}, {NUMBERS(-1), NUMBERS(0, 1), NULL},
        {NOTHING, NUMBERS(0), NULL}, {NUMBERS(1, 1), NUMBERS(1, 2, 2, -1, -1), NULL});
}

static void indices_come_out_packed(void **state)
{
    tac_value pairs = tac_reshape(vector_of(*state), TAC_SHAPE(-1, 2));
    TRY(tac_cast(tac_nonzero(pairs), TAC_F32),
        {NUMBERS(0, 3, 0, 0, NAN, 1), NUMBERS(0, 2, 2, 1, 0, 1), NULL},
        {NUMBERS(0, -0.0F), NOTHING, NULL});
}

static void a_constant_mask_folds(void **state)
{
    assert_described(tac_nonzero(FLOATS(*state, 0, 2, 3)), "i64[1, 2]");
}

static void one_size_may_follow_from_another(void **state)
{
    tac_value kept = positives(vector_of(*state));
    TRY(positives(tac_sub(kept, tac_scalar(kept, 2))), {NUMBERS(1, -4, 3, 9), NUMBERS(1, 7), NULL},
        {NUMBERS(1, 2), NOTHING, NULL}, {NUMBERS(4), NUMBERS(2), NULL});
}

static void passing_a_bound_is_a_status(void **state)
{
    tac_graph_set_size_limit(*state, 2);
    TRY(positives(vector_of(*state)), {NUMBERS(1, 0, 2), NUMBERS(1, 2), NULL},
        {NUMBERS(1, 2, 3), NOTHING, "is 3, but its bound is 2"}, {NUMBERS(0, 4), NUMBERS(4), NULL});
}

static void a_negative_bound_is_refused(void **state)
{
    tac_dim_from(tac_cast(sum_of(vector_of(*state)), TAC_I64), INT64_MIN);
    tac_error error;
    assert_int_equal(tac_graph_error(*state, &error), TAC_ERR_ARGUMENT);
    assert_contains(error.message, "the bound");
}

static void checks_wait_for_their_sizes(void **state)
{
    tac_value x = vector_of(*state);
    TRY(tac_add(positives(x), positives(tac_neg(x))), {NUMBERS(1, -2), NUMBERS(3), NULL},
        {NUMBERS(1, 1, -2), NOTHING, "must equal"}, {NUMBERS(-1, -2, 4, 4), NUMBERS(5, 6), NULL});
}

static void nothing_is_written_on_the_strength_of_a_later_check(void **state)
{
    tac_value x = vector_of(*state), early = tac_neg(tac_narrow(x, 0, 0, 4));
    tac_dim count = tac_dim_from(tac_cast(sum_of(early), TAC_I64), 2);
    TRY(tac_reshape(early, TAC_SHAPE(count)), {NUMBERS(1, 1, 1, -5), NOTHING, "reshape"});
}

static void a_branch_runs_one_side(void **state)
{
    tac_value x = vector_of(*state);
    tac_branch branch = tac_if(is_positive(sum_of(x)));
    tac_value same = tac_then(branch, x);
    tac_value y =
        tac_either(branch, tac_mul(same, tac_then(branch, x)), tac_neg(tac_else(branch, x)));
    assert_int_equal(tac_dim_of(y, 0), tac_dim_of(x, 0));
    TRY(y, {NUMBERS(3, -2), NUMBERS(9, 4), NULL}, {NUMBERS(3, -4, -1), NUMBERS(-3, 4, 1), NULL},
        {NOTHING, NOTHING, NULL});
}

static void only_the_side_that_runs_is_checked(void **state)
{
    tac_value x = vector_of(*state);
    tac_branch branch = tac_if(is_positive(sum_of(x)));
    tac_value three = tac_add(tac_then(branch, x), FLOATS(*state, 10, 20, 30));
    TRY(tac_either(branch, three, FLOATS(*state, 7)), {NUMBERS(1, 2, 3), NUMBERS(11, 22, 33), NULL},
        {NUMBERS(-1, -2), NUMBERS(7), NULL}, {NUMBERS(1, 2), NOTHING, "must equal"});
}

static void branches_nest_and_measure(void **state)
{
    tac_value x = vector_of(*state);
    tac_dim length = tac_dim_of(x, 0);
    tac_value size = tac_from_dims(*state, &length, 1);
    tac_branch outer = tac_if(tac_greater(size, tac_scalar(size, 2)));
    tac_value kept = positives(tac_then(outer, x));
    tac_branch inner = tac_if(tac_greater(sum_of(kept), tac_scalar(x, 9)));
    tac_value chosen = tac_either(inner, sum_of(tac_then(inner, kept)), tac_else(inner, kept));
    TRY(tac_either(outer, chosen, joined(tac_else(outer, x), tac_else(outer, x))),
        {NUMBERS(1, -2, 3), NUMBERS(1, 3), NULL}, {NUMBERS(8, -2, 3), NUMBERS(11), NULL},
        {NUMBERS(1, -2), NUMBERS(1, -2, 1, -2), NULL}, {NUMBERS(-1, -2, -3), NOTHING, NULL});
}

static tac_value gated_total(tac_value x)
{
    tac_loop loop = tac_loop_begin(x.graph, tac_dim_of(x, 0));
    tac_value total = tac_loop_carry(loop, FLOATS(x.graph, 0)), sample = tac_loop_each(loop, x, 0);
    tac_branch branch = tac_if(is_positive(sample));
    tac_value next = tac_either(branch, tac_add(tac_then(branch, total), sample), total);
    tac_loop_update(total, next);
    return tac_loop_join(loop, next, 0);
}

static void a_loop_may_branch_on_each_turn(void **state)
{
    TRY(gated_total(vector_of(*state)), {NUMBERS(1, -2, 3, 0, 4), NUMBERS(1, 1, 4, 4, 8), NULL});

    tac_context *ctx =
        tac_compile(*state, TAC_OPTIONS(tac_compile_options, .streaming = true), NULL);
    float samples[] = {1, -2, 3, 0, 4};
    tac_tensor first = tac_tensor_wrap(samples, TAC_F32, TAC_SHAPE(2));
    tac_tensor rest = tac_tensor_wrap(samples + 2, TAC_F32, TAC_SHAPE(3));
    assert_int_equal(tac_execute(ctx, (tac_tensor[]){first, first}, 2), TAC_OK);
    assert_int_equal(tac_execute(ctx, (tac_tensor[]){rest, rest}, 2), TAC_OK);
    assert_memory_equal(samples, ((float[]){1, 1, 4, 4, 8}), sizeof samples);
    tac_context_free(ctx);
}

static void data_may_decide_the_turns(void **state)
{
    tac_value x = vector_of(*state);
    tac_graph_set_size_limit(*state, 20);
    tac_loop loop = tac_loop_begin(*state, tac_dim_from(tac_cast(sum_of(x), TAC_I32), TAC_ANY));
    tac_value power = tac_loop_carry(loop, FLOATS(*state, 1));
    tac_loop_update(power, tac_add(power, power));
    TRY(tac_loop_join(loop, power, 0), {NUMBERS(1, 2), NUMBERS(1, 2, 4), NULL},
        {NUMBERS(-5), NOTHING, NULL}, {NUMBERS(21), NOTHING, "its bound is 20"});
}

static void a_size_cannot_leave_its_loop(void **state)
{
    tac_value x = vector_of(*state);
    tac_loop loop = tac_loop_begin(*state, 2);
    tac_value kept = tac_unsqueeze(positives(tac_loop_carry(loop, x)), TAC_AXES(0));
    tac_output("y", tac_loop_join(loop, kept, 0));
    tac_error error;
    assert_null(tac_compile(*state, NULL, &error));
    assert_contains(error.message, "cannot be used outside");
}

static void an_output_with_room_takes_no_strides(void **state)
{
    tac_output("y", positives(vector_of(*state)));
    float x[] = {1, 2}, y[4];
    tac_tensor args[] = {tac_tensor_wrap_strided(y, TAC_F32, TAC_SHAPE(2), TAC_SHAPE(2)),
                         tac_tensor_wrap(x, TAC_F32, TAC_SHAPE(2))};
    tac_context *ctx = tac_compile(*state, NULL, NULL);
    assert_int_equal(tac_execute(ctx, args, 2), TAC_ERR_ARGUMENT);
    assert_int_equal(tac_evaluate(*state, args, 2, NULL), TAC_ERR_ARGUMENT);
    tac_context_free(ctx);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(later_steps_see_the_true_size),
        GRAPH_TEST(indices_come_out_packed),
        GRAPH_TEST(a_constant_mask_folds),
        GRAPH_TEST(one_size_may_follow_from_another),
        GRAPH_TEST(passing_a_bound_is_a_status),
        GRAPH_TEST(a_negative_bound_is_refused),
        GRAPH_TEST(checks_wait_for_their_sizes),
        GRAPH_TEST(nothing_is_written_on_the_strength_of_a_later_check),
        GRAPH_TEST(a_branch_runs_one_side),
        GRAPH_TEST(only_the_side_that_runs_is_checked),
        GRAPH_TEST(branches_nest_and_measure),
        GRAPH_TEST(a_loop_may_branch_on_each_turn),
        GRAPH_TEST(data_may_decide_the_turns),
        GRAPH_TEST(a_size_cannot_leave_its_loop),
        GRAPH_TEST(an_output_with_room_takes_no_strides),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
