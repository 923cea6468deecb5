/* MIL's operations that pick or replace some of a tensor's elements. */
#include "io/common/bounds.h"
#include "io/coreml/ops/operations.h"

typedef struct selection {
    tac_range ranges[TAC_MAX_RANK];
    size_t count;
    tac_axes dropped; /* Axes that one index picks from. */
} selection;

/* One end of a slice, on each axis. Data may decide it only where the slice goes forwards. */
static tac_shape read_ends(const mil_call *call, const char *name, tac_value x, tac_shape stride)
{
    tac_value given = tac_mil_tensor(call, name);
    tac_shape ends = tac_shape_of(x);
    if (mil_rank(given) != 1 || tac_dim_of(given, 0) != ends.rank ||
        tac_known_dims(given, (tac_dim[TAC_MAX_RANK]){0}, TAC_MAX_RANK))
        return tac_mil_shape(call, name);
    for (int axis = 0; axis < ends.rank; axis++) {
        tac_value end = tac_element_of(given, axis), zero = tac_scalar(end, 0);
        tac_value size = tac_from_dims(x.graph, &ends.dims[axis], 1);
        bool is_known = tac_bounds_meet(tac_element_bounds(given, axis));
        if (!is_known && stride.dims[axis] < 0)
            tac_mil_fail_unknown(call, given, name);
        if (!is_known)
            end = tac_clip(tac_select(tac_less(end, zero), tac_add(end, size), end), zero, size);
        ends.dims[axis] = tac_loader_size(call->reader->loader, end, 0, TAC_ANY);
    }
    return ends;
}

static selection read_selection(const mil_call *call, tac_value x)
{
    tac_shape stride = tac_mil_integers(call, "stride");
    tac_shape begin = read_ends(call, "begin", x, stride), end = read_ends(call, "end", x, stride);
    tac_shape open_begin = tac_mil_integers(call, "begin_mask");
    tac_shape open_end = tac_mil_integers(call, "end_mask");
    tac_shape single = tac_mil_integers(call, "squeeze_mask");
    if (begin.rank != mil_rank(x) || end.rank != begin.rank)
        tac_mil_refuse(call, TAC_ERR_FORMAT, "it needs a begin and an end for each axis");

    selection chosen = {.count = (size_t)begin.rank};
    for (int axis = 0; axis < begin.rank; axis++) {
        tac_range range = {axis, begin.dims[axis], end.dims[axis], stride.dims[axis]};
        if (open_begin.dims[axis])
            range.begin = range.step < 0 ? -1 : 0;
        if (open_end.dims[axis])
            range.end = TAC_END;
        if (single.dims[axis]) {
            range.end = range.begin == -1 ? TAC_END : tac_dim_add(x.graph, range.begin, 1);
            range.step = 1;
            chosen.dropped.dims[chosen.dropped.rank++] = axis;
        }
        chosen.ranges[axis] = range;
    }
    return chosen;
}

static tac_value slice_by_index(mil_call *call)
{
    tac_value x = mil_x(call);
    selection chosen = read_selection(call, x);
    return tac_squeeze(tac_slice(x, chosen.ranges, chosen.count), chosen.dropped);
}

static tac_value slice_update(mil_call *call)
{
    tac_value x = mil_x(call), update = tac_mil_tensor(call, "update");
    selection chosen = read_selection(call, x);
    return tac_slice_assign(x, chosen.ranges, chosen.count, tac_unsqueeze(update, chosen.dropped));
}

/* A start that only data decides is a gather. */
static tac_value slice_by_size(mil_call *call)
{
    tac_value x = mil_x(call), begin = tac_mil_tensor(call, "begin");
    tac_shape sizes = tac_mil_shape(call, "size");
    if (sizes.rank != mil_rank(x))
        return tac_mil_refuse(call, TAC_ERR_FORMAT, "it needs a size for each axis");
    for (int axis = 0; axis < sizes.rank; axis++) {
        tac_value first = tac_narrow(begin, 0, axis, 1);
        tac_dim start, size = sizes.dims[axis];
        if (size == tac_dim_of(x, axis))
            continue;
        if (!tac_known_dims(first, &start, 1))
            x = size == -1
                    ? tac_slice_axis(x, axis, read_ends(call, "begin", x, TAC_SCALAR).dims[axis],
                                     TAC_END)
                    : tac_gather(x, tac_add(tac_iota(x.graph, size), tac_cast(first, TAC_I64)),
                                 axis);
        else if (size == -1)
            x = tac_slice_axis(x, axis, start, TAC_END);
        else if (tac_dim_is_fixed(start) && start < 0)
            x = tac_narrow(x, axis, tac_dim_add(x.graph, tac_dim_of(x, axis), start), size);
        else
            x = tac_narrow(x, axis, start, size);
    }
    return x;
}

static tac_value crop(mil_call *call)
{
    static const char *const names[] = {"crop_height", "crop_width"};
    tac_value x = mil_x(call);
    for (int i = 0; i < 2; i++) {
        tac_shape margins = tac_mil_integers(call, names[i]);
        x = tac_slice_axis(x, i - 2, margins.dims[0], margins.dims[1] ? -margins.dims[1] : TAC_END);
    }
    return x;
}

static tac_value gather(mil_call *call)
{
    tac_value x = mil_x(call), indices = tac_mil_tensor(call, "indices");
    if (mil_is(call, "gather_along_axis"))
        return tac_gather_elements(x, indices, tac_mil_axis(call, "axis", 0, mil_rank(x)));
    int batch_axes = tac_mil_integer(call, "batch_dims", 0);
    if (mil_is(call, "gather_nd"))
        return tac_gather_nd(x, indices, batch_axes);
    int axis = tac_mil_axis(call, "axis", 0, mil_rank(x));
    if (batch_axes == 0)
        return tac_gather(x, indices, axis);
    if (batch_axes != axis)
        return tac_mil_refuse(call, TAC_ERR_UNSUPPORTED, "batch_dims must be 0 or equal to axis");
    return tac_gather_nd(x, tac_unsqueeze(indices, TAC_AXES(-1)), batch_axes);
}

static tac_value scatter(mil_call *call)
{
    tac_value x = tac_mil_tensor(call, "data"), indices = tac_mil_tensor(call, "indices");
    tac_value updates = tac_mil_tensor(call, "updates");
    tac_scatter_mode mode = (tac_scatter_mode)tac_mil_choice(
        call, "mode", MIL_CHOICES("update", "add", "sub", "mul", "div", "min", "max"),
        TAC_SCATTER_ADD);
    if (mil_is(call, "scatter_nd"))
        return tac_scatter_nd(x, indices, updates, mode);
    int axis = tac_mil_axis(call, "axis", 0, mil_rank(x));
    if (mil_is(call, "scatter_along_axis"))
        return tac_scatter_elements(x, indices, updates, axis, mode);
    return tac_scatter(x, indices, updates, axis, mode);
}

static tac_value one_hot(mil_call *call)
{
    tac_value indices = tac_cast(tac_mil_tensor(call, "indices"), TAC_I64);
    int rank = mil_rank(indices) + 1, axis = tac_mil_axis(call, "axis", -1, rank);
    indices = tac_unsqueeze(indices, TAC_AXES(axis));
    tac_value classes = tac_iota(indices.graph, tac_mil_shape(call, "one_hot_vector_size").dims[0]);
    tac_value hot = tac_equal(indices, tac_vector_along(classes, axis, mil_rank(indices)));
    tac_value on = tac_mil_optional(call, "on_value"), off = tac_mil_optional(call, "off_value");
    if (!on.graph && !off.graph)
        return hot;
    on = on.graph ? on : tac_scalar(off, 1);
    return tac_select(hot, on, off.graph ? off : tac_scalar(on, 0));
}

static tac_value non_zero(mil_call *call)
{
    return tac_transpose(tac_nonzero(mil_x(call)), TAC_ALL_AXES);
}

const mil_operation tac_mil_index_operations[] = {
    {"slice_by_index", .build = slice_by_index},
    {"slice_update", .build = slice_update},
    {"slice_by_size", .build = slice_by_size},
    {"crop", .build = crop},
    {"gather", .build = gather},
    {"gather_along_axis", .build = gather},
    {"gather_nd", .build = gather},
    {"scatter", .build = scatter},
    {"scatter_along_axis", .build = scatter},
    {"scatter_nd", .build = scatter},
    {"one_hot", .build = one_hot},
    {"non_zero", .build = non_zero},
    {.type = NULL},
};
