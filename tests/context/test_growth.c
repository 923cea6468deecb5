/* Memory and work grow no faster than the job. */
#include "rt/context.h"
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>

enum { LARGE = 1 << 20, PAINT = 0x5a };

/* Follows the blocks of LARGE bytes or more. Each is painted, to show whether it has been used. */
typedef struct large_heap {
    unsigned char *newest;
    size_t newest_bytes;
    int made, most_in_use;
    bool full;
    void *older;
} large_heap;

static void *allocate_painted(void *user, size_t bytes)
{
    large_heap *heap = user;
    if (bytes < LARGE)
        return malloc(bytes);
    if (heap->full)
        return NULL;
    heap->made++;
    heap->older = heap->newest;
    heap->newest = malloc(bytes);
    heap->newest_bytes = bytes;
    return heap->newest ? memset(heap->newest, PAINT, bytes) : NULL;
}

static void release_painted(void *user, void *memory)
{
    large_heap *heap = user;
    if (memory && memory == heap->older) {
        heap->most_in_use = 1 + (heap->newest[heap->newest_bytes / 2] != PAINT);
        heap->older = NULL;
    }
    free(memory);
}

/* Two running totals along a row, with the first in the arena; `gain` needs no arena. */
static tac_context *compile_totals(large_heap *heap)
{
    tac_graph *g = tac_graph_new();
    tac_value x = tac_input(g, "x", TAC_F32, TAC_SHAPE(TAC_ANY));
    tac_output("y", tac_cumulative_sum(tac_cumulative_sum(x, 0, NULL), 0, NULL));
    tac_output("louder", tac_exp(tac_input(g, "gain", TAC_F32, TAC_SHAPE(TAC_ANY))));
    tac_allocator allocator = {allocate_painted, release_painted, heap};
    tac_context *ctx =
        tac_compile(g, TAC_OPTIONS(tac_compile_options, .allocator = allocator), NULL);
    tac_graph_free(g);
    return ctx;
}

static tac_status reserve(tac_context *ctx, tac_dim length, tac_dim gains)
{
    return tac_reserve(ctx, (tac_shape[]){TAC_SHAPE(length), TAC_SHAPE(gains)}, 2, NULL);
}

static void assert_runs(tac_context *ctx)
{
    float x[] = {1, 2, 3}, y[3] = {0}, gain = 0, louder = 0;
    tac_tensor args[] = {
        tac_tensor_wrap(y, TAC_F32, TAC_SHAPE(3)), tac_tensor_wrap(&louder, TAC_F32, TAC_SHAPE(1)),
        tac_tensor_wrap(x, TAC_F32, TAC_SHAPE(3)), tac_tensor_wrap(&gain, TAC_F32, TAC_SHAPE(1))};
    assert_int_equal(tac_execute(ctx, args, 4), TAC_OK);
    assert_true(y[2] == 10 && louder == 1);
}

static void an_arena_that_is_large_enough_is_kept(void **state)
{
    (void)state;
    large_heap heap = {0};
    tac_context *ctx = compile_totals(&heap);
    assert_int_equal(reserve(ctx, LARGE, 1), TAC_OK);
    assert_int_equal(reserve(ctx, LARGE, 1), TAC_OK);
    assert_int_equal(reserve(ctx, 10, 1), TAC_OK);
    assert_int_equal(reserve(ctx, 10, 1000), TAC_OK);
    assert_int_equal(heap.made, 1);
    assert_runs(ctx);
    tac_context_free(ctx);
}

static void a_larger_arena_is_untouched_until_the_old_has_gone(void **state)
{
    (void)state;
    large_heap heap = {0};
    tac_context *ctx = compile_totals(&heap);
    assert_int_equal(reserve(ctx, LARGE, 1), TAC_OK);
    heap.full = true;
    assert_int_equal(reserve(ctx, LARGE + 1000, 1), TAC_ERR_MEMORY);
    assert_runs(ctx);

    heap.full = false;
    assert_int_equal(reserve(ctx, LARGE + 1000, 1), TAC_OK);
    assert_true(heap.made == 2 && heap.most_in_use == 1);
    assert_int_equal(heap.newest[heap.newest_bytes / 2], 0);
    assert_runs(ctx);
    tac_context_free(ctx);
}

/* Each of `channels` outputs is the negative of its own input. */
static tac_context *compile_channels(size_t channels, tac_shape shape)
{
    tac_graph *g = tac_graph_new();
    for (size_t i = 0; i < channels; i++) {
        char name[32];
        snprintf(name, sizeof name, "x%zu", i);
        tac_value x = tac_input(g, name, TAC_F32, shape);
        name[0] = 'y';
        tac_output(name, tac_neg(x));
    }
    tac_context *ctx = tac_compile(g, NULL, NULL);
    tac_graph_free(g);
    assert_non_null(ctx);
    return ctx;
}

static tac_tensor strided(float *data, tac_dim frames, int64_t stride)
{
    tac_tensor tensor = tac_tensor_wrap(data, TAC_F32, TAC_SHAPE(frames));
    tensor.has_strides = true;
    tensor.strides[0] = stride;
    return tensor;
}

static size_t pairs;

static tac_status count_pair(tac_context *ctx, size_t output, size_t other) TAC_RT
{
    (void)ctx;
    pairs += output < other;
    return TAC_OK;
}

static size_t pairs_compared(tac_context *ctx, const tac_tensor *args)
{
    assert_int_equal(tac_execute(ctx, args, tac_argument_count(ctx)), TAC_OK);
    pairs = 0;
    tac_visit_neighbours(ctx, count_pair);
    return pairs;
}

static void only_arguments_that_share_memory_are_compared(void **state)
{
    (void)state;
    enum { CHANNELS = 500, FRAMES = 4 };
    static float in[CHANNELS * FRAMES], out[CHANNELS * FRAMES];
    static tac_tensor args[2 * CHANNELS];
    tac_context *ctx = compile_channels(CHANNELS, TAC_SHAPE(FRAMES));
    for (int interleaved = 0; interleaved < 2; interleaved++) {
        size_t apart = interleaved ? 1 : FRAMES;
        int64_t stride = interleaved ? CHANNELS : 1;
        for (size_t i = 0; i < CHANNELS; i++) {
            size_t shuffled = i * 77 % CHANNELS;
            args[i] = strided(out + shuffled * apart, FRAMES, stride);
            args[CHANNELS + i] = strided(in + shuffled * apart, FRAMES, stride);
        }
        assert_int_equal(pairs_compared(ctx, args), 0);

        for (size_t i = 0; i < CHANNELS; i++)
            args[CHANNELS + i].data = in;
        assert_int_equal(pairs_compared(ctx, args), 0);

        for (size_t i = 0; i < CHANNELS; i++)
            args[CHANNELS + i].data = args[i].data;
        assert_int_equal(pairs_compared(ctx, args), CHANNELS);
    }
    tac_context_free(ctx);
}

enum { CROWD = 12, CROWD_FRAMES = 3 };
static bool visited[CROWD][2 * CROWD];

static tac_status note_pair(tac_context *ctx, size_t output, size_t other) TAC_RT
{
    (void)ctx;
    visited[output][other] = true;
    return TAC_OK;
}

static bool share_an_element(const tac_tensor *a, const tac_tensor *b)
{
    for (int64_t i = 0; i < CROWD_FRAMES; i++)
        for (int64_t j = 0; j < CROWD_FRAMES; j++)
            if ((float *)a->data + i * a->strides[0] == (float *)b->data + j * b->strides[0])
                return true;
    return false;
}

static void no_shared_element_is_missed(void **state)
{
    (void)state;
    static const int64_t strides[] = {16, 16, 16, -16, 32, 1, -1, 7};
    static float memory[512];
    test_random random = {1};
    tac_context *ctx = compile_channels(CROWD, TAC_SHAPE(CROWD_FRAMES));
    for (int trial = 0; trial < 500; trial++) {
        tac_tensor args[2 * CROWD];
        for (size_t i = 0; i < TAC_COUNT(args); i++)
            args[i] = strided(memory + random_between(&random, 64, 100 + trial / 2), CROWD_FRAMES,
                              strides[random_between(&random, 0, 7)]);
        tac_status status = tac_execute(ctx, args, TAC_COUNT(args));
        memset(visited, 0, sizeof visited);
        tac_visit_neighbours(ctx, note_pair);
        for (size_t output = 0; output < CROWD; output++)
            for (size_t other = output + 1; other < TAC_COUNT(args); other++)
                if (share_an_element(&args[output], &args[other]))
                    assert_true(visited[output][other] &&
                                (other >= CROWD || status == TAC_ERR_OVERLAP));
    }
    tac_context_free(ctx);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_arena_that_is_large_enough_is_kept),
        cmocka_unit_test(a_larger_arena_is_untouched_until_the_old_has_gone),
        cmocka_unit_test(only_arguments_that_share_memory_are_compared),
        cmocka_unit_test(no_shared_element_is_missed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
