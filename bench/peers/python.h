/* A script of this folder, in a process of its own that times itself. */
#ifndef BENCH_PEERS_PYTHON_H
#define BENCH_PEERS_PYTHON_H

#include "support/harness.h"

#include <sys/types.h>

typedef struct python_peer {
    char *folder;
    pid_t process;
    int socket;
    double best_ns, total_ns;
} python_peer;

/* Returns once the job's result is in the folder. `best_ns` is infinite if the script has failed.
 */
python_peer python_start(const char *script, const char *job, const void *input, size_t bytes);
void python_run(void *user); /* Of a python_peer, as a bench_side. */
float *python_result(const python_peer *peer, size_t count); /* NULL if it is short. */
void python_stop(python_peer *peer);

/* For free. NumPy asks for huge pages for its large arrays, so the peers' buffers have them, and so
 * do these. */
void *python_allocate(size_t bytes);

#endif
