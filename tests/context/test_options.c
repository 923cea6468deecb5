/* The options of tac_compile, and how option structs grow. */
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPTIONS(...) TAC_OPTIONS(tac_compile_options, __VA_ARGS__)

static tac_tensor floats(const float *data, tac_dim count)
{
    return tac_tensor_wrap(data, TAC_F32, TAC_SHAPE(count));
}

/* The running total of 1 / x, twice over, which takes several steps and an arena. */
static tac_context *compile_totals(tac_dim size, const tac_compile_options *options,
                                   tac_error *error)
{
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(size));
    tac_graph_set_label(g, "inverse");
    x = tac_reciprocal(x);
    tac_graph_set_label(g, NULL);
    tac_output("y", tac_cumulative_sum(tac_cumulative_sum(x, 0, NULL), 0, NULL));
    tac_context *ctx = tac_compile(g, options, error);
    tac_graph_free(g);
    return ctx;
}

static tac_status run_totals(tac_context *ctx)
{
    const float x[] = {1, 2, 4}, want[] = {1, 2.5F, 4.25F};
    float y[3] = {0};
    tac_status status = tac_execute(ctx, (tac_tensor[]){floats(y, 3), floats(x, 3)}, 2);
    if (status == TAC_OK)
        assert_memory_equal(y, want, sizeof want);
    return status;
}

static void contexts_share_an_arena_of_any_alignment(void **state)
{
    (void)state;
    tac_context *first = compile_totals(TAC_UPTO(100), OPTIONS(.external_arena = true), NULL);
    tac_context *second = tac_context_clone(first, NULL);
    tac_error error;
    assert_int_equal(run_totals(first), TAC_ERR_ARGUMENT);
    assert_int_equal(tac_context_error(first, &error), TAC_ERR_ARGUMENT);
    assert_non_null(strstr(error.message, "tac_use_arena"));

    size_t bytes = tac_arena_size(first);
    char *memory = malloc(bytes + 1);
    assert_int_equal(tac_use_arena(first, memory + 1, bytes - 1), TAC_ERR_ARGUMENT);
    assert_int_equal(tac_use_arena(first, memory + 1, bytes), TAC_OK);
    assert_int_equal(tac_use_arena(second, memory + 1, bytes), TAC_OK);
    assert_int_equal(run_totals(first), TAC_OK);
    memset(memory, 0xff, bytes + 1);
    assert_int_equal(run_totals(second), TAC_OK);
    assert_int_equal(tac_context_error(second, NULL), TAC_OK);
    tac_context_free(first);
    tac_context_free(second);
    free(memory);
}

static void room_past_the_limit_is_refused_and_the_old_room_stays(void **state)
{
    (void)state;
    tac_error error;
    assert_null(compile_totals(10000, OPTIONS(.memory_limit = 4096), &error));
    assert_int_equal(error.status, TAC_ERR_LIMIT);

    tac_context *ctx = compile_totals(TAC_ANY, OPTIONS(.memory_limit = 4096), NULL);
    assert_int_equal(run_totals(ctx), TAC_ERR_SHAPE);
    assert_int_equal(tac_reserve(ctx, &TAC_SHAPE(3), 1, NULL), TAC_OK);
    assert_int_equal(tac_reserve(ctx, &TAC_SHAPE(10000), 1, NULL), TAC_ERR_LIMIT);
    assert_int_equal(run_totals(ctx), TAC_OK);
    tac_context_free(ctx);
}

static void a_locked_context_runs(void **state)
{
    (void)state;
    tac_error error;
    tac_context *ctx = compile_totals(3, OPTIONS(.lock_memory = true), &error);
    if (!ctx && error.status == TAC_ERR_SYSTEM)
        skip(); /* This system lets no memory be locked. */
    assert_int_equal(run_totals(ctx), TAC_OK);
    tac_context_free(ctx);
}

static void the_first_step_that_is_not_finite_is_named(void **state)
{
    (void)state;
    float x[] = {1, 0, 4}, y[3];
    tac_tensor args[] = {floats(y, 3), floats(x, 3)};
    tac_context *ctx = compile_totals(3, OPTIONS(.check_finite = true), NULL);
    tac_error error;
    assert_int_equal(tac_execute(ctx, args, 2), TAC_ERR_NOT_FINITE);
    tac_context_error(ctx, &error);
    assert_non_null(strstr(error.message, "\"inverse\""));
    assert_int_equal(run_totals(ctx), TAC_OK);
    tac_context_free(ctx);
}

static void count_message(void *counts, tac_log_level level, const char *message)
{
    ((int *)counts)[level] += message[0] != '\0';
}

static void the_logger_hears_each_pass_and_a_failure(void **state)
{
    (void)state;
    int counts[TAC_LOG_ERROR + 1] = {0}, enabled = 0;
    tac_logger logger = {count_message, counts};
    tac_context *ctx = compile_totals(3, OPTIONS(.logger = logger), NULL);
    tac_pass_info pass = TAC_INIT(tac_pass_info);
    for (size_t i = 0; tac_context_pass(ctx, i, &pass); i++)
        enabled += pass.enabled;
    assert_true(enabled > 0 && counts[TAC_LOG_INFO] == enabled && counts[TAC_LOG_ERROR] == 0);
    tac_context_free(ctx);

    assert_null(compile_totals(3, OPTIONS(.logger = logger, .isa = "z80"), NULL));
    assert_int_equal(counts[TAC_LOG_ERROR], 1);
}

static void time_may_be_on_a_later_input(void **state)
{
    (void)state;
    tac_graph *g = tac_graph_new();
    tac_value gain = tac_input(g, "gain", TAC_F32, TAC_SHAPE(1));
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_UPTO(8)));
    tac_output("y", tac_cumulative_sum(tac_mul(x, gain), 0, NULL));
    assert_null(tac_compile(g, OPTIONS(.streaming = true), NULL));
    assert_null(tac_compile(g, OPTIONS(.streaming = true, .time_input = "z"), NULL));
    tac_context *ctx = tac_compile(g, OPTIONS(.streaming = true, .time_input = "x"), NULL);
    tac_graph_free(g);

    float two = 2, block[] = {1, 3}, y[2] = {0};
    tac_tensor args[] = {floats(y, 2), floats(&two, 1), floats(block, 2)};
    for (int call = 0; call < 2; call++)
        assert_int_equal(tac_execute(ctx, args, 3), TAC_OK);
    assert_true(y[0] == 10 && y[1] == 16);
    assert_string_equal(tac_argument_name(ctx, 2), "x");
    tac_context_free(ctx);
}

static void only_a_real_time_context_copies_what_was_borrowed(void **state)
{
    (void)state;
    for (int real_time = 0; real_time < 2; real_time++) {
        float table[] = {5, 6, 7}, y = 0;
        int32_t index = 1;
        tac_graph *g = tac_graph_new();
        tac_value at = tac_input(g, "at", TAC_I32, TAC_SHAPE(1));
        tac_output("y", tac_gather(tac_constant_borrowed(g, floats(table, 3)), at, 0));
        tac_context *ctx = tac_compile(g, OPTIONS(.not_real_time = !real_time), NULL);
        tac_graph_free(g);

        table[1] = -1;
        tac_tensor args[] = {floats(&y, 1), tac_tensor_wrap(&index, TAC_I32, TAC_SHAPE(1))};
        assert_int_equal(tac_execute(ctx, args, 2), TAC_OK);
        assert_true(y == (real_time ? 6 : -1));
        tac_context_free(ctx);
    }
}

static void options_of_an_older_or_newer_release_are_taken(void **state)
{
    (void)state;
    /* An older caller's struct ends early, and what lies after it is not an option. */
    tac_compile_options older = {.size = offsetof(tac_compile_options, isa), .isa = "z80"};
    tac_context *ctx = compile_totals(3, &older, NULL);
    assert_int_equal(run_totals(ctx), TAC_OK);

    tac_plan_info plan = {.size = offsetof(tac_plan_info, arena_bytes), .arena_bytes = 12345};
    tac_context_plan(ctx, &plan);
    assert_true(plan.step_count > 1 && plan.arena_bytes == 12345);
    tac_context_free(ctx);

    struct {
        tac_compile_options known;
        int64_t unknown;
    } newer = {.known.size = sizeof newer};
    ctx = compile_totals(3, &newer.known, NULL);
    assert_int_equal(run_totals(ctx), TAC_OK);
    tac_context_free(ctx);

    tac_error error;
    newer.unknown = 1;
    assert_null(compile_totals(3, &newer.known, &error));
    assert_non_null(strstr(error.message, "newer"));
    assert_null(compile_totals(3, &(tac_compile_options){0}, &error));
    assert_non_null(strstr(error.message, "TAC_INIT"));
}

static void the_library_has_the_version_of_its_headers(void **state)
{
    (void)state;
    char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", TAC_VERSION_MAJOR, TAC_VERSION_MINOR,
             TAC_VERSION_PATCH);
    assert_string_equal(tac_version(), version);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(contexts_share_an_arena_of_any_alignment),
        cmocka_unit_test(room_past_the_limit_is_refused_and_the_old_room_stays),
        cmocka_unit_test(a_locked_context_runs),
        cmocka_unit_test(the_first_step_that_is_not_finite_is_named),
        cmocka_unit_test(the_logger_hears_each_pass_and_a_failure),
        cmocka_unit_test(time_may_be_on_a_later_input),
        cmocka_unit_test(only_a_real_time_context_copies_what_was_borrowed),
        cmocka_unit_test(options_of_an_older_or_newer_release_are_taken),
        cmocka_unit_test(the_library_has_the_version_of_its_headers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
