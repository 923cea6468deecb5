/* The numbers that onnx.proto gives to fields and element types. Each LAST is the highest
 * that its message has in the newest IR version that tactus knows. */
#ifndef TAC_IO_ONNX_SCHEMA_H
#define TAC_IO_ONNX_SCHEMA_H

#include <tactus/types.h>

enum {
    MODEL_IR_VERSION = 1,
    MODEL_PRODUCER = 2,
    MODEL_PRODUCER_VERSION = 3,
    MODEL_GRAPH = 7,
    MODEL_OPSET = 8,
    MODEL_METADATA = 14,
    MODEL_FUNCTION = 25,
    MODEL_LAST = 26
};
enum { OPSET_DOMAIN = 1, OPSET_VERSION = 2 };
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2 };
enum {
    GRAPH_NODE = 1,
    GRAPH_NAME = 2,
    GRAPH_INITIALIZER = 5,
    GRAPH_INPUT = 11,
    GRAPH_OUTPUT = 12,
    GRAPH_VALUE_INFO = 13,
    GRAPH_SPARSE_INITIALIZER = 15,
    GRAPH_LAST = 16
};
enum {
    FUNCTION_NAME = 1,
    FUNCTION_INPUT = 4,
    FUNCTION_OUTPUT = 5,
    FUNCTION_ATTRIBUTE = 6,
    FUNCTION_NODE = 7,
    FUNCTION_OPSET = 9,
    FUNCTION_DOMAIN = 10,
    FUNCTION_DEFAULT = 11,
    FUNCTION_OVERLOAD = 13,
    FUNCTION_LAST = 14
};
enum {
    NODE_INPUT = 1,
    NODE_OUTPUT = 2,
    NODE_NAME = 3,
    NODE_OPERATOR = 4,
    NODE_ATTRIBUTE = 5,
    NODE_DOMAIN = 7,
    NODE_OVERLOAD = 8,
    NODE_METADATA = 9,
    NODE_LAST = 10
};
enum {
    ATTRIBUTE_NAME = 1,
    ATTRIBUTE_FLOAT = 2,
    ATTRIBUTE_INT = 3,
    ATTRIBUTE_STRING = 4,
    ATTRIBUTE_TENSOR = 5,
    ATTRIBUTE_GRAPH = 6,
    ATTRIBUTE_FLOATS = 7,
    ATTRIBUTE_INTS = 8,
    ATTRIBUTE_STRINGS = 9,
    ATTRIBUTE_KIND = 20,
    ATTRIBUTE_REFERENCE = 21,
    ATTRIBUTE_LAST = 23
};
typedef enum onnx_kind {
    KIND_UNSTATED,
    KIND_FLOAT,
    KIND_INT,
    KIND_STRING,
    KIND_TENSOR,
    KIND_GRAPH,
    KIND_FLOATS,
    KIND_INTS,
    KIND_STRINGS
} onnx_kind;
enum {
    TENSOR_DIMS = 1,
    TENSOR_TYPE = 2,
    TENSOR_SEGMENT = 3,
    TENSOR_FLOATS = 4,
    TENSOR_INT32S = 5,
    TENSOR_INT64S = 7,
    TENSOR_NAME = 8,
    TENSOR_RAW = 9,
    TENSOR_DOUBLES = 10,
    TENSOR_UINT64S = 11,
    TENSOR_EXTERNAL = 13,
    TENSOR_LOCATION = 14,
    TENSOR_LAST = 16
};
enum { VALUE_NAME = 1, VALUE_TYPE = 2, VALUE_DOC = 3 };
enum { TYPE_TENSOR = 1 };
enum { TENSOR_TYPE_ELEMENT = 1, TENSOR_TYPE_SHAPE = 2 };
enum { SHAPE_DIM = 1 };
enum { DIM_VALUE = 1, DIM_NAME = 2 };

enum { ONNX_DOUBLE = 11, ONNX_UINT4 = 21, ONNX_INT4 = 22, ONNX_UINT2 = 25, ONNX_INT2 = 26 };

/* ONNX Runtime's own operators. */
#define ONNX_ORT_DOMAIN "com.microsoft"
#define ONNX_ORT(name) ONNX_ORT_DOMAIN "." name

/* ONNX has no state. In a file that tactus wrote, a state is an input with a default, and an output
 * of the same name with this ending. */
#define ONNX_OWN_PRODUCER "tactus"
#define ONNX_STATE_ENDING ".next"

/* A size that data decides is written as a Gather whose name begins with this. It picks the count
 * from the pair of that and its bound, and fails past the bound. It runs even if nothing reads it.
 */
#define ONNX_OWN_MEASURE "tactus.measure"

/* A recursive filter or a delay line is written as a Scan whose name begins so, and is read back by
 * its builder call. A filter's name goes on with its form and order, as in "tactus.iir.1.2". */
#define ONNX_OWN_FILTER "tactus.iir."
#define ONNX_OWN_DELAY "tactus.delay"

/* 0 for an element type that tactus lacks. A double gives f32. */
tac_dtype tac_onnx_dtype(int64_t element);
int tac_onnx_element(tac_dtype dtype);
const char *tac_onnx_element_name(int64_t element);

#endif
