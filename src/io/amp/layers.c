/* The layers that amp captures are made of, as ordinary operators. */
#include "io/amp/amp.h"

#include <float.h>
#include <math.h>
#include <string.h>

void tac_amp_reach_back(tac_amp *amp, int64_t frames, int64_t width)
{
    amp->reach += frames;
    amp->history += frames * width;
    if (amp->reach > TAC_AMP_MAX_REACH || amp->history > TAC_AMP_MAX_HISTORY)
        tac_loader_fail(amp->loader, TAC_ERR_LIMIT,
                        "its kernel sizes and dilations reach back too far: the limits are %d "
                        "frames, and %d samples over all channels.",
                        TAC_AMP_MAX_REACH, TAC_AMP_MAX_HISTORY);
}

tac_value tac_amp_convolve(tac_amp *amp, tac_value x, tac_amp_conv conv)
{
    if (tac_loader_failed(amp->loader))
        return x;
    tac_amp_reach_back(amp, (tac_dim_of(conv.filter, 2) - 1) * conv.dilation,
                       tac_dim_of(conv.filter, 1) * conv.groups);
    return tac_conv(x, conv.filter,
                    TAC_OPTIONS(tac_conv_options, .bias = conv.bias, .dilation = {conv.dilation},
                                .groups = conv.groups, .padding = TAC_PADDING_CAUSAL));
}

tac_value tac_amp_dense(tac_amp *amp, tac_value x, tac_value weights, tac_value bias)
{
    return tac_amp_convolve(amp, x,
                            (tac_amp_conv){tac_unsqueeze(weights, TAC_AXES(2)), bias, 1, 1});
}

tac_value tac_amp_batch_norm(tac_value x, tac_value mean, tac_value variance, tac_value scale,
                             tac_value bias, double epsilon)
{
    /* An epsilon of 0 would mean the default. */
    return tac_batch_norm(x, mean, variance, 1,
                          TAC_OPTIONS(tac_norm_options, .scale = scale, .bias = bias,
                                      .epsilon = fmaxf((float)epsilon, FLT_MIN)));
}

/* Adds a leading axis of 1, for a direction or a batch, unless `value` is none. */
static tac_value add_leading_axis(tac_value value)
{
    return value.graph ? tac_unsqueeze(value, TAC_AXES(0)) : value;
}

tac_value tac_amp_recurrent(tac_value x, tac_amp_cell cell)
{
    const tac_recurrent_options *options =
        TAC_OPTIONS(tac_recurrent_options, .bias = add_leading_axis(cell.bias),
                    .recurrent_bias = add_leading_axis(cell.recurrent_bias),
                    .initial_hidden = add_leading_axis(add_leading_axis(cell.hidden)),
                    .initial_cell = add_leading_axis(add_leading_axis(cell.cell)),
                    .gate_order = cell.gate_order, .reset_before = cell.reset_before,
                    .functions = {cell.gate_function, cell.state_function, cell.state_function});
    tac_value steps = tac_transpose(x, TAC_AXES(2, 0, 1));
    tac_recurrent result = (strlen(cell.gate_order) == 4 ? tac_lstm : tac_gru)(
        steps, add_leading_axis(cell.weights), add_leading_axis(cell.recurrence), options);
    return tac_transpose(tac_squeeze(result.sequence, TAC_AXES(1)), TAC_AXES(1, 2, 0));
}
