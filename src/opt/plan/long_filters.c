/* Computes long convolutions of whole signals by FFT. Streaming has seen to those along its time.
 */
#include "opt/rewrite/long_filters.h"

#include "opt/compiler.h"

/* A signal of any length is taken to be so many times as long as its filter. */
enum { LIKELY_SPANS = 4 };

const tac_kernel *tac_long_filter_kernel(const tac_compiler *c)
{
    bool wanted = tac_pass_is_on(c, TAC_PASS_SIMPLIFY) && !c->options.precise_math;
    return wanted ? c->kernels.fft_conv : NULL;
}

static tac_value convolve_by_fft(tac_rewriter *rewriter, tac_value value, void *compiler)
{
    (void)rewriter;
    tac_compiler *c = compiler;
    tac_graph *g = c->g;
    if (tac_op_of(value) != TAC_OP_CONV)
        return value;
    tac_long_conv conv = {tac_operand(value, 0), tac_operand(value, 1),
                          tac_node_of(value)->attrs.window, 2};
    const tac_window_attrs *w = &conv.window;
    for (int axis = 3; axis < tac_rank_of(value); axis++)
        conv.axis = w->size[axis - 2] >= w->size[conv.axis - 2] ? axis : conv.axis;

    int i = conv.axis - 2;
    tac_dim count = tac_dim_of(value, conv.axis);
    int64_t span = tac_window_axis(w, i).span, frames = tac_greatest(c, count);
    if (frames > INT32_MAX)
        frames = LIKELY_SPANS * span;
    if (frames == 0 || (c->options.streaming && !tac_dim_is_fixed(count)))
        return value;
    tac_fft_conv_attrs attrs = {.partition =
                                    tac_partition_for(tac_long_filter_kernel(c), &conv, frames)};
    if (attrs.partition == 0)
        return value;

    attrs.offset = tac_dim_sub(g, span - 1, w->before[i]);
    tac_value y = tac_convolve_by_fft(&conv, attrs, tac_dim_mul(g, count, w->stride[i]));
    y = tac_sliced_along(y, conv.axis, (tac_axis_range){0, count, w->stride[i]});
    return tac_dtype_of(value) == TAC_F32 ? y : tac_cast(y, tac_dtype_of(value));
}

void tac_transform_long_filters(tac_compiler *c)
{
    c->changes += tac_rewrite(c->g, convolve_by_fft, c);
}
