/* What each way of computing a product would cost, and the choice among them. */
#include "kernels/conv/winograd.h"

#include <math.h>

static double waste(double count, int lanes)
{
    return count < 1 ? 1 : ceil(count / lanes) * lanes / count;
}

static bool fits_form(const tac_conv_problem *p, tac_winograd_form form)
{
    const tac_conv_window *w = &p->window;
    return w->size[0] == 1 && w->size[1] == (form.down > 1 ? form.taps : 1) &&
           w->size[2] == form.taps && w->stride[1] == 1 && w->stride[2] == 1 &&
           (!p->streams || form.across == 4);
}

static tac_winograd_method bundle_groups(int lanes, const tac_conv_problem *p)
{
    int64_t inputs = p->depth / tac_conv_taps(&p->window), groups = 1;
    while (groups < p->groups && (groups * inputs % lanes || groups * p->channels % lanes))
        groups++;
    return (tac_winograd_method){.group_outputs = p->channels,
                                 .inputs =
                                     tac_round_up(groups * inputs, TAC_WINOGRAD_INPUT_MULTIPLE),
                                 .outputs = tac_round_up(groups * p->channels, lanes)};
}

/* Along one axis, for each of its results. */
static double patches_for_each(int64_t length, int64_t dilation, int points, int taps)
{
    int64_t span = dilation * tac_winograd_results(points, taps);
    return (double)(tac_ceil_div(length, span) * dilation) / (double)length;
}

/* Weights come from far away, mostly while earlier ones are in use. */
static double with_fetches(double cycles, double weights)
{
    double fetches = weights / 1.5;
    return fmax(cycles, fetches) + fmin(cycles, fetches) / 3;
}

/* More points take fewer products but more weights, which a small image cannot hide the cost of
 * fetching. */
static double winograd_cycles(int lanes, const tac_conv_problem *p, const tac_winograd_method *m)
{
    const double transform_cycles = 3, cycles_a_line = 200, cycles_a_point = 15;
    tac_winograd_form form = tac_winograd_forms[m->form];
    double points = form.down * form.across, channels = (double)(p->groups * p->channels);
    double patches = p->results / channels *
                     patches_for_each(p->height, p->window.dilation[1], form.down, form.taps) *
                     patches_for_each(p->length, p->window.dilation[2], form.across, form.taps);
    double outputs = channels * waste(channels, lanes),
           weights = points * outputs * (double)m->inputs;
    double products = fmax(patches, 4) * weights / (2 * lanes) * (m->outputs > lanes ? 1 : 1.2);
    double lines = p->results / (channels * (double)p->length);
    return with_fetches(products, weights) + lines * cycles_a_line +
           points * outputs / lanes * cycles_a_point +
           patches * points * (outputs + (double)p->input_channels) / lanes * transform_cycles;
}

static double direct_cycles(int lanes, const tac_conv_problem *p)
{
    double channels = (double)p->channels;
    return p->results * (double)(p->depth + 2) / (2 * lanes) * waste(channels, lanes) *
           (channels <= lanes ? 1.15 : 1);
}

/* The best of Winograd's forms and its cycles, or infinity if none is worth its larger weights. */
static double choose_winograd(const tac_kernels *kernels, const tac_conv_problem *p,
                              tac_winograd_method *best)
{
    enum { FEWEST_INPUTS = 8, CYCLES_AT_ENDS = 600 };
    int lanes = kernels->winograd->lanes;
    if (p->op != TAC_OP_CONV || p->kind != TAC_CONV_DENSE || p->position_axes > 3 || p->precise ||
        p->constant_weights != TAC_F32 || p->input_channels < FEWEST_INPUTS || p->results < 1)
        return INFINITY;
    /* Vectors along positions would waste no lanes. */
    double plain = fmin(direct_cycles(lanes, p), p->results * (double)p->depth / lanes);
    if (p->padded)
        plain += p->results / (double)(p->channels * p->length) * CYCLES_AT_ENDS;
    double worth = 0.9 * with_fetches(plain, (double)(p->groups * p->channels * p->depth));
    double least = INFINITY;
    tac_winograd_method method = bundle_groups(lanes, p);
    for (; method.form < TAC_WINOGRAD_FORM_COUNT; method.form++) {
        if (!fits_form(p, tac_winograd_forms[method.form]))
            continue;
        double cycles = winograd_cycles(lanes, p, &method);
        if (cycles < fmin(least, worth)) {
            least = cycles;
            *best = method;
        }
    }
    return least;
}

bool tac_conv_is_better_alone(const tac_kernels *kernels, const tac_conv_problem *term)
{
    return choose_winograd(kernels, term, &(tac_winograd_method){0}) < INFINITY;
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

static estimate estimate_term(const tac_kernels *kernels, const tac_conv_problem *p)
{
    const int64_t *size = p->window.size, *stride = p->window.stride;
    int lanes = kernels->conv->lanes;
    double work = p->results * (double)(p->depth + 2) / (2 * lanes);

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
    along[TAC_CHANNELS_LAST] = direct_cycles(lanes, p);
    double by_winograd = choose_winograd(kernels, p, &(tac_winograd_method){0});
    if (by_winograd < INFINITY) {
        along[TAC_CHANNELS_LAST] = by_winograd;
        along[TAC_CHANNELS_FIRST] = INFINITY;
        e.reads_any = false;
    } else if (suits_dot(lanes, p)) {
        along[TAC_CHANNELS_LAST] = 1.4 * work + 5 * p->results;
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
    return !p->flexible_channels && !p->nibbles && p->channels <= lanes ? lanes : 2 * lanes;
}

/* Weights of f16 or 8 bits stay narrow, unless they would save less than widening them costs. */
static tac_dtype packed_dtype(const tac_conv_problem *terms, size_t count, int64_t width)
{
    enum { WORTH_KEEPING_NARROW = 256 };
    if (terms->nibbles)
        return TAC_U32;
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
    tac_winograd_method winograd = {0};
    if (count == 1 && choose_winograd(kernels, terms, &winograd) < INFINITY) {
        tac_winograd_form form = tac_winograd_forms[winograd.form];
        int64_t width = kernels->winograd->lanes;
        return (tac_conv_choice){.kernel = kernels->winograd,
                                 .method = {.winograd = winograd, .groups = 1, .width = width},
                                 .packed_dtype = TAC_F32,
                                 .channel_multiple = width,
                                 .extra_depth =
                                     winograd.inputs * form.down * form.across - terms->depth};
    }
    int lanes = kernels->conv->lanes;
    tac_conv_method method = {.planar = prefers_planar(kernels, terms, count, result),
                              .sums_nibbles = terms->nibbles && !terms->precise,
                              .stages_padding = count == 1 && is_short_and_padded(lanes, terms),
                              .groups = terms->groups,
                              .width = tac_max64(panel_width(lanes, terms), 1)};
    return (tac_conv_choice){.kernel = kernels->conv,
                             .method = method,
                             .packed_dtype = packed_dtype(terms, count, method.width),
                             .channel_multiple = method.width,
                             .name = name_of(terms, method.planar)};
}
