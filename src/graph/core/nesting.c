#include "graph/core/nesting.h"

#include <inttypes.h>
#include <stdlib.h>

/* A node of one body, or a loop in it. */
typedef struct item {
    tac_id loop;
    uint32_t stage; /* Even for a node and odd for a loop, so that no loop cuts fusion short. */
    tac_id id;
} item;

typedef struct finder {
    const tac_graph *g;
    tac_nesting *nesting;
    tac_error *error;
    uint32_t *uses, *stages; /* By node. */
    uint32_t loop_count;
    item *items;      /* Sorted, so those of a body lie together... */
    uint32_t *firsts; /* ...from here, by the loop's own node. */
    uint32_t item_count;
    bool changed;
} finder;

static tac_status refuse(const finder *f, tac_id id, tac_status status, const char *reason)
{
    return tac_error_set(f->error, status, "%s (node %" PRIu32 "): %s",
                         tac_op_name(f->g->nodes[id].op), id, reason);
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
    if (node->op == TAC_OP_LOOP) {
        for (int depth = 0; id && depth < TAC_DEEPEST_LOOP; depth++)
            id = f->nesting->loops[id];
        return id == 0;
    }
    tac_id innermost = 0;
    for (uint32_t i = 0; i < node->input_count; i++) {
        tac_id loop = tac_varies_with(f->g, f->nesting, node->inputs[i]);
        if (!(loop > innermost ? nest(f, loop, innermost) : nest(f, innermost, loop)))
            return false;
        innermost = loop > innermost ? loop : innermost;
    }
    f->nesting->loops[id] = innermost;
    return true;
}

static tac_status check_part(const finder *f, tac_id id)
{
    const tac_node *node = &f->g->nodes[id];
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
    uint32_t stage = f->stages[made_by] + (made_by != operand);
    stage |= f->g->nodes[reader].op == TAC_OP_LOOP;
    if (stage > f->stages[reader]) {
        f->stages[reader] = stage;
        f->changed |= f->g->nodes[reader].op == TAC_OP_LOOP;
    }
    return reader;
}

static tac_status find_stages(finder *f)
{
    do {
        f->changed = false;
        for (tac_id id = 1; id < f->g->node_count; id++) {
            const tac_node *node = &f->g->nodes[id];
            for (uint32_t i = 0; f->uses[id] && i < node->input_count; i++) {
                tac_id waiting = node->inputs[i] ? wait_for(f, id, node->inputs[i]) : id;
                if (f->stages[waiting] > 2 * f->loop_count)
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
    if (!f->items || !f->firsts)
        return tac_error_set(f->error, TAC_ERR_MEMORY, "out of memory while ordering the graph");
    tac_status status = find_loops(f);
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

tac_status tac_find_nesting(const tac_graph *g, tac_pool *pool, tac_nesting *nesting,
                            tac_error *error)
{
    size_t count = g->node_count;
    uint32_t *arrays = tac_pool_take(pool, 5 * count, sizeof *arrays);
    if (!arrays)
        return tac_error_set(error, TAC_ERR_MEMORY, "out of memory while ordering the graph");
    *nesting = (tac_nesting){.order = arrays, .loops = arrays + count, .ends = arrays + 2 * count};
    finder f = {g, nesting, error, .uses = arrays + 3 * count, .stages = arrays + 4 * count};
    tac_count_uses(g, f.uses);
    for (tac_id id = 1; id < count; id++)
        f.loop_count += f.stages[id] = f.uses[id] && g->nodes[id].op == TAC_OP_LOOP;
    if (f.loop_count > 0)
        return order_loops(&f, pool);
    for (tac_id id = 1; id < count; id++)
        if (f.uses[id])
            nesting->order[nesting->count++] = id;
    return TAC_OK;
}
