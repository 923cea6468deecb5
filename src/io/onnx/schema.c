#include "io/onnx/schema.h"

#include "base/memory.h"

/* By ONNX's number. */
static const struct {
    const char *name;
    tac_dtype dtype;
} elements[] = {
    {"undefined", 0},      {"float", TAC_F32},  {"uint8", TAC_U8},     {"int8", TAC_I8},
    {"uint16", TAC_U16},   {"int16", TAC_I16},  {"int32", TAC_I32},    {"int64", TAC_I64},
    {"string", 0},         {"bool", TAC_BOOL},  {"float16", TAC_F16},  {"double", TAC_F64},
    {"uint32", TAC_U32},   {"uint64", TAC_U64}, {"complex64", 0},      {"complex128", 0},
    {"bfloat16", 0},       {"float8e4m3fn", 0}, {"float8e4m3fnuz", 0}, {"float8e5m2", 0},
    {"float8e5m2fnuz", 0}, {"uint4", 0},        {"int4", 0},           {"float4e2m1", 0},
    {"float8e8m0", 0},     {"uint2", 0},        {"int2", 0},           {"float6e2m3", 0},
    {"float6e3m2", 0},
};

tac_dtype tac_onnx_dtype(int64_t element)
{
    return (uint64_t)element < TAC_COUNT(elements) ? elements[element].dtype : 0;
}

int tac_onnx_element(tac_dtype dtype)
{
    for (size_t element = 0; element < TAC_COUNT(elements); element++)
        if (elements[element].dtype == dtype)
            return (int)element;
    return 0;
}

const char *tac_onnx_element_name(int64_t element)
{
    return (uint64_t)element < TAC_COUNT(elements) ? elements[element].name : "unknown";
}
