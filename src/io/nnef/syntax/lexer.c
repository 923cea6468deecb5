#include "io/nnef/syntax/lexer.h"

#include "io/nnef/syntax/numbers.h"

#include <math.h>
#include <string.h>

bool tac_nnef_is_reserved(const char *word)
{
    static const char *const reserved[] = {
        "version", "extension", "graph",     "fragment", "tensor", "integer", "scalar",
        "logical", "string",    "shape_of",  "range_of", "for",    "in",      "yield",
        "if",      "else",      "length_of", "true",     "false",  "inf"};
    for (size_t i = 0; i < TAC_COUNT(reserved); i++)
        if (strcmp(word, reserved[i]) == 0)
            return true;
    return false;
}

static char peek(const nnef_lexer *lexer, ptrdiff_t ahead)
{
    if (ahead >= lexer->end - lexer->cursor)
        return '\0';
    return lexer->cursor[ahead];
}

static bool is_one_of(char c, const char *set)
{
    return c != '\0' && strchr(set, c);
}

/* Columns count characters, not the bytes of their UTF-8. */
static void step(nnef_lexer *lexer)
{
    char c = *lexer->cursor++;
    if (c == '\n' || (c == '\r' && peek(lexer, 0) != '\n')) {
        lexer->cursor_place.line++;
        lexer->cursor_place.column = 1;
    } else if (((unsigned char)c & 0xc0) != 0x80) {
        lexer->cursor_place.column++;
    }
}

static void skip_blanks(nnef_lexer *lexer)
{
    for (bool comment = false; lexer->cursor < lexer->end; step(lexer)) {
        char c = *lexer->cursor;
        comment = c == '#' || (comment && c != '\n' && c != '\r');
        if (!comment && !is_one_of(c, " \t\n\r\f\v"))
            return;
    }
}

static void skip_digits(nnef_lexer *lexer)
{
    while (nnef_is_digit(peek(lexer, 0)))
        step(lexer);
}

static void read_number(nnef_lexer *lexer)
{
    skip_digits(lexer);
    const char *whole_end = lexer->cursor;
    if (peek(lexer, 0) == '.') {
        step(lexer);
        skip_digits(lexer);
    }
    if (is_one_of(peek(lexer, 0), "eE") &&
        nnef_is_digit(peek(lexer, is_one_of(peek(lexer, 1), "+-") ? 2 : 1))) {
        step(lexer);
        step(lexer);
        skip_digits(lexer);
    }

    char digits[NNEF_MAX_NUMBER_LENGTH + 1] = "";
    size_t length = (size_t)(lexer->cursor - lexer->start);
    if (length > NNEF_MAX_NUMBER_LENGTH) {
        tac_nnef_fail(lexer->doc, lexer->place, TAC_ERR_LIMIT,
                      "this number has more than %d characters", NNEF_MAX_NUMBER_LENGTH);
        return;
    }
    memcpy(digits, lexer->start, length);
    double number = tac_nnef_parse_number(digits);
    lexer->token = NNEF_TOKEN_LITERAL;
    /* Converters write the largest 64-bit integer for "to the end", so it saturates. */
    lexer->literal = lexer->cursor == whole_end ? nnef_integer((int64_t)fmin(number, INT32_MAX))
                                                : nnef_scalar(number);
}

static void read_string(nnef_lexer *lexer)
{
    char quote = *lexer->cursor;
    step(lexer);
    while (lexer->cursor < lexer->end && *lexer->cursor != quote && *lexer->cursor != '\0') {
        if (*lexer->cursor == '\\' && (peek(lexer, 1) == quote || peek(lexer, 1) == '\\'))
            step(lexer);
        step(lexer);
    }
    if (peek(lexer, 0) != quote) {
        nnef_error(lexer->doc, lexer->place, "this string has no closing %c", quote);
        return;
    }

    char *text = tac_nnef_allocate(lexer->doc, lexer->cursor - lexer->start, 1);
    uint32_t count = 0;
    for (const char *c = lexer->start + 1; text && c < lexer->cursor; c++) {
        c += *c == '\\' && (c[1] == quote || c[1] == '\\');
        text[count++] = *c;
    }
    step(lexer);
    lexer->token = NNEF_TOKEN_LITERAL;
    lexer->literal = (nnef_value){.kind = NNEF_STRING, .count = count, .text = text};
}

static void name_token(nnef_lexer *lexer, nnef_token token)
{
    lexer->token = token;
    lexer->symbol =
        tac_nnef_symbol(lexer->doc, lexer->start, (size_t)(lexer->cursor - lexer->start));
}

static void read_word(nnef_lexer *lexer)
{
    while (nnef_is_letter(peek(lexer, 0)) || nnef_is_digit(peek(lexer, 0)))
        step(lexer);
    name_token(lexer, NNEF_TOKEN_NAME);
    if (!lexer->symbol || !tac_nnef_is_reserved(lexer->symbol->text))
        return;

    lexer->token = NNEF_TOKEN_LITERAL;
    if (nnef_is(lexer->symbol, "true") || nnef_is(lexer->symbol, "false"))
        lexer->literal = nnef_logical(nnef_is(lexer->symbol, "true"));
    else if (nnef_is(lexer->symbol, "inf")) /* Not in the standard, but Khronos's tools write it. */
        lexer->literal = nnef_scalar(INFINITY);
    else
        lexer->token = NNEF_TOKEN_FIXED;
}

static void read_punctuation(nnef_lexer *lexer)
{
    char first = peek(lexer, 0), second = peek(lexer, 1);
    bool pair = (is_one_of(first, "<>=!") && second == '=') || (first == '-' && second == '>') ||
                (is_one_of(first, "&|") && second == first);
    if (pair || is_one_of(first, "()[]{}<>,;:=+-*/^!?")) {
        step(lexer);
        if (pair)
            step(lexer);
        name_token(lexer, NNEF_TOKEN_FIXED);
    } else if (first > ' ' && first <= '~') {
        nnef_error(lexer->doc, lexer->place, "'%c' has no meaning in NNEF", first);
    } else {
        nnef_error(lexer->doc, lexer->place,
                   "the byte 0x%02x has no meaning in NNEF. Save the file as ASCII or UTF-8, "
                   "with other characters only in comments and strings",
                   (unsigned char)first);
    }
}

void tac_nnef_advance(nnef_lexer *lexer)
{
    skip_blanks(lexer);
    lexer->token = NNEF_TOKEN_END;
    lexer->place = lexer->cursor_place;
    lexer->start = lexer->cursor;
    if (lexer->cursor == lexer->end || !nnef_ok(lexer->doc))
        return;

    char c = *lexer->cursor;
    if (nnef_is_digit(c))
        read_number(lexer);
    else if (nnef_is_letter(c))
        read_word(lexer);
    else if (c == '\'' || c == '"')
        read_string(lexer);
    else
        read_punctuation(lexer);
    if (!nnef_ok(lexer->doc))
        lexer->token = NNEF_TOKEN_END;
}

nnef_lexer tac_nnef_lex(nnef_document *doc, const char *file, const char *text, size_t length)
{
    nnef_lexer lexer = {
        .doc = doc, .cursor = text, .end = text + length, .cursor_place = {file, 1, 1}};
    lexer.cursor += tac_bom_length((tac_bytes){(const unsigned char *)text, length});
    tac_nnef_advance(&lexer);
    return lexer;
}
