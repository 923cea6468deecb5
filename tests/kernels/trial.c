#include "kernels/trial.h"

#include "kernels/fenced.h"
#include "support/buffers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const isas[] = {"portable", "avx2", "avx512", "neon"};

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
    if (!trial_one_in(t, 4))
        return size;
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

tac_value trial_input(trial *t, tac_dtype dtype, tac_shape shape, trial_fill fill)
{
    tac_shape sizes = shape;
    for (int axis = 0; axis < shape.rank; axis++)
        for (size_t i = 0; i < t->flexible_count; i++)
            if (shape.dims[axis] == t->flexible[i].dim)
                sizes.dims[axis] = t->flexible[i].size;
    assert_true(t->input_count < TRIAL_MAX_TENSORS);
    char name[] = {'x', (char)('0' + t->input_count), 0};
    t->inputs[t->input_count++] = filled(t, dtype, sizes, fill);
    return tac_input(t->g, name, dtype, shape);
}

tac_tensor *trial_last_input(trial *t)
{
    return &t->inputs[t->input_count - 1];
}

tac_value trial_weights(trial *t, tac_dtype dtype, tac_shape shape, trial_fill fill)
{
    if (trial_one_in(t, 4))
        return trial_input(t, dtype, shape, fill);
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

/* One trial at one instruction set. */
typedef struct attempt {
    const trial *t;
    int seed;
    const char *isa;
    tac_shape shapes[TRIAL_MAX_TENSORS];
    tac_tensor want;
    bool *met_kernel;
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

static void give_up(const attempt *a, const char *why)
{
    char text[128];
    for (size_t i = 0; i < a->t->input_count; i++)
        print_error("input %s\n",
                    tac_describe(NULL, a->t->inputs[i].dtype, a->shapes[i], text, sizeof text));
    fail_msg("seed %d, %s: %s", a->seed, a->isa, why);
}

static void run_backwards(void *user, void (*task)(void *job, size_t index), void *job,
                          size_t count)
{
    (void)user;
    while (count-- > 0)
        task(job, count);
}

static void execute(const attempt *a, const tac_compile_options *options, fenced *tensors, void *to)
{
    tac_error error;
    tac_context *ctx = tac_compile(a->t->g, options, &error);
    if (!ctx || tac_reserve(ctx, a->shapes, a->t->input_count, &error) != TAC_OK)
        give_up(a, error.message);
    *a->met_kernel |= !a->t->kernel || has_kernel(ctx, a->t->kernel);
    tac_tensor args[TRIAL_MAX_TENSORS + 1];
    for (size_t i = 0; i <= a->t->input_count; i++)
        args[i] = tensors[i].tensor;
    if (execute_in_separate_buffers(ctx, args, a->t->input_count + 1) != TAC_OK) {
        tac_context_error(ctx, &error);
        give_up(a, error.message);
    }
    tac_context_free(ctx);
    if (!fenced_take(&tensors[0], to))
        give_up(a, "a byte outside the result was written");
}

static bool agrees(const attempt *a, const tac_tensor *got, int64_t i)
{
    if (memcmp(tensor_at(got, i), tensor_at(&a->want, i), tac_dtype_size(got->dtype)) == 0)
        return true;
    if (!is_float(got->dtype))
        return false;
    double x = tensor_get(got, i), y = tensor_get(&a->want, i);
    double allowed = a->t->absolute + a->t->relative * fabs(y);
    if (got->dtype == TAC_F16 && allowed > 0) /* Any error may tip the last rounding. */
        allowed += fmax(fabs(y) * 0x1p-10, 0x1p-24);
    return isfinite(y) ? fabs(x - y) <= allowed : x == y || (isnan(x) && isnan(y));
}

static void try_isa(const attempt *a, test_random *random)
{
    const trial *t = a->t;
    fenced tensors[TRIAL_MAX_TENSORS + 1] = {fenced_new(a->want.dtype, a->want.shape, random)};
    for (size_t i = 0; i < t->input_count; i++) {
        tensors[i + 1] = fenced_new(t->inputs[i].dtype, t->inputs[i].shape, random);
        fenced_write(&tensors[i + 1], t->inputs[i].data);
    }
    tac_tensor got = new_tensor(a->want.dtype, a->want.shape),
               again = new_tensor(got.dtype, got.shape);
    tac_compile_options options = {sizeof options, .isa = a->isa, .precise_math = t->precise};
    execute(a, &options, tensors, got.data);
    int64_t count = tensor_count(&got);
    for (int64_t i = 0; i < count; i++) {
        if (agrees(a, &got, i))
            continue;
        char why[128];
        snprintf(why, sizeof why, "element %lld of %lld is %.9g, not %.9g", (long long)i,
                 (long long)count, tensor_get(&got, i), tensor_get(&a->want, i));
        give_up(a, why);
    }

    options.parallel = (tac_parallel){run_backwards, NULL, 3};
    execute(a, &options, tensors, again.data);
    if (memcmp(got.data, again.data, (size_t)count * tac_dtype_size(got.dtype)) != 0)
        give_up(a, "workers changed the result");
    for (size_t i = 0; i <= t->input_count; i++)
        fenced_free(&tensors[i]);
    free(got.data);
    free(again.data);
}

static void run_trial(int seed, tac_value (*build)(trial *t), const bool *runs_here,
                      bool *met_kernel)
{
    trial t = {.g = tac_graph_new(), .random = {(uint64_t)seed}};
    tac_value result = build(&t);
    tac_output("result", result);

    attempt a = {.t = &t, .seed = seed, .isa = "the reference", .met_kernel = met_kernel};
    tac_tensor args[TRIAL_MAX_TENSORS + 1];
    for (size_t i = 0; i < t.input_count; i++) {
        args[i + 1] = t.inputs[i];
        a.shapes[i] = t.inputs[i].shape;
    }
    tac_error error;
    tac_shape shape;
    if (tac_evaluate_shapes(t.g, a.shapes, t.input_count, &shape, 1, &error) != TAC_OK)
        give_up(&a, error.message);
    args[0] = a.want = new_tensor(tac_dtype_of(result), shape);
    if (tac_evaluate(t.g, args, t.input_count + 1, &error) != TAC_OK)
        give_up(&a, error.message);

    for (size_t i = 0; i < sizeof isas / sizeof *isas; i++) {
        a.isa = isas[i];
        if (runs_here[i])
            try_isa(&a, &t.random);
    }
    for (size_t i = 0; i <= t.input_count; i++)
        free(args[i].data);
    tac_graph_free(t.g);
}

void run_trials(int count, tac_value (*build)(trial *t))
{
    bool runs_here[sizeof isas / sizeof *isas];
    for (size_t i = 0; i < sizeof isas / sizeof *isas; i++)
        runs_here[i] = isa_runs_here(isas[i]);
    const char *only = getenv("TACTUS_SEED"), *factor = getenv("TACTUS_TRIALS");
    int first = only ? (int)strtol(only, NULL, 10) : 1;
    int last = only ? first : (int)ceil(count * (factor ? strtod(factor, NULL) : 1));
    bool met_kernel = last - first + 1 < count;
    for (int seed = first; seed <= last; seed++)
        run_trial(seed, build, runs_here, &met_kernel);
    assert_true(met_kernel);
}
