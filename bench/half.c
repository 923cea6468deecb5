/* f16 against f32 on a 3840x2160 frame, where memory sets the pace. */
#include "support/harness.h"

#include <math.h>
#include <stdlib.h>

enum { WIDTH = 3840, HEIGHT = 2160, COUNT = WIDTH * HEIGHT };

static tac_value chain(tac_value x)
{
    tac_value level = tac_add(tac_mul(x, tac_scalar(x, 1.25)), tac_scalar(x, 0.125));
    return tac_clip(tac_mul(level, level), tac_scalar(x, 0.0625), tac_scalar(x, 1));
}

static tac_value threshold(tac_value x)
{
    tac_value mean = tac_reduce_mean(x, TAC_AXES(0, 1), TAC_KEEP_AXES);
    return tac_cast(tac_greater(x, mean), tac_dtype_of(x));
}

static bench_call prepare(tac_value (*build)(tac_value), tac_dtype dtype, const void *in)
{
    tac_shape shape = TAC_SHAPE(HEIGHT, WIDTH, 1);
    tac_graph *g = tac_graph_new();
    tac_output("y", build(tac_input(g, "x", dtype, shape)));
    bench_call call = {bench_compile(g), app_allocate(2, sizeof(tac_tensor)), 2};
    call.args[0] = tac_tensor_wrap(app_allocate(COUNT, tac_dtype_size(dtype)), dtype, shape);
    call.args[1] = tac_tensor_wrap(in, dtype, shape);
    bench_execute(&call);
    return call;
}

static void compare(bench *b, const char *name, tac_value (*build)(tac_value))
{
    if (!bench_wanted(b, "half", name))
        return;
    /* Both get the same pixels, which f16 holds exactly and none of which lies at the mean. */
    float *wide = bench_random(COUNT, 1), *got = app_allocate(COUNT, sizeof *got);
    uint16_t *narrow = app_allocate(COUNT, sizeof *narrow);
    for (size_t i = 0; i < COUNT; i++) {
        wide[i] = (floorf(wide[i] * 128) + 128.5F) / 256;
        narrow[i] = tac_f16_from_f32(wide[i]);
    }
    bench_call calls[] = {prepare(build, TAC_F16, narrow), prepare(build, TAC_F32, wide)};
    for (size_t i = 0; i < COUNT; i++)
        got[i] = tac_f32_from_f16(((uint16_t *)calls[0].args[0].data)[i]);

    bench_side sides[] = {
        {.name = "f16", .run = bench_execute, .user = &calls[0]},
        {.name = "f32", .run = bench_execute, .user = &calls[1]},
    };
    sides[0].wrong = bench_error(got, calls[1].args[0].data, COUNT) > 1e-3;
    bench_compare(b, "half", name, sides, 2, 0);

    for (size_t i = 0; i < 2; i++) {
        tac_context_free(calls[i].ctx);
        free(calls[i].args[0].data);
        free(calls[i].args);
    }
    free(narrow);
    free(got);
    free(wide);
}

int main(int argc, char **argv)
{
    bench b = bench_start(argc, argv);
    compare(&b, "elementwise chain, 3840x2160", chain);
    compare(&b, "threshold at the mean, 3840x2160", threshold);
    return b.status;
}
