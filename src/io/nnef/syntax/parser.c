#include "io/nnef/syntax/parser.h"

#include "base/numbers.h"

#include <stdio.h>

void tac_nnef_unexpected(nnef_parser *p, const char *wanted)
{
    const nnef_lexer *lexer = &p->lexer;
    if (lexer->token == NNEF_TOKEN_END)
        nnef_error(p->doc, lexer->place, "expected %s, but the file ends", wanted);
    else
        nnef_error(p->doc, lexer->place, "expected %s, but found '%.*s'", wanted,
                   (int)tac_min64(lexer->cursor - lexer->start, 40), lexer->start);
}

void tac_nnef_expect(nnef_parser *p, const char *text)
{
    if (nnef_accept(p, text))
        return;
    char quoted[16];
    snprintf(quoted, sizeof quoted, "'%s'", text);
    tac_nnef_unexpected(p, quoted);
}

nnef_symbol *tac_nnef_parse_name(nnef_parser *p)
{
    if (p->lexer.token != NNEF_TOKEN_NAME) {
        tac_nnef_unexpected(p, "a name");
        return &p->doc->placeholder_symbol;
    }
    nnef_symbol *name = p->lexer.symbol;
    tac_nnef_advance(&p->lexer);
    return name;
}

nnef_kind tac_nnef_parse_base(nnef_parser *p)
{
    for (nnef_kind kind = NNEF_INTEGER; kind <= NNEF_GENERIC; kind++)
        if (nnef_accept(p, nnef_kind_name(kind)))
            return kind;
    return NNEF_NONE;
}

nnef_term *tac_nnef_new_term(nnef_parser *p, nnef_form form)
{
    nnef_term *term = NULL;
    if (tac_nnef_count_terms(p->doc, p->lexer.place, 1))
        term = tac_nnef_allocate(p->doc, 1, sizeof *term);
    if (!term)
        term = &p->doc->placeholder_term;
    *term = (nnef_term){.form = form, .place = p->lexer.place};
    return term;
}

void tac_nnef_append(nnef_term *term, nnef_term *operand)
{
    *(term->last ? &term->last->next : &term->operands) = operand;
    term->last = operand;
    term->count++;
}
