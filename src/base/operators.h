/* The primitive operators: a row each, and then what their operands and attributes mean. Every
 * layer builds its table from the columns that concern it, so a row that names a part which nobody
 * has written does not build.
 * Each has one result; everything else in the builder is made of them. */
#ifndef TAC_BASE_OPERATORS_H
#define TAC_BASE_OPERATORS_H

#include "base/filter.h"
#include "base/iir.h"
#include "base/integers.h"
#include "base/random.h"
#include "base/recurrent.h"
#include "base/sampling.h"
#include "base/window.h"

#include <tactus/tactus.h>

/* Traits. One that implies others includes their bits. */
// clang-format off
enum {
    /* The node states its own type or shape, rather than start from its first operand's. */
    TAC_ASKS_TYPE      = 1 << 0,
    TAC_ASKS_SHAPE     = 1 << 1,
    TAC_ASKS_BOTH      = TAC_ASKS_TYPE | TAC_ASKS_SHAPE,
    /* Its operands and attributes alone decide its result, so it may be folded. */
    TAC_PURE           = 1 << 2,
    /* A graph of only such operators may be given an output that is also an input. */
    TAC_IN_PLACE       = 1 << 3,
    TAC_PICKS          = 1 << 4,  /* It reads only a part of its first operand. */
    TAC_REMEMBERS      = 1 << 5,  /* In a stream, it must see every block. */

    /* Its first operand stands for a loop; see graph/ops/nesting.h. */
    TAC_OF_LOOP        = 1 << 6,
    TAC_NO_STEP        = 1 << 7 | TAC_OF_LOOP, /* It is a view that the loop itself moves. */
    TAC_ENTERS_LOOP    = 1 << 8 | TAC_NO_STEP,
    TAC_LEAVES_LOOP    = 1 << 30 | TAC_OF_LOOP,

    /* What its kernel can do. */
    TAC_HOSTS_EPILOGUE = 1 << 9,  /* Elementwise work on its result, through tac_add_epilogue. */
    TAC_CONVERTS_INPUT = 1 << 10, /* Read its first operand as f32 from another type. */
    TAC_KEEPS_ORDER    = 1 << 11, /* Write in its first operand's memory order. */

    /* Kinds. */
    TAC_SOURCE         = 1 << 12 | TAC_ASKS_TYPE | TAC_ASKS_SHAPE | TAC_IN_PLACE,
    TAC_ELEMENTWISE    = 1 << 13 | TAC_PURE | TAC_IN_PLACE, /* Operands broadcast. */
    TAC_MOVES          = 1 << 14 | TAC_PURE,                /* It rearranges elements... */
    TAC_VIEW           = 1 << 15 | TAC_MOVES,               /* ...by strides alone... */
    TAC_INDEXES        = 1 << 16 | TAC_MOVES,               /* ...or as its second operand says. */
    TAC_PRODUCT        = 1 << 17 | TAC_PURE | TAC_HOSTS_EPILOGUE,
    TAC_RESAMPLES      = 1 << 18 | TAC_PURE | TAC_ASKS_SHAPE | TAC_HOSTS_EPILOGUE |
                         TAC_CONVERTS_INPUT | TAC_KEEPS_ORDER,

    /* Of elementwise operators. With none of the first three, kernels call the maths library. */
    TAC_NATIVE         = 1 << 19,              /* The map machines have an exact instruction... */
    TAC_CHEAP          = 1 << 20 | TAC_NATIVE, /* ...that costs about as much as a sum. */
    TAC_APPROXIMATED   = 1 << 21,              /* They have one for use without precise_math. */
    TAC_COMMUTES       = 1 << 22,
    TAC_COMPARES       = 1 << 23               /* Its result is bool. */
};

/* The elementwise functions: the name in code and in text, the number of operands, their types,
 * the result for floats `a` and `b` in double, and traits. The row makes the builder call.
 * What they do to integers is in graph/ops, and in the exact machine. */
#define TAC_FUNCTIONS(F, X)                                                                        \
    F(X, NEG,         neg,         1, NUMBERS, -a,           TAC_CHEAP)                            \
    F(X, ABS,         abs,         1, NUMBERS, fabs(a),      TAC_CHEAP)                            \
    F(X, SIGN,        sign,        1, NUMBERS, a == 0 || isnan(a) ? a : copysign(1, a), TAC_CHEAP) \
    F(X, NOT,         not,         1, BITS,    NAN,          TAC_CHEAP)                            \
    F(X, FLOOR,       floor,       1, FLOATS,  floor(a),     TAC_CHEAP)                            \
    F(X, CEIL,        ceil,        1, FLOATS,  ceil(a),      TAC_CHEAP)                            \
    F(X, ROUND,       round,       1, FLOATS,  nearbyint(a), TAC_CHEAP)                            \
    F(X, SQRT,        sqrt,        1, FLOATS,  sqrt(a),      TAC_NATIVE)                           \
    F(X, EXP,         exp,         1, FLOATS,  exp(a),       TAC_APPROXIMATED)                     \
    F(X, TANH,        tanh,        1, FLOATS,  tanh(a),      TAC_APPROXIMATED)                     \
    F(X, SIGMOID,     sigmoid,     1, FLOATS,  1 / (1 + exp(-a)), TAC_APPROXIMATED)                \
    F(X, ERF,         erf,         1, FLOATS,  erf(a),       TAC_APPROXIMATED)                     \
    F(X, EXPM1,       expm1,       1, FLOATS,  expm1(a),     0)                                    \
    F(X, LOG,         log,         1, FLOATS,  log(a),       0)                                    \
    F(X, LOG1P,       log1p,       1, FLOATS,  log1p(a),     0)                                    \
    F(X, SIN,         sin,         1, FLOATS,  sin(a),       0)                                    \
    F(X, COS,         cos,         1, FLOATS,  cos(a),       0)                                    \
    F(X, TAN,         tan,         1, FLOATS,  tan(a),       0)                                    \
    F(X, ASIN,        asin,        1, FLOATS,  asin(a),      0)                                    \
    F(X, ACOS,        acos,        1, FLOATS,  acos(a),      0)                                    \
    F(X, ATAN,        atan,        1, FLOATS,  atan(a),      0)                                    \
    F(X, SINH,        sinh,        1, FLOATS,  sinh(a),      0)                                    \
    F(X, COSH,        cosh,        1, FLOATS,  cosh(a),      0)                                    \
    F(X, ASINH,       asinh,       1, FLOATS,  asinh(a),     0)                                    \
    F(X, ACOSH,       acosh,       1, FLOATS,  acosh(a),     0)                                    \
    F(X, ATANH,       atanh,       1, FLOATS,  atanh(a),     0)                                    \
    F(X, ADD,         add,         2, NUMBERS, a + b,        TAC_CHEAP | TAC_COMMUTES)             \
    F(X, SUB,         sub,         2, NUMBERS, a - b,        TAC_CHEAP)                            \
    F(X, MUL,         mul,         2, NUMBERS, a * b,        TAC_CHEAP | TAC_COMMUTES)             \
    F(X, DIV,         div,         2, NUMBERS, a / b,        TAC_NATIVE)                           \
    F(X, REM,         rem,         2, NUMBERS, fmod(a, b),   0)                                    \
    F(X, POW,         pow,         2, NUMBERS, pow(a, b),    0)                                    \
    F(X, MIN,         min,         2, NUMBERS, isnan(a) || a < b ? a : b,                          \
                                                             TAC_CHEAP | TAC_COMMUTES)             \
    F(X, MAX,         max,         2, NUMBERS, isnan(a) || a > b ? a : b,                          \
                                                             TAC_CHEAP | TAC_COMMUTES)             \
    F(X, PRELU,       prelu,       2, SIGNED_NUMBERS, a < 0 ? a * b : a, TAC_CHEAP)                \
    F(X, EQUAL,       equal,       2, ALL_TYPES, a == b, TAC_CHEAP | TAC_COMMUTES | TAC_COMPARES)  \
    F(X, LESS,        less,        2, ALL_TYPES, a < b,      TAC_CHEAP | TAC_COMPARES)             \
    F(X, LESS_EQUAL,  less_equal,  2, ALL_TYPES, a <= b,     TAC_CHEAP | TAC_COMPARES)             \
    F(X, AND,         and,         2, BITS,    NAN,          TAC_CHEAP | TAC_COMMUTES)             \
    F(X, OR,          or,          2, BITS,    NAN,          TAC_CHEAP | TAC_COMMUTES)             \
    F(X, XOR,         xor,         2, BITS,    NAN,          TAC_CHEAP | TAC_COMMUTES)             \
    F(X, SHIFT_LEFT,  shift_left,  2, INTEGERS, NAN,         TAC_CHEAP)                            \
    F(X, SHIFT_RIGHT, shift_right, 2, INTEGERS, NAN,         TAC_CHEAP)

#define TAC_FUNCTION_ROW(X, ID, name, operands, types, formula, traits)                            \
    X(ID, name, operands, operands, types, TAC_ELEMENTWISE | (traits),                             \
      function, function, no, by_element, elementwise)

/* A row has the two names, the least and most operands, the first one's types, and traits. Then
 * come its parts, each by what stands for the star:
 *
 *              tac_infer_*      tac_evaluate_*   tac_*_attributes stream_*         tac_lower_*
 *              graph/ops        graph/ops        graph/ops        stream/rules.c   opt/lower
 *
 * The lowering kernel(NAME) is one step of tac_kernel_NAME, whose operands are the result and then
 * the node's, and whose parameters are the node's attributes. vector_kernel(NAME) is the same for
 * one of kernels/table.h. */
#define TAC_OPERATORS(X)                                                                           \
    X(INPUT, input, 0, 0, ALL_TYPES, TAC_SOURCE,                                                   \
                none,            none,            no,              by_walk,         none)          \
    X(CONSTANT, constant, 0, 0, ALL_TYPES, TAC_SOURCE,                                             \
                none,            none,            no,              by_walk,         none)          \
    X(STATE, state, 0, 0, ALL_TYPES, TAC_SOURCE,                                                   \
                none,            none,            no,              by_walk,         none)          \
    X(IOTA, iota, 0, 0, ONLY_I64, TAC_PURE | TAC_ASKS_SHAPE | TAC_IN_PLACE,                        \
                iota,            iota,            iota,            by_walk,         iota)          \
    X(RANDOM, random, 0, 1, ONLY_I64, TAC_ASKS_SHAPE | TAC_IN_PLACE,                               \
                random,          random,          random,          by_walk,     kernel(random))    \
    X(CAST, cast, 1, 1, ALL_TYPES, TAC_ELEMENTWISE | TAC_CHEAP | TAC_ASKS_TYPE,                    \
                none,            unary,           no,              by_element,      elementwise)   \
    X(BITCAST, bitcast, 1, 1, ALL_TYPES, TAC_ELEMENTWISE | TAC_CHEAP | TAC_ASKS_TYPE,              \
                bitcast,         bitcast,         no,              by_element,      elementwise)   \
    TAC_FUNCTIONS(TAC_FUNCTION_ROW, X)                                                             \
    X(SELECT, select, 3, 3, BOOLS, TAC_ELEMENTWISE | TAC_CHEAP,                                    \
                select,          select,          no,              by_element,      elementwise)   \
    X(QUANTIZE, quantize, 3, 3, ONLY_F32, TAC_ELEMENTWISE,                                         \
                quantize,        quantize,        no,              by_element,      none)          \
    X(DEQUANTIZE, dequantize, 3, 3, BYTES, TAC_ELEMENTWISE,                                        \
                quantize,        quantize,        no,              by_element,      none)          \
    X(DEQUANTIZE_BLOCKS, dequantize_blocks, 3, 3, BYTES, TAC_PURE,                                 \
                dequantize_blocks, dequantize_blocks, blocks,      never,           none)          \
    X(RESHAPE, reshape, 1, 1, ALL_TYPES, TAC_VIEW | TAC_ASKS_SHAPE | TAC_IN_PLACE,                 \
                reshape,         reshape,         no,              reshape,         none)          \
    X(TRANSPOSE, transpose, 1, 1, ALL_TYPES, TAC_VIEW,                                             \
                transpose,       transpose,       transpose,       view,            none)          \
    X(SLICE, slice, 1, 1, ALL_TYPES, TAC_VIEW | TAC_ASKS_SHAPE | TAC_PICKS,                        \
                slice,           slice,           slice,           slice,           none)          \
    X(BROADCAST, broadcast, 1, 1, ALL_TYPES, TAC_VIEW | TAC_ASKS_SHAPE | TAC_IN_PLACE,             \
                broadcast,       broadcast,       no,              by_element,      none)          \
    X(UNFOLD, unfold, 1, 1, ALL_TYPES, TAC_VIEW,                                                   \
                unfold,          unfold,          unfold,          unfold,          none)          \
    X(CONCAT, concat, 1, TAC_MANY_OPERANDS, ALL_TYPES, TAC_MOVES | TAC_KEEPS_ORDER,                \
                concat,          concat,          axis,            concat,          move)          \
    X(PAD, pad, 1, 2, ALL_TYPES, TAC_MOVES | TAC_KEEPS_ORDER,                                      \
                pad,             pad,             pad,             pad,             pad)           \
    X(SLICE_ASSIGN, slice_assign, 2, 2, ALL_TYPES, TAC_MOVES | TAC_KEEPS_ORDER,                    \
                slice_assign,    slice_assign,    slice,           slice_assign,    slice_assign)  \
    X(GATHER, gather, 2, 2, ALL_TYPES, TAC_INDEXES | TAC_PICKS,                                    \
                gather,          gather,          gather,          gather,          gather)        \
    X(GATHER_ELEMENTS, gather_elements, 2, 2, ALL_TYPES, TAC_INDEXES | TAC_PICKS,                  \
                gather_elements, gather_elements, gather,          across,          gather)        \
    X(GATHER_ND, gather_nd, 2, 2, ALL_TYPES, TAC_INDEXES | TAC_PICKS,                              \
                gather_nd,       gather_nd,       gather_nd,       by_place,        gather)        \
    X(SCATTER_ELEMENTS, scatter_elements, 3, 3, ALL_TYPES, TAC_INDEXES | TAC_KEEPS_ORDER,          \
                scatter,         scatter,         scatter,         across,          scatter)       \
    X(SCATTER_ND, scatter_nd, 3, 3, ALL_TYPES, TAC_INDEXES | TAC_KEEPS_ORDER,                      \
                scatter,         scatter,         scatter_nd,      by_place,        scatter)       \
    X(REDUCE, reduce, 1, 1, ALL_TYPES, TAC_PURE | TAC_CONVERTS_INPUT | TAC_KEEPS_ORDER,            \
                reduce,          reduce,          reduce,          across,          reduce)        \
    X(SCAN, scan, 1, 1, NUMBERS, TAC_PURE | TAC_KEEPS_ORDER,                                       \
                none,            scan,            scan,            scan,        kernel(scan))      \
    X(RANK, rank, 1, 1, ALL_TYPES, TAC_PURE | TAC_ASKS_SHAPE | TAC_KEEPS_ORDER,                    \
                rank,            rank,            rank,            across, vector_kernel(rank))    \
    X(SOFTMAX, softmax, 1, 1, FLOATS, TAC_PURE | TAC_CONVERTS_INPUT | TAC_KEEPS_ORDER,             \
                softmax,         softmax,         softmax,         across,          softmax)       \
    X(TOP_SOFTMAX, top_softmax, 2, 2, ONLY_F32, TAC_PURE | TAC_KEEPS_ORDER,                        \
                top_softmax, top_softmax, axis, never, vector_kernel(top_softmax))                 \
    X(NORMALIZE, normalize, 1, 1, FLOATS,                                                          \
      TAC_PURE | TAC_HOSTS_EPILOGUE | TAC_CONVERTS_INPUT | TAC_KEEPS_ORDER,                        \
                none,            normalize,       normalize,       across,          normalize)     \
    X(DFT, dft, 1, 1, FLOATS, TAC_PURE | TAC_CONVERTS_INPUT,                                       \
                dft,             dft,             dft,             by_frame,        dft)           \
    X(MATMUL, matmul, 2, 2, NUMBERS, TAC_PRODUCT,                                                  \
                matmul,          matmul,          no,              matmul,          product)       \
    X(ATTEND, attend, 2, 3, ONLY_F32, TAC_PURE,                                                    \
                attend,          attend,          attend,          never,           attend)        \
    X(CONV, conv, 2, 2, FLOATS, TAC_PRODUCT,                                                       \
                conv,            windows,         conv,            window,          product)       \
    X(FFT_CONV, fft_conv, 2, 2, ONLY_F32, TAC_REMEMBERS | TAC_ASKS_SHAPE,                          \
                none,            fft_conv,        fft_conv,        never,           fft_conv)      \
    X(POOL, pool, 1, 1, FLOATS, TAC_PRODUCT,                                                       \
                pool,            windows,         pool,            window,          product)       \
    X(INTEGER_CONV, integer_conv, 2, 9, NUMBERS, TAC_ASKS_BOTH | TAC_HOSTS_EPILOGUE,               \
                none,            none,            conv,            never,           by_bands)      \
    X(INTEGER_MATMUL, integer_matmul, 2, 9, NUMBERS, TAC_ASKS_BOTH | TAC_HOSTS_EPILOGUE,           \
                none,            none,            no,              never,           by_bands)      \
    X(INTEGER_POOL, integer_pool, 1, 1, BYTES, TAC_ASKS_SHAPE,                                     \
                none,            none,            pool,            never,           by_bands)      \
    X(INTEGER_ADD, integer_add, 4, 4, BYTES, TAC_ASKS_TYPE | TAC_KEEPS_ORDER | TAC_IN_PLACE,       \
                none,            none,            no,              never,           codes)         \
    X(LOOK_UP, look_up, 2, 2, BYTES, TAC_ASKS_TYPE | TAC_KEEPS_ORDER | TAC_IN_PLACE,               \
                none,            none,            no,              never,           codes)         \
    X(RECURRENT, recurrent, 3, 6, ONLY_F32, TAC_PURE | TAC_REMEMBERS,                              \
                recurrent,       recurrent,       recurrent,       recurrent,       recurrent)     \
    X(IIR, iir, 3, 3, FLOATS, TAC_PURE | TAC_REMEMBERS | TAC_KEEPS_ORDER,                          \
                iir,             iir,             iir,             iir,             iir)           \
    X(RESIZE, resize, 1, 2, ALL_TYPES, TAC_RESAMPLES,                                              \
                resize,          resize,          resize,          resize,          resize)        \
    X(YUV, yuv, 1, 5, NUMBERS, TAC_RESAMPLES,                                                      \
                yuv,             yuv,             resize,          never,           yuv)           \
    X(FILTER, filter, 1, 3, ALL_TYPES,                                                             \
      TAC_PURE | TAC_ASKS_SHAPE | TAC_HOSTS_EPILOGUE | TAC_CONVERTS_INPUT | TAC_KEEPS_ORDER,       \
                filter,          filter,          filter,          never,           filter)        \
    X(COLOUR, colour, 3, 3, NUMBERS,                                                               \
      TAC_ASKS_BOTH | TAC_HOSTS_EPILOGUE | TAC_CONVERTS_INPUT | TAC_KEEPS_ORDER,                   \
                none,            none,            no,              never,           colour)        \
    X(SAMPLE, sample, 2, 5, NUMBERS,                                                               \
      TAC_PURE | TAC_ASKS_SHAPE | TAC_HOSTS_EPILOGUE | TAC_KEEPS_ORDER,                            \
                sample,          sample,          sample,          sample,          sample)        \
    X(SUPPRESS, suppress, 2, 3, ONLY_F32, TAC_PURE | TAC_ASKS_SHAPE,                               \
                suppress,        suppress,        suppress,        never,       kernel(suppress))  \
    X(LOOP, loop, 0, 0, BOOLS, TAC_ASKS_TYPE | TAC_ASKS_SHAPE,                                     \
                none,            none,            loop,            by_walk,         loop)          \
    X(LOOP_EACH, loop_each, 2, 2, BOOLS, TAC_ENTERS_LOOP,                                          \
                loop_each,       none,            no,              by_walk,         none)          \
    X(LOOP_CARRY, loop_carry, 2, 2, BOOLS, TAC_ENTERS_LOOP,                                        \
                loop_carry,      none,            no,              by_walk,         none)          \
    X(LOOP_UPDATE, loop_update, 3, 3, BOOLS, TAC_OF_LOOP,                                          \
                loop_update,     none,            no,              by_walk,         move)          \
    X(LOOP_DELAY, loop_delay, 3, 3, BOOLS, TAC_OF_LOOP,                                            \
                loop_delay,      none,            loop_delay,      by_walk,         loop_delay)    \
    X(LOOP_JOIN, loop_join, 2, 2, BOOLS, TAC_LEAVES_LOOP,                                          \
                loop_join,       none,            no,              by_walk,         move)          \
    X(LOOP_ASSEMBLE, loop_assemble, 2, 2, BOOLS, TAC_LEAVES_LOOP | TAC_ASKS_BOTH,                  \
                none,            none,            slice,           never,           move)          \
    X(LOOP_LAST, loop_last, 2, 2, BOOLS, TAC_LEAVES_LOOP | TAC_NO_STEP,                            \
                loop_last,       none,            no,              by_walk,         none)          \
    X(MEASURE, measure, 1, 1, ONLY_I64, 0,                                                         \
                none,            none,            measure,         never,           measure)       \
    X(EACH_FRAME, each_frame, 1, 1, ALL_TYPES, 0,                                                  \
                each_frame,      none,            axis,            by_walk,         none)          \
    X(JOIN_FRAMES, join_frames, 1, 1, ALL_TYPES, TAC_ASKS_SHAPE,                                   \
                join_frames,     none,            axis,            by_walk,         none)          \
    X(HISTORY, history, 1, 1, ALL_TYPES, TAC_REMEMBERS | TAC_ASKS_SHAPE | TAC_KEEPS_ORDER,         \
                none,            none,            history,         never,           move)

typedef enum tac_op {
    TAC_OP_NONE,
#define TAC_ENUMERATE(ID, ...) TAC_OP_##ID,
    TAC_OPERATORS(TAC_ENUMERATE)
#undef TAC_ENUMERATE
    TAC_OP_COUNT
} tac_op;
// clang-format on

typedef struct tac_op_summary {
    uint32_t traits;
    uint32_t least_operands;
} tac_op_summary;

extern const tac_op_summary tac_op_summaries[TAC_OP_COUNT];

/* Whether it has all of these traits. */
static inline bool tac_op_is(tac_op op, uint32_t traits)
{
    return (tac_op_summaries[op].traits & traits) == traits;
}

static inline bool tac_op_is_elementwise(tac_op op)
{
    return tac_op_is(op, TAC_ELEMENTWISE);
}

static inline bool tac_op_is_unary(tac_op op)
{
    return tac_op_is_elementwise(op) && tac_op_summaries[op].least_operands == 1;
}

static inline bool tac_op_is_view(tac_op op)
{
    return tac_op_is(op, TAC_VIEW);
}

static inline bool tac_op_is_integer_product(tac_op op)
{
    return op == TAC_OP_INTEGER_CONV || op == TAC_OP_INTEGER_MATMUL;
}

/* Operands and attributes. Axes are never negative here, and a mask has bit i set for axis i. */

/* constant */
typedef struct tac_constant_attrs {
    const void *data; /* Packed, and aligned to its element. */
    bool borrowed;    /* From tac_constant_borrowed. */
} tac_constant_attrs;

/* random (i64 counter or none): f32 from 0 up to 1, or else normal; see base/random.h. The counter,
 * which the optimiser adds, moves every element's coordinate on `axis`. */
typedef struct tac_random_attrs {
    int64_t seed;
    bool normal;
    int axis; /* TAC_CALL_AXIS, or a stream's time. */
} tac_random_attrs;

/* dequantize_blocks (codes, scale, zero point): (code - zero point) * scale. All are constants of
 * one rank: bytes that hold 4 bits, and f32. A parameter has one element along an axis, or one for
 * each block, of which the last may be short. Only a product's kernel reads it; see
 * simplify/nibbles.c. */
typedef struct tac_blocks_attrs {
    int64_t size[TAC_MAX_RANK];
} tac_blocks_attrs;

/* slice (x): element i of an axis is x[start + i * step]. The node's shape gives the counts.
 * slice_assign (x, update): the same places, as many as `update` has, which has x's rank. */
typedef struct tac_slice_attrs {
    tac_dim start[TAC_MAX_RANK];
    int64_t step[TAC_MAX_RANK];
} tac_slice_attrs;

/* unfold (x) */
typedef struct tac_unfold_attrs {
    int axis;
    int64_t length, hop;
} tac_unfold_attrs;

/* pad (x, scalar value if the mode is constant). No count is negative. */
typedef struct tac_pad_attrs {
    tac_pad_mode mode;
    tac_dim before[TAC_MAX_RANK], after[TAC_MAX_RANK];
} tac_pad_attrs;

/* gather, gather_elements, gather_nd (x, indices); scatter_elements, scatter_nd (x, indices,
 * updates). For gather_nd, `axis` counts the batch axes. */
typedef struct tac_index_attrs {
    int axis;
    tac_scatter_mode mode;
} tac_index_attrs;

/* How an update meets what is there; none replaces it. */
static inline tac_op tac_scatter_combiner(tac_scatter_mode mode)
{
    static const tac_op combiners[] = {
        [TAC_SCATTER_ADD] = TAC_OP_ADD, [TAC_SCATTER_SUB] = TAC_OP_SUB,
        [TAC_SCATTER_MUL] = TAC_OP_MUL, [TAC_SCATTER_DIV] = TAC_OP_DIV,
        [TAC_SCATTER_MIN] = TAC_OP_MIN, [TAC_SCATTER_MAX] = TAC_OP_MAX,
    };
    return combiners[mode];
}

/* reduce (x): the axes stay, with size 1. scan (x): inclusive and forward, along one axis. */
typedef struct tac_reduce_attrs {
    tac_op combine; /* add, mul, min or max */
    uint32_t axes;
    bool mean;
} tac_reduce_attrs;

/* rank (x): the i32 indices of the first elements in order, as many as the node's shape says.
 * Ties keep their order, and NaN is the greatest. */
typedef struct tac_rank_attrs {
    int axis;
    tac_order order;
} tac_rank_attrs;

/* softmax (x)
 * top_softmax (x, indices), made by the optimiser: the softmax of x along `axis`, at the indices
 * that a descending rank of x gave. */
typedef struct tac_softmax_attrs {
    int axis;
    bool log;
} tac_softmax_attrs;

/* normalize (x): d / sqrt(mean(d * d) + epsilon), where d is x, less its mean if `center`. */
typedef struct tac_normalize_attrs {
    uint32_t axes;
    bool center;
    float epsilon;
} tac_normalize_attrs;

/* dft (x [..., n, 1 or 2]), along the last axis but one. n is `length`, or length / 2 + 1 for a
 * one-sided inverse. */
typedef struct tac_dft_attrs {
    int64_t length;
    bool inverse, one_sided;
} tac_dft_attrs;

/* attend (scores [..., queries, keys], values [..., keys, width], factors or none), made by the
 * optimiser: (softmax(scores) * factors) times the values. Nothing broadcasts. The scores and the
 * factors are never stored; opt/rewrite/attention/attention.h says what they are made of. */
typedef struct tac_attend_attrs {
    /* A softmax that would be NaN is zero instead: where every score is -infinity, or wherever. */
    bool zero_if_blind, zero_if_nan;
} tac_attend_attrs;

/* conv (x [batch, inputs, spatial...], filter [outputs, inputs / groups, spatial...]), no bias.
 * pool (x): the sum or the maximum of each window; padding takes no part.
 * Outputs number floor((size + before + after - span) / stride) + 1. No padding is negative. */
typedef struct tac_window_attrs {
    int64_t size[TAC_MAX_SPATIAL], stride[TAC_MAX_SPATIAL], dilation[TAC_MAX_SPATIAL];
    tac_dim before[TAC_MAX_SPATIAL], after[TAC_MAX_SPATIAL];
    int64_t groups; /* conv */
    tac_op combine; /* pool: add or max */
} tac_window_attrs;

static inline tac_sliding tac_window_axis(const tac_window_attrs *window, int axis)
{
    return tac_sliding_of(window->size[axis], window->dilation[axis], window->stride[axis]);
}

/* fft_conv (x [batch, inputs, time], filter), made by the optimiser: a conv whose window for frame
 * t ends at x[t + offset]. Outside x are zeros or, before a stream's block, the frames that it has
 * had. A stream's offset is -TAC_FFT_CONV_LAG; see kernels/fft_conv. */
typedef struct tac_fft_conv_attrs {
    int64_t groups, partition;
    tac_dim offset;
    bool streams;
} tac_fft_conv_attrs;

/* recurrent: base/recurrent.h has its operands. */
typedef struct tac_recurrent_attrs {
    tac_cell cell;
    tac_gate_function functions[3]; /* Never TAC_GATE_DEFAULT. */
    float alphas[3], betas[3];
    float clip;
    bool reset_before;
    bool carries_state; /* In a stream: the initial operand is a state, which it overwrites. */
} tac_recurrent_attrs;

/* iir: base/iir.h has its operands. */
typedef struct tac_iir_attrs {
    int axis;
    tac_iir_form form;
    int order;
    bool carries_state; /* As for recurrent. */
    tac_dim skipped;    /* In a stream: so many first frames are warm-up, and give zeros. */
} tac_iir_attrs;

/* resize (x, region or none): f32, along one or two axes, to the node's shape. It resizes
 * gain * x, and sets the result between margins of `outside`; a negative one crops. Only the
 * optimiser makes margins, a gain other than 1, or an x of u8, u16 or f16.
 *
 * yuv (y, region or none, u, v, matrix [channels, 4]): the same for an image made from planes of
 * rank 3, each with one channel on the axis that is not resized. A pixel's channels are
 * matrix * (y, u, v, 1), clamped to 0..1, and pixel i of an axis has the u and v at
 * (i + phase) >> chroma_shift. The shift is 0 or 1, and the phase no greater. */
typedef struct tac_resize_attrs {
    int axis_count, axes[2]; /* A single axis is listed twice. */
    double scales[2];
    tac_resize_filter filter;
    tac_resize_grid grid;
    tac_resize_rounding rounding;
    tac_ties ties;
    bool antialias, exclude_outside;
    bool coarse; /* From u8, the result may be off by a sixteenth of a level. */
    float cubic_a, outside, gain;
    float ceiling; /* If not 0, clamps from 0 to this after each axis, the first listed first. */
    tac_dim before[2], after[2], phase[2];
    int chroma_shift[2];
} tac_resize_attrs;

/* filter (x [..., rows, columns, channels], weights for the rows and for the columns, or neither):
 * f32. Along each of the two, element i combines the `size` elements of x from
 * start + i - size / 2. A sum is weighted, or else a mean; weights are f32 constants, symmetric and
 * not negative, whose sum is 1. Only the optimiser makes a start, or a result smaller than x. */
typedef struct tac_filter_attrs {
    int64_t size[TAC_FILTER_DIRECTIONS];
    tac_dim start[TAC_FILTER_DIRECTIONS];
    tac_op combine; /* add, min or max */
    tac_pad_mode border;
    float fill;
    float white; /* If not 0, x and `fill` lie from 0 to this, and a sum may be off by a 510th. */
} tac_filter_attrs;

/* colour (x [..., inputs], weights [inputs, outputs], bias [outputs]), made by the optimiser: the
 * f32 matmul plus the bias, for up to four channels each way. x may also be u8, u16 or f16. */

/* sample (image [..., rows, columns, channels], points [..., rows, columns, 2] or matrix
 * [..., 2 or 3, 3]): f32, gain * image at each point, or at matrix * (column, row, 1) for each
 * pixel of the node's shape, counted from `origin`. Leading axes broadcast, and pairs are x, y. The
 * optimiser may give it the operands of a yuv node, with the points in the region's place. */
typedef struct tac_sample_attrs {
    tac_resize_filter filter;
    tac_pad_mode border;
    bool by_matrix;
    float fill, gain;
    int chroma_shift[2];
    tac_dim origin[2], phase[2];
} tac_sample_attrs;

/* suppress (boxes [n, 4], scores [n], i32 classes [n] or none): the i32 indices of the boxes kept,
 * as many as the node's shape says, and then -1. */
typedef struct tac_suppress_attrs {
    float overlap, score_threshold;
} tac_suppress_attrs;

/* loop: it has no elements to read, but its one size is the number of turns.
 * loop_each (loop, x): x[turn].
 * loop_carry (loop, initial): that, and on later turns what the last one's update was given.
 * loop_update (loop, carried, next): it stands for the loop, with one more update.
 * loop_delay (loop, x, turns): x as it was that many turns ago, which is from 0 to `longest`;
 * linear between turns, and 0 before the first. loop_join (loop with all its updates, x): every
 * turn's x, along a new first axis. loop_last (the same, carried): its value after the last turn.
 * loop_assemble (loop, x), made by the optimiser: every turn's x, where slice attributes put it.
 *
 * Only the streaming pass sets the attributes. */
typedef struct tac_loop_attrs {
    tac_dim begin; /* The turns before this one are left out, and are joined as zeros. */
    bool resumes;  /* Carried values and delays go on from the last call's. */
} tac_loop_attrs;

enum { TAC_LONGEST_DELAY = 1 << 24 }; /* Past this, f32 cannot count turns. */

/* history (x), made by the streaming pass: a run of the frames that x has had along `axis`, as long
 * as the node's shape says, from `back` frames before this block's first. It never passes the
 * block's end, and `back` is at most `reach`. Each byte of the frames before the stream began is
 * `fill`. */
typedef struct tac_history_attrs {
    int axis;
    tac_dim back;
    int64_t reach;
    int fill;
} tac_history_attrs;

/* Unused bytes are zero, so that attributes compare with memcmp. */
typedef union tac_attrs {
    unsigned char bytes[136];
    int axis; /* concat (parts...), each_frame (x), join_frames (frame), top_softmax */
    int order[TAC_MAX_RANK]; /* transpose (x) */
    tac_dim start;           /* iota */
    tac_dim size;            /* measure (count): the symbol that it gives that value. */
    int64_t longest;         /* loop_delay */
    tac_constant_attrs constant;
    tac_random_attrs random;
    tac_blocks_attrs blocks;
    tac_slice_attrs slice;
    tac_unfold_attrs unfold;
    tac_pad_attrs pad;
    tac_index_attrs index;
    tac_reduce_attrs reduce;
    tac_rank_attrs rank;
    tac_softmax_attrs softmax;
    tac_normalize_attrs normalize;
    tac_dft_attrs dft;
    tac_attend_attrs attend;
    tac_window_attrs window;
    tac_fft_conv_attrs fft_conv;
    tac_recurrent_attrs recurrent;
    tac_iir_attrs iir;
    tac_resize_attrs resize;
    tac_filter_attrs filter;
    tac_sample_attrs sample;
    tac_suppress_attrs suppress;
    tac_loop_attrs loop;
    tac_history_attrs history;
} tac_attrs;

/* Without attributes:
 * matmul (a [..., m, k], b [..., k, n]): both have rank 2 or more, and the leading axes broadcast.
 * quantize, dequantize (x, scale, zero point): the three broadcast, and the codes have 8 bits.
 * reshape, broadcast, cast and bitcast (x), which need only the node's shape or type. */

#endif
