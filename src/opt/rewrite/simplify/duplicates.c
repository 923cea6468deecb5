/* Merges nodes that compute the same thing. Inputs and states are never the same. */
#include "opt/rewrite/simplify/rules.h"

/* An open hash table of the nodes seen so far, never more than half full. */
typedef struct table {
    tac_id *slots;
    size_t mask;
} table;

typedef struct bytes {
    const void *data;
    size_t size;
} bytes;

/* What tells apart two nodes of one operator, type, shape and inputs. */
static bytes details_of(const tac_node *node)
{
    if (node->op != TAC_OP_CONSTANT)
        return (bytes){&node->attrs, sizeof node->attrs};
    size_t size =
        (size_t)tac_fixed_product(&node->shape, 0, node->shape.rank) * tac_dtype_size(node->dtype);
    return (bytes){node->attrs.constant.data, size};
}

static bytes inputs_of(const tac_node *node)
{
    return (bytes){node->inputs, node->input_count * sizeof(tac_id)};
}

static uint64_t mix(uint64_t hash, bytes more)
{
    for (size_t at = 0; at < more.size; at += sizeof hash) {
        uint64_t word = 0;
        if (more.size - at >= sizeof word)
            memcpy(&word, (const char *)more.data + at, sizeof word);
        else
            memcpy(&word, (const char *)more.data + at, more.size - at);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    return hash;
}

static uint64_t hash_of(const tac_node *node)
{
    bytes sizes = {node->shape.dims, (size_t)node->shape.rank * sizeof(tac_dim)};
    uint64_t kind = (uint64_t)node->op << 48 | (uint64_t)node->dtype << 40;
    return mix(mix(mix(kind, sizes), inputs_of(node)), details_of(node));
}

static bool same_bytes(bytes a, bytes b)
{
    return a.size == b.size &&
           (a.size == 0 || a.data == b.data || memcmp(a.data, b.data, a.size) == 0);
}

static bool same_node(const tac_node *a, const tac_node *b)
{
    return a->op == b->op && a->dtype == b->dtype && tac_same_shape(&a->shape, &b->shape) &&
           same_bytes(inputs_of(a), inputs_of(b)) && same_bytes(details_of(a), details_of(b));
}

/* A stream's own operators depend on the block too, but that is the same for both nodes. */
static bool is_repeatable(tac_op op)
{
    return op == TAC_OP_CONSTANT || tac_op_is(op, TAC_PURE) || tac_op_is(op, TAC_REMEMBERS) ||
           (tac_op_is(op, TAC_OF_LOOP) && op != TAC_OP_LOOP_CARRY);
}

static tac_value first_of_its_kind(tac_rewriter *rewriter, tac_value value, void *user)
{
    (void)rewriter;
    const table *seen = user;
    const tac_node *node = tac_node_of(value);
    if (!is_repeatable(node->op))
        return value;
    size_t slot = (size_t)hash_of(node) & seen->mask;
    while (seen->slots[slot] && !same_node(node, &value.graph->nodes[seen->slots[slot]]))
        slot = (slot + 1) & seen->mask;
    if (!seen->slots[slot])
        seen->slots[slot] = value.id;
    return tac_value_at(value.graph, seen->slots[slot]);
}

size_t tac_merge_duplicates(tac_graph *g)
{
    size_t capacity = 2;
    while (capacity < 2 * (size_t)g->node_count)
        capacity *= 2;
    table seen = {tac_graph_take(g, capacity, sizeof(tac_id)), capacity - 1};
    return seen.slots ? tac_rewrite(g, first_of_its_kind, &seen) : 0;
}
