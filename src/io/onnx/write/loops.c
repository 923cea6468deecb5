#include "io/onnx/write/loops.h"

#include "io/onnx/write/primitives.h"
#include "io/onnx/write/rules.h"
#include "io/onnx/write/scan.h"

typedef struct walk {
    onnx_draft *d;
    const bool *needed;
    uint32_t *order, *loops; /* From tac_graph_order. */
    size_t *places;          /* By node: among its Scan's states, or its stacks. */
    const uint32_t *next;
} walk;

static bool is_op(const tac_node_info *node, const char *op)
{
    return strcmp(node->op, op) == 0;
}

/* A Scan of one turn, so that the reader finds the operands. Its state is what the line holds,
 * newest first. */
static onnx_term *pass_through_line(onnx_term *line, onnx_term *x, onnx_term *back, tac_shape shape)
{
    onnx_draft *d = line->draft;
    int64_t longest = line->shape.dims[0] - 1;
    x = OP("Unsqueeze", x, DIMS(d, 0));
    back = OP("Unsqueeze", back, DIMS(d, 0));
    onnx_scan *scan = tac_scan_open(d);
    if (!scan)
        return &d->failed;
    onnx_term *past = tac_scan_state(d, line, TAC_F32, line->shape);
    past = tac_draft_concat(OP("Unsqueeze", tac_scan_slice(x, shape), DIMS(d, 0)), past, 0);
    back = OP("Unsqueeze", tac_scan_slice(back, shape), DIMS(d, 0));
    onnx_term *zero = tac_draft_number(x, 0);
    back = OP("Where", OP("Less", zero, back), back, zero); /* NaN too. */
    back = OP("Min", back, tac_draft_number(x, (double)longest));
    onnx_term *whole = OP("Floor", back);
    onnx_term *near = OP("GatherElements", past, tac_draft_cast(whole, TAC_I64));
    onnx_term *far = OP("GatherElements", past, tac_draft_cast(OP("Ceil", back), TAC_I64));
    onnx_term *y = OP("Add", near, OP("Mul", OP("Sub", back, whole), OP("Sub", far, near)));
    tac_scan_stack(OP("Squeeze", y, DIMS(d, 0)), shape);
    past = OP("Slice", past, DIMS(d, 0), DIMS(d, -1), DIMS(d, 0));
    if (tac_draft_ok(d))
        scan->nexts.items[0] = past;
    onnx_term *node = tac_scan_close(d, 1, 0);
    node->node_name = ONNX_OWN_DELAY;
    return node;
}

static onnx_term *write_delay(onnx_draft *d, uint32_t id, const tac_node_info *node)
{
    if (node->shape.rank == TAC_MAX_RANK)
        return tac_draft_fail(d, TAC_ERR_LIMIT, "a delay line has too many axes for ONNX.");
    tac_shape kept = {node->shape.rank + 1,
                      {(int64_t)tac_node_number(d->graph, id, "longest") + 1}};
    memcpy(kept.dims + 1, node->shape.dims, (size_t)node->shape.rank * sizeof(tac_dim));
    onnx_scan *scan = d->body->scan;
    onnx_term *line = tac_scan_state(d, NULL, TAC_F32, kept);
    onnx_term *moved = pass_through_line(line, tac_draft_term(d, node->inputs[1]),
                                         tac_draft_term(d, node->inputs[2]), node->shape);
    if (tac_draft_ok(d))
        scan->nexts.items[scan->nexts.count - 1] = moved;
    return OP("Squeeze", tac_scan_output(moved, 1), DIMS(d, 0));
}

/* False if the node is no part of a loop. */
static bool draft_part(const walk *w, uint32_t id, const tac_node_info *node)
{
    onnx_draft *d = w->d;
    onnx_scan *scan = d->body->scan;
    if (!scan || strncmp(node->op, "loop_", strlen("loop_")) != 0)
        return false;
    onnx_term *operand = tac_draft_term(d, node->inputs[1]), **term = &d->body->terms[id];
    if (scan->is_side) {
        if (is_op(node, "loop_each"))
            *term = tac_draft_gather(operand, tac_draft_integer(d, 0), 0);
    } else if (is_op(node, "loop_each")) {
        *term = tac_scan_slice(operand, node->shape);
    } else if (is_op(node, "loop_carry")) {
        w->places[id] = scan->states.count;
        *term = tac_scan_state(d, operand, node->dtype, node->shape);
    } else if (is_op(node, "loop_update")) {
        scan->nexts.items[w->places[node->inputs[1]]] = tac_draft_term(d, node->inputs[2]);
    } else if (is_op(node, "loop_assemble")) {
        w->places[id] = scan->states.count;
        onnx_term *whole = tac_scan_state(d, NULL, node->dtype, node->shape);
        whole = tac_draft_slice_assign(&(onnx_primitive){d, id, *node, {whole, operand}, NULL});
        if (tac_draft_ok(d))
            scan->nexts.items[w->places[id]] = tac_draft_cast(whole, node->dtype);
    } else if (is_op(node, "loop_delay")) {
        *term = write_delay(d, id, node);
    } else if (is_op(node, "loop_join")) {
        w->places[id] = scan->stacked.count;
        tac_scan_stack(operand, tac_draft_info(d, node->inputs[1]).shape);
    }
    return true;
}

/* In a stream's plan, the loop's states are the file's. One more says whether they are in use yet.
 */
static onnx_term *kept_input(onnx_draft *d, uint32_t loop, size_t index, const onnx_term *like)
{
    return tac_draft_hidden_input(d, tac_draft_text(d, "%u.%zu", (unsigned)loop, index),
                                  tac_draft_text(d, "%.900s.kept", d->label), like->dtype,
                                  like->shape);
}

static onnx_term *close_resuming(onnx_draft *d, uint32_t loop, tac_dim turns, tac_dim begin)
{
    onnx_scan *scan = d->body->scan;
    onnx_term *one = tac_draft_integer(d, 1), *begun = kept_input(d, loop, scan->states.count, one);
    d->body->scan = scan->outer;
    for (size_t i = 0; i < scan->states.count && tac_draft_ok(d); i++) {
        onnx_term **initial = &scan->initials.items[i];
        onnx_term *kept = tac_draft_import(kept_input(d, loop, i, scan->states.items[i]));
        *initial = *initial ? tac_draft_either(tac_draft_import(begun), *initial, kept) : kept;
    }
    d->body->scan = scan;
    onnx_term *outputs = tac_scan_close(d, turns, begin);
    for (size_t i = 0; i < scan->states.count && tac_draft_ok(d); i++)
        tac_draft_update(kept_input(d, loop, i, scan->states.items[i]),
                         tac_scan_output(outputs, i));
    tac_draft_update(begun, one);
    return outputs;
}

static void draft_body(walk *w, uint32_t loop);

static bool is_result(const walk *w, uint32_t loop, uint32_t id)
{
    tac_node_info node = tac_draft_info(w->d, id);
    return w->loops[id] == loop && w->needed[id] &&
           (is_op(&node, "loop_join") || is_op(&node, "loop_last") ||
            is_op(&node, "loop_assemble"));
}

static void draft_scan(walk *w, uint32_t loop, tac_dim turns)
{
    onnx_draft *d = w->d;
    const uint32_t *first = w->next;
    const char *label = d->label;
    const onnx_scan *scan = tac_scan_open(d);
    if (!scan)
        return;
    draft_body(w, loop);
    d->label = label;
    tac_dim begin = tac_node_dims(d->graph, loop, "begin").dims[0];
    onnx_term *outputs = tac_node_number(d->graph, loop, "resumes") != 0
                             ? close_resuming(d, loop, turns, begin)
                             : tac_scan_close(d, turns, begin);
    for (const uint32_t *id = first; id < w->next; id++) {
        tac_node_info node = tac_draft_info(d, *id);
        bool joins = is_op(&node, "loop_join");
        if (!is_result(w, loop, *id))
            continue;
        size_t place = joins ? scan->states.count + w->places[*id]
                             : w->places[is_op(&node, "loop_last") ? node.inputs[1] : *id];
        d->body->terms[*id] = tac_scan_output(outputs, place);
        d->body->terms[*id]->shape = node.shape;
    }
}

/* Whether it has one turn or none, and keeps nothing. */
static bool is_side(const walk *w, uint32_t loop, tac_dim turns)
{
    int64_t most;
    tac_dim_range(w->d->graph, turns, NULL, &most);
    for (const uint32_t *id = w->next; most == 1 && *id && w->loops[*id] >= loop; id++) {
        tac_node_info node = tac_draft_info(w->d, *id);
        if (w->loops[*id] == loop && (is_op(&node, "loop_delay") || is_op(&node, "loop_carry") ||
                                      is_op(&node, "loop_assemble")))
            return false;
    }
    return most == 1 && !tac_dim_is_fixed(turns);
}

static void stack_result(onnx_draft *d, uint32_t id, bool runs)
{
    tac_node_info node = tac_draft_info(d, id);
    onnx_term *x = tac_draft_term(d, runs && !d->body->scan->is_side ? id : node.inputs[1]);
    if (!runs && is_op(&node, "loop_last")) {
        x = tac_draft_term(d, tac_draft_info(d, node.inputs[1]).inputs[1]);
    } else if (!runs) {
        node.shape.dims[0] = 0;
        x = OP("Expand", tac_draft_number(x, 0), tac_draft_dims(d, node.shape));
    } else if (d->body->scan->is_side) {
        node.shape.dims[0] = 1;
        x = OP("Unsqueeze", x, DIMS(d, 0));
    }
    tac_scan_stack(x, node.shape);
}

/* An If that runs a side's one turn, or a Scan, which ONNX Runtime cannot run for no turns. */
static void draft_if(walk *w, uint32_t loop, tac_dim turns)
{
    onnx_draft *d = w->d;
    const uint32_t *first = w->next;
    const char *label = d->label;
    onnx_term *runs = OP("Less", tac_draft_integer(d, 0), tac_draft_size(d, turns));
    onnx_scan *sides[2];
    for (int side = 0; side < 2; side++) {
        if (!(sides[side] = tac_scan_open(d)))
            return;
        sides[side]->is_side = side == 0 && is_side(w, loop, turns);
        if (sides[side]->is_side)
            draft_body(w, loop);
        else if (side == 0)
            draft_scan(w, loop, turns);
        d->label = label;
        for (const uint32_t *id = first; id < w->next && tac_draft_ok(d); id++)
            if (is_result(w, loop, *id))
                stack_result(d, *id, side == 0);
        if (sides[side]->stacked.count == 0) /* An If must give something. */
            tac_scan_stack(runs, TAC_SCALAR);
        tac_scan_close_side(d);
    }
    onnx_term *outputs = tac_draft_if(runs, sides[0], sides[1]);
    size_t place = 0;
    for (const uint32_t *id = first; id < w->next && tac_draft_ok(d); id++) {
        if (!is_result(w, loop, *id))
            continue;
        tac_shape shape = tac_draft_info(d, *id).shape;
        onnx_term *x = tac_scan_output(outputs, place++);
        x = OP("Reshape", x, tac_draft_dims(d, shape));
        d->body->terms[*id] = tac_draft_int(x, "allowzero", 1);
        x->shape = shape;
    }
}

static void draft_loop(walk *w, uint32_t loop, tac_dim turns)
{
    bool may_not_run = tac_node_number(w->d->graph, loop, "resumes") == 0 &&
                       (is_side(w, loop, turns) || tac_draft_is_measured(w->d, turns));
    (may_not_run ? draft_if : draft_scan)(w, loop, turns);
}

static void draft_body(walk *w, uint32_t loop)
{
    onnx_draft *d = w->d;
    while (*w->next && w->loops[*w->next] == loop && tac_draft_ok(d)) {
        uint32_t id = *w->next++;
        tac_node_info node = tac_draft_info(d, id);
        bool wanted = w->needed[id] && !d->main.terms[id];
        d->label = node.name && node.name[0] ? node.name : node.op;
        if (is_op(&node, "loop") && wanted)
            draft_loop(w, id, node.shape.dims[0]);
        else if (is_op(&node, "loop"))
            draft_body(w, id);
        else if (wanted && !draft_part(w, id, &node))
            tac_draft_primitive(d, id);
    }
}

void tac_draft_needed(onnx_draft *d, const bool *needed)
{
    walk w = {.d = d,
              .needed = needed,
              .order = tac_draft_allocate(d, d->node_count, sizeof *w.order),
              .loops = tac_draft_allocate(d, d->node_count, sizeof *w.loops),
              .places = tac_draft_allocate(d, d->node_count, sizeof *w.places)};
    w.next = w.order;
    if (tac_draft_ok(d) && tac_graph_order(d->graph, w.order, w.loops, &d->error) == TAC_OK)
        draft_body(&w, 0);
}
