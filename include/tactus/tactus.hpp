/* The builder with element types checked by the C++17 compiler, and owning handles.
 *
 *     using Sample = float; // or tactus::half
 *     auto context = tactus::Context::make([](tactus::Graph &g) {
 *         auto x = g.input<Sample>("x", {TAC_UPTO(4096)});
 *         g.output("y", round(tanh(x * 4) * 16) / 16);
 *     });
 *     context.execute(tactus::tensor(out, {frames}), tactus::tensor(in, {frames}));
 *
 * Each function is the C one of its name, and is real-time safe where that is. Nothing throws: the
 * first mistake sticks to the graph, and a context that failed is false and has the error. A Value
 * converts to a tac_value for any other C call, and Value<T>(...) brings the result back. */
#ifndef TACTUS_TACTUS_HPP
#define TACTUS_TACTUS_HPP

#include <tactus/tactus.h>

#include <cstdint>
#include <cstdio>
#include <initializer_list>
#include <memory>
#include <type_traits>
#include <utility>

namespace tactus
{

/* An f16 as it is stored. Arithmetic on it belongs in a graph. */
struct half {
    std::uint16_t bits;

    half() = default;
    explicit half(float value) noexcept : bits(tac_f16_from_f32(value))
    {
    }
    explicit operator float() const noexcept
    {
        return tac_f32_from_f16(bits);
    }
};

namespace detail
{

template <class T>
constexpr bool is_float =
    std::is_same_v<T, float> || std::is_same_v<T, half> || std::is_same_v<T, double>;
template <class T> constexpr bool is_integer = std::is_integral_v<T> && !std::is_same_v<T, bool>;
template <class T> constexpr bool is_number = is_float<T> || is_integer<T>;
template <class T> constexpr bool is_signed = is_float<T> || std::is_signed_v<T>;
template <class T> constexpr bool is_bits = std::is_integral_v<T>;
template <class T> constexpr bool is_element = is_float<T> || is_bits<T>;

/* Whether a C++ scalar may stand beside a Value<T>: any number for floats, and like for like. */
template <class S, class T>
constexpr bool suits = is_float<T> ? std::is_floating_point_v<S> || is_number<S>
                                   : is_bits<S> && is_integer<S> == is_integer<T>;

template <bool Condition> using require = std::enable_if_t<Condition, int>;

template <class T> constexpr tac_dtype dtype_for()
{
    static_assert(is_element<T>, "An element is float, double, tactus::half, bool or an integer.");
    if constexpr (is_float<T>)
        return std::is_same_v<T, float> ? TAC_F32 : std::is_same_v<T, double> ? TAC_F64 : TAC_F16;
    else if constexpr (std::is_same_v<T, bool>)
        return TAC_BOOL;
    else if constexpr (std::is_signed_v<T>)
        return sizeof(T) == 1   ? TAC_I8
               : sizeof(T) == 2 ? TAC_I16
               : sizeof(T) == 4 ? TAC_I32
                                : TAC_I64;
    else
        return sizeof(T) == 1   ? TAC_U8
               : sizeof(T) == 2 ? TAC_U16
               : sizeof(T) == 4 ? TAC_U32
                                : TAC_U64;
}

} // namespace detail

template <class T> constexpr tac_dtype dtype = detail::dtype_for<std::remove_cv_t<T>>();

/* Sizes of any integer types: {1, frames}. {} is the shape of a scalar. */
struct Shape : tac_shape {
    constexpr Shape(const tac_shape &shape) noexcept : tac_shape(shape)
    {
    }
    template <class... Dims, detail::require<(std::is_convertible_v<Dims, tac_dim> && ...)> = 0>
    constexpr Shape(Dims... sizes) noexcept : tac_shape(TAC_SHAPE(sizes...))
    {
    }
};
using Axes = Shape;
inline constexpr Axes all_axes = TAC_ALL_AXES;

/* Python's begin:end:step for one axis. */
struct Range {
    tac_dim begin = 0, end = TAC_END;
    std::int64_t step = 1;
};
inline constexpr Range all{};

/* The caller's memory, packed or with a stride in elements for each axis. [real-time safe] */
template <class T> tac_tensor tensor(T *data, Shape shape) noexcept TAC_RT
{
    return tac_tensor_wrap(data, dtype<T>, shape);
}

template <class T> tac_tensor tensor(T *data, Shape shape, Shape strides) noexcept TAC_RT
{
    return tac_tensor_wrap_strided(data, dtype<T>, shape, strides);
}

/* A tensor in a graph, valid while the graph is. */
template <class T> class Value
{
  public:
    using element_type = T;

    /* None, for an optional operand. */
    Value() = default;
    /* A value of another type is a mistake that sticks to its graph. */
    explicit Value(tac_value value) : value_(value)
    {
        tac_dtype found = tac_dtype_of(value);
        if (value.id == 0 || found == dtype<T>)
            return;
        char message[96];
        std::snprintf(message, sizeof message,
                      "a value of %s was taken as %s; convert it with cast.", tac_dtype_name(found),
                      tac_dtype_name(dtype<T>));
        value_ = tac_graph_fail(value.graph, TAC_ERR_TYPE, message);
    }
    template <class Other> Value(Value<Other>) = delete; /* Convert it with cast<T>. */

    operator tac_value() const noexcept
    {
        return value_;
    }
    Shape shape() const
    {
        return tac_shape_of(value_);
    }
    tac_dim dim(int axis) const
    {
        return tac_dim_of(value_, axis);
    }

    /* A range for each of the first axes: x.slice({{margin, -margin}, all}). */
    Value slice(std::initializer_list<Range> ranges) const
    {
        return with_ranges(
            ranges, [&](const tac_range *list) { return tac_slice(value_, list, ranges.size()); });
    }
    Value operator[](Range first_axis) const
    {
        return slice({first_axis});
    }

    /* This value with that slice replaced. */
    Value slice_assign(std::initializer_list<Range> ranges, Value update) const
    {
        return with_ranges(ranges, [&](const tac_range *list) {
            return tac_slice_assign(value_, list, ranges.size(), update);
        });
    }

  private:
    template <class Use> Value with_ranges(std::initializer_list<Range> ranges, Use use) const
    {
        if (ranges.size() > TAC_MAX_RANK)
            return Value(
                tac_graph_fail(value_.graph, TAC_ERR_SHAPE, "slice: more ranges than axes."));
        tac_range list[TAC_MAX_RANK] = {};
        int axis = 0;
        for (Range range : ranges) {
            list[axis] = {axis, range.begin, range.end, range.step};
            axis++;
        }
        return Value(use(list));
    }

    tac_value value_{};
};

/* A constant of rank 0 with the graph and type of `like`. */
template <class T, class S, detail::require<detail::suits<S, T>> = 0>
Value<T> scalar(Value<T> like, S number)
{
    using Via = std::conditional_t<std::is_same_v<T, double>, double,
                                   std::conditional_t<detail::is_float<T>, float, S>>;
    Via exact = static_cast<Via>(number);
    return Value<T>(tac_cast(tac_constant(tac_value(like).graph, tensor(&exact, {})), dtype<T>));
}

template <class To, class T> Value<To> cast(Value<T> x)
{
    return Value<To>(tac_cast(x, dtype<To>));
}

/* NAME(x, ...) for the types of KIND. What follows x is passed on as it is. */
#define TAC_ON_ONE(NAME, FUNCTION, KIND, RESULT)                                                   \
    template <class T, class... Rest, detail::require<detail::KIND<T>> = 0>                        \
    auto NAME(Value<T> x, Rest... rest) -> decltype(Value<RESULT>(FUNCTION(x, rest...)))           \
    {                                                                                              \
        return Value<RESULT>(FUNCTION(x, rest...));                                                \
    }
#define TAC_UNARY(NAME, KIND) TAC_ON_ONE(NAME, tac_##NAME, KIND, T)

/* NAME(a, b) on two values of one type, or a value and a scalar on either side. */
#define TAC_BINARY(NAME, FUNCTION, KIND, RESULT)                                                   \
    template <class T, detail::require<detail::KIND<T>> = 0>                                       \
    Value<RESULT> NAME(Value<T> a, Value<T> b)                                                     \
    {                                                                                              \
        return Value<RESULT>(FUNCTION(a, b));                                                      \
    }                                                                                              \
    template <class T, class S, detail::require<detail::KIND<T> && detail::suits<S, T>> = 0>       \
    Value<RESULT> NAME(Value<T> a, S b)                                                            \
    {                                                                                              \
        return Value<RESULT>(FUNCTION(a, scalar(a, b)));                                           \
    }                                                                                              \
    template <class T, class S, detail::require<detail::KIND<T> && detail::suits<S, T>> = 0>       \
    Value<RESULT> NAME(S a, Value<T> b)                                                            \
    {                                                                                              \
        return Value<RESULT>(FUNCTION(scalar(b, a), b));                                           \
    }

#define TAC_OPERATOR(SYMBOL, FUNCTION, KIND, RESULT)                                               \
    TAC_BINARY(operator SYMBOL, FUNCTION, KIND, RESULT)

#define TAC_PREFIX(SYMBOL, FUNCTION, KIND)                                                         \
    template <class T, detail::require<KIND> = 0> Value<T> operator SYMBOL(Value<T> x)             \
    {                                                                                              \
        return Value<T>(FUNCTION(x));                                                              \
    }

#define TAC_SHAPED(NAME)                                                                           \
    template <class T> Value<T> NAME(Value<T> x, Shape shape)                                      \
    {                                                                                              \
        return Value<T>(tac_##NAME(x, shape));                                                     \
    }

#define TAC_REDUCTION(NAME, KIND)                                                                  \
    template <class T, detail::require<detail::KIND<T>> = 0>                                       \
    Value<T> NAME(Value<T> x, Axes axes = all_axes, tac_keep keep = TAC_KEEP_AXES)                 \
    {                                                                                              \
        return Value<T>(tac_##NAME(x, axes, keep));                                                \
    }

// clang-format off
TAC_OPERATOR(+, tac_add, is_number, T)
TAC_OPERATOR(-, tac_sub, is_number, T)
TAC_OPERATOR(*, tac_mul, is_number, T)
TAC_OPERATOR(/, tac_div, is_number, T)
TAC_OPERATOR(%, tac_rem, is_number, T)
TAC_OPERATOR(==, tac_equal, is_element, bool)
TAC_OPERATOR(!=, tac_not_equal, is_element, bool)
TAC_OPERATOR(<, tac_less, is_number, bool)
TAC_OPERATOR(<=, tac_less_equal, is_number, bool)
TAC_OPERATOR(>, tac_greater, is_number, bool)
TAC_OPERATOR(>=, tac_greater_equal, is_number, bool)
TAC_OPERATOR(&, tac_and, is_bits, T)
TAC_OPERATOR(|, tac_or, is_bits, T)
TAC_OPERATOR(^, tac_xor, is_bits, T)
TAC_OPERATOR(<<, tac_shift_left, is_integer, T)
TAC_OPERATOR(>>, tac_shift_right, is_integer, T)
TAC_PREFIX(-, tac_neg, detail::is_signed<T>)
TAC_PREFIX(~, tac_not, detail::is_integer<T>)
TAC_PREFIX(!, tac_not, dtype<T> == TAC_BOOL)

TAC_BINARY(pow, tac_pow, is_number, T)
TAC_BINARY(mod, tac_mod, is_number, T)
TAC_BINARY(minimum, tac_min, is_number, T) /* min and max are macros on Windows. */
TAC_BINARY(maximum, tac_max, is_number, T)
TAC_BINARY(prelu, tac_prelu, is_signed, T)

TAC_UNARY(abs, is_signed)      TAC_UNARY(sign, is_signed)        TAC_UNARY(relu, is_signed)
TAC_UNARY(floor, is_float)     TAC_UNARY(ceil, is_float)         TAC_UNARY(round, is_float)
TAC_UNARY(sqrt, is_float)      TAC_UNARY(rsqrt, is_float)        TAC_UNARY(reciprocal, is_float)
TAC_UNARY(exp, is_float)       TAC_UNARY(exp2, is_float)         TAC_UNARY(expm1, is_float)
TAC_UNARY(log, is_float)       TAC_UNARY(log1p, is_float)        TAC_UNARY(erf, is_float)
TAC_UNARY(sin, is_float)       TAC_UNARY(cos, is_float)          TAC_UNARY(tan, is_float)
TAC_UNARY(asin, is_float)      TAC_UNARY(acos, is_float)         TAC_UNARY(atan, is_float)
TAC_UNARY(sinh, is_float)      TAC_UNARY(cosh, is_float)         TAC_UNARY(tanh, is_float)
TAC_UNARY(asinh, is_float)     TAC_UNARY(acosh, is_float)        TAC_UNARY(atanh, is_float)
TAC_UNARY(relu6, is_float)     TAC_UNARY(leaky_relu, is_float)   TAC_UNARY(elu, is_float)
TAC_UNARY(sigmoid, is_float)   TAC_UNARY(hard_sigmoid, is_float) TAC_UNARY(hard_swish, is_float)
TAC_UNARY(silu, is_float)      TAC_UNARY(softplus, is_float)     TAC_UNARY(softsign, is_float)
TAC_UNARY(gelu, is_float)      TAC_UNARY(scaled_tanh, is_float)  TAC_UNARY(thresholded_relu, is_float)
TAC_UNARY(softmax, is_float)   TAC_UNARY(log_softmax, is_float)  TAC_UNARY(narrow, is_element)
TAC_UNARY(max_pool, is_number) TAC_UNARY(average_pool, is_float) TAC_UNARY(l2_pool, is_float)
TAC_ON_ONE(is_nan, tac_is_nan, is_float, bool)
TAC_ON_ONE(is_inf, tac_is_inf, is_float, bool)
TAC_ON_ONE(argmin, tac_argmin, is_number, std::int32_t)
TAC_ON_ONE(argmax, tac_argmax, is_number, std::int32_t)

TAC_SHAPED(reshape)   TAC_SHAPED(squeeze) TAC_SHAPED(unsqueeze) TAC_SHAPED(transpose)
TAC_SHAPED(broadcast) TAC_SHAPED(tile)    TAC_SHAPED(reverse)

TAC_REDUCTION(reduce_sum, is_number)        TAC_REDUCTION(reduce_mean, is_number)
TAC_REDUCTION(reduce_min, is_element)       TAC_REDUCTION(reduce_max, is_element)
TAC_REDUCTION(reduce_product, is_number)    TAC_REDUCTION(reduce_sum_square, is_number)
TAC_REDUCTION(reduce_l1, is_number)         TAC_REDUCTION(reduce_l2, is_number)
TAC_REDUCTION(reduce_log_sum, is_number)    TAC_REDUCTION(reduce_log_sum_exp, is_number)

#undef TAC_ON_ONE
#undef TAC_UNARY
#undef TAC_BINARY
#undef TAC_OPERATOR
#undef TAC_PREFIX
#undef TAC_SHAPED
#undef TAC_REDUCTION

inline Value<bool> operator&&(Value<bool> a, Value<bool> b) { return a & b; }
inline Value<bool> operator||(Value<bool> a, Value<bool> b) { return a | b; }
// clang-format on

/* Either bound is a value or a scalar. */
template <class T, class Low, class High>
auto clip(Value<T> x, Low low, High high) -> decltype(minimum(maximum(x, low), high))
{
    return minimum(maximum(x, low), high);
}

template <class T> Value<T> select(Value<bool> condition, Value<T> if_true, Value<T> if_false)
{
    return Value<T>(tac_select(condition, if_true, if_false));
}

template <class T, class... More, detail::require<(std::is_same_v<T, More> && ...)> = 0>
Value<T> concat(int axis, Value<T> first, Value<More>... more)
{
    const tac_value parts[] = {first, more...};
    return Value<T>(tac_concat(parts, 1 + sizeof...(more), axis));
}

template <class T, class Index, detail::require<detail::is_integer<Index>> = 0>
Value<T> gather(Value<T> x, Value<Index> indices, int axis = 0)
{
    return Value<T>(tac_gather(x, indices, axis));
}

template <class T> struct Ranked {
    Value<T> values;
    Value<std::int32_t> indices;
};

template <class T, detail::require<detail::is_number<T>> = 0>
Ranked<T> top_k(Value<T> x, tac_dim k, int axis = -1, tac_order order = TAC_DESCENDING)
{
    tac_ranked ranked = tac_top_k(x, k, axis, order);
    return {Value<T>(ranked.values), Value<std::int32_t>(ranked.indices)};
}

template <class T, detail::require<detail::is_number<T>> = 0>
Value<T> matmul(Value<T> a, Value<T> b)
{
    return Value<T>(tac_matmul(a, b));
}

template <class T, detail::require<detail::is_number<T>> = 0>
Value<T> linear(Value<T> x, Value<T> weights, Value<T> bias = {})
{
    return Value<T>(tac_linear(x, weights, bias));
}

template <class T, detail::require<detail::is_float<T>> = 0>
Value<T> conv(Value<T> x, Value<T> filter, const tac_conv_options *options = nullptr)
{
    return Value<T>(tac_conv(x, filter, options));
}

template <class T, detail::require<detail::is_float<T>> = 0>
Value<T> conv_transpose(Value<T> x, Value<T> filter, const tac_conv_options *options = nullptr)
{
    return Value<T>(tac_conv_transpose(x, filter, options));
}

template <class T, detail::require<detail::is_float<T>> = 0>
Value<T> fir(Value<T> x, Value<T> taps, int axis = -1)
{
    return Value<T>(tac_fir(x, taps, axis));
}

template <class T, detail::require<detail::is_float<T>> = 0>
Value<T> uniform_noise(Value<T> like, double low = -1, double high = 1, uint32_t seed = 0)
{
    return Value<T>(tac_uniform_noise(like, low, high, seed));
}

template <class T, detail::require<detail::is_float<T>> = 0>
Value<T> normal_noise(Value<T> like, double mean = 0, double deviation = 1, uint32_t seed = 0)
{
    return Value<T>(tac_normal_noise(like, mean, deviation, seed));
}

template <class T, detail::require<detail::is_float<T>> = 0>
Value<T> phase(Value<T> frequency, int axis = -1)
{
    return Value<T>(tac_phase(frequency, axis));
}

template <class T, detail::require<detail::is_float<T>> = 0>
Value<T> upsample(Value<T> x, int factor, int axis = -1)
{
    return Value<T>(tac_upsample(x, factor, axis));
}

template <class T, detail::require<detail::is_float<T>> = 0>
Value<T> downsample(Value<T> x, int factor, int axis = -1)
{
    return Value<T>(tac_downsample(x, factor, axis));
}

inline Value<float> delay(Value<float> x, Value<float> frames, Value<float> feedback,
                          std::int64_t longest, int axis = -1)
{
    return Value<float>(tac_delay(x, frames, feedback, longest, axis));
}

/* A tac_loop with a turn for each frame of a value. */
class Loop
{
  public:
    explicit Loop(tac_value along, int axis = -1)
        : loop_(tac_loop_begin(along.graph, tac_dim_of(along, axis))), axis_(axis)
    {
    }

    operator tac_loop() const noexcept
    {
        return loop_;
    }

    template <class T> Value<T> each(Value<T> x)
    {
        return Value<T>(tac_loop_each(loop_, x, axis_));
    }

    template <class T> Value<T> carry(Value<T> initial)
    {
        return Value<T>(tac_loop_carry(loop_, initial));
    }

    /* Of the shape of `like`, and filled with a number. */
    template <class T> Value<T> carry(Value<T> like, double initial)
    {
        return carry(Value<T>(tac_broadcast(tac_scalar(like, initial), like.shape())));
    }

    template <class T> void update(Value<T> carried, Value<T> next)
    {
        tac_loop_update(carried, next);
    }

    Value<float> delay(Value<float> value, Value<float> turns, std::int64_t longest)
    {
        return Value<float>(tac_loop_delay(loop_, value, turns, longest));
    }

    template <class T> Value<T> join(Value<T> value)
    {
        return Value<T>(tac_loop_join(loop_, value, axis_));
    }

    template <class T> Value<T> last(Value<T> carried)
    {
        return Value<T>(tac_loop_last(loop_, carried));
    }

  private:
    tac_loop loop_;
    int axis_;
};

template <class T, class C, detail::require<detail::is_float<T> && detail::is_float<C>> = 0>
Value<T> iir(Value<T> x, Value<C> b, Value<C> a, int axis = -1)
{
    return Value<T>(tac_iir(x, b, a, axis));
}

template <class T, class C, detail::require<detail::is_float<T> && detail::is_float<C>> = 0>
Value<T> iir_cascade(Value<T> x, Value<C> sections, int axis = -1)
{
    return Value<T>(tac_iir_cascade(x, sections, axis));
}

template <class T, class C, detail::require<detail::is_float<T> && detail::is_float<C>> = 0>
Value<T> state_space(Value<T> x, Value<C> system, int axis = -1)
{
    return Value<T>(tac_state_space(x, system, axis));
}

template <class T, detail::require<detail::is_float<T>> = 0>
Value<T> biquad(Value<T> x, tac_biquad_type type, Value<T> frequency, Value<T> q = {},
                Value<T> gain = {}, int axis = -1)
{
    return Value<T>(tac_biquad(x, type, frequency, q, gain, axis));
}

template <class T, detail::require<detail::is_float<T>> = 0>
Value<T> linear_recurrence(Value<T> x, Value<T> decay, Value<T> initial = {}, int axis = -1)
{
    return Value<T>(tac_linear_recurrence(x, decay, initial, axis));
}

template <class T> Value<std::int64_t> nonzero(Value<T> x)
{
    return Value<std::int64_t>(tac_nonzero(x));
}

template <class T> Value<T> compress(Value<T> x, Value<bool> keep, int axis = 0)
{
    return Value<T>(tac_compress(x, keep, axis));
}

/* if_true(x...) or if_false(x...), of which only one runs. */
template <class IfTrue, class IfFalse, class... T>
auto branch(Value<bool> condition, IfTrue &&if_true, IfFalse &&if_false, Value<T>... x)
{
    tac_branch sides = tac_if(condition);
    auto first = std::forward<IfTrue>(if_true)(Value<T>(tac_then(sides, x))...);
    decltype(first) second = std::forward<IfFalse>(if_false)(Value<T>(tac_else(sides, x))...);
    return decltype(first)(tac_either(sides, first, second));
}

/* Owns a tac_graph. */
class Graph
{
  public:
    Graph() : graph_(tac_graph_new())
    {
    }
    explicit Graph(const tac_allocator &allocator) : graph_(tac_graph_new_with(&allocator))
    {
    }

    tac_graph *get() const noexcept
    {
        return graph_.get();
    }

    /* A flexible size that inputs can share. `bound` is TAC_UPTO(n) or TAC_ANY. */
    tac_dim dim(const char *name, tac_dim bound)
    {
        return tac_dim_new(get(), name, bound);
    }

    template <class T> Value<T> input(const char *name, Shape shape)
    {
        return Value<T>(tac_input(get(), name, dtype<T>, shape));
    }

    template <class T> Value<T> constant(const T *data, Shape shape)
    {
        return Value<T>(tac_constant(get(), tensor(data, shape)));
    }

    template <class T> Value<T> constant(std::initializer_list<T> vector)
    {
        return constant(vector.begin(), {vector.size()});
    }

    template <class T> Value<T> state(const char *name, Value<T> initial)
    {
        return Value<T>(tac_state(name, initial));
    }

    template <class T> void update(Value<T> state, Value<T> next)
    {
        tac_state_update(state, next);
    }

    template <class T> void output(const char *name, Value<T> value)
    {
        tac_output(name, value);
    }

  private:
    struct Free {
        void operator()(tac_graph *graph) const noexcept
        {
            tac_graph_free(graph);
        }
    };
    std::unique_ptr<tac_graph, Free> graph_;
};

/* Owns a tac_context, or holds the reason why there is none. */
class Context
{
  public:
    Context() = default;
    explicit Context(const Graph &graph, const tac_compile_options *options = nullptr)
    {
        context_.reset(tac_compile(graph.get(), options, &error_));
    }

    /* Compiles what build(Graph &) declares. */
    template <class Build>
    static Context make(Build &&build, const tac_compile_options *options = nullptr)
    {
        Graph graph;
        std::forward<Build>(build)(graph);
        return Context(graph, options);
    }

    Context clone() const
    {
        Context copy;
        copy.context_.reset(tac_context_clone(get(), &copy.error_));
        return copy;
    }

    explicit operator bool() const noexcept
    {
        return context_ != nullptr;
    }
    tac_context *get() const noexcept TAC_RT
    {
        return context_.get();
    }

    /* Why there is no context, or else why the last call failed. [not real-time safe] */
    tac_error error() const
    {
        tac_error latest = error_;
        if (context_)
            tac_context_error(get(), &latest);
        return latest;
    }

    /* The outputs, then the inputs, each made by tensor(). [real-time safe] */
    template <class... Tensors>
    tac_status execute(const tac_tensor &first, const Tensors &...more) noexcept TAC_RT
    {
        const tac_tensor args[] = {first, more...};
        return tac_execute(get(), args, 1 + sizeof...(more));
    }

    /* The same in parts: see tac_execute_begin. [real-time safe] */
    template <class... Tensors>
    tac_status begin(const tac_tensor &first, const Tensors &...more) noexcept TAC_RT
    {
        const tac_tensor args[] = {first, more...};
        return tac_execute_begin(get(), args, 1 + sizeof...(more));
    }
    tac_status resume(int64_t &budget, bool &finished) noexcept TAC_RT
    {
        return tac_execute_resume(get(), &budget, &finished);
    }

    /* [real-time safe] */
    Shape result_shape(std::size_t position) const noexcept TAC_RT
    {
        return tac_result_shape(get(), position);
    }

    /* [real-time safe] */
    void reset() noexcept TAC_RT
    {
        tac_reset(get());
    }

  private:
    struct Free {
        void operator()(tac_context *context) const noexcept
        {
            tac_context_free(context);
        }
    };
    std::unique_ptr<tac_context, Free> context_;
    tac_error error_{};
};

} // namespace tactus

#endif
