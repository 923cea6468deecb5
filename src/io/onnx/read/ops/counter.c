#include "io/onnx/read/ops/counter.h"

/* An index is worked out by a few nodes. This bounds the time and the stack that a search takes. */
enum { MOST_VISITS = 200, MOST_INDICES = 1 << 20 };

tac_node_info tac_onnx_info(tac_value value)
{
    tac_node_info node = {.size = sizeof node, .op = ""};
    tac_graph_node(value.graph, value.id, &node);
    return node;
}

static bool is_op(const tac_node_info *node, const char *op)
{
    return strcmp(node->op, op) == 0;
}

static tac_value operand_of(tac_value value, size_t index)
{
    return (tac_value){value.graph, tac_onnx_info(value).inputs[index]};
}

static bool varies(onnx_call *c, tac_value value)
{
    onnx_loop *l = c->document->loop;
    for (uint32_t first = l->loop.id; first + l->known <= value.id; l->known++) {
        bool *longer = tac_pool_grow(&c->document->loader->scratch, l->varies, l->known, 1);
        if (!longer) {
            tac_onnx_fail(c, TAC_ERR_MEMORY, "out of memory");
            return false;
        }
        l->varies = longer;
        tac_node_info node = tac_onnx_info((tac_value){c->g, first + (uint32_t)l->known});
        longer[l->known] = l->known == 0;
        for (size_t i = 0; i < node.input_count; i++)
            longer[l->known] |= node.inputs[i] >= first && longer[node.inputs[i] - first];
    }
    return value.id >= l->loop.id && l->varies[value.id - l->loop.id];
}

static bool is_number(tac_value value, tac_dim number)
{
    tac_dim known;
    return tac_known_dims(value, &known, 1) && known == number &&
           tac_onnx_element_count(value) == 1;
}

static bool is_idle(tac_value value)
{
    tac_node_info node = tac_onnx_info(value);
    if (node.input_count == 0)
        return false;
    tac_value x = operand_of(value, 0);
    tac_shape shape = tac_shape_of(x), steps = tac_node_dims(value.graph, value.id, "step");
    bool idle = is_op(&node, "reshape") || is_op(&node, "slice") || is_op(&node, "broadcast") ||
                (is_op(&node, "cast") && tac_dtype_of(x) == node.dtype) ||
                (is_op(&node, "add") && is_number(operand_of(value, 1), 0)) ||
                (is_op(&node, "mul") && is_number(operand_of(value, 1), 1));
    for (int axis = 0; axis < steps.rank; axis++)
        idle &= steps.dims[axis] == 1;
    return idle && shape.rank == node.shape.rank &&
           memcmp(shape.dims, node.shape.dims, (size_t)shape.rank * sizeof(tac_dim)) == 0;
}

/* What lies beneath the nodes that change nothing, as the slices of x[:, :, t] do. */
static tac_value beneath(tac_value value)
{
    for (int visits = 0; visits < MOST_VISITS && is_idle(value); visits++)
        value = operand_of(value, 0);
    return value;
}

/* An integer tensor as base + turn * slope, where neither varies; or none. */
typedef struct affine {
    tac_value base, slope;
} affine;

static affine affine_of(onnx_call *c, tac_value value, int *visits);

static affine affine_concat(onnx_call *c, tac_value value, int *visits)
{
    int axis = (int)tac_node_number(c->g, value.id, "axis");
    affine all = affine_of(c, operand_of(value, 0), visits);
    for (size_t i = 1; all.base.graph && i < tac_onnx_info(value).input_count; i++) {
        affine part = affine_of(c, operand_of(value, i), visits);
        if (!part.base.graph)
            return part;
        all = (affine){tac_concat((tac_value[]){all.base, part.base}, 2, axis),
                       tac_concat((tac_value[]){all.slope, part.slope}, 2, axis)};
    }
    return all;
}

static affine affine_arithmetic(onnx_call *c, tac_value value, int *visits)
{
    tac_node_info node = tac_onnx_info(value);
    bool multiplies = is_op(&node, "mul");
    tac_value left = operand_of(value, 0), right = operand_of(value, 1);
    affine a = affine_of(c, left, visits), b = affine_of(c, right, visits);
    if (!a.base.graph || !b.base.graph || (multiplies && varies(c, left) && varies(c, right)))
        return (affine){0};
    if (multiplies)
        return (affine){tac_mul(a.base, b.base),
                        tac_add(tac_mul(a.base, b.slope), tac_mul(a.slope, b.base))};
    tac_value (*combine)(tac_value, tac_value) = is_op(&node, "add") ? tac_add : tac_sub;
    return (affine){combine(a.base, b.base), combine(a.slope, b.slope)};
}

static affine affine_of(onnx_call *c, tac_value value, int *visits)
{
    value = beneath(value);
    tac_node_info node = tac_onnx_info(value);
    if (++*visits > MOST_VISITS || (node.dtype != TAC_I64 && node.dtype != TAC_I32))
        return (affine){0};
    if (!varies(c, value))
        return (affine){value, tac_broadcast(tac_scalar(value, 0), node.shape)};
    if (value.id == c->document->loop->counter.id)
        return (affine){tac_scalar(value, 0), tac_scalar(value, 1)};
    if (is_op(&node, "concat"))
        return affine_concat(c, value, visits);
    if (is_op(&node, "add") || is_op(&node, "sub") || is_op(&node, "mul"))
        return affine_arithmetic(c, value, visits);

    tac_value (*view)(tac_value, tac_shape) = is_op(&node, "reshape")     ? tac_reshape
                                              : is_op(&node, "broadcast") ? tac_broadcast
                                                                          : NULL;
    bool follows = view || is_op(&node, "neg") || is_op(&node, "cast");
    affine x = follows ? affine_of(c, operand_of(value, 0), visits) : (affine){0};
    if (!x.base.graph)
        return x;
    if (view)
        return (affine){view(x.base, node.shape), view(x.slope, node.shape)};
    if (is_op(&node, "neg"))
        return (affine){tac_neg(x.base), tac_neg(x.slope)};
    return (affine){tac_cast(x.base, node.dtype), tac_cast(x.slope, node.dtype)};
}

/* The same for each element, as sizes. The slopes are fixed. */
typedef struct indices {
    tac_dim *bases, *slopes;
    int64_t count; /* 0 if the tensor is not of that form. */
} indices;

static indices indices_of(onnx_call *c, tac_value value)
{
    const onnx_loop *loop = c->document->loop;
    int64_t count = loop && value.graph ? tac_onnx_element_count(value) : 0;
    if (count < 1 || count > MOST_INDICES || !loop->counter.graph)
        return (indices){0};
    affine form = affine_of(c, value, &(int){0});
    c->document->work += (size_t)count / ONNX_LONGEST_LIST;
    tac_dim *dims = form.base.graph ? tac_onnx_allocate(c, 2 * count, sizeof *dims) : NULL;
    bool known = dims && tac_known_dims(form.base, dims, (size_t)count) &&
                 tac_known_dims(form.slope, dims + count, (size_t)count);
    for (int64_t i = 0; known && i < count; i++)
        known = dims[count + i] >= -INT32_MAX && dims[count + i] <= INT32_MAX;
    return known ? (indices){dims, dims + count, count} : (indices){0};
}

tac_dim tac_onnx_lowest(const onnx_loop *loop, onnx_sweep at)
{
    tac_graph *g = loop->loop.graph;
    tac_dim travel = tac_dim_mul(g, tac_dim_sub(g, loop->turns, 1), tac_min64(at.step, 0));
    return tac_dim_add(g, at.first, travel);
}

/* It moves, and never counts from the back. */
static bool is_plain(const onnx_loop *loop, onnx_sweep at)
{
    int64_t least;
    tac_dim_range(loop->loop.graph, tac_onnx_lowest(loop, at), &least, NULL);
    return at.step != 0 && at.length > 0 && at.length <= INT32_MAX && least >= 0;
}

tac_value tac_onnx_sweep(const onnx_loop *loop, tac_value x, onnx_sweep at)
{
    tac_graph *g = x.graph;
    int64_t hop = tac_abs64(at.step);
    tac_dim span = tac_dim_add(g, tac_dim_mul(g, loop->turns, hop), at.length - hop);
    x = tac_narrow(x, at.axis, tac_onnx_lowest(loop, at), tac_dim_max(g, span, 0));
    bool windows = hop > 1 || at.length > 1;
    x = windows ? tac_unfold(x, at.axis, at.length, hop) : x;
    x = tac_loop_each(loop->loop, at.step < 0 ? tac_reverse(x, TAC_AXES(at.axis)) : x, at.axis);
    return windows ? tac_squeeze(x, TAC_AXES(at.axis)) : x;
}

tac_value tac_onnx_look_back(onnx_call *c, onnx_carried *carried, onnx_sweep at)
{
    onnx_look_back **place = &carried->look_backs;
    while (*place && ((*place)->at.axis != at.axis || (*place)->at.first != at.first)) {
        place = &(*place)->next;
        c->document->work++;
    }
    if (!*place && (*place = tac_onnx_allocate(c, 1, sizeof **place)))
        **place = (onnx_look_back){
            .at = at,
            .element = tac_loop_carry(c->document->loop->loop,
                                      tac_narrow(carried->initial, at.axis, at.first, 1))};
    return *place ? (*place)->element : (tac_value){c->g, 0};
}

/* x at the sweep, or none if that takes a gather. */
static tac_value read_at(onnx_call *c, tac_value x, onnx_sweep at)
{
    onnx_loop *loop = c->document->loop;
    if (!is_plain(loop, at))
        return (tac_value){0};
    x = beneath(x);
    tac_node_info node = tac_onnx_info(x);
    if (is_op(&node, "iota") && tac_node_number(c->g, x.id, "start") == 0) {
        /* A slice of a Range is an index again. */
        tac_onnx_sweep(loop, x, at);
        tac_value moved = tac_mul(loop->counter, tac_scalar(x, (double)at.step));
        return tac_add(tac_add(tac_iota(c->g, at.length), tac_onnx_size_like(x, at.first)), moved);
    }
    if (!varies(c, x))
        return tac_onnx_sweep(loop, x, at);
    for (size_t i = 0; i < loop->carried_count && at.step == 1 && at.length == 1; i++)
        if (loop->carried[i].now.graph && loop->carried[i].now.id == x.id)
            return tac_onnx_look_back(c, &loop->carried[i], at);
    return (tac_value){0};
}

tac_value tac_onnx_gather(onnx_call *c, tac_value x, tac_value picked, int axis)
{
    indices list = c->document->loop && varies(c, picked) ? indices_of(c, picked) : (indices){0};
    bool adjoin = list.count > 0 && tac_onnx_rank(picked) <= 1;
    for (int64_t i = 1; adjoin && i < list.count; i++)
        adjoin = list.slopes[i] == list.slopes[0] &&
                 list.bases[i] == tac_dim_add(c->g, list.bases[0], i);
    tac_value part =
        adjoin ? read_at(c, x, (onnx_sweep){axis, list.bases[0], list.slopes[0], list.count})
               : (tac_value){0};
    if (!part.graph)
        return tac_gather(x, picked, axis);
    return tac_onnx_rank(picked) == 0 ? tac_squeeze(part, TAC_AXES(axis)) : part;
}

tac_value tac_onnx_slice_at_counter(onnx_call *c)
{
    tac_value x = c->in[0], begins = tac_onnx_optional(c, 1);
    if (!c->document->loop || !begins.graph || !varies(c, begins))
        return (tac_value){0};
    indices from = indices_of(c, begins), to = indices_of(c, tac_onnx_optional(c, 2));
    onnx_list axes = tac_onnx_ints(c, 3, "axes"), steps = tac_onnx_list(c, 4, "steps");
    if (from.count != to.count || (axes.given && axes.count != from.count) ||
        (steps.given && steps.count != from.count))
        return (tac_value){0};

    onnx_sweep at = {0};
    for (int i = 0; i < from.count && tac_onnx_ok(c); i++) {
        int axis = tac_onnx_axis(c, axes.given ? axes.items[i] : i, tac_onnx_rank(x));
        if (from.slopes[i] != to.slopes[i] || (steps.given && steps.items[i] != 1) ||
            (from.slopes[i] && at.step))
            return (tac_value){0};
        if (from.slopes[i])
            at = (onnx_sweep){axis, from.bases[i], from.slopes[i],
                              tac_dim_sub(c->g, to.bases[i], from.bases[i])};
        else
            x = tac_slice_axis(x, axis, from.bases[i], to.bases[i]);
    }
    return read_at(c, x, at);
}

/* Whether rows of `width` indices list a box in order, which is whole but for the sweep's axis. */
static bool lists_box(tac_graph *g, indices list, int width, tac_shape box, onnx_sweep at)
{
    int64_t index[TAC_MAX_RANK] = {0};
    for (int64_t row = 0; row < list.count; row += width) {
        bool carries = true;
        for (int axis = width - 1; axis >= 0; axis--) {
            bool moves = axis == at.axis;
            if (list.slopes[row + axis] != (moves ? at.step : 0) ||
                list.bases[row + axis] != tac_dim_add(g, index[axis], moves ? at.first : 0))
                return false;
            index[axis] += carries;
            carries = index[axis] == box.dims[axis];
            index[axis] = carries ? 0 : index[axis];
        }
    }
    return tac_size_product(g, &box, 0, width) == list.count / width;
}

bool tac_onnx_assignment(onnx_call *c, const onnx_carried *carried, tac_value next, onnx_sweep *at,
                         tac_value *assigned)
{
    next = beneath(next);
    tac_node_info node = tac_onnx_info(next);
    if (!is_op(&node, "scatter_nd") || beneath(operand_of(next, 0)).id != carried->now.id ||
        tac_node_number(c->g, next.id, "mode") != TAC_SCATTER_REPLACE)
        return false;
    indices list = indices_of(c, operand_of(next, 1));
    int width = (int)tac_dim_of(operand_of(next, 1), -1), axis = 0;
    if (list.count == 0)
        return false;
    while (axis < width - 1 && list.slopes[axis] == 0)
        axis++;
    *at = (onnx_sweep){axis, list.bases[axis], list.slopes[axis], tac_abs64(list.slopes[axis])};
    tac_shape box = node.shape;
    box.dims[axis] = at->length;
    if (!is_plain(c->document->loop, *at) || !lists_box(c->g, list, width, box, *at))
        return false;
    *assigned = tac_reshape(operand_of(next, 2), box);
    return true;
}
