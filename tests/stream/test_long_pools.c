/* A long window streams as a chain of short ones, with the timing that it has whole. */
#include "streams.h"

static tac_value long_pool(tac_value x, test_random *random)
{
    static const tac_padding paddings[] = {TAC_PADDING_EXPLICIT, TAC_PADDING_CAUSAL,
                                           TAC_PADDING_SAME_UPPER};
    int64_t stride = random_between(random, 1, 2);
    tac_pool_options options = {.size = sizeof options,
                                .window = {random_between(random, 70, 100) * stride + stride - 1},
                                .stride = {stride},
                                .dilation = {random_between(random, 1, 2)},
                                .padding = paddings[random_between(random, 0, 2)],
                                .count_padding = random_between(random, 0, 1)};
    if (stride > 1 && options.padding == TAC_PADDING_SAME_UPPER) {
        options.padding = TAC_PADDING_EXPLICIT;
        options.pad_before[0] = options.pad_after[0] = options.window[0] / 2;
    }
    return (random_between(random, 0, 1) ? tac_max_pool : tac_average_pool)(x, &options);
}

static void a_chain_has_the_timing_of_its_window(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 30; seed++) {
        tac_stream_info whole = assert_streams(long_pool, seed, 600, TAC_PASS_SIMPLIFY);
        tac_stream_info chain = assert_streams(long_pool, seed, 600, 0);
        assert_int_equal(chain.latency, whole.latency);
        assert_int_equal(chain.hop, whole.hop);
        assert_int_equal(chain.tail, whole.tail);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_chain_has_the_timing_of_its_window)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
