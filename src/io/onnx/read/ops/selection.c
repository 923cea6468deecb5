/* Operators that pick as many elements as the data has of a kind. */
#include "io/common/bounds.h"
#include "io/onnx/read/call.h"

#include <float.h>
#include <math.h>

static tac_value flattened(tac_value x)
{
    return tac_vector_along(x, 0, 1);
}

static tac_value where_true(tac_value flags)
{
    return tac_squeeze(tac_nonzero(flags), TAC_AXES(0));
}

static tac_value op_nonzero(onnx_call *c)
{
    if (tac_onnx_rank(c->in[0]) > 0)
        return tac_nonzero(c->in[0]);
    return tac_narrow(tac_nonzero(flattened(c->in[0])), 0, 0, 0);
}

/* With no axis, these work on the flattened input. */
static int axis_or_flatten(onnx_call *c)
{
    if (tac_onnx_attribute(c, "axis", KIND_INT))
        return tac_onnx_axis_attribute(c, 0);
    c->in[0] = flattened(c->in[0]);
    return 0;
}

static tac_value op_compress(onnx_call *c)
{
    int axis = axis_or_flatten(c);
    return tac_compress(c->in[0], c->in[1], axis);
}

static tac_value ascending_order(tac_value keys)
{
    return tac_cast(tac_sort(keys, 0, TAC_ASCENDING).indices, TAC_I64);
}

/* Of the rows of a matrix, as words are ordered: a stable sort by each column, from the last. */
static tac_value order_rows(tac_value rows)
{
    tac_graph *g = rows.graph;
    if (tac_dim_of(rows, 1) == 1)
        return ascending_order(flattened(rows));
    tac_loop loop = tac_loop_begin(g, tac_dim_of(rows, 1));
    tac_value column = flattened(tac_loop_each(loop, tac_reverse(rows, TAC_AXES(1)), 1));
    tac_value order = tac_loop_carry(loop, tac_iota(g, tac_dim_of(rows, 0)));
    tac_loop_update(order, tac_gather(order, ascending_order(tac_gather(column, order, 0)), 0));
    return tac_loop_last(loop, order);
}

/* y[order[i]] = values[i], for an order that has every index. */
static tac_value unsorted(tac_value values, tac_value order)
{
    return tac_scatter_elements(values, order, values, 0, TAC_SCATTER_REPLACE);
}

/* Whether each row differs from the one before. */
static tac_value begins_run(tac_value rows)
{
    tac_value places = tac_iota(rows.graph, tac_dim_of(rows, 0)), one = tac_scalar(places, 1);
    tac_value differs = tac_not_equal(rows, tac_gather(rows, tac_sub(places, one), 0));
    tac_value count = tac_reduce_sum(tac_cast(differs, TAC_I64), TAC_AXES(1), TAC_DROP_AXES);
    return tac_or(tac_less(places, one), tac_less_equal(one, count));
}

static tac_value op_unique(onnx_call *c)
{
    tac_graph *g = c->g;
    int axis = axis_or_flatten(c);
    tac_value x = c->in[0];
    tac_shape shape = tac_shape_of(x);
    tac_dim length = shape.dims[axis], before = tac_size_product(g, &shape, 0, axis);
    tac_dim after = tac_size_product(g, &shape, axis + 1, shape.rank);
    tac_value rows =
        tac_transpose(tac_reshape(x, TAC_SHAPE(before, length, after)), TAC_AXES(1, 0, 2));
    rows = tac_reshape(rows, TAC_SHAPE(length, tac_dim_mul(g, before, after)));

    tac_value order = order_rows(rows), begins = begins_run(tac_gather(rows, order, 0));
    tac_value runs = tac_cumulative_sum(tac_cast(begins, TAC_I64), 0, NULL);
    tac_value starts = where_true(begins), firsts = tac_gather(order, starts, 0);
    tac_dim count = tac_dim_of(starts, 0);
    tac_value edges = tac_concat((tac_value[]){starts, tac_from_dims(g, &length, 1)}, 2, 0);
    tac_value counts = tac_sub(tac_narrow(edges, 0, 1, count), starts);
    tac_value inverse = unsorted(tac_sub(runs, tac_scalar(runs, 1)), order);
    if (!tac_onnx_int(c, "sorted", 1)) {
        tac_value as_met = ascending_order(firsts);
        firsts = tac_gather(firsts, as_met, 0);
        counts = tac_gather(counts, as_met, 0);
        inverse = tac_gather(unsorted(tac_iota(g, count), as_met), inverse, 0);
    }
    c->out[1] = firsts;
    c->out[2] = inverse;
    c->out[3] = counts;
    return tac_gather(x, firsts, axis);
}

enum { BOXES, SCORES, MOST_KEPT, OVERLAP, SCORE_THRESHOLD };

typedef struct suppression {
    tac_dim limit;
    float overlap, score_threshold;
    tac_value varying_overlap; /* In place of `overlap`, if data decides that. */
} suppression;

static tac_value pair(tac_value boxes, int which)
{
    return tac_narrow(boxes, -1, (tac_dim)2 * which, 2);
}

static tac_value area_of(tac_value low, tac_value high)
{
    return tac_reduce_product(tac_relu(tac_sub(high, low)), TAC_AXES(-1), TAC_DROP_AXES);
}

/* tac_suppress takes only a constant overlap, so this spells its rounds out. */
static tac_value suppress_in_rounds(tac_value boxes, tac_value scores, const suppression *s)
{
    tac_graph *g = boxes.graph;
    tac_value low = tac_min(pair(boxes, 0), pair(boxes, 1));
    tac_value high = tac_max(pair(boxes, 0), pair(boxes, 1)), areas = area_of(low, high);
    tac_value places = tac_iota(g, tac_dim_of(scores, 0)), gone = tac_scalar(scores, -INFINITY);
    tac_value counts = tac_less(tac_scalar(scores, s->score_threshold), scores);

    tac_loop loop = tac_loop_begin(g, s->limit);
    tac_value left = tac_loop_carry(loop, tac_select(counts, scores, gone));
    tac_value best = tac_cast(tac_argmax(left, 0, TAC_KEEP_AXES), TAC_I64);
    tac_value shared =
        area_of(tac_max(low, tac_gather(low, best, 0)), tac_min(high, tac_gather(high, best, 0)));
    tac_value share = tac_div(shared, tac_sub(tac_add(tac_gather(areas, best, 0), areas), shared));
    tac_value goes = tac_or(tac_less(s->varying_overlap, share), tac_equal(places, best));
    tac_loop_update(left, tac_select(goes, gone, left));
    tac_value is_left = tac_less(gone, tac_gather(left, best, 0));
    return tac_loop_join(loop, tac_select(is_left, best, tac_scalar(best, -1)), 0);
}

/* Indices [..., limit], with -1 for none. The scores have axes of batch and of class, or only the
 * latter, or neither; the boxes have only the first. */
static tac_value suppress(tac_value boxes, tac_value scores, const suppression *s)
{
    if (tac_onnx_rank(scores) <= 1 && s->varying_overlap.graph)
        return suppress_in_rounds(boxes, scores, s);
    if (tac_onnx_rank(scores) <= 1) {
        tac_suppress_options options = {sizeof options, .score_threshold = s->score_threshold};
        return tac_cast(tac_suppress(boxes, scores, s->limit, s->overlap, &options).indices,
                        TAC_I64);
    }
    bool loops = tac_dim_of(scores, 0) != 1;
    tac_loop loop = loops ? tac_loop_begin(boxes.graph, tac_dim_of(scores, 0)) : (tac_loop){0};
    if (tac_onnx_rank(boxes) == 3)
        boxes = tac_squeeze(loops ? tac_loop_each(loop, boxes, 0) : boxes, TAC_AXES(0));
    scores = tac_squeeze(loops ? tac_loop_each(loop, scores, 0) : scores, TAC_AXES(0));
    tac_value kept = tac_unsqueeze(suppress(boxes, scores, s), TAC_AXES(0));
    return loops ? tac_loop_join(loop, kept, 0) : kept;
}

/* An optional input with one element, as an f32 scalar if data decides it; or else none. */
static tac_value read_threshold(onnx_call *c, int input, float *known)
{
    tac_value given = tac_onnx_optional(c, input);
    if (!given.graph)
        return given;
    if (!tac_known_data(given, NULL) && !tac_loader_freeze(c->document->loader, given))
        return tac_reshape(tac_cast(given, TAC_F32), TAC_SCALAR);
    *known = (float)tac_onnx_known_number(c, given, "threshold");
    return (tac_value){0};
}

static tac_value op_non_max_suppression(onnx_call *c)
{
    if (!tac_onnx_has_rank(c, BOXES, 3, 3) || !tac_onnx_has_rank(c, SCORES, 3, 3))
        return c->in[BOXES];
    tac_value boxes = tac_cast(c->in[BOXES], TAC_F32), scores = tac_cast(c->in[SCORES], TAC_F32);
    if (tac_onnx_int(c, "center_point_box", 0)) {
        tac_value centre = pair(boxes, 0), half = tac_mul(pair(boxes, 1), tac_scalar(boxes, 0.5));
        boxes = tac_concat((tac_value[]){tac_sub(centre, half), tac_add(centre, half)}, 2, -1);
    }
    suppression s = {.score_threshold = -INFINITY};
    tac_value most = tac_onnx_optional(c, MOST_KEPT);
    if (most.graph) {
        most = tac_clip(most, tac_scalar(most, 0), tac_onnx_size_like(most, tac_dim_of(boxes, 1)));
        s.limit = tac_onnx_size(c, most, TAC_ANY, "limit");
    }
    s.varying_overlap = read_threshold(c, OVERLAP, &s.overlap);
    tac_value threshold = read_threshold(c, SCORE_THRESHOLD, &s.score_threshold);
    if (threshold.graph)
        scores = tac_select(tac_less(threshold, scores), scores, tac_scalar(scores, -INFINITY));
    else if (!tac_onnx_optional(c, SCORE_THRESHOLD).graph) /* Then even the least score counts. */
        scores = tac_max(scores, tac_scalar(scores, -FLT_MAX));

    tac_value kept = suppress(boxes, scores, &s);
    tac_value places =
        tac_transpose(tac_nonzero(tac_less_equal(tac_scalar(kept, 0), kept)), TAC_ALL_AXES);
    tac_value columns[] = {tac_narrow(places, 1, 0, 2),
                           tac_unsqueeze(tac_gather_nd(kept, places, 0), TAC_AXES(1))};
    return tac_concat(columns, 2, 1);
}

static tac_value op_own_measure(onnx_call *c)
{
    tac_dim bound = tac_element_bounds(tac_element_of(c->in[0], 1), 0).greatest;
    tac_dim size = tac_dim_from(tac_element_of(c->in[0], 0), bound > INT32_MAX ? TAC_ANY : bound);
    return tac_element_of(tac_from_dims(c->g, &size, 1), 0);
}

onnx_family tac_onnx_selection(void)
{
    static const onnx_operator rows[] = {
        {"Compress", 2, op_compress, {0}},
        {"NonMaxSuppression", 2, op_non_max_suppression, {0}},
        {"NonZero", 1, op_nonzero, {0}},
        {"Unique", 1, op_unique, {0}},
        {ONNX_OWN_MEASURE, 2, op_own_measure, {0}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
