#include "realtime/watch.h"
#include "realtime/calls.h"
#include "rt/context.h"

#include <float.h>
#include <pthread.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* The frames of this file and calls.c count against the contract's 32 KiB too. */
enum { STACK_BYTES = 1 << 20, STACK_BOUND = 32 << 10, PAINT = 0xa5, DONE = 100 };

typedef struct watcher {
    const subject *subject;
    observation *seen; /* Shared with the parent process. */
    tac_context *ctx, *clone;
    void *made;
    calls calls;
    scene scene;
    size_t allocator_calls;
    unsigned char *stack;
} watcher;

static void *map(size_t bytes, int sharing)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    return memory;
}

static void *counted_allocate(void *count, size_t bytes)
{
    ++*(size_t *)count;
    return malloc(bytes);
}

static void counted_release(void *count, void *memory)
{
    ++*(size_t *)count;
    free(memory);
}

static _Noreturn void conclude(const watcher *w, verdict v)
{
    w->seen->verdict = v;
    _exit(DONE);
}

static size_t page_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return (size_t)(usage.ru_minflt + usage.ru_majflt);
}

static bool forbid_system_calls(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
    return filter && seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(getrusage), 0) == 0 &&
           seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(exit_group), 0) == 0 &&
           seccomp_load(filter) == 0;
}

static bool flushes_to_zero(void)
{
    volatile float least = FLT_MIN;
    return least / 2 == 0;
}

#if defined(__clang__) && __clang_major__ >= 20
#pragma clang diagnostic ignored "-Wfunction-effects" /* For the deliberate violations. */
#endif

/* Stands for the audio callback. */
__attribute__((noinline)) static tac_status callback(watcher *w, size_t rounds) TAC_RT
{
    for (size_t round = 0; round < rounds; round++) {
        if (w->calls.streams && round == rounds - 3)
            tac_stream_end(w->ctx);
        tac_status status = make_call(&w->calls, w->ctx, round);
        if (status != TAC_OK)
            return status;
        if (w->subject->violate)
            w->subject->violate(&w->scene);
        w->seen->calls++;
    }
    tac_reset(w->ctx);
    if (tac_execute(w->ctx, w->calls.args, w->calls.count + 1) != TAC_ERR_ARGUMENT)
        return TAC_ERR_ARGUMENT;
    return make_call(&w->calls, w->clone, 0);
}

static void *audio_thread(void *user)
{
    watcher *w = user;
    observation *seen = w->seen;
    const unsigned char *top = __builtin_frame_address(0);
    if (IS_NATIVE) {
        if (!forbid_system_calls())
            conclude(w, FAILED_TO_RUN);
        /* Loading the filter has used the stack. */
        for (volatile unsigned char *at = w->stack; at < top - 1024; at++)
            *at = PAINT;
    }

    size_t allocations = w->allocator_calls, faults = page_faults();
    tac_status status = w->made ? w->subject->callback(w->made) : callback(w, w->calls.rounds);
    seen->faults = IS_NATIVE ? page_faults() - faults : 0;
    seen->allocations = w->allocator_calls - allocations;
    const unsigned char *lowest = IS_NATIVE ? w->stack : top;
    while (lowest < top && *lowest == PAINT)
        lowest++;
    seen->stack_bytes = (size_t)(top - lowest);

    if (status != TAC_OK) {
        tac_context_error(w->ctx, &seen->error);
        conclude(w, FAILED_TO_RUN);
    }
    conclude(w, seen->allocations                 ? ALLOCATED
                : seen->faults                    ? FAULTED_A_PAGE_IN
                : seen->stack_bytes > STACK_BOUND ? USED_TOO_MUCH_STACK
                : flushes_to_zero()               ? CHANGED_THE_FLOAT_MODE
                                                  : KEPT_THE_CONTRACT);
}

static void list_kernels(const tac_context *ctx, observation *seen)
{
    for (size_t i = 0; i < ctx->program->step_count; i++) {
        char word[64];
        size_t used = strlen(seen->kernels);
        snprintf(word, sizeof word, " %s ", ctx->program->steps[i].kernel->name);
        if (!strstr(seen->kernels, word))
            snprintf(seen->kernels + used, sizeof seen->kernels - used, "%s", word);
    }
}

static bool prepare(watcher *w, tac_compile_options options)
{
    const subject *s = w->subject;
    if (s->make)
        return (w->made = s->make(s, options, &w->seen->error)) != NULL;
    w->ctx = s->compile(s, options, &w->seen->error);
    w->clone = w->ctx ? tac_context_clone(w->ctx, &w->seen->error) : NULL;
    if (!w->clone || !prepare_calls(&w->calls, w->ctx))
        return false;
    list_kernels(w->ctx, w->seen);
    return true;
}

static _Noreturn void run_child(const subject *s, observation *seen)
{
    /* cmocka and the sanitizers would catch these. */
    signal(SIGSEGV, SIG_DFL);
    signal(SIGSYS, SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});

    watcher w = {.subject = s, .seen = seen, .stack = map(STACK_BYTES, MAP_PRIVATE)};
    w.scene = (scene){
        .args = w.calls.args,
        .allocator = {counted_allocate, counted_release, &w.allocator_calls},
        .fresh_page = map(1, MAP_PRIVATE),
    };
    tac_compile_options options = TAC_INIT(tac_compile_options);
    options.allocator = w.scene.allocator;
    options.isa = s->isa;
    if (!prepare(&w, options))
        conclude(&w, FAILED_TO_RUN);

    pthread_t thread;
    pthread_attr_t attributes;
    memset(w.stack, 0, STACK_BYTES);
    pthread_attr_init(&attributes);
    if (IS_NATIVE)
        pthread_attr_setstack(&attributes, w.stack, STACK_BYTES);
    if (pthread_create(&thread, &attributes, audio_thread, &w) == 0)
        pthread_join(thread, NULL);
    conclude(&w, FAILED_TO_RUN);
}

observation watch(const subject *s)
{
    observation *shared = map(sizeof *shared, MAP_SHARED);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0)
        run_child(s, memset(shared, 0, sizeof *shared));
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    observation seen = *shared;
    munmap(shared, sizeof *shared);

    if (WIFSIGNALED(status))
        seen.verdict = WTERMSIG(status) == SIGSYS    ? MADE_A_SYSTEM_CALL
                       : WTERMSIG(status) == SIGSEGV ? TOUCHED_A_GUARD_PAGE
                                                     : FAILED_TO_RUN;
    else if (WEXITSTATUS(status) != DONE)
        seen.verdict = STOPPED_BY_SANITIZER;
    return seen;
}

static tac_context *compile_nothing(const char *isa)
{
    tac_graph *g = tac_graph_new();
    tac_output("y", tac_input(g, "x", TAC_F32, TAC_SCALAR));
    tac_context *ctx = tac_compile(g, TAC_OPTIONS(tac_compile_options, .isa = isa), NULL);
    tac_graph_free(g);
    return ctx;
}

static bool cpu_has(const char *isa)
{
    tac_context *ctx = compile_nothing(isa);
    tac_plan_info plan = {.size = sizeof plan, .isa = ""};
    if (ctx)
        tac_context_plan(ctx, &plan);
    bool has = strcmp(plan.isa, isa) == 0;
    tac_context_free(ctx);
    return has;
}

int count_breaches(subject s, observation *best_isa)
{
    static const char *const isas[] = {"portable",   "avx2", "avxvnni", "avx512",
                                       "avx512vnni", "neon", "neondot", "simd128"};
    static const char *const verdicts[] = {
        [FAILED_TO_RUN] = "failed to run",
        [ALLOCATED] = "allocated",
        [STOPPED_BY_SANITIZER] = "was stopped by a sanitizer",
        [MADE_A_SYSTEM_CALL] = "made a system call",
        [FAULTED_A_PAGE_IN] = "faulted a page in",
        [TOUCHED_A_GUARD_PAGE] = "touched a guard page, or crashed",
        [USED_TOO_MUCH_STACK] = "used too much stack",
        [CHANGED_THE_FLOAT_MODE] = "changed the floating-point mode",
    };
    int breaches = 0;
    assert_true(cpu_has("portable"));
    for (size_t i = 0; i < sizeof isas / sizeof *isas; i++) {
        if (!cpu_has(s.isa = isas[i]))
            continue;
        /* The system may take a page back at any time, but a fault of ours happens in every
         * process. */
        observation seen = watch(&s);
        for (int again = 0; again < 3 && seen.verdict == FAULTED_A_PAGE_IN; again++)
            seen = watch(&s);
        *best_isa = seen;
        if (seen.verdict == KEPT_THE_CONTRACT)
            continue;
        breaches++;
        print_error("%s, with %s, %s (%zu calls, %zu page faults, %zu bytes of stack) %s\n", s.name,
                    s.isa, verdicts[seen.verdict], seen.calls, seen.faults, seen.stack_bytes,
                    seen.error.message);
    }
    return breaches;
}
