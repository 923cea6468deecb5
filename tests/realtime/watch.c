#include "realtime/watch.h"
#include "realtime/calls.h"
#include "realtime/sandbox.h"
#include "rt/context.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The frames of this file and calls.c count against the contract's 32 KiB too. */
enum { STACK_BOUND = 32 << 10, PAINT = 0xa5 };

typedef struct watcher {
    const subject *subject;
    observation *seen;
    tac_context *ctx, *clone;
    void *made;
    calls calls;
    scene scene;
    size_t allocator_calls;
} watcher;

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
    leave_sandbox();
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

static void audio_thread(void *user, unsigned char *stack)
{
    watcher *w = user;
    observation *seen = w->seen;
    const unsigned char *top = __builtin_frame_address(0);
    if (IS_NATIVE && !forbid_system_calls())
        conclude(w, FAILED_TO_RUN);
    /* Only now, since loading the filter has used the stack. */
    for (volatile unsigned char *at = stack; SEES_THE_STACK && at < top - 1024; at++)
        *at = PAINT;

    size_t allocations = w->allocator_calls, faults = page_faults();
    tac_status status = w->made ? w->subject->callback(w->made) : callback(w, w->calls.rounds);
    seen->faults = IS_NATIVE ? page_faults() - faults : 0;
    seen->allocations = w->allocator_calls - allocations;
    const unsigned char *lowest = SEES_THE_STACK ? stack : top;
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

static void run_subject(const subject *s, observation *seen)
{
    watcher w = {.subject = s, .seen = seen};
    w.scene = (scene){
        .args = w.calls.args,
        .allocator = {counted_allocate, counted_release, &w.allocator_calls},
        .fresh_page = pages_new(1).begin,
    };
    tac_compile_options options = TAC_INIT(tac_compile_options);
    options.allocator = w.scene.allocator;
    options.isa = s->isa;
    if (!prepare(&w, options))
        conclude(&w, FAILED_TO_RUN);
    continue_on_new_thread(audio_thread, &w);
}

observation watch(const subject *s)
{
    return run_in_sandbox(run_subject, s);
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
