/* Spells a small body out element by element. Each value becomes a tensor of register numbers, so
 * the reference itself works out what any rearrangement does, and that then costs nothing. */
#include "graph/ops/operators.h"
#include "opt/plan/machine.h"
#include "opt/rewrite/nodes.h"

typedef struct speller {
    tac_compiler *c;
    tac_scalar_body *body;
    int lanes;
    bool overflowed;
} speller;

static int32_t add_term(speller *s, tac_loop_instruction in, int source_count)
{
    tac_scalar_body *body = s->body;
    s->overflowed |= body->count == TAC_MOST_TERMS;
    if (s->overflowed)
        return 0;
    *TAC_APPEND(s->c, &s->c->scratch, body->terms, body->count) =
        (tac_loop_term){.in = in, .source_count = source_count, .next = -1};
    return body->count - 1;
}

static int32_t compute(speller *s, int opcode, int32_t a, int32_t b)
{
    return add_term(
        s, (tac_loop_instruction){(uint8_t)opcode, .lanes = 1, .from = {(int16_t)a, (int16_t)b}},
        2);
}

static int64_t count_of(const speller *s, tac_id id)
{
    return tac_count_of(&tac_node_at(s->c, id)->shape);
}

static int32_t *new_registers(const speller *s, tac_id id)
{
    return s->c->facts[id].registers = tac_scratch(s->c, count_of(s, id), sizeof(int32_t));
}

static uint16_t add_operand(const speller *s, tac_id id)
{
    tac_push_id(s->c, &s->body->operands, id);
    return (uint16_t)(s->body->operands.count - 1);
}

static void add_ports(const speller *s, tac_port_role role, uint16_t operand, tac_id value)
{
    tac_loop_ports *ports = &s->body->ports[role];
    for (int64_t i = 0; i < count_of(s, value); i++)
        *TAC_APPEND(s->c, &s->c->scratch, ports->items, ports->count) =
            (tac_loop_port){operand, (uint16_t)i, (int16_t)s->c->facts[value].registers[i],
                            (uint8_t)(i % s->lanes)};
}

static void bring_in(speller *s, tac_id id, tac_port_role role)
{
    int32_t *registers = new_registers(s, id);
    for (int64_t i = 0; i < count_of(s, id); i++) {
        registers[i] = i % s->lanes ? registers[i - 1] : add_term(s, (tac_loop_instruction){0}, 0);
        if (role == TAC_ROLE_CARRIED && !s->overflowed)
            s->body->terms[registers[i]].next = registers[i];
    }
    add_ports(s, role, add_operand(s, id), id);
}

static tac_tensor registers_of(speller *s, tac_id id)
{
    if (!s->c->facts[id].registers)
        bring_in(s, id, TAC_ROLE_FIXED);
    return tac_packed(s->c->facts[id].registers, TAC_I32, tac_node_at(s->c, id)->shape);
}

static int32_t register_at(const tac_tensor *registers, const int64_t *index)
{
    return ((const int32_t *)registers->data)[tac_offset_of(registers, index)];
}

static tac_loop_instruction instruction_for(const speller *s, const tac_node *node)
{
    if (node->op == TAC_OP_LOOP_DELAY)
        return (tac_loop_instruction){.opcode = TAC_LOOP_DELAY};
    bool inline_ = tac_op_is(node->op, TAC_NATIVE) ||
                   (tac_op_is(node->op, TAC_APPROXIMATED) && !s->c->options.precise_math);
    return (tac_loop_instruction){inline_ ? (uint8_t)node->op : TAC_LOOP_PRECISE,
                                  .detail = (uint16_t)node->op};
}

static void spell_elementwise(speller *s, tac_id id, const tac_node *node)
{
    bool delays = node->op == TAC_OP_LOOP_DELAY;
    int count = (int)node->input_count - delays;
    tac_tensor sources[3];
    for (int k = 0; k < count; k++) {
        sources[k] = registers_of(s, node->inputs[k + delays]);
        sources[k] = tac_broadcast_tensor(&sources[k], &node->shape);
    }
    uint16_t lines = delays ? add_operand(s, id) : 0;
    tac_loop_instruction in = instruction_for(s, node);
    int32_t *registers = new_registers(s, id);
    int64_t index[TAC_MAX_RANK] = {0};
    for (int64_t i = 0; i < count_of(s, id); i++, tac_next_index(&node->shape, index)) {
        if (i % s->lanes) {
            registers[i] = registers[i - 1];
            continue;
        }
        for (int k = 0; k < count; k++)
            in.from[k] = (int16_t)register_at(&sources[k], index);
        in.lanes = (uint8_t)tac_min64(count_of(s, id) - i, s->lanes);
        if (delays) {
            in.detail = (uint16_t)s->body->line_count;
            *TAC_APPEND(s->c, &s->c->scratch, s->body->lines, s->body->line_count) =
                (tac_loop_lines){lines, (uint16_t)i, (int32_t)node->attrs.longest};
        }
        registers[i] = add_term(s, in, count);
    }
}

static void spell_move(speller *s, tac_id id, tac_node node)
{
    tac_tensor *sources = tac_scratch(s->c, node.input_count, sizeof *sources);
    for (uint32_t i = 0; i < node.input_count; i++)
        if (node.inputs[i])
            sources[i] = registers_of(s, node.inputs[i]);
    node.dtype = TAC_I32;
    if (!tac_evaluate_node(&node, sources, new_registers(s, id), &s->c->scratch.allocator))
        tac_give_up(s->c, TAC_ERR_MEMORY, "out of memory while compiling");
}

/* Takes each element of the shape into the total that `totals` has for it, which starts as -1. */
static void accumulate(speller *s, const tac_tensor *totals, tac_op combine, const tac_tensor *x,
                       const tac_tensor *factor)
{
    int64_t index[TAC_MAX_RANK] = {0};
    do {
        int32_t *total = (int32_t *)totals->data + tac_offset_of(totals, index);
        int32_t term = register_at(x, index);
        term = factor ? compute(s, TAC_OP_MUL, term, register_at(factor, index)) : term;
        *total = *total < 0 ? term : compute(s, (int)combine, *total, term);
    } while (tac_next_index(&x->shape, index) && !s->overflowed);
}

static tac_tensor new_totals(const speller *s, tac_id id)
{
    void *totals = memset(new_registers(s, id), -1, (size_t)count_of(s, id) * sizeof(int32_t));
    return tac_packed(totals, TAC_I32, tac_node_at(s->c, id)->shape);
}

static void spell_reduce(speller *s, tac_id id, const tac_node *node)
{
    tac_tensor x = registers_of(s, node->inputs[0]), totals = new_totals(s, id);
    totals = tac_broadcast_tensor(&totals, &x.shape);
    accumulate(s, &totals, node->attrs.reduce.combine, &x, NULL);
}

/* A packed tensor with an axis of size 1 put in, so many from the back. */
static tac_tensor with_axis(tac_tensor x, int from_back)
{
    tac_dim *at = x.shape.dims + x.shape.rank++ - from_back;
    memmove(at + 1, at, (size_t)from_back * sizeof *at);
    *at = 1;
    return tac_packed(x.data, x.dtype, x.shape);
}

/* The products are [..., m, k, n]. */
static void spell_matmul(speller *s, tac_id id, const tac_node *node)
{
    tac_tensor all[] = {with_axis(registers_of(s, node->inputs[0]), 0),
                        with_axis(registers_of(s, node->inputs[1]), 2),
                        with_axis(new_totals(s, id), 1)};
    tac_shape products = all[2].shape;
    products.dims[products.rank - 2] = all[1].shape.dims[all[1].shape.rank - 2];
    for (size_t i = 0; i < TAC_COUNT(all); i++)
        all[i] = tac_broadcast_tensor(&all[i], &products);
    accumulate(s, &all[2], TAC_OP_ADD, &all[0], &all[1]);
}

static void spell_update(speller *s, const tac_node *node)
{
    const int32_t *carried = s->c->facts[node->inputs[1]].registers,
                  *next = registers_of(s, node->inputs[2]).data;
    for (int64_t i = 0; i < count_of(s, node->inputs[1]) && !s->overflowed; i++)
        s->body->terms[carried[i]].next = next[i];
}

static void spell_node(speller *s, tac_id id)
{
    const tac_node *node = tac_node_at(s->c, id);
    if (tac_op_is(node->op, TAC_ENTERS_LOOP))
        bring_in(s, id, node->op == TAC_OP_LOOP_EACH ? TAC_ROLE_EACH : TAC_ROLE_CARRIED);
    else if (node->op == TAC_OP_LOOP_UPDATE)
        spell_update(s, node);
    else if (node->op == TAC_OP_CAST && node->dtype == TAC_F32)
        s->c->facts[id].registers = registers_of(s, node->inputs[0]).data;
    else if (node->op == TAC_OP_REDUCE)
        spell_reduce(s, id, node);
    else if (node->op == TAC_OP_MATMUL)
        spell_matmul(s, id, node);
    else if (tac_op_is(node->op, TAC_MOVES))
        spell_move(s, id, *node);
    else if (!tac_op_is(node->op, TAC_LEAVES_LOOP))
        spell_elementwise(s, id, node);
}

bool tac_scalarise(tac_compiler *c, const tac_planned_loop *loop, int lanes, tac_scalar_body *body)
{
    speller s = {c, body, lanes, false};
    const tac_id *first = loop->body.items, *end = first + loop->body.count;
    for (const tac_id *id = first; id < end; id++)
        if (tac_node_at(c, *id)->op == TAC_OP_LOOP_JOIN)
            add_operand(&s, *id);
    size_t join_count = body->operands.count;
    for (const tac_id *id = first; id < end && !s.overflowed; id++)
        spell_node(&s, *id);
    for (uint16_t join = 0; join < join_count && !s.overflowed; join++) {
        tac_id value = tac_node_at(c, body->operands.items[join])->inputs[1];
        registers_of(&s, value);
        add_ports(&s, TAC_ROLE_JOINED, join, value);
    }
    /* Another loop may read the same values from outside. */
    for (size_t i = 0; i < body->operands.count; i++)
        c->facts[body->operands.items[i]].registers = NULL;
    return !s.overflowed;
}
