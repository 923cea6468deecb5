/* The graph's columns of the operator table in base/operators.h. What they name is in this folder.
 */
#ifndef TAC_GRAPH_OPS_OPERATORS_H
#define TAC_GRAPH_OPS_OPERATORS_H

#include "graph/core/checks.h"
#include "graph/ops/reference.h"
#include "graph/sizes/require.h"

typedef enum tac_attribute_type {
    TAC_ATTRIBUTE_INT, /* An int or an enum. */
    TAC_ATTRIBUTE_BOOL,
    TAC_ATTRIBUTE_I64,
    TAC_ATTRIBUTE_DIM,
    TAC_ATTRIBUTE_FLOAT,
    TAC_ATTRIBUTE_DOUBLE,
    TAC_ATTRIBUTE_MASK,   /* Read as a list of axes. */
    TAC_ATTRIBUTE_COMBINE /* A tac_op, read as the tac_scatter_mode of the same name. */
} tac_attribute_type;

/* Lengths that follow the node's rank. */
enum { TAC_PER_AXIS = -1, TAC_PER_SPATIAL_AXIS = -2 };

/* One field of tac_attrs. A node keeps only the fields that its row lists. */
typedef struct tac_attribute {
    const char *name;
    tac_attribute_type type;
    size_t offset;
    int length;
} tac_attribute;

#define TAC_ATTRIBUTE(name, type, field, length)                                                   \
    {name, TAC_ATTRIBUTE_##type, offsetof(tac_attrs, field), length}

enum { TAC_MANY_OPERANDS = TAC_MAX_NODES };

/* Checks the operands and attributes, refusing what is wrong, and settles type and shape. */
typedef void tac_infer_fn(tac_graph *g, tac_node *node);
/* Fills a result that is not empty. */
typedef void tac_evaluate_fn(tac_evaluation *e);

typedef struct tac_operator {
    uint32_t least_operands, most_operands; /* The optional ones come last. */
    uint32_t types;                         /* Of the first operand, or of a source. */
    tac_infer_fn *infer;                    /* NULL if there is nothing to check or settle. */
    tac_evaluate_fn *reference; /* NULL for a source, or if it has no meaning outside a stream. */
    const tac_attribute *attributes;
} tac_operator;

#define TAC_DECLARE_PARTS(ID, name, least, most, types, traits, infer, evaluate, attributes, ...)  \
    tac_infer_fn tac_infer_##infer;                                                                \
    tac_evaluate_fn tac_evaluate_##evaluate;                                                       \
    extern const tac_attribute tac_##attributes##_attributes[];
TAC_OPERATORS(TAC_DECLARE_PARTS)
#undef TAC_DECLARE_PARTS

/* NULL if `op` is no operator. */
const tac_operator *tac_operator_of(tac_op op);

/* Evaluates a node of fixed sizes into `result`, which is zeroed.
 * False if out of memory. */
bool tac_evaluate_node(const tac_node *node, const tac_tensor *inputs, void *result,
                       const tac_allocator *allocator);

/* A list that ends at the first without a name. */
const tac_attribute *tac_attributes_of(tac_op op);

/* An attribute as whole numbers; rank -1 if there is none such. */
tac_shape tac_attribute_dims(const tac_node *node, const char *name);
double tac_attribute_number(const tac_node *node, const char *name);
/* Zeroes every byte of the attributes that the row does not list. */
void tac_zero_unused_attributes(tac_node *node);

/* Replaces each flexible size in the node's shape and attributes by table[its index]. Returns
 * false if one of those is TAC_NO_SIZE, or if there is one to replace and `table` is NULL. */
#define TAC_NO_SIZE INT64_MIN
bool tac_map_sizes(tac_node *node, const tac_dim *table);

/* Writes the flexible sizes in the node's shape and attributes, and returns how many they are. */
enum { TAC_MOST_NODE_SIZES = TAC_MAX_RANK + sizeof(tac_attrs) / sizeof(tac_dim) };
int tac_list_sizes(const tac_node *node, tac_dim *sizes);
bool tac_has_size_from_data(const tac_graph *g, const tac_node *node);

/* Widens `shape` as NumPy would to take in `other`. False, refusing nothing, if they clash. */
bool tac_broadcast_shapes(tac_graph *g, tac_shape *shape, const tac_shape *other);

/* Widens the node's shape to take in all of its operands, or refuses them. */
void tac_broadcast_operands(tac_graph *g, tac_node *node);

/* Whether it is a warp's matrix, or a batch of them. It refuses any other. */
bool tac_check_matrices(tac_value matrix);

/* How many windows of `span` elements, `stride` apart, fit an axis of x with this much padding. */
tac_dim tac_window_count(tac_value x, int axis, tac_dim padding, int64_t span, int64_t stride);

#endif
