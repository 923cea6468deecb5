/* The operator table. Each row lives with its family's inference and reference, under ops/. */
#ifndef TAC_GRAPH_OPERATORS_H
#define TAC_GRAPH_OPERATORS_H

#include "graph/builder.h"
#include "graph/reference.h"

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
#define TAC_ATTRIBUTES(...) ((const tac_attribute[]){__VA_ARGS__, {0}})

/* What becomes of an operator whose operand runs along time. */
typedef enum tac_streaming {
    TAC_STREAMS_NEVER,
    TAC_STREAMS_BY_ELEMENT, /* Operands broadcast, and are delayed to match. */
    TAC_STREAMS_ACROSS,     /* Unless time is its "axis", or one of its "axes". */
    TAC_STREAMS_BY_RULE     /* The streaming pass has a rule for it. */
} tac_streaming;

enum { TAC_MANY_OPERANDS = TAC_MAX_NODES };

typedef struct tac_operator {
    const char *name;
    uint32_t operands, optional_operands; /* The optional ones come last. */
    uint32_t types;                       /* Of the first operand, or of a source. */
    /* Otherwise the node comes to `infer` with the first operand's type and shape. */
    bool asks_type, asks_shape;
    tac_streaming streaming;

    /* Checks the operands and attributes, refusing what is wrong, and settles type and shape. */
    void (*infer)(tac_graph *g, tac_node *node);
    /* Fills a result that is not empty. NULL if the operator has no meaning outside a stream. */
    void (*reference)(tac_evaluation *e);

    const tac_attribute *attributes; /* Made by TAC_ATTRIBUTES, or NULL. */
} tac_operator;

/* NULL if `op` is no operator. */
const tac_operator *tac_operator_of(tac_op op);

/* A list that ends at the first without a name. */
const tac_attribute *tac_attributes_of(tac_op op);

/* An attribute as whole numbers; rank -1 if there is none such. */
tac_shape tac_attribute_dims(const tac_node *node, const char *name);
double tac_attribute_number(const tac_node *node, const char *name);
/* Zeroes every byte of the attributes that the row does not list. */
void tac_tidy_attributes(tac_node *node);

/* Replaces each flexible size in the node's shape and attributes by table[its index]. Returns
 * false if one of those is TAC_NO_SIZE, or if there is one to replace and `table` is NULL. */
#define TAC_NO_SIZE INT64_MIN
bool tac_map_sizes(tac_node *node, const tac_dim *table);

/* For inference: an operand, and its shape. */
static inline tac_value tac_input_of(tac_graph *g, const tac_node *node, size_t index)
{
    return index < node->input_count && node->inputs[index] ? tac_value_at(g, node->inputs[index])
                                                            : TAC_NONE;
}

static inline const tac_shape *tac_input_shape(const tac_graph *g, const tac_node *node,
                                               size_t index)
{
    return &g->nodes[node->inputs[index]].shape;
}

/* Widens `shape` as NumPy would to take in `other`. False, refusing nothing, if they clash. */
bool tac_broadcast_shapes(tac_graph *g, tac_shape *shape, const tac_shape *other);

/* How many windows of `span` elements, `stride` apart, fit an axis of x with this much padding. */
tac_dim tac_window_count(tac_value x, int axis, tac_dim padding, int64_t span, int64_t stride);

extern const tac_operator tac_elementwise_rows[TAC_OP_SELECT + 1];
extern const tac_operator tac_input_row, tac_constant_row, tac_state_row, tac_iota_row;
extern const tac_operator tac_reshape_row, tac_transpose_row, tac_slice_row, tac_broadcast_row,
    tac_unfold_row;
extern const tac_operator tac_concat_row, tac_pad_row, tac_slice_assign_row;
extern const tac_operator tac_gather_row, tac_gather_elements_row, tac_gather_nd_row,
    tac_scatter_elements_row, tac_scatter_nd_row;
extern const tac_operator tac_reduce_row, tac_scan_row, tac_rank_row, tac_softmax_row,
    tac_top_softmax_row, tac_normalize_row, tac_dft_row;
extern const tac_operator tac_matmul_row, tac_conv_row, tac_pool_row, tac_recurrent_row;
extern const tac_operator tac_resize_row, tac_yuv_row, tac_suppress_row;
extern const tac_operator tac_each_frame_row, tac_join_frames_row, tac_history_row;

#endif
