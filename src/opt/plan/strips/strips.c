/* Runs each chain of image operators as a loop over strips, so that the images between them stay in
 * the cache and never exist whole.
 *
 * A strip is some rows of some columns, so its size need not grow with the frame's. The turn is
 * measured, and every node's part follows from that size, so one body serves all strips, the edges
 * included, and frames of any size. What lies under a filter's window is computed again for the
 * next strip. That suits a few cheap steps; deep stacks of layers have bands instead. */
#include "graph/control/measure.h"
#include "graph/ops/operators.h"
#include "opt/plan/fuse/patterns.h"
#include "opt/plan/strips/chain.h"

#include <math.h>

enum { ROWS, COLUMNS };
enum { STRIP_BYTES = 448 << 10 };
enum { MOST_CHAINS = 64, MOST_CHANNELS = 4, WIDEST_STRIP = 4096 };
/* Columns for each row. Flat strips have fewer rows to start, and the others overlap less. */
enum { FLAT = 24, DEEP = 6 };
/* What starting a row costs a step, in columns. */
enum { ROW_COST = 256 };
/* Strips stop shrinking once their overlaps make this much more work. */
#define MOST_OVERLAP 2.5

typedef struct strip_size {
    int axes[TAC_STRIP_DIRECTIONS];
    int64_t sides[TAC_STRIP_DIRECTIONS];
} strip_size;

typedef struct part {
    tac_value value;
    tac_box box;
} part;

typedef struct cutter {
    tac_chain chain;
    tac_dim any_turn; /* Stands for the turn while a chain is only being weighed. */
    tac_value loop;
    const tac_id **inputs; /* By member, as they were before the rewrite. */
    part *parts;
} cutter;

/* The two longest axes. False if the node has no such pair. */
static bool find_axes(tac_compiler *c, const tac_shape *shape, int *axes)
{
    int64_t longest[] = {1, 1};
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t size = tac_greatest(c, shape->dims[axis]);
        if (size <= tac_min64(longest[ROWS], longest[COLUMNS]))
            continue;
        if (longest[ROWS] <= longest[COLUMNS]) {
            axes[ROWS] = axes[COLUMNS];
            longest[ROWS] = longest[COLUMNS];
        }
        axes[COLUMNS] = axis;
        longest[COLUMNS] = size;
    }
    return longest[ROWS] > 1;
}

static tac_dim count_strips(tac_graph *g, tac_id lead, const strip_size *size, int direction)
{
    int64_t side = size->sides[direction], most;
    tac_dim length = g->nodes[lead].shape.dims[size->axes[direction]];
    tac_dim_range(g, length, NULL, &most);
    return most <= side ? 1 : tac_dim_div(g, tac_dim_add(g, length, side - 1), side);
}

static void trace(cutter *k, tac_id lead, const strip_size *size, tac_dim turn)
{
    tac_graph *g = k->chain.c->g;
    tac_dim across = tac_dim_max(g, count_strips(g, lead, size, COLUMNS), 1);
    tac_dim row = tac_dim_div(g, turn, across);
    const tac_dim places[] = {row, tac_dim_sub(g, turn, tac_dim_mul(g, row, across))};
    tac_strip strip;
    for (int i = 0; i < TAC_STRIP_DIRECTIONS; i++)
        strip.spans[i] =
            (tac_span_of_axis){count_strips(g, lead, size, i) == 1 ? -1 : size->axes[i],
                               tac_dim_mul(g, places[i], size->sides[i]), size->sides[i]};
    tac_trace_chain(&k->chain, lead, &strip);
    tac_check_graph(k->chain.c);
}

/* Even, for planes of chroma, and whole vectors or blocks of them where there is room. */
static int64_t round_side(int64_t side)
{
    int64_t grain = side >= 128 ? 64 : side >= 32 ? 8 : 2;
    return tac_max64(side / grain * grain, 2);
}

/* Shrinks the strips until they fit, and gives their cost: infinite if they save nothing. */
static double shrink(cutter *k, tac_id lead, strip_size *size, int64_t aspect)
{
    const tac_chain *chain = &k->chain;
    double least_work = INFINITY;
    for (int64_t columns = WIDEST_STRIP; columns > aspect; columns -= columns / 6) {
        size->sides[ROWS] = round_side(columns / aspect);
        size->sides[COLUMNS] = round_side(columns);
        trace(k, lead, size, k->any_turn);
        if (!chain->saves)
            continue;
        least_work = fmin(least_work, chain->work);
        if (chain->bytes <= STRIP_BYTES || chain->work > MOST_OVERLAP * least_work)
            break;
    }
    if (!chain->saves)
        return INFINITY;
    double excess = fmax(chain->bytes / STRIP_BYTES, 1);
    return chain->work * (1 + ROW_COST / (double)size->sides[COLUMNS]) * excess * excess;
}

/* False if there is nothing to gain. */
static bool choose_size(cutter *k, tac_id lead, strip_size *size)
{
    tac_compiler *c = k->chain.c;
    tac_shape rest = tac_node_at(c, lead)->shape;
    if (!find_axes(c, &rest, size->axes))
        return false;
    rest.dims[size->axes[ROWS]] = rest.dims[size->axes[COLUMNS]] = 1;
    size->sides[ROWS] = size->sides[COLUMNS] = 2;
    trace(k, lead, size, k->any_turn);
    if (!k->chain.saves || (!k->chain.has_filter && tac_typical_elements(c, &rest) > MOST_CHANNELS))
        return false;

    strip_size flat = *size;
    double flat_cost = shrink(k, lead, &flat, FLAT), deep_cost = shrink(k, lead, size, DEEP);
    if (flat_cost < deep_cost)
        *size = flat;
    return isfinite(fmin(flat_cost, deep_cost));
}

/* The clamps change nothing, but bound the memory. */
static tac_box box_of_strip(tac_compiler *c, tac_value value, const tac_strip *strip)
{
    tac_box box = tac_whole_box(value);
    for (const tac_span_of_axis *s = strip->spans; s < strip->spans + TAC_STRIP_DIRECTIONS; s++) {
        if (s->axis < 0)
            continue;
        tac_axis_range *range = &box.ranges[s->axis];
        tac_dim most = tac_dim_min(c->g, s->count, range->count);
        *range = tac_clip_range(value, s->axis, (tac_axis_range){s->start, s->count, 1});
        range->count = tac_dim_limited(c->g, range->count, most);
    }
    return box;
}

static tac_value take(const part *held, tac_box wanted)
{
    tac_graph *g = held->value.graph;
    for (int axis = 0; axis < tac_rank_of(held->value); axis++)
        wanted.ranges[axis].start =
            tac_dim_sub(g, wanted.ranges[axis].start, held->box.ranges[axis].start);
    return tac_sliced(held->value, &wanted);
}

static tac_value take_operand(const cutter *k, tac_id id, tac_value value, uint32_t index,
                              tac_box wanted)
{
    const part *held = &k->parts[k->inputs[id][index]];
    return tac_is_given(held->value) ? take(held, wanted)
                                     : tac_sliced(tac_operand(value, index), &wanted);
}

/* A resize crops its own result, and reads only the inputs that are then needed. So it is given the
 * strip of them as a view of the whole, whose other elements do not exist. */
static tac_value resample_part(const cutter *k, tac_id id, tac_value value, const tac_box *box)
{
    if (tac_is_yuv_conversion(value))
        return tac_slice_conversion(tac_sliced(value, box));
    tac_graph *g = value.graph;
    tac_node node = *tac_node_of(value);
    tac_resize_attrs *attrs = &node.attrs.resize;
    tac_value operands[TAC_RESIZE_OPERANDS] = {0};
    for (uint32_t i = 0; i < node.input_count; i++)
        operands[i] = tac_operand(value, i);
    tac_box wanted = tac_whole_box(operands[0]);
    for (int axis = 0; axis < node.shape.rank; axis++) {
        tac_axis_range range = box->ranges[axis];
        int place = tac_resized_place(&node, axis);
        if (place >= 0) {
            tac_dim end = tac_dim_add(g, range.start, range.count);
            attrs->before[place] = tac_dim_sub(g, attrs->before[place], range.start);
            attrs->after[place] =
                tac_dim_sub(g, attrs->after[place], tac_dim_sub(g, node.shape.dims[axis], end));
        } else if (node.op != TAC_OP_YUV) {
            wanted.ranges[axis] = range;
        }
        node.shape.dims[axis] = range.count;
    }
    operands[0] = take_operand(k, id, value, 0, wanted);
    return tac_rebuild(g, &node, operands, node.input_count);
}

static tac_value compute_part(const cutter *k, tac_id id, tac_value value, const tac_box *box)
{
    if (tac_op_is(tac_op_of(value), TAC_RESAMPLES))
        return resample_part(k, id, value, box);
    uint32_t count = tac_node_of(value)->input_count;
    tac_value *operands = tac_scratch(k->chain.c, count, sizeof *operands);
    for (uint32_t i = 0; i < count; i++)
        if (k->inputs[id][i])
            operands[i] = take_operand(k, id, value, i, tac_operand_needs(value, box, i));
    return tac_compute_part(value, box, operands);
}

static tac_value move_into_loop(tac_rewriter *rewriter, tac_value value, void *user)
{
    cutter *k = user;
    tac_compiler *c = k->chain.c;
    tac_id id = tac_original_id(rewriter);
    if (id > k->chain.lead || !k->chain.members[id].is_member)
        return value;
    const tac_member *member = &k->chain.members[id];
    part *own = &k->parts[id];
    own->box = box_of_strip(c, value, &member->needed);
    own->value = compute_part(k, id, value, &own->box);
    if (!member->is_result)
        return value;

    tac_box box = box_of_strip(c, value, &member->own);
    tac_node whole = {
        .op = TAC_OP_LOOP_ASSEMBLE, .dtype = tac_dtype_of(value), .shape = tac_shape_of(value)};
    for (int axis = 0; axis < whole.shape.rank; axis++) {
        whole.attrs.slice.start[axis] = box.ranges[axis].start;
        whole.attrs.slice.step[axis] = 1;
    }
    return tac_emit(c->g, whole, TAC_VALUES(k->loop, take(own, box)));
}

static void make_loop(cutter *k, tac_id lead, const strip_size *size)
{
    tac_compiler *c = k->chain.c;
    tac_graph *g = c->g;
    tac_dim turns =
        tac_dim_mul(g, count_strips(g, lead, size, ROWS), count_strips(g, lead, size, COLUMNS));
    tac_shape shape = tac_node_at(c, lead)->shape;
    turns = tac_dim_min(g, turns, tac_element_count(g, &shape));
    tac_loop loop = tac_loop_begin(g, turns);
    tac_dim turn = tac_measure(tac_loop_each(loop, tac_iota(g, turns), 0), 0, turns);
    tac_check_graph(c);
    tac_set_typical(c, turn, 0);
    trace(k, lead, size, turn);

    k->loop = tac_value_at(g, loop.id);
    k->parts = tac_scratch(c, lead + 1, sizeof *k->parts);
    k->inputs = (const tac_id **)tac_scratch(c, lead + 1, sizeof *k->inputs);
    for (tac_id id = 1; id <= lead; id++)
        k->inputs[id] = tac_node_at(c, id)->inputs;
    c->changes += tac_rewrite(g, move_into_loop, k);
    tac_check_graph(c);
}

static bool is_cheap(tac_graph *g, tac_id id, const tac_link *links)
{
    const tac_node *node = &g->nodes[id];
    double factor;
    if (node->op == TAC_OP_MUL)
        return links[node->inputs[0]].is_cheap &&
               tac_is_uniform(tac_operand(tac_value_at(g, id), 1), &factor);
    if (node->op == TAC_OP_CAST || tac_op_is_view(node->op))
        return links[node->inputs[0]].is_cheap;
    return node->op == TAC_OP_INPUT || tac_is_yuv_conversion(tac_value_at(g, id));
}

static const tac_link *find_links(tac_compiler *c)
{
    tac_graph *g = c->g;
    tac_link *links = tac_scratch(c, g->node_count, sizeof *links);
    for (tac_id id = 1; id < g->node_count; id++) {
        links[id].is_cheap = is_cheap(g, id, links);
        for (uint32_t i = 0; i < g->nodes[id].input_count; i++)
            links[g->nodes[id].inputs[i]].readers++;
    }
    for (size_t i = 0; i < g->outputs.count; i++)
        links[g->outputs.items[i].node].is_port = true;
    for (size_t i = 0; i < g->states.count; i++)
        links[g->states.items[i].next].is_port = true;
    return links;
}

static bool may_lead(const tac_chain *chain, tac_id id)
{
    const tac_node *node = tac_node_at(chain->c, id);
    bool is_large = tac_strip_bytes(chain->c, id, NULL) > TAC_SMALL_IMAGE_BYTES;
    return node->shape.rank >= 3 &&
           (is_large || node->op == TAC_OP_RESIZE || chain->links[id].is_port) &&
           (!tac_op_is_view(node->op) || chain->links[id].is_port);
}

static bool cut_one_chain(cutter *k)
{
    tac_compiler *c = k->chain.c;
    tac_nesting nesting;
    if (tac_find_nesting(c->g, &c->scratch, &nesting, &c->g->error) != TAC_OK)
        tac_check_graph(c);
    k->chain = (tac_chain){c, &nesting, find_links(c),
                           .members = tac_scratch(c, c->g->node_count, sizeof(tac_member))};
    /* The members of a chain that gains nothing would gain no more as leads. */
    bool *is_tried = tac_scratch(c, c->g->node_count, sizeof *is_tried);
    for (tac_id id = c->g->node_count - 1; id > 0; id--) {
        strip_size size = {0};
        if (is_tried[id] || nesting.loops[id] || !may_lead(&k->chain, id))
            continue;
        if (choose_size(k, id, &size)) {
            make_loop(k, id, &size);
            return true;
        }
        for (tac_id member = k->chain.first; member <= k->chain.lead; member++)
            is_tried[member] |= k->chain.members[member].is_member;
    }
    return false;
}

/* An image is [..., rows, columns, channels], in a graph with an operator that says so. */
static bool has_large_image(tac_compiler *c)
{
    for (tac_id id = 1; id < c->g->node_count; id++) {
        const tac_node *node = tac_node_at(c, id);
        int rank = node->shape.rank;
        bool is_image = node->op == TAC_OP_FILTER || tac_op_is(node->op, TAC_RESAMPLES) ||
                        (rank >= 3 && node->shape.dims[rank - 1] > 0 &&
                         node->shape.dims[rank - 1] <= MOST_CHANNELS);
        if (is_image && tac_strip_bytes(c, id, NULL) > TAC_SMALL_IMAGE_BYTES)
            return true;
    }
    return false;
}

void tac_run_by_strips(tac_compiler *c)
{
    if (!tac_pass_is_on(c, TAC_PASS_FUSION) || c->options.streaming || !has_large_image(c))
        return;
    cutter k = {.chain.c = c, .any_turn = tac_dim_new(c->g, "turn", TAC_ANY)};
    int chains = 0;
    while (chains < MOST_CHAINS && cut_one_chain(&k))
        chains++;
}
