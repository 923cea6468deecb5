#include "app/npy.h"
#include "peers/engine.h"

#include <stdlib.h>
#include <string.h>

void engine_start_job(engine_job *job, const char *path)
{
    *job = (engine_job){.path = path, .unbound = tac_load(path, NULL, NULL)};
}

void engine_find_sizes(engine_job *job)
{
    if (!job->unbound)
        return;
    const tac_graph *g = tac_model_graph(job->unbound);
    tac_port_info port = TAC_INIT(tac_port_info);
    for (size_t i = 0; tac_graph_port(g, TAC_PORT_INPUT, i, &port); i++) {
        for (int axis = 0; axis < port.shape.rank; axis++) {
            tac_dim_info dim = TAC_INIT(tac_dim_info);
            if (tac_graph_dim(g, port.shape.dims[axis], &dim) && dim.name)
                job->sizes[job->size_count++] =
                    (tac_dim_binding){dim.name, job->inputs[i].shape.dims[axis]};
        }
    }
}

void engine_free_job(engine_job *job)
{
    for (size_t i = 0; i < ENGINE_MOST_TENSORS; i++) {
        free(job->inputs[i].data);
        free(job->outputs[i].data);
    }
    free((void *)job->path);
    tac_model_free(job->unbound);
}

bool engine_read_tensor(const char *path, tac_tensor *tensor)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    npy_array array;
    const char *problem = npy_read(file, &array);
    fclose(file);
    if (problem)
        app_fail("%s: %s", path, problem);
    /* Every engine gets memory on a cache line. */
    size_t bytes = app_element_count(array.tensor.shape) * tac_dtype_size(array.tensor.dtype);
    *tensor = array.tensor;
    tensor->data = memcpy(app_allocate(bytes, 1), array.tensor.data, bytes);
    free(array.tensor.data);
    return true;
}

void engine_read_job(engine_job *job, const char *path, const char *folder)
{
    engine_start_job(job, path);
    if (!job->unbound)
        app_fail("tactus cannot load %s", path);
    const tac_graph *g = tac_model_graph(job->unbound);
    tac_port_info port = TAC_INIT(tac_port_info);
    tac_shape inputs[ENGINE_MOST_TENSORS], outputs[ENGINE_MOST_TENSORS];
    for (size_t i = 0; tac_graph_port(g, TAC_PORT_INPUT, i, &port); i++) {
        char *named = app_format("%s/%s.npy", folder, port.name);
        char *numbered = app_format("%s/%zu.npy", folder, i);
        if (i == ENGINE_MOST_TENSORS || !(engine_read_tensor(named, &job->inputs[i]) ||
                                          engine_read_tensor(numbered, &job->inputs[i])))
            app_fail("cannot read %s", named);
        inputs[job->input_count++] = job->inputs[i].shape;
        free(named);
        free(numbered);
    }
    engine_find_sizes(job);

    while (job->output_count < ENGINE_MOST_TENSORS &&
           tac_graph_port(g, TAC_PORT_OUTPUT, job->output_count, &port))
        job->output_count++;
    tac_error error;
    if (tac_evaluate_shapes(g, inputs, job->input_count, outputs, job->output_count, &error))
        app_fail("%s: %s", path, error.message);
    for (size_t i = 0; i < job->output_count && tac_graph_port(g, TAC_PORT_OUTPUT, i, &port); i++) {
        void *room = app_allocate(app_element_count(outputs[i]), tac_dtype_size(port.dtype));
        job->outputs[i] = tac_tensor_wrap(room, port.dtype, outputs[i]);
    }
}
