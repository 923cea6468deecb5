/* Saving and loading under the names that users have, whatever the system's code page. */
#include "support/system.h"
#include "support/testing.h"

#include <locale.h>
#include <string.h>
#include <tactus/io.h>

/* No one code page has all of these, and the guitar takes two units of UTF-16. */
#define NAME                                                                                       \
    "\xc3\x9c"                                                                                     \
    "bung \xd0\xb6 \xe9\x9f\xb3 \xf0\x9f\x8e\xb8"

static char scratch[TEST_PATH_BYTES];

static int enter_scratch(void **state)
{
    (void)state;
    make_scratch_folder(scratch);
    return !enter_folder(scratch) || !make_folder(NAME);
}

static int leave_scratch(void **state)
{
    (void)state;
    bool left = enter_folder("..");
    remove_tree(scratch);
    return !left;
}

/* y = x * gain + offsets. NNEF has the first in its text, and the second in a file. */
static tac_status save(const char *path, float gain, tac_error *error)
{
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(2));
    tac_value offsets = tac_constant(g, tac_tensor_wrap((float[]){1, 2}, TAC_F32, TAC_SHAPE(2)));
    tac_output("y", tac_add(tac_mul(x, tac_scalar(x, gain)), offsets));
    tac_status status = tac_save(g, path, error);
    tac_graph_free(g);
    return status;
}

static void assert_holds(const char *path, float gain)
{
    tac_error error;
    tac_model *model = tac_load(path, NULL, &error);
    if (!model)
        fail_msg("%s", error.message);
    tac_context *ctx = tac_compile(tac_model_graph(model), NULL, NULL);
    float y[2] = {0};
    tac_tensor args[] = {tac_tensor_wrap(y, TAC_F32, TAC_SHAPE(2)),
                         tac_tensor_wrap((float[]){2, 4}, TAC_F32, TAC_SHAPE(2))};
    assert_int_equal(tac_execute(ctx, args, 2), TAC_OK);
    assert_true(y[0] == 2 * gain + 1 && y[1] == 4 * gain + 2);
    tac_context_free(ctx);
    tac_model_free(model);
}

static void assert_round_trip(const char *path, float gain)
{
    tac_error error;
    if (save(path, gain, &error) != TAC_OK)
        fail_msg("%s", error.message);
    assert_holds(path, gain);
}

static void assert_is(const char *path, void *expected)
{
    assert_string_equal(path, expected);
}

static void a_name_is_utf8_and_a_second_save_replaces_the_first(void **state)
{
    (void)state;
    char *const paths[] = {NAME "/" NAME ".onnx", NAME "/" NAME ".nnef", NAME "/" NAME ".tgz"};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        assert_round_trip(paths[i], 0.5F);
        assert_round_trip(paths[i], 1.25F);
        assert_true(visit_folder(NAME, assert_is, paths[i])); /* And nothing is left beside it. */
        remove_tree(paths[i]);
    }
}

static void a_models_other_files_are_found_beside_it(void **state)
{
    (void)state;
    assert_round_trip(NAME "/m.nnef/", 3);
    assert_holds(NAME "/m.nnef/graph.nnef", 3);
#ifdef _WIN32
    assert_round_trip(NAME "\\m.nnef\\", 5);
    assert_holds(NAME "\\m.nnef\\graph.nnef", 5);
#endif
    assert_true(enter_folder(NAME "/m.nnef"));
    assert_round_trip("../m.nnef", 7);
    assert_holds("graph.nnef", 7);
    assert_true(enter_folder(scratch));
}

/* Windows would stop at 260 characters. It is one file, since Wine resolves no folder so long. */
static void a_path_may_be_long(void **state)
{
    (void)state;
    char path[TEST_PATH_BYTES];
    snprintf(path, sizeof path, NAME "/%0245d.onnx", 0);
    assert_round_trip(path, 2);
}

static void a_failure_names_the_path_and_keeps_what_is_there(void **state)
{
    (void)state;
    tac_error error;
    assert_null(tac_load(NAME "/" NAME ".onnx", NULL, &error));
    assert_int_equal(error.status, TAC_ERR_SYSTEM);
    assert_non_null(strstr(error.message, "cannot open \"" NAME "/" NAME ".onnx\": "));

    assert_int_equal(save(NAME "/absent/m.onnx", 1, &error), TAC_ERR_SYSTEM);
    assert_round_trip(NAME "/m.nnef", 3);
    assert_true(make_folder(NAME "/m.nnef/m.onnx"));
    assert_int_equal(save(NAME "/m.nnef/m.onnx", 1, &error), TAC_ERR_SYSTEM);
    assert_non_null(strstr(error.message, "it is not a regular file"));
    assert_holds(NAME "/m.nnef", 3);
}

static void a_decimal_comma_reaches_no_file(void **state)
{
    (void)state;
    assert_round_trip(NAME "/point.nnef", 0.375F);
    assert_true(use_comma_locale());
    assert_holds(NAME "/point.nnef", 0.375F);
    assert_round_trip(NAME "/comma.nnef", 0.375F);
    assert_string_equal(localeconv()->decimal_point, ",");
    setlocale(LC_NUMERIC, "C");
    assert_holds(NAME "/comma.nnef", 0.375F);
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(a_name_is_utf8_and_a_second_save_replaces_the_first),
        IN_SCRATCH(a_models_other_files_are_found_beside_it),
        IN_SCRATCH(a_path_may_be_long),
        IN_SCRATCH(a_failure_names_the_path_and_keeps_what_is_there),
        IN_SCRATCH(a_decimal_comma_reaches_no_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
