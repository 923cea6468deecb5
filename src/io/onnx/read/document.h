/* An ONNX file, decoded as far as its structure. Tensors stay as bytes until a node needs them.
 * It all lives in the loader's scratch pool, and no string is NULL. */
#ifndef TAC_IO_ONNX_READ_DOCUMENT_H
#define TAC_IO_ONNX_READ_DOCUMENT_H

#include "io/common/loader.h"
#include "io/onnx/schema.h"

enum {
    ONNX_MAX_NESTING = 32,    /* Branches and function calls, one inside another. */
    ONNX_MAX_ITEMS = 1000000, /* In any one list, and nodes once functions are expanded. */
    ONNX_MAX_ATTRIBUTES = 64,
    ONNX_NEWEST_OPSET = 29, /* These two are ONNX 1.24's. */
    ONNX_NEWEST_IR = 14,
    ONNX_NEWEST_ORT_OPSET = 1 /* ONNX Runtime 1.32's, for its own domain. */
};

typedef struct onnx_strings {
    const char **items;
    size_t count;
} onnx_strings;

typedef struct onnx_tensor {
    const char *name;
    tac_bytes message;
    tac_value value; /* Once it has been needed. */
} onnx_tensor;

typedef struct onnx_attribute {
    const char *name;
    const char *reference; /* In a function: the caller's attribute that it stands for, or "". */
    onnx_kind kind;
    float number;
    int64_t integer;
    const char *text;
    onnx_tensor *tensor;
    struct onnx_graph *graph;
    float *floats;
    int64_t *ints;
    size_t float_count, int_count;
    onnx_strings strings;
} onnx_attribute;

typedef struct onnx_attributes {
    onnx_attribute *items;
    size_t count;
} onnx_attributes;

typedef struct onnx_node {
    const char *name;             /* Its first output's, if it has none. */
    const char *op;               /* As "domain.name:overload", without the parts that are empty. */
    onnx_strings inputs, outputs; /* "" where an optional one is left out. */
    onnx_attributes attributes;
    const void *place; /* In the file's bytes. */
} onnx_node;

/* What a name in a graph stands for: an input if both pointers are NULL. */
typedef struct onnx_definition {
    const onnx_node *producer;
    onnx_tensor *initializer;
    size_t slot; /* Counts the graph's names from 0. */
} onnx_definition;

/* The main graph, a branch, or the body of a function. */
typedef struct onnx_graph {
    onnx_node *nodes;
    size_t node_count;
    onnx_tensor *initializers;
    size_t initializer_count;
    onnx_strings inputs, outputs;
    tac_bytes *input_types, *output_types; /* The TypeProto of each, but for a function. */
    onnx_attributes defaults;              /* A function's attributes, */
    onnx_strings parameters;               /* and the names of those without a default. */
    int64_t opset;
    struct onnx_graph *next; /* In the list of all the document's graphs. */

    /* From tac_onnx_order. */
    tac_names definitions;
    const onnx_node **order; /* The nodes that the outputs need, each after its inputs. */
    size_t order_count;
    onnx_strings captures; /* The names that those use, but this graph does not define. */
    bool measures;         /* It has an ONNX_OWN_MEASURE, at some depth. */
} onnx_graph;

/* A constant of bytes whose elements had fewer bits in the file. */
typedef struct onnx_codes {
    uint32_t id;
    int64_t element;
} onnx_codes;

typedef struct onnx_document {
    tac_loader *loader;
    onnx_graph *main, *graphs;
    tac_names functions; /* By the `op` that calls them. */
    int64_t ir_version, ort_opset;
    bool is_own; /* tactus wrote it. */
    bool damaged;
    tac_buffer staging; /* A tensor's elements on their way into the graph. */
    onnx_codes *codes;  /* By rising id. */
    size_t codes_count;
    struct onnx_sequence *sequences;
    size_t sequence_count;
    struct onnx_loop *loop; /* The innermost whose body is being built, or NULL. */
    uint32_t unrolled;      /* Turns of loops that have been built one by one. */
    size_t work;            /* Nodes and names built so far. */
} onnx_document;

/* On false, the load has failed. */
bool tac_onnx_parse(onnx_document *document);
bool tac_onnx_order(tac_loader *loader, onnx_graph *graph);

/* Fails the load if `damaged` is set. True while all is well. */
bool tac_onnx_check_intact(onnx_document *document);

/* Fails the load if a file of a later IR version has a field past `last_tag` in this message. */
void tac_onnx_check_fields(onnx_document *document, tac_bytes message, uint32_t last_tag,
                           const char *what);

/* A constant, or a failed value. */
tac_value tac_onnx_tensor(onnx_document *document, onnx_tensor *tensor);
/* The file's element type, if the value is such a constant and that has under 8 bits; or 0. */
int64_t tac_onnx_code_element(const onnx_document *document, tac_value value);

/* Builds the main graph from a value for each of its inputs; none for those with an initializer. */
void tac_onnx_build(onnx_document *document, const tac_value *inputs, tac_value *outputs);

/* States the file's playback on the graph, whose inputs have been declared. */
void tac_onnx_read_metadata(onnx_document *document);

/* Fails the load if `graph` uses an operator that tactus lacks, and lists all in the document. */
bool tac_onnx_supported(onnx_document *document, const onnx_graph *graph);

#endif
