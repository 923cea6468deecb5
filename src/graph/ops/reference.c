#include "graph/ops/reference.h"

#include "base/numbers.h"
#include "base/sizes.h"

void *tac_evaluation_take(tac_evaluation *e, int64_t count, size_t size)
{
    void *memory = tac_pool_take(&e->scratch, count, size);
    e->out_of_memory |= !memory;
    return memory;
}

double *tac_evaluation_doubles(tac_evaluation *e, const tac_tensor *tensor)
{
    int64_t count = tac_count_of(&tensor->shape);
    double *reals = tac_evaluation_take(e, count, sizeof *reals);
    for (int64_t i = 0; reals && i < count; i++)
        reals[i] = tac_load_real(tensor, i);
    return reals;
}

tac_element tac_load_element(const tac_tensor *tensor, int64_t offset)
{
    const void *data = tensor->data;
    switch (tensor->dtype) {
    case TAC_F32:
        return (tac_element){.real = ((const float *)data)[offset]};
    case TAC_F64:
        return (tac_element){.real = ((const double *)data)[offset]};
    case TAC_F16:
        return (tac_element){.real = tac_half_to_float(((const uint16_t *)data)[offset])};
    case TAC_BOOL:
        return (tac_element){.whole = ((const uint8_t *)data)[offset] != 0};
    case TAC_I8:
        return (tac_element){.whole = (int64_t)((const int8_t *)data)[offset]};
    case TAC_U8:
        return (tac_element){.whole = ((const uint8_t *)data)[offset]};
    case TAC_I16:
        return (tac_element){.whole = ((const int16_t *)data)[offset]};
    case TAC_U16:
        return (tac_element){.whole = ((const uint16_t *)data)[offset]};
    case TAC_I32:
        return (tac_element){.whole = ((const int32_t *)data)[offset]};
    case TAC_U32:
        return (tac_element){.whole = ((const uint32_t *)data)[offset]};
    default:
        return (tac_element){.bits = ((const uint64_t *)data)[offset]};
    }
}

void tac_store_element(const tac_tensor *tensor, int64_t offset, tac_element element)
{
    void *data = tensor->data;
    switch (tensor->dtype) {
    case TAC_F32:
        ((float *)data)[offset] = (float)element.real;
        break;
    case TAC_F64:
        ((double *)data)[offset] = element.real;
        break;
    case TAC_F16:
        ((uint16_t *)data)[offset] = tac_float_to_half((float)element.real);
        break;
    case TAC_BOOL:
    case TAC_I8:
    case TAC_U8:
        ((uint8_t *)data)[offset] = (uint8_t)element.bits;
        break;
    case TAC_I16:
    case TAC_U16:
        ((uint16_t *)data)[offset] = (uint16_t)element.bits;
        break;
    case TAC_I32:
    case TAC_U32:
        ((uint32_t *)data)[offset] = (uint32_t)element.bits;
        break;
    default:
        ((uint64_t *)data)[offset] = element.bits;
    }
}

double tac_load_real(const tac_tensor *tensor, int64_t offset)
{
    tac_element element = tac_load_element(tensor, offset);
    if (tac_is_float(tensor->dtype))
        return element.real;
    return tensor->dtype == TAC_U64 ? (double)element.bits : (double)element.whole;
}

void tac_store_real(const tac_tensor *tensor, int64_t offset, double real)
{
    tac_store_element(tensor, offset,
                      tac_convert_element((tac_element){.real = real}, TAC_F32, tensor->dtype));
}

void tac_copy_element(const tac_tensor *to, int64_t to_offset, const tac_tensor *from,
                      int64_t from_offset)
{
    int64_t size = (int64_t)tac_dtype_size(from->dtype);
    memcpy((char *)to->data + to_offset * size, (const char *)from->data + from_offset * size,
           (size_t)size);
}

int64_t tac_product_of(const tac_shape *shape, int first, int end)
{
    int64_t product = 1;
    for (int axis = first; axis < end; axis++)
        product = tac_size_apply(TAC_DIM_MUL, product, shape->dims[axis]);
    return product;
}

int64_t tac_count_of(const tac_shape *shape)
{
    return tac_product_of(shape, 0, shape->rank);
}

tac_tensor tac_packed(const void *data, tac_dtype dtype, tac_shape shape)
{
    tac_tensor tensor = tac_tensor_wrap(data, dtype, shape);
    tensor.has_strides = 1;
    int64_t stride = 1;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        tensor.strides[axis] = stride;
        stride *= shape.dims[axis];
    }
    return tensor;
}

tac_tensor tac_broadcast_tensor(const tac_tensor *tensor, const tac_shape *shape)
{
    tac_tensor view = {tensor->data, tensor->dtype, 1, *shape, {0}};
    int added = shape->rank - tensor->shape.rank;
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        if (tensor->shape.dims[axis] != 1)
            view.strides[added + axis] = tensor->strides[axis];
    return view;
}

tac_tensor tac_slice_tensor(const tac_tensor *tensor, const tac_slice_attrs *slice,
                            const tac_shape *shape)
{
    tac_tensor view = *tensor;
    int64_t size = (int64_t)tac_dtype_size(tensor->dtype);
    view.data = (char *)tensor->data + tac_offset_of(tensor, slice->start) * size;
    view.shape = *shape;
    for (int axis = 0; axis < shape->rank; axis++)
        view.strides[axis] *= shape->dims[axis] > 1 ? slice->step[axis] : 1;
    return view;
}

/* Inlined for each size, so that memcpy becomes one move. */
static inline void copy_run(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                            int64_t count, int64_t size)
{
    if (to_stride == 1 && from_stride == 1) {
        memmove(to, from, (size_t)(count * size));
        return;
    }
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_stride * size, from + i * from_stride * size, (size_t)size);
}

void tac_copy_tensor(const tac_tensor *to, const tac_tensor *from)
{
    if (tac_count_of(&from->shape) == 0)
        return;
    /* Runs go along the last axis that is longer than 1. */
    tac_shape outer = from->shape;
    int64_t length = 1, to_stride = 1, from_stride = 1;
    while (outer.rank > 0 && length == 1) {
        length = outer.dims[--outer.rank];
        to_stride = to->strides[outer.rank];
        from_stride = from->strides[outer.rank];
    }

    int64_t size = (int64_t)tac_dtype_size(from->dtype), index[TAC_MAX_RANK] = {0};
    do {
        char *target = (char *)to->data + tac_offset_of(to, index) * size;
        const char *source = (const char *)from->data + tac_offset_of(from, index) * size;
        if (size == sizeof(float))
            copy_run(target, to_stride, source, from_stride, length, sizeof(float));
        else
            copy_run(target, to_stride, source, from_stride, length, size);
    } while (tac_next_index(&outer, index));
}
