/* What the command cannot show of a Core ML package: bounds, state, and failed allocations. */
#include "support/loading.h"
#include "support/testing.h"

#include <tactus/io.h>

static tac_context *compile(const char *path)
{
    tac_error error = {0};
    tac_model *model = tac_load(path, NULL, &error);
    tac_context *ctx = model ? tac_compile(tac_model_graph(model), NULL, &error) : NULL;
    assert_string_equal(error.message, "");
    tac_model_free(model);
    return ctx;
}

static void flexible_sizes_keep_their_bounds(void **unused)
{
    (void)unused;
    tac_context *ranged = compile(PACKAGES "tcn.mlpackage");
    tac_context *enumerated = compile(PACKAGES "mobilenet.mlpackage");
    tac_context *tokens = compile(PACKAGES "attention.mlpackage");
    assert_true(tac_argument_shape(ranged, 1).dims[2] == TAC_UPTO(2048));
    assert_true(tac_argument_shape(enumerated, 1).dims[1] == 3);
    assert_true(tac_argument_shape(enumerated, 1).dims[3] == TAC_UPTO(11));
    assert_true(tac_argument_shape(tokens, 1).dims[1] == TAC_UPTO(32));
    tac_context_free(ranged);
    tac_context_free(enumerated);
    tac_context_free(tokens);
}

/* The model is memory = memory / 2 + x; y = 2 * memory. */
static void state_lasts_from_call_to_call(void **unused)
{
    (void)unused;
    tac_context *ctx = compile(PACKAGES "stateful.mlpackage");
    uint16_t x[4] = {tac_f16_from_f32(1)}, y[4] = {0};
    tac_tensor args[] = {tac_tensor_wrap(y, TAC_F16, TAC_SHAPE(1, 4)),
                         tac_tensor_wrap(x, TAC_F16, TAC_SHAPE(1, 4))};
    const float expected[] = {2, 3, 3.5F};
    for (int round = 0; round < 2; round++, tac_reset(ctx)) {
        for (size_t i = 0; i < 3; i++) {
            assert_int_equal(tac_execute(ctx, args, 2), TAC_OK);
            assert_int_equal(y[0], tac_f16_from_f32(expected[i]));
        }
    }
    tac_context_free(ctx);
}

static void every_allocation_may_fail(void **unused)
{
    (void)unused;
    assert_load_survives_failures(PACKAGES "recurrent.mlpackage");
    assert_load_survives_failures(PACKAGES "compressed_ios16.mlpackage");
    assert_load_survives_failures(PACKAGES "stateful.mlpackage");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(flexible_sizes_keep_their_bounds),
                                       cmocka_unit_test(state_lasts_from_call_to_call),
                                       cmocka_unit_test(every_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
