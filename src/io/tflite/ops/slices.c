/* Operators that cut tensors. Where data decides a slice's start, it is a gather. */
#include "io/tflite/ops/call.h"

#include "base/numbers.h"
#include "io/common/bounds.h"

/* Of one element of a list. */
static bool is_known(tac_value list, int entry, tac_dim *size)
{
    tac_bounds bounds = tac_element_bounds(list, entry);
    *size = bounds.least;
    return tac_bounds_meet(bounds);
}

/* Refuses any but so many integers. */
static tac_value list_of(tfl_call *c, size_t i, int count)
{
    tac_value list = tac_tfl_stored(c, i);
    if (tfl_rank(list) != 1 || tac_dim_of(list, 0) != count || !tac_is_integer(tac_dtype_of(list)))
        return tac_tfl_refuse(c, TAC_ERR_FORMAT, "its input %zu must be %d integers", i, count);
    return list;
}

/* The i64 indices of `size` elements from a start of one element. */
static tac_value run_from(tac_value start, tac_dim size)
{
    return tac_add(tac_cast(start, TAC_I64), tac_iota(start.graph, size));
}

static tac_value slice(tfl_call *c)
{
    tac_loader *loader = c->reader->loader;
    tac_value x = tac_tfl_stored(c, 0);
    tac_value starts = list_of(c, 1, tfl_rank(x)), sizes = list_of(c, 2, tfl_rank(x));
    for (int axis = 0; axis < tfl_rank(x) && tfl_ok(c->reader); axis++) {
        tac_dim whole = tac_dim_of(x, axis), start,
                size = tac_loader_size(loader, sizes, axis, whole);
        if (size == whole)
            continue;
        if (size >= 0 && !is_known(starts, axis, &start)) {
            x = tac_gather(x, run_from(tac_narrow(starts, 0, axis, 1), size), axis);
            continue;
        }
        start = tac_loader_size(loader, starts, axis, whole);
        x = tac_narrow(x, axis, start, size == -1 ? tac_dim_sub(c->g, whole, start) : size);
    }
    return x;
}

enum { BEGIN_MASK, END_MASK, ELLIPSIS_MASK, NEW_AXIS_MASK, SHRINK_MASK, END_IS_OFFSET };

static bool is_masked(const tfl_call *c, int mask, int entry)
{
    return (unsigned)fb_int(c->options, mask) >> entry & 1;
}

static tac_dim from_front(tac_graph *g, tac_dim index, tac_dim size)
{
    tac_dim is_negative = tac_dim_min(g, tac_dim_max(g, tac_dim_mul(g, index, -1), 0), 1);
    return tac_dim_add(g, index, tac_dim_mul(g, is_negative, size));
}

/* A start or an end. One that data decides is counted from the front and held to the axis. */
static tac_dim position_of(tfl_call *c, size_t input, int entry, tac_dim size, int64_t step)
{
    tac_value list = tac_tfl_stored(c, input);
    tac_dim position;
    if (is_known(list, entry, &position))
        return position;
    if (step < 0 || fb_byte(c->options, END_IS_OFFSET)) {
        tac_tfl_fail_unknown(c, list, "range, which goes backwards or by an offset,");
        return 0;
    }
    tac_value at = tac_element_of(list, entry), zero = tac_scalar(at, 0);
    tac_value end = tac_from_dims(c->g, &size, 1);
    at = tac_clip(tac_select(tac_less(at, zero), tac_add(at, end), at), zero, end);
    return tac_loader_size(c->reader->loader, at, 0, size);
}

/* What one entry of the lists does to its axis, which stays even if it is to be dropped. */
static tac_value slice_entry(tfl_call *c, tac_value x, int axis, int entry, int64_t step)
{
    bool shrinks = is_masked(c, SHRINK_MASK, entry), from_edge = is_masked(c, BEGIN_MASK, entry);
    tac_value starts = tac_tfl_stored(c, 1);
    tac_dim size = tac_dim_of(x, axis), first;
    if (shrinks && !from_edge && !is_known(starts, entry, &first))
        return tac_gather(x, tac_narrow(starts, 0, entry, 1), axis);

    tac_range range = {axis, step > 0 ? 0 : -1, TAC_END, step};
    if (!from_edge)
        range.begin = position_of(c, 1, entry, size, step);
    first = from_front(c->g, range.begin, size);
    if (shrinks)
        return tac_narrow(x, axis, first, 1);
    if (!is_masked(c, END_MASK, entry)) {
        range.end = position_of(c, 2, entry, size, step);
        if (fb_byte(c->options, END_IS_OFFSET))
            range.end = tac_dim_add(c->g, range.end, first);
    }
    return tac_slice(x, &range, 1);
}

static tac_value strided_slice(tfl_call *c)
{
    tac_value x = tac_tfl_stored(c, 0);
    tac_shape steps = tac_tfl_integers(c, 3, "strides");
    list_of(c, 1, steps.rank);
    list_of(c, 2, steps.rank);
    for (int entry = 0, axis = 0; entry < steps.rank && tfl_ok(c->reader); entry++) {
        if (is_masked(c, ELLIPSIS_MASK, entry)) {
            int later = 0;
            for (int i = entry + 1; i < steps.rank; i++)
                later += !is_masked(c, NEW_AXIS_MASK, i);
            axis = tfl_rank(x) - later > axis ? tfl_rank(x) - later : axis;
        } else if (is_masked(c, NEW_AXIS_MASK, entry)) {
            x = tac_unsqueeze(x, TAC_AXES(axis));
            axis++;
        } else if (steps.dims[entry] == 0) {
            return tac_tfl_refuse(c, TAC_ERR_FORMAT, "a stride is 0");
        } else if (is_masked(c, SHRINK_MASK, entry)) {
            x = tac_squeeze(slice_entry(c, x, axis, entry, steps.dims[entry]), TAC_AXES(axis));
        } else {
            x = slice_entry(c, x, axis++, entry, steps.dims[entry]);
        }
    }
    return x;
}

/* One size may be -1, for what the others leave. */
static tac_dim *sizes_of_parts(tfl_call *c, tac_dim whole)
{
    size_t count = c->outputs.count;
    tac_dim *sizes = tac_tfl_take(c->reader, count, sizeof *sizes), *open = NULL;
    if (sizes && tac_tfl_sizes(c, 1, "sizes", sizes, count) != count)
        tac_tfl_refuse(c, TAC_ERR_FORMAT, "it needs a size for each output");
    for (size_t i = 0; sizes && i < count; i++) {
        if (sizes[i] == -1 && !open)
            open = &sizes[i];
        else
            whole = tac_dim_sub(c->g, whole, sizes[i]);
    }
    if (open)
        *open = whole;
    return sizes;
}

static tac_value split(tfl_call *c)
{
    enum { COUNT, UNPACK_AXIS };
    bool unpacks = tfl_is(c, "UNPACK"), has_sizes = tfl_is(c, "SPLIT_V");
    tac_value x = tac_tfl_stored(c, tfl_is(c, "SPLIT"));
    int axis =
        unpacks ? fb_int(c->options, UNPACK_AXIS) : tac_tfl_integer(c, has_sizes ? 2 : 0, "axis");
    const tac_dim *sizes = has_sizes ? sizes_of_parts(c, tac_dim_of(x, axis)) : NULL;
    size_t count = c->outputs.count;
    if ((size_t)fb_int(c->options, COUNT) != count)
        return tac_tfl_refuse(c, TAC_ERR_FORMAT, "it needs an output for each part");
    tac_value *parts = tac_tfl_take(c->reader, count, sizeof *parts);
    if (!parts)
        return tfl_failed(c);
    tac_split(x, axis, sizes, parts, count);
    for (size_t i = 0; i < count; i++)
        tac_tfl_set_output(c, i, unpacks ? tac_squeeze(parts[i], TAC_AXES(axis)) : parts[i]);
    return (tac_value){0};
}

/* Each start is held to where the update fits. Axis by axis, the update is put into the slice of x
 * that the later axes have yet to narrow. */
static tac_value update_from(tac_value x, tac_value update, tac_value starts, int axis)
{
    tac_graph *g = x.graph;
    if (axis >= tfl_rank(x))
        return update;
    tac_dim size = tac_dim_of(update, axis), room = tac_dim_sub(g, tac_dim_of(x, axis), size),
            first;
    if (room == 0)
        return update_from(x, update, starts, axis + 1);
    tac_dim_require(g, 0, room, "an update must fit in the tensor");
    tac_value start = tac_cast(tac_narrow(starts, 0, axis, 1), TAC_I64);
    start = tac_max(tac_min(start, tac_from_dims(g, &room, 1)), tac_scalar(start, 0));
    if (tac_known_dims(start, &first, 1))
        return tac_slice_assign(
            x, &(tac_range){axis, first, tac_dim_add(g, first, size), 1}, 1,
            update_from(tac_narrow(x, axis, first, size), update, starts, axis + 1));
    tac_value places = run_from(start, size);
    update = update_from(tac_gather(x, places, axis), update, starts, axis + 1);
    return tac_scatter(x, places, update, axis, TAC_SCATTER_REPLACE);
}

static tac_value update_slice(tfl_call *c)
{
    tac_value x = tac_tfl_stored(c, 0), update = tac_tfl_stored(c, 1),
              starts = tac_tfl_stored(c, 2);
    return tac_tfl_has_rank(c, update, tfl_rank(x), tfl_rank(x)) ? update_from(x, update, starts, 0)
                                                                 : x;
}

const tfl_operator tac_tfl_slices[] = {
    {"DYNAMIC_UPDATE_SLICE", .build = update_slice},
    {"SLICE", slice, .by_parts = true},
    {"SPLIT", split, .by_parts = true},
    {"SPLIT_V", split, .by_parts = true},
    {"STRIDED_SLICE", strided_slice, .by_parts = true},
    {"UNPACK", split, .by_parts = true},
    {.name = NULL},
};
