/* The check_finite option. */
#include "kernels/loops.h"
#include "rt/context.h"

static bool is_finite(const char *data, int64_t at, tac_dtype dtype)
{
    if (dtype == TAC_F64)
        return __builtin_isfinite(((const double *)data)[at]);
    if (dtype == TAC_F16)
        return (((const uint16_t *)data)[at] & 0x7c00) != 0x7c00;
    return (tac_float_bits(((const float *)data)[at]) & 0x7f800000) != 0x7f800000;
}

static bool all_finite(const tac_worker *worker, const tac_view *view)
{
    tac_loops loops;
    tac_plan_loops(&loops, view, 1, ~0U);
    for (int64_t row = 0, rows = tac_loop_count(&loops, 1); row < rows; row++) {
        int64_t offsets[TAC_MAX_LOOP_OPERANDS] = {0};
        tac_loop_offsets(&loops, 1, row, offsets);
        for (int64_t i = 0; i < loops.sizes[0]; i++)
            if (!is_finite(tac_data(worker, view), offsets[0] + i * loops.strides[0][0],
                           view->dtype))
                return false;
    }
    return true;
}

tac_status tac_watch_finite(tac_context *ctx, const tac_bound_step *done) TAC_RT
{
    for (int i = 0; i < ctx->program->steps[done->index].result_count; i++) {
        tac_view result = done->step.operands[i];
        if (done->call.any_length)
            result.dims[done->step.length_axis] = *done->step.length;
        if (tac_is_float(result.dtype) && !all_finite(ctx->workers, &result))
            return tac_note_fault(ctx, TAC_FAULT_NOT_FINITE, done->index);
    }
    return TAC_OK;
}
