/* Reductions of f64, and of integers, which wrap around. A task is one line. */
#include "kernels/reduce/reduce.h"
#include "kernels/exact/wide.h"
#include "kernels/loops.h"
#include "kernels/table.h"

#include <math.h>

typedef struct exact_reduce_plan {
    tac_loops kept, folded;
} exact_reduce_plan;

static void bind_exact_reduce(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    const tac_reduce_params *params = step->params;
    exact_reduce_plan *plan = tac_plan_of(step);
    tac_plan_loops(&plan->kept, step->operands, 2, ~params->axes);
    tac_plan_loops(&plan->folded, &step->operands[1], 1, params->axes);
    call->tasks = tac_loop_count(&plan->kept, 0);
    call->cost = call->tasks * (20 + 2 * tac_loop_count(&plan->folded, 0));
}

static int64_t fold_line(const tac_loops *folded, const char *data, tac_op combine, tac_dtype dtype)
{
    double identity = combine == TAC_OP_MIN   ? INFINITY
                      : combine == TAC_OP_MAX ? -INFINITY
                                              : combine == TAC_OP_MUL;
    int64_t total = tac_wide_from_real(identity, TAC_F64);
    tac_cast_wide(&total, 1, TAC_F64, dtype); /* It saturates. */
    int64_t length = folded->sizes[0], stride = folded->strides[0][0];
    for (int64_t row = 0, rows = tac_loop_count(folded, 1); row < rows && length > 0; row++) {
        int64_t offsets[TAC_MAX_LOOP_OPERANDS] = {0}, values[TAC_WIDE_STRIP];
        tac_loop_offsets(folded, 1, row, offsets);
        for (int64_t start = 0; start < length; start += TAC_WIDE_STRIP) {
            int64_t count = tac_min64(TAC_WIDE_STRIP, length - start);
            tac_read_wide(values, data + (offsets[0] + start * stride) * tac_item_size(dtype),
                          stride, count, dtype);
            for (int64_t i = 0; i < count; i++)
                total = tac_combine_wide(combine, total, values[i], dtype);
        }
    }
    return total;
}

static void run_exact_reduce(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end)
    TAC_RT
{
    const tac_reduce_params *params = step->params;
    const exact_reduce_plan *plan = tac_plan_of(step);
    const tac_view *result = &step->operands[0], *x = &step->operands[1];
    for (int64_t task = begin; task < end; task++) {
        int64_t offsets[TAC_MAX_LOOP_OPERANDS] = {0};
        tac_loop_offsets(&plan->kept, 0, task, offsets);
        int64_t total =
            fold_line(&plan->folded, tac_data_at(worker, x, offsets[1]), params->combine, x->dtype);
        int64_t divisor = x->dtype == TAC_F64 ? tac_wide_from_real((double)step->sizes[0], TAC_F64)
                                              : step->sizes[0];
        total = tac_combine_wide(TAC_OP_DIV, total, divisor, x->dtype);
        tac_write_wide(tac_data_at(worker, result, offsets[0]), 0, &total, 1, result->dtype);
    }
}

TAC_SCALAR_KERNEL(exact_reduce, .plan_bytes = sizeof(exact_reduce_plan), .bind = bind_exact_reduce,
                  .variants = TAC_ONE_VARIANT(run_exact_reduce));
