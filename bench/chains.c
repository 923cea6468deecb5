/* How loading and compiling grow with the length of an ONNX model. */
#include "support/harness.h"

#include <math.h>
#include <stdlib.h>
#include <tactus/io.h>
#include <unistd.h>

enum { WIDTH = 8, SHORT = 2000, LONG = 20000, REPEATS = 5 };

/* Each adds two nodes. */
static tac_value elementwise(tac_value x, int link)
{
    return tac_tanh(tac_add(x, tac_scalar(x, link)));
}

static tac_value products(tac_value x, int link)
{
    float *weights = bench_random(WIDTH * WIDTH, (unsigned short)link);
    tac_tensor matrix = tac_tensor_wrap(weights, TAC_F32, TAC_SHAPE(WIDTH, WIDTH));
    x = tac_relu(tac_matmul(x, tac_constant(x.graph, matrix)));
    free(weights);
    return x;
}

static tac_value moves(tac_value x, int link)
{
    return tac_softmax(tac_transpose(x, TAC_ALL_AXES), link % 2);
}

typedef struct timing {
    double load_ns, compile_ns;
} timing;

static void save_chain(const char *path, tac_value (*add_link)(tac_value, int), int nodes)
{
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(WIDTH, WIDTH));
    for (int link = 0; link < nodes / 2; link++)
        x = add_link(x, link);
    tac_output("y", x);
    tac_error error;
    if (tac_save(g, path, &error) != TAC_OK)
        app_fail("%s", error.message);
    tac_graph_free(g);
}

/* In CPU time: a long chain is interrupted more often, which a wall clock would show as growth. */
static timing time_chain(tac_value (*add_link)(tac_value, int), int nodes)
{
    char path[] = "/tmp/tactus-chain-XXXXXX.onnx";
    int file = mkstemps(path, sizeof ".onnx" - 1);
    if (file < 0 || close(file) != 0)
        app_fail("cannot make %s", path);
    save_chain(path, add_link, nodes);

    timing best = {INFINITY, INFINITY};
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        tac_error error;
        double start = app_cpu_ns();
        tac_model *model = tac_load(path, NULL, &error);
        double loaded = app_cpu_ns();
        tac_context *ctx = model ? tac_compile(tac_model_graph(model), NULL, &error) : NULL;
        best = (timing){fmin(best.load_ns, loaded - start),
                        fmin(best.compile_ns, app_cpu_ns() - loaded)};
        if (!ctx)
            app_fail("%s", error.message);
        tac_context_free(ctx);
        tac_model_free(model);
    }
    unlink(path);
    return best;
}

static void compare(const bench *b, const char *name, tac_value (*add_link)(tac_value, int))
{
    if (!bench_wanted(b, "chains", name))
        return;
    timing small = time_chain(add_link, SHORT), large = time_chain(add_link, LONG);
    bench_row row = {.table = "chains", .name = name};
    bench_time_cell(&row, "load 2,000 nodes", small.load_ns);
    bench_time_cell(&row, "compile them", small.compile_ns);
    bench_time_cell(&row, "load 20,000", large.load_ns);
    bench_time_cell(&row, "compile those", large.compile_ns);
    bench_cell(&row, "growth", "%.1fx",
               (large.load_ns + large.compile_ns) / (small.load_ns + small.compile_ns));
    bench_report(b, &row);
}

int main(int argc, char **argv)
{
    bench b = bench_start(argc, argv);
    compare(&b, "add and tanh", elementwise);
    compare(&b, "matmul and relu", products);
    compare(&b, "transpose and softmax", moves);
    return b.status;
}
