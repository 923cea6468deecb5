#include "peers/engine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *open_tactus(const engine_job *job)
{
    tac_input_binding bindings[ENGINE_MOST_TENSORS];
    for (size_t i = 0; i < job->input_count; i++)
        bindings[i] = (tac_input_binding){NULL, TAC_BIND_AS_NEEDED, job->inputs[i]};
    tac_error error;
    tac_model *model = tac_load(
        job->path,
        TAC_OPTIONS(tac_load_options, .inputs = bindings, .input_count = job->input_count), &error);
    const tac_compile_options *options =
        TAC_OPTIONS(tac_compile_options, .parallel = job->parallel);
    tac_context *ctx = model ? tac_compile(tac_model_graph(model), options, &error) : NULL;
    if (!ctx) {
        fprintf(stderr, "tactus refuses %s: %s\n", job->path, error.message);
        tac_model_free(model);
        return NULL;
    }

    bench_call *call = app_allocate(1, sizeof *call);
    size_t count = tac_argument_count(ctx);
    *call = (bench_call){ctx, app_allocate(count, sizeof(tac_tensor)), count};
    memcpy(call->args, job->outputs, job->output_count * sizeof(tac_tensor));
    tac_model_info info = TAC_INIT(tac_model_info);
    tac_model_query(model, &info);
    for (size_t i = 0; i < job->input_count; i++) {
        ptrdiff_t position = tac_argument_position(ctx, info.input_names[i]);
        if (position >= 0)
            call->args[position] = job->inputs[i];
    }
    tac_model_free(model);
    return call;
}

static void close_tactus(void *user)
{
    bench_call *call = user;
    tac_context_free(call->ctx);
    free(call->args);
    free(call);
}

const engine tactus_engine = {"tactus", open_tactus, bench_execute, close_tactus};

const engine *const engines[ENGINE_COUNT] = {
    &tactus_engine,
#ifdef BENCH_PEERS
    &onnxruntime_engine,
    &openvino_engine,
#endif
};

tac_plan_info engine_plan(const void *session)
{
    tac_plan_info plan = TAC_INIT(tac_plan_info);
    tac_context_plan(((const bench_call *)session)->ctx, &plan);
    return plan;
}
