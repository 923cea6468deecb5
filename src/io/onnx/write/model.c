/* The main graph's inputs, outputs and states, and saving a graph as it stands. */
#include "io/onnx/write/model.h"

#include "io/common/files.h"
#include "io/formats.h"
#include "io/onnx/write/encode.h"
#include "io/onnx/write/loops.h"
#include "io/onnx/write/sizes.h"

/* The oldest with all that the rules need, but for BitCast and CumProd. */
enum { USUAL_OPSET = 20, LATER_OPSET = 26 };

static bool needs_later_opset(const onnx_draft *d, uint32_t id, const tac_node_info *node)
{
    if (strcmp(node->op, "bitcast") == 0)
        return tac_is_float(node->dtype) || tac_is_float(tac_draft_info(d, node->inputs[0]).dtype);
    return strcmp(node->op, "scan") == 0 &&
           tac_node_number(d->graph, id, "combine") == TAC_SCATTER_MUL;
}

static void declare_sources(onnx_draft *d)
{
    tac_port_info port = TAC_INIT(tac_port_info);
    for (size_t i = 0; tac_graph_port(d->graph, TAC_PORT_INPUT, i, &port); i++)
        d->main.terms[port.node] = tac_draft_named_input(d, port.name, port.dtype, port.shape);
    for (size_t i = 0; tac_graph_port(d->graph, TAC_PORT_STATE, i, &port); i++) {
        d->main.terms[port.node] = tac_draft_named_input(d, port.name, port.dtype, port.shape);
        d->main.terms[port.node]->data = tac_draft_info(d, port.initial).data;
    }
    for (uint32_t id = 1; id < d->node_count; id++) {
        tac_node_info node = tac_draft_info(d, id);
        d->label = node.name && node.name[0] ? node.name : node.op;
        if (strcmp(node.op, "constant") == 0)
            d->main.terms[id] = tac_draft_constant(d, node.data, node.dtype, node.shape);
        if (strcmp(node.op, "measure") == 0)
            tac_draft_declare_measure(d, id);
        if (needs_later_opset(d, id, &node))
            d->opset = LATER_OPSET;
    }
}

bool tac_draft_begin(onnx_draft *d, const tac_graph *g, bool is_plan)
{
    *d = (onnx_draft){.graph = g, .opset = USUAL_OPSET, .is_plan = is_plan, .node_count = 1};
    d->body = &d->main;
    d->label = "value";
    d->failed = (onnx_term){.draft = d, .role = ROLE_INPUT, .dtype = TAC_F32, .label = ""};
    while (tac_draft_info(d, d->node_count).op[0])
        d->node_count++;
    d->main.terms = (onnx_term **)tac_draft_allocate(d, d->node_count, sizeof(onnx_term *));
    if (tac_graph_port_count(g, TAC_PORT_OUTPUT) == 0)
        tac_draft_fail(d, TAC_ERR_ARGUMENT, "the graph has no outputs. Add one with tac_output.");
    if (!tac_draft_ok(d))
        return false;
    declare_sources(d);
    return tac_draft_ok(d);
}

static void declare_output(onnx_draft *d, const char *name, onnx_term *term, tac_shape shape)
{
    bool is_that_input = term->role == ROLE_INPUT && term->name && strcmp(term->name, name) == 0;
    d->label = name[0] ? name : "output";
    if (!is_that_input) {
        if (term->name || !term->op)
            term = OP("Identity", term);
        term->name = tac_draft_unique_name(d, &d->main.names, d->label);
    }
    term->shape = shape;
    tac_draft_append(d, &d->main.outputs, term);
}

static void declare_outputs(onnx_draft *d)
{
    onnx_body *body = &d->main;
    tac_names updated = {0};
    tac_port_info port = TAC_INIT(tac_port_info);
    for (size_t i = 0; tac_graph_port(d->graph, TAC_PORT_OUTPUT, i, &port); i++)
        declare_output(d, port.name, tac_draft_term(d, port.node), port.shape);
    for (size_t i = 0; tac_graph_port(d->graph, TAC_PORT_STATE, i, &port); i++)
        if (port.next)
            tac_draft_update(body->terms[port.node], tac_draft_term(d, port.next));
    for (size_t i = 0; i < body->updated.count && tac_draft_ok(d); i++) {
        const onnx_term *state = body->updated.items[i];
        if (!tac_names_get(&updated, state->name))
            declare_output(d, tac_draft_text(d, "%s" ONNX_STATE_ENDING, state->name),
                           body->updates.items[i], state->shape);
        tac_draft_remember(d, &updated, state->name, body);
    }
}

tac_status tac_draft_finish(onnx_draft *d, const char *path, tac_error *error)
{
    tac_buffer file = {0};
    if (tac_draft_ok(d))
        declare_outputs(d);
    if (tac_draft_ok(d))
        tac_draft_encode_model(d, &file);
    if (file.count > INT32_MAX)
        tac_draft_fail(d, TAC_ERR_LIMIT, "an ONNX file cannot be over 2 GiB.");
    tac_status status = tac_draft_ok(d)
                            ? tac_write_file(path, tac_buffer_bytes(&file), error)
                            : tac_error_set(error, d->error.status, "cannot write \"%s\": %s", path,
                                            d->error.message);
    tac_buffer_free(&file);
    tac_buffer_free(&d->functions);
    tac_buffer_free(&d->scratch);
    tac_pool_free(&d->pool);
    return status;
}

bool *tac_draft_results(onnx_draft *d)
{
    bool *is_result = tac_draft_allocate(d, d->node_count, sizeof *is_result);
    tac_port_info port = TAC_INIT(tac_port_info);
    for (size_t i = 0; is_result && tac_graph_port(d->graph, TAC_PORT_OUTPUT, i, &port); i++)
        is_result[port.node] = true;
    for (size_t i = 0; is_result && tac_graph_port(d->graph, TAC_PORT_STATE, i, &port); i++)
        is_result[port.next] = true;
    return is_result;
}

void tac_draft_with_operands(onnx_draft *d, bool *needed)
{
    for (uint32_t id = d->node_count - 1; needed && id > 0; id--) {
        tac_node_info node = tac_draft_info(d, id);
        for (size_t i = 0; needed[id] && !d->main.terms[id] && i < node.input_count; i++)
            needed[node.inputs[i]] = true;
    }
    if (needed)
        tac_draft_needed(d, needed);
}

void tac_draft_remaining(onnx_draft *d)
{
    bool *needed = tac_draft_results(d);
    for (uint32_t id = 1; needed && !d->is_plan && id < d->node_count; id++)
        needed[id] |= strcmp(tac_draft_info(d, id).op, "measure") == 0;
    tac_draft_with_operands(d, needed);
}

tac_status tac_onnx_write_graph(const tac_graph *g, const char *path, tac_error *error)
{
    onnx_draft d;
    if (tac_draft_begin(&d, g, false))
        tac_draft_remaining(&d);
    return tac_draft_finish(&d, path, error);
}
