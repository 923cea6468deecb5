/* Moving an image's pixels by a matrix, or by a list of where each comes from. */
#include "graph/image/image.h"
#include "graph/ops/operators.h"

#include <math.h>

static bool check_operands(tac_value image, tac_value where)
{
    if (tac_dtype_of(image) != TAC_F32 && tac_dtype_size(tac_dtype_of(image)) >= 4)
        tac_refuse(image.graph, TAC_ERR_TYPE,
                   "%s, which f32 cannot hold. Convert it with tac_cast.", tac_show(image));
    return tac_check_type(where, TAC_FLOATS);
}

static tac_value sample(tac_value image, tac_value where, tac_node node, const tac_warp_options *o)
{
    node.op = TAC_OP_SAMPLE;
    node.attrs.sample.filter = o->filter;
    node.attrs.sample.border = o->border;
    node.attrs.sample.fill = o->fill;
    node.attrs.sample.gain = 1;
    tac_value levels =
        tac_emit(image.graph, node, TAC_VALUES(tac_cast(image, TAC_F32), tac_cast(where, TAC_F32)));
    return tac_round_to(levels, tac_dtype_of(image));
}

tac_value tac_image_remap(tac_value image, tac_value points, const tac_warp_options *options)
{
    tac_graph *g = TAC_ENTER("image_remap", image, points);
    tac_warp_options o;
    if (!tac_resolve_options(g, &o, sizeof o, options) || !check_operands(image, points))
        return tac_leave(g, image);
    return tac_leave(g, sample(image, points, (tac_node){0}, &o));
}

/* Element (row, column) is that of `square` at (column + down, row + across), going round. */
static tac_value rotated(tac_value square, int down, int across)
{
    int32_t places[9];
    for (int i = 0; i < 9; i++)
        places[i] = (i % 3 + down) % 3 * 3 + (i / 3 + across) % 3;
    tac_shape flat = tac_shape_of(square);
    flat.dims[--flat.rank - 1] = 9;
    tac_tensor table = tac_tensor_wrap(places, TAC_I32, TAC_SHAPE(3, 3));
    return tac_gather(tac_reshape(square, flat), tac_constant(square.graph, table), -1);
}

/* The adjugate over the determinant, in f64; all NaN where there is no inverse. */
static tac_value invert(tac_value matrix)
{
    tac_graph *g = matrix.graph;
    tac_dim lines = tac_dim_of(matrix, -2);
    tac_value square = tac_cast(matrix, TAC_F64);
    tac_shape shape = tac_shape_of(square);
    shape.dims[shape.rank - 2] = 1;
    if (lines == 2) {
        tac_value last =
            tac_constant(g, tac_tensor_wrap((double[]){0, 0, 1}, TAC_F64, TAC_SHAPE(3)));
        square = tac_concat(TAC_VALUES(square, tac_broadcast(last, shape)), -2);
    }
    tac_value adjugate = tac_sub(tac_mul(rotated(square, 1, 1), rotated(square, 2, 2)),
                                 tac_mul(rotated(square, 1, 2), rotated(square, 2, 1)));
    tac_value determinant =
        tac_matmul(tac_narrow(square, -2, 0, 1), tac_narrow(adjugate, -1, 0, 1));
    tac_value divisor = tac_select(tac_equal(determinant, tac_scalar(square, 0)),
                                   tac_scalar(square, NAN), determinant);
    return tac_div(tac_narrow(adjugate, -2, 0, lines), divisor);
}

tac_value tac_image_warp(tac_value image, tac_value matrix, tac_dim width, tac_dim height,
                         const tac_warp_options *options)
{
    tac_graph *g = TAC_ENTER("image_warp", image, matrix);
    tac_warp_options o;
    if (!tac_resolve_options(g, &o, sizeof o, options) || !check_operands(image, matrix) ||
        !tac_check_matrices(matrix))
        return tac_leave(g, image);
    tac_node node = {.shape = TAC_SHAPE(height, width, 1), .attrs.sample.by_matrix = true};
    return tac_leave(g, sample(image, o.inverse ? matrix : invert(matrix), node, &o));
}
