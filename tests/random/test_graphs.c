/* Random graphs against the reference evaluator: after each graph pass, and compiled with every
 * pass on and off, at every instruction set. A context takes several calls without a reset, with
 * other values, strides and flexible sizes. TACTUS_SEEDS=FIRST-LAST runs other seeds; a single one
 * also lists its graphs when it fails. */
#include "opt/rewrite/passes.h"
#include "random/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tactus/inspect.h>

enum { DEFAULT_SEEDS = 750, TRIALS = 3, PASSES = 7 };

typedef struct subject {
    uint64_t seed;
    bool verbose;
    random_graph r;
    trial trials[TRIALS];
    size_t trial_count;
} subject;

static bool report(const subject *s, const char *how, const char *problem, const tac_graph *after)
{
    fprintf(stderr, "seed %llu, %s: %s\n", (unsigned long long)s->seed, how, problem);
    if (s->verbose) {
        print_graph(s->r.g);
        if (after)
            print_graph(after);
    }
    return false;
}

static bool check_pass(subject *s, const char *name, size_t (*pass)(tac_graph *))
{
    tac_graph *g = tac_graph_copy(s->r.g, &(tac_allocator){0}, false);
    tac_error error;
    pass(g);
    bool same = tac_graph_error(g, &error) == TAC_OK || report(s, name, error.message, NULL);
    for (size_t i = 0; same && i < s->trial_count; i++)
        same = trial_evaluate(&s->trials[i], g) || report(s, name, s->trials[i].problem, g);
    tac_graph_free(g);
    return same;
}

/* The graph, built again with the trial's sizes as numbers. */
static bool check_fixed_sizes(subject *s, trial *t)
{
    tac_graph *g = tac_graph_new();
    tac_value inputs[MAX_PORTS], outputs[MAX_PORTS];
    tac_port_info port = TAC_INIT(tac_port_info);
    for (size_t i = 0; tac_graph_port(s->r.g, TAC_PORT_INPUT, i, &port); i++)
        inputs[i] = tac_input(g, port.name, port.dtype, t->input_shapes[i]);
    tac_call(g, s->r.g, inputs, s->r.input_count, outputs, s->r.output_count);
    for (size_t i = 0; tac_graph_port(s->r.g, TAC_PORT_OUTPUT, i, &port); i++)
        tac_output(port.name, outputs[i]);
    tac_simplify(g);
    bool same = trial_evaluate(t, g) || report(s, "at fixed sizes", t->problem, g);
    tac_graph_free(g);
    return same;
}

static bool check_passes(subject *s)
{
    bool same = check_pass(s, "simplified", tac_simplify) &&
                check_pass(s, "slices reordered", tac_reorder_slices);
    for (size_t i = 0; same && s->r.symbol_count && i < s->trial_count; i++)
        same = check_fixed_sizes(s, &s->trials[i]);
    return same;
}

/* Runs tasks one after another, last first. */
static void run_backwards(void *user, void (*task)(void *, size_t), void *job, size_t count)
{
    (void)user;
    while (count-- > 0)
        task(job, count);
}

static bool check_context(subject *s, const char *isa, uint32_t disabled)
{
    tac_compile_options options = TAC_INIT(tac_compile_options);
    options.isa = isa;
    options.disabled_passes = disabled;
    options.keep_plan = s->verbose;
    options.precise_math = s->seed % 5 == 0;
    if (s->seed % 4 == 0)
        options.parallel = (tac_parallel){run_backwards, NULL, 3};
    char how[64];
    snprintf(how, sizeof how, "%s with passes 0x%02x off", isa ? isa : "default", disabled);

    tac_error error;
    tac_context *ctx = tac_compile(s->r.g, &options, &error);
    bool same = ctx || report(s, how, error.message, NULL);
    for (size_t i = 0; same && i < s->trial_count; i++)
        same = (!disabled && (s->seed + i) % 2 ? trial_execute_in_place
                                               : trial_execute)(&s->trials[i], ctx) ||
               report(s, how, s->trials[i].problem, tac_context_graph(ctx));
    tac_context_free(ctx);
    return same;
}

static bool check_switches(subject *s)
{
    const uint32_t all = (1U << PASSES) - 1;
    bool same = check_context(s, NULL, all);
    for (int pass = 0; same && pass < PASSES; pass++)
        same = check_context(s, NULL, 1U << pass);
    return same && check_context(s, NULL, (uint32_t)pick(&s->r, 0, all));
}

static const char *const isas[] = {"portable",   "avx2", "avxvnni", "avx512",
                                   "avx512vnni", "neon", "neondot", "simd128"};

static bool is_available(const char *isa)
{
    tac_graph *g = tac_graph_new();
    tac_output("y", tac_input(g, "x", TAC_F32, TAC_SCALAR));
    tac_context *ctx = tac_compile(g, TAC_OPTIONS(tac_compile_options, .isa = isa), NULL);
    tac_plan_info plan = TAC_INIT(tac_plan_info);
    if (ctx)
        tac_context_plan(ctx, &plan);
    bool available = ctx && strcmp(plan.isa, isa) == 0;
    tac_context_free(ctx);
    tac_graph_free(g);
    return available;
}

static bool check_isas(subject *s)
{
    bool same = true;
    for (size_t i = 0; same && i < sizeof isas / sizeof *isas; i++)
        same = !is_available(isas[i]) || check_context(s, isas[i], 0);
    return same;
}

/* The reference evaluator keeps no state, so only contexts take their trials `in_turn`. */
static void check_seeds(bool (*check)(subject *), bool in_turn)
{
    uint64_t first = 1, last = trial_count(DEFAULT_SEEDS), failures = 0, unused = 0;
    char *range = getenv("TACTUS_SEEDS");
    if (range) {
        first = last = strtoull(range, &range, 10);
        if (*range == '-')
            last = strtoull(range + 1, NULL, 10);
    }
    subject *s = test_calloc(1, sizeof *s);
    s->verbose = first == last;
    for (s->seed = first; s->seed <= last && failures < 20; s->seed++) {
        random_graph_build(&s->r, s->seed);
        tac_error error;
        bool built = tac_graph_error(s->r.g, &error) == TAC_OK;
        s->trial_count = 0;
        for (size_t i = 0; built && i < (in_turn || s->r.symbol_count ? TRIALS : 1); i++)
            s->trial_count += trial_begin(&s->trials[s->trial_count], &s->r, i == 1);
        if (in_turn)
            trials_run_in_turn(s->trials, s->trial_count, s->seed);
        unused += s->trial_count == 0;
        failures += built ? !check(s) : !report(s, "building", error.message, NULL);
        for (size_t i = 0; i < s->trial_count; i++)
            trial_end(&s->trials[i]);
        tac_graph_free(s->r.g);
    }
    test_free(s);
    assert_int_equal(failures, 0);
    assert_true(unused * 20 <= last - first + 1);
}

static void graph_passes_keep_results(void **state)
{
    (void)state;
    check_seeds(check_passes, false);
}

static void every_pass_can_be_switched_off(void **state)
{
    (void)state;
    check_seeds(check_switches, true);
}

static void every_instruction_set_agrees(void **state)
{
    (void)state;
    assert_true(is_available("portable"));
    check_seeds(check_isas, true);
}

static void the_default_graphs_reach_special_kernels(void **state)
{
    (void)state;
    enum { OFTEN = 40 };
    static const char *const kernels[] = {"winograd",  "top_softmax", "depthwise",
                                          "attention", "integer",     "codes"};
    size_t counts[sizeof kernels / sizeof *kernels] = {0};
    for (uint64_t seed = 1; seed <= DEFAULT_SEEDS; seed++) {
        random_graph r;
        random_graph_build(&r, seed);
        tac_context *ctx = tac_compile(r.g, NULL, NULL);
        assert_non_null(ctx);
        tac_step_info step = TAC_INIT(tac_step_info);
        for (size_t i = 0; tac_context_step(ctx, i, &step); i++)
            for (size_t k = 0; k < sizeof kernels / sizeof *kernels; k++)
                counts[k] += strstr(step.kernel, kernels[k]) != NULL;
        tac_context_free(ctx);
        tac_graph_free(r.g);
    }
    for (size_t k = 0; k < sizeof kernels / sizeof *kernels; k++) {
        print_message("%d %s steps\n", (int)counts[k], kernels[k]);
        assert_true(counts[k] >= OFTEN);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(graph_passes_keep_results),
        cmocka_unit_test(every_pass_can_be_switched_off),
        cmocka_unit_test(every_instruction_set_agrees),
        cmocka_unit_test(the_default_graphs_reach_special_kernels),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
