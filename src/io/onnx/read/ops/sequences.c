/* The operators on sequences. One never changes, so a longer one shares what a shorter one has. */
#include "io/onnx/read/ops/sequences.h"

#include "io/common/bounds.h"

/* The elements of an earlier sequence, and then a run of elements of one shape. */
typedef struct onnx_sequence {
    uint32_t earlier; /* A sequence's number, or 0 if this is empty. */
    uint32_t origin;  /* If not 0, the open sequence that it grew from. */
    tac_value run;    /* Stacked along a first axis, whose size may be flexible. */
    tac_dim length;
    size_t run_count;
    tac_value sizes; /* Of the elements on `ragged_axis`, if the run is padded there. */
    int ragged_axis;
} onnx_sequence;

static tac_value keep(onnx_call *c, onnx_sequence sequence)
{
    onnx_document *d = c->document;
    onnx_sequence *all =
        tac_pool_grow(&d->loader->scratch, d->sequences, d->sequence_count, sizeof *all);
    if (!all)
        return tac_onnx_fail(c, TAC_ERR_MEMORY, "out of memory");
    d->sequences = all;
    all[d->sequence_count++] = sequence;
    return (tac_value){NULL, (uint32_t)d->sequence_count};
}

static const onnx_sequence *as_ragged(const onnx_call *c, tac_value value)
{
    const onnx_sequence *s =
        tac_onnx_is_sequence(value) ? &c->document->sequences[value.id - 1] : NULL;
    return s && s->sizes.graph ? s : NULL;
}

static tac_value refuse_ragged(onnx_call *c)
{
    return tac_onnx_fail(c, TAC_ERR_UNSUPPORTED,
                         "a loop's elements whose sizes data decides must be a sequence of their "
                         "own, and be concatenated along that axis");
}

static onnx_sequence sequence_of(onnx_call *c, tac_value value)
{
    if (as_ragged(c, value))
        refuse_ragged(c);
    if (tac_onnx_is_sequence(value))
        return c->document->sequences[value.id - 1];
    tac_onnx_fail(c, TAC_ERR_TYPE, "it is given a tensor where it needs a sequence");
    return (onnx_sequence){0};
}

static onnx_sequence readable(onnx_call *c, tac_value value)
{
    onnx_sequence sequence = sequence_of(c, value);
    if (sequence.origin)
        tac_onnx_fail(c, TAC_ERR_UNSUPPORTED,
                      "a loop may only append to a sequence that it carries. Carry the elements "
                      "that it needs as tensors");
    return sequence;
}

static tac_value empty_sequence(onnx_call *c)
{
    return keep(c, (onnx_sequence){0});
}

tac_value tac_onnx_open_sequence(onnx_call *c)
{
    return keep(c, (onnx_sequence){.origin = (uint32_t)c->document->sequence_count + 1});
}

tac_value tac_onnx_extend(onnx_call *c, tac_value sequence, tac_value stack)
{
    onnx_sequence earlier = sequence_of(c, sequence);
    tac_dim count = tac_dim_of(stack, 0);
    if (!tac_onnx_ok(c) || count == 0)
        return sequence;
    return keep(c, (onnx_sequence){sequence.id, earlier.origin, stack,
                                   tac_dim_add(c->g, earlier.length, count),
                                   .run_count = earlier.run_count + 1});
}

tac_value tac_onnx_ragged(onnx_call *c, tac_value empty, tac_value stack, tac_value sizes, int axis)
{
    if (readable(c, empty).length != 0)
        return refuse_ragged(c);
    return keep(c, (onnx_sequence){.run = stack, .sizes = sizes, .ragged_axis = axis});
}

static tac_value append(onnx_call *c, tac_value sequence, tac_value element)
{
    if (!element.graph)
        return tac_onnx_fail(c, TAC_ERR_TYPE, "the elements of a sequence must be tensors");
    return tac_onnx_extend(c, sequence, tac_unsqueeze(element, TAC_AXES(0)));
}

/* In order, or NULL. */
static tac_value *runs_of(onnx_call *c, onnx_sequence sequence)
{
    c->document->work += sequence.run_count / ONNX_LONGEST_LIST;
    tac_value *runs =
        tac_onnx_ok(c) ? tac_onnx_allocate(c, sequence.run_count + 1, sizeof *runs) : NULL;
    for (; runs && sequence.earlier; sequence = c->document->sequences[sequence.earlier - 1])
        runs[sequence.run_count - 1] = sequence.run;
    return runs;
}

static tac_value joined(onnx_call *c, const tac_value *runs, size_t count, int axis)
{
    if (count == 0)
        return tac_onnx_fail(c, TAC_ERR_SHAPE, "the sequence is empty");
    return count == 1 ? runs[0] : tac_concat(runs, count, axis);
}

tac_value tac_onnx_appended(onnx_call *c, tac_value open, tac_value grown)
{
    onnx_sequence sequence = sequence_of(c, grown);
    if (sequence.origin != open.id)
        return tac_onnx_fail(c, TAC_ERR_UNSUPPORTED,
                             "it replaces a sequence that it carries, but may only append to it");
    const tac_value *runs = runs_of(c, sequence);
    return runs && sequence.run_count ? joined(c, runs, sequence.run_count, 0) : (tac_value){0};
}

/* `to`, and then the elements of `from` from `begin` up to `end`. */
static tac_value extend_by_part(onnx_call *c, tac_value to, onnx_sequence from, tac_dim begin,
                                tac_dim end)
{
    tac_graph *g = c->g;
    const tac_value *runs = runs_of(c, from);
    c->document->work += from.run_count;
    for (size_t i = 0; runs && i < from.run_count; i++) {
        tac_dim count = tac_dim_of(runs[i], 0);
        to = tac_onnx_extend(
            c, to, tac_slice_axis(runs[i], 0, tac_dim_max(g, begin, 0), tac_dim_max(g, end, 0)));
        begin = tac_dim_sub(g, begin, count);
        end = tac_dim_sub(g, end, count);
    }
    return to;
}

/* From 0. It may be the length itself if `spare` is 1. */
static tac_dim position_in(onnx_call *c, tac_value given, tac_dim length, int spare)
{
    tac_dim position = tac_onnx_known_dim(c, given, "position");
    int64_t least, greatest;
    tac_dim_range(c->g, position, &least, &greatest);
    if (greatest < 0)
        position = tac_dim_add(c->g, position, length);
    const char *rule = "a position must be within its sequence";
    tac_dim_require(c->g, 0, position, rule);
    tac_dim_require(c->g, position, tac_dim_add(c->g, length, spare - 1), rule);
    return position;
}

static tac_value op_empty(onnx_call *c)
{
    tac_onnx_dismiss(c, "dtype"); /* Its elements will show that. */
    return empty_sequence(c);
}

static tac_value op_construct(onnx_call *c)
{
    const tac_value *elements = tac_onnx_inputs(c);
    tac_value sequence = empty_sequence(c);
    for (size_t i = 0; i < c->in_count; i++)
        sequence = append(c, sequence, elements[i]);
    return sequence;
}

static tac_value op_insert(onnx_call *c)
{
    tac_value given = tac_onnx_optional(c, 2);
    if (!tac_onnx_is_given(given))
        return append(c, c->in[0], c->in[1]);
    onnx_sequence from = readable(c, c->in[0]);
    tac_dim position = position_in(c, given, from.length, 1);
    tac_value before = extend_by_part(c, empty_sequence(c), from, 0, position);
    return extend_by_part(c, append(c, before, c->in[1]), from, position, from.length);
}

static tac_value op_erase(onnx_call *c)
{
    onnx_sequence from = readable(c, c->in[0]);
    tac_value given = tac_onnx_optional(c, 1);
    if (!tac_onnx_is_given(given))
        given = tac_from_dims(c->g, &(tac_dim){-1}, 1);
    tac_dim position = position_in(c, given, from.length, 0);
    tac_value before = extend_by_part(c, empty_sequence(c), from, 0, position);
    return extend_by_part(c, before, from, tac_dim_add(c->g, position, 1), from.length);
}

static tac_value op_length(onnx_call *c)
{
    tac_dim length = readable(c, c->in[0]).length;
    return tac_reshape(tac_from_dims(c->g, &length, 1), TAC_SCALAR);
}

/* Runs may differ in shape, so it looks for the one that a known position is in. */
static tac_value op_at(onnx_call *c)
{
    onnx_sequence sequence = readable(c, c->in[0]);
    if (!c->in[1].graph)
        return tac_onnx_fail(c, TAC_ERR_TYPE, "its position must be a tensor");
    tac_dim position;
    if (tac_known_dims(c->in[1], &position, 1)) {
        position = position_in(c, c->in[1], sequence.length, 0);
        for (onnx_sequence s = sequence; s.earlier && tac_onnx_ok(c); c->document->work++) {
            tac_value run = s.run;
            s = c->document->sequences[s.earlier - 1];
            int64_t least, greatest;
            tac_dim within = tac_dim_sub(c->g, position, s.length);
            tac_dim_range(c->g, within, &least, &greatest);
            if (least >= 0 || !s.earlier)
                return tac_squeeze(tac_narrow(run, 0, within, 1), TAC_AXES(0));
            if (greatest >= 0)
                break;
        }
    }
    const tac_value *runs = runs_of(c, sequence);
    if (!runs)
        return c->in[1];
    return tac_onnx_gather(c, joined(c, runs, sequence.run_count, 0),
                           tac_reshape(c->in[1], TAC_SCALAR), 0);
}

tac_value tac_onnx_move_first_axis(tac_value x, int axis)
{
    tac_axes order = {.rank = tac_onnx_rank(x)};
    for (int i = 0; i < order.rank; i++)
        order.dims[i] = i < axis ? i + 1 : i == axis ? 0 : i;
    return axis == 0 ? x : tac_transpose(x, order);
}

tac_value tac_onnx_merge_axes(tac_value x, int axis)
{
    tac_shape from = tac_shape_of(x), to = {0};
    for (int i = 0; i < from.rank; i++) {
        if (i == axis + 1)
            to.dims[axis] = tac_dim_mul(x.graph, from.dims[axis], from.dims[i]);
        else
            to.dims[to.rank++] = from.dims[i];
    }
    return tac_reshape(x, to);
}

static tac_value without_padding(const onnx_sequence *s)
{
    int axis = s->ragged_axis;
    tac_value places = tac_iota(s->run.graph, tac_dim_of(s->run, axis + 1));
    tac_value is_real = tac_less(places, tac_unsqueeze(s->sizes, TAC_AXES(1)));
    return tac_compress(tac_onnx_merge_axes(tac_onnx_move_first_axis(s->run, axis), axis),
                        tac_onnx_merge_axes(is_real, 0), axis);
}

static tac_value op_concat(onnx_call *c)
{
    bool stacks = tac_onnx_int(c, "new_axis", 0);
    int64_t given = tac_onnx_int(c, "axis", INT32_MAX);
    const onnx_sequence *ragged = stacks ? NULL : as_ragged(c, c->in[0]);
    if (ragged && tac_onnx_axis(c, given, tac_onnx_rank(ragged->run) - 1) == ragged->ragged_axis)
        return without_padding(ragged);
    onnx_sequence sequence = readable(c, c->in[0]);
    tac_value *runs = runs_of(c, sequence);
    if (!runs)
        return (tac_value){c->g, 0};
    int axis = 0;
    for (size_t i = 0; i < sequence.run_count && tac_onnx_ok(c); i++) {
        axis = tac_onnx_axis(c, given, tac_onnx_rank(runs[i]) - !stacks);
        runs[i] = tac_onnx_move_first_axis(runs[i], axis);
        runs[i] = stacks ? runs[i] : tac_onnx_merge_axes(runs[i], axis);
    }
    return joined(c, runs, sequence.run_count, axis);
}

/* As many parts of `size` as fit, stacked. */
static tac_value stack_parts(tac_value x, int axis, tac_dim count, int64_t size)
{
    tac_shape shape = tac_shape_of(x), cut = {0};
    tac_axes order = TAC_AXES(axis);
    for (int i = 0; i < shape.rank; i++) {
        if (i == axis)
            cut.dims[cut.rank++] = count;
        order.dims[order.rank++] = cut.rank;
        cut.dims[cut.rank++] = i == axis ? size : shape.dims[i];
    }
    x = tac_narrow(x, axis, 0, tac_dim_mul(x.graph, count, size));
    return tac_transpose(tac_reshape(x, cut), order);
}

static tac_value split_as_listed(onnx_call *c, tac_value list, int axis)
{
    size_t count = (size_t)tac_max64(tac_onnx_element_count(list), 0);
    tac_value sequence = empty_sequence(c);
    if (count > ONNX_MAX_ITEMS)
        return tac_onnx_fail(c, TAC_ERR_LIMIT, "it has over %d parts, the limit", ONNX_MAX_ITEMS);
    c->document->work += count;
    tac_dim *sizes = tac_onnx_allocate(c, count, sizeof *sizes);
    tac_value *parts = tac_onnx_allocate(c, count, sizeof *parts);
    if (!tac_onnx_sizes(c, list, sizes, count, tac_dim_of(c->in[0], axis), "split"))
        return sequence;
    tac_split(c->in[0], axis, sizes, parts, count);
    for (size_t i = 0; i < count; i++)
        sequence = append(c, sequence, parts[i]);
    return sequence;
}

/* With a size given, the standard ignores `keepdims`. PyTorch's unbind and ONNX Runtime rely on it
 * for a size of 1. */
static tac_value op_split(onnx_call *c)
{
    tac_value x = c->in[0], given = tac_onnx_optional(c, 1);
    int axis = tac_onnx_axis_attribute(c, 0);
    bool keeps = tac_onnx_int(c, "keepdims", 1);
    if (tac_onnx_rank(given) > 0) {
        tac_bounds each = tac_element_bounds(given, TAC_EVERY_ELEMENT);
        if (tac_onnx_element_count(given) >= 0 || !tac_bounds_meet(each))
            return split_as_listed(c, given, axis);
        given = tac_from_dims(c->g, &each.least, 1); /* A flexible number of equal parts. */
        keeps = true;
    }
    int64_t size = given.graph ? tac_onnx_known_int(c, given, "split") : 1;
    if (!tac_onnx_has_rank(c, 0, 1, TAC_MAX_RANK - 1) || size < 1)
        return tac_onnx_fail(c, TAC_ERR_ARGUMENT, "its split must be at least 1");

    tac_dim whole = tac_dim_of(x, axis), count = tac_dim_div(c->g, whole, size),
            used = tac_dim_mul(c->g, count, size);
    tac_value stack = stack_parts(x, axis, count, size);
    if (!keeps && size == 1)
        stack = tac_squeeze(stack, TAC_AXES(axis + 1));
    tac_value sequence = tac_onnx_extend(c, empty_sequence(c), stack);
    if (tac_dim_is_fixed(whole) && used < whole)
        return append(c, sequence, tac_narrow(x, axis, used, whole - used));
    tac_dim_require(c->g, whole, used, "a SplitToSequence must cut a flexible axis evenly");
    return sequence;
}

onnx_family tac_onnx_sequences(void)
{
    static const onnx_operator rows[] = {
        {"ConcatFromSequence", 1, op_concat, {0}},   {"SequenceAt", 2, op_at, {0}},
        {"SequenceConstruct", 1, op_construct, {0}}, {"SequenceEmpty", 0, op_empty, {0}},
        {"SequenceErase", 1, op_erase, {0}},         {"SequenceInsert", 2, op_insert, {0}},
        {"SequenceLength", 1, op_length, {0}},       {"SplitToSequence", 1, op_split, {0}},
    };
    return (onnx_family){rows, TAC_COUNT(rows)};
}
