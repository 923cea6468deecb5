#include "cli/tensors.h"
#include "cli/cli.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

size_t cli_tensor_bytes(const tac_tensor *tensor)
{
    return app_element_count(tensor->shape) * tac_dtype_size(tensor->dtype);
}

tac_tensor cli_tensor_new(tac_dtype dtype, tac_shape shape)
{
    void *data = app_allocate(app_element_count(shape), tac_dtype_size(dtype));
    return (tac_tensor){.data = data, .dtype = dtype, .shape = shape};
}

void cli_tensors_free(tac_tensor *tensors, size_t count)
{
    for (size_t i = 0; tensors && i < count; i++)
        free(tensors[i].data);
    free(tensors);
}

void cli_copy_frames(const tac_tensor *to, const tac_tensor *from, int axis, int64_t at)
{
    int64_t to_frames = to->shape.dims[axis], from_frames = from->shape.dims[axis];
    int64_t begin = at > 0 ? at : 0;
    int64_t end = at + from_frames < to_frames ? at + from_frames : to_frames;
    int64_t rows = 1, frame = (int64_t)tac_dtype_size(to->dtype);
    for (int i = 0; i < axis; i++)
        rows *= to->shape.dims[i];
    for (int i = axis + 1; i < to->shape.rank; i++)
        frame *= to->shape.dims[i];

    for (int64_t row = 0; begin < end && row < rows; row++)
        memcpy((char *)to->data + (row * to_frames + begin) * frame,
               (char *)from->data + (row * from_frames + begin - at) * frame,
               (size_t)((end - begin) * frame));
}

npy_array cli_read_npy(const char *path)
{
    npy_array array = {0};
    FILE *file = fopen(path, "rb");
    if (!file)
        app_fail("cannot read %s: %s", path, strerror(errno));
    const char *problem = npy_read(file, &array);
    fclose(file);
    if (problem)
        app_fail("cannot read %s: %s", path, problem);
    return array;
}

tac_tensor cli_read_floats(const char *path)
{
    tac_tensor file = cli_read_npy(path).tensor;
    if (file.dtype == TAC_F32)
        return file;
    tac_tensor floats = cli_tensor_new(TAC_F32, file.shape);
    for (size_t i = 0, count = app_element_count(file.shape); i < count; i++)
        cli_set_element(&floats, i, cli_element(&file, i));
    free(file.data);
    return floats;
}

float *cli_grow_floats(float *floats, size_t count)
{
    float *larger = realloc(floats, count * sizeof *floats);
    if (!larger)
        app_fail("out of memory");
    return larger;
}

bool cli_is_float(tac_dtype dtype)
{
    return dtype == TAC_F32 || dtype == TAC_F16;
}

#define PLAIN_TYPES(X)                                                                             \
    X(TAC_F32, float)                                                                              \
    X(TAC_I8, int8_t)                                                                              \
    X(TAC_U8, uint8_t)                                                                             \
    X(TAC_I16, int16_t)                                                                            \
    X(TAC_U16, uint16_t)                                                                           \
    X(TAC_I32, int32_t)                                                                            \
    X(TAC_U32, uint32_t)                                                                           \
    X(TAC_I64, int64_t)                                                                            \
    X(TAC_U64, uint64_t)

#define GET(dtype, type)                                                                           \
    case dtype:                                                                                    \
        return (double)((const type *)tensor->data)[index];

double cli_element(const tac_tensor *tensor, size_t index)
{
    switch (tensor->dtype) {
        PLAIN_TYPES(GET)
    case TAC_F16:
        return tac_f32_from_f16(((const uint16_t *)tensor->data)[index]);
    default:
        return ((const uint8_t *)tensor->data)[index] != 0;
    }
}

#define SET(dtype, type)                                                                           \
    case dtype:                                                                                    \
        ((type *)tensor->data)[index] = (type)value;                                               \
        break;

void cli_set_element(const tac_tensor *tensor, size_t index, double value)
{
    switch (tensor->dtype) {
        PLAIN_TYPES(SET)
    case TAC_F16:
        ((uint16_t *)tensor->data)[index] = tac_f16_from_f32((float)value);
        break;
    default:
        ((uint8_t *)tensor->data)[index] = value != 0;
    }
}
