/* A context's plan as ONNX: one node for each step, which calls a function that holds the step's
 * primitives. A view is in no step, so it is repeated in each function that reads through it. A
 * loop is one Scan, in the function of its last step. */
#include "io/formats.h"
#include "io/onnx/write/encode.h"
#include "io/onnx/write/loops.h"
#include "io/onnx/write/model.h"
#include "io/onnx/write/rules.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LONGEST_OP = 48 };

typedef struct id_list {
    uint32_t *items;
    size_t count;
} id_list;

typedef struct planner {
    onnx_draft *d;
    const tac_context *ctx;
    const double *step_ns;
    size_t step_count;
    /* By node. Steps count from 1 here, so that 0 is none. */
    size_t *owner, *seen_by;
    uint32_t *order, *loops; /* From tac_graph_order. */
    const char **docs;
    bool *wanted; /* By a later step, or as a result. */
    onnx_term **terms;
    /* By step. */
    id_list *results, *members;
} planner;

static tac_step_info step_at(const planner *p, size_t step)
{
    tac_step_info info = TAC_INIT(tac_step_info);
    tac_context_step(p->ctx, step - 1, &info);
    return info;
}

static void add_id(onnx_draft *d, id_list *list, uint32_t id)
{
    uint32_t *items = tac_pool_grow(&d->pool, list->items, list->count, sizeof *items);
    if (!items) {
        tac_draft_fail(d, TAC_ERR_MEMORY, "out of memory.");
        return;
    }
    list->items = items;
    list->items[list->count++] = id;
}

static bool is_view(const planner *p, uint32_t id)
{
    return id != 0 && !p->d->main.terms[id] && !p->owner[id];
}

/* A concatenation may take a step for each part. Those before the last then give their parts. */
static void share_parts(planner *p, uint32_t id, const id_list *steps)
{
    tac_node_info node = tac_draft_info(p->d, id);
    for (size_t i = 0; steps->count == node.input_count && i + 1 < steps->count; i++)
        if (is_view(p, node.inputs[i]))
            p->owner[node.inputs[i]] = steps->items[i];
}

static bool is_measure(const planner *p, uint32_t id)
{
    return strcmp(tac_draft_info(p->d, id).op, "measure") == 0;
}

static void gather_loops(planner *p)
{
    const uint32_t *order = p->order, *loops = p->loops;
    for (const uint32_t *first = order, *end; *first; first = end) {
        size_t last = p->owner[*first];
        for (end = first + 1; *end && loops[*end]; end++)
            last = p->owner[*end] > last ? p->owner[*end] : last;
        for (const uint32_t *id = first; id < end; id++)
            p->owner[*id] = last;
    }
}

/* A node belongs to the last step that lists it. A result that none lists goes to the last step
 * that it depends on. */
static void assign_owners(planner *p)
{
    onnx_draft *d = p->d;
    id_list *listings = tac_draft_allocate(d, d->node_count, sizeof *listings);
    for (size_t step = 1; listings && step <= p->step_count; step++) {
        tac_step_info info = step_at(p, step);
        for (size_t i = 0; i < info.node_count; i++) {
            add_id(d, &listings[info.nodes[i]], (uint32_t)step);
            if (!d->main.terms[info.nodes[i]])
                p->owner[info.nodes[i]] = step;
        }
    }
    for (uint32_t id = 1; listings && id < d->node_count; id++)
        share_parts(p, id, &listings[id]);
    gather_loops(p);

    size_t *latest = tac_draft_allocate(d, d->node_count, sizeof *latest);
    size_t measured = 0; /* Any later node may depend on a size. */
    for (const uint32_t *next = p->order; latest && *next; next++) {
        uint32_t id = *next;
        tac_node_info node = tac_draft_info(d, id);
        p->wanted[id] |= is_measure(p, id) && !p->loops[id];
        latest[id] = p->owner[id] || !p->wanted[id] || d->main.terms[id] ? p->owner[id] : measured;
        for (size_t i = 0; i < node.input_count; i++)
            if (latest[node.inputs[i]] > latest[id])
                latest[id] = latest[node.inputs[i]];
        if (is_measure(p, id) && latest[id] > measured)
            measured = latest[id];
        if (p->owner[id] || p->wanted[id])
            p->owner[id] = latest[id];
        if (p->wanted[id] && p->owner[id])
            add_id(d, &p->results[p->owner[id]], id);
    }
}

/* A value that is part of a larger one, such as an elided concatenation, lies in its block. */
static void describe_buffers(planner *p)
{
    tac_buffer_info buffer = TAC_INIT(tac_buffer_info);
    for (size_t i = 0; tac_context_buffer(p->ctx, i, &buffer); i++)
        p->docs[buffer.node] =
            tac_draft_text(p->d, "arena offset %zu, %zu bytes, alive from step %zu to %zu",
                           buffer.offset, buffer.bytes, buffer.first_step, buffer.last_step);
    for (uint32_t id = p->d->node_count - 1; id > 0; id--) {
        tac_node_info node = tac_draft_info(p->d, id);
        for (size_t i = 0; p->docs[id] && !p->owner[id] && i < node.input_count; i++)
            if (!p->docs[node.inputs[i]])
                p->docs[node.inputs[i]] = p->docs[id];
    }
}

static void visit_operand(planner *p, size_t step, uint32_t id)
{
    if (id == 0 || p->d->main.terms[id] || p->seen_by[id] == step)
        return;
    p->seen_by[id] = step;
    size_t owner = p->owner[id];
    if (owner == 0 || owner >= step) {
        add_id(p->d, &p->members[step], id);
    } else if (!p->wanted[id]) {
        p->wanted[id] = true;
        add_id(p->d, &p->results[owner], id);
    }
}

static int compare_ids(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

/* Later steps have been through this, so the step's results are all known. */
static void find_members(planner *p, size_t step)
{
    id_list *members = &p->members[step], *results = &p->results[step];
    for (size_t i = 0; i < results->count; i++)
        visit_operand(p, step, results->items[i]);
    for (const uint32_t *id = p->order; p->d->measures.count && *id; id++)
        if (p->owner[*id] == step && p->loops[*id] && is_measure(p, *id))
            visit_operand(p, step, *id);
    for (size_t at = 0; at < members->count; at++) {
        tac_node_info node = tac_draft_info(p->d, members->items[at]);
        for (size_t i = 0; i < node.input_count; i++)
            visit_operand(p, step, node.inputs[i]);
    }
    if (members->count)
        qsort(members->items, members->count, sizeof *members->items, compare_ids);
}

/* "conv+add+max" in step 3 gives "conv_add_max_3". */
static const char *function_name(onnx_draft *d, const tac_step_info *info, size_t step)
{
    char name[LONGEST_OP + 1] = "";
    const char *operators = info->operators && info->operators[0] ? info->operators : info->kernel;
    for (size_t i = 0; i < LONGEST_OP && operators[i]; i++) {
        char letter = operators[i];
        name[i] =
            (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') ? letter : '_';
    }
    return tac_draft_text(d, "%s_%zu", name, step - 1);
}

/* Each output of a function must be a node's own. */
static void add_output(onnx_draft *d, onnx_term *term)
{
    if (term->live || !term->op)
        term = OP("Identity", term);
    term->live = true;
    tac_draft_append(d, &d->body->outputs, term);
}

static void draft_members(onnx_draft *d, const id_list *members)
{
    bool has_loop = false;
    for (size_t i = 0; i < members->count; i++)
        has_loop |= strcmp(tac_draft_info(d, members->items[i]).op, "loop") == 0;
    bool *needed = has_loop ? tac_draft_allocate(d, d->node_count, sizeof *needed) : NULL;
    for (size_t i = 0; i < members->count && tac_draft_ok(d); i++) {
        if (needed)
            needed[members->items[i]] = true;
        else
            tac_draft_primitive(d, members->items[i]);
    }
    if (needed)
        tac_draft_needed(d, needed);
}

static void draft_function(planner *p, size_t step)
{
    onnx_draft *d = p->d;
    const id_list *members = &p->members[step], *results = &p->results[step];
    draft_members(d, members);
    for (size_t i = 0; i < results->count; i++)
        add_output(d, tac_draft_term(d, results->items[i]));
    for (size_t i = 0; i < d->body->updates.count; i++)
        add_output(d, d->body->updates.items[i]);
    /* A step that only moves memory about leaves no value that the graph can name. */
    if (d->body->outputs.count == 0)
        add_output(d, tac_draft_integer(d, (int64_t)step - 1));

    for (size_t i = 0; i < members->count; i++) {
        tac_node_info node = tac_draft_info(d, members->items[i]);
        p->terms[members->items[i]] = NULL;
        for (size_t k = 0; k < node.input_count; k++)
            p->terms[node.inputs[k]] = NULL;
    }
}

static void annotate(const planner *p, size_t step, const tac_step_info *info, onnx_term *call)
{
    onnx_draft *d = p->d;
    tac_draft_metadata(call, "step", tac_draft_text(d, "%zu", step - 1));
    tac_draft_metadata(call, "kernel", info->kernel);
    tac_draft_metadata(call, "operators", info->operators ? info->operators : "");
    tac_draft_metadata(call, "multiply_adds", tac_draft_text(d, "%" PRIu64, info->multiply_adds));
    tac_draft_metadata(call, "bytes", tac_draft_text(d, "%" PRIu64, info->bytes));
    if (p->step_ns)
        tac_draft_metadata(call, "time_ns", tac_draft_text(d, "%.0f", p->step_ns[step - 1]));
}

static void draft_step(planner *p, size_t step)
{
    onnx_draft *d = p->d;
    tac_step_info info = step_at(p, step);
    const char *name = function_name(d, &info, step);
    onnx_body body = {.terms = p->terms};
    d->body = &body;
    draft_function(p, step);
    tac_draft_encode_function(d, &body, name);
    d->body = &d->main;

    d->label = info.name && info.name[0] ? info.name : name;
    onnx_term *call = tac_draft_node(d, name, body.arguments.items, body.arguments.count);
    call->domain = ONNX_PLAN_DOMAIN;
    call->node_name = d->label;
    annotate(p, step, &info, call);
    const id_list *results = &p->results[step];
    onnx_term *term = call;
    for (size_t i = 0; i < body.outputs.count && tac_draft_ok(d); i++) {
        term = i ? tac_draft_result(term, 0) : call;
        term->dtype = body.outputs.items[i]->dtype;
        if (i < results->count) {
            uint32_t id = results->items[i];
            d->main.terms[id] = term;
            term->shape = tac_draft_info(d, id).shape;
            term->doc = p->docs[id];
        } else if (i - results->count < body.updated.count) {
            tac_draft_update(body.updated.items[i - results->count], term);
        }
    }
}

static void draft_plan(planner *p)
{
    onnx_draft *d = p->d;
    p->owner = tac_draft_allocate(d, d->node_count, sizeof *p->owner);
    p->seen_by = tac_draft_allocate(d, d->node_count, sizeof *p->seen_by);
    p->docs = (const char **)tac_draft_allocate(d, d->node_count, sizeof(char *));
    p->terms = (onnx_term **)tac_draft_allocate(d, d->node_count, sizeof(onnx_term *));
    p->results = tac_draft_allocate(d, p->step_count + 1, sizeof *p->results);
    p->members = tac_draft_allocate(d, p->step_count + 1, sizeof *p->members);
    p->wanted = tac_draft_results(d);
    p->order = tac_draft_allocate(d, d->node_count, sizeof *p->order);
    p->loops = tac_draft_allocate(d, d->node_count, sizeof *p->loops);
    bool *before_steps = tac_draft_allocate(d, d->node_count, sizeof *before_steps);
    if (!tac_draft_ok(d) || tac_graph_order(d->graph, p->order, p->loops, &d->error) != TAC_OK)
        return;
    assign_owners(p);
    for (uint32_t id = 1; id < d->node_count; id++)
        before_steps[id] = p->wanted[id] && !p->owner[id] && is_measure(p, id);
    tac_draft_with_operands(d, before_steps);
    describe_buffers(p);
    for (size_t step = p->step_count; step > 0; step--)
        find_members(p, step);
    for (size_t step = 1; step <= p->step_count && tac_draft_ok(d); step++)
        draft_step(p, step);
    tac_draft_remaining(d);
}

tac_status tac_onnx_write_plan(const tac_context *ctx, const double *step_ns, const char *path,
                               tac_error *error)
{
    if (!tac_context_graph(ctx))
        return tac_error_set(error, TAC_ERR_ARGUMENT,
                             "cannot write \"%s\": a plan as ONNX needs a context that was "
                             "compiled with keep_plan.",
                             path);
    tac_plan_info plan = TAC_INIT(tac_plan_info);
    tac_context_plan(ctx, &plan);
    onnx_draft d;
    if (tac_draft_begin(&d, tac_context_graph(ctx), true))
        draft_plan(
            &(planner){.d = &d, .ctx = ctx, .step_ns = step_ns, .step_count = plan.step_count});
    return tac_draft_finish(&d, path, error);
}
