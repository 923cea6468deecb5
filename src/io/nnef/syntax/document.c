#include "io/nnef/syntax/document.h"

nnef_document tac_nnef_new_document(tac_loader *loader)
{
    return (nnef_document){.loader = loader,
                           .spelling.allocator = loader->options.allocator,
                           .placeholder_symbol.text = ""};
}

void tac_nnef_free_document(nnef_document *doc)
{
    tac_buffer_free(&doc->spelling);
}

void tac_nnef_fail(nnef_document *doc, nnef_place place, tac_status status, const char *format, ...)
{
    tac_error error;
    va_list values;
    va_start(values, format);
    tac_error_vset(&error, status, format, values);
    va_end(values);
    tac_loader_fail(doc->loader, status, "%s, line %u, column %u: %s.", place.file, place.line,
                    place.column, error.message);
}

void *tac_nnef_allocate(nnef_document *doc, uint64_t count, size_t size)
{
    return nnef_ok(doc) ? tac_loader_take(doc->loader, count, size) : NULL;
}

nnef_symbol *tac_nnef_symbol(nnef_document *doc, const char *text, size_t length)
{
    doc->spelling.count = 0;
    tac_buffer_append(&doc->spelling, text, length);
    tac_buffer_append(&doc->spelling, "", 1);
    if (!doc->spelling.failed) {
        const char *spelling = (const char *)doc->spelling.data;
        nnef_symbol *symbol = tac_names_get(&doc->symbols, spelling);
        if (symbol)
            return symbol;

        tac_pool *pool = &doc->loader->scratch;
        nnef_symbol fresh = {.text = tac_pool_string(pool, spelling)};
        symbol = tac_pool_copy(pool, &fresh, 1, sizeof fresh);
        if (symbol && fresh.text && tac_names_set(&doc->symbols, pool, fresh.text, symbol))
            return symbol;
    }
    tac_loader_fail(doc->loader, TAC_ERR_MEMORY, "out of memory.");
    return NULL;
}

bool tac_nnef_count_terms(nnef_document *doc, nnef_place place, uint64_t terms)
{
    if (terms > NNEF_MAX_TERMS - doc->terms)
        tac_nnef_fail(doc, place, TAC_ERR_LIMIT,
                      "the graph expands to more than %d terms and array items. Keep large "
                      "constants in variables",
                      NNEF_MAX_TERMS);
    else
        doc->terms += terms;
    return nnef_ok(doc);
}

bool tac_nnef_descend(nnef_document *doc, nnef_place place)
{
    if (doc->depth == NNEF_MAX_DEPTH)
        tac_nnef_fail(doc, place, TAC_ERR_LIMIT,
                      "expressions and calls nest more than %d deep. Check that each recursive "
                      "fragment comes to an end",
                      NNEF_MAX_DEPTH);
    if (!nnef_ok(doc))
        return false;
    doc->depth++;
    return true;
}
