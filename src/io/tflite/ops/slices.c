/* Operators that cut tensors. Where data decides a slice's start, it is a gather. */
#include "io/tflite/ops/call.h"

static bool is_known(tac_value list)
{
    tac_dim sizes[TAC_MAX_RANK];
    return tac_known_dims(list, sizes, TAC_MAX_RANK) || tac_dim_of(list, 0) == 0;
}

/* The i64 indices of `size` elements from a start of one element. */
static tac_value run_from(tac_value start, tac_dim size)
{
    return tac_add(tac_cast(start, TAC_I64), tac_iota(start.graph, size));
}

static tac_value slice(tfl_call *c)
{
    tac_value x = tac_tfl_stored(c, 0), starts = tac_tfl_stored(c, 1);
    tac_shape sizes = tac_tfl_shape(c, 2, "size");
    bool moves = !is_known(starts);
    tac_shape begin = moves ? sizes : tac_tfl_shape(c, 1, "start");
    if (begin.rank != tfl_rank(x) || sizes.rank != begin.rank)
        return tac_tfl_refuse(c, TAC_ERR_FORMAT, "it needs a start and a size for each axis");
    for (int axis = 0; axis < sizes.rank; axis++) {
        tac_dim size = sizes.dims[axis], whole = tac_dim_of(x, axis);
        if (moves && size == -1)
            return tac_tfl_fail_unknown(c, starts, "start");
        if (size == -1)
            size = tac_dim_sub(c->g, whole, begin.dims[axis]);
        if (size != whole)
            x = moves ? tac_gather(x, run_from(tac_narrow(starts, 0, axis, 1), size), axis)
                      : tac_narrow(x, axis, begin.dims[axis], size);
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

/* What one entry of the lists does to its axis, which stays even if it is to be dropped. */
static tac_value slice_entry(tfl_call *c, tac_value x, int axis, int entry, int64_t step)
{
    bool shrinks = is_masked(c, SHRINK_MASK, entry), from_edge = is_masked(c, BEGIN_MASK, entry);
    tac_value starts = tac_tfl_stored(c, 1);
    if (shrinks && !from_edge && !is_known(starts))
        return tac_gather(x, tac_narrow(starts, 0, entry, 1), axis);

    tac_range range = {axis, step > 0 ? 0 : -1, TAC_END, step};
    if (!from_edge)
        range.begin = tac_tfl_shape(c, 1, "start").dims[entry];
    tac_dim first = from_front(c->g, range.begin, tac_dim_of(x, axis));
    if (shrinks)
        return tac_narrow(x, axis, first, 1);
    if (!is_masked(c, END_MASK, entry)) {
        range.end = tac_tfl_shape(c, 2, "end").dims[entry];
        if (fb_byte(c->options, END_IS_OFFSET))
            range.end = tac_dim_add(c->g, range.end, first);
    }
    return tac_slice(x, &range, 1);
}

static tac_value strided_slice(tfl_call *c)
{
    tac_value x = tac_tfl_stored(c, 0);
    tac_shape steps = tac_tfl_integers(c, 3, "strides");
    if (tac_dim_of(tac_tfl_stored(c, 1), 0) != steps.rank ||
        tac_dim_of(tac_tfl_stored(c, 2), 0) != steps.rank)
        return tac_tfl_refuse(c, TAC_ERR_FORMAT, "its starts, ends and strides differ in number");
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
    if (axis == tfl_rank(x))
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
