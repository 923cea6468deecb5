/* What each of NAM's networks starts from: its input, its widths and its weights. */
#include "io/amp/nam.h"

#include "base/numbers.h"

int64_t tac_nam_width(tac_json object, const char *key, int64_t otherwise)
{
    return tac_json_size(tac_json_member(object, key), otherwise, TAC_AMP_MAX_WIDTH);
}

tac_value tac_nam_input(tac_nam *nam)
{
    int64_t channels = tac_nam_width(nam->config, "in_channels", 1);
    if (!nam->input.graph)
        nam->input = tac_amp_input(nam->amp, channels);
    tac_amp_require_width(nam->config, channels, tac_dim_of(nam->input, 1), "its input");
    return nam->input;
}

/* NULL if there are too few. */
static const float *next_weights(tac_nam_weights *weights, int64_t count)
{
    weights->used += count;
    return weights->used <= weights->count ? weights->numbers + weights->used - count : NULL;
}

float tac_nam_take_number(tac_nam *nam)
{
    const float *number = next_weights(nam->weights, 1);
    return number ? *number : 0;
}

tac_value tac_nam_take(tac_nam *nam, tac_shape shape)
{
    int64_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= shape.dims[axis];
    const float *weights = next_weights(nam->weights, count);
    if (!weights)
        return tac_broadcast(tac_scalar(nam->input, 0), shape);
    return tac_constant(nam->amp->graph, tac_tensor_wrap(weights, TAC_F32, shape));
}

tac_amp_conv tac_nam_take_conv(tac_nam *nam, tac_nam_conv_shape shape)
{
    tac_amp_conv conv = {.dilation = tac_max64(shape.dilation, 1)};
    conv.groups = tac_amp_groups(shape.groups, shape.inputs, shape.outputs);
    conv.filter = tac_nam_take(
        nam, TAC_SHAPE(shape.outputs, shape.inputs / conv.groups, tac_max64(shape.taps, 1)));
    if (shape.bias)
        conv.bias = tac_nam_take(nam, TAC_SHAPE(shape.outputs));
    return conv;
}
