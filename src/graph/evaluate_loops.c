/* The reference for the parts of a loop. Each keeps its memory from turn to turn: an update's is
 * the next value, and a delay's is its result and then every value that it has been given. */
#include "graph/evaluator.h"

#include <math.h>

static const tac_tensor *operand_of(const tac_evaluator *e, tac_id id, int index)
{
    return &e->values[e->g->nodes[id].inputs[index]];
}

bool tac_start_loop_part(const tac_evaluator *e, tac_id id, const tac_node *node, int64_t turns)
{
    const tac_tensor *operand = operand_of(e, id, 1);
    if (node->op == TAC_OP_LOOP_UPDATE)
        return tac_allocate_value(e, id, operand->dtype, operand->shape);
    if (node->op == TAC_OP_LOOP_DELAY) {
        int64_t count = tac_size_apply(TAC_DIM_MUL, tac_count_of(&node->shape), turns + 1);
        bool allocated = tac_allocate_value(e, id, TAC_F32, TAC_SHAPE(count));
        e->values[id] = tac_packed(e->owned[id], TAC_F32, node->shape);
        return allocated;
    }
    if (!tac_allocate_value(e, id, node->dtype, node->shape))
        return false;
    if (node->op == TAC_OP_LOOP_CARRY || node->op == TAC_OP_LOOP_LAST)
        tac_copy_tensor(&e->values[id], operand);
    return true;
}

static void copy_row(const tac_tensor *to, int64_t to_row, const tac_tensor *from, int64_t from_row,
                     int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        tac_copy_element(to, to_row * count + i, from, from_row * count + i);
}

static void delay(const tac_evaluator *e, tac_id id, int64_t turn)
{
    int64_t count = tac_count_of(&e->values[id].shape);
    float *result = e->values[id].data, *past = result + count;
    copy_row(&e->values[id], turn + 1, operand_of(e, id, 1), 0, count);
    for (int64_t i = 0; i < count; i++) {
        double back = tac_load_real(operand_of(e, id, 2), i);
        back = fmin(fmax(back, 0), (double)e->g->nodes[id].attrs.longest);
        int64_t newer = turn - (int64_t)back;
        double share = back - floor(back), near = newer >= 0 ? past[newer * count + i] : 0,
               far = newer > 0 ? past[(newer - 1) * count + i] : 0;
        result[i] = (float)(share > 0 ? near + share * (far - near) : near);
    }
}

void tac_run_loop_part(const tac_evaluator *e, tac_id id, int64_t turn)
{
    const tac_tensor *value = &e->values[id], *operand = operand_of(e, id, 1);
    switch (e->g->nodes[id].op) {
    case TAC_OP_LOOP_EACH:
        copy_row(value, 0, operand, turn, tac_count_of(&value->shape));
        break;
    case TAC_OP_LOOP_JOIN:
        copy_row(value, turn, operand, 0, tac_count_of(&operand->shape));
        break;
    case TAC_OP_LOOP_UPDATE:
        tac_copy_tensor(value, operand_of(e, id, 2));
        break;
    case TAC_OP_LOOP_DELAY:
        delay(e, id, turn);
        break;
    default:
        break;
    }
}

void tac_end_turn(const tac_evaluator *e, tac_id id)
{
    if (e->g->nodes[id].op == TAC_OP_LOOP_UPDATE)
        tac_copy_tensor(operand_of(e, id, 1), &e->values[id]);
    else if (e->g->nodes[id].op == TAC_OP_LOOP_LAST)
        tac_copy_tensor(&e->values[id], operand_of(e, id, 1));
}
