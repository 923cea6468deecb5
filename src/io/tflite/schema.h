/* The numbers of TFLite's schema. The fields of an operator's options are beside its builder. */
#ifndef TAC_IO_TFLITE_SCHEMA_H
#define TAC_IO_TFLITE_SCHEMA_H

#include <tactus/types.h>

enum { TFL_SCHEMA_VERSION = 3, TFL_CUSTOM_OPERATOR = 32, TFL_NO_TENSOR = -1 };

enum {
    MODEL_VERSION,
    MODEL_OPERATOR_CODES,
    MODEL_SUBGRAPHS,
    MODEL_BUFFERS = 4,
    MODEL_SIGNATURES = 7,
    MODEL_EXTERNAL_GROUPS,
    MODEL_EXTERNAL_BUFFERS
};
enum { SIGNATURE_INPUTS, SIGNATURE_OUTPUTS, SIGNATURE_KEY, SIGNATURE_SUBGRAPH = 4 };
enum { ALIAS_NAME, ALIAS_TENSOR };
enum { CODE_OLD_BUILTIN, CODE_CUSTOM_NAME, CODE_VERSION, CODE_BUILTIN };
enum { BUFFER_DATA, BUFFER_OFFSET, BUFFER_SIZE };
enum { GROUP_FILE };
enum { EXTERNAL_ID, EXTERNAL_GROUP, EXTERNAL_OFFSET, EXTERNAL_LENGTH, EXTERNAL_PACKING };
enum { SUBGRAPH_TENSORS, SUBGRAPH_INPUTS, SUBGRAPH_OUTPUTS, SUBGRAPH_OPERATORS };
enum {
    OPERATOR_CODE,
    OPERATOR_INPUTS,
    OPERATOR_OUTPUTS,
    OPERATOR_OPTIONS_TAG,
    OPERATOR_CUSTOM_OPTIONS = 5,
    OPERATOR_INTERMEDIATES = 8,
    OPERATOR_CUSTOM_OFFSET,
    OPERATOR_CUSTOM_SIZE,
    OPERATOR_SECOND_OPTIONS_TAG
};
enum {
    TENSOR_SHAPE,
    TENSOR_TYPE,
    TENSOR_BUFFER,
    TENSOR_NAME,
    TENSOR_QUANTIZATION,
    TENSOR_IS_VARIABLE,
    TENSOR_SPARSITY,
    TENSOR_SHAPE_SIGNATURE,
    TENSOR_EXTERNAL_BUFFER = 10
};
enum {
    QUANTIZATION_SCALES = 2,
    QUANTIZATION_ZERO_POINTS,
    QUANTIZATION_DETAILS_TAG,
    QUANTIZATION_DETAILS,
    QUANTIZATION_AXIS
};
enum { DETAILS_BLOCKWISE_TAG = 2, DETAILS_MULTI_AXIS_TAG };
enum {
    DETAILS_SCALES,
    DETAILS_ZERO_POINTS,
    DETAILS_BLOCK_SIZE,
    DETAILS_AXES /* Or a block's shape. */
};
enum { SPARSITY_ORDER, SPARSITY_BLOCK_AXES, SPARSITY_LEVELS };
enum { LEVEL_IS_SPARSE, LEVEL_DENSE_SIZE, LEVEL_SEGMENTS_TAG, LEVEL_INDICES_TAG = 4 };

typedef enum tfl_kind {
    TFL_UNREAD,
    TFL_NUMBER,
    TFL_PACKED, /* Only constants may have it, and they are widened to its dtype. */
    TFL_COMPLEX,
    TFL_RESOURCE
} tfl_kind;

typedef struct tfl_type {
    const char *name;
    tfl_kind kind;
    tac_dtype dtype; /* Of a complex number, its parts'. */
    unsigned bits;
    float (*decode)(unsigned bits); /* For a packed float. */
} tfl_type;

const tfl_type *tac_tfl_type(int code);

/* Tags of the second union of options are counted on from here. */
enum { TFL_SECOND_OPTIONS = 256 };

typedef struct tfl_builtin {
    const char *name;
    /* Where tactus reads the operator and its options have fields: their tag, and how many. */
    int options_tag, option_count;
} tfl_builtin;

/* NULL if the code is newer than this reader. */
const tfl_builtin *tac_tfl_builtin(int code);

#endif
