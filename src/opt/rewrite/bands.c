/* Runs a stack of layers over a few rows at a time, so that the large tensors between them stay in
 * the cache and never exist whole.
 *
 * A stack is a run of neighbouring nodes that can each compute a range of rows. Its results ask for
 * one band after another, and each node computes only the rows that it has not yet. Where a window
 * reaches back into the last band, those rows are copied in front of the new ones. */
#include "opt/rewrite/parts.h"
#include "opt/rewrite/passes.h"

/* Bands start on whole Winograd tiles. */
enum { ROW_GRAIN = 4, MOST_BANDS = 128, LONGEST_STACK = 128, ROW_AXIS = 2 };
/* A layer reads its weights again for each piece, so a piece has a position for each so many bytes
 * of a band, however narrow the layer. */
enum { BYTES_A_POSITION = 2048 };
/* In bands' worth of bytes: a tensor that is worth cutting, and one that a stack goes on for. */
enum { LARGE = 4, VERY_LARGE = 12 };

typedef struct piece {
    tac_value rows;
    int64_t first;
    struct piece *before;
} piece;

typedef struct banded {
    tac_value whole;    /* The node's replacement, if it has one. */
    tac_id last_reader; /* UINT32_MAX for a port. */
    int axis;           /* Of its rows, while it is in the stack; otherwise -1. */
    int64_t fewest_rows, done;
    piece *newest;
} banded;

typedef struct bander {
    tac_graph *g;
    int64_t cache_bytes;
    banded *nodes;
    tac_id stack[LONGEST_STACK];
    size_t height, changes;
    int64_t bands;
} bander;

/* For one item of a batch of flexible size. 0 if another size is flexible. */
static int64_t bytes_of(const tac_node *node)
{
    bool is_batch = node->shape.rank > 0 && !tac_dim_is_fixed(node->shape.dims[0]);
    int64_t count = tac_fixed_product(&node->shape, is_batch, node->shape.rank);
    return tac_max64(count, 0) * tac_item_size(node->dtype);
}

/* An f16 value between layers may be stored as f32, which joining its pieces would not allow. */
static bool exceeds(const bander *b, tac_id id, int64_t bands)
{
    return b->g->nodes[id].dtype == TAC_F32 && bytes_of(&b->g->nodes[id]) > bands * b->cache_bytes;
}

static bool slides(const tac_node *node)
{
    return node->op == TAC_OP_CONV || node->op == TAC_OP_POOL;
}

static bool reads_stack(const bander *b, const tac_node *node)
{
    for (uint32_t i = 0; i < node->input_count; i++)
        if (b->nodes[node->inputs[i]].axis >= 0)
            return true;
    return false;
}

static bool keeps_rows(const bander *b, tac_value value, int axis)
{
    const tac_node node = *tac_node_of(value);
    int64_t grain = tac_cut_grain(value, axis);
    if (node.shape.dims[axis] < 2 || node.op == TAC_OP_FILTER ||
        !tac_can_cut(value, axis, (tac_axis_range){0, grain, 1}) ||
        (node.op == TAC_OP_SLICE &&
         (node.attrs.slice.step[axis] < 1 || !tac_dim_is_fixed(node.attrs.slice.start[axis]))))
        return false;
    for (uint32_t i = 0; i < node.input_count; i++) {
        int rows = b->nodes[node.inputs[i]].axis;
        if (rows >= 0 && (slides(&node) ? i > 0 || rows != axis || axis < ROW_AXIS
                                        : rows != tac_matching_axis(value, axis, i)))
            return false;
    }
    if (!slides(&node))
        return true;
    /* A window over most of the rows would copy them, beside the pieces that hold them. */
    tac_dim rows = tac_dim_of(tac_operand(value, 0), axis);
    return tac_dim_is_fixed(rows) && tac_dim_is_fixed(node.attrs.window.before[axis - ROW_AXIS]) &&
           tac_window_axis(&node.attrs.window, axis - ROW_AXIS).span <= rows / 2;
}

/* The axis that the node's rows would have in the stack, or -1. */
static int row_axis_of(const bander *b, tac_id id)
{
    tac_value value = tac_value_at(b->g, id);
    const tac_node node = b->g->nodes[id];
    if (!reads_stack(b, &node))
        return slides(&node) && keeps_rows(b, value, ROW_AXIS) ? ROW_AXIS : -1;
    for (int axis = slides(&node) ? ROW_AXIS : 0; axis < node.shape.rank; axis++)
        if (keeps_rows(b, value, axis))
            return axis;
    return -1;
}

static tac_value take_box(const bander *b, tac_id id, tac_box box);

static void compute_piece(const bander *b, tac_id id, int64_t end)
{
    tac_graph *g = b->g;
    banded *own = &b->nodes[id];
    tac_value value = tac_value_at(g, id);
    const tac_node node = g->nodes[id];
    tac_value *operands = tac_graph_take(g, node.input_count, sizeof *operands);
    piece *made = tac_graph_take(g, 1, sizeof *made);
    if (!tac_ok(g))
        return;
    tac_box box = tac_whole_box(value);
    box.ranges[own->axis] = (tac_axis_range){own->done, end - own->done, 1};
    for (uint32_t i = 0; i < node.input_count; i++)
        if (node.inputs[i])
            operands[i] = take_box(b, node.inputs[i], tac_operand_needs(value, &box, i));
    g->label = node.name;
    *made = (piece){tac_compute_part(value, &box, operands), own->done, own->newest};
    own->newest = made;
    own->done = end;
}

/* A long way down the stack, the first band needs many rows, which are still computed by bands. */
static void compute_up_to(const bander *b, tac_id id, int64_t end)
{
    const banded *own = &b->nodes[id];
    int64_t rows = b->g->nodes[id].shape.dims[own->axis];
    int64_t grain = tac_cut_grain(tac_value_at(b->g, id), own->axis);
    int64_t height = tac_round_up(tac_ceil_div(rows, b->bands), ROW_GRAIN * grain);
    height = tac_max64(height, own->fewest_rows);
    if (end > own->done)
        end = tac_min64(tac_round_up(tac_max64(end, own->done + own->fewest_rows), grain), rows);
    while (own->done < end && tac_ok(b->g))
        compute_piece(b, id, end - own->done < 2 * height ? end : own->done + height);
}

/* Rows that have been computed, from the pieces that hold them. */
static tac_value take_rows(const bander *b, const banded *own, int64_t first, int64_t end)
{
    size_t count = 0;
    for (const piece *p = own->newest; p; p = p->first > first ? p->before : NULL)
        count += p->first < end;
    tac_value *parts = tac_graph_take(b->g, count, sizeof *parts);
    size_t at = count;
    for (const piece *p = own->newest; parts && at > 0; p = p->before) {
        int64_t from = tac_max64(first, p->first);
        if (from < end)
            parts[--at] = tac_sliced_along(p->rows, own->axis,
                                           (tac_axis_range){from - p->first, end - from, 1});
        end = tac_min64(end, from);
    }
    return parts && count == 1 ? *parts : tac_concat(parts, count, own->axis);
}

static tac_value take_box(const bander *b, tac_id id, tac_box box)
{
    const banded *own = &b->nodes[id];
    if (own->axis < 0 || !tac_ok(b->g))
        return tac_sliced(own->whole, &box);
    /* A window that lies all in the padding takes no rows, but they must be of something. */
    tac_axis_range *rows = &box.ranges[own->axis];
    int64_t size = b->g->nodes[id].shape.dims[own->axis], first = tac_min64(rows->start, size - 1);
    int64_t end = first + tac_max64(rows->count - 1, 0) * rows->step + 1;
    compute_up_to(b, id, end);
    rows->start = 0;
    return tac_ok(b->g) ? tac_sliced(take_rows(b, own, first, end), &box) : tac_value_at(b->g, 0);
}

static bool is_result(const bander *b, tac_id id)
{
    return b->nodes[id].last_reader > b->stack[b->height - 1];
}

static int64_t count_bands(const bander *b)
{
    int64_t bands = 1;
    for (size_t i = 0; i < b->height; i++) {
        const tac_node *node = &b->g->nodes[b->stack[i]];
        tac_id x = node->inputs[0];
        if (tac_op_is(node->op, TAC_PRODUCT) && b->nodes[x].axis >= 0 && exceeds(b, x, LARGE))
            bands = tac_max64(bands, tac_ceil_div(bytes_of(&b->g->nodes[x]), b->cache_bytes));
    }
    return tac_min64(bands, MOST_BANDS);
}

static void copy_node(const bander *b, tac_id id)
{
    tac_graph *g = b->g;
    tac_node node = g->nodes[id];
    b->nodes[id].whole = tac_value_at(g, id);
    if (b->changes == 0 || node.input_count == 0)
        return;
    tac_value *operands = tac_graph_take(g, node.input_count, sizeof *operands);
    for (uint32_t i = 0; operands && i < node.input_count; i++)
        operands[i] = b->nodes[node.inputs[i]].whole;
    g->label = NULL;
    b->nodes[id].whole = tac_rebuild(g, &node, operands, node.input_count);
}

static void run_bands(const bander *b)
{
    int64_t bands = b->bands;
    for (int64_t band = 1; band <= bands; band++) {
        for (size_t i = b->height; i-- > 0;) {
            tac_id id = b->stack[i];
            int64_t rows = b->g->nodes[id].shape.dims[b->nodes[id].axis];
            if (is_result(b, id))
                compute_up_to(b, id, tac_round_up(tac_ceil_div(rows * band, bands), ROW_GRAIN));
        }
    }
    for (size_t i = 0; i < b->height; i++) {
        tac_id id = b->stack[i];
        b->g->label = b->g->nodes[id].name;
        if (is_result(b, id))
            b->nodes[id].whole = take_box(b, id, tac_whole_box(tac_value_at(b->g, id)));
    }
}

static void finish_stack(bander *b)
{
    int64_t bands = b->bands = count_bands(b);
    if (bands > 1) {
        run_bands(b);
        b->changes += b->height;
    }
    for (size_t i = 0; i < b->height; i++) {
        if (bands <= 1)
            copy_node(b, b->stack[i]);
        b->nodes[b->stack[i]].axis = -1;
    }
    b->height = 0;
}

/* Whether a skip connection is open. If the stack goes on to its end, it too is never whole. */
static bool spans_a_skip(const bander *b, tac_id next)
{
    for (size_t i = 0; i < b->height; i++) {
        tac_id reader = b->nodes[b->stack[i]].last_reader;
        if (reader > next && reader != UINT32_MAX && exceeds(b, b->stack[i], VERY_LARGE))
            return true;
    }
    return false;
}

/* Elementwise work is cut as its operand is, so that the two can be fused. */
static int64_t fewest_rows_of(const bander *b, const tac_node *node, int axis)
{
    if (node->op == TAC_OP_CONV) {
        int64_t row = tac_max64(tac_fixed_product(&node->shape, axis + 1, node->shape.rank), 1);
        return tac_round_up(tac_ceil_div(b->cache_bytes, BYTES_A_POSITION * row), ROW_GRAIN);
    }
    int64_t rows = 1;
    for (uint32_t i = 0; i < node->input_count && tac_op_is_elementwise(node->op); i++)
        if (b->nodes[node->inputs[i]].axis >= 0)
            rows = tac_max64(rows, b->nodes[node->inputs[i]].fewest_rows);
    return rows;
}

static void add_node(bander *b, tac_id id)
{
    const tac_node node = b->g->nodes[id];
    bool follows = reads_stack(b, &node);
    bool starts_anew = tac_op_is(node.op, TAC_PRODUCT) &&
                       !(follows && (exceeds(b, node.inputs[0], LARGE) || spans_a_skip(b, id)));
    if (starts_anew || (follows && row_axis_of(b, id) < 0) || b->height == LONGEST_STACK)
        finish_stack(b);
    b->nodes[id].axis = row_axis_of(b, id);
    if (b->nodes[id].axis < 0) {
        copy_node(b, id);
        return;
    }
    b->nodes[id].fewest_rows = fewest_rows_of(b, &node, b->nodes[id].axis);
    b->stack[b->height++] = id;
}

size_t tac_run_by_bands(tac_graph *g, int64_t cache_bytes)
{
    tac_id end = g->node_count;
    bander b = {.g = g, .cache_bytes = cache_bytes};
    bool any_large = false;
    for (tac_id id = 1; id < end; id++)
        any_large |= slides(&g->nodes[id]) && exceeds(&b, g->nodes[id].inputs[0], LARGE);
    b.nodes = any_large ? tac_graph_take(g, end, sizeof *b.nodes) : NULL;
    tac_id *map = b.nodes ? tac_graph_take(g, end, sizeof *map) : NULL;
    if (!map)
        return 0;

    for (tac_id id = 0; id < end; id++) {
        b.nodes[id].axis = -1;
        for (uint32_t i = 0; i < g->nodes[id].input_count; i++)
            b.nodes[g->nodes[id].inputs[i]].last_reader = id;
    }
    for (size_t i = 0; i < g->outputs.count; i++)
        b.nodes[g->outputs.items[i].node].last_reader = UINT32_MAX;
    for (size_t i = 0; i < g->states.count; i++)
        b.nodes[g->states.items[i].next].last_reader = UINT32_MAX;
    for (tac_id id = 1; id < end && tac_ok(g); id++)
        add_node(&b, id);
    finish_stack(&b);

    g->label = NULL;
    for (tac_id id = 1; id < end; id++)
        map[id] = b.nodes[id].whole.id;
    if (tac_ok(g))
        tac_map_ports(g, map);
    tac_graph_sweep(g);
    return b.changes;
}
