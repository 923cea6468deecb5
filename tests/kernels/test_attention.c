/* Attention by blocks, against the reference of the products and the softmax that it replaces. */
#include "kernels/trial.h"

#include <float.h>
#include <math.h>

typedef struct heads {
    tac_value queries, keys, values;
    tac_dim query_count, key_count;
} heads;

static tac_value turned(tac_value x)
{
    return tac_transpose(x, TAC_AXES(0, 1, 3, 2));
}

/* [batch, heads, tokens, width], which may lie either way round. */
static tac_value matrices(trial *t, tac_dtype dtype, tac_shape shape)
{
    if (!trial_one_in(t, 3))
        return trial_input(t, dtype, shape, FILL_SMALL);
    tac_shape stored = TAC_SHAPE(shape.dims[0], shape.dims[1], shape.dims[3], shape.dims[2]);
    return turned(trial_input(t, dtype, stored, FILL_SMALL));
}

static heads any_heads(trial *t, int64_t key_heads, int64_t group)
{
    t->kernel = "attention";
    t->precise = trial_one_in(t, 8);
    tac_dtype dtype = t->precise ? TAC_F32 : trial_float_type(t);
    t->absolute = t->relative = dtype == TAC_F16 ? 2e-2 : 1e-5;
    int64_t batch = trial_between(t, 1, 2), width = trial_size(t, 40);
    heads h = {.query_count = trial_flexible(t, trial_size(t, 170)),
               .key_count = trial_flexible(t, trial_one_in(t, 30) ? 0 : trial_size(t, 200))};
    h.queries = matrices(t, dtype, TAC_SHAPE(batch, key_heads * group, h.query_count, width));
    h.keys = matrices(t, dtype, TAC_SHAPE(batch, key_heads, h.key_count, width));
    h.values = matrices(t, dtype, TAC_SHAPE(batch, key_heads, h.key_count, trial_size(t, 70)));
    return h;
}

/* Some bar whole blocks of keys, and some leave a query with none. */
static tac_value any_allowed(trial *t, const heads *h)
{
    tac_value keys = tac_iota(t->g, h->key_count);
    tac_value queries = tac_unsqueeze(tac_iota(t->g, h->query_count), TAC_AXES(1));
    switch (trial_between(t, 0, 3)) {
    case 0:
        return trial_input(t, TAC_BOOL, TAC_SHAPE(h->key_count), FILL_SMALL);
    case 1:
        return trial_input(t, TAC_BOOL, TAC_SHAPE(h->query_count, h->key_count), FILL_SMALL);
    case 2:
        return tac_less_equal(keys,
                              tac_add(queries, trial_input(t, TAC_I64, TAC_SCALAR, FILL_SMALL)));
    default:
        return tac_less(tac_abs(tac_sub(tac_add(queries, tac_scalar(keys, 70)), keys)),
                        tac_scalar(keys, 9));
    }
}

static tac_value built(trial *t)
{
    heads h = any_heads(t, trial_between(t, 1, 2), trial_between(t, 1, 2));
    tac_attention_options options = {sizeof options, .softcap = trial_one_in(t, 4) ? 1.5F : 0};
    if (trial_one_in(t, 2))
        options.mask = any_allowed(t, &h);
    else if (trial_one_in(t, 2))
        options.mask =
            trial_input(t, tac_dtype_of(h.keys), TAC_SHAPE(h.query_count, h.key_count), FILL_SMALL);
    return tac_attention(h.queries, h.keys, h.values, &options).result;
}
TRIAL_TEST(built, 60)

static tac_value spelled_out(trial *t)
{
    heads h = any_heads(t, trial_between(t, 1, 2), 1);
    tac_value scores = tac_matmul(h.queries, turned(h.keys)), allowed = any_allowed(t, &h);
    scores = tac_div(scores, tac_scalar(scores, (double)TRIAL_PICK(t, -3, 2, 8)));
    tac_value zero = tac_scalar(scores, 0);
    if (!trial_one_in(t, 4))
        scores =
            tac_select(allowed, scores, tac_scalar(scores, trial_one_in(t, 2) ? -INFINITY : -1e4));
    tac_value weights = tac_softmax(scores, -1);
    if (trial_one_in(t, 3))
        weights = tac_select(tac_is_nan(weights), zero, weights);
    if (trial_one_in(t, 3))
        weights = tac_select(allowed, weights, zero);
    if (trial_one_in(t, 4))
        weights = tac_mul(weights,
                          trial_input(t, tac_dtype_of(zero), TAC_SHAPE(h.key_count), FILL_SMALL));
    return trial_one_in(t, 3) ? tac_matmul(turned(h.values), turned(weights))
                              : tac_matmul(weights, h.values);
}
TRIAL_TEST(spelled_out, 80)

/* Later blocks of keys have far greater peaks, or far smaller. */
static tac_value steep(trial *t)
{
    heads h = any_heads(t, 1, 1);
    tac_value scores = tac_cast(tac_matmul(h.queries, turned(h.keys)), TAC_F32);
    tac_value slope = tac_cast(tac_iota(t->g, h.key_count), TAC_F32);
    scores = tac_add(scores, tac_mul(slope, tac_scalar(slope, trial_one_in(t, 2) ? 2 : -2)));
    t->absolute *= 10; /* Such scores round coarsely. */
    return tac_matmul(tac_softmax(scores, -1), tac_cast(h.values, TAC_F32));
}
TRIAL_TEST(steep, 20)

/* Enough keys for a query's long blocks, and for a tile to skip those that are barred. */
static tac_value many_keys(trial *t)
{
    t->kernel = "attention";
    t->absolute = t->relative = 1e-5;
    heads h = {.query_count = TRIAL_PICK(t, 1, 64, 70), .key_count = trial_between(t, 600, 4200)};
    h.queries = matrices(t, TAC_F32, TAC_SHAPE(1, 1, h.query_count, 3));
    h.keys = matrices(t, TAC_F32, TAC_SHAPE(1, 1, h.key_count, 3));
    h.values = matrices(t, TAC_F32, TAC_SHAPE(1, 1, h.key_count, 2));
    tac_value scores = tac_matmul(h.queries, turned(h.keys)), allowed = any_allowed(t, &h);
    /* This one falls as the product grows, so a great product says nothing of it. */
    if (trial_one_in(t, 3))
        scores = tac_neg(tac_abs(scores));
    tac_value fill = tac_scalar(scores, trial_one_in(t, 2) ? -FLT_MAX : -1e4);
    return tac_matmul(tac_softmax(tac_select(allowed, scores, fill), -1), h.values);
}
TRIAL_TEST(many_keys, 20)

/* One query's last block is nearly as long as any instruction set's can be. */
static tac_value nearly_full_block(trial *t)
{
    t->absolute = t->relative = 1e-5;
    tac_shape shape = TAC_SHAPE(1, 1, TRIAL_PICK(t, 768, 1024, 1536, 4096) - 1, 2);
    tac_value query = matrices(t, TAC_F32, TAC_SHAPE(1, 1, 1, 2));
    tac_value weights = tac_softmax(tac_matmul(query, turned(matrices(t, TAC_F32, shape))), -1);
    weights = tac_mul(weights, trial_input(t, TAC_F32, TAC_SHAPE(shape.dims[2]), FILL_SMALL));
    return tac_matmul(weights, matrices(t, TAC_F32, shape));
}
TRIAL_TEST(nearly_full_block, 12)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_built),
        cmocka_unit_test(test_spelled_out),
        cmocka_unit_test(test_steep),
        cmocka_unit_test(test_many_keys),
        cmocka_unit_test(test_nearly_full_block),
        VARIANTS_TEST("attention"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
