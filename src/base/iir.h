/* The iir primitive's forms and operands, which graphs, kernels and writers share.
 *
 * Each channel, or line of x along the axis, goes through a cascade of sections. A section has
 * `order` states s, and turns each frame's x into y, in double:
 *
 *   form          coefficients        a frame
 *   decay         a                   y = s = x + a s
 *   direct        b0..bn, a0..an      y = b0 x + s0, and si = b(i+1) x - a(i+1) y + s(i+1),
 *                                     once all are divided by a0: the transposed direct form II
 *   state space   [A B; C D] by rows  y = C s + D x, and s = A s + B x */
#ifndef TAC_BASE_IIR_H
#define TAC_BASE_IIR_H

#include <stdint.h>

typedef enum tac_iir_form { TAC_IIR_DECAY, TAC_IIR_DIRECT, TAC_IIR_STATE_SPACE } tac_iir_form;

/* All are f32 or f64. The last two have one axis more than x, in front, and the rest broadcast. */
enum {
    TAC_IIR_X,
    TAC_IIR_COEFFICIENTS, /* [sections * width, ...] */
    TAC_IIR_INITIAL,      /* f64 [sections * order, ...], of size 1 along the filter's axis. */
    TAC_IIR_OPERANDS
};

enum { TAC_IIR_HIGHEST_ORDER = 1024 };

/* The coefficients of one section. */
static inline int64_t tac_iir_width(tac_iir_form form, int64_t order)
{
    return form == TAC_IIR_DECAY ? 1 : (form == TAC_IIR_DIRECT ? 2 : order + 1) * (order + 1);
}

#endif
