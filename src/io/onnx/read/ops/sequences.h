/* Sequences exist only while loading: each is a list of the values that it would hold. */
#ifndef TAC_IO_ONNX_READ_OPS_SEQUENCES_H
#define TAC_IO_ONNX_READ_OPS_SEQUENCES_H

#include "io/onnx/read/call.h"

/* What a loop's body sees of a sequence that it carries. It can only be appended to. */
tac_value tac_onnx_open_sequence(onnx_call *c);
/* What has been appended to `open` to make `grown`, stacked; none if nothing has. */
tac_value tac_onnx_appended(onnx_call *c, tac_value open, tac_value grown);
/* The sequence with each slice along the first axis of `stack` appended. */
tac_value tac_onnx_extend(onnx_call *c, tac_value sequence, tac_value stack);
/* An empty sequence, filled with the slices of `stack`, which are padded on `axis` from `sizes`.
 * It can only be concatenated along that axis. */
tac_value tac_onnx_ragged(onnx_call *c, tac_value empty, tac_value stack, tac_value sizes,
                          int axis);

/* x with `axis` and the one after it made one. */
tac_value tac_onnx_merge_axes(tac_value x, int axis);
/* x with its first axis moved to `axis`. */
tac_value tac_onnx_move_first_axis(tac_value x, int axis);

#endif
