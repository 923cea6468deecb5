/* Nodes that only put their inputs somewhere: concat, a constant pad, slice_assign, the first
 * history of a value, a loop's update or join, and an alias that is copied. Copy elision offers
 * those places to the inputs' makers, and lowering copies whatever did not take them. */
#ifndef TAC_OPT_PLAN_MOVES_H
#define TAC_OPT_PLAN_MOVES_H

#include "opt/compiler.h"

/* How many of its inputs the node puts somewhere whole. */
size_t tac_part_count(const tac_compiler *c, tac_id id);
tac_id tac_part_at(const tac_compiler *c, tac_id id, size_t index);

/* loops.c: the row of `whole` that each turn reads or writes, at an entry or a join. */
tac_view tac_add_cursor(tac_compiler *c, tac_id part, tac_view whole);

/* Where that part goes. Ask in order, with `*at` starting as 0. */
tac_view tac_next_part(tac_compiler *c, tac_id id, size_t index, tac_dim *at);

#endif
