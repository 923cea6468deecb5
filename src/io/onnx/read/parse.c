/* Decodes a ModelProto into a document. */
#include "base/numbers.h"
#include "io/common/protobuf.h"
#include "io/onnx/read/document.h"

#include <inttypes.h>
#include <string.h>

typedef struct parser {
    onnx_document *document;
    tac_loader *loader;
    bool *damaged;
    int64_t opset;
    int depth;
} parser;

static onnx_graph *parse_graph(parser p, tac_bytes message);

bool tac_onnx_check_intact(onnx_document *document)
{
    if (document->damaged)
        tac_loader_fail(document->loader, TAC_ERR_FORMAT,
                        "the ONNX file is damaged or cut short: its protobuf does not decode.");
    return !tac_loader_failed(document->loader);
}

void tac_onnx_check_fields(onnx_document *document, tac_bytes message, uint32_t last_tag,
                           const char *what)
{
    tac_pb_field f = tac_pb_open(message, &document->damaged);
    while (document->ir_version > ONNX_NEWEST_IR && tac_pb_next(&f))
        if (f.tag > last_tag)
            tac_loader_fail(document->loader, TAC_ERR_UNSUPPORTED,
                            "IR version %" PRId64
                            " is newer than tactus, and gives %s field %" PRIu32
                            ", which could change the result. Save with IR version %d or lower.",
                            document->ir_version, what, f.tag, ONNX_NEWEST_IR);
}

/* Room for each field with this tag. */
static void *take_list(parser p, tac_bytes message, uint32_t tag, size_t size)
{
    size_t count = tac_pb_count(message, tag, p.damaged);
    if (count > ONNX_MAX_ITEMS)
        tac_loader_fail(p.loader, TAC_ERR_LIMIT,
                        "the file has a list of %zu nodes or names; the limit is %d.", count,
                        ONNX_MAX_ITEMS);
    return tac_onnx_check_intact(p.document) ? tac_loader_take(p.loader, count, size) : NULL;
}

static const char *text_of(parser p, const tac_pb_field *field)
{
    char *text = field->bytes.count ? tac_loader_take(p.loader, field->bytes.count + 1, 1) : NULL;
    return text ? memcpy(text, field->bytes.data, field->bytes.count) : "";
}

static const char *find_text(parser p, tac_bytes message, uint32_t tag)
{
    tac_pb_field field = tac_pb_find(message, tag, p.damaged);
    return text_of(p, &field);
}

static onnx_strings parse_strings(parser p, tac_bytes message, uint32_t tag)
{
    onnx_strings list = {.items = (const char **)take_list(p, message, tag, sizeof(char *))};
    for (tac_pb_field f = tac_pb_open(message, p.damaged); list.items && tac_pb_next(&f);)
        if (f.tag == tag)
            list.items[list.count++] = text_of(p, &f);
    return list;
}

static bool is_default_domain(const char *domain)
{
    return !domain[0] || strcmp(domain, "ai.onnx") == 0;
}

static const char *qualify(parser p, const char *domain, const char *name, const char *overload)
{
    if (is_default_domain(domain) && !overload[0])
        return name;
    tac_buffer text = {.allocator = p.loader->options.allocator};
    if (!is_default_domain(domain))
        tac_buffer_printf(&text, "%s.", domain);
    tac_buffer_printf(&text, "%s%s%s", name, overload[0] ? ":" : "", overload);
    if (text.failed)
        tac_loader_fail(p.loader, TAC_ERR_MEMORY, "out of memory.");
    const char *whole = text_of(p, &(tac_pb_field){.bytes = tac_buffer_bytes(&text)});
    tac_buffer_free(&text);
    return whole;
}

static void add_numbers(parser p, const tac_pb_field *field, onnx_attribute *a)
{
    tac_pool *pool = &p.loader->scratch;
    bool ints = field->tag == ATTRIBUTE_INTS;
    tac_pb_field item = tac_pb_items(field, ints ? TAC_PB_VARINT : TAC_PB_FIXED32);
    while (!tac_loader_failed(p.loader) && tac_pb_next_item(&item)) {
        void *longer = ints ? tac_pool_grow(pool, a->ints, a->int_count, sizeof *a->ints)
                            : tac_pool_grow(pool, a->floats, a->float_count, sizeof *a->floats);
        if (!longer) {
            tac_loader_fail(p.loader, TAC_ERR_MEMORY, "out of memory.");
        } else if (ints) {
            a->ints = longer;
            a->ints[a->int_count++] = (int64_t)item.number;
        } else {
            a->floats = longer;
            a->floats[a->float_count++] = tac_pb_float(&item);
        }
    }
}

static void parse_attribute_field(parser p, const tac_pb_field *f, onnx_attribute *a)
{
    switch (f->tag) {
    case ATTRIBUTE_NAME:
        a->name = text_of(p, f);
        break;
    case ATTRIBUTE_REFERENCE:
        a->reference = text_of(p, f);
        break;
    case ATTRIBUTE_KIND:
        a->kind = (onnx_kind)(f->number & 0xff);
        break;
    case ATTRIBUTE_FLOAT:
        a->number = tac_pb_float(f);
        break;
    case ATTRIBUTE_INT:
        a->integer = (int64_t)f->number;
        break;
    case ATTRIBUTE_STRING:
        a->text = text_of(p, f);
        break;
    case ATTRIBUTE_TENSOR:
        a->tensor = tac_loader_take(p.loader, 1, sizeof *a->tensor);
        if (a->tensor)
            a->tensor->message = f->bytes;
        break;
    case ATTRIBUTE_GRAPH:
        a->graph = parse_graph(p, f->bytes);
        break;
    case ATTRIBUTE_FLOATS:
    case ATTRIBUTE_INTS:
        add_numbers(p, f, a);
        break;
    default:
        break;
    }
}

/* The first IR version did not state it. */
static onnx_kind implied_kind(uint32_t tag)
{
    static const onnx_kind kinds[] = {
        [ATTRIBUTE_FLOAT] = KIND_FLOAT,   [ATTRIBUTE_INT] = KIND_INT,
        [ATTRIBUTE_STRING] = KIND_STRING, [ATTRIBUTE_TENSOR] = KIND_TENSOR,
        [ATTRIBUTE_GRAPH] = KIND_GRAPH,   [ATTRIBUTE_FLOATS] = KIND_FLOATS,
        [ATTRIBUTE_INTS] = KIND_INTS,     [ATTRIBUTE_STRINGS] = KIND_STRINGS};
    return tag < TAC_COUNT(kinds) ? kinds[tag] : KIND_UNSTATED;
}

static onnx_attribute parse_attribute(parser p, tac_bytes message, const char *owner)
{
    onnx_attribute a = {.name = "", .reference = "", .text = ""};
    for (tac_pb_field f = tac_pb_open(message, p.damaged); tac_pb_next(&f);) {
        a.kind = a.kind ? a.kind : implied_kind(f.tag);
        parse_attribute_field(p, &f, &a);
    }
    tac_onnx_check_fields(p.document, message, ATTRIBUTE_LAST, "an attribute");
    if (a.kind == KIND_STRINGS)
        a.strings = parse_strings(p, message, ATTRIBUTE_STRINGS);
    if (a.tensor)
        a.tensor->name = owner;
    return a;
}

static onnx_attributes parse_attributes(parser p, tac_bytes message, uint32_t tag,
                                        const char *owner)
{
    if (tac_pb_count(message, tag, p.damaged) > ONNX_MAX_ATTRIBUTES)
        tac_loader_fail(p.loader, TAC_ERR_LIMIT, "\"%s\" has over %d attributes, the limit.", owner,
                        ONNX_MAX_ATTRIBUTES);
    onnx_attributes list = {.items = take_list(p, message, tag, sizeof *list.items)};
    for (tac_pb_field f = tac_pb_open(message, p.damaged); list.items && tac_pb_next(&f);)
        if (f.tag == tag)
            list.items[list.count++] = parse_attribute(p, f.bytes, owner);
    return list;
}

static onnx_node parse_node(parser p, tac_bytes message)
{
    onnx_node node = {.name = find_text(p, message, NODE_NAME), .place = message.data};
    node.op = qualify(p, find_text(p, message, NODE_DOMAIN), find_text(p, message, NODE_OPERATOR),
                      find_text(p, message, NODE_OVERLOAD));
    if (strcmp(node.op, "Gather") == 0 &&
        strncmp(node.name, ONNX_OWN_MEASURE, strlen(ONNX_OWN_MEASURE)) == 0)
        node.op = ONNX_OWN_MEASURE;
    tac_onnx_check_fields(p.document, message, NODE_LAST, "a node");
    node.inputs = parse_strings(p, message, NODE_INPUT);
    node.outputs = parse_strings(p, message, NODE_OUTPUT);
    for (size_t i = 0; !node.name[0] && i < node.outputs.count; i++)
        node.name = node.outputs.items[i];
    node.attributes = parse_attributes(p, message, NODE_ATTRIBUTE, node.name);
    return node;
}

/* Starts a graph, or a function's body, from its nodes. */
static onnx_graph *parse_body(parser p, tac_bytes message, uint32_t node_tag)
{
    if (++p.depth > ONNX_MAX_NESTING)
        tac_loader_fail(p.loader, TAC_ERR_LIMIT, "its graphs nest over %d deep, the limit.",
                        ONNX_MAX_NESTING);
    onnx_node *nodes = take_list(p, message, node_tag, sizeof *nodes);
    onnx_graph *graph = nodes ? tac_loader_take(p.loader, 1, sizeof *graph) : NULL;
    if (!graph)
        return NULL;
    *graph = (onnx_graph){.nodes = nodes, .opset = p.opset, .next = p.document->graphs};
    p.document->graphs = graph;
    for (tac_pb_field f = tac_pb_open(message, p.damaged); tac_pb_next(&f);)
        if (f.tag == node_tag && tac_onnx_check_intact(p.document))
            nodes[graph->node_count++] = parse_node(p, f.bytes);
    return graph;
}

static onnx_graph *parse_graph(parser p, tac_bytes message)
{
    onnx_graph *graph = parse_body(p, message, GRAPH_NODE);
    if (!graph)
        return NULL;
    tac_onnx_check_fields(p.document, message, GRAPH_LAST, "a graph");
    graph->initializers = take_list(p, message, GRAPH_INITIALIZER, sizeof(onnx_tensor));
    graph->inputs.items = (const char **)take_list(p, message, GRAPH_INPUT, sizeof(char *));
    graph->input_types = take_list(p, message, GRAPH_INPUT, sizeof(tac_bytes));
    graph->outputs.items = (const char **)take_list(p, message, GRAPH_OUTPUT, sizeof(char *));
    graph->output_types = take_list(p, message, GRAPH_OUTPUT, sizeof(tac_bytes));

    tac_pb_field f = tac_pb_open(message, p.damaged);
    while (tac_onnx_check_intact(p.document) && tac_pb_next(&f)) {
        if (f.tag == GRAPH_INITIALIZER) {
            graph->initializers[graph->initializer_count++] =
                (onnx_tensor){.name = find_text(p, f.bytes, TENSOR_NAME), .message = f.bytes};
        } else if (f.tag == GRAPH_INPUT) {
            graph->input_types[graph->inputs.count] =
                tac_pb_find(f.bytes, VALUE_TYPE, p.damaged).bytes;
            graph->inputs.items[graph->inputs.count++] = find_text(p, f.bytes, VALUE_NAME);
        } else if (f.tag == GRAPH_OUTPUT) {
            graph->output_types[graph->outputs.count] =
                tac_pb_find(f.bytes, VALUE_TYPE, p.damaged).bytes;
            graph->outputs.items[graph->outputs.count++] = find_text(p, f.bytes, VALUE_NAME);
        } else if (f.tag == GRAPH_SPARSE_INITIALIZER) {
            tac_loader_fail(p.loader, TAC_ERR_UNSUPPORTED,
                            "it has sparse weights, which are not supported. Save them dense.");
        }
    }
    return tac_onnx_check_intact(p.document) && tac_onnx_order(p.loader, graph) ? graph : NULL;
}

/* The highest version of the default domain, or `p.opset` if the message gives none. It notes that
 * of ONNX Runtime's in the document. */
static int64_t parse_opset(parser p, tac_bytes message, uint32_t tag)
{
    int64_t highest = 0;
    for (tac_pb_field f = tac_pb_open(message, p.damaged); tac_pb_next(&f);) {
        if (f.tag != tag)
            continue;
        const char *domain = find_text(p, f.bytes, OPSET_DOMAIN);
        int64_t version = (int64_t)tac_pb_find(f.bytes, OPSET_VERSION, p.damaged).number;
        if (is_default_domain(domain))
            highest = tac_max64(highest, version);
        else if (strcmp(domain, ONNX_ORT_DOMAIN) == 0)
            p.document->ort_opset = tac_max64(p.document->ort_opset, version);
    }
    return highest ? highest : p.opset;
}

static void parse_function(parser p, tac_bytes message)
{
    p.opset = parse_opset(p, message, FUNCTION_OPSET);
    const char *op =
        qualify(p, find_text(p, message, FUNCTION_DOMAIN), find_text(p, message, FUNCTION_NAME),
                find_text(p, message, FUNCTION_OVERLOAD));
    onnx_graph *body = parse_body(p, message, FUNCTION_NODE);
    if (!body)
        return;
    tac_onnx_check_fields(p.document, message, FUNCTION_LAST, "a function");
    body->parameters = parse_strings(p, message, FUNCTION_ATTRIBUTE);
    body->inputs = parse_strings(p, message, FUNCTION_INPUT);
    body->outputs = parse_strings(p, message, FUNCTION_OUTPUT);
    body->defaults = parse_attributes(p, message, FUNCTION_DEFAULT, op);
    if (tac_onnx_check_intact(p.document) && tac_onnx_order(p.loader, body) &&
        !tac_names_set(&p.document->functions, &p.loader->scratch, op, body))
        tac_loader_fail(p.loader, TAC_ERR_MEMORY, "out of memory.");
}

bool tac_onnx_parse(onnx_document *document)
{
    parser p = {.document = document, .loader = document->loader, .damaged = &document->damaged};
    tac_bytes model = p.loader->source.bytes;
    tac_pb_field graph = tac_pb_find(model, MODEL_GRAPH, p.damaged);
    bool has_opset = tac_pb_count(model, MODEL_OPSET, p.damaged) > 0;
    if (tac_onnx_check_intact(document) && (!graph.tag || !has_opset))
        tac_loader_fail(p.loader, TAC_ERR_FORMAT,
                        "the file has no %s, so it is cut short or is not an ONNX model.",
                        graph.tag ? "opset" : "graph");
    if (tac_pb_count(model, MODEL_GRAPH, p.damaged) > 1)
        tac_loader_fail(p.loader, TAC_ERR_FORMAT,
                        "the file has more than one graph, as if two models had been joined.");
    document->ir_version = (int64_t)tac_pb_find(model, MODEL_IR_VERSION, p.damaged).number;
    tac_onnx_check_fields(document, model, MODEL_LAST, "the model");

    p.opset = parse_opset(p, model, MODEL_OPSET);
    for (tac_pb_field f = tac_pb_open(model, p.damaged); tac_pb_next(&f);)
        if (f.tag == MODEL_FUNCTION && tac_onnx_check_intact(document))
            parse_function(p, f.bytes);
    document->main = parse_graph(p, graph.bytes);
    return tac_onnx_check_intact(document);
}
