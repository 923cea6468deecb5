/* What the parsers of expressions and of declarations share.
 *
 * After a mistake no token matches and new terms are the document's placeholder, so a parser runs
 * to its end unchecked, and what it built is never used. */
#ifndef TAC_IO_NNEF_SYNTAX_PARSER_H
#define TAC_IO_NNEF_SYNTAX_PARSER_H

#include "io/nnef/syntax/lexer.h"

typedef struct nnef_parser {
    nnef_document *doc;
    nnef_lexer lexer;
    bool fragments, expressions; /* The extensions declared. */
    bool in_fragment;
} nnef_parser;

static inline bool nnef_at(const nnef_parser *p, const char *text)
{
    return nnef_ok(p->doc) && p->lexer.token == NNEF_TOKEN_FIXED && nnef_is(p->lexer.symbol, text);
}

static inline bool nnef_accept(nnef_parser *p, const char *text)
{
    bool found = nnef_at(p, text);
    if (found)
        tac_nnef_advance(&p->lexer);
    return found;
}

/* Reports that the token is not `wanted`. */
void tac_nnef_unexpected(nnef_parser *p, const char *wanted);
void tac_nnef_expect(nnef_parser *p, const char *text);
nnef_symbol *tac_nnef_parse_name(nnef_parser *p);
/* integer, scalar, logical, string or `?`; if the token is another, NNEF_NONE, and it stays. */
nnef_kind tac_nnef_parse_base(nnef_parser *p);

/* A term placed at the current token. */
nnef_term *tac_nnef_new_term(nnef_parser *p, nnef_form form);
void tac_nnef_append(nnef_term *term, nnef_term *operand);

/* An array or tuple of what `item` parses, between brackets; or that item alone. */
typedef nnef_term *nnef_item_parser(nnef_parser *p);
nnef_term *tac_nnef_parse_brackets(nnef_parser *p, nnef_item_parser *item);
nnef_term *tac_nnef_parse_expression(nnef_parser *p);

#endif
