/* ONNX Runtime's own operators, as its release 1.32 defines them. Each is built of the standard
 * operators that its tools fused, so the optimiser sees one graph whichever way a file was saved.
 */
#ifndef TAC_IO_ONNX_READ_ORT_ORT_H
#define TAC_IO_ONNX_READ_ORT_ORT_H

#include "io/onnx/read/call.h"

/* A quantised tensor. Its zero point may be none. */
typedef struct ort_quantized {
    tac_value codes, scale, zero;
} ort_quantized;

/* The product of the codes, in integers, and then scaled. */
tac_value tac_ort_scaled_product(onnx_call *c, ort_quantized a, ort_quantized b);

/* The bias may be none. */
static inline tac_value tac_ort_add_bias(tac_value x, tac_value bias)
{
    return bias.graph ? tac_add(x, bias) : x;
}

/* A scale or zero point that has one element, as a scalar. None stays none. */
static inline tac_value tac_ort_scalar(tac_value parameter)
{
    return parameter.graph ? tac_reshape(parameter, TAC_SCALAR) : parameter;
}

/* Consumes an integer attribute of which only 0 is supported. */
static inline void tac_ort_refuse_flag(onnx_call *c, const char *name)
{
    if (tac_onnx_int(c, name, 0) != 0)
        tac_onnx_fail(c, TAC_ERR_UNSUPPORTED, "its %s is not supported", name);
}

#endif
