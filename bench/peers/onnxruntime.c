#include "peers/engine.h"

#include <onnxruntime_c_api.h>
#include <stdlib.h>

typedef struct session {
    const OrtApi *api;
    OrtEnv *env;
    OrtSession *ort;
    OrtIoBinding *binding;
} session;

static void require(const session *s, OrtStatus *status)
{
    if (status)
        app_fail("ONNX Runtime: %s", s->api->GetErrorMessage(status));
}

static OrtValue *wrap(const session *s, const tac_tensor *tensor)
{
    OrtMemoryInfo *memory;
    OrtValue *value;
    require(s, s->api->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &memory));
    require(s, s->api->CreateTensorWithDataAsOrtValue(
                   memory, tensor->data,
                   app_element_count(tensor->shape) * tac_dtype_size(tensor->dtype),
                   tensor->shape.dims, (size_t)tensor->shape.rank,
                   tensor->dtype == TAC_I64 ? ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64
                                            : ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
                   &value));
    s->api->ReleaseMemoryInfo(memory);
    return value;
}

static void bind_all(const session *s, const tac_tensor *tensors, size_t count, bool inputs)
{
    const OrtApi *api = s->api;
    OrtAllocator *allocator;
    require(s, api->GetAllocatorWithDefaultOptions(&allocator));
    for (size_t i = 0; i < count; i++) {
        char *name;
        OrtValue *value = wrap(s, &tensors[i]);
        require(s, (inputs ? api->SessionGetInputName
                           : api->SessionGetOutputName)(s->ort, i, allocator, &name));
        require(s, (inputs ? api->BindInput : api->BindOutput)(s->binding, name, value));
        api->ReleaseValue(value);
        allocator->Free(allocator, name);
    }
}

/* tactus is told the inputs' sizes, so ONNX Runtime is too: it then folds shape arithmetic. */
static void fix_sizes(const session *s, OrtSessionOptions *options, const engine_job *job)
{
    for (size_t i = 0; i < job->size_count; i++)
        require(s, s->api->AddFreeDimensionOverrideByName(options, job->sizes[i].name,
                                                          job->sizes[i].dim));
}

static void *open_session(const engine_job *job)
{
    session *s = app_allocate(1, sizeof *s);
    const OrtApi *api = s->api = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    require(s, api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "bench", &s->env));
    require(s, api->DisableTelemetryEvents(s->env));

    OrtSessionOptions *options;
    require(s, api->CreateSessionOptions(&options));
    require(s, api->SetSessionGraphOptimizationLevel(options, ORT_ENABLE_ALL));
    require(s, api->SetIntraOpNumThreads(options, 1));
    require(s, api->SetInterOpNumThreads(options, 1));
    require(s, api->AddSessionConfigEntry(options, "session.set_denormal_as_zero", "1"));
    require(s, api->AddSessionConfigEntry(options, "session.qdqisint8allowed", "1"));
    fix_sizes(s, options, job);
    require(s, api->CreateSession(s->env, job->path, options, &s->ort));
    api->ReleaseSessionOptions(options);

    require(s, api->CreateIoBinding(s->ort, &s->binding));
    bind_all(s, job->inputs, job->input_count, true);
    bind_all(s, job->outputs, job->output_count, false);
    return s;
}

static void run(void *user)
{
    const session *s = user;
    require(s, s->api->RunWithBinding(s->ort, NULL, s->binding));
}

static void close_session(void *user)
{
    session *s = user;
    s->api->ReleaseIoBinding(s->binding);
    s->api->ReleaseSession(s->ort);
    s->api->ReleaseEnv(s->env);
    free(s);
}

const engine onnxruntime_engine = {"ONNX Runtime", open_session, run, close_session};
