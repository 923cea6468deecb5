/* onnx_save_signals writes a graph for each of these calls as NAME.onnx, and its plan as
 * NAME-plan.onnx. It fails unless the file streams by the same kernels as the graph. */
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tactus/inspect.h>
#include <tactus/io.h>

enum { TAPS = 3000, LIST_BYTES = 1024 };

static tac_value fir(tac_value x)
{
    static float taps[2][TAPS];
    random_fill(&(test_random){1}, taps[0], TAPS);
    random_fill(&(test_random){2}, taps[1], TAPS);
    return tac_fir(x, tac_constant(x.graph, tac_tensor_wrap(taps, TAC_F32, TAC_SHAPE(2, TAPS))),
                   -1);
}

static tac_value phase(tac_value x)
{
    return tac_phase(x, -1);
}

static tac_value oversampled(tac_value x)
{
    return tac_downsample(tac_tanh(tac_upsample(x, 4, -1)), 4, -1);
}

static tac_value noise(tac_value x)
{
    tac_value uniform = tac_uniform_noise(x, -1, 1, 0);
    return tac_add(uniform, tac_normal_noise(x, 3, 2, 0));
}

static void require(bool good, const char *name, const char *what)
{
    if (good)
        return;
    fprintf(stderr, "onnx_save_signals: %s: %s\n", name, what);
    exit(1);
}

static tac_context *compile(const tac_graph *g, const char *name, bool streaming)
{
    tac_compile_options options = {sizeof options, .keep_plan = true, .streaming = streaming,
                                   .time_axis = -1};
    tac_error error;
    tac_context *ctx = tac_compile(g, &options, &error);
    require(ctx, name, error.message);
    return ctx;
}

/* Plays a block, too. */
static void list_kernels(const tac_graph *g, const char *name, char *list, float *out)
{
    tac_context *ctx = compile(g, name, true);
    tac_step_info step = TAC_INIT(tac_step_info);
    for (size_t i = 0, used = 0; tac_context_step(ctx, i, &step) && used < LIST_BYTES; i++)
        used += (size_t)snprintf(list + used, LIST_BYTES - used, "%s ", step.kernel);
    random_fill(&(test_random){3}, out, 200);
    tac_tensor block = tac_tensor_wrap(out, TAC_F32, TAC_SHAPE(1, 2, 100));
    require(tac_execute(ctx, (tac_tensor[]){block, block}, 2) == TAC_OK, name, "it does not run");
    tac_context_free(ctx);
}

static void save(const char *name, tac_value (*build)(tac_value x))
{
    tac_graph *g = tac_graph_new();
    tac_output("y", build(tac_input(g, "x", TAC_F32, TAC_SHAPE(1, 2, TAC_ANY))));
    char path[64];
    tac_error error;
    snprintf(path, sizeof path, "%s-plan.onnx", name);
    tac_context *ctx = compile(g, name, false);
    require(tac_save_plan(ctx, NULL, path, &error) == TAC_OK, name, error.message);
    tac_context_free(ctx);

    snprintf(path, sizeof path, "%s.onnx", name);
    require(tac_save(g, path, &error) == TAC_OK, name, error.message);
    tac_model *model = tac_load(path, NULL, &error);
    require(model, name, error.message);
    char built[LIST_BYTES], loaded[LIST_BYTES];
    float from_built[200], from_loaded[200];
    list_kernels(g, name, built, from_built);
    list_kernels(tac_model_graph(model), name, loaded, from_loaded);
    require(strcmp(built, loaded) == 0, name, "it comes back with other kernels");
    for (size_t i = 0; i < 200; i++)
        require(from_built[i] == from_loaded[i], name, "it comes back with other results");
    tac_model_free(model);
    tac_graph_free(g);
}

int main(void)
{
    save("fir", fir);
    save("oversampled", oversampled);
    save("noise", noise);
    save("phase", phase);
    return 0;
}
