/* Decides whether a body runs on the loop machine, and if so turns its terms into the program. */
#include "opt/plan/machine.h"

#include "graph/ops/operators.h"
#include "opt/rewrite/nodes.h"

/* A step on a few elements takes as long as this many of the machine's instructions. */
enum { STEP_COST = 24, MOST_ELEMENTS = 256 };

static int64_t count_of(const tac_compiler *c, tac_id id)
{
    return tac_fixed_count(tac_value_at(c->g, id));
}

static bool fits_registers(const tac_compiler *c, tac_id id)
{
    const tac_node *node = tac_node_at(c, id);
    return (node->dtype == TAC_F32 || node->dtype == TAC_BOOL) && count_of(c, id) > 0 &&
           count_of(c, id) <= MOST_ELEMENTS && node->shape.rank < TAC_MAX_RANK;
}

static bool can_run(const tac_compiler *c, tac_id id)
{
    tac_node node = *tac_node_at(c, id);
    bool is_part = tac_op_is(node.op, TAC_OF_LOOP), fits = true;
    if (tac_op_is(node.op, TAC_ENTERS_LOOP))
        return fits_registers(c, id);
    for (uint32_t i = is_part; i < node.input_count; i++)
        fits &= !node.inputs[i] || fits_registers(c, node.inputs[i]);
    if (is_part)
        return fits;
    bool known = (tac_op_is_elementwise(node.op) && node.op != TAC_OP_BITCAST) ||
                 (tac_op_is(node.op, TAC_MOVES) && !tac_op_is(node.op, TAC_INDEXES)) ||
                 (node.op == TAC_OP_REDUCE && !node.attrs.reduce.mean && node.dtype == TAC_F32) ||
                 node.op == TAC_OP_MATMUL;
    return known && fits && fits_registers(c, id) && tac_map_sizes(&node, NULL);
}

/* Whether each element depends only on the same one of its operands, or on their only one. */
static bool keeps_to_lanes(const tac_compiler *c, tac_id id)
{
    const tac_node *node = tac_node_at(c, id);
    if (tac_op_is(node->op, TAC_OF_LOOP))
        return true;
    bool keeps = tac_op_is_elementwise(node->op) || node->op == TAC_OP_RESHAPE ||
                 node->op == TAC_OP_BROADCAST;
    for (uint32_t i = 0; keeps && i < node->input_count; i++)
        keeps =
            count_of(c, node->inputs[i]) == 1 || count_of(c, node->inputs[i]) == count_of(c, id);
    return keeps;
}

/* In instructions, as steps; elementwise nodes share one between each two others. */
static int64_t cost_as_steps(const tac_compiler *c, const tac_ids *body)
{
    int64_t cost = STEP_COST;
    for (size_t i = 0; i < body->count; i++) {
        tac_op op = tac_node_at(c, body->items[i])->op;
        if (tac_op_is_elementwise(op))
            cost += 2;
        else if (op == TAC_OP_LOOP_DELAY || !(tac_op_is_view(op) || tac_op_is(op, TAC_OF_LOOP)))
            cost += (int64_t)2 * STEP_COST;
    }
    return cost;
}

/* Each carried value needs a register of its own, that an instruction writes, for its next value.
 */
static void give_updates_registers(tac_compiler *c, tac_scalar_body *body)
{
    bool *taken = tac_scratch(c, body->count, sizeof *taken);
    for (int t = 0, count = body->count; t < count; t++) {
        int next = body->terms[t].next;
        if (next >= 0 && (taken[next] || !body->terms[next].in.opcode)) {
            body->terms[t].next = body->count;
            *TAC_APPEND(c, &c->scratch, body->terms, body->count) =
                (tac_loop_term){{TAC_LOOP_MOVE, .from = {(int16_t)next}}, 1, -1, 0};
        } else if (next >= 0) {
            taken[next] = true;
        }
    }
}

static void count_readers(const tac_scalar_body *body)
{
    tac_loop_term *terms = body->terms;
    for (int p = 0; p < body->ports[TAC_ROLE_JOINED].count; p++)
        terms[body->ports[TAC_ROLE_JOINED].items[p].at].readers++;
    for (int t = 0; t < body->count; t++)
        if (terms[t].next >= 0)
            terms[terms[t].next].readers++;
    for (int t = body->count; t-- > 0;)
        for (int k = 0; terms[t].readers > 0 && k < terms[t].source_count; k++)
            terms[terms[t].in.from[k]].readers++;
}

/* Of two products, the later is likelier to be on the feedback path. */
static void fold_product(tac_loop_term *terms, tac_loop_term *sum)
{
    const int16_t *from = sum->in.from;
    int side = -1;
    for (int k = 0; k < 2; k++)
        if (terms[from[k]].in.opcode == TAC_OP_MUL && terms[from[k]].readers == 1 &&
            (side < 0 || from[k] > from[side]))
            side = k;
    if (side < 0)
        return;
    tac_loop_term *product = &terms[from[side]];
    uint8_t opcode = sum->in.opcode == TAC_OP_ADD ? TAC_LOOP_MULTIPLY_ADD
                     : side == 0                  ? TAC_LOOP_MULTIPLY_SUBTRACT
                                                  : TAC_LOOP_SUBTRACT_PRODUCT;
    sum->in = (tac_loop_instruction){
        opcode, .from = {product->in.from[0], product->in.from[1], from[!side]}};
    sum->source_count = 3;
    product->readers = 0;
}

/* By term, in bytes. */
static const int16_t *lay_out_frame(tac_compiler *c, const tac_scalar_body *body, tac_machine *m)
{
    int16_t *offsets = tac_scratch(c, body->count, sizeof *offsets);
    int *bytes = &m->program.frame_bytes;
    for (int t = 0; t < body->count; t++) {
        const tac_loop_term *term = &body->terms[t];
        offsets[t] = (int16_t)tac_min64(*bytes, TAC_LOOP_MOST_FRAME_BYTES);
        *bytes +=
            term->next < 0 && (!term->in.opcode || tac_term_runs(term)) ? 4 * m->kernel->lanes : 0;
        m->program.length += tac_term_runs(term);
    }
    for (int t = 0; t < body->count; t++)
        if (body->terms[t].next >= 0)
            offsets[t] = (int16_t)(offsets[body->terms[t].next] - *bytes);
    return offsets;
}

static void keep_code(tac_compiler *c, const tac_scalar_body *body, const int16_t *offsets,
                      tac_loop_program *program)
{
    tac_loop_instruction *code = tac_keep_memory(c, program->length + 1, sizeof *code);
    program->code = code;
    int held = 0;
    for (int t = 0; t < body->count; t++)
        held = tac_term_runs(&body->terms[t]) ? offsets[t] - program->frame_bytes : held;
    for (int t = 0; t < body->count; t++) {
        const tac_loop_term *term = &body->terms[t];
        if (!tac_term_runs(term))
            continue;
        *code = term->in;
        for (int k = 0; k < term->source_count; k++) {
            code->from[k] = offsets[term->in.from[k]];
            code->held = code->from[k] == held ? (uint8_t)(k + 1) : code->held;
        }
        held = code++->to = offsets[t];
    }
}

static void keep_ports(tac_compiler *c, const tac_scalar_body *body, const int16_t *offsets,
                       tac_loop_program *program)
{
    tac_loop_port *ports = NULL;
    int count = 0;
    for (int role = 0; role < TAC_ROLES; program->port_starts[++role] = count) {
        for (int p = 0; p < body->ports[role].count; p++) {
            tac_loop_port port = body->ports[role].items[p];
            port.at = offsets[role == TAC_ROLE_CARRIED ? body->terms[port.at].next : port.at];
            *TAC_APPEND(c, &c->program->pool, ports, count) = port;
        }
    }
    program->ports = ports;
    program->line_count = body->line_count;
    program->lines = tac_keep_copy(c, body->lines, body->line_count, sizeof *body->lines);
}

/* Spells the body out, and leaves only the terms that run with readers. */
static bool make_terms(tac_compiler *c, const tac_planned_loop *loop, int lanes,
                       tac_scalar_body *body)
{
    *body = (tac_scalar_body){0};
    if (!tac_scalarise(c, loop, lanes, body))
        return false;
    give_updates_registers(c, body);
    count_readers(body);
    for (tac_loop_term *term = body->terms; term < body->terms + body->count; term++)
        if (tac_term_runs(term) &&
            (term->in.opcode == TAC_OP_ADD || term->in.opcode == TAC_OP_SUB) &&
            !c->options.precise_math)
            fold_product(body->terms, term);
    return true;
}

const tac_machine *tac_choose_machine(tac_compiler *c, const tac_planned_loop *loop)
{
    bool by_lanes = true;
    int64_t widest = 1, joins = 0;
    for (const tac_id *id = loop->body.items; id < loop->body.items + loop->body.count; id++) {
        joins += tac_node_at(c, *id)->op == TAC_OP_LOOP_JOIN;
        if (joins > TAC_MAX_RESULTS || !can_run(c, *id) || !tac_pass_is_on(c, TAC_PASS_FUSION))
            return NULL;
        by_lanes &= keeps_to_lanes(c, *id);
        if (!tac_op_is(tac_node_at(c, *id)->op, TAC_LEAVES_LOOP) &&
            tac_node_at(c, *id)->op != TAC_OP_LOOP_UPDATE)
            widest = tac_max64(widest, count_of(c, *id));
    }
    tac_machine *m = tac_scratch(c, 1, sizeof *m);
    m->kernel = tac_narrowest_kernel(c->kernels.loop, by_lanes ? widest : 1);
    tac_scalar_body body;
    bool is_combs = make_terms(c, loop, 1, &body) && tac_find_combs(c, &body, &m->program);
    if (!is_combs && !make_terms(c, loop, by_lanes ? m->kernel->lanes : 1, &body))
        return NULL;

    const int16_t *offsets = lay_out_frame(c, &body, m);
    int64_t copies = body.ports[TAC_ROLE_EACH].count + body.ports[TAC_ROLE_JOINED].count;
    if (!is_combs && (m->program.frame_bytes > TAC_LOOP_MOST_FRAME_BYTES ||
                      m->program.length + copies / 2 > cost_as_steps(c, &loop->body)))
        return NULL;
    keep_code(c, &body, offsets, &m->program);
    keep_ports(c, &body, offsets, &m->program);
    m->operands = body.operands;
    return m;
}
