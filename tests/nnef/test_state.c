/* What the command cannot show of NNEF: state from call to call, and failed allocations. */
#include "support/loading.h"

#include <stdio.h>

static void assert_delays(const tac_model *model)
{
    tac_context *ctx = tac_compile(tac_model_graph(model), NULL, NULL);
    assert_non_null(ctx);
    float x = 0, y = 0;
    tac_tensor args[] = {tac_tensor_wrap(&y, TAC_F32, TAC_SHAPE(1)),
                         tac_tensor_wrap(&x, TAC_F32, TAC_SHAPE(1))};
    const float inputs[] = {4, 6, 0, 0}, expected[] = {23, 26, 49, 60};
    for (size_t i = 0; i < 4; i++) {
        x = inputs[i];
        assert_int_equal(tac_execute(ctx, args, 2), TAC_OK);
        assert_float_equal(y, expected[i], 1e-5);
    }
    tac_context_free(ctx);
}

static void updates_take_effect_after_the_run(void **unused)
{
    (void)unused;
    tac_model *model = tac_load(MODELS "delay.nnef", NULL, NULL);
    assert_delays(model);

    assert_int_equal(tac_save(tac_model_graph(model), "delay.tgz", NULL), TAC_OK);
    tac_model *again = tac_load("delay.tgz", NULL, NULL);
    assert_delays(again);
    assert_load_survives_failures("delay.tgz");
    assert_int_equal(remove("delay.tgz"), 0);
    tac_model_free(again);
    tac_model_free(model);
}

/* Each is that model as a release wrote it, and must never be written again. */
static void files_of_earlier_releases_still_load(void **unused)
{
    (void)unused;
    const char *const paths[] = {MODELS "delay-1.0.tgz", MODELS "delay-1.1.tgz"};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        tac_model *model = tac_load(paths[i], NULL, NULL);
        assert_delays(model);
        tac_model_free(model);
    }
}

static void every_allocation_may_fail(void **unused)
{
    (void)unused;
    assert_load_survives_failures(MODELS "delay.nnef");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(updates_take_effect_after_the_run),
                                       cmocka_unit_test(files_of_earlier_releases_still_load),
                                       cmocka_unit_test(every_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
