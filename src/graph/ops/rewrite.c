#include "graph/ops/rewrite.h"

#include "graph/core/messages.h"

#include <string.h>

struct tac_rewriter {
    tac_graph *g;
    tac_id original;
    tac_id *map;     /* The replacement of each node that was there before the walk. */
    uint32_t *uses;  /* Of every node up to `capacity`. */
    tac_id *pending; /* Nodes whose inputs have yet to hear that they came alive, or died. */
    size_t capacity, replaced;
};

size_t tac_use_count(const tac_rewriter *rewriter, tac_id id)
{
    return id > 0 && id < rewriter->capacity ? rewriter->uses[id] : 0;
}

tac_id tac_original_id(const tac_rewriter *rewriter)
{
    return rewriter->original;
}

tac_value tac_rebuild(tac_graph *g, const tac_node *node, const tac_value *inputs, size_t count)
{
    return tac_emit(g, *node, inputs, count);
}

static bool grow_use_counts(tac_rewriter *r)
{
    if (r->uses && r->g->node_count <= r->capacity)
        return true;
    size_t capacity = 2 * (size_t)r->g->node_count;
    uint32_t *uses = tac_graph_scratch(r->g, 2 * capacity, sizeof *uses);
    if (!uses)
        return false;
    if (r->uses)
        memcpy(uses, r->uses, r->capacity * sizeof *uses);
    tac_release(&r->g->pool.allocator, r->uses);
    r->uses = uses;
    r->pending = uses + capacity;
    r->capacity = capacity;
    return true;
}

/* Tells the inputs of a node that it came alive (+1) or died (-1), and so on down. */
static void propagate_liveness(tac_rewriter *r, tac_id id, int change)
{
    size_t count = 0;
    r->pending[count++] = id;
    while (count > 0) {
        const tac_node *node = &r->g->nodes[r->pending[--count]];
        for (uint32_t i = 0; i < node->input_count; i++) {
            tac_id input = node->inputs[i];
            r->uses[input] += (uint32_t)change;
            if (input && r->uses[input] == (change > 0 ? 1U : 0U))
                r->pending[count++] = input;
        }
    }
}

static void add_uses(tac_rewriter *r, tac_id id, uint32_t count)
{
    if (r->uses[id] == 0)
        propagate_liveness(r, id, 1);
    r->uses[id] += count;
}

/* The node on its inputs' replacements, to which its uses of them have already moved. */
static tac_id with_mapped_inputs(tac_rewriter *r, tac_id id)
{
    tac_node node = r->g->nodes[id];
    /* Replacements go at the end, so later work follows them there to keep its order. */
    bool changed = r->replaced > 0 && node.input_count > 0;
    for (uint32_t i = 0; i < node.input_count; i++)
        changed |= r->map[node.inputs[i]] != node.inputs[i];
    if (!changed)
        return id;

    tac_id *inputs = tac_graph_take(r->g, node.input_count, sizeof *inputs);
    for (uint32_t i = 0; inputs && i < node.input_count; i++)
        inputs[i] = r->map[node.inputs[i]];
    node.inputs = inputs;
    tac_id copy = tac_add_node(r->g, &node).id;
    if (!copy || !grow_use_counts(r))
        return 0;
    r->uses[copy] = r->uses[id];
    r->uses[id] = 0;
    return copy;
}

static bool apply_rule(tac_rewriter *r, tac_id id, tac_rule *rule, void *user)
{
    tac_graph *g = r->g;
    uint32_t readers = r->uses[id];
    r->original = id;
    g->label = g->nodes[id].name;
    tac_value value = tac_value_at(g, with_mapped_inputs(r, id));
    tac_value result = tac_ok(g) ? rule(r, value, user) : value;
    r->map[id] = result.id;
    if (!tac_ok(g) || result.id == value.id || !grow_use_counts(r))
        return false;

    if (tac_dtype_of(result) != tac_dtype_of(value) ||
        tac_shape_of(result).rank != tac_shape_of(value).rank) {
        tac_fail(g, TAC_ERR_UNSUPPORTED, "internal error: a pass replaced a node where %s, but %s",
                 tac_show(value), tac_show(result));
        return false;
    }
    add_uses(r, result.id, readers);
    r->uses[value.id] -= readers;
    if (r->uses[value.id] == 0)
        propagate_liveness(r, value.id, -1);
    return true;
}

size_t tac_rewrite(tac_graph *g, tac_rule *rule, void *user)
{
    if (!tac_ok(g))
        return 0;
    tac_id end = g->node_count;
    const char *label = g->label;
    tac_rewriter r = {.g = g, .map = tac_graph_scratch(g, end, sizeof *r.map)};
    if (r.map && grow_use_counts(&r)) {
        tac_count_uses(g, r.uses);
        for (tac_id id = 1; id < end; id++)
            r.map[id] = r.uses[id] ? id : 0;
        for (tac_id id = 1; id < end && tac_ok(g); id++)
            if (r.map[id])
                r.replaced += apply_rule(&r, id, rule, user);
    }
    if (tac_ok(g)) {
        tac_map_ports(g, r.map);
        tac_graph_sweep(g);
    }
    g->label = label;
    tac_release(&g->pool.allocator, r.map);
    tac_release(&g->pool.allocator, r.uses);
    return r.replaced;
}
