/* The state of one NNEF load, and what its parts offer each other.
 *
 * The first mistake sticks to the graph. After it evaluation gives values of no kind and the
 * builder failed ones, so code need only stop where it would loop or index by a bad value. */
#ifndef TAC_IO_NNEF_READER_H
#define TAC_IO_NNEF_READER_H

#include "io/loader.h"
#include "io/nnef/read/container.h"
#include "io/nnef/syntax/tree.h"

#include <string.h>

enum {
    NNEF_MAX_DEPTH = 400,     /* Fits a thread with 512 KiB of stack. */
    NNEF_MAX_TERMS = 4000000, /* Parsed, evaluated or put in arrays: it bounds time and memory. */
    NNEF_OPERATION_TERMS = 16,
    NNEF_MAX_PARAMETERS = 256
};

/* A name's value in one frame, which hides the value that it has in the caller's. */
typedef struct nnef_binding {
    nnef_value value;
    nnef_symbol *name;
    uint32_t frame;
    struct nnef_binding *hidden, *earlier;
} nnef_binding;

struct nnef_reader {
    tac_loader *loader;
    tac_graph *graph;
    nnef_container container;
    tac_names symbols;
    tac_buffer spelling;
    size_t terms, depth;

    nnef_binding *latest;
    uint32_t frame;
    nnef_kind generic;          /* What `?` means in this frame. */
    const nnef_term *statement; /* The graph's current one. */
    bool nested_tensors;        /* As in graph.quant, an array of numbers may stand for a tensor. */

    nnef_term spare_term;
    nnef_type spare_type;
    nnef_symbol spare_symbol;
};

/* reader.c */

void tac_nnef_fail(nnef_reader *r, nnef_place place, tac_status status, const char *format, ...)
    TAC_PRINTF(4, 5);
#define nnef_mistake(r, place, ...) tac_nnef_fail(r, place, TAC_ERR_FORMAT, __VA_ARGS__)

/* On NULL or false, the load has failed. */
void *tac_nnef_take(nnef_reader *r, size_t count, size_t size);
nnef_symbol *tac_nnef_symbol(nnef_reader *r, const char *text, size_t length);
bool tac_nnef_spend(nnef_reader *r, nnef_place place, uint64_t terms);
/* Guards every recursion. If it gives true, call nnef_ascend on the way out. */
bool tac_nnef_descend(nnef_reader *r, nnef_place place);

static inline void nnef_ascend(nnef_reader *r)
{
    r->depth--;
}

static inline bool nnef_ok(const nnef_reader *r)
{
    return !tac_loader_failed(r->loader);
}

static inline bool nnef_is(const nnef_symbol *symbol, const char *text)
{
    return strcmp(symbol->text, text) == 0;
}

/* values.c */

#define NNEF_NOTHING ((nnef_value){.kind = NNEF_NONE})

static inline nnef_value nnef_integer(int64_t integer)
{
    return (nnef_value){.kind = NNEF_INTEGER, .integer = integer};
}

static inline nnef_value nnef_scalar(double scalar)
{
    return (nnef_value){.kind = NNEF_SCALAR, .scalar = scalar};
}

static inline nnef_value nnef_logical(bool truth)
{
    return (nnef_value){.kind = NNEF_LOGICAL, .integer = truth};
}

static inline nnef_value nnef_tensor(tac_value tensor)
{
    return (nnef_value){.kind = NNEF_TENSOR, .tensor = tensor};
}

const char *tac_nnef_kind_name(nnef_kind kind);
/* The same for a value, with a tensor's element type. */
const char *tac_nnef_type_name(nnef_value value);
tac_dtype tac_nnef_dtype(nnef_kind element);

/* Makes `list` an array or tuple, and returns its items to fill. On NULL, it has no kind. */
nnef_value *tac_nnef_list(nnef_reader *r, nnef_place place, nnef_kind kind, uint64_t count,
                          nnef_value *list);
/* Whether `value` is of `type`, once literals have become tensors where it asks for them.
 * A `generic` that is NNEF_NONE is deduced. */
bool tac_nnef_conform(nnef_reader *r, nnef_place place, const nnef_type *type, nnef_kind *generic,
                      nnef_value *value);
/* A constant from one literal for each element, or one for all. */
tac_value tac_nnef_constant(nnef_reader *r, const nnef_value *items, size_t count, tac_shape shape);

/* operators.c: `term` says which operator or built-in, and where. */

nnef_value tac_nnef_unary(nnef_reader *r, const nnef_term *term, nnef_value x);
nnef_value tac_nnef_binary(nnef_reader *r, const nnef_term *term, nnef_value a, nnef_value b);
nnef_value tac_nnef_builtin(nnef_reader *r, const nnef_term *term, nnef_value x);
/* `end` matters only to a range. */
nnef_value tac_nnef_subscript(nnef_reader *r, const nnef_term *term, nnef_value sequence,
                              nnef_value begin, nnef_value end);

/* evaluate.c */

nnef_value tac_nnef_evaluate(nnef_reader *r, const nnef_term *term);
void tac_nnef_execute(nnef_reader *r, const nnef_term *statement);
/* NULL if the name has no value in this frame. */
const nnef_value *tac_nnef_lookup(const nnef_reader *r, const nnef_symbol *name);
void tac_nnef_bind(nnef_reader *r, nnef_place place, nnef_symbol *name, nnef_value value);
/* Forgets every binding made since `r->latest` was `mark`. */
void tac_nnef_unbind(nnef_reader *r, const nnef_binding *mark);

/* call.c */

/* An operation and its arguments, checked and in the order of its parameters. */
typedef struct nnef_call {
    nnef_reader *reader;
    nnef_place place;
    const nnef_fragment *fragment;
    nnef_value *arguments;
    nnef_kind generic;
    nnef_value results; /* Set by a standard operation that gives more than a tensor. */
} nnef_call;

/* Evaluates the arguments of `term`, after `first` if that has a kind. */
bool tac_nnef_prepare_call(nnef_reader *r, const nnef_term *term, nnef_value first,
                           nnef_call *call);
nnef_value tac_nnef_call(nnef_reader *r, const nnef_term *term);
/* Calls the standard operation `name` with the one or two operands of an operator. */
nnef_value tac_nnef_call_operator(nnef_reader *r, nnef_place place, const char *name, nnef_value a,
                                  nnef_value b);

#endif
