/* NNEF text into tokens. */
#ifndef TAC_IO_NNEF_SYNTAX_LEXER_H
#define TAC_IO_NNEF_SYNTAX_LEXER_H

#include "io/nnef/syntax/document.h"

typedef enum nnef_token {
    NNEF_TOKEN_END,
    NNEF_TOKEN_NAME,
    NNEF_TOKEN_LITERAL,
    NNEF_TOKEN_FIXED /* A reserved word or punctuation. */
} nnef_token;

/* Copy it to look ahead. After a failure its token is the end. */
typedef struct nnef_lexer {
    nnef_document *doc;
    const char *cursor, *end;
    nnef_place cursor_place;

    nnef_token token;
    nnef_place place;
    const char *start; /* The token's text runs from here to the cursor. */
    nnef_symbol *symbol;
    nnef_value literal;
} nnef_lexer;

static inline bool nnef_is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

/* Reads the first token, and each one after. */
nnef_lexer tac_nnef_lex(nnef_document *doc, const char *file, const char *text, size_t length);
void tac_nnef_advance(nnef_lexer *lexer);

bool tac_nnef_is_reserved(const char *word);

#endif
