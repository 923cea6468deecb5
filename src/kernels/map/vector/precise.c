/* Accurate maths from SLEEF where the build and the instruction set have it, else from libm. */
#include "kernels/vec/maths.h"

#include <math.h>

#if defined(TAC_HAVE_SLEEF) && defined(VEC_SLEEF)
#include <sleef.h>
#define APPLY(function)                                                                            \
    for (int i = 0; i < count; i += VEC_LANES)                                                     \
    vec_store(x + i, VEC_SLEEF(function, u10)(vec_load(x + i)))
#define APPLY_TO_PAIRS(function)                                                                   \
    for (int i = 0; i < count; i += VEC_LANES)                                                     \
    vec_store(x + i, VEC_SLEEF(function, u10)(vec_load(x + i), vec_load(y + i)))
#else
#define APPLY(function) APPLY_LIBM(function)
#define APPLY_TO_PAIRS(function)                                                                   \
    for (int i = 0; i < count; i++)                                                                \
    x[i] = function##f(x[i], y[i])
#endif

#define APPLY_LIBM(function)                                                                       \
    for (int i = 0; i < count; i++)                                                                \
    x[i] = function##f(x[i])

/* Neither library allocates or locks, but their headers do not say so. */
TAC_TRUST_BEGIN

// clang-format off
void tac_precise_maths(tac_op op, float *x, const float *y, int count) TAC_RT
{
    count *= VEC_LANES;
    switch (op) {
    case TAC_OP_EXP:   APPLY(exp); break;
    case TAC_OP_EXPM1: APPLY(expm1); break;
    case TAC_OP_LOG:   APPLY(log); break;
    case TAC_OP_TANH:  APPLY(tanh); break;
    case TAC_OP_ERF:   APPLY(erf); break;
    case TAC_OP_SIN:   APPLY(sin); break;
    case TAC_OP_COS:   APPLY(cos); break;
    case TAC_OP_TAN:   APPLY(tan); break;
    case TAC_OP_ASIN:  APPLY(asin); break;
    case TAC_OP_ACOS:  APPLY(acos); break;
    case TAC_OP_ATAN:  APPLY(atan); break;
    case TAC_OP_ATANH: APPLY(atanh); break;
    case TAC_OP_POW:   APPLY_TO_PAIRS(pow); break;
    /* SLEEF's versions of these overflow long before the results do. */
    case TAC_OP_LOG1P: APPLY_LIBM(log1p); break;
    case TAC_OP_SINH:  APPLY_LIBM(sinh); break;
    case TAC_OP_COSH:  APPLY_LIBM(cosh); break;
    case TAC_OP_ASINH: APPLY_LIBM(asinh); break;
    case TAC_OP_ACOSH: APPLY_LIBM(acosh); break;
    case TAC_OP_REM:
        for (int i = 0; i < count; i++)
            x[i] = fmodf(x[i], y[i]);
        break;
    default:
        for (int i = 0; i < count; i++)
            x[i] = (float)tac_compute_real(op, x[i], tac_op_is_unary(op) ? 0 : y[i]);
        break;
    }
}
// clang-format on

TAC_TRUST_END
