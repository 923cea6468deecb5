#include "kernels/dft/dft.h"

#include "opt/lower/lowerings.h"

void tac_lower_dft(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    const tac_dft_attrs *attrs = &node->attrs.dft;
    const tac_shape *x = &tac_node_at(c, node->inputs[0])->shape;
    bool real = attrs->one_sided && (attrs->inverse || x->dims[x->rank - 1] == 1);
    tac_dft_params params = {.length = attrs->length, .inverse = attrs->inverse};
    if (!tac_plan_dft(c->kernels.dft, real, &c->program->pool, &params))
        tac_give_up(c, TAC_ERR_MEMORY, "out of memory while planning a Fourier transform.");
    tac_add_plain_step(c, group, c->kernels.dft, &params, sizeof params);
}
