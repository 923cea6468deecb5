/* Names the terms that a body's outputs need, and encodes them. */
#include "io/onnx/write/encode.h"

#include "io/common/metadata.h"
#include "io/common/protobuf.h"
#include "io/onnx/write/sizes.h"

/* The first with metadata on nodes; opset 26 needs a later one. */
enum { IR_VERSION = 10, IR_VERSION_FOR_OPSET_26 = 13 };

static const char *name_of(const onnx_term *term)
{
    return term && term->name ? term->name : "";
}

static void keep_all(const onnx_terms *terms)
{
    for (size_t i = 0; i < terms->count; i++)
        terms->items[i]->live = true;
}

static void settle_names(onnx_draft *d, onnx_body *body)
{
    keep_all(&body->outputs);
    for (onnx_term *term = body->last; term; term = term->previous) {
        term->live = term->live || term->role == ROLE_INPUT || term->domain;
        if (term->live && term->runs) {
            keep_all(&term->runs->states);
            keep_all(&term->runs->slices);
            keep_all(&term->runs->nexts);
            keep_all(&term->runs->stacked);
            if (term->runs->otherwise)
                keep_all(&term->runs->otherwise->stacked);
        }
        for (size_t i = 0; term->live && i < term->input_count; i++)
            if (term->inputs[i])
                term->inputs[i]->live = true;
    }
    for (onnx_term *term = body->first; term; term = term->next) {
        bool written = term->live || (term->role == ROLE_RESULT && term->inputs[0]->name);
        if (written && !term->name)
            term->name = tac_draft_unique_name(d, &body->names, term->label);
    }
}

static void put_nibbles(tac_buffer *out, const uint8_t *codes, size_t count)
{
    size_t begun = tac_pb_begin(out, TENSOR_RAW);
    unsigned char *packed = tac_buffer_extend(out, (count + 1) / 2);
    for (size_t i = 0; packed && i < count; i += 2)
        packed[i / 2] = (unsigned char)((codes[i] & 15) | (i + 1 < count ? codes[i + 1] << 4 : 0));
    tac_pb_end(out, begun);
}

static void put_tensor(tac_buffer *out, uint32_t tag, const onnx_term *term)
{
    size_t begun = tac_pb_begin(out, tag), bytes = tac_dtype_size(term->dtype);
    for (int axis = 0; axis < term->shape.rank; axis++) {
        tac_pb_put_int(out, TENSOR_DIMS, term->shape.dims[axis]);
        bytes *= (size_t)term->shape.dims[axis];
    }
    int nibble = term->dtype == TAC_I8 ? ONNX_INT4 : ONNX_UINT4;
    tac_pb_put_int(out, TENSOR_TYPE, term->is_nibbles ? nibble : tac_onnx_element(term->dtype));
    tac_pb_put_string(out, TENSOR_NAME, name_of(term));
    if (term->is_nibbles)
        put_nibbles(out, term->data, bytes);
    else
        tac_pb_put_bytes(out, TENSOR_RAW, term->data, bytes);
    for (size_t back = 1; term->dtype == TAC_BOOL && !out->failed && back <= bytes; back++)
        out->data[out->count - back] = out->data[out->count - back] != 0;
    tac_pb_end(out, begun);
}

static void put_scan(tac_buffer *out, const onnx_term *node, const char *name,
                     const onnx_scan *scan, tac_names *node_names);

static void put_node(tac_buffer *out, uint32_t tag, const onnx_term *term, tac_names *node_names)
{
    size_t begun = tac_pb_begin(out, tag);
    for (size_t i = 0; i < term->input_count; i++)
        tac_pb_put_string(out, NODE_INPUT, name_of(term->inputs[i]));
    for (const onnx_term *result = term; result; result = result->next_output)
        tac_pb_put_string(out, NODE_OUTPUT, name_of(result));
    tac_pb_put_string(out, NODE_NAME,
                      tac_draft_unique_name(term->draft, node_names,
                                            term->node_name ? term->node_name : term->label));
    tac_pb_put_string(out, NODE_OPERATOR, term->role == ROLE_CONSTANT ? "Constant" : term->op);
    if (term->domain)
        tac_pb_put_string(out, NODE_DOMAIN, term->domain);
    for (const onnx_field *field = term->fields; field; field = field->next)
        tac_buffer_append(out, field->bytes.data, field->bytes.count);
    if (term->runs)
        put_scan(out, term, term->runs->otherwise ? "then_branch" : "body", term->runs, node_names);
    if (term->runs && term->runs->otherwise)
        put_scan(out, term, "else_branch", term->runs->otherwise, node_names);
    if (term->role == ROLE_CONSTANT) {
        size_t attribute = tac_pb_begin(out, NODE_ATTRIBUTE);
        tac_pb_put_string(out, ATTRIBUTE_NAME, "value");
        tac_pb_put_int(out, ATTRIBUTE_KIND, KIND_TENSOR);
        put_tensor(out, ATTRIBUTE_TENSOR, term);
        tac_pb_end(out, attribute);
    }
    tac_pb_end(out, begun);
}

static void put_value(tac_buffer *out, uint32_t tag, const onnx_term *term)
{
    size_t value = tac_pb_begin(out, tag);
    tac_pb_put_string(out, VALUE_NAME, name_of(term));
    size_t type = tac_pb_begin(out, VALUE_TYPE), tensor = tac_pb_begin(out, TYPE_TENSOR);
    tac_pb_put_int(out, TENSOR_TYPE_ELEMENT, tac_onnx_element(term->dtype));
    size_t shape = tac_pb_begin(out, TENSOR_TYPE_SHAPE);
    for (int axis = 0; axis < term->shape.rank; axis++) {
        size_t dim = tac_pb_begin(out, SHAPE_DIM);
        if (tac_dim_is_fixed(term->shape.dims[axis]))
            tac_pb_put_int(out, DIM_VALUE, term->shape.dims[axis]);
        else
            tac_pb_put_string(out, DIM_NAME,
                              tac_draft_dim_name(term->draft, term->shape.dims[axis]));
        tac_pb_end(out, dim);
    }
    tac_pb_end(out, shape);
    tac_pb_end(out, tensor);
    tac_pb_end(out, type);
    if (term->doc)
        tac_pb_put_string(out, VALUE_DOC, term->doc);
    tac_pb_end(out, value);
}

static void put_values(tac_buffer *out, uint32_t tag, const onnx_terms *terms)
{
    for (size_t i = 0; i < terms->count; i++)
        put_value(out, tag, terms->items[i]);
}

static void put_scan(tac_buffer *out, const onnx_term *node, const char *name,
                     const onnx_scan *scan, tac_names *node_names)
{
    size_t attribute = tac_pb_begin(out, NODE_ATTRIBUTE);
    tac_pb_put_string(out, ATTRIBUTE_NAME, name);
    tac_pb_put_int(out, ATTRIBUTE_KIND, KIND_GRAPH);
    size_t graph = tac_pb_begin(out, ATTRIBUTE_GRAPH);
    tac_pb_put_string(out, GRAPH_NAME, name_of(node));
    for (const onnx_term *term = scan->first; term != node; term = term->next)
        if (term->live && term->role == ROLE_NODE && term->scope == scan)
            put_node(out, GRAPH_NODE, term, node_names);
    put_values(out, GRAPH_INPUT, &scan->states);
    put_values(out, GRAPH_INPUT, &scan->slices);
    put_values(out, GRAPH_OUTPUT, &scan->nexts);
    put_values(out, GRAPH_OUTPUT, &scan->stacked);
    tac_pb_end(out, graph);
    tac_pb_end(out, attribute);
}

static void put_opset(tac_buffer *out, uint32_t tag, const char *domain, int version)
{
    size_t begun = tac_pb_begin(out, tag);
    tac_pb_put_string(out, OPSET_DOMAIN, domain);
    tac_pb_put_int(out, OPSET_VERSION, version);
    tac_pb_end(out, begun);
}

void tac_draft_encode_function(onnx_draft *d, onnx_body *body, const char *name)
{
    if (!tac_draft_ok(d))
        return;
    settle_names(d, body);
    tac_names node_names = {0};
    tac_buffer *out = &d->functions;
    size_t begun = tac_pb_begin(out, MODEL_FUNCTION);
    tac_pb_put_string(out, FUNCTION_NAME, name);
    for (size_t i = 0; i < body->inputs.count; i++)
        tac_pb_put_string(out, FUNCTION_INPUT, name_of(body->inputs.items[i]));
    for (size_t i = 0; i < body->outputs.count; i++)
        tac_pb_put_string(out, FUNCTION_OUTPUT, name_of(body->outputs.items[i]));
    for (const onnx_term *term = body->first; term; term = term->next)
        if (term->live && !term->scope && (term->role == ROLE_NODE || term->role == ROLE_CONSTANT))
            put_node(out, FUNCTION_NODE, term, &node_names);
    put_opset(out, FUNCTION_OPSET, "", d->opset);
    tac_pb_put_string(out, FUNCTION_DOMAIN, ONNX_PLAN_DOMAIN);
    tac_pb_end(out, begun);
}

static void put_graph(onnx_draft *d, tac_buffer *out)
{
    onnx_body *body = &d->main;
    tac_names node_names = {0}, outputs = {0};
    for (size_t i = 0; i < body->outputs.count; i++)
        tac_draft_remember(d, &outputs, name_of(body->outputs.items[i]), body);
    size_t begun = tac_pb_begin(out, MODEL_GRAPH);
    tac_pb_put_string(out, GRAPH_NAME, d->is_plan ? "plan" : "graph");
    for (const onnx_term *term = body->first; term; term = term->next) {
        if (!term->name || term->scope)
            continue;
        if (term->role == ROLE_NODE)
            put_node(out, GRAPH_NODE, term, &node_names);
        if (term->role == ROLE_CONSTANT || term->data)
            put_tensor(out, GRAPH_INITIALIZER, term);
        if (term->role == ROLE_INPUT)
            put_value(out, GRAPH_INPUT, term);
        else if (d->is_plan && term->op && term->shape.rank >= 0 &&
                 !tac_names_get(&outputs, term->name))
            put_value(out, GRAPH_VALUE_INFO, term);
    }
    put_values(out, GRAPH_OUTPUT, &body->outputs);
    tac_pb_end(out, begun);
}

static void put_playback(onnx_draft *d, tac_buffer *out)
{
    const onnx_terms *inputs = &d->main.inputs;
    const char **names = (const char **)tac_draft_allocate(d, inputs->count, sizeof *names);
    for (size_t i = 0; names && i < inputs->count; i++)
        names[i] = name_of(inputs->items[i]);
    tac_metadata metadata = {0};
    if (!names || !tac_metadata_describe(&metadata, &d->pool, d->graph, names))
        tac_draft_fail(d, TAC_ERR_MEMORY, "out of memory.");
    for (size_t i = 0; i < metadata.count; i++) {
        size_t begun = tac_pb_begin(out, MODEL_METADATA);
        tac_pb_put_string(out, ENTRY_KEY, metadata.entries[i].key);
        tac_pb_put_string(out, ENTRY_VALUE, metadata.entries[i].value);
        tac_pb_end(out, begun);
    }
}

void tac_draft_encode_model(onnx_draft *d, tac_buffer *out)
{
    settle_names(d, &d->main);
    tac_pb_put_int(out, MODEL_IR_VERSION, d->opset < 26 ? IR_VERSION : IR_VERSION_FOR_OPSET_26);
    tac_pb_put_string(out, MODEL_PRODUCER, ONNX_OWN_PRODUCER);
    tac_pb_put_string(out, MODEL_PRODUCER_VERSION, tac_version());
    put_graph(d, out);
    put_opset(out, MODEL_OPSET, "", d->opset);
    if (d->functions.count)
        put_opset(out, MODEL_OPSET, ONNX_PLAN_DOMAIN, 1);
    put_playback(d, out);
    tac_buffer_append(out, d->functions.data, d->functions.count);
    if (out->failed || d->functions.failed)
        tac_draft_fail(d, TAC_ERR_MEMORY, "out of memory.");
}
