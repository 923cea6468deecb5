/* Scales and zero points: for a whole tensor, along axes, or for blocks of its last axis. */
#include "io/tflite/reader.h"

#include "base/numbers.h"

#include <math.h>

static tfl_quantization refuse(tfl_reader *r, const tfl_tensor *tensor, tac_status status,
                               const char *fault)
{
    char label[TFL_LABEL_BYTES];
    tac_value failed = tac_tfl_fail(r, status, "the quantisation of \"%s\" %s",
                                    tac_tfl_label(tensor, label), fault);
    return (tfl_quantization){failed, failed};
}

static tac_shape ones(int rank)
{
    return (tac_shape){rank, {1, 1, 1, 1, 1, 1, 1, 1}};
}

/* Narrow types are at most 16 bits wide, and the others have no use for a zero point. */
static bool is_code(int64_t code, tac_dtype dtype)
{
    int bits = (int)tac_min64(8 * (int64_t)tac_dtype_size(dtype), 32);
    int64_t least = tac_is_unsigned(dtype) ? 0 : -((int64_t)1 << (bits - 1));
    return code >= least && code < least + ((int64_t)1 << bits);
}

static tfl_quantization from_lists(tfl_reader *r, const tfl_tensor *tensor, fb_table table)
{
    fb_vector scales = fb_list(table, QUANTIZATION_SCALES);
    fb_vector zeros = tac_fb_vector(table, QUANTIZATION_ZERO_POINTS, sizeof(int64_t));
    if (scales.count == 0 || (scales.count == 1 && tac_fb_item(scales, 0) == 0))
        return (tfl_quantization){0};

    tac_shape whole = tac_tfl_stored_shape(r, tensor), shape = TAC_SCALAR;
    /* Early converters gave a bias the axis of its filter. */
    int axis = whole.rank == 1 ? 0 : fb_int(table, QUANTIZATION_AXIS);
    if (scales.count > 1) {
        if (axis < 0 || axis >= whole.rank || (size_t)whole.dims[axis] != scales.count)
            return refuse(r, tensor, TAC_ERR_FORMAT, "has scales that do not match its axis");
        shape = ones(whole.rank);
        shape.dims[axis] = whole.dims[axis];
    }
    if (zeros.count != scales.count && zeros.count != 1)
        return refuse(r, tensor, TAC_ERR_FORMAT, "needs a zero point for each scale");

    float *scale = tac_tfl_take(r, scales.count, sizeof *scale);
    int64_t *zero = tac_tfl_take(r, zeros.count, sizeof *zero);
    if (!scale || !zero)
        return (tfl_quantization){0};
    bool zeros_differ = false;
    for (size_t i = 0; i < scales.count; i++) {
        scale[i] = tac_bits_float((uint32_t)tac_fb_item(scales, i));
        if (!isfinite(scale[i]) || scale[i] < 0)
            return refuse(r, tensor, TAC_ERR_FORMAT, "has a scale that is negative or not finite");
    }
    for (size_t i = 0; i < zeros.count; i++) {
        zero[i] = tac_fb_item(zeros, i);
        zeros_differ |= zero[i] != zero[0];
        if (!is_code(zero[i], tensor->type->dtype))
            return refuse(r, tensor, TAC_ERR_FORMAT, "has a zero point that its type cannot hold");
    }
    tac_value scale_value = tac_constant(r->graph, tac_tensor_wrap(scale, TAC_F32, shape));
    tac_tensor zero_data = tac_tensor_wrap(zero, TAC_I64, zeros_differ ? shape : TAC_SCALAR);
    return (tfl_quantization){scale_value,
                              tac_cast(tac_constant(r->graph, zero_data), tensor->type->dtype)};
}

/* The scales and zero points are tensors of their own. */
static tfl_quantization from_details(tfl_reader *r, tfl_subgraph *subgraph,
                                     const tfl_tensor *tensor, int tag, fb_table details)
{
    tac_shape whole = tac_tfl_stored_shape(r, tensor), shape = whole;
    int block = fb_int(details, DETAILS_BLOCK_SIZE);
    if (tag == DETAILS_BLOCKWISE_TAG && !fb_list(details, DETAILS_AXES).count) {
        if (block <= 0 || whole.rank == 0 || whole.dims[whole.rank - 1] % block != 0)
            return refuse(r, tensor, TAC_ERR_FORMAT, "has blocks that do not divide its rows");
        shape.dims[whole.rank - 1] /= block;
    } else if (tag == DETAILS_MULTI_AXIS_TAG && block == 0) {
        tac_axes axes = tac_tfl_list(r, fb_list(details, DETAILS_AXES));
        shape = ones(whole.rank);
        for (int i = 0; i < axes.rank; i++) {
            if (axes.dims[i] < (i ? axes.dims[i - 1] + 1 : 0) || axes.dims[i] >= whole.rank)
                return refuse(r, tensor, TAC_ERR_FORMAT, "must list axes of it, in order");
            shape.dims[axes.dims[i]] = whole.dims[axes.dims[i]];
        }
    } else {
        return refuse(r, tensor, TAC_ERR_UNSUPPORTED, "is custom, or in blocks along several axes");
    }

    tfl_tensor *scales = tac_tfl_tensor(r, subgraph, fb_int(details, DETAILS_SCALES));
    tac_value scale = tac_cast(tac_tfl_read(r, subgraph, scales).data, TAC_F32);
    tac_value zero = tac_scalar(scale, 0);
    if (fb_int(details, DETAILS_ZERO_POINTS) != TFL_NO_TENSOR) {
        tfl_tensor *zeros = tac_tfl_tensor(r, subgraph, fb_int(details, DETAILS_ZERO_POINTS));
        zero = tac_reshape(tac_tfl_read(r, subgraph, zeros).data, shape);
    }
    return (tfl_quantization){tac_reshape(scale, shape), tac_cast(zero, tensor->type->dtype)};
}

tfl_quantization tac_tfl_quantization(tfl_reader *r, tfl_subgraph *subgraph, tfl_tensor *tensor)
{
    if (tensor->knows_quantization)
        return tensor->quantization;
    tensor->knows_quantization = true;
    fb_table table = tac_fb_table(tensor->table, TENSOR_QUANTIZATION);
    int tag = fb_byte(table, QUANTIZATION_DETAILS_TAG);
    if (tensor->type->decode && (tag || fb_list(table, QUANTIZATION_SCALES).count))
        tensor->quantization = refuse(r, tensor, TAC_ERR_UNSUPPORTED, "scales narrow floats");
    else if (tac_is_integer(tensor->type->dtype))
        tensor->quantization =
            tag ? from_details(r, subgraph, tensor, tag, tac_fb_table(table, QUANTIZATION_DETAILS))
                : from_lists(r, tensor, table);
    return tensor->quantization;
}

tac_value tac_tfl_decode(tfl_quantization quantization, tac_value data)
{
    if (quantization.scale.graph)
        return tac_dequantize(data, quantization.scale, quantization.zero_point);
    return tac_dtype_of(data) == TAC_F16 ? tac_cast(data, TAC_F32) : data;
}

tac_value tac_tfl_encode(tfl_quantization quantization, tac_dtype dtype, tac_value numbers)
{
    if (quantization.scale.graph && tac_is_float(tac_dtype_of(numbers)))
        return tac_quantize(numbers, quantization.scale, quantization.zero_point);
    return tac_dtype_of(numbers) == dtype ? numbers : tac_cast(numbers, dtype);
}
