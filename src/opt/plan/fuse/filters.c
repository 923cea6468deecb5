/* Has a filter read the samples that its input's levels are made of. */
#include "opt/plan/fuse/patterns.h"
#include "opt/rewrite/nodes.h"

#include <math.h>

tac_value tac_filter_samples(tac_value filter)
{
    tac_value levels = tac_operand(filter, 0), cast = tac_operand(levels, 0);
    tac_value factor = tac_operand(levels, 1);
    double gain;
    if (tac_op_of(cast) != TAC_OP_CAST || tac_dtype_of(cast) != TAC_F32 ||
        !tac_has_shape(cast, &tac_node_of(levels)->shape) || !tac_is_uniform(factor, &gain) ||
        !(gain > 0 && isnormal((float)gain)))
        return filter;
    tac_value inputs[] = {tac_operand(cast, 0), tac_operand(filter, 1), tac_operand(filter, 2)};
    tac_dtype dtype = tac_dtype_of(inputs[0]);
    if (dtype != TAC_U8 && dtype != TAC_U16)
        return filter;
    tac_node node = *tac_node_of(filter);
    tac_filter_attrs *attrs = &node.attrs.filter;
    attrs->fill = (float)(attrs->fill / gain);
    attrs->white = attrs->white > 0 && dtype == TAC_U8 ? UINT8_MAX : 0;
    tac_value samples = tac_rebuild(filter.graph, &node, inputs, node.input_count);
    return tac_mul(samples, tac_scalar(samples, gain));
}
