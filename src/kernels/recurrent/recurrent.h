/* The recurrence of an RNN, GRU or LSTM, and the layout of its weights. */
#ifndef TAC_KERNELS_RECURRENT_RECURRENT_H
#define TAC_KERNELS_RECURRENT_RECURRENT_H

#include "base/recurrent.h"
#include "kernels/kernel.h"

/* The kernel's operands, all f32 but the last, which may be missing. */
enum {
    TAC_CELL_RESULT,  /* [time, batch, state] */
    TAC_CELL_INITIAL, /* [batch, state] */
    TAC_CELL_GATES,   /* [time, batch, gates * hidden], or [time, batch, inputs] to project. */
    TAC_CELL_WEIGHTS, /* Packed. */
    TAC_CELL_ACTIVE   /* bool [time, batch] */
};

enum {
    TAC_CELL_DEPTH_STEP = 4, /* The inputs of the product are padded to a multiple of this. */
    TAC_CELL_EXTRAS = 3,
    TAC_CELL_ROWS = 16 /* An even number of rows of the batch that advance together. */
};

/* Units go in blocks of one vector. A block's weights are [depth][gate][lane], and then
 * [TAC_CELL_EXTRAS][lane] for a GRU's reset bias or an LSTM's peepholes. Padding is zero. */
typedef struct tac_cell_layout {
    int64_t hidden, depth, blocks, block_floats;
    int gates, lanes;
} tac_cell_layout;

typedef struct tac_cell_params {
    tac_cell_layout layout;
    tac_cell cell;
    tac_gate_function functions[3];
    float alphas[3], betas[3], clip;
    bool reset_before, has_peepholes, carries_state, precise;
    bool is_usual; /* Sigmoid gates, tanh elsewhere, and none of the options but a reset bias. */

    /* If not NULL, the kernel makes the gates from a few inputs itself, in time that it would have
     * spent waiting. A block's part is [bias, then each input][gate][lane]. */
    const float *projection;
    int64_t inputs;
} tac_cell_params;

/* Each row has its last h, its next h and its c, and all share one more for a GRU's reset h. */
static inline int64_t tac_cell_scratch_floats(const tac_cell_layout *layout)
{
    return (3 * TAC_CELL_ROWS + 1) * layout->blocks * layout->lanes;
}

/* Packs weights [gates * hidden, hidden] and a vector of extras, if its view is not NULL. It is
 * also the kernel pack_recurrence (packed, weights, extras or none), with the layout as params. */
void tac_pack_recurrence(const tac_cell_layout *layout, float *packed, const float *weights,
                         const tac_view *weights_view, const float *extras,
                         const tac_view *extras_view) TAC_RT;

#endif
