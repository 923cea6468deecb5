#include "cli/threads.h"

#include "app/messages.h"

#ifdef CLI_HAS_THREADS
#include <pthreadpool.h>

static void run_on_pool(void *pool, void (*task)(void *job, size_t index), void *job, size_t count)
{
    pthreadpool_parallelize_1d(pool, task, job, count, 0);
}

tac_parallel cli_start_threads(int count)
{
    pthreadpool_t pool = pthreadpool_create((size_t)count);
    if (!pool)
        app_fail("cannot start %d threads", count);
    return (tac_parallel){run_on_pool, pool, (size_t)count};
}

void cli_stop_threads(tac_parallel threads)
{
    if (threads.user)
        pthreadpool_destroy(threads.user);
}

#else
tac_parallel cli_start_threads(int count)
{
    app_fail("cannot start %d threads: this build has the CMake option TACTUS_THREADS=OFF", count);
}

void cli_stop_threads(tac_parallel threads)
{
    (void)threads;
}
#endif
