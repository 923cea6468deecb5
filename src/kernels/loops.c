#include "kernels/loops.h"

/* Lists the axes to loop over, by rising stride. A broadcast axis goes outermost. */
static int order_axes(const tac_view *lead, uint32_t axes, int *order)
{
    int count = 0;
    for (int axis = lead->rank - 1; axis >= 0; axis--) {
        if (!(axes >> axis & 1) || lead->dims[axis] == 1)
            continue;
        uint64_t key = (uint64_t)tac_abs64(lead->strides[axis]) - 1;
        int at = count++;
        for (; at > 0 && (uint64_t)tac_abs64(lead->strides[order[at - 1]]) - 1 > key; at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    return count;
}

static bool continues_level(const tac_loops *loops, int level, const tac_view *operands, int axis)
{
    for (int i = 0; i < loops->operand_count; i++)
        if (operands[i].strides[axis] != loops->strides[i][level] * loops->sizes[level])
            return false;
    return true;
}

void tac_plan_loops(tac_loops *loops, const tac_view *operands, int count, uint32_t axes) TAC_RT
{
    loops->levels = 0;
    loops->operand_count = count;
    for (int level = 0; level < TAC_MAX_RANK; level++)
        loops->sizes[level] = 1;
    for (int i = 0; i < count; i++)
        memset(loops->strides[i], 0, sizeof loops->strides[i]);

    int order[TAC_MAX_RANK];
    int axis_count = order_axes(operands, axes, order);
    for (int n = 0; n < axis_count; n++) {
        int axis = order[n];
        if (loops->levels == 0 || !continues_level(loops, loops->levels - 1, operands, axis)) {
            for (int i = 0; i < count; i++)
                loops->strides[i][loops->levels] = operands[i].strides[axis];
            loops->levels++;
        }
        loops->sizes[loops->levels - 1] *= operands->dims[axis];
    }
}
