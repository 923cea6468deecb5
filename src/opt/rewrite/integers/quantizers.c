/* What the rules ask about quantisers and clamps. */
#include "opt/rewrite/integers/integers.h"

#include <math.h>

bool tac_is_per_tensor(tac_value value, tac_op op, tac_quantizer *q)
{
    if (tac_op_of(value) != op)
        return false;
    *q = tac_quantizer_of(value);
    if (tac_fixed_count(q->scale) != 1 || tac_fixed_count(q->zero) != 1 ||
        !tac_has_shape(q->x, &tac_node_of(value)->shape))
        return false;
    q->scale = tac_fold(tac_reshaped(q->scale, TAC_SCALAR));
    q->zero = tac_fold(tac_reshaped(q->zero, TAC_SCALAR));
    return true;
}

bool tac_has_known_scale(tac_value value, tac_op op, double *scale, double *zero)
{
    tac_quantizer q;
    return tac_is_per_tensor(value, op, &q) && tac_dtype_of(q.scale) == TAC_F32 &&
           tac_is_uniform(q.scale, scale) && tac_is_uniform(q.zero, zero) && *scale > 0 &&
           isnormal((float)*scale);
}

int tac_clamped_operand(tac_value value)
{
    double limit;
    if (tac_op_of(value) != TAC_OP_MIN && tac_op_of(value) != TAC_OP_MAX)
        return -1;
    for (int side = 0; side < 2; side++)
        if (tac_is_uniform(tac_operand(value, !side), &limit) && !isnan(limit) &&
            tac_has_shape(tac_operand(value, (size_t)side), &tac_node_of(value)->shape))
            return side;
    return -1;
}

tac_limits tac_clamp_limits(tac_value clamp, tac_limits limits)
{
    double limit = 0;
    tac_is_uniform(tac_operand(clamp, !tac_clamped_operand(clamp)), &limit);
    float (*bound)(float, float) = tac_op_of(clamp) == TAC_OP_MAX ? fmaxf : fminf;
    return (tac_limits){bound(limits.least, (float)limit), bound(limits.greatest, (float)limit), 0};
}

tac_limits tac_quantize_limits(tac_limits floats, double scale, double zero, tac_dtype dtype)
{
    float lowest = dtype == TAC_I8 ? INT8_MIN : 0, ends[] = {floats.least, floats.greatest};
    for (int i = 0; i < 2; i++)
        ends[i] = fminf(fmaxf(nearbyintf(ends[i] / (float)scale) + (float)zero, lowest),
                        lowest + UINT8_MAX);
    return (tac_limits){ends[0], ends[1], (float)zero};
}

tac_value tac_as_vector(tac_value value)
{
    tac_dim count = tac_element_count(value.graph, &tac_node_of(value)->shape);
    return tac_fold(tac_reshaped(value, TAC_SHAPE(count)));
}
