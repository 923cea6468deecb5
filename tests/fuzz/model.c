/* A valid model may ask for any amount of memory and arithmetic, so both are rationed. */
#include "fuzz/model.h"

#include "support/buffers.h"
#include "support/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tactus/tactus.h>

enum { MOST_ARGUMENTS = 64, FLEXIBLE_SIZE = 5, MOST_WORK = 1 << 22, MOST_BYTES = 1 << 25 };

static void *allocate_rationed(void *user, size_t bytes)
{
    size_t *left = user;
    if (bytes > *left)
        return NULL;
    *left -= bytes;
    return malloc(bytes);
}

static void release(void *user, void *memory)
{
    (void)user;
    free(memory);
}

static bool is_quick(const tac_context *ctx)
{
    double work = 0;
    tac_step_info step = TAC_INIT(tac_step_info);
    for (size_t i = 0; tac_context_step(ctx, i, &step); i++)
        work += (double)step.multiply_adds + (double)step.bytes;
    return work < MOST_WORK;
}

static tac_shape pick_shape(tac_shape shape)
{
    for (int axis = 0; axis < shape.rank; axis++) {
        tac_dim dim = shape.dims[axis];
        if (!tac_dim_is_fixed(dim))
            shape.dims[axis] = dim == TAC_ANY || dim < TAC_UPTO(FLEXIBLE_SIZE) ? FLEXIBLE_SIZE : 1;
    }
    return shape;
}

/* The elements are the file's own bytes, over and over. NULL data if it would be large. */
static tac_tensor make_argument(tac_dtype dtype, tac_shape shape, const uint8_t *data, size_t size)
{
    double bytes = (double)tac_dtype_size(dtype);
    for (int axis = 0; axis < shape.rank; axis++)
        bytes *= (double)shape.dims[axis];
    uint8_t *memory = bytes < MOST_WORK ? malloc(bytes > 0 ? (size_t)bytes : 1) : NULL;
    for (size_t i = 0; memory && i < (size_t)bytes; i++)
        memory[i] = data[i % size];
    return (tac_tensor){.data = memory, .dtype = dtype, .shape = shape};
}

static bool has_sizes_from_data(const tac_graph *g)
{
    tac_node_info node = TAC_INIT(tac_node_info);
    for (uint32_t id = 1; tac_graph_node(g, id, &node); id++)
        if (strcmp(node.op, "measure") == 0)
            return true;
    return false;
}

/* With `may_misfit`, the data may give sizes that the model does not allow. */
static void run_once(tac_context *ctx, bool may_misfit, const uint8_t *data, size_t size)
{
    size_t count = tac_argument_count(ctx), outputs = tac_output_count(ctx);
    if (count > MOST_ARGUMENTS)
        return;
    tac_shape shapes[MOST_ARGUMENTS];
    for (size_t i = outputs; i < count; i++)
        shapes[i] = pick_shape(tac_argument_shape(ctx, i));
    if (tac_reserve(ctx, shapes + outputs, count - outputs, NULL) != TAC_OK || !is_quick(ctx) ||
        tac_output_shapes(ctx, shapes + outputs, count - outputs, shapes, outputs) != TAC_OK)
        return;

    tac_tensor args[MOST_ARGUMENTS];
    bool complete = true;
    for (size_t i = 0; i < count; i++) {
        args[i] = make_argument(tac_argument_dtype(ctx, i), shapes[i], data, size);
        complete = complete && args[i].data;
    }
    tac_status status = complete ? execute_in_separate_buffers(ctx, args, count) : TAC_OK;
    if (status != TAC_OK && !(may_misfit && (status == TAC_ERR_SHAPE || status == TAC_ERR_LIMIT)))
        abort(); /* These are the arguments that the context asked for. */
    for (size_t i = 0; i < count; i++)
        free(args[i].data);
}

/* Loads `folder` or, if that is NULL, the bytes. */
static void try_model(const char *folder, const uint8_t *data, size_t size)
{
    size_t left = MOST_BYTES;
    tac_allocator allocator = {allocate_rationed, release, &left};
    tac_load_options options = {.size = sizeof options, .allocator = allocator};
    tac_error error;
    tac_model *model =
        folder ? tac_load(folder, &options, &error) : tac_load_memory(data, size, &options, &error);
    tac_context *ctx =
        model ? tac_compile(tac_model_graph(model),
                            TAC_OPTIONS(tac_compile_options, .allocator = allocator), &error)
              : NULL;
    bool may_misfit = ctx && has_sizes_from_data(tac_model_graph(model));
    tac_model_free(model);
    if (ctx)
        run_once(ctx, may_misfit, data, size);
    else if (error.status == TAC_OK || !error.message[0])
        abort(); /* Every refusal says why. */
    tac_context_free(ctx);
}

void fuzz_model_bytes(const uint8_t *data, size_t size)
{
    try_model(NULL, data, size);
}

const uint8_t *fuzz_find_separator(const uint8_t *data, size_t size)
{
    for (size_t at = 0; at + strlen(FUZZ_SEPARATOR) <= size; at++)
        if (data[at] == FUZZ_SEPARATOR[0] &&
            memcmp(data + at, FUZZ_SEPARATOR, strlen(FUZZ_SEPARATOR)) == 0)
            return data + at;
    return NULL;
}

/* Returns how much of the input it has used. */
static size_t write_part(const char *path, const uint8_t *data, size_t size)
{
    const uint8_t *end = fuzz_find_separator(data, size);
    size_t length = end ? (size_t)(end - data) : size;
    FILE *file = open_file(path, "wb");
    if (!file || fwrite(data, 1, length, file) != length || fclose(file) != 0)
        abort();
    return end ? length + strlen(FUZZ_SEPARATOR) : size;
}

void fuzz_model_folder(const uint8_t *data, size_t size, const char *const *names)
{
    char folder[TEST_PATH_BYTES], path[2 * TEST_PATH_BYTES];
    make_scratch_folder(folder);
    for (size_t used = 0; *names; names++) {
        snprintf(path, sizeof path, "%s/%s", folder, *names);
        if (path[strlen(path) - 1] == '/')
            make_folder(path);
        else
            used += write_part(path, data + used, size - used);
    }
    try_model(folder, data, size);
    remove_tree(folder);
}
