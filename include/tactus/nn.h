/* The layers of neural networks. Every function here is [not real-time safe]. */
#ifndef TACTUS_NN_H
#define TACTUS_NN_H

#include <tactus/graph.h>

TAC_BEGIN_C

/* NumPy's matmul, on floats or integers: leading axes broadcast, and a vector may stand on either
 * side. To transpose a side, use tac_transpose, which moves no data. */
TAC_API tac_value tac_matmul(tac_value a, tac_value b);
/* x [..., in] times weights [out, in], plus a bias [out] or none. */
TAC_API tac_value tac_linear(tac_value x, tac_value weights, tac_value bias);
TAC_API tac_value tac_einsum(const char *equation, const tac_value *operands, size_t count);

/* Convolution and pooling slide over one to three spatial axes. */
#define TAC_MAX_SPATIAL 3

typedef enum tac_layout {
    TAC_CHANNELS_FIRST, /* [batch, channels, spatial...] */
    TAC_CHANNELS_LAST   /* [batch, spatial..., channels] */
} tac_layout;

/* The order of a filter's axes: O for outputs, I for inputs, X for the spatial ones. */
typedef enum tac_filter_layout {
    TAC_FILTER_DEFAULT, /* OIX for tac_conv, IOX for tac_conv_transpose */
    TAC_FILTER_OIX,
    TAC_FILTER_IOX,
    TAC_FILTER_OXI,
    TAC_FILTER_IXO,
    TAC_FILTER_XIO,
    TAC_FILTER_XOI
} tac_filter_layout;

typedef enum tac_padding {
    TAC_PADDING_EXPLICIT,   /* pad_before and pad_after */
    TAC_PADDING_SAME_UPPER, /* ceil(size / stride) outputs; an odd unit of padding goes last */
    TAC_PADDING_SAME_LOWER, /* The same, but it goes first. */
    TAC_PADDING_CAUSAL      /* The whole span but one goes first. */
} tac_padding;

/* A stride, dilation or group count of 0 means 1. */
typedef struct tac_conv_options {
    size_t size;
    tac_value bias; /* [outputs], or none */
    int64_t stride[TAC_MAX_SPATIAL], dilation[TAC_MAX_SPATIAL];
    tac_padding padding;
    tac_dim pad_before[TAC_MAX_SPATIAL], pad_after[TAC_MAX_SPATIAL];
    int64_t groups;
    tac_layout layout;
    tac_filter_layout filter_layout;
    /* Transposed only: extra outputs at the end of each axis, or the sizes outright. */
    int64_t output_padding[TAC_MAX_SPATIAL];
    tac_dim output_size[TAC_MAX_SPATIAL];
} tac_conv_options;

/* The filter is [outputs, inputs / groups, spatial...], of fixed size. */
TAC_API tac_value tac_conv(tac_value x, tac_value filter, const tac_conv_options *options);
/* The filter is [inputs, outputs / groups, spatial...]. Padding crops the result. */
TAC_API tac_value tac_conv_transpose(tac_value x, tac_value filter,
                                     const tac_conv_options *options);

typedef struct tac_pool_options {
    size_t size;
    int64_t window[TAC_MAX_SPATIAL]; /* All 0: the whole of each axis. */
    int64_t stride[TAC_MAX_SPATIAL], dilation[TAC_MAX_SPATIAL];
    tac_padding padding;
    tac_dim pad_before[TAC_MAX_SPATIAL], pad_after[TAC_MAX_SPATIAL];
    tac_layout layout;
    bool round_up;      /* Keep a last, partial window unless it starts past the input. */
    bool count_padding; /* An average divides by the padding too. */
    tac_dim output_size[TAC_MAX_SPATIAL]; /* If not 0, overrides the rounding. */
} tac_pool_options;

/* On floats, and for the maximum on 8- and 16-bit integers too. Padding is never the maximum. */
TAC_API tac_value tac_max_pool(tac_value x, const tac_pool_options *options);
TAC_API tac_value tac_average_pool(tac_value x, const tac_pool_options *options);
TAC_API tac_value tac_l2_pool(tac_value x, const tac_pool_options *options);

typedef struct tac_norm_options {
    size_t size;
    /* Either may be none. Where there is a channel axis they are [channels]; otherwise they
     * broadcast to x. */
    tac_value scale, bias;
    float epsilon; /* 0 means 1e-5. */
} tac_norm_options;

TAC_API tac_value tac_batch_norm(tac_value x, tac_value mean, tac_value variance, int channel_axis,
                                 const tac_norm_options *options);
TAC_API tac_value tac_instance_norm(tac_value x, int channel_axis, const tac_norm_options *options);
TAC_API tac_value tac_group_norm(tac_value x, int channel_axis, int64_t groups,
                                 const tac_norm_options *options);
TAC_API tac_value tac_layer_norm(tac_value x, tac_axes axes, const tac_norm_options *options);
TAC_API tac_value tac_rms_norm(tac_value x, tac_axes axes, const tac_norm_options *options);
/* x / sqrt(max(sum of squares, epsilon)) */
TAC_API tac_value tac_l2_normalize(tac_value x, tac_axes axes, float epsilon);

/* x / (bias + alpha * energy) ^ beta, where the energy is the sum of the squares of an element and
 * its neighbours along an axis: this many before it, and this many after. */
TAC_API tac_value tac_local_response_norm(tac_value x, int axis, int64_t before, int64_t after,
                                          float alpha, float beta, float bias);

typedef struct tac_attention_options {
    size_t size;
    /* None, or it broadcasts to [..., queries, keys]: bools that are false where a query may not
     * see a key, or numbers to add to the scores. A query that may see no key gives zeros. */
    tac_value mask;
    tac_value scale; /* Of the products. None means 1 / sqrt(width). */
    float softcap;   /* If not 0, a product p becomes softcap * tanh(p / softcap). */
} tac_attention_options;

typedef struct tac_attended {
    tac_value result; /* [..., queries, value width] */
    /* The scores at each stage, [..., queries, keys]. Those that go unused cost nothing. */
    tac_value products, capped, masked, weights;
} tac_attended;

/* Scaled dot-product attention of query [..., queries, width] to key [..., keys, width] and value
 * [..., keys, value width]. Leading axes broadcast; and if the last of them counts heads, several
 * of the query's in a row may share each of the others'. */
TAC_API tac_attended tac_attention(tac_value query, tac_value key, tac_value value,
                                   const tac_attention_options *options);

typedef enum tac_direction { TAC_FORWARD, TAC_BACKWARD, TAC_BIDIRECTIONAL } tac_direction;

/* Each formula is followed by the alpha and beta that it has where none are given. */
typedef enum tac_gate_function {
    TAC_GATE_DEFAULT,
    TAC_GATE_SIGMOID,
    TAC_GATE_TANH,
    TAC_GATE_RELU,
    TAC_GATE_HARD_SIGMOID, /* alpha x + beta, in 0..1; 0.2, 0.5 */
    TAC_GATE_IDENTITY,
    TAC_GATE_AFFINE,           /* alpha x + beta; 1, 0 */
    TAC_GATE_LEAKY_RELU,       /* x < 0 ? alpha x : x; 0.01 */
    TAC_GATE_THRESHOLDED_RELU, /* x > alpha ? x : 0; 1 */
    TAC_GATE_SCALED_TANH,      /* alpha tanh(beta x); 1, 1 */
    TAC_GATE_ELU,              /* x < 0 ? alpha (exp(x) - 1) : x; 1 */
    TAC_GATE_SOFTSIGN,
    TAC_GATE_SOFTPLUS
} tac_gate_function;

typedef struct tac_gate_activation {
    tac_gate_function function;
    double alpha, beta; /* Taken as they are, 0 included, and rounded to f32. */
} tac_gate_activation;

/* D is the number of directions, G of gates and H of hidden units. Every value may be none. */
typedef struct tac_recurrent_options {
    size_t size;
    tac_value bias, recurrent_bias;         /* [D, G * H] */
    tac_value initial_hidden, initial_cell; /* [D, batch, H] */
    tac_value peepholes;                    /* LSTM: [D, 3 * H], for the gates i, o, f */
    tac_value lengths;                      /* [batch] integers; later outputs are zero */
    /* The gates' order in weights and biases. The defaults are PyTorch's: "ifgo" and "rzn". */
    const char *gate_order;
    tac_direction direction;
    /* RNN: the cell's (tanh). GRU and LSTM: the gates' (sigmoid), the candidate's (tanh) and the
     * LSTM output's (tanh). */
    tac_gate_function functions[3];
    float clip;        /* If not 0, bounds what goes into the first two functions. */
    bool reset_before; /* GRU: apply the reset gate before the recurrent product, not after. */
    /* For other parameters, or directions that differ. Where activations[d][i] has a function, it
     * takes the place of functions[i] in direction d. */
    tac_gate_activation activations[2][3];
} tac_recurrent_options;

typedef struct tac_recurrent {
    tac_value sequence;     /* [time, D, batch, H] */
    tac_value hidden, cell; /* The last state, [D, batch, H]. Only an LSTM has a cell. */
} tac_recurrent;

/* x is [time, batch, inputs], weights [D, G * H, inputs] and recurrence [D, G * H, H].
 * A single cell is a sequence of one step. */
TAC_API tac_recurrent tac_rnn(tac_value x, tac_value weights, tac_value recurrence,
                              const tac_recurrent_options *options);
TAC_API tac_recurrent tac_gru(tac_value x, tac_value weights, tac_value recurrence,
                              const tac_recurrent_options *options);
TAC_API tac_recurrent tac_lstm(tac_value x, tac_value weights, tac_value recurrence,
                               const tac_recurrent_options *options);

TAC_END_C

#endif
