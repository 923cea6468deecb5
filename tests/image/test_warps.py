"""Warps against OpenCV, as they run and as they are saved; and the example of two models."""

import itertools
import re
import subprocess

import cv2
import numpy as np
import onnxruntime
import pytest
from PIL import Image

FILTERS = {"linear": cv2.INTER_LINEAR, "nearest": cv2.INTER_NEAREST, "cubic": cv2.INTER_CUBIC}
BORDERS = {
    "constant": cv2.BORDER_CONSTANT,
    "edge": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT_101,
    "symmetric": cv2.BORDER_REFLECT,
    "wrap": cv2.BORDER_WRAP,
}


@pytest.fixture(scope="module")
def cases(programs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("warps")
    subprocess.run([programs / "image_save_warps"], cwd=folder, check=True)
    return folder


def arguments_of(folder):
    return [np.load(path) for path in sorted(folder.glob("*.npy"))]


def assert_within_a_level(got, want):
    assert got.shape == want.shape
    assert np.abs(got.astype(int) - want).max() <= 1


@pytest.mark.parametrize(("method", "border"), list(itertools.product(FILTERS, BORDERS)))
def test_opencv_agrees(cases, method, border):
    for layout, lines in itertools.product(["rgb", "nv12"], [2, 3]):
        made, matrices, image, *chroma = arguments_of(cases / f"{layout} {lines} {method} {border}")
        if chroma:
            image = cv2.cvtColorTwoPlane(image, chroma[0], cv2.COLOR_YUV2RGB_NV12)
        warp = cv2.warpAffine if lines == 2 else cv2.warpPerspective
        how = FILTERS[method], BORDERS[border], (0 if chroma else 114,) * 3
        if method == "cubic" and border != "constant":
            # OpenCV's cubic filter stops repeating the image a short way out.
            image = cv2.copyMakeBorder(image, *[200] * 4, BORDERS[border])
            matrices = matrices @ [[1, 0, -200], [0, 1, -200], [0, 0, 1]]
        for got, matrix in zip(made, matrices):
            assert_within_a_level(got, warp(image, matrix, (48, 40), None, *how))


@pytest.mark.parametrize(("method", "border"), list(itertools.product(FILTERS, BORDERS)))
def test_what_is_saved_agrees(cases, run_model, method, border):
    for kind, name in ("rgb 2", "graph.onnx"), ("nv12 3", "plan.onnx"):
        folder = cases / f"{kind} {method} {border}"
        made, *inputs = arguments_of(folder)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(folder / name, options)
        for count in 2, 0:
            feed = zip(
                (port.name for port in session.get_inputs()), [inputs[0][:count], *inputs[1:]]
            )
            (got,) = session.run(None, dict(feed))
            assert got.shape == made[:count].shape
            assert np.abs(got.astype(int) - made[:count]).max(initial=0) <= 1
        assert_within_a_level(run_model(folder / name, inputs)[0], made)


def test_each_face_becomes_an_upright_portrait(programs, shared, tmp_path):
    def portraits(photo):
        models = [shared / "data/models" / name / "model.onnx" for name in ("yunet", "selfie_seg")]
        photo.save(tmp_path / "in.bmp")
        command = [programs / "image_demo", "portraits", *models, "in.bmp", "out.bmp"]
        text = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        boxes = np.int32(re.findall(r"\d+", text.stdout)).reshape(-1, 4)
        strip = np.asarray(Image.open(tmp_path / "out.bmp")).astype(int)
        return boxes, strip[:-1].reshape(len(boxes), 256, 256, 3)

    face = Image.open(shared / "data/images/face.png")
    boxes, (upright,) = portraits(face)
    np.testing.assert_allclose(boxes, [[180, 63, 272, 178]], atol=12)
    assert upright[20:60, :20].min() > 245  # The flag is gone.

    group = Image.new("RGB", (1024, 512))
    for left, degrees in (0, 20), (512, 30):  # YuNet sees only half of a turn the other way.
        group.paste(face.rotate(degrees, Image.Resampling.BILINEAR), (left, 0))
    boxes, turned = portraits(group)
    assert sorted(boxes[:, 0] // 512) == [0, 1]
    poses = [np.asarray(Image.fromarray(np.uint8(upright)).rotate(turn)) for turn in (0, 20, -20)]
    for portrait in turned:
        assert np.argmin([np.abs(portrait - pose)[64:192, 64:192].mean() for pose in poses]) == 0

    assert len(portraits(Image.new("RGB", (64, 48)))[0]) == 0
