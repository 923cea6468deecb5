/* Any allocation may fail while each of the models named is loaded, compiled and cloned. */
#include "trial.h"

#include <tactus/io.h>

static tac_status load_compile_and_clone(const void *path, const tac_allocator *allocator,
                                         tac_error *error)
{
    tac_model *model =
        tac_load(path, TAC_OPTIONS(tac_load_options, .allocator = *allocator), error);
    if (!model)
        return error->status;
    tac_model_info info = TAC_INIT(tac_model_info);
    tac_model_query(model, &info);
    tac_context *ctx =
        tac_compile(tac_model_graph(model),
                    TAC_OPTIONS(tac_compile_options, .allocator = *allocator,
                                .streaming = info.time_axis >= 0, .time_axis = info.time_axis),
                    error);
    tac_model_free(model);
    tac_context *clone = ctx ? tac_context_clone(ctx, error) : NULL;
    tac_context_free(ctx);
    tac_status status = clone ? TAC_OK : error->status;
    tac_context_free(clone);
    return status;
}

static void through_load_compile_and_clone(void **state)
{
    int sound = 0;
    for (char **path = *state; *path; path++) {
        /* Some seeds are damaged on purpose. */
        if (load_compile_and_clone(*path, &(tac_allocator){0}, &(tac_error){0}) == TAC_OK) {
            fail_each_allocation(*path, load_compile_and_clone, *path);
            sound++;
        }
    }
    print_message("%d models\n", sound);
    assert_true(sound > 0);
}

int main(int argc, char **argv)
{
    (void)argc;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(through_load_compile_and_clone, argv + 1),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
