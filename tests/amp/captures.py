"""Makes small amp captures with random weights, and evaluates them in NumPy, in float64.

Each maker takes the signal, [channels, time], and returns the file's JSON and its output.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def sigmoid(v):
    return 1 / (1 + np.exp(-v))


def conv(u, weights, bias=None, dilation=1, groups=1):
    outputs, width, taps = weights.shape
    time = u.shape[1]
    past = np.pad(u, ((0, 0), ((taps - 1) * dilation, 0)))
    y = np.zeros((outputs, time))
    for o in range(outputs):
        first = o // (outputs // groups) * width
        for k in range(taps):
            y[o] += weights[o, :, k] @ past[first : first + width, k * dilation :][:, :time]
    return y if bias is None else y + bias[:, None]


def lstm(u, w, r, bias, h, c, function=np.tanh, gate=sigmoid):
    out = []
    for p in u.T @ w.T + bias:
        i, f, g, o = (p + r @ h).reshape(4, -1)
        c = gate(f) * c + gate(i) * function(g)
        h = gate(o) * function(c)
        out.append(h)
    return np.array(out).T


def gru(u, w, r, bias, recurrent_bias, order, function=np.tanh, reset_before=False):
    h, out = np.zeros(r.shape[1]), []
    for step in u.T @ w.T + bias:
        p = dict(zip(order, step.reshape(3, -1)))
        q = dict(zip(order, (r @ h + recurrent_bias).reshape(3, -1)))
        z = sigmoid(p["z"] + q["z"])
        reset = sigmoid(p["r"] + q["r"])
        past = r[-len(h) :] @ (reset * h) if reset_before else reset * q["n"]
        h = (1 - z) * function(p["n"] + past) + z * h
        out.append(h)
    return np.array(out).T


class Weights:
    """Seeded random arrays, with a record of their numbers in order."""

    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        self.flat = []

    def take(self, *shape, low=-0.8, high=0.8):
        array = self.random.uniform(low, high, shape).round(3)
        self.flat += array.ravel().tolist()
        return array

    def conv(self, inputs, outputs, taps=1, dilation=1, groups=1, bias=True):
        """A function of the signal and, if slimmed, of how many channels to keep."""
        w = self.take(outputs, inputs // groups, taps)
        b = self.take(outputs) if bias else np.zeros(outputs)
        return lambda u, keep=None: conv(u, w[:keep, : len(u)], b[:keep], dilation, groups)


def fast_tanh(v):
    a = abs(v)
    above = v * (2.45550750702956 * (1 + a) + (0.893229853513558 + 0.821226666969744 * a) * a * a)
    return above / (2.44506634652299 + (2.44506634652299 + a * a) * a * (1 + 0.814642734961073 * a))


def leaky_hardtanh(v, min_val=-1, max_val=1, min_slope=0.01, max_slope=0.01):
    above = np.where(v > max_val, max_val + (v - max_val) * max_slope, v)
    return np.where(v < min_val, min_val + (v - min_val) * min_slope, above)


def prelu(v, negative_slope=0.01, negative_slopes=None):
    slope = np.array(negative_slopes or [negative_slope])[: len(v), None]
    return np.where(v > 0, v, slope * v)


NAM_ACTIVATIONS = {
    "Tanh": np.tanh,
    "Sigmoid": sigmoid,
    "ReLU": lambda v: np.maximum(v, 0),
    "Hardtanh": lambda v, min_val=-1, max_val=1: np.clip(v, min_val, max_val),
    "LeakyReLU": prelu,
    "PReLU": prelu,
    "SiLU": lambda v: v * sigmoid(v),
    "Hardswish": lambda v: v * np.clip(v + 3, 0, 6) / 6,
    "Softsign": lambda v: v / (1 + abs(v)),
    "Softsigmoid": lambda v: (1 + v / (1 + abs(v))) / 2,
    "LeakyHardtanh": leaky_hardtanh,
    "LeakyHardTanh": leaky_hardtanh,
    "Fasttanh": fast_tanh,
}
FILMS = [
    f"{name}_film"
    for name in (
        "conv_pre",
        "conv_post",
        "input_mixin_pre",
        "input_mixin_post",
        "activation_pre",
        "activation_post",
        "layer1x1_post",
        "head1x1_post",
    )
]


def activate(spec, v):
    parameters = {"type": spec} if isinstance(spec, str) else dict(spec)
    return NAM_ACTIVATIONS[parameters.pop("type" if "type" in parameters else "name")](
        v, **parameters
    )


def each(value, index):
    return value[index] if isinstance(value, list) else value


def take_film(weights, spec, condition, width):
    if not spec or not spec.get("active", True):
        return lambda v: v
    shift = spec.get("shift", True)
    mix = weights.conv(len(condition), width * (1 + shift), groups=spec.get("groups", 1))

    def film(v):
        m, n = mix(condition), len(v)
        return v * m[:n] + (m[n : 2 * n] if shift else 0)

    return film


def slimmed(array, size):
    """The channels and the bottleneck that are kept."""
    c, b = array["channels"], array.get("bottleneck", array["channels"])
    if not array.get("slimmable"):
        return c, b

    def pick(widths):
        return widths[min(int(size * len(widths)), len(widths) - 1)]

    allowed = array["slimmable"]["kwargs"].get("allowed_channels")
    if allowed in (None, [*range(1, c + 1)]):
        return pick(range(1, c + 1)), pick(range(1, b + 1))
    kept = pick(allowed)
    return kept, kept if allowed[-1] <= b else max(1, b * kept // c)


def wavenet_layer(weights, array, index, u, condition, kept):
    """Returns the next trunk and the layer's part of the skip sum."""
    channels, q = array["channels"], len(condition)
    b = array.get("bottleneck", channels)
    mode = each(array.get("gating_mode", "gated" if array.get("gated") else "none"), index)
    doubling = 1 if mode == "none" else 2
    z = b * doubling
    layer1x1, head1x1 = array.get("layer1x1", {"active": True}), array.get("head1x1", {})
    s = head1x1["out_channels"] if head1x1.get("active") else b

    taps = each(array.get("kernel_sizes") or array["kernel_size"], index)
    main = weights.conv(channels, z, taps, array["dilations"][index], array.get("groups_input", 1))
    mixin = weights.conv(q, z, groups=array.get("groups_input_mixin", 1), bias=False)
    to_trunk = layer1x1["active"] and weights.conv(b, channels, groups=layer1x1.get("groups", 1))
    to_head = head1x1.get("active") and weights.conv(b, s, groups=head1x1["groups"])
    widths = [channels, z, q, z, z, b, channels, s]
    film = [take_film(weights, array.get(key), condition, n) for key, n in zip(FILMS, widths)]

    v = film[1](main(film[0](u), kept * doubling))
    v = film[4](v + film[3](mixin(film[2](condition), kept * doubling)))
    a = activate(each(array["activation"], index), v[:kept])
    if mode != "none":
        gate = activate(each(array.get("secondary_activation", "Sigmoid"), index), v[kept:])
        a = a * gate if mode == "gated" else gate * a + (1 - gate) * v[:kept]
    a = film[5](a)
    u = u + (film[6](to_trunk(a, len(u))) if to_trunk else a)
    return u, film[7](to_head(a)) if to_head else a


def wavenet(weights, config, x, size):
    condition = x
    if inner := config.get("condition_dsp"):
        config["condition_dsp"], condition = nam(inner["architecture"], inner["config"], x, seed=7)
    u, skip, arrays = x, 0, config["layers"]
    for array, following in zip(arrays, [*arrays[1:], None]):
        channels, bottleneck = slimmed(array, size)
        u = weights.conv(array["input_size"], array["channels"], bias=False)(u, channels)
        for index in range(len(array["dilations"])):
            u, part = wavenet_layer(weights, array, index, u, condition, bottleneck)
            skip = skip + part
        head = array.get("head") or {"out_channels": array["head_size"], "bias": array["head_bias"]}
        full = array.get("bottleneck", array["channels"])
        if array.get("head1x1", {}).get("active"):
            full = array["head1x1"]["out_channels"]
        shape = head["out_channels"], head.get("kernel_size", 1), head.get("head_dilation", 1)
        keep = slimmed(following, size)[1] if following and following.get("slimmable") else None
        skip = weights.conv(full, *shape, bias=head["bias"])(skip, keep)

    stack, width = [], len(skip)
    if head := config.get("head"):
        for index, taps in enumerate(head["kernel_sizes"], 1):
            outputs = head["out_channels" if index == len(head["kernel_sizes"]) else "channels"]
            stack.append(weights.conv(width, outputs, taps))
            width = outputs
    y = skip * weights.take(1, low=0.2)
    for layer in stack:
        y = layer(activate(head["activation"], y))
    return y


def nam_lstm(weights, config, u, _size):
    n = config["hidden_size"]
    for _ in range(config["num_layers"]):
        w = weights.take(4 * n, len(u) + n)
        u = lstm(u, w[:, :-n], w[:, -n:], weights.take(4 * n), weights.take(n), weights.take(n))
    return weights.conv(n, config.get("out_channels", 1))(u)


def convnet(weights, config, u, _size):
    n, normalises = config["channels"], config["batchnorm"]
    for dilation in config["dilations"]:
        u = weights.conv(len(u), n, 2, dilation, config.get("groups", 1), not normalises)(u)
        if normalises:
            mean, variance = weights.take(n, 1), weights.take(n, 1, low=0.1)
            gamma, beta, epsilon = weights.take(n, 1), weights.take(n, 1), weights.take(1, low=0)
            u = (u - mean) * gamma / np.sqrt(variance + epsilon) + beta
        u = activate(config["activation"], u)
    return weights.conv(n, config.get("out_channels", 1))(u)


def linear(weights, config, x, _size):
    inputs, outputs = len(x), config.get("out_channels", 1)
    is_shared = inputs == outputs
    taps = weights.take(1 if is_shared else max(inputs, outputs), config["receptive_field"])
    rows = [np.convolve(x[i % inputs], taps[i % len(taps)]) for i in range(max(inputs, outputs))]
    y = np.array(rows).reshape(outputs, -1, len(rows[0])).sum(1)[:, : x.shape[1]]
    return y + weights.take(1 if is_shared else outputs, 1) if config["bias"] else y


def nam(architecture, config, x, size=1, seed=0, **top):
    weights, config = Weights(seed), dict(config)
    run = {"WaveNet": wavenet, "LSTM": nam_lstm, "ConvNet": convnet, "Linear": linear}
    y = run[architecture](weights, config, x, size)
    file = {"weights": weights.flat, "version": "0.7.0", "architecture": architecture}
    return file | {"config": config} | top, y


def chain(parts, x, bare=False):
    """A Sequential of (architecture, config). `bare` writes it as trainers up to 0.13 did."""
    models, weights = [], []
    for seed, (architecture, config) in enumerate(parts):
        model, x = nam(architecture, config, x, seed=seed)
        if bare and architecture == "Linear":
            taps = config["receptive_field"]
            model["weights"][:taps] = model["weights"][:taps][::-1]
        models.append(model["config"] if bare else model)
        weights += model["weights"] if bare else []
    file = {"version": "0.7.0", "architecture": "Sequential", "weights": weights}
    return file | {"config": {"models": models}}, x


def layer_array(**changes):
    return {
        "input_size": 1,
        "condition_size": 1,
        "channels": 4,
        "kernel_size": 3,
        "dilations": [1, 2, 5],
        "activation": "Tanh",
        "head_size": 1,
        "head_bias": True,
    } | changes


KERAS_ACTIVATIONS = {
    "": lambda v: v,
    "linear": lambda v: v,
    "tanh": np.tanh,
    "relu": lambda v: np.maximum(v, 0),
    "sigmoid": sigmoid,
    "elu": lambda v: np.where(v > 0, v, np.expm1(v)),
    "softmax": lambda v: np.exp(v) / np.exp(v).sum(0),
}


def keras_layer(take, spec, u):
    """Returns the layer's arrays and its output. `arrays` in the spec cuts their number."""
    kind, n = spec["type"], spec["width"]
    function = KERAS_ACTIVATIONS[spec.get("activation", "")]
    inner = KERAS_ACTIVATIONS[spec.get("activation") or "tanh"]
    if kind.endswith("dense"):
        arrays = [take(len(u), n), take(n)][: spec.get("arrays")]
        return arrays, function((u.T @ arrays[0] + sum(arrays[1:])).T)
    if kind == "conv1d":
        groups = spec.get("groups", 1)
        w, b = take(spec["kernel_size"][0], len(u) // groups, n), take(n)
        return [w, b], function(conv(u, w.T, b, spec["dilation"][0], groups))
    if kind == "lstm":
        w, r, b = take(len(u), 4 * n), take(n, 4 * n) / 4, take(4 * n)  # Stable with any function.
        gate = KERAS_ACTIVATIONS[spec.get("recurrent_activation", "sigmoid")]
        return [w, r, b], lstm(u, w.T, r.T, b, np.zeros(n), np.zeros(n), inner, gate)
    if kind == "gru" and spec.get("reset_before"):
        w, r, b = take(len(u), 3 * n), take(n, 3 * n), take(3 * n)
        return [w, r, b], gru(u, w.T, r.T, b, 0, "zrn", inner, reset_before=True)
    if kind == "gru":
        w, r, b = take(len(u), 3 * n), take(n, 3 * n), take(2, 3 * n)
        return [w, r, b], gru(u, w.T, r.T, *b, "zrn", inner)
    if kind == "prelu":
        slopes = take(1, spec.get("slopes", n))
        return [slopes], np.where(u > 0, u, slopes.T * u)
    if kind == "batchnorm":
        arrays = [take(n, low=0.3), take(n), take(n), take(n, low=0.1)][-spec["arrays"] :]
        gamma, beta, mean, variance = ([1, 0, *arrays])[-4:]
        return arrays, ((u.T - mean) * gamma / np.sqrt(variance + spec["epsilon"]) + beta).T
    return [], function(u)


# The keys of a spec that steer its making, and that no exporter writes.
NOT_SAVED = {"width", "arrays", "slopes", "reset_before"}


def rtneural(specs, x, **top):
    take, layers = Weights().take, []
    audio = x[:1] * 10 ** (top.get("in_gain", 0) / 20)
    u = np.vstack([audio, x[1:]])
    for spec in specs:
        arrays, u = keras_layer(take, spec, u)
        saved = {key: value for key, value in spec.items() if key not in NOT_SAVED}
        layers.append(
            {"shape": [None, None, len(u)], "weights": [a.tolist() for a in arrays]} | saved
        )
    y = (u + top.get("in_skip", 0) * audio) * 10 ** (top.get("out_gain", 0) / 20)
    return {"in_shape": [None, None, len(x)], "layers": layers} | top, y


def guitarml(unit, x, skip=1, layers=1, n=5):
    take, state, u = Weights().take, {}, x
    rows = n * (4 if unit == "LSTM" else 3)
    for layer in range(layers):
        w, r, b, c = arrays = take(rows, len(u)), take(rows, n), take(rows), take(rows)
        for key, array in zip(["weight_ih", "weight_hh", "bias_ih", "bias_hh"], arrays):
            state[f"rec.{key}_l{layer}"] = array.tolist()
        rest = np.zeros(n)
        u = lstm(u, w, r, b + c, rest, rest) if unit == "LSTM" else gru(u, w, r, b, c, "rzn")
    w, b = take(1, n), take(1)
    state |= {"lin.weight": w.tolist(), "lin.bias": b.tolist()}
    data = {"model": "SimpleRNN", "unit_type": unit, "input_size": len(x), "hidden_size": n}
    data |= {"num_layers": layers, "output_size": 1, "skip": skip, "bias_fl": True}
    return {"model_data": data, "state_dict": state}, w @ u + b + skip * x[:1]


def same_padding(size, taps, stride):
    total = max(0, taps - (size % stride or stride))
    return total // 2, total - total // 2


def spectral_layer(take, spec, u):
    """Returns a layer's keys and its output. `u` is [time, features, channels], or flat."""
    function = KERAS_ACTIVATIONS[spec.get("activation", "")]
    saved = {key: value for key, value in spec.items() if key not in NOT_SAVED}
    if spec["type"].endswith("2d"):
        u = u.reshape(len(u), spec.get("num_features_in", u.shape[1]), -1)
        saved |= {"num_features_in": u.shape[1], "num_filters_in": u.shape[2]}
    if spec["type"] == "conv2d":
        taps, width, step = spec["kernel_size_time"], spec["kernel_size_feature"], spec["dilation"]
        w, b = arrays = take(taps, width, u.shape[2], spec["width"]), take(spec["width"])
        sides = (
            same_padding(u.shape[1], width, spec["strides"])
            if spec["padding"] == "same"
            else (0, 0)
        )
        span = (taps - 1) * step
        windows = sliding_window_view(
            np.pad(u, ((span, 0), sides, (0, 0))), (span + 1, width), (0, 1)
        )
        u = function(
            (np.einsum("tfcij,ijco->tfo", windows[:, :: spec["strides"], :, ::step], w) + b).T
        ).T
        saved["num_filters_out"] = spec["width"]
    elif spec["type"] in ("batchnorm2d", "activation"):
        kind = {"type": spec["type"].removesuffix("2d")}
        arrays, columns = keras_layer(take, spec | kind, u.reshape(-1, u.shape[-1]).T)
        u = columns.T.reshape(u.shape)
    else:
        arrays, columns = keras_layer(take, spec, u.reshape(len(u), -1).T)
        u = columns.T
    return saved | {"shape": [1, None, *u.shape[1:]], "weights": [a.tolist() for a in arrays]}, u


def rtneural_spectral(specs, x):
    take, layers, u = Weights().take, [], x
    for spec in specs:
        saved, u = spectral_layer(take, spec, u)
        layers.append(saved)
    return {"in_shape": [1, None, *x.shape[1:]], "layers": layers}, u


SMARTAMP_ACTIVATIONS = {
    "gated": lambda v: np.tanh(v[: len(v) // 2]) * sigmoid(v[len(v) // 2 :]),
    "softgated": lambda v: np.prod(np.split(v / (1 + abs(v)), 2), 0),
    "softsign": NAM_ACTIVATIONS["Softsign"],
    **{name: KERAS_ACTIVATIONS[name] for name in ("tanh", "sigmoid", "relu", "linear")},
}


def smartamp(x, activation="gated", spell=str, dilations=(1, 2, 7), n=3, **top):
    take, variables, skips = Weights().take, [], []

    def layer(u, index, suffix, outputs, taps=1, dilation=1):
        w, b = take(taps, len(u), outputs), take(outputs)
        for name, array in ("W", w), ("b", b):
            data = [spell(v) for v in array.ravel().tolist()]
            variables.append({"layer_idx": index, "data": data, "name": name + suffix})
        return conv(u, w.T, b, dilation)

    u = layer(x, -1, "", n)
    for index, dilation in enumerate(dilations):
        z = layer(u, index, "_conv", 2 * n if "gated" in activation else n, 3, dilation)
        skips.append(SMARTAMP_ACTIVATIONS[activation](z))
        u = u + layer(skips[-1], index, "_out", n)
    y = layer(np.vstack(skips), len(dilations), "", 1) * (top.get("level_adjust") or 1)
    file = {"activation": activation, "input_channels": len(x), "output_channels": 1}
    file |= {"residual_channels": n, "filter_width": 3, "dilations": [*dilations]}
    return file | {"variables": variables} | top, y


def smartamp_pro(x, window=12, taps=(4, 4), strides=(4, 4), n=3, recurs=True):
    """Runs each window through the layers, as Keras does."""
    take, file = Weights().take, {"input_size": window}
    u = sliding_window_view(np.pad(x[0], (window - 1, 0)), window)[..., None]
    for name, k, stride, outputs in zip(["conv1d", "conv1d_1"], taps, strides, [3, 2]):
        w, b = take(k, u.shape[2], outputs), take(outputs)
        file |= {name: {"kernel:0": w.tolist(), "bias:0": b.tolist()}, f"{name}_stride": stride}
        padded = np.pad(u, ((0, 0), same_padding(u.shape[1], k, stride), (0, 0)))
        u = np.einsum("tfck,kco->tfo", sliding_window_view(padded, k, 1)[:, ::stride], w) + b
    w, r, b, mix, offset = take(2, 4 * n), take(n, 4 * n), take(4 * n), take(n, 1), take(1)
    file["lstm"] = {"kernel:0": w.tolist(), "bias:0": b.tolist()}
    file["lstm"] |= {"recurrent_kernel:0": r.tolist()} if recurs else {"lstm_cell": {}}
    file["dense"] = {"kernel:0": mix.tolist(), "bias:0": offset.tolist()}
    last = [lstm(steps.T, w.T, r.T, b, np.zeros(n), np.zeros(n))[:, -1] for steps in u]
    return file, (last @ mix + offset).T


def error_db(got, want):
    """The RMS of the difference, against the deviation of what is wanted."""
    assert got.shape == want.shape
    return 20 * np.log10(np.sqrt(np.mean((got - want) ** 2)) / np.std(want) + 1e-30)
