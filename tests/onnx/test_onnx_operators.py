"""Operators in forms that ONNX's own cases leave out, older opsets above all, against ONNX Runtime.
Each is also converted with symbolic sizes, which must give the same results again."""

import json

import numpy as np
import onnx
import pytest
from onnx_support import (
    Fixed,
    assert_close,
    assert_valid,
    model_of,
    model_of_node,
    noise,
    run_onnxruntime,
    run_tactus,
    saved,
)

END = np.iinfo(np.int64).max


def floats(*values):
    return Fixed(values, np.float32)


def case(op, opset, *operands, outputs=1, **attributes):
    return pytest.param(op, opset, operands, outputs, attributes, id=f"{op}-{opset}")


def recurrent(op, gates, directions, *more, **attributes):
    weights = [noise(directions, gates * 3, 4), noise(directions, gates * 3, 3)]
    operands = [noise(5, 2, 4), *map(Fixed, weights), Fixed(noise(directions, gates * 6)), *more]
    return case(op, 14, *operands, outputs=3 if op == "LSTM" else 2, hidden_size=3, **attributes)


X, IMAGE, VOLUME = noise(2, 3, 4), noise(2, 4, 6, 5), noise(1, 2, 4, 5, 3)
BYTES, LENGTHS = noise(1, 40, 5, 5, dtype=np.uint8), np.array([5, 2], np.int32)
CHANNEL = [Fixed(noise(4) + 1.5 * k) for k in range(4)]
REGIONS = np.array([[0, 0, 4, 5], [-9, 1, 30, 3.5], [2, 2, 2.2, 2.1]], np.float32)
SCALE, ZERO = Fixed(0.05, np.float32), Fixed(120, np.uint8)

CASES = [
    case("Clip", 7, X, min=-0.5),
    case("Pad", 7, X, pads=[0, 1, -1, 0, 2, 1], value=3.0),
    case("Pad", 18, X, Fixed([2, 1]), None, Fixed([-1]), mode="reflect"),
    case("Slice", 9, X, starts=[1, -3], ends=[END, -1], axes=[1, 2]),
    case("Slice", 13, X, Fixed([END, -9]), Fixed([-END, -END]), Fixed([0, 2]), Fixed([-1, -2])),
    case("Split", 7, X, outputs=2, axis=2, split=[1, 3]),
    case("Split", 18, noise(2, 7), outputs=3, axis=1, num_outputs=3),
    case("Squeeze", 11, noise(2, 1, 3), axes=[-2]),
    case("Unsqueeze", 11, X, axes=[-1, 0]),
    case("Reshape", 7, X, Fixed([0, -1])),
    case("Flatten", 9, X, axis=3),
    case("Expand", 8, noise(2, 1, 4), Fixed([3, 1])),
    case("ReduceSum", 11, X, axes=[0, -1], keepdims=0),
    case("ReduceL2", 13, X, axes=[1]),
    case("Softmax", 9, X),
    case("LogSoftmax", 11, X, axis=0),
    case("Hardmax", 11, X),
    case("TopK", 9, X, outputs=2, k=2, axis=1),
    case("ArgMax", 12, X.round(), axis=1, select_last_index=1),
    case("Dropout", 7, X),
    case("Cast", 13, noise(9, dtype=np.int64), to=onnx.TensorProto.INT8),
    case("Cast", 13, noise(9, dtype=np.int8), to=onnx.TensorProto.UINT32),
    case("Pow", 15, X, Fixed(3)),
    case("OneHot", 11, np.array([[0, -1], [7, 2]]), Fixed(3), floats(-1, 2), axis=1),
    case("Einsum", 12, X, Fixed(noise(4, 5)), equation="b...i,ij->bj..."),
    case("Gemm", 7, noise(2, 3), Fixed(noise(4, 3)), Fixed(noise(4)), transB=1, beta=0.5),
    case("Det", 11, noise(3, 5, 5)),
    case("BatchNormalization", 7, IMAGE, *CHANNEL, epsilon=0.0),
    case("GroupNormalization", 21, IMAGE, *CHANNEL[:2], num_groups=2),
    case("LRN", 7, IMAGE, size=3, alpha=0.5),
    case("Conv", 11, VOLUME, Fixed(noise(4, 1, 2, 3, 2)), group=2, auto_pad="SAME_LOWER"),
    case("ConvTranspose", 11, IMAGE, Fixed(noise(4, 1, 3, 2)), strides=[2, 1], group=2),
    case("ConvTranspose", 11, X, Fixed(noise(3, 2, 5)), strides=[2], auto_pad="SAME_LOWER"),
    case("ConvTranspose", 11, X, Fixed(noise(3, 2, 5)), strides=[3], output_shape=[11]),
    case("MaxPool", 12, IMAGE, outputs=2, kernel_shape=[3, 2], strides=[2, 2], ceil_mode=1),
    case("MaxPool", 12, VOLUME, outputs=2, kernel_shape=[2, 2, 2], auto_pad="SAME_LOWER"),
    case("MaxPool", 12, IMAGE.round(), outputs=2, kernel_shape=[3, 3], storage_order=1),
    case("MaxPool", 12, X, outputs=2, kernel_shape=[3], pads=[2, 1], dilations=[2]),
    case("MaxPool", 12, noise(1, 2, 30000).round(1), outputs=2, kernel_shape=[10001], strides=[99]),
    case("AveragePool", 7, IMAGE, kernel_shape=[3, 3], pads=[1, 0, 2, 1]),
    case("LpPool", 18, IMAGE, kernel_shape=[3, 2], pads=[1, 0, 1, 1], p=3),
    case("GlobalLpPool", 7, IMAGE, p=1),
    case("Col2Im", 18, noise(2, 8, 6), Fixed([4, 4]), Fixed([2, 2]), strides=[2, 1]),
    case("Upsample", 7, IMAGE, scales=[1.0, 1.0, 2.0, 1.5], mode="linear"),
    case("Upsample", 9, IMAGE, floats(1, 1, 2, 3)),
    case("Resize", 10, IMAGE, floats(1, 1, 0.6, 2.5)),
    case("Resize", 11, IMAGE, floats(), floats(), Fixed([2, 4, 9, 3]), mode="cubic"),
    case("Resize", 18, IMAGE, None, floats(0.7, 0.4), axes=[2, 3], mode="linear", antialias=1),
    case("GridSample", 16, IMAGE, 2 * noise(2, 3, 4, 2), mode="bicubic", padding_mode="reflection"),
    case("GridSample", 20, VOLUME, 2 * noise(1, 2, 3, 2, 3), padding_mode="border"),
    case("RoiAlign", 16, IMAGE, REGIONS, np.array([1, 0, 1]), output_height=2, output_width=3),
    case("RoiAlign", 10, IMAGE, REGIONS, np.array([1, 0, 1]), sampling_ratio=2, spatial_scale=0.5),
    case("ConvInteger", 10, BYTES | 224, Fixed(noise(2, 40, 4, 4, dtype=np.uint8) | 224)),
    case("MatMulInteger", 10, BYTES.reshape(1, -1), Fixed(BYTES.reshape(-1, 1)), ZERO),
    case("QuantizeLinear", 10, X, SCALE),
    case("DequantizeLinear", 21, BYTES[0, 0], Fixed(noise(5, 3)), axis=1, block_size=2),
    case("STFT", 17, noise(2, 30, 2), Fixed(4), Fixed(noise(8)), onesided=0),
    recurrent("RNN", 1, 1, direction="reverse", activations=["Relu"]),
    recurrent("GRU", 3, 2, LENGTHS, direction="bidirectional"),
    recurrent("GRU", 3, 1, None, noise(1, 2, 3), linear_before_reset=1, clip=0.4),
    recurrent("LSTM", 4, 2, LENGTHS, direction="bidirectional"),
    recurrent("LSTM", 4, 1, None, None, 3 * noise(1, 2, 3), Fixed(noise(1, 9)), clip=0.7),
    recurrent("LSTM", 4, 1, activations=["HardSigmoid", "Tanh", "Relu"],
              activation_alpha=[0.2], activation_beta=[0.5]),
    recurrent("RNN", 1, 1, activations=["Elu"], activation_alpha=[0.7]),
    recurrent("GRU", 3, 1, activations=["HardSigmoid", "Softsign"], activation_alpha=[1 / 6]),
    recurrent("GRU", 3, 2, direction="bidirectional",
              activations=["Sigmoid", "LeakyRelu", "Affine", "ThresholdedRelu"],
              activation_alpha=[0.3, 0.1, 0.25], activation_beta=[0.4]),
    recurrent("LSTM", 4, 1, activations=["sigmoid", "SCALEDTANH", "softplus"],
              activation_alpha=[1.5], activation_beta=[0.6]),
]  # fmt: skip


@pytest.mark.parametrize(("op", "opset", "operands", "outputs", "attributes"), CASES)
def test_operator(tactus, tmp_path, op, opset, operands, outputs, attributes):
    model, inputs = model_of_node(op, opset, operands, outputs, attributes)
    path, converted = saved(model, tmp_path), tmp_path / "converted.onnx"
    want = run_onnxruntime(path, inputs)
    assert_close(run_tactus(tactus, path, list(inputs.values()), tmp_path), want)

    tactus("convert", path, converted)
    assert_valid(converted)
    assert_close(run_onnxruntime(converted, inputs), want)
    assert_close(run_tactus(tactus, converted, list(inputs.values()), tmp_path), want)


def test_an_integer_product_is_exact_and_one_step(tactus, tmp_path):
    a = noise(3, 1501, dtype=np.uint8) | 0xF1
    b = (127 - 2 * (noise(1501, 4, dtype=np.uint8) % 3)).astype(np.int8)
    graph = "g (uint8[3, 1501] a) => (int32[3, 4] y) { y = MatMulInteger(a, b) }"
    path = saved(model_of(graph, b=b), tmp_path)
    got = run_tactus(tactus, path, [a], tmp_path)
    np.testing.assert_array_equal(got[0], a.astype(np.int64) @ b)
    steps = json.loads(tactus("inspect", path, "--json").stdout)["steps"]
    assert [step["kernel"] for step in steps] == ["integer_product"]
