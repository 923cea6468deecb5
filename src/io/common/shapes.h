/* Rearrangements that several formats' operators are made of. */
#ifndef TAC_IO_COMMON_SHAPES_H
#define TAC_IO_COMMON_SHAPES_H

#include <tactus/tactus.h>

/* Of the sizes from `begin` up to `end`. */
tac_dim tac_size_product(tac_graph *g, const tac_shape *shape, int begin, int end);

/* A vector, or scalar, laid along one axis of a tensor of that rank. */
tac_value tac_vector_along(tac_value vector, int axis, int rank);

/* A tensor of fewer than two axes stays. */
tac_value tac_swap_last_axes(tac_value x);

/* Reverses the first lengths[i] elements along `time` of each index i along `batch`. The lengths
 * are i64, and the axes count from the front. */
tac_value tac_reverse_sequences(tac_value x, tac_value lengths, int time, int batch);

#endif
