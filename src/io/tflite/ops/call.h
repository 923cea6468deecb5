/* TFLite's operators, and how those that build them read their operands.
 *
 * An operator that computes reads its inputs as numbers, and its result is quantised again if the
 * output is. One that only moves elements reads them as they are stored. */
#ifndef TAC_IO_TFLITE_OPS_CALL_H
#define TAC_IO_TFLITE_OPS_CALL_H

#include "io/common/flow.h"
#include "io/common/shapes.h"
#include "io/tflite/flexbuffer.h"
#include "io/tflite/reader.h"

#include <string.h>

typedef struct tfl_call {
    tfl_reader *reader;
    tac_graph *g;
    tfl_subgraph *subgraph;
    tfl_code *code;
    fb_table table, options;
    int options_tag;
    fb_vector inputs, outputs;
    char label[TFL_LABEL_BYTES];
    size_t inputs_read; /* Up to the last. */
    bool has_complex_input, on_imaginary_part;
} tfl_call;

typedef struct tfl_operator {
    const char *name;
    /* Returns the first output, or none if it has set the outputs itself. */
    tac_value (*build)(tfl_call *c);
    union { /* For a `build` that serves several operators. */
        tac_value (*unary)(tac_value x);
        tac_value (*binary)(tac_value a, tac_value b);
        tac_value (*reduce)(tac_value x, tac_axes axes, tac_keep keep);
        tac_value (*find)(tac_value x, int axis, tac_keep keep);
        tac_value (*pool)(tac_value x, const tac_pool_options *options);
        tac_scatter_mode combine;
    };
    bool by_parts;            /* For complex operands, it is built once on each part. */
    unsigned subgraph_fields; /* A bit for each of its options that names a subgraph. */
} tfl_operator;

/* Each table ends with a row that has no name. */
extern const tfl_operator tac_tfl_elementwise[], tac_tfl_shapes[], tac_tfl_slices[],
    tac_tfl_indexing[], tac_tfl_reductions[], tac_tfl_layers[], tac_tfl_recurrences[],
    tac_tfl_signals[], tac_tfl_control[], tac_tfl_resources[], tac_tfl_detection[],
    tac_tfl_mediapipe[];

const tfl_operator *tac_tfl_find_operator(const char *name);
/* A subgraph's operator at this index. It may be used only if the load has not failed. */
tfl_call tac_tfl_open_call(tfl_reader *r, tfl_subgraph *subgraph, size_t index);

/* Fails the load, naming the call, and returns a failed value. */
tac_value tac_tfl_refuse(const tfl_call *c, tac_status status, const char *format, ...)
    TAC_PRINTF(3, 4);
/* The same for a value that must be known at load time and is not. */
tac_value tac_tfl_fail_unknown(const tfl_call *c, tac_value value, const char *what);

bool tac_tfl_has_input(const tfl_call *c, size_t i);
tfl_tensor *tac_tfl_input_tensor(tfl_call *c, size_t i);
tfl_tensor *tac_tfl_output_tensor(const tfl_call *c, size_t i);
tfl_quantization tac_tfl_input_quantization(tfl_call *c, size_t i);
tfl_quantization tac_tfl_output_quantization(const tfl_call *c, size_t i);

/* An input of any kind; its data as it is stored; and the numbers that this stands for. */
tfl_value tac_tfl_value(tfl_call *c, size_t i);
tac_value tac_tfl_stored(tfl_call *c, size_t i);
tac_value tac_tfl_numbers(tfl_call *c, size_t i);
/* The numbers of an input that may be left out, or none. */
tac_value tac_tfl_optional(tfl_call *c, size_t i);
/* The numbers of weights, which multiply the input `by`. */
tac_value tac_tfl_weights(tfl_call *c, size_t i, size_t by);

/* Sizes, which may be flexible or decided by data, and fill at most `capacity`. */
size_t tac_tfl_sizes(tfl_call *c, size_t i, const char *what, tac_dim *sizes, size_t capacity);
tac_shape tac_tfl_shape(tfl_call *c, size_t i, const char *what);
tac_dim tac_tfl_size(tfl_call *c, size_t i, const char *what);
/* These must be known at load time. */
tac_shape tac_tfl_integers(tfl_call *c, size_t i, const char *what);
int tac_tfl_integer(tfl_call *c, size_t i, const char *what);
float tac_tfl_number(tfl_call *c, size_t i, const char *what);

/* An axis of a tensor of this rank, counted from the front. On a mistake, 0. */
int tac_tfl_axis(const tfl_call *c, int64_t axis, int rank);
/* Refuses any other. */
bool tac_tfl_has_rank(const tfl_call *c, tac_value x, int least, int greatest);
/* An option that must be at least 1, which it is on a mistake. */
int tac_tfl_positive(const tfl_call *c, int64_t number, const char *what);

enum { FUSED_NONE, FUSED_RELU, FUSED_RELU_N1_TO_1, FUSED_RELU6, FUSED_TANH };
/* A fused activation that clamps, as all but those of recurrent operators must. */
tac_value tac_tfl_clamp(const tfl_call *c, int activation, tac_value x);

/* Converts numbers to the output's type. Data that has its type stays as it is. */
void tac_tfl_set_output(const tfl_call *c, size_t i, tac_value value);
void tac_tfl_set_value(const tfl_call *c, size_t i, tfl_value value);

/* Gives a variable its next value. */
void tac_tfl_assign(const tfl_call *c, tfl_variable *variable, tac_value value);

/* What a custom operator has in place of options. */
fb_buffer tac_tfl_custom_options(const tfl_call *c);
/* One of those, which must be at least 1. It also fails if the map has proved to be damaged. */
int tac_tfl_custom_count(const tfl_call *c, flex_value map, const char *key, int otherwise);

/* For operators of other families. */
tac_value tac_tfl_atan2(tac_value y, tac_value x);

static inline bool tfl_is(const tfl_call *c, const char *name)
{
    return strcmp(c->code->name, name) == 0;
}

static inline int tfl_rank(tac_value x)
{
    return tac_shape_of(x).rank;
}

static inline tac_value tfl_failed(const tfl_call *c)
{
    return (tac_value){c->g, 0};
}

static inline tac_value tfl_zeros(const tfl_call *c, tac_dtype dtype, tac_shape shape)
{
    const uint64_t bits = 0;
    return tac_broadcast(tac_constant(c->g, tac_tensor_wrap(&bits, dtype, TAC_SCALAR)), shape);
}

/* Element i of the last axis, which is dropped. */
static inline tac_value tfl_element(tac_value x, int64_t i)
{
    return tac_squeeze(tac_narrow(x, -1, i, 1), TAC_AXES(-1));
}

#endif
