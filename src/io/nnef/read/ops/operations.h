/* The standard operations, and what those that build them share. */
#ifndef TAC_IO_NNEF_READ_OPS_OPERATIONS_H
#define TAC_IO_NNEF_READ_OPS_OPERATIONS_H

#include "io/nnef/read/reader.h"

typedef struct nnef_operation {
    const char *name;
    const char *parameters;              /* In NNEF's syntax; with no type, a tensor<scalar>. */
    tac_value (*build)(nnef_call *call); /* NULL if unsupported. */
    union {                              /* For a `build` that serves several operations. */
        tac_value (*unary)(tac_value x);
        tac_value (*binary)(tac_value a, tac_value b);
        tac_value (*reduce)(tac_value x, tac_axes axes, tac_keep keep);
    };
} nnef_operation;

/* Each table ends with a row that has no name. */
extern const nnef_operation tac_nnef_source_operations[], tac_nnef_elementwise_operations[],
    tac_nnef_shape_operations[], tac_nnef_reduce_operations[], tac_nnef_convolution_operations[],
    tac_nnef_pool_operations[], tac_nnef_quantize_operations[];

/* The symbol for a variable's label, with the `file` that it names if there is one. NULL if the
 * label leads outside the model, or the load has failed. */
nnef_symbol *tac_nnef_open_label(nnef_reader *r, const char *label);

/* NULL if there is none of that name. */
const nnef_operation *tac_nnef_find_standard(const nnef_symbol *name);

/* Fails the load, naming the call. Returns a failed value. */
tac_value tac_nnef_refuse(const nnef_call *call, const char *format, ...) TAC_PRINTF(2, 3);

/* The argument for a parameter. If the operation has no such parameter, it is of no kind and reads
 * as zero or empty, so that one function can serve operations whose parameters differ. */
nnef_value tac_nnef_argument(const nnef_call *call, const char *name);
/* An array of integers that has at most one for each axis. */
tac_shape tac_nnef_integers(const nnef_call *call, const char *name);
/* The same, each at least 1. */
tac_shape tac_nnef_extents(const nnef_call *call, const char *name);
/* The same, each a different axis of a tensor of this rank. On a mistake, the list is empty. */
tac_axes tac_nnef_axes(const nnef_call *call, const char *name, int rank);
/* The argument "axis". On a mistake, 0. */
int tac_nnef_axis(const nnef_call *call, int rank);
/* An array of tensors. On NULL, the load has failed. */
const tac_value *tac_nnef_tensors(const nnef_call *call, const char *name);
/* Makes the call's results an array or tuple of these tensors. Returns none. */
tac_value tac_nnef_set_results(nnef_call *call, nnef_kind kind, const tac_value *tensors,
                               size_t count);

static inline tac_value nnef_operand(const nnef_call *call, size_t position)
{
    return call->arguments[position].tensor;
}

static inline int64_t nnef_integer_argument(const nnef_call *call, const char *name)
{
    nnef_value value = tac_nnef_argument(call, name);
    return value.kind == NNEF_NONE ? 0 : value.integer;
}

static inline double nnef_scalar_argument(const nnef_call *call, const char *name)
{
    return tac_nnef_argument(call, name).scalar;
}

static inline int nnef_rank(tac_value x)
{
    return tac_shape_of(x).rank;
}

/* NNEF aligns shapes on the left: these give x, or the shorter operand, trailing axes of size 1. */
tac_value tac_nnef_append_axes(tac_value x, int rank);
tac_value tac_nnef_binary_op(tac_value (*binary)(tac_value, tac_value), tac_value a, tac_value b);
tac_value tac_nnef_add_bias(tac_value x, tac_value bias);

/* The product of the sizes of axes `first` to `end` - 1. */
tac_dim tac_nnef_volume(tac_graph *g, tac_shape shape, int first, int end);
/* Rounds halves upwards. */
tac_value tac_nnef_round(tac_value x);
/* The values that a variable's stored codes stand for, by its entry in graph.quant. */
tac_value tac_nnef_dequantize(const nnef_call *quantizer, tac_value codes);

#endif
