#include "kernels/suppress/suppress.h"
#include "opt/lower/lowerings.h"

void tac_lower_suppress(tac_compiler *c, const tac_group *group)
{
    const tac_node *node = tac_node_at(c, group->anchor);
    tac_suppress_params params = {node->attrs.suppress.overlap,
                                  node->attrs.suppress.score_threshold};
    tac_add_plain_step(c, group, &tac_kernel_suppress, &params, sizeof params);
}
