#include "base/functions.h"

#include <math.h>

/* libm neither allocates nor locks, but its header does not say so. */
TAC_TRUST_BEGIN

double tac_compute_real(tac_op op, double a, double b) TAC_RT
{
    // clang-format off
    switch (op) {
    case TAC_OP_NEG:        return -a;
    case TAC_OP_ABS:        return fabs(a);
    case TAC_OP_SIGN:       return a == 0 || isnan(a) ? a : copysign(1, a);
    case TAC_OP_ROUND:      return nearbyint(a);
    case TAC_OP_SIGMOID:    return 1 / (1 + exp(-a));
    case TAC_OP_FLOOR:      return floor(a);
    case TAC_OP_CEIL:       return ceil(a);
    case TAC_OP_SQRT:       return sqrt(a);
    case TAC_OP_EXP:        return exp(a);
    case TAC_OP_TANH:       return tanh(a);
    case TAC_OP_ERF:        return erf(a);
    case TAC_OP_EXPM1:      return expm1(a);
    case TAC_OP_LOG:        return log(a);
    case TAC_OP_LOG1P:      return log1p(a);
    case TAC_OP_SIN:        return sin(a);
    case TAC_OP_COS:        return cos(a);
    case TAC_OP_TAN:        return tan(a);
    case TAC_OP_ASIN:       return asin(a);
    case TAC_OP_ACOS:       return acos(a);
    case TAC_OP_ATAN:       return atan(a);
    case TAC_OP_SINH:       return sinh(a);
    case TAC_OP_COSH:       return cosh(a);
    case TAC_OP_ASINH:      return asinh(a);
    case TAC_OP_ACOSH:      return acosh(a);
    case TAC_OP_ATANH:      return atanh(a);
    case TAC_OP_ADD:        return a + b;
    case TAC_OP_SUB:        return a - b;
    case TAC_OP_MUL:        return a * b;
    case TAC_OP_DIV:        return a / b;
    case TAC_OP_REM:        return fmod(a, b);
    case TAC_OP_POW:        return pow(a, b);
    case TAC_OP_MIN:        return isnan(a) || a < b ? a : b;
    case TAC_OP_MAX:        return isnan(a) || a > b ? a : b;
    case TAC_OP_PRELU:      return a < 0 ? a * b : a;
    case TAC_OP_EQUAL:      return a == b;
    case TAC_OP_LESS:       return a < b;
    case TAC_OP_LESS_EQUAL: return a <= b;
    default:                return NAN;
    }
    // clang-format on
}

TAC_TRUST_END
