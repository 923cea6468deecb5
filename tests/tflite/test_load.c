/* What the command cannot show of a TFLite file: memory, states, damage and failed allocations. */
#include "support/loading.h"
#include "support/testing.h"

#include <stdio.h>
#include <string.h>
#include <tactus/io.h>

enum { MOST_BYTES = 8192 };

static size_t read_seed(const char *path, unsigned char *bytes)
{
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    if (!file)
        return 0;
    size_t count = fread(bytes, 1, MOST_BYTES, file);
    fclose(file);
    assert_true(count > 0 && count < MOST_BYTES);
    return count;
}

/* The model gives its total, adds its input times a gain to it, and gives it again. */
static void a_variable_is_a_state_of_a_model_in_unaligned_memory(void **unused)
{
    (void)unused;
    unsigned char bytes[1 + MOST_BYTES];
    tac_error error = {0};
    size_t count = read_seed(SEEDS "resource_variables", bytes + 1);
    tac_model *model = tac_load_memory(bytes + 1, count, NULL, &error);
    assert_string_equal(error.message, "");
    memset(bytes, 0, sizeof bytes);
    tac_model_info info = TAC_INIT(tac_model_info);
    tac_model_query(model, &info);
    assert_string_equal(info.format, "tflite");
    tac_port_info state = TAC_INIT(tac_port_info);
    assert_true(tac_graph_port(tac_model_graph(model), TAC_PORT_STATE, 1, &state));
    assert_string_equal(state.name, "total");
    tac_context *ctx = tac_compile(tac_model_graph(model), NULL, &error);
    tac_model_free(model);

    float before[6], after[6], x[6] = {1, 2, 3, 4, 5, 6}, first[6], carried[6];
    tac_tensor args[] = {tac_tensor_wrap(before, TAC_F32, TAC_SHAPE(2, 3)),
                         tac_tensor_wrap(after, TAC_F32, TAC_SHAPE(2, 3)),
                         tac_tensor_wrap(x, TAC_F32, TAC_SHAPE(2, 3))};
    assert_int_equal(tac_execute(ctx, args, 3), TAC_OK);
    assert_memory_not_equal(before, after, sizeof before);
    memcpy(first, before, sizeof first);
    memcpy(carried, after, sizeof carried);
    assert_int_equal(tac_execute(ctx, args, 3), TAC_OK);
    assert_memory_equal(before, carried, sizeof before);
    tac_reset(ctx);
    assert_int_equal(tac_execute(ctx, args, 3), TAC_OK);
    assert_memory_equal(before, first, sizeof before);
    tac_context_free(ctx);
}

/* The last few bytes may be padding. */
static void a_file_that_is_cut_short_says_so(void **unused)
{
    (void)unused;
    unsigned char bytes[MOST_BYTES];
    size_t count = read_seed(SEEDS "sparse_weights", bytes);
    for (size_t kept = 8; kept + 8 < count; kept++) {
        tac_error error;
        assert_null(tac_load_memory(bytes, kept, NULL, &error));
        assert_string_equal(error.message, "the TFLite model is damaged or cut short.");
    }
}

static void every_allocation_may_fail(void **unused)
{
    (void)unused;
    assert_load_survives_failures(SEEDS "sparse_weights");
    assert_load_survives_failures(SEEDS "resource_variables");
    assert_load_survives_failures(SEEDS "decided_by_data");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_variable_is_a_state_of_a_model_in_unaligned_memory),
        cmocka_unit_test(a_file_that_is_cut_short_says_so),
        cmocka_unit_test(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
