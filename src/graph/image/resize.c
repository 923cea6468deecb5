/* tac_resize: any type and any number of axes, from the f32 primitive of one or two. */
#include "graph/image/image.h"

#include <math.h>

/* Positions are exact in f32 up to here. */
#define EXACT_POSITIONS ((int64_t)1 << 24)

typedef struct request {
    tac_axes axes;
    tac_shape sizes;
    tac_resize_options options;
    tac_ties ties;
    float ceiling;
    bool coarse;
} request;

static bool check_options(tac_graph *g, const tac_resize_options *o, int axis_count)
{
    if (!tac_check_range(g, "the filter", o->filter, 0, TAC_RESIZE_AREA) ||
        !tac_check_range(g, "the grid", o->grid, 0, TAC_GRID_CROP_AND_RESIZE) ||
        !tac_check_range(g, "the rounding", o->rounding, 0, TAC_NEAREST_CEIL) ||
        !tac_check_optional(g, o->region))
        return false;
    if (!isfinite(o->cubic_a))
        tac_refuse(g, TAC_ERR_ARGUMENT, "cubic_a is %g; it must be finite.", (double)o->cubic_a);
    for (int i = 0; i < axis_count; i++)
        if (!isfinite(o->scales[i]) || o->scales[i] < 0)
            tac_refuse(g, TAC_ERR_ARGUMENT,
                       "a scale is %g; it must be positive, or 0 for the ratio of the sizes.",
                       o->scales[i]);
    if (tac_is_given(o->region))
        return tac_check_type(o->region, 1 << TAC_F32) && tac_check_rank(o->region, 1, 1) &&
               tac_check_size(o->region, 0, 2 * axis_count);
    return tac_ok(g);
}

static bool resolve_axes(tac_value x, request *r)
{
    uint32_t mask = 0;
    if (!tac_resolve_axes(x, r->axes, &mask))
        return false;
    if (r->axes.rank < 0) {
        r->axes.rank = tac_shape_of(x).rank;
        for (int i = 0; i < r->axes.rank; i++)
            r->axes.dims[i] = i;
    }
    if (r->sizes.rank != r->axes.rank) {
        tac_refuse(x.graph, TAC_ERR_SHAPE, "%d axes have %d sizes; give one size for each axis.",
                   r->axes.rank, r->sizes.rank);
        return false;
    }
    for (int i = 0; i < r->axes.rank; i++) {
        if (r->axes.dims[i] < 0)
            r->axes.dims[i] += tac_shape_of(x).rank;
        if (!tac_check_dim(x.graph, "the new size", r->sizes.dims[i]))
            return false;
    }
    return true;
}

/* Whether the axis listed at `place` stays as it is. */
static bool is_identity(tac_value x, const request *r, int place)
{
    double scale = r->options.scales[place];
    return tac_dim_of(x, (int)r->axes.dims[place]) == r->sizes.dims[place] &&
           (scale == 0 || scale == 1) && !tac_is_given(r->options.region);
}

static tac_value region_of(const request *r, const int *places, int count)
{
    tac_value region = r->options.region;
    if (!tac_is_given(region) || count == r->axes.rank)
        return region;
    tac_value by_axis = tac_reshape(region, TAC_SHAPE(2, r->axes.rank));
    return tac_reshape(tac_narrow(by_axis, 1, places[0], count), TAC_SHAPE(2 * count));
}

/* One primitive, for the one or two axes listed at `places`. */
static tac_value emit(tac_value x, const request *r, const int *places, int count)
{
    const tac_resize_options *o = &r->options;
    tac_node node = {.op = TAC_OP_RESIZE, .shape = tac_shape_of(x)};
    node.attrs.resize = (tac_resize_attrs){
        .axis_count = count,
        .filter = o->filter,
        .grid = o->grid,
        .rounding = o->rounding,
        .ties = r->ties,
        .antialias = o->antialias,
        .exclude_outside = o->exclude_outside,
        .cubic_a = o->cubic_a == 0 ? -0.75F : o->cubic_a,
        .outside = o->outside,
        .coarse = r->coarse,
        .gain = 1,
        .ceiling = r->ceiling,
    };
    for (int i = 0; i < count; i++) {
        int axis = (int)r->axes.dims[places[i]];
        node.attrs.resize.axes[i] = axis;
        node.attrs.resize.scales[i] = o->scales[places[i]];
        node.shape.dims[axis] = r->sizes.dims[places[i]];
    }
    return tac_emit(x.graph, node, TAC_VALUES(x, region_of(r, places, count)));
}

static tac_value resize_floats(tac_value x, const request *r, const int *places, int count)
{
    for (int done = 0; done < count; done += 2)
        x = emit(x, r, places + done, count - done > 1 ? 2 : 1);
    return x;
}

/* Wide integers do not fit f32, so their positions are resized instead, and then gathered. */
static tac_value pick_nearest(tac_value x, const request *r, int place)
{
    tac_graph *g = x.graph;
    int axis = (int)r->axes.dims[place];
    if (!tac_require_at_most(g, tac_dim_of(x, axis), EXACT_POSITIONS,
                             "an axis of 32- or 64-bit integers may have 16777216 elements"))
        return tac_refuse(g, TAC_ERR_LIMIT, "%s; an axis may have 16777216 elements at most.",
                          tac_show(x));
    tac_shape along = tac_shape_of(x);
    for (int other = 0; other < along.rank; other++)
        if (other != axis)
            along.dims[other] = 1;
    request of_positions = *r;
    of_positions.options.outside = -1;
    tac_value all = tac_reshape(tac_cast(tac_iota(g, along.dims[axis]), TAC_F32), along);
    tac_value positions = emit(all, &of_positions, &place, 1);

    tac_value zero = tac_scalar(positions, 0);
    tac_value indices = tac_cast(tac_max(positions, zero), TAC_I32);
    tac_value picked = tac_gather(x, tac_reshape(indices, TAC_SHAPE(r->sizes.dims[place])), axis);
    if (r->options.grid != TAC_GRID_CROP_AND_RESIZE)
        return picked;
    return tac_select(tac_less(positions, zero), tac_scalar(x, r->options.outside), picked);
}

tac_value tac_round_to(tac_value x, tac_dtype dtype)
{
    return tac_cast(tac_is_float(dtype) ? x : tac_round(x), dtype);
}

tac_value tac_resize_by(tac_value x, tac_axes axes, tac_shape sizes,
                        const tac_resize_method *method)
{
    const tac_resize_options *options = &method->options;
    request r = {axes, sizes, *options, method->ties, method->ceiling, method->coarse};
    if (!resolve_axes(x, &r) || !check_options(x.graph, options, r.axes.rank))
        return (tac_value){x.graph, 0};

    int places[TAC_MAX_RANK], count = 0;
    for (int place = 0; place < r.axes.rank; place++)
        if (!is_identity(x, &r, place))
            places[count++] = place;
    if (count == 0)
        return x;

    tac_dtype dtype = tac_dtype_of(x);
    if (dtype == TAC_F32)
        return resize_floats(x, &r, places, count);
    if (options->filter != TAC_RESIZE_NEAREST && dtype == TAC_F64)
        return tac_refuse(x.graph, TAC_ERR_TYPE,
                          "%s, which only the nearest filter takes. Convert it with tac_cast.",
                          tac_show(x));
    if (options->filter != TAC_RESIZE_NEAREST || tac_dtype_size(dtype) < 4)
        return tac_round_to(resize_floats(tac_cast(x, TAC_F32), &r, places, count), dtype);
    for (int i = 0; i < count; i++)
        x = pick_nearest(x, &r, places[i]);
    return x;
}

tac_value tac_resize(tac_value x, tac_axes axes, tac_shape sizes, const tac_resize_options *options)
{
    tac_graph *g = TAC_ENTER("resize", x);
    tac_resize_method method = {0};
    if (!tac_resolve_options(g, &method.options, sizeof method.options, options))
        return tac_leave(g, x);
    return tac_leave(g, tac_resize_by(x, axes, sizes, &method));
}
