#include "graph/known/known.h"

#include "graph/known/dims.h"
#include "graph/ops/add_node.h"

/* Folding is paid for in bytes, or in multiply-adds at WORK_PER_BYTE to the byte. One node may cost
 * a little more than its inputs hold, and the whole graph a little more than its constants do. */
enum { WORK_PER_BYTE = 4, NODE_GROWTH = 8, GRAPH_GROWTH = 32 };
enum { MOST_DIMS = 1024, COST_OF_A_DIM = 256 };
#define NODE_ALLOWANCE ((int64_t)16 << 20)
#define GRAPH_ALLOWANCE ((int64_t)256 << 20)

static int64_t bytes_of(const tac_node *node)
{
    return tac_count_of(&node->shape) * (int64_t)tac_dtype_size(node->dtype);
}

/* Roughly the operations that one element of the result takes. */
static int64_t work_per_element(const tac_graph *g, const tac_node *node)
{
    const tac_shape *second = node->input_count > 1 ? tac_input_shape(g, node, 1) : &node->shape;
    tac_shape window = {.rank = node->shape.rank - 2};
    switch (node->op) {
    case TAC_OP_MATMUL:
        return second->dims[second->rank - 2];
    case TAC_OP_CONV:
        return tac_product_of(second, 1, second->rank);
    case TAC_OP_POOL:
        memcpy(window.dims, node->attrs.window.size, sizeof node->attrs.window.size);
        return tac_count_of(&window);
    case TAC_OP_RECURRENT:
        return second->dims[0];
    case TAC_OP_DFT:
        return node->attrs.dft.length;
    default:
        return 1;
    }
}

static bool charge_budget(tac_graph *g, int64_t cost)
{
    if (g->folding_spent + cost > GRAPH_ALLOWANCE + GRAPH_GROWTH * g->constant_bytes)
        return false;
    g->folding_spent += cost;
    return true;
}

static bool can_afford(tac_graph *g, const tac_node *node)
{
    int64_t input_bytes = 0;
    for (uint32_t i = 0; i < node->input_count; i++)
        input_bytes =
            tac_min64(input_bytes + bytes_of(&g->nodes[node->inputs[i]]), TAC_MAX_ELEMENTS);
    bool picks = tac_op_is(node->op, TAC_PICKS);
    int64_t work =
        tac_size_apply(TAC_DIM_MUL, tac_count_of(&node->shape), work_per_element(g, node));
    int64_t cost =
        tac_max64(tac_max64(bytes_of(node), picks ? 0 : input_bytes), work / WORK_PER_BYTE);
    return cost <= NODE_ALLOWANCE + NODE_GROWTH * input_bytes && charge_budget(g, cost);
}

static void fold_numbers(tac_graph *g, const tac_node *node, tac_known *known)
{
    if (node->op == TAC_OP_RESHAPE) {
        *known = g->known[node->inputs[0]];
        return;
    }
    if (!can_afford(g, node))
        return;
    void *result = tac_graph_take(g, bytes_of(node), 1);
    tac_tensor *operands = tac_graph_scratch(g, node->input_count, sizeof *operands);
    if (result && operands) {
        for (uint32_t i = 0; i < node->input_count; i++) {
            const tac_node *input = &g->nodes[node->inputs[i]];
            operands[i] = tac_packed(g->known[node->inputs[i]].data, input->dtype, input->shape);
        }
        if (tac_evaluate_node(node, operands, result, &g->pool.allocator))
            known->data = result;
        else
            tac_fail(g, TAC_ERR_MEMORY, "out of memory while folding constants");
    }
    tac_release(&g->pool.allocator, operands);
}

typedef bool evaluate_fn(tac_graph *g, const tac_node *node, tac_dim *result);

static void fold_dims(tac_graph *g, const tac_node *node, tac_known *known, evaluate_fn *evaluate)
{
    int64_t count = tac_count_of(&node->shape);
    int64_t most = count;
    for (uint32_t i = 0; i < node->input_count; i++)
        most = tac_max64(most, tac_count_of(tac_input_shape(g, node, i)));
    bool affordable = most <= MOST_DIMS && charge_budget(g, most * COST_OF_A_DIM);
    tac_dim *dims = affordable ? tac_graph_take(g, count, sizeof *dims) : NULL;
    bool done = dims && evaluate(g, node, dims);
    if (!tac_forgive_overflow(g) || !done)
        return;

    for (int64_t i = 0; i < count; i++) {
        if (!tac_dim_is_fixed(dims[i])) {
            known->dims = dims;
            return;
        }
    }
    tac_tensor data = tac_packed(tac_graph_take(g, bytes_of(node), 1), node->dtype, node->shape);
    for (int64_t i = 0; data.data && i < count; i++) {
        tac_element element = {.whole = dims[i]};
        tac_store_element(&data, i,
                          tac_is_float(node->dtype)
                              ? tac_convert_element(element, TAC_I64, node->dtype)
                              : element);
    }
    known->data = data.data;
}

/* For a node none of whose inputs is pending. */
static void fold_node(tac_graph *g, tac_id id)
{
    tac_node node = g->nodes[id];
    tac_known *known = &g->known[id];
    known->pending = false;
    bool all_numbers = tac_map_sizes(&node, NULL);
    for (uint32_t i = 0; i < node.input_count; i++) {
        const tac_known *input = &g->known[node.inputs[i]];
        if (node.inputs[i] && !tac_is_decided(input)) {
            if (tac_rounds(&node))
                fold_dims(g, &node, known, tac_round_as_dims);
            return;
        }
        all_numbers &= !input->dims;
    }
    if (all_numbers)
        fold_numbers(g, &node, known);
    else
        fold_dims(g, &node, known, tac_evaluate_as_dims);
}

/* A pending node, and how many of its inputs the walk has been to. */
typedef struct visit {
    tac_id id;
    uint32_t done;
} visit;

/* Walks depth first with a stack of its own, since chains can be very long. */
static void fold_with_inputs(tac_graph *g, tac_id root)
{
    tac_pool scratch = {.allocator = g->pool.allocator};
    visit few[32], *stack = few;
    size_t depth = 1, capacity = TAC_COUNT(few);
    few[0] = (visit){root, 0};
    while (depth > 0 && tac_ok(g)) {
        visit *top = &stack[depth - 1];
        const tac_node *node = &g->nodes[top->id];
        if (top->done == node->input_count) {
            fold_node(g, top->id);
            depth--;
        } else if (depth == capacity) {
            visit *longer = tac_pool_take(&scratch, capacity *= 2, sizeof *stack);
            if (longer)
                stack = memcpy(longer, stack, depth * sizeof *stack);
            else
                tac_fail(g, TAC_ERR_MEMORY, "out of memory while folding constants");
        } else if (g->known[node->inputs[top->done++]].pending) {
            stack[depth++] = (visit){node->inputs[top->done - 1], 0};
        }
    }
    tac_pool_free(&scratch);
}

static tac_known known_of(tac_value value)
{
    tac_graph *g = value.graph;
    if (!tac_ok(g) || value.id >= g->node_count)
        return (tac_known){0};
    if (g->known[value.id].pending)
        fold_with_inputs(g, value.id);
    return tac_ok(g) ? g->known[value.id] : (tac_known){0};
}

bool tac_known_data(tac_value value, tac_tensor *data)
{
    tac_known known = known_of(value);
    if (known.data && data)
        *data = tac_tensor_wrap(known.data, tac_dtype_of(value), tac_shape_of(value));
    return known.data != NULL;
}

bool tac_known_dims(tac_value value, tac_dim *dims, size_t capacity)
{
    const tac_node *node = tac_node_of(value);
    tac_node fixed = {.op = TAC_OP_INPUT, .shape = node->shape};
    if (tac_is_float(node->dtype) || !tac_map_sizes(&fixed, NULL) ||
        (uint64_t)tac_count_of(&node->shape) > (dims ? capacity : 0))
        return false;
    tac_known known = known_of(value);
    return tac_is_decided(&known) && tac_read_as_dims(value.graph, value.id, dims);
}

tac_value tac_fold(tac_value value)
{
    tac_known known = known_of(value);
    tac_node node = *tac_node_of(value);
    if (!known.data || node.op == TAC_OP_CONSTANT)
        return value;
    node.op = TAC_OP_CONSTANT;
    node.input_count = 0;
    node.attrs.constant = (tac_constant_attrs){known.data, known.borrowed};
    return tac_add_node(value.graph, &node);
}
