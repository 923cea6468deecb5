/* Builds a document's nodes in order, expanding functions and the graphs inside nodes. */
#include "io/onnx/read/call.h"

#include <inttypes.h>

/* One use of a graph. */
typedef struct onnx_scope {
    onnx_document *document;
    const onnx_graph *graph;
    const struct onnx_scope *outer; /* A branch sees the names of the graph around it. */
    onnx_call *caller;              /* The call of the function that it is in, or NULL. */
    int depth;
    tac_value *values; /* By slot. */
    tac_names given;   /* In a branch's side: the values from around it, as it must see them. */
} onnx_scope;

static bool charge_work(onnx_document *document, size_t work)
{
    document->work += work;
    if (document->work > 4 * (size_t)ONNX_MAX_ITEMS)
        tac_loader_fail(document->loader, TAC_ERR_LIMIT,
                        "with its functions expanded, the model is past the limit of %d nodes.",
                        ONNX_MAX_ITEMS);
    return !tac_loader_failed(document->loader);
}

static tac_value look_up(const onnx_scope *scope, const char *name, const char *user)
{
    onnx_document *document = scope->document;
    for (; scope && scope->values && name[0]; scope = scope->outer) {
        const onnx_definition *meaning = tac_names_get(&scope->graph->definitions, name);
        if (meaning && meaning->initializer) {
            tac_graph_set_label(document->loader->model->graph, name);
            return tac_onnx_tensor(document, meaning->initializer);
        }
        if (meaning)
            return scope->values[meaning->slot];
        const tac_value *given = tac_names_get(&scope->given, name);
        if (given)
            return *given;
    }
    if (name[0])
        tac_loader_fail(document->loader, TAC_ERR_FORMAT,
                        "\"%s\" needs the value \"%s\", which nothing defines.", user, name);
    return (tac_value){0};
}

static void assign(const onnx_scope *scope, const char *name, tac_value value)
{
    const onnx_definition *meaning = tac_names_get(&scope->graph->definitions, name);
    if (meaning)
        scope->values[meaning->slot] = value;
}

static void build_nodes(onnx_scope *scope, const tac_value *inputs, size_t input_count);

static tac_value build_inner(onnx_call *c, onnx_scope inner, const tac_value *in, size_t in_count,
                             tac_value *out, size_t out_count)
{
    const onnx_strings *outputs = &inner.graph->outputs;
    inner.document = c->document;
    inner.depth = c->scope->depth + 1;
    if (inner.depth >= ONNX_MAX_NESTING)
        return tac_onnx_fail(c, TAC_ERR_LIMIT,
                             "functions and branches nest over %d deep, the limit; a function may "
                             "be calling itself",
                             ONNX_MAX_NESTING);
    if (in_count > inner.graph->inputs.count || out_count > outputs->count)
        return tac_onnx_fail(c, TAC_ERR_FORMAT, "it has more inputs or outputs than its body");
    if (tac_onnx_supported(c->document, inner.graph))
        build_nodes(&inner, in, in_count);
    for (size_t i = 0; i < out_count && tac_onnx_ok(c); i++)
        out[i] = look_up(&inner, outputs->items[i], c->node->name);
    return c->out[0];
}

static void build_body(onnx_call *c, const onnx_graph *body, const tac_side *side,
                       const tac_value *inputs, tac_value *outputs)
{
    onnx_scope inner = {.graph = body, .outer = c->scope, .caller = c->caller};
    const onnx_strings *names = &body->captures;
    tac_value *given = side ? tac_onnx_allocate(c, names->count, sizeof *given) : NULL;
    for (size_t i = 0; given && i < names->count && charge_work(c->document, 1); i++) {
        given[i] = tac_side_input(side, look_up(c->scope, names->items[i], c->node->name));
        if (!tac_names_set(&inner.given, &c->document->loader->scratch, names->items[i], &given[i]))
            tac_onnx_fail(c, TAC_ERR_MEMORY, "out of memory");
    }
    build_inner(c, inner, inputs, body->inputs.count, outputs, body->outputs.count);
    tac_graph_set_label(c->g, c->node->name);
}

/* Its body is all that a function means, so whatever it declares counts as consumed. */
static tac_value call_function(onnx_call *c)
{
    const onnx_graph *body = c->function;
    if (!charge_work(c->document, body->parameters.count))
        return (tac_value){c->g, 0};
    for (size_t i = 0; i < body->parameters.count; i++)
        tac_onnx_dismiss(c, body->parameters.items[i]);
    for (size_t i = 0; i < body->defaults.count; i++)
        tac_onnx_dismiss(c, body->defaults.items[i].name);
    tac_onnx_inputs(c);
    return build_inner(c, (onnx_scope){.graph = body, .caller = c}, c->operands, c->in_count,
                       c->out, c->out_count);
}

static tac_value call_operator(onnx_call *c)
{
    bool is_ort = strncmp(c->node->op, ONNX_ORT(""), strlen(ONNX_ORT(""))) == 0;
    int newest = is_ort ? ONNX_NEWEST_ORT_OPSET : ONNX_NEWEST_OPSET;
    c->opset = is_ort ? c->document->ort_opset : c->opset;
    if (c->opset < 1)
        return tac_onnx_fail(c, TAC_ERR_FORMAT, "the file gives no opset for it");
    if (c->opset > newest && !tac_onnx_is_settled(c->node->op))
        return tac_onnx_fail(c, TAC_ERR_UNSUPPORTED,
                             "opset %" PRId64 " is newer than tactus, and may have changed what it "
                             "means. Export with opset %d or lower",
                             c->opset, newest);
    for (size_t i = 0; i < c->in_count && !tac_onnx_takes_codes(c->node->op); i++)
        tac_onnx_refuse_codes(c, c->operands[i]);
    for (size_t i = 0; i < c->in_count; i++)
        if (tac_onnx_is_sequence(c->operands[i]) && !tac_onnx_takes_sequence(c->node->op, i))
            return tac_onnx_fail(c, TAC_ERR_TYPE, "its input %zu is a sequence, not a tensor", i);
    if (c->opset < 6)
        tac_onnx_dismiss(c, "consumed_inputs"); /* A hint that memory may be reused. */
    return tac_onnx_build_row(c);
}

static void build_node(const onnx_scope *scope, const onnx_node *node)
{
    onnx_document *document = scope->document;
    onnx_call c = {.document = document,
                   .g = document->loader->model->graph,
                   .node = node,
                   .find_operator = tac_onnx_find_operator,
                   .build_body = build_body,
                   .scope = scope,
                   .caller = scope->caller,
                   .opset = scope->graph->opset,
                   .in_count = node->inputs.count,
                   .out_count = node->outputs.count};
    tac_value in[ONNX_USUAL_OPERANDS] = {0}, out[ONNX_USUAL_OPERANDS] = {0};
    c.operands = c.in_count <= TAC_COUNT(in) ? in : tac_onnx_allocate(&c, c.in_count, sizeof *in);
    c.out = c.out_count <= TAC_COUNT(out) ? out : tac_onnx_allocate(&c, c.out_count, sizeof *out);
    for (size_t i = 0; i < c.in_count && tac_onnx_ok(&c); i++)
        c.operands[i] = look_up(scope, node->inputs.items[i], node->name);
    if (!charge_work(document, 1 + c.in_count))
        return;

    tac_graph_set_label(c.g, node->name);
    c.function = tac_names_get(&document->functions, node->op);
    c.row = c.function ? NULL : tac_onnx_find_operator(node->op);
    c.out[0] = c.function ? call_function(&c) : call_operator(&c);
    tac_onnx_check_consumed(&c);
    for (size_t i = 0; i < c.out_count; i++) {
        if (c.row && tac_onnx_wants(&c, i) && !tac_onnx_is_given(c.out[i]))
            tac_onnx_fail(&c, TAC_ERR_UNSUPPORTED, "its output %zu is not supported", i);
        assign(scope, node->outputs.items[i], c.out[i]);
    }
}

static void build_nodes(onnx_scope *scope, const tac_value *inputs, size_t input_count)
{
    const onnx_graph *graph = scope->graph;
    tac_loader *loader = scope->document->loader;
    if (charge_work(scope->document, graph->definitions.count))
        scope->values = tac_loader_take(loader, graph->definitions.count, sizeof(tac_value));
    for (size_t i = 0; i < input_count && scope->values; i++)
        assign(scope, graph->inputs.items[i], inputs[i]);
    for (size_t i = 0; i < graph->order_count && !tac_loader_failed(loader); i++)
        build_node(scope, graph->order[i]);
}

void tac_onnx_build(onnx_document *document, const tac_value *inputs, tac_value *outputs)
{
    onnx_scope scope = {.document = document, .graph = document->main};
    const onnx_strings *names = &scope.graph->outputs;
    build_nodes(&scope, inputs, scope.graph->inputs.count);
    for (size_t i = 0; i < names->count && !tac_loader_failed(document->loader); i++) {
        outputs[i] = look_up(&scope, names->items[i], "an output");
        if (tac_onnx_is_sequence(outputs[i]))
            tac_loader_fail(document->loader, TAC_ERR_UNSUPPORTED,
                            "output \"%s\" is a sequence, which is not supported. Stack it.",
                            names->items[i]);
        if (!outputs[i].graph)
            tac_loader_fail(document->loader, TAC_ERR_FORMAT, "output %zu has no value.", i);
        if (tac_onnx_code_element(document, outputs[i]))
            tac_loader_fail(document->loader, TAC_ERR_UNSUPPORTED,
                            "output %zu has elements of under 8 bits, which is not supported.", i);
    }
}
