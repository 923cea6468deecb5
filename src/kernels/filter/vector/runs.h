/* The filter's inner loops, each over a run of elements that lie together. */
#ifndef TAC_KERNELS_FILTER_VECTOR_RUNS_H
#define TAC_KERNELS_FILTER_VECTOR_RUNS_H

#include "kernels/filter/filter.h"
#include "kernels/vec/fixed.h"

/* All these work on at least this many elements, and so may touch that many. */
enum { SHORTEST_RUN = BVEC_BYTES };

/* Combines `bytes` of each run that the pairs name. `to` is none of them. */
typedef void tac_combine_fn(char *to, const char *const *runs, const tac_filter_pairs *pairs,
                            int64_t bytes) TAC_RT;

tac_combine_fn *TAC_ISA(tac_choose_combiner)(tac_op combine, tac_dtype working) TAC_RT;

/* Between any two of u8, fixed point and f32, or from f32 to f32. To or from f32, it multiplies by
 * `factor`. It rounds to nearest, and to u8 it saturates. */
void TAC_ISA(tac_convert_run)(char *to, tac_dtype to_type, const char *from, tac_dtype from_type,
                              int64_t count, float factor) TAC_RT;

#endif
