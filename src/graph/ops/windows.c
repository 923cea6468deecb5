/* Convolution and pooling. */
#include "graph/ops/operators.h"

#include <inttypes.h>
#include <math.h>

enum { FIRST_SPATIAL = 2 };

tac_dim tac_window_count(tac_value x, int axis, tac_dim padding, int64_t span, int64_t stride)
{
    tac_graph *g = x.graph;
    tac_dim padded = tac_dim_add(g, tac_dim_of(x, axis), padding);
    /* An axis that falls short by no more than a stride gives no windows. */
    if (!tac_require_at_most(g, span - stride, padded, "the window must fit the padded input"))
        tac_refuse(g, TAC_ERR_SHAPE,
                   "%s, so with padding its axis %d has %s elements, but the window spans %" PRId64
                   ". Add padding, or use a smaller window.",
                   tac_show(x), axis, tac_show_dim(g, padded), span);
    return tac_windows_in(g, (tac_sliding){span, stride}, padded);
}

static void infer_windows(tac_graph *g, tac_node *node)
{
    const tac_window_attrs *window = &node->attrs.window;
    tac_value x = tac_input_of(g, node, 0);
    for (int i = 0; i < node->shape.rank - FIRST_SPATIAL; i++) {
        if (!tac_check_range(g, "a window's size", window->size[i], 1, INT32_MAX) ||
            !tac_check_range(g, "a stride", window->stride[i], 1, INT32_MAX) ||
            !tac_check_range(g, "a dilation", window->dilation[i], 1, INT32_MAX))
            return;
        int64_t span = tac_window_axis(window, i).span;
        tac_dim padding = tac_dim_add(g, window->before[i], window->after[i]);
        if (!tac_require_at_most(g, 0, window->before[i], "padding must not be negative") ||
            !tac_require_at_most(g, 0, window->after[i], "padding must not be negative"))
            tac_refuse(g, TAC_ERR_ARGUMENT, "padding must not be negative. Crop with tac_slice.");
        if (span > TAC_MAX_ELEMENTS || padding > TAC_MAX_ELEMENTS)
            tac_refuse(g, TAC_ERR_LIMIT, "the window or its padding spans over 2^40 elements.");
        node->shape.dims[FIRST_SPATIAL + i] =
            tac_window_count(x, FIRST_SPATIAL + i, padding, span, window->stride[i]);
    }
}

void tac_infer_conv(tac_graph *g, tac_node *node)
{
    tac_window_attrs *window = &node->attrs.window;
    tac_value x = tac_input_of(g, node, 0), filter = tac_input_of(g, node, 1);
    int rank = node->shape.rank;
    if (!tac_check_rank(x, FIRST_SPATIAL + 1, FIRST_SPATIAL + TAC_MAX_SPATIAL) ||
        !tac_check_same_type(x, filter) || !tac_check_rank(filter, rank, rank) ||
        !tac_check_range(g, "the number of groups", window->groups, 1, INT32_MAX))
        return;
    const tac_dim *sizes = tac_input_shape(g, node, 1)->dims;
    for (int axis = 0; axis < rank; axis++)
        if (tac_check_fixed(filter, axis) && axis >= FIRST_SPATIAL)
            window->size[axis - FIRST_SPATIAL] = sizes[axis];

    if (!tac_require_equal(g, node->shape.dims[1], tac_dim_mul(g, sizes[1], window->groups),
                           "the input's channels must match the filter's") ||
        sizes[0] % window->groups != 0)
        tac_refuse(g, TAC_ERR_SHAPE,
                   "%s but %s; with %" PRId64 " group(s) the filter must be [outputs, channels / "
                   "groups, ...], and the groups must divide its outputs. Check the layouts.",
                   tac_show(x), tac_show(filter), window->groups);
    node->shape.dims[1] = sizes[0];
    infer_windows(g, node);
}

void tac_infer_pool(tac_graph *g, tac_node *node)
{
    if (tac_check_rank(tac_input_of(g, node, 0), FIRST_SPATIAL + 1,
                       FIRST_SPATIAL + TAC_MAX_SPATIAL))
        infer_windows(g, node);
}

/* An element of a window that is not padding: its offset in a channel, and in the window. */
typedef struct tap {
    int64_t input, weight;
} tap;

/* Lists the taps of the window at these spatial indices of the result, and returns their count. */
static int64_t list_taps(const tac_evaluation *e, const int64_t *position, tap *taps)
{
    const tac_window_attrs *window = &e->node->attrs.window;
    tac_shape inside = {.rank = e->out.shape.rank - FIRST_SPATIAL};
    int64_t origin[TAC_MAX_SPATIAL] = {0}, first[TAC_MAX_SPATIAL] = {0};
    for (int i = 0; i < inside.rank; i++) {
        origin[i] = position[i] * window->stride[i] - window->before[i];
        int64_t to_end = e->in->shape.dims[FIRST_SPATIAL + i] - 1 - origin[i];
        int64_t last = tac_min64(tac_floor_div(to_end, window->dilation[i]), window->size[i] - 1);
        first[i] = tac_max64(-tac_floor_div(origin[i], window->dilation[i]), 0);
        inside.dims[i] = tac_max64(last + 1 - first[i], 0);
    }

    int64_t count = tac_count_of(&inside), index[TAC_MAX_RANK] = {0};
    for (int64_t t = 0; t < count; t++, tac_next_index(&inside, index)) {
        taps[t] = (tap){0, 0};
        for (int i = 0; i < inside.rank; i++) {
            int64_t k = first[i] + index[i];
            taps[t].input +=
                (origin[i] + k * window->dilation[i]) * e->in->strides[FIRST_SPATIAL + i];
            taps[t].weight = taps[t].weight * window->size[i] + k;
        }
    }
    return count;
}

/* The data that a window's result is made from. */
typedef struct window_data {
    const double *x, *weights;
    const tap *taps;
    int64_t tap_count;
} window_data;

/* `channel` counts the result's channels through all its batch. */
static double convolve(const tac_evaluation *e, const window_data *d, int64_t channel)
{
    const tac_tensor *filter = &e->in[1];
    int64_t outputs = filter->shape.dims[0], inputs = filter->shape.dims[1];
    int64_t group = channel / (outputs / e->node->attrs.window.groups);
    double sum = 0;
    for (int64_t c = 0; c < inputs; c++) {
        const double *x = d->x + (group * inputs + c) * e->in->strides[1];
        const double *weights = d->weights + (channel % outputs * inputs + c) * filter->strides[1];
        for (int64_t t = 0; t < d->tap_count; t++)
            sum += x[d->taps[t].input] * weights[d->taps[t].weight];
    }
    return sum;
}

static double pool(const tac_evaluation *e, const window_data *d, int64_t channel)
{
    tac_op combine = e->node->attrs.window.combine;
    const double *x = d->x + channel * e->in->strides[1];
    tac_element total = {.real = combine == TAC_OP_MAX ? -INFINITY : 0};
    for (int64_t t = 0; t < d->tap_count; t++)
        total = tac_combine_elements(combine, TAC_F32, total,
                                     (tac_element){.real = x[d->taps[t].input]});
    return total.real;
}

void tac_evaluate_windows(tac_evaluation *e)
{
    bool is_conv = e->node->op == TAC_OP_CONV;
    tap *taps = tac_evaluation_take(e, e->in->strides[1], sizeof *taps);
    window_data d = {.x = tac_evaluation_doubles(e, &e->in[0]),
                     .weights = is_conv ? tac_evaluation_doubles(e, &e->in[1]) : NULL,
                     .taps = taps};
    if (e->out_of_memory)
        return;

    int64_t channels = tac_product_of(&e->out.shape, 0, FIRST_SPATIAL), area = e->out.strides[1];
    int64_t index[TAC_MAX_RANK] = {0};
    for (int64_t place = 0; place < area; place++, tac_next_index(&e->out.shape, index)) {
        d.tap_count = list_taps(e, index + FIRST_SPATIAL, taps);
        for (int64_t c = 0; c < channels; c++)
            tac_store_real(&e->out, c * area + place,
                           is_conv ? convolve(e, &d, c) : pool(e, &d, c));
    }
}

/* It is the convolution that pads so, or crops where that would be negative. */
void tac_evaluate_fft_conv(tac_evaluation *e)
{
    const tac_node *own = e->node;
    int64_t taps = e->in[1].shape.dims[FIRST_SPATIAL];
    e->node = &(tac_node){.op = TAC_OP_CONV,
                          .attrs.window = {.size = {taps},
                                           .stride = {1},
                                           .dilation = {1},
                                           .before = {taps - 1 - own->attrs.fft_conv.offset},
                                           .groups = own->attrs.fft_conv.groups}};
    tac_evaluate_windows(e);
    e->node = own;
}

#define WINDOW_ATTRIBUTES                                                                          \
    TAC_ATTRIBUTE("size", I64, window.size, TAC_PER_SPATIAL_AXIS),                                 \
        TAC_ATTRIBUTE("stride", I64, window.stride, TAC_PER_SPATIAL_AXIS),                         \
        TAC_ATTRIBUTE("dilation", I64, window.dilation, TAC_PER_SPATIAL_AXIS),                     \
        TAC_ATTRIBUTE("before", DIM, window.before, TAC_PER_SPATIAL_AXIS),                         \
        TAC_ATTRIBUTE("after", DIM, window.after, TAC_PER_SPATIAL_AXIS)

const tac_attribute tac_conv_attributes[] = {
    WINDOW_ATTRIBUTES,
    TAC_ATTRIBUTE("groups", I64, window.groups, 1),
    {0},
};

const tac_attribute tac_fft_conv_attributes[] = {
    TAC_ATTRIBUTE("groups", I64, fft_conv.groups, 1),
    TAC_ATTRIBUTE("partition", I64, fft_conv.partition, 1),
    TAC_ATTRIBUTE("offset", DIM, fft_conv.offset, 1),
    TAC_ATTRIBUTE("streams", BOOL, fft_conv.streams, 1),
    {0},
};

const tac_attribute tac_pool_attributes[] = {
    WINDOW_ATTRIBUTES,
    TAC_ATTRIBUTE("combine", COMBINE, window.combine, 1),
    {0},
};
