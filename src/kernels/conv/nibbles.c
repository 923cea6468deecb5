/* Chooses the format of nibbles.h, and packs weights in it. */
#include "kernels/conv/nibbles.h"

static int64_t depth_of(const tac_shape *shape)
{
    int64_t depth = 1;
    for (int axis = 1; axis < shape->rank; axis++)
        depth *= shape->dims[axis];
    return depth;
}

int64_t tac_nibble_block_rows(const tac_shape *shape, const int64_t *block)
{
    int64_t depth = depth_of(shape), inputs = shape->dims[shape->rank - 1];
    int64_t rows = tac_min64(block[shape->rank - 1], inputs);
    bool is_one_block = true;
    for (int axis = 1; axis < shape->rank; axis++)
        is_one_block &= block[axis] >= shape->dims[axis];
    if (is_one_block && depth >= TAC_NIBBLES_IN_WORD)
        return tac_round_up(depth, TAC_NIBBLES_IN_WORD);
    return rows % TAC_NIBBLES_IN_WORD == 0 && (depth == inputs || inputs % rows == 0) ? rows : 0;
}

/* What makes the codes unsigned. */
static int lift_of(const tac_nibble_source *source)
{
    return source->codes.dtype == TAC_I8 ? 8 : 0;
}

/* Of the element for that channel and row, in an operand whose elements each cover a block. */
static int64_t offset_of(const tac_nibble_source *source, const tac_tensor *operand,
                         const int64_t *block, int64_t channel, int64_t row)
{
    int64_t offset = 0;
    for (int axis = operand->shape.rank - 1; axis >= 0; axis--) {
        int64_t index = axis > 0 ? tac_take_digit(&row, source->codes.shape.dims[axis]) : channel;
        if (operand->shape.dims[axis] > 1)
            offset += (block ? index / block[axis] : index) * operand->strides[axis];
    }
    return offset;
}

static float parameter_at(const tac_nibble_source *source, const tac_tensor *parameter,
                          int64_t channel, int64_t row)
{
    const float *values = parameter->data;
    float value = values[offset_of(source, parameter, source->block, channel, row)];
    return parameter == &source->zero ? value + (float)lift_of(source) : value;
}

static bool is_half(float value)
{
    return tac_half_to_float(tac_float_to_half(value)) == value;
}

tac_nibble_format tac_choose_nibble_format(const tac_nibble_source *source, int64_t width)
{
    const tac_shape *shape = &source->codes.shape;
    int64_t rows = tac_max64(tac_nibble_block_rows(shape, source->block), TAC_NIBBLES_IN_WORD);
    int64_t depth = depth_of(shape);
    float first_zero = parameter_at(source, &source->zero, 0, 0);
    bool half_scales = true, half_zeros = true, one_zero = true;
    for (int64_t channel = 0; channel < shape->dims[0]; channel++) {
        for (int64_t row = 0; row < depth; row += rows) {
            float zero = parameter_at(source, &source->zero, channel, row);
            half_scales =
                half_scales && is_half(parameter_at(source, &source->scale, channel, row));
            one_zero &= zero == first_zero;
            half_zeros = half_zeros && is_half(zero);
        }
    }

    tac_nibble_format format = {.rows = rows,
                                .scales = half_scales ? TAC_F16 : TAC_F32,
                                .zeros = one_zero     ? 0
                                         : half_zeros ? TAC_F16
                                                      : TAC_F32,
                                .shared_zero = first_zero};
    size_t parameter_bytes = tac_dtype_size(format.scales) + tac_dtype_size(format.zeros);
    format.block_words = width * ((int64_t)parameter_bytes + rows / 2) / 4;
    format.panel_words = format.block_words * tac_ceil_div(depth, rows);
    return format;
}

/* Returns where the array ends. */
static char *put_parameter(char *array, tac_dtype dtype, int64_t column, int64_t width, float value)
{
    uint16_t half = tac_float_to_half(value);
    size_t item = tac_dtype_size(dtype);
    memcpy(array + (size_t)column * item, dtype == TAC_F16 ? (void *)&half : (void *)&value, item);
    return array + (size_t)width * item;
}

static void pack_channel(uint32_t *block, const tac_nibble_format *format,
                         const tac_nibble_source *source, int64_t width, int64_t channel)
{
    const tac_tensor *codes = &source->codes;
    int64_t depth = depth_of(&codes->shape), column = channel % width;
    int64_t inputs = codes->shape.dims[codes->shape.rank - 1], left = 0, at = 0;
    int64_t stride = codes->strides[codes->shape.rank - 1];
    unsigned lift = (unsigned)lift_of(source);
    for (int64_t first = 0; first < depth; first += format->rows, block += format->block_words) {
        char *next = put_parameter((char *)block, format->scales, column, width,
                                   parameter_at(source, &source->scale, channel, first));
        next = put_parameter(next, format->zeros, column, width,
                             parameter_at(source, &source->zero, channel, first));
        uint32_t *words = (uint32_t *)next + column;
        uint64_t count = (uint64_t)tac_min64(format->rows, depth - first);
        for (uint64_t row = 0; row < count; row++, left--, at += stride) {
            if (left == 0) {
                at = offset_of(source, codes, NULL, channel, first + (int64_t)row);
                left = inputs;
            }
            uint32_t code = (((const uint8_t *)codes->data)[at] + lift) & 15;
            words[row / TAC_NIBBLES_IN_WORD * (uint64_t)width] |= code
                                                                  << row % TAC_NIBBLES_IN_WORD * 4;
        }
    }
}

void tac_pack_nibbles(uint32_t *panels, const tac_nibble_format *format,
                      const tac_nibble_source *source, int64_t width)
{
    for (int64_t channel = 0; channel < source->codes.shape.dims[0]; channel++)
        pack_channel(panels + channel / width * format->panel_words, format, source, width,
                     channel);
}
