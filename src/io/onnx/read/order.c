/* Finds what each name in a graph stands for, and an order in which to build the nodes that its
 * outputs need: the file's own, where that works. The search keeps its own stack, since a chain of
 * nodes can be far deeper than the thread's. */
#include "io/onnx/read/document.h"

#include <string.h>

typedef enum progress { UNSEEN, OPEN, NEEDED, PLACED } progress;

/* A node whose dependencies are being visited: its inputs, then what each branch captures. */
typedef struct visit {
    const onnx_node *node;
    size_t list, at;
} visit;

typedef struct sorter {
    tac_loader *loader;
    onnx_graph *graph;
    progress *states;
    visit *stack;
    tac_names captured;
} sorter;

static void define(sorter *s, const char *name, onnx_definition meaning)
{
    tac_names *definitions = &s->graph->definitions;
    if (!name[0] || tac_loader_failed(s->loader))
        return;
    onnx_definition *old = tac_names_get(definitions, name);
    if (old && meaning.initializer) {
        old->initializer = meaning.initializer; /* Older files list their weights as inputs too. */
        return;
    }
    if (old) {
        tac_loader_fail(s->loader, TAC_ERR_FORMAT, "the value \"%s\" is defined twice.", name);
        return;
    }
    meaning.slot = definitions->count;
    onnx_definition *kept = tac_pool_copy(&s->loader->scratch, &meaning, 1, sizeof meaning);
    if (!kept || !tac_names_set(definitions, &s->loader->scratch, name, kept))
        tac_loader_fail(s->loader, TAC_ERR_MEMORY, "out of memory.");
}

static void define_all(sorter *s)
{
    onnx_graph *graph = s->graph;
    for (size_t i = 0; i < graph->inputs.count; i++)
        define(s, graph->inputs.items[i], (onnx_definition){0});
    for (size_t i = 0; i < graph->initializer_count; i++)
        define(s, graph->initializers[i].name,
               (onnx_definition){.initializer = &graph->initializers[i]});
    for (const onnx_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        for (size_t i = 0; i < node->outputs.count; i++)
            define(s, node->outputs.items[i], (onnx_definition){.producer = node});
}

static void capture(sorter *s, const char *name)
{
    if (!name[0] || tac_names_get(&s->captured, name))
        return;
    tac_pool *pool = &s->loader->scratch;
    onnx_strings *list = &s->graph->captures;
    void *items = tac_pool_grow(pool, (void *)list->items, list->count, sizeof name);
    if (!items || !tac_names_set(&s->captured, pool, name, s)) {
        tac_loader_fail(s->loader, TAC_ERR_MEMORY, "out of memory.");
        return;
    }
    list->items = (const char **)items;
    list->items[list->count++] = name;
}

static const onnx_node *producer_of(sorter *s, const char *name)
{
    const onnx_definition *meaning = tac_names_get(&s->graph->definitions, name);
    if (!meaning)
        capture(s, name);
    return meaning ? meaning->producer : NULL;
}

static const char *next_dependency(visit *v)
{
    for (; v->list <= v->node->attributes.count; v->list++, v->at = 0) {
        const onnx_graph *branch = v->list ? v->node->attributes.items[v->list - 1].graph : NULL;
        const onnx_strings *names = branch ? &branch->captures : &v->node->inputs;
        if ((branch || v->list == 0) && v->at < names->count)
            return names->items[v->at++];
    }
    return NULL;
}

static progress *state_of(sorter *s, const onnx_node *node)
{
    return &s->states[node - s->graph->nodes];
}

/* Brings `root` and all that it depends on to the state `goal`, dependencies first. */
static void search(sorter *s, const onnx_node *root, progress goal)
{
    size_t depth = 0;
    const onnx_node *found = root;
    do {
        if (found && *state_of(s, found) == OPEN) {
            tac_loader_fail(s->loader, TAC_ERR_FORMAT,
                            "%s (node \"%s\") depends on its own result: the graph has a cycle.",
                            found->op, found->name);
        } else if (found && *state_of(s, found) != goal) {
            *state_of(s, found) = OPEN;
            s->stack[depth++] = (visit){.node = found};
        }
        if (depth == 0)
            return;
        const char *name = next_dependency(&s->stack[depth - 1]);
        found = name ? producer_of(s, name) : NULL;
        if (name)
            continue;
        const onnx_node *done = s->stack[--depth].node;
        *state_of(s, done) = goal;
        if (goal == PLACED)
            s->graph->order[s->graph->order_count++] = done;
    } while (!tac_loader_failed(s->loader));
}

static bool measures(const onnx_node *node)
{
    for (size_t i = 0; i < node->attributes.count; i++)
        if (node->attributes.items[i].graph && node->attributes.items[i].graph->measures)
            return true;
    return strcmp(node->op, ONNX_OWN_MEASURE) == 0;
}

bool tac_onnx_order(tac_loader *loader, onnx_graph *graph)
{
    sorter s = {.loader = loader, .graph = graph};
    s.states = tac_loader_take(loader, graph->node_count, sizeof *s.states);
    s.stack = tac_loader_take(loader, graph->node_count, sizeof *s.stack);
    graph->order = (const onnx_node **)tac_loader_take(loader, graph->node_count, sizeof(void *));
    define_all(&s);
    for (size_t i = 0; i < graph->outputs.count && !tac_loader_failed(loader); i++)
        search(&s, producer_of(&s, graph->outputs.items[i]), NEEDED);
    for (size_t i = 0; i < graph->node_count && !tac_loader_failed(loader); i++) {
        if (measures(&graph->nodes[i])) {
            graph->measures = true;
            search(&s, &graph->nodes[i], NEEDED);
        }
    }
    for (size_t i = 0; i < graph->node_count && !tac_loader_failed(loader); i++)
        if (s.states[i] == NEEDED)
            search(&s, &graph->nodes[i], PLACED);
    return !tac_loader_failed(loader);
}
