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
