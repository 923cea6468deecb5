/* A library that runs ONNX files, on one thread and at its best settings. */
#ifndef BENCH_PEERS_ENGINE_H
#define BENCH_PEERS_ENGINE_H

#include "support/harness.h"

#include <tactus/io.h>

enum { ENGINE_MOST_TENSORS = 32 };

/* Packed tensors in the model's order. The peers give only f32. */
typedef struct engine_job {
    const char *path;
    tac_tensor inputs[ENGINE_MOST_TENSORS], outputs[ENGINE_MOST_TENSORS];
    size_t input_count, output_count;
    /* What the inputs make of the model's symbolic dimensions. */
    tac_dim_binding sizes[ENGINE_MOST_TENSORS * TAC_MAX_RANK];
    size_t size_count;
    tac_model *unbound;    /* Holds their names. NULL if it loads only once its inputs are bound. */
    tac_parallel parallel; /* For tactus alone. */
} engine_job;

/* Such a job owns its path and its tensors. Once it has its inputs, find its sizes. */
void engine_start_job(engine_job *job, const char *path);
void engine_find_sizes(engine_job *job);
void engine_free_job(engine_job *job);
/* All of that, and room for the outputs. Inputs lie in the folder by name, or else by number. */
void engine_read_job(engine_job *job, const char *path, const char *folder);
/* False if there is no such .npy file. */
bool engine_read_tensor(const char *path, tac_tensor *tensor);

typedef struct engine {
    const char *name;
    /* Loads and compiles. Returns NULL, having said why, if the engine refuses the model. */
    void *(*open)(const engine_job *job);
    void (*run)(void *session); /* Into the job's outputs. */
    void (*close)(void *session);
} engine;

extern const engine tactus_engine, onnxruntime_engine, openvino_engine;

#ifdef BENCH_PEERS
enum { ENGINE_COUNT = 3 };
#else
enum { ENGINE_COUNT = 1 };
#endif
/* tactus comes first. */
extern const engine *const engines[ENGINE_COUNT];

/* Of a session of tactus, which is a bench_call. */
tac_plan_info engine_plan(const void *session);

#endif
