#include "graph/ops/nesting.h"

#include "graph/ops/operators.h"

#include <inttypes.h>
#include <stdlib.h>

/* A node of one body, or a loop in it. */
typedef struct item {
    tac_id loop;
    uint32_t stage; /* Odd for a loop or a measure, so that neither cuts fusion short. */
    tac_id id;
} item;

/* A node's inputs, and then the measures of its sizes. */
typedef struct needs {
    tac_id *items;
    uint32_t count;
} needs;

enum { MOST_SIZE_VISITS = 1 << 26 };

typedef struct finder {
    const tac_graph *g;
    tac_nesting *nesting;
    tac_error *error;
    uint32_t *uses, *stages; /* By node. */
    uint32_t cut_count;      /* Of loops and measures. */
    needs *needs;            /* By node. */
    item *items;             /* Sorted, so those of a body lie together... */
    uint32_t *firsts;        /* ...from here, by the loop's own node. */
    uint32_t item_count;
    bool changed;
} finder;

static tac_status refuse(const finder *f, tac_id id, tac_status status, const char *reason)
{
    return tac_error_set(f->error, status, "%s (node %" PRIu32 "): %s",
                         tac_op_name(f->g->nodes[id].op), id, reason);
}

static bool cuts(const tac_node *node)
{
    return node->op == TAC_OP_LOOP || node->op == TAC_OP_MEASURE;
}

static tac_status out_of_memory(tac_error *error)
{
    return tac_error_set(error, TAC_ERR_MEMORY, "out of memory while ordering the graph");
}

/* Lists in `found` each size from data that the node's are made of, once. `seen` is by size. */
static size_t find_sizes_from_data(const tac_graph *g, tac_id id, tac_id *seen, tac_dim *found)
{
    const tac_node *node = &g->nodes[id];
    tac_dim next[TAC_MOST_NODE_SIZES];
    size_t count = 0;
    for (size_t at = 0, left = (size_t)tac_list_sizes(node, next);; at++, left = 2) {
        while (left-- > 0) {
            if (tac_is_from_data(g, next[left]) && seen[tac_size_index(next[left])] != id) {
                seen[tac_size_index(next[left])] = id;
                found[count++] = next[left];
            }
        }
        if (at == count)
            return count;
        const tac_size *size = tac_size_of(&g->sizes, found[at]);
        bool is_measured_before = size->measure && size->measure != id;
        next[0] = is_measured_before ? 0 : size->a;
        next[1] = is_measured_before ? 0 : size->b;
    }
}

static tac_status find_needs(finder *f, tac_pool *pool)
{
    const tac_graph *g = f->g;
    tac_id *seen = tac_pool_take(pool, g->sizes.count, sizeof *seen);
    tac_dim *found = tac_pool_take(pool, g->sizes.count, sizeof *found);
    size_t visits = 0;
    for (tac_id id = 1; seen && found && id < g->node_count; id++) {
        const tac_node *node = &g->nodes[id];
        needs *own = &f->needs[id];
        *own = (needs){(tac_id *)node->inputs, f->uses[id] ? node->input_count : 0};
        size_t count = f->uses[id] ? find_sizes_from_data(g, id, seen, found) : 0;
        if (count == 0)
            continue;
        if ((visits += count) > MOST_SIZE_VISITS)
            return refuse(f, id, TAC_ERR_LIMIT,
                          "too many nodes depend on too many sizes from data.");
        if (!(own->items = tac_pool_take(pool, own->count + count, sizeof *own->items)))
            return out_of_memory(f->error);
        for (uint32_t i = 0; i < own->count; i++)
            own->items[i] = node->inputs[i];
        for (size_t i = 0; i < count; i++) {
            tac_id measure = tac_size_of(&g->sizes, found[i])->measure;
            if (measure && measure != id)
                own->items[own->count++] = measure;
        }
    }
    return seen && found ? TAC_OK : out_of_memory(f->error);
}

/* Makes `outer` one of the loops around `inner`, which are in order of age. False if too many are.
 */
static bool nest(finder *f, tac_id inner, tac_id outer)
{
    tac_id *around = f->nesting->loops;
    for (int depth = 1; outer && inner != outer; depth++) {
        if (depth == TAC_DEEPEST_LOOP)
            return false;
        if (around[inner] < outer) {
            tac_id displaced = around[inner];
            around[inner] = outer;
            outer = displaced;
            f->changed = true;
        }
        inner = around[inner];
    }
    return true;
}

/* False if it is too deep. */
static bool place_node(finder *f, tac_id id)
{
    const tac_node *node = &f->g->nodes[id];
    tac_id *loops = f->nesting->loops, innermost = node->op == TAC_OP_LOOP ? id : 0;
    for (uint32_t i = 0; i < f->needs[id].count; i++) {
        tac_id loop = tac_varies_with(f->g, f->nesting, f->needs[id].items[i]);
        if (!(loop > innermost ? nest(f, loop, innermost) : nest(f, innermost, loop)))
            return false;
        innermost = loop > innermost ? loop : innermost;
    }
    if (node->op == TAC_OP_LOOP) {
        for (int depth = 0; id && depth < TAC_DEEPEST_LOOP; depth++)
            id = loops[id];
        return id == 0;
    }
    f->changed |= node->op == TAC_OP_MEASURE && loops[id] != innermost;
    loops[id] = innermost;
    return true;
}

static tac_status check_part(const finder *f, tac_id id)
{
    const tac_node *node = &f->g->nodes[id];
    for (uint32_t i = node->input_count; i < f->needs[id].count; i++) {
        tac_id measured_in = f->nesting->loops[f->needs[id].items[i]];
        if (node->op == TAC_OP_LOOP
                ? measured_in >= id
                : tac_op_is(node->op, TAC_LEAVES_LOOP) && node->op != TAC_OP_LOOP_ASSEMBLE &&
                      measured_in == f->nesting->loops[id])
            return refuse(f, id, TAC_ERR_ARGUMENT,
                          "it has a size that is measured inside a loop or a branch, and cannot be "
                          "used outside. Pad the value to a size that is known there.");
    }
    if (!tac_op_is(node->op, TAC_OF_LOOP))
        return TAC_OK;
    tac_id loop = tac_loop_of(f->g, node->inputs[0]);
    if (f->nesting->loops[id] != loop)
        return refuse(f, id, TAC_ERR_ARGUMENT,
                      "its operand is inside a loop that was begun later. Take it out of that "
                      "with tac_loop_join or tac_loop_last.");
    if (tac_op_is(node->op, TAC_ENTERS_LOOP) &&
        tac_varies_with(f->g, f->nesting, node->inputs[1]) == loop)
        return refuse(f, id, TAC_ERR_ARGUMENT,
                      "its operand is inside the loop already, but must come from outside.");
    return TAC_OK;
}

static tac_status check_ports(const finder *f, const tac_ports *ports)
{
    for (const tac_port *port = ports->items; port < ports->items + ports->count; port++) {
        tac_id id = port->initial ? port->next : port->node;
        if (tac_varies_with(f->g, f->nesting, id))
            return tac_error_set(f->error, TAC_ERR_ARGUMENT,
                                 "\"%s\" is given a value that is inside a loop. Take it out with "
                                 "tac_loop_join or tac_loop_last.",
                                 port->name);
    }
    return TAC_OK;
}

/* A late part of a body can put its loop inside another, and so move the readers of its results. */
static tac_status find_loops(finder *f)
{
    do {
        f->changed = false;
        for (tac_id id = 1; id < f->g->node_count; id++)
            if (f->uses[id] && !place_node(f, id))
                return refuse(f, id, TAC_ERR_LIMIT, "loops are nested more than 8 deep.");
    } while (f->changed);

    tac_status status = TAC_OK;
    for (tac_id id = 1; id < f->g->node_count && status == TAC_OK; id++)
        status = f->uses[id] ? check_part(f, id) : TAC_OK;
    if (status == TAC_OK)
        status = check_ports(f, &f->g->outputs);
    return status == TAC_OK ? check_ports(f, &f->g->states) : status;
}

/* Puts the reader, or the loop that it is in, after the operand. Returns that item. */
static tac_id wait_for(finder *f, tac_id reader, tac_id operand)
{
    const tac_id *loops = f->nesting->loops;
    tac_id made_by = tac_op_is(f->g->nodes[operand].op, TAC_LEAVES_LOOP) ? loops[operand] : operand;
    while (loops[reader] != loops[made_by])
        reader = loops[reader];
    uint32_t stage =
        f->stages[made_by] + (made_by != operand || f->g->nodes[operand].op == TAC_OP_MEASURE);
    stage |= cuts(&f->g->nodes[reader]);
    if (stage > f->stages[reader]) {
        f->stages[reader] = stage;
        f->changed |= cuts(&f->g->nodes[reader]);
    }
    return reader;
}

static tac_status find_stages(finder *f)
{
    do {
        f->changed = false;
        for (tac_id id = 1; id < f->g->node_count; id++) {
            for (uint32_t i = 0; i < f->needs[id].count; i++) {
                tac_id needed = f->needs[id].items[i];
                tac_id waiting = needed ? wait_for(f, id, needed) : id;
                if (f->stages[waiting] > 2 * f->cut_count)
                    return refuse(f, waiting, TAC_ERR_ARGUMENT,
                                  "a loop needs a result of its own. Begin another to use that.");
            }
        }
    } while (f->changed);
    return TAC_OK;
}

static int compare_items(const void *left, const void *right)
{
    const item *a = left, *b = right;
    if (a->loop != b->loop)
        return a->loop < b->loop ? -1 : 1;
    if (a->stage != b->stage)
        return a->stage < b->stage ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static void list_body(const finder *f, tac_id loop)
{
    tac_nesting *nesting = f->nesting;
    for (uint32_t at = f->firsts[loop]; at < f->item_count && f->items[at].loop == loop; at++) {
        tac_id id = nesting->order[nesting->count++] = f->items[at].id;
        if (f->g->nodes[id].op == TAC_OP_LOOP)
            list_body(f, id);
    }
    nesting->ends[loop] = nesting->count;
}

static tac_status order_loops(finder *f, tac_pool *pool)
{
    tac_id count = f->g->node_count;
    f->items = tac_pool_take(pool, count, sizeof *f->items);
    f->firsts = tac_pool_take(pool, count, sizeof *f->firsts);
    f->needs = tac_pool_take(pool, count, sizeof *f->needs);
    if (!f->items || !f->firsts || !f->needs)
        return out_of_memory(f->error);
    tac_status status = find_needs(f, pool);
    if (status == TAC_OK)
        status = find_loops(f);
    if (status != TAC_OK || (status = find_stages(f)) != TAC_OK)
        return status;

    for (tac_id id = 1; id < count; id++)
        if (f->uses[id])
            f->items[f->item_count++] = (item){f->nesting->loops[id], f->stages[id], id};
    qsort(f->items, f->item_count, sizeof *f->items, compare_items);
    for (uint32_t at = f->item_count; at-- > 0;)
        f->firsts[f->items[at].loop] = at;
    list_body(f, 0);
    return TAC_OK;
}

void tac_find_deciders(const tac_graph *g, const tac_nesting *nesting, uint32_t *deciders)
{
    for (uint32_t at = 0, measures = 0; at < nesting->count; at++)
        if (g->nodes[nesting->order[at]].op == TAC_OP_MEASURE)
            deciders[tac_size_index(g->nodes[nesting->order[at]].attrs.size)] = ++measures;
    for (size_t i = 0; i < g->sizes.count; i++) {
        const tac_size *size = &g->sizes.items[i];
        if (size->kind != TAC_DIM_SYMBOL)
            deciders[i] = (uint32_t)tac_max64(tac_decider_of(deciders, size->a),
                                              tac_decider_of(deciders, size->b));
    }
}

tac_status tac_find_nesting(const tac_graph *g, tac_pool *pool, tac_nesting *nesting,
                            tac_error *error)
{
    size_t count = g->node_count;
    uint32_t *arrays = tac_pool_take(pool, 5 * count, sizeof *arrays);
    if (!arrays)
        return out_of_memory(error);
    *nesting = (tac_nesting){.order = arrays, .loops = arrays + count, .ends = arrays + 2 * count};
    finder f = {g, nesting, error, .uses = arrays + 3 * count, .stages = arrays + 4 * count};
    tac_count_uses(g, f.uses);
    for (tac_id id = 1; id < count; id++)
        f.cut_count += f.stages[id] = f.uses[id] && cuts(&g->nodes[id]);
    if (f.cut_count > 0)
        return order_loops(&f, pool);
    for (tac_id id = 1; id < count; id++)
        if (f.uses[id])
            nesting->order[nesting->count++] = id;
    return TAC_OK;
}
