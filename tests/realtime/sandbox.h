/* Where a subject runs, apart from the test. On Linux that is a process of its own, in which no
 * call has yet touched a page or bound a symbol. On Windows it is a thread. */
#ifndef TESTS_REALTIME_SANDBOX_H
#define TESTS_REALTIME_SANDBOX_H

#include "realtime/watch.h"

/* `run` ends in leave_sandbox. If something stops it before that, the verdict says what. */
observation run_in_sandbox(void (*run)(const subject *s, observation *seen), const subject *s);
_Noreturn void leave_sandbox(void);

/* Moves to a new thread. `stack` is the lowest address of its stack, which has all been touched. */
_Noreturn void continue_on_new_thread(void (*run)(void *user, unsigned char *stack), void *user);

/* Both are for the calling thread, and only if IS_NATIVE. */
bool forbid_system_calls(void);
size_t page_faults(void);

#endif
