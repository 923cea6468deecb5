/* Fills an i64 vector with the numbers from the step's one size upwards. */
#include "kernels/table.h"

static void run_iota(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    (void)begin, (void)end;
    const tac_view *result = step->operands;
    int64_t *to = (int64_t *)tac_data(worker, result);
    for (int64_t i = 0, count = tac_count_axes(result, 0, result->rank); i < count; i++)
        to[i * result->strides[0]] = step->sizes[0] + i;
}

TAC_SCALAR_KERNEL(iota, .variants = TAC_ONE_VARIANT(run_iota));
