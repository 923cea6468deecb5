/* Makes one transpose of two that have a reshape between them, as when an image is cut into
 * patches. The axes are split as finely as the three need, so at most one copy is left, and nothing
 * merges axes that a layout would rather keep apart. Left alone: flexible sizes, and splits that
 * clash. */
#include "opt/rewrite/simplify/rules.h"

/* The factors of a tensor's size, outermost first, and their strides in the source. */
typedef struct factors {
    int count;
    int64_t sizes[TAC_MAX_RANK], strides[TAC_MAX_RANK];
} factors;

/* Splits factors until each axis is some whole ones, those from `firsts[axis]` on. */
static bool split_for(factors *f, const tac_shape *shape, int *firsts)
{
    int at = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        firsts[axis] = at;
        for (int64_t left = shape->dims[axis]; left > 1; left /= f->sizes[at++]) {
            // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): they have the shape's product.
            if (left % f->sizes[at] == 0)
                continue;
            if (f->sizes[at] % left != 0 || f->count == TAC_MAX_RANK)
                return false;
            for (int i = f->count++; i > at; i--) {
                f->sizes[i] = f->sizes[i - 1];
                f->strides[i] = f->strides[i - 1];
            }
            f->sizes[at + 1] /= left;
            f->sizes[at] = left;
            f->strides[at] *= f->sizes[at + 1];
        }
    }
    firsts[shape->rank] = at;
    return true;
}

static bool follow(factors *f, tac_value transpose)
{
    const tac_node *node = tac_node_of(transpose);
    int firsts[TAC_MAX_RANK + 1];
    if (!split_for(f, &tac_node_of(tac_operand(transpose, 0))->shape, firsts))
        return false;
    const factors before = *f;
    for (int axis = 0, to = 0; axis < node->shape.rank; axis++) {
        const int *first = &firsts[node->attrs.order[axis]];
        for (int from = first[0]; from < first[1]; from++, to++) {
            f->sizes[to] = before.sizes[from];
            f->strides[to] = before.strides[from];
        }
    }
    return true;
}

tac_value tac_merge_shuffles(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)user;
    tac_value between = tac_operand(value, 0), inner = tac_operand(between, 0);
    if (tac_op_of(value) != TAC_OP_TRANSPOSE || tac_op_of(between) != TAC_OP_RESHAPE ||
        tac_op_of(inner) != TAC_OP_TRANSPOSE || !tac_read_once(rewriter, between) ||
        tac_fixed_count(value) < 2 || tac_fixed_count(inner) < 2)
        return value;
    tac_value x = tac_operand(inner, 0);
    x = tac_op_of(x) == TAC_OP_RESHAPE ? tac_operand(x, 0) : x;
    factors f = {1, {tac_fixed_count(value)}, {1}};
    int firsts[TAC_MAX_RANK + 1], order[TAC_MAX_RANK] = {0};
    if (tac_fixed_count(x) < 2 || !split_for(&f, &tac_node_of(x)->shape, firsts) ||
        !follow(&f, inner) || !follow(&f, value))
        return value;

    tac_shape split = {.rank = f.count};
    for (int i = 0; i < f.count; i++) {
        for (int other = 0; other < f.count; other++)
            order[i] += f.strides[other] > f.strides[i];
        split.dims[order[i]] = f.sizes[i];
    }
    return tac_reshaped(tac_transposed(tac_reshaped(x, split), order), tac_shape_of(value));
}
