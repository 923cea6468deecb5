/* Matrix products against OpenBLAS, and a convolution against the FMA peak. */
#include "support/harness.h"

#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>

static const double tolerance = 1e-5;

typedef struct product {
    float *c, *a, *b;
    int size;
} product;

static void multiply_with_openblas(void *user)
{
    const product *p = user;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, p->size, p->size, p->size, 1, p->a,
                p->size, p->b, p->size, 0, p->c, p->size);
}

static void compare_matmul(bench *b, int size)
{
    char name[64];
    snprintf(name, sizeof name, "matmul %dx%dx%d", size, size, size);
    if (!bench_wanted(b, "kernels", name))
        return;
    size_t count = (size_t)size * (size_t)size;
    tac_shape shape = TAC_SHAPE(size, size);
    product p = {bench_random(count, 1), bench_random(count, 2), bench_random(count, 3), size};
    float *out = app_allocate(count, sizeof *out);

    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, shape);
    tac_output("y", tac_matmul(x, tac_constant(g, tac_tensor_wrap(p.b, TAC_F32, shape))));
    tac_tensor args[] = {tac_tensor_wrap(out, TAC_F32, shape),
                         tac_tensor_wrap(p.a, TAC_F32, shape)};
    bench_call call = {bench_compile(g), args, 2};

    bench_execute(&call);
    multiply_with_openblas(&p);
    bench_side sides[] = {
        {.name = "tactus",
         .run = bench_execute,
         .user = &call,
         .wrong = bench_error(out, p.c, count) > tolerance},
        {.name = "OpenBLAS", .run = multiply_with_openblas, .user = &p},
    };
    bench_compare(b, "kernels", name, sides, 2, (double)count * size);

    tac_context_free(call.ctx);
    free(out);
    free(p.a);
    free(p.b);
    free(p.c);
}

static void measure_conv(bench *b, const char *name, tac_layout layout)
{
    enum { CHANNELS = 32, SIDE = 56, COUNT = CHANNELS * SIDE * SIDE, TAPS = CHANNELS * 3 * 3 };
    if (!bench_wanted(b, "kernels", name))
        return;
    tac_shape shape = layout == TAC_CHANNELS_FIRST ? TAC_SHAPE(1, CHANNELS, SIDE, SIDE)
                                                   : TAC_SHAPE(1, SIDE, SIDE, CHANNELS);
    float *in = bench_random(COUNT, 1), *weights = bench_random((size_t)CHANNELS * TAPS, 2);
    float *out = app_allocate(COUNT, sizeof *out), *want = app_allocate(COUNT, sizeof *want);

    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, shape);
    tac_value filter =
        tac_constant(g, tac_tensor_wrap(weights, TAC_F32, TAC_SHAPE(CHANNELS, CHANNELS, 3, 3)));
    tac_conv_options options = TAC_INIT(tac_conv_options);
    options.bias = tac_constant(g, tac_tensor_wrap(weights, TAC_F32, TAC_SHAPE(CHANNELS)));
    options.padding = TAC_PADDING_SAME_UPPER;
    options.layout = layout;
    tac_output("y", tac_relu(tac_conv(x, filter, &options)));

    tac_error error;
    tac_tensor args[] = {tac_tensor_wrap(want, TAC_F32, shape),
                         tac_tensor_wrap(in, TAC_F32, shape)};
    if (tac_evaluate(g, args, 2, &error) != TAC_OK)
        app_fail("%s", error.message);
    args[0].data = out;
    bench_call call = {bench_compile(g), args, 2};
    bench_execute(&call);
    bench_side side = {.name = "tactus", .run = bench_execute, .user = &call};
    side.wrong = bench_error(out, want, COUNT) > tolerance;
    bench_compare(b, "kernels", name, &side, 1, (double)COUNT * TAPS);

    tac_context_free(call.ctx);
    free(want);
    free(out);
    free(weights);
    free(in);
}

int main(int argc, char **argv)
{
    bench b = bench_start(argc, argv);
    openblas_set_num_threads(1);
    fprintf(stderr, "tactus uses %s, and OpenBLAS its %s kernels\n", b.isa,
            openblas_get_corename());
    for (int size = 64; size <= 512; size *= 2)
        compare_matmul(&b, size);
    measure_conv(&b, "conv 3x3 + ReLU, 32 channels, 56x56, NCHW", TAC_CHANNELS_FIRST);
    measure_conv(&b, "conv 3x3 + ReLU, 32 channels, 56x56, NHWC", TAC_CHANNELS_LAST);
    return b.status;
}
