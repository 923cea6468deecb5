/* resize and yuv: which axes the kernel takes for its columns, rows and channels, and its scratch.
 */
#include "kernels/resize/resize.h"
#include "opt/lower/lowerings.h"

#include <math.h>

enum { TURNED_BAND = 8, MOST_RING_ROWS = 64 };

/* The place of `axis` in the node's list, or -1. */
static int place_of(const tac_resize_attrs *attrs, int axis)
{
    for (int place = 0; place < attrs->axis_count; place++)
        if (attrs->axes[place] == axis)
            return place;
    return -1;
}

static bool is_narrow(tac_dim size)
{
    return tac_dim_is_fixed(size) && size <= TAC_RESIZE_NARROW;
}

/* Goes outwards through the input's memory. An axis that is not resized stands in for a direction
 * that the node lacks, so that rows are always worth the trip. */
static void choose_axes(const tac_compiler *c, const tac_node *node, tac_resize_params *params)
{
    const tac_resize_attrs *attrs = &node->attrs.resize;
    const uint8_t *order = c->facts[node->inputs[TAC_RESIZE_INPUT]].order;
    int direction = 0, spare = TAC_RESIZE_DIRECTIONS - attrs->axis_count;
    params->channel_axis = params->directions[0].axis = params->directions[1].axis = -1;
    if (node->op == TAC_OP_YUV)
        params->channel_axis = 3 - attrs->axes[0] - attrs->axes[1];

    for (int level = node->shape.rank - 1; level >= 0; level--) {
        int axis = order[level];
        tac_dim size = node->shape.dims[axis];
        if (place_of(attrs, axis) >= 0) {
            params->directions[direction++].axis = axis;
        } else if (size == 1 || axis == params->channel_axis) {
            continue;
        } else if (direction == 0 && params->channel_axis < 0 && (!spare || is_narrow(size))) {
            params->channel_axis = axis;
        } else if (spare) {
            params->directions[direction++].axis = axis;
            spare--;
        }
    }
}

static void describe_direction(const tac_node *node, tac_resize_direction *d, tac_dim *sizes)
{
    const tac_resize_attrs *attrs = &node->attrs.resize;
    int place = place_of(attrs, d->axis);
    d->region_at = node->inputs[TAC_RESIZE_REGION] ? place : -1;
    d->how = (tac_sampling){.filter = TAC_RESIZE_NEAREST};
    if (place < 0)
        return;
    d->how = tac_sampling_of(node, place);
    sizes[TAC_RESIZE_BEFORE] = attrs->before[place];
    sizes[TAC_RESIZE_AFTER] = attrs->after[place];
    sizes[TAC_RESIZE_PHASE] = attrs->phase[place];
}

/* The matrix's rows are some of red, which has no U, blue, which has no V, and green. */
static tac_colours colours_of(tac_compiler *c, const tac_node *node)
{
    tac_view view = tac_view_of(c, node->inputs[TAC_RESIZE_MATRIX]);
    const float *matrix = tac_constant_data(c, &view);
    tac_colours colours = {0};
    for (int channel = 0; channel < view.dims[0]; channel++) {
        const float *row = matrix + channel * view.strides[0];
        float u = row[view.strides[1]], v = row[2 * view.strides[1]];
        int colour = u == 0 ? 0 : v == 0 ? 2 : 1;
        colours.order[channel] = colour;
        colours.luma = row[0];
        colours.offsets[colour] = row[3 * view.strides[1]];
        if (colour != 0)
            *(colour == 1 ? &colours.green_u : &colours.blue_u) = u;
        if (colour != 2)
            *(colour == 1 ? &colours.green_v : &colours.red_v) = v;
    }
    return colours;
}

static tac_dim size_along(const tac_node *node, int axis)
{
    return axis < 0 ? 1 : node->shape.dims[axis];
}

/* At least as many taps as one output has. */
static tac_dim most_taps(tac_graph *g, const tac_sampling *how, tac_dim inputs, tac_dim outputs)
{
    int64_t width = tac_filter_width(how->filter);
    if (!tac_filter_stretches(how))
        return width;
    tac_dim taps = how->scale > 0
                       ? (int64_t)fmin((double)width / how->scale, INT32_MAX)
                       : tac_dim_div(g, tac_dim_mul(g, inputs, width), tac_dim_max(g, outputs, 1));
    return tac_dim_min(g, inputs, tac_dim_add(g, tac_dim_max(g, taps, width), 2));
}

/* The same for all outputs together. It stays small even where `outputs` may be 1 or many. */
static tac_dim most_weights(tac_graph *g, const tac_sampling *how, tac_dim inputs, tac_dim outputs)
{
    if (!tac_filter_stretches(how) || how->scale > 0)
        return tac_dim_mul(g, most_taps(g, how, inputs, outputs), outputs);
    tac_dim covered =
        tac_dim_mul(g, tac_dim_max(g, inputs, outputs), tac_filter_width(how->filter));
    return tac_dim_add(g, covered, tac_dim_mul(g, outputs, 2));
}

/* Takes `rows` rows of floats from the scratch, each on a cache line and with its slack. */
static tac_dim take(tac_graph *g, tac_dim *used, tac_dim floats, tac_dim rows)
{
    tac_dim lines =
        tac_dim_div(g, tac_dim_add(g, floats, 2 * TAC_RESIZE_SLACK - 1), TAC_RESIZE_SLACK);
    tac_dim at = *used;
    *used = tac_dim_add(g, at, tac_dim_mul(g, tac_dim_mul(g, lines, TAC_RESIZE_SLACK), rows));
    return at;
}

/* Fills in the sizes that lay the scratch out, and returns its floats. */
static tac_dim plan_scratch(const tac_compiler *c, const tac_node *node,
                            const tac_resize_params *params, tac_dim *sizes)
{
    tac_graph *g = c->g;
    const tac_node *input = tac_node_at(c, node->inputs[TAC_RESIZE_INPUT]);
    tac_dim used = 0;
    for (int i = 0; i < TAC_RESIZE_DIRECTIONS; i++) {
        const tac_resize_direction *d = &params->directions[i];
        tac_dim inputs = size_along(input, d->axis), outputs = size_along(node, d->axis);
        sizes[TAC_RESIZE_FIRSTS_AT + i] = take(g, &used, outputs, 1);
        sizes[TAC_RESIZE_WEIGHTS_AT + i] =
            take(g, &used, most_weights(g, &d->how, inputs, outputs), 1);
        if (i == TAC_RESIZE_ROWS && params->columns_first)
            sizes[TAC_RESIZE_RING_ROWS] = tac_dim_max(
                g, tac_dim_min(g, most_taps(g, &d->how, inputs, outputs), MOST_RING_ROWS), 1);
    }

    int columns = params->directions[TAC_RESIZE_COLUMNS].axis;
    tac_dim pixel = params->narrow ? 1 : size_along(node, params->channel_axis);
    tac_dim lanes = params->is_yuv ? 3 : params->narrow ? TAC_RESIZE_NARROW : 1;
    tac_dim length = tac_dim_mul(g, size_along(node, columns), pixel);
    tac_dim band = tac_dim_max(g, tac_dim_mul(g, length, params->least_band), TAC_RESIZE_BAND);
    sizes[TAC_RESIZE_ROW_AT] =
        take(g, &used, tac_dim_mul(g, size_along(input, columns), pixel), lanes);
    sizes[TAC_RESIZE_BAND_AT] = take(g, &used, band, lanes);
    sizes[TAC_RESIZE_PIXELS_AT] =
        take(g, &used, band, params->narrow ? size_along(node, params->channel_axis) : 0);
    sizes[TAC_RESIZE_RING_AT] =
        take(g, &used, length, tac_dim_mul(g, sizes[TAC_RESIZE_RING_ROWS], lanes));
    return used;
}

/* Applies a member, which is x with a constant that varies by channel alone, to x * scale + shift.
 */
static bool fold_member(tac_compiler *c, const tac_node *member, tac_id x,
                        tac_resize_params *params)
{
    tac_op op = member->op;
    bool commutes = op == TAC_OP_ADD || op == TAC_OP_MUL;
    if (!commutes && op != TAC_OP_SUB && op != TAC_OP_DIV)
        return false;
    int other = !(commutes && member->inputs[1] == x);
    if (member->inputs[!other] != x || tac_node_at(c, member->inputs[other])->op != TAC_OP_CONSTANT)
        return false;
    tac_view view = tac_broadcast_view(tac_view_of(c, member->inputs[other]), &member->shape);
    for (int axis = 0; axis < view.rank; axis++)
        if (view.strides[axis] != 0 && axis != params->channel_axis)
            return false;

    const float *numbers = tac_node_at(c, member->inputs[other])->attrs.constant.data;
    int64_t stride = params->channel_axis < 0 ? 0 : view.strides[params->channel_axis];
    for (int64_t i = 0; i < size_along(member, params->channel_axis); i++) {
        float number = numbers[i * stride], *scale = &params->scales[i],
              *shift = &params->shifts[i];
        if (op == TAC_OP_ADD || op == TAC_OP_SUB) {
            *shift += op == TAC_OP_ADD ? number : -number;
        } else {
            *scale = op == TAC_OP_MUL ? *scale * number : *scale / number;
            *shift = op == TAC_OP_MUL ? *shift * number : *shift / number;
        }
        if (!isnormal(*scale) || !isfinite(*shift))
            return false;
    }
    return true;
}

/* An epilogue that only normalises becomes the kernel's own scales and shifts. A nearest resize is
 * exact, so what follows it is left as written. */
static bool fold_epilogue(tac_compiler *c, const tac_group *group, tac_resize_params *params)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    for (int i = 0; i < TAC_RESIZE_NARROW; i++) {
        params->scales[i] = 1;
        params->shifts[i] = -0.0F;
    }
    bool may_fold =
        params->narrow && params->ceiling == 0 && node->attrs.resize.filter != TAC_RESIZE_NEAREST;
    tac_resize_params folded = *params;
    tac_id x = group->anchor;
    for (size_t i = 0; i < group->members.count; x = group->members.items[i++]) {
        const tac_node *member = tac_node_at(c, group->members.items[i]);
        if (!may_fold || c->facts[x].escapes || !tac_same_shape(&member->shape, &node->shape) ||
            !fold_member(c, member, x, &folded))
            return false;
    }
    *params = folded;
    return true;
}

void tac_lower_resize(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    const tac_resize_attrs *attrs = &node->attrs.resize;
    tac_resize_params params = {.has_region = node->inputs[TAC_RESIZE_REGION] != 0,
                                .is_yuv = node->op == TAC_OP_YUV,
                                .coarse = (attrs->coarse || node->op == TAC_OP_YUV) &&
                                          !c->options.precise_math,
                                .gain = attrs->gain,
                                .outside = attrs->outside,
                                .ceiling = attrs->ceiling};
    tac_dim sizes[TAC_RESIZE_SIZES] = {0};
    choose_axes(c, node, &params);
    for (int i = 0; i < TAC_RESIZE_DIRECTIONS; i++)
        describe_direction(node, &params.directions[i], sizes + i);
    params.narrow = is_narrow(size_along(node, params.channel_axis));
    /* After a quarter turn, a row-major result is best written by blocks. */
    bool turned =
        params.directions[TAC_RESIZE_ROWS].axis > params.directions[TAC_RESIZE_COLUMNS].axis;
    params.least_band = turned && params.narrow ? TURNED_BAND : 1;
    if (attrs->ceiling > 0 && attrs->axis_count == 2) {
        params.columns_first = attrs->axes[0] == params.directions[TAC_RESIZE_COLUMNS].axis;
        params.rows_first = !params.columns_first;
    }
    if (params.is_yuv)
        params.colours = colours_of(c, node);

    tac_resize_params *kept = tac_keep_memory(c, 1, sizeof params);
    tac_draft *step = tac_add_step(c, group, c->kernels.resize, NULL, 0);
    params.only_stores = fold_epilogue(c, group, &params);
    size_t folded = params.only_stores ? group->members.count : 0;
    params.epilogue = tac_add_epilogue(
        c, step, group, folded ? group->members.items[folded - 1] : group->anchor, folded);
    *kept = params;
    step->step.params = kept;
    for (uint32_t i = 0; i < node->input_count && i < TAC_RESIZE_MATRIX; i++)
        if (node->inputs[i])
            tac_add_source(c, step, tac_view_of(c, node->inputs[i]));
    step->scratch_bytes = tac_dim_mul(c->g, plan_scratch(c, node, &params, sizes), sizeof(float));
    for (int i = 0; i < TAC_RESIZE_SIZES; i++)
        tac_add_size(c, step, sizes[i]);
}
