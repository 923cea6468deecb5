#include "passes/fixture.h"

#include "graph/graph.h"

#include <stdio.h>
#include <string.h>

enum { TRIALS = 6, MAX_NODES = 64, OUTLINE = 512 };

void start_again(random_graph *r)
{
    tac_graph_free(r->g);
    *r = (random_graph){.g = tac_graph_new(), .random = r->random};
}

void with_new_graph(void (*test)(random_graph *r))
{
    random_graph r = {0};
    start_again(&r);
    test(&r);
    tac_graph_free(r.g);
}

tac_dim flexible(random_graph *r, int64_t limit)
{
    r->limits[r->symbol_count] = limit;
    tac_dim size = tac_dim_new(r->g, r->symbol_count ? "m" : "n", TAC_UPTO(limit));
    return r->symbols[r->symbol_count++] = size;
}

tac_value input(random_graph *r, tac_shape shape)
{
    return new_input(r, TAC_F32, shape).value;
}

tac_value weights(random_graph *r, tac_shape shape)
{
    return new_constant(r, TAC_F32, shape).value;
}

void output_within(random_graph *r, tac_value value, double error)
{
    add_output(r, (sample){.value = value, .error = error});
}

void output(random_graph *r, tac_value value)
{
    output_within(r, value, 0);
}

static void assert_sound(const tac_graph *g)
{
    tac_error error;
    if (tac_graph_error(g, &error) != TAC_OK)
        fail_msg("%s", error.message);
}

static void assert_same_results(random_graph *r, tac_context *ctx, const tac_graph *g)
{
    for (int i = 0; i < (r->symbol_count ? TRIALS : 1); i++) {
        trial t;
        if (!trial_begin(&t, r, i == 0)) {
            assert_int_not_equal(i, 0);
            continue;
        }
        if (!(ctx ? trial_execute(&t, ctx) : trial_evaluate(&t, g)))
            fail_msg("%s", t.problem);
        trial_end(&t);
    }
}

static void add_word(char *text, size_t capacity, const char *word)
{
    size_t used = strlen(text);
    snprintf(text + used, capacity - used, "%s%s", used ? " " : "", word);
}

/* Operands first and from the left, so that the order in which calls were made does not matter. */
static void list_operators(const tac_graph *g, tac_id id, bool *seen, char *outline)
{
    const tac_node *node = &g->nodes[id];
    if (seen[id] || node->input_count == 0)
        return;
    seen[id] = true;
    for (uint32_t i = 0; i < node->input_count; i++)
        list_operators(g, node->inputs[i], seen, outline);
    add_word(outline, OUTLINE, tac_op_name(node->op));
}

void expect_outline(random_graph *r, size_t (*pass)(tac_graph *), const char *operators)
{
    assert_sound(r->g);
    tac_graph *g = tac_graph_copy(r->g, &(tac_allocator){0}, false);
    tac_graph_sweep(g);
    pass(g);
    assert_sound(g);

    char outline[OUTLINE] = "";
    bool seen[MAX_NODES] = {true};
    assert_true(g->node_count <= MAX_NODES);
    for (size_t i = 0; i < g->outputs.count; i++)
        list_operators(g, g->outputs.items[i].node, seen, outline);
    assert_string_equal(outline, operators);
    assert_same_results(r, NULL, g);
    assert_int_equal(pass(g), 0);
    tac_graph_free(g);
    start_again(r);
}

size_t expect_same_after(random_graph *r, size_t (*pass)(tac_graph *))
{
    assert_sound(r->g);
    tac_graph *g = tac_graph_copy(r->g, &(tac_allocator){0}, false);
    size_t changes = pass(g);
    assert_sound(g);
    assert_same_results(r, NULL, g);

    tac_error error;
    uint32_t rewrites = TAC_PASS_SIMPLIFY | TAC_PASS_SLICE_REORDERING;
    tac_context *ctx =
        tac_compile(g, TAC_OPTIONS(tac_compile_options, .disabled_passes = rewrites), &error);
    if (!ctx)
        fail_msg("%s", error.message);
    assert_same_results(r, ctx, NULL);
    tac_context_free(ctx);
    tac_graph_free(g);
    start_again(r);
    return changes;
}

compiled compile_without(random_graph *r, uint32_t passes)
{
    tac_error error;
    tac_context *ctx =
        tac_compile(r->g, TAC_OPTIONS(tac_compile_options, .disabled_passes = passes), &error);
    if (!ctx)
        fail_msg("%s", error.message);

    compiled result = {.plan = TAC_INIT(tac_plan_info)};
    tac_context_plan(ctx, &result.plan);
    result.plan.isa = NULL;
    tac_step_info step = TAC_INIT(tac_step_info);
    for (size_t i = 0; tac_context_step(ctx, i, &step); i++) {
        result.multiply_adds += step.multiply_adds;
        result.bytes += step.bytes;
        add_word(result.kernels, sizeof result.kernels, step.kernel);
    }
    assert_same_results(r, ctx, NULL);
    tac_context_free(ctx);
    return result;
}
