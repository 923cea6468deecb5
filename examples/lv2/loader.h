/* The model player's slow side, which the worker and the host's save and restore share. Each call
 * takes a lock, so none is for the audio thread. */
#ifndef EXAMPLES_LV2_LOADER_H
#define EXAMPLES_LV2_LOADER_H

#include <pthread.h>
#include <tactus/audio.h>

typedef enum file_kind { MODEL_FILE, IR_FILE, FILE_KINDS } file_kind;

enum { PATH_BYTES = 4096 };

/* The files to play, and the size to run the model at. An empty path is no file. */
typedef struct choice {
    float size;
    uint32_t restores; /* How many came before it. Each outdates all earlier choices. */
    bool one_knob;     /* Once it plays: the model's knobs are the elements of one input. */
    char paths[FILE_KINDS][PATH_BYTES];
} choice;

typedef struct loader {
    pthread_mutex_t lock;
    tac_processor *processor;
    choice chosen;
    unsigned left_out; /* A mask of the chosen files that a restore could not play. */
    bool slimmable;
} loader;

/* On failure, what was playing plays on. After more `restores` than these it does nothing. */
bool loader_open(loader *self, file_kind kind, const char *path, float size, uint32_t restores,
                 tac_error *error);
bool loader_resize(loader *self, float size, tac_error *error);

/* On failure it plays what it can, but the choice stands, so that the next save still has it. */
bool loader_restore(loader *self, const choice *wanted, tac_error *error);

/* Frees the models that have faded out. */
void loader_collect(loader *self);
choice loader_choice(loader *self);

#endif
