/* Which operators the reader has, and the one message that lists those that a model lacks. */
#include "io/onnx/read/call.h"

#include <stdio.h>

enum { LIST_BYTES = 760, MOST_LISTED = 64, PUNCTUATION = 7, SHORTEST_NAME = 8 };

const onnx_operator *tac_onnx_find_operator(const char *name)
{
    onnx_family (*const families[])(void) = {
        tac_onnx_elementwise,  tac_onnx_shapes,      tac_onnx_sources,   tac_onnx_indexing,
        tac_onnx_windows,      tac_onnx_products,    tac_onnx_norms,     tac_onnx_reductions,
        tac_onnx_quantization, tac_onnx_recurrences, tac_onnx_resizing,  tac_onnx_sampling,
        tac_onnx_signals,      tac_onnx_attention,   tac_onnx_control,   tac_onnx_losses,
        tac_onnx_random,       tac_onnx_sequences,   tac_onnx_packing,   tac_onnx_ort_quantized,
        tac_onnx_ort_weights,  tac_onnx_ort_fusions, tac_onnx_ort_norms, tac_onnx_ort_attention,
        tac_onnx_selection};
    for (size_t i = 0; i < TAC_COUNT(families); i++) {
        onnx_family family = families[i]();
        for (const onnx_operator *row = family.rows; row < family.rows + family.count; row++)
            if (row->name[0] == name[0] && strcmp(row->name, name) == 0)
                return row;
    }
    return NULL;
}

bool tac_onnx_is_settled(const char *name)
{
    static const char *const settled[] = {
        "Abs",     "Add",      "And",  "Ceil", "Constant", "Cos",  "Equal", "Exp", "Floor",
        "Greater", "Identity", "Less", "Log",  "MatMul",   "Mul",  "Neg",   "Not", "Or",
        "Relu",    "Sigmoid",  "Sin",  "Sqrt", "Sub",      "Tanh", "Where", "Xor"};
    for (size_t i = 0; i < TAC_COUNT(settled); i++)
        if (strcmp(name, settled[i]) == 0)
            return true;
    return false;
}

bool tac_onnx_takes_codes(const char *name)
{
    return strcmp(name, "Cast") == 0 || strcmp(name, "DequantizeLinear") == 0 ||
           strcmp(name, ONNX_ORT("DequantizeLinear")) == 0 ||
           strcmp(name, ONNX_ORT("GatherBlockQuantized")) == 0;
}

bool tac_onnx_takes_sequence(const char *name, size_t input)
{
    if (strcmp(name, "Loop") == 0)
        return input >= 2;
    bool reads_one = strncmp(name, "Sequence", strlen("Sequence")) == 0 ||
                     strcmp(name, "ConcatFromSequence") == 0 || strcmp(name, "Identity") == 0;
    return reads_one && input == 0;
}

static bool is_supported(const onnx_document *document, const onnx_node *node)
{
    return tac_names_get(&document->functions, node->op) || tac_onnx_find_operator(node->op);
}

/* The first node of each missing operator. */
typedef struct missing {
    const onnx_node *nodes[MOST_LISTED];
    size_t count;
} missing;

static void collect(const onnx_document *document, const onnx_graph *graph, missing *m)
{
    for (size_t i = 0; i < graph->order_count && m->count < MOST_LISTED; i++) {
        const onnx_node *node = graph->order[i];
        size_t at = 0;
        while (at < m->count && strcmp(m->nodes[at]->op, node->op) != 0)
            at++;
        if (at == m->count && !is_supported(document, node))
            m->nodes[m->count++] = node;
    }
}

/* Node names give way, so that as many operators as possible fit in the message. */
static void report(tac_loader *loader, const missing *m)
{
    int room = LIST_BYTES;
    for (size_t i = 0; i < m->count; i++)
        room -= (int)tac_min64((int64_t)strlen(m->nodes[i]->op), LIST_BYTES) + PUNCTUATION;
    int width = (int)tac_max64(room / tac_max64((int64_t)m->count, 1), SHORTEST_NAME);

    char list[LIST_BYTES + 1];
    size_t used = 0;
    for (size_t i = 0; i < m->count && used < sizeof list; i++)
        used += (size_t)snprintf(list + used, sizeof list - used, "%s%s (\"%.*s\")", i ? ", " : "",
                                 m->nodes[i]->op, width, m->nodes[i]->name);
    /* Their weights are in blocks of the vectors of the machine that saved them, whose width the
     * file does not state. */
    const char *cure = strstr(list, ONNX_ORT("nchwc."))
                           ? " Have ONNX Runtime save the model at ORT_ENABLE_EXTENDED or lower."
                           : "";
    tac_loader_fail(loader, TAC_ERR_UNSUPPORTED,
                    "unsupported operators, each with a node that uses it: %s%s.%s", list,
                    used < sizeof list && m->count < MOST_LISTED ? "" : " and more", cure);
}

bool tac_onnx_supported(onnx_document *document, const onnx_graph *graph)
{
    missing m = {0};
    collect(document, graph, &m);
    if (m.count == 0)
        return !tac_loader_failed(document->loader);
    for (const onnx_graph *other = document->graphs; other; other = other->next)
        collect(document, other, &m);
    report(document->loader, &m);
    return false;
}
