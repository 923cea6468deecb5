/* Uniform and normal noise. */
#include "graph/compose/compose.h"

#include <tactus/dsp.h>

static int64_t resolve_seed(const tac_graph *g, uint32_t seed)
{
    if (seed == 0)
        return TAC_FIRST_AUTOMATIC_SEED + g->automatic_seeds;
    return seed < TAC_SEED_LIMIT ? seed : 1 + (int64_t)(tac_scramble(seed) >> 42);
}

/* offset + scale * (a standard draw) */
static tac_value noise(tac_value like, bool normal, double offset, double scale, uint32_t seed)
{
    tac_graph *g = like.graph;
    if (!tac_check_type(like, TAC_FLOATS))
        return tac_leave(g, like);
    tac_node node = {.op = TAC_OP_RANDOM,
                     .shape = tac_shape_of(like),
                     .attrs.random = {resolve_seed(g, seed), normal, TAC_CALL_AXIS}};
    tac_value y = tac_draw(g, node, &like, 1);
    if (tac_dtype_of(like) == TAC_F64)
        y = tac_cast(y, TAC_F64);
    if (scale != 1)
        y = tac_mul(y, tac_scalar(y, scale));
    if (offset != 0)
        y = tac_add(y, tac_scalar(y, offset));
    return tac_leave_as(g, y, like);
}

tac_value tac_uniform_noise(tac_value like, double low, double high, uint32_t seed)
{
    TAC_ENTER("uniform_noise", like);
    return noise(like, false, low, high - low, seed);
}

tac_value tac_normal_noise(tac_value like, double mean, double deviation, uint32_t seed)
{
    TAC_ENTER("normal_noise", like);
    return noise(like, true, mean, deviation, seed);
}
