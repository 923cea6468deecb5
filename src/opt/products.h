/* Convolutions, matrix products and pools, seen as the one kernel of conv.h sees them. */
#ifndef TAC_OPT_PRODUCTS_H
#define TAC_OPT_PRODUCTS_H

#include "kernels/recurrent/recurrent.h"
#include "opt/compiler.h"

typedef struct tac_product {
    tac_conv_kind kind;
    tac_id input, weights; /* A pool has no weights. */
    int channel_axis;      /* Of the input and of the result. */
    int64_t groups;        /* 1 unless it is dense. */
    tac_dim channels;      /* Of one group of the result. */
    tac_dim rows;          /* The inputs to each result. */
    tac_conv_term window;
    tac_dim before[TAC_CONV_WINDOW_AXES];
    bool padded; /* Along the last axis. */
} tac_product;

static inline bool tac_is_product(const tac_node *node)
{
    return tac_is_vector_float(node->dtype) && tac_op_is(node->op, TAC_PRODUCT);
}

tac_product tac_as_product(const tac_compiler *c, tac_id id);

static inline bool tac_views_constant(const tac_compiler *c, tac_id id)
{
    return tac_node_at(c, c->facts[id].root)->op == TAC_OP_CONSTANT;
}

/* The constant of one of a head's affine members. */
static inline tac_id tac_affine_constant(const tac_compiler *c, tac_id member)
{
    const tac_id *inputs = tac_node_at(c, member)->inputs;
    return inputs[!tac_views_constant(c, inputs[0])];
}

/* For a 3x3 convolution with channels and positions enough to pay for the transforms. */
bool tac_suits_winograd(tac_compiler *c, tac_id id);

/* For one channel out, with the inputs that lie side by side enough to fill vectors. */
bool tac_suits_dot(const tac_compiler *c, const tac_product *product);

/* fusion_heads.c: makes the node part of the group's head, if it can be. */
bool tac_extend_head(tac_compiler *c, tac_group *group, tac_id id);

/* projections.c: a recurrent layer's group takes in the product that makes its gates, if that has
 * few inputs. Its members are then the matmul, and the additions of its biases. */
void tac_take_projection(tac_compiler *c, tac_group *group);
/* Those weights and biases as recurrent.h has them. Returns the node of the inputs. */
tac_id tac_pack_projection(tac_compiler *c, const tac_group *group, tac_cell_params *params);

/* repack.c: the group's weights as panels, packed now if they are constant, else by steps. */
tac_view tac_pack_weights(tac_compiler *c, const tac_group *group, tac_dim rows, int64_t *width);

tac_view tac_pack_winograd(tac_compiler *c, tac_id conv, int64_t *width);

#endif
