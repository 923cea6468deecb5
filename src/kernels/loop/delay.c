/* One turn of the delay lines of a body that runs as steps. Its parameter is the longest delay. */
#include "kernels/loop/line.h"
#include "kernels/loops.h"

enum { RESULT, X, BACK, LINES, OPERANDS };

static void bind_delay(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    tac_plan_loops(tac_plan_of(step), step->operands, OPERANDS, ~0U);
    call->cost *= 10;
}

static void run_delay(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end) TAC_RT
{
    (void)begin, (void)end;
    const tac_loops *loops = tac_plan_of(step);
    int32_t longest = (int32_t)*(const int64_t *)step->params;
    for (int64_t row = 0, rows = tac_loop_count(loops, 1); row < rows; row++) {
        int64_t offsets[TAC_MAX_LOOP_OPERANDS] = {0};
        tac_loop_offsets(loops, 1, row, offsets);
        float *at[OPERANDS];
        for (int64_t i = 0; i < loops->sizes[0]; i++) {
            for (int k = 0; k < OPERANDS; k++)
                at[k] = (float *)tac_data_at(worker, &step->operands[k],
                                             offsets[k] + i * loops->strides[k][0]);
            *at[RESULT] = tac_run_line(at[LINES], longest, *at[X], *at[BACK]);
        }
    }
}

TAC_SCALAR_KERNEL(delay, .plan_bytes = sizeof(tac_loops), .bind = bind_delay,
                  .variants = TAC_ONE_VARIANT(run_delay));
