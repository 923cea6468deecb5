/* The runs that each pass of a filter combines, and the type that it works in. */
#include "kernels/filter/filter.h"

#include <math.h>

enum { LEVEL = 1 << TAC_FILTER_FRACTION_BITS };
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

static void choose_pass(tac_filter_pass *pass, int64_t size, int64_t group, const float *weights)
{
    int64_t groups = group > 1 ? size / group : 0, grouped = groups * group;
    pass->size = size;
    pass->group = group;
    add_runs(&pass->grouping, 0, 1, groups ? group : 0, NULL, 1 / (double)group);
    pass->pairs.items = pass->grouping.items + pass->grouping.count;
    add_runs(&pass->pairs, size, group, groups, NULL, (double)group / (double)size);
    add_runs(&pass->pairs, grouped, 1, size - grouped, weights, 1 / (double)size);
    round_weights(&pass->grouping);
    round_weights(&pass->pairs);
}

static tac_dtype choose_type(const tac_filter_problem *problem, const tac_filter_params *params,
                             int64_t steps)
{
    const tac_filter_attrs *attrs = problem->attrs;
    bool is_bytes = problem->input == TAC_U8 && attrs->white > 0 &&
                    fabsf(attrs->fill - rintf(attrs->fill)) < 1e-4F;
    if (attrs->combine != TAC_OP_ADD)
        return is_bytes ? TAC_U8 : TAC_F32;
    const tac_filter_pass *rows = &params->passes[TAC_FILTER_ROWS],
                          *columns = &params->passes[TAC_FILTER_COLUMNS];
    /* Rounding the input to so many steps a level costs as much as these pairs do. */
    int64_t pairs = is_bytes || steps == 0 ? 0 : LEVEL / steps;
    pairs += rows->pairs.count + columns->grouping.count + columns->pairs.count;
    bool is_close = attrs->white > 0 && steps > 0 && pairs <= MOST_FIXED_PAIRS;
    return is_close && !problem->precise ? TAC_I16 : TAC_F32;
}

void tac_filter_choose(const tac_filter_problem *problem, tac_filter_params *params)
{
    const tac_filter_attrs *attrs = problem->attrs;
    tac_filter_pass *rows = &params->passes[TAC_FILTER_ROWS];
    int64_t height = attrs->size[TAC_FILTER_ROWS], width = attrs->size[TAC_FILTER_COLUMNS];
    bool is_even = !problem->weights[TAC_FILTER_ROWS];
    params->combine = attrs->combine;
    params->border = attrs->border;
    params->batch = is_even && height >= 4 ? 4 : 1;
    choose_pass(rows, height, 1, problem->weights[TAC_FILTER_ROWS]);
    choose_pass(&params->passes[TAC_FILTER_COLUMNS], width, is_even ? cheapest_group(width) : 1,
                problem->weights[TAC_FILTER_COLUMNS]);

    int64_t steps = LEVEL;
    if (params->batch > 1) {
        while (steps * height > 2 * LEVEL)
            steps /= 2;
        int16_t weight =
            (int16_t)lrint(32768.0 * LEVEL / (double)(steps ? steps * height : height));
        rows->pairs.items[0] = (tac_filter_pair){{0}, 1 / (float)height, {weight, weight}};
        rows->pairs.count = 1;
    }
    params->working = choose_type(problem, params, steps);

    bool is_fixed = params->working == TAC_I16;
    float to_levels = is_fixed ? UINT8_MAX / attrs->white : 1, unit = is_fixed ? LEVEL : 1;
    params->scale = to_levels * (is_fixed ? (float)steps : 1);
    params->fills[TAC_FILTER_ROWS] = attrs->fill * params->scale;
    params->fills[TAC_FILTER_COLUMNS] = attrs->fill * to_levels * unit;
    params->gain = problem->gain / (to_levels * unit);
    /* Levels times 255 are bytes again, but for the rounding of a 255th. */
    params->keeps_levels = fabsf(params->gain * unit - 1) <= (params->rounds ? 1e-6F : 0);
}
