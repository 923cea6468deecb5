/* The field numbers that tactus reads, from Core ML's Model.proto, FeatureTypes.proto and
 * MIL.proto. Each is named MESSAGE_FIELD. */
#ifndef TAC_IO_COREML_SCHEMA_H
#define TAC_IO_COREML_SCHEMA_H

/* The file that leads to all the others in a package. */
#define MANIFEST "Manifest.json"

/* A protobuf map is a list of these. */
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2 };

/* Every field from MODEL_FIRST_KIND on is a kind of model. */
enum { MODEL_VERSION = 1, MODEL_DESCRIPTION = 2, MODEL_FIRST_KIND = 200, MODEL_PROGRAM = 502 };
enum { DESCRIPTION_INPUT = 1, DESCRIPTION_FUNCTIONS = 20, DESCRIPTION_DEFAULT_FUNCTION = 21 };
enum { FUNCTION_DESCRIPTION_INPUT = 2 };
enum { FEATURE_TYPE = 3 };
enum { FEATURE_TYPE_ARRAY = 5 };
enum { ARRAY_ENUMERATED_SHAPES = 21, ARRAY_SHAPE_RANGE = 31 };
enum { SIZE_RANGE_UPPER = 2 };

/* A message that only wraps a list has it here. */
enum { LIST_ITEMS = 1 };

enum { PROGRAM_FUNCTIONS = 2 };
enum { FUNCTION_INPUTS = 1, FUNCTION_OPSET = 2, FUNCTION_BLOCKS = 3 };
enum { BLOCK_INPUTS = 1, BLOCK_OUTPUTS = 2, BLOCK_OPERATIONS = 3 };
enum {
    OPERATION_TYPE = 1,
    OPERATION_INPUTS = 2,
    OPERATION_OUTPUTS = 3,
    OPERATION_BLOCKS = 4,
    OPERATION_ATTRIBUTES = 5
};
enum { BINDING_NAME = 1, BINDING_VALUE = 2 };
enum { NAMED_NAME = 1, NAMED_TYPE = 2 };

enum { TYPE_TENSOR = 1, TYPE_STATE = 5 };
enum { STATE_WRAPPED = 1 };
enum { TENSOR_DATA_TYPE = 1, TENSOR_RANK = 2, TENSOR_DIMENSIONS = 3 };
enum { DIMENSION_CONSTANT = 1, DIMENSION_UNKNOWN = 2 };
enum { CONSTANT_SIZE = 1, UNKNOWN_VARIADIC = 1 };

enum { VALUE_TYPE = 2, VALUE_IMMEDIATE = 3, VALUE_BLOB = 5 };
enum { IMMEDIATE_TENSOR = 1 };
enum { ELEMENTS_FLOATS = 1, ELEMENTS_STRINGS = 4, ELEMENTS_DOUBLES = 6, ELEMENTS_BYTES = 7 };
enum { BLOB_FILE_NAME = 1, BLOB_OFFSET = 2 };

enum { DATA_TYPE_STRING = 2, DATA_TYPE_FLOAT64 = 12, DATA_TYPE_BFLOAT16 = 13 };

#endif
