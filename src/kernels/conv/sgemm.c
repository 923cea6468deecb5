#include "kernels/conv/conv.h"

enum { CBLAS_ROW_MAJOR = 101, CBLAS_NO_TRANSPOSE = 111 };

/* Only a context that has given up the real-time contract has this step. */
TAC_TRUST_BEGIN
static void run_sgemm(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    (void)begin, (void)end;
    const tac_sgemm_params *params = step->params;
    const tac_view *product = &step->operands[0], *a = &step->operands[1], *b = &step->operands[2];
    int m = (int)a->dims[0], k = (int)a->dims[1], n = (int)b->dims[1];
    params->sgemm(CBLAS_ROW_MAJOR, CBLAS_NO_TRANSPOSE, CBLAS_NO_TRANSPOSE, m, n, k, 1,
                  (const float *)tac_data(worker, a), k, (const float *)tac_data(worker, b), n, 0,
                  (float *)tac_data(worker, product), n);
}
TAC_TRUST_END

TAC_SCALAR_KERNEL(sgemm, .variants = TAC_ONE_VARIANT(run_sgemm));
