/* Merges a resize with what surrounds it, so that no image of the input's size is made: the
 * conversion of samples to levels or of YUV to colours before it, and a crop, a constant border or
 * a transposition after it. Slices and transpositions move above either conversion. */
#include "opt/plan/fuse/patterns.h"
#include "opt/rewrite/nodes.h"

#include <math.h>

enum {
    Y = TAC_RESIZE_INPUT,
    REGION = TAC_RESIZE_REGION,
    U = TAC_RESIZE_U,
    V = TAC_RESIZE_V,
    MATRIX = TAC_RESIZE_MATRIX,
    OPERANDS = TAC_RESIZE_OPERANDS
};
enum { LONGEST_CHAIN = 16 };

/* A resize or yuv node being changed. */
typedef struct edit {
    tac_node node;
    tac_value inputs[OPERANDS];
} edit;

static edit edit_of(tac_value value)
{
    edit e = {.node = *tac_node_of(value)};
    for (size_t i = 0; i < OPERANDS; i++)
        e.inputs[i] = tac_operand(value, i);
    return e;
}

static tac_value build(const edit *e)
{
    return tac_rebuild(e->inputs[Y].graph, &e->node, e->inputs, e->node.input_count);
}

/* What `value` is a multiple of, or none. A nearest resize is exact, and 1 / n would not be. */
static tac_value unscaled(tac_value value, bool exact, float *gain)
{
    const tac_node *node = tac_node_of(value);
    bool scales = node->op == TAC_OP_MUL || (node->op == TAC_OP_DIV && !exact);
    if (!scales || node->dtype != TAC_F32 || (exact && *gain != 1))
        return TAC_NONE;
    for (size_t i = node->op == TAC_OP_DIV; i < 2; i++) {
        tac_value other = tac_operand(value, 1 - i);
        double factor;
        if (tac_is_uniform(tac_operand(value, i), &factor) && tac_has_shape(other, &node->shape)) {
            *gain = node->op == TAC_OP_MUL ? *gain * (float)factor : *gain / (float)factor;
            return other;
        }
    }
    return TAC_NONE;
}

tac_value tac_samples_of(tac_value x, bool exact, float *gain)
{
    tac_value at = x, views[LONGEST_CHAIN];
    int view_count = 0;
    float total = *gain;
    for (int length = 0; length < LONGEST_CHAIN && tac_dtype_of(at) == TAC_F32; length++) {
        tac_op op = tac_op_of(at);
        if (op == TAC_OP_INPUT)
            break;
        if (tac_op_is_view(op))
            views[view_count++] = at;
        at = tac_op_is_view(op) || op == TAC_OP_CAST ? tac_operand(at, 0)
                                                     : unscaled(at, exact, &total);
    }
    tac_dtype dtype = tac_dtype_of(at);
    bool narrow = dtype == TAC_U8 || dtype == TAC_U16 || dtype == TAC_F16;
    bool scaled_input = tac_op_of(at) == TAC_OP_INPUT && dtype == TAC_F32 && total != *gain;
    if (!(narrow || scaled_input) || !isnormal(total))
        return x;
    while (view_count > 0)
        at = tac_rebuild(at.graph, tac_node_of(views[--view_count]), &at, 1);
    *gain = total;
    return at;
}

tac_value tac_resize_samples(tac_value resize)
{
    edit e = edit_of(resize);
    tac_resize_attrs *attrs = &e.node.attrs.resize;
    e.inputs[Y] = tac_samples_of(e.inputs[Y], attrs->filter == TAC_RESIZE_NEAREST, &attrs->gain);
    return e.inputs[Y].id == tac_operand(resize, Y).id ? resize : build(&e);
}

/* Moves a view of an input's levels onto its samples, where the conversion can join its readers. */
tac_value tac_view_samples(tac_value view)
{
    float gain = 1;
    tac_value levels = tac_operand(view, 0), cast = unscaled(levels, true, &gain);
    tac_value samples = tac_operand(cast, 0), source = samples;
    for (int length = 0; length < LONGEST_CHAIN && tac_op_is_view(tac_op_of(source)); length++)
        source = tac_operand(source, 0);
    if (tac_op_of(cast) != TAC_OP_CAST || tac_op_of(source) != TAC_OP_INPUT ||
        (tac_dtype_of(samples) != TAC_U8 && tac_dtype_of(samples) != TAC_U16))
        return view;
    tac_value wide = tac_cast(tac_rebuild(view.graph, tac_node_of(view), &samples, 1), TAC_F32);
    return tac_mul(wide, tac_scalar(wide, gain));
}

tac_value tac_resize_conversion(tac_value resize)
{
    if (!tac_is_yuv_conversion(tac_operand(resize, Y)))
        return resize;
    edit e = edit_of(tac_operand(resize, Y));
    const tac_node *node = tac_node_of(resize);
    tac_resize_attrs old = e.node.attrs.resize, *attrs = &e.node.attrs.resize;
    *attrs = node->attrs.resize;
    if (attrs->axis_count == 1) {
        /* The other axis must come through unchanged, as it does without a region. */
        if (node->inputs[REGION] || attrs->ties != TAC_TIES_EXACT)
            return resize;
        attrs->axes[attrs->axis_count++] = old.axes[old.axes[0] == attrs->axes[0]];
    }
    for (int i = 0; i < 2; i++) {
        if (attrs->axes[i] != old.axes[0] && attrs->axes[i] != old.axes[1])
            return resize;
        int place = attrs->axes[i] == old.axes[1];
        attrs->phase[i] = old.phase[place];
        attrs->chroma_shift[i] = old.chroma_shift[place];
    }
    e.node.shape = node->shape;
    e.inputs[REGION] = tac_operand(resize, REGION);
    return build(&e);
}

static void slice_planes(edit *e, int place, tac_dim start, tac_dim count, int64_t step)
{
    tac_graph *g = e->inputs[Y].graph;
    tac_resize_attrs *attrs = &e->node.attrs.resize;
    int axis = attrs->axes[place];
    if (start == 0 && step == 1 && count == e->node.shape.dims[axis])
        return;
    tac_axis_range pixels = {start, count, step}, chroma = pixels;
    if (attrs->chroma_shift[place]) {
        tac_dim half = tac_dim_add(g, start, attrs->phase[place]);
        chroma.start = tac_dim_div(g, half, 2);
        tac_dim odd = tac_dim_sub(g, half, tac_dim_mul(g, chroma.start, 2));
        attrs->phase[place] = step > 0 ? odd : tac_dim_sub(g, 1, odd);
        tac_dim halves = tac_dim_add(g, count, attrs->phase[place]);
        chroma.count = tac_dim_min(g, tac_dim_div(g, tac_dim_add(g, halves, 1), 2), count);
    }
    e->node.shape.dims[axis] = count;
    e->inputs[Y] = tac_sliced_along(e->inputs[Y], axis, pixels);
    e->inputs[U] = tac_sliced_along(e->inputs[U], axis, chroma);
    e->inputs[V] = tac_sliced_along(e->inputs[V], axis, chroma);
}

tac_value tac_slice_conversion(tac_value slice)
{
    if (!tac_is_yuv_conversion(tac_operand(slice, 0)))
        return slice;
    edit e = edit_of(tac_operand(slice, 0));
    const tac_node *node = tac_node_of(slice);
    const tac_slice_attrs *s = &node->attrs.slice;
    const int *axes = e.node.attrs.resize.axes;
    int channels = 3 - axes[0] - axes[1];
    if (tac_abs64(s->step[axes[0]]) != 1 || tac_abs64(s->step[axes[1]]) != 1 ||
        !tac_dim_is_fixed(s->start[channels]) || !tac_dim_is_fixed(node->shape.dims[channels]) ||
        tac_element_count(slice.graph, &node->shape) == 0)
        return slice;
    for (int i = 0; i < 2; i++)
        slice_planes(&e, i, s->start[axes[i]], node->shape.dims[axes[i]], s->step[axes[i]]);
    e.node.shape = node->shape;
    e.inputs[MATRIX] =
        tac_fold(tac_sliced_along(e.inputs[MATRIX], 0, tac_box_of(slice).ranges[channels]));
    return build(&e);
}

tac_value tac_transpose_resize(tac_value transpose)
{
    edit e = edit_of(tac_operand(transpose, 0));
    const tac_node *node = tac_node_of(transpose);
    for (int i = 0; i < e.node.attrs.resize.axis_count; i++) {
        int axis = 0;
        while (node->attrs.order[axis] != e.node.attrs.resize.axes[i])
            axis++;
        e.node.attrs.resize.axes[i] = axis;
    }
    e.node.shape = node->shape;
    for (size_t i = 0; i < OPERANDS; i++)
        if (i != REGION && i != MATRIX && tac_is_given(e.inputs[i]))
            e.inputs[i] = tac_rebuild(transpose.graph, node, &e.inputs[i], 1);
    return build(&e);
}

tac_value tac_transpose_conversion(tac_value transpose)
{
    return tac_is_yuv_conversion(tac_operand(transpose, 0)) ? tac_transpose_resize(transpose)
                                                            : transpose;
}

/* Gives the resize that `outer` reads these margins, if they are on resized axes that have none. */
static tac_value add_margins(tac_value outer, edit *e, const tac_dim *before)
{
    tac_graph *g = outer.graph;
    tac_resize_attrs *attrs = &e->node.attrs.resize;
    for (int axis = 0; axis < e->node.shape.rank; axis++) {
        tac_dim extra = tac_dim_sub(g, tac_dim_of(outer, axis), e->node.shape.dims[axis]);
        if (extra == 0 && before[axis] == 0)
            continue;
        int place = attrs->axis_count == 2 && attrs->axes[1] == axis;
        if (attrs->axes[place] != axis || attrs->before[place] != 0 || attrs->after[place] != 0)
            return outer;
        attrs->before[place] = before[axis];
        attrs->after[place] = tac_dim_sub(g, extra, before[axis]);
    }
    e->node.shape = tac_shape_of(outer);
    return build(e);
}

tac_value tac_crop_resize(tac_value slice)
{
    edit e = edit_of(tac_operand(slice, 0));
    const tac_slice_attrs *s = &tac_node_of(slice)->attrs.slice;
    tac_dim before[TAC_MAX_RANK] = {0};
    for (int axis = 0; axis < e.node.shape.rank; axis++) {
        if (s->step[axis] != 1)
            return slice;
        before[axis] = tac_dim_sub(slice.graph, 0, s->start[axis]);
    }
    return add_margins(slice, &e, before);
}

tac_value tac_pad_resize(tac_value pad)
{
    edit e = edit_of(tac_operand(pad, 0));
    tac_resize_attrs *attrs = &e.node.attrs.resize;
    bool outside_in_use = attrs->grid == TAC_GRID_CROP_AND_RESIZE;
    for (int i = 0; i < attrs->axis_count; i++)
        outside_in_use |= attrs->before[i] != 0 || attrs->after[i] != 0;
    double outside;
    if (tac_node_of(pad)->attrs.pad.mode != TAC_PAD_CONSTANT || outside_in_use ||
        !tac_is_uniform(tac_operand(pad, 1), &outside))
        return pad;
    attrs->outside = (float)outside;
    return add_margins(pad, &e, tac_node_of(pad)->attrs.pad.before);
}
