/* onnx_save_feedback makes a folder for each of some filters and loops, with the graph as ONNX, an
 * input and the reference's output. It fails if one, read back, compiles to other kernels. */
#include "app/npy.h"
#include "support/system.h"
#include "support/testing.h"

#include <stdlib.h>
#include <string.h>
#include <tactus/io.h>

enum { CHANNELS = 3, FRAMES = 200 };

static const tac_value none;

static tac_value numbers(tac_value x, tac_shape shape, const double *values)
{
    return tac_constant(x.graph, tac_tensor_wrap(values, TAC_F64, shape));
}

static tac_value times(tac_value x, double factor)
{
    return tac_mul(x, tac_scalar(x, factor));
}

static tac_value cascade(tac_value x)
{
    const double rows[] = {1, 2, 1, 2, -1.2, 0.5, 0.5, 0, -0.5, 1, 0.3, 0.6};
    return tac_iir_cascade(x, numbers(x, TAC_SHAPE(2, 6), rows), 1);
}

static tac_value third_order(tac_value x)
{
    const double b[] = {1, 0.5, 0.2, -1, 0, 0.3}, a[] = {2, -1, 0.5, 0.2};
    return tac_iir(x, numbers(x, TAC_SHAPE(CHANNELS, 1, 2), b), numbers(x, TAC_SHAPE(4), a), 1);
}

static tac_value equaliser(tac_value x)
{
    x = tac_biquad(x, TAC_LOW_SHELF, tac_scalar(x, 0.001), none, tac_scalar(x, 6), 1);
    return tac_biquad(x, TAC_NOTCH, tac_scalar(x, 0.1), none, none, 1);
}

static tac_value swept(tac_value x)
{
    return tac_biquad(x, TAC_LOW_PASS, times(tac_sigmoid(x), 0.2), none, none, 1);
}

static tac_value recurrence(tac_value x)
{
    return tac_linear_recurrence(x, tac_sigmoid(x), tac_scalar(x, 2), 1);
}

static tac_value follower(tac_value x)
{
    tac_loop loop = tac_loop_begin(x.graph, tac_dim_of(x, 1));
    tac_value peak = tac_loop_carry(loop, tac_broadcast(tac_scalar(x, 0), TAC_SHAPE(CHANNELS, 1)));
    tac_value next = tac_max(tac_abs(tac_loop_each(loop, x, 1)), times(peak, 0.9));
    tac_loop_update(peak, next);
    return tac_loop_join(loop, next, 1);
}

/* The inner loop scans nothing, and only its last value is read. */
static tac_value nested(tac_value x)
{
    tac_loop outer = tac_loop_begin(x.graph, tac_dim_of(x, 1));
    tac_value frame = tac_loop_each(outer, x, 1);
    tac_value kept = tac_loop_carry(outer, tac_broadcast(tac_scalar(x, 0), tac_shape_of(frame)));
    tac_loop inner = tac_loop_begin(x.graph, 3);
    tac_value guess = tac_loop_carry(inner, kept);
    tac_loop_update(guess, tac_tanh(tac_sub(frame, times(guess, 0.5))));
    tac_value solved = tac_loop_last(inner, guess);
    tac_loop_update(kept, solved);
    return tac_loop_join(outer, solved, 1);
}

static tac_value echo(tac_value x)
{
    return tac_delay(x, tac_add(times(x, 30), tac_scalar(x, 20)), tac_scalar(x, 0.5), 40, 1);
}

static const struct {
    const char *name;
    tac_value (*build)(tac_value x);
} cases[] = {{"cascade", cascade},       {"third_order", third_order},
             {"equaliser", equaliser},   {"swept", swept},
             {"recurrence", recurrence}, {"follower", follower},
             {"nested", nested},         {"echo", echo}};

static void require(bool good, const char *what)
{
    if (good)
        return;
    fprintf(stderr, "onnx_save_feedback: %s\n", what);
    exit(1);
}

static void save_tensor(const char *path, tac_tensor tensor)
{
    FILE *file = fopen(path, "wb");
    require(file, path);
    npy_write(file, tensor);
    require(fclose(file) == 0, path);
}

static void list_kernels(const tac_graph *g, char *text, size_t capacity)
{
    tac_error error;
    tac_context *ctx =
        tac_compile(g, TAC_OPTIONS(tac_compile_options, .streaming = true, .time_axis = 1), &error);
    require(ctx, error.message);
    tac_step_info step = TAC_INIT(tac_step_info);
    for (size_t i = 0, used = 0; used < capacity && tac_context_step(ctx, i, &step); i++)
        used += (size_t)snprintf(text + used, capacity - used, "%s ", step.kernel);
    tac_context_free(ctx);
}

static void save_case(const char *name, tac_value (*build)(tac_value x))
{
    tac_graph *g = tac_graph_new();
    tac_output("y", build(tac_input(g, "x", TAC_F32, TAC_SHAPE(CHANNELS, TAC_ANY))));
    float x[CHANNELS * FRAMES], y[CHANNELS * FRAMES];
    random_fill(&(test_random){1}, x, CHANNELS * FRAMES);
    tac_tensor args[] = {tac_tensor_wrap(y, TAC_F32, TAC_SHAPE(CHANNELS, FRAMES)),
                         tac_tensor_wrap(x, TAC_F32, TAC_SHAPE(CHANNELS, FRAMES))};
    tac_error error;
    require(tac_evaluate(g, args, 2, &error) == TAC_OK, error.message);
    require(tac_save(g, "graph.onnx", &error) == TAC_OK, error.message);
    save_tensor("y.npy", args[0]);
    save_tensor("x.npy", args[1]);

    tac_model *model = tac_load("graph.onnx", NULL, &error);
    require(model, error.message);
    char built[1024] = "", loaded[1024] = "";
    list_kernels(g, built, sizeof built);
    list_kernels(tac_model_graph(model), loaded, sizeof loaded);
    if (strcmp(built, loaded) != 0)
        fprintf(stderr, "built: %s\nloaded: %s\n", built, loaded);
    require(strcmp(built, loaded) == 0, name);
    tac_model_free(model);
    tac_graph_free(g);
}

int main(void)
{
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        require(make_folder(cases[i].name) && enter_folder(cases[i].name), cases[i].name);
        save_case(cases[i].name, cases[i].build);
        require(enter_folder(".."), cases[i].name);
    }
    return 0;
}
