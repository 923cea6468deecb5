/* Finds the rule that writes each primitive. */
#ifndef TAC_IO_ONNX_WRITE_RULES_H
#define TAC_IO_ONNX_WRITE_RULES_H

#include "io/onnx/write/draft.h"

/* Drafts a node into the current body, after those of its operands that belong there. */
void tac_draft_primitive(onnx_draft *d, uint32_t id);

#endif
