/* An oscillator's phase, summed in fixed point. The sum is exact, and whole cycles fall off the
 * top of it, so it is as good after a day as after a second. */
#include "graph/compose/compose.h"

#include <math.h>
#include <tactus/dsp.h>

#define CYCLE 0x1p62

tac_value tac_phase(tac_value frequency, int axis)
{
    tac_graph *g = TAC_ENTER("phase", frequency);
    if (!tac_check_type(frequency, TAC_FLOATS))
        return tac_leave(g, frequency);
    tac_value f = tac_widen(frequency);
    tac_value steps = tac_cast(tac_mul(tac_sub(f, tac_round(f)), tac_scalar(f, CYCLE)), TAC_I64);
    tac_value sum = tac_sub(tac_cumulative_sum(steps, axis, NULL), steps);

    /* Only the digits that the result can hold, so that it never rounds up to 1. */
    tac_dtype dtype = tac_dtype_of(frequency);
    int digits = dtype == TAC_F16 ? 11 : dtype == TAC_F32 ? 24 : 53;
    tac_value fraction = tac_and(sum, tac_scalar(sum, CYCLE - ldexp(CYCLE, -digits)));
    return tac_leave_as(g, tac_mul(tac_cast(fraction, tac_dtype_of(f)), tac_scalar(f, 1 / CYCLE)),
                        frequency);
}
