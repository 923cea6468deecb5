/* What the forms of attention share. Heads are [batch, heads, time, size]. */
#ifndef TAC_IO_ONNX_READ_OPS_HEADS_H
#define TAC_IO_ONNX_READ_OPS_HEADS_H

#include "io/onnx/read/call.h"

/* From [batch, time, heads * size], and back. */
tac_value tac_onnx_split_heads(tac_value x, int64_t heads);
tac_value tac_onnx_join_heads(tac_value x);
/* The past may be none. */
tac_value tac_onnx_after_past(tac_value past, tac_value x);
/* Rotates the first pairs of each head. The cosines and sines are [batch, time, pairs]. */
tac_value tac_onnx_rotate(tac_value x, tac_value cosines, tac_value sines, bool interleaved);

#endif
