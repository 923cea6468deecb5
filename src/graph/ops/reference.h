/* What the operators' reference evaluations are written with. They aim to be plainly right. */
#ifndef TAC_GRAPH_OPS_REFERENCE_H
#define TAC_GRAPH_OPS_REFERENCE_H

#include "base/memory.h"
#include "graph/core/node.h"

/* One node's evaluation. Every size is fixed, and every tensor is packed and has its strides. */
typedef struct tac_evaluation {
    const tac_node *node;
    const tac_tensor *in; /* One that is left out has no type. */
    tac_tensor out;       /* Zeroed. */
    tac_pool scratch;
    bool out_of_memory;
} tac_evaluation;

/* Zeroed memory that lasts for the evaluation. On NULL, just return. */
void *tac_evaluation_take(tac_evaluation *e, int64_t count, size_t size);
/* A tensor's elements as doubles, in such memory. */
double *tac_evaluation_doubles(tac_evaluation *e, const tac_tensor *tensor);

/* A float as a double; an integer or bool extended to 64 bits as its type's sign says. */
typedef union tac_element {
    double real;
    int64_t whole;
    uint64_t bits;
} tac_element;

tac_element tac_load_element(const tac_tensor *tensor, int64_t offset);
/* Floats round and integers wrap. */
void tac_store_element(const tac_tensor *tensor, int64_t offset, tac_element element);
/* Any type as a double, and back as tac_cast would. */
double tac_load_real(const tac_tensor *tensor, int64_t offset);
void tac_store_real(const tac_tensor *tensor, int64_t offset, double real);
void tac_copy_element(const tac_tensor *to, int64_t to_offset, const tac_tensor *from,
                      int64_t from_offset);

/* The meaning of tac_cast, and of the operators with two operands. */
tac_element tac_convert_element(tac_element x, tac_dtype from, tac_dtype to);
tac_element tac_combine_elements(tac_op op, tac_dtype dtype, tac_element a, tac_element b);

/* The product of the fixed sizes from axis `first` up to `end`, or of them all. It saturates. */
int64_t tac_product_of(const tac_shape *shape, int first, int end);
int64_t tac_count_of(const tac_shape *shape);

/* tac_tensor_wrap, with the strides filled in. */
tac_tensor tac_packed(const void *data, tac_dtype dtype, tac_shape shape);
/* A view with this shape, whose stride is 0 along each axis that it repeats. */
tac_tensor tac_broadcast_tensor(const tac_tensor *tensor, const tac_shape *shape);
/* The part of a tensor that slice attributes pick. The shape must not be empty. */
tac_tensor tac_slice_tensor(const tac_tensor *tensor, const tac_slice_attrs *slice,
                            const tac_shape *shape);
/* Copies `from` to the same indices of `to`. Both have their strides. */
void tac_copy_tensor(const tac_tensor *to, const tac_tensor *from);

/* Steps to the next index in row-major order; false after the last. A shape that is not empty is
 * walked by
 *     int64_t index[TAC_MAX_RANK] = {0};
 *     do { ... } while (tac_next_index(&shape, index)); */
static inline bool tac_next_index(const tac_shape *shape, int64_t *index)
{
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        if (++index[axis] < shape->dims[axis])
            return true;
        index[axis] = 0;
    }
    return false;
}

static inline int64_t tac_offset_of(const tac_tensor *tensor, const int64_t *index)
{
    int64_t offset = 0;
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        offset += index[axis] * tensor->strides[axis];
    return offset;
}

#endif
