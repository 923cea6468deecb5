/* Watches a context's first calls for any breach of the real-time contract.
 *
 * Each subject is compiled and run in a sandbox of its own. The calls run under a seccomp filter,
 * on a painted stack, with every argument against a guard page. */
#ifndef TESTS_REALTIME_WATCH_H
#define TESTS_REALTIME_WATCH_H

#include "support/testing.h"

#if defined(__has_feature)
#if __has_feature(realtime_sanitizer)
#define HAS_RTSAN 1
#endif
#if __has_feature(realtime_sanitizer) || __has_feature(address_sanitizer) ||                       \
    __has_feature(thread_sanitizer)
#define SANITIZED 1
#endif
#endif

/* A sanitizer or an emulator makes system calls, page faults and stack frames of its own. Windows
 * has no filter for the first, and Wine no count of the second. */
#if defined(_WIN32)
enum { IS_NATIVE = false, SEES_THE_STACK = true };
#elif defined(SANITIZED) || defined(EMULATED)
enum { IS_NATIVE = false, SEES_THE_STACK = false };
#else
enum { IS_NATIVE = true, SEES_THE_STACK = true };
#endif

typedef enum verdict {
    KEPT_THE_CONTRACT,
    FAILED_TO_RUN,
    ALLOCATED,
    STOPPED_BY_SANITIZER,
    MADE_A_SYSTEM_CALL,
    FAULTED_A_PAGE_IN,
    TOUCHED_A_GUARD_PAGE,
    USED_TOO_MUCH_STACK,
    CHANGED_THE_FLOAT_MODE
} verdict;

/* What a deliberate violation has to work with. */
typedef struct scene {
    const tac_tensor *args;
    tac_allocator allocator;
    char *fresh_page;
} scene;

typedef struct subject {
    const char *name;
    /* Given the options to start from. A flexible size must be TAC_UPTO. */
    tac_context *(*compile)(const struct subject *s, tac_compile_options options, tac_error *error);
    const void *detail;
    const char *isa;
    void (*violate)(const scene *at); /* If not NULL, runs after each call. */

    /* In place of `compile`: something else that has a callback, which is given what was made. */
    void *(*make)(const struct subject *s, tac_compile_options options, tac_error *error);
    tac_status (*callback)(void *made) TAC_RT;
} subject;

typedef struct observation {
    verdict verdict;
    size_t calls, allocations, faults, stack_bytes;
    char kernels[1024]; /* Each name that the plan uses, between spaces. */
    tac_error error;
} observation;

observation watch(const subject *s);

/* Watches it at each instruction set of this CPU. Prints each breach and returns their number. */
int count_breaches(subject s, observation *best_isa);

#endif
