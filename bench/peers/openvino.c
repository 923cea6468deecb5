#include "peers/engine.h"

#include <openvino/c/openvino.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct session {
    ov_core_t *core;
    ov_model_t *model;
    ov_compiled_model_t *compiled;
    ov_infer_request_t *request;
} session;

static bool fix_input_shapes(ov_model_t *model, const engine_job *job)
{
    size_t *indices = app_allocate(job->input_count, sizeof *indices);
    ov_partial_shape_t *shapes = app_allocate(job->input_count, sizeof *shapes);
    size_t count = 0;
    for (size_t i = 0; i < job->input_count; i++) {
        const tac_shape *shape = &job->inputs[i].shape;
        if (shape->rank > 0 &&
            ov_partial_shape_create_static(shape->rank, shape->dims, &shapes[count]) == OK)
            indices[count++] = i;
    }
    bool ok = ov_model_reshape_by_port_indexes(model, indices, shapes, count) == OK;
    for (size_t i = 0; i < count; i++)
        ov_partial_shape_free(&shapes[i]);
    free(shapes);
    free(indices);
    return ok;
}

static bool bind_all(ov_infer_request_t *request, const tac_tensor *tensors, size_t count,
                     ov_status_e (*set)(ov_infer_request_t *, size_t, const ov_tensor_t *))
{
    for (size_t i = 0; i < count; i++) {
        tac_shape shape = tensors[i].shape;
        ov_tensor_t *tensor;
        if (ov_tensor_create_from_host_ptr(tensors[i].dtype == TAC_I64 ? I64 : F32,
                                           (ov_shape_t){shape.rank, shape.dims}, tensors[i].data,
                                           &tensor) != OK)
            return false;
        ov_status_e status = set(request, i, tensor);
        ov_tensor_free(tensor);
        if (status != OK)
            return false;
    }
    return true;
}

static void close_session(void *user)
{
    session *s = user;
    ov_infer_request_free(s->request);
    ov_compiled_model_free(s->compiled);
    ov_model_free(s->model);
    ov_core_free(s->core);
    free(s);
}

static void *open_session(const engine_job *job)
{
    session *s = app_allocate(1, sizeof *s);
    if (ov_core_create(&s->core) == OK &&
        ov_core_read_model(s->core, job->path, NULL, &s->model) == OK &&
        fix_input_shapes(s->model, job) &&
        ov_core_compile_model(s->core, s->model, "CPU", 8, &s->compiled,
                              ov_property_key_hint_performance_mode, "LATENCY",
                              ov_property_key_inference_num_threads, "1",
                              ov_property_key_hint_enable_cpu_pinning, "NO",
                              ov_property_key_hint_inference_precision, "f32") == OK &&
        ov_compiled_model_create_infer_request(s->compiled, &s->request) == OK &&
        bind_all(s->request, job->inputs, job->input_count,
                 ov_infer_request_set_input_tensor_by_index) &&
        bind_all(s->request, job->outputs, job->output_count,
                 ov_infer_request_set_output_tensor_by_index) &&
        ov_infer_request_infer(s->request) == OK)
        return s;

    fprintf(stderr, "OpenVINO refuses %s: %.300s\n", job->path, ov_get_last_err_msg());
    close_session(s);
    return NULL;
}

static void run(void *user)
{
    if (ov_infer_request_infer(((session *)user)->request) != OK)
        app_fail("OpenVINO: %s", ov_get_last_err_msg());
}

const engine openvino_engine = {"OpenVINO", open_session, run, close_session};
