#include "io/nnef/read/ops/operations.h"

#include "base/numbers.h"

tac_value tac_nnef_refuse(const nnef_call *call, const char *format, ...)
{
    tac_error error;
    va_list values;
    va_start(values, format);
    tac_error_vset(&error, TAC_ERR_FORMAT, format, values);
    va_end(values);
    nnef_error(call->reader->doc, call->place, "%s: %s", call->fragment->name->text, error.message);
    return (tac_value){call->reader->graph, 0};
}

nnef_value tac_nnef_argument(const nnef_call *call, const char *name)
{
    const nnef_value *argument = call->arguments;
    for (const nnef_parameter *p = call->fragment->parameters; p; p = p->next, argument++)
        if (nnef_is(p->name, name))
            return *argument;
    return NNEF_NOTHING;
}

tac_shape tac_nnef_integers(const nnef_call *call, const char *name)
{
    nnef_value array = tac_nnef_argument(call, name);
    tac_shape list = TAC_SCALAR;
    if (array.count > TAC_MAX_RANK) {
        tac_nnef_refuse(call, "%s has %u items, but a tensor has at most %d axes", name,
                        array.count, TAC_MAX_RANK);
        return list;
    }
    for (; list.rank < (int)array.count; list.rank++)
        list.dims[list.rank] = array.items[list.rank].integer;
    return list;
}

tac_shape tac_nnef_extents(const nnef_call *call, const char *name)
{
    tac_shape list = tac_nnef_integers(call, name);
    for (int i = 0; i < list.rank; i++) {
        if (list.dims[i] < 1) {
            tac_nnef_refuse(call, "%s holds %d, but each item must be at least 1", name,
                            (int)list.dims[i]);
            list.dims[i] = 1;
        }
    }
    return list;
}

static bool check_axis(const nnef_call *call, int64_t axis, int rank)
{
    if (axis >= 0 && axis < rank)
        return true;
    tac_nnef_refuse(call, "there is no axis %d in a tensor of rank %d; axes count from 0",
                    (int)axis, rank);
    return false;
}

tac_axes tac_nnef_axes(const nnef_call *call, const char *name, int rank)
{
    tac_axes axes = tac_nnef_integers(call, name);
    for (int i = 0; i < axes.rank; i++) {
        for (int earlier = 0; earlier < i; earlier++)
            if (axes.dims[earlier] == axes.dims[i])
                tac_nnef_refuse(call, "%s holds %d twice", name, (int)axes.dims[i]);
        check_axis(call, axes.dims[i], rank);
    }
    return nnef_ok(call->reader->doc) ? axes : TAC_SCALAR;
}

int tac_nnef_axis(const nnef_call *call, int rank)
{
    int64_t axis = nnef_integer_argument(call, "axis");
    return check_axis(call, axis, rank) ? (int)axis : 0;
}

const tac_value *tac_nnef_tensors(const nnef_call *call, const char *name)
{
    nnef_value array = tac_nnef_argument(call, name);
    if (array.count == 0)
        tac_nnef_refuse(call, "%s is empty, and needs at least one tensor", name);
    tac_nnef_count_terms(call->reader->doc, call->place,
                         (uint64_t)array.count * NNEF_OPERATION_TERMS);
    tac_value *tensors = tac_nnef_allocate(call->reader->doc, array.count, sizeof *tensors);
    for (size_t i = 0; tensors && i < array.count; i++)
        tensors[i] = array.items[i].tensor;
    return tensors;
}

tac_value tac_nnef_set_results(nnef_call *call, nnef_kind kind, const tac_value *tensors,
                               size_t count)
{
    nnef_value *items = tac_nnef_new_list(call->reader, call->place, kind, count, &call->results);
    for (size_t i = 0; items && i < count; i++)
        items[i] = nnef_tensor(tensors[i]);
    return (tac_value){0};
}

tac_value tac_nnef_append_axes(tac_value x, int rank)
{
    tac_shape shape = tac_shape_of(x);
    if (shape.rank == 0 || shape.rank >= rank)
        return x;
    while (shape.rank < rank)
        shape.dims[shape.rank++] = 1;
    return tac_reshape(x, shape);
}

tac_value tac_nnef_binary_op(tac_value (*binary)(tac_value, tac_value), tac_value a, tac_value b)
{
    int rank = (int)tac_max64(nnef_rank(a), nnef_rank(b));
    a = tac_nnef_append_axes(a, rank);
    return binary(a, tac_nnef_append_axes(b, rank));
}

tac_value tac_nnef_add_bias(tac_value x, tac_value bias)
{
    tac_tensor known;
    if (nnef_rank(bias) == 0 && tac_known_data(bias, &known) && known.dtype == TAC_F32 &&
        *(const float *)known.data == 0)
        return x;
    return tac_nnef_binary_op(tac_add, x, bias);
}

tac_dim tac_nnef_volume(tac_graph *g, tac_shape shape, int first, int end)
{
    tac_dim volume = 1;
    for (int axis = first; axis < end; axis++)
        volume = tac_dim_mul(g, volume, shape.dims[axis]);
    return volume;
}

/* floor(x + 0.5) would round the sum first, and take 0.49999997 to 1. */
tac_value tac_nnef_round(tac_value x)
{
    tac_value whole = tac_floor(x);
    tac_value up = tac_greater_equal(tac_sub(x, whole), tac_scalar(x, 0.5));
    return tac_add(whole, tac_cast(up, tac_dtype_of(x)));
}
