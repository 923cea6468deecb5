/* Drafting nodes in an order that keeps each loop together, as a Scan. */
#ifndef TAC_IO_ONNX_WRITE_LOOPS_H
#define TAC_IO_ONNX_WRITE_LOOPS_H

#include "io/onnx/write/draft.h"

/* Drafts those that are needed, by id, and have no term yet. */
void tac_draft_needed(onnx_draft *d, const bool *needed);

#endif
