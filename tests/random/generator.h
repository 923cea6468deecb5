/* Seeded random graphs over every operator, type and rank, with empty and flexible sizes.
 *
 * Each value carries a bound on its size and on how far two correct runs may differ. Most inputs
 * are multiples of 1/4, so many values are exact, full of ties, and must match bit for bit; the
 * others use every bit of their type. Operators that jump, such as round and less, are given only
 * exact values; so no mismatch is ever excused. */
#ifndef TESTS_RANDOM_GENERATOR_H
#define TESTS_RANDOM_GENERATOR_H

#include "support/tensors.h"

enum { MAX_SAMPLES = 256, MAX_PORTS = 48, MAX_SYMBOLS = 2, MAX_STATES = 8 };

typedef struct sample {
    tac_value value;
    double bound; /* Floats: no element is larger. */
    double error; /* 0 if it is exact. */
    int grain;    /* If exact, it is a multiple of 2 ^ -grain. */
} sample;

typedef struct random_state {
    tac_value initial, next;
    size_t position; /* Among the inputs, if it is one. */
} random_state;

typedef struct random_graph {
    tac_graph *g;
    test_random random;
    sample samples[MAX_SAMPLES], inputs[MAX_PORTS], outputs[MAX_PORTS];
    size_t sample_count, input_count, output_count;
    tac_dim symbols[MAX_SYMBOLS];
    int64_t limits[MAX_SYMBOLS];
    size_t symbol_count;
    random_state states[MAX_STATES];
    size_t state_count;
    int64_t most_elements;
    bool uses_every_bit; /* Some of its inputs and constants do. */
    bool is_quantized;   /* Its weights are, and so is nearly every result. */
    bool states_are_ports;
} random_graph;

/* The caller frees `r->g`. */
void random_graph_build(random_graph *r, uint64_t seed);
/* The same graph with an input for each state, and after its own outputs one for each update. */
void random_graph_build_stateless(random_graph *r, uint64_t seed);
/* The size that a dimension has when the symbols have these. */
int64_t size_given(const random_graph *r, tac_dim dim, const int64_t *symbols);
/* Floats from -2 to 2, which are multiples of 1/4 unless the grain is INEXACT; or small integers
 * with now and then a large one. */
void fill_with_samples(test_random *random, const tac_tensor *t, int grain);

/* What the files that add operators use. An operator that does not suit x returns x. */
typedef sample random_operator(random_graph *r, sample x);

random_operator random_smooth, random_jump, random_arithmetic, random_integer_op, random_choice,
    random_cast, random_quantized;
random_operator random_reshape, random_transpose, random_slice, random_spread, random_concat,
    random_pad, random_assign, random_gather, random_scatter, random_against_edge;
random_operator random_reduce, random_scan, random_rank, random_normalize, random_dft,
    random_matmul, random_conv, random_pool, random_recurrent, random_resize, random_3x3_conv,
    random_depthwise, random_top_softmax, random_attention;

int64_t pick(random_graph *r, int64_t least, int64_t greatest);
bool one_in(random_graph *r, int odds);
int pick_axis(random_graph *r, sample x);
tac_dtype pick_dtype(random_graph *r);

bool is_float(sample x);
int rank_of(sample x);
int64_t largest(const random_graph *r, tac_dim dim);

sample new_input(random_graph *r, tac_dtype dtype, tac_shape shape);
void add_output(random_graph *r, sample x);
sample new_constant(random_graph *r, tac_dtype dtype, tac_shape shape);
/* A constant, an input or an earlier value, of this type and shape. */
sample any_of_shape(random_graph *r, tac_dtype dtype, tac_shape shape);
/* The same, of a shape that broadcasts to x's. */
sample partner_of(random_graph *r, sample x, tac_dtype dtype);

/* Dequantised constant codes, of 8 bits or of 4 in blocks. */
sample quantized_weights(random_graph *r, tac_dtype dtype, tac_shape shape, int channel_axis,
                         int input_axis);

/* A value whose elements are those of a, or of a and b. */
sample moved(tac_value value, sample a);
sample mixed(tac_value value, sample a, sample b);
/* A result that inherits `error` and adds `roundings` of its own, unless it is free of error and
 * all multiples of 2 ^ -grain up to `bound` fit its type. */
sample computed(tac_value value, double bound, double error, int grain, double roundings);
enum { INEXACT = 99 }; /* A grain. */

#endif
