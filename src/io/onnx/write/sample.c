/* The primitive sample as GridSample. A border that it lacks, or that runtimes disagree on, is
 * added to the image first. */
#include "base/sampling.h"
#include "io/onnx/write/primitives.h"

enum { X, Y };
enum { MARGIN = 4 }; /* Holds the taps of a position up to 2 pixels out. */

static onnx_term *plus(onnx_term *x, double number)
{
    return OP("Add", x, tac_draft_number(x, number));
}

static onnx_term *reshape(onnx_term *x, onnx_term *const *sizes, int rank)
{
    return tac_draft_int(OP("Reshape", x, tac_draft_vector(x->draft, sizes, rank)), "allowzero", 1);
}

static onnx_term *transpose(onnx_term *x, const int64_t *order)
{
    return tac_draft_ints(OP("Transpose", x), "perm", order, 4);
}

static onnx_term *part(onnx_term *x, int axis, int64_t at)
{
    return tac_draft_slice(x, axis, tac_draft_integer(x->draft, at),
                           tac_draft_integer(x->draft, at + 1));
}

/* One line of the matrices times each pixel of the result. */
static onnx_term *project(const onnx_primitive *p, int line)
{
    const tac_shape *shape = &p->node.shape;
    onnx_term *numbers = part(p->in[1], -2, line), *sum = part(numbers, -1, 2);
    for (int axis = Y; axis >= X; axis--) {
        onnx_term *pixels =
            tac_draft_range(tac_draft_size(p->d, shape->dims[shape->rank - 2 - axis]));
        pixels =
            OP("Add", pixels, tac_draft_size(p->d, tac_primitive_dims(p, "origin").dims[axis]));
        pixels = tac_draft_along(tac_draft_cast(pixels, TAC_F32), 1 - axis, 2);
        sum = OP("Add", OP("Mul", part(numbers, -1, axis), pixels), sum);
    }
    return OP("Unsqueeze", sum, DIMS(p->d, -1));
}

/* [..., rows, columns, 1] */
static onnx_term *positions_along(const onnx_primitive *p, int axis)
{
    if (!tac_primitive_int(p, "by_matrix"))
        return part(p->in[1], -1, axis);
    tac_shape matrix = tac_primitive_operand(p, 1).shape;
    return matrix.dims[matrix.rank - 2] == 3 ? OP("Div", project(p, axis), project(p, 2))
                                             : project(p, axis);
}

/* One side of the image [batch, channels, rows, columns], and the positions along it. */
typedef struct side {
    int axis;
    onnx_term *size, *at;
} side;

/* Adds the border to the image, for as far as positions need it once they are moved near. */
static onnx_term *add_border(const onnx_primitive *p, onnx_term *image, side *s)
{
    onnx_draft *d = p->d;
    tac_pad_mode border = (tac_pad_mode)tac_primitive_int(p, "border");
    onnx_term *period = s->size;
    if (border == TAC_PAD_REFLECT || border == TAC_PAD_SYMMETRIC)
        period = OP("Max", plus(OP("Add", period, period), border == TAC_PAD_REFLECT ? -2 : 0),
                    tac_draft_integer(d, 1));
    onnx_term *length = tac_draft_cast(period, TAC_F32), *last = plus(s->size, -1);
    s->size = plus(period, 2 * MARGIN);
    onnx_term *index = plus(tac_draft_range(s->size), -MARGIN), *folded;
    if (border == TAC_PAD_CONSTANT || border == TAC_PAD_EDGE) {
        folded = OP("Min", OP("Max", index, tac_draft_integer(d, 0)), last);
    } else {
        s->at = OP("Sub", s->at, OP("Mul", OP("Floor", OP("Div", s->at, length)), length));
        folded = OP("Mod", index, period);
        if (border != TAC_PAD_WRAP)
            folded =
                OP("Min", folded, OP("Sub", plus(period, -(border == TAC_PAD_SYMMETRIC)), folded));
    }
    s->at = plus(OP("Clip", s->at, tac_draft_number(length, -2), plus(length, 1)), MARGIN);
    image = tac_draft_gather(image, folded, s->axis);
    if (border != TAC_PAD_CONSTANT)
        return image;
    return OP("Where", tac_draft_along(OP("Equal", folded, index), s->axis, 4), image,
              tac_draft_number(image, tac_primitive_number(p, "fill")));
}

/* x, broadcast to the result's leading axes unless it has none, as [batch, rest...]. */
static onnx_term *as_batch(const onnx_primitive *p, onnx_term *x, onnx_term *batch,
                           const tac_dim *rest, bool has_batch)
{
    tac_shape shape = p->node.shape;
    onnx_term *sizes[4] = {batch};
    for (int i = 0; i < 3; i++) {
        shape.dims[shape.rank - 3 + i] = rest[i];
        sizes[i + 1] = tac_draft_size(p->d, rest[i]);
    }
    return reshape(has_batch ? OP("Expand", x, tac_draft_dims(p->d, shape)) : x, sizes, 4);
}

static onnx_term *write_sample(const onnx_primitive *p)
{
    onnx_draft *d = p->d;
    tac_shape from = tac_primitive_operand(p, 0).shape, to = p->node.shape;
    tac_resize_filter filter = (tac_resize_filter)tac_primitive_int(p, "filter");
    tac_pad_mode border = (tac_pad_mode)tac_primitive_int(p, "border");
    double fill = tac_primitive_number(p, "fill");
    bool has_border = border == TAC_PAD_CONSTANT
                          ? fill == 0
                          : border == TAC_PAD_EDGE && filter != TAC_RESIZE_CUBIC;

    /* One image serves a whole batch of positions, as more rows. */
    onnx_term *one = tac_draft_integer(d, 1), *count = one;
    bool is_shared = true;
    for (int axis = 0; axis < to.rank - 3; axis++) {
        count = OP("Mul", count, tac_draft_size(d, to.dims[axis]));
        is_shared &= axis >= from.rank - 3 || from.dims[axis] == 1;
    }
    onnx_term *pixels = p->in[TAC_RESIZE_MATRIX] ? tac_draft_colours(p, TAC_AXES(1, 0))
                                                 : tac_draft_cast(p->in[0], TAC_F32);
    from.dims[from.rank - 1] = to.dims[to.rank - 1];
    const tac_dim *sizes = from.dims + from.rank - 3, *made = to.dims + to.rank - 3;
    onnx_term *batch = is_shared ? one : count, *rows = tac_draft_size(d, made[0]);
    onnx_term *image = as_batch(p, pixels, batch, sizes, !is_shared);
    image = OP("Mul", image, tac_draft_number(image, tac_primitive_number(p, "gain")));
    image = transpose(image, (int64_t[]){0, 3, 1, 2});

    onnx_term *grid[2], *is_nan[2];
    for (int axis = X; axis <= Y; axis++) {
        side s = {3 - axis, tac_draft_size(d, sizes[1 - axis]), positions_along(p, axis)};
        is_nan[axis] = OP("Not", OP("Equal", s.at, s.at));
        s.at =
            OP("Clip", OP("Where", is_nan[axis], tac_draft_number(s.at, 0), s.at),
               tac_draft_number(s.at, -TAC_SAMPLE_REACH), tac_draft_number(s.at, TAC_SAMPLE_REACH));
        s.at = filter == TAC_RESIZE_NEAREST ? OP("Round", s.at) : s.at;
        image = has_border ? image : add_border(p, image, &s);
        grid[axis] =
            plus(OP("Div", plus(OP("Add", s.at, s.at), 1), tac_draft_cast(s.size, TAC_F32)), -1);
    }
    onnx_term *points = as_batch(p, tac_draft_concat(grid[X], grid[Y], -1), count,
                                 (tac_dim[]){made[0], made[1], 2}, true);
    if (is_shared)
        points = reshape(points,
                         (onnx_term *[]){one, OP("Mul", count, rows), tac_draft_size(d, made[1]),
                                         tac_draft_integer(d, 2)},
                         4);

    static const char *const modes[] = {"linear", "nearest", "cubic"};
    onnx_term *y = tac_draft_string(OP("GridSample", image, points), "mode", modes[filter]);
    tac_draft_string(y, "padding_mode", has_border && border == TAC_PAD_EDGE ? "border" : "zeros");
    y = OP("Reshape", transpose(y, (int64_t[]){0, 2, 3, 1}), tac_draft_dims(d, to));
    return OP("Where", OP("Or", is_nan[X], is_nan[Y]), tac_draft_number(y, fill),
              tac_draft_int(y, "allowzero", 1));
}

const onnx_rule *tac_onnx_sample_rules(void)
{
    static const onnx_rule rules[] = {{"sample", write_sample, NULL}, {0}};
    return rules;
}
