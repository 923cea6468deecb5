/* The model player's slow side, which the worker and the host's save and restore share. Each call
 * takes a lock, so none is for the audio thread. */
#ifndef EXAMPLES_LV2_LOADER_H
#define EXAMPLES_LV2_LOADER_H

#include <pthread.h>
#include <tactus/audio.h>

/* A model file and the size to run it at. An empty path is no model. */
typedef struct choice {
    float size;
    uint32_t restores; /* How many came before it. Each outdates all earlier choices. */
    char path[4096];
} choice;

typedef struct loader {
    pthread_mutex_t lock;
    tac_processor *processor;
    choice chosen;
    bool slimmable;
} loader;

/* On failure, the model that was playing plays on. A choice that is outdated does nothing. */
bool loader_open(loader *self, const choice *wanted, tac_error *error);
bool loader_resize(loader *self, float size, tac_error *error);

/* On failure no model plays, but the choice stands, so that the next save still has it. */
bool loader_restore(loader *self, const choice *wanted, tac_error *error);

/* Frees the models that have faded out. */
void loader_collect(loader *self);
choice loader_choice(loader *self);

#endif
