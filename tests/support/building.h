/* Helpers for tests that build graphs. A GRAPH_TEST gets a graph of its own as its state. */
#ifndef TESTS_SUPPORT_BUILDING_H
#define TESTS_SUPPORT_BUILDING_H

#include "support/testing.h"

#include <math.h>
#include <string.h>

static inline int make_graph(void **state)
{
    *state = tac_graph_new();
    return *state == NULL;
}

static inline int free_graph(void **state)
{
    tac_graph_free(*state);
    return 0;
}

#define GRAPH_TEST(function) cmocka_unit_test_setup_teardown(function, make_graph, free_graph)

/* A constant vector: VECTOR(g, TAC_I8, int8_t, 1, 2, 3). */
#define VECTOR(g, dtype, type, ...)                                                                \
    tac_constant(g, tac_tensor_wrap((type[]){__VA_ARGS__}, dtype,                                  \
                                    TAC_SHAPE(sizeof((type[]){__VA_ARGS__}) / sizeof(type))))
#define FLOATS(g, ...) VECTOR(g, TAC_F32, float, __VA_ARGS__)
#define INTS(g, ...) VECTOR(g, TAC_I32, int32_t, __VA_ARGS__)

/* 0, 1, 2 ... as f32 of this shape. */
static inline tac_value ramp(tac_graph *g, tac_shape shape)
{
    tac_dim count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= shape.dims[axis];
    return tac_reshape(tac_cast(tac_iota(g, count), TAC_F32), shape);
}

static inline void assert_sound(const tac_graph *g)
{
    tac_error error;
    if (tac_graph_error(g, &error) != TAC_OK)
        fail_msg("%s", error.message);
}

static inline void assert_described(tac_value value, const char *wanted)
{
    char text[200];
    assert_sound(value.graph);
    assert_string_equal(
        tac_describe(value.graph, tac_dtype_of(value), tac_shape_of(value), text, sizeof text),
        wanted);
}

static inline void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in: %s", part, text);
}

#endif
