/* onnx_run_cases [--unbound] runs many models in one process. Each line of its input names a folder
 * with model.onnx and in/K.npy. It writes out/K.npy there, and answers with a line: empty, or the
 * refusal. Inputs are bound as needed, unless it is told to bind nothing. */
#include "app/npy.h"
#include "support/system.h"

#include <stdlib.h>
#include <string.h>
#include <tactus/io.h>
#include <tactus/tactus.h>

enum { MOST_FILES = 16 };

static void require(bool good, const char *what)
{
    if (good)
        return;
    fprintf(stderr, "onnx_run_cases: %s\n", what);
    exit(1);
}

static FILE *open_numbered(const char *folder, size_t k, const char *mode)
{
    char path[32];
    snprintf(path, sizeof path, "%s/%zu.npy", folder, k);
    return fopen(path, mode);
}

static size_t read_inputs(tac_input_binding *inputs)
{
    for (size_t count = 0;; count++) {
        FILE *file = open_numbered("in", count, "rb");
        if (!file)
            return count;
        npy_array array;
        require(count < MOST_FILES && !npy_read(file, &array), "an input cannot be read");
        fclose(file);
        inputs[count] = (tac_input_binding){NULL, TAC_BIND_AS_NEEDED, array.tensor};
    }
}

static tac_tensor new_tensor(tac_dtype dtype, tac_shape shape)
{
    size_t bytes = tac_dtype_size(dtype);
    for (int axis = 0; axis < shape.rank; axis++)
        bytes *= (size_t)shape.dims[axis];
    void *data = calloc(bytes + 1, 1);
    require(data, "out of memory");
    tac_tensor tensor = tac_tensor_wrap(NULL, dtype, shape);
    tensor.data = data;
    return tensor;
}

static void write_output(size_t k, tac_tensor tensor)
{
    FILE *file = open_numbered("out", k, "wb");
    require(file, "an output cannot be made");
    npy_write(file, tensor);
    require(fclose(file) == 0, "an output cannot be written");
}

static void execute(const tac_model *model, tac_context *ctx, const tac_input_binding *inputs,
                    size_t input_count, tac_error *error)
{
    tac_model_info info = TAC_INIT(tac_model_info);
    tac_model_query(model, &info);
    size_t outputs = tac_output_count(ctx), count = outputs;
    require(outputs <= MOST_FILES && input_count == info.input_count, "the files do not fit");
    tac_tensor args[2 * MOST_FILES];
    tac_shape shapes[2 * MOST_FILES];
    for (size_t i = 0; i < input_count; i++) {
        if (tac_argument_position(ctx, info.input_names[i]) >= 0) {
            args[count] = inputs[i].tensor;
            shapes[count++] = inputs[i].tensor.shape;
        }
    }
    if (tac_reserve(ctx, shapes + outputs, count - outputs, error) != TAC_OK)
        return;
    if (tac_output_shapes(ctx, shapes + outputs, count - outputs, shapes, outputs) == TAC_OK) {
        for (size_t k = 0; k < outputs; k++)
            args[k] = new_tensor(tac_argument_dtype(ctx, k), shapes[k]);
        bool ran = tac_execute(ctx, args, count) == TAC_OK;
        for (size_t k = 0; k < outputs; k++) {
            args[k].shape = ran ? tac_result_shape(ctx, k) : args[k].shape;
            write_output(k, args[k]);
            free(args[k].data);
        }
    }
    tac_context_error(ctx, error);
}

static void run_case(bool binds)
{
    tac_input_binding inputs[MOST_FILES];
    size_t count = read_inputs(inputs);
    tac_error error = {0};
    tac_model *model = tac_load(
        "model.onnx",
        TAC_OPTIONS(tac_load_options, .inputs = inputs, .input_count = binds ? count : 0), &error);
    tac_context *ctx = model ? tac_compile(tac_model_graph(model), NULL, &error) : NULL;
    if (ctx)
        execute(model, ctx, inputs, count, &error);
    puts(error.status == TAC_OK ? "" : error.message);
    fflush(stdout);
    tac_context_free(ctx);
    tac_model_free(model);
    for (size_t i = 0; i < count; i++)
        free(inputs[i].tensor.data);
}

int main(int argc, char **argv)
{
    bool binds = argc < 2 || strcmp(argv[1], "--unbound") != 0;
    for (char folder[4096]; fgets(folder, sizeof folder, stdin);) {
        folder[strcspn(folder, "\n")] = '\0';
        require(enter_folder(folder), folder);
        run_case(binds);
    }
    return 0;
}
