/* Reads an NNEF model: parses its text, then runs the graph's statements against the builder. */
#include "io/nnef/read/reader.h"

#include "io/formats.h"
#include "io/nnef/metadata.h"
#include "io/nnef/read/ops/operations.h"
#include "io/nnef/syntax/parse.h"
#include "io/nnef/tensor_file.h"

/* Whether the statement is `name = operation(...);`. */
static bool assigns_call(const nnef_term *statement, const char *operation)
{
    const nnef_term *value = statement->last;
    return statement->operands->form == NNEF_FORM_NAME && value->form == NNEF_FORM_CALL &&
           nnef_is(value->symbol, operation);
}

/* Only a variable's entry in graph.quant can decode anything, and only by a standard operation.
 * The standard makes every other entry a hint. */
static bool prepare_quantizer(nnef_reader *r, const nnef_term *statement, nnef_call *quantizer)
{
    const nnef_term *entry =
        assigns_call(statement, "variable") ? statement->operands->symbol->quantization : NULL;
    const nnef_operation *operation = entry ? tac_nnef_find_standard(entry->symbol) : NULL;
    if (!operation)
        return false;
    r->nested_tensors = true;
    bool prepared = tac_nnef_prepare_call(r, entry, nnef_scalar(0), quantizer);
    r->nested_tensors = false;
    return prepared;
}

static void execute_in_graph(nnef_reader *r, const nnef_term *statement)
{
    const nnef_term *first = statement->operands;
    while (first->operands)
        first = first->operands;
    r->statement = statement;
    tac_graph_set_label(r->graph, first->symbol ? first->symbol->text : NULL);
    nnef_call quantizer;
    r->quantizer = prepare_quantizer(r, statement, &quantizer) ? &quantizer : NULL;
    tac_nnef_execute(r, statement);
    r->quantizer = NULL;
}

/* The header gives the order of the inputs, wherever their statements stand. */
static void declare_inputs(nnef_reader *r, const nnef_graph *graph)
{
    for (const nnef_term *s = graph->body->operands; s; s = s->next)
        if (assigns_call(s, "external") && !s->operands->symbol->external)
            s->operands->symbol->external = s;

    for (const nnef_term *input = graph->inputs->operands; input; input = input->next) {
        const nnef_symbol *name = input->symbol;
        if (name->external)
            execute_in_graph(r, name->external);
        else
            nnef_error(r->doc, input->place, "the input %s needs a line \"%s = external(...);\"",
                       name->text, name->text);
    }
}

static void declare_outputs(nnef_reader *r, const nnef_graph *graph)
{
    const nnef_type any_tensor = {.kind = NNEF_TENSOR};
    for (const nnef_term *output = graph->outputs->operands; output; output = output->next) {
        nnef_value value = tac_nnef_evaluate(r, output);
        if (tac_nnef_coerce(r, output->place, &any_tensor, &r->generic, &value))
            tac_output(output->symbol->text,
                       tac_cast(value.tensor, tac_argument_type(tac_dtype_of(value.tensor))));
        else
            nnef_error(r->doc, output->place, "the output %s is of type %s, and must be a tensor",
                       output->symbol->text, tac_nnef_type_name(value));
    }
}

/* NNEF has one type of scalar, so the widest variable decides for the whole graph. */
static tac_dtype scalar_type(nnef_reader *r, const nnef_graph *graph)
{
    for (const nnef_term *s = graph->body->operands; s; s = s->next) {
        if (!assigns_call(s, "variable"))
            continue;
        for (const nnef_term *argument = s->last->operands; argument; argument = argument->next) {
            if (argument->form != NNEF_FORM_LITERAL || argument->literal.kind != NNEF_STRING)
                continue;
            const nnef_symbol *label = tac_nnef_open_label(r, argument->literal.text);
            if (label && tac_nnef_holds_doubles(label->file))
                return TAC_F64;
        }
    }
    return TAC_F32;
}

static void build(nnef_reader *r, const nnef_graph *graph)
{
    r->scalar = scalar_type(r, graph);
    declare_inputs(r, graph);
    for (const nnef_term *s = graph->body->operands; s && nnef_ok(r->doc); s = s->next) {
        const nnef_symbol *name = s->operands->symbol;
        if (!name || name->external != s)
            execute_in_graph(r, s);
        else if (!tac_nnef_lookup(r, name))
            nnef_error(r->doc, s->place, "%s is external, so list it among the graph's inputs",
                       name->text);
    }
    declare_outputs(r, graph);
}

static void read_files(nnef_reader *r)
{
    tac_bytes text = r->container.graph;
    nnef_graph graph = tac_nnef_parse_graph(r->doc, (const char *)text.data, text.count);
    if (nnef_ok(r->doc) && tac_nnef_find_file(&r->container, NNEF_QUANT_FILE, &text) && text.count)
        tac_nnef_parse_quantization(r->doc, (const char *)text.data, text.count);
    if (nnef_ok(r->doc))
        build(r, &graph);
    if (nnef_ok(r->doc))
        tac_nnef_read_metadata(r->doc->loader, r->container.graph);
}

tac_status tac_nnef_read(tac_loader *loader)
{
    nnef_document doc = tac_nnef_new_document(loader);
    nnef_reader r = {.doc = &doc, .graph = loader->model->graph};
    if (tac_nnef_open_container(loader, &r.container))
        read_files(&r);
    tac_nnef_free_document(&doc);
    return tac_graph_error(r.graph, NULL);
}
