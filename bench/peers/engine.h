/* A library that runs ONNX files, on one thread and at its best settings. */
#ifndef BENCH_PEERS_ENGINE_H
#define BENCH_PEERS_ENGINE_H

#include "support/harness.h"

#include <tactus/io.h>

/* Packed tensors in the model's order. The outputs are f32. */
typedef struct engine_job {
    const char *path;
    const tac_tensor *inputs, *outputs;
    size_t input_count, output_count;
    const tac_dim_binding *sizes; /* What the inputs make of the model's symbolic dimensions. */
    size_t size_count;
} engine_job;

typedef struct engine {
    const char *name;
    /* Loads and compiles. Returns NULL, having said why, if the engine refuses the model. */
    void *(*open)(const engine_job *job);
    void (*run)(void *session); /* Into the job's outputs. */
    void (*close)(void *session);
} engine;

extern const engine onnxruntime_engine, openvino_engine;

#endif
