#include "support/threads.h"

#include <stdlib.h>

#ifdef _WIN32
#include <windows.h>

struct test_thread {
    void *(*run)(void *user);
    void *user;
    HANDLE handle;
};

static DWORD WINAPI begin(void *argument)
{
    const test_thread *thread = argument;
    thread->run(thread->user);
    return 0;
}

test_thread *test_thread_start(void *(*run)(void *user), void *user)
{
    test_thread *thread = malloc(sizeof *thread);
    if (!thread)
        abort();
    *thread = (test_thread){.run = run, .user = user};
    thread->handle = CreateThread(NULL, 0, begin, thread, 0, NULL);
    if (!thread->handle)
        abort();
    return thread;
}

void test_thread_join(test_thread *thread)
{
    if (WaitForSingleObject(thread->handle, INFINITE) != WAIT_OBJECT_0)
        abort();
    CloseHandle(thread->handle);
    free(thread);
}

void test_thread_yield(void)
{
    SwitchToThread();
}

#else
#include <pthread.h>
#include <sched.h>

struct test_thread {
    pthread_t id;
};

test_thread *test_thread_start(void *(*run)(void *user), void *user)
{
    test_thread *thread = malloc(sizeof *thread);
    if (!thread || pthread_create(&thread->id, NULL, run, user) != 0)
        abort();
    return thread;
}

void test_thread_join(test_thread *thread)
{
    if (pthread_join(thread->id, NULL) != 0)
        abort();
    free(thread);
}

void test_thread_yield(void)
{
    sched_yield();
}
#endif
