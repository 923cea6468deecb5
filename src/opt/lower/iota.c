#include "opt/lower/lowerings.h"

void tac_lower_iota(tac_compiler *c, const tac_group *group)
{
    tac_draft *step = tac_add_plain_step(c, group, &tac_kernel_iota, NULL, 0);
    tac_add_size(c, step, tac_node_at(c, group->anchor)->attrs.start);
}
