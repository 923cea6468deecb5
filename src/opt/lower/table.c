/* How each operator that anchors a group is lowered. Sources and aliases need no step. */
#include "opt/lower/lowerings.h"

// clang-format off
static const tac_lowering lowerings[TAC_OP_COUNT] = {
    [TAC_OP_IOTA]             = {.lower = tac_lower_iota},

    [TAC_OP_CONCAT]           = {.lower = tac_lower_move, .keeps_order = true},
    [TAC_OP_PAD]              = {.lower = tac_lower_pad, .keeps_order = true},
    [TAC_OP_SLICE_ASSIGN]     = {.lower = tac_lower_slice_assign, .keeps_order = true},
    [TAC_OP_HISTORY]          = {.lower = tac_lower_move, .keeps_order = true},
    [TAC_OP_GATHER]           = {.lower = tac_lower_gather},
    [TAC_OP_GATHER_ELEMENTS]  = {.lower = tac_lower_gather},
    [TAC_OP_GATHER_ND]        = {.lower = tac_lower_gather},
    [TAC_OP_SCATTER_ELEMENTS] = {.lower = tac_lower_scatter, .keeps_order = true},
    [TAC_OP_SCATTER_ND]       = {.lower = tac_lower_scatter, .keeps_order = true},

    [TAC_OP_REDUCE]           = {.lower = tac_lower_reduce, .converts_input = true, .keeps_order = true},
    [TAC_OP_SCAN]             = {.lower = tac_lower_scan, .keeps_order = true},
    [TAC_OP_RANK]             = {.lower = tac_lower_rank, .keeps_order = true},
    [TAC_OP_SOFTMAX]          = {.lower = tac_lower_softmax, .converts_input = true, .keeps_order = true},
    [TAC_OP_TOP_SOFTMAX]      = {.lower = tac_lower_top_softmax, .keeps_order = true},
    [TAC_OP_NORMALIZE]        = {.lower = tac_lower_normalize, .hosts_epilogue = true, .converts_input = true,
                                 .keeps_order = true},
    [TAC_OP_DFT]              = {.lower = tac_lower_dft, .converts_input = true},

    [TAC_OP_MATMUL]           = {.lower = tac_lower_product, .hosts_epilogue = true},
    [TAC_OP_CONV]             = {.lower = tac_lower_product, .hosts_epilogue = true},
    [TAC_OP_POOL]             = {.lower = tac_lower_product, .hosts_epilogue = true},
    [TAC_OP_RECURRENT]        = {.lower = tac_lower_recurrent},
    [TAC_OP_RESIZE]           = {.lower = tac_lower_resize, .hosts_epilogue = true, .converts_input = true,
                                 .keeps_order = true},
    [TAC_OP_YUV]              = {.lower = tac_lower_resize, .hosts_epilogue = true, .converts_input = true,
                                 .keeps_order = true},
    [TAC_OP_SUPPRESS]         = {.lower = tac_lower_suppress},
};
// clang-format on

const tac_lowering *tac_lowering_of(tac_op op)
{
    return &lowerings[op];
}
