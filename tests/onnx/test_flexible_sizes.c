/* A model with flexible sizes gives what it gives with those sizes fixed, or is refused by name.
 *
 * The models are ONNX's operator cases, and random graphs saved as ONNX. Each axis of their inputs
 * is made flexible: alone, with the others of its size, and with all others. Calls then give those
 * axes their own sizes and smaller ones. With an argument, it runs the models whose names hold it.
 */
#include "io/common/protobuf.h"
#include "io/onnx/schema.h"
#include "onnx/cases.h"
#include "random/trial.h"
#include "support/system.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RANDOM_GRAPHS = 150, OWN_SIZE = -1 };

typedef struct tally {
    size_t agreed, refused, faults;
} tally;

typedef struct subject {
    const char *name;
    tac_bytes file; /* Its inputs state no sizes. */
    size_t input_count;
    tac_tensor inputs[MAX_PORTS];
    bool decides_shape[MAX_PORTS];
    const sample *outputs; /* A random graph's, which say how far results may differ. */
    tally *tally;
} subject;

typedef struct variant {
    uint32_t axes[MAX_PORTS]; /* For each input, a mask of the flexible ones. */
    bool folds_the_rest;      /* Inputs that have none are constants. */
    char name[48];
} variant;

typedef struct program {
    tac_model *model;
    tac_context *ctx;
    tac_error error;
} program;

typedef struct results {
    guarded_tensor outputs[MAX_PORTS];
    size_t count;
    tac_error error;
} results;

static const char *wanted = "";

/* Writes over each size that an input states with a name of the same length, which says nothing. */
static void erase_sizes(char *file, size_t count)
{
    bool damaged = false;
    tac_bytes graph = tac_pb_find((tac_bytes){(uint8_t *)file, count}, MODEL_GRAPH, &damaged).bytes;
    for (tac_pb_field input = tac_pb_open(graph, &damaged); tac_pb_next(&input);) {
        if (input.tag != GRAPH_INPUT)
            continue;
        tac_bytes type = tac_pb_find(input.bytes, VALUE_TYPE, &damaged).bytes;
        tac_bytes tensor = tac_pb_find(type, TYPE_TENSOR, &damaged).bytes;
        tac_bytes shape = tac_pb_find(tensor, TENSOR_TYPE_SHAPE, &damaged).bytes;
        for (tac_pb_field dim = tac_pb_open(shape, &damaged); tac_pb_next(&dim);) {
            if (!tac_pb_find(dim.bytes, DIM_VALUE, &damaged).tag)
                continue;
            char *field =
                memset(file + ((const char *)dim.bytes.data - file), '?', dim.bytes.count);
            field[0] = DIM_NAME << 3 | TAC_PB_BYTES;
            field[1] = (char)(dim.bytes.count - 2);
        }
    }
    assert_false(damaged);
}

static bool is_constant(const subject *s, const variant *v, size_t input)
{
    return s->decides_shape[input] || (v->folds_the_rest && !v->axes[input]);
}

/* An input, cut down to `size` along its flexible axes. */
static tac_tensor cropped(const subject *s, const variant *v, size_t input, int64_t size)
{
    tac_tensor x = s->inputs[input];
    int64_t stride = 1;
    for (int axis = x.shape.rank; axis-- > 0; stride *= s->inputs[input].shape.dims[axis]) {
        x.strides[axis] = x.has_strides ? x.strides[axis] : stride;
        if (v->axes[input] >> axis & 1 && size != OWN_SIZE)
            x.shape.dims[axis] = size;
    }
    x.has_strides = true;
    return x;
}

static tac_model *load(const subject *s, const tac_input_binding *bindings, tac_error *error)
{
    return tac_load_memory(
        s->file.data, s->file.count,
        TAC_OPTIONS(tac_load_options, .inputs = bindings, .input_count = s->input_count), error);
}

static program build(const subject *s, const variant *v, int64_t size, bool flexible)
{
    tac_input_binding bindings[MAX_PORTS];
    for (size_t i = 0; i < s->input_count; i++) {
        tac_bind how = is_constant(s, v, i) ? TAC_BIND_CONSTANT : TAC_BIND_SHAPE;
        bindings[i] = (tac_input_binding){NULL, how, cropped(s, v, i, size)};
        for (int axis = 0; flexible && axis < TAC_MAX_RANK; axis++)
            if (v->axes[i] >> axis & 1)
                bindings[i].tensor.shape.dims[axis] = TAC_ANY;
    }
    program p = {0};
    p.model = load(s, bindings, &p.error);
    p.ctx = p.model ? tac_compile(tac_model_graph(p.model), NULL, &p.error) : NULL;
    return p;
}

static void discard(program *p)
{
    tac_context_free(p->ctx);
    tac_model_free(p->model);
}

static void run(const subject *s, const variant *v, const program *p, int64_t size, results *r)
{
    r->count = 0;
    r->error = p->error;
    if (!p->ctx)
        return;
    const tac_graph *g = tac_model_graph(p->model);
    size_t outputs = tac_graph_port_count(g, TAC_PORT_OUTPUT), inputs = 0;
    tac_tensor args[2 * MAX_PORTS];
    tac_shape given[MAX_PORTS], made[MAX_PORTS];
    for (size_t i = 0; i < s->input_count; i++) {
        if (!is_constant(s, v, i)) {
            args[outputs + inputs] = cropped(s, v, i, size);
            given[inputs] = args[outputs + inputs].shape;
            inputs++;
        }
    }
    if (tac_reserve(p->ctx, given, inputs, &r->error) != TAC_OK)
        return;
    if (tac_output_shapes(p->ctx, given, inputs, made, outputs) != TAC_OK) {
        tac_context_error(p->ctx, &r->error);
        return;
    }
    for (; r->count < outputs; r->count++) {
        tac_port_info port = TAC_INIT(tac_port_info);
        tac_graph_port(g, TAC_PORT_OUTPUT, r->count, &port);
        r->outputs[r->count] = guarded_new(port.dtype, made[r->count], NULL);
        args[r->count] = r->outputs[r->count].tensor;
    }
    tac_reset(p->ctx);
    if (tac_execute(p->ctx, args, outputs + inputs) != TAC_OK)
        tac_context_error(p->ctx, &r->error);
}

static void release(results *r)
{
    for (size_t i = 0; i < r->count; i++) {
        assert_true(guarded_intact(&r->outputs[i]));
        guarded_free(&r->outputs[i]);
    }
}

/* What two runs that round differently may differ by. */
static double allowed_error(const subject *s, size_t output, const tac_tensor *want)
{
    if (s->outputs)
        return s->outputs[output].error;
    double largest = 0;
    for (int64_t i = tensor_count(want); i-- > 0;)
        largest =
            isfinite(tensor_get(want, i)) ? fmax(largest, fabs(tensor_get(want, i))) : largest;
    return largest * (want->dtype == TAC_F16 ? 2e-3 : want->dtype == TAC_F32 ? 1e-5 : 0);
}

/* NULL if there is none. */
static const char *difference(const subject *s, const results *got, const results *want)
{
    for (size_t output = 0; output < want->count; output++) {
        const tac_tensor *a = &got->outputs[output].tensor, *b = &want->outputs[output].tensor;
        if (a->dtype != b->dtype || a->shape.rank != b->shape.rank ||
            memcmp(a->shape.dims, b->shape.dims, (size_t)a->shape.rank * sizeof(tac_dim)) != 0)
            return "an output has another type or shape";
        double allowed = allowed_error(s, output, b);
        for (int64_t i = tensor_count(b); i-- > 0;) {
            double x = tensor_get(a, i), y = tensor_get(b, i);
            if (x != y && !(isnan(x) && isnan(y)) && !(fabs(x - y) <= allowed))
                return "the values differ";
        }
    }
    return NULL;
}

static bool names_a_node(const tac_error *error)
{
    return error->status != TAC_ERR_MEMORY && strstr(error->message, "(node ") &&
           !strstr(error->message, "internal error");
}

static void try_size(const subject *s, const variant *v, const program *flexible, int64_t size)
{
    static results got, want;
    program fixed = build(s, v, size, false);
    run(s, v, &fixed, size, &want);
    run(s, v, flexible, size, &got);

    const char *fault = NULL;
    if (got.error.status != TAC_OK) {
        fault = names_a_node(&got.error) ? NULL : got.error.message;
        s->tally->refused += want.error.status == TAC_OK;
    } else {
        fault = want.error.status == TAC_OK ? difference(s, &got, &want) : want.error.message;
        s->tally->agreed += !fault;
    }
    if (fault)
        print_error("%s, %s flexible, at size %lld, %s: %s\n", s->name, v->name, (long long)size,
                    got.error.status ? "refused" : "run", fault);
    s->tally->faults += fault != NULL;
    release(&got);
    release(&want);
    discard(&fixed);
}

/* `least` is the shortest of the flexible axes. */
static void try_variant(const subject *s, const variant *v, int64_t least)
{
    program flexible = build(s, v, OWN_SIZE, true);
    try_size(s, v, &flexible, OWN_SIZE);
    for (int64_t size = 0; flexible.ctx && size < least; size++)
        if (size <= 1 || size == least - 1)
            try_size(s, v, &flexible, size);
    discard(&flexible);
}

/* Makes flexible the axes of this size, or all if it is OWN_SIZE, and tries that. */
static void try_axes_of_size(const subject *s, int64_t size)
{
    variant v = {0};
    snprintf(v.name, sizeof v.name, size == OWN_SIZE ? "all axes" : "each axis of %lld",
             (long long)size);
    int64_t least = INT64_MAX, count = 0;
    for (size_t i = 0; i < s->input_count; i++) {
        const tac_shape *shape = &s->inputs[i].shape;
        for (int axis = 0; axis < shape->rank && !s->decides_shape[i]; axis++) {
            if (size != OWN_SIZE && shape->dims[axis] != size)
                continue;
            v.axes[i] |= 1U << axis;
            least = shape->dims[axis] < least ? shape->dims[axis] : least;
            count++;
        }
    }
    if (count > 1)
        try_variant(s, &v, least);
}

/* False if the model cannot be loaded even at fixed sizes. */
static bool find_shape_inputs(subject *s)
{
    tac_input_binding bindings[MAX_PORTS];
    for (size_t i = 0; i < s->input_count; i++)
        bindings[i] = (tac_input_binding){NULL, TAC_BIND_AS_NEEDED, s->inputs[i]};
    tac_model *model = load(s, bindings, NULL);
    if (!model)
        return false;
    tac_model_info info = TAC_INIT(tac_model_info);
    tac_model_query(model, &info);
    tac_port_info port = TAC_INIT(tac_port_info);
    for (size_t i = 0, next = 0; i < s->input_count; i++) {
        s->decides_shape[i] =
            !tac_graph_port(tac_model_graph(model), TAC_PORT_INPUT, next, &port) ||
            strcmp(port.name, info.input_names[i]) != 0;
        next += !s->decides_shape[i];
    }
    tac_model_free(model);
    return true;
}

static void try_model(subject *s, char *file, size_t bytes)
{
    erase_sizes(file, bytes);
    s->file = (tac_bytes){(uint8_t *)file, bytes};
    if (!find_shape_inputs(s))
        return;

    int64_t sizes[MAX_PORTS * TAC_MAX_RANK];
    size_t size_count = 0;
    for (size_t i = 0; i < s->input_count; i++) {
        for (int axis = 0; axis < s->inputs[i].shape.rank && !s->decides_shape[i]; axis++) {
            variant v = {.folds_the_rest = true};
            v.axes[i] = 1U << axis;
            snprintf(v.name, sizeof v.name, "axis %d of input %zu", axis, i);
            int64_t size = sizes[size_count] = s->inputs[i].shape.dims[axis];
            try_variant(s, &v, size);

            size_t first = 0;
            while (sizes[first] != size)
                first++;
            size_count += first == size_count;
        }
    }
    for (size_t i = 0; i < size_count; i++)
        try_axes_of_size(s, sizes[i]);
    if (size_count > 1)
        try_axes_of_size(s, OWN_SIZE);
}

/* A refusal is never wrong, so too many of them would leave nothing tested. */
static void judge(const tally *t)
{
    print_message("%zu calls agree with fixed sizes, and %zu are refused by name\n", t->agreed,
                  t->refused);
    assert_int_equal(t->faults, 0);
    assert_true(wanted[0] || t->agreed > 4 * t->refused);
}

static void try_case(const onnx_case *c, void *user)
{
    static uint64_t index;
    if (!is_tried(index++))
        return;
    subject s = {.name = c->name, .input_count = c->input_count, .tally = user};
    for (size_t i = 0; i < c->input_count; i++)
        s.inputs[i] = c->inputs[i].tensor;
    try_model(&s, c->model, c->model_bytes);
}

static void operator_cases(void **state)
{
    (void)state;
    tally t = {0};
    for_each_case(wanted, try_case, &t);
    judge(&t);
}

/* The graph as ONNX, to be freed; or NULL if ONNX cannot say it. */
static char *as_onnx(const tac_graph *g, size_t *bytes)
{
    char folder[TEST_PATH_BYTES], path[2 * TEST_PATH_BYTES];
    make_scratch_folder(folder);
    snprintf(path, sizeof path, "%s/model.onnx", folder);
    char *file = NULL;
    if (tac_save(g, path, NULL) == TAC_OK) {
        FILE *stream = open_file(path, "rb");
        if (!stream)
            abort();
        assert_int_equal(fseek(stream, 0, SEEK_END), 0);
        *bytes = (size_t)ftell(stream);
        assert_int_equal(fseek(stream, 0, SEEK_SET), 0);
        file = malloc(*bytes);
        assert_int_equal(fread(file, 1, *bytes, stream), *bytes);
        fclose(stream);
    }
    remove_tree(folder);
    return file;
}

static void try_random_graph(random_graph *r, const char *name, tally *counts)
{
    trial t;
    if (!trial_begin(&t, r, true))
        return;
    subject s = {
        .name = name, .input_count = r->input_count, .outputs = r->outputs, .tally = counts};
    for (size_t i = 0; i < r->input_count; i++)
        s.inputs[i] = t.inputs[i].tensor;
    size_t bytes = 0;
    char *file = as_onnx(r->g, &bytes);
    if (file)
        try_model(&s, file, bytes);
    free(file);
    trial_end(&t);
}

static void random_graphs(void **state)
{
    (void)state;
    tally t = {0};
    for (uint64_t seed = 1; seed <= trial_count(RANDOM_GRAPHS); seed++) {
        char name[32];
        snprintf(name, sizeof name, "seed_%llu_", (unsigned long long)seed);
        random_graph r;
        random_graph_build(&r, seed);
        if (strstr(name, wanted))
            try_random_graph(&r, name, &t);
        tac_graph_free(r.g);
    }
    judge(&t);
}

int main(int argc, char **argv)
{
    wanted = argc > 1 ? argv[1] : "";
    const struct CMUnitTest tests[] = {cmocka_unit_test(operator_cases),
                                       cmocka_unit_test(random_graphs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
