/* The functions of types.h. */
#include "base/memory.h"
#include "base/numbers.h"

#define TEXT(token) #token
#define VERSION(major, minor, patch) TEXT(major) "." TEXT(minor) "." TEXT(patch)

static const char *const dtypes[] = {
    [0] = "no type",   [TAC_F32] = "f32", [TAC_F16] = "f16", [TAC_BOOL] = "bool", [TAC_I8] = "i8",
    [TAC_U8] = "u8",   [TAC_I16] = "i16", [TAC_U16] = "u16", [TAC_I32] = "i32",   [TAC_U32] = "u32",
    [TAC_I64] = "i64", [TAC_U64] = "u64", [TAC_F64] = "f64",
};

static const char *const statuses[] = {
    [TAC_OK] = "no error",
    [TAC_ERR_ARGUMENT] = "bad argument",
    [TAC_ERR_TYPE] = "wrong element type",
    [TAC_ERR_SHAPE] = "wrong shape",
    [TAC_ERR_OVERLAP] = "arguments overlap",
    [TAC_ERR_INDEX] = "index out of range",
    [TAC_ERR_NOT_FINITE] = "NaN or infinity",
    [TAC_ERR_MEMORY] = "out of memory",
    [TAC_ERR_LIMIT] = "past a limit",
    [TAC_ERR_UNSUPPORTED] = "not supported",
    [TAC_ERR_FORMAT] = "damaged or unknown file",
    [TAC_ERR_SYSTEM] = "system error",
};

const char *tac_version(void) TAC_RT
{
    return VERSION(TAC_VERSION_MAJOR, TAC_VERSION_MINOR, TAC_VERSION_PATCH);
}

const char *tac_status_text(tac_status status) TAC_RT
{
    return (size_t)status < TAC_COUNT(statuses) ? statuses[status] : "unknown status";
}

const char *tac_dtype_name(tac_dtype dtype) TAC_RT
{
    return dtypes[(size_t)dtype < TAC_COUNT(dtypes) ? dtype : 0];
}

size_t tac_dtype_size(tac_dtype dtype) TAC_RT
{
    return (size_t)dtype < TAC_COUNT(dtypes) ? (size_t)tac_item_size(dtype) : 0;
}

uint16_t tac_f16_from_f32(float value) TAC_RT
{
    return tac_float_to_half(value);
}

float tac_f32_from_f16(uint16_t bits) TAC_RT
{
    return tac_half_to_float(bits);
}
