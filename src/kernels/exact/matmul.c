/* The product of matrices of f64, or of integers, which wrap around. The operands are the result, a
 * and b, with the same leading axes. */
#include "kernels/exact/wide.h"
#include "kernels/loops.h"
#include "kernels/table.h"

enum { RESULT, A, B };

/* A task is a stretch of one row of the result. */
static void bind_exact_matmul(const tac_step *step, tac_kernel_call *call) TAC_RT
{
    tac_view views[] = {step->operands[RESULT], step->operands[A], step->operands[B]};
    int column_axis = views->rank - 1;
    views[A].strides[column_axis] = views[B].strides[column_axis - 1] = 0;
    tac_stretches *stretches = tac_plan_of(step);
    tac_plan_loops(&stretches->loops, views, 3, ~0U);
    call->tasks = tac_cut_stretches(stretches, TAC_WIDE_STRIP);
    call->cost = 2 * tac_loop_count(&stretches->loops, 0) * views[A].dims[column_axis];
}

TAC_INLINE void add_products(int64_t *sums, const int64_t *x, const int64_t *y, int64_t count,
                             tac_dtype dtype)
{
    for (int64_t i = 0; i < count; i++)
        sums[i] = tac_combine_wide(TAC_OP_ADD, sums[i],
                                   tac_combine_wide(TAC_OP_MUL, x[i], y[i], dtype), dtype);
}

static void run_exact_matmul(const tac_step *step, tac_worker *worker, int64_t begin, int64_t end)
    TAC_RT
{
    const tac_stretches *stretches = tac_plan_of(step);
    const tac_view *result = &step->operands[RESULT], *a = &step->operands[A];
    const tac_view *b = &step->operands[B];
    int last = result->rank - 1;
    for (int64_t task = begin; task < end; task++) {
        int64_t offsets[TAC_MAX_LOOP_OPERANDS] = {0},
                count = tac_locate_stretch(stretches, task, offsets);
        int64_t sums[TAC_WIDE_STRIP] = {0}, x[TAC_WIDE_STRIP], y[TAC_WIDE_STRIP];
        for (int64_t k = 0; k < a->dims[last]; k++) {
            tac_read_wide(x, tac_data_at(worker, a, offsets[A] + k * a->strides[last]),
                          tac_stretch_stride(stretches, A), count, a->dtype);
            tac_read_wide(y, tac_data_at(worker, b, offsets[B] + k * b->strides[last - 1]),
                          tac_stretch_stride(stretches, B), count, b->dtype);
            if (result->dtype == TAC_F64)
                add_products(sums, x, y, count, TAC_F64);
            else
                add_products(sums, x, y, count, TAC_I64);
        }
        tac_write_wide(tac_data_at(worker, result, offsets[RESULT]),
                       tac_stretch_stride(stretches, RESULT), sums, count, result->dtype);
    }
}

TAC_SCALAR_KERNEL(exact_matmul, .plan_bytes = sizeof(tac_stretches), .bind = bind_exact_matmul,
                  .variants = TAC_ONE_VARIANT(run_exact_matmul));
