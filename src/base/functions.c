#include "base/functions.h"

#include <math.h>

/* libm neither allocates nor locks, but its header does not say so. */
TAC_TRUST_BEGIN

double tac_compute_real(tac_op op, double a, double b) TAC_RT
{
#define FORMULA(X, ID, name, operands, types, formula, traits)                                     \
    case TAC_OP_##ID:                                                                              \
        return formula;
    switch (op) {
        TAC_FUNCTIONS(FORMULA, ) // NOLINT(bugprone-branch-clone)
    default:
        return NAN;
    }
}

TAC_TRUST_END
