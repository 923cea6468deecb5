/* What builder calls share: naming the call in messages, and checking what it was given.
 *
 *     tac_value tac_relu(tac_value x)
 *     {
 *         tac_graph *g = TAC_ENTER("relu", x);
 *         tac_check_type(x, TAC_SIGNED_NUMBERS);
 *         return tac_leave(g, tac_max(x, tac_scalar(x, 0)));
 *     }
 *
 * Everything here takes a NULL or failed graph and failed values, and a check then gives false. */
#ifndef TAC_GRAPH_BUILDER_H
#define TAC_GRAPH_BUILDER_H

#include "base/numbers.h"
#include "graph/graph.h"

#define TAC_NONE ((tac_value){NULL, 0})

/* Expands to an array of values and its length, as two arguments. */
#define TAC_VALUES(...)                                                                            \
    (const tac_value[]){__VA_ARGS__}, sizeof((const tac_value[]){__VA_ARGS__}) / sizeof(tac_value)

/* Opens a public call; messages name the outermost one that is open. The operands must all be
 * present and of one graph, which is returned (NULL if none has one). Pair it with tac_leave. */
tac_graph *tac_enter(const char *call, const tac_value *operands, size_t count);
#define TAC_ENTER(call, ...) tac_enter(call, TAC_VALUES(__VA_ARGS__))
/* The same for a call without operands. */
void tac_enter_graph(tac_graph *g, const char *call);
/* Returns `result`, or a failed value if the graph has failed. */
tac_value tac_leave(tac_graph *g, tac_value result);

static inline bool tac_ok(const tac_graph *g)
{
    return g && g->error.status == TAC_OK;
}

/* Whether an optional operand was given. */
static inline bool tac_is_given(tac_value value)
{
    return value.graph != NULL;
}

/* tac_add_node for a node whose inputs are these values, each of `g` or none:
 *     tac_emit(g, (tac_node){.op = TAC_OP_SCAN, .attrs = attrs}, TAC_VALUES(x))
 * Attributes are copied field by field, so their padding need not be zero. */
tac_value tac_emit(tac_graph *g, tac_node node, const tac_value *inputs, size_t count);

/* tac_fail, with "conv (node 7): " in front. Say what was given, the rule, and the cure. */
tac_value tac_refuse(tac_graph *g, tac_status status, const char *format, ...) TAC_PRINTF(3, 4);

/* The message that tac_refuse would record, for a check to report later. */
const char *tac_check_message(tac_graph *g, const char *format, ...) TAC_PRINTF(2, 3);

/* Text for messages. It lasts as long as the graph, so make it only on the way to a refusal. */
const char *tac_show(tac_value value);                     /* "level" is f32[512] */
const char *tac_show_name(tac_value value);                /* "level", or node 7 */
const char *tac_show_dim(tac_graph *g, tac_dim dim);       /* n - 2 */
const char *tac_show_shape(tac_graph *g, tac_shape shape); /* [1, n - 2] */

/* Sets of element types. */
enum {
    TAC_VECTOR_FLOATS = 1 << TAC_F32 | 1 << TAC_F16,
    TAC_FLOATS = TAC_VECTOR_FLOATS | 1 << TAC_F64,
    TAC_SIGNED_INTEGERS = 1 << TAC_I8 | 1 << TAC_I16 | 1 << TAC_I32 | 1 << TAC_I64,
    TAC_INTEGERS = TAC_SIGNED_INTEGERS | 1 << TAC_U8 | 1 << TAC_U16 | 1 << TAC_U32 | 1 << TAC_U64,
    TAC_SIGNED_NUMBERS = TAC_FLOATS | TAC_SIGNED_INTEGERS,
    TAC_NUMBERS = TAC_FLOATS | TAC_INTEGERS,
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
/* The size of x's axis, which is not negative here, is fixed; or is `size`, now or at run time. */
bool tac_check_fixed(tac_value x, int axis);
bool tac_check_size(tac_value x, int axis, tac_dim size);
/* x has this shape, now or at run time. `what` names it, such as "the updates". */
bool tac_check_shape(tac_value x, const char *what, tac_shape shape);

/* Turns an axis of x that may count from the back into one that does not. */
bool tac_resolve_axis(tac_value x, int *axis);
/* The same for a list without repeats, or TAC_ALL_AXES. Bit i of the mask stands for axis i. */
bool tac_resolve_axes(tac_value x, tac_axes axes, uint32_t *mask);

/* tac_read_options, with a refusal. `ours` is filled either way. */
bool tac_resolve_options(tac_graph *g, void *ours, size_t our_size, const void *theirs);

/* False, refusing nothing, if the relation can never hold. If it may, and cannot be proven, each
 * call checks it and reports `rule`, such as "the window must fit the input". */
bool tac_require_equal(tac_graph *g, tac_dim a, tac_dim b, const char *rule);
bool tac_require_at_most(tac_graph *g, tac_dim a, tac_dim b, const char *rule);

/* A constant of rank 0, converted as by tac_cast. */
tac_value tac_number(tac_graph *g, tac_dtype dtype, double number);
/* The i64 vector start, start + 1 ... */
tac_value tac_count_from(tac_graph *g, tac_dim start, tac_dim count);

#endif
