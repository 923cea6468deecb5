#include "io/onnx/write/draft.h"

#include "io/common/protobuf.h"

onnx_term *tac_draft_fail(onnx_draft *d, tac_status status, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    if (tac_draft_ok(d))
        tac_error_vset(&d->error, status, format, values);
    va_end(values);
    return &d->failed;
}

bool tac_draft_ok(const onnx_draft *d)
{
    return d->error.status == TAC_OK;
}

static void *checked(onnx_draft *d, void *memory)
{
    if (!memory)
        tac_draft_fail(d, TAC_ERR_MEMORY, "out of memory.");
    return tac_draft_ok(d) ? memory : NULL;
}

void *tac_draft_allocate(onnx_draft *d, uint64_t count, size_t size)
{
    return checked(d, tac_pool_take(&d->pool, count, size));
}

const char *tac_draft_text(onnx_draft *d, const char *format, ...)
{
    tac_error line;
    va_list values;
    va_start(values, format);
    tac_error_vset(&line, TAC_OK, format, values);
    va_end(values);
    const char *text = checked(d, tac_pool_string(&d->pool, line.message));
    return text ? text : "";
}

void tac_draft_append(onnx_draft *d, onnx_terms *list, onnx_term *term)
{
    void *items = tac_pool_grow(&d->pool, (void *)list->items, list->count, sizeof(onnx_term *));
    if (!checked(d, items))
        return;
    list->items = (onnx_term **)items;
    list->items[list->count++] = term;
}

void tac_draft_remember(onnx_draft *d, tac_names *table, const char *key, void *value)
{
    if (!tac_names_set(table, &d->pool, key, value))
        checked(d, NULL);
}

const char *tac_draft_unique_name(onnx_draft *d, tac_names *taken, const char *wanted)
{
    const char *name = wanted;
    size_t *uses = tac_names_get(taken, wanted);
    while (uses && tac_names_get(taken, name) && tac_draft_ok(d))
        name = tac_draft_text(d, "%.900s_%zu", wanted, ++*uses);
    tac_draft_remember(d, taken, name, tac_draft_allocate(d, 1, sizeof *uses));
    return name;
}

static onnx_term *add_term(onnx_draft *d, onnx_term term)
{
    onnx_term *kept = tac_draft_allocate(d, 1, sizeof *kept);
    if (!kept)
        return &d->failed;
    onnx_body *body = d->body;
    *kept = term;
    kept->draft = d;
    kept->label = term.label ? term.label : d->label;
    kept->previous = body->last;
    kept->scope = term.role == ROLE_NODE ? body->scan : NULL;
    for (onnx_scan *scan = body->scan; scan && !scan->first; scan = scan->outer)
        scan->first = kept;
    *(body->last ? &body->last->next : &body->first) = kept;
    return body->last = kept;
}

static tac_dtype result_type(const char *op, onnx_term *const *inputs, size_t count)
{
    static const char *const tests[] = {"Equal", "Less", "LessOrEqual", "IsNaN"};
    for (size_t i = 0; i < TAC_COUNT(tests); i++)
        if (strcmp(op, tests[i]) == 0)
            return TAC_BOOL;
    return count ? inputs[strcmp(op, "Where") == 0]->dtype : TAC_F32;
}

static bool is_fixed_size(const onnx_term *term, uint64_t *size)
{
    if (!term || term->role != ROLE_CONSTANT || term->dtype != TAC_I64 || term->shape.rank != 0)
        return false;
    memcpy(size, term->data, sizeof *size);
    return true;
}

static onnx_term *fold_sizes(const char *op, onnx_term *first, const onnx_term *second)
{
    bool adds = strcmp(op, "Add") == 0, subtracts = strcmp(op, "Sub") == 0;
    bool multiplies = strcmp(op, "Mul") == 0;
    uint64_t a, b;
    if (!(adds || subtracts || multiplies) || !is_fixed_size(second, &b))
        return NULL;
    if (!is_fixed_size(first, &a))
        return b == multiplies ? first : NULL;
    return tac_draft_integer(first->draft, (int64_t)(adds ? a + b : subtracts ? a - b : a * b));
}

onnx_term *tac_draft_node(onnx_draft *d, const char *op, onnx_term *const *inputs, size_t count)
{
    while (count > 0 && !inputs[count - 1])
        count--;
    void *copy = tac_pool_copy(&d->pool, (const void *)inputs, count, sizeof(onnx_term *));
    if (!checked(d, copy))
        return &d->failed;
    return add_term(d, (onnx_term){.role = ROLE_NODE,
                                   .dtype = result_type(op, inputs, count),
                                   .shape.rank = -1,
                                   .op = op,
                                   .inputs = (onnx_term **)copy,
                                   .input_count = count});
}

onnx_term *tac_draft_apply(const char *op, onnx_term *const *inputs, size_t count)
{
    onnx_term *folded = count == 2 ? fold_sizes(op, inputs[0], inputs[1]) : NULL;
    return folded ? folded : tac_draft_node(inputs[0]->draft, op, inputs, count);
}

onnx_term *tac_draft_result(onnx_term *node, tac_dtype dtype)
{
    onnx_draft *d = node->draft;
    onnx_term *result = tac_draft_node(d, "", &node, 1), *last = node;
    if (!tac_draft_ok(d))
        return result;
    result->role = ROLE_RESULT;
    result->dtype = dtype;
    while (last->next_output)
        last = last->next_output;
    return last->next_output = result;
}

static onnx_term *add_input(onnx_draft *d, const char *label, tac_dtype dtype, tac_shape shape)
{
    onnx_term *input = add_term(
        d, (onnx_term){.role = ROLE_INPUT, .label = label, .dtype = dtype, .shape = shape});
    tac_draft_append(d, &d->body->inputs, input);
    return input;
}

onnx_term *tac_draft_import(onnx_term *outer)
{
    onnx_draft *d = outer->draft;
    if (d->body == &d->main)
        return outer;
    if (outer->role == ROLE_CONSTANT && outer->shape.rank == 0)
        return tac_draft_constant(d, outer->data, outer->dtype, outer->shape);
    tac_draft_append(d, &d->body->arguments, outer);
    return add_input(d, outer->label, outer->dtype, outer->shape);
}

bool tac_draft_all_fixed(const tac_shape *dims)
{
    for (int i = 0; i < dims->rank; i++)
        if (!tac_dim_is_fixed(dims->dims[i]))
            return false;
    return true;
}

bool tac_draft_all_zero(const tac_shape *dims)
{
    for (int i = 0; i < dims->rank; i++)
        if (dims->dims[i] != 0)
            return false;
    return true;
}

onnx_term *tac_draft_named_input(onnx_draft *d, const char *name, tac_dtype dtype, tac_shape shape)
{
    onnx_term *input = add_input(d, name, dtype, shape);
    input->name = tac_draft_unique_name(d, &d->main.names, name[0] ? name : "input");
    return input;
}

onnx_term *tac_draft_hidden_input(onnx_draft *d, const char *key, const char *label,
                                  tac_dtype dtype, tac_shape shape)
{
    onnx_term *input = tac_names_get(&d->hidden_inputs, key);
    if (input)
        return input;
    onnx_body *current = d->body;
    d->body = &d->main;
    input = tac_draft_named_input(d, label, dtype, shape);
    d->body = current;
    tac_draft_remember(d, &d->hidden_inputs, key, input);

    size_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= (size_t)shape.dims[axis];
    if (tac_draft_all_fixed(&shape))
        input->data = tac_draft_allocate(d, count, tac_dtype_size(dtype));
    return input;
}

void tac_draft_update(onnx_term *state, onnx_term *next)
{
    tac_draft_append(state->draft, &state->draft->body->updated, state);
    tac_draft_append(state->draft, &state->draft->body->updates, next);
}

tac_node_info tac_draft_info(const onnx_draft *d, uint32_t id)
{
    tac_node_info node = {.size = sizeof node, .op = ""};
    tac_graph_node(d->graph, id, &node);
    return node;
}

onnx_term *tac_draft_term(onnx_draft *d, uint32_t id)
{
    if (id == 0)
        return NULL;
    onnx_term **term = &d->body->terms[id];
    if (!*term)
        *term = d->main.terms[id] ? tac_draft_import(d->main.terms[id]) : &d->failed;
    return *term;
}

/* Starts an attribute in the scratch buffer. */
static tac_buffer *begin_attribute(onnx_term *node, const char *name, onnx_kind kind)
{
    tac_buffer *out = &node->draft->scratch;
    out->count = 0;
    tac_pb_begin(out, NODE_ATTRIBUTE);
    tac_pb_put_string(out, ATTRIBUTE_NAME, name);
    tac_pb_put_int(out, ATTRIBUTE_KIND, kind);
    return out;
}

static onnx_term *end_field(onnx_term *node)
{
    enum { HEAD_BYTES = 2 }; /* What tac_pb_begin writes for a tag under 16. */
    onnx_draft *d = node->draft;
    tac_pb_end(&d->scratch, HEAD_BYTES);
    onnx_field *field = d->scratch.failed ? NULL : tac_draft_allocate(d, 1, sizeof *field);
    void *bytes = field ? tac_pool_copy(&d->pool, d->scratch.data, d->scratch.count, 1) : NULL;
    if (!checked(d, bytes) || !field)
        return node;
    field->bytes = (tac_bytes){bytes, d->scratch.count};
    onnx_field **end = &node->fields;
    while (*end)
        end = &(*end)->next;
    *end = field;
    return node;
}

onnx_term *tac_draft_int(onnx_term *node, const char *name, int64_t value)
{
    tac_pb_put_int(begin_attribute(node, name, KIND_INT), ATTRIBUTE_INT, value);
    return end_field(node);
}

onnx_term *tac_draft_ints(onnx_term *node, const char *name, const int64_t *values, int count)
{
    tac_buffer *out = begin_attribute(node, name, KIND_INTS);
    for (int i = 0; i < count; i++)
        tac_pb_put_int(out, ATTRIBUTE_INTS, values[i]);
    return end_field(node);
}

onnx_term *tac_draft_float(onnx_term *node, const char *name, double value)
{
    tac_pb_put_float(begin_attribute(node, name, KIND_FLOAT), ATTRIBUTE_FLOAT, (float)value);
    return end_field(node);
}

onnx_term *tac_draft_floats(onnx_term *node, const char *name, const float *values, int count)
{
    tac_buffer *out = begin_attribute(node, name, KIND_FLOATS);
    for (int i = 0; i < count; i++)
        tac_pb_put_float(out, ATTRIBUTE_FLOATS, values[i]);
    return end_field(node);
}

onnx_term *tac_draft_string(onnx_term *node, const char *name, const char *text)
{
    tac_pb_put_string(begin_attribute(node, name, KIND_STRING), ATTRIBUTE_STRING, text);
    return end_field(node);
}

onnx_term *tac_draft_strings(onnx_term *node, const char *name, const char *const *texts, int count)
{
    tac_buffer *out = begin_attribute(node, name, KIND_STRINGS);
    for (int i = 0; i < count; i++)
        tac_pb_put_string(out, ATTRIBUTE_STRINGS, texts[i]);
    return end_field(node);
}

onnx_term *tac_draft_metadata(onnx_term *node, const char *key, const char *text)
{
    tac_buffer *out = &node->draft->scratch;
    out->count = 0;
    tac_pb_begin(out, NODE_METADATA);
    tac_pb_put_string(out, ENTRY_KEY, key);
    tac_pb_put_string(out, ENTRY_VALUE, text);
    return end_field(node);
}

onnx_term *tac_draft_constant(onnx_draft *d, const void *data, tac_dtype dtype, tac_shape shape)
{
    return add_term(
        d, (onnx_term){.role = ROLE_CONSTANT, .dtype = dtype, .shape = shape, .data = data});
}

/* An element is the low bytes of `bits`. */
static onnx_term *scalar(onnx_draft *d, tac_dtype dtype, uint64_t bits)
{
    return tac_draft_constant(d, checked(d, tac_pool_copy(&d->pool, &bits, 1, sizeof bits)), dtype,
                              TAC_SCALAR);
}

onnx_term *tac_draft_integer(onnx_draft *d, int64_t value)
{
    return scalar(d, TAC_I64, (uint64_t)value);
}

onnx_term *tac_draft_number(const onnx_term *like, double value)
{
    if (like->dtype == TAC_F64)
        return scalar(like->draft, TAC_F64, tac_double_bits(value));
    if (like->dtype == TAC_F32)
        return scalar(like->draft, TAC_F32, tac_float_bits((float)value));
    if (like->dtype == TAC_F16)
        return scalar(like->draft, TAC_F16, tac_float_to_half((float)value));
    return scalar(like->draft, like->dtype,
                  tac_draft_ok(like->draft) ? (uint64_t)(int64_t)value : 0);
}

onnx_term *tac_draft_cast(onnx_term *x, tac_dtype dtype)
{
    if (!x || x->dtype == dtype)
        return x;
    onnx_term *cast = tac_draft_int(OP("Cast", x), "to", tac_onnx_element(dtype));
    cast->dtype = dtype;
    return cast;
}
