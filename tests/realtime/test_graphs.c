/* Every kernel keeps the real-time contract, at every instruction set. */
#include "realtime/watch.h"
#include "realtime/workloads.h"
#include "support/kernel_names.h"

#include <stdio.h>
#include <string.h>

typedef struct variant {
    const workload *workload;
    tac_dtype dtype;
    bool plainly; /* With no passes, and with precise maths. */
    bool shared;  /* Among workers, which some steps are only made for. */
} variant;

static void run_in_turn(void *user, void (*task)(void *job, size_t index), void *job, size_t count)
{
    (void)user;
    for (size_t i = 0; i < count; i++)
        task(job, i);
}

static tac_context *compile_variant(const subject *s, tac_compile_options options, tac_error *error)
{
    const variant *v = s->detail;
    tac_graph *g = tac_graph_new();
    v->workload->build(g, v->dtype);
    options.streaming = v->workload->kind == STREAM;
    options.time_axis = options.streaming ? -1 : 0;
    options.precise_math = v->plainly;
    options.disabled_passes = v->plainly ? 2 * TAC_PASS_MEMORY_SHARING - 1 : 0;
    if (v->shared)
        options.parallel = (tac_parallel){run_in_turn, NULL, 2};
    tac_context *ctx = tac_compile(g, &options, error);
    tac_graph_free(g);
    return ctx;
}

static void mark_kernels(const observation *seen, bool *reached)
{
    for (size_t i = 0; i < KERNEL_COUNT; i++) {
        char word[64];
        snprintf(word, sizeof word, " %s ", kernel_names[i]);
        reached[i] |= strstr(seen->kernels, word) != NULL;
    }
}

static bool takes(const workload *w, tac_dtype dtype)
{
    if (dtype == TAC_F64 && w->kind == FLOATS_AND_F64)
        return true;
    return dtype == TAC_F32 || (dtype == TAC_F16 && w->kind != STREAM) || w->kind == EVERY_TYPE;
}

static void every_kernel_keeps_the_contract(void **state)
{
    (void)state;
    static const variant kinds[] = {
        {.dtype = TAC_F32}, {.dtype = TAC_F32, .plainly = true},
        {.dtype = TAC_F16}, {.dtype = TAC_U8},
        {.dtype = TAC_I32}, {.dtype = TAC_I64},
        {.dtype = TAC_F64}, {.dtype = TAC_F32, .shared = true},
    };
    int breaches = 0;
    size_t deepest = 0, cases = 0, tried = 0;
    bool reached[KERNEL_COUNT] = {false};
    for (size_t i = 0; i < workload_count; i++) {
        for (size_t k = 0; k < sizeof kinds / sizeof *kinds; k++) {
            variant v = {&workloads[i], kinds[k].dtype, kinds[k].plainly, kinds[k].shared};
            if (!takes(v.workload, v.dtype) || !is_tried(cases++))
                continue;
            tried++;
            char name[64];
            snprintf(name, sizeof name, "%s on %s%s", v.workload->name, tac_dtype_name(v.dtype),
                     v.plainly  ? " with no passes"
                     : v.shared ? " with workers"
                                : "");
            observation seen;
            breaches += count_breaches((subject){name, compile_variant, .detail = &v}, &seen);
            mark_kernels(&seen, reached);
            deepest = seen.stack_bytes > deepest ? seen.stack_bytes : deepest;
        }
    }
    print_message("the deepest stack was %zu bytes\n", deepest);
    assert_int_equal(breaches, 0);
    for (size_t i = 0; tried == cases && i < KERNEL_COUNT; i++)
        if (!reached[i] && kernel_names[i][0] &&
            strcmp(kernel_names[i], "sgemm") != 0) /* Never real-time. */
            fail_msg("no workload reaches the kernel %s", kernel_names[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_kernel_keeps_the_contract)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
