/* The runs that each pass of a filter combines, and the type that it works in. */
#include "kernels/filter/filter.h"

#include <math.h>

/* Each pair rounds by a 128th of a level at most, so these keep fixed point within half of one. */
enum { MOST_FIXED_PAIRS = 60 };
/* What storing a group and starting another loop cost, in loads. */
enum { GROUPING_COST = 5 };

/* Adds `count` runs that lie `step` apart, from the middle outwards. `weights` may be NULL. */
static void add_runs(tac_filter_pairs *list, int64_t first, int64_t step, int64_t count,
                     const float *weights, double weight)
{
    for (int64_t i = (count + 1) / 2; i-- > 0;) {
        int64_t mirror = count - 1 - i;
        double own = (weights ? weights[i] : weight) / (i == mirror ? 2 : 1);
        if (own != 0)
            list->items[list->count++] = (tac_filter_pair){
                {(int16_t)(first + i * step), (int16_t)(first + mirror * step)}, (float)own, {0}};
    }
}

/* Rounding the running sum keeps the total at one. */
static void round_weights(const tac_filter_pairs *list)
{
    double exact = 0;
    long given = 0;
    for (tac_filter_pair *pair = list->items; pair < list->items + list->count; pair++) {
        exact += pair->weight;
        pair->fixed_weights[0] = pair->fixed_weights[1] = (int16_t)(lrint(exact * 32768) - given);
        given += pair->fixed_weights[0];
    }
}

static int64_t cheapest_group(int64_t size)
{
    int64_t best = 1, least = size;
    for (int64_t group = 2; group < size; group++) {
        int64_t cost = group + size / group + size % group + GROUPING_COST;
        if (cost < least) {
            best = group;
            least = cost;
        }
    }
    return best;
}

static void choose_pass(tac_filter_pass *pass, int64_t size, const float *weights)
{
    pass->size = size;
    int64_t group = pass->group = weights ? 1 : cheapest_group(size);
    int64_t groups = group > 1 ? size / group : 0, grouped = groups * group;
    add_runs(&pass->grouping, 0, 2, groups ? group : 0, NULL, 1 / (double)group);
    pass->pairs.items = pass->grouping.items + pass->grouping.count;
    add_runs(&pass->pairs, 1, 2 * group, groups, NULL, (double)group / (double)size);
    add_runs(&pass->pairs, 2 * grouped, 2, size - grouped, weights, 1 / (double)size);
    round_weights(&pass->grouping);
    round_weights(&pass->pairs);
}

void tac_filter_choose(const tac_filter_problem *problem, tac_filter_params *params)
{
    const tac_filter_attrs *attrs = problem->attrs;
    int64_t pairs = 0;
    for (int i = 0; i < TAC_FILTER_DIRECTIONS; i++) {
        choose_pass(&params->passes[i], attrs->size[i], problem->weights[i]);
        pairs += params->passes[i].grouping.count + params->passes[i].pairs.count;
    }
    params->combine = attrs->combine;
    params->border = attrs->border;
    params->working = TAC_F32;
    params->scale = 1;
    if (attrs->combine != TAC_OP_ADD) {
        bool fill_is_byte = attrs->white > 0 && fabsf(attrs->fill - rintf(attrs->fill)) < 1e-4F;
        params->working = problem->input == TAC_U8 && fill_is_byte ? TAC_U8 : TAC_F32;
    } else if (attrs->white > 0 && !problem->precise && pairs <= MOST_FIXED_PAIRS) {
        params->working = TAC_I16;
        params->scale = TAC_FILTER_FIXED_WHITE / attrs->white;
    }
    params->fill = attrs->fill * params->scale;
    params->gain = problem->gain / params->scale;
    /* Levels times 255 are bytes again, but for the rounding of a 255th. */
    float unit = params->working == TAC_I16 ? 1 << TAC_FILTER_FRACTION_BITS : 1;
    params->keeps_levels = fabsf(params->gain * unit - 1) <= (params->rounds ? 1e-6F : 0);
}
