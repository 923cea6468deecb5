/* The main graph of a draft, from its inputs to the finished file. */
#ifndef TAC_IO_ONNX_WRITE_MODEL_H
#define TAC_IO_ONNX_WRITE_MODEL_H

#include "io/onnx/write/draft.h"

/* Starts the main graph with its inputs, states and constants. */
bool tac_draft_begin(onnx_draft *d, const tac_graph *g, bool is_plan);
/* By node: whether it is an output, or the next value of a state. NULL after a failure. */
bool *tac_draft_results(onnx_draft *d);
/* Drafts into the main graph whatever those results need and it still lacks. */
void tac_draft_remaining(onnx_draft *d);
/* Declares the graph's own outputs, writes the file and frees the draft. */
tac_status tac_draft_finish(onnx_draft *d, const char *path, tac_error *error);

/* Drafts the nodes marked, and those that they need, in the main graph. `needed` may be NULL. */
void tac_draft_with_operands(onnx_draft *d, bool *needed);

#endif
