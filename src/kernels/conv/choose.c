/* What each way of computing a product would cost, and the choice among them. */
#include "kernels/conv/conv.h"

#include <math.h>

/* For a 3x3 convolution with channels and positions enough to pay for the transforms. */
static bool suits_winograd(const tac_kernels *kernels, const tac_conv_problem *p)
{
    enum { FEWEST_INPUTS = 16, NARROWEST = 12, SHORTEST = 4 };
    const tac_conv_window plain = {{1, 3, 3}, {1, 1, 1}, {1, 1, 1}};
    return p->kind == TAC_CONV_DENSE && p->groups == 1 && p->position_axes == 3 && !p->precise &&
           p->constant_weights == TAC_F32 && memcmp(&p->window, &plain, sizeof plain) == 0 &&
           p->channels > kernels->winograd->lanes && p->depth / 9 >= FEWEST_INPUTS &&
           p->length >= NARROWEST && p->height >= SHORTEST;
}

/* For one channel out, with the inputs that lie side by side enough to fill vectors. */
static bool suits_dot(int lanes, const tac_conv_problem *p)
{
    const int64_t *size = p->window.size;
    if (p->kind != TAC_CONV_DENSE || p->flexible_channels || p->channels != 1)
        return false;
    bool joined = p->window.dilation[2] == 1 && p->groups == 1;
    return p->flexible_depth || p->depth / (size[0] * size[1] * (joined ? 1 : size[2])) >= lanes;
}

/* A transpose by blocks is some three times quicker than one by elements. */
double tac_cycles_to_turn(const tac_kernels *kernels, double elements, int64_t channels)
{
    if (channels <= 1 || elements <= (double)channels)
        return 0;
    double shorter = fmin((double)channels, elements / (double)channels);
    return elements * (shorter >= kernels->map->lanes ? 0.5 : 1.5);
}

typedef struct estimate {
    double vectors_along[2]; /* Indexed by the layout whose contiguous axis they follow. */
    double turn_input, turn_result;
    bool reads_any; /* With vectors along channels, it reads either layout nearly as quickly. */
} estimate;

static double waste(double count, int lanes)
{
    return count < 1 ? 1 : ceil(count / lanes) * lanes / count;
}

static estimate estimate_term(const tac_kernels *kernels, const tac_conv_problem *p)
{
    const int64_t *size = p->window.size, *stride = p->window.stride;
    int lanes = kernels->conv->lanes;
    double channels = (double)p->channels, work = p->results * (double)(p->depth + 2) / (2 * lanes);

    double line = (double)p->length, lines = (double)(size[0] * size[1]), staging = 0;
    if (p->position_axes > 2 && ((size[1] * size[2] == 1 && stride[2] == 1) || line == 1))
        line *= (double)p->height;
    if (stride[2] > 1)
        staging = p->inputs * lines * (double)size[2] / (double)(stride[1] * stride[2]);
    else if (p->padded)
        staging =
            p->inputs * lines * (1.0 / lanes + 8 / fmax(line, 1)) * fmin(1, 256 / fmax(line, 1));

    estimate e = {.turn_result = tac_cycles_to_turn(kernels, p->results, p->groups * p->channels),
                  .reads_any = p->kind == TAC_CONV_DENSE};
    double *along = e.vectors_along;
    along[TAC_CHANNELS_FIRST] = work * waste(line, lanes) * (line <= lanes ? 1.3 : 1.1) + staging;
    along[TAC_CHANNELS_LAST] = work * waste(channels, lanes) * (channels <= lanes ? 1.15 : 1);
    if (suits_dot(lanes, p)) {
        along[TAC_CHANNELS_LAST] = 1.4 * work + 5 * p->results;
        e.reads_any = false;
    } else if (suits_winograd(kernels, p)) {
        along[TAC_CHANNELS_LAST] *= 0.55;
        along[TAC_CHANNELS_FIRST] = INFINITY;
        e.reads_any = false;
    }
    if (p->only_channels_last)
        along[TAC_CHANNELS_FIRST] = INFINITY;
    else
        e.turn_input = lines * tac_cycles_to_turn(kernels, p->inputs, p->input_channels);
    return e;
}

static double cycles_along(const estimate *e, int vectors, int input, int result)
{
    double turn_input = e->reads_any && vectors == TAC_CHANNELS_LAST
                            ? 0.02 * e->vectors_along[vectors]
                            : e->turn_input;
    return e->vectors_along[vectors] + (input >= 0 && input != vectors ? turn_input : 0) +
           (result >= 0 && result != vectors ? e->turn_result : 0);
}

double tac_conv_cycles(const tac_kernels *kernels, const tac_conv_problem *term, int input,
                       int result)
{
    estimate e = estimate_term(kernels, term);
    if (term->kind != TAC_CONV_DENSE && input == result)
        return e.vectors_along[result];
    return fmin(cycles_along(&e, TAC_CHANNELS_FIRST, input, result),
                cycles_along(&e, TAC_CHANNELS_LAST, input, result));
}

static bool prefers_planar(const tac_kernels *kernels, const tac_conv_problem *terms, size_t count,
                           tac_layout result)
{
    double cycles[2] = {0, 0};
    for (size_t t = 0; t < count; t++) {
        estimate e = estimate_term(kernels, &terms[t]);
        for (int vectors = TAC_CHANNELS_FIRST; vectors <= TAC_CHANNELS_LAST; vectors++)
            cycles[vectors] +=
                cycles_along(&e, vectors, (int)terms[t].input_layout, t == 0 ? (int)result : -1);
    }
    return cycles[TAC_CHANNELS_FIRST] < cycles[TAC_CHANNELS_LAST];
}

/* Whether copying a line out with its padding costs less than the segments at its ends would. */
static bool is_short_and_padded(int lanes, const tac_conv_problem *p)
{
    enum { CYCLES_A_LINE = 40, CYCLES_A_SEGMENT = 120 };
    const int64_t *size = p->window.size;
    if (p->kind != TAC_CONV_DENSE || !p->padded || p->window.stride[2] > 1)
        return false;
    double floats = (double)p->length * (double)p->depth / (double)size[2];
    return floats / lanes + (double)(size[0] * size[1] * CYCLES_A_LINE) <
           (double)((size[2] - 1) * CYCLES_A_SEGMENT);
}

static int64_t panel_width(int lanes, const tac_conv_problem *p)
{
    if (p->kind != TAC_CONV_DENSE)
        return tac_round_up(p->channels, lanes);
    if (suits_dot(lanes, p))
        return 1;
    return !p->flexible_channels && p->channels <= lanes ? lanes : 2 * lanes;
}

/* Weights of f16 or 8 bits stay narrow, unless they would save less than widening them costs. */
static tac_dtype packed_dtype(const tac_conv_problem *terms, size_t count, int64_t width)
{
    enum { WORTH_KEEPING_NARROW = 256 };
    int64_t depth = 0;
    for (size_t t = 0; t < count; t++)
        depth += terms[t].depth;
    tac_dtype stored = terms->constant_weights;
    bool narrow =
        stored && tac_item_size(stored) <= 2 && terms->kind == TAC_CONV_DENSE &&
        terms->groups * tac_round_up(terms->channels, width) * depth >= WORTH_KEEPING_NARROW;
    return narrow ? stored : TAC_F32;
}

static const char *name_of(const tac_conv_problem *p, bool planar)
{
    static const char *const names[][2] = {{"conv_channels", "conv_planar"},
                                           {"depthwise_channels", "depthwise_planar"},
                                           {"pool_channels", "pool_planar"},
                                           {"gemm", "gemm_planar"}};
    return names[p->op == TAC_OP_MATMUL ? 3 : p->op == TAC_OP_POOL ? 2 : (int)p->kind][planar];
}

tac_conv_choice tac_conv_choose(const tac_kernels *kernels, const tac_conv_problem *terms,
                                size_t count, tac_layout result)
{
    if (count == 1 && suits_winograd(kernels, terms)) {
        int64_t width = 2 * (int64_t)kernels->winograd->lanes;
        return (tac_conv_choice){.kernel = kernels->winograd,
                                 .method = {.winograd = true, .groups = 1, .width = width},
                                 .packed_dtype = TAC_F32,
                                 .channel_multiple = width,
                                 .extra_depth = terms->depth / 9 * (16 - 9)};
    }
    int lanes = kernels->conv->lanes;
    tac_conv_method method = {.planar = prefers_planar(kernels, terms, count, result),
                              .stages_padding = count == 1 && is_short_and_padded(lanes, terms),
                              .groups = terms->groups,
                              .width = tac_max64(panel_width(lanes, terms), 1)};
    return (tac_conv_choice){.kernel = kernels->conv,
                             .method = method,
                             .packed_dtype = packed_dtype(terms, count, method.width),
                             .channel_multiple = method.width,
                             .name = name_of(terms, method.planar)};
}
