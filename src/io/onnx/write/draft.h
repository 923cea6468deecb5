/* An ONNX model being drafted from a graph. Terms nest like a formula, as the builder's values do;
 * the first failure sticks, and terms that nothing needs are never written.
 *
 * Each file of the writer uses only those before it: draft, sizes, scan, primitives, the rules of
 * each family, rules, loops, encode, model, plan. */
#ifndef TAC_IO_ONNX_WRITE_DRAFT_H
#define TAC_IO_ONNX_WRITE_DRAFT_H

#include "base/numbers.h"
#include "io/common/bytes.h"
#include "io/common/names.h"
#include "io/onnx/schema.h"

#include <tactus/inspect.h>
#include <tactus/tactus.h>

typedef enum onnx_role {
    ROLE_NODE,
    ROLE_RESULT, /* A further output of a node. */
    ROLE_CONSTANT,
    ROLE_PARAMETER, /* An input of a Scan's graph. */
    ROLE_INPUT      /* With data, it has a default. */
} onnx_role;

/* An ONNX value, and the node that makes it. */
typedef struct onnx_term {
    struct onnx_draft *draft;
    onnx_role role;
    tac_dtype dtype;
    const char *label; /* What its name is made from. */
    const char *name;  /* Unique in its body, once settled. */
    const char *doc;
    tac_shape shape; /* Rank -1 where it need not be known. */
    const void *data;
    bool is_nibbles; /* Those are bytes, each to be written in 4 bits. */

    const char *op, *domain;
    const char *node_name;     /* The node's own label; NULL to go by its value's. */
    struct onnx_term **inputs; /* NULL where one is left out. */
    size_t input_count;
    struct onnx_field *fields;
    struct onnx_term *next_output; /* Of the same node. */
    const struct onnx_scan *runs;  /* A Scan's graph, or an If's first. */
    const struct onnx_scan *scope; /* The one that it is in, or NULL. */

    struct onnx_term *previous, *next; /* In its body, in the order made. */
    bool live;
} onnx_term;

/* A node's attribute or metadata, already encoded as a field of NodeProto. */
typedef struct onnx_field {
    tac_bytes bytes;
    struct onnx_field *next;
} onnx_field;

typedef struct onnx_terms {
    onnx_term **items;
    size_t count;
} onnx_terms;

/* The graph of a Scan. Its inputs are the states and slices, and its outputs the rest. */
typedef struct onnx_scan {
    onnx_terms states, slices, nexts, stacked;
    onnx_terms initials, scanned; /* The node's inputs. */
    const onnx_term *first;
    struct onnx_scan *outer;
    tac_names outer_sizes;
    bool is_side;                      /* It is an If's, and the one turn of a loop. */
    const struct onnx_scan *otherwise; /* An If's second graph. */
    bool measures;                     /* So its node is written even if nothing reads that. */
} onnx_scan;

/* The main graph, or a function. */
typedef struct onnx_body {
    onnx_term *first, *last;
    onnx_terms inputs, outputs;
    onnx_terms arguments;        /* A function's: what its caller passes for each input. */
    onnx_terms updated, updates; /* States of the main graph, and what each becomes. */
    onnx_term **terms;           /* By the graph's node. */
    tac_names sizes;             /* The terms of flexible sizes. */
    tac_names names;             /* Those taken. */
    onnx_scan *scan;             /* New nodes go in this, if it is not NULL. */
} onnx_body;

typedef struct onnx_draft {
    const tac_graph *graph;
    tac_pool pool;
    tac_error error;
    int opset;
    bool is_plan;
    uint32_t node_count;   /* With node 0, which stands for none. */
    onnx_body main, *body; /* New terms go in `body`. */
    const char *label;     /* For new terms. */
    tac_names dim_names, dim_names_taken, hidden_inputs;
    tac_names measures;   /* The id of the node that gives each size from data. */
    tac_buffer functions; /* Encoded, as fields of ModelProto. */
    tac_buffer scratch;
    onnx_term failed; /* What every call returns after a failure. */
} onnx_draft;

onnx_term *tac_draft_fail(onnx_draft *d, tac_status status, const char *format, ...)
    TAC_PRINTF(3, 4);
bool tac_draft_ok(const onnx_draft *d);
void *tac_draft_allocate(onnx_draft *d, uint64_t count, size_t size);
/* "" after a failure. */
const char *tac_draft_text(onnx_draft *d, const char *format, ...) TAC_PRINTF(2, 3);
void tac_draft_append(onnx_draft *d, onnx_terms *list, onnx_term *term);
void tac_draft_remember(onnx_draft *d, tac_names *table, const char *key, void *value);
/* `wanted`, or that with a number, so that it differs from all in `taken`, which it joins. */
const char *tac_draft_unique_name(onnx_draft *d, tac_names *taken, const char *wanted);

/* A node with the type of its first operand or, for comparisons and Where, the type that those
 * give. Arithmetic on two fixed sizes folds. */
onnx_term *tac_draft_node(onnx_draft *d, const char *op, onnx_term *const *inputs, size_t count);
onnx_term *tac_draft_apply(const char *op, onnx_term *const *inputs, size_t count);
#define OP(op, ...)                                                                                \
    tac_draft_apply(op, (onnx_term *[]){__VA_ARGS__},                                              \
                    sizeof((onnx_term *[]){__VA_ARGS__}) / sizeof(onnx_term *))
/* The node's next output. */
onnx_term *tac_draft_result(onnx_term *node, tac_dtype dtype);
/* An input of the main graph, under this name if it is free. */
onnx_term *tac_draft_named_input(onnx_draft *d, const char *name, tac_dtype dtype, tac_shape shape);
/* A term of the main graph, as the current body sees it. */
onnx_term *tac_draft_import(onnx_term *outer);
/* An input of the main graph that the graph itself lacks, made once for each key. */
onnx_term *tac_draft_hidden_input(onnx_draft *d, const char *key, const char *label,
                                  tac_dtype dtype, tac_shape shape);
/* Makes `next` the value that the main graph's input `state` has in the next call. */
void tac_draft_update(onnx_term *state, onnx_term *next);
/* A node's term in the current body: drafted there, or else passed in from the main graph. */
onnx_term *tac_draft_term(onnx_draft *d, uint32_t id);
tac_node_info tac_draft_info(const onnx_draft *d, uint32_t id);
bool tac_draft_all_fixed(const tac_shape *dims);
bool tac_draft_all_zero(const tac_shape *dims);

/* These set an attribute, or metadata, and return the node. */
onnx_term *tac_draft_int(onnx_term *node, const char *name, int64_t value);
onnx_term *tac_draft_ints(onnx_term *node, const char *name, const int64_t *values, int count);
onnx_term *tac_draft_float(onnx_term *node, const char *name, double value);
onnx_term *tac_draft_floats(onnx_term *node, const char *name, const float *values, int count);
onnx_term *tac_draft_string(onnx_term *node, const char *name, const char *text);
onnx_term *tac_draft_strings(onnx_term *node, const char *name, const char *const *texts,
                             int count);
onnx_term *tac_draft_metadata(onnx_term *node, const char *key, const char *text);

/* `data` is not copied. */
onnx_term *tac_draft_constant(onnx_draft *d, const void *data, tac_dtype dtype, tac_shape shape);
/* Scalars. A number must fit the type of `like`. */
onnx_term *tac_draft_integer(onnx_draft *d, int64_t value);
onnx_term *tac_draft_number(const onnx_term *like, double value);
/* ONNX's Cast, which keeps the low bits of an integer. */
onnx_term *tac_draft_cast(onnx_term *x, tac_dtype dtype);

#endif
