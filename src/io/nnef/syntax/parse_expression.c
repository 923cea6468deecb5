/* Tokens into terms: what stands to the right of `=`. */
#include "io/nnef/syntax/parser.h"

/* Binary operators, loosest first. Each level groups from the left, as in Khronos's parser. */
static const char *const levels[][7] = {
    {"in"}, {"&&", "||"}, {"<", "<=", ">", ">=", "==", "!="}, {"+", "-"}, {"*", "/"}, {"^"}};
enum { POWER_LEVEL = TAC_COUNT(levels) - 1 };

/* A term of the compositional syntax that begins at the current token, which it takes. */
static nnef_term *operator_term(nnef_parser *p, nnef_form form, nnef_term *first)
{
    if (!p->expressions)
        nnef_error(p->doc, p->lexer.place,
                   "'%s' here needs the line \"extension KHR_enable_operator_expressions;\"",
                   p->lexer.symbol->text);
    nnef_term *term = tac_nnef_new_term(p, form);
    term->symbol = p->lexer.symbol;
    tac_nnef_advance(&p->lexer);
    if (first)
        tac_nnef_append(term, first);
    return term;
}

static nnef_parser one_ahead(const nnef_parser *p)
{
    nnef_parser ahead = *p;
    tac_nnef_advance(&ahead.lexer);
    return ahead;
}

static bool next_is(const nnef_parser *p, const char *text)
{
    nnef_parser ahead = one_ahead(p);
    return nnef_at(&ahead, text);
}

/* Tells `f<scalar>(x)` from `a < scalar(b)`, at the `<`. */
static nnef_kind parse_generic(nnef_parser *p)
{
    if (!nnef_at(p, "<"))
        return NNEF_NONE;
    nnef_parser ahead = one_ahead(p);
    nnef_kind kind = tac_nnef_parse_base(&ahead);
    if (kind == NNEF_NONE || !nnef_accept(&ahead, ">"))
        return NNEF_NONE;
    *p = ahead;
    return kind;
}

static nnef_term *parse_argument(nnef_parser *p)
{
    nnef_symbol *label = NULL;
    if (p->lexer.token == NNEF_TOKEN_NAME && next_is(p, "=")) {
        label = tac_nnef_parse_name(p);
        tac_nnef_expect(p, "=");
    }
    nnef_term *argument = tac_nnef_parse_expression(p);
    argument->label = label;
    return argument;
}

/* A variable is built before its update is reached, and must know by then that it is a state. */
static void note_update(const nnef_term *call)
{
    for (const nnef_term *argument = call->operands; argument; argument = argument->next) {
        bool first =
            argument->label ? nnef_is(argument->label, "variable") : argument == call->operands;
        if (first && argument->form == NNEF_FORM_NAME)
            argument->symbol->updated = true;
    }
}

static nnef_term *parse_name_or_call(nnef_parser *p)
{
    nnef_term *term = tac_nnef_new_term(p, NNEF_FORM_NAME);
    nnef_symbol *name = term->symbol = tac_nnef_parse_name(p);
    term->generic = parse_generic(p);
    if (term->generic == NNEF_NONE && !nnef_at(p, "("))
        return term;

    term->form = NNEF_FORM_CALL;
    if (p->in_fragment &&
        (nnef_is(name, "external") || nnef_is(name, "variable") || nnef_is(name, "update")))
        nnef_error(p->doc, term->place, "%s belongs in the graph, not in a fragment", name->text);
    tac_nnef_expect(p, "(");
    do
        tac_nnef_append(term, parse_argument(p));
    while (nnef_accept(p, ","));
    if (!nnef_accept(p, ")"))
        tac_nnef_unexpected(p, "',' or ')'");
    if (nnef_ok(p->doc) && nnef_is(name, "update"))
        note_update(term);
    return term;
}

static nnef_term *parse_operators(nnef_parser *p, size_t level);

static nnef_term *parse_comprehension(nnef_parser *p)
{
    tac_nnef_expect(p, "[");
    nnef_term *sequences = tac_nnef_new_term(p, NNEF_FORM_ARRAY);
    nnef_term *term = operator_term(p, NNEF_FORM_COMPREHENSION, sequences);
    do {
        nnef_symbol *name = tac_nnef_parse_name(p);
        tac_nnef_expect(p, "in");
        tac_nnef_append(sequences, parse_operators(p, 0));
        sequences->last->label = name;
    } while (nnef_accept(p, ","));

    nnef_term *always = tac_nnef_new_term(p, NNEF_FORM_LITERAL);
    always->literal = nnef_logical(true);
    tac_nnef_append(term, nnef_accept(p, "if") ? tac_nnef_parse_expression(p) : always);
    tac_nnef_expect(p, "yield");
    tac_nnef_append(term, tac_nnef_parse_expression(p));
    tac_nnef_expect(p, "]");
    return term;
}

nnef_term *tac_nnef_parse_brackets(nnef_parser *p, nnef_item_parser *item)
{
    bool array = nnef_at(p, "[");
    nnef_term *term = tac_nnef_new_term(p, array ? NNEF_FORM_ARRAY : NNEF_FORM_TUPLE);
    tac_nnef_advance(&p->lexer);
    if (array && nnef_accept(p, "]"))
        return term;
    do
        tac_nnef_append(term, item(p));
    while (nnef_accept(p, ","));
    if (!nnef_accept(p, array ? "]" : ")"))
        tac_nnef_unexpected(p, array ? "',' or ']'" : "',' or ')'");
    return !array && term->count == 1 ? term->operands : term;
}

static bool at_any(const nnef_parser *p, const char *const *texts)
{
    for (; *texts; texts++)
        if (nnef_at(p, *texts))
            return true;
    return false;
}

static nnef_term *parse_primary(nnef_parser *p)
{
    static const char *const builtins[] = {"length_of", "range_of", "integer", "scalar",
                                           "logical",   "string",   NULL};
    if (p->lexer.token == NNEF_TOKEN_NAME)
        return parse_name_or_call(p);
    if (nnef_at(p, "[") && next_is(p, "for"))
        return parse_comprehension(p);
    if (nnef_at(p, "[") || nnef_at(p, "("))
        return tac_nnef_parse_brackets(p, tac_nnef_parse_expression);
    if (at_any(p, builtins)) {
        nnef_term *term = operator_term(p, NNEF_FORM_BUILTIN, NULL);
        tac_nnef_expect(p, "(");
        tac_nnef_append(term, tac_nnef_parse_expression(p));
        tac_nnef_expect(p, ")");
        return term;
    }

    nnef_term *term = tac_nnef_new_term(p, NNEF_FORM_LITERAL);
    term->literal = p->lexer.literal;
    if (nnef_at(p, "shape_of"))
        nnef_error(p->doc, term->place, "shape_of is deprecated. Write the shape out");
    else if (p->lexer.token != NNEF_TOKEN_LITERAL)
        tac_nnef_unexpected(p, "a value");
    tac_nnef_advance(&p->lexer);
    return term;
}

static nnef_term *parse_bound(nnef_parser *p, const char *follower)
{
    return nnef_at(p, follower) ? tac_nnef_new_term(p, NNEF_FORM_LITERAL)
                                : tac_nnef_parse_expression(p);
}

static nnef_term *parse_subscripts(nnef_parser *p)
{
    nnef_term *term = parse_primary(p);
    while (nnef_at(p, "[")) {
        term = operator_term(p, NNEF_FORM_INDEX, term);
        tac_nnef_append(term, parse_bound(p, ":"));
        if (nnef_accept(p, ":")) {
            term->form = NNEF_FORM_RANGE;
            tac_nnef_append(term, parse_bound(p, "]"));
        }
        tac_nnef_expect(p, "]");
    }
    return term;
}

/* A sign binds as in mathematics: -a ^ b is -(a ^ b), and -a + b is (-a) + b. */
static nnef_term *parse_unary(nnef_parser *p)
{
    static const char *const signs[] = {"-", "+", "!", NULL};
    if (!at_any(p, signs))
        return parse_subscripts(p);

    bool expressions = p->expressions;
    p->expressions |= one_ahead(p).lexer.token == NNEF_TOKEN_LITERAL; /* A negative number. */
    nnef_term *term = operator_term(p, NNEF_FORM_UNARY, NULL);
    p->expressions = expressions;
    tac_nnef_append(term, parse_operators(p, POWER_LEVEL));
    return term;
}

/* Takes the operators of `level` and all tighter ones. */
static nnef_term *parse_operators(nnef_parser *p, size_t level)
{
    if (!tac_nnef_descend(p->doc, p->lexer.place))
        return &p->doc->placeholder_term;
    nnef_term *term = parse_unary(p);
    for (size_t tighter = TAC_COUNT(levels); tighter > level; tighter--) {
        while (at_any(p, levels[tighter - 1])) {
            term = operator_term(p, NNEF_FORM_BINARY, term);
            tac_nnef_append(term, parse_operators(p, tighter));
        }
    }
    nnef_ascend(p->doc);
    return term;
}

nnef_term *tac_nnef_parse_expression(nnef_parser *p)
{
    nnef_term *term = parse_operators(p, 0);
    if (!nnef_at(p, "if") || !tac_nnef_descend(p->doc, p->lexer.place))
        return term;
    term = operator_term(p, NNEF_FORM_CHOICE, term);
    tac_nnef_append(term, tac_nnef_parse_expression(p));
    tac_nnef_expect(p, "else");
    tac_nnef_append(term, tac_nnef_parse_expression(p));
    nnef_ascend(p->doc);
    return term;
}
