/* The memory of a loop's parts. What a loop resumes is state, and the rest is in the arena. */
#include "kernels/loop/line.h"
#include "opt/plan/moves.h"
#include "opt/plan/views.h"

static uint32_t add_buffer(tac_compiler *c, tac_id id, tac_dim bytes)
{
    const tac_node *node = tac_node_at(c, id);
    return tac_add_base(c, (tac_base){.kind = TAC_BASE_ARENA,
                                      .bytes = bytes,
                                      .name = node->name ? node->name : tac_op_name(node->op),
                                      .node = id});
}

static bool resumes(const tac_compiler *c, const tac_planned_loop *loop)
{
    return tac_node_at(c, loop->node)->attrs.loop.resumes;
}

/* As steps, an update goes into a second block, so that all of a turn sees the same value. */
static void declare_carry(tac_compiler *c, tac_planned_loop *loop, tac_id id, bool is_swapped)
{
    const tac_node *node = tac_node_at(c, id);
    tac_facts *facts = &c->facts[id];
    facts->next = facts->view = tac_packed_view(c->g, 0, node->dtype, &node->shape, NULL);
    if (resumes(c, loop)) {
        tac_declare_carried_state(c, id, node->inputs[1], is_swapped ? loop : NULL);
        return;
    }
    tac_dim bytes = tac_dim_mul(c->g, tac_element_count(c->g, &node->shape), facts->view.item);
    uint32_t current = facts->view.base = add_buffer(c, id, bytes);
    if (!is_swapped)
        return;
    uint32_t next = facts->next.base = add_buffer(c, id, bytes);
    c->program->bases[current].partner = next;
    c->program->bases[next].partner = current;
    *TAC_APPEND(c, &c->program->pool, loop->kept.swaps, loop->kept.swap_count) =
        (tac_swap){current, next, TAC_NO_STATE};
}

/* As one long vector. */
static void declare_lines(tac_compiler *c, const tac_planned_loop *loop, tac_id id)
{
    const tac_node *node = tac_node_at(c, id);
    tac_dim floats = tac_dim_mul(c->g, tac_element_count(c->g, &node->shape),
                                 tac_line_floats(node->attrs.longest));
    c->facts[id].next = resumes(c, loop)
                            ? tac_add_kernel_state(c, TAC_F32, TAC_SHAPE(floats))
                            : tac_packed_view(c->g, add_buffer(c, id, tac_dim_mul(c->g, floats, 4)),
                                              TAC_F32, &TAC_SHAPE(floats), NULL);
}

static void declare_parts(tac_compiler *c, tac_planned_loop *loop)
{
    /* Backwards, so that a carried value is declared by its update if it has one. */
    for (size_t i = loop->body.count; i-- > 0;) {
        tac_id id = loop->body.items[i];
        const tac_node *node = tac_node_at(c, id);
        if (&c->loops[c->facts[id].loop] != loop || c->facts[id].placed)
            continue;
        if (node->op == TAC_OP_LOOP_UPDATE) {
            declare_carry(c, loop, node->inputs[1], !loop->machine);
            c->facts[node->inputs[1]].placed = true;
            c->facts[id].next = c->facts[node->inputs[1]].next;
        } else if (node->op == TAC_OP_LOOP_CARRY) {
            declare_carry(c, loop, id, false);
        } else if (node->op == TAC_OP_LOOP_DELAY) {
            declare_lines(c, loop, id);
        }
        c->facts[id].placed = tac_op_is(node->op, TAC_NO_STEP);
    }
}

void tac_declare_loops(tac_compiler *c)
{
    for (size_t i = 1; i < c->loop_count; i++)
        declare_parts(c, &c->loops[i]);
    for (tac_id id = 1; id < c->g->node_count; id++)
        if (tac_node_at(c, id)->op == TAC_OP_LOOP_LAST)
            c->facts[id].view = tac_view_of(c, tac_node_at(c, id)->inputs[1]);
}

tac_view tac_add_cursor(tac_compiler *c, tac_id part, tac_view whole)
{
    uint32_t index = c->facts[part].loop;
    tac_program_loop *loop = &c->loops[index].kept;
    /* What is assembled is found by sizes, so its cursor only keeps it alive for all the turns. */
    bool moves = tac_node_at(c, part)->op != TAC_OP_LOOP_ASSEMBLE;
    tac_view turn = moves ? tac_first_row(whole) : whole;
    turn.base =
        tac_add_base(c, (tac_base){.kind = TAC_BASE_CURSOR, .over = whole.base, .loop = index});
    *TAC_APPEND(c, &c->program->pool, loop->cursors, loop->cursor_count) = (tac_cursor){
        turn.base, whole.base, moves ? tac_dim_mul(c->g, whole.strides[0], whole.item) : 0};
    return turn;
}
