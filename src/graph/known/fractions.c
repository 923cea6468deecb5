/* Sizes that exporters work out in floating point and then round, such as ceil(time / hop). Each is
 * followed back as a fraction, so long as f32 arithmetic would round to the same whole number. */
#include "base/ratio.h"
#include "graph/known/dims.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_NODES = 24,
    GREATEST_DENOMINATOR = 1 << 16,
    FINEST_CONSTANT = 256,
    FINEST_SCALE = 1024
};

/* A denominator of 0 says that the value is no such fraction. */
typedef struct fraction {
    tac_dim numerator;
    int64_t denominator;
} fraction;

static const fraction none = {0};

static bool is_exact_in_f32(fraction f)
{
    return (f.denominator & (f.denominator - 1)) == 0;
}

static fraction of_number(double number)
{
    for (int64_t denominator = 1; denominator <= FINEST_CONSTANT; denominator *= 2) {
        double numerator = number * (double)denominator;
        if (fabs(numerator) < 0x1p24 && numerator == floor(numerator))
            return (fraction){(tac_dim)numerator, denominator};
    }
    return none;
}

/* A constant such as 1 / 3, if it is so close that the products that should be whole round to it.
 */
static fraction of_scale(float number)
{
    tac_ratio ratio = tac_ratio_behind(number, FINEST_SCALE);
    double error = (double)number * (double)ratio.denominator - (double)ratio.numerator;
    return fabs(error) <= fabs((double)ratio.numerator) * 0x1p-25
               ? (fraction){ratio.numerator, ratio.denominator}
               : none;
}

static fraction inverse(fraction f)
{
    if (!tac_dim_is_fixed(f.numerator) || llabs(f.numerator) > GREATEST_DENOMINATOR)
        return none;
    return (fraction){f.numerator < 0 ? -f.denominator : f.denominator, llabs(f.numerator)};
}

/* A rounded quotient may only be shifted: x / 3 * 3, or x / 3 + y / 3, can just miss a whole. */
static fraction combine(tac_graph *g, tac_op op, fraction a, fraction b)
{
    if (op == TAC_OP_ADD || op == TAC_OP_SUB) {
        if (!is_exact_in_f32(a) && !is_exact_in_f32(b))
            return none;
        tac_dim left = tac_dim_mul(g, a.numerator, b.denominator);
        tac_dim right = tac_dim_mul(g, b.numerator, a.denominator);
        return (fraction){(op == TAC_OP_ADD ? tac_dim_add : tac_dim_sub)(g, left, right),
                          a.denominator * b.denominator};
    }
    bool scales = op == TAC_OP_MUL && ((is_exact_in_f32(a) && tac_dim_is_fixed(b.numerator)) ||
                                       (is_exact_in_f32(b) && tac_dim_is_fixed(a.numerator)));
    if (!scales && (!is_exact_in_f32(a) || !is_exact_in_f32(b)))
        return none;
    b = op == TAC_OP_DIV ? inverse(b) : b;
    return (fraction){tac_dim_mul(g, a.numerator, b.numerator), a.denominator * b.denominator};
}

/* Element `index` of a node that has one element, or `count` of them. */
static fraction element_of(tac_graph *g, tac_id id, int64_t index, int64_t count, int *visited)
{
    const tac_node *node = &g->nodes[id];
    const tac_known *known = &g->known[id];
    tac_dim elements = tac_element_count(g, &node->shape);
    if ((node->dtype != TAC_F32 && node->dtype != TAC_F64) ||
        (elements != 1 && elements != count) || ++*visited > MOST_NODES)
        return none;
    index = elements == 1 ? 0 : index;
    if (known->dims)
        return (fraction){known->dims[index], 1};
    if (known->data) {
        tac_tensor data = tac_packed(known->data, node->dtype, node->shape);
        double number = tac_load_element(&data, index).real;
        fraction exact = of_number(number);
        return exact.denominator || node->dtype != TAC_F32 ? exact : of_scale((float)number);
    }
    if (node->op == TAC_OP_RESHAPE || node->op == TAC_OP_CAST)
        return element_of(g, node->inputs[0], index, count, visited);
    if (node->op != TAC_OP_ADD && node->op != TAC_OP_SUB && node->op != TAC_OP_MUL &&
        node->op != TAC_OP_DIV)
        return none;

    fraction a = element_of(g, node->inputs[0], index, count, visited);
    fraction b = a.denominator ? element_of(g, node->inputs[1], index, count, visited) : none;
    fraction result = b.denominator ? combine(g, node->op, a, b) : none;
    return result.denominator <= GREATEST_DENOMINATOR ? result : none;
}

bool tac_rounds(const tac_node *node)
{
    return node->op == TAC_OP_FLOOR || node->op == TAC_OP_CEIL ||
           (node->op == TAC_OP_CAST && (node->dtype == TAC_I32 || node->dtype == TAC_I64));
}

bool tac_round_as_dims(tac_graph *g, const tac_node *node, tac_dim *result)
{
    int64_t count = tac_count_of(&node->shape);
    for (int64_t i = 0; i < count; i++) {
        fraction f = element_of(g, node->inputs[0], i, count, &(int){0});
        if (!f.denominator)
            return false;
        tac_dim raised = tac_dim_add(g, f.numerator, f.denominator - 1);
        result[i] =
            node->op == TAC_OP_CAST
                ? tac_truncated_quotient(g, f.numerator, f.denominator)
                : tac_dim_div(g, node->op == TAC_OP_CEIL ? raised : f.numerator, f.denominator);
    }
    return tac_ok(g);
}
