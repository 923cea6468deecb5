/* Operators that combine or order the elements along axes. */
#include "graph/ops/operators.h"

#include <math.h>
#include <stdlib.h>

/* A group is the elements that differ only along some axes. `places` holds their offsets in the
 * input from the group's first. */
typedef struct group {
    const int64_t *places;
    int64_t count;
    int64_t in, out; /* The offsets of its first element. */
    void *scratch;   /* Room for `count` of the items that the caller asked for. */
} group;

static void for_each_group(tac_evaluation *e, uint32_t axes, size_t item_size,
                           void (*evaluate)(tac_evaluation *e, const group *members))
{
    tac_shape within = e->in->shape, across = e->in->shape;
    for (int axis = 0; axis < within.rank; axis++)
        (axes >> axis & 1 ? &across : &within)->dims[axis] = 1;
    int64_t count = tac_count_of(&within), index[TAC_MAX_RANK] = {0};
    int64_t *places = tac_evaluation_take(e, count, sizeof *places);
    void *scratch = tac_evaluation_take(e, count, item_size);
    if (!places || !scratch)
        return;
    for (int64_t i = 0; i < count; i++, tac_next_index(&within, index))
        places[i] = tac_offset_of(e->in, index);
    do {
        evaluate(e, &(group){places, count, tac_offset_of(e->in, index),
                             tac_offset_of(&e->out, index), scratch});
    } while (tac_next_index(&across, index));
}

static tac_element member(const tac_evaluation *e, const group *members, int64_t i)
{
    return tac_load_element(e->in, members->in + members->places[i]);
}

static tac_element identity_of(tac_op combine, tac_dtype dtype)
{
    double identity = combine == TAC_OP_MUL;
    if (combine == TAC_OP_MIN)
        identity = INFINITY;
    else if (combine == TAC_OP_MAX && dtype != TAC_BOOL)
        identity = -INFINITY;
    return tac_convert_element((tac_element){.real = identity}, TAC_F32, dtype);
}

void tac_infer_reduce(tac_graph *g, tac_node *node)
{
    const tac_reduce_attrs *reduce = &node->attrs.reduce;
    if (reduce->combine == TAC_OP_ADD || reduce->combine == TAC_OP_MUL)
        tac_check_type(tac_input_of(g, node, 0), TAC_NUMBERS);
    for (int axis = 0; axis < node->shape.rank; axis++)
        if (reduce->axes >> axis & 1)
            node->shape.dims[axis] = 1;
}

static void reduce_group(tac_evaluation *e, const group *members)
{
    const tac_reduce_attrs *reduce = &e->node->attrs.reduce;
    tac_dtype dtype = e->out.dtype;
    tac_element total = identity_of(reduce->combine, dtype);
    for (int64_t i = 0; i < members->count; i++)
        total = tac_combine_elements(reduce->combine, dtype, total, member(e, members, i));
    if (reduce->mean && tac_is_float(dtype))
        total.real /= (double)members->count;
    else if (reduce->mean)
        total =
            tac_combine_elements(TAC_OP_DIV, dtype, total, (tac_element){.whole = members->count});
    tac_store_element(&e->out, members->out, total);
}

void tac_evaluate_reduce(tac_evaluation *e)
{
    for_each_group(e, e->node->attrs.reduce.axes, 0, reduce_group);
}

const tac_attribute tac_reduce_attributes[] = {
    TAC_ATTRIBUTE("combine", COMBINE, reduce.combine, 1),
    TAC_ATTRIBUTE("axes", MASK, reduce.axes, 1),
    TAC_ATTRIBUTE("mean", BOOL, reduce.mean, 1),
    {0},
};

static void scan_group(tac_evaluation *e, const group *members)
{
    tac_op combine = e->node->attrs.reduce.combine;
    tac_element total = identity_of(combine, e->out.dtype);
    for (int64_t i = 0; i < members->count; i++) {
        total = tac_combine_elements(combine, e->out.dtype, total, member(e, members, i));
        tac_store_element(&e->out, members->out + members->places[i], total);
    }
}

void tac_evaluate_scan(tac_evaluation *e)
{
    for_each_group(e, e->node->attrs.reduce.axes, 0, scan_group);
}

const tac_attribute tac_scan_attributes[] = {
    TAC_ATTRIBUTE("combine", COMBINE, reduce.combine, 1),
    TAC_ATTRIBUTE("axes", MASK, reduce.axes, 1),
    {0},
};

/* The node asks only for the size of its axis. */
void tac_infer_rank(tac_graph *g, tac_node *node)
{
    tac_value x = tac_input_of(g, node, 0);
    tac_rank_attrs *rank = &node->attrs.rank;
    if (!tac_resolve_axis(x, &rank->axis) ||
        !tac_check_range(g, "the order", rank->order, TAC_DESCENDING, TAC_ASCENDING))
        return;
    tac_dim wanted = node->shape.dims[rank->axis], size = tac_dim_of(x, rank->axis);
    if (!tac_require_at_most(g, wanted, size, "the axis must have as many elements as are picked"))
        tac_refuse(g, TAC_ERR_SHAPE, "%s, so its axis %d has too few elements to pick %s.",
                   tac_show(x), rank->axis, tac_show_dim(g, wanted));
    if (size > INT32_MAX)
        tac_refuse(g, TAC_ERR_LIMIT, "indices are i32, so axis %d is too long.", rank->axis);
    node->dtype = TAC_I32;
    node->shape = tac_shape_of(x);
    node->shape.dims[rank->axis] = wanted;
}

typedef struct ranked {
    uint64_t key;
    int64_t index;
} ranked;

/* A number that orders as the element does. */
static uint64_t key_of(tac_element x, tac_dtype dtype)
{
    const uint64_t sign = (uint64_t)1 << 63;
    if (!tac_is_float(dtype))
        return tac_is_unsigned(dtype) ? x.bits : x.bits ^ sign;
    if (isnan(x.real))
        return UINT64_MAX;
    return x.real < 0 ? ~x.bits : x.bits | sign;
}

static int compare_ranked(const void *first, const void *second)
{
    const ranked *a = first, *b = second;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static void rank_group(tac_evaluation *e, const group *members)
{
    const tac_rank_attrs *rank = &e->node->attrs.rank;
    ranked *items = members->scratch;
    for (int64_t i = 0; i < members->count; i++) {
        uint64_t key = key_of(member(e, members, i), e->in->dtype);
        items[i] = (ranked){rank->order == TAC_ASCENDING ? key : ~key, i};
    }
    qsort(items, (size_t)members->count, sizeof *items, compare_ranked);
    for (int64_t i = 0; i < e->out.shape.dims[rank->axis]; i++)
        tac_store_element(&e->out, members->out + i * e->out.strides[rank->axis],
                          (tac_element){.whole = items[i].index});
}

void tac_evaluate_rank(tac_evaluation *e)
{
    for_each_group(e, 1U << e->node->attrs.rank.axis, sizeof(ranked), rank_group);
}

const tac_attribute tac_rank_attributes[] = {
    TAC_ATTRIBUTE("axis", INT, rank.axis, 1),
    TAC_ATTRIBUTE("order", INT, rank.order, 1),
    {0},
};

void tac_infer_softmax(tac_graph *g, tac_node *node)
{
    tac_resolve_axis(tac_input_of(g, node, 0), &node->attrs.softmax.axis);
}

static void softmax_group(tac_evaluation *e, const group *members)
{
    double greatest = -INFINITY;
    for (int64_t i = 0; i < members->count; i++)
        greatest = fmax(greatest, member(e, members, i).real);
    double rest = 0; /* The sum without the peak's term of 1, which would round small ones away. */
    bool past_peak = false;
    for (int64_t i = 0; i < members->count; i++) {
        double shifted = member(e, members, i).real - greatest;
        rest += shifted == 0 && !past_peak ? 0 : exp(shifted);
        past_peak |= shifted == 0;
    }
    for (int64_t i = 0; i < members->count; i++) {
        double shifted = member(e, members, i).real - greatest;
        tac_store_real(&e->out, members->out + members->places[i],
                       e->node->attrs.softmax.log ? shifted - log1p(rest)
                                                  : exp(shifted) / (1 + rest));
    }
}

void tac_evaluate_softmax(tac_evaluation *e)
{
    for_each_group(e, 1U << e->node->attrs.softmax.axis, 0, softmax_group);
}

const tac_attribute tac_softmax_attributes[] = {
    TAC_ATTRIBUTE("axis", INT, softmax.axis, 1),
    TAC_ATTRIBUTE("log", BOOL, softmax.log, 1),
    {0},
};

void tac_infer_top_softmax(tac_graph *g, tac_node *node)
{
    node->shape = *tac_input_shape(g, node, 1);
}

void tac_evaluate_top_softmax(tac_evaluation *e)
{
    float *all = tac_evaluation_take(e, tac_count_of(&e->in->shape), sizeof *all);
    if (!all)
        return;
    const tac_tensor operands[] = {tac_packed(all, TAC_F32, e->in->shape), e->in[1]};
    const tac_node softmax = {.attrs.softmax.axis = e->node->attrs.axis};
    const tac_node gather = {.input_count = 2, .attrs.index.axis = e->node->attrs.axis};

    tac_evaluation first = {
        &softmax, e->in, operands[0], {.allocator = e->scratch.allocator}, false};
    tac_evaluate_softmax(&first);
    tac_pool_free(&first.scratch);
    e->out_of_memory = first.out_of_memory;
    tac_evaluate_gather_elements(&(tac_evaluation){.node = &gather, .in = operands, .out = e->out});
}

static void normalize_group(tac_evaluation *e, const group *members)
{
    const tac_normalize_attrs *normalize = &e->node->attrs.normalize;
    double sum = 0, squares = 0, count = (double)members->count;
    for (int64_t i = 0; normalize->center && i < members->count; i++)
        sum += member(e, members, i).real;
    for (int64_t i = 0; i < members->count; i++) {
        double difference = member(e, members, i).real - sum / count;
        squares += difference * difference;
    }
    double deviation = sqrt(squares / count + normalize->epsilon);
    for (int64_t i = 0; i < members->count; i++)
        tac_store_real(&e->out, members->out + members->places[i],
                       (member(e, members, i).real - sum / count) / deviation);
}

void tac_evaluate_normalize(tac_evaluation *e)
{
    for_each_group(e, e->node->attrs.normalize.axes, 0, normalize_group);
}

const tac_attribute tac_normalize_attributes[] = {
    TAC_ATTRIBUTE("axes", MASK, normalize.axes, 1),
    TAC_ATTRIBUTE("center", BOOL, normalize.center, 1),
    TAC_ATTRIBUTE("epsilon", FLOAT, normalize.epsilon, 1),
    {0},
};
