/* The state of one NNEF save. The writer works on its own copy of the graph, where it rebuilds each
 * primitive that NNEF lacks from those that it has. Mistakes stick to that copy. */
#ifndef TAC_IO_NNEF_WRITER_H
#define TAC_IO_NNEF_WRITER_H

#include "io/files.h"
#include "io/names.h"
#include "io/nnef/syntax/tree.h"

#include <string.h>
#include <tactus/tactus.h>

enum {
    NNEF_MAX_STATEMENTS = 50000, /* Few enough that the reader takes them back. */
    NNEF_MAX_TABLE = 1 << 24,    /* Elements in a table that stands in for an operator. */
    NNEF_EXACT_INTEGER = 1 << 24 /* Arithmetic is on scalars, which hold integers up to this. */
};

/* A name or a literal, as it stands in an argument list. */
typedef struct nnef_text {
    char text[72];
} nnef_text;

typedef struct nnef_node {
    tac_value value;
    tac_node_info info;
} nnef_node;

/* What the writer knows of a node. */
typedef struct nnef_note {
    nnef_text written;    /* Empty until then. */
    uint32_t replacement; /* 0 until it is asked for; the node itself if NNEF has it. */
    double magnitude;     /* Of an integer or bool: no element is further from zero. */
} nnef_note;

typedef struct nnef_writer {
    tac_graph *graph;
    tac_pool pool;
    tac_names names;
    nnef_note *notes;
    size_t note_count;
    uint32_t statement_count;
    tac_buffer body;
    tac_named_bytes *files;
    size_t file_count;
} nnef_writer;

static inline bool nnef_writing(const nnef_writer *w)
{
    return tac_graph_error(w->graph, NULL) == TAC_OK;
}

static inline nnef_node nnef_node_of(tac_value value)
{
    nnef_node node = {value, {.size = sizeof node.info, .op = ""}};
    tac_graph_node(value.graph, value.id, &node.info);
    return node;
}

static inline bool nnef_node_is(const nnef_node *node, const char *op)
{
    return strcmp(node->info.op, op) == 0;
}

/* None if it is left out. */
static inline tac_value nnef_input(const nnef_node *node, size_t position)
{
    tac_node_info now = nnef_node_of(node->value).info; /* Its pointers move as the graph grows. */
    uint32_t id = position < now.input_count ? now.inputs[position] : 0;
    return (tac_value){id ? node->value.graph : NULL, id};
}

static inline tac_shape nnef_dims(const nnef_node *node, const char *attribute)
{
    return tac_node_dims(node->value.graph, node->value.id, attribute);
}

static inline int nnef_whole(const nnef_node *node, const char *attribute)
{
    return (int)nnef_dims(node, attribute).dims[0];
}

static inline double nnef_real(const nnef_node *node, const char *attribute)
{
    return tac_node_number(node->value.graph, node->value.id, attribute);
}

/* Every size in the copy is fixed. */
static inline int64_t nnef_count(tac_shape shape)
{
    int64_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= shape.dims[axis];
    return count;
}

/* Fails the save, naming the node. Returns a failed value. */
tac_value tac_nnef_cannot(const nnef_node *node, const char *format, ...) TAC_PRINTF(2, 3);

/* The same result by other nodes; or the node's own value, if it can be written as it is. */
tac_value tac_nnef_rebuild(const nnef_node *node);
/* Its parts, for the operators that only move elements, and for recurrence. */
tac_value tac_nnef_rebuild_movement(const nnef_node *node);
tac_value tac_nnef_unroll(const nnef_node *node);
/* x with as many leading axes of size 1 as that takes. */
tac_value tac_nnef_with_rank(tac_value x, int rank);

/* Appends "NAME = ...;" under a fresh name, which it returns. */
nnef_text tac_nnef_emit(nnef_writer *w, const char *format, ...) TAC_PRINTF(2, 3);
/* Writes a node whose inputs are written. */
nnef_text tac_nnef_write_node(nnef_writer *w, const nnef_node *node);
/* Bounds an integer node's elements by its inputs' bounds. */
double tac_nnef_magnitude(const nnef_writer *w, const nnef_node *node);

const char *tac_nnef_element_name(tac_dtype dtype);

/* "[1, 2, 3]" */
typedef struct nnef_list_text {
    char text[TAC_MAX_RANK * 48];
} nnef_list_text;
nnef_list_text tac_nnef_format_list(tac_shape list);

#endif
