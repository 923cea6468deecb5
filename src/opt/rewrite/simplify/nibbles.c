/* Keeps weights of 4 bits that narrow. A dense product takes a dequantize_blocks as it is, once any
 * views have moved beneath that. A table is packed two codes to a byte, and decoded after the
 * gather. Other readers get f32. */
#include "kernels/conv/nibbles.h"

#include "graph/compose/compose.h"
#include "opt/rewrite/passes.h"
#include "opt/rewrite/simplify/rules.h"

enum { MAX_VIEWS = 12 };
enum { CODES, SCALE, ZERO, OPERANDS };

/* A dequantize_blocks in the making. */
typedef struct blocks {
    tac_value in[OPERANDS];
    int64_t size[TAC_MAX_RANK];
} blocks;

static bool transpose_blocks(blocks *b, const tac_node *view)
{
    const blocks before = *b;
    for (int axis = 0; axis < view->shape.rank; axis++)
        b->size[axis] = before.size[view->attrs.order[axis]];
    for (int i = 0; i < OPERANDS; i++)
        b->in[i] = tac_transposed(b->in[i], view->attrs.order);
    return true;
}

static bool slice_blocks(blocks *b, tac_box box)
{
    for (int axis = 0; axis < tac_rank_of(b->in[CODES]); axis++) {
        tac_axis_range range = box.ranges[axis];
        int64_t size = b->size[axis];
        if (range.count < 1 || !tac_dim_is_fixed(range.start))
            return false;
        for (int i = SCALE; i <= ZERO; i++) {
            if (tac_dim_of(b->in[i], axis) == 1)
                continue;
            if (size > 1 && (range.step != 1 || range.start % size != 0))
                return false;
            b->in[i] = tac_sliced_along(
                b->in[i], axis,
                (tac_axis_range){range.start / size, tac_ceil_div(range.count, size), range.step});
        }
    }
    b->in[CODES] = tac_sliced(b->in[CODES], &box);
    return true;
}

/* For a reshape that keeps whole every axis along which the parameters vary. */
static bool keep_axes(blocks *b, const tac_shape *from, const tac_shape *to)
{
    blocks after = *b;
    for (int i = SCALE; i <= ZERO; i++) {
        tac_shape shape = *to;
        for (int axis = 0; axis < to->rank; axis++) {
            int source = tac_kept_axis(from, to, axis);
            after.size[axis] = source < 0 ? to->dims[axis] : b->size[source];
            shape.dims[axis] = source < 0 ? 1 : tac_dim_of(b->in[i], source);
        }
        if (tac_fixed_product(&shape, 0, shape.rank) != tac_fixed_count(b->in[i]))
            return false;
        after.in[i] = tac_reshaped(b->in[i], shape);
    }
    *b = after;
    return true;
}

/* For blocks that are each a row, which the reshape sets side by side. */
static bool join_rows(blocks *b, const tac_shape *from, const tac_shape *to)
{
    int last = to->rank - 1;
    int64_t row = from->dims[from->rank - 1], rows = tac_fixed_product(from, 0, from->rank - 1);
    tac_shape grid = *to;
    grid.dims[last] /= row;
    for (int i = SCALE; i <= ZERO; i++) {
        int64_t count = tac_fixed_count(b->in[i]);
        if (to->dims[last] % row != 0 || tac_dim_of(b->in[i], -1) != 1 ||
            (count != 1 && count != rows))
            return false;
        b->in[i] = tac_reshaped(
            b->in[i], count == 1 ? (tac_shape){to->rank, {1, 1, 1, 1, 1, 1, 1, 1}} : grid);
    }
    for (int axis = 0; axis < to->rank; axis++)
        b->size[axis] = axis == last ? row : 1;
    return true;
}

static bool reshape_blocks(blocks *b, const tac_shape *to)
{
    tac_shape from = tac_shape_of(b->in[CODES]);
    b->in[CODES] = tac_reshaped(b->in[CODES], *to);
    return keep_axes(b, &from, to) || join_rows(b, &from, to);
}

/* Parameters that only broadcast make blocks too: of one element, or of a whole axis. */
static bool find_broadcast_blocks(tac_value dequantize, blocks *b)
{
    tac_value codes = tac_operand(dequantize, CODES);
    tac_shape shape = tac_shape_of(dequantize);
    if (tac_dtype_of(dequantize) != TAC_F32 || !tac_has_shape(codes, &shape) ||
        !tac_are_nibbles(codes))
        return false;
    b->in[CODES] = codes;
    for (int i = SCALE; i <= ZERO; i++) {
        tac_value parameter = tac_cast(tac_operand(dequantize, (uint32_t)i), TAC_F32);
        if (!tac_known_data(parameter, NULL))
            return false;
        b->in[i] = tac_prepend_axes(parameter, shape.rank);
    }
    for (int axis = 0; axis < shape.rank; axis++)
        b->size[axis] = tac_dim_of(b->in[SCALE], axis) > 1 || tac_dim_of(b->in[ZERO], axis) > 1
                            ? 1
                            : shape.dims[axis];
    return true;
}

static blocks blocks_of(tac_value value)
{
    blocks b = {{tac_operand(value, CODES), tac_operand(value, SCALE), tac_operand(value, ZERO)},
                {0}};
    memcpy(b.size, tac_node_of(value)->attrs.blocks.size, sizeof b.size);
    return b;
}

/* Looks through views, and casts between floats. A plain dequantize counts if `broadcast_too`. */
static bool find_blocks(tac_value value, bool broadcast_too, int depth, blocks *b)
{
    const tac_node node = *tac_node_of(value);
    if (tac_fixed_count(value) < 1 || node.shape.rank == 0 || !tac_is_vector_float(node.dtype))
        return false;
    if (node.op == TAC_OP_DEQUANTIZE_BLOCKS) {
        *b = blocks_of(value);
        return true;
    }
    if (node.op == TAC_OP_DEQUANTIZE)
        return broadcast_too && find_broadcast_blocks(value, b);
    if (depth == 0 || (node.op != TAC_OP_CAST && !tac_op_is_view(node.op)) ||
        !find_blocks(tac_operand(value, 0), broadcast_too, depth - 1, b))
        return false;
    switch (node.op) {
    case TAC_OP_TRANSPOSE:
        return transpose_blocks(b, &node);
    case TAC_OP_SLICE:
        return slice_blocks(b, tac_box_of(value));
    case TAC_OP_RESHAPE:
        return reshape_blocks(b, &node.shape);
    default:
        return node.op == TAC_OP_CAST;
    }
}

/* Kernels pack from such views of constants. */
static bool is_stored(tac_value x)
{
    while (tac_op_of(x) == TAC_OP_TRANSPOSE || tac_op_of(x) == TAC_OP_SLICE)
        x = tac_operand(x, 0);
    return tac_is_constant(x);
}

/* Whether the product's kernel can read these as its weights. */
static bool suits_product(tac_value product, const blocks *b)
{
    const tac_node *node = tac_node_of(product);
    tac_shape shape = tac_shape_of(b->in[CODES]), ordered = {0};
    int channel = tac_weight_channel_axis(product);
    int input = node->op == TAC_OP_CONV ? 1 : shape.rank - 2;
    int64_t sizes[TAC_MAX_RANK];
    for (int i = -1; i <= shape.rank; i++) {
        int axis = i < 0 ? channel : i == shape.rank ? input : i;
        if (i == axis && (axis == channel || axis == input))
            continue;
        sizes[ordered.rank] = b->size[axis];
        ordered.dims[ordered.rank++] = shape.dims[axis];
    }
    bool dense = node->op == TAC_OP_CONV ? node->attrs.window.groups == 1
                                         : tac_fixed_product(&shape, 0, input) == 1;
    bool packable = !tac_is_static(tac_operand(product, 0));
    for (int i = 0; i < OPERANDS; i++)
        packable &= is_stored(b->in[i]);
    return dense && packable && shape.dims[channel] >= TAC_NIBBLES_IN_WORD &&
           tac_fixed_count(b->in[CODES]) >= TAC_NARROW_WEIGHTS &&
           tac_nibble_block_rows(&ordered, sizes) > 0;
}

static tac_value keep_in_product(tac_value product)
{
    tac_value x = tac_operand(product, 0), weights = tac_operand(product, 1), source = x;
    while (tac_op_is_view(tac_op_of(source)))
        source = tac_operand(source, 0);
    blocks b;
    /* Codes that meet codes are better multiplied as integers. */
    if (tac_op_of(weights) == TAC_OP_DEQUANTIZE_BLOCKS ||
        !find_blocks(weights, tac_op_of(source) != TAC_OP_DEQUANTIZE, MAX_VIEWS, &b))
        return product;
    for (int i = 0; i < OPERANDS; i++)
        b.in[i] = is_stored(b.in[i]) ? b.in[i] : tac_fold(b.in[i]);
    if (!suits_product(product, &b))
        return product;
    tac_node node = {.op = TAC_OP_DEQUANTIZE_BLOCKS};
    memcpy(node.attrs.blocks.size, b.size, sizeof b.size);
    weights = tac_emit(x.graph, node, b.in, OPERANDS);
    return tac_cast(tac_redo(product, TAC_VALUES(tac_cast(x, TAC_F32), weights)),
                    tac_dtype_of(product));
}

/* The gather of these codes, as f32. Each byte holds a code from either half of a row. */
static tac_value gather_codes(tac_value gather, tac_value codes)
{
    tac_tensor table;
    if (!tac_known_data(codes, &table))
        return tac_cast(tac_redo(gather, TAC_VALUES(codes, tac_operand(gather, 1))), TAC_F32);
    tac_shape shape = table.shape;
    int64_t half = shape.dims[shape.rank - 1] /= 2, count = tac_fixed_count(codes) / 2;
    int lift = table.dtype == TAC_I8 ? 8 : 0;
    uint8_t *bytes = tac_graph_take(codes.graph, count, 1);
    const uint8_t *from = table.data;
    for (int64_t row = 0; bytes && row < count; row += half)
        for (int64_t i = 0; i < half; i++)
            bytes[row + i] = (uint8_t)(((from[2 * row + i] + lift) & 15) |
                                       (from[2 * row + half + i] + lift) << 4);

    tac_node node = {.op = TAC_OP_CONSTANT, .dtype = TAC_U8, .shape = shape};
    node.attrs.constant.data = bytes;
    tac_value packed = tac_add_node(codes.graph, &node);
    tac_value both =
        tac_cast(tac_redo(gather, TAC_VALUES(packed, tac_operand(gather, 1))), TAC_F32);
    tac_value high = tac_floor(tac_mul(both, tac_scalar(both, 1.0 / 16)));
    tac_value halves[] = {tac_fma(high, tac_scalar(both, -16), both), high};
    return tac_sub(tac_concat(halves, 2, -1), tac_scalar(both, lift));
}

/* Repeats a parameter over its blocks, along the codes' axes from `first` up to `end`. In the
 * parameter, those come `shift` axes later. */
static tac_value spread(tac_value parameter, const blocks *b, int first, int end, int shift)
{
    for (int axis = first; axis < end; axis++) {
        int at = axis + shift;
        if (b->size[axis] > 1 && tac_dim_of(parameter, at) > 1)
            parameter = tac_narrow(tac_repeat(parameter, at, b->size[axis], TAC_REPEAT_EACH), at, 0,
                                   tac_dim_of(b->in[CODES], axis));
    }
    return parameter;
}

static tac_value gather_parameter(tac_value gather, const blocks *b, int operand)
{
    int picked = tac_node_of(gather)->attrs.index.axis;
    tac_value indices = tac_operand(gather, 1), parameter = b->in[operand];
    if (tac_fixed_count(parameter) == 1)
        return tac_reshaped(parameter, TAC_SCALAR);
    parameter = spread(tac_redo(gather, TAC_VALUES(parameter, indices)), b, 0, picked, 0);
    return spread(parameter, b, picked + 1, tac_rank_of(b->in[CODES]), tac_rank_of(indices) - 1);
}

static tac_value keep_in_table(tac_value gather)
{
    tac_value table = tac_operand(gather, 0);
    int picked = tac_node_of(gather)->attrs.index.axis;
    if (tac_fixed_count(table) < TAC_LARGE_CONSTANT || picked == tac_rank_of(table) - 1 ||
        tac_dim_of(table, -1) % 2 != 0)
        return gather;
    blocks b;
    if (!find_blocks(table, true, MAX_VIEWS, &b) || b.size[picked] > 1)
        return gather;
    for (int i = SCALE; i <= ZERO; i++)
        if (tac_fixed_count(b.in[i]) > 1 && tac_dim_of(b.in[i], picked) == 1)
            return gather;
    tac_value steps = gather_codes(gather, b.in[CODES]);
    steps = tac_sub(steps, gather_parameter(gather, &b, ZERO));
    return tac_cast(tac_mul(steps, gather_parameter(gather, &b, SCALE)), tac_dtype_of(gather));
}

static tac_value keep_nibbles(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)rewriter, (void)user;
    if (tac_op_of(value) == TAC_OP_GATHER)
        return keep_in_table(value);
    return tac_is_conv_or_matmul(value) ? keep_in_product(value) : value;
}

static tac_value widen_unless_kept(tac_rewriter *rewriter, tac_value value, void *user)
{
    const size_t *keepers = user;
    if (tac_op_of(value) != TAC_OP_DEQUANTIZE_BLOCKS ||
        keepers[tac_original_id(rewriter)] == tac_use_count(rewriter, value.id))
        return value;
    if (tac_known_data(value, NULL))
        return tac_fold(value);
    blocks b = blocks_of(value); /* Folding has spent its allowance. */
    int rank = tac_rank_of(value);
    tac_value steps = tac_sub(tac_cast(b.in[CODES], TAC_F32), spread(b.in[ZERO], &b, 0, rank, 0));
    return tac_mul(steps, spread(b.in[SCALE], &b, 0, rank, 0));
}

size_t tac_keep_nibbles(tac_graph *g)
{
    return tac_rewrite(g, keep_nibbles, NULL) + tac_decode_nibbles(g, true);
}

size_t tac_decode_nibbles(tac_graph *g, bool spare_weights)
{
    size_t *keepers = NULL;
    for (tac_id id = 1; id < g->node_count; id++) {
        tac_value value = tac_value_at(g, id), weights = tac_operand(value, 1);
        if (!keepers && tac_op_of(value) == TAC_OP_DEQUANTIZE_BLOCKS)
            keepers = tac_graph_take(g, g->node_count, sizeof *keepers);
        if (keepers && spare_weights && tac_is_conv_or_matmul(value) &&
            tac_op_of(weights) == TAC_OP_DEQUANTIZE_BLOCKS) {
            blocks b = blocks_of(weights);
            keepers[weights.id] += suits_product(value, &b);
        }
    }
    return keepers ? tac_rewrite(g, widen_unless_kept, keepers) : 0;
}
