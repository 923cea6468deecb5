/* Weights of 2, 4 or 8 bits, with a scale and zero point for each block. */
#include "io/onnx/read/ort/ort.h"

static int64_t read_bits(onnx_call *c)
{
    int64_t bits = tac_onnx_int(c, "bits", 4);
    if (bits == 2 || bits == 4 || bits == 8)
        return bits;
    tac_onnx_fail(c, TAC_ERR_UNSUPPORTED, "its bits must be 2, 4 or 8");
    return 8;
}

/* Gives each code a byte, lowest bits first, which lengthens the last axis. */
static tac_value unpacked(onnx_call *c, tac_value packed, int64_t bits)
{
    tac_shape shape = tac_shape_of(packed);
    if (tac_dtype_of(packed) != TAC_U8 || shape.rank == 0)
        return tac_onnx_fail(c, TAC_ERR_FORMAT, "its packed codes must be a tensor of uint8");
    tac_dim *length = &shape.dims[shape.rank - 1];
    *length = tac_dim_mul(c->g, *length, 8 / bits);

    tac_tensor known;
    if (bits < 8 && tac_known_data(packed, &known)) {
        size_t count = (size_t)(tac_onnx_element_count(packed) * (8 / bits));
        c->document->staging.count = 0;
        unsigned char *codes = tac_buffer_extend(&c->document->staging, count);
        if (!codes)
            return tac_onnx_fail(c, TAC_ERR_MEMORY, "its weights do not fit in memory");
        tac_unpack_codes(codes, known.data, count, (unsigned)bits, false);
        return tac_constant(c->g, tac_tensor_wrap(codes, TAC_U8, shape));
    }
    if (bits == 8)
        return packed;
    const uint8_t shifts[] = {0, (uint8_t)bits, 4, 6};
    tac_value by = tac_constant(c->g, tac_tensor_wrap(shifts, TAC_U8, TAC_SHAPE(8 / bits)));
    tac_value shifted = tac_shift_right(tac_unsqueeze(packed, TAC_AXES(-1)), by);
    return tac_reshape(tac_and(shifted, tac_scalar(packed, (1 << bits) - 1)), shape);
}

static tac_value middle_code(tac_value codes, int64_t bits)
{
    return tac_scalar(codes, 1 << (bits - 1));
}

static tac_value op_matmul_n_bits(onnx_call *c)
{
    enum { A, B, SCALES, ZEROS, BLOCK_INDICES, BIAS };
    tac_onnx_dismiss(c, "accuracy_level"); /* It permits less precise activations. */
    tac_ort_refuse_flag(c, "weight_prepacked");
    int64_t depth = tac_onnx_count(c, "K", 0, 1), channels = tac_onnx_count(c, "N", 0, 1);
    int64_t bits = read_bits(c), block = tac_onnx_count(c, "block_size", 0, 1);
    int64_t blocks = tac_ceil_div(depth, block);
    tac_value zero = tac_onnx_optional(c, ZEROS), indices = tac_onnx_optional(c, BLOCK_INDICES);
    tac_value bias = tac_onnx_optional(c, BIAS);
    if (!tac_onnx_has_rank(c, A, 1, TAC_MAX_RANK))
        return c->in[A];
    if (tac_onnx_element_count(c->in[B]) == 0) { /* A projection that is left out. */
        tac_shape shape = tac_shape_of(c->in[A]);
        shape.dims[shape.rank - 1] = channels;
        return tac_ort_add_bias(tac_broadcast(tac_scalar(c->in[A], 0), shape), bias);
    }

    ort_quantized q = {
        tac_reshape(unpacked(c, c->in[B], bits), TAC_SHAPE(channels, blocks * block)),
        tac_reshape(c->in[SCALES], TAC_SHAPE(channels, blocks)), zero};
    if (!zero.graph) {
        q.zero = middle_code(q.codes, bits);
    } else if (tac_is_float(tac_dtype_of(zero))) {
        q.zero = tac_reshape(zero, TAC_SHAPE(channels, blocks));
    } else {
        tac_value rows = tac_reshape(zero, TAC_SHAPE(channels, tac_ceil_div(blocks * bits, 8)));
        q.zero = tac_narrow(unpacked(c, rows, bits), 1, 0, blocks);
    }
    if (indices.graph) { /* They name each input's block. */
        indices = tac_narrow(indices, 0, 0, depth);
        q.codes = tac_narrow(q.codes, 1, 0, depth);
        q.scale = tac_gather(q.scale, indices, 1);
        q.zero = zero.graph ? tac_gather(q.zero, indices, 1) : q.zero;
    }
    tac_value weights = tac_narrow(tac_dequantize(q.codes, q.scale, q.zero), 1, 0, depth);
    return tac_ort_add_bias(tac_matmul(c->in[A], tac_transpose(weights, TAC_AXES(1, 0))), bias);
}

/* Zeros for the indices that are out of range. */
static tac_value blank_strays(tac_value gathered, tac_value table, tac_value indices, int axis)
{
    indices = tac_cast(indices, TAC_I64);
    tac_value size = tac_onnx_size_like(indices, tac_dim_of(table, axis));
    tac_value inside = tac_and(tac_less(indices, size), tac_greater_equal(indices, tac_neg(size)));
    while (++axis < tac_onnx_rank(table))
        inside = tac_unsqueeze(inside, TAC_AXES(-1));
    return tac_select(inside, gathered, tac_scalar(gathered, 0));
}

static tac_value op_gather_blocks(onnx_call *c)
{
    enum { DATA, INDICES, SCALES, ZEROS };
    tac_value indices = c->in[INDICES], zero = tac_onnx_optional(c, ZEROS);
    int rank = tac_onnx_rank(c->in[DATA]);
    int picked = tac_onnx_axis(c, tac_onnx_int(c, "gather_axis", 0), rank);
    int blocked = tac_onnx_axis(c, tac_onnx_int(c, "quantize_axis", 1), rank);
    int64_t bits = read_bits(c), block = tac_onnx_count(c, "block_size", 128, 1);
    ort_quantized q = {c->in[DATA], c->in[SCALES], zero};
    bool in_bytes = !tac_onnx_code_element(c->document, q.codes);
    if (in_bytes && (picked == blocked || blocked != rank - 1))
        return tac_onnx_fail(c, TAC_ERR_FORMAT,
                             "with uint8 data, its quantize_axis alone must be the last");
    if (in_bytes) {
        q.codes = unpacked(c, q.codes, bits);
        q.zero = zero.graph ? tac_narrow(unpacked(c, zero, bits), -1, 0, tac_dim_of(q.scale, -1))
                            : middle_code(q.codes, bits);
    }

    /* Compiling keeps a table of fewer bits narrow. One of 8 is decoded only where it is read. */
    bool picks_first = in_bytes && bits == 8;
    if (picks_first)
        q = (ort_quantized){tac_gather(q.codes, indices, picked),
                            tac_gather(q.scale, indices, picked),
                            zero.graph ? tac_gather(q.zero, indices, picked) : q.zero};
    int axis = picks_first ? tac_onnx_rank(q.codes) - 1 : blocked;
    tac_value y = tac_onnx_dequantize_blocks(c, q.codes, q.scale, q.zero, axis, block);
    return blank_strays(picks_first ? y : tac_gather(y, indices, picked), c->in[DATA], indices,
                        picked);
}

onnx_family tac_onnx_ort_weights(void)
{
    static const onnx_operator rows[] = {
        {ONNX_ORT("GatherBlockQuantized"), 3, op_gather_blocks, {0}},
        {ONNX_ORT("MatMulNBits"), 3, op_matmul_n_bits, {0}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
