"""One-line graphs over the inputs below, each with its result by NumPy."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view as windows

rng = np.random.default_rng(7)
x = rng.standard_normal((1, 2, 5)).astype("f4")
m = rng.standard_normal((2, 2)).astype("f4")
i = np.array([4, 0, 2], "i4")
INPUTS = {"x": x, "m": m, "i": i}

TAPS = "constant(shape = [2, 1, 3], value = [1.0, 2.0, 4.0, 1.0, 2.0, 4.0])"
FRAGMENTS = (
    "fragment twice<?>(a: tensor<?>, axis: integer = 0) -> (b: tensor<?>)"
    " { b = concat<?>([a] * 2, axis = axis); }"
    "fragment power(a: tensor<scalar>, n: integer) -> (b: tensor<scalar>)"
    " { b = a * power(a, n = n - 1) if n > 0 else 1.0; }"
    "fragment bounds(a: tensor<scalar>, by: (scalar, scalar)) -> (l: tensor<>, h: tensor<>)"
    " { l = a - by[0]; h = a + by[1]; }"
    "fragment lift(a: tensor<scalar>, b: tensor<scalar>=1.5) -> (c: tensor<scalar>) { c = a + b; }"
    "fragment relu(x: tensor<scalar>) -> (y: tensor<scalar>);"
)


def padded(before, after, mode="constant", **options):
    return np.pad(x, ((0, 0), (0, 0), (before, after)), mode, **options)


def correlate(signal):
    return windows(signal, 3, axis=2) @ [1.0, 2, 4]


def spread(signal, taps, stride):
    stuffed = np.zeros((2, (signal.shape[2] - 1) * stride + 1))
    stuffed[:, ::stride] = signal[0]
    return np.array([[np.convolve(row, taps) for row in stuffed]])


def interpolate(places, values):
    return np.array([[np.interp(places, np.arange(values.shape[2]), row) for row in values[0]]])


def exp_shares(axes):
    return np.exp(x) / np.exp(x).sum(axes, keepdims=True)


pairs = windows(padded(0, 1, constant_values=-np.inf), 2, axis=2)[:, :, ::2]
mean_square = windows(padded(1, 1) ** 2, 3, axis=2).mean(3)
POOL = "size = [1, 1, 2], stride = [1, 1, 2]"

# fmt: off
CASES = {
    # Syntax.
    "precedence": ("y = -x + 2.0 * x ^ 2.0 / 4.0 - 1.0;", -x + x**2 / 2 - 1),
    "integers": ("y = x * scalar(7 / 2 + -7 / 2 * 2 + 2 ^ 3 + integer(-1.5));", x * 3),
    "strings": (r"y = x * scalar(length_of('a\'b' * 2 + string(12)[1:]));", x * 7),
    "conversions": ("y = x * scalar('-2.5e-1') if logical(2) && 'b' > 'a' else x;", x * -0.25),
    "membership": ("y = x if ((1, 'a') in [(1, 'b')]) || !([2] == [2]) else -x;", -x),
    "less_than": ("k = 1; y = x if k < integer(2.0) else -x;", x),
    "comprehension": (
        "g = [1.0, 2.0, 4.0]; y = add_n([for a in g, k in range_of(g) if k != 1 yield x * a]);",
        x * 5),
    "generic": ("y = twice(i);", np.tile(i, 2)),
    "recursion": ("y = power(x, n = 3);", x**3),
    "two_results": ("l, h = bounds(x, by = (1.0, 2.0)); y = l * h;", (x - 1) * (x + 2)),
    "default": ("y = relu(lift(x));", np.maximum(x + 1.5, 0)),
    "tensor_logic": ("y = !(x > 0.0) && x >= -1.0;", (x <= 0) & (x >= -1)),
    # Elements.
    "left_aligned": ("y = m + constant(shape = [2], value = [1.0, 5.0]);", m + np.c_[[1, 5]]),
    "round": ("y = round(constant(shape = [3], value = [-1.5, 2.5, 0.49999997]));", [-1.0, 3, 0]),
    "activations": ("y = selu(x) + gelu(x) + softabs(x, epsilon = 0.5);",
                    1.05070102 * np.where(x < 0, 1.67326319 * np.expm1(x), x)
                    + x / (1 + np.exp(-1.702 * x)) + np.sqrt(x * x + 0.5)),
    "select": ("y = select(m > 0.0, 2.0, rsqr(m));", np.where(m > 0, 2, 1 / m**2)),
    "cast": ("y = cast<scalar>(i) / log2(8.0);", i / 3),
    "batch_normalization": ("y = batch_normalization(x, 1.0, 3.0, 5.0, 6.0, epsilon = 1.0);",
                            (x - 1) * 3 + 5),
    "min_max": ("y = linear_quantize(x, -1.0, 2.0, bits = 2);", np.floor(x.clip(-1, 2) + 0.5)),
    "zero_point": (
        "y = zero_point_linear_quantize(x, 1, 0.25, bits = 3, signed = true, symmetric = true);",
        (np.floor(x * 4 + 1.5).clip(-3, 3) - 1) / 4),
    "logarithmic": ("y = logarithmic_quantize(x, 1.0, bits = 1);",
                    np.sign(x) * 2 ** np.floor(np.log2(abs(x)).clip(-1, 0) + 0.5)),
    # Shapes.
    "reshape": ("y = reshape(x, shape = [0, -1, 1], axis_start = 1);", x.reshape(1, 2, 5, 1)),
    "transpose": ("y = transpose(x, axes = [1, 0]);", x.transpose(1, 0, 2)),
    "split": ("[a, b] = split(x, axis = 2, ratios = [2, 3]); y = concat([b, a], axis = 2);",
              np.roll(x, 3, 2)),
    "stack": ("y = stack(unstack(m, axis = 1), axis = 0);", m.T),
    "slice": ("y = slice(x, axes = [2], begin = [-3], end = [0]);", x[..., -3:]),
    "slice_back": ("y = slice(x, axes = [2], begin = [4], end = [-9], stride = [-2]);",
                   x[..., ::-2]),
    "pad": ("y = pad(x, padding = [(0, 0), (0, 0), (-3, 3)], border = 'reflect-even');",
            padded(0, 3, "symmetric")[..., 3:]),
    "gather": ("y = tile(gather(x, i, axis = 2), repeats = [2, 1, 1]);",
               np.tile(x[..., i], (2, 1, 1))),
    # Axes.
    "softmax": ("y = softmax(x) + softmax(x, axes = [1, 2]);", exp_shares(1) + exp_shares((1, 2))),
    "argmax": ("y = argmax_reduce(x, axes = [1, 2]);", x.argmax(keepdims=True)),
    "moments": ("a, b = moments(x, axes = [2]); y = a + b;",
                x.mean(2, keepdims=True) + x.var(2, keepdims=True)),
    "any": ("y = any_reduce(x > 0.2, axes = [1]);", (x > 0.2).any(1, keepdims=True)),
    "l2": ("y = l2_normalization(m, axes = [0], bias = 1.0);", m / (np.linalg.norm(m, axis=0) + 1)),
    "matmul": ("y = linear(matmul(m, m, transposeA = true), m, 1.0);", m.T @ m @ m.T + 1),
    # Windows.
    "conv": (f"y = conv(x, {TAPS}, 1.0, stride = [3], groups = 0);",
             correlate(padded(0, 1))[..., ::3] + 1),
    "conv_border": (f"y = conv(x, {TAPS}, border = 'reflect', padding = [(2, -1)], groups = 2);",
                    correlate(padded(2, 0, "reflect")[..., :-1])),
    "deconv": (f"y = deconv(x, {TAPS}, stride = [2], groups = 2);",
               spread(x, [1, 2, 4], 2)[..., :10]),
    "deconv_shape": (
        f"y = deconv(x, {TAPS}, stride = [2], padding = [(0, 0)], output_shape = [1, 2, 12],"
        " groups = 2);", spread(x, [1, 2, 4, 0], 2)),
    "deconv_border": (f"y = deconv(x, {TAPS}, stride = [2], border = 'replicate', groups = 2);",
                      spread(padded(1, 1, "edge"), [1, 2, 4], 2)[..., 2:12]),
    "box_channels": ("y = box(x, size = [1, 2, 5], padding = [(0, 0)] * 3);", x.sum(keepdims=True)),
    "debox": ("y = debox(x, size = [1, 1, 3], normalize = true);",
              spread(x, [1 / 3] * 3, 1)[..., 1:6]),
    "max_pool_zeros": (f"y = max_pool(x - 9.0, {POOL});", np.where([1, 1, 0], pairs.max(3) - 9, 0)),
    "avg_pool_ignore": ("y = avg_pool(x, size = [1, 1, 3], border = 'ignore');",
                        windows(padded(1, 1), 3, axis=2).sum(3) / [2, 3, 3, 3, 2]),
    "argmax_pool": (f"y = argmax_pool(x, {POOL}, border = 'ignore');", pairs.argmax(3)),
    "sample": (f"y = sample(x, argmax_pool(x, {POOL}, border = 'ignore'), {POOL});", pairs.max(3)),
    "desample": (
        f"a, k = max_pool_with_index(x, {POOL}, border = 'ignore');"
        f" y = desample(a, k, {POOL}, output_shape = [1, 2, 5]);",
        x * (x == pairs.max(3).repeat(2, 2)[..., :5])),
    "response": ("y = local_response_normalization(x, size = [1, 1, 3]);",
                 x / np.sqrt(1 + mean_square)),
    "downsample": ("y = area_downsample(x, factor = [2]);", x[..., :4].reshape(1, 2, 2, 2).mean(3)),
    "nearest": ("y = nearest_downsample(nearest_upsample(x, factor = [3]), factor = [2]);",
                x.repeat(3, 2)[..., ::2]),
    "upsample": ("y = multilinear_upsample(x, factor = [2], border = 'constant');",
                 interpolate(np.arange(10) / 2 + 0.75, padded(1, 1))),
    "upsample_aligned": ("y = multilinear_upsample(x, factor = [2], method = 'aligned');",
                         interpolate(np.linspace(0, 4, 10), x)),
    "infinity": ("y = min(x, inf) * 3.141592653589793;", x * math.pi),
}
# fmt: on
