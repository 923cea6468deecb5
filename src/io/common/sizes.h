/* Conventions about sizes that formats share. */
#ifndef TAC_IO_COMMON_SIZES_H
#define TAC_IO_COMMON_SIZES_H

#include <tactus/tactus.h>

/* A size in a list where 0 stands for `copied`. A flexible one that is 0 would change the meaning
 * of the list, so that call is refused. */
static inline tac_dim tac_size_or_copy(tac_graph *g, tac_dim size, tac_dim copied)
{
    if (!tac_dim_is_fixed(size))
        tac_dim_require(g, tac_dim_min(g, copied, 1), size,
                        "in this operator's shape, a 0 would copy the input's size");
    return size == 0 ? copied : size;
}

#endif
