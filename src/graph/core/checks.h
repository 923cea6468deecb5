/* Naming a public call in messages, and checking what it was given.
 * Everything here takes a NULL or failed graph and failed values, and a check then gives false. */
#ifndef TAC_GRAPH_CORE_CHECKS_H
#define TAC_GRAPH_CORE_CHECKS_H

#include "base/numbers.h"
#include "graph/core/messages.h"

/* Opens a public call; messages name the outermost one that is open. The operands must all be
 * present and of one graph, which is returned (NULL if none has one). Pair it with tac_leave. */
tac_graph *tac_enter(const char *call, const tac_value *operands, size_t count);
#define TAC_ENTER(call, ...) tac_enter(call, TAC_VALUES(__VA_ARGS__))
/* The same for a call without operands. */
void tac_enter_graph(tac_graph *g, const char *call);
/* Returns `result`, or a failed value if the graph has failed. */
tac_value tac_leave(tac_graph *g, tac_value result);

/* Sets of element types. */
enum {
    TAC_VECTOR_FLOATS = 1 << TAC_F32 | 1 << TAC_F16,
    TAC_FLOATS = TAC_VECTOR_FLOATS | 1 << TAC_F64,
    TAC_SIGNED_INTEGERS = 1 << TAC_I8 | 1 << TAC_I16 | 1 << TAC_I32 | 1 << TAC_I64,
    TAC_INTEGERS = TAC_SIGNED_INTEGERS | 1 << TAC_U8 | 1 << TAC_U16 | 1 << TAC_U32 | 1 << TAC_U64,
    TAC_SIGNED_NUMBERS = TAC_FLOATS | TAC_SIGNED_INTEGERS,
    TAC_NUMBERS = TAC_FLOATS | TAC_INTEGERS,
    TAC_BYTES = 1 << TAC_I8 | 1 << TAC_U8,
    TAC_BOOLS = 1 << TAC_BOOL,
    TAC_BITS = TAC_INTEGERS | TAC_BOOLS,
    TAC_ONLY_F32 = 1 << TAC_F32,
    TAC_ONLY_I64 = 1 << TAC_I64,
    TAC_ALL_TYPES = TAC_NUMBERS | TAC_BOOLS
};

/* Each check refuses, with a full message, where it returns false. */
bool tac_check_type(tac_value x, uint32_t types);
bool tac_check_same_type(tac_value a, tac_value b);
bool tac_check_rank(tac_value x, int least, int greatest);
/* An optional operand: none, or a value of `g`. */
bool tac_check_optional(tac_graph *g, tac_value value);
/* `what` is a noun phrase, such as "the stride". */
bool tac_check_range(tac_graph *g, const char *what, int64_t value, int64_t least,
                     int64_t greatest);
/* A plain integer or a flexible size of `g`, rather than TAC_UPTO(n) or a stray handle. */
bool tac_check_dim(tac_graph *g, const char *what, tac_dim dim);
/* The size of x's axis, which is not negative here, is fixed. */
bool tac_check_fixed(tac_value x, int axis);

/* Turns an axis of x that may count from the back into one that does not. */
bool tac_resolve_axis(tac_value x, int *axis);
/* The same for a list without repeats, or TAC_ALL_AXES. Bit i of the mask stands for axis i. */
bool tac_resolve_axes(tac_value x, tac_axes axes, uint32_t *mask);

/* tac_read_options, with a refusal. `ours` is filled either way. */
bool tac_resolve_options(tac_graph *g, void *ours, size_t our_size, const void *theirs);

#endif
