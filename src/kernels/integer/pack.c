/* Packs weights into the panels of plan.h. Each becomes a signed byte, and its zero point follows.
 *
 * A dense tile allows for the zero points by the sum of its inputs, which it gets from a first
 * vector of channels whose weights are all 1. A depthwise weight is centred instead, and has
 * its share of a word: if that is a byte, it is split into parts that each fit one. */
#include "kernels/integer/plan.h"

typedef struct packer {
    const tac_integer_params *params;
    tac_dot_format format;
    const tac_view *weights;
    int channel_axis;
    int64_t channel_bytes;
} packer;

/* One channel of a panel. */
typedef struct column {
    char *panel;
    int64_t width, index;
} column;

/* Of element `index` of the axes from `first` up to `end`. */
static int64_t offset_along(const tac_view *view, int first, int end, int64_t index)
{
    int64_t offset = 0;
    for (int axis = end - 1; axis >= first; axis--)
        offset += tac_take_digit(&index, view->dims[axis]) * view->strides[axis];
    return offset;
}

static int signed_code(const char *code, tac_dtype dtype)
{
    return (*(const uint8_t *)code ^ tac_sign_flip(dtype)) - 128;
}

static int64_t tap_offset(const packer *p, int64_t tap)
{
    return offset_along(p->weights, p->channel_axis + 1, p->weights->rank - 1, tap);
}

/* Packs the weights from `from` or, if that is NULL, ones. Returns their sum, once centred. */
static int64_t pack_dense(const packer *p, int8_t *to, int64_t width, const char *from, int zero)
{
    const tac_view *view = p->weights;
    const int64_t inputs = view->dims[view->rank - 1], stride = view->strides[view->rank - 1];
    const int64_t in_run = tac_taps_in_run(&p->params->window), depth = p->format.depth;
    const tac_dtype dtype = view->dtype;
    int64_t sum = 0;
    for (int64_t tap = 0; tap < tac_conv_taps(&p->params->window); tap++) {
        int64_t k = tap / in_run * tac_round_up(in_run * inputs, depth) + tap % in_run * inputs;
        for (int64_t at = tap_offset(p, tap), end = k + inputs; k < end; k++, at += stride) {
            int weight = from ? signed_code(from + at, dtype) : 1;
            to[(k & -depth) * width + (k & (depth - 1))] = (int8_t)weight;
            sum += weight - zero;
        }
    }
    return sum;
}

static int64_t pack_depthwise(const packer *p, int8_t *to, int64_t width, const char *from,
                              int zero)
{
    const int64_t across = p->params->window.size[2], depth = p->format.depth;
    const int parts = tac_parts_of_weight(p->params, p->format.depth);
    int64_t sum = 0;
    for (int64_t tap = 0; tap < tac_conv_taps(&p->params->window); tap++) {
        int64_t line = tap / across, word = (line / depth * across + tap % across) * parts;
        int8_t *place = to + 4 * word * width + line % depth * (4 / depth);
        int16_t rest = (int16_t)(signed_code(from + tap_offset(p, tap), p->weights->dtype) - zero);
        sum += rest;
        if (depth == 2)
            memcpy(place, &rest, sizeof rest);
        for (int part = 0; depth == 4 && part < parts; part++, place += 4 * width) {
            *place = (int8_t)tac_clamp64(rest, INT8_MIN, INT8_MAX);
            rest = (int16_t)(rest - *place);
        }
    }
    return sum;
}

/* Winograd's transform of three weights along an axis, doubled. */
static void transform_weights(int *w, int step)
{
    int a = w[0], b = w[step], c = w[2 * step];
    w[0] = 2 * a;
    w[step] = a + b + c;
    w[2 * step] = a - b + c;
    w[3 * step] = 2 * c;
}

static int64_t pack_points(const packer *p, int8_t *to, int64_t width, const char *from, int zero)
{
    const tac_view *view = p->weights;
    const int last = view->rank - 1;
    const int64_t point_bytes = width * p->channel_bytes / TAC_WINOGRAD_POINTS;
    int64_t sum = 0;
    for (int64_t k = 0; k < view->dims[last]; k++) {
        int w[TAC_WINOGRAD_POINTS];
        for (int i = 0; i < 3; i++) {
            for (int j = 0; j < 3; j++) {
                int64_t at = i * view->strides[last - 2] + j * view->strides[last - 1] +
                             k * view->strides[last];
                sum += w[4 * i + j] = signed_code(from + at, view->dtype) - zero;
            }
            transform_weights(w + 4 * i, 1);
        }
        for (int j = 0; j < 4; j++)
            transform_weights(w + j, 4);
        for (int point = 0; point < TAC_WINOGRAD_POINTS; point++)
            memcpy(to + point * point_bytes + k / 2 * 4 * width + k % 2 * 2,
                   &(int16_t){(int16_t)w[point]}, sizeof(int16_t));
    }
    return sum;
}

static void pack_channel(const packer *p, column to, const char *from, int zero)
{
    uint32_t *header = (uint32_t *)to.panel;
    int8_t *weights = (int8_t *)(header + to.width * TAC_INTEGER_HEADER_WORDS);
    int64_t sum;
    if (p->params->winograd)
        sum = pack_points(p, weights + to.index * 4, to.width, from, zero);
    else if (p->params->kind == TAC_CONV_DEPTHWISE)
        sum = pack_depthwise(p, weights + to.index * 4, to.width, from, zero);
    else
        sum = pack_dense(p, weights + to.index * p->format.depth, to.width, from, zero);
    header[to.index] = (uint32_t)sum;
    header[to.width + to.index] = (uint32_t)zero;
}

void tac_pack_integers(const tac_step *step, const tac_worker *worker, tac_dot_format format) TAC_RT
{
    const tac_integer_params *params = step->params;
    const tac_view *packed = step->operands, *weights = packed + 1, *zeros = packed + 2;
    int axis = packed->rank - 1;
    packer p = {params, format, weights, axis,
                tac_packed_channel_bytes(params, weights->dims[weights->rank - 1], format)};
    int64_t channels = weights->dims[axis] / params->groups;
    int64_t padded = tac_round_up(channels, format.lanes);

    for (int64_t batch = 0; batch < tac_count_axes(packed, 0, axis); batch++) {
        char *to = tac_data_at(worker, packed, offset_along(packed, 0, axis, batch));
        const char *from = tac_data_at(worker, weights, offset_along(weights, 0, axis, batch));
        memset(to, 0, (size_t)(packed->dims[axis] * packed->item));
        if (params->asymmetric)
            pack_dense(&p, (int8_t *)to + format.lanes * TAC_INTEGER_HEADER_WORDS * 4, format.lanes,
                       NULL, 0);
        to += format.lanes * p.channel_bytes;

        for (int64_t channel = 0; channel < weights->dims[axis]; channel++) {
            int64_t own = channel % channels, first = own - own % format.panel_channels;
            column place = {to + (channel / channels * padded + first) * p.channel_bytes,
                            tac_min64(padded - first, format.panel_channels), own - first};
            const char *zero =
                tac_data_at(worker, zeros, zeros->dims[0] > 1 ? channel * zeros->strides[0] : 0);
            pack_channel(&p, place, from + channel * weights->strides[axis],
                         signed_code(zero, zeros->dtype));
        }
    }
}
