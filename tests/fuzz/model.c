#include "fuzz/model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <tactus/tactus.h>

enum { MOST_BYTES = 1 << 24, MOST_ELEMENTS = 1 << 14, MOST_NODES = 2000, MOST_PORTS = 32 };
enum { FLEXIBLE_SIZE = 3 };

static void *allocate(void *user, size_t bytes)
{
    (void)user;
    return bytes > MOST_BYTES ? NULL : malloc(bytes);
}

static void release(void *user, void *memory)
{
    (void)user;
    free(memory);
}

static const tac_allocator capped = {allocate, release, NULL};

static double count_of(tac_shape shape)
{
    double count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= shape.dims[axis] < 0 ? FLEXIBLE_SIZE : (double)shape.dims[axis];
    return count;
}

/* A large model is slow by right, which is no finding. */
static bool is_small(const tac_graph *g)
{
    tac_node_info node = TAC_INIT(tac_node_info);
    for (uint32_t id = 1; tac_graph_node(g, id, &node); id++)
        if (id > MOST_NODES || count_of(node.shape) > MOST_ELEMENTS ||
            count_of(tac_node_dims(g, id, "size")) > MOST_ELEMENTS)
            return false;
    return true;
}

static void execute(tac_context *ctx)
{
    size_t count = tac_argument_count(ctx), outputs = tac_output_count(ctx);
    if (count > MOST_PORTS)
        return;
    tac_shape shapes[MOST_PORTS + 1];
    for (size_t i = outputs; i < count; i++) {
        shapes[i] = tac_argument_shape(ctx, i);
        for (int axis = 0; axis < shapes[i].rank; axis++)
            if (shapes[i].dims[axis] < 0)
                shapes[i].dims[axis] = FLEXIBLE_SIZE;
    }
    if (tac_reserve(ctx, shapes + outputs, count - outputs, NULL) != TAC_OK ||
        tac_output_shapes(ctx, shapes + outputs, count - outputs, shapes, outputs) != TAC_OK)
        return;

    tac_tensor args[MOST_PORTS];
    unsigned char *buffers[MOST_PORTS];
    for (size_t i = 0; i < count; i++) {
        tac_dtype dtype = tac_argument_dtype(ctx, i);
        double bytes = count_of(shapes[i]) * (double)tac_dtype_size(dtype);
        unsigned char *data = buffers[i] = bytes < MOST_BYTES ? malloc((size_t)bytes + 1) : NULL;
        for (size_t at = 0; data && at < (size_t)bytes; at++)
            data[at] = (unsigned char)(at * 37 % 67);
        args[i] = tac_tensor_wrap(data, dtype, shapes[i]);
    }
    tac_execute(ctx, args, count);
    for (size_t i = 0; i < count; i++)
        free(buffers[i]);
}

static void run(tac_model *model)
{
    if (model && is_small(tac_model_graph(model))) {
        tac_context *ctx = tac_compile(tac_model_graph(model),
                                       TAC_OPTIONS(tac_compile_options, .allocator = capped), NULL);
        if (ctx)
            execute(ctx);
        tac_context_free(ctx);
    }
    tac_model_free(model);
}

void fuzz_model_bytes(const uint8_t *data, size_t size)
{
    run(tac_load_memory(data, size, TAC_OPTIONS(tac_load_options, .allocator = capped), NULL));
}

/* Returns how much of the input it has used. */
static size_t write_part(const char *path, const uint8_t *data, size_t size)
{
    const uint8_t *end = memmem(data, size, FUZZ_SEPARATOR, strlen(FUZZ_SEPARATOR));
    size_t length = end ? (size_t)(end - data) : size;
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(data, 1, length, file) != length || fclose(file) != 0)
        abort();
    return end ? length + strlen(FUZZ_SEPARATOR) : size;
}

void fuzz_model_folder(const uint8_t *data, size_t size, const char *const *names)
{
    char folder[256], path[512];
    const char *scratch = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/tactus-fuzz-XXXXXX", scratch ? scratch : "/tmp");
    if (!mkdtemp(folder))
        abort();

    size_t count = 0;
    for (size_t used = 0; names[count]; count++) {
        snprintf(path, sizeof path, "%s/%s", folder, names[count]);
        if (path[strlen(path) - 1] == '/')
            mkdir(path, 0700);
        else
            used += write_part(path, data + used, size - used);
    }
    run(tac_load(folder, TAC_OPTIONS(tac_load_options, .allocator = capped), NULL));
    while (count--) {
        snprintf(path, sizeof path, "%s/%s", folder, names[count]);
        remove(path);
    }
    remove(folder);
}
