"""Blurs, erosion and dilation against OpenCV, run and saved; and the video example."""

import subprocess

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image

# In the order of tac_pad_mode.
BORDERS = [cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT_101, cv2.BORDER_REFLECT]
FILL = 114
CASES = [
    *(("gaussian", size, size, 0) for size in (3, 5, 7, 9, 15, 21, 51, 101)),
    ("gaussian", 1, 11, 1.3),
    ("gaussian", 15, 3, 5),
    ("gaussian", 0, 0, 2.2),
    *(
        (name, width, height, 0)
        for name in ("box", "erode", "dilate")
        for width, height in [(3, 3), (7, 7), (4, 1), (2, 6), (31, 25), (150, 90)]
    ),
]


def by_opencv(x, name, width, height, sigma, border):
    if name in ("erode", "dilate"):
        window = np.ones((height, width), np.uint8)
        planes = [
            getattr(cv2, name)(plane, window, borderType=border, borderValue=FILL)
            for plane in cv2.split(x)
        ]
        return np.dstack(planes)
    # Its blurs have no constant but 0.
    margin = 80 * (border == cv2.BORDER_CONSTANT)
    padded = np.pad(x, [(margin, margin), (margin, margin), (0, 0)], constant_values=FILL)
    if name == "box":
        y = cv2.blur(padded, (width, height), borderType=border)
    else:
        y = cv2.GaussianBlur(padded, (width, height), sigma, borderType=border)
    return y.reshape(padded.shape)[margin : margin + x.shape[0], margin : margin + x.shape[1]]


def picture(dtype, channels, height=61, width=83):
    """Noise beside blocks of black and white, where weights that are rounded matter most."""
    random = np.random.default_rng(channels)
    x = random.integers(0, 256, (height, width, channels))
    blocks = np.kron(random.integers(0, 2, (height, width, channels)), np.full((6, 6, 1), 255))
    x[:, width // 2 :] = blocks[:height, width // 2 : width]
    return x.astype(dtype)


@pytest.fixture
def run_filter(programs, tmp_path):
    def run(x, name, width, height, sigma, border):
        np.save(tmp_path / "x.npy", x)
        words = map(str, [name, width, height, sigma, BORDERS.index(border), FILL])
        subprocess.run([programs / "image_save_filters", *words], cwd=tmp_path, check=True)
        names = ["y", "levels"] if x.dtype == np.uint8 else ["y"]
        return [np.load(tmp_path / f"{name}.npy") for name in names]

    return run


def distance(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(float) - b).max()


@pytest.mark.parametrize("case", CASES, ids=str)
def test_opencv_agrees(run_filter, case):
    is_exact = case[0] in ("erode", "dilate")
    for border, channels in zip(BORDERS, (1, 4, 3, 5)):
        for dtype, tolerance in (np.uint8, 1), (np.float32, 1e-3):
            x = picture(dtype, channels)
            for y in run_filter(x, *case, border):
                assert distance(y, by_opencv(x, *case, border)) <= (0 if is_exact else tolerance)


@pytest.mark.parametrize("level", [1, 127, 254, 255])
def test_a_flat_picture_keeps_its_level(run_filter, level):
    x = np.full((9, 40, 3), level, np.uint8)
    for case in CASES:
        for y in run_filter(x, *case, cv2.BORDER_REFLECT_101):
            np.testing.assert_array_equal(y, x)


def assert_saved_files_agree(folder, x, results):
    for name in "graph.onnx", "plan.onnx":
        session = onnxruntime.InferenceSession(folder / name)
        for got, want in zip(session.run(None, {"x": x}), results):
            assert distance(got, want) <= (1 if x.dtype == np.uint8 else 1e-3)


@pytest.mark.parametrize("name", ["gaussian", "box", "erode", "dilate"])
def test_onnx_runtime_runs_what_is_saved(run_filter, tmp_path, name):
    for border, dtype in zip(BORDERS, [np.uint8, np.float32] * 2):
        x = picture(dtype, 3, 5, 40)
        results = run_filter(x, name, 5 if name == "gaussian" else 4, 13, 0, border)
        assert_saved_files_agree(tmp_path, x, results)


def test_a_plan_by_strips_is_saved(run_filter, tmp_path):
    # The chain halves the height, so ONNX Runtime's positions, which are f32, are exact.
    x = picture(np.float32, 3, 260, 600)
    results = run_filter(x, "chain", 3, 5, 0, cv2.BORDER_REFLECT)
    functions = onnx.load(tmp_path / "plan.onnx").functions
    assert any(node.op_type == "Scan" for function in functions for node in function.node)
    assert_saved_files_agree(tmp_path, x, results)


def test_the_video_example_blurs_all_but_the_person(programs, shared):
    photo = np.asarray(Image.open(shared / "data/images/face.png").convert("RGB"))
    height, width = photo.shape[:2]
    y, u, v = np.split(
        cv2.cvtColor(photo, cv2.COLOR_RGB2YUV_I420).ravel(), [4 * 256**2, 5 * 256**2]
    )
    frame = y.tobytes() + np.stack([u, v], 1).tobytes()
    model = shared / "data/models/selfie_seg/model.onnx"
    command = [programs / "image_video", model, str(width), str(height), "-", "-"]

    made = subprocess.run(command, input=frame * 2, capture_output=True, check=True).stdout
    assert len(made) == 2 * len(frame) and made[: len(frame)] == made[len(frame) :]
    # Shared chroma takes some whites out of range, and the way through RGB clamps them.
    colours = cv2.cvtColor(
        np.frombuffer(frame, np.uint8).reshape(-1, width), cv2.COLOR_YUV2RGB_NV12
    )
    before = cv2.cvtColor(colours, cv2.COLOR_RGB2YUV_I420)[:height].astype(int)
    after = np.frombuffer(made, np.uint8, y.size).reshape(height, width).astype(int)
    assert np.abs(after - before)[90:160, 195:255].max() <= 2
    flag = np.s_[20:120, 10:90]
    assert np.abs(np.diff(after[flag])).max() < np.abs(np.diff(before[flag])).max() / 4

    cut_short = subprocess.run(command, input=frame[:-1], capture_output=True, check=False)
    assert cut_short.returncode == 1 and b"within a frame" in cut_short.stderr
