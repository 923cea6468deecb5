/* Turns a draft's bodies into protobuf. */
#ifndef TAC_IO_ONNX_WRITE_ENCODE_H
#define TAC_IO_ONNX_WRITE_ENCODE_H

#include "io/onnx/write/draft.h"

void tac_draft_encode_function(onnx_draft *d, onnx_body *body, const char *name);
void tac_draft_encode_model(onnx_draft *d, tac_buffer *out);

#define ONNX_PLAN_DOMAIN "tactus.plan"

#endif
