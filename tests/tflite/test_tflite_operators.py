"""Generated models give LiteRT's results, or NumPy's where LiteRT lacks the operator."""

import struct

import ml_dtypes
import numpy as np
import pytest
from flatbuffers import flexbuffers
from tflite_cases import CASES, STATEFUL, built, counting_loop, nibbles, post_process
from tflite_files import (
    Graph,
    assert_same,
    floats,
    litert,
    made,
    rng,
    run_calls,
    scaled,
    schema,
)


@pytest.mark.parametrize("name", CASES)
def test_one_call(name, run_model, tmp_path):
    fill, xnnpack, limits = CASES[name]
    g = built(fill)
    assert_same(run_model(g.save(tmp_path), g.arrays), litert(g, [g.arrays], xnnpack)[0], **limits)


@pytest.mark.parametrize("name", STATEFUL)
def test_calls_in_a_row(name, programs, tmp_path):
    fill, _, limits = STATEFUL[name]
    g = built(fill)
    calls = [[floats(*array.shape) for array in g.arrays] for _ in range(5)]
    got = run_calls(programs, g.save(tmp_path), calls, tmp_path)
    for ours, theirs in zip(got, litert(g, calls), strict=True):
        assert_same(ours, theirs, **limits)


def test_a_loop_over_a_flexible_size(programs, tmp_path):
    def add_first_row(body, _, x):
        return body.op("ADD", x, body.op("GATHER", x, 0, kind="Gather"), kind="Add")

    g = Graph()
    x = g.input(floats(1, 3), shapeSignature=[-1, 3])
    shape = g.op("SHAPE", x, out=np.int32, kind="Shape", outType=schema.TensorType.INT32)
    g.output(counting_loop(g, x, g.op("GATHER", shape, 0, out=np.int32), add_first_row))
    calls = [[floats(rows, 3)] for rows in (1, 5, 2)]
    for (x,), got in zip(calls, run_calls(programs, g.save(tmp_path), calls, tmp_path)):
        assert_same(got, [x + (2 ** len(x) - 1) * x[0]])


def test_the_post_processor_gives_zeros_after_its_detections(run_model, tmp_path):
    """LiteRT leaves those rows as they were."""
    g = Graph()
    post_process(g, max_detections=30, nms_score_threshold=0.9)
    got, want = run_model(g.save(tmp_path), g.arrays), litert(g, [g.arrays])[0]
    count = int(want[3][0])
    assert 0 < count < 30
    for rows in want[:3]:
        rows[:, count:] = 0
    assert_same(got, want)


@pytest.mark.filterwarnings("ignore:invalid value")  # Some are NaN.
def test_constants_of_every_narrow_type(run_model, tmp_path):
    g, want = Graph(), []
    for name in ("bfloat16", "float8_e4m3fn", "float8_e5m2"):
        narrow = np.arange(256, dtype=np.uint8).view(getattr(ml_dtypes, name))
        g.give("CAST", g.constant(narrow, dtype=name))
        want.append(narrow.astype(np.float32))
    two = g.constant(np.uint8([0b11100100]), scaled(0.5), "int2", [4])
    four = g.constant(nibbles(np.array([0, 15, 8, 3])), scaled(2, 8), "uint4", [4])
    g.give("DEQUANTIZE", two)
    g.give("DEQUANTIZE", four)
    want += [np.float32([0, 0.5, -1, -0.5]), np.float32([-16, 14, 0, -10])]
    assert_same(run_model(g.save(tmp_path), []), want, atol=0)


def test_scales_that_are_tensors(run_model, tmp_path):
    g, weights, x = Graph(), rng.integers(-8, 8, (3, 8)), floats(2, 8)
    given, want = g.input(x), []
    for kind, scales, fields in [
        ("BlockwiseQuantization", floats(3, 2, low=0), {"blockSize": 4}),
        ("MultiAxisQuantization", floats(3, 8, low=0), {"quantizedDimensions": [0, 1]}),
    ]:
        details = made(kind, scales=g.constant(scales), zeroPoints=-1, **fields)
        tag = getattr(schema.QuantizationDetails, kind)
        q = made("QuantizationParameters", detailsType=tag, details=details)
        codes = g.constant(nibbles(weights), q, "int4", weights.shape)
        g.give("FULLY_CONNECTED", given, codes, None, kind="FullyConnected")
        want.append(np.float32(x @ (weights * scales.repeat(8 // scales.shape[1], 1)).T))
    assert_same(run_model(g.save(tmp_path), [x]), want)


def test_arguments_of_other_types(run_model, tmp_path):
    g, half, z = Graph(), floats(5).astype(np.float16), floats(3, 2)
    g.give("SQUARE", g.input(half), out=np.float16)
    g.give("NEG", g.input(np.zeros(3, np.complex64)), out=np.complex64)
    g.give("ABS", g.input(np.zeros((3, 2))), out=np.float64)
    assert_same(run_model(g.save(tmp_path), [half, z, z]), [half * half, -z, abs(z)])


def test_noise(run_model, tmp_path):
    g = Graph()
    for name in ("RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL"):
        g.give(name, [100, 100], kind="Random", seed=1, seed2=2)
    uniform, normal = run_model(g.save(tmp_path), [])
    assert 0 <= uniform.min() < 0.01 and 0.99 < uniform.max() < 1
    assert abs(normal.mean()) < 0.05 and abs(normal.std() - 1) < 0.05


def test_the_places_of_maxima(run_model, tmp_path):
    g, x = Graph(), floats(1, 3, 4, 2)
    window = struct.pack("10i", 1, 2, 2, 2, 2, 0, 0, 0, 0, 0)
    g.give("MaxPoolingWithArgmax2D", g.input(x), out=[np.float32] * 2, custom=window)
    padded = np.pad(x, [(0, 0), (0, 1), (0, 0), (0, 0)], constant_values=-9)
    taps = np.stack([padded[:, y::2, x::2] for y in (0, 1) for x in (0, 1)])
    assert_same(run_model(g.save(tmp_path), [x]), [taps.max(0), np.float32(taps.argmax(0) + 0.1)])


def bilinear(image, x, y):
    """With zeros outside."""
    rows = np.maximum(1 - abs(y[..., None] - np.arange(image.shape[1])), 0)
    columns = np.maximum(1 - abs(x[..., None] - np.arange(image.shape[2])), 0)
    return np.float32(np.einsum("hwr,hwc,rcd->hwd", rows, columns, image[0])[None])


def test_the_crops_of_an_attention_mesh(run_model, tmp_path):
    g, image, points = Graph(), floats(1, 8, 9, 2), floats(1, 6, 3, low=0, high=8)
    warp = floats(1, 8, 9, 2, low=-2, high=10)
    inputs = [g.input(array) for array in (image, points, warp)]
    size = {"output_width": 5, "output_height": 4}
    builder = flexbuffers.Builder()
    with builder.Map():
        builder.TypedVectorFromElements("subset_idxs", [0, 2, 3, 5])
        for key, value in (size | {"left_rotation_idx": 1, "right_rotation_idx": 4}).items():
            builder.Int(key, value)
        for key, value in {"scale_x": 1.5, "scale_y": 1.25, "target_rotation_radians": 0.5}.items():
            builder.Float(key, value)
    crop = g.give("Landmarks2TransformMatrix", inputs[1], custom=builder.Finish(), version=2)
    g.give("TransformLandmarks", inputs[1], crop, custom=b"", version=2)
    g.give("TransformTensorBilinear", inputs[0], crop, custom=flexbuffers.Dumps(size), version=2)
    g.give("Resampler", inputs[0], inputs[2], custom=b"")

    z = points[0, :, 0] + 1j * points[0, :, 1].astype(float)
    turn = np.exp(1j * (np.angle(z[4] - z[1]) - 0.5))
    upright = (z[[0, 2, 3, 5]] / turn).view(float).reshape(-1, 2)
    step = np.ptp(upright, axis=0) * [1.5 / 5, 1.25 / 4]
    centre = complex(*(upright.min(0) + upright.max(0)) / 2)

    def moved(x, y):
        return turn * (centre + (x - 2.5) * step[0] + 1j * (y - 2) * step[1])

    matrix, columns = np.eye(4), np.array([turn * step[0], 1j * turn * step[1], 0, moved(0, 0)])
    matrix[:2] = columns.real, columns.imag
    marks = moved(z.real, z.imag)
    at = moved(np.arange(5) + 0.5, np.arange(4)[:, None] + 0.5) - (0.5 + 0.5j)
    inside = (at.real >= 0) & (at.real <= 8) & (at.imag >= 0) & (at.imag <= 7)
    want = [
        np.float32(matrix[None]),
        np.float32(np.stack([marks.real, marks.imag, points[0, :, 2]], -1)[None]),
        bilinear(image, at.real, at.imag) * inside[..., None],
        bilinear(image, warp[0, ..., 0], warp[0, ..., 1]),
    ]
    assert_same(run_model(g.save(tmp_path), g.arrays), want, atol=1e-4)
