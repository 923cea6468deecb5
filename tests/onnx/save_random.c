/* onnx_save_random FIRST LAST makes a folder for each seed, with a random graph and its plan as
 * ONNX, inputs, the reference evaluator's outputs, and the error that each output is allowed. */
#include "app/npy.h"
#include "random/trial.h"
#include "support/system.h"

#include <stdlib.h>
#include <string.h>
#include <tactus/io.h>

static void require(bool good, const char *what)
{
    if (good)
        return;
    fprintf(stderr, "onnx_save_random: %s\n", what);
    exit(1);
}

static void save_tensors(const char *folder, const guarded_tensor *tensors, size_t count)
{
    require(make_folder(folder), folder);
    for (size_t k = 0; k < count; k++) {
        const tac_tensor *given = &tensors[k].tensor;
        guarded_tensor packed = guarded_new(given->dtype, given->shape, NULL);
        for (int64_t i = 0; i < tensor_count(given); i++)
            memcpy(tensor_at(&packed.tensor, i), tensor_at(given, i), tac_dtype_size(given->dtype));
        char path[32];
        snprintf(path, sizeof path, "%s/%zu.npy", folder, k);
        FILE *file = fopen(path, "wb");
        require(file, path);
        npy_write(file, packed.tensor);
        require(fclose(file) == 0, path);
        guarded_free(&packed);
    }
}

/* ONNX has no scatter that divides integers; nothing else may be refused. */
static void require_saved(tac_status status, const tac_error *error)
{
    require(status == TAC_OK || strstr(error->message, "cannot divide integers"), error->message);
}

static void save_case(const trial *t)
{
    const random_graph *r = t->r;
    save_tensors("in", t->inputs, r->input_count);
    save_tensors("out", t->expected, r->output_count);
    FILE *errors = fopen("errors.txt", "w");
    require(errors, "errors.txt");
    for (size_t i = 0; i < r->output_count; i++)
        fprintf(errors, "%.9g\n", r->outputs[i].error);
    require(fclose(errors) == 0, "errors.txt");

    tac_error error;
    require_saved(tac_save(r->g, "graph.onnx", &error), &error);
    tac_context *ctx =
        tac_compile(r->g, TAC_OPTIONS(tac_compile_options, .keep_plan = true), &error);
    require(ctx, error.message);
    require_saved(tac_save_plan(ctx, NULL, "plan.onnx", &error), &error);
    tac_context_free(ctx);
}

int main(int argc, char **argv)
{
    require(argc == 3, "give the first seed and the last");
    for (uint64_t seed = strtoull(argv[1], NULL, 10); seed <= strtoull(argv[2], NULL, 10); seed++) {
        random_graph r;
        trial t;
        random_graph_build(&r, seed);
        if (trial_begin(&t, &r, true)) {
            char folder[32];
            snprintf(folder, sizeof folder, "%llu", (unsigned long long)seed);
            require(make_folder(folder) && enter_folder(folder), folder);
            save_case(&t);
            require(enter_folder(".."), folder);
            trial_end(&t);
        }
        tac_graph_free(r.g);
    }
    return 0;
}
