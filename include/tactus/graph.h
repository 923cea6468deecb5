/* Graphs, their inputs, constants and outputs, and flexible sizes.
 *
 * The first mistake sticks to the graph: that call and all later ones return a failed value, and
 * tac_compile reports it. So calls nest like a formula, and one check at the end is enough.
 * Names and data are copied. Every function here is [not real-time safe]. */
#ifndef TACTUS_GRAPH_H
#define TACTUS_GRAPH_H

#include <tactus/types.h>

TAC_BEGIN_C

typedef struct tac_graph tac_graph;

/* A tensor in a graph, valid while the graph is. All zero means "none", for optional operands.
 * A failed value has its graph and an id of 0. */
typedef struct tac_value {
    tac_graph *graph;
    uint32_t id;
} tac_value;

/* NULL if out of memory; every builder call takes that, and tac_compile reports it. */
TAC_API tac_graph *tac_graph_new(void);
TAC_API tac_graph *tac_graph_new_with(const tac_allocator *allocator);
TAC_API void tac_graph_free(tac_graph *g);

/* The first mistake, or TAC_OK. */
TAC_API tac_status tac_graph_error(const tac_graph *g, tac_error *error);

/* Records a mistake of the caller's own, as an operator written outside the library would.
 * Returns a failed value. */
TAC_API tac_value tac_graph_fail(tac_graph *g, tac_status status, const char *message);

/* Names the nodes built from now on, in messages and plans. NULL stops it. */
TAC_API void tac_graph_set_label(tac_graph *g, const char *label);

/* Each size is fixed, TAC_UPTO(n), TAC_ANY, or a flexible size that this graph already has. */
TAC_API tac_value tac_input(tac_graph *g, const char *name, tac_dtype dtype, tac_shape shape);
TAC_API void tac_output(const char *name, tac_value value);

TAC_API tac_value tac_constant(tac_graph *g, tac_tensor data);

/* A constant that is not copied. `data` must be packed, and outlive the graph and any context that
 * is not real-time; a real-time context takes its own copy. */
TAC_API tac_value tac_constant_borrowed(tac_graph *g, tac_tensor data);

/* A constant of rank 0 with the graph and type of `like`: tac_mul(x, tac_scalar(x, 0.5)).
 * It converts as tac_cast does. */
TAC_API tac_value tac_scalar(tac_value like, double number);

/* A value that the context keeps between calls. It starts as the constant `initial`, and after
 * each call becomes the `next` given to tac_state_update. It is not an argument. */
TAC_API tac_value tac_state(const char *name, tac_value initial);
TAC_API void tac_state_update(tac_value state, tac_value next);

/* Builds a copy of `callee`, states included, into `g`. `inputs` feed its inputs in order and give
 * its flexible sizes their meaning; `outputs` receives its outputs. Constants that `callee`
 * borrowed stay borrowed, and `g` inherits what it states about playback (see playback.h). */
TAC_API tac_status tac_call(tac_graph *g, const tac_graph *callee, const tac_value *inputs,
                            size_t input_count, tac_value *outputs, size_t output_count);

/* tac_call for each item of a batch, in a loop: the work follows the true count, and the callee may
 * have a fixed batch of 1, or no axis for one. The items lie along each input's first axis; an
 * input with only one serves them all. An output's first axis, if its size is 1, or else a new one,
 * counts the items. The callee may have no states. */
TAC_API tac_status tac_call_each(tac_graph *g, const tac_graph *callee, const tac_value *inputs,
                                 size_t input_count, tac_value *outputs, size_t output_count);

/* A failed value has type 0 and rank 0. */
TAC_API tac_dtype tac_dtype_of(tac_value value);
TAC_API tac_shape tac_shape_of(tac_value value);
/* One size of the shape. A negative axis counts from the back. */
TAC_API tac_dim tac_dim_of(tac_value value, int axis);

/* If constants alone decide `value`, computes it and describes the packed result, which the graph
 * owns. Otherwise returns false, which is no mistake. */
TAC_API bool tac_known_data(tac_value value, tac_tensor *data);

/* The same for an integer or bool value that constants and sizes decide, such as a shape worked
 * out with tac_from_dims and arithmetic. It writes every element, or none if over `capacity`. */
TAC_API bool tac_known_dims(tac_value value, tac_dim *dims, size_t capacity);

/* Flexible sizes.
 * Sizes that must agree, but cannot be proven to, are checked by each call before it writes.
 * A flexible size broadcasts only if it can never exceed 1, as that of x[-1:] cannot. */

/* A new flexible size that inputs can share. `bound` is TAC_UPTO(n) or TAC_ANY. */
TAC_API tac_dim tac_dim_new(tac_graph *g, const char *name, tac_dim bound);

TAC_API bool tac_dim_is_fixed(tac_dim dim);

/* The least and greatest that `dim` can be; INT64_MIN and INT64_MAX where nothing bounds it. */
TAC_API void tac_dim_range(const tac_graph *g, tac_dim dim, int64_t *least, int64_t *greatest);

/* Arithmetic on sizes of either kind. Division rounds down. */
TAC_API tac_dim tac_dim_add(tac_graph *g, tac_dim a, tac_dim b);
TAC_API tac_dim tac_dim_sub(tac_graph *g, tac_dim a, tac_dim b);
TAC_API tac_dim tac_dim_mul(tac_graph *g, tac_dim a, tac_dim b);
TAC_API tac_dim tac_dim_div(tac_graph *g, tac_dim a, tac_dim b);
TAC_API tac_dim tac_dim_min(tac_graph *g, tac_dim a, tac_dim b);
TAC_API tac_dim tac_dim_max(tac_graph *g, tac_dim a, tac_dim b);

/* Requires a <= b: now if that can be decided, or else of each call. `rule` is for the message. */
TAC_API void tac_dim_require(tac_graph *g, tac_dim a, tac_dim b, const char *rule);

/* The plain reference evaluator: slow, unoptimised, and the oracle for every context. It takes the
 * arguments of tac_execute; states hold their initial values. */
TAC_API tac_status tac_evaluate(const tac_graph *g, const tac_tensor *args, size_t count,
                                tac_error *error);

/* The shapes that tac_evaluate gives for these input shapes. */
TAC_API tac_status tac_evaluate_shapes(const tac_graph *g, const tac_shape *inputs,
                                       size_t input_count, tac_shape *outputs, size_t output_count,
                                       tac_error *error);

TAC_END_C

#endif
