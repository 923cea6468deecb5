/* A library that plays amp captures. bench_amps loads each shared object that the pattern in
 * TACTUS_AMP_ENGINES matches, and takes its `bench_amp_engine`. This header stands alone, so that
 * they can be built elsewhere, in C or C++. */
#ifndef BENCH_PEERS_AMP_ENGINE_H
#define BENCH_PEERS_AMP_ENGINE_H

#include <stddef.h>

typedef struct amp_job {
    const char *path;
    float size;         /* Of a slimmable capture, from 0 to 1. */
    const float *knobs; /* As many as the capture has. They last as long as the session. */
    size_t longest_block;
} amp_job;

typedef struct amp_engine {
    const char *name;
    /* Loads, and prewarms a NAM capture; others start cold. NULL if the engine lacks the model. */
    void *(*open)(const amp_job *job);
    void (*play)(void *session, const float *input, float *output, size_t frames);
    void (*close)(void *session);
} amp_engine;

#ifdef __cplusplus
extern "C" {
#endif
__attribute__((visibility("default"))) extern const amp_engine bench_amp_engine;
#ifdef __cplusplus
}
#endif

#endif
