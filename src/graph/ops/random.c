/* Random numbers. */
#include "graph/ops/operators.h"

#include <math.h>

void tac_infer_random(tac_graph *g, tac_node *node)
{
    int64_t seed = node->attrs.random.seed;
    node->dtype = TAC_F32;
    if (tac_is_automatic_seed(seed))
        g->automatic_seeds = tac_max64(g->automatic_seeds, seed - TAC_FIRST_AUTOMATIC_SEED + 1);
}

void tac_evaluate_random(tac_evaluation *e)
{
    const tac_random_attrs *random = &e->node->attrs.random;
    uint64_t moved = e->node->input_count ? tac_load_element(e->in, 0).bits : 0;
    int64_t index[TAC_MAX_RANK] = {0};
    do {
        uint64_t counter = tac_random_key(random->seed) + moved * tac_random_pace(random->axis);
        for (int axis = 0; axis < e->out.shape.rank; axis++)
            counter += (uint64_t)index[axis] * tac_random_pace(axis);
        uint64_t bits = tac_scramble(counter);
        double u = tac_first_uniform(bits), turn = tac_second_uniform(bits);
        tac_store_real(&e->out, tac_offset_of(&e->out, index),
                       random->normal ? sqrt(-2 * log(1 - u)) * cos(2 * acos(-1) * turn) : u);
    } while (tac_next_index(&e->out.shape, index));
}

const tac_attribute tac_random_attributes[] = {
    TAC_ATTRIBUTE("seed", I64, random.seed, 1),
    TAC_ATTRIBUTE("normal", BOOL, random.normal, 1),
    TAC_ATTRIBUTE("axis", INT, random.axis, 1),
    {0},
};
