/* Random operators that move elements. */
#include "random/generator.h"

sample random_reshape(random_graph *r, sample x)
{
    tac_shape old = tac_shape_of(x.value), shape = {0};
    for (int axis = 0; axis < old.rank; axis++) {
        tac_dim size = old.dims[axis], factor = pick(r, 1, 3);
        bool room = shape.rank + old.rank - axis < TAC_MAX_RANK;
        if (shape.rank > 0 && one_in(r, 3)) {
            shape.dims[shape.rank - 1] = tac_dim_mul(r->g, shape.dims[shape.rank - 1], size);
            continue;
        }
        if (room && one_in(r, 3) && (factor == 1 || (size > 0 && size % factor == 0))) {
            shape.dims[shape.rank++] = factor;
            size = tac_dim_div(r->g, size, factor);
        }
        shape.dims[shape.rank++] = size;
    }
    return moved(tac_reshape(x.value, shape), x);
}

sample random_transpose(random_graph *r, sample x)
{
    tac_axes order = {.rank = rank_of(x)};
    for (int axis = 0; axis < order.rank; axis++) {
        int64_t other = pick(r, 0, axis);
        order.dims[axis] = order.dims[other];
        order.dims[other] = axis;
    }
    return moved(tac_transpose(x.value, order), x);
}

static tac_range pick_range(random_graph *r, sample x, int axis)
{
    int64_t size = largest(r, tac_dim_of(x.value, axis)), third = (size + 1) / 3;
    int64_t low = pick(r, 0, third), high = size - pick(r, 0, third);
    if (one_in(r, 6))
        return (tac_range){axis, high - size - 1, TAC_END, -pick(r, 1, 2)};
    tac_range range = {axis, low, high, one_in(r, 5) ? pick(r, 2, 3) : 1};
    if (one_in(r, 2))
        range.end = high == size ? TAC_END : high - size;
    if (one_in(r, 4))
        range.begin = low - size;
    return range;
}

static size_t pick_ranges(random_graph *r, sample x, tac_range *ranges)
{
    size_t count = 0;
    for (int axis = 0, surely = pick_axis(r, x); axis < rank_of(x); axis++)
        if (axis == surely || one_in(r, 4))
            ranges[count++] = pick_range(r, x, axis);
    return count;
}

sample random_slice(random_graph *r, sample x)
{
    if (rank_of(x) == 0)
        return x;
    int axis = pick_axis(r, x);
    tac_dim size = tac_dim_of(x.value, axis);
    if (!tac_dim_is_fixed(size) && one_in(r, 2)) {
        int64_t kept = (largest(r, size) + 2) / 3;
        tac_dim margin = tac_dim_div(r->g, tac_dim_sub(r->g, size, kept), pick(r, 1, 2));
        if (size_given(r, size, r->limits) >= kept)
            return moved(tac_narrow(x.value, axis, margin, kept), x);
    }
    tac_range ranges[TAC_MAX_RANK];
    size_t count = pick_ranges(r, x, ranges);
    return moved(tac_slice(x.value, ranges, count), x);
}

/* On a flexible axis, the first or last element has a flexible size too, and yet broadcasts. */
sample random_against_edge(random_graph *r, sample x)
{
    if (rank_of(x) == 0)
        return x;
    int axis = pick_axis(r, x);
    bool last = one_in(r, 2);
    tac_value edge = tac_slice_axis(x.value, axis, last ? -1 : 0, last ? TAC_END : 1);
    return moved((tac_dtype_of(edge) == TAC_BOOL ? tac_xor : tac_min)(x.value, edge), x);
}

sample random_assign(random_graph *r, sample x)
{
    if (rank_of(x) == 0)
        return x;
    tac_range ranges[TAC_MAX_RANK];
    size_t count = pick_ranges(r, x, ranges);
    sample update =
        partner_of(r, moved(tac_slice(x.value, ranges, count), x), tac_dtype_of(x.value));
    return mixed(tac_slice_assign(x.value, ranges, count, update.value), x, update);
}

sample random_spread(random_graph *r, sample x)
{
    tac_shape shape = tac_shape_of(x.value);
    if (shape.rank == 0)
        return moved(tac_broadcast(x.value, TAC_SHAPE(pick(r, 1, 20))), x);
    int axis = pick_axis(r, x);
    if (shape.rank >= 2 && one_in(r, 4))
        return moved(tac_triangular(x.value, (tac_triangle)pick(r, 0, 1), (tac_value){0}), x);
    if (shape.rank < TAC_MAX_RANK && size_given(r, shape.dims[axis], r->limits) >= 3 &&
        one_in(r, 2)) {
        int64_t length = pick(r, 1, 3);
        return moved(tac_unfold(x.value, axis, length, pick(r, 1, 3)), x);
    }
    tac_shape repeats = {shape.rank, {1, 1, 1, 1, 1, 1, 1, 1}};
    repeats.dims[axis] = pick(r, 2, 3);
    return moved(tac_tile(x.value, repeats), x);
}

sample random_concat(random_graph *r, sample x)
{
    if (rank_of(x) == 0)
        return x;
    int axis = pick_axis(r, x);
    size_t count = (size_t)pick(r, 1, 3), own = (size_t)pick(r, 0, (int64_t)count - 1);
    tac_value parts[3];
    sample all = x;
    for (size_t i = 0; i < count; i++) {
        tac_shape shape = tac_shape_of(x.value);
        if (one_in(r, 2))
            shape.dims[axis] = pick(r, 0, 5);
        sample part = i == own ? x : any_of_shape(r, tac_dtype_of(x.value), shape);
        parts[i] = part.value;
        all = mixed(part.value, all, part);
    }
    if (count == 2 && one_in(r, 4)) {
        int64_t cut = pick(r, 0, 3);
        parts[own] = tac_slice_axis(x.value, axis, 0, cut);
        parts[!own] = tac_slice_axis(x.value, axis, cut, TAC_END);
    }
    return moved(tac_concat(parts, count, axis), all);
}

sample random_pad(random_graph *r, sample x)
{
    tac_shape before = {.rank = rank_of(x)}, after = before;
    tac_pad_options options = TAC_INIT(tac_pad_options);
    options.mode = one_in(r, 2) ? TAC_PAD_CONSTANT : (tac_pad_mode)pick(r, 0, TAC_PAD_WRAP);
    for (int axis = before.rank > 3 ? before.rank - 2 : 0; axis < before.rank; axis++) {
        int64_t size = size_given(r, tac_dim_of(x.value, axis), r->limits);
        if (one_in(r, 2) && (options.mode == TAC_PAD_CONSTANT || size > 2)) {
            before.dims[axis] = pick(r, size > 2 ? -1 : 0, 2);
            after.dims[axis] = pick(r, 0, before.dims[axis] < 0 ? 1 : 2);
        }
    }
    sample value = x;
    if (options.mode == TAC_PAD_CONSTANT && one_in(r, 2)) {
        value = any_of_shape(r, tac_dtype_of(x.value), TAC_SCALAR);
        options.value = value.value;
    }
    return mixed(tac_pad(x.value, before, after, &options), x, value);
}

/* Any integers, most of them in range; or constants that step evenly along each axis. */
static tac_value pick_indices(random_graph *r, tac_shape shape)
{
    if (one_in(r, 2))
        return any_of_shape(r, (tac_dtype)pick(r, TAC_I8, TAC_U64), shape).value;
    tac_value like = tac_iota(r->g, 1), indices = tac_scalar(like, (double)pick(r, -1, 2));
    for (int axis = 0; axis < shape.rank; axis++) {
        tac_shape along = {shape.rank - axis, {shape.dims[axis], 1, 1, 1, 1, 1, 1, 1}};
        tac_value counter = tac_reshape(tac_iota(r->g, shape.dims[axis]), along);
        double step = (double)(one_in(r, 2) ? 1 : pick(r, -1, 2));
        indices = tac_add(indices, tac_mul(counter, tac_scalar(like, step)));
    }
    return indices;
}

static bool can_index(const random_graph *r, sample x)
{
    for (int axis = 0; axis < rank_of(x); axis++)
        if (size_given(r, tac_dim_of(x.value, axis), r->limits) < 1)
            return false;
    return rank_of(x) > 0 && rank_of(x) < TAC_MAX_RANK;
}

typedef enum indexing { ALONG_AXIS, BY_ELEMENT, BY_PLACE } indexing;

static tac_value gather(random_graph *r, sample x, indexing kind, int axis, tac_value *indices)
{
    tac_shape shape = {.rank = (int32_t)pick(r, 0, kind == BY_PLACE ? 1 : 2)};
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = pick(r, 1, 3);
    if (kind == BY_PLACE)
        shape.dims[shape.rank++] = axis + 1;
    if (kind == BY_ELEMENT) {
        shape = tac_shape_of(x.value);
        shape.dims[axis] = pick(r, 1, 3);
    }
    *indices = pick_indices(r, shape);
    if (kind == BY_PLACE)
        return tac_gather_nd(x.value, *indices, 0);
    return (kind == ALONG_AXIS ? tac_gather : tac_gather_elements)(x.value, *indices, axis);
}

sample random_gather(random_graph *r, sample x)
{
    if (!can_index(r, x))
        return x;
    tac_value indices;
    indexing kind = (indexing)pick(r, ALONG_AXIS, BY_PLACE);
    return moved(gather(r, x, kind, pick_axis(r, x), &indices), x);
}

sample random_scatter(random_graph *r, sample x)
{
    if (!can_index(r, x))
        return x;
    tac_value indices;
    indexing kind = (indexing)pick(r, ALONG_AXIS, BY_PLACE);
    int axis = pick_axis(r, x);
    tac_dtype dtype = tac_dtype_of(x.value);
    sample updates = any_of_shape(r, dtype, tac_shape_of(gather(r, x, kind, axis, &indices)));

    tac_scatter_mode mode = (tac_scatter_mode)pick(r, TAC_SCATTER_ADD, TAC_SCATTER_MAX);
    bool scales = mode == TAC_SCATTER_MUL || mode == TAC_SCATTER_DIV;
    if (dtype == TAC_BOOL || (is_float(x) && scales) || one_in(r, 2))
        mode = TAC_SCATTER_REPLACE;
    tac_value y = kind == BY_PLACE ? tac_scatter_nd(x.value, indices, updates.value, mode)
                                   : (kind == ALONG_AXIS ? tac_scatter : tac_scatter_elements)(
                                         x.value, indices, updates.value, axis, mode);
    sample all = mixed(y, x, updates);
    if (mode != TAC_SCATTER_ADD && mode != TAC_SCATTER_SUB)
        return all;
    return computed(y, 10 * all.bound, 10 * all.error, all.grain, 10);
}
