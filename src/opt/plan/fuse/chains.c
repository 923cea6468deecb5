/* Elementwise nodes that one program of the map machine computes, alone or as an epilogue. */
#include "kernels/map/map.h"
#include "kernels/picture.h"
#include "opt/plan/fuse/patterns.h"
#include "opt/rewrite/nodes.h"

enum { MOST_CHEAP_NODES = 4 };

/* Whether the machine has operands enough for the chain, which must be the only reader of `inner`.
 */
static bool chain_fits(const tac_match *m, const tac_ids *all, const tac_ids *inner, bool exact)
{
    const tac_compiler *c = m->c;
    uint32_t *reads = m->read_counts;
    tac_id sources[3 * TAC_MAP_MAX_NODES];
    size_t source_count = 0;
    for (size_t n = 0; n < all->count; n++) {
        const tac_node *node = tac_node_at(c, all->items[n]);
        for (uint32_t i = 0; i < node->input_count; i++)
            if (reads[node->inputs[i]]++ == 0)
                sources[source_count++] = node->inputs[i];
    }
    bool sole_reader = true;
    for (size_t n = 0; n < inner->count; n++)
        sole_reader &= reads[inner->items[n]] == c->facts[inner->items[n]].readers;

    size_t operands = 1; /* A host's own result may be stored too. */
    for (size_t n = 0; n < all->count; n++) {
        operands += reads[all->items[n]] < c->facts[all->items[n]].readers;
        reads[all->items[n]] = 0;
    }
    for (size_t n = 0; n < source_count; n++) {
        float number;
        operands += reads[sources[n]] > 0 && (exact || !tac_is_immediate(c, sources[n], &number));
        reads[sources[n]] = 0;
    }
    return sole_reader && operands <= TAC_MAP_MAX_OPERANDS;
}

static bool add_to_chain(const tac_match *m, tac_group *group, const tac_ids *nodes,
                         const tac_ids *inner)
{
    tac_ids *members = &group->members;
    size_t first = group->fused.member_count, count = members->count;
    for (size_t n = 0; n < nodes->count; n++)
        tac_push_id(m->c, members, nodes->items[n]);
    tac_ids all = {members->items + first, members->count - first};
    if (all.count > TAC_MAP_MAX_NODES || !chain_fits(m, &all, inner, group->exact)) {
        members->count = count;
        return false;
    }
    tac_sort_ids(all.items, all.count);
    for (size_t n = 0; n < nodes->count; n++)
        tac_assign_group(m->c, nodes->items[n], group);
    return true;
}

static const tac_shape *shape_of(const tac_compiler *c, const tac_group *group)
{
    return &tac_node_at(c, tac_lead_of(group))->shape;
}

/* These start an epilogue for each row, and a strip's rows are short and stay in the cache. So one
 * does not pay if a resize must be stored anyway, or if a filter's would read a second image. */
static bool suits_host(const tac_compiler *c, const tac_group *group, const tac_node *node)
{
    const tac_facts *host = &c->facts[group->anchor];
    tac_op op = tac_node_at(c, group->anchor)->op;
    if (!host->loop)
        return true;
    if (op == TAC_OP_RESIZE)
        return host->readers == 1;
    for (uint32_t i = 0; op == TAC_OP_FILTER && i < node->input_count; i++)
        if (tac_group_of(c, node->inputs[i]) != group &&
            tac_node_at(c, node->inputs[i])->op != TAC_OP_CONSTANT)
            return false;
    return true;
}

bool tac_extend_chain(const tac_match *m)
{
    const tac_compiler *c = m->c;
    tac_group *group = m->producer;
    tac_id id = m->consumer;
    const tac_node *node = tac_node_at(c, id);
    /* An epilogue gets its host's values as f32, before a store has rounded them. */
    if (group->anchor && (!tac_is_vector_float(tac_node_at(c, group->anchor)->dtype) ||
                          c->facts[group->fused.result].must_round || !suits_host(c, group, node)))
        return false;
    return group->exact == tac_needs_exact_machine(c, node) &&
           tac_same_shape(shape_of(c, group), &node->shape) &&
           add_to_chain(m, group, &(tac_ids){&id, 1}, &(tac_ids){0});
}

/* Whether only the last axis, of a pixel's few channels, broadcasts `own` to `shape`. */
static bool is_for_each_pixel(tac_shape own, const tac_shape *shape)
{
    int last = shape->rank - 1;
    if (last < 2 || !tac_dim_is_fixed(shape->dims[last]) || shape->dims[last] > TAC_MOST_CHANNELS)
        return false;
    own.dims[last] = shape->dims[last];
    return tac_same_shape(&own, shape);
}

/* A little arithmetic costs less done again than in a step of its own: on a single number for each
 * tile, or on a mask for each channel. */
static bool is_cheap_to_repeat(const tac_compiler *c, const tac_ids *nodes, const tac_shape *shape)
{
    bool cheap = nodes->count <= MOST_CHEAP_NODES;
    for (size_t n = 0; cheap && n < nodes->count; n++) {
        const tac_node *node = tac_node_at(c, nodes->items[n]);
        cheap = tac_op_is(node->op, TAC_CHEAP) && (tac_element_count(c->g, &node->shape) == 1 ||
                                                   is_for_each_pixel(node->shape, shape));
    }
    return cheap;
}

/* What leaves a body is often carried too. A cast that changes nothing has the chain store it
 * twice, which spares each turn a step to copy it. */
tac_value tac_store_for_exit(tac_value join)
{
    tac_node same = {.op = TAC_OP_CAST, .dtype = tac_dtype_of(join)};
    return tac_redo(join, TAC_VALUES(tac_operand(join, 0),
                                     tac_emit(join.graph, same, TAC_VALUES(tac_operand(join, 1)))));
}

bool tac_merge_chains(const tac_match *m)
{
    const tac_group *earlier = m->producer;
    tac_group *group = tac_group_of(m->c, m->consumer);
    return earlier->exact == group->exact &&
           (tac_same_shape(shape_of(m->c, earlier), shape_of(m->c, group)) ||
            is_cheap_to_repeat(m->c, &earlier->members, shape_of(m->c, group))) &&
           add_to_chain(m, group, &earlier->members, &earlier->members);
}
