"""Weights of 4 bits stay that narrow, in a context and when saved, however a file spells them."""

import json

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx_support import (
    assert_close,
    assert_valid,
    model_of,
    noise,
    run_onnxruntime,
    run_tactus,
    saved,
)

DEPTH, CHANNELS = 256, 96
COUNT = DEPTH * CHANNELS
INT4, UINT4 = map(helper.tensor_dtype_to_np_dtype, (onnx.TensorProto.INT4, onnx.TensorProto.UINT4))


def nibbles(dtype, *shape):
    return (noise(*shape, dtype=np.int8 if dtype == INT4 else np.uint8) >> 4).astype(dtype)


def scales(*shape):
    return 0.02 + 0.01 * noise(*shape)


def product(decode, depth=DEPTH, **constants):
    text = f"g (float[n, {depth}] x) => (float[n, {CHANNELS}] y) {{ {decode} y = MatMul(x, w) }}"
    return model_of(text, 21, **constants), [noise(1, depth), noise(7, depth)]


def contrib(signature, body, inputs, **constants):
    model = model_of(f"g {signature} {{ {body} }}", 21, **constants)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model, inputs


def n_bits(depth, *more):
    operands = ", ".join(["x", "q", "s", *more])
    return contrib(
        f"(float[n, {depth}] x) => (float[n, {CHANNELS}] y)",
        f"y = com.microsoft.MatMulNBits<K = {depth}, N = {CHANNELS}, block_size = 32>({operands})",
        [noise(1, depth), noise(7, depth)],
        q=noise(CHANNELS, 8, 16, dtype=np.uint8),
        s=scales(CHANNELS, 8),
        z=noise(CHANNELS, 4, dtype=np.uint8),
    )


BLOCKS = "w = DequantizeLinear<axis = 0, block_size = 32>"
IDS = [np.array([5, -1, 0, 77])]
LOOK_UP = f"(int64[n] ids) => (float[n, {DEPTH}] y)"

CASES = {
    "blocks": product(f"{BLOCKS}(q, s)", q=nibbles(INT4, DEPTH, CHANNELS), s=scales(8, CHANNELS)),
    "zero points": product(
        f"{BLOCKS}(q, s, z)",
        q=nibbles(UINT4, DEPTH, CHANNELS), s=scales(8, CHANNELS), z=nibbles(UINT4, 8, CHANNELS),
    ),
    "a short last block": product(
        f"{BLOCKS}(q, s)", 250, q=nibbles(INT4, 250, CHANNELS), s=scales(8, CHANNELS)
    ),
    "a scale for each channel": product(
        "w = DequantizeLinear(q, s)", q=nibbles(INT4, DEPTH, CHANNELS), s=scales(CHANNELS)
    ),
    "a zero point for each channel": product(
        "w = DequantizeLinear(q, s, z)",
        q=nibbles(UINT4, DEPTH, CHANNELS), s=scales(CHANNELS), z=nibbles(UINT4, CHANNELS),
    ),
    "blocks as rows": product(
        "d = DequantizeLinear<axis = 0>(q, s)  r = Reshape(d, shape)  w = Transpose(r)",
        q=nibbles(INT4, 8 * CHANNELS, 32), s=scales(8 * CHANNELS), shape=[CHANNELS, DEPTH],
    ),
    "MatMulNBits": n_bits(DEPTH),
    "MatMulNBits with zero points and a short last block": n_bits(250, "z"),
    "a convolution": contrib(
        f"(float[1, 128, n] x) => (float[1, {CHANNELS}, m] y)",
        "w = DequantizeLinear<axis = 1, block_size = 32>(q, s)  y = Conv(x, w)",
        [noise(1, 128, 2), noise(1, 128, 20)],
        q=nibbles(INT4, CHANNELS, 128, 2), s=scales(CHANNELS, 4, 2),
    ),
    "a table": contrib(
        LOOK_UP, "w = DequantizeLinear<block_size = 32>(q, s, z)  y = Gather(w, ids)", IDS,
        q=nibbles(INT4, CHANNELS, DEPTH), s=scales(CHANNELS, 8), z=nibbles(INT4, CHANNELS, 8),
    ),
    "GatherBlockQuantized": contrib(
        LOOK_UP, "y = com.microsoft.GatherBlockQuantized<block_size = 32>(q, ids, s)", IDS,
        q=nibbles(INT4, CHANNELS, DEPTH), s=scales(CHANNELS, 8),
    ),
}  # fmt: skip


def weight_bytes(tactus, path):
    return json.loads(tactus("inspect", path, "--dim=n=2", "--json").stdout)["weight_bytes"]


@pytest.mark.parametrize("name", CASES)
def test_they_stay_narrow(tactus, tmp_path, name):
    model, inputs = CASES[name]
    path, converted = saved(model, tmp_path), tmp_path / "converted.onnx"
    tactus("convert", path, converted)
    assert_valid(converted)
    for x in inputs:
        want = run_onnxruntime(path, [x], optimised=False)
        assert_close(run_onnxruntime(converted, [x], optimised=False), want)
        for file in path, converted:
            assert_close(run_tactus(tactus, file, [x], tmp_path), want)

    # Half a byte for each code, and at most eight for each block of 32.
    assert max(weight_bytes(tactus, path), weight_bytes(tactus, converted)) < 0.8 * COUNT
    assert converted.stat().st_size < 0.8 * COUNT


def test_weights_that_something_else_reads_are_right_too(tactus, tmp_path):
    text = f"""g (float[1, {DEPTH}] x) => (float[1, {CHANNELS}] y, float[{DEPTH}, {CHANNELS}] w) {{
        {BLOCKS}(q, s)  y = MatMul(x, w)
    }}"""
    model = model_of(text, 21, q=nibbles(INT4, DEPTH, CHANNELS), s=scales(8, CHANNELS))
    path, x = saved(model, tmp_path), noise(1, DEPTH)
    assert_close(run_tactus(tactus, path, [x], tmp_path), run_onnxruntime(path, [x], False))


@pytest.mark.parametrize("element", ["INT4", "UINT4", "INT2", "UINT2"])
@pytest.mark.parametrize("raw", [True, False])
def test_an_odd_count_of_codes_in_either_encoding(tactus, tmp_path, element, raw):
    kind = getattr(onnx.TensorProto, element)
    values = np.arange(2 ** int(element[-1]) + 1) % 2 ** int(element[-1])
    values -= (values.max() + 1) // 2 if element[0] == "I" else 0
    codes = values.astype(helper.tensor_dtype_to_np_dtype(kind))
    text = f"g (float s) => (float[{len(values)}] y) {{ y = DequantizeLinear(q, s) }}"
    model = model_of(text, 25)
    model.graph.initializer.append(
        numpy_helper.from_array(codes, "q")
        if raw
        else helper.make_tensor("q", kind, codes.shape, codes)
    )
    got = run_tactus(tactus, saved(model, tmp_path), [np.array(0.5, np.float32)], tmp_path)
    assert_close(got, [values.astype(np.float32) / 2])
