/* The lowerings that table.c lists. A comment names the flags of tac_lowering that one supports. */
#ifndef TAC_OPT_LOWER_LOWERINGS_H
#define TAC_OPT_LOWER_LOWERINGS_H

#include "opt/lower.h"

tac_lower_fn tac_lower_iota;
tac_lower_fn tac_lower_pad_from_edges; /* keeps_order */
tac_lower_fn tac_lower_gather;
tac_lower_fn tac_lower_scatter;   /* keeps_order. x is not copied if the result lies on it. */
tac_lower_fn tac_lower_reduce;    /* converts_input, keeps_order */
tac_lower_fn tac_lower_scan;      /* keeps_order */
tac_lower_fn tac_lower_rank;      /* keeps_order */
tac_lower_fn tac_lower_softmax;   /* converts_input, keeps_order */
tac_lower_fn tac_lower_normalize; /* hosts_epilogue, converts_input, keeps_order */
tac_lower_fn tac_lower_dft;       /* converts_input */
tac_lower_fn tac_lower_recurrent;
tac_lower_fn tac_lower_integer_matmul;
tac_lower_fn tac_lower_resize; /* For yuv too. hosts_epilogue, converts_input, keeps_order */
tac_lower_fn tac_lower_suppress;

#endif
