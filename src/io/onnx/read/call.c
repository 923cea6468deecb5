#include "io/onnx/read/call.h"

#include "io/common/bounds.h"

#include <inttypes.h>
#include <stdio.h>

/* Past any size, yet far from overflow and from the handles of flexible sizes. */
#define LARGEST_INTEGER ((int64_t)1 << 48)

tac_value tac_onnx_fail(const onnx_call *c, tac_status status, const char *format, ...)
{
    tac_error reason;
    va_list values;
    va_start(values, format);
    tac_error_vset(&reason, status, format, values);
    va_end(values);
    tac_loader_fail(c->document->loader, status, "%.80s (node \"%.200s\"): %s.", c->node->op,
                    c->node->name, reason.message);
    return (tac_value){c->g, 0};
}

bool tac_onnx_ok(const onnx_call *c)
{
    return !tac_loader_failed(c->document->loader);
}

void *tac_onnx_allocate(const onnx_call *c, uint64_t count, size_t size)
{
    return tac_loader_take(c->document->loader, count, size);
}

bool tac_onnx_wants(const onnx_call *c, size_t output)
{
    return output < c->out_count && c->node->outputs.items[output][0];
}

bool tac_onnx_has_rank(const onnx_call *c, int input, int least, int greatest)
{
    int rank = (size_t)input < c->in_count ? tac_onnx_rank(c->operands[input]) : 0;
    if (rank < least || rank > greatest)
        tac_onnx_fail(c, TAC_ERR_SHAPE, "input %d has %d axes, but needs at %s %d", input, rank,
                      rank < least ? "least" : "most", rank < least ? least : greatest);
    return tac_onnx_ok(c);
}

int tac_onnx_axis(const onnx_call *c, int64_t axis, int rank)
{
    if (axis >= -rank && axis < rank)
        return (int)(axis < 0 ? axis + rank : axis);
    tac_onnx_fail(c, TAC_ERR_SHAPE, "axis %" PRId64 " is out of range for rank %d", axis, rank);
    return 0;
}

static const onnx_attribute *find_in(const onnx_attributes *list, const char *prefix,
                                     const char *name)
{
    size_t skipped = strlen(prefix);
    for (size_t i = 0; i < list->count; i++)
        if (strncmp(list->items[i].name, prefix, skipped) == 0 &&
            strcmp(list->items[i].name + skipped, name) == 0)
            return &list->items[i];
    return NULL;
}

static uint64_t bit_of(size_t position)
{
    return (uint64_t)1 << (position < 63 ? position : 63);
}

tac_value tac_onnx_optional(onnx_call *c, int input)
{
    c->inputs_read |= bit_of((size_t)input);
    return (size_t)input < c->in_count ? c->operands[input] : (tac_value){0};
}

tac_value tac_onnx_required(onnx_call *c, int input)
{
    tac_value value = tac_onnx_optional(c, input);
    return value.graph ? value : tac_onnx_fail(c, TAC_ERR_FORMAT, "its input %d is missing", input);
}

void tac_onnx_refuse_codes(const onnx_call *c, tac_value value)
{
    int64_t element = tac_onnx_code_element(c->document, value);
    if (element)
        tac_onnx_fail(c, TAC_ERR_UNSUPPORTED,
                      "the element type %s is supported only in weights that are dequantised",
                      tac_onnx_element_name(element));
}

tac_value tac_onnx_build_row(onnx_call *c)
{
    for (int i = 0; i < c->row->required; i++) {
        c->in[i] = tac_onnx_optional(c, i);
        if (!tac_onnx_is_given(c->in[i]))
            return tac_onnx_fail(c, TAC_ERR_FORMAT, "it needs %d inputs, but input %d is missing",
                                 c->row->required, i);
    }
    return c->row->build(c);
}

tac_value tac_onnx_step(onnx_call *c, onnx_step step)
{
    tac_value unwanted[ONNX_USUAL_OPERANDS] = {0};
    if (!tac_onnx_ok(c))
        return (tac_value){c->g, 0};
    onnx_call inner = *c;
    inner.row = c->find_operator(step.name);
    inner.opset = step.opset ? step.opset : ONNX_NEWEST_OPSET;
    inner.prefix = step.prefix;
    inner.operands = step.inputs;
    inner.in_count = step.count;
    inner.out = step.outputs ? step.outputs : unwanted;
    inner.out_count = 0;
    memset(inner.in, 0, sizeof inner.in);
    tac_value result = tac_onnx_build_row(&inner);
    c->attributes_read = inner.attributes_read;
    if (step.inputs == c->operands)
        c->inputs_read = inner.inputs_read;
    return result;
}

const tac_value *tac_onnx_inputs(onnx_call *c)
{
    c->inputs_read = UINT64_MAX;
    return c->operands;
}

static const onnx_attribute *consume(onnx_call *c, const char *name)
{
    const onnx_attribute *a = find_in(&c->node->attributes, c->prefix ? c->prefix : "", name);
    if (a)
        c->attributes_read |= bit_of((size_t)(a - c->node->attributes.items));
    return a;
}

/* Follows references out through the calls of functions, falling back on their defaults. */
static const onnx_attribute *resolve(const onnx_attribute *a, onnx_call *caller)
{
    const onnx_attribute *fallback = NULL;
    for (; a && a->reference[0]; caller = caller->caller) {
        if (!caller)
            return fallback;
        const onnx_attribute *preset = find_in(&caller->function->defaults, "", a->reference);
        fallback = preset ? preset : fallback;
        a = consume(caller, a->reference);
    }
    return a ? a : fallback;
}

void tac_onnx_dismiss(onnx_call *c, const char *name)
{
    resolve(consume(c, name), c->caller);
}

void tac_onnx_check_consumed(onnx_call *c)
{
    for (size_t i = 0; i < c->node->attributes.count; i++) {
        const onnx_attribute *a = &c->node->attributes.items[i];
        if (a->reference[0] && !c->caller)
            tac_onnx_fail(c, TAC_ERR_FORMAT,
                          "its attribute \"%s\" refers to a function's, but it is in no function",
                          a->name);
        if (!(c->attributes_read & bit_of(i)) && resolve(a, c->caller))
            tac_onnx_fail(c, TAC_ERR_UNSUPPORTED,
                          "its attribute \"%s\" in opset %" PRId64
                          " is not supported, and could change the result",
                          a->name, c->opset);
    }
    for (size_t i = 0; i < c->in_count; i++)
        if (tac_onnx_is_given(c->operands[i]) && !(c->inputs_read & bit_of(i)))
            tac_onnx_fail(c, TAC_ERR_UNSUPPORTED,
                          "its input %zu (\"%s\") in opset %" PRId64
                          " is not supported, and could change the result",
                          i, c->node->inputs.items[i], c->opset);
}

const onnx_attribute *tac_onnx_attribute(onnx_call *c, const char *name, onnx_kind kind)
{
    const onnx_attribute *a = resolve(consume(c, name), c->caller);
    if (!a || a->kind == kind || a->kind == KIND_UNSTATED)
        return a;
    tac_onnx_fail(c, TAC_ERR_FORMAT, "its attribute \"%s\" has the wrong type", name);
    return NULL;
}

int64_t tac_onnx_int(onnx_call *c, const char *name, int64_t otherwise)
{
    const onnx_attribute *a = tac_onnx_attribute(c, name, KIND_INT);
    return a ? tac_clamp64(a->integer, -LARGEST_INTEGER, LARGEST_INTEGER) : otherwise;
}

int64_t tac_onnx_count(onnx_call *c, const char *name, int64_t otherwise, int64_t least)
{
    int64_t count = tac_onnx_int(c, name, otherwise);
    if (count >= least && count <= INT32_MAX)
        return count;
    tac_onnx_fail(c, TAC_ERR_FORMAT, "it needs an attribute \"%s\" from %" PRId64 " to %d", name,
                  least, INT32_MAX);
    return least;
}

float tac_onnx_float(onnx_call *c, const char *name, float otherwise)
{
    const onnx_attribute *a = tac_onnx_attribute(c, name, KIND_FLOAT);
    return a ? a->number : otherwise;
}

int tac_onnx_choice(onnx_call *c, const char *name, const char *const *choices)
{
    const onnx_attribute *a = tac_onnx_attribute(c, name, KIND_STRING);
    if (!a || !a->text[0])
        return 0;
    for (int i = 0; choices[i]; i++)
        if (strcmp(a->text, choices[i]) == 0)
            return i;
    tac_onnx_fail(c, TAC_ERR_UNSUPPORTED, "the %s \"%s\" is not supported", name, a->text);
    return 0;
}

tac_dtype tac_onnx_type(onnx_call *c, const char *name, tac_dtype otherwise)
{
    int64_t element = tac_onnx_int(c, name, 0);
    tac_dtype dtype = element ? tac_onnx_dtype(element) : otherwise;
    if (!dtype)
        tac_onnx_fail(c, TAC_ERR_UNSUPPORTED, "the element type %s is not supported",
                      tac_onnx_element_name(element));
    return dtype;
}

void tac_onnx_confirm(onnx_call *c, const char *name, tac_dim actual)
{
    int64_t stated = tac_onnx_int(c, name, 0);
    if (stated != 0 && tac_dim_is_fixed(actual) && stated != actual)
        tac_onnx_fail(c, TAC_ERR_SHAPE, "its %s is %" PRId64 ", but its operands show %" PRId64,
                      name, stated, actual);
}

tac_value tac_onnx_in_precision(onnx_call *c, const char *name, tac_value x)
{
    bool wants_double = tac_onnx_int(c, name, 0) == ONNX_DOUBLE;
    return wants_double ? tac_cast(x, TAC_F64) : tac_onnx_widen(x);
}

int tac_onnx_axis_attribute(onnx_call *c, int64_t otherwise)
{
    return tac_onnx_axis(c, tac_onnx_int(c, "axis", otherwise), tac_onnx_rank(c->in[0]));
}

static void refuse_unknown(const onnx_call *c, tac_value value, const char *what)
{
    tac_error subject;
    tac_error_set(&subject, TAC_OK, "%.80s (node \"%.200s\"): its %s", c->node->op, c->node->name,
                  what);
    tac_loader_fail_unknown(c->document->loader, value, subject.message);
}

static bool has_count(const onnx_call *c, tac_value value, size_t count, const char *what)
{
    if (!value.graph || tac_onnx_element_count(value) != (int64_t)count)
        tac_onnx_fail(c, TAC_ERR_SHAPE, "its %s must have %zu element%s", what, count,
                      count == 1 ? "" : "s");
    return tac_onnx_ok(c);
}

/* With ONNX_FROM_DATA for those that are not known. */
static bool read_known(const onnx_call *c, tac_value value, tac_dim *dims, size_t count,
                       const char *what)
{
    if (!has_count(c, value, count, what) || count == 0)
        return tac_onnx_ok(c);
    tac_value wide = tac_cast(value, TAC_I64);
    tac_tensor data;
    if (tac_known_data(wide, &data)) {
        for (size_t i = 0; i < count; i++)
            dims[i] =
                tac_clamp64(((const int64_t *)data.data)[i], -LARGEST_INTEGER, LARGEST_INTEGER);
    } else if (!tac_known_dims(wide, dims, count) &&
               !tac_loader_freeze(c->document->loader, value)) {
        c->document->work += count * ONNX_LONGEST_LIST;
        for (size_t i = 0; i < count; i++) {
            tac_bounds bounds = tac_element_bounds(wide, (int64_t)i);
            dims[i] = tac_bounds_meet(bounds) ? bounds.least : ONNX_FROM_DATA;
        }
    }
    return tac_onnx_ok(c);
}

static void measure(const onnx_call *c, tac_value value, tac_dim *dims, size_t count, tac_dim bound)
{
    for (size_t i = 0; i < count; i++)
        if (dims[i] == ONNX_FROM_DATA)
            dims[i] = tac_loader_size(c->document->loader, value, (int64_t)i, bound);
}

bool tac_onnx_sizes(const onnx_call *c, tac_value value, tac_dim *dims, size_t count, tac_dim bound,
                    const char *what)
{
    if (read_known(c, value, dims, count, what))
        measure(c, value, dims, count, bound);
    return tac_onnx_ok(c);
}

tac_dim tac_onnx_size(const onnx_call *c, tac_value value, tac_dim bound, const char *what)
{
    tac_dim dim = 0;
    return tac_onnx_sizes(c, value, &dim, 1, bound, what) ? dim : 0;
}

tac_dim tac_onnx_known_dim(const onnx_call *c, tac_value value, const char *what)
{
    tac_dim dim = 0;
    if (read_known(c, value, &dim, 1, what) && dim == ONNX_FROM_DATA)
        refuse_unknown(c, value, what);
    return tac_onnx_ok(c) ? dim : 0;
}

const float *tac_onnx_known_floats(const onnx_call *c, tac_value value, size_t count,
                                   const char *what)
{
    tac_tensor data;
    if (!has_count(c, value, count, what))
        return NULL;
    if (tac_known_data(tac_cast(value, TAC_F32), &data))
        return data.data;
    refuse_unknown(c, value, what);
    return NULL;
}

int64_t tac_onnx_known_int(const onnx_call *c, tac_value value, const char *what)
{
    tac_dim dim = tac_onnx_known_dim(c, value, what);
    if (tac_dim_is_fixed(dim))
        return dim;
    refuse_unknown(c, value, what);
    return 0;
}

double tac_onnx_known_number(const onnx_call *c, tac_value value, const char *what)
{
    if (!tac_is_float(tac_dtype_of(value)))
        return (double)tac_onnx_known_int(c, value, what);
    tac_tensor number;
    if (!tac_onnx_known_floats(c, value, 1, what) ||
        !tac_known_data(tac_cast(value, TAC_F64), &number))
        return 0;
    return *(const double *)number.data;
}

onnx_list tac_onnx_list(onnx_call *c, int input, const char *name)
{
    tac_value value = input < 0 ? (tac_value){0} : tac_onnx_optional(c, input);
    const onnx_attribute *a = value.graph ? NULL : tac_onnx_attribute(c, name, KIND_INTS);
    if (!value.graph && !a)
        return (onnx_list){0};
    int64_t count = value.graph ? tac_onnx_element_count(value) : (int64_t)a->int_count;
    if (count < 0 || count > ONNX_LONGEST_LIST) {
        tac_onnx_fail(c, TAC_ERR_LIMIT, "its %s must have a fixed length of at most %d", name,
                      ONNX_LONGEST_LIST);
        return (onnx_list){0};
    }
    onnx_list list = {.given = true, .count = (int)count, .value = value};
    if (value.graph)
        return read_known(c, value, list.items, (size_t)count, name) ? list : (onnx_list){0};
    for (int i = 0; i < list.count; i++)
        list.items[i] = tac_clamp64(a->ints[i], -LARGEST_INTEGER, LARGEST_INTEGER);
    return list;
}

onnx_list tac_onnx_dims(onnx_call *c, int input, const char *name)
{
    onnx_list list = tac_onnx_list(c, input, name);
    measure(c, list.value, list.items, (size_t)list.count, TAC_ANY);
    return list;
}

tac_value tac_onnx_item(const onnx_call *c, const onnx_list *list, int index)
{
    if (list->items[index] == ONNX_FROM_DATA)
        return tac_element_of(list->value, index);
    return tac_reshape(tac_from_dims(c->g, &list->items[index], 1), TAC_SCALAR);
}

onnx_list tac_onnx_ints(onnx_call *c, int input, const char *name)
{
    onnx_list list = tac_onnx_list(c, input, name);
    for (int i = 0; i < list.count; i++) {
        if (!tac_dim_is_fixed(list.items[i]) || list.items[i] == ONNX_FROM_DATA) {
            refuse_unknown(c, c->operands[input], name);
            return (onnx_list){0};
        }
    }
    return list;
}

tac_shape tac_onnx_shape(const onnx_call *c, const onnx_list *list)
{
    tac_shape shape = {0};
    if (list->count > TAC_MAX_RANK) {
        tac_onnx_fail(c, TAC_ERR_LIMIT, "it has %d axes; the limit is %d", list->count,
                      TAC_MAX_RANK);
        return shape;
    }
    shape.rank = list->count;
    memcpy(shape.dims, list->items, sizeof shape.dims);
    return shape;
}

tac_axes tac_onnx_axes(onnx_call *c, int input, int rank, bool *given)
{
    onnx_list list = tac_onnx_ints(c, input, "axes");
    for (int i = 0; i < list.count; i++)
        list.items[i] = tac_onnx_axis(c, list.items[i], rank);
    *given = list.given;
    return tac_onnx_shape(c, &list);
}

int64_t tac_onnx_element_count(tac_value x)
{
    tac_shape shape = tac_shape_of(x);
    tac_dim count = tac_size_product(x.graph, &shape, 0, shape.rank);
    return tac_dim_is_fixed(count) ? count : -1;
}

tac_value tac_onnx_size_like(tac_value like, tac_dim size)
{
    if (tac_dim_is_fixed(size))
        return tac_scalar(like, (double)size);
    return tac_onnx_cast_like(tac_reshape(tac_from_dims(like.graph, &size, 1), TAC_SCALAR), like);
}

tac_value tac_onnx_widen(tac_value x)
{
    return tac_dtype_of(x) == TAC_F16 ? tac_cast(x, TAC_F32) : x;
}

tac_value tac_onnx_real(tac_value x)
{
    if (!x.graph || tac_is_float(tac_dtype_of(x)))
        return tac_onnx_widen(x);
    return tac_cast(x, tac_dtype_size(tac_dtype_of(x)) <= 2 ? TAC_F32 : TAC_F64);
}

tac_value tac_onnx_formula(onnx_call *c)
{
    tac_value first = c->in[0];
    for (size_t i = 0; i < c->in_count; i++)
        c->operands[i] = tac_onnx_widen(c->operands[i]);
    memcpy(c->in, c->operands, (size_t)c->row->required * sizeof *c->in);
    c->out[0] = c->row->with.formula(c);
    for (size_t i = 0; (i == 0 || i < c->out_count) && tac_dtype_of(first) == TAC_F16; i++)
        c->out[i] = tac_onnx_cast_like(c->out[i], first);
    return c->out[0];
}

tac_value tac_onnx_from_codes(tac_value x)
{
    if (!tac_is_byte(tac_dtype_of(x)))
        return x;
    return tac_dequantize(x, tac_cast(tac_scalar(x, 1), TAC_F32), (tac_value){0});
}

tac_value tac_onnx_to_codes(tac_value x, tac_value like)
{
    if (!tac_is_byte(tac_dtype_of(like)))
        return x;
    return tac_quantize(x, tac_scalar(x, 1), tac_scalar(like, 0));
}

tac_value tac_onnx_cast_like(tac_value x, tac_value like)
{
    return x.graph ? tac_cast(x, tac_dtype_of(like)) : x;
}
