"""Pixel formats, colour matrices and tables against OpenCV, as they run and as they are saved."""

import subprocess

import cv2
import numpy as np
import onnxruntime
import pytest

WIDTH, HEIGHT = 70, 38
# In the order of tac_pixel_layout, each with the shape of its array in OpenCV.
SHAPES = {
    **dict.fromkeys(["RGB", "BGR"], (HEIGHT, WIDTH, 3)),
    **dict.fromkeys(["RGBA", "BGRA"], (HEIGHT, WIDTH, 4)),
    "GRAY": (HEIGHT, WIDTH),
    **dict.fromkeys(["NV12", "NV21", "I420"], (HEIGHT * 3 // 2, WIDTH)),
    **dict.fromkeys(["YUYV", "UYVY", "YVYU"], (HEIGHT, WIDTH, 2)),
}
MATRIX = np.array([[1.7, -0.5, -0.2, 0.02], [-0.3, 1.6, -0.3, 0], [0.1, -0.9, 1.8, -0.05]])
TABLE = (np.arange(256 * 3) * 37).astype(np.uint8).reshape(256, 1, 3)


def noise(layout):
    """OpenCV lifts luma under 16 to that, so YUV keeps to legal codes."""
    low, high = (0, 256) if "RGB" in layout or "BGR" in layout else (16, 236)
    return np.random.default_rng(0).integers(low, high, SHAPES[layout], np.uint8)


@pytest.fixture
def convert(programs, tmp_path):
    def run(frame, source, target, *work):
        frame.tofile(tmp_path / "in")
        numbers = [list(SHAPES).index(source), list(SHAPES).index(target), WIDTH, HEIGHT]
        command = [programs / "image_convert", *map(str, numbers), *work]
        subprocess.run(command, cwd=tmp_path, check=True)
        return np.fromfile(tmp_path / "out", np.uint8)

    return run


def assert_close(got, want, levels=1):
    assert np.abs(got.ravel()[: want.size].astype(int) - want.ravel()).max() <= levels


@pytest.mark.parametrize("target", ["RGB", "BGRA"])
@pytest.mark.parametrize("source", ["NV12", "NV21", "I420", "YUYV", "UYVY", "YVYU"])
def test_from_yuv(convert, source, target):
    frame = noise(source)
    want = cv2.cvtColor(frame, getattr(cv2, f"COLOR_YUV2{target}_{source}"))
    assert_close(convert(frame, source, target), want)


@pytest.mark.parametrize("target", ["I420", "YUYV", "UYVY", "YVYU", "GRAY"])
@pytest.mark.parametrize("source", ["RGB", "BGRA"])
def test_from_colours(convert, source, target):
    frame = noise(source)
    code = f"COLOR_{source}2GRAY" if target == "GRAY" else f"COLOR_{source}2YUV_{target}"
    assert_close(convert(frame, source, target), cv2.cvtColor(frame, getattr(cv2, code)))


@pytest.mark.parametrize(("target", "order"), [("NV12", 1), ("NV21", -1)])
def test_pairs_of_chroma(convert, target, order):
    frame = noise("RGB")
    planar = cv2.cvtColor(frame, cv2.COLOR_RGB2YUV_I420)
    pairs = planar[HEIGHT:].reshape(2, -1)[::order].T
    assert_close(convert(frame, "RGB", target), np.append(planar[:HEIGHT], pairs))


def test_a_webcam_resized(convert):
    frame = noise("YUYV")
    want = cv2.resize(cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_YUYV), (40, 36))
    assert_close(convert(frame, "YUYV", "RGB", "resize"), want)


def test_a_colour_matrix(convert):
    frame = noise("RGB")
    want = cv2.transform(frame, MATRIX * [1, 1, 1, 255])
    assert_close(convert(frame, "RGB", "RGB", "transform"), want)


def test_a_table_for_each_channel(convert):
    frame = noise("RGB")
    assert_close(convert(frame, "RGB", "RGB", "look_up"), cv2.LUT(frame, TABLE), 0)


def tensors_of(frame, layout):
    if layout == "YUYV":
        frame = frame.ravel()[: HEIGHT * WIDTH * 2].reshape(HEIGHT, WIDTH, 2)
        return [frame[..., :1].copy(), frame[:, ::2, 1:].copy(), frame[:, 1::2, 1:].copy()]
    if layout == "NV12":
        frame = frame.ravel()[: HEIGHT * WIDTH * 3 // 2].reshape(-1, WIDTH, 1)
        return [frame[:HEIGHT], frame[HEIGHT:].reshape(HEIGHT // 2, WIDTH // 2, 2)]
    return [frame.ravel()[: np.prod(SHAPES[layout])].reshape(SHAPES[layout])]


@pytest.mark.parametrize(
    ("source", "target", "work"),
    [
        ("YUYV", "NV12", "transform"),
        ("RGB", "YUYV", "none"),
        ("BGRA", "RGB", "look_up"),
        ("NV12", "BGRA", "none"),
    ],
)
def test_what_is_saved_agrees(convert, run_model, tmp_path, source, target, work):
    inputs = tensors_of(noise(source), source)
    wanted = tensors_of(convert(noise(source), source, target, work), target)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    for path in tmp_path / "graph.onnx", tmp_path / "plan.onnx":
        session = onnxruntime.InferenceSession(path, options)
        feed = {port.name: array for port, array in zip(session.get_inputs(), inputs)}
        for results in session.run(None, feed), run_model(path, inputs):
            assert [got.shape for got in results] == [want.shape for want in wanted]
            for got, want in zip(results, wanted):
                assert_close(got, want)
