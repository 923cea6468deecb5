#include "kernels/conv/vector/tile_ends.h"

void TAC_ISA(tac_finish_partial_tile)(const tac_block *block, const vec *sums, int64_t row,
                                      int64_t column, int rows, int vectors, int64_t lanes) TAC_RT
{
    for (int r = 0; r < rows; r++) {
        vec pair[2] = {sums[r * vectors], sums[r * vectors + vectors - 1]};
        if (vectors == 1)
            finish_rows(TAC_CONV_DENSE, block, pair, row + r, column, 1, 1, lanes);
        else
            finish_rows(TAC_CONV_DENSE, block, pair, row + r, column, 1, 2, lanes);
    }
}

void TAC_ISA(tac_tanh_vectors)(vec *vectors, int count) TAC_RT
{
    for (int i = 0; i < count; i++)
        vectors[i] = vec_tanh(vectors[i]);
}
