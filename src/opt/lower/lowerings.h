/* The lowerings that table.c lists, and those that they share. */
#ifndef TAC_OPT_LOWER_LOWERINGS_H
#define TAC_OPT_LOWER_LOWERINGS_H

#include "opt/lower.h"

tac_lower_fn tac_lower_elementwise, tac_lower_iota;
tac_lower_fn tac_lower_move, tac_lower_copied_alias, tac_lower_slice_assign;
tac_lower_fn tac_lower_pad, tac_lower_pad_from_edges;
tac_lower_fn tac_lower_gather, tac_lower_scatter;
tac_lower_fn tac_lower_reduce, tac_lower_scan, tac_lower_rank;
tac_lower_fn tac_lower_softmax, tac_lower_top_softmax, tac_lower_normalize, tac_lower_dft;
tac_lower_fn tac_lower_product, tac_lower_integer_matmul, tac_lower_recurrent;
tac_lower_fn tac_lower_resize, tac_lower_suppress;

#endif
