#include "random/trial.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <tactus/inspect.h>

static size_t gather_arguments(const trial *t, const guarded_tensor *outputs, tac_tensor *args)
{
    size_t count = 0;
    for (size_t i = 0; i < t->r->output_count; i++)
        args[count++] = outputs[i].tensor;
    for (size_t i = 0; i < t->r->input_count; i++)
        args[count++] = t->inputs[i].tensor;
    return count;
}

static bool draw_shapes(trial *t, bool largest_sizes, tac_shape *outputs)
{
    random_graph *r = t->r;
    for (size_t i = 0; i < r->symbol_count; i++)
        t->symbols[i] = largest_sizes ? r->limits[i] : pick(r, 0, one_in(r, 4) ? 1 : r->limits[i]);
    for (size_t i = 0; i < r->input_count; i++) {
        tac_shape *shape = &t->input_shapes[i];
        *shape = tac_shape_of(r->inputs[i].value);
        for (int axis = 0; axis < shape->rank; axis++)
            shape->dims[axis] = size_given(r, shape->dims[axis], t->symbols);
    }
    return tac_evaluate_shapes(r->g, t->input_shapes, r->input_count, outputs, r->output_count,
                               NULL) == TAC_OK;
}

bool trial_begin(trial *t, random_graph *r, bool largest_sizes)
{
    tac_shape shapes[MAX_PORTS];
    t->r = r;
    if (!draw_shapes(t, largest_sizes, shapes))
        return false;
    for (size_t i = 0; i < r->input_count; i++) {
        t->inputs[i] =
            guarded_new(tac_dtype_of(r->inputs[i].value), t->input_shapes[i], &r->random);
        fill_with_samples(&r->random, &t->inputs[i].tensor, r->inputs[i].grain);
    }
    for (size_t i = 0; i < r->output_count; i++)
        t->expected[i] = guarded_new(tac_dtype_of(r->outputs[i].value), shapes[i], NULL);

    tac_tensor args[2 * MAX_PORTS];
    tac_error error;
    if (tac_evaluate(r->g, args, gather_arguments(t, t->expected, args), &error) != TAC_OK)
        fail_msg("%s", error.message);
    return true;
}

/* Evaluates the stateless graph on a trial's inputs and these states, which it updates. */
static void evaluate_from(trial *t, const random_graph *stateless, guarded_tensor *states)
{
    size_t state_count = stateless->state_count, count = 0;
    tac_tensor args[2 * (MAX_PORTS + MAX_STATES)];
    for (size_t i = 0; i < t->r->output_count; i++)
        args[count++] = t->expected[i].tensor;
    for (size_t i = 0; i < state_count; i++)
        args[count++] = states[i].tensor;
    for (size_t input = 0, state = 0; input + state < t->r->input_count + state_count;) {
        bool is_state = state < state_count && stateless->states[state].position == input + state;
        args[count++] = is_state ? states[state++].tensor : t->inputs[input++].tensor;
    }
    tac_error error;
    if (tac_evaluate(stateless->g, args, count, &error) != TAC_OK)
        fail_msg("%s", error.message);
}

void trials_run_in_turn(trial *trials, size_t count, uint64_t seed)
{
    if (count == 0 || trials->r->state_count == 0)
        return;
    random_graph stateless;
    random_graph_build_stateless(&stateless, seed);
    guarded_tensor states[MAX_STATES];
    for (size_t i = 0; i < stateless.state_count; i++) {
        tac_tensor initial;
        assert_true(tac_known_data(stateless.states[i].initial, &initial));
        states[i] = guarded_new(initial.dtype, initial.shape, NULL);
        memcpy(states[i].tensor.data, initial.data,
               (size_t)tensor_count(&initial) * tac_dtype_size(initial.dtype));
    }
    for (size_t i = 0; i < count; i++)
        evaluate_from(&trials[i], &stateless, states);
    for (size_t i = 0; i < stateless.state_count; i++)
        guarded_free(&states[i]);
    tac_graph_free(stateless.g);
}

void trial_end(trial *t)
{
    for (size_t i = 0; i < t->r->input_count; i++) {
        assert_true(guarded_intact(&t->inputs[i]));
        guarded_free(&t->inputs[i]);
    }
    for (size_t i = 0; i < t->r->output_count; i++)
        guarded_free(&t->expected[i]);
}

static bool matches(trial *t, size_t output, guarded_tensor *result)
{
    const tac_tensor *got = &result->tensor, *want = &t->expected[output].tensor;
    sample allowed = t->r->outputs[output];
    for (int64_t i = 0, count = tensor_count(want); i < count; i++) {
        if (memcmp(tensor_at(got, i), tensor_at(want, i), tac_dtype_size(want->dtype)) == 0 ||
            (is_float(allowed) && fabs(tensor_get(got, i) - tensor_get(want, i)) <= allowed.error))
            continue;
        snprintf(t->problem, sizeof t->problem, "out%zu[%lld] is %.9g, not %.9g within %.3g",
                 output, (long long)i, tensor_get(got, i), tensor_get(want, i), allowed.error);
        return false;
    }
    snprintf(t->problem, sizeof t->problem, "a byte outside out%zu was written", output);
    return guarded_intact(result);
}

static bool is_like(const tac_tensor *a, const tac_tensor *b)
{
    return a->dtype == b->dtype && a->shape.rank == b->shape.rank &&
           memcmp(a->shape.dims, b->shape.dims, (size_t)a->shape.rank * sizeof(tac_dim)) == 0;
}

/* Gives each output that can have one a copy of an input, to be both arguments. */
static void share_with_inputs(const trial *t, guarded_tensor *outputs, tac_tensor *inputs)
{
    bool taken[MAX_PORTS] = {false};
    for (size_t o = 0; o < t->r->output_count; o++) {
        const tac_tensor *shared = &outputs[o].tensor;
        size_t i = 0;
        while (i < t->r->input_count && (taken[i] || !is_like(&inputs[i], shared)))
            i++;
        if (i == t->r->input_count)
            continue;
        for (int64_t e = tensor_count(shared); e-- > 0;)
            memcpy(tensor_at(shared, e), tensor_at(&inputs[i], e), tac_dtype_size(shared->dtype));
        inputs[i] = *shared;
        taken[i] = true;
    }
}

/* Runs the context, or else evaluates the graph. */
static bool run(trial *t, tac_context *ctx, const tac_graph *g, bool in_place)
{
    guarded_tensor outputs[MAX_PORTS];
    size_t output_count = t->r->output_count;
    for (size_t i = 0; i < output_count; i++)
        outputs[i] =
            guarded_new(t->expected[i].tensor.dtype, t->expected[i].tensor.shape, &t->r->random);
    tac_tensor args[2 * MAX_PORTS];
    size_t count = gather_arguments(t, outputs, args);
    if (in_place)
        share_with_inputs(t, outputs, args + output_count);

    tac_error error = {0};
    if (!ctx)
        tac_evaluate(g, args, count, &error);
    else if (tac_reserve(ctx, t->input_shapes, t->r->input_count, &error) == TAC_OK &&
             tac_execute(ctx, args, count) != TAC_OK)
        tac_context_error(ctx, &error);
    snprintf(t->problem, sizeof t->problem, "%s", error.message);

    bool same = error.status == TAC_OK;
    for (size_t i = 0; i < output_count; i++) {
        same = same && matches(t, i, &outputs[i]);
        guarded_free(&outputs[i]);
    }
    return in_place && error.status == TAC_ERR_OVERLAP ? run(t, ctx, g, false) : same;
}

bool trial_execute(trial *t, tac_context *ctx)
{
    return run(t, ctx, NULL, false);
}

bool trial_execute_in_place(trial *t, tac_context *ctx)
{
    return run(t, ctx, NULL, true);
}

bool trial_evaluate(trial *t, const tac_graph *g)
{
    return run(t, NULL, g, false);
}

void print_graph(const tac_graph *g)
{
    tac_node_info node = TAC_INIT(tac_node_info);
    tac_port_info port = TAC_INIT(tac_port_info);
    char text[256];
    for (uint32_t id = 1; tac_graph_node(g, id, &node); id++) {
        fprintf(stderr, "%4u %s %s", id, node.op,
                tac_describe(g, node.dtype, node.shape, text, sizeof text));
        for (size_t i = 0; i < node.input_count; i++)
            fprintf(stderr, " %%%u", node.inputs[i]);
        fputc('\n', stderr);
    }
    for (size_t i = 0; tac_graph_port(g, TAC_PORT_OUTPUT, i, &port); i++)
        fprintf(stderr, "     %s is %%%u\n", port.name, port.node);
}
