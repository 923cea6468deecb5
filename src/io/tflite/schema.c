#include "io/tflite/schema.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <math.h>

static float from_bfloat16(unsigned bits)
{
    return tac_bits_float(bits << 16);
}

static float from_e5m2(unsigned bits)
{
    return tac_half_to_float((uint16_t)(bits << 8));
}

/* In an f16's places, its exponent is biased by 8 too much. It has no infinity. */
static float from_e4m3(unsigned bits)
{
    unsigned magnitude = bits & 0x7f, sign = bits & 0x80;
    return magnitude == 0x7f ? NAN
                             : 256 * tac_half_to_float((uint16_t)(sign << 8 | magnitude << 7));
}

const tfl_type *tac_tfl_type(int code)
{
    static const tfl_type unknown = {.name = "unknown"};
    static const tfl_type types[] = {
        {"FLOAT32", TFL_NUMBER, TAC_F32, 32, NULL},
        {"FLOAT16", TFL_NUMBER, TAC_F16, 16, NULL},
        {"INT32", TFL_NUMBER, TAC_I32, 32, NULL},
        {"UINT8", TFL_NUMBER, TAC_U8, 8, NULL},
        {"INT64", TFL_NUMBER, TAC_I64, 64, NULL},
        {.name = "STRING"},
        {"BOOL", TFL_NUMBER, TAC_BOOL, 8, NULL},
        {"INT16", TFL_NUMBER, TAC_I16, 16, NULL},
        {"COMPLEX64", TFL_COMPLEX, TAC_F32, 64, NULL},
        {"INT8", TFL_NUMBER, TAC_I8, 8, NULL},
        {"FLOAT64", TFL_NUMBER, TAC_F64, 64, NULL},
        {"COMPLEX128", TFL_COMPLEX, TAC_F64, 128, NULL},
        {"UINT64", TFL_NUMBER, TAC_U64, 64, NULL},
        {"RESOURCE", .kind = TFL_RESOURCE},
        {.name = "VARIANT"},
        {"UINT32", TFL_NUMBER, TAC_U32, 32, NULL},
        {"UINT16", TFL_NUMBER, TAC_U16, 16, NULL},
        {"INT4", TFL_PACKED, TAC_I8, 4, NULL},
        {"BFLOAT16", TFL_PACKED, TAC_F32, 16, from_bfloat16},
        {"INT2", TFL_PACKED, TAC_I8, 2, NULL},
        {"UINT4", TFL_PACKED, TAC_U8, 4, NULL},
        {"FLOAT8_E4M3FN", TFL_PACKED, TAC_F32, 8, from_e4m3},
        {"FLOAT8_E5M2", TFL_PACKED, TAC_F32, 8, from_e5m2},
    };
    return (size_t)code < TAC_COUNT(types) ? &types[code] : &unknown;
}

// clang-format off
static const tfl_builtin builtins[] = {
    /*   0 */ {"ADD", 11, 2}, {"AVERAGE_POOL_2D", 5, 6}, {"CONCATENATION", 10, 2},
              {"CONV_2D", 1, 7}, {"DEPTHWISE_CONV_2D", 2, 7}, {"DEPTH_TO_SPACE", 94, 1},
              {"DEQUANTIZE", 0, 0}, {"EMBEDDING_LOOKUP", 0, 0}, {"FLOOR", 0, 0},
              {"FULLY_CONNECTED", 8, 5},
    /*  10 */ {"HASHTABLE_LOOKUP", 0, 0}, {"L2_NORMALIZATION", 12, 1}, {"L2_POOL_2D", 5, 6},
              {"LOCAL_RESPONSE_NORMALIZATION", 13, 4}, {"LOGISTIC", 0, 0}, {"LSH_PROJECTION", 0, 0},
              {"LSTM", 14, 5}, {"MAX_POOL_2D", 5, 6}, {"MUL", 21, 1}, {"RELU", 0, 0},
    /*  20 */ {"RELU_N1_TO_1", 0, 0}, {"RELU6", 0, 0}, {"RESHAPE", 17, 1},
              {"RESIZE_BILINEAR", 15, 4}, {"RNN", 7, 2}, {"SOFTMAX", 9, 1},
              {"SPACE_TO_DEPTH", 19, 1}, {"SVDF", 6, 3}, {"TANH", 0, 0},
              {"CONCAT_EMBEDDINGS", 0, 0},
    /*  30 */ {"SKIP_GRAM", 0, 0}, {"CALL", 0, 0}, {"CUSTOM", 0, 0},
              {"EMBEDDING_LOOKUP_SPARSE", 0, 0}, {"PAD", 0, 0},
              {"UNIDIRECTIONAL_SEQUENCE_RNN", 31, 3}, {"GATHER", 23, 2},
              {"BATCH_TO_SPACE_ND", 0, 0}, {"SPACE_TO_BATCH_ND", 0, 0}, {"TRANSPOSE", 0, 0},
    /*  40 */ {"MEAN", 27, 1}, {"SUB", 28, 2}, {"DIV", 29, 1}, {"SQUEEZE", 30, 1},
              {"UNIDIRECTIONAL_SEQUENCE_LSTM", 71, 6}, {"STRIDED_SLICE", 32, 6},
              {"BIDIRECTIONAL_SEQUENCE_RNN", 70, 4}, {"EXP", 0, 0}, {"TOPK_V2", 0, 0},
              {"SPLIT", 35, 1},
    /*  50 */ {"LOG_SOFTMAX", 0, 0}, {"DELEGATE", 0, 0}, {"BIDIRECTIONAL_SEQUENCE_LSTM", 69, 6},
              {"CAST", 37, 2}, {"PRELU", 0, 0}, {"MAXIMUM", 0, 0}, {"ARG_MAX", 40, 1},
              {"MINIMUM", 0, 0}, {"LESS", 0, 0}, {"NEG", 0, 0},
    /*  60 */ {"PADV2", 0, 0}, {"GREATER", 0, 0}, {"GREATER_EQUAL", 0, 0}, {"LESS_EQUAL", 0, 0},
              {"SELECT", 0, 0}, {"SLICE", 0, 0}, {"SIN", 0, 0}, {"TRANSPOSE_CONV", 49, 5},
              {"SPARSE_TO_DENSE", 50, 1}, {"TILE", 0, 0},
    /*  70 */ {"EXPAND_DIMS", 0, 0}, {"EQUAL", 0, 0}, {"NOT_EQUAL", 0, 0}, {"LOG", 0, 0},
              {"SUM", 27, 1}, {"SQRT", 0, 0}, {"RSQRT", 0, 0}, {"SHAPE", 55, 1}, {"POW", 0, 0},
              {"ARG_MIN", 57, 1},
    /*  80 */ {"FAKE_QUANT", 58, 4}, {"REDUCE_PROD", 27, 1}, {"REDUCE_MAX", 27, 1}, {"PACK", 59, 2},
              {"LOGICAL_OR", 0, 0}, {"ONE_HOT", 61, 1}, {"LOGICAL_AND", 0, 0},
              {"LOGICAL_NOT", 0, 0}, {"UNPACK", 64, 2}, {"REDUCE_MIN", 27, 1},
    /*  90 */ {"FLOOR_DIV", 0, 0}, {"REDUCE_ANY", 27, 1}, {"SQUARE", 0, 0}, {"ZEROS_LIKE", 0, 0},
              {"FILL", 0, 0}, {"FLOOR_MOD", 0, 0}, {"RANGE", 0, 0},
              {"RESIZE_NEAREST_NEIGHBOR", 74, 2}, {"LEAKY_RELU", 75, 1},
              {"SQUARED_DIFFERENCE", 0, 0},
    /* 100 */ {"MIRROR_PAD", 77, 1}, {"ABS", 0, 0}, {"SPLIT_V", 79, 1}, {"UNIQUE", 80, 1},
              {"CEIL", 0, 0}, {"REVERSE_V2", 0, 0}, {"ADD_N", 0, 0}, {"GATHER_ND", 0, 0},
              {"COS", 0, 0}, {"WHERE", 0, 0},
    /* 110 */ {"RANK", 0, 0}, {"ELU", 0, 0}, {"REVERSE_SEQUENCE", 87, 2}, {"MATRIX_DIAG", 0, 0},
              {"QUANTIZE", 0, 0}, {"MATRIX_SET_DIAG", 0, 0}, {"ROUND", 0, 0}, {"HARD_SWISH", 0, 0},
              {"IF", 92, 2}, {"WHILE", 93, 2},
    /* 120 */ {"NON_MAX_SUPPRESSION_V4", 0, 0}, {"NON_MAX_SUPPRESSION_V5", 0, 0},
              {"SCATTER_ND", 0, 0}, {"SELECT_V2", 0, 0}, {"DENSIFY", 0, 0}, {"SEGMENT_SUM", 0, 0},
              {"BATCH_MATMUL", 101, 3}, {"PLACEHOLDER_FOR_GREATER_OP_CODES", 0, 0},
              {"CUMSUM", 102, 2}, {"CALL_ONCE", 103, 1},
    /* 130 */ {"BROADCAST_TO", 0, 0}, {"RFFT2D", 0, 0}, {"CONV_3D", 106, 8}, {"IMAG", 0, 0},
              {"REAL", 0, 0}, {"COMPLEX_ABS", 0, 0}, {"HASHTABLE", 0, 0}, {"HASHTABLE_FIND", 0, 0},
              {"HASHTABLE_IMPORT", 0, 0}, {"HASHTABLE_SIZE", 0, 0},
    /* 140 */ {"REDUCE_ALL", 27, 1}, {"CONV_3D_TRANSPOSE", 106, 8}, {"VAR_HANDLE", 111, 2},
              {"READ_VARIABLE", 0, 0}, {"ASSIGN_VARIABLE", 0, 0}, {"BROADCAST_ARGS", 0, 0},
              {"RANDOM_STANDARD_NORMAL", 114, 2}, {"BUCKETIZE", 115, 1}, {"RANDOM_UNIFORM", 114, 2},
              {"MULTINOMIAL", 0, 0},
    /* 150 */ {"GELU", 116, 1}, {"DYNAMIC_UPDATE_SLICE", 0, 0}, {"RELU_0_TO_1", 0, 0},
              {"UNSORTED_SEGMENT_PROD", 0, 0}, {"UNSORTED_SEGMENT_MAX", 0, 0},
              {"UNSORTED_SEGMENT_SUM", 0, 0}, {"ATAN2", 0, 0}, {"UNSORTED_SEGMENT_MIN", 0, 0},
              {"SIGN", 0, 0}, {"BITCAST", 0, 0},
    /* 160 */ {"BITWISE_XOR", 0, 0}, {"RIGHT_SHIFT", 0, 0}, {"STABLEHLO_LOGISTIC", 0, 0},
              {"STABLEHLO_ADD", 0, 0}, {"STABLEHLO_DIVIDE", 0, 0}, {"STABLEHLO_MULTIPLY", 0, 0},
              {"STABLEHLO_MAXIMUM", 0, 0}, {"STABLEHLO_RESHAPE", 0, 0}, {"STABLEHLO_CLAMP", 0, 0},
              {"STABLEHLO_CONCATENATE", 0, 0},
    /* 170 */ {"STABLEHLO_BROADCAST_IN_DIM", 0, 0}, {"STABLEHLO_CONVOLUTION", 0, 0},
              {"STABLEHLO_SLICE", 0, 0}, {"STABLEHLO_CUSTOM_CALL", 0, 0},
              {"STABLEHLO_REDUCE", 0, 0}, {"STABLEHLO_ABS", 0, 0}, {"STABLEHLO_AND", 0, 0},
              {"STABLEHLO_COSINE", 0, 0}, {"STABLEHLO_EXPONENTIAL", 0, 0},
              {"STABLEHLO_FLOOR", 0, 0},
    /* 180 */ {"STABLEHLO_LOG", 0, 0}, {"STABLEHLO_MINIMUM", 0, 0}, {"STABLEHLO_NEGATE", 0, 0},
              {"STABLEHLO_OR", 0, 0}, {"STABLEHLO_POWER", 0, 0}, {"STABLEHLO_REMAINDER", 0, 0},
              {"STABLEHLO_RSQRT", 0, 0}, {"STABLEHLO_SELECT", 0, 0}, {"STABLEHLO_SUBTRACT", 0, 0},
              {"STABLEHLO_TANH", 0, 0},
    /* 190 */ {"STABLEHLO_SCATTER", 0, 0}, {"STABLEHLO_COMPARE", 0, 0}, {"STABLEHLO_CONVERT", 0, 0},
              {"STABLEHLO_DYNAMIC_SLICE", 0, 0}, {"STABLEHLO_DYNAMIC_UPDATE_SLICE", 0, 0},
              {"STABLEHLO_PAD", 0, 0}, {"STABLEHLO_IOTA", 0, 0}, {"STABLEHLO_DOT_GENERAL", 0, 0},
              {"STABLEHLO_REDUCE_WINDOW", 0, 0}, {"STABLEHLO_SORT", 0, 0},
    /* 200 */ {"STABLEHLO_WHILE", 0, 0}, {"STABLEHLO_GATHER", 0, 0}, {"STABLEHLO_TRANSPOSE", 0, 0},
              {"DILATE", 0, 0}, {"STABLEHLO_RNG_BIT_GENERATOR", 0, 0}, {"REDUCE_WINDOW", 0, 0},
              {"STABLEHLO_COMPOSITE", TFL_SECOND_OPTIONS + 21, 5}, {"STABLEHLO_SHIFT_LEFT", 0, 0},
              {"STABLEHLO_CBRT", 0, 0}, {"STABLEHLO_CASE", 0, 0},
};
// clang-format on

const tfl_builtin *tac_tfl_builtin(int code)
{
    return (size_t)code < TAC_COUNT(builtins) ? &builtins[code] : NULL;
}
