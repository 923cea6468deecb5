/* The pool of threads behind --threads. */
#ifndef TAC_CLI_THREADS_H
#define TAC_CLI_THREADS_H

#include <tactus/context.h>

tac_parallel cli_start_threads(int count);
/* Takes one that is all zero. */
void cli_stop_threads(tac_parallel threads);

#endif
