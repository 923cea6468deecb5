/* Reads an NNEF model: parses its text, then runs the graph's statements against the builder. */
#include "io/nnef/read/reader.h"

#include "io/formats.h"
#include "io/nnef/metadata.h"

void tac_nnef_fail(nnef_reader *r, nnef_place place, tac_status status, const char *format, ...)
{
    tac_error error;
    va_list values;
    va_start(values, format);
    tac_error_vset(&error, status, format, values);
    va_end(values);
    tac_loader_fail(r->loader, status, "%s, line %u, column %u: %s.", place.file, place.line,
                    place.column, error.message);
}

void *tac_nnef_take(nnef_reader *r, size_t count, size_t size)
{
    return nnef_ok(r) ? tac_loader_take(r->loader, count, size) : NULL;
}

nnef_symbol *tac_nnef_symbol(nnef_reader *r, const char *text, size_t length)
{
    r->spelling.count = 0;
    tac_buffer_append(&r->spelling, text, length);
    tac_buffer_append(&r->spelling, "", 1);
    if (!r->spelling.failed) {
        const char *spelling = (const char *)r->spelling.data;
        nnef_symbol *symbol = tac_names_get(&r->symbols, spelling);
        if (symbol)
            return symbol;

        tac_pool *pool = &r->loader->scratch;
        nnef_symbol fresh = {.text = tac_pool_string(pool, spelling)};
        symbol = tac_pool_copy(pool, &fresh, 1, sizeof fresh);
        if (symbol && fresh.text && tac_names_set(&r->symbols, pool, fresh.text, symbol))
            return symbol;
    }
    tac_loader_fail(r->loader, TAC_ERR_MEMORY, "out of memory.");
    return NULL;
}

bool tac_nnef_spend(nnef_reader *r, nnef_place place, uint64_t terms)
{
    if (terms > NNEF_MAX_TERMS - r->terms)
        tac_nnef_fail(r, place, TAC_ERR_LIMIT,
                      "the graph expands to more than %d terms and array items. Keep large "
                      "constants in variables",
                      NNEF_MAX_TERMS);
    else
        r->terms += terms;
    return nnef_ok(r);
}

bool tac_nnef_descend(nnef_reader *r, nnef_place place)
{
    if (r->depth == NNEF_MAX_DEPTH)
        tac_nnef_fail(r, place, TAC_ERR_LIMIT,
                      "expressions and calls nest more than %d deep. Check that each recursive "
                      "fragment comes to an end",
                      NNEF_MAX_DEPTH);
    if (!nnef_ok(r))
        return false;
    r->depth++;
    return true;
}

static void execute_in_graph(nnef_reader *r, const nnef_term *statement)
{
    const nnef_term *first = statement->operands;
    while (first->operands)
        first = first->operands;
    r->statement = statement;
    tac_graph_set_label(r->graph, first->symbol ? first->symbol->text : NULL);
    tac_nnef_execute(r, statement);
}

static bool is_external(const nnef_term *statement)
{
    const nnef_term *value = statement->last;
    return statement->operands->form == NNEF_FORM_NAME && value->form == NNEF_FORM_CALL &&
           nnef_is(value->symbol, "external");
}

/* The header gives the order of the inputs, wherever their statements stand. */
static void declare_inputs(nnef_reader *r, const nnef_graph *graph)
{
    for (const nnef_term *s = graph->body->operands; s; s = s->next)
        if (is_external(s) && !s->operands->symbol->external)
            s->operands->symbol->external = s;

    for (const nnef_term *input = graph->inputs->operands; input; input = input->next) {
        const nnef_symbol *name = input->symbol;
        if (name->external)
            execute_in_graph(r, name->external);
        else
            nnef_mistake(r, input->place, "the input %s needs a line \"%s = external(...);\"",
                         name->text, name->text);
    }
}

static void declare_outputs(nnef_reader *r, const nnef_graph *graph)
{
    const nnef_type any_tensor = {.kind = NNEF_TENSOR};
    for (const nnef_term *output = graph->outputs->operands; output; output = output->next) {
        nnef_value value = tac_nnef_evaluate(r, output);
        if (tac_nnef_conform(r, output->place, &any_tensor, &r->generic, &value))
            tac_output(output->symbol->text, value.tensor);
        else
            nnef_mistake(r, output->place, "the output %s is of type %s, and must be a tensor",
                         output->symbol->text, tac_nnef_type_name(value));
    }
}

static void build(nnef_reader *r, const nnef_graph *graph)
{
    declare_inputs(r, graph);
    for (const nnef_term *s = graph->body->operands; s && nnef_ok(r); s = s->next) {
        const nnef_symbol *name = s->operands->symbol;
        if (!name || name->external != s)
            execute_in_graph(r, s);
        else if (!tac_nnef_lookup(r, name))
            nnef_mistake(r, s->place, "%s is external, so list it among the graph's inputs",
                         name->text);
    }
    declare_outputs(r, graph);
}

static void read_files(nnef_reader *r)
{
    tac_bytes text = r->container.graph;
    nnef_graph graph = tac_nnef_parse_graph(r, (const char *)text.data, text.count);
    if (nnef_ok(r) && tac_nnef_find_file(&r->container, NNEF_QUANT_FILE, &text) && text.count)
        tac_nnef_parse_quantization(r, (const char *)text.data, text.count);
    if (nnef_ok(r))
        build(r, &graph);
    if (nnef_ok(r))
        tac_nnef_read_metadata(r->loader, r->container.graph);
}

tac_status tac_nnef_read(tac_loader *loader)
{
    nnef_reader r = {.loader = loader,
                     .graph = loader->model->graph,
                     .spelling.allocator = loader->options.allocator,
                     .spare_symbol.text = ""};
    if (tac_nnef_open_container(loader, &r.container))
        read_files(&r);
    tac_buffer_free(&r.spelling);
    return tac_graph_error(r.graph, NULL);
}
