#include "support/tensors.h"

#include <stdlib.h>
#include <string.h>

enum { GUARD_BYTE = 0xa5, GUARD_ELEMENTS = 33 };

guarded_tensor guarded_new(tac_dtype dtype, tac_shape shape, test_random *random)
{
    guarded_tensor t = {.tensor = tac_tensor_wrap(NULL, dtype, shape)};
    bool strided = random && random_between(random, 0, 2) == 0;
    int outermost = 0;
    if (strided && shape.rank > 1 && random_between(random, 0, 1))
        outermost = (int)random_between(random, 1, shape.rank - 1);
    int64_t span = strided ? random_between(random, 1, 2) : 1, first = 0;
    for (int i = shape.rank - 1; i >= 0; i--) {
        int axis = i == 0 ? outermost : i == outermost ? 0 : i;
        int64_t size = shape.dims[axis] ? shape.dims[axis] : 1;
        bool reversed = strided && random_between(random, 0, 5) == 0;
        t.tensor.strides[axis] = reversed ? -span : span;
        first += reversed ? (size - 1) * span : 0;
        span = span * size + (strided ? random_between(random, 0, 1) : 0);
    }
    t.tensor.has_strides = strided;

    size_t item = tac_dtype_size(dtype);
    t.bytes = (size_t)(span + 2 * GUARD_ELEMENTS) * item;
    t.memory = malloc(t.bytes);
    if (!t.memory)
        abort();
    memset(t.memory, GUARD_BYTE, t.bytes);
    t.tensor.data = t.memory + (size_t)(GUARD_ELEMENTS + first) * item;
    return t;
}

void guarded_free(guarded_tensor *t)
{
    free(t->memory);
    t->memory = NULL;
}

bool guarded_intact(guarded_tensor *t)
{
    for (int64_t i = tensor_count(&t->tensor); i-- > 0;)
        memset(tensor_at(&t->tensor, i), GUARD_BYTE, tac_dtype_size(t->tensor.dtype));
    for (size_t i = 0; i < t->bytes; i++)
        if (t->memory[i] != GUARD_BYTE)
            return false;
    return true;
}

int64_t tensor_count(const tac_tensor *t)
{
    int64_t count = 1;
    for (int axis = 0; axis < t->shape.rank; axis++)
        count *= t->shape.dims[axis];
    return count;
}

void *tensor_at(const tac_tensor *t, int64_t index)
{
    int64_t offset = t->has_strides ? 0 : index;
    for (int axis = t->shape.rank - 1; t->has_strides && axis >= 0; axis--) {
        offset += index % t->shape.dims[axis] * t->strides[axis];
        index /= t->shape.dims[axis];
    }
    return (char *)t->data + offset * (int64_t)tac_dtype_size(t->dtype);
}

double tensor_get(const tac_tensor *t, int64_t index)
{
    const void *at = tensor_at(t, index);
    switch (t->dtype) {
    case TAC_F32:
        return *(const float *)at;
    case TAC_F64:
        return *(const double *)at;
    case TAC_F16:
        return tac_f32_from_f16(*(const uint16_t *)at);
    case TAC_BOOL:
        return *(const uint8_t *)at != 0;
    case TAC_I8:
        return *(const int8_t *)at;
    case TAC_U8:
        return *(const uint8_t *)at;
    case TAC_I16:
        return *(const int16_t *)at;
    case TAC_U16:
        return *(const uint16_t *)at;
    case TAC_I32:
        return *(const int32_t *)at;
    case TAC_U32:
        return *(const uint32_t *)at;
    case TAC_I64:
        return (double)*(const int64_t *)at;
    default:
        return (double)*(const uint64_t *)at;
    }
}

void tensor_set(const tac_tensor *t, int64_t index, double number)
{
    void *at = tensor_at(t, index);
    size_t item = tac_dtype_size(t->dtype);
    if (t->dtype == TAC_F32)
        *(float *)at = (float)number;
    else if (t->dtype == TAC_F64)
        *(double *)at = number;
    else if (t->dtype == TAC_F16)
        *(uint16_t *)at = tac_f16_from_f32((float)number);
    else if (item == 1)
        *(uint8_t *)at = (uint8_t)(int64_t)number;
    else if (item == 2)
        *(uint16_t *)at = (uint16_t)(int64_t)number;
    else if (item == 4)
        *(uint32_t *)at = (uint32_t)(int64_t)number;
    else
        *(int64_t *)at = (int64_t)number;
}
