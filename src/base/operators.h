/* The primitive operators. Graphs and kernels share these names and nothing else.
 * Each has one result; everything else in the builder is made of them. */
#ifndef TAC_BASE_OPERATORS_H
#define TAC_BASE_OPERATORS_H

typedef enum tac_op {
    TAC_OP_NONE,

    /* Sources. */
    TAC_OP_INPUT,
    TAC_OP_CONSTANT,
    TAC_OP_STATE,
    TAC_OP_IOTA, /* i64: start, start + 1 ... With one element, it is a size as a tensor. */

    /* Elementwise, one operand. */
    TAC_OP_CAST,
    TAC_OP_BITCAST,
    TAC_OP_NEG,
    TAC_OP_ABS,
    TAC_OP_SIGN,
    TAC_OP_NOT,
    TAC_OP_FLOOR,
    TAC_OP_CEIL,
    TAC_OP_ROUND,
    TAC_OP_SQRT,
    TAC_OP_EXP,
    TAC_OP_TANH,
    TAC_OP_SIGMOID,
    TAC_OP_ERF,
    TAC_OP_EXPM1,
    TAC_OP_LOG,
    TAC_OP_LOG1P,
    TAC_OP_SIN,
    TAC_OP_COS,
    TAC_OP_TAN,
    TAC_OP_ASIN,
    TAC_OP_ACOS,
    TAC_OP_ATAN,
    TAC_OP_SINH,
    TAC_OP_COSH,
    TAC_OP_ASINH,
    TAC_OP_ACOSH,
    TAC_OP_ATANH,

    /* Elementwise, two operands. Operands keep their own ranks, and broadcast. */
    TAC_OP_ADD,
    TAC_OP_SUB,
    TAC_OP_MUL,
    TAC_OP_DIV,
    TAC_OP_REM,
    TAC_OP_POW,
    TAC_OP_MIN,
    TAC_OP_MAX,
    TAC_OP_PRELU,
    TAC_OP_EQUAL,
    TAC_OP_LESS,
    TAC_OP_LESS_EQUAL,
    TAC_OP_AND,
    TAC_OP_OR,
    TAC_OP_XOR,
    TAC_OP_SHIFT_LEFT,
    TAC_OP_SHIFT_RIGHT,

    TAC_OP_SELECT, /* Elementwise: condition, if true, if false. */

    /* Views. */
    TAC_OP_RESHAPE,
    TAC_OP_TRANSPOSE,
    TAC_OP_SLICE,
    TAC_OP_BROADCAST,
    TAC_OP_UNFOLD,

    /* Moves. */
    TAC_OP_CONCAT,
    TAC_OP_PAD,
    TAC_OP_SLICE_ASSIGN,
    TAC_OP_GATHER,
    TAC_OP_GATHER_ELEMENTS,
    TAC_OP_GATHER_ND,
    TAC_OP_SCATTER_ELEMENTS,
    TAC_OP_SCATTER_ND,

    /* Along axes. */
    TAC_OP_REDUCE,
    TAC_OP_SCAN,
    TAC_OP_RANK,
    TAC_OP_SOFTMAX,
    TAC_OP_TOP_SOFTMAX,
    TAC_OP_NORMALIZE,
    TAC_OP_DFT,

    /* Layers. */
    TAC_OP_MATMUL,
    TAC_OP_CONV,
    TAC_OP_POOL,
    TAC_OP_RECURRENT,
    TAC_OP_RESIZE,
    TAC_OP_YUV,
    TAC_OP_SUPPRESS,

    /* Streams. */
    TAC_OP_EACH_FRAME,
    TAC_OP_JOIN_FRAMES,
    TAC_OP_HISTORY,

    TAC_OP_COUNT
} tac_op;

static inline _Bool tac_op_is_elementwise(tac_op op)
{
    return op >= TAC_OP_CAST && op <= TAC_OP_SELECT;
}

static inline _Bool tac_op_is_unary(tac_op op)
{
    return op >= TAC_OP_CAST && op < TAC_OP_ADD;
}

static inline _Bool tac_op_is_view(tac_op op)
{
    return op >= TAC_OP_RESHAPE && op <= TAC_OP_UNFOLD;
}

#endif
