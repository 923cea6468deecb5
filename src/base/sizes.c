#include "base/sizes.h"
#include "base/numbers.h"

static bool is_infinite(int64_t x)
{
    return x == INT64_MIN || x == INT64_MAX;
}

static int64_t infinity(bool negative)
{
    return negative ? INT64_MIN : INT64_MAX;
}

static int64_t saturating_add(int64_t a, int64_t b)
{
    if (is_infinite(a) || is_infinite(b))
        return is_infinite(a) ? a : b;
    if (b > 0 ? a > INT64_MAX - b : a < INT64_MIN - b)
        return infinity(b < 0);
    return a + b;
}

static int64_t saturating_mul(int64_t a, int64_t b)
{
    if (a == 0 || b == 0)
        return 0;
    int64_t product;
    if (is_infinite(a) || is_infinite(b) || __builtin_mul_overflow(a, b, &product))
        return infinity((a < 0) != (b < 0));
    return product;
}

int64_t tac_size_apply(tac_dim_kind kind, int64_t a, int64_t b) TAC_RT
{
    switch (kind) {
    case TAC_DIM_ADD:
        return saturating_add(a, b);
    case TAC_DIM_MUL:
        return saturating_mul(a, b);
    case TAC_DIM_DIV:
        return is_infinite(a) && b != 0 ? infinity((a < 0) != (b < 0)) : tac_floor_div(a, b);
    case TAC_DIM_MIN:
        return tac_min64(a, b);
    default:
        return tac_max64(a, b);
    }
}

/* Widens `hull` to hold the results for either end of `a`. */
static void include_ends(tac_interval *hull, tac_dim_kind kind, tac_interval a, int64_t b)
{
    int64_t x = tac_size_apply(kind, a.least, b), y = tac_size_apply(kind, a.greatest, b);
    hull->least = tac_min64(hull->least, tac_min64(x, y));
    hull->greatest = tac_max64(hull->greatest, tac_max64(x, y));
}

tac_interval tac_interval_apply(tac_dim_kind kind, tac_interval a, tac_interval b)
{
    /* Each operation is extreme at an end of its operands or, dividing, at a divisor near 0. */
    tac_interval hull = {INT64_MAX, INT64_MIN};
    include_ends(&hull, kind, a, b.least);
    include_ends(&hull, kind, a, b.greatest);
    for (int64_t divisor = -1; kind == TAC_DIM_DIV && divisor <= 1; divisor++)
        include_ends(&hull, kind, a, tac_clamp64(divisor, b.least, b.greatest));
    /* An end that overflowed inwards is not infinite. */
    return (tac_interval){tac_min64(hull.least, INT64_MAX - 1),
                          tac_max64(hull.greatest, INT64_MIN + 1)};
}
