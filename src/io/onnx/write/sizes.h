/* Sizes as ONNX values: each is an i64 scalar, and a list of them an i64 vector. */
#ifndef TAC_IO_ONNX_WRITE_SIZES_H
#define TAC_IO_ONNX_WRITE_SIZES_H

#include "io/onnx/write/draft.h"

onnx_term *tac_draft_size(onnx_draft *d, tac_dim dim);
onnx_term *tac_draft_vector(onnx_draft *d, onnx_term *const *sizes, int count);
onnx_term *tac_draft_dims(onnx_draft *d, tac_shape dims);
#define DIMS(d, ...) tac_draft_dims(d, TAC_SHAPE(__VA_ARGS__))
/* 0, 1 ... count - 1 */
onnx_term *tac_draft_range(onnx_term *count);
/* A vector laid along one axis of a tensor of that rank. */
onnx_term *tac_draft_along(onnx_term *vector, int axis, int rank);
const char *tac_draft_dim_name(onnx_draft *d, tac_dim dim);

/* Notes that this node gives a size. */
void tac_draft_declare_measure(onnx_draft *d, uint32_t id);
/* Whether data decides the size. */
bool tac_draft_is_measured(onnx_draft *d, tac_dim dim);

#endif
