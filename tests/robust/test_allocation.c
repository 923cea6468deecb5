/* Any allocation may fail while a graph is built, compiled and cloned. */
#include "trial.h"

static tac_status build_compile_and_clone(const void *subject, const tac_allocator *allocator,
                                          tac_error *error)
{
    tac_graph *g = build_workload(subject, allocator);
    tac_context *ctx = compile_workload(subject, g, allocator, error);
    tac_graph_free(g);
    tac_context *clone = ctx ? tac_context_clone(ctx, error) : NULL;
    tac_context_free(ctx);
    tac_status status = clone ? TAC_OK : error->status;
    tac_context_free(clone);
    return status;
}

static void through_build_compile_and_clone(void **state)
{
    (void)state;
    for (size_t i = 0; i < workload_count; i++)
        fail_each_allocation(workloads[i].name, build_compile_and_clone, &workloads[i]);
}

static tac_status call_reserve_and_evaluate(const void *callee, const tac_allocator *allocator,
                                            tac_error *error)
{
    tac_graph *g = tac_graph_new_with(allocator);
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_ANY, 4)), y;
    tac_call(g, callee, &x, 1, &y, 1);
    tac_output("y", y);

    float data[3][4] = {{0}};
    tac_tensor both = tac_tensor_wrap(data, TAC_F32, TAC_SHAPE(3, 4));
    tac_context *ctx =
        tac_compile(g, TAC_OPTIONS(tac_compile_options, .allocator = *allocator), error);
    tac_status status = ctx ? tac_reserve(ctx, &both.shape, 1, error) : error->status;
    if (status == TAC_OK)
        status = tac_evaluate(g, (tac_tensor[]){both, both}, 2, error);
    tac_context_free(ctx);
    tac_graph_free(g);
    return status;
}

static void through_call_reserve_and_evaluate(void **state)
{
    (void)state;
    tac_graph *callee = tac_graph_new();
    tac_value x = tac_input(callee, "x", TAC_F32, TAC_SHAPE(TAC_ANY, 4));
    tac_value weights = tac_reshape(tac_cast(tac_iota(callee, 16), TAC_F32), TAC_SHAPE(4, 4));
    tac_output("y", tac_sort(tac_softmax(tac_matmul(x, weights), 0), 1, TAC_ASCENDING).values);
    fail_each_allocation("call", call_reserve_and_evaluate, callee);
    tac_graph_free(callee);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(through_build_compile_and_clone),
        cmocka_unit_test(through_call_reserve_and_evaluate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
