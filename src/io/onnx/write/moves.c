/* The primitives that move elements, as ONNX. */
#include "io/onnx/write/primitives.h"

static onnx_term *size(const onnx_primitive *p, tac_dim dim)
{
    return tac_draft_size(p->d, dim);
}

/* start, start + step ... */
static onnx_term *positions(const onnx_primitive *p, tac_dim start, int64_t step, tac_dim count)
{
    if (count == 1)
        return DIMS(p->d, start);
    return OP("Add", OP("Mul", tac_draft_range(size(p, count)), size(p, step)), size(p, start));
}

static onnx_term *write_iota(const onnx_primitive *p)
{
    return positions(p, tac_primitive_int(p, "start"), 1, p->node.shape.dims[0]);
}

/* The seed is always stated, so that the graph read back draws the same numbers. */
static onnx_term *write_random(const onnx_primitive *p)
{
    onnx_term *like = OP("ConstantOfShape", tac_draft_dims(p->d, p->node.shape));
    like->dtype = TAC_F32;
    return tac_draft_float(
        OP(tac_primitive_int(p, "normal") ? "RandomNormalLike" : "RandomUniformLike", like), "seed",
        tac_primitive_number(p, "seed"));
}

static onnx_term *write_reshape(const onnx_primitive *p)
{
    onnx_term *y = OP("Reshape", p->in[0], tac_draft_dims(p->d, p->node.shape));
    return tac_draft_all_fixed(&p->node.shape) ? y : tac_draft_int(y, "allowzero", 1);
}

static onnx_term *write_transpose(const onnx_primitive *p)
{
    tac_axes order = tac_primitive_dims(p, "order");
    return order.rank ? tac_draft_ints(OP("Transpose", p->in[0]), "perm", order.dims, order.rank)
                      : p->in[0];
}

static onnx_term *write_broadcast(const onnx_primitive *p)
{
    return OP("Expand", p->in[0], tac_draft_dims(p->d, p->node.shape));
}

/* Slice reads a negative end as counted from the back, so one past the front is written apart. */
static onnx_term *slice_end(const onnx_primitive *p, onnx_term *start, int64_t step, tac_dim count)
{
    onnx_term *end = OP("Add", OP("Mul", size(p, count), size(p, step)), start);
    bool before_front = end->role == ROLE_CONSTANT && *(const int64_t *)end->data < 0;
    return before_front ? tac_draft_integer(p->d, INT64_MIN) : end;
}

static onnx_term *write_slice(const onnx_primitive *p)
{
    tac_shape from = tac_primitive_operand(p, 0).shape, to = p->node.shape;
    tac_shape start = tac_primitive_dims(p, "start"), step = tac_primitive_dims(p, "step");
    tac_shape axes = {0}, steps = {0};
    onnx_term *x = tac_draft_slice_source(p), *starts[TAC_MAX_RANK], *ends[TAC_MAX_RANK];
    for (int axis = 0; axis < to.rank; axis++) {
        tac_dim first = start.dims[axis], count = to.dims[axis];
        int64_t stride = step.dims[axis];
        if (stride == 1 && count == from.dims[axis])
            continue;
        /* A plan gives a resize a strip as if it were the whole, whose rest is never read. */
        if (p->d->is_plan && tac_draft_is_measured(p->d, first)) {
            onnx_term *places = positions(p, first, stride, count);
            places = tac_draft_padded_sources(TAC_PAD_EDGE, places, size(p, from.dims[axis]));
            x = tac_draft_gather(x, places, axis);
            continue;
        }
        bool reverses = stride == -1 && count == from.dims[axis];
        if (stride < 0 && !reverses && !(tac_dim_is_fixed(first) && tac_dim_is_fixed(count))) {
            x = tac_draft_gather(x, positions(p, first, stride, count), axis);
            continue;
        }
        starts[axes.rank] = size(p, reverses ? -1 : first);
        ends[axes.rank] = reverses ? tac_draft_integer(p->d, INT64_MIN)
                                   : slice_end(p, starts[axes.rank], stride, count);
        axes.dims[axes.rank++] = axis;
        steps.dims[steps.rank++] = stride;
    }
    if (axes.rank == 0)
        return x;
    return OP("Slice", x, tac_draft_vector(p->d, starts, axes.rank),
              tac_draft_vector(p->d, ends, axes.rank), tac_draft_dims(p->d, axes),
              tac_draft_dims(p->d, steps));
}

/* Narrows to the part replaced one axis at a time, then scatters each part back into the last. */
onnx_term *tac_draft_slice_assign(const onnx_primitive *p)
{
    tac_shape start = tac_primitive_dims(p, "start"), step = tac_primitive_dims(p, "step");
    tac_shape part = tac_primitive_operand(p, 1).shape;
    onnx_term *x = tac_draft_widen(p->in[0]), *update = tac_draft_widen(p->in[1]);
    onnx_term *wholes[TAC_MAX_RANK] = {0}, *places[TAC_MAX_RANK] = {0};
    for (int axis = 0; axis < part.rank; axis++) {
        if (step.dims[axis] == 1 && part.dims[axis] == p->node.shape.dims[axis])
            continue;
        wholes[axis] = x;
        places[axis] = positions(p, start.dims[axis], step.dims[axis], part.dims[axis]);
        x = tac_draft_gather(x, places[axis], axis);
    }
    for (int axis = part.rank - 1; axis >= 0; axis--) {
        if (!wholes[axis])
            continue;
        onnx_term *indices = OP("Expand", tac_draft_along(places[axis], axis, part.rank),
                                tac_draft_dims(p->d, part));
        update = tac_draft_int(OP("ScatterElements", wholes[axis], indices, update), "axis", axis);
        part.dims[axis] = p->node.shape.dims[axis];
    }
    return update;
}

static onnx_term *write_unfold(const onnx_primitive *p)
{
    int axis = (int)tac_primitive_int(p, "axis");
    onnx_term *starts = positions(p, 0, tac_primitive_int(p, "hop"), p->node.shape.dims[axis]);
    onnx_term *within = positions(p, 0, 1, tac_primitive_int(p, "length"));
    return tac_draft_gather(p->in[0], OP("Add", tac_draft_along(starts, 0, 2), within), axis);
}

static onnx_term *write_concat(const onnx_primitive *p)
{
    onnx_terms parts = {0};
    for (size_t i = 0; i < p->node.input_count; i++)
        tac_draft_append(p->d, &parts, tac_draft_term(p->d, p->node.inputs[i]));
    return tac_draft_int(tac_draft_node(p->d, "Concat", parts.items, parts.count), "axis",
                         tac_primitive_int(p, "axis"));
}

onnx_term *tac_draft_padded_sources(tac_pad_mode mode, onnx_term *places, onnx_term *length)
{
    onnx_draft *d = places->draft;
    onnx_term *one = tac_draft_integer(d, 1);
    if (mode == TAC_PAD_EDGE)
        return OP("Max", OP("Min", places, OP("Sub", length, one)), tac_draft_integer(d, 0));
    if (mode == TAC_PAD_WRAP)
        return OP("Mod", places, OP("Max", length, one));
    onnx_term *turn =
        OP("Sub", OP("Add", length, length), tac_draft_integer(d, mode == TAC_PAD_REFLECT ? 2 : 1));
    onnx_term *period = mode == TAC_PAD_REFLECT ? turn : OP("Add", turn, one);
    onnx_term *folded = OP("Mod", places, OP("Max", period, one));
    return OP("Min", folded, OP("Sub", turn, folded));
}

static onnx_term *write_pad(const onnx_primitive *p)
{
    tac_pad_mode mode = (tac_pad_mode)tac_primitive_int(p, "mode");
    tac_shape before = tac_primitive_dims(p, "before"), after = tac_primitive_dims(p, "after");
    tac_shape from = tac_primitive_operand(p, 0).shape;
    onnx_term *x = p->in[0];
    for (int axis = 0; mode != TAC_PAD_CONSTANT && mode != TAC_PAD_EDGE && axis < from.rank;
         axis++) {
        tac_dim widest = tac_max64(before.dims[axis], after.dims[axis]);
        bool reflects_once = mode == TAC_PAD_REFLECT && widest < from.dims[axis] &&
                             tac_min64(before.dims[axis], after.dims[axis]) >= 0;
        if (reflects_once || (before.dims[axis] == 0 && after.dims[axis] == 0))
            continue;
        onnx_term *places =
            OP("Sub", positions(p, 0, 1, p->node.shape.dims[axis]), size(p, before.dims[axis]));
        x = tac_draft_gather(x, tac_draft_padded_sources(mode, places, size(p, from.dims[axis])),
                             axis);
        before.dims[axis] = after.dims[axis] = 0;
    }
    if (tac_draft_all_zero(&before) && tac_draft_all_zero(&after))
        return x;
    onnx_term *y = tac_draft_pad(tac_draft_widen(x), &before, &after, tac_draft_widen(p->in[1]));
    if (mode == TAC_PAD_CONSTANT)
        return y;
    return tac_draft_string(y, "mode", mode == TAC_PAD_EDGE ? "edge" : "reflect");
}

/* Whether the indices are constants that lie within `sizes`, which repeat along them. */
static bool known_in_range(const tac_node_info *indices, const tac_shape *sizes)
{
    if (!indices->data || indices->dtype != TAC_I64 || sizes->rank == 0)
        return false;
    int64_t count = 1;
    for (int axis = 0; axis < indices->shape.rank; axis++)
        count *= indices->shape.dims[axis];
    for (int64_t i = 0; i < count; i++) {
        int64_t index = ((const int64_t *)indices->data)[i], limit = sizes->dims[i % sizes->rank];
        if (limit < 0 || index < -limit || index >= limit)
            return false;
    }
    return true;
}

/* tactus clamps an index, where ONNX would stop. They index `count` axes from `first`. */
static onnx_term *clamped_indices(const onnx_primitive *p, int first, int count)
{
    tac_node_info given = tac_primitive_operand(p, 1);
    tac_shape from = tac_primitive_operand(p, 0).shape, sizes = {.rank = count};
    memcpy(sizes.dims, from.dims + first, (size_t)count * sizeof(tac_dim));
    onnx_term *indices = tac_draft_cast(p->in[1], TAC_I64);
    if (known_in_range(&given, &sizes))
        return indices;
    onnx_term *limit = count == 1 ? size(p, sizes.dims[0]) : tac_draft_dims(p->d, sizes);
    if (given.dtype == TAC_U64)
        indices = OP("Where", OP("Less", indices, size(p, 0)), limit, indices);
    return OP("Min", OP("Max", indices, OP("Sub", size(p, 0), limit)),
              OP("Sub", limit, size(p, 1)));
}

static int index_depth(const onnx_primitive *p)
{
    tac_shape shape = tac_primitive_operand(p, 1).shape;
    return (int)shape.dims[shape.rank - 1];
}

static onnx_term *gather_along(const onnx_primitive *p)
{
    int axis = (int)tac_primitive_int(p, "axis");
    return tac_draft_int(OP(p->op, p->in[0], clamped_indices(p, axis, 1)), "axis", axis);
}

static onnx_term *write_gather_nd(const onnx_primitive *p)
{
    int batch = (int)tac_primitive_int(p, "batch_axes");
    return tac_draft_int(OP("GatherND", p->in[0], clamped_indices(p, batch, index_depth(p))),
                         "batch_dims", batch);
}

static onnx_term *scatter(const onnx_primitive *p)
{
    static const char *const reductions[] = {"none", "add", "add", "mul", "mul", "min", "max"};
    tac_scatter_mode mode = (tac_scatter_mode)tac_primitive_int(p, "mode");
    bool by_element = strcmp(p->op, "ScatterElements") == 0, ordered = mode >= TAC_SCATTER_MIN;
    if (mode == TAC_SCATTER_DIV && !tac_is_float(p->node.dtype))
        return tac_primitive_refuse(p, "its scatter cannot divide integers");
    onnx_term *operands[] = {p->in[0], p->in[2]};
    for (size_t i = 0; i < TAC_COUNT(operands); i++)
        operands[i] = p->node.dtype == TAC_F16 ? tac_draft_cast(operands[i], TAC_F32)
                      : ordered                ? tac_draft_to_comparable(operands[i])
                                               : tac_draft_widen(operands[i]);
    if (mode == TAC_SCATTER_SUB || mode == TAC_SCATTER_DIV)
        operands[1] = OP(mode == TAC_SCATTER_SUB ? "Neg" : "Reciprocal", operands[1]);

    int axis = (int)tac_primitive_int(p, "axis");
    onnx_term *y = OP(p->op, operands[0], clamped_indices(p, axis, by_element ? 1 : index_depth(p)),
                      operands[1]);
    if (by_element)
        tac_draft_int(y, "axis", axis);
    tac_draft_string(y, "reduction", reductions[mode]);
    return ordered ? tac_draft_from_comparable(y, p->node.dtype) : y;
}

static onnx_term *write_body_edge(const onnx_primitive *p)
{
    if (p->d->is_plan) /* The file then takes one frame a call. */
        return p->in[0];
    return tac_primitive_refuse(p,
                                "it has a meaning only in a stream. Save the graph of one frame");
}

/* A stream's past becomes a state of the file. */
static onnx_term *write_history(const onnx_primitive *p)
{
    int axis = (int)tac_primitive_int(p, "axis");
    tac_shape kept = p->node.shape;
    kept.dims[axis] = tac_primitive_int(p, "reach");
    onnx_term *state = tac_draft_hidden_input(p->d, tac_draft_text(p->d, "%u", (unsigned)p->id),
                                              tac_draft_text(p->d, "%.900s.past", p->d->label),
                                              p->node.dtype, kept);
    onnx_term *all = tac_draft_concat(tac_draft_import(state), p->in[0], axis);
    onnx_term *reach = size(p, kept.dims[axis]);
    onnx_term *block = size(p, tac_primitive_operand(p, 0).shape.dims[axis]);
    tac_draft_update(state, tac_draft_slice(all, axis, block, OP("Add", block, reach)));
    onnx_term *start = OP("Sub", reach, size(p, tac_primitive_int(p, "back")));
    return tac_draft_slice(all, axis, start, OP("Add", size(p, p->node.shape.dims[axis]), start));
}

/* The default limit is no part of the model, so it is left to whoever loads the file. */
static onnx_term *write_measure(const onnx_primitive *p)
{
    onnx_draft *d = p->d;
    tac_dim_info size = TAC_INIT(tac_dim_info);
    tac_graph_dim(d->graph, tac_primitive_int(p, "size"), &size);
    if (size.a == size.b && size.b != 0)
        return tac_draft_size(d, size.a);
    onnx_term *pair[] = {OP("Max", p->in[0], tac_draft_integer(d, 0)),
                         tac_draft_size(d, size.b == TAC_DEFAULT_SIZE_LIMIT ? INT64_MAX : size.b)};
    onnx_term *is_past = tac_draft_cast(OP("Less", pair[1], pair[0]), TAC_I64);
    onnx_term *count = OP("Gather", tac_draft_vector(d, pair, 2), OP("Add", is_past, is_past));
    count->node_name = ONNX_OWN_MEASURE;
    count->live = true;
    if (d->body->scan)
        d->body->scan->measures = true;
    return count;
}

const onnx_rule *tac_onnx_move_rules(void)
{
    static const onnx_rule rules[] = {
        {"iota", write_iota, NULL},
        {"random", write_random, NULL},
        {"reshape", write_reshape, NULL},
        {"transpose", write_transpose, NULL},
        {"slice", write_slice, NULL},
        {"broadcast", write_broadcast, NULL},
        {"unfold", write_unfold, NULL},
        {"concat", write_concat, NULL},
        {"pad", write_pad, NULL},
        {"slice_assign", tac_draft_slice_assign, NULL},
        {"gather", gather_along, "Gather"},
        {"gather_elements", gather_along, "GatherElements"},
        {"gather_nd", write_gather_nd, NULL},
        {"scatter_elements", scatter, "ScatterElements"},
        {"scatter_nd", scatter, "ScatterND"},
        {"each_frame", write_body_edge, NULL},
        {"join_frames", write_body_edge, NULL},
        {"history", write_history, NULL},
        {"measure", write_measure, NULL},
        {0},
    };
    return rules;
}
