/* The filter's inner loops, each over a run of elements that lie together. */
#ifndef TAC_KERNELS_FILTER_VECTOR_RUNS_H
#define TAC_KERNELS_FILTER_VECTOR_RUNS_H

#include "kernels/filter/filter.h"
#include "kernels/vec/fixed.h"

/* All these work on at least this many elements, and so may touch that many. */
enum { SHORTEST_RUN = BVEC_BYTES };

/* Each works on `bytes` of some runs, of which `to` is none. */
typedef struct tac_combiner {
    void (*pairs)(char *to, const char *const *runs, const tac_filter_pairs *pairs, int64_t bytes)
        TAC_RT;
    /* Four results, `pitch` apart, from the windows that start at the first four runs. */
    void (*fours)(char *to, int64_t pitch, const char *const *runs, const tac_filter_pass *pass,
                  int64_t bytes) TAC_RT;
} tac_combiner;

tac_combiner TAC_ISA(tac_choose_combiner)(tac_op combine, tac_dtype working) TAC_RT;

/* Between any two of u8, fixed point and f32, or from f32 to f32. It multiplies by `factor`, but
 * from fixed point to u8 only drops the fraction bits. It rounds to nearest, and to u8 it
 * saturates. */
void TAC_ISA(tac_convert_run)(char *to, tac_dtype to_type, const char *from, tac_dtype from_type,
                              int64_t count, float factor) TAC_RT;

#endif
