/* Constants in and numbers out, for tests that the reference evaluator answers as it folds. */
#ifndef TESTS_COMPOSE_VALUES_H
#define TESTS_COMPOSE_VALUES_H

#include "support/tensors.h"

#include <math.h>
#include <string.h>

#define NONE ((tac_value){0})
#define NUMBERS(...) ((const double[]){__VA_ARGS__})

/* A test that is given an empty `tac_graph *g`. */
#define GRAPH_TEST(name)                                                                           \
    static void name##_on(tac_graph *g);                                                           \
    static void name(void **state)                                                                 \
    {                                                                                              \
        (void)state;                                                                               \
        tac_graph *g = tac_graph_new();                                                            \
        name##_on(g);                                                                              \
        tac_graph_free(g);                                                                         \
    }                                                                                              \
    static void name##_on(tac_graph *g)

/* With NULL, irregular numbers from -1 to 1. */
static inline tac_value make(tac_graph *g, tac_dtype dtype, tac_shape shape, const double *numbers)
{
    guarded_tensor t = guarded_new(dtype, shape, NULL);
    test_random random = {(uint64_t)tensor_count(&t.tensor)};
    for (int64_t i = 0; i < tensor_count(&t.tensor); i++)
        tensor_set(&t.tensor, i, numbers ? numbers[i] : random_float(&random));
    tac_value constant = tac_constant(g, t.tensor);
    guarded_free(&t);
    return constant;
}

static inline tac_value any(tac_graph *g, tac_shape shape)
{
    return make(g, TAC_F32, shape, NULL);
}

static inline tac_tensor data_of(tac_value value)
{
    tac_tensor data = {0};
    tac_error error;
    if (tac_graph_error(value.graph, &error) != TAC_OK)
        fail_msg("%s", error.message);
    assert_true(tac_known_data(value, &data));
    return data;
}

static inline void assert_near(double got, double want)
{
    if (got != want && !(fabs(got - want) <= 2e-6 * fmax(1, fabs(want)) && isfinite(want)))
        fail_msg("%.9g is not %.9g", got, want);
}

static inline void expect(tac_value value, tac_shape shape, const double *numbers)
{
    tac_tensor data = data_of(value);
    assert_int_equal(data.shape.rank, shape.rank);
    for (int axis = 0; axis < shape.rank; axis++)
        assert_int_equal(data.shape.dims[axis], shape.dims[axis]);
    for (int64_t i = 0; i < tensor_count(&data); i++)
        assert_near(tensor_get(&data, i), numbers[i]);
}

static inline void expect_same(tac_value value, tac_value other)
{
    tac_tensor data = data_of(other);
    double numbers[512] = {0};
    assert_true(tensor_count(&data) <= 512);
    for (int64_t i = 0; i < tensor_count(&data); i++)
        numbers[i] = tensor_get(&data, i);
    expect(value, data.shape, numbers);
}

/* The graph's mistake names the call that the user made. Frees the graph. */
static inline void expect_refusal(tac_value failed, const char *call, const char *words)
{
    tac_error error;
    assert_int_not_equal(tac_graph_error(failed.graph, &error), TAC_OK);
    if (strncmp(error.message, call, strlen(call)) != 0 || !strstr(error.message, words))
        fail_msg("%s", error.message);
    tac_graph_free(failed.graph);
}

#endif
