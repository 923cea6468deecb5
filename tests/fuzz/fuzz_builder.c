/* Builds a graph with random calls, then compiles and runs it. Nothing may crash or leak, and a
 * context must agree with the reference about shapes. */
#include "fuzz/calls.h"
#include "fuzz/fuzz.h"
#include "support/buffers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The cap on an allocation is what keeps a run short. */
enum { LARGEST_BLOCK = 1 << 19, OPTION_BYTES = 3 };

static void *allocate(void *user, size_t bytes)
{
    (void)user;
    return bytes <= LARGEST_BLOCK ? malloc(bytes) : NULL;
}

static void release(void *user, void *memory)
{
    (void)user;
    free(memory);
}

/* Of exactly the tensor's size, so that AddressSanitizer sees a stray access. */
static bool make_argument(tac_tensor *arg, tac_dtype type, tac_shape sizes)
{
    double bytes = (double)tac_dtype_size(type);
    for (int i = 0; i < sizes.rank; i++)
        bytes *= (double)sizes.dims[i];
    uint8_t *data = bytes <= LARGEST_BLOCK ? malloc((size_t)bytes + (bytes == 0)) : NULL;
    for (size_t i = 0; data && i < (size_t)bytes; i++)
        data[i] = (uint8_t)(i * 37);
    *arg = (tac_tensor){.data = data, .dtype = type, .shape = sizes};
    return data != NULL;
}

static void expect(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "expected that %s\n", what);
        abort();
    }
}

static void run(const tac_graph *g, tac_context *ctx, bool streaming, tac_dim length)
{
    size_t count = tac_argument_count(ctx), outputs = tac_output_count(ctx),
           inputs = count - outputs;
    tac_shape shapes[MOST_OUTPUTS + MOST_INPUTS], wanted[MOST_OUTPUTS];
    for (size_t i = outputs; i < count; i++) {
        shapes[i] = tac_argument_shape(ctx, i);
        for (int k = 0; k < shapes[i].rank; k++)
            shapes[i].dims[k] = shapes[i].dims[k] < 0 ? length : shapes[i].dims[k];
    }
    if (tac_reserve(ctx, shapes + outputs, inputs, NULL) != TAC_OK ||
        tac_output_shapes(ctx, shapes + outputs, inputs, shapes, outputs) != TAC_OK)
        return;
    if (!streaming &&
        tac_evaluate_shapes(g, shapes + outputs, inputs, wanted, outputs, NULL) == TAC_OK)
        for (size_t i = 0; i < outputs; i++)
            expect(memcmp(wanted[i].dims, shapes[i].dims,
                          (size_t)wanted[i].rank * sizeof(tac_dim)) == 0,
                   "the reference gives the same shapes");

    tac_tensor args[MOST_OUTPUTS + MOST_INPUTS];
    bool made = true;
    for (size_t i = 0; i < count; i++)
        made &= make_argument(&args[i], tac_argument_dtype(ctx, i), shapes[i]);
    if (made) {
        execute_in_separate_buffers(ctx, args, count);
        tac_evaluate(g, args, count, NULL);
    }
    for (size_t i = 0; i < count; i++)
        free(args[i].data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < OPTION_BYTES)
        return 0;
    tac_compile_options options = {.size = sizeof options,
                                   .allocator = {allocate, release, NULL},
                                   .streaming = data[0] % 2,
                                   .time_axis = -1,
                                   .disabled_passes = data[1] < 128 ? 0 : data[1] - 128U,
                                   .isa = data[2] % 4 ? NULL : "portable"};
    tac_graph *g = fuzz_build(data + OPTION_BYTES, size - OPTION_BYTES, &options.allocator);

    tac_error error = {0};
    tac_context *ctx = tac_compile(g, &options, &error);
    expect(ctx || (error.status != TAC_OK && error.message[0]), "a refusal says why");
    expect(ctx || !strstr(error.message, "internal error"), error.message);
    const tac_dim lengths[] = {BOUND, 0, 1, 4, BOUND, 3};
    for (size_t i = 0; ctx && i < COUNT(lengths); i++) {
        if (options.streaming && i == COUNT(lengths) - 1)
            tac_stream_end(ctx);
        run(g, ctx, options.streaming, lengths[i]);
    }
    tac_context_free(ctx);
    tac_graph_free(g);
    return 0;
}
