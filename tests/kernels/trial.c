#include "kernels/trial.h"

#include "kernels/fenced.h"
#include "support/buffers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tactus/inspect.h>

static const char *const isas[] = {"portable",   "avx2", "avxvnni", "avx512",
                                   "avx512vnni", "neon", "neondot", "simd128"};

int64_t trial_between(trial *t, int64_t least, int64_t greatest)
{
    return random_between(&t->random, least, greatest);
}

bool trial_one_in(trial *t, int64_t n)
{
    return trial_between(t, 1, n) == 1;
}

tac_dtype trial_float_type(trial *t)
{
    return trial_one_in(t, 4) ? TAC_F16 : TAC_F32;
}

tac_dtype trial_integer_type(trial *t)
{
    return (tac_dtype)trial_between(t, TAC_I8, TAC_U64);
}

tac_dtype trial_any_type(trial *t)
{
    return trial_one_in(t, 3) ? TAC_F32 : (tac_dtype)trial_between(t, TAC_F32, TAC_F64);
}

int64_t trial_size(trial *t, int64_t greatest)
{
    int64_t size = (int64_t)pow((double)greatest + 1, (random_float(&t->random) + 1) / 2);
    if (size > 8 && trial_one_in(t, 2))
        size = size / 8 * 8 + trial_between(t, -1, 1);
    return size < 1 ? 1 : size > greatest ? greatest : size;
}

tac_shape trial_shape(trial *t, int rank, int64_t elements)
{
    tac_shape shape = {.rank = rank};
    for (int64_t i = 0, first = trial_between(t, 0, TAC_MAX_RANK); i < rank; i++)
        elements /= shape.dims[(first + i) % rank] = trial_size(t, elements);
    return shape;
}

tac_dim trial_flexible(trial *t, int64_t size)
{
    return trial_one_in(t, 4) ? trial_length(t, size) : size;
}

tac_dim trial_length(trial *t, int64_t size)
{
    tac_dim bound = trial_one_in(t, 4) ? TAC_ANY : TAC_UPTO(size + trial_between(t, 2, 20));
    char name[] = {(char)('a' + t->flexible_count), 0};
    t->flexible[t->flexible_count].size = size;
    return t->flexible[t->flexible_count++].dim = tac_dim_new(t->g, name, bound);
}

tac_shape trial_loosen(trial *t, tac_shape shape)
{
    if (shape.rank > 0) {
        tac_dim *dim = &shape.dims[trial_between(t, 0, shape.rank - 1)];
        *dim = trial_flexible(t, trial_one_in(t, 20) ? 0 : *dim);
    }
    return shape;
}

static bool is_float(tac_dtype dtype)
{
    return dtype == TAC_F32 || dtype == TAC_F16 || dtype == TAC_F64;
}

/* No denormals, which contexts flush. */
static void fill_extreme(trial *t, const tac_tensor *tensor, int64_t i, int64_t rarity)
{
    static const double specials[] = {0, -0.0, 1, -1, 0.5, 2.5, INFINITY, -INFINITY, NAN, 65504};
    size_t item = tac_dtype_size(tensor->dtype);
    if (is_float(tensor->dtype)) {
        double value = ldexp(random_float(&t->random), (int)trial_between(t, -8, 9));
        if (trial_one_in(t, rarity))
            value = trial_one_in(t, 4) ? value * 0x1p60 : specials[trial_between(t, 0, 9)];
        tensor_set(tensor, i, value);
        return;
    }
    uint64_t top = (uint64_t)1 << (8 * item - 1), any = random_bits(&t->random);
    uint64_t choices[] = {0, 1, UINT64_MAX, top, top - 1, any % 70, any, any};
    memcpy(tensor_at(tensor, i), &choices[trial_between(t, 0, 7)], item);
    if (tensor->dtype == TAC_BOOL)
        tensor_set(tensor, i, (double)(any & 1));
}

static tac_tensor new_tensor(tac_dtype dtype, tac_shape shape)
{
    tac_tensor tensor = tac_tensor_wrap(NULL, dtype, shape);
    tensor.data = calloc((size_t)tensor_count(&tensor) + 1, tac_dtype_size(dtype));
    assert_non_null(tensor.data);
    return tensor;
}

static tac_tensor filled(trial *t, tac_dtype dtype, tac_shape shape, trial_fill fill)
{
    tac_tensor tensor = new_tensor(dtype, shape);
    int64_t rarity = TRIAL_PICK(t, 3, 30, 1000);
    for (int64_t i = 0, count = tensor_count(&tensor); i < count; i++) {
        double x = random_float(&t->random);
        if (dtype == TAC_F64) /* No f32 holds this. */
            x *= 1 - 0x1p-30;
        if (fill == FILL_EXTREME)
            fill_extreme(t, &tensor, i, rarity);
        else if (dtype == TAC_BOOL)
            tensor_set(&tensor, i, x > 0);
        else if (fill == FILL_TIES)
            tensor_set(&tensor, i, round(3 * x));
        else if (is_float(dtype))
            tensor_set(&tensor, i, fill == FILL_SMALL ? x : 1 + x / 2);
        else
            tensor_set(&tensor, i, round(fill == FILL_SMALL ? 9 * x : 2 + x));
    }
    return tensor;
}

/* The shape when the flexible sizes are these, or the trial's own if NULL. */
static tac_shape resolved(const trial *t, tac_shape shape, const int64_t *sizes)
{
    for (int axis = 0; axis < shape.rank; axis++)
        for (size_t i = 0; i < t->flexible_count; i++)
            if (shape.dims[axis] == t->flexible[i].dim)
                shape.dims[axis] = sizes ? sizes[i] : t->flexible[i].size;
    return shape;
}

tac_value trial_input(trial *t, tac_dtype dtype, tac_shape shape, trial_fill fill)
{
    assert_true(t->input_count < TRIAL_MAX_TENSORS);
    char name[] = {'x', (char)('0' + t->input_count), 0};
    t->inputs[t->input_count++] = filled(t, dtype, resolved(t, shape, NULL), fill);
    return tac_input(t->g, name, dtype, shape);
}

tac_tensor *trial_last_input(trial *t)
{
    return &t->inputs[t->input_count - 1];
}

tac_value trial_weights(trial *t, tac_dtype dtype, tac_shape shape, trial_fill fill)
{
    return (trial_one_in(t, 4) ? trial_input : trial_constant)(t, dtype, shape, fill);
}

tac_value trial_constant(trial *t, tac_dtype dtype, tac_shape shape, trial_fill fill)
{
    tac_tensor data = filled(t, dtype, shape, fill);
    tac_value constant = tac_constant(t->g, data);
    free(data.data);
    return constant;
}

bool isa_runs_here(const char *isa)
{
    tac_graph *g = tac_graph_new();
    tac_output("y", tac_neg(tac_input(g, "x", TAC_F32, TAC_SHAPE(1))));
    tac_context *ctx = tac_compile(g, TAC_OPTIONS(tac_compile_options, .isa = isa), NULL);
    assert_non_null(ctx);
    tac_plan_info plan = TAC_INIT(tac_plan_info);
    tac_context_plan(ctx, &plan);
    bool runs = strcmp(plan.isa, isa) == 0;
    tac_context_free(ctx);
    tac_graph_free(g);
    return runs;
}

/* The arguments of one call, packed. */
typedef struct call {
    tac_tensor inputs[TRIAL_MAX_TENSORS], want;
    tac_shape shapes[TRIAL_MAX_TENSORS];
} call;

/* A context is called with smaller sizes, with the trial's own inputs, with other values in those
 * same buffers, and with the smaller sizes again. */
enum { SMALLER, OWN, SHUFFLED, KINDS_OF_CALL };
static const int call_order[] = {SMALLER, OWN, SHUFFLED, SMALLER};

/* One trial at one instruction set. */
typedef struct attempt {
    trial *t;
    int seed;
    const char *isa;
    tac_graph *delayed; /* If set, this runs instead, and gives each result one call late. */
    const call *calls[KINDS_OF_CALL];
    size_t call_index;
    bool *met_kernel;
    tac_tensor first_result; /* Of the first set, for the trial's own inputs. */
} attempt;

static bool has_kernel(const tac_context *ctx, const char *name)
{
    tac_plan_info plan = TAC_INIT(tac_plan_info);
    tac_context_plan(ctx, &plan);
    bool found = false;
    for (size_t i = 0; i < plan.step_count; i++) {
        tac_step_info step = TAC_INIT(tac_step_info);
        tac_context_step(ctx, i, &step);
        found |= strcmp(step.kernel, name) == 0;
    }
    return found;
}

static void give_up(const attempt *a, const call *c, const char *why)
{
    char text[128];
    for (size_t i = 0; i < a->t->input_count; i++)
        print_error("input %s\n",
                    tac_describe(NULL, c->inputs[i].dtype, c->shapes[i], text, sizeof text));
    fail_msg("seed %d, %s, call %zu%s: %s", a->seed, a->isa, a->call_index,
             a->delayed ? ", through a state" : "", why);
}

static void run_backwards(void *user, void (*task)(void *job, size_t index), void *job,
                          size_t count)
{
    (void)user;
    while (count-- > 0)
        task(job, count);
}

static tac_context *compile(const attempt *a, tac_parallel parallel, bool streaming)
{
    const trial *t = a->t;
    tac_compile_options options = {
        sizeof options,       .isa = a->isa,          .precise_math = t->precise,
        .parallel = parallel, .streaming = streaming, .time_axis = t->time_axis};
    tac_error error;
    tac_context *ctx = tac_compile(a->delayed ? a->delayed : t->g, &options, &error);
    if (!ctx || tac_reserve(ctx, a->calls[OWN]->shapes, t->input_count, &error) != TAC_OK)
        give_up(a, a->calls[OWN], error.message);
    *a->met_kernel |= !t->kernel || has_kernel(ctx, t->kernel);
    return ctx;
}

static tac_tensor execute(const attempt *a, const call *c, tac_context *ctx, fenced *tensors)
{
    tac_tensor args[TRIAL_MAX_TENSORS + 1];
    for (size_t i = 0; i <= a->t->input_count; i++)
        args[i] = tensors[i].tensor;
    if (execute_in_separate_buffers(ctx, args, a->t->input_count + 1) != TAC_OK) {
        tac_error error;
        tac_context_error(ctx, &error);
        give_up(a, c, error.message);
    }
    note_variants(ctx);
    tac_tensor got = new_tensor(c->want.dtype, c->want.shape);
    if (!fenced_take(&tensors[0], got.data))
        give_up(a, c, "a byte outside the result was written");
    return got;
}

static bool agrees(const trial *t, const tac_tensor *got, const tac_tensor *want, int64_t i)
{
    if (memcmp(tensor_at(got, i), tensor_at(want, i), tac_dtype_size(got->dtype)) == 0)
        return true;
    double x = tensor_get(got, i), y = tensor_get(want, i);
    if (!is_float(got->dtype))
        return t->codes > 0 && fabs(x - y) <= t->codes;
    double allowed = t->absolute + t->relative * fabs(y);
    if (got->dtype == TAC_F16 && allowed > 0) /* Any error may tip the last rounding. */
        allowed += fmax(fabs(y) * 0x1p-10, 0x1p-24);
    return isfinite(y) ? fabs(x - y) <= allowed : x == y || (isnan(x) && isnan(y));
}

static void compare(const attempt *a, const call *c, const tac_tensor *got, const tac_tensor *want)
{
    for (int64_t i = 0, count = tensor_count(got); i < count; i++) {
        if (agrees(a->t, got, want, i))
            continue;
        char why[128];
        snprintf(why, sizeof why, "element %lld of %lld is %.9g, not %.9g", (long long)i,
                 (long long)count, tensor_get(got, i), tensor_get(want, i));
        give_up(a, c, why);
    }
}

static void renew_buffers(trial *t, const call *c, fenced *tensors, bool first)
{
    for (size_t i = 0; i <= t->input_count; i++) {
        const tac_tensor *like = i == 0 ? &c->want : &c->inputs[i - 1];
        if (!first)
            fenced_free(&tensors[i]);
        tensors[i] = fenced_new(like->dtype, like->shape, &t->random);
    }
}

static void compare_with_first_set(attempt *a, const call *c, const tac_tensor *got)
{
    size_t bytes = (size_t)tensor_count(got) * tac_dtype_size(got->dtype);
    if (!a->first_result.data) {
        a->first_result = new_tensor(got->dtype, got->shape);
        memcpy(a->first_result.data, got->data, bytes);
    }
    if (memcmp(a->first_result.data, got->data, bytes) != 0)
        give_up(a, c, "the instruction set changed the result");
}

static void try_isa(attempt *a)
{
    trial *t = a->t;
    tac_context *alone = compile(a, (tac_parallel){0}, false);
    tac_context *shared = compile(a, (tac_parallel){run_backwards, NULL, 3}, false);
    fenced tensors[TRIAL_MAX_TENSORS + 1];
    const call *previous = NULL;
    for (a->call_index = 0; a->call_index < sizeof call_order / sizeof *call_order;
         a->call_index++) {
        const call *c = a->calls[call_order[a->call_index]];
        if (c == previous)
            continue;
        if (call_order[a->call_index] != SHUFFLED)
            renew_buffers(t, c, tensors, !previous);
        for (size_t i = 0; i < t->input_count; i++)
            fenced_write(&tensors[i + 1], c->inputs[i].data);

        tac_tensor got = execute(a, c, alone, tensors), again = execute(a, c, shared, tensors);
        if (!a->delayed || previous)
            compare(a, c, &got, a->delayed ? &previous->want : &c->want);
        if (memcmp(got.data, again.data, (size_t)tensor_count(&got) * tac_dtype_size(got.dtype)) !=
            0)
            give_up(a, c, "workers changed the result");
        if (t->same_at_every_set && call_order[a->call_index] == OWN)
            compare_with_first_set(a, c, &got);
        free(got.data);
        free(again.data);
        previous = c;
    }
    for (size_t i = 0; i <= t->input_count; i++)
        fenced_free(&tensors[i]);
    tac_context_free(alone);
    tac_context_free(shared);
}

/* Copies between a block and the frames from `first` of the whole, both packed. */
static void copy_frames(const tac_tensor *whole, const tac_tensor *block, int axis, int64_t first,
                        bool to_whole)
{
    int64_t frame = 1, frames = block->shape.dims[axis];
    for (int inner = axis + 1; inner < whole->shape.rank; inner++)
        frame *= whole->shape.dims[inner];
    for (int64_t line = 0; line * frames * frame < tensor_count(block); line++) {
        void *ours = tensor_at(block, line * frames * frame);
        void *theirs = tensor_at(whole, (line * whole->shape.dims[axis] + first) * frame);
        memcpy(to_whole ? theirs : ours, to_whole ? ours : theirs,
               (size_t)(frames * frame) * tac_dtype_size(whole->dtype));
    }
}

static void stream_block(attempt *a, tac_context *ctx, const tac_tensor *joined, int64_t first,
                         int64_t frames, test_random *layouts)
{
    trial *t = a->t;
    call c = *a->calls[OWN];
    c.want.shape.dims[t->time_axis] = c.shapes[0].dims[t->time_axis] = frames;
    c.inputs[0] = new_tensor(c.inputs[0].dtype, c.shapes[0]);
    copy_frames(a->calls[OWN]->inputs, c.inputs, t->time_axis, first, false);
    fenced tensors[TRIAL_MAX_TENSORS + 1] = {fenced_new(c.want.dtype, c.want.shape, layouts)};
    for (size_t i = 0; i < t->input_count; i++) {
        tensors[i + 1] = fenced_new(c.inputs[i].dtype, c.shapes[i], layouts);
        fenced_write(&tensors[i + 1], c.inputs[i].data);
    }
    tac_tensor got = execute(a, &c, ctx, tensors);
    copy_frames(joined, &got, t->time_axis, first, true);
    for (size_t i = 0; i <= t->input_count; i++)
        fenced_free(&tensors[i]);
    free(got.data);
    free(c.inputs[0].data);
}

static void try_stream(attempt *a)
{
    trial *t = a->t;
    const call *whole = a->calls[OWN];
    tac_context *ctx = compile(a, (tac_parallel){0}, true);
    tac_tensor joined = new_tensor(whole->want.dtype, whole->want.shape);
    int64_t length = joined.shape.dims[t->time_axis], longest = TRIAL_PICK(t, 1, 9, 40, 70, 300);
    test_random *layouts = trial_one_in(t, 3) ? &t->random : NULL;
    a->call_index = 0;
    for (int64_t first = 0, frames; first < length; first += frames, a->call_index++) {
        frames = trial_one_in(t, 4) ? 1 : trial_between(t, 1, longest);
        frames = frames < length - first ? frames : length - first;
        stream_block(a, ctx, &joined, first, frames, layouts);
    }
    compare(a, whole, &joined, &whole->want);
    free(joined.data);
    tac_context_free(ctx);
}

static tac_port_info port_of(const trial *t, tac_port_kind kind, size_t index)
{
    tac_port_info port = TAC_INIT(tac_port_info);
    assert_true(tac_graph_port(t->g, kind, index, &port));
    return port;
}

/* Makes a call whose elements are the trial's own, from the first or else from anywhere. False,
 * with nothing to free, if the graph refuses its shapes. */
static bool fill_call(trial *t, call *c, bool shuffled, tac_error *error)
{
    tac_shape shape;
    if (tac_evaluate_shapes(t->g, c->shapes, t->input_count, &shape, 1, error) != TAC_OK)
        return false;
    tac_tensor args[TRIAL_MAX_TENSORS + 1];
    args[0] = c->want = new_tensor(port_of(t, TAC_PORT_OUTPUT, 0).dtype, shape);
    for (size_t i = 0; i < t->input_count; i++) {
        const tac_tensor *own = &t->inputs[i];
        args[i + 1] = c->inputs[i] = new_tensor(own->dtype, c->shapes[i]);
        int64_t count = tensor_count(own), first = shuffled ? trial_between(t, 0, count) : 0;
        for (int64_t e = tensor_count(&c->inputs[i]); e-- > 0;)
            memcpy(tensor_at(&c->inputs[i], e), tensor_at(own, (first + e) % count),
                   tac_dtype_size(own->dtype));
    }
    if (tac_evaluate(t->g, args, t->input_count + 1, error) != TAC_OK)
        fail_msg("%s", error->message);
    return true;
}

static void free_call(const trial *t, const call *c)
{
    for (size_t i = 0; i < t->input_count; i++)
        free(c->inputs[i].data);
    free(c->want.data);
}

/* False if the trial has no flexible size, or a few draws find none that it takes. */
static bool make_smaller_call(trial *t, call *c)
{
    for (int draw = 0; draw < 4 && t->flexible_count > 0; draw++) {
        int64_t sizes[TRIAL_MAX_TENSORS];
        for (size_t i = 0; i < t->flexible_count; i++)
            sizes[i] = trial_between(t, t->flexible[i].size > 0, t->flexible[i].size);
        for (size_t i = 0; i < t->input_count; i++)
            c->shapes[i] = resolved(t, port_of(t, TAC_PORT_INPUT, i).shape, sizes);
        if (fill_call(t, c, true, &(tac_error){0}))
            return true;
    }
    return false;
}

/* A graph whose kernel writes into a state, and whose output is that state. */
static tac_graph *delay(const trial *t, const tac_tensor *like)
{
    tac_graph *g = tac_graph_new();
    tac_value inputs[TRIAL_MAX_TENSORS], result;
    for (size_t i = 0; i < t->input_count; i++) {
        tac_port_info port = port_of(t, TAC_PORT_INPUT, i);
        inputs[i] = tac_input(g, port.name, port.dtype, port.shape);
    }
    tac_call(g, t->g, inputs, t->input_count, &result, 1);
    tac_value previous = tac_state("previous", tac_broadcast(tac_scalar(result, 0), like->shape));
    tac_state_update(previous, result);
    tac_output("previous", previous);
    return g;
}

static void run_trial(int seed, tac_value (*build)(trial *t), const bool *runs_here,
                      bool *met_kernel)
{
    trial t = {.g = tac_graph_new(), .random = {(uint64_t)seed}};
    tac_output("result", build(&t));

    call own = {0}, shuffled = {0}, smaller = {0};
    for (size_t i = 0; i < t.input_count; i++)
        own.shapes[i] = shuffled.shapes[i] = t.inputs[i].shape;
    tac_error error;
    if (!fill_call(&t, &own, false, &error) || !fill_call(&t, &shuffled, true, &error))
        fail_msg("seed %d: %s", seed, error.message);
    attempt a = {.t = &t, .seed = seed, .met_kernel = met_kernel};
    a.calls[OWN] = &own;
    a.calls[SHUFFLED] = &shuffled;
    a.calls[SMALLER] = make_smaller_call(&t, &smaller) ? &smaller : &shuffled;
    if (t.flexible_count == 0 && trial_one_in(&t, 6))
        a.delayed = delay(&t, &own.want);

    for (size_t i = 0; i < sizeof isas / sizeof *isas; i++) {
        a.isa = isas[i];
        if (runs_here[i])
            try_isa(&a);
        if (runs_here[i] && t.time_axis)
            try_stream(&a);
    }
    free(a.first_result.data);
    free_call(&t, &own);
    free_call(&t, &shuffled);
    free_call(&t, &smaller);
    for (size_t i = 0; i < t.input_count; i++)
        free(t.inputs[i].data);
    tac_graph_free(a.delayed);
    tac_graph_free(t.g);
}

void run_trials(int count, tac_value (*build)(trial *t))
{
    bool runs_here[sizeof isas / sizeof *isas];
    for (size_t i = 0; i < sizeof isas / sizeof *isas; i++)
        runs_here[i] = isa_runs_here(isas[i]);
    const char *only = getenv("TACTUS_SEED");
    int first = only ? (int)strtol(only, NULL, 10) : 1;
    int last = only ? first : (int)trial_count((uint64_t)count);
    bool met_kernel = last - first + 1 < count;
    for (int seed = first; seed <= last; seed++)
        run_trial(seed, build, runs_here, &met_kernel);
    assert_true(met_kernel);
}
