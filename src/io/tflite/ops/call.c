#include "io/tflite/ops/call.h"

#include "base/numbers.h"

#include <stdio.h>

const tfl_operator *tac_tfl_find_operator(const char *name)
{
    static const tfl_operator *const families[] = {
        tac_tfl_elementwise, tac_tfl_shapes,    tac_tfl_slices,      tac_tfl_indexing,
        tac_tfl_reductions,  tac_tfl_layers,    tac_tfl_recurrences, tac_tfl_signals,
        tac_tfl_control,     tac_tfl_resources, tac_tfl_detection,   tac_tfl_mediapipe};
    for (size_t i = 0; i < TAC_COUNT(families); i++)
        for (const tfl_operator *row = families[i]; row->name; row++)
            if (strcmp(row->name, name) == 0)
                return row;
    return NULL;
}

tac_value tac_tfl_refuse(const tfl_call *c, tac_status status, const char *format, ...)
{
    tac_error error;
    va_list values;
    va_start(values, format);
    tac_error_vset(&error, status, format, values);
    va_end(values);
    return tac_tfl_fail(c->reader, status, "%s (\"%s\"): %s", c->code->name, c->label,
                        error.message);
}

tac_value tac_tfl_fail_unknown(const tfl_call *c, tac_value value, const char *what)
{
    char text[4 * TFL_LABEL_BYTES];
    (void)snprintf(text, sizeof text, "%s (\"%s\"): its %s", c->code->name, c->label, what);
    if (tfl_ok(c->reader))
        tac_loader_fail_unknown(c->reader->loader, value, text);
    return tfl_failed(c);
}

bool tac_tfl_has_input(const tfl_call *c, size_t i)
{
    return i < c->inputs.count && tac_fb_item(c->inputs, i) != TFL_NO_TENSOR;
}

tfl_tensor *tac_tfl_input_tensor(tfl_call *c, size_t i)
{
    bool given = tac_tfl_has_input(c, i);
    if (!given)
        tac_tfl_refuse(c, TAC_ERR_FORMAT, "its input %zu is missing", i);
    if (i >= c->inputs_read)
        c->inputs_read = i + 1;
    return tac_tfl_tensor(c->reader, c->subgraph,
                          given ? tac_fb_item(c->inputs, i) : TFL_NO_TENSOR);
}

tfl_tensor *tac_tfl_output_tensor(const tfl_call *c, size_t i)
{
    bool given = i < c->outputs.count;
    if (!given)
        tac_tfl_refuse(c, TAC_ERR_FORMAT, "its output %zu is missing", i);
    return tac_tfl_tensor(c->reader, c->subgraph,
                          given ? tac_fb_item(c->outputs, i) : TFL_NO_TENSOR);
}

tfl_quantization tac_tfl_input_quantization(tfl_call *c, size_t i)
{
    return tac_tfl_quantization(c->reader, c->subgraph, tac_tfl_input_tensor(c, i));
}

tfl_quantization tac_tfl_output_quantization(const tfl_call *c, size_t i)
{
    return tac_tfl_quantization(c->reader, c->subgraph, tac_tfl_output_tensor(c, i));
}

tfl_value tac_tfl_value(tfl_call *c, size_t i)
{
    return tac_tfl_read(c->reader, c->subgraph, tac_tfl_input_tensor(c, i));
}

tac_value tac_tfl_stored(tfl_call *c, size_t i)
{
    tfl_value value = tac_tfl_value(c, i);
    if (value.variable) {
        const tfl_tensor *tensor = tac_tfl_input_tensor(c, i);
        if (tensor->type->kind != TFL_NUMBER)
            return tac_tfl_refuse(c, TAC_ERR_FORMAT, "its input %zu is a variable's handle", i);
        tac_value zeros = tfl_zeros(c, TAC_F32, tac_tfl_stored_shape(c->reader, tensor));
        zeros = tac_tfl_encode(tac_tfl_input_quantization(c, i), tensor->type->dtype, zeros);
        return tac_tfl_variable_value(c->reader, value.variable, zeros);
    }
    if (!value.imaginary.graph)
        return value.data;
    if (!c->code->operator->by_parts)
        return tac_tfl_refuse(c, TAC_ERR_UNSUPPORTED, "tactus has it for real numbers only");
    c->has_complex_input = true;
    return c->on_imaginary_part ? value.imaginary : value.data;
}

tac_value tac_tfl_numbers(tfl_call *c, size_t i)
{
    tac_value data = tac_tfl_stored(c, i);
    return tac_tfl_decode(tac_tfl_input_quantization(c, i), data);
}

tac_value tac_tfl_optional(tfl_call *c, size_t i)
{
    return tac_tfl_has_input(c, i) ? tac_tfl_numbers(c, i) : (tac_value){0};
}

/* Before it had the type int8, TFLite kept the signed weights of a float layer as uint8. */
tac_value tac_tfl_weights(tfl_call *c, size_t i, size_t by)
{
    tac_value data = tac_tfl_stored(c, i);
    tfl_quantization q = tac_tfl_input_quantization(c, i);
    if (q.scale.graph && tac_dtype_of(data) == TAC_U8 &&
        tac_tfl_input_tensor(c, by)->type->dtype == TAC_F32)
        return tac_dequantize(tac_bitcast(data, TAC_I8), q.scale, (tac_value){0});
    return tac_tfl_decode(q, data);
}

size_t tac_tfl_sizes(tfl_call *c, size_t i, const char *what, tac_dim *sizes, size_t capacity)
{
    tac_value list = tac_reshape(tac_tfl_stored(c, i), TAC_SHAPE(-1));
    tac_dim count = tac_dim_of(list, 0);
    if (!tac_is_integer(tac_dtype_of(list)) || (count >= 0 && (uint64_t)count > capacity))
        tac_tfl_refuse(c, TAC_ERR_FORMAT, "its %s must be at most %zu integers", what, capacity);
    else if (count < 0)
        tac_tfl_fail_unknown(c, list, what);
    else if (!tac_known_dims(list, sizes, capacity))
        for (tac_dim k = 0; k < count && tfl_ok(c->reader); k++)
            sizes[k] = tac_loader_size(c->reader->loader, list, k, TAC_ANY);
    return tfl_ok(c->reader) ? (size_t)count : 0;
}

tac_shape tac_tfl_shape(tfl_call *c, size_t i, const char *what)
{
    tac_shape shape = {0};
    shape.rank = (int32_t)tac_tfl_sizes(c, i, what, shape.dims, TAC_MAX_RANK);
    return shape;
}

tac_dim tac_tfl_size(tfl_call *c, size_t i, const char *what)
{
    tac_dim size = 0;
    if (tac_tfl_sizes(c, i, what, &size, 1) == 0)
        tac_tfl_refuse(c, TAC_ERR_FORMAT, "its %s is empty", what);
    return size;
}

tac_shape tac_tfl_integers(tfl_call *c, size_t i, const char *what)
{
    tac_shape list = tac_tfl_shape(c, i, what);
    for (int k = 0; k < list.rank; k++) {
        if (!tac_dim_is_fixed(list.dims[k]))
            tac_tfl_fail_unknown(c, tac_tfl_stored(c, i), what);
        list.dims[k] = tac_clamp64(list.dims[k], -INT32_MAX, INT32_MAX);
    }
    return list;
}

int tac_tfl_integer(tfl_call *c, size_t i, const char *what)
{
    tac_shape list = tac_tfl_integers(c, i, what);
    if (list.rank != 1)
        tac_tfl_refuse(c, TAC_ERR_FORMAT, "its %s must be one integer", what);
    return (int)list.dims[0];
}

float tac_tfl_number(tfl_call *c, size_t i, const char *what)
{
    tac_value number = tac_reshape(tac_cast(tac_tfl_numbers(c, i), TAC_F32), TAC_SCALAR);
    tac_tensor known;
    if (tac_known_data(number, &known))
        return *(const float *)known.data;
    tac_tfl_fail_unknown(c, number, what);
    return 0;
}

int tac_tfl_axis(const tfl_call *c, int64_t axis, int rank)
{
    if (axis >= -rank && axis < rank && rank <= TAC_MAX_RANK)
        return (int)(axis < 0 ? axis + rank : axis);
    tac_tfl_refuse(c, TAC_ERR_SHAPE, "a tensor of rank %d has no axis %lld", rank, (long long)axis);
    return 0;
}

bool tac_tfl_has_rank(const tfl_call *c, tac_value x, int least, int greatest)
{
    if (tfl_rank(x) < least || tfl_rank(x) > greatest)
        tac_tfl_refuse(c, TAC_ERR_SHAPE, "it cannot take a tensor of rank %d", tfl_rank(x));
    return tfl_ok(c->reader);
}

int tac_tfl_positive(const tfl_call *c, int64_t number, const char *what)
{
    if (number >= 1 && number <= INT32_MAX)
        return (int)number;
    tac_tfl_refuse(c, TAC_ERR_FORMAT, "its %s must be at least 1", what);
    return 1;
}

tac_value tac_tfl_clamp(const tfl_call *c, int activation, tac_value x)
{
    switch (activation) {
    case FUSED_NONE:
        return x;
    case FUSED_RELU:
        return tac_relu(x);
    case FUSED_RELU_N1_TO_1:
        return tac_clip(x, tac_scalar(x, -1), tac_scalar(x, 1));
    case FUSED_RELU6:
        return tac_clip(x, tac_scalar(x, 0), tac_scalar(x, 6));
    default:
        return tac_tfl_refuse(c, TAC_ERR_UNSUPPORTED, "it cannot fuse the activation %d",
                              activation);
    }
}

void tac_tfl_set_value(const tfl_call *c, size_t i, tfl_value value)
{
    tac_tfl_write(c->reader, c->subgraph, tac_tfl_output_tensor(c, i), value);
}

void tac_tfl_set_output(const tfl_call *c, size_t i, tac_value value)
{
    const tfl_tensor *tensor = tac_tfl_output_tensor(c, i);
    tfl_value stored = {.data = value};
    if (tensor->type->kind != TFL_RESOURCE)
        stored.data = tac_tfl_encode(tac_tfl_output_quantization(c, i), tensor->type->dtype, value);
    if (c->on_imaginary_part)
        stored = (tfl_value){.data = tensor->value.data, .imaginary = stored.data};
    else if (tensor->type->kind == TFL_COMPLEX)
        stored.imaginary = tfl_zeros(c, tensor->type->dtype, tac_shape_of(value));
    tac_tfl_set_value(c, i, stored);
}

void tac_tfl_assign(const tfl_call *c, tfl_variable *variable, tac_value value)
{
    if (c->reader->open_regions > 0)
        tac_tfl_refuse(
            c, TAC_ERR_UNSUPPORTED,
            "it changes a variable inside a branch or a loop that is decided at run time");
    *(c->reader->is_initialising ? &variable->initial : &variable->now) = value;
}

fb_buffer tac_tfl_custom_options(const tfl_call *c)
{
    tac_bytes bytes =
        tac_tfl_bytes(c->reader, c->table, OPERATOR_CUSTOM_OPTIONS, OPERATOR_CUSTOM_OFFSET);
    tac_tfl_count_work(c->reader, 16 * (uint64_t)bytes.count);
    return (fb_buffer){.bytes = bytes};
}

int tac_tfl_custom_count(const tfl_call *c, flex_value map, const char *key, int otherwise)
{
    double count = tac_flex_number(tac_flex_find(map, key), otherwise);
    if (map.buffer->damaged)
        tac_tfl_refuse(c, TAC_ERR_FORMAT, "its options are damaged");
    return tac_tfl_positive(c, count > 0 && count <= INT32_MAX ? (int64_t)count : 0, key);
}
