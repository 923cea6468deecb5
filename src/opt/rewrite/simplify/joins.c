/* Concatenations, pads and slice assignments: reading a part back from where it came, and joining
 * what was only cut apart. The axis in question must have a fixed size. */
#include "opt/rewrite/simplify/rules.h"

/* Bounds the parts that a rule looks at, which keeps the pass linear. */
enum { MAX_PARTS = 64 };

typedef struct parts {
    tac_value items[MAX_PARTS];
    size_t count;
} parts;

static bool is_plain(tac_axis_range range)
{
    return tac_dim_is_fixed(range.start) && tac_dim_is_fixed(range.count) && range.step == 1;
}

/* The lowest and highest places of a range, if they are known. */
static bool bounds_of(tac_axis_range range, int64_t *low, int64_t *high)
{
    if (!tac_dim_is_fixed(range.start) || range.count < 1)
        return false;
    int64_t last = range.start + (range.count - 1) * range.step;
    *low = tac_min64(range.start, last);
    *high = tac_max64(range.start, last);
    return true;
}

/* If `range` lies in the `size` places from `start`, counts it from there. */
static bool move_into(tac_axis_range *range, tac_dim start, tac_dim size)
{
    int64_t low, high;
    if (!bounds_of(*range, &low, &high) || !is_plain((tac_axis_range){start, size, 1}) ||
        low < start || high >= start + size)
        return false;
    range->start -= start;
    return true;
}

static tac_value join(const parts *list, int axis)
{
    return list->count == 1 ? list->items[0] : tac_concat(list->items, list->count, axis);
}

static tac_value slice_of_concat(tac_value value, tac_value joined, bool only_reader)
{
    const tac_node node = *tac_node_of(joined);
    int axis = node.attrs.axis;
    tac_box box = tac_box_of(value);
    const tac_axis_range range = box.ranges[axis];
    if (node.input_count > MAX_PARTS || node.shape.dims[axis] < 1 || range.count < 1)
        return value;

    parts kept = {0};
    int64_t start = 0, size;
    for (uint32_t i = 0; i < node.input_count; i++, start += size) {
        tac_value part = tac_operand(joined, i);
        size = tac_dim_of(part, axis);
        box.ranges[axis] = range;
        if (!tac_dim_is_fixed(size))
            return value;
        if (move_into(&box.ranges[axis], start, size))
            return tac_sliced(part, &box);
        if (!only_reader || !is_plain(range))
            continue;
        int64_t first = tac_max64(range.start, start);
        int64_t end = tac_min64(range.start + range.count, start + size);
        box.ranges[axis] = (tac_axis_range){first - start, end - first, 1};
        if (first < end)
            kept.items[kept.count++] = tac_sliced(part, &box);
    }
    return kept.count ? join(&kept, axis) : value;
}

static tac_value slice_of_pad(tac_value value, tac_value padded)
{
    tac_value x = tac_operand(padded, 0);
    const tac_pad_attrs *pad = &tac_node_of(padded)->attrs.pad;
    tac_box box = tac_box_of(value);
    for (int axis = 0; axis < tac_rank_of(x); axis++)
        if ((pad->before[axis] || pad->after[axis]) &&
            !move_into(&box.ranges[axis], pad->before[axis], tac_dim_of(x, axis)))
            return value;
    return tac_sliced(x, &box);
}

static bool are_apart(const tac_box *a, const tac_box *b, int rank)
{
    int64_t a_low, a_high, b_low, b_high;
    for (int axis = 0; axis < rank; axis++)
        if (bounds_of(a->ranges[axis], &a_low, &a_high) &&
            bounds_of(b->ranges[axis], &b_low, &b_high) && (a_high < b_low || b_high < a_low))
            return true;
    return false;
}

/* Looks back through assignments for the one that wrote the slice, or for what was there before. */
static tac_value slice_of_assignment(tac_value value, tac_value assigned)
{
    tac_box box = tac_box_of(value);
    int rank = tac_rank_of(value);
    tac_value x = assigned;
    for (int links = 0; links < MAX_PARTS && tac_op_of(x) == TAC_OP_SLICE_ASSIGN; links++) {
        tac_box written = tac_box_of(x), within = box;
        bool inside = true;
        for (int axis = 0; axis < rank && inside; axis++) {
            tac_axis_range *range = &within.ranges[axis], theirs = written.ranges[axis];
            if (tac_same_range(*range, theirs))
                *range = tac_whole_range(range->count);
            else
                inside = theirs.step == 1 && move_into(range, theirs.start, theirs.count);
        }
        if (inside)
            return tac_sliced(tac_operand(x, 1), &within);
        if (!are_apart(&box, &written, rank))
            break;
        x = tac_operand(x, 0);
    }
    return x.id == assigned.id ? value : tac_sliced(x, &box);
}

/* An assignment to all of a concatenation's first part takes that part's place. */
static tac_value replace_first_part(tac_value value, int axis)
{
    tac_value joined = tac_operand(value, 0);
    const tac_node node = *tac_node_of(joined);
    if (node.op != TAC_OP_CONCAT || node.attrs.axis != axis || node.input_count > MAX_PARTS ||
        !tac_same_range(tac_box_of(value).ranges[axis],
                        tac_whole_range(tac_dim_of(tac_operand(joined, 0), axis))))
        return TAC_NONE;
    parts list = {{tac_operand(value, 1)}, 1};
    for (; list.count < node.input_count; list.count++)
        list.items[list.count] = tac_operand(joined, list.count);
    return join(&list, axis);
}

/* A chain of assignments that leaves nothing of the original is a concatenation. */
static tac_value simplify_assignment(tac_value value)
{
    tac_box box = tac_box_of(value);
    uint32_t cut = tac_cut_axes(value, &box);
    if (!cut)
        return tac_operand(value, 1);
    int axis = __builtin_ctz(cut), rank = tac_rank_of(value);
    tac_value replaced = cut == 1U << axis ? replace_first_part(value, axis) : TAC_NONE;
    if (tac_is_given(replaced))
        return replaced;

    parts sorted = {0};
    tac_box boxes[MAX_PARTS];
    int64_t covered = 0;
    for (tac_value x = value; !sorted.count || covered != tac_dim_of(value, axis);
         x = tac_operand(x, 0)) {
        if (tac_op_of(x) != TAC_OP_SLICE_ASSIGN || sorted.count == MAX_PARTS)
            return value;
        box = tac_box_of(x);
        if (tac_cut_axes(x, &box) != 1U << axis || !is_plain(box.ranges[axis]))
            return value;
        size_t at = sorted.count++;
        for (; at > 0 && boxes[at - 1].ranges[axis].start > box.ranges[axis].start; at--) {
            boxes[at] = boxes[at - 1];
            sorted.items[at] = sorted.items[at - 1];
        }
        boxes[at] = box;
        sorted.items[at] = tac_operand(x, 1);
        covered += box.ranges[axis].count;
    }
    for (size_t i = 1; i < sorted.count; i++)
        if (!are_apart(&boxes[i - 1], &boxes[i], rank))
            return value;
    return join(&sorted, axis);
}

/* One slice for two that lie end to end along `axis`, or none. */
static tac_value merge_neighbours(tac_value first, tac_value second, int axis)
{
    if (tac_op_of(first) != TAC_OP_SLICE || tac_op_of(second) != TAC_OP_SLICE ||
        tac_operand(first, 0).id != tac_operand(second, 0).id)
        return TAC_NONE;
    tac_box a = tac_box_of(first), b = tac_box_of(second);
    for (int i = 0; i < tac_rank_of(first); i++)
        if (i != axis && !tac_same_range(a.ranges[i], b.ranges[i]))
            return TAC_NONE;
    tac_axis_range *range = &a.ranges[axis];
    if (!is_plain(*range) || !is_plain(b.ranges[axis]) ||
        range->start + range->count != b.ranges[axis].start)
        return TAC_NONE;
    range->count += b.ranges[axis].count;
    return tac_sliced(tac_operand(first, 0), &a);
}

static void append(parts *list, tac_value part, int axis)
{
    if (list->count > 0) {
        tac_value *last = &list->items[list->count - 1];
        tac_value merged = tac_dim_of(*last, axis) == 0  ? part
                           : tac_dim_of(part, axis) == 0 ? *last
                                                         : merge_neighbours(*last, part, axis);
        if (tac_is_given(merged)) {
            *last = merged;
            return;
        }
    }
    list->items[list->count++] = part;
}

static tac_value simplify_concat(const tac_rewriter *rewriter, tac_value value)
{
    const tac_node node = *tac_node_of(value);
    int axis = node.attrs.axis;
    if (node.input_count > MAX_PARTS)
        return value;

    parts list = {0};
    bool flattened = false;
    for (uint32_t i = 0; i < node.input_count; i++) {
        tac_value part = tac_operand(value, i);
        const tac_node inner = *tac_node_of(part);
        if (inner.op == TAC_OP_CONCAT && inner.attrs.axis == axis &&
            tac_read_once(rewriter, part) &&
            list.count + inner.input_count + (node.input_count - i) <= MAX_PARTS) {
            for (uint32_t j = 0; j < inner.input_count; j++)
                append(&list, tac_operand(part, j), axis);
            flattened = true;
        } else {
            append(&list, part, axis);
        }
    }
    if (!flattened && list.count == node.input_count && list.count > 1)
        return value;
    return join(&list, axis);
}

tac_value tac_simplify_joins(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)user;
    tac_value x = tac_operand(value, 0);
    switch (tac_op_of(value)) {
    case TAC_OP_SLICE:
        if (tac_op_of(x) == TAC_OP_CONCAT)
            return slice_of_concat(value, x, tac_read_once(rewriter, x));
        return tac_op_of(x) == TAC_OP_PAD ? slice_of_pad(value, x) : slice_of_assignment(value, x);
    case TAC_OP_CONCAT:
        return simplify_concat(rewriter, value);
    case TAC_OP_SLICE_ASSIGN:
        return simplify_assignment(value);
    case TAC_OP_PAD:
        return tac_has_shape(x, &tac_node_of(value)->shape) ? x : value;
    default:
        return value;
    }
}
