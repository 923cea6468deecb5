/* Vision models on two threads of pthreadpool against one. Times are the best of many. */
#include "support/harness.h"

#include <pthreadpool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tactus/io.h>

static void run_on_pool(void *pool, void (*task)(void *job, size_t index), void *job, size_t count)
{
    pthreadpool_parallelize_1d(pool, task, job, count, 0);
}

static bench_call prepare(const tac_model *model, tac_parallel parallel, tac_tensor input)
{
    tac_error error;
    tac_context *ctx = tac_compile(tac_model_graph(model),
                                   TAC_OPTIONS(tac_compile_options, .parallel = parallel), &error);
    if (!ctx)
        app_fail("%s", error.message);
    size_t outputs = tac_output_count(ctx);
    bench_call call = {ctx, app_allocate(outputs + 1, sizeof(tac_tensor)), outputs + 1};
    for (size_t i = 0; i < outputs; i++) {
        tac_shape shape = tac_argument_shape(ctx, i);
        call.args[i] =
            tac_tensor_wrap(app_allocate(app_element_count(shape), sizeof(float)), TAC_F32, shape);
    }
    call.args[outputs] = input;
    return call;
}

static void compare(bench *b, const char *name, tac_shape shape)
{
    if (!bench_wanted(b, "threads", name))
        return;
    char *path = app_format("%s/models/%s/model.onnx", b->data, name);
    tac_tensor input = tac_tensor_wrap(bench_random(app_element_count(shape), 1), TAC_F32, shape);
    tac_input_binding binding = {NULL, TAC_BIND_SHAPE, input};
    tac_error error;
    tac_model *model =
        tac_load(path, TAC_OPTIONS(tac_load_options, .inputs = &binding, .input_count = 1), &error);
    free(path);
    if (!model) {
        fprintf(stderr, "skipped: %s\n", error.message);
        free(input.data);
        return;
    }

    pthreadpool_t pool = pthreadpool_create(2);
    bench_call calls[] = {prepare(model, (tac_parallel){0}, input),
                          prepare(model, (tac_parallel){run_on_pool, pool, 2}, input)};
    bench_side sides[] = {{.run = bench_execute, .user = &calls[0]},
                          {.run = bench_execute, .user = &calls[1]}};
    bench_time(b, sides, 2);

    bool same = true;
    for (size_t i = 0; i + 1 < calls[0].count; i++) {
        size_t bytes = app_element_count(calls[0].args[i].shape) * sizeof(float);
        same &= memcmp(calls[0].args[i].data, calls[1].args[i].data, bytes) == 0;
        free(calls[0].args[i].data);
        free(calls[1].args[i].data);
    }
    b->status |= !same;
    bench_row row = {.table = "threads", .name = name};
    bench_time_cell(&row, "one thread", sides[0].best_ns);
    bench_time_cell(&row, "two threads", sides[1].best_ns);
    bench_cell(&row, "ratio", "%.2fx", sides[0].best_ns / sides[1].best_ns);
    bench_cell(&row, "same bits", "%s", same ? "yes" : "no");
    bench_report(b, &row);

    for (int i = 0; i < 2; i++) {
        tac_context_free(calls[i].ctx);
        free(calls[i].args);
    }
    pthreadpool_destroy(pool);
    tac_model_free(model);
    free(input.data);
}

int main(int argc, char **argv)
{
    bench b = bench_start(argc, argv);
    compare(&b, "espcn", TAC_SHAPE(1, 1, 224, 224));
    compare(&b, "yunet", TAC_SHAPE(1, 3, 320, 320));
    return b.status;
}
