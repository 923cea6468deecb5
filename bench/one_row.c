/* One row times a matrix of 4-bit weights, as in each step of a decoder: against a plain read of as
 * many bytes, against f32 weights, and against the peers on the same model saved as ONNX. */
#include "peers/engine.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK = 32 };

typedef struct reading {
    const char *bytes;
    size_t count;
} reading;

/* The C library's search is as quick a way as any to read memory. */
static void read_all(void *user)
{
    const reading *r = user;
    if (memchr(r->bytes, 0, r->count))
        app_fail("the plain read ended early");
}

static tac_value random_constant(tac_graph *g, tac_shape shape, unsigned short seed)
{
    float *values = bench_random(app_element_count(shape), seed);
    tac_value constant = tac_constant(g, tac_tensor_wrap(values, TAC_F32, shape));
    free(values);
    return constant;
}

static tac_value random_nibbles(tac_graph *g, tac_shape shape)
{
    size_t count = app_element_count(shape);
    int8_t *codes = app_allocate(count, 1);
    unsigned short state[3] = {1, 2, 3};
    for (size_t i = 0; i < count; i++)
        codes[i] = (int8_t)(nrand48(state) % 16 - 8);
    tac_value constant = tac_constant(g, tac_tensor_wrap(codes, TAC_I8, shape));
    free(codes);
    return constant;
}

/* Saves the model, and gives the same with its weights as f32. */
static tac_context *make_models(const char *path, int64_t depth, int64_t channels)
{
    tac_graph *g = tac_graph_new(), *wide = tac_graph_new();
    tac_value scale = random_constant(g, TAC_SHAPE(depth / BLOCK, channels), 1);
    tac_value weights =
        tac_dequantize(random_nibbles(g, TAC_SHAPE(depth, channels)), scale, (tac_value){0});
    tac_output("y", tac_matmul(tac_input(g, "x", TAC_F32, TAC_SHAPE(1, depth)), weights));
    tac_error error = {.message = "the weights do not fold"};
    tac_tensor floats;
    if (tac_save(g, path, &error) != TAC_OK || !tac_known_data(weights, &floats))
        app_fail("%s", error.message);
    tac_output("y", tac_matmul(tac_input(wide, "x", TAC_F32, TAC_SHAPE(1, depth)),
                               tac_constant_borrowed(wide, floats)));
    tac_context *ctx = bench_compile(wide);
    tac_graph_free(g);
    return ctx;
}

static void report(bench *b, const char *name, const bench_side *sides, size_t count, size_t bytes)
{
    bench_row row = {.table = "one_row", .name = name};
    bench_cell(&row, "weights", "%.1f MiB", (double)bytes / (1 << 20));
    for (size_t i = 0; i < count; i++) {
        if (sides[i].wrong)
            bench_cell(&row, sides[i].name, "wrong output");
        else
            bench_time_cell(&row, sides[i].name, b->json ? sides[i].median_ns : sides[i].best_ns);
    }
    bench_report(b, &row);
    b->status |= sides->wrong;
}

static void measure(bench *b, const char *path, int64_t depth, int64_t channels)
{
    char name[48];
    snprintf(name, sizeof name, "%d x %d", (int)depth, (int)channels);
    if (!bench_wanted(b, "one_row", name))
        return;
    float *x = bench_random((size_t)depth, 2), *got = bench_random((size_t)channels, 3),
          *want = bench_random((size_t)channels, 4);
    engine_job job = {path,
                      {tac_tensor_wrap(x, TAC_F32, TAC_SHAPE(1, depth))},
                      {tac_tensor_wrap(got, TAC_F32, TAC_SHAPE(1, channels))},
                      .input_count = 1,
                      .output_count = 1};
    tac_tensor args[] = {tac_tensor_wrap(want, TAC_F32, TAC_SHAPE(1, channels)), job.inputs[0]};
    bench_call wide = {make_models(path, depth, channels), args, 2};
    bench_execute(&wide);

    bench_side sides[ENGINE_COUNT + 2];
    for (size_t i = 0; i < ENGINE_COUNT; i++) {
        sides[i] = (bench_side){engines[i]->name, engines[i]->run, .user = engines[i]->open(&job)};
        if (!sides[i].user)
            app_fail("%s refuses the product", sides[i].name);
        memset(got, 0xff, (size_t)channels * sizeof *got);
        sides[i].run(sides[i].user);
        /* The peers round the row to 8 bits. */
        sides[i].wrong = bench_error(got, want, (size_t)channels) > (i == 0 ? 1e-5 : 2e-2);
    }
    size_t bytes = engine_plan(sides->user).weight_bytes;
    reading plain = {memset(app_allocate(bytes, 1), 1, bytes), bytes};
    sides[ENGINE_COUNT] = (bench_side){"a plain read", read_all, .user = &plain};
    sides[ENGINE_COUNT + 1] = (bench_side){"f32 in tactus", bench_execute, .user = &wide};
    bench shared_out = *b;
    shared_out.seconds /= ENGINE_COUNT + 2;
    bench_time(&shared_out, sides, ENGINE_COUNT + 2);
    report(b, name, sides, ENGINE_COUNT + 2, bytes);

    for (size_t i = 0; i < ENGINE_COUNT; i++)
        engines[i]->close(sides[i].user);
    tac_context_free(wide.ctx);
    free((void *)plain.bytes);
    free(x);
    free(got);
    free(want);
}

int main(int argc, char **argv)
{
    bench b = bench_start(argc, argv);
    char folder[] = "/tmp/tactus-bench-XXXXXX";
    if (!mkdtemp(folder))
        app_fail("cannot make %s", folder);
    char *path = app_format("%s/product.onnx", folder);
    measure(&b, path, 384, 1536);
    measure(&b, path, 2048, 8192);
    measure(&b, path, 4096, 32000);
    remove(path);
    rmdir(folder);
    free(path);
    return b.status;
}
