/* One graph built into another, once or for each item of a batch. */
#include "graph/call_playback.h"
#include "graph/calls/builder.h"
#include "graph/ops/operators.h"
#include "graph/sizes/measured.h"

typedef struct call {
    tac_graph *g;
    const tac_graph *callee;
    const tac_value *inputs;
    tac_dim *sizes;    /* What each of the callee's sizes is in `g`. */
    tac_value *values; /* The same for its nodes. */
    uint32_t *uses;
    tac_value *operands;
    int64_t seeds_taken; /* By `g`, so that no two calls draw the same numbers. */
} call;

static tac_dim size_in_caller(const call *c, tac_dim dim)
{
    return tac_dim_is_fixed(dim) ? dim : c->sizes[tac_size_index(dim)];
}

static void refuse_input(const call *c, size_t index, tac_value given, tac_status status)
{
    const tac_port *port = &c->callee->inputs.items[index];
    const tac_node *wanted = &c->callee->nodes[port->node];
    char text[200];
    tac_refuse(c->g, status, "%s, but the input \"%s\" that it feeds is %s.%s", tac_show(given),
               port->name, tac_describe(c->callee, wanted->dtype, wanted->shape, text, sizeof text),
               status == TAC_ERR_TYPE ? " Convert it with tac_cast." : "");
}

static void bind_symbols(const call *c, size_t index, tac_value given)
{
    const tac_node *wanted = &c->callee->nodes[c->callee->inputs.items[index].node];
    tac_shape shape = tac_shape_of(given);
    if (wanted->dtype != tac_dtype_of(given) || wanted->shape.rank != shape.rank) {
        refuse_input(c, index, given,
                     wanted->dtype != tac_dtype_of(given) ? TAC_ERR_TYPE : TAC_ERR_SHAPE);
        return;
    }
    for (int axis = 0; axis < shape.rank; axis++) {
        tac_dim dim = wanted->shape.dims[axis];
        const tac_size *size = tac_size_of(&c->callee->sizes, dim);
        if (size && size->kind == TAC_DIM_SYMBOL && size_in_caller(c, dim) == TAC_NO_SIZE)
            c->sizes[tac_size_index(dim)] = shape.dims[axis];
    }
}

static void derive_sizes(const call *c)
{
    const tac_sizes *sizes = &c->callee->sizes;
    for (size_t i = 0; i < sizes->count; i++) {
        const tac_size *size = &sizes->items[i];
        tac_dim a = size_in_caller(c, size->a), b = size_in_caller(c, size->b);
        if (a == TAC_NO_SIZE || b == TAC_NO_SIZE)
            continue;
        if (size->measure)
            c->sizes[i] = tac_new_measured_size(c->g, a, b);
        else if (size->kind != TAC_DIM_SYMBOL)
            c->sizes[i] = tac_dim_apply(c->g, size->kind, a, b);
    }
}

static void carry_checks(const call *c)
{
    for (size_t i = 0; i < c->callee->sizes.check_count && tac_ok(c->g); i++) {
        tac_size_check check = c->callee->sizes.checks[i];
        check.slack = size_in_caller(c, check.slack);
        if (check.slack != TAC_NO_SIZE)
            tac_carry_check(c->g, check);
    }
}

static bool map_node(const call *c, tac_id id, tac_node *node)
{
    *node = c->callee->nodes[id];
    if (!tac_map_sizes(node, c->sizes))
        tac_refuse(c->g, TAC_ERR_SHAPE, "the callee uses a flexible size that no input gives.");
    return tac_ok(c->g);
}

static void feed_input(const call *c, size_t index, tac_value given)
{
    tac_id id = c->callee->inputs.items[index].node;
    tac_node wanted;
    if (!map_node(c, id, &wanted))
        return;
    for (int axis = 0; axis < wanted.shape.rank; axis++)
        if (!tac_require_equal(c->g, tac_dim_of(given, axis), wanted.shape.dims[axis],
                               "a value must fit the input that it feeds"))
            refuse_input(c, index, given, TAC_ERR_SHAPE);
    c->values[id] = tac_reshape(given, wanted.shape);
}

static tac_value copy_node(const call *c, tac_id id)
{
    tac_node node;
    if (!map_node(c, id, &node))
        return TAC_NONE;
    node.name = tac_graph_string(c->g, node.name);
    if (node.op == TAC_OP_CONSTANT) {
        const char *label = c->g->label;
        c->g->label = node.name ? node.name : label;
        tac_tensor data = tac_tensor_wrap(node.attrs.constant.data, node.dtype, node.shape);
        tac_value constant = node.attrs.constant.borrowed ? tac_constant_borrowed(c->g, data)
                                                          : tac_constant(c->g, data);
        c->g->label = label;
        return constant;
    }
    if (node.op == TAC_OP_RANDOM && node.input_count == 0) {
        if (tac_is_automatic_seed(node.attrs.random.seed))
            node.attrs.random.seed += c->seeds_taken;
        return tac_draw(c->g, node, c->inputs, c->callee->inputs.count);
    }
    for (uint32_t i = 0; i < node.input_count; i++)
        c->operands[i] = c->values[node.inputs[i]];
    return tac_emit(c->g, node, c->operands, node.input_count);
}

static void copy_body(const call *c)
{
    const tac_graph *callee = c->callee;
    tac_count_uses(callee, c->uses);
    for (tac_id id = 1; id < callee->node_count && tac_ok(c->g); id++)
        if (c->uses[id] && callee->nodes[id].op != TAC_OP_INPUT)
            c->values[id] = copy_node(c, id);

    for (size_t i = 0; i < callee->states.count; i++) {
        const tac_port *port = &callee->states.items[i];
        tac_append_port(c->g, &c->g->states,
                        (tac_port){tac_graph_string(c->g, port->name), c->values[port->node].id,
                                   c->values[port->initial].id, .next = c->values[port->next].id});
    }
}

static void build(const call *c, tac_value *outputs)
{
    const tac_value *inputs = c->inputs;
    const tac_graph *callee = c->callee;
    for (size_t i = 0; i < callee->sizes.count; i++)
        c->sizes[i] = TAC_NO_SIZE;
    for (size_t i = 0; i < callee->inputs.count && tac_check_optional(c->g, inputs[i]); i++)
        bind_symbols(c, i, inputs[i]);
    derive_sizes(c);
    for (size_t i = 0; i < callee->inputs.count; i++)
        feed_input(c, i, inputs[i]);
    carry_checks(c);
    copy_body(c);
    for (size_t i = 0; i < callee->outputs.count && tac_ok(c->g); i++)
        outputs[i] = c->values[callee->outputs.items[i].node];
    if (tac_ok(c->g))
        tac_inherit_playback(c->g, callee, inputs, outputs);
}

static void build_once(tac_graph *g, const tac_graph *callee, const tac_value *inputs,
                       tac_value *outputs)
{
    size_t most_operands = 0;
    for (tac_id id = 1; id < callee->node_count; id++)
        if (callee->nodes[id].input_count > most_operands)
            most_operands = callee->nodes[id].input_count;
    call c = {.g = g,
              .callee = callee,
              .inputs = inputs,
              .seeds_taken = g->automatic_seeds,
              .sizes = tac_graph_take(g, callee->sizes.count, sizeof *c.sizes),
              .values = tac_graph_take(g, callee->node_count, sizeof *c.values),
              .uses = tac_graph_take(g, callee->node_count, sizeof *c.uses),
              .operands = tac_graph_take(g, most_operands, sizeof *c.operands)};
    if (tac_ok(g))
        build(&c, outputs);
}

static void build_for_each(tac_graph *g, const tac_graph *callee, const tac_value *inputs,
                           tac_value *outputs)
{
    size_t count = callee->inputs.count;
    if (count == 0 || callee->states.count > 0)
        tac_refuse(g, TAC_ERR_ARGUMENT, "the callee must have an input, and no states.");
    tac_value *items = tac_graph_take(g, count, sizeof *items);
    tac_dim turns = 1;
    for (size_t i = 0; i < count && turns == 1 && tac_check_optional(g, inputs[i]); i++)
        turns = tac_check_rank(inputs[i], 1, TAC_MAX_RANK) ? tac_dim_of(inputs[i], 0) : 1;
    tac_loop loop = tac_loop_begin(g, turns);
    for (size_t i = 0; i < count && tac_ok(g); i++) {
        items[i] = tac_dim_of(inputs[i], 0) == 1 ? inputs[i] : tac_loop_each(loop, inputs[i], 0);
        if (tac_shape_of(items[i]).rank > callee->nodes[callee->inputs.items[i].node].shape.rank)
            items[i] = tac_squeeze(items[i], TAC_AXES(0));
    }
    if (tac_ok(g))
        build_once(g, callee, items, outputs);
    for (size_t i = 0; i < callee->outputs.count && tac_ok(g); i++) {
        bool has_batch = tac_shape_of(outputs[i]).rank > 0 && tac_dim_of(outputs[i], 0) == 1;
        outputs[i] =
            tac_loop_join(loop, has_batch ? outputs[i] : tac_unsqueeze(outputs[i], TAC_AXES(0)), 0);
    }
}

typedef void build_fn(tac_graph *g, const tac_graph *callee, const tac_value *inputs,
                      tac_value *outputs);

/* Closes the public call that is open. */
static tac_status call_by(build_fn *builder, tac_graph *g, const tac_graph *callee,
                          const tac_value *inputs, size_t input_count, tac_value *outputs,
                          size_t output_count)
{
    tac_error error;
    if (tac_graph_error(callee, &error) != TAC_OK)
        tac_refuse(g, error.status, "%s", error.message);
    else if (callee == g)
        tac_refuse(g, TAC_ERR_ARGUMENT, "a graph cannot call itself.");
    else if ((input_count && !inputs) || (output_count && !outputs))
        tac_refuse(g, TAC_ERR_ARGUMENT, "the inputs or the outputs are NULL.");
    else if (input_count != callee->inputs.count || output_count != callee->outputs.count)
        tac_refuse(g, TAC_ERR_ARGUMENT,
                   "given %zu inputs and room for %zu outputs, but the callee has %zu and %zu.",
                   input_count, output_count, callee->inputs.count, callee->outputs.count);
    else if (tac_ok(g))
        builder(g, callee, inputs, outputs);

    for (size_t i = 0; outputs && i < output_count && !tac_ok(g); i++)
        outputs[i] = tac_value_at(g, 0);
    tac_leave(g, TAC_NONE);
    return tac_graph_error(g, NULL);
}

tac_status tac_call(tac_graph *g, const tac_graph *callee, const tac_value *inputs,
                    size_t input_count, tac_value *outputs, size_t output_count)
{
    tac_enter_graph(g, "call");
    return call_by(build_once, g, callee, inputs, input_count, outputs, output_count);
}

tac_status tac_call_each(tac_graph *g, const tac_graph *callee, const tac_value *inputs,
                         size_t input_count, tac_value *outputs, size_t output_count)
{
    tac_enter_graph(g, "call_each");
    return call_by(build_for_each, g, callee, inputs, input_count, outputs, output_count);
}
