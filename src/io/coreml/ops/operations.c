#include "io/coreml/ops/operations.h"

#include <stdio.h>

tac_value tac_mil_refuse(const mil_call *call, tac_status status, const char *format, ...)
{
    tac_error error;
    va_list values;
    va_start(values, format);
    tac_error_vset(&error, status, format, values);
    va_end(values);
    tac_mil_fail(call->reader, status, "%s (\"%s\"): %s", call->operation->type, call->name,
                 error.message);
    return (tac_value){call->reader->graph, 0};
}

tac_value tac_mil_fail_unknown(const mil_call *call, tac_value value, const char *what)
{
    char text[256];
    snprintf(text, sizeof text, "%s (\"%.120s\"): its %s", call->operation->type, call->name, what);
    if (mil_ok(call->reader))
        tac_loader_fail_unknown(call->reader->loader, value, text);
    return (tac_value){call->reader->graph, 0};
}

static mil_value *keep_literal(mil_reader *r, tac_bytes value)
{
    mil_value *kept = tac_loader_take(r->loader, 1, sizeof *kept);
    if (kept)
        *kept = tac_mil_literal(r, value);
    return kept;
}

static mil_value *resolve(mil_reader *r, tac_bytes binding)
{
    tac_pb_field name = mil_field(r, binding, BINDING_NAME);
    if (name.tag)
        return tac_mil_lookup(r, tac_mil_string(r, name.bytes));
    return keep_literal(r, mil_bytes(r, binding, BINDING_VALUE));
}

static bool was_read(const mil_call *call, tac_bytes entry)
{
    for (size_t i = 0; i < call->read->count; i++)
        if (call->read->entries[i] == entry.data)
            return true;
    return false;
}

/* Every argument is read through here. */
static tac_bytes entry_value(const mil_call *call, uint32_t map, const char *name)
{
    mil_arguments_read *read = call->read;
    tac_bytes entry = tac_mil_find_named(call->reader, call->message, map, name).bytes;
    if (entry.count && !was_read(call, entry) && read->count < TAC_COUNT(read->entries))
        read->entries[read->count++] = entry.data;
    return mil_bytes(call->reader, entry, ENTRY_VALUE);
}

mil_value *tac_mil_argument(const mil_call *call, const char *name)
{
    mil_reader *r = call->reader;
    tac_bytes bindings = entry_value(call, OPERATION_INPUTS, name);
    size_t count = tac_pb_count(bindings, LIST_ITEMS, &r->damaged);
    if (count > 1)
        tac_mil_refuse(call, TAC_ERR_FORMAT, "it has %zu values as its %s, and takes one", count,
                       name);
    if (count > 0)
        return resolve(r, mil_bytes(r, bindings, LIST_ITEMS));
    tac_bytes attribute = entry_value(call, OPERATION_ATTRIBUTES, name);
    return attribute.count ? keep_literal(r, attribute) : NULL;
}

void tac_mil_skip(const mil_call *call, const char *name)
{
    (void)entry_value(call, OPERATION_INPUTS, name);
    (void)entry_value(call, OPERATION_ATTRIBUTES, name);
}

/* Besides a label, these repeat the type that an output is declared with, or ask for a check. */
static bool never_matters(tac_bytes name)
{
    static const char *const names[] = {"name", "dtype", "output_dtype", "output_indices_dtype",
                                        "validate_indices"};
    for (size_t i = 0; i < TAC_COUNT(names); i++)
        if (mil_equals(name, names[i]))
            return true;
    return false;
}

void tac_mil_check_read(const mil_call *call)
{
    mil_reader *r = call->reader;
    for (tac_pb_field f = mil_fields(r, call->message); mil_ok(r) && tac_pb_next(&f);) {
        if ((f.tag != OPERATION_INPUTS && f.tag != OPERATION_ATTRIBUTES) || was_read(call, f.bytes))
            continue;
        tac_bytes name = mil_bytes(r, f.bytes, ENTRY_KEY);
        if (!never_matters(name))
            tac_mil_refuse(
                call, TAC_ERR_UNSUPPORTED,
                "its argument \"%.60s\" is unknown to tactus, and could change the result",
                tac_mil_string(r, name));
    }
}

static tac_value tensor_of(const mil_call *call, const char *name, const mil_value *value)
{
    if (!value || !value->tensor.graph)
        return tac_mil_refuse(call, TAC_ERR_FORMAT, "it needs a tensor as its %s", name);
    return value->tensor;
}

tac_value tac_mil_tensor(const mil_call *call, const char *name)
{
    return tensor_of(call, name, tac_mil_argument(call, name));
}

tac_value tac_mil_optional(const mil_call *call, const char *name)
{
    const mil_value *value = tac_mil_argument(call, name);
    return value ? tensor_of(call, name, value) : (tac_value){0};
}

tac_value *tac_mil_tensors(const mil_call *call, const char *name, size_t *count)
{
    mil_reader *r = call->reader;
    tac_bytes bindings = entry_value(call, OPERATION_INPUTS, name);
    *count = tac_pb_count(bindings, LIST_ITEMS, &r->damaged);
    if (*count == 0)
        tensor_of(call, name, NULL);
    tac_value *tensors = mil_ok(r) ? tac_loader_take(r->loader, *count, sizeof *tensors) : NULL;
    size_t i = 0;
    for (tac_pb_field f = mil_fields(r, bindings); tensors && mil_next(r, &f, LIST_ITEMS);)
        tensors[i++] = tensor_of(call, name, resolve(r, f.bytes));
    return mil_ok(r) ? tensors : NULL;
}

float tac_mil_number(const mil_call *call, const char *name, float otherwise)
{
    tac_value value = tac_mil_optional(call, name);
    if (!value.graph)
        return otherwise;
    tac_tensor known;
    if (tac_known_data(tac_cast(tac_reshape(value, TAC_SCALAR), TAC_F32), &known))
        return *(const float *)known.data;
    tac_mil_fail_unknown(call, value, name);
    return otherwise;
}

static size_t read_sizes(const mil_call *call, const char *name, tac_dim *sizes, size_t capacity,
                         tac_dim bound)
{
    tac_value value = tac_mil_optional(call, name);
    if (!value.graph)
        return 0;
    tac_dim count = mil_rank(value) ? tac_dim_of(value, 0) : 1;
    if (mil_rank(value) > 1 || count < 0 || (uint64_t)count > capacity ||
        tac_dtype_of(value) == TAC_F32) {
        tac_mil_refuse(call, TAC_ERR_FORMAT, "its %s must be at most %zu integers", name, capacity);
        return 0;
    }
    bool is_known = tac_known_dims(value, sizes, capacity);
    for (tac_dim i = 0; i < count && !is_known; i++)
        sizes[i] = tac_loader_size(call->reader->loader, value, i, bound);
    for (tac_dim i = 0; i < count && mil_ok(call->reader); i++)
        if (tac_dim_is_fixed(sizes[i]) && (sizes[i] < INT32_MIN || sizes[i] > INT32_MAX))
            tac_mil_refuse(call, TAC_ERR_LIMIT, "its %s does not fit in 32 bits", name);
    return mil_ok(call->reader) ? (size_t)count : 0;
}

size_t tac_mil_sizes(const mil_call *call, const char *name, tac_dim *sizes, size_t capacity)
{
    return read_sizes(call, name, sizes, capacity, TAC_ANY);
}

tac_shape tac_mil_shape_within(const mil_call *call, const char *name, tac_dim bound)
{
    tac_shape list = TAC_SCALAR;
    list.rank = (int32_t)read_sizes(call, name, list.dims, TAC_MAX_RANK, bound);
    return list.rank ? list : TAC_SCALAR;
}

tac_shape tac_mil_shape(const mil_call *call, const char *name)
{
    return tac_mil_shape_within(call, name, TAC_ANY);
}

tac_shape tac_mil_integers(const mil_call *call, const char *name)
{
    tac_shape list = tac_mil_shape(call, name);
    for (int i = 0; i < list.rank; i++) {
        if (!tac_dim_is_fixed(list.dims[i])) {
            tac_mil_fail_unknown(call, tac_mil_optional(call, name), name);
            return TAC_SCALAR;
        }
    }
    return list;
}

int tac_mil_integer(const mil_call *call, const char *name, int otherwise)
{
    tac_shape list = tac_mil_integers(call, name);
    if (list.rank > 1)
        tac_mil_refuse(call, TAC_ERR_FORMAT, "its %s must be one integer", name);
    return list.rank == 1 ? (int)list.dims[0] : otherwise;
}

int tac_mil_axis(const mil_call *call, const char *name, int otherwise, int rank)
{
    int axis = tac_mil_integer(call, name, otherwise);
    if (axis >= -rank && axis < rank)
        return axis < 0 ? axis + rank : axis;
    tac_mil_refuse(call, TAC_ERR_FORMAT, "there is no axis %d in a tensor of rank %d", axis, rank);
    return 0;
}

static bool same_in_any_case(const char *text, const char *lower)
{
    for (; *text && *lower; text++, lower++)
        if ((*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text) != *lower)
            return false;
    return *text == *lower;
}

int tac_mil_choice(const mil_call *call, const char *name, const char *const *choices,
                   int otherwise)
{
    const mil_value *value = tac_mil_argument(call, name);
    if (!value)
        return otherwise;
    for (int i = 0; value->text && choices[i]; i++)
        if (same_in_any_case(value->text, choices[i]))
            return i;
    tac_mil_refuse(call, TAC_ERR_UNSUPPORTED, "tactus does not support the %s \"%.60s\"", name,
                   value->text ? value->text : "");
    return otherwise;
}

mil_type tac_mil_declared(const mil_call *call)
{
    mil_reader *r = call->reader;
    tac_pb_field output = mil_fields(r, call->message);
    if (!mil_next(r, &output, OPERATION_OUTPUTS))
        return (mil_type){.shape.rank = -1};
    return tac_mil_type(r, mil_bytes(r, output.bytes, NAMED_TYPE));
}

void tac_mil_set_output(mil_call *call, size_t position, tac_value tensor)
{
    if (position < call->output_count)
        call->outputs[position] = (mil_value){.tensor = tensor};
}
