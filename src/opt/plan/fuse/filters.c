/* Has a filter read the samples that its input's levels are made of, and scale its result. */
#include "opt/plan/fuse/patterns.h"
#include "opt/rewrite/nodes.h"

tac_value tac_filter_samples(tac_value filter)
{
    float gain = 1;
    tac_value levels = tac_operand(filter, 0), samples = tac_samples_of(levels, true, &gain);
    if (samples.id == levels.id || gain < 0)
        return filter;
    tac_node node = *tac_node_of(filter);
    tac_filter_attrs *attrs = &node.attrs.filter;
    attrs->fill /= gain;
    attrs->white = attrs->white > 0 && tac_dtype_of(samples) == TAC_U8 ? UINT8_MAX : 0;
    const tac_value inputs[] = {samples, tac_operand(filter, 1), tac_operand(filter, 2)};
    tac_value result = tac_rebuild(filter.graph, &node, inputs, node.input_count);
    return gain == 1 ? result : tac_mul(result, tac_scalar(result, gain));
}
