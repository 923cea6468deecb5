/* NNEF's pools, whose windows may slide along any axis, and the normalisations made of them. */
#include "io/nnef/read/ops/window.h"

#include <math.h>

typedef enum pooling { POOL_MAX, POOL_MEAN, POOL_SUM } pooling;

static tac_shape size_of(const nnef_call *call)
{
    tac_shape size = tac_nnef_extents(call, "size");
    int rank = nnef_rank(nnef_operand(call, 0));
    if (size.rank != rank)
        tac_nnef_refuse(call, "size has %d items, but needs one for each of the input's %d axes",
                        size.rank, rank);
    return size;
}

static bool slides(const nnef_window *window, int axis)
{
    return window->size.dims[axis] != 1 || window->stride.dims[axis] != 1 ||
           window->before.dims[axis] != 0 || window->after.dims[axis] != 0;
}

static double taps_in(const nnef_window *window)
{
    double taps = 1;
    for (int axis = 0; axis < window->size.rank; axis++)
        taps *= (double)window->size.dims[axis];
    return taps;
}

/* Sums, means and maxima all separate, so any window can go one axis at a time. This shows x as
 * [outer, 1, axis, inner], and `line` as the window over that. */
static tac_value isolate_axis(tac_value x, const nnef_window *window, int axis, nnef_window *line)
{
    *line = tac_nnef_unit_window(4);
    line->size.dims[2] = window->size.dims[axis];
    line->stride.dims[2] = window->stride.dims[axis];
    line->dilation.dims[2] = window->dilation.dims[axis];
    line->before.dims[2] = window->before.dims[axis];
    line->after.dims[2] = window->after.dims[axis];
    line->border = window->border;
    line->ignore_border = window->ignore_border;
    tac_shape shape = tac_shape_of(x);
    return tac_reshape(x, TAC_SHAPE(tac_nnef_volume(x.graph, shape, 0, axis), 1, shape.dims[axis],
                                    tac_nnef_volume(x.graph, shape, axis + 1, shape.rank)));
}

static tac_value restore_axis(tac_value isolated, tac_shape shape, int axis)
{
    shape.dims[axis] = tac_dim_of(isolated, 2);
    return tac_reshape(isolated, shape);
}

static tac_value pool_spatially(tac_value x, const nnef_window *window, pooling kind)
{
    tac_pool_options options = {.size = sizeof options,
                                .count_padding = kind == POOL_SUM || !window->ignore_border};
    for (int axis = 2; axis < window->size.rank; axis++) {
        options.window[axis - 2] = window->size.dims[axis];
        options.stride[axis - 2] = window->stride.dims[axis];
        options.dilation[axis - 2] = window->dilation.dims[axis];
        options.pad_before[axis - 2] = window->before.dims[axis];
        options.pad_after[axis - 2] = window->after.dims[axis];
    }
    if (kind == POOL_MAX)
        return tac_max_pool(x, &options);
    tac_value mean = tac_average_pool(x, &options);
    return kind == POOL_SUM ? tac_mul(mean, tac_scalar(x, taps_in(window))) : mean;
}

/* Leaves the window only the padding that the builder's pools treat as NNEF does. */
static tac_value apply_border(tac_value x, nnef_window *window, pooling kind)
{
    if (!window->ignore_border) {
        bool plain = kind != POOL_MAX && tac_nnef_is_zero_padding(x.graph, window);
        return plain ? x : tac_nnef_apply_padding(x, window, 0);
    }
    nnef_window crop = *window;
    for (int axis = 0; axis < window->size.rank; axis++) {
        crop.before.dims[axis] = tac_dim_min(x.graph, window->before.dims[axis], 0);
        crop.after.dims[axis] = tac_dim_min(x.graph, window->after.dims[axis], 0);
        window->before.dims[axis] = tac_dim_max(x.graph, window->before.dims[axis], 0);
        window->after.dims[axis] = tac_dim_max(x.graph, window->after.dims[axis], 0);
    }
    return tac_nnef_apply_padding(x, &crop, 0);
}

static tac_value pool(const nnef_call *call, tac_value x, pooling kind)
{
    nnef_window window = tac_nnef_window(call, x, size_of(call), 0), line;
    x = apply_border(x, &window, kind);
    int rank = window.size.rank;
    if (rank > 2 && rank <= 2 + TAC_MAX_SPATIAL && !slides(&window, 0) && !slides(&window, 1))
        return pool_spatially(x, &window, kind);
    for (int axis = 0; axis < rank; axis++) {
        if (!slides(&window, axis))
            continue;
        tac_value isolated = isolate_axis(x, &window, axis, &line);
        x = restore_axis(pool_spatially(isolated, &line, kind), tac_shape_of(x), axis);
    }
    return x;
}

static tac_value box(nnef_call *call)
{
    bool normalize = nnef_integer_argument(call, "normalize");
    return pool(call, nnef_operand(call, 0), normalize ? POOL_MEAN : POOL_SUM);
}

static tac_value max_pool(nnef_call *call)
{
    return pool(call, nnef_operand(call, 0), POOL_MAX);
}

static tac_value avg_pool(nnef_call *call)
{
    return pool(call, nnef_operand(call, 0), POOL_MEAN);
}

static tac_value mean_square(const nnef_call *call, tac_value x)
{
    return pool(call, tac_mul(x, x), POOL_MEAN);
}

static tac_value rms_pool(nnef_call *call)
{
    return tac_sqrt(mean_square(call, nnef_operand(call, 0)));
}

static tac_value debox(nnef_call *call)
{
    tac_value x = nnef_operand(call, 0);
    nnef_window window = tac_nnef_reverse_window(call, x, size_of(call), 0), line;
    if (nnef_integer_argument(call, "normalize")) {
        if (window.ignore_border)
            return tac_nnef_refuse(call, "tactus cannot normalize under the border 'ignore'");
        x = tac_div(x, tac_scalar(x, taps_in(&window)));
    }
    for (int axis = 0; axis < window.size.rank; axis++) {
        if (!slides(&window, axis))
            continue;
        tac_value isolated = isolate_axis(x, &window, axis, &line);
        tac_value ones = tac_broadcast(tac_scalar(x, 1), line.size);
        x = restore_axis(tac_nnef_conv_transpose(isolated, ones, 1, line), tac_shape_of(x), axis);
    }
    return x;
}

/* Positions in a flattened tensor, as flat lists: those of a grid with these counts and steps. */
static tac_value grid_positions(tac_graph *g, tac_shape shape, tac_shape counts, tac_shape steps)
{
    tac_value positions = tac_iota(g, 1);
    for (int axis = 0; axis < shape.rank; axis++) {
        tac_dim pitch = tac_nnef_volume(g, shape, axis + 1, shape.rank);
        pitch = tac_dim_mul(g, pitch, steps.dims[axis]);
        tac_value along = tac_mul(tac_iota(g, counts.dims[axis]), tac_from_dims(g, &pitch, 1));
        positions = tac_add(tac_unsqueeze(positions, TAC_AXES(1)), along);
        positions = tac_reshape(positions, TAC_SHAPE(-1));
    }
    return positions;
}

static tac_shape count_windows(const nnef_call *call, tac_shape padded, const nnef_window *window)
{
    tac_graph *g = call->reader->graph;
    for (int axis = 0; axis < padded.rank; axis++) {
        tac_sliding sliding = nnef_axis(window, axis);
        if (tac_dim_is_fixed(padded.dims[axis]) && padded.dims[axis] < sliding.span)
            tac_nnef_refuse(call, "the window is longer than axis %d of the padded input", axis);
        padded.dims[axis] = tac_windows_in(g, sliding, padded.dims[axis]);
    }
    return padded;
}

/* The position of the tap that `index` picks in each window. */
static tac_value picked_positions(tac_shape padded, const nnef_window *window, tac_shape counts,
                                  tac_value index)
{
    tac_graph *g = index.graph;
    tac_value taps = grid_positions(g, padded, window->size, window->dilation);
    tac_value picks = tac_reshape(tac_broadcast(index, counts), TAC_SHAPE(-1));
    tac_value offsets = tac_gather(taps, picks, 0);
    return tac_add(grid_positions(g, padded, counts, window->stride), offsets);
}

static tac_value argmax_pool(nnef_call *call)
{
    tac_value x = nnef_operand(call, 0);
    nnef_window window = tac_nnef_window(call, x, size_of(call), 0);
    x = tac_nnef_apply_padding(x, &window, window.ignore_border ? -INFINITY : 0);
    tac_shape padded = tac_shape_of(x), counts = count_windows(call, padded, &window);
    tac_value taps = grid_positions(x.graph, padded, window.size, window.dilation);
    tac_value starts = grid_positions(x.graph, padded, counts, window.stride);
    tac_value positions = tac_add(tac_unsqueeze(starts, TAC_AXES(1)), taps);
    tac_value windows = tac_gather(tac_reshape(x, TAC_SHAPE(-1)), positions, 0);
    return tac_reshape(tac_argmax(windows, 1, TAC_DROP_AXES), counts);
}

static tac_value max_pool_with_index(nnef_call *call)
{
    tac_value maxima = max_pool(call);
    return tac_nnef_set_results(call, NNEF_TUPLE, (tac_value[]){maxima, argmax_pool(call)}, 2);
}

static tac_value sample(nnef_call *call)
{
    tac_value x = nnef_operand(call, 0);
    nnef_window window = tac_nnef_window(call, x, size_of(call), 0);
    x = tac_nnef_apply_padding(x, &window, 0);
    tac_shape padded = tac_shape_of(x), counts = count_windows(call, padded, &window);
    tac_value positions = picked_positions(padded, &window, counts, nnef_operand(call, 1));
    return tac_reshape(tac_gather(tac_reshape(x, TAC_SHAPE(-1)), positions, 0), counts);
}

static tac_value desample(nnef_call *call)
{
    tac_value x = nnef_operand(call, 0);
    tac_graph *g = x.graph;
    nnef_window window = tac_nnef_reverse_window(call, x, size_of(call), 0);
    if (window.border != TAC_PAD_CONSTANT)
        return tac_nnef_refuse(call, "tactus takes only the borders 'constant' and 'ignore' here");

    tac_shape counts = tac_shape_of(x), whole = counts;
    for (int axis = 0; axis < whole.rank; axis++) {
        whole.dims[axis] = tac_windows_cover(g, nnef_axis(&window, axis), counts.dims[axis]);
        window.before.dims[axis] = tac_dim_sub(g, 0, window.before.dims[axis]);
        window.after.dims[axis] = tac_dim_sub(g, 0, window.after.dims[axis]);
    }
    tac_value positions = picked_positions(whole, &window, counts, nnef_operand(call, 1));
    tac_value zeros = tac_reshape(tac_broadcast(tac_scalar(x, 0), whole), TAC_SHAPE(-1));
    tac_value sums =
        tac_scatter(zeros, positions, tac_reshape(x, TAC_SHAPE(-1)), 0, TAC_SCATTER_ADD);
    return tac_nnef_apply_padding(tac_reshape(sums, whole), &window, 0);
}

static tac_value attribute(const nnef_call *call, const char *name)
{
    return tac_scalar(nnef_operand(call, 0), nnef_scalar_argument(call, name));
}

static tac_value local_response(nnef_call *call)
{
    tac_value x = nnef_operand(call, 0), energy = mean_square(call, x);
    energy = tac_mul(energy, attribute(call, "alpha"));
    energy = tac_add(energy, attribute(call, "bias"));
    return tac_div(x, tac_pow(energy, attribute(call, "beta")));
}

static tac_value local_mean(nnef_call *call)
{
    return tac_sub(nnef_operand(call, 0), avg_pool(call));
}

static tac_value divide_by_deviation(const nnef_call *call, tac_value x)
{
    tac_value deviation = tac_sqrt(mean_square(call, x));
    deviation = tac_add(deviation, attribute(call, "bias"));
    return tac_div(x, tac_max(deviation, attribute(call, "epsilon")));
}

static tac_value local_variance(nnef_call *call)
{
    return divide_by_deviation(call, nnef_operand(call, 0));
}

static tac_value local_contrast(nnef_call *call)
{
    return divide_by_deviation(call, local_mean(call));
}

#define SIZE "input, size: integer[]"
#define INDEXED "input, index: tensor<integer>, size: integer[]"
#define NORMALIZE ", normalize: logical = false"
#define GUARDS ", bias: scalar = 0.0, epsilon: scalar = 0.0"

const nnef_operation tac_nnef_pool_operations[] = {
    {"box", SIZE NNEF_WINDOW NORMALIZE, .build = box},
    {"debox", SIZE NNEF_REVERSE_WINDOW NORMALIZE, .build = debox},
    {"max_pool", SIZE NNEF_WINDOW, .build = max_pool},
    {"avg_pool", SIZE NNEF_WINDOW, .build = avg_pool},
    {"rms_pool", SIZE NNEF_WINDOW, .build = rms_pool},
    {"argmax_pool", SIZE NNEF_WINDOW, .build = argmax_pool},
    {"max_pool_with_index", SIZE NNEF_WINDOW, .build = max_pool_with_index},
    {"sample", INDEXED NNEF_WINDOW, .build = sample},
    {"desample", INDEXED NNEF_REVERSE_WINDOW, .build = desample},
    {"local_response_normalization",
     SIZE ", alpha: scalar = 1.0, beta: scalar = 0.5, bias: scalar = 1.0", .build = local_response},
    {"local_mean_normalization", SIZE, .build = local_mean},
    {"local_variance_normalization", SIZE GUARDS, .build = local_variance},
    {"local_contrast_normalization", SIZE GUARDS, .build = local_contrast},
    {.name = "avg_roi_pool"},
    {.name = "max_roi_pool"},
    {.name = "roi_resample"},
    {.name = "avg_roi_align"},
    {.name = "max_roi_align"},
    {.name = NULL},
};
