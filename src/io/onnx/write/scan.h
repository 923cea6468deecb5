/* Drafting a Scan. Its terms are in the list of the body around it, which they may read. */
#ifndef TAC_IO_ONNX_WRITE_SCAN_H
#define TAC_IO_ONNX_WRITE_SCAN_H

#include "io/onnx/write/draft.h"

/* Terms made from now on are inside it. NULL after a failure. */
onnx_scan *tac_scan_open(onnx_draft *d);

/* A state, which stays as it is unless its item of `nexts` is set. With no initial value it starts
 * as zeros. */
onnx_term *tac_scan_state(onnx_draft *d, onnx_term *initial, tac_dtype dtype, tac_shape shape);
/* This turn's slice of x, which has that shape. */
onnx_term *tac_scan_slice(onnx_term *x, tac_shape shape);
void tac_scan_stack(onnx_term *x, tac_shape shape);

/* Makes the node. Its outputs are the last states, and then the stacks. The first `skipped` turns
 * leave the states alone, and stack zeros; for that it scans one more input, the last. */
onnx_term *tac_scan_close(onnx_draft *d, tac_dim turns, tac_dim skipped);
/* Ends a graph that has neither states nor slices. What it stacks are its outputs, as they are. */
onnx_scan *tac_scan_close_side(onnx_draft *d);
onnx_term *tac_draft_if(onnx_term *condition, onnx_scan *if_true, const onnx_scan *if_false);
onnx_term *tac_scan_output(onnx_term *node, size_t index);

/* `second` if the i64 scalar is 1, and `first` if it is 0. Unlike Where, it takes every type. */
onnx_term *tac_draft_either(onnx_term *which, onnx_term *first, onnx_term *second);

#endif
