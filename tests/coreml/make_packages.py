"""Writes the tiny Core ML packages in packages/, each beside an .npz of inputs and outputs.

The tests read only those files. To make them again, run this with coremltools 9, PyTorch 2.7 and
NumPy 2.2.
Expected values come from PyTorch and NumPy, never from coremltools or tactus.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import coremltools as ct
import coremltools.optimize.coreml as compress
import numpy as np
import torch
from coremltools.converters.mil import Builder as mb
from coremltools.converters.mil.mil import get_new_symbol, types
from torch import nn
from torch.nn import functional as fn

PACKAGES = Path(__file__).parent / "packages"
MAKERS = []


def package(maker):
    MAKERS.append(maker)
    return maker


def save(name, model, runs):
    """`runs` is a list of (inputs, outputs). They are stored as "RUN_in_K" and "RUN_out_K"."""
    path = PACKAGES / f"{name}.mlpackage"
    shutil.rmtree(path, ignore_errors=True)
    if isinstance(model, ct.utils.MultiFunctionDescriptor):
        ct.utils.save_multifunction(model, str(path))
    else:
        model.save(str(path))
    arrays = {}
    for run, sides in enumerate(runs):
        for side, values in zip(("in", "out"), sides, strict=True):
            for k, value in enumerate(values):
                array = np.asarray(value)
                arrays[f"{run}_{side}_{k}"] = array.astype("i4") if array.dtype == "i8" else array
    if arrays:
        np.savez_compressed(PACKAGES / f"{name}.npz", **arrays)


def run(module, *inputs):
    outputs = module.eval()(*inputs)
    return inputs, outputs if isinstance(outputs, tuple) else (outputs,)


def convert(module, inputs, shapes=None, *, dtype=None, **options):
    described = [
        ct.TensorType(
            name=f"x{k}",
            shape=shapes[k] if shapes else x.shape,
            dtype=dtype or (np.float32 if x.is_floating_point() else np.int32),
        )
        for k, x in enumerate(inputs)
    ]
    options.setdefault("compute_precision", ct.precision.FLOAT32)
    options.setdefault("minimum_deployment_target", ct.target.iOS18)
    traced = torch.jit.trace(module.eval(), tuple(inputs), check_trace=False)
    return ct.convert(traced, inputs=described, skip_model_load=True, **options)


def save_module(name, module, *inputs, **options):
    save(name, convert(module, inputs, **options), [run(module, *inputs)])


class Formula(nn.Module):
    """A module from a function, which is given the module's layers by name."""

    def __init__(self, function, **layers):
        super().__init__()
        self.function = function
        self.layers = nn.ModuleDict(layers)

    def forward(self, *inputs):
        return self.function(*inputs, **self.layers)


def crush(x, gain, steps):
    return torch.round(torch.tanh(x * gain) * steps) / steps


@package
def bitcrusher():
    knobs = torch.tensor([3.0]), torch.tensor([8.0])
    runs = [run(Formula(crush), torch.randn(n), *knobs) for n in (64, 5)]
    shapes = [(ct.RangeDim(1, 4096),), (1,), (1,)]
    save("bitcrusher", convert(Formula(crush), runs[0][0], shapes), runs)


@package
def bitcrusher_f16():
    inputs = torch.randn(64).half(), torch.tensor([3.0]).half(), torch.tensor([8.0]).half()
    wide = [x.float() for x in inputs]
    model = convert(
        Formula(crush),
        wide,
        dtype=np.float16,
        outputs=[ct.TensorType(dtype=np.float16)],
        compute_precision=ct.precision.FLOAT16,
    )
    save("bitcrusher_f16", model, [(inputs, [crush(*wide).half()])])


@package
def tcn():
    def forward(x, first, last, **layers):
        x = first(x)
        for layer in layers.values():
            a, b = layer(fn.pad(x, (2 * layer.dilation[0], 0))).chunk(2, dim=1)
            x = x + torch.tanh(a) * torch.sigmoid(b)
        return last(x)

    layers = {f"d{d}": nn.Conv1d(4, 8, 3, dilation=d) for d in (1, 2, 4)}
    module = Formula(forward, first=nn.Conv1d(1, 4, 1), last=nn.Conv1d(4, 1, 1), **layers)
    runs = [run(module, 0.3 * torch.randn(1, 1, n)) for n in (100, 7)]
    save("tcn", convert(module, runs[0][0], [(1, 1, ct.RangeDim(1, 2048))]), runs)


def amp(name, cell, **options):
    module = Formula(
        lambda x, cell, head: head(cell(x)[0]) + x, cell=cell, head=nn.Linear(cell.hidden_size, 1)
    )
    for parameter in module.parameters():  # So that f16 holds them exactly.
        parameter.copy_(parameter.half())
    runs = [run(module, 0.3 * torch.randn(1, n, 1)) for n in (40, 3)]
    options["outputs"] = [ct.TensorType(dtype=np.float32)]
    save(name, convert(module, runs[0][0], [(1, ct.RangeDim(1, 2048), 1)], **options), runs)


@package
def lstm():
    amp("lstm", nn.LSTM(1, 6, num_layers=2, batch_first=True))


@package
def gru():
    amp("gru", nn.GRU(1, 4, num_layers=2, batch_first=True), compute_precision=ct.precision.FLOAT16)


@package
def recurrent():
    def forward(x, h, c, both, gru, rnn):
        y, (hidden, cell) = both(x, (h, c))
        return y, hidden, cell, *gru(x), *rnn(x)

    module = Formula(
        forward,
        both=nn.LSTM(3, 4, bidirectional=True),
        gru=nn.GRU(3, 4),
        rnn=nn.RNN(3, 4, nonlinearity="relu"),
    )
    inputs = torch.randn(5, 2, 3), torch.randn(2, 2, 4), torch.randn(2, 2, 4)
    save_module("recurrent", module, *inputs)


class Echo(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("memory", torch.zeros(1, 4))

    def forward(self, x):
        self.memory[:] = 0.5 * self.memory + x
        return self.memory * 2


@package
def stateful():
    state = ct.StateType(wrapped_type=ct.TensorType(shape=(1, 4)), name="memory")
    model = convert(
        Echo(),
        [torch.zeros(1, 4)],
        dtype=np.float16,
        states=[state],
        compute_precision=ct.precision.FLOAT16,
    )
    echo, x = Echo(), torch.tensor([[1.0, 2, 3, 4]])
    save("stateful", model, [([x.half()], [echo(x).half()])])


def classifier():
    def block(inputs, outputs, size, activation, **options):
        norm = nn.BatchNorm2d(outputs)
        norm.running_mean.normal_(0, 0.2)
        norm.running_var.uniform_(0.1, 0.5)
        conv = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False, **options)
        return nn.Sequential(conv, norm, activation)

    def forward(x, stem, expand, excite, project, head):
        x = stem(x)
        wide = expand(x)
        return head(x + project(wide * excite(wide)))

    return Formula(
        forward,
        stem=block(3, 4, 3, nn.Hardswish(), stride=2),
        expand=nn.Sequential(block(4, 8, 1, nn.ReLU6()), block(8, 8, 3, nn.ReLU6(), groups=8)),
        excite=nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(8, 8, 1), nn.Hardsigmoid()),
        project=block(8, 4, 1, nn.Identity()),
        head=nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 5), nn.Softmax(1)),
    )


@package
def mobilenet():
    module = classifier()
    runs = [run(module, torch.randn(1, 3, n, n)) for n in (8, 11)]
    shapes = [ct.EnumeratedShapes([(1, 3, 8, 8), (1, 3, 11, 11)])]
    save("mobilenet", convert(module, runs[0][0], shapes), runs)


@package
def mobilenet_f16():
    """All of the converter's defaults, with an image input and class labels."""
    module, pixels = classifier().eval(), torch.randint(0, 256, (1, 3, 8, 8)).float()
    model = ct.convert(
        torch.jit.trace(module, pixels),
        inputs=[ct.ImageType(name="x0", shape=pixels.shape, scale=1 / 128, bias=[-1, -1, -1])],
        classifier_config=ct.ClassifierConfig(list("abcde")),
        skip_model_load=True,
    )
    save("mobilenet_f16", model, [([pixels], [module(pixels / 128 - 1)])])


@package
def attention():
    def forward(tokens, embed, norm, mix, feed):
        x = embed(tokens) + torch.sin(torch.arange(0.0, tokens.shape[1]))[:, None]
        heads = mix(norm(x)).reshape(1, x.shape[1], 3, 2, 4).permute(2, 0, 3, 1, 4)
        mixed = fn.scaled_dot_product_attention(heads[0], heads[1], heads[2], is_causal=True)
        x = x + mixed.transpose(1, 2).flatten(2)
        return x + feed(x)

    module = Formula(
        forward,
        embed=nn.Embedding(10, 8),
        norm=nn.LayerNorm(8),
        mix=nn.Linear(8, 24),
        feed=nn.Sequential(nn.Linear(8, 8), nn.GELU()),
    )
    runs = [run(module, torch.randint(0, 10, (1, n))) for n in (6, 3)]
    save("attention", convert(module, runs[0][0], [(1, ct.RangeDim(1, 32))]), runs)


@package
def encoder():
    layer = nn.TransformerEncoderLayer(8, 2, 8, batch_first=True)
    with torch.enable_grad():  # Without gradients, PyTorch traces one fused operator.
        model = convert(layer, [torch.randn(1, 5, 8)], minimum_deployment_target=ct.target.iOS16)
    save("encoder", model, [run(layer, torch.randn(1, 5, 8))])


@package
def functions():
    modules = {"soft": Formula(torch.tanh), "hard": Formula(lambda x: x.clamp(-0.5, 0.5))}
    x, both = torch.tensor([-2.0, 0.25, 1.0]), ct.utils.MultiFunctionDescriptor()
    with tempfile.TemporaryDirectory() as folder:
        for name, module in modules.items():
            convert(module, [x]).save(f"{folder}/{name}.mlpackage")
            both.add_function(f"{folder}/{name}.mlpackage", "main", name)
        both.default_function_name = "hard"
        save("functions", both, [run(modules["hard"], x)])


@package
def elementwise():
    def forward(x, y, prelu):
        unit, positive = torch.tanh(x) * 0.9, x.abs() + 0.5
        results = [f(unit) for f in (torch.acos, torch.asin, torch.atanh, torch.tan)]
        results += [f(positive) for f in (torch.sqrt, torch.rsqrt, torch.log)]
        results += [x.atan(), x.ceil(), x.cos(), x.cosh(), x.erf(), x.exp(), x.exp2(), x.floor()]
        results += [x.sign(), x.sin(), x.sinh(), x.square()]
        results += [f(x) for f in (fn.elu, fn.selu, fn.silu, fn.softplus, fn.softsign, fn.mish)]
        results += [
            fn.leaky_relu(x, 0.2),
            fn.gelu(x, approximate="tanh"),
            fn.threshold(x, 0.1, -3.0),
            fn.softplus(x, beta=2),
            prelu(x),
            x.clamp(min=0.3),
            positive**y,
            x % 0.7,
            torch.div(x, positive, rounding_mode="floor"),
            torch.minimum(x, y) - torch.maximum(x, y),
            torch.where(torch.logical_or((x < y) & ~(x >= 0), y > 1), x, y),
            torch.logical_xor(x <= y, x.floor() != y.floor()).float(),
            (x.ceil() == y.ceil()).float(),
        ]
        return torch.stack(results)

    module = Formula(forward, prelu=nn.PReLU(3))
    module.layers.prelu.weight.normal_()
    save_module("elementwise", module, torch.randn(1, 3, 2, 2), torch.randn(1, 3, 1, 2))


@package
def movement():
    def forward(x, index):
        replaced = x.clone()
        replaced[:, 1, 1:3] = x[:, 0, :2] * 2
        return (
            x[0, 1:, ::2, -1],
            x.flip(1, 3),
            x.repeat(1, 1, 2, 1)[:, 0],
            torch.cat(x.split([1, 3], dim=1)[::-1], dim=1),
            fn.pad(x[:, 0], (1, 2), mode="reflect"),
            fn.pad(x[:, :1], (1, 0, 0, 2), mode="replicate"),
            fn.pad(x[:, 0], (0, 1, 1, 0), value=1.5),
            fn.pixel_shuffle(x, 2),
            fn.pixel_unshuffle(x, 2),
            x.index_select(1, index),
            x[0, 0, :1].gather(1, index.reshape(1, 3)),
            x[0, 0, :1].scatter_add(1, index.reshape(1, 3), x[0, 1, :1, :3]),
            x[0, 0].tril() + 2 * x[0, 0].triu(1),
            fn.one_hot(index, 4).float(),
            replaced,
        )

    save_module("movement", Formula(forward), torch.randn(1, 4, 4, 4), torch.tensor([2, 0, 3]))


@package
def reductions():
    def forward(x):
        return (
            x.sum(1),
            x.mean((0, 2), keepdim=True),
            x.amax(2) - x.amin(2),
            x.argmax(1) - x.argmin(1),
            x.norm(dim=1) + x.norm(p=1, dim=1),
            x.logsumexp(2),
            x.var(2),
            x.cumsum(1),
            *x.topk(2, dim=2),
            x.argsort(1),
            x.log_softmax(1),
            torch.einsum("abc,adc->abd", x, x),
        )

    save_module("reductions", Formula(forward), torch.randn(2, 3, 4))


@package
def layers():
    def forward(x, **modules):
        return (
            *(module(x) for module in modules.values()),
            fn.max_pool2d(x, 3, 2, 1, ceil_mode=True),
            fn.avg_pool2d(x, 3, 2, 1, count_include_pad=False),
            fn.avg_pool1d(x[:, 0], 3, 2, 1),
            fn.interpolate(x[:, :1], scale_factor=2),
            fn.interpolate(x[:, :1], size=(9, 7), mode="bilinear"),
            fn.interpolate(x[:, :1], scale_factor=2, mode="bilinear", align_corners=True),
        )

    module = Formula(
        forward,
        same=nn.Conv2d(4, 2, (2, 3), padding="same", dilation=(1, 2)),
        up=nn.ConvTranspose2d(4, 2, 3, stride=2, padding=1, output_padding=1, groups=2),
        batch=nn.BatchNorm2d(4),
        instance=nn.InstanceNorm2d(4, affine=True),
        group=nn.GroupNorm(2, 4),
        layer=nn.LayerNorm((6, 5)),
        response=nn.LocalResponseNorm(3, alpha=0.5),
    )
    for parameter in module.parameters():
        parameter.normal_()
    save_module("layers", module, torch.randn(1, 4, 6, 5))


def convert_program(build, specs, target=ct.target.iOS18, **options):
    """Converts MIL as it is written: no pass replaces the operations under test."""
    return ct.convert(
        mb.program(input_specs=specs, opset_version=target)(build),
        compute_precision=ct.precision.FLOAT32,
        minimum_deployment_target=target,
        pass_pipeline=ct.PassPipeline.EMPTY,
        skip_model_load=True,
        **options,
    )


def save_program(name, cases, *inputs, target=ct.target.iOS18):
    """`cases(x, y)` lists pairs of a MIL result and the value expected of it."""
    expected = []

    def build(x, y):
        results, values = zip(*cases(x, y), strict=True)
        expected.extend(np.asarray(value) for value in values)
        return results

    specs = [
        mb.TensorSpec(x.shape, types.fp32 if x.is_floating_point() else types.int32) for x in inputs
    ]
    save(name, convert_program(build, specs, target), [(inputs, expected)])


def repeated_sine(x, step=1):
    return mb.while_loop(
        _cond=lambda _, i: mb.less(x=i, y=3),
        _body=lambda value, i: (mb.sin(x=value), mb.add(x=i, y=step)),
        loop_vars=(x, mb.const(val=0)),
    )[0]


@package
def other_operations():
    """Those that the PyTorch converter does not write."""
    t, index = torch.randn(1, 4, 2, 4), torch.tensor([1, 0])
    blocks = t.reshape(1, 2, 2, 1, 2, 4).permute(0, 3, 4, 1, 5, 2).reshape(1, 1, 4, 8)
    depth = t.reshape(1, 4, 1, 2, 2, 2).permute(0, 3, 5, 1, 2, 4).reshape(1, 16, 1, 2)
    codes = (t / 0.05).round().clamp(-128, 127)

    def cases(x, i):
        quantized = mb.quantize(input=x, scale=0.05, output_dtype="int8")
        start = mb.concat(values=[[0], i, [1]], axis=0)
        positive = mb.greater(x=mb.reduce_sum(x=x), y=0.0)
        return [
            (mb.clamped_relu(x=x, alpha=0.1, beta=0.5), fn.leaky_relu(t, 0.1).clamp(max=0.5)),
            (mb.thresholded_relu(x=x, alpha=0.2), fn.threshold(t, 0.2, 0)),
            (mb.linear_activation(x=x, alpha=2.0, beta=1.0), 2 * t + 1),
            (mb.scaled_tanh(x=x, alpha=2.0, beta=0.5), 2 * torch.tanh(t / 2)),
            (mb.inverse(x=x, epsilon=5.0), 1 / (t + 5)),
            (mb.l2_norm(x=x), t / t.norm()),
            (mb.l2_pool(x=x, kernel_sizes=[2, 2], pad_type="valid"), fn.lp_pool2d(t, 2, 2, 1)),
            (mb.reduce_prod(x=x, axes=[1]), t.prod(1)),
            (mb.reduce_log_sum(x=mb.abs(x=x), axes=[1]), t.abs().sum(1).log()),
            (mb.cumsum(x=x, axis=3, exclusive=True, reverse=True), t.sum(3, True) - t.cumsum(3)),
            (mb.depth_to_space(x=x, block_size=2), blocks),
            (mb.space_to_depth(x=x, block_size=2), depth),
            (mb.flatten2d(x=x, axis=2), t.reshape(4, 8)),
            (mb.reshape(x=x, shape=[-1, 0]), t.reshape(8, 4)),
            (mb.sliding_windows(x=x, axis=1, size=2, stride=2), t.reshape(1, 2, 2, 2, 4)),
            (mb.crop(x=x, crop_height=[1, 0], crop_width=[1, 1]), t[..., 1:, 1:3]),
            (mb.slice_by_size(x=x, begin=start, size=[1, 2, 1, 3]), t[:, 1:3, :1, 1:]),
            (
                mb.concat(values=[x, mb.abs(x=x)], axis=3, interleave=True),
                torch.stack([t, t.abs()], 4).flatten(3),
            ),
            (mb.gather_nd(x=mb.squeeze(x=x), indices=mb.expand_dims(x=i, axes=[0])), t[:, 1, 0]),
            (repeated_sine(x), t.sin().sin().sin()),
            (mb.fill_like(ref_tensor=x, value=2.5), torch.full_like(t, 2.5)),
            (
                mb.add(x=x, y=mb.range_1d(start=1.0, end=0.1, step=-0.25)),
                t + 1 - torch.arange(4) / 4,
            ),
            (mb.dequantize(input=quantized, scale=0.05), codes * 0.05),
            (
                mb.resize_nearest_neighbor(x=x, target_size_height=3, target_size_width=7),
                fn.interpolate(t, (3, 7), mode="nearest-exact"),
            ),
            (
                mb.resize(
                    x=x, shape=[0, 7], resized_dims=np.uint32(2), sampling_mode="ALIGN_CORNERS"
                ),
                fn.interpolate(t, (2, 7), mode="bilinear", align_corners=True),
            ),
            (
                mb.cond(pred=positive, _true_fn=lambda: mb.exp(x=x), _false_fn=lambda: mb.sin(x=x)),
                t.exp() if t.sum() > 0 else t.sin(),
            ),
        ]

    save_program("other_operations", cases, t, index)


@package
def other_cells():
    """MIL's own gru, whose gates are reset, candidate, update, and a backward rnn."""
    t, h = torch.randn(4, 2, 3), torch.randn(2, 2)
    gru, rnn = nn.GRU(3, 2), nn.RNN(3, 2)
    gru.bias_hh_l0.zero_()
    order = [0, 1, 4, 5, 2, 3]

    def cases(x, y):
        sequence, _ = mb.gru(
            x=x,
            initial_h=y,
            weight_ih=gru.weight_ih_l0[order].numpy(),
            weight_hh=gru.weight_hh_l0[order].numpy(),
            bias=gru.bias_ih_l0[order].numpy(),
            output_sequence=True,
        )
        last, _ = mb.rnn(
            x=x,
            initial_h=y,
            weight_ih=rnn.weight_ih_l0.numpy(),
            weight_hh=rnn.weight_hh_l0.numpy(),
            bias=(rnn.bias_ih_l0 + rnn.bias_hh_l0).numpy(),
            direction="reverse",
        )
        return [(sequence, gru(t, h[None])[0]), (last, rnn(t.flip(0), h[None])[1])]

    save_program("other_cells", cases, t, h, target=ct.target.iOS16)


def compressed(name, target, quantizer, palettizer):
    """Each layer's weights already lie on its compression's levels, so nothing is lost."""
    layers = {key: nn.Linear(8, 4, bias=False) for key in ("scaled", "table", "sparse")}
    levels = 127 if target == ct.target.iOS16 else 7
    codes = torch.randint(-levels, levels + 1, (4, 8))
    codes[:, ::4] = levels
    layers["scaled"].weight.copy_(codes * torch.rand(4, 1) / levels)
    layers["table"].weight.copy_(torch.randn(4)[torch.randint(0, 4, (4, 8))])
    layers["sparse"].weight.mul_(torch.rand(4, 8) < 0.3)
    module = Formula(lambda x, **parts: tuple(part(x) for part in parts.values()), **layers)
    x = torch.randn(2, 8)
    model = convert(module, [x], minimum_deployment_target=target)
    pruner = compress.OpThresholdPrunerConfig(weight_threshold=1)
    for key, apply, config in (
        ("scaled", compress.linear_quantize_weights, quantizer),
        ("table", compress.palettize_weights, palettizer),
        ("sparse", compress.prune_weights, pruner),
    ):
        only = compress.OptimizationConfig(op_name_configs={f"layers_{key}_weight": config})
        model = apply(model, only)
    save(name, model, [run(module, x)])


@package
def compressed_ios16():
    compressed(
        "compressed_ios16",
        ct.target.iOS16,
        compress.OpLinearQuantizerConfig(weight_threshold=1),
        compress.OpPalettizerConfig(mode="unique", weight_threshold=1),
    )


@package
def compressed_ios18():
    compressed(
        "compressed_ios18",
        ct.target.iOS18,
        compress.OpLinearQuantizerConfig(
            dtype="int4", granularity="per_block", block_size=4, weight_threshold=1
        ),
        compress.OpPalettizerConfig(
            mode="unique", granularity="per_grouped_channel", group_size=2, weight_threshold=1
        ),
    )


@package
def four_bits():
    """Blocks with no offset, with whole ones, and with fractions."""
    random = np.random.default_rng(1)
    x, y = torch.randn(1, 64), torch.randn(3, 64)

    def layer(rows, kind, offset):
        codes = random.integers(0, 16, (32, 64)) - (8 if kind is types.np_int4_dtype else 0)
        scale = random.uniform(0.01, 0.1, (32, 2)).astype(np.float32)
        packed = mb.constexpr_blockwise_shift_scale(
            data=codes.astype(kind), scale=scale, offset=offset
        )
        shifted = codes if offset is None else codes - offset.repeat(32, 1)
        weights = (shifted * scale.repeat(32, 1)).astype(np.float32)
        return mb.linear(x=rows[0], weight=packed), rows[1].numpy() @ weights.T

    def cases(one, three):
        offsets = random.uniform(0, 16, (32, 2)).astype(np.float32)
        return [
            layer((one, x), types.np_int4_dtype, None),
            layer((three, y), types.np_uint4_dtype, offsets.astype(types.np_uint4_dtype)),
            layer((one, x), types.np_uint4_dtype, offsets),
        ]

    save_program("four_bits", cases, x, y)


@package
def scaled():
    """0.7 and 1.3 round down on their way to f32, which must not cost a row or a column."""

    def stretch(x, axis, size):
        def along(line):
            return np.interp(np.linspace(0, len(line) - 1, size), range(len(line)), line)

        return np.apply_along_axis(along, axis, x).astype("f4")

    def build(x):
        return mb.upsample_bilinear(x=x, scale_factor_height=0.7, scale_factor_width=1.3)

    random, runs = np.random.default_rng(1), []
    for size, height, width in (((10, 10), 7, 13), ((9, 20), 6, 26)):
        x = random.standard_normal((1, 1, *size), "f4")
        runs.append(([x], [stretch(stretch(x, 2, height), 3, width)]))
    spec = mb.TensorSpec((1, 1, get_new_symbol(), get_new_symbol()))
    shape = (1, 1, ct.RangeDim(2, 32), ct.RangeDim(2, 32))
    save("scaled", convert_program(build, [spec], inputs=[ct.TensorType("x", shape)]), runs)


@package
def decided_by_data():
    def build(x, k):
        def is_large(value, _):
            return mb.greater(x=mb.reduce_max(x=value), y=1.0)

        def halve(value, turns):
            return mb.mul(x=value, y=0.5), mb.add(x=turns, y=1)

        count = mb.squeeze(x=k)
        return [
            mb.non_zero(x=mb.relu(x=x)),
            mb.cond(
                pred=mb.greater(x=mb.reduce_sum(x=x), y=0.0),
                _true_fn=lambda: mb.gather_nd(x=x, indices=mb.non_zero(x=x)),
                _false_fn=lambda: mb.gather_nd(x=x, indices=mb.non_zero(x=mb.relu(x=x))),
            ),
            *mb.while_loop(_cond=is_large, _body=halve, loop_vars=(x, mb.const(val=0))),
            mb.fill(shape=k, value=2.0),
            mb.slice_by_index(
                x=x, begin=mb.concat(values=[[0], mb.mul(x=k, y=-1)], axis=0), end=[2, 4]
            ),
            mb.range_1d(start=0, end=count, step=1),
        ]

    def expect(x, k):
        turns = max(0, int(np.ceil(np.log2(x.max()))))
        picked = x[x != 0] if x.sum() > 0 else x[x > 0]
        twos = np.full(k, 2, "f4")
        return [np.argwhere(x > 0), picked, x / 2**turns, turns, twos, x[:, -k:], np.arange(k)]

    runs = []
    for rows, k in (([[9, 0, -1, 2], [0, 3, 1, -4]], 3), ([[-9, 0, 0.5, 0], [0, -3, 0, 0]], 1)):
        x = np.float32(rows)
        runs.append(([x, np.int32([k])], expect(x, k)))
    specs = [mb.TensorSpec((2, 4)), mb.TensorSpec((1,), types.int32)]
    save("decided_by_data", convert_program(build, specs), runs)


@package
def unsupported():
    def build(x):
        noisy = mb.add(x=x, y=mb.random_normal(shape=[3]))
        return [
            mb.reverse_sequence(x=mb.stack(values=[y, x], axis=0), lengths=[2, 1, 2])
            for y in (noisy, x)
        ]

    save("unsupported", convert_program(build, [mb.TensorSpec((3,))]), [])


@package
def endless():
    save("endless", convert_program(lambda x: repeated_sine(x, 0), [mb.TensorSpec((3,))]), [])


if __name__ == "__main__":
    PACKAGES.mkdir(exist_ok=True)
    torch.set_grad_enabled(False)
    for make in MAKERS:
        if make.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            torch.manual_seed(1)
            make()
