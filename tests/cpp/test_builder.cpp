#include <tactus/tactus.hpp>

#include <array>
#include <cmath>
#include <cstring>

extern "C" {
#include "support/testing.h"
}

using tactus::cast;
using tactus::Context;
using tactus::Graph;
using tactus::half;
using tactus::tensor;
using tactus::Value;

namespace
{

/* Whether an expression of `a` and `b`, of these two types, compiles. */
#define COMPILES(A, B, expression)                                                                 \
    compiles<A, B>([](auto a, auto b) -> decltype((void)a, (void)b, void(expression)) {})

template <class A, class B, class Expression> constexpr bool compiles(Expression)
{
    return std::is_invocable_v<Expression, A, B>;
}

void types_are_checked_when_compiling(void **)
{
    using F = Value<float>;
    using H = Value<half>;
    using I = Value<std::int32_t>;
    using B = Value<bool>;
    static_assert(COMPILES(F, F, a * b) && !COMPILES(F, H, a * b) && !COMPILES(F, B, a * b));
    static_assert(COMPILES(H, I, pow(a, cast<half>(b))) && !COMPILES(H, I, pow(a, b)));
    static_assert(COMPILES(F, double, a + b) && COMPILES(I, int, b + a));
    static_assert(!COMPILES(I, double, a + b) && !COMPILES(F, bool, a + b));
    static_assert(COMPILES(B, B, a && !b) && !COMPILES(F, F, a && b) && !COMPILES(B, B, a + b));
    static_assert(COMPILES(I, I, a & b) && !COMPILES(F, F, a & b));
    static_assert(COMPILES(F, F, tanh(a)) && !COMPILES(I, I, tanh(a)));
    static_assert(COMPILES(B, F, select(a, b, b)) && !COMPILES(F, F, select(a, b, b)));
    static_assert(COMPILES(F, I, gather(a, b)) && !COMPILES(F, F, gather(a, b)));
    static_assert(COMPILES(F, F, concat(0, a, b)) && !COMPILES(F, H, concat(0, a, b)));
    static_assert(COMPILES(F, F, a = b) && !COMPILES(F, H, a = b));
    static_assert(!std::is_constructible_v<F, H> && !std::is_copy_constructible_v<Context>);
    static_assert(std::is_same_v<decltype(F() < F()), B>);
    assert_int_equal(tactus::dtype<unsigned long long>, TAC_U64);
    assert_int_equal(tactus::dtype<double>, TAC_F64);
    assert_int_equal(tactus::dtype<const std::int16_t>, TAC_I16);
}

template <class Sample> void bitcrusher(void **)
{
    auto context = Context::make([](Graph &g) {
        auto x = g.input<Sample>("x", {TAC_UPTO(64)});
        auto gain = g.input<Sample>("gain", {1}), steps = g.input<Sample>("steps", {1});
        g.output("y", round(tanh(x * gain) * steps) / steps);
    });
    assert_true(bool(context));

    const std::array<Sample, 4> in = {Sample(-1), Sample(-0.125F), Sample(0), Sample(0.5F)};
    const Sample gain(2), steps(4);
    std::array<Sample, 4> out{};
    assert_int_equal(context.execute(tensor(out.data(), {out.size()}), tensor(in.data(), {4}),
                                     tensor(&gain, {1}), tensor(&steps, {1})),
                     TAC_OK);
    const float expected[] = {-1, -0.25F, 0, 0.75F};
    for (size_t i = 0; i < out.size(); i++)
        assert_true(float(out[i]) == expected[i]);
}

void slices_count_from_either_end(void **)
{
    auto context = Context::make([](Graph &g) {
        auto x = g.input<int>("x", {3, 4});
        g.output("inner", reshape(x.slice({{1, -1}, {-1, TAC_END, -2}}), {2}));
        g.output("edited", x.slice_assign({tactus::all, {1, -1}}, scalar(x, 0))[{2}]);
    });
    const int x[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
    std::array<int, 2> inner{};
    std::array<int, 4> edited{};
    assert_int_equal(context.execute(tensor(inner.data(), {2}), tensor(edited.data(), {1, 4}),
                                     tensor(x, {3, 4})),
                     TAC_OK);
    assert_true((inner == std::array{7, 5}) && (edited == std::array{8, 0, 0, 11}));
}

void operators_mean_what_they_say(void **)
{
    auto context = Context::make([](Graph &g) {
        auto n = g.input<std::int64_t>("n", {4});
        auto x = cast<float>(n);
        auto chosen = (n >= 2 && !(x > 3)) || n == 1;
        g.output("y", select(chosen, clip(10 - x * x, 2, 8), -reduce_mean(x)));
        g.output("bits", ((n << 1) | 1) % 4 + (INT64_MAX - 4));
        g.output("best", top_k(softmax(matmul(x, tile(unsqueeze(x, {1}), {1, 2})), 0), 1).indices);
    });
    const std::int64_t n[] = {1, 2, 3, 4};
    std::array<float, 4> y{};
    std::array<std::int64_t, 4> bits{};
    std::int32_t best = -1;
    assert_int_equal(context.execute(tensor(y.data(), {4}), tensor(bits.data(), {4}),
                                     tensor(&best, {1}), tensor(n, {4})),
                     TAC_OK);
    assert_true((y == std::array{8.0F, 6.0F, 2.0F, -2.5F}));
    assert_true(bits[0] == INT64_MAX - 1 && bits[1] == INT64_MAX - 3 && best == 0);
}

void signals_have_their_calls(void **)
{
    auto context = Context::make([](Graph &g) {
        auto x = g.input<float>("x", {4});
        auto level = uniform_noise(x, 1, 1) + normal_noise(x, 1, 0);
        g.output("y", downsample(upsample(fir(phase(x), g.constant({1.0F, 2.0F})), 1), 1) * level);
    });
    const float x[] = {0.25F, 0.25F, 0.75F, 0};
    std::array<float, 4> y{};
    assert_int_equal(context.execute(tensor(y.data(), {4}), tensor(x, {4})), TAC_OK);
    assert_true((y == std::array{0.0F, 0.5F, 2.0F, 2.5F}));
}

void filters_have_their_calls(void **)
{
    auto context = Context::make([](Graph &g) {
        const double sum[] = {1, 0, 0, 1, -1, 0}, wait[] = {0, 1, 1, 0};
        auto x = g.input<float>("x", {4}), one = g.constant({1.0F});
        x = iir_cascade(iir(x, g.constant({2.0F}), one), g.constant(sum, {1, 6}));
        x = linear_recurrence(state_space(x, g.constant(wait, {2, 2})), one, one);
        g.output("y", biquad(x, TAC_PEAK, one / 4));
    });
    const float x[] = {1, 0, 0, 0};
    std::array<float, 4> y{};
    assert_int_equal(context.execute(tensor(y.data(), {4}), tensor(x, {4})), TAC_OK);
    assert_true((y == std::array{1.0F, 3.0F, 5.0F, 7.0F}));
}

void loops_have_a_class(void **)
{
    auto context = Context::make([](Graph &g) {
        auto x = g.input<float>("x", {4}), one = g.constant({1.0F});
        tactus::Loop loop(x);
        auto frame = loop.each(x), sum = loop.carry(frame, 10);
        loop.update(sum, sum + frame);
        auto late = loop.join(loop.delay(sum, one, 1));
        g.output("y", late + loop.last(sum) + delay(x, one, {}, 1));
    });
    const float x[] = {1, 2, 3, 4};
    std::array<float, 4> y{};
    assert_int_equal(context.execute(tensor(y.data(), {4}), tensor(x, {4})), TAC_OK);
    assert_true((y == std::array{20.0F, 31.0F, 33.0F, 36.0F}));
}

void data_decides_sizes_and_sides(void **)
{
    auto context = Context::make([](Graph &g) {
        auto x = g.input<float>("x", {3});
        auto kept = [](auto v) { return compress(v, v > 1); };
        auto places = [](auto v) { return tactus::cast<float>(reshape(nonzero(v), {-1})); };
        g.output("y", branch(x[{0, 1}] > 0, kept, places, x));
    });
    std::array<float, 3> x{1, 5, 0}, y{};
    assert_int_equal(context.execute(tensor(y.data(), {3}), tensor(x.data(), {3})), TAC_OK);
    assert_true(context.result_shape(0).dims[0] == 1 && y[0] == 5);
    x = {-1, 0, 2};
    assert_int_equal(context.execute(tensor(y.data(), {3}), tensor(x.data(), {3})), TAC_OK);
    assert_true(context.result_shape(0).dims[0] == 2 && y[0] == 0 && y[1] == 2);
}

void clones_and_moves_own_their_state(void **)
{
    auto first = Context::make([](Graph &g) {
        auto total = g.state("total", g.constant({0.0F}));
        auto next = total + g.input<float>("x", {1});
        g.update(total, next);
        g.output("y", next);
    });
    auto add = [](Context &context, float x) {
        float y = NAN;
        assert_int_equal(context.execute(tensor(&y, {1}), tensor(&x, {1})), TAC_OK);
        return y;
    };
    assert_true(add(first, 2) == 2);
    Context clone = first.clone(), moved = std::move(first);
    assert_true(add(moved, 3) == 5 && add(clone, 3) == 3);
    moved.reset();
    assert_true(add(moved, 1) == 1);
}

void mistakes_reach_the_caller(void **)
{
    auto broken = Context::make([](Graph &g) {
        auto x = g.input<float>("x", {2});
        g.output("y", Value<float>(tac_less(x, x)));
    });
    float y = 0;
    assert_true(!broken);
    assert_int_equal(broken.error().status, TAC_ERR_TYPE);
    assert_non_null(std::strstr(broken.error().message, "bool was taken as f32"));
    assert_int_equal(broken.execute(tensor(&y, {1})), TAC_ERR_ARGUMENT);
    assert_true(!broken.clone());
    broken.reset();

    auto context = Context::make([](Graph &g) { g.output("y", -g.input<float>("level", {})); });
    const int wrong = 1;
    assert_int_equal(context.execute(tensor(&y, {}), tensor(&wrong, {})), TAC_ERR_TYPE);
    assert_non_null(std::strstr(context.error().message, "level"));
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(types_are_checked_when_compiling),
        cmocka_unit_test(bitcrusher<float>),
        cmocka_unit_test(bitcrusher<half>),
        cmocka_unit_test(slices_count_from_either_end),
        cmocka_unit_test(operators_mean_what_they_say),
        cmocka_unit_test(signals_have_their_calls),
        cmocka_unit_test(filters_have_their_calls),
        cmocka_unit_test(loops_have_a_class),
        cmocka_unit_test(data_decides_sizes_and_sides),
        cmocka_unit_test(clones_and_moves_own_their_state),
        cmocka_unit_test(mistakes_reach_the_caller),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
