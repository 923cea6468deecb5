/* Resizing, of a tensor or of an image in planes of YUV. */
#include "graph/ops/operators.h"

#include <math.h>

/* Kernels index a row of up to four channels with 32 bits. */
enum { LONGEST_ROW = 1 << 28 };

void tac_infer_resize(tac_graph *g, tac_node *node)
{
    tac_resize_attrs *attrs = &node->attrs.resize;
    tac_value x = tac_input_of(g, node, TAC_RESIZE_INPUT);
    node->dtype = TAC_F32;
    if (attrs->axis_count == 1)
        attrs->axes[1] = attrs->axes[0];
    for (int i = 0; i < attrs->axis_count; i++) {
        int axis = attrs->axes[i];
        tac_dim from = tac_dim_of(x, axis), to = node->shape.dims[axis];
        tac_dim inside = tac_dim_sub(g, to, tac_dim_add(g, attrs->before[i], attrs->after[i]));
        if (!tac_require_at_most(g, tac_dim_min(g, inside, 1), from,
                                 "an axis that is empty cannot be resized"))
            tac_refuse(g, TAC_ERR_SHAPE, "%s; its axis %d is empty, and cannot become %s long.",
                       tac_show(x), axis, tac_show_dim(g, to));
        if (!tac_require_at_most(g, tac_dim_max(g, from, to), LONGEST_ROW,
                                 "a resized axis may have 2^28 elements"))
            tac_refuse(g, TAC_ERR_LIMIT, "axis %d goes from %s to %s; the limit is 2^28 elements.",
                       axis, tac_show_dim(g, from), tac_show_dim(g, to));
    }
}

static int channel_axis(const tac_resize_attrs *attrs)
{
    return 3 - attrs->axes[0] - attrs->axes[1];
}

void tac_infer_yuv(tac_graph *g, tac_node *node)
{
    tac_infer_resize(g, node);
    node->shape.dims[channel_axis(&node->attrs.resize)] =
        tac_dim_of(tac_input_of(g, node, TAC_RESIZE_MATRIX), 0);
}

/* A packed tensor of doubles; none if out of memory. */
typedef struct reals {
    double *at;
    tac_shape shape;
} reals;

static reals resize_axis(tac_evaluation *e, reals x, int place, bool *outside)
{
    const tac_resize_attrs *attrs = &e->node->attrs.resize;
    int axis = attrs->axes[place];
    reals y = {.shape = x.shape};
    int64_t from = x.shape.dims[axis], to = y.shape.dims[axis] = e->out.shape.dims[axis];
    int64_t before = attrs->before[place], inside = to - before - attrs->after[place];
    y.at = tac_evaluation_take(e, tac_count_of(&y.shape), sizeof *y.at);
    float *weights = tac_evaluation_take(e, from, sizeof *weights);
    for (int64_t i = 0; i < to; i++)
        outside[i] = true;
    if (!x.at || !y.at || !weights || inside <= 0)
        return y;

    const float *region = e->node->inputs[TAC_RESIZE_REGION] ? e->in[TAC_RESIZE_REGION].data : NULL;
    tac_sampling how = tac_sampling_of(e->node, place);
    tac_sampler sampler;
    tac_sampler_start(&sampler, &how, from, inside,
                      region ? (float[]){region[place], region[attrs->axis_count + place]} : NULL);

    int64_t outer = tac_product_of(&x.shape, 0, axis);
    int64_t inner = tac_product_of(&x.shape, axis + 1, x.shape.rank);
    for (int64_t i = before; i < tac_min64(before + inside, to); i++) {
        int64_t first = tac_sampler_next(&sampler, weights, 1);
        if (i < 0 || first < 0)
            continue;
        outside[i] = false;
        for (int64_t line = 0; line < outer * inner; line++) {
            const double *taps = x.at + (line / inner * from + first) * inner + line % inner;
            double sum = taps[0] * weights[0];
            for (int64_t tap = 1; tap < sampler.taps; tap++)
                sum += taps[tap * inner] * weights[tap];
            if (attrs->ceiling > 0 && !isnan(sum))
                sum = fmin(fmax(sum, 0), attrs->ceiling);
            y.at[(line / inner * to + i) * inner + line % inner] = sum;
        }
    }
    return y;
}

static void resize_reals(tac_evaluation *e, reals x)
{
    const tac_resize_attrs *attrs = &e->node->attrs.resize;
    bool *outside[2] = {NULL, NULL};
    for (int place = 0; place < 2; place++)
        outside[place] =
            tac_evaluation_take(e, e->out.shape.dims[attrs->axes[place]], sizeof(bool));
    for (int place = 0; place < attrs->axis_count && place < 2 && !e->out_of_memory; place++)
        x = resize_axis(e, x, place, outside[place]);
    if (!x.at || e->out_of_memory)
        return;

    int64_t index[TAC_MAX_RANK] = {0}, at = 0;
    do {
        bool out = outside[0][index[attrs->axes[0]]] || outside[1][index[attrs->axes[1]]];
        tac_store_real(&e->out, at, out ? attrs->outside : x.at[at]);
        at++;
    } while (tac_next_index(&e->out.shape, index));
}

void tac_evaluate_resize(tac_evaluation *e)
{
    reals x = {tac_evaluation_doubles(e, e->in), e->in->shape};
    for (int64_t i = 0, count = tac_count_of(&x.shape); x.at && i < count; i++)
        x.at[i] *= e->node->attrs.resize.gain;
    resize_reals(e, x);
}

static double convert_pixel(const tac_evaluation *e, const int64_t *index)
{
    const tac_resize_attrs *attrs = &e->node->attrs.resize;
    int64_t pixel[TAC_MAX_RANK] = {0}, pair[TAC_MAX_RANK] = {0};
    for (int place = 0; place < 2; place++) {
        int axis = attrs->axes[place];
        pixel[axis] = index[axis];
        pair[axis] = (index[axis] + attrs->phase[place]) >> attrs->chroma_shift[place];
    }
    const tac_tensor *y = e->in, *u = &e->in[TAC_RESIZE_U], *v = &e->in[TAC_RESIZE_V];
    const float *row =
        (const float *)e->in[TAC_RESIZE_MATRIX].data + 4 * index[channel_axis(attrs)];
    double level = row[0] * tac_load_real(y, tac_offset_of(y, pixel)) +
                   row[1] * tac_load_real(u, tac_offset_of(u, pair)) +
                   row[2] * tac_load_real(v, tac_offset_of(v, pair)) + row[3];
    return fmin(fmax(level, 0), 1);
}

void tac_evaluate_yuv(tac_evaluation *e)
{
    reals image = {.shape = e->in->shape};
    int channels = channel_axis(&e->node->attrs.resize);
    image.shape.dims[channels] = e->out.shape.dims[channels];
    int64_t count = tac_count_of(&image.shape), index[TAC_MAX_RANK] = {0};
    image.at = tac_evaluation_take(e, count, sizeof *image.at);
    for (int64_t i = 0; image.at && i < count; i++, tac_next_index(&image.shape, index))
        image.at[i] = convert_pixel(e, index);
    resize_reals(e, image);
}

const tac_attribute tac_resize_attributes[] = {
    TAC_ATTRIBUTE("axis_count", INT, resize.axis_count, 1),
    TAC_ATTRIBUTE("axes", INT, resize.axes, 2),
    TAC_ATTRIBUTE("first_scale", DOUBLE, resize.scales[0], 1),
    TAC_ATTRIBUTE("second_scale", DOUBLE, resize.scales[1], 1),
    TAC_ATTRIBUTE("filter", INT, resize.filter, 1),
    TAC_ATTRIBUTE("grid", INT, resize.grid, 1),
    TAC_ATTRIBUTE("rounding", INT, resize.rounding, 1),
    TAC_ATTRIBUTE("ties", INT, resize.ties, 1),
    TAC_ATTRIBUTE("antialias", BOOL, resize.antialias, 1),
    TAC_ATTRIBUTE("exclude_outside", BOOL, resize.exclude_outside, 1),
    TAC_ATTRIBUTE("coarse", BOOL, resize.coarse, 1),
    TAC_ATTRIBUTE("cubic_a", FLOAT, resize.cubic_a, 1),
    TAC_ATTRIBUTE("outside", FLOAT, resize.outside, 1),
    TAC_ATTRIBUTE("gain", FLOAT, resize.gain, 1),
    TAC_ATTRIBUTE("ceiling", FLOAT, resize.ceiling, 1),
    TAC_ATTRIBUTE("before", DIM, resize.before, 2),
    TAC_ATTRIBUTE("after", DIM, resize.after, 2),
    TAC_ATTRIBUTE("phase", DIM, resize.phase, 2),
    TAC_ATTRIBUTE("chroma_shift", INT, resize.chroma_shift, 2),
    {0},
};
