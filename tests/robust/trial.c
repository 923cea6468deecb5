#include "trial.h"

#include <stdlib.h>

enum { MOST_ARGUMENTS = 64, CALLS = 3 };

tac_graph *build_workload(const workload *chosen, const tac_allocator *allocator)
{
    tac_graph *g = tac_graph_new_with(allocator);
    chosen->build(g, TAC_F32);
    return g;
}

tac_context *compile_workload(const workload *chosen, const tac_graph *g,
                              const tac_allocator *allocator, tac_error *error)
{
    tac_compile_options options = {
        .size = sizeof options, .allocator = *allocator, .keep_plan = true};
    if (chosen->kind == STREAM) {
        options.streaming = true;
        options.time_axis = -1;
        options.prewarm = 20;
    }
    return tac_compile(g, &options, error);
}

static size_t bytes_of(const tac_tensor *tensor)
{
    size_t bytes = tac_dtype_size(tensor->dtype);
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        bytes *= (size_t)tensor->shape.dims[axis];
    return bytes;
}

static uint64_t hash_of_call(tac_context *ctx, const tac_shape *shapes, test_random *random)
{
    tac_tensor args[MOST_ARGUMENTS];
    size_t count = tac_argument_count(ctx);
    for (size_t i = 0; i < count; i++) {
        args[i] = tac_tensor_wrap(NULL, tac_argument_dtype(ctx, i), shapes[i]);
        args[i].data = calloc(bytes_of(&args[i]) + 1, 1);
        if (!args[i].data)
            abort();
        if (args[i].dtype == TAC_F32)
            random_fill(random, args[i].data, bytes_of(&args[i]) / sizeof(float));
    }
    bool ran = tac_execute(ctx, args, count) == TAC_OK;
    uint64_t hash = 1;
    for (size_t i = 0; i < count; i++) {
        for (size_t at = 0, bytes = bytes_of(&args[i]); at < bytes; at++)
            hash = hash * 1000003 + ((const uint8_t *)args[i].data)[at];
        free(args[i].data);
    }
    return ran ? hash : 0;
}

uint64_t hash_of_results(tac_context *ctx)
{
    tac_shape shapes[MOST_ARGUMENTS];
    size_t outputs = tac_output_count(ctx), count = tac_argument_count(ctx);
    if (!ctx || count > MOST_ARGUMENTS)
        return 0;
    for (size_t i = outputs; i < count; i++) {
        shapes[i] = tac_argument_shape(ctx, i);
        for (int axis = 0; axis < shapes[i].rank; axis++)
            tac_dim_range(NULL, shapes[i].dims[axis], NULL, &shapes[i].dims[axis]);
    }

    test_random random = {1};
    uint64_t hash = 1;
    for (int call = 0; call < CALLS; call++) {
        if (tac_output_shapes(ctx, shapes + outputs, count - outputs, shapes, outputs) != TAC_OK)
            return 0;
        uint64_t part = hash_of_call(ctx, shapes, &random);
        if (part == 0)
            return 0;
        hash = hash * 31 + part;
    }
    return hash;
}

typedef struct faulty_heap {
    long first_bad, last_bad, asked, live;
} faulty_heap;

static void *allocate(void *user, size_t bytes)
{
    faulty_heap *heap = user;
    long number = heap->asked++;
    if (number >= heap->first_bad && number <= heap->last_bad)
        return NULL;
    heap->live++;
    return malloc(bytes);
}

static void release(void *user, void *memory)
{
    ((faulty_heap *)user)->live -= memory != NULL;
    free(memory);
}

/* False once the job makes too few allocations for any to fail. */
static bool fail_allocations(const char *name, job *run, const void *subject, faulty_heap heap)
{
    tac_error error = {0};
    tac_status status = run(subject, &(tac_allocator){allocate, release, &heap}, &error);
    bool failed = heap.asked > heap.first_bad;
    if (heap.live != 0 || status != (failed ? TAC_ERR_MEMORY : TAC_OK) ||
        (failed && !error.message[0]))
        fail_msg("%s, failing allocation %ld: %s (%s), with %ld blocks left", name, heap.first_bad,
                 tac_status_text(status), error.message, heap.live);
    return failed;
}

/* With a block for each of a pool's items there are thousands, so the later ones are sampled. */
static long next_to_fail(long number)
{
#ifdef TAC_POOL_SEPARATELY
    return number + 1 + number / 16;
#else
    return number + 1;
#endif
}

void fail_each_allocation(const char *name, job *run, const void *subject)
{
    long number = 0;
    while (fail_allocations(name, run, subject, (faulty_heap){number, number, 0, 0})) {
        fail_allocations(name, run, subject, (faulty_heap){number, INT32_MAX, 0, 0});
        number = next_to_fail(number);
    }
    assert_true(number > 0);
}
