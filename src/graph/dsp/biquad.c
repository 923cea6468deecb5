/* The usual second-order responses, designed in the graph.
 *
 * The section is a state-variable filter with trapezoidal integrators. Its response is that of the
 * bilinear transform, but its states are the integrators' own: no change of frequency or Q can add
 * energy to them, where a direct form thumps or blows up. */
#include "graph/dsp/iir.h"

#include <math.h>

/* Within these a section is stable, in f32 too. */
static const double LOWEST_FREQUENCY = 1e-6, HIGHEST_FREQUENCY = 0.4999, LOWEST_Q = 1e-3;

/* The analogue prototype is direct + (band s + low) / (s^2 + damping s + 1), where s is 1 at the
 * frequency whose tangent is `warped`. */
typedef struct prototype {
    tac_value warped, damping, direct, band, low;
} prototype;

/* `root` is the square root of the gain. */
static prototype design(tac_biquad_type type, tac_value warped, tac_value damping, tac_value root)
{
    tac_value zero = tac_scalar(root, 0), one = tac_scalar(root, 1), gain = tac_mul(root, root),
              rise = tac_sub(gain, one);
    switch (type) {
    case TAC_LOW_PASS:
        return (prototype){warped, damping, zero, zero, one};
    case TAC_HIGH_PASS:
        return (prototype){warped, damping, one, tac_neg(damping), tac_neg(one)};
    case TAC_BAND_PASS:
        return (prototype){warped, damping, zero, damping, zero};
    case TAC_NOTCH:
        return (prototype){warped, damping, one, tac_neg(damping), zero};
    case TAC_ALL_PASS:
        return (prototype){warped, damping, one, tac_mul(damping, tac_scalar(root, -2)), zero};
    case TAC_PEAK:
        damping = tac_div(damping, root);
        return (prototype){warped, damping, one, tac_mul(damping, rise), zero};
    case TAC_LOW_SHELF:
        return (prototype){tac_div(warped, tac_sqrt(root)), damping, one,
                           tac_mul(damping, tac_sub(root, one)), rise};
    default:
        return (prototype){tac_mul(warped, tac_sqrt(root)), damping, gain,
                           tac_mul(damping, tac_sub(root, gain)), tac_neg(rise)};
    }
}

/* With states s0 and s1, the integrators give
 *     band = p s0 - q s1 + q x
 *     low  = q s0 + (1 - r) s1 + r x
 * and each state becomes twice its integrator's output, less itself. */
static tac_value section_of(prototype h, int rank)
{
    tac_value one = tac_scalar(h.warped, 1), two = tac_scalar(h.warped, 2);
    tac_value p = tac_div(one, tac_add(one, tac_mul(h.warped, tac_add(h.warped, h.damping))));
    tac_value q = tac_mul(h.warped, p), r = tac_mul(h.warped, q);
    tac_value twice_q = tac_mul(two, q), twice_r = tac_mul(two, r);
    tac_value through = tac_add(tac_mul(h.band, q), tac_mul(h.low, r));
    tac_value matrix[9];
    matrix[0] = tac_sub(tac_mul(two, p), one);
    matrix[1] = tac_neg(twice_q);
    matrix[2] = matrix[3] = twice_q;
    matrix[4] = tac_sub(one, twice_r);
    matrix[5] = twice_r;
    matrix[6] = tac_add(tac_mul(h.band, p), tac_mul(h.low, q));
    matrix[7] = tac_sub(h.low, through);
    matrix[8] = tac_add(h.direct, through);
    return tac_list_of(matrix, TAC_COUNT(matrix), rank);
}

tac_value tac_biquad(tac_value x, tac_biquad_type type, tac_value frequency, tac_value q,
                     tac_value gain, int axis)
{
    tac_graph *g = TAC_ENTER("biquad", x, frequency);
    if (!tac_check_signal(x, &axis) || !tac_check_optional(g, q) || !tac_check_optional(g, gain) ||
        !tac_check_range(g, "the type", type, TAC_LOW_PASS, TAC_HIGH_SHELF))
        return tac_leave(g, x);
    q = tac_is_given(q) ? q : tac_number(g, TAC_F64, sqrt(0.5));
    gain = tac_is_given(gain) && type >= TAC_PEAK ? gain : tac_number(g, TAC_F64, 0);

    /* Double costs nothing where the design is folded. */
    int rank = tac_shape_of(x).rank;
    const tac_value settings[] = {frequency, q, gain};
    tac_dtype dtype = TAC_F64;
    for (size_t i = 0; i < TAC_COUNT(settings); i++) {
        if (!tac_check_type(settings[i], TAC_FLOATS) || !tac_check_rank(settings[i], 0, rank))
            return tac_leave(g, x);
        if (tac_dtype_of(x) != TAC_F64 && !tac_known_data(settings[i], NULL))
            dtype = TAC_F32;
    }
    tac_value f = tac_cast(frequency, dtype);
    f = tac_clip(f, tac_scalar(f, LOWEST_FREQUENCY), tac_scalar(f, HIGHEST_FREQUENCY));
    tac_value warped = tac_tan(tac_mul(f, tac_scalar(f, acos(-1))));
    tac_value damping =
        tac_div(tac_scalar(f, 1), tac_max(tac_cast(q, dtype), tac_scalar(f, LOWEST_Q)));
    tac_value root = tac_exp(tac_mul(tac_cast(gain, dtype), tac_scalar(f, log(10) / 40)));

    tac_iir_attrs iir = {.axis = axis, .form = TAC_IIR_STATE_SPACE, .order = 2};
    tac_value section = tac_fold(section_of(design(type, warped, damping, root), rank));
    return tac_leave(g, tac_filter_by(x, iir, section, TAC_NONE));
}
