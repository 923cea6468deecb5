/* What the image tests share: running a graph both ways, and memory that ends at a guard page. */
#ifndef TESTS_IMAGE_IMAGES_H
#define TESTS_IMAGE_IMAGES_H

#include "support/system.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static inline size_t count_of(tac_shape shape)
{
    size_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= (size_t)shape.dims[axis];
    return count;
}

static inline tac_context *compiled(const tac_graph *g, const tac_compile_options *options)
{
    tac_error error;
    tac_context *ctx = tac_compile(g, options, &error);
    if (!ctx)
        fail_msg("%s", error.message);
    return ctx;
}

static inline void execute(tac_context *ctx, const tac_tensor *args, size_t count)
{
    tac_error error;
    if (tac_execute(ctx, args, count) != TAC_OK) {
        tac_context_error(ctx, &error);
        fail_msg("%s", error.message);
    }
}

static inline void assert_near(const float *got, const float *want, size_t count, double tolerance)
{
    for (size_t i = 0; i < count; i++)
        if (!(fabs((double)got[i] - want[i]) <= tolerance))
            fail_msg("element %zu of %zu is %.9g, not %.9g", i, count, got[i], want[i]);
}

/* The reference evaluator's f32 `result`, for free, after checking that a context agrees with it at
 * each instruction set, and with no passes. Fixed point may add `coarse`. It frees the graph. */
static inline float *checked_result(tac_value result, const tac_tensor *inputs, size_t input_count,
                                    double tolerance, double coarse)
{
    tac_graph *g = result.graph;
    tac_output("result", result);
    tac_tensor args[6];
    tac_shape shapes[5], shape;
    for (size_t i = 0; i < input_count; i++) {
        args[i + 1] = inputs[i];
        shapes[i] = inputs[i].shape;
    }
    tac_error error;
    if (tac_evaluate_shapes(g, shapes, input_count, &shape, 1, &error) != TAC_OK)
        fail_msg("%s", error.message);
    size_t count = count_of(shape);
    float *want = calloc(count + 1, sizeof *want), *got = calloc(count + 1, sizeof *got);
    args[0] = tac_tensor_wrap(want, TAC_F32, shape);
    if (tac_evaluate(g, args, input_count + 1, &error) != TAC_OK)
        fail_msg("%s", error.message);

    args[0].data = got;
    const tac_compile_options ways[] = {{.size = sizeof *ways},
                                        {.size = sizeof *ways, .isa = "avx2", .precise_math = true},
                                        {.size = sizeof *ways, .isa = "portable"},
                                        {.size = sizeof *ways, .disabled_passes = 0x7f}};
    for (size_t way = 0; way < sizeof ways / sizeof *ways; way++) {
        tac_context *ctx = compiled(g, &ways[way]);
        memset(got, 0xff, count * sizeof *got);
        execute(ctx, args, input_count + 1);
        assert_near(got, want, count, tolerance + (ways[way].isa ? 0 : coarse));
        tac_context_free(ctx);
    }
    free(got);
    tac_graph_free(g);
    return want;
}

/* Checks the first `count` elements of the result. */
static inline void expect(tac_value result, const tac_tensor *inputs, size_t input_count,
                          const float *want, size_t count, double tolerance)
{
    float *got = checked_result(result, inputs, input_count, tolerance, 0);
    assert_near(got, want, count, tolerance);
    free(got);
}

static inline void expect_refusal(tac_value result, tac_status status, const char *words)
{
    tac_error error;
    assert_int_equal(tac_graph_error(result.graph, &error), status);
    if (!strstr(error.message, words))
        fail_msg("'%s' lacks '%s'", error.message, words);
    tac_graph_free(result.graph);
}

/* Bytes that touch an unreadable page at their end or, if asked, at their start. */
typedef struct guarded {
    uint8_t *bytes;
    guarded_pages pages;
} guarded;

static inline guarded guarded_new(size_t count, bool at_start)
{
    guarded_pages pages = pages_new(count);
    return (guarded){(uint8_t *)(at_start ? pages.begin : pages.end - count), pages};
}

static inline void guarded_free(guarded memory)
{
    pages_free(memory.pages);
}

/* Samples over the whole range of u8 and u16, or from 0 to 1. */
static inline void random_samples(test_random *random, void *to, tac_dtype dtype, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        float level = (random_float(random) + 1) / 2;
        if (dtype == TAC_U8)
            ((uint8_t *)to)[i] = (uint8_t)(level * 255.9F);
        else if (dtype == TAC_F32)
            ((float *)to)[i] = level;
        else
            ((uint16_t *)to)[i] =
                dtype == TAC_U16 ? (uint16_t)(level * 65535) : tac_f16_from_f32(level);
    }
}

#endif
