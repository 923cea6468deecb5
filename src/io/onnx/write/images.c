/* Resizing, filters and non-maximum suppression as ONNX. What Resize cannot say (areas, regions, a
 * scale at odds with the sizes) is spelled out as taps and weights. */
#include "base/filter.h"
#include "base/sampling.h"
#include "io/onnx/write/primitives.h"

#include <math.h>

typedef struct resized_axis {
    const onnx_primitive *p;
    int place, axis, rank;
    tac_sampling how;
    tac_dim from;
    onnx_term *outputs; /* How many, without the margins. */
    onnx_term *inside;  /* bool, along the axis: false for an output off the input; or NULL. */
} resized_axis;

static onnx_term *plus(onnx_term *x, double number)
{
    return OP("Add", x, tac_draft_number(x, number));
}

static onnx_term *times(onnx_term *x, double number)
{
    return OP("Mul", x, tac_draft_number(x, number));
}

static onnx_term *at_least(onnx_term *x, double number)
{
    return OP("Max", x, tac_draft_number(x, number));
}

static onnx_term *clip(onnx_term *x, double least, double greatest)
{
    return OP("Clip", x, tac_draft_number(x, least), tac_draft_number(x, greatest));
}

static onnx_term *to_f32(onnx_term *size)
{
    return tac_draft_cast(size, TAC_F32);
}

static resized_axis resized_axis_of(const onnx_primitive *p, int place)
{
    int axis = (int)tac_primitive_dims(p, "axes").dims[place];
    onnx_term *margins =
        OP("Add", tac_draft_size(p->d, tac_primitive_dims(p, "before").dims[place]),
           tac_draft_size(p->d, tac_primitive_dims(p, "after").dims[place]));
    return (resized_axis){
        .p = p,
        .place = place,
        .axis = axis,
        .rank = p->node.shape.rank,
        .how = {.filter = (tac_resize_filter)tac_primitive_int(p, "filter"),
                .grid = (tac_resize_grid)tac_primitive_int(p, "grid"),
                .rounding = (tac_resize_rounding)tac_primitive_int(p, "rounding"),
                .ties = (tac_ties)tac_primitive_int(p, "ties"),
                .antialias = tac_primitive_int(p, "antialias"),
                .exclude_outside = tac_primitive_int(p, "exclude_outside"),
                .cubic_a = (float)tac_primitive_number(p, "cubic_a"),
                .scale = tac_primitive_number(p, place ? "second_scale" : "first_scale")},
        .from = tac_primitive_operand(p, TAC_RESIZE_INPUT).shape.dims[axis],
        .outputs = OP("Sub", tac_draft_size(p->d, p->node.shape.dims[axis]), margins)};
}

static bool is_fixed(const resized_axis *r)
{
    return tac_dim_is_fixed(r->from) && r->outputs->role == ROLE_CONSTANT;
}

static int64_t fixed_outputs(const resized_axis *r)
{
    return *(const int64_t *)r->outputs->data;
}

/* Resize is given sizes, so a scale must be their ratio. */
static bool suits_resize(const resized_axis *r)
{
    double scale = r->how.scale;
    bool is_ratio = scale == 0 || (is_fixed(r) ? scale * (double)r->from == (double)fixed_outputs(r)
                                               : scale == floor(scale));
    return is_ratio && r->rank == 4 && r->axis >= 2 && !r->p->in[TAC_RESIZE_REGION] &&
           r->how.ties == TAC_TIES_EXACT && !tac_filter_stretches(&r->how) &&
           r->how.grid < TAC_GRID_HALF_PIXEL_SYMMETRIC &&
           !(tac_primitive_number(r->p, "ceiling") > 0) &&
           (r->how.filter != TAC_RESIZE_NEAREST || scale >= 1);
}

static onnx_term *resize_by_operator(onnx_term *x, const resized_axis *resized, int count)
{
    static const char *const filters[] = {"linear", "nearest", "cubic"};
    static const char *const grids[] = {"half_pixel", "asymmetric", "align_corners",
                                        "pytorch_half_pixel"};
    static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor",
                                            "ceil"};
    const tac_sampling *how = &resized->how;
    onnx_term *sizes[4];
    for (int axis = 0; axis < 4; axis++)
        sizes[axis] = tac_draft_size(x->draft, resized->p->node.shape.dims[axis]);
    for (int i = 0; i < count; i++)
        sizes[resized[i].axis] = resized[i].outputs;
    onnx_term *y = OP("Resize", x, NULL, NULL, tac_draft_vector(x->draft, sizes, 4));
    tac_draft_string(y, "mode", filters[how->filter]);
    tac_draft_string(y, "coordinate_transformation_mode", grids[how->grid]);
    tac_draft_string(y, "nearest_mode", roundings[how->rounding]);
    if (how->filter != TAC_RESIZE_CUBIC)
        return y;
    return tac_draft_float(tac_draft_int(y, "exclude_outside", how->exclude_outside),
                           "cubic_coeff_a", how->cubic_a);
}

/* `index` and `weights` are [outputs, taps]. */
static onnx_term *sum_taps(onnx_term *x, const resized_axis *r, onnx_term *index,
                           onnx_term *weights)
{
    onnx_draft *d = x->draft;
    tac_axes added = {0};
    for (int axis = r->axis + 1; axis < r->rank; axis++)
        added.dims[added.rank++] = axis - r->axis + 1;
    if (added.rank)
        weights = OP("Unsqueeze", weights, tac_draft_dims(d, added));
    onnx_term *weighed = OP("Mul", tac_draft_gather(x, index, r->axis), weights);
    return tac_draft_int(OP("ReduceSum", weighed, DIMS(d, r->axis + 1)), "keepdims", 0);
}

static onnx_term *resize_by_table(onnx_term *x, resized_axis *r)
{
    onnx_draft *d = x->draft;
    int64_t outputs = fixed_outputs(r);
    tac_sampler sampler = {0};
    if (outputs > 0)
        tac_sampler_start(&sampler, &r->how, r->from, outputs, NULL);
    tac_shape shape = TAC_SHAPE(outputs, sampler.taps);
    float *weights = tac_draft_allocate(d, (size_t)(outputs * sampler.taps), sizeof *weights);
    int64_t *index = tac_draft_allocate(d, (size_t)(outputs * sampler.taps), sizeof *index);
    bool *inside = tac_draft_allocate(d, (size_t)outputs, sizeof *inside);
    for (int64_t i = 0; weights && index && inside && i < outputs; i++) {
        int64_t first = tac_sampler_next(&sampler, weights + i * sampler.taps, 1);
        inside[i] = first >= 0;
        for (int64_t tap = 0; inside[i] && tap < sampler.taps; tap++)
            index[i * sampler.taps + tap] = first + tap;
    }
    if (r->how.grid == TAC_GRID_CROP_AND_RESIZE)
        r->inside = tac_draft_constant(d, inside, TAC_BOOL, TAC_SHAPE(outputs));
    return sum_taps(x, r, tac_draft_constant(d, index, TAC_I64, shape),
                    tac_draft_constant(d, weights, TAC_F32, shape));
}

/* What tac_sampler works out, as f32 terms for when the sizes or the region change. */
typedef struct sample_grid {
    onnx_term *positions; /* [outputs] */
    onnx_term *stretch, *low, *high;
} sample_grid;

static onnx_term *region_end(const resized_axis *r, int which, onnx_term *otherwise)
{
    int64_t at = which * tac_primitive_int(r->p, "axis_count") + r->place;
    onnx_term *region = r->p->in[TAC_RESIZE_REGION];
    return region ? OP("Gather", region, tac_draft_integer(r->p->d, at)) : otherwise;
}

static onnx_term *crop_positions(const resized_axis *r, onnx_term *steps, onnx_term *last)
{
    onnx_term *start = region_end(r, 0, tac_draft_number(last, 0));
    onnx_term *span = OP("Sub", region_end(r, 1, tac_draft_number(last, 1)), start);
    onnx_term *gaps = plus(to_f32(r->outputs), -1);
    onnx_term *share =
        OP("Where", OP("Less", gaps, tac_draft_number(gaps, 1)), times(OP("Mul", span, last), 0.5),
           OP("Div", OP("Mul", steps, OP("Mul", span, last)), at_least(gaps, 1)));
    return OP("Add", OP("Mul", start, last), share);
}

static sample_grid sample_grid_of(resized_axis *r)
{
    tac_resize_grid grid = r->how.grid;
    onnx_term *inputs = to_f32(tac_draft_size(r->p->d, r->from)), *outputs = to_f32(r->outputs);
    onnx_term *steps = to_f32(tac_draft_range(r->outputs)), *last = plus(inputs, -1);
    onnx_term *zero = tac_draft_number(last, 0), *one = tac_draft_number(last, 1);
    bool windowed = r->p->in[TAC_RESIZE_REGION] && grid != TAC_GRID_CROP_AND_RESIZE;
    onnx_term *start = windowed ? OP("Clip", region_end(r, 0, NULL), zero, inputs) : zero;
    onnx_term *end = windowed ? OP("Clip", region_end(r, 1, NULL), start, inputs) : inputs;
    onnx_term *extent = OP("Sub", end, start);
    bool scaled = r->how.scale > 0 && !windowed;
    onnx_term *span = scaled ? one : extent, *parts = scaled ? times(one, r->how.scale) : outputs;

    sample_grid y = {.stretch = one, .low = OP("Min", OP("Floor", start), last)};
    y.high = OP("Clip", plus(OP("Ceil", end), -1), y.low, last);
    if (tac_filter_stretches(&r->how))
        y.stretch =
            OP("Min", at_least(OP("Div", span, parts), r->how.filter == TAC_RESIZE_AREA ? 1e-6 : 1),
               times(inputs, 2));
    onnx_term *cornered =
        OP("Div", OP("Mul", steps, at_least(plus(extent, -1), 0)), at_least(plus(outputs, -1), 1));
    onnx_term *offsets = grid == TAC_GRID_ASYMMETRIC
                             ? OP("Div", OP("Mul", steps, span), parts)
                             : plus(OP("Div", OP("Mul", plus(steps, 0.5), span), parts), -0.5);
    if (grid == TAC_GRID_HALF_PIXEL_SYMMETRIC)
        start = OP("Add", start,
                   times(OP("Sub", extent, OP("Div", OP("Mul", outputs, span), parts)), 0.5));
    if (grid == TAC_GRID_PYTORCH_HALF_PIXEL)
        offsets = OP("Where", OP("Equal", outputs, one), cornered, offsets);
    y.positions = OP("Add", grid == TAC_GRID_ALIGN_CORNERS ? cornered : offsets, start);
    if (grid == TAC_GRID_CROP_AND_RESIZE) {
        y.positions = crop_positions(r, steps, last);
        r->inside = OP("Equal", y.positions, OP("Clip", y.positions, zero, last));
    }
    return y;
}

static onnx_term *filter_weights(const resized_axis *r, onnx_term *distance, onnx_term *stretch)
{
    if (r->how.filter == TAC_RESIZE_AREA)
        return OP("Clip", OP("Sub", times(plus(stretch, 1), 0.5), distance),
                  tac_draft_number(stretch, 0), clip(stretch, 0, 1));
    onnx_term *x = clip(OP("Div", distance, stretch), 0, 2);
    if (r->how.filter == TAC_RESIZE_LINEAR)
        return at_least(plus(OP("Neg", x), 1), 0);
    double a = r->how.cubic_a;
    onnx_term *inner = plus(OP("Mul", plus(times(x, a + 2), -(a + 3)), OP("Mul", x, x)), 1);
    onnx_term *outer = times(plus(OP("Mul", plus(OP("Mul", plus(x, -5), x), 8), x), -4), a);
    return OP("Where", OP("Less", x, tac_draft_number(x, 1)), inner, outer);
}

static onnx_term *nearest(onnx_term *positions, tac_resize_rounding rounding)
{
    static const double shifts[] = {-0.5, 0.5, 0, 0};
    bool up = rounding == TAC_NEAREST_HALF_DOWN || rounding == TAC_NEAREST_CEIL;
    return OP(up ? "Ceil" : "Floor", plus(positions, shifts[rounding]));
}

/* Enough taps for the widest that the filter can be, which sizes alone decide. */
static onnx_term *tap_count(const resized_axis *r, int width)
{
    onnx_draft *d = r->p->d;
    onnx_term *one = tac_draft_integer(d, 1), *ratio = one;
    if (tac_filter_stretches(&r->how))
        ratio = plus(OP("Div", tac_draft_size(d, r->from), OP("Max", r->outputs, one)), 1);
    if (tac_filter_stretches(&r->how) && r->how.scale > 0)
        ratio = at_least(ratio, fmin(ceil(1 / r->how.scale), INT32_MAX));
    return plus(times(ratio, width), r->how.filter == TAC_RESIZE_AREA);
}

static onnx_term *resize_by_formula(onnx_term *x, resized_axis *r)
{
    sample_grid y = sample_grid_of(r);
    if (r->how.filter == TAC_RESIZE_NEAREST) {
        bool pillow = r->how.ties == TAC_TIES_PILLOW;
        onnx_term *index = nearest(y.positions, pillow ? TAC_NEAREST_HALF_UP : r->how.rounding);
        return tac_draft_gather(x, tac_draft_cast(OP("Clip", index, y.low, y.high), TAC_I64),
                                r->axis);
    }
    int width = tac_filter_width(r->how.filter);
    onnx_term *reach = times(plus(times(y.stretch, width), r->how.filter == TAC_RESIZE_AREA), 0.5);
    onnx_term *at = tac_draft_along(y.positions, 0, 2);
    onnx_term *taps = OP("Add", plus(OP("Floor", OP("Sub", at, reach)), 1),
                         to_f32(tac_draft_range(tap_count(r, width))));
    onnx_term *index = OP("Clip", taps, y.low, y.high);
    onnx_term *weights = filter_weights(r, OP("Abs", OP("Sub", taps, at)), y.stretch);
    if (r->how.exclude_outside)
        weights = OP("Mul", weights, to_f32(OP("Equal", index, taps)));
    /* Where no tap has weight, they all count alike. */
    onnx_term *total = OP("ReduceSum", weights, DIMS(x->draft, 1));
    weights = OP("Add", weights, to_f32(OP("Equal", total, tac_draft_number(total, 0))));
    weights = OP("Div", weights, OP("ReduceSum", weights, DIMS(x->draft, 1)));
    return sum_taps(x, r, tac_draft_cast(index, TAC_I64), weights);
}

static onnx_term *resize(const onnx_primitive *p, onnx_term *x)
{
    int count = tac_primitive_int(p, "axis_count") > 1 ? 2 : 1;
    resized_axis resized[2] = {resized_axis_of(p, 0), resized_axis_of(p, count - 1)};
    double ceiling = tac_primitive_number(p, "ceiling");
    bool plain = tac_draft_ok(p->d) && suits_resize(&resized[0]) && suits_resize(&resized[1]);
    if (plain)
        x = resize_by_operator(x, resized, count);
    for (int i = 0; !plain && i < count && tac_draft_ok(p->d); i++) {
        x = (is_fixed(&resized[i]) && !p->in[TAC_RESIZE_REGION]
                 ? resize_by_table
                 : resize_by_formula)(x, &resized[i]);
        x = ceiling > 0 ? clip(x, 0, ceiling) : x;
    }

    onnx_term *outside = tac_draft_number(x, tac_primitive_number(p, "outside"));
    tac_shape before = {.rank = p->node.shape.rank}, after = before;
    for (int i = 0; i < count; i++) {
        if (resized[i].inside)
            x = OP("Where", tac_draft_along(resized[i].inside, resized[i].axis, before.rank), x,
                   outside);
        before.dims[resized[i].axis] = tac_primitive_dims(p, "before").dims[i];
        after.dims[resized[i].axis] = tac_primitive_dims(p, "after").dims[i];
    }
    bool has_margins = !tac_draft_all_zero(&before) || !tac_draft_all_zero(&after);
    return has_margins ? tac_draft_pad(x, &before, &after, outside) : x;
}

static onnx_term *write_resize(const onnx_primitive *p)
{
    double gain = tac_primitive_number(p, "gain");
    return resize(p, gain == 1 ? to_f32(p->in[TAC_RESIZE_INPUT])
                               : times(to_f32(p->in[TAC_RESIZE_INPUT]), gain));
}

/* A plane of U or V, at the size of Y. */
static onnx_term *upsample_chroma(const onnx_primitive *p, tac_axes axes, onnx_term *plane)
{
    tac_shape luma = tac_primitive_operand(p, TAC_RESIZE_INPUT).shape;
    for (int place = 0; place < 2; place++) {
        if (tac_primitive_dims(p, "chroma_shift").dims[place] == 0)
            continue;
        onnx_term *pixels = tac_draft_range(tac_draft_size(p->d, luma.dims[axes.dims[place]]));
        pixels =
            OP("Add", pixels, tac_draft_size(p->d, tac_primitive_dims(p, "phase").dims[place]));
        plane = tac_draft_gather(plane, OP("Div", pixels, tac_draft_integer(p->d, 2)),
                                 (int)axes.dims[place]);
    }
    return plane;
}

onnx_term *tac_draft_colours(const onnx_primitive *p, tac_axes axes)
{
    int channels = (int)(3 - axes.dims[0] - axes.dims[1]);
    onnx_term *planes[] = {p->in[TAC_RESIZE_INPUT], upsample_chroma(p, axes, p->in[TAC_RESIZE_U]),
                           upsample_chroma(p, axes, p->in[TAC_RESIZE_V])};
    onnx_term *levels = NULL;
    for (int i = 3; i >= 0; i--) {
        onnx_term *column =
            tac_draft_gather(p->in[TAC_RESIZE_MATRIX], tac_draft_integer(p->d, i), 1);
        column = tac_draft_along(column, channels, 3);
        levels = levels ? OP("Add", levels, OP("Mul", to_f32(planes[i]), column)) : column;
    }
    return clip(levels, 0, 1);
}

static onnx_term *write_yuv(const onnx_primitive *p)
{
    return resize(p, tac_draft_colours(p, tac_primitive_dims(p, "axes")));
}

static onnx_term *write_colour(const onnx_primitive *p)
{
    return OP("Add", OP("MatMul", to_f32(p->in[0]), p->in[1]), p->in[2]);
}

/* Boxes of different classes are moved apart, each class by more than all the boxes span. */
static onnx_term *write_suppress(const onnx_primitive *p)
{
    onnx_draft *d = p->d;
    onnx_term *boxes = p->in[0], *limit = tac_draft_size(d, p->node.shape.dims[0]);
    if (p->in[2]) {
        onnx_term *span = plus(OP("Sub", OP("ReduceMax", boxes), OP("ReduceMin", boxes)), 1);
        boxes = OP("Add", boxes, OP("Mul", tac_draft_along(to_f32(p->in[2]), 0, 2), span));
    }
    onnx_term *kept =
        OP("NonMaxSuppression", OP("Unsqueeze", boxes, DIMS(d, 0)), tac_draft_along(p->in[1], 2, 3),
           limit, tac_draft_number(boxes, tac_primitive_number(p, "overlap")),
           tac_draft_number(boxes, tac_primitive_number(p, "score_threshold")));
    kept->dtype = TAC_I64;
    onnx_term *padded = tac_draft_pad(tac_draft_gather(kept, tac_draft_integer(d, 2), 1),
                                      &TAC_SHAPE(0), &p->node.shape, tac_draft_integer(d, -1));
    return tac_draft_slice(padded, 0, tac_draft_integer(d, 0), limit);
}

/* A Slice for each tap, of an axis with its border. */
static onnx_term *filter_along(const onnx_primitive *p, onnx_term *x, int direction)
{
    onnx_draft *d = p->d;
    int axis = tac_filter_axis(p->node.shape.rank, direction);
    int64_t taps = tac_primitive_dims(p, "size").dims[direction];
    tac_pad_mode border = (tac_pad_mode)tac_primitive_int(p, "border");
    tac_scatter_mode combine = (tac_scatter_mode)tac_primitive_int(p, "combine");
    tac_shape from = tac_primitive_operand(p, 0).shape, reach = {.rank = from.rank};
    reach.dims[axis] = taps / 2;
    if (border == TAC_PAD_CONSTANT) {
        x = tac_draft_pad(x, &reach, &reach, tac_draft_number(x, tac_primitive_number(p, "fill")));
    } else {
        onnx_term *length = tac_draft_size(d, from.dims[axis]);
        onnx_term *places = tac_draft_range(plus(length, (double)(2 * reach.dims[axis])));
        places = plus(places, (double)-reach.dims[axis]);
        x = tac_draft_gather(x, tac_draft_padded_sources(border, places, length), axis);
    }

    const float *weights = p->in[1] ? tac_primitive_operand(p, 1 + (size_t)direction).data : NULL;
    const char *op = combine == TAC_SCATTER_ADD   ? "Add"
                     : combine == TAC_SCATTER_MIN ? "Min"
                                                  : "Max";
    onnx_term *start = tac_draft_size(d, tac_primitive_dims(p, "start").dims[direction]);
    onnx_term *count = tac_draft_size(d, p->node.shape.dims[axis]), *total = NULL;
    for (int64_t tap = 0; tap < taps; tap++) {
        onnx_term *first = plus(start, (double)tap);
        onnx_term *term = tac_draft_slice(x, axis, first, OP("Add", first, count));
        if (combine == TAC_SCATTER_ADD)
            term = times(term, weights ? weights[tap] : 1 / (double)taps);
        total = total ? OP(op, total, term) : term;
    }
    return total;
}

static onnx_term *write_filter(const onnx_primitive *p)
{
    return filter_along(p, filter_along(p, to_f32(p->in[0]), TAC_FILTER_ROWS), TAC_FILTER_COLUMNS);
}

const onnx_rule *tac_onnx_image_rules(void)
{
    static const onnx_rule rules[] = {
        {"resize", write_resize, NULL},     {"yuv", write_yuv, NULL},
        {"colour", write_colour, NULL},     {"filter", write_filter, NULL},
        {"suppress", write_suppress, NULL}, {0},
    };
    return rules;
}
