/* The recurrence of an RNN, GRU or LSTM, and the layout of its weights. */
#ifndef TAC_KERNELS_RECURRENT_RECURRENT_H
#define TAC_KERNELS_RECURRENT_RECURRENT_H

#include "base/recurrent.h"
#include "kernels/table.h"

/* The kernel's operands, all f32 but the last, which may be missing. */
enum {
    TAC_CELL_RESULT,  /* [time, batch, state] */
    TAC_CELL_INITIAL, /* [batch, state]; if carried, as tac_pack_cell_state leaves it. */
    TAC_CELL_GATES,   /* [time, batch, gates * hidden], or [time, batch, inputs] to project. */
    TAC_CELL_WEIGHTS, /* Packed. */
    TAC_CELL_ACTIVE   /* bool [time, batch] */
};

enum {
    TAC_CELL_DEPTH_STEP = 4, /* The inputs of the product are padded to a multiple of this. */
    TAC_CELL_EXTRAS = 3,
    TAC_CELL_MOST_INPUTS = 16, /* To project. With more, the tiles of a matrix product win. */
    TAC_CELL_ROWS = 16         /* An even number of rows of the batch that advance together. */
};

/* Units go in blocks of one vector. A block's weights are [depth][gate][lane], and then
 * [TAC_CELL_EXTRAS][lane] for a GRU's reset bias or an LSTM's peepholes. Padding is zero. */
typedef struct tac_cell_layout {
    int64_t hidden, depth, blocks, block_floats;
    int gates, lanes;
    /* The sizes of packed weights, of a packed projection, and of one row's state: an h for even
     * steps, its c, and an h for odd ones, each in whole blocks. */
    int64_t packed_floats, projection_floats, row_floats;
} tac_cell_layout;

typedef struct tac_cell_params {
    tac_cell_layout layout;
    tac_cell cell;
    tac_gate_function functions[3];
    float alphas[3], betas[3], clip;
    bool reset_before, has_peepholes, has_active, carries_state, precise;
    bool is_usual; /* Sigmoid gates, tanh elsewhere, and none of the options but a reset bias. */

    /* If not NULL, the kernel makes the gates from a few inputs itself, in time that it would have
     * spent waiting. A block's part is [bias, then each input][gate][lane]. */
    const float *projection;
    int64_t inputs;
} tac_cell_params;

/* Sets the layout, and `is_usual`, from the other parameters. */
const tac_kernel *tac_cell_choose(const tac_kernels *kernels, int64_t hidden,
                                  tac_cell_params *params);

/* Adds f32 [rows, gates * hidden] to a packed projection, from `first_row` on. Row 0 is the bias.
 */
void tac_pack_projection_rows(const tac_cell_params *params, float *packed, const float *from,
                              int64_t first_row, int64_t rows);

/* From f32 [batch, state] to zeroed rows. */
void tac_pack_cell_state(const tac_cell_params *params, float *rows, const float *from,
                         int64_t batch);

/* The kernel pack_recurrence takes (packed, weights [gates * hidden, hidden], a vector of extras or
 * none), with the layout as params. */

#endif
