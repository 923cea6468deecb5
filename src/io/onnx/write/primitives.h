/* How each primitive is written. A rule keeps tactus's meaning where ONNX's differs or is
 * undefined, and computes in the types that ONNX runtimes all have. */
#ifndef TAC_IO_ONNX_WRITE_PRIMITIVES_H
#define TAC_IO_ONNX_WRITE_PRIMITIVES_H

#include "io/onnx/write/sizes.h"

enum { ONNX_MOST_OPERANDS = 6 }; /* But for concat, which has its own way. */

typedef struct onnx_primitive {
    onnx_draft *d;
    uint32_t id;
    tac_node_info node;
    onnx_term *in[ONNX_MOST_OPERANDS]; /* NULL where left out. */
    const char *op;                    /* From its rule. */
} onnx_primitive;

/* Its result is cast to the node's type. */
typedef struct onnx_rule {
    const char *primitive;
    onnx_term *(*write)(const onnx_primitive *p);
    const char *op; /* For a function that serves several. */
} onnx_rule;

/* Each list ends with a row of zeros. */
const onnx_rule *tac_onnx_elementwise_rules(void);
const onnx_rule *tac_onnx_quantization_rules(void);
const onnx_rule *tac_onnx_move_rules(void);
const onnx_rule *tac_onnx_layer_rules(void);
const onnx_rule *tac_onnx_integer_rules(void);
const onnx_rule *tac_onnx_recurrent_rules(void);
const onnx_rule *tac_onnx_image_rules(void);
const onnx_rule *tac_onnx_sample_rules(void);
const onnx_rule *tac_onnx_iir_rules(void);

tac_node_info tac_primitive_operand(const onnx_primitive *p, size_t index);
tac_shape tac_primitive_dims(const onnx_primitive *p, const char *attribute);
int64_t tac_primitive_int(const onnx_primitive *p, const char *attribute);
double tac_primitive_number(const onnx_primitive *p, const char *attribute);
onnx_term *tac_primitive_refuse(const onnx_primitive *p, const char *reason);

/* The bits of an integer type, less any for its sign. */
static inline int tac_value_bits(tac_dtype dtype)
{
    return 8 * (int)tac_dtype_size(dtype) - !tac_is_unsigned(dtype);
}

/* Bools and narrow integers as i32, and u32 and u64 as i64. Casting back undoes it. */
onnx_term *tac_draft_widen(onnx_term *x);
/* The same, for comparing: u64 is moved to keep its order, and tac_draft_from_comparable moves it
 * back. */
onnx_term *tac_draft_to_comparable(onnx_term *x);
onnx_term *tac_draft_from_comparable(onnx_term *x, tac_dtype dtype);

/* Floats brought within an integer type, so that casting them does as tac_cast does. */
onnx_term *tac_draft_saturate(onnx_term *x, tac_dtype to);

/* Sizes are scalars. */
onnx_term *tac_draft_slice(onnx_term *x, int axis, onnx_term *start, onnx_term *end);
onnx_term *tac_draft_concat(onnx_term *a, onnx_term *b, int axis);
onnx_term *tac_draft_pad(onnx_term *x, const tac_shape *before, const tac_shape *after,
                         onnx_term *value);
onnx_term *tac_draft_gather(onnx_term *x, onnx_term *indices, int axis);
/* The elements that padding of any width, and not constant, repeats at these places of an axis. */
onnx_term *tac_draft_padded_sources(tac_pad_mode mode, onnx_term *places, onnx_term *length);

/* The rule of slice_assign, for any node with such operands and attributes. */
onnx_term *tac_draft_slice_assign(const onnx_primitive *p);

/* For a cast to i32 of a product, in doubles, of codes less their zero points: MatMulInteger or
 * ConvInteger. Otherwise NULL. */
onnx_term *tac_draft_exact_product(const onnx_primitive *cast);

/* The image that a yuv node's operands stand for. Its phases and shifts are for these axes. */
onnx_term *tac_draft_colours(const onnx_primitive *p, tac_axes axes);

/* For a slice that reads only an LSTM's hidden state: that alone. Otherwise its operand. */
onnx_term *tac_draft_slice_source(const onnx_primitive *slice);

#endif
