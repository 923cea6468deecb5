/* The state of the evaluation that turns a parsed document into a graph.
 *
 * The first mistake sticks to the graph. After it evaluation gives values of no kind and the
 * builder failed ones, so code need only stop where it would loop or index by a bad value. */
#ifndef TAC_IO_NNEF_READ_READER_H
#define TAC_IO_NNEF_READ_READER_H

#include "io/nnef/read/container.h"
#include "io/nnef/syntax/document.h"

#include <string.h>

/* A name's value in one frame, which hides the value that it has in the caller's. */
typedef struct nnef_binding {
    nnef_value value;
    nnef_symbol *name;
    uint32_t frame;
    struct nnef_binding *hidden, *earlier;
} nnef_binding;

typedef struct nnef_reader {
    nnef_document *doc;
    tac_graph *graph;
    nnef_container container;
    tac_dtype scalar; /* What tensors of scalars are computed in. */

    nnef_binding *latest;
    uint32_t frame;
    nnef_kind generic;                 /* What `?` means in this frame. */
    const nnef_term *statement;        /* The graph's current one. */
    const struct nnef_call *quantizer; /* That one's entry in graph.quant, if it is a variable. */
    bool nested_tensors; /* As in graph.quant, an array of numbers may stand for a tensor. */
} nnef_reader;

/* values.c */

/* As nnef_kind_name, with a tensor's element type. */
const char *tac_nnef_type_name(nnef_value value);
tac_dtype tac_nnef_dtype(const nnef_reader *r, nnef_kind element);

/* Makes `list` an array or tuple, and returns its items to fill. On NULL, it has no kind. */
nnef_value *tac_nnef_new_list(nnef_reader *r, nnef_place place, nnef_kind kind, uint64_t count,
                              nnef_value *list);
/* Whether `value` is of `type`, once literals have become tensors where it asks for them.
 * A `generic` that is NNEF_NONE is deduced. */
bool tac_nnef_coerce(nnef_reader *r, nnef_place place, const nnef_type *type, nnef_kind *generic,
                     nnef_value *value);
/* A constant from one literal for each element, or one for all. */
tac_value tac_nnef_constant(nnef_reader *r, const nnef_value *items, size_t count, tac_shape shape);

/* operators.c: `term` says which operator or built-in, and where. */

/* The standard operation that a unary or binary operator is on tensors, or NULL. */
const char *tac_nnef_operation_for(const nnef_term *term);
/* The rest work on values that are known at once. */
nnef_value tac_nnef_unary(nnef_reader *r, const nnef_term *term, nnef_value x);
nnef_value tac_nnef_binary(nnef_reader *r, const nnef_term *term, nnef_value a, nnef_value b);
nnef_value tac_nnef_builtin(nnef_reader *r, const nnef_term *term, nnef_value x);
/* `end` matters only to a range. */
nnef_value tac_nnef_subscript(nnef_reader *r, const nnef_term *term, nnef_value sequence,
                              nnef_value begin, nnef_value end);

/* scope.c */

/* NULL if the name has no value in this frame. */
const nnef_value *tac_nnef_lookup(const nnef_reader *r, const nnef_symbol *name);
void tac_nnef_bind(nnef_reader *r, nnef_place place, nnef_symbol *name, nnef_value value);
/* As a loop's variable does, this may hide a name of the same frame. */
void tac_nnef_shadow(nnef_reader *r, nnef_place place, nnef_symbol *name, nnef_value value);
/* Forgets every binding made since `r->latest` was `mark`. */
void tac_nnef_unbind(nnef_reader *r, const nnef_binding *mark);

/* evaluate.c and call.c, which call each other as expressions and calls nest. */

nnef_value tac_nnef_evaluate(nnef_reader *r, const nnef_term *term);
void tac_nnef_execute(nnef_reader *r, const nnef_term *statement);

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
