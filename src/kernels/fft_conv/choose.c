/* How to partition a filter, what that costs, and where everything lies. */
#include "kernels/fft_conv/fft_conv.h"

#include <math.h>

/* Cycles for each frame of a bank. */
typedef struct stage_costs {
    double forward, products, inverse;
} stage_costs;

static stage_costs costs_of(const tac_fft_conv_problem *p, const tac_partition_level *level,
                            int lanes)
{
    enum { CACHED_BINS = 1 << 15 };
    double pairs = (double)p->inputs * (double)p->outputs, partitions = (double)level->partitions;
    bool cached = (double)p->groups * pairs * partitions * (double)level->size <= CACHED_BINS;
    double transform = 1.25 * level->passes, product = fmax(3.0 / lanes, cached ? 0 : 0.75);
    return (stage_costs){(double)p->inputs * transform, pairs * partitions * product,
                         (double)p->outputs * transform};
}

static void cut_into_levels(tac_fft_conv_params *params, int64_t partition, int lanes)
{
    const tac_fft_conv_problem *p = &params->problem;
    int64_t first_tap = 0, size = 1;
    params->level_count = 0;
    for (int passes = 0; size <= partition; passes++, size *= lanes) {
        if (size < (p->streams ? TAC_LEAST_PARTITION : partition))
            continue;
        int64_t end = size == partition ? p->taps : 2 * size * lanes - TAC_FFT_CONV_LAG;
        params->levels[params->level_count++] = (tac_partition_level){
            size, tac_ceil_div(end - first_tap, size), first_tap, .passes = passes};
        first_tap = end;
    }
}

static double cycles_a_frame(const tac_fft_conv_problem *p, int64_t partition, int lanes)
{
    enum { CYCLES_A_JOB = 150 };
    tac_fft_conv_params params = {.problem = *p};
    cut_into_levels(&params, partition, lanes);
    double cycles = (double)(p->inputs + p->outputs);
    for (int i = 0; i < params.level_count; i++) {
        stage_costs costs = costs_of(p, &params.levels[i], lanes);
        cycles += costs.forward + costs.products + costs.inverse;
        cycles += (double)CYCLES_A_JOB / (p->streams ? TAC_LEAST_PARTITION : (double)partition);
    }
    if (p->streams)
        return cycles;
    /* The last block is done whole, and those before the first are transformed. */
    double transforms = p->filter_varies ? 1 + 1.5 * (double)p->outputs : 1;
    double lead_in = transforms * costs_of(p, params.levels, lanes).forward *
                     (double)tac_round_up(p->taps, partition);
    return (cycles * (double)tac_round_up(p->frames, partition) + lead_in) / (double)p->frames;
}

int64_t tac_choose_partition(const tac_kernel *kernel, const tac_fft_conv_problem *problem,
                             double multiply_adds)
{
    int lanes = kernel->lanes;
    double least = multiply_adds / (2 * lanes);
    int64_t best = 0, reach = problem->streams ? problem->taps + TAC_FFT_CONV_LAG : INT64_MAX;
    for (int64_t size = TAC_LEAST_PARTITION; size <= TAC_GREATEST_PARTITION && 2 * size < reach;
         size *= lanes) {
        double cycles = cycles_a_frame(problem, size, lanes);
        if (cycles < least) {
            least = cycles;
            best = size;
        }
    }
    return best;
}

/* Of the root at a node of the tree that vector/transform.c describes, in turns. */
static double angle_at(int64_t node)
{
    double angle = 0.25;
    for (int bit = 62 - __builtin_clzll((uint64_t)node); bit >= 0; bit--)
        angle = (angle + (double)(node >> bit & 1)) / 2;
    return angle / 2;
}

/* [node / lanes][butterfly][re, im][node % lanes]. A node's butterflies are its subtree's, by row.
 */
static const float *make_twiddles(int64_t partition, int lanes, tac_pool *pool)
{
    int64_t nodes = 2 * partition / lanes;
    float *table = tac_pool_take(pool, nodes * (lanes - 1) * 2, sizeof *table);
    for (int64_t first = 1; table && first < nodes; first *= lanes) {
        for (int64_t node = first; node < 2 * first; node++) {
            float *at = table + node / lanes * (lanes - 1) * 2 * lanes + node % lanes;
            for (int64_t row = 1; row < lanes; row *= 2) {
                for (int64_t i = 0; i < row; i++, at += 2 * (int64_t)lanes) {
                    double angle = 2 * acos(-1) * angle_at(node * row + i);
                    at[0] = (float)cos(angle);
                    at[lanes] = (float)sin(angle);
                }
            }
        }
    }
    return table;
}

/* Moves the total on, and gives what it was. */
static int64_t take(int64_t *total, int64_t count, int64_t floats)
{
    *total += tac_times(count, floats);
    return *total - tac_times(count, floats);
}

bool tac_plan_fft_conv(const tac_kernel *kernel, int64_t partition, tac_pool *pool,
                       tac_fft_conv_params *params)
{
    const tac_fft_conv_problem *p = &params->problem;
    cut_into_levels(params, partition, kernel->lanes);
    params->ring = 4 * partition;
    params->bank_floats = TAC_BANK_RINGS + tac_times(p->inputs, params->ring);
    for (int i = 0; i < params->level_count; i++) {
        tac_partition_level *level = &params->levels[i];
        int64_t spectrum = 2 * level->size, spectra = tac_times(p->inputs, level->partitions);
        level->spectra = take(&params->group_floats, tac_times(p->outputs, spectra), spectrum);
        level->output = take(&params->bank_floats, p->outputs, 2 * level->size);
        level->sums = take(&params->bank_floats, p->outputs, spectrum);
        level->history = take(&params->bank_floats, spectra, spectrum);

        stage_costs costs = costs_of(p, level, kernel->lanes);
        double pace = (double)level->size / (costs.forward + costs.products + costs.inverse);
        level->forward_end = (int64_t)ceil(pace * costs.forward);
        level->products_end = (int64_t)ceil(pace * (costs.forward + costs.products));
    }
    params->twiddles = make_twiddles(partition, kernel->lanes, pool);
    return params->twiddles != NULL;
}
