/* What the text of one model shares: its symbols, its limits and its first mistake. */
#ifndef TAC_IO_NNEF_SYNTAX_DOCUMENT_H
#define TAC_IO_NNEF_SYNTAX_DOCUMENT_H

#include "io/common/loader.h"
#include "io/nnef/syntax/tree.h"

enum {
    NNEF_MAX_DEPTH = 400,     /* Fits a thread with 512 KiB of stack. */
    NNEF_MAX_TERMS = 4000000, /* Parsed, evaluated or put in arrays: it bounds time and memory. */
    NNEF_OPERATION_TERMS = 16,
    NNEF_MAX_PARAMETERS = 256
};

typedef struct nnef_document {
    tac_loader *loader;
    tac_names symbols;
    tac_buffer spelling;
    size_t terms, depth;

    /* What parsing gives after a failure, so that it need not check for NULL. */
    nnef_term placeholder_term;
    nnef_type placeholder_type;
    nnef_symbol placeholder_symbol;
} nnef_document;

nnef_document tac_nnef_new_document(tac_loader *loader);
void tac_nnef_free_document(nnef_document *doc);

void tac_nnef_fail(nnef_document *doc, nnef_place place, tac_status status, const char *format, ...)
    TAC_PRINTF(4, 5);
#define nnef_error(doc, place, ...) tac_nnef_fail(doc, place, TAC_ERR_FORMAT, __VA_ARGS__)

/* On NULL or false, the load has failed. */
void *tac_nnef_allocate(nnef_document *doc, uint64_t count, size_t size);
nnef_symbol *tac_nnef_symbol(nnef_document *doc, const char *text, size_t length);
bool tac_nnef_count_terms(nnef_document *doc, nnef_place place, uint64_t terms);
/* Guards every recursion. If it gives true, call nnef_ascend on the way out. */
bool tac_nnef_descend(nnef_document *doc, nnef_place place);

static inline void nnef_ascend(nnef_document *doc)
{
    doc->depth--;
}

static inline bool nnef_ok(const nnef_document *doc)
{
    return !tac_loader_failed(doc->loader);
}

#endif
