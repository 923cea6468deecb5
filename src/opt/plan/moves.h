/* Nodes that only put their first inputs somewhere: concat, a constant pad, slice_assign, the first
 * history of a value, a body's exit, and an alias that is copied. Copy elision offers those places
 * to the inputs' makers, and lowering copies whatever did not take them. */
#ifndef TAC_OPT_PLAN_MOVES_H
#define TAC_OPT_PLAN_MOVES_H

#include "opt/compiler.h"

/* How many of its inputs the node puts somewhere whole. */
size_t tac_part_count(const tac_compiler *c, tac_id id);

/* The part of `whole` that each turn of a body reads or writes, at the node on its edge. */
tac_view tac_add_cursor(tac_compiler *c, tac_id edge, tac_view whole);

/* Where input `index` goes. Ask in order, with `*at` starting as 0. */
tac_view tac_next_part(tac_compiler *c, tac_id id, size_t index, tac_dim *at);

#endif
