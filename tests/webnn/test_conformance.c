/* WebNN's conformance cases, compiled and executed, at the suite's own tolerances. */
#include "support/system.h"
#include "webnn/webnn.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REQUIRED = 1700 };

static const char no_root[] = "the suite's partial windows lack the square root";
static const char either_side[] =
    "the suite's result and ours are 2 ULP either side of the true one";

/* The cases that may fail, and why. */
static const struct excuse {
    const char *name, *reason;
} excuses[] = {
    {"l2Pool2d float32 4D tensor options.roundingType=ceil", no_root},
    {"l2Pool2d float32 4D tensor options.outputSizes ignores options.roundingType=floor", no_root},
    {"lstm float32 tensors steps=2 with options.bias, options.recurrentBias, "
     "options.activations=['relu', 'relu', 'relu'] and options.direction='backward'",
     either_side},
    {"lstm float32 tensors steps=2 with all options", either_side},
    {"batchNormalization options.axis=0 + gelu",
     "the suite's result is 34 ULP from the true one, and the portable set's is 4"},
};

typedef struct run {
    scope scope;
    guarded_tensor args[MAX_NAMES], expected[MAX_RESULTS];
    size_t output_count, count;
    tac_error error;
} run;

static guarded_tensor read_tensor(json_object *description)
{
    guarded_tensor t = guarded_new(dtype_of(member(description, "dtype")),
                                   shape_of(member(description, "shape")), NULL);
    json_object *data = member(description, "data");
    size_t count = (size_t)tensor_count(&t.tensor), item = tac_dtype_size(t.tensor.dtype);
    for (size_t i = 0; data && i < count; i++)
        store(&t.tensor, (int64_t)i, json_object_array_get_idx(data, i));
    if (!data)
        store(&t.tensor, 0, member(description, "fill"));
    for (size_t done = 1; !data && done < count; done *= 2)
        memcpy((char *)t.tensor.data + done * item, t.tensor.data,
               (done < count - done ? done : count - done) * item);
    return t;
}

static void build(run *r, json_object *test)
{
    json_object *inputs = member(test, "inputs"), *operators = member(test, "operators"),
                *expected = member(test, "expected");
    tac_graph *g = r->scope.g = tac_graph_new();
    r->count = r->output_count = json_object_array_length(expected);
    assert_true(r->output_count <= MAX_RESULTS);

    for (size_t i = 0; i < json_object_array_length(inputs); i++) {
        json_object *input = json_object_array_get_idx(inputs, i);
        const char *name = text_of(member(input, "name"), "");
        guarded_tensor t = read_tensor(input);
        if (json_object_get_boolean(member(input, "constant"))) {
            define(&r->scope, name, tac_constant(g, t.tensor));
            guarded_free(&t);
        } else {
            define(&r->scope, name, tac_input(g, name, t.tensor.dtype, t.tensor.shape));
            r->args[r->count++] = t;
        }
    }
    for (size_t i = 0; i < json_object_array_length(operators); i++)
        build_operator(&r->scope, json_object_array_get_idx(operators, i));
    for (size_t i = 0; i < r->output_count; i++) {
        json_object *output = json_object_array_get_idx(expected, i),
                    *name = member(output, "name");
        tac_output(text_of(name, ""), lookup(&r->scope, name));
        r->expected[i] = read_tensor(output);
        r->args[i] = guarded_new(r->expected[i].tensor.dtype, r->expected[i].tensor.shape, NULL);
    }
}

/* Where a float stands among those of its type, with both zeros at 0. */
static double ordinal(const tac_tensor *t, int64_t index)
{
    uint32_t bits = 0, sign = t->dtype == TAC_F16 ? 0x8000 : 0x80000000;
    if (t->dtype == TAC_F16)
        bits = *(const uint16_t *)tensor_at(t, index);
    else
        memcpy(&bits, tensor_at(t, index), sizeof bits);
    return bits & sign ? -(double)(bits - sign) : bits;
}

static double distance(const tac_tensor *got, const tac_tensor *want, int64_t index, bool in_ulp)
{
    double a = tensor_get(got, index), b = tensor_get(want, index);
    if (got->dtype != TAC_F32 && got->dtype != TAC_F16) {
        size_t item = tac_dtype_size(got->dtype);
        return fmax(fabs(a - b), memcmp(tensor_at(got, index), tensor_at(want, index), item) != 0);
    }
    if (isnan(a) || isnan(b))
        return isnan(a) && isnan(b) ? 0 : INFINITY;
    return a == b ? 0 : in_ulp ? fabs(ordinal(got, index) - ordinal(want, index)) : fabs(a - b);
}

static bool is_within(run *r, size_t output, json_object *tolerance)
{
    const tac_tensor *got = &r->args[output].tensor, *want = &r->expected[output].tensor;
    bool in_ulp = strcmp(text_of(member(tolerance, "metric"), ""), "ULP") == 0;
    double allowed = number_of(member(tolerance, "value"), 0);
    int64_t count = tensor_count(want);
    if (memcmp(got->data, want->data, (size_t)count * tac_dtype_size(want->dtype)) == 0)
        return true;
    for (int64_t i = 0; i < count; i++) {
        double off = distance(got, want, i, in_ulp);
        if (off > allowed) {
            snprintf(r->error.message, sizeof r->error.message,
                     "element %lld is %.9g, not %.9g: off by %g where %g is allowed", (long long)i,
                     tensor_get(got, i), tensor_get(want, i), off, allowed);
            return false;
        }
    }
    return true;
}

static bool passes(run *r, json_object *test, bool precise)
{
    tac_context *ctx = tac_compile(
        r->scope.g, TAC_OPTIONS(tac_compile_options, .precise_math = precise), &r->error);
    tac_tensor args[MAX_NAMES];
    for (size_t i = 0; i < r->count; i++)
        args[i] = r->args[i].tensor;
    bool passed = ctx && tac_execute(ctx, args, r->count) == TAC_OK;
    if (ctx && !passed)
        tac_context_error(ctx, &r->error);
    for (size_t i = 0; passed && i < r->output_count; i++)
        passed = is_within(r, i, member(test, "tolerance"));
    tac_context_free(ctx);
    return passed;
}

static void release(run *r)
{
    for (size_t i = 0; i < r->count; i++)
        guarded_free(&r->args[i]);
    for (size_t i = 0; i < r->output_count; i++)
        guarded_free(&r->expected[i]);
    tac_graph_free(r->scope.g);
}

typedef struct tally {
    int passed, needed_precise, excused, failed;
} tally;

static const char *excuse_for(const char *name)
{
    for (size_t i = 0; i < sizeof excuses / sizeof *excuses; i++)
        if (strcmp(excuses[i].name, name) == 0)
            return excuses[i].reason;
    return NULL;
}

static void run_case(json_object *test, tally *t)
{
    const char *name = text_of(member(test, "name"), ""), *excuse = excuse_for(name);
    run r = {0};
    build(&r, test);
    if (passes(&r, test, false)) {
        t->passed++;
    } else if (passes(&r, test, true)) {
        t->passed++;
        t->needed_precise++;
        print_message("needs precise maths: %s\n", name);
    } else {
        ++*(excuse ? &t->excused : &t->failed);
        print_message("%s: %s: %s\n", excuse ? excuse : "FAILED", name, r.error.message);
    }
    release(&r);
}

static void run_file(const char *path, tally *t)
{
    json_object *cases = json_object_from_file(path);
    assert_non_null(cases);
    for (size_t i = 0; i < json_object_array_length(cases); i++)
        run_case(json_object_array_get_idx(cases, i), t);
    json_object_put(cases);
}

static void own_cases_pass(void **state)
{
    (void)state;
    tally t = {0};
    run_file(WEBNN_OWN_CASES, &t);
    assert_int_equal(t.failed, 0);
    assert_int_equal(t.passed, 3);
}

static void run_if_json(const char *path, void *t)
{
    const char *ending = strrchr(path, '.');
    if (ending && strcmp(ending, ".json") == 0)
        run_file(path, t);
}

static void the_suite_passes(void **state)
{
    (void)state;
    tally t = {0};
    if (!visit_folder(WEBNN_SUITE, run_if_json, &t)) {
        print_message("%s is absent\n", WEBNN_SUITE);
        skip();
    }
    print_message("%d passed, %d of them with precise maths; %d excused; %d failed\n", t.passed,
                  t.needed_precise, t.excused, t.failed);
    assert_int_equal(t.failed, 0);
    assert_true(t.passed >= REQUIRED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(own_cases_pass),
        cmocka_unit_test(the_suite_passes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
