#ifndef TESTS_SUPPORT_PARTS_H
#define TESTS_SUPPORT_PARTS_H

#include <tactus/context.h>

/* As tac_execute, but stopping each time that `cycles` have been spent. */
static inline tac_status execute_in_parts(tac_context *ctx, const tac_tensor *args, size_t count,
                                          int64_t cycles) TAC_RT
{
    tac_status status = tac_execute_begin(ctx, args, count);
    for (bool finished = false; status == TAC_OK && !finished;) {
        int64_t budget = cycles;
        status = tac_execute_resume(ctx, &budget, &finished);
    }
    return status;
}

#endif
