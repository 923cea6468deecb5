/* The rules of tac_use_integers, a file for each family, and what they ask about quantisers. */
#ifndef TAC_OPT_REWRITE_INTEGERS_INTEGERS_H
#define TAC_OPT_REWRITE_INTEGERS_INTEGERS_H

#include "opt/rewrite/simplify/rules.h"

/* The rules' `user` points to a bool: whether maths must be precise. */
tac_rule tac_move_codes;        /* moves.c */
tac_rule tac_tabulate;          /* tables.c */
tac_rule tac_merge_tables;      /* tables.c */
tac_rule tac_multiply_codes;    /* products.c */
tac_rule tac_quantize_in_stage; /* inputs.c */
tac_rule tac_add_codes;         /* sums.c */

/* The operands of a quantize or a dequantize. */
typedef struct tac_quantizer {
    tac_value x, scale, zero;
} tac_quantizer;

static inline tac_quantizer tac_quantizer_of(tac_value value)
{
    return (tac_quantizer){tac_operand(value, 0), tac_operand(value, 1), tac_operand(value, 2)};
}

/* Whether the value is such an operator, with one scale and one zero point, which broadcast
 * nothing. If so, those are given rank 0. */
bool tac_is_per_tensor(tac_value value, tac_op op, tac_quantizer *q);

/* The same, where they are constants and the scale is a normal number above 0. */
bool tac_has_known_scale(tac_value value, tac_op op, double *scale, double *zero);

/* The bounds of a result, as the constant TAC_INTEGER_LIMITS has them. */
typedef struct tac_limits {
    float least, greatest, zero;
} tac_limits;

/* If the value is the min or max of x and a number, gives that operand's place, else -1. */
int tac_clamped_operand(tac_value value);

/* The limits of the value, which is a clamp of what has these. */
tac_limits tac_clamp_limits(tac_value clamp, tac_limits limits);

/* The limits of codes, from those of the floats that they are made of. */
tac_limits tac_quantize_limits(tac_limits floats, double scale, double zero, tac_dtype dtype);

/* For bytes that depend, element by element, on one other tensor of bytes: a look_up, or that
 * tensor itself. For any others, the value as it is. */
tac_value tac_as_table(tac_value value);

/* A look_up that changes nothing. */
tac_value tac_copy_codes(tac_value codes);

/* Its elements in a row, and folded. */
tac_value tac_as_vector(tac_value value);

static inline tac_value tac_floats_constant(tac_graph *g, const void *floats, int64_t count)
{
    return tac_constant(g, tac_tensor_wrap(floats, TAC_F32, TAC_SHAPE(count)));
}

/* Kernels convert their steps to i32 before they clamp them. */
#define TAC_MOST_STEPS 0x1p30

#endif
