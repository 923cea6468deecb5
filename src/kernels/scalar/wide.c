#include "kernels/wide.h"

#define READ(type)                                                                                 \
    for (int64_t i = 0; i < count; i++)                                                            \
        to[i] = ((const type *)from)[i * stride];                                                  \
    break

#define WRITE(type)                                                                                \
    for (int64_t i = 0; i < count; i++)                                                            \
        ((type *)to)[i * stride] = (type)from[i];                                                  \
    break

void tac_read_wide(int64_t *to, const char *from, int64_t stride, int64_t count, tac_dtype dtype)
    TAC_RT
{
    // clang-format off
    switch (dtype) {
    case TAC_I8:  READ(int8_t);
    case TAC_U8:  READ(uint8_t);
    case TAC_I16: READ(int16_t);
    case TAC_F16:
    case TAC_U16: READ(uint16_t);
    case TAC_I32: READ(int32_t);
    case TAC_F32:
    case TAC_U32: READ(uint32_t);
    case TAC_I64:
    case TAC_U64: READ(int64_t);
    case TAC_BOOL:
        for (int64_t i = 0; i < count; i++)
            to[i] = from[i * stride] != 0;
        break;
    }
    // clang-format on
}

void tac_write_wide(char *to, int64_t stride, const int64_t *from, int64_t count, tac_dtype dtype)
    TAC_RT
{
    // clang-format off
    switch (tac_item_size(dtype)) {
    case 1:  WRITE(uint8_t);
    case 2:  WRITE(uint16_t);
    case 4:  WRITE(uint32_t);
    default: WRITE(int64_t);
    }
    // clang-format on
}
