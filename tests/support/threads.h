/* Threads, for POSIX and for Windows. A program that uses them links Threads::Threads. */
#ifndef TESTS_SUPPORT_THREADS_H
#define TESTS_SUPPORT_THREADS_H

typedef struct test_thread test_thread;

test_thread *test_thread_start(void *(*run)(void *user), void *user);
/* Frees it too. */
void test_thread_join(test_thread *thread);
void test_thread_yield(void);

#endif
