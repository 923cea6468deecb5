/* Reading an image between its pixels. */
#include "graph/ops/operators.h"

#include <math.h>

enum { X, Y, MOST_TAPS = 4 };

static void check_side(tac_graph *g, tac_value image, tac_dim from, tac_dim to, bool is_counted)
{
    if (!tac_require_at_most(g, tac_dim_min(g, to, 1), from, "an empty image cannot be sampled"))
        tac_refuse(g, TAC_ERR_SHAPE, "%s, which has no pixels to read.", tac_show(image));
    if (!tac_require_at_most(g, is_counted ? tac_dim_max(g, from, to) : from, TAC_SAMPLE_REACH,
                             "a sampled image may have sides of 2^23 pixels"))
        tac_refuse(g, TAC_ERR_LIMIT, "a side goes from %s to %s; the limit is 2^23 pixels.",
                   tac_show_dim(g, from), tac_show_dim(g, to));
}

bool tac_check_matrices(tac_value matrix)
{
    if (!tac_check_rank(matrix, 2, TAC_MAX_RANK - 1))
        return false;
    tac_dim lines = tac_dim_of(matrix, -2);
    if ((lines != 2 && lines != 3) || tac_dim_of(matrix, -1) != 3)
        tac_refuse(matrix.graph, TAC_ERR_SHAPE,
                   "%s; an affine matrix is [..., 2, 3], and a perspective one [..., 3, 3].",
                   tac_show(matrix));
    return tac_ok(matrix.graph);
}

static bool check_operands(tac_graph *g, const tac_node *node, tac_value image, tac_value where)
{
    const tac_sample_attrs *attrs = &node->attrs.sample;
    if (!tac_check_range(g, "the filter", attrs->filter, 0, TAC_RESIZE_CUBIC) ||
        !tac_check_range(g, "the border", attrs->border, 0, TAC_PAD_WRAP) ||
        !tac_check_type(image, TAC_VECTOR_FLOATS | 1 << TAC_U8 | 1 << TAC_U16) ||
        !tac_check_rank(image, 3, TAC_MAX_RANK) || !tac_check_type(where, TAC_ONLY_F32))
        return false;
    if (isinf(attrs->fill))
        tac_refuse(g, TAC_ERR_ARGUMENT, "the fill is infinite; it must be finite, or NaN.");
    int rank = tac_shape_of(where).rank;
    return attrs->by_matrix
               ? tac_check_matrices(where) &&
                     tac_check_range(g, "the result's rank", node->shape.rank, 3, TAC_MAX_RANK)
               : tac_check_rank(where, 3, TAC_MAX_RANK) && tac_check_size(where, rank - 1, 2);
}

/* The node's own shape counts only for a matrix, and only in its rows and columns. */
void tac_infer_sample(tac_graph *g, tac_node *node)
{
    const tac_sample_attrs *attrs = &node->attrs.sample;
    tac_value image = tac_input_of(g, node, TAC_RESIZE_INPUT);
    tac_value where = tac_input_of(g, node, TAC_RESIZE_REGION);
    if (!check_operands(g, node, image, where))
        return;
    tac_shape shape = tac_shape_of(image), batch = tac_shape_of(where);
    const tac_shape *sides = attrs->by_matrix ? &node->shape : &batch;
    tac_dim rows = sides->dims[sides->rank - 3], columns = sides->dims[sides->rank - 2];
    tac_dim channels = node->input_count > TAC_RESIZE_MATRIX
                           ? tac_dim_of(tac_input_of(g, node, TAC_RESIZE_MATRIX), 0)
                           : tac_dim_of(image, -1);
    check_side(g, image, tac_dim_of(image, -3), rows, attrs->by_matrix);
    check_side(g, image, tac_dim_of(image, -2), columns, attrs->by_matrix);

    shape.rank -= 3;
    batch.rank -= attrs->by_matrix ? 2 : 3;
    if (!tac_broadcast_shapes(g, &shape, &batch)) {
        tac_refuse(g, TAC_ERR_SHAPE, "%s but %s; the sizes of their batches must match or be 1.",
                   tac_show(image), tac_show(where));
        return;
    }
    shape.dims[shape.rank++] = rows;
    shape.dims[shape.rank++] = columns;
    shape.dims[shape.rank++] = channels;
    node->shape = shape;
    node->dtype = TAC_F32;
}

/* A view with the result's leading axes, before `own` of its own. */
static tac_tensor with_batch(const tac_evaluation *e, int operand, int own)
{
    const tac_tensor *tensor = &e->in[operand];
    tac_shape shape = e->out.shape;
    shape.rank -= 3;
    for (int back = own; back > 0; back--)
        shape.dims[shape.rank++] = tensor->shape.dims[tensor->shape.rank - back];
    return tac_broadcast_tensor(tensor, &shape);
}

/* Each step rounds to f32, as the kernels' do. */
static float project(const float *line, int64_t x, int64_t y)
{
    float across = line[0] * (float)x, down = line[1] * (float)y;
    float start = down + line[2];
    return across + start;
}

static void find_position(const tac_evaluation *e, const tac_tensor *where, const int64_t *index,
                          float *position)
{
    const tac_sample_attrs *attrs = &e->node->attrs.sample;
    int rows = e->out.shape.rank - 3;
    const float *numbers = where->data;
    for (int axis = 0; axis < (attrs->by_matrix ? rows : rows + 2); axis++)
        numbers += index[axis] * where->strides[axis];
    int64_t x = index[rows + 1] + attrs->origin[X], y = index[rows] + attrs->origin[Y];
    for (int64_t axis = 0; axis < 2; axis++) {
        position[axis] = attrs->by_matrix ? project(numbers + 3 * axis, x, y) : numbers[axis];
        if (attrs->by_matrix && where->shape.dims[rows] == 3)
            position[axis] /= project(numbers + 6, x, y);
    }
}

/* The pixel that stands at `index`, or -1 for the fill. */
static int64_t fold(int64_t index, int64_t size, tac_pad_mode border)
{
    int64_t nearest = tac_clamp64(index, 0, size - 1);
    if (border == TAC_PAD_CONSTANT)
        return nearest == index ? index : -1;
    if (border == TAC_PAD_EDGE || size == 1)
        return nearest;
    int64_t period = border == TAC_PAD_WRAP ? size : 2 * (size - (border == TAC_PAD_REFLECT));
    index = (index % period + period) % period;
    return index < size ? index : period - (border == TAC_PAD_SYMMETRIC) - index;
}

static double weight_at(double distance, int taps)
{
    const double a = TAC_SAMPLE_CUBIC_A, d = fabs(distance);
    if (taps < MOST_TAPS)
        return taps == 1 ? 1 : 1 - d;
    return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : a * (((d - 5) * d + 8) * d - 4);
}

/* `index` is the result's, but for its row and column. */
static double read_pixel(const tac_evaluation *e, const tac_tensor *image, const int64_t *index)
{
    const tac_sample_attrs *attrs = &e->node->attrs.sample;
    if (e->node->input_count <= TAC_RESIZE_MATRIX)
        return tac_load_real(image, tac_offset_of(image, index)) * attrs->gain;
    const int64_t *at = index + e->out.shape.rank - 3, pixel[TAC_MAX_RANK] = {at[0], at[1]};
    const int64_t pair[TAC_MAX_RANK] = {(at[0] + attrs->phase[Y]) >> attrs->chroma_shift[Y],
                                        (at[1] + attrs->phase[X]) >> attrs->chroma_shift[X]};
    const tac_tensor *u = &e->in[TAC_RESIZE_U], *v = &e->in[TAC_RESIZE_V];
    const float *row = (const float *)e->in[TAC_RESIZE_MATRIX].data + 4 * at[2];
    double level = row[0] * tac_load_real(e->in, tac_offset_of(e->in, pixel)) +
                   row[1] * tac_load_real(u, tac_offset_of(u, pair)) +
                   row[2] * tac_load_real(v, tac_offset_of(v, pair)) + row[3];
    return fmin(fmax(level, 0), 1);
}

static double sample(const tac_evaluation *e, const tac_tensor *image, const int64_t *index,
                     const float *position)
{
    const tac_sample_attrs *attrs = &e->node->attrs.sample;
    if (isnan(position[X]) || isnan(position[Y]))
        return attrs->fill;
    int taps = tac_filter_width(attrs->filter);
    int64_t at[TAC_MAX_RANK];
    memcpy(at, index, sizeof at);
    double sum = 0;
    for (int tap = 0; tap < taps * taps; tap++) {
        double weight = 1;
        bool inside = true;
        for (int axis = 0; axis < 2; axis++) {
            double exact = fmin(fmax(position[axis], -TAC_SAMPLE_REACH), TAC_SAMPLE_REACH);
            int64_t pixel = (int64_t)(taps == 1 ? nearbyint(exact) : floor(exact)) -
                            (taps == MOST_TAPS) + (axis == X ? tap % taps : tap / taps);
            int along = image->shape.rank - 2 - axis;
            at[along] = fold(pixel, image->shape.dims[along], attrs->border);
            inside &= at[along] >= 0;
            weight *= weight_at((double)pixel - exact, taps);
        }
        sum += weight * (inside ? read_pixel(e, image, at) : attrs->fill);
    }
    return sum;
}

void tac_evaluate_sample(tac_evaluation *e)
{
    tac_tensor image = with_batch(e, TAC_RESIZE_INPUT, 3);
    tac_tensor where = with_batch(e, TAC_RESIZE_REGION, e->node->attrs.sample.by_matrix ? 2 : 3);
    int64_t index[TAC_MAX_RANK] = {0}, next = 0;
    do {
        float position[2];
        find_position(e, &where, index, position);
        tac_store_real(&e->out, next++, sample(e, &image, index, position));
    } while (tac_next_index(&e->out.shape, index));
}

const tac_attribute tac_sample_attributes[] = {
    TAC_ATTRIBUTE("filter", INT, sample.filter, 1),
    TAC_ATTRIBUTE("border", INT, sample.border, 1),
    TAC_ATTRIBUTE("by_matrix", BOOL, sample.by_matrix, 1),
    TAC_ATTRIBUTE("fill", FLOAT, sample.fill, 1),
    TAC_ATTRIBUTE("gain", FLOAT, sample.gain, 1),
    TAC_ATTRIBUTE("origin", DIM, sample.origin, 2),
    TAC_ATTRIBUTE("phase", DIM, sample.phase, 2),
    TAC_ATTRIBUTE("chroma_shift", INT, sample.chroma_shift, 2),
    {0},
};
