/* What the elementwise operators compute on floats, in double. */
#ifndef TAC_BASE_FUNCTIONS_H
#define TAC_BASE_FUNCTIONS_H

#include "base/operators.h"

#include <tactus/types.h>

/* Around calls that are real-time safe, or the caller's to answer for, but not marked so. */
#if defined(__clang__) && __clang_major__ >= 20
#define TAC_TRUST_BEGIN                                                                            \
    _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wfunction-effects\"")
#define TAC_TRUST_END _Pragma("clang diagnostic pop")
#else
#define TAC_TRUST_BEGIN
#define TAC_TRUST_END
#endif

/* A function of one operand ignores `b`, and a comparison gives 0 or 1. */
double tac_compute_real(tac_op op, double a, double b) TAC_RT;

#endif
