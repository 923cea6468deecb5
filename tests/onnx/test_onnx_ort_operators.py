"""ONNX Runtime's own operators, against ONNX Runtime."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper
from onnx_support import (
    Fixed,
    arrays,
    assert_close,
    case_runner,
    model_of,
    model_of_node,
    noise,
    run_onnxruntime,
    saved,
)

U8, I8, I32, F16 = np.uint8, np.int8, np.int32, np.float16
INT4, UINT4 = map(helper.tensor_dtype_to_np_dtype, (onnx.TensorProto.INT4, onnx.TensorProto.UINT4))


@pytest.fixture(scope="module")
def attempt(programs, tmp_path_factory):
    with case_runner(programs, tmp_path_factory.mktemp("cases")) as run:
        yield run


def node(op, *operands, outputs=1, **attributes):
    domain = "" if op == "SimplifiedLayerNormalization" else "com.microsoft."
    return model_of_node(domain + op, 21, operands, outputs, attributes)


def case(op, *operands, **attributes):
    return pytest.param(*node(op, *operands, **attributes), id=op)


def steps(scale, zero, dtype=U8):
    """A scale and a zero point."""
    return Fixed(scale, np.float32), None if zero is None else Fixed(zero, dtype)


def codes(*shape, dtype=U8):
    return noise(*shape, dtype=dtype)


def weights(*shape):
    return Fixed(noise(*shape))


def small_codes(*shape):
    """Of 7 bits, since ONNX Runtime's sums saturate on AVX2."""
    return Fixed(codes(*shape, dtype=I8) // 2)


def scales(*shape, dtype=np.float32):
    return Fixed(0.02 + 0.01 * noise(*shape), dtype)


def ints(*values):
    return np.array(values, I32)


IMAGE, SIGNED = codes(2, 4, 6, 5), codes(2, 4, 6, 5, dtype=I8)
IN, OTHER, OUT = steps(0.031, 121), steps(0.017, 90), steps(0.043, 133)
SIGNED_IN, SIGNED_OUT = steps(0.031, -7, I8), steps(0.043, 11, I8)
WINDOW = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 0, 1, 1]}
COLUMNS = small_codes(5, 9), scales(5), Fixed([0, 1, -2, 3, 0], I8)

# Their results are codes.
QUANTISED = [
    case("QLinearAdd", IMAGE, *IN, codes(4, 1, 5), *OTHER, *OUT),
    case("QLinearAdd", SIGNED, *SIGNED_OUT, Fixed(codes(5, dtype=I8)), *SIGNED_IN,
         *steps(0.047, 0, I8)),
    case("QLinearMul", IMAGE, *IN, codes(2, 4, 1, 1), *OTHER, *OUT),
    case("QLinearSigmoid", IMAGE, *IN, *steps(1 / 256, 0)),
    case("QLinearLeakyRelu", SIGNED, *SIGNED_IN, *SIGNED_OUT, alpha=0.2),
    case("QLinearLeakyRelu", IMAGE, *IN, *steps(0.02, None)),
    case("QLinearSoftmax", IMAGE, *IN, *steps(1 / 256, 0), opset=13, axis=1),
    case("QLinearSoftmax", IMAGE, *IN, *steps(1 / 256, 0), opset=11, axis=2),
    case("QLinearSoftmax", IMAGE, *IN, *steps(1 / 256, 0), opset=11),
    case("QLinearConcat", *OUT, IMAGE, *IN, codes(2, 4, 1, 5), *OUT, codes(2, 4, 3, 5), *OTHER,
         axis=-2),
    case("QLinearWhere", noise(2, 1, 6, 5) > 0, IMAGE, *IN, codes(5), *OTHER, *OUT),
    case("QLinearAveragePool", IMAGE, *IN, *OTHER, **WINDOW),
    case("QLinearAveragePool", IMAGE, *IN, *OTHER, count_include_pad=1, **WINDOW),
    case("QLinearAveragePool", SIGNED, *SIGNED_IN, *SIGNED_OUT, channels_last=1, ceil_mode=1,
         kernel_shape=[3, 3], strides=[2, 2]),
    case("QLinearAveragePool", codes(2, 3, 9), *IN, *OUT, kernel_shape=[4], auto_pad="SAME_LOWER"),
    case("QLinearGlobalAveragePool", IMAGE, *IN, *steps(0.007, 100)),
    case("QLinearGlobalAveragePool", IMAGE, *IN, *steps(0.007, 100), channels_last=1),
    case("QLinearConv", IMAGE, *IN, small_codes(3, 5, 3, 2), scales(3), Fixed([0] * 3, I8),
         *steps(0.4, 99), Fixed([900, -70, 0], I32), channels_last=1, **WINDOW),
    case("NhwcMaxPool", IMAGE, **WINDOW),
    case("QGemm", codes(3, 9), *IN, *COLUMNS, Fixed(300 * ints(1, -2, 3, 0, 5)), *steps(0.2, 99),
         transB=1),
    case("QuantizeLinear", noise(2, 3, 4), scales(4), Fixed([3, -900, 0, 7], np.int16), axis=2),
    case("QuantizeLinear", noise(2, 3, 4), *steps(0.01, None)),
]  # fmt: skip


def n_bits(depth, channels, block, bits=4, zeros=None, more=(), rows=(2, 3), dtype=np.float32):
    blocks = -(-depth // block)
    zeros = {
        None: None,
        "packed": Fixed(codes(channels, -(-blocks * bits // 8))),
        "floats": Fixed(4 + 3 * noise(channels, blocks), dtype),
    }[zeros]
    return case("MatMulNBits", noise(*rows, depth).astype(dtype),
                Fixed(codes(channels, blocks, block * bits // 8)),
                scales(channels, blocks, dtype=dtype), zeros, *more,
                K=depth, N=channels, block_size=block, bits=bits)  # fmt: skip


def nibbles(dtype, *shape):
    return Fixed((codes(*shape, dtype=I8 if dtype == INT4 else U8) >> 4).astype(dtype))


def gemm_with(activation, **parameters):
    named = {f"activation_{name}": value for name, value in parameters.items()}
    return case("FusedGemm", noise(3, 4), weights(5, 4), weights(5), transB=1, alpha=1.5, beta=0.5,
                activation=activation, **named)  # fmt: skip


def conv_with(activation, *parameters):
    named = {"activation_params": parameters} if parameters else {}
    return case("FusedConv", noise(2, 4, 6, 5), weights(6, 2, 3, 2), weights(6), group=2,
                activation=activation, **WINDOW, **named)  # fmt: skip


def attention(*more, **attributes):
    return case("Attention", X, weights(8, 24), weights(24), *more, num_heads=2, **attributes)


def multi_head(*operands, **attributes):
    return case("MultiHeadAttention", *operands, num_heads=2, **attributes)


def grouped(count, past, lasts, total, *more, packed=False, **attributes):
    parts = noise(2, count, 64), noise(2, count, 32), -noise(2, count, 32)
    parts = (noise(2, count, 128), None, None) if packed else parts
    cache = noise(2, 2, past, 16)
    return case("GroupQueryAttention", *parts, cache, -cache, ints(*lasts), Fixed(total, I32),
                *more, num_heads=4, kv_num_heads=2, outputs=3, **attributes)  # fmt: skip


X, KEYS, PAST = noise(2, 3, 8), noise(2, 5, 8), noise(2, 2, 2, 4, 4)
IDS, SEGMENTS = ints([3, 0, 6], [1, 6, 2]), ints([0, 1, 1], [0, 0, 1])
MASK, PICKS = ints([1, 1, 1], [1, 0, 0]), np.array([[4, -1], [0, 9]])
TABLES = weights(7, 8), weights(5, 8), weights(2, 8), Fixed(1 + noise(8)), weights(8)
ANGLES = Fixed(np.cos(3 * noise(9, 8))), Fixed(np.sin(3 * noise(9, 8)))

FLOATS = [
    case("DequantizeLinear", codes(2, 3, 4, dtype=np.uint16), *steps(0.001, 30000, np.uint16)),
    case("DequantizeLinear", codes(2, 3, 4), scales(3), Fixed(codes(3)), axis=1),
    case("QGemm", codes(9, 3), *IN, small_codes(9, 5), *SIGNED_OUT,
         Fixed(codes(3, 1, dtype=np.int16), I32), transA=1, alpha=0.5),
    case("DynamicQuantizeMatMul", X, small_codes(8, 5), *COLUMNS[1:], weights(5)),
    case("DynamicQuantizeMatMul", X, Fixed(codes(8, 5)), *OTHER),
    case("MatMulIntegerToFloat", codes(2, 3, 8), small_codes(8, 5), IN[0], scales(5), IN[1],
         COLUMNS[2], weights(5)),
    case("MatMulIntegerToFloat", codes(2, 3, 8), codes(2, 8, 5), IN[0], OUT[0]),
    n_bits(64, 20, 32),
    n_bits(80, 37, 16, zeros="packed", more=[None, weights(37)], rows=[1]),
    n_bits(70, 20, 32, zeros="packed"),
    n_bits(64, 20, 16, zeros="floats"),
    n_bits(64, 20, 16, zeros="floats", more=[Fixed(codes(64) % 4, I32)]),
    n_bits(96, 20, 32, bits=8, zeros="packed"),
    n_bits(96, 20, 32, bits=2),
    case("MatMulNBits", X, Fixed(codes(5, 0, 8)), scales(5, 1), None, None, weights(5),
         K=8, N=5, block_size=16),
    case("GatherBlockQuantized", Fixed(codes(5, 24)), PICKS, scales(5, 3), Fixed(codes(5, 2)),
         block_size=16),
    case("GatherBlockQuantized", Fixed(codes(5, 10)), PICKS, scales(5, 3), block_size=16, bits=2),
    case("GatherBlockQuantized", Fixed(codes(5, 32)), PICKS, scales(5, 2), block_size=16, bits=8),
    case("GatherBlockQuantized", nibbles(INT4, 5, 33), PICKS, scales(5, 3), block_size=16),
    case("GatherBlockQuantized", nibbles(UINT4, 32, 5), PICKS, scales(2, 5), nibbles(UINT4, 2, 5),
         block_size=16, gather_axis=1, quantize_axis=0),
    case("GatherBlockQuantized", nibbles(INT4, 3, 40), 7 * PICKS, scales(3, 3), nibbles(INT4, 3, 3),
         block_size=16, gather_axis=-1),
    *map(conv_with, ["Relu", "Tanh", "Sigmoid"]),
    conv_with("LeakyRelu", 0.3),
    conv_with("Clip", -0.2, 0.7),
    conv_with("HardSigmoid", 0.3, 0.4),
    case("FusedConv", X, weights(3, 3, 1), None, -X[::-1], activation="Relu"),
    *map(gemm_with, ["Relu", "Sigmoid", "Softplus", "Softsign", "Tanh"]),
    *(gemm_with(name, alpha=0.3) for name in ["Elu", "LeakyRelu", "ThresholdedRelu"]),
    *(gemm_with(name, alpha=0.3, beta=0.6)
      for name in ["HardSigmoid", "ScaledTanh", "ParametricSoftplus"]),
    gemm_with("Selu", alpha=0.3, gamma=1.2),
    case("FusedMatMul", X, KEYS, transB=1, alpha=0.25),
    case("FusedMatMul", noise(4, 2, 3, 5), noise(6, 2, 3, 4), transA=1, transBatchA=1, transB=1,
         transBatchB=1),
    case("TransposeMatMul", noise(8, 3), weights(8, 2), transA=1),
    case("Gelu", 3 * X),
    case("BiasGelu", 3 * X, weights(8)),
    case("FastGelu", 3 * X, weights(8)),
    case("QuickGelu", 3 * X),
    case("QuickGelu", 3 * X, alpha=1.0),
    case("SkipLayerNormalization", X, noise(3, 8), *TABLES[3:], Fixed(noise(8)[::-1]), epsilon=0.1,
         outputs=["y", "", "", "sum"]),
    case("SkipLayerNormalization", X / 1000, X[::-1] / 1000, weights(8)),
    case("SkipSimplifiedLayerNormalization", X, X[::-1], *TABLES[3:], outputs=["y", "", "", "sum"]),
    case("SimplifiedLayerNormalization", X, weights(3, 8), axis=1, epsilon=0.01),
    case("EmbedLayerNormalization", IDS, SEGMENTS, *TABLES, MASK, outputs=3),
    case("EmbedLayerNormalization", IDS, None, *TABLES[:2], None, *TABLES[3:], None,
         ints([4, 2, 0]), outputs=2, epsilon=0.1),
    case("QEmbedLayerNormalization", IDS, SEGMENTS,
         *(Fixed(codes(*table.value.shape)) for table in TABLES), MASK,
         *(Fixed(0.01 * k, np.float32) for k in range(1, 6)),
         *(Fixed(100 + 9 * k, U8) for k in range(5)), outputs=2),
    attention(),
    attention(ints(3, 1), scale=0.7),
    attention(ints(3, 2, 1, 0), mask_filter_value=-2.0),
    attention(MASK, None, noise(1, 2, 3, 3), unidirectional=1),
    attention(I32(noise(2, 3, 7) > -0.5), PAST, outputs=2),
    attention(None, PAST, unidirectional=1, outputs=2),
    attention(qkv_hidden_sizes=[6, 6, 12]),
    case("QAttention", codes(2, 3, 8), small_codes(8, 24), weights(24), Fixed(0.003, np.float32),
         scales(24), ints(7, 5), IN[1], Fixed([0] * 24, I8), PAST, num_heads=2, outputs=2),
    multi_head(X, KEYS, noise(2, 5, 6), weights(22), ints(5, 2)),
    multi_head(X, -X, X[::-1], None, I32(noise(2, 7) > -0.5), noise(2, 1, 3, 7), *PAST, outputs=3),
    multi_head(X, -X, X[::-1], weights(24), None, None, *PAST, unidirectional=1, outputs=3),
    multi_head(X, *PAST, weights(24), scale=0.3),
    multi_head(noise(2, 1, 8), KEYS, -KEYS, unidirectional=1),
    case("RotaryEmbedding", noise(2, 3, 32), IDS.astype(np.int64), *ANGLES),
    case("RotaryEmbedding", noise(2, 3, 2, 16), np.array([4]), *ANGLES, interleaved=1),
    case("RotaryEmbedding", noise(2, 3, 40), np.array([2]), *ANGLES, num_heads=2,
         rotary_embedding_dim=16),
    grouped(3, 0, [2, 2], 3, *ANGLES, do_rotary=1),
    grouped(1, 5, [5, 3], 6, *ANGLES, do_rotary=1, rotary_interleaved=1, packed=True),
    grouped(1, 8, [5, 3], 6, local_window_size=3, softcap=1.5, scale=0.6),
]  # fmt: skip


def both(attempt, tmp_path, model, inputs):
    got = attempt(model, list(inputs.values()))
    assert not isinstance(got, str), got
    return got, run_onnxruntime(saved(model, tmp_path), inputs, optimised=False)


@pytest.mark.parametrize(("model", "inputs"), QUANTISED)
def test_codes_differ_only_where_they_round_a_near_tie(attempt, tmp_path, model, inputs):
    [got], [want] = both(attempt, tmp_path, model, inputs)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    difference = np.abs(got.astype(int) - want)
    assert difference.max() <= 1 and difference.mean() < 0.02
    assert len(np.unique(want)) > 4


@pytest.mark.parametrize(("model", "inputs"), FLOATS)
def test_floats_agree(attempt, tmp_path, model, inputs):
    assert_close(*both(attempt, tmp_path, model, inputs))


@pytest.mark.parametrize(
    ("model", "inputs"),
    [
        n_bits(64, 20, 32, zeros="packed", dtype=F16),
        case("SkipLayerNormalization", F16(X), F16(X[::-1]), Fixed(noise(8), F16)),
    ],
)
def test_halves_agree(attempt, tmp_path, model, inputs):
    assert_close(*both(attempt, tmp_path, model, inputs), atol=2e-3, rtol=2e-3)


def test_a_mean_of_codes(attempt):
    """ONNX Runtime defines it, but has no kernel."""
    model, _ = node("QLinearReduceMean", IMAGE, *IN, *OTHER, axes=[1, -1], keepdims=0)
    want = np.rint((IMAGE.mean((1, 3)) - 121) * 0.031 / 0.017) + 90
    assert_close(attempt(model, [IMAGE]), [want.astype(U8)])


def test_a_convolution_with_silu(attempt):
    """ONNX Runtime's source has it, but not yet its release."""
    plain, fused = (
        node("FusedConv", X, weights(3, 3, 1), **more)[0] for more in ({}, {"activation": "Silu"})
    )
    [y] = attempt(plain, [X])
    assert_close(attempt(fused, [X]), [y / (1 + np.exp(-y))])


def test_packed_heads_are_the_same_as_separate_ones(attempt):
    """ONNX Runtime has these only on a GPU."""
    parts, bias = [X, -X, X[::-1]], weights(24)
    packed = np.stack([part.reshape(2, 3, 2, 4) for part in parts], 3)
    want = attempt(node("MultiHeadAttention", *parts, bias, num_heads=2)[0], parts)
    for inputs in [packed, None], [X, packed[:, :, :, 1:]]:
        model, given = node("MultiHeadAttention", *inputs, None, bias, num_heads=2)
        assert_close(attempt(model, list(given.values())), want)


@pytest.mark.parametrize("shape", [(2,), (2, 12)])
def test_a_quantised_lstm_is_the_float_one_of_its_weights(attempt, tmp_path, shape):
    x, given = noise(5, 2, 4), [Fixed(codes(2, depth, 12)) for depth in (4, 3)]
    scale, zero = Fixed(scales(*shape).value / 4), Fixed(np.full(shape, 120, U8))
    rest = weights(2, 24), ints(5, 3), noise(2, 2, 3), None, weights(2, 9)
    attributes = {"hidden_size": 3, "direction": "bidirectional"}
    model, inputs = node(
        "DynamicQuantizeLSTM", x, *given, *rest, scale, zero, scale, zero, outputs=3, **attributes
    )
    got, want = both(attempt, tmp_path, model, inputs)
    assert_close(got, want, atol=0.01)  # ONNX Runtime rounds the activations to 8 bits too.

    step = scale.value.reshape(2, 1, -1)
    plain = [Fixed(((w.value - np.float32(120)) * step).transpose(0, 2, 1)) for w in given]
    model, _ = model_of_node("LSTM", 21, [x, *plain, *rest], 3, attributes)
    assert_close(got, run_onnxruntime(saved(model, tmp_path), inputs))


@pytest.mark.parametrize(
    ("words", "made"),
    [
        ("do_rotary", node("Attention", X, weights(8, 24), num_heads=2, do_rotary=1)),
        ("its mask", node("Attention", X, weights(8, 24), None, noise(2, 1, 3, 3), num_heads=2)),
        ("input 8", node("MultiHeadAttention", X, X, X, *[None] * 5, ints(1), num_heads=2)),
        ("output 3", node("MultiHeadAttention", X, X, X, num_heads=2, outputs=4)),
        ("output 1", node("SkipLayerNormalization", X, X, weights(8), outputs=2)),
        ('"Mish"', node("FusedConv", X, weights(3, 3, 1), activation="Mish")),
        ("activation_params", node("FusedConv", X, weights(3, 3, 1), activation="Clip")),
        ("activation_beta", node("FusedGemm", X[0], weights(8, 2), activation="Elu",
                                 activation_beta=1.0)),
        ("input 3", node("DequantizeLinear", IMAGE, *IN, IN[1])),
        ("input 4", node("QLinearAdd", IMAGE, *IN, IMAGE)),
        ("weight_prepacked", node("MatMulNBits", X, Fixed(codes(5, 1, 8)), scales(5, 1), K=8, N=5,
                                  block_size=16, weight_prepacked=1)),
        ("int4", node("QuantizeLinear", X, IN[0], nibbles(INT4))),
        ("ORT_ENABLE_EXTENDED", node("nchwc.ReorderInput", X)),
    ],
)  # fmt: skip
def test_what_is_not_honoured_is_refused_by_name(attempt, words, made):
    model, inputs = made
    assert words in attempt(model, list(inputs.values()))


def test_bytes_are_pooled_and_repeated_as_codes(tactus, attempt, tmp_path):
    """The QOperator format leaves these two as they are, on the codes."""
    graph = """g (uint8[2, 4, 6, 5] x) => (uint8[2, 4, 10, 8] y) {
        p = MaxPool<kernel_shape = [2, 2]>(x)  y = Resize<mode = "nearest">(p, , s)
    }"""
    model = model_of(graph, s=np.float32([1, 1, 2, 2]))
    assert_close(*both(attempt, tmp_path, model, {"x": IMAGE}))
    steps = json.loads(tactus("inspect", saved(model, tmp_path), "--json").stdout)["steps"]
    assert [step["kernel"] for step in steps] == ["integer_product", "codes"]


def test_a_later_version_of_the_domain_is_refused(attempt):
    model, _ = node("Gelu", X)
    model.opset_import[0].version = 2
    assert "opset 2 is newer" in attempt(model, [X])


def test_a_model_that_onnxruntime_has_optimised(attempt, tmp_path):
    graph = """g (float[2, 3, 8] x) => (float[2, 2] y) {
        c = Conv(x, w)  r = LeakyRelu<alpha = 0.2>(c)
        s = Sigmoid(r)  q = Mul(r, s)
        t = Transpose<perm = [0, 2, 1]>(q)  p = MatMul(x, t)
        f = Flatten(p)  m = Gemm(f, v)  y = HardSigmoid(m)
    }"""
    path = saved(model_of(graph, 17, w=noise(3, 3, 1), v=noise(9, 2)), tmp_path)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
    want = onnxruntime.InferenceSession(str(path), options).run(None, {"x": X})
    model = onnx.load(options.optimized_model_filepath)
    assert {"FusedConv", "QuickGelu", "FusedMatMul"} <= {n.op_type for n in model.graph.node}
    assert_close(attempt(model, [X]), want)


@pytest.mark.parametrize(
    ("name", "atol"),
    [
        ("qoperator", 1.4e-3),  # One code.
        ("dynamic_quantize_lstm", 2e-3),  # ONNX Runtime rounds the activations to 8 bits too.
        ("fused_conv", 1e-5),
        ("int4_weights", 1e-5),
    ],
)
def test_files_from_its_tools(attempt, shared, name, atol):
    folder = shared / "data" / "refused" / name
    got = attempt((folder / "model.onnx").read_bytes(), arrays(folder / "in"))
    assert_close(got, arrays(folder / "out"), atol)
