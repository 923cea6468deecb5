/* Finds the activations that take several nodes, such as SiLU, GELU and hard swish, at the start of
 * a product's epilogue. Exporters write each in many ways, so this matches no pattern of nodes: it
 * works out each node's formula in the product's result x, and looks at that. */
#include "opt/plan/fuse/patterns.h"

#include <math.h>

enum { POWERS = 4, MOST_NODES = 12 };

/* Without a gate, the polynomial. Otherwise gain * gate(polynomial) + offset, perhaps times x. */
typedef struct formula {
    double polynomial[POWERS];
    tac_op gate; /* SIGMOID, TANH, ERF, or MAX for a clamp. */
    double least, greatest, gain, offset;
    bool times_x;
} formula;

/* Whether it is a multiple of x to that power. */
static bool is_monomial(const formula *f, int power)
{
    bool is = !f->gate;
    for (int i = 0; i < POWERS; i++)
        is &= i == power || f->polynomial[i] == 0;
    return is;
}

static bool add(formula *a, const formula *b)
{
    if (a->gate) {
        a->offset += b->polynomial[0];
        return !a->times_x && is_monomial(b, 0);
    }
    for (int i = 0; i < POWERS; i++)
        a->polynomial[i] += b->polynomial[i];
    return true;
}

static bool multiply(formula *a, const formula *b)
{
    if (a->gate) {
        int power = !a->times_x && is_monomial(b, 1);
        a->gain *= b->polynomial[power];
        a->offset *= b->polynomial[power];
        a->times_x |= power;
        return is_monomial(b, power);
    }
    double product[2 * POWERS] = {0};
    for (int i = 0; i < POWERS; i++)
        for (int j = 0; j < POWERS; j++)
            product[i + j] += a->polynomial[i] * b->polynomial[j];
    memcpy(a->polynomial, product, sizeof a->polynomial);
    bool fits = true;
    for (int i = POWERS; i < 2 * POWERS; i++)
        fits &= product[i] == 0;
    return fits;
}

static bool add_gate(formula *f, tac_op gate)
{
    if (f->gate)
        return false;
    f->gate = gate;
    f->gain = 1;
    f->least = -INFINITY;
    f->greatest = INFINITY;
    return true;
}

static bool clamp(formula *a, const formula *b, double (*bound)(double, double))
{
    bool is_clamp = a->gate == TAC_OP_MAX && a->gain == 1 && a->offset == 0 && !a->times_x;
    if (!is_monomial(b, 0) || (!is_clamp && !add_gate(a, TAC_OP_MAX)))
        return false;
    a->least = bound(a->least, b->polynomial[0]);
    a->greatest = bound(a->greatest, b->polynomial[0]);
    return true;
}

/* Makes `a` the operator's result, or returns false if that has no such formula. */
static bool apply(tac_op op, formula *a, formula b)
{
    if (tac_op_is(op, TAC_COMMUTES) && (b.gate || is_monomial(a, 0))) {
        formula first = *a;
        *a = b;
        b = first;
    }
    if (b.gate)
        return false;
    switch (op) {
    case TAC_OP_ADD:
        return add(a, &b);
    case TAC_OP_MUL:
        return multiply(a, &b);
    case TAC_OP_DIV:
        return is_monomial(&b, 0) && b.polynomial[0] != 0 &&
               multiply(a, &(formula){.polynomial = {1 / b.polynomial[0]}});
    case TAC_OP_MAX:
    case TAC_OP_MIN:
        return clamp(a, &b, op == TAC_OP_MAX ? fmax : fmin);
    case TAC_OP_SIGMOID:
    case TAC_OP_TANH:
    case TAC_OP_ERF:
        return add_gate(a, op);
    default:
        return false;
    }
}

static tac_activation_kind kind_of(const formula *f)
{
    const double *p = f->polynomial;
    bool odd = p[0] == 0 && p[2] == 0, linear = odd && p[3] == 0;
    bool plain = f->gain == 1 && f->offset == 0, halved = f->gain == 0.5 && f->offset == 0.5;
    /* (1 + tanh(u)) / 2 is sigmoid(2 u). */
    bool logistic = f->gate == TAC_OP_SIGMOID ? plain : f->gate == TAC_OP_TANH && halved;
    if (!f->times_x)
        return logistic && linear ? TAC_ACTIVATE_SIGMOID : TAC_ACTIVATE_NOT;
    if (logistic && odd)
        return linear ? TAC_ACTIVATE_SWISH : TAC_ACTIVATE_CUBIC_SWISH;
    if (f->gate == TAC_OP_ERF && halved && linear)
        return TAC_ACTIVATE_GELU;
    return f->gate == TAC_OP_MAX && f->offset == 0 && p[2] == 0 && p[3] == 0
               ? TAC_ACTIVATE_HARD_SWISH
               : TAC_ACTIVATE_NOT;
}

/* Far from 1, constants that are gathered could overflow where those written do not. */
static bool is_moderate(double constant)
{
    return constant == 0 || (fabs(constant) > 0x1p-20 && fabs(constant) < 0x1p20);
}

static tac_activation activation_of(const formula *f)
{
    const double *p = f->polynomial, scale = f->gate == TAC_OP_TANH ? 2 : 1;
    if (!is_moderate(p[0]) || !is_moderate(p[1]) || !is_moderate(p[3]) || !is_moderate(f->gain))
        return (tac_activation){.kind = TAC_ACTIVATE_NOT};
    return (tac_activation){.kind = kind_of(f),
                            .least = (float)f->least,
                            .greatest = (float)f->greatest,
                            .slope = (float)(p[1] * scale),
                            .cubic = (float)(p[3] * scale),
                            .gain = (float)f->gain,
                            .offset = (float)p[0]};
}

/* x, and the members after it whose formulas are known. */
typedef struct chain {
    tac_id ids[MOST_NODES + 1];
    formula formulas[MOST_NODES + 1];
    int count;
    int64_t other_readers; /* Of any but the last. */
} chain;

static bool read_operand(const tac_compiler *c, chain *known, tac_id id, formula *f)
{
    for (int i = 0; i < known->count; i++) {
        if (known->ids[i] == id) {
            known->other_readers--;
            *f = known->formulas[i];
            return true;
        }
    }
    float number;
    if (!tac_is_immediate(c, id, &number) || !isfinite(number))
        return false;
    *f = (formula){.polynomial = {number}};
    return true;
}

static bool extend(const tac_compiler *c, chain *known, tac_id id)
{
    const tac_node *node = tac_node_at(c, id);
    const tac_facts *last = &c->facts[known->ids[known->count - 1]];
    formula operands[2] = {0};
    bool follows = known->count <= MOST_NODES && node->input_count <= 2 &&
                   tac_is_vector_float(node->dtype) && !last->escapes && !last->must_round;
    known->other_readers += last->readers;
    for (uint32_t i = 0; follows && i < node->input_count; i++)
        follows = read_operand(c, known, node->inputs[i], &operands[i]);
    if (!follows || !apply(node->op, &operands[0], operands[1]))
        return false;
    known->ids[known->count] = id;
    known->formulas[known->count++] = operands[0];
    return true;
}

void tac_find_activation(const tac_compiler *c, tac_group *group)
{
    tac_fused_product *fused = &group->fused;
    if (!fused->result || fused->activation.kind != TAC_ACTIVATE_NOT || c->options.precise_math)
        return;
    chain known = {.ids = {fused->result}, .formulas = {{.polynomial = {0, 1}}}, .count = 1};
    for (size_t m = fused->member_count;
         m < group->members.count && extend(c, &known, group->members.items[m]); m++) {
        tac_activation activation = activation_of(&known.formulas[known.count - 1]);
        if (activation.kind != TAC_ACTIVATE_NOT && known.other_readers == 0) {
            fused->activation = activation;
            fused->result = group->members.items[m];
            fused->member_count = m + 1;
        }
    }
}
