/* The syntax tree of NNEF 1.0, and the values that its expressions have. */
#ifndef TAC_IO_NNEF_SYNTAX_TREE_H
#define TAC_IO_NNEF_SYNTAX_TREE_H

#include "io/common/bytes.h"

#include <string.h>
#include <tactus/tactus.h>

typedef struct nnef_symbol nnef_symbol;

typedef struct nnef_place {
    const char *file;
    uint32_t line, column;
} nnef_place;

/* What a value is, and what a type asks for. */
typedef enum nnef_kind {
    NNEF_NONE, /* No value; as a tensor's element type, any. */
    NNEF_INTEGER,
    NNEF_SCALAR,
    NNEF_LOGICAL,
    NNEF_STRING,
    NNEF_GENERIC, /* The type `?`. */
    NNEF_TENSOR,
    NNEF_ARRAY,
    NNEF_TUPLE
} nnef_kind;

/* Values never change, so arrays and strings share their items. */
typedef struct nnef_value {
    nnef_kind kind;
    uint32_t count; /* Of items or characters. */
    union {
        int64_t integer; /* Within 32 bits, as a logical is, so that products cannot overflow. */
        double scalar;
        const char *text; /* Ends with a zero. */
        const struct nnef_value *items;
        tac_value tensor;
    };
} nnef_value;

typedef struct nnef_type {
    nnef_kind kind;
    nnef_kind element;              /* A tensor's. */
    struct nnef_type *items, *next; /* An array's one item type, or a tuple's list of them. */
} nnef_type;

typedef enum nnef_form {
    NNEF_FORM_LITERAL,
    NNEF_FORM_NAME,
    NNEF_FORM_ARRAY,
    NNEF_FORM_TUPLE,
    NNEF_FORM_UNARY,
    NNEF_FORM_BINARY,
    NNEF_FORM_CHOICE,        /* if true, condition, if false */
    NNEF_FORM_INDEX,         /* sequence, index */
    NNEF_FORM_RANGE,         /* sequence, begin, end; an end left out is a literal of no kind */
    NNEF_FORM_COMPREHENSION, /* an array of sequences labelled with their names, condition, item */
    NNEF_FORM_BUILTIN,
    NNEF_FORM_CALL,
    NNEF_FORM_STATEMENT /* target, value */
} nnef_form;

/* A node of the syntax tree. Its operands are a list through `next`. */
typedef struct nnef_term {
    nnef_form form;
    nnef_kind generic; /* The type between a call's angle brackets. */
    nnef_place place;
    nnef_symbol *symbol; /* The name, operator or callee. */
    nnef_symbol *label;  /* Of a named argument. */
    nnef_value literal;
    struct nnef_term *operands, *last, *next;
    uint32_t count;
} nnef_term;

typedef struct nnef_parameter {
    nnef_symbol *name;
    nnef_type *type;
    nnef_term *default_value;
    struct nnef_parameter *next;
} nnef_parameter;

/* An operation: standard, defined by a body, or only declared. */
typedef struct nnef_fragment {
    nnef_symbol *name;
    nnef_parameter *parameters, *results;
    uint32_t parameter_count, result_count;
    nnef_kind default_generic;
    const nnef_term *body;
    const struct nnef_operation *standard;
} nnef_fragment;

/* There is one for each spelling, so names compare as pointers. */
struct nnef_symbol {
    const char *text;
    nnef_fragment *fragment;
    const nnef_term *quantization; /* Its call in graph.quant. */
    bool updated;                  /* It is a variable that `update` changes. */

    /* The reader's notes. */
    struct nnef_binding *binding;
    const nnef_term *external; /* The statement that makes it a graph input. */
    bool has_file;             /* As a label: whether it names a file, */
    tac_bytes file;            /* that file's bytes, */
    tac_value stored;          /* and the tensor read from them, */
    bool stored_codes;         /* which holds quantised values. */
};

/* Arrays of names, and of statements. */
typedef struct nnef_graph {
    nnef_term *inputs, *outputs, *body;
} nnef_graph;

static inline bool nnef_is(const nnef_symbol *symbol, const char *text)
{
    return strcmp(symbol->text, text) == 0;
}

static inline const char *nnef_kind_name(nnef_kind kind)
{
    static const char *const names[] = {"nothing", "integer", "scalar", "logical", "string",
                                        "?",       "tensor",  "array",  "tuple"};
    return names[kind];
}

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

static inline bool nnef_same_shape(tac_shape a, tac_shape b)
{
    return a.rank == b.rank && memcmp(a.dims, b.dims, (size_t)a.rank * sizeof(tac_dim)) == 0;
}

#endif
