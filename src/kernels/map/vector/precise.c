/* Accurate maths from SLEEF where the build and the instruction set have it, else from libm. */
#include "kernels/vec/maths.h"

#include <math.h>

/* Sets each x[i] to a function of the arguments. */
#define BY_LIBM(function, ...)                                                                     \
    for (int i = 0; i < count; i++)                                                                \
    x[i] = function##f(__VA_ARGS__)

#if defined(TAC_HAVE_SLEEF) && defined(VEC_SLEEF)
#include <sleef.h>
#define APPLY(function, ...)                                                                       \
    for (int i = 0; i < count; i += VEC_LANES)                                                     \
    vec_store(x + i, VEC_SLEEF(function, u10)(__VA_ARGS__))
#define AT(array) vec_load((array) + i)
#else
#define APPLY BY_LIBM
#define AT(array) (array)[i]
#endif

/* Neither library allocates or locks, but their headers do not say so. */
TAC_TRUST_BEGIN

// clang-format off
void tac_precise_maths(tac_op op, float *x, const float *y, int count) TAC_RT
{
    count *= VEC_LANES;
    switch (op) {
    case TAC_OP_EXP:   APPLY(exp, AT(x)); break;
    case TAC_OP_EXPM1: APPLY(expm1, AT(x)); break;
    case TAC_OP_LOG:   APPLY(log, AT(x)); break;
    case TAC_OP_TANH:  APPLY(tanh, AT(x)); break;
    case TAC_OP_ERF:   APPLY(erf, AT(x)); break;
    case TAC_OP_SIN:   APPLY(sin, AT(x)); break;
    case TAC_OP_COS:   APPLY(cos, AT(x)); break;
    case TAC_OP_TAN:   APPLY(tan, AT(x)); break;
    case TAC_OP_ASIN:  APPLY(asin, AT(x)); break;
    case TAC_OP_ACOS:  APPLY(acos, AT(x)); break;
    case TAC_OP_ATAN:  APPLY(atan, AT(x)); break;
    case TAC_OP_ATANH: APPLY(atanh, AT(x)); break;
    case TAC_OP_POW:   APPLY(pow, AT(x), AT(y)); break;
    case TAC_OP_REM:   BY_LIBM(fmod, x[i], y[i]); break;
    /* SLEEF's versions of these overflow long before the results do. */
    case TAC_OP_LOG1P: BY_LIBM(log1p, x[i]); break;
    case TAC_OP_SINH:  BY_LIBM(sinh, x[i]); break;
    case TAC_OP_COSH:  BY_LIBM(cosh, x[i]); break;
    case TAC_OP_ASINH: BY_LIBM(asinh, x[i]); break;
    case TAC_OP_ACOSH: BY_LIBM(acosh, x[i]); break;
    default:
        for (int i = 0; i < count; i++)
            x[i] = (float)tac_compute_real(op, x[i], tac_op_is_unary(op) ? 0 : y[i]);
        break;
    }
}
// clang-format on

TAC_TRUST_END
