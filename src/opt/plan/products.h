/* Convolutions, matrix products and pools, seen as the one kernel of conv.h sees them. */
#ifndef TAC_OPT_PLAN_PRODUCTS_H
#define TAC_OPT_PLAN_PRODUCTS_H

#include "opt/compiler.h"

typedef struct tac_product {
    tac_conv_kind kind;
    tac_id input, weights; /* A pool has no weights. */
    int channel_axis;      /* Of the input and of the result. */
    int64_t groups;        /* 1 unless it is dense. */
    tac_dim channels;      /* Of one group of the result. */
    tac_dim depth;         /* The inputs to each result. */
    tac_conv_window window;
    tac_dim before[TAC_CONV_WINDOW_AXES];
    bool padded; /* Along the last axis. */
} tac_product;

static inline bool tac_is_product(const tac_node *node)
{
    return tac_is_vector_float(node->dtype) && tac_op_is(node->op, TAC_PRODUCT);
}

/* A convolution, matrix product or pool on codes, which the kernel of integer.h computes. */
static inline bool tac_is_on_codes(const tac_node *node)
{
    return tac_op_is_integer_product(node->op) || node->op == TAC_OP_INTEGER_POOL;
}

static inline bool tac_is_matmul(const tac_node *node)
{
    return node->op == TAC_OP_MATMUL || node->op == TAC_OP_INTEGER_MATMUL;
}

tac_product tac_as_product(const tac_compiler *c, tac_id id);

static inline bool tac_views_constant(const tac_compiler *c, tac_id id)
{
    return tac_node_at(c, c->facts[id].root)->op == TAC_OP_CONSTANT;
}

/* The constant of one of a fused product's affine members. */
static inline tac_id tac_affine_constant(const tac_compiler *c, tac_id member)
{
    const tac_id *inputs = tac_node_at(c, member)->inputs;
    return inputs[!tac_views_constant(c, inputs[0])];
}

/* The product as its kernel family weighs it. Its input is taken to be planar. */
tac_conv_problem tac_conv_problem_of(tac_compiler *c, tac_id id);

#endif
