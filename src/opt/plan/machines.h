/* What the map machines can do, as the passes need to know it. */
#ifndef TAC_OPT_PLAN_MACHINES_H
#define TAC_OPT_PLAN_MACHINES_H

#include "kernels/map/map.h"
#include "opt/compiler.h"

/* Whether elementwise work needs the exact machine; and the number in a constant of one element
 * that the vector machine can hold. */
bool tac_needs_exact_machine(const tac_compiler *c, const tac_node *node);
bool tac_is_immediate(const tac_compiler *c, tac_id id, float *value);

#endif
