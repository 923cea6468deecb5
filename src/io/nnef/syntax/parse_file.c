/* Tokens into declarations: the header, fragments, the graph, and the entries of graph.quant. */
#include "io/nnef/syntax/parse.h"
#include "io/nnef/syntax/parser.h"

#include <string.h>

static nnef_type *new_type(nnef_parser *p, nnef_kind kind)
{
    nnef_type *type = NULL;
    if (tac_nnef_count_terms(p->doc, p->lexer.place, 1))
        type = tac_nnef_allocate(p->doc, 1, sizeof *type);
    if (!type)
        type = &p->doc->placeholder_type;
    type->kind = kind;
    return type;
}

static nnef_type *parse_type(nnef_parser *p)
{
    nnef_type *type = new_type(p, tac_nnef_parse_base(p));
    if (!tac_nnef_descend(p->doc, p->lexer.place))
        return type;
    if (type->kind == NNEF_NONE && nnef_accept(p, "tensor")) {
        type->kind = NNEF_TENSOR;
        tac_nnef_expect(p, "<");
        type->element = tac_nnef_parse_base(p);
        if (nnef_at(p, ">=")) { /* As in `b: tensor<scalar>= 0.0`: the `=` is a token of its own. */
            p->lexer.cursor--;
            p->lexer.cursor_place.column--;
            tac_nnef_advance(&p->lexer);
        } else {
            tac_nnef_expect(p, ">");
        }
    } else if (type->kind == NNEF_NONE && nnef_accept(p, "(")) {
        type->kind = NNEF_TUPLE;
        nnef_type *last = type->items = parse_type(p);
        while (nnef_accept(p, ","))
            last = last->next = parse_type(p);
        tac_nnef_expect(p, ")");
    } else if (type->kind == NNEF_NONE) {
        tac_nnef_unexpected(p, "a type");
    }
    while (nnef_accept(p, "[")) {
        nnef_type *array = new_type(p, NNEF_ARRAY);
        array->items = type;
        type = array;
        tac_nnef_expect(p, "]");
    }
    nnef_ascend(p->doc);
    return type;
}

static nnef_parameter *parse_parameter(nnef_parser *p, bool needs_type)
{
    nnef_parameter *parameter = tac_nnef_allocate(p->doc, 1, sizeof *parameter);
    if (!parameter)
        return NULL;
    parameter->name = tac_nnef_parse_name(p);
    if (needs_type || nnef_at(p, ":")) {
        tac_nnef_expect(p, ":");
        parameter->type = parse_type(p);
    } else {
        parameter->type = new_type(p, NNEF_TENSOR);
        parameter->type->element = NNEF_SCALAR;
    }
    if (nnef_accept(p, "="))
        parameter->default_value = tac_nnef_parse_expression(p);
    return parameter;
}

static uint32_t parse_parameters(nnef_parser *p, nnef_parameter **list, bool need_types)
{
    uint32_t count = 0;
    do {
        if (++count > NNEF_MAX_PARAMETERS)
            tac_nnef_fail(p->doc, p->lexer.place, TAC_ERR_LIMIT,
                          "a fragment has at most %d parameters and as many results. Pass an array",
                          NNEF_MAX_PARAMETERS);
        *list = parse_parameter(p, need_types);
        if (*list)
            list = &(*list)->next;
    } while (nnef_accept(p, ","));
    return count;
}

static nnef_term *parse_name_term(nnef_parser *p)
{
    nnef_term *term = tac_nnef_new_term(p, NNEF_FORM_NAME);
    term->symbol = tac_nnef_parse_name(p);
    return term;
}

static nnef_term *parse_target(nnef_parser *p)
{
    if ((!nnef_at(p, "[") && !nnef_at(p, "(")) || !tac_nnef_descend(p->doc, p->lexer.place))
        return parse_name_term(p);
    nnef_term *term = tac_nnef_parse_brackets(p, parse_target);
    nnef_ascend(p->doc);
    return term;
}

static nnef_term *parse_list(nnef_parser *p, nnef_form form, nnef_item_parser *item)
{
    nnef_term *list = tac_nnef_new_term(p, form);
    do
        tac_nnef_append(list, item(p));
    while (nnef_accept(p, ","));
    return list;
}

static nnef_term *parse_block(nnef_parser *p)
{
    nnef_term *block = tac_nnef_new_term(p, NNEF_FORM_ARRAY);
    tac_nnef_expect(p, "{");
    do {
        nnef_term *statement = tac_nnef_new_term(p, NNEF_FORM_STATEMENT);
        nnef_term *targets = parse_list(p, NNEF_FORM_TUPLE, parse_target);
        tac_nnef_append(statement, targets->count == 1 ? targets->operands : targets);
        tac_nnef_expect(p, "=");
        tac_nnef_append(statement, tac_nnef_parse_expression(p));
        tac_nnef_expect(p, ";");
        tac_nnef_append(block, statement);
    } while (nnef_ok(p->doc) && p->lexer.token != NNEF_TOKEN_END && !nnef_at(p, "}"));
    tac_nnef_expect(p, "}");
    return block;
}

static void parse_fragment(nnef_parser *p)
{
    if (!p->fragments)
        nnef_error(p->doc, p->lexer.place,
                   "a fragment needs the line \"extension KHR_enable_fragment_definitions;\"");
    tac_nnef_expect(p, "fragment");
    nnef_fragment *fragment = tac_nnef_allocate(p->doc, 1, sizeof *fragment);
    if (!fragment)
        return;
    nnef_place place = p->lexer.place;
    fragment->name = tac_nnef_parse_name(p);
    if (nnef_ok(p->doc) && fragment->name->fragment)
        nnef_error(p->doc, place, "the fragment %s is declared twice", fragment->name->text);
    fragment->name->fragment = fragment;

    if (nnef_accept(p, "<")) {
        tac_nnef_expect(p, "?");
        if (nnef_accept(p, "="))
            fragment->default_generic = tac_nnef_parse_base(p);
        tac_nnef_expect(p, ">");
    }
    p->in_fragment = true;
    tac_nnef_expect(p, "(");
    fragment->parameter_count = parse_parameters(p, &fragment->parameters, true);
    tac_nnef_expect(p, ")");
    tac_nnef_expect(p, "->");
    tac_nnef_expect(p, "(");
    fragment->result_count = parse_parameters(p, &fragment->results, true);
    tac_nnef_expect(p, ")");
    if (!nnef_accept(p, ";"))
        fragment->body = parse_block(p);
    p->in_fragment = false;
}

static void parse_version(nnef_parser *p)
{
    tac_nnef_expect(p, "version");
    nnef_value version = p->lexer.literal;
    if (p->lexer.token != NNEF_TOKEN_LITERAL || version.kind != NNEF_SCALAR)
        tac_nnef_unexpected(p, "a version such as 1.0");
    else if (version.scalar < 1 || version.scalar >= 2)
        tac_nnef_fail(p->doc, p->lexer.place, TAC_ERR_UNSUPPORTED,
                      "this is NNEF %.1f, and tactus reads NNEF 1.0", version.scalar);
    tac_nnef_advance(&p->lexer);
    tac_nnef_expect(p, ";");
}

/* The standard puts spaces between the names, and Khronos's tools commas. */
static void parse_extensions(nnef_parser *p)
{
    do {
        nnef_place place = p->lexer.place;
        const nnef_symbol *name = tac_nnef_parse_name(p);
        if (nnef_is(name, "KHR_enable_fragment_definitions"))
            p->fragments = true;
        else if (nnef_is(name, "KHR_enable_operator_expressions"))
            p->expressions = true;
        else
            tac_nnef_fail(p->doc, place, TAC_ERR_UNSUPPORTED,
                          "tactus does not know the extension %s", name->text);
    } while (nnef_accept(p, ",") || p->lexer.token == NNEF_TOKEN_NAME);
    tac_nnef_expect(p, ";");
}

static nnef_term *parse_ports(nnef_parser *p)
{
    tac_nnef_expect(p, "(");
    nnef_term *names = nnef_at(p, ")") ? tac_nnef_new_term(p, NNEF_FORM_ARRAY)
                                       : parse_list(p, NNEF_FORM_ARRAY, parse_name_term);
    tac_nnef_expect(p, ")");
    return names;
}

nnef_graph tac_nnef_parse_graph(nnef_document *doc, const char *text, size_t length)
{
    nnef_parser p = {.doc = doc, .lexer = tac_nnef_lex(doc, NNEF_GRAPH_FILE, text, length)};
    parse_version(&p);
    while (nnef_accept(&p, "extension"))
        parse_extensions(&p);
    while (nnef_at(&p, "fragment"))
        parse_fragment(&p);

    nnef_graph graph;
    tac_nnef_expect(&p, "graph");
    tac_nnef_parse_name(&p);
    graph.inputs = parse_ports(&p);
    tac_nnef_expect(&p, "->");
    graph.outputs = parse_ports(&p);
    graph.body = parse_block(&p);
    if (p.lexer.token != NNEF_TOKEN_END)
        tac_nnef_unexpected(&p, "the end of the file");
    return graph;
}

void tac_nnef_parse_quantization(nnef_document *doc, const char *text, size_t length)
{
    nnef_parser p = {.doc = doc, .lexer = tac_nnef_lex(doc, NNEF_QUANT_FILE, text, length)};
    while (p.lexer.token != NNEF_TOKEN_END) {
        if (p.lexer.token != NNEF_TOKEN_LITERAL || p.lexer.literal.kind != NNEF_STRING) {
            tac_nnef_unexpected(&p, "a tensor's name in quotes");
            return;
        }
        nnef_symbol *name = tac_nnef_symbol(doc, p.lexer.literal.text, p.lexer.literal.count);
        if (!name)
            return;
        if (name->quantization)
            nnef_error(doc, p.lexer.place, "\"%s\" has two entries", name->text);
        tac_nnef_advance(&p.lexer);
        tac_nnef_expect(&p, ":");
        name->quantization = tac_nnef_parse_expression(&p);
        if (name->quantization->form != NNEF_FORM_CALL)
            nnef_error(doc, name->quantization->place, "expected a quantising operation");
        tac_nnef_expect(&p, ";");
    }
}

void tac_nnef_parse_signature(nnef_document *doc, const char *text, nnef_fragment *fragment)
{
    nnef_parser p = {.doc = doc, .lexer = tac_nnef_lex(doc, NNEF_GRAPH_FILE, text, strlen(text))};
    fragment->parameter_count = parse_parameters(&p, &fragment->parameters, false);
}
