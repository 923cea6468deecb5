#include "graph/core/size_table.h"

#include <string.h>

bool tac_dim_is_fixed(tac_dim dim)
{
    return dim >= TAC_LEAST_FIXED || dim < TAC_FIRST_FLEXIBLE;
}

const tac_size *tac_size_of(const tac_sizes *sizes, tac_dim dim)
{
    if (tac_dim_is_fixed(dim) || tac_size_index(dim) >= sizes->count)
        return NULL;
    return &sizes->items[tac_size_index(dim)];
}

bool tac_same_shape(const tac_shape *a, const tac_shape *b)
{
    return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof(tac_dim)) == 0;
}
