/* Sizes that data decides, and branches. Both keep the real-time contract: memory is planned for a
 * bound, and later steps work on the true size. [not real-time safe] */
#ifndef TACTUS_CONTROL_H
#define TACTUS_CONTROL_H

#include <tactus/dsp.h>

TAC_BEGIN_C

/* The one element of an integer or bool value, as a flexible size; a negative one gives 0. `bound`
 * is a size, or TAC_ANY where shapes give none. A call that finds more fails with TAC_ERR_LIMIT. A
 * size that is made inside a loop or a branch cannot be used outside it. */
TAC_API tac_dim tac_dim_from(tac_value count, tac_dim bound);

/* Lowers the bound of each such size that is made from now on. With 0, the default, they keep their
 * own, and TAC_ANY stands for TAC_DEFAULT_SIZE_LIMIT. */
TAC_API void tac_graph_set_size_limit(tac_graph *g, int64_t limit);
enum { TAC_DEFAULT_SIZE_LIMIT = 2048 };

/* The indices of the elements that are not zero or false, in row-major order: i64 [rank, count]. */
TAC_API tac_value tac_nonzero(tac_value x);

/* The parts of x along the axis where a bool vector, which is no longer than that, is true. */
TAC_API tac_value tac_compress(tac_value x, tac_value keep, int axis);

/* A branch runs one of two sides. A side is every node that is built from a value given to it, and
 * what it requires of that value's sizes is checked only when it runs.
 *
 *     tac_branch loud = tac_if(tac_greater(peak, threshold));
 *     tac_value y = tac_either(loud, denoise(tac_then(loud, x)), tac_else(loud, x));
 */
typedef struct tac_branch {
    tac_loop sides[2]; /* Of one turn or none: that for true, and that for false. */
    size_t older_sizes;
} tac_branch;

/* The condition is one bool. */
TAC_API tac_branch tac_if(tac_value condition);

/* x, as given to one side. */
TAC_API tac_value tac_then(tac_branch branch, tac_value x);
TAC_API tac_value tac_else(tac_branch branch, tac_value x);

/* The value of the side that ran. They have one type and rank; their sizes may differ. */
TAC_API tac_value tac_either(tac_branch branch, tac_value if_true, tac_value if_false);

TAC_END_C

#endif
