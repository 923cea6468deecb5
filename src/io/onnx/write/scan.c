#include "io/onnx/write/scan.h"

#include "io/onnx/write/sizes.h"

onnx_scan *tac_scan_open(onnx_draft *d)
{
    onnx_scan *scan = tac_draft_allocate(d, 1, sizeof *scan);
    if (!scan)
        return NULL;
    *scan = (onnx_scan){.outer = d->body->scan, .outer_sizes = d->body->sizes};
    d->body->sizes = (tac_names){0};
    return d->body->scan = scan;
}

static onnx_term *add_parameter(onnx_draft *d, onnx_terms *list, tac_dtype dtype, tac_shape shape)
{
    onnx_term *parameter = tac_draft_node(d, "", NULL, 0);
    if (!tac_draft_ok(d))
        return parameter;
    parameter->role = ROLE_PARAMETER;
    parameter->dtype = dtype;
    parameter->shape = shape;
    tac_draft_append(d, list, parameter);
    return parameter;
}

onnx_term *tac_scan_state(onnx_draft *d, onnx_term *initial, tac_dtype dtype, tac_shape shape)
{
    onnx_scan *scan = d->body->scan;
    onnx_term *state = add_parameter(d, &scan->states, dtype, shape);
    tac_draft_append(d, &scan->initials, initial);
    tac_draft_append(d, &scan->nexts, state);
    return state;
}

onnx_term *tac_scan_slice(onnx_term *x, tac_shape shape)
{
    onnx_scan *scan = x->draft->body->scan;
    tac_draft_append(x->draft, &scan->scanned, x);
    return add_parameter(x->draft, &scan->slices, x->dtype, shape);
}

onnx_term *tac_draft_either(onnx_term *which, onnx_term *first, onnx_term *second)
{
    onnx_term *front = DIMS(which->draft, 0);
    onnx_term *both = OP("Concat", OP("Unsqueeze", first, front), OP("Unsqueeze", second, front));
    return OP("Gather", tac_draft_int(both, "axis", 0), which);
}

static onnx_term *zeros_like(const onnx_term *x)
{
    return OP("Expand", tac_draft_number(x, 0), tac_draft_dims(x->draft, x->shape));
}

/* Each output of a graph must be the result of a node of its own. */
static onnx_term *as_output(onnx_term *x, tac_shape shape)
{
    onnx_term *output = OP("Identity", x);
    output->shape = shape;
    return output;
}

void tac_scan_stack(onnx_term *x, tac_shape shape)
{
    tac_draft_append(x->draft, &x->draft->body->scan->stacked, as_output(x, shape));
}

static void skip_turns(onnx_scan *scan, onnx_term *turn, tac_dim skipped)
{
    onnx_draft *d = turn->draft;
    onnx_term *runs = tac_draft_cast(OP("LessOrEqual", tac_draft_size(d, skipped), turn), TAC_I64);
    for (size_t i = 0; i < scan->states.count && tac_draft_ok(d); i++)
        scan->nexts.items[i] = tac_draft_either(runs, scan->states.items[i], scan->nexts.items[i]);
    for (size_t i = 0; i < scan->stacked.count; i++) {
        onnx_term *x = scan->stacked.items[i];
        scan->stacked.items[i] = as_output(tac_draft_either(runs, zeros_like(x), x), x->shape);
    }
}

onnx_scan *tac_scan_close_side(onnx_draft *d)
{
    onnx_scan *scan = d->body->scan;
    d->body->scan = scan->outer;
    d->body->sizes = scan->outer_sizes;
    if (scan->outer)
        scan->outer->measures |= scan->measures;
    return scan;
}

static onnx_term *run_by(onnx_term *node, const onnx_scan *scan)
{
    onnx_term *last = node;
    size_t states = scan->nexts.count;
    for (size_t i = 0; i < states + scan->stacked.count && tac_draft_ok(node->draft); i++) {
        last = i ? tac_draft_result(last, 0) : node;
        last->dtype = (i < states ? scan->nexts.items[i] : scan->stacked.items[i - states])->dtype;
    }
    node->runs = scan;
    node->live = scan->measures;
    return node;
}

onnx_term *tac_draft_if(onnx_term *condition, onnx_scan *if_true, const onnx_scan *if_false)
{
    if_true->otherwise = if_false;
    return run_by(OP("If", condition), if_true);
}

onnx_term *tac_scan_close(onnx_draft *d, tac_dim turns, tac_dim skipped)
{
    onnx_scan *scan = d->body->scan;
    bool counts = skipped != 0 || scan->slices.count == 0; /* A Scan must scan something. */
    onnx_term *turn = counts ? add_parameter(d, &scan->slices, TAC_I64, TAC_SCALAR) : NULL;
    if (skipped != 0)
        skip_turns(scan, turn, skipped);
    for (size_t i = 0; i < scan->states.count && tac_draft_ok(d); i++)
        scan->nexts.items[i] = as_output(scan->nexts.items[i], scan->states.items[i]->shape);
    tac_scan_close_side(d);
    if (counts)
        tac_draft_append(d, &scan->scanned, tac_draft_range(tac_draft_size(d, turns)));

    onnx_terms inputs = {0};
    for (size_t i = 0; i < scan->states.count && tac_draft_ok(d); i++) {
        onnx_term *initial = scan->initials.items[i];
        tac_draft_append(d, &inputs, initial ? initial : zeros_like(scan->states.items[i]));
    }
    for (size_t i = 0; i < scan->scanned.count; i++)
        tac_draft_append(d, &inputs, scan->scanned.items[i]);
    onnx_term *node = run_by(tac_draft_node(d, "Scan", inputs.items, inputs.count), scan);
    return tac_draft_int(node, "num_scan_inputs", (int64_t)scan->scanned.count);
}

onnx_term *tac_scan_output(onnx_term *node, size_t index)
{
    for (; index > 0 && node->next_output; index--)
        node = node->next_output;
    return node;
}
