/* Folds each of a bundle of lines into one number: the work of reduce, and half of normalize. Short
 * blocks are folded in f32 and joined in double, so the error does not grow with the length. */
#ifndef TAC_KERNELS_REDUCE_FOLD_H
#define TAC_KERNELS_REDUCE_FOLD_H

#include "kernels/reduce/vector/lines.h"

enum { TAC_FOLD_WIDTH = 128 }; /* The most lines in a bundle. */

typedef enum tac_fold_kind {
    TAC_FOLD_SUM,
    TAC_FOLD_DEVIATIONS, /* Sums each element less its line's centre... */
    TAC_FOLD_SQUARES,    /* ...or the square of that. */
    TAC_FOLD_PRODUCT,
    TAC_FOLD_MIN,
    TAC_FOLD_MAX
} tac_fold_kind;

typedef struct tac_fold_plan {
    bool across;
    tac_dtype dtype;
    int64_t length; /* Of a line. */
    tac_stretches lines;
    tac_loops folded;
} tac_fold_plan;

typedef struct tac_fold_job {
    tac_fold_kind kind;
    const char *data;
    int64_t width;
    int64_t begin, end;   /* Which elements of each line. */
    const float *centres; /* For those two; readable up to a whole vector. */
} tac_fold_job;

/* `views` are x, then any others to step through the lines with it. Returns the bundles' count. */
int64_t TAC_ISA(tac_plan_fold)(tac_fold_plan *plan, const tac_view *views, int count, uint32_t axes)
    TAC_RT;

/* `totals` has room for TAC_FOLD_WIDTH. */
void TAC_ISA(tac_fold)(const tac_fold_plan *plan, const tac_fold_job *job, double *totals) TAC_RT;

#endif
