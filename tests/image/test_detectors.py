"""tactus image on detectors: each layout holds the same two objects, and must give them back."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from pictures import noise
from PIL import Image

WIDTH, HEIGHT, CELLS = 96, 64, 96 + 24 + 6
SIDES = np.array([WIDTH, HEIGHT] * 2)
# Two objects, whose classes differ though they overlap, and a second box around the first.
CORNERS = np.array([[50, 24, 80, 44], [52, 26, 82, 46], [51, 24, 81, 44]], float)
SCORES, CLASSES = np.array([0.9, 0.6, 0.8]), np.array([2, 0, 2])


@pytest.fixture
def detector(tmp_path):
    """A model that ignores its picture, and gives these arrays."""

    def make(*arrays):
        arrays = [np.asarray(a) for a in arrays]
        arrays = [a.astype(np.float32) if a.dtype == float else a for a in arrays]
        values = [numpy_helper.from_array(a) for a in arrays]
        graph = helper.make_graph(
            [helper.make_node("Constant", [], [f"y{i}"], value=v) for i, v in enumerate(values)],
            "g",
            [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, 3, HEIGHT, WIDTH])],
            [
                helper.make_tensor_value_info(f"y{i}", v.data_type, v.dims)
                for i, v in enumerate(values)
            ],
        )
        onnx.save(
            helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]),
            tmp_path / "detector.onnx",
        )
        return tmp_path / "detector.onnx"

    return make


@pytest.fixture
def found(tactus, photo):
    """The rows printed for a photo, by default of the input's size."""

    def run(model, *options, size=(WIDTH, HEIGHT)):
        lines = tactus("image", model, photo(noise(*size, 3)), *options).stdout.splitlines()
        return np.array([line.split("\t")[:6] for line in lines], float).reshape(-1, 6)

    return run


def centres(corners):
    return np.hstack([(corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]])


def anchors(count, classes=3, objects=3):
    """Corners and class scores, with the objects at the end of many that score little."""
    random = np.random.default_rng(0)
    starts = random.random((count, 2)) * 50
    corners = np.hstack([starts, starts + 1 + random.random((count, 2)) * 12])
    scores = random.random((count, classes)) * 0.001
    corners[-objects:] = CORNERS[:objects]
    scores[np.arange(count - objects, count), CLASSES[:objects]] = SCORES[:objects]
    return corners, scores


def yolov8(count=CELLS, classes=3, unit=1):
    corners, scores = anchors(count, classes)
    return np.hstack([centres(corners) / unit, scores]).T[None]


def yolov5(count=3 * CELLS, classes=3, unit=1):
    corners, scores = anchors(count, classes)
    objectness = np.sqrt(scores.max(1, keepdims=True))
    return np.hstack([centres(corners) / unit, objectness, scores / objectness])[None]


def with_masks(rows):
    weights = np.random.default_rng(0).normal(size=(1, 32, CELLS))
    return np.concatenate([rows, weights], 1), np.zeros((1, 32, 16, 24))


def detr(softmax):
    corners, scores = anchors(20, objects=2)
    logits = np.log(scores / (1 - scores))
    if softmax:
        logits = np.log(np.hstack([scores, 1 - scores.sum(1, keepdims=True)])) + 5
    return logits[None], centres(corners / SIDES)[None]


def listed(*columns):
    """The two objects, then padding."""
    rows = np.column_stack(
        [np.broadcast_to(c, 3)[:2] if np.ndim(c) < 2 else c[:2] for c in columns]
    )
    return np.pad(rows, [(0, 8), (0, 0)])[None]


def tensorflow():
    boxes = listed((CORNERS / SIDES)[:, [1, 0, 3, 2]])
    return boxes, listed(CLASSES * 1.0)[..., 0], listed(SCORES)[..., 0], [2.0]


LAYOUTS = {
    "yolov8": [yolov8()],
    "yolov8 in f16": [yolov8().astype(np.float16)],
    "yolov8 in fractions": [yolov8(unit=SIDES)],
    "yolov8 with few anchors": [yolov8(9, 80)],
    "yolov8 with masks": with_masks(yolov8()),
    "yolov8 in two": [yolov8()[:, :4], yolov8()[:, 4:]],
    "rt-detr": [yolov8(300, 80, SIDES).transpose(0, 2, 1)],
    "yolov5": [yolov5()],
    "yolov5 in fractions": [yolov5(unit=SIDES)],
    "yolov6": [yolov5(CELLS, 80)],
    "yolov7": [listed(0, CORNERS, CLASSES, SCORES)[0]],
    "yolov10": [listed(CORNERS, SCORES, CLASSES)],
    "yolo-nas": [a[None] for a in anchors(CELLS)],
    "four classes": [a[None] for a in anchors(CELLS, 4)][::-1],
    "paddle": [listed(CLASSES, SCORES, CORNERS)[0]],
    "caffe": [listed(0, CLASSES, SCORES, CORNERS / SIDES)[None]],
    "mmdetection": [listed(CORNERS, SCORES), listed(CLASSES)[..., 0]],
    "detr": detr(softmax=True),
    "deformable detr": detr(softmax=False),
    "torchvision": [CORNERS[:2], CLASSES[:2], SCORES[:2]],
    "tensorflow 1": tensorflow(),
    "tensorflow 2": [tensorflow()[i] for i in [2, 0, 3, 1]],
    "tensorrt": [[[2]], listed(CORNERS), listed(SCORES)[..., 0], listed(CLASSES)[..., 0]],
}
WANT = np.column_stack([CLASSES, SCORES, CORNERS])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout, detector, found):
    np.testing.assert_allclose(found(detector(*LAYOUTS[layout])), WANT[:2], atol=1e-3)


def test_a_background_class_needs_no_label(detector, tactus, photo, tmp_path):
    corners, scores = anchors(50)
    ssd = detector(np.hstack([1 - scores.sum(1, keepdims=True), scores])[None], [corners / SIDES])
    path, labels = photo(noise(WIDTH, HEIGHT, 3)), tmp_path / "labels.txt"
    for text in ["cat\ndog\nfür %s", "nothing\ncat\ndog\nfür %s\n"]:
        labels.write_text(text, encoding="utf-8")
        assert tactus("image", ssd, path, "--labels", labels).stdout == (
            "3\t0.900000\t50.0\t24.0\t80.0\t44.0\tfür %s\n"
            "1\t0.600000\t52.0\t26.0\t82.0\t46.0\tcat\n"
        )
    labels.write_text("cat\ndog\n")
    assert "4 classes" in tactus("image", ssd, path, "--labels", labels, status=1).stderr
    done = tactus("image", detector(*LAYOUTS["yolov10"]), path, "--labels", labels, status=1)
    assert "class 2" in done.stderr and not done.stdout


@pytest.mark.parametrize("rows", [yolov8().transpose(0, 2, 1), yolov5(CELLS)])
def test_labels_say_whether_there_is_an_objectness(rows, detector, found, tactus, photo, tmp_path):
    assert "--labels" in tactus("image", detector(rows), photo(noise(9, 9)), status=1).stderr
    (tmp_path / "labels.txt").write_text("a\nb\nc\n")
    got = found(detector(rows), "--labels", tmp_path / "labels.txt")
    np.testing.assert_allclose(got, WANT[:2], atol=1e-3)


@pytest.mark.parametrize(("rows", "text"), [(yolov8(), "a\nb"), (yolov5(), "a\nb\nc\nd")])
def test_a_wrong_count_of_labels_changes_no_layout(rows, text, detector, tactus, photo, tmp_path):
    labels = tmp_path / "labels.txt"
    labels.write_text(text)
    done = tactus("image", detector(rows), photo(noise(9, 9)), "--labels", labels, status=1)
    assert "3 classes" in done.stderr


def test_the_options_choose_among_boxes(detector, found):
    model = detector(yolov8())
    np.testing.assert_allclose(found(model, "--overlap", "0.95"), WANT[[0, 2, 1]], atol=1e-3)
    np.testing.assert_allclose(found(model, "--min-score", "0.7"), WANT[:1], atol=1e-3)
    np.testing.assert_allclose(found(model, "--top", "1"), WANT[:1], atol=1e-3)
    assert len(found(model, "--min-score", "0.95")) == 0
    assert len(found(detector(CORNERS, CLASSES, SCORES))) == 3  # The model has had its say.
    sizes = np.hstack([CORNERS[:, :2], centres(CORNERS)[:, 2:]])
    got = found(detector(sizes, CLASSES, SCORES), "--boxes", "xywh", "--overlap", "0.5")
    np.testing.assert_allclose(got, WANT[:2], atol=1e-3)


@pytest.mark.parametrize("kept", [0, 1, 2])
def test_a_list_whose_length_data_decides(kept, model, found):
    rows = ", ".join(map(str, np.column_stack([CORNERS, SCORES, CLASSES]).ravel()))
    body = f"""
        rows = Constant<value = float[3, 6] {{{rows}}}>()
        ranks = Constant<value = float[3] {{1, 2, 3}}>()
        kept = Constant<value = float {{{kept}}}>()
        mean = ReduceMean<keepdims = 0>(x)
        bar = Add(kept, mean)
        mask = Less(ranks, bar)
        y = Compress<axis = 0>(rows, mask)"""
    got = found(model(f"float[1, 3, {HEIGHT}, {WIDTH}]", body, "float[n, 6]"))
    np.testing.assert_allclose(got, WANT[:kept], atol=1e-3)


@pytest.mark.parametrize(
    ("options", "size", "scale", "shift"),
    [
        ([], (192, 256), (2, 4), (0, 0)),
        (["--fit", "letterbox"], (384, 128), (4, 4), (0, -64)),
        (["--fit", "letterbox"], (96, 128), (2, 2), (-48, 0)),
        (["--fit", "crop"], (192, 300), (2, 2), (0, 86)),
        (["--short-side", "100"], (402, 200), (2, 2), (104, 36)),
        (["--crop-fraction", "0.5"], (576, 600), (3, 3), (144, 204)),
    ],
)
def test_boxes_are_in_the_photos_pixels(options, size, scale, shift, detector, found):
    want = np.clip(CORNERS[:2] * (scale * 2) + shift * 2, 0, size * 2)
    np.testing.assert_allclose(found(detector(yolov8()), *options, size=size)[:, 2:], want)


def test_boxes_are_drawn_on_the_upright_photo(detector, tactus, photo, tmp_path):
    exif, out = Image.Exif(), tmp_path / "out.png"
    exif[0x0112] = 6
    grey = noise(HEIGHT * 3, WIDTH * 3)
    done = tactus("image", detector(yolov8()), photo(grey, exif=exif), "--top", "1", "-o", out)
    assert done.stdout == "2\t0.900000\t150.0\t72.0\t240.0\t132.0\n"

    drawn = np.asarray(Image.open(out))
    changed = (drawn != np.rot90(grey, -1)[..., None]).any(2)
    outline = np.zeros_like(changed)
    outline[72:132, 150:240] = True
    outline[73:131, 151:239] = False
    caption = np.s_[61:72, 150:200]
    assert (drawn[caption] == 0).all(2).sum() > 30
    changed[caption] = False
    np.testing.assert_array_equal(changed, outline)


RANDOM = np.random.default_rng(0)
UNKNOWN = {
    "one column": [RANDOM.random((1, 1600, 1))],
    "scores of anchors": [RANDOM.random((1, 50)), RANDOM.normal(size=(1, 50, 16))],
    "offsets from anchors": [RANDOM.normal(size=(1, 50, 4)), RANDOM.normal(size=(1, 50, 9))],
    "a grid each": [RANDOM.random((1, n, k)) for k in [1, 4] for n in [96, 24, 6]],
    "yolox": [np.dstack([RANDOM.random((1, CELLS, 4)) * 3, RANDOM.random((1, CELLS, 81))])],
    "letters": [RANDOM.dirichlet(np.ones(37), (1, 40))],
    "features": [RANDOM.normal(size=(1, 50, 84))],
    "not numbers": [yolov8() * np.nan],
}


@pytest.mark.parametrize("kind", UNKNOWN)
def test_other_outputs_are_said_to_be_so_and_can_be_saved(kind, detector, tactus, photo, tmp_path):
    model, path = detector(*UNKNOWN[kind]), photo(noise(9, 9))
    for options in [[], ["-o", tmp_path / "out.png"]]:
        done = tactus("image", model, path, *options, status=1)
        assert "cannot interpret" in done.stderr and not done.stdout
    assert not (tmp_path / "out.png").exists()

    assert not tactus("image", model, path, "-o", tmp_path / "all" / "outputs").stdout
    for i, want in enumerate(UNKNOWN[kind]):
        np.testing.assert_array_equal(np.load(tmp_path / f"all/outputs/{i}.npy"), want.astype("f"))


@pytest.mark.parametrize(
    ("outputs", "best"),
    [
        ([[[0.1, 0.2, 0.3, 0.4]], [[0.3, 0.7]]], "3\t0.400000"),
        ([[[0.0, 0.0, 0.2, 0.3, 0.5, 0.0]]], "4\t0.500000"),
        ([[[[[0.25]], [[0.75]]]], np.ones((1, 5, 8))], "1\t0.750000"),
        ([[[0.125]]], "0\t0.125000"),
    ],
)
def test_classifiers_are_not_taken_for_detectors(outputs, best, detector, tactus, photo):
    assert tactus("image", detector(*outputs), photo(noise(9, 9))).stdout.startswith(best + "\n")


@pytest.mark.parametrize("fit", ["stretch", "crop", "letterbox"])
def test_ultraface_finds_the_face(fit, tactus, shared):
    model, face = shared / "data/models/ultraface/model.onnx", shared / "data/images/face.png"
    options = ["--mean", "0.498", "--std", "0.502", "--min-score", "0.7", "--fit", fit]
    (line,) = tactus("image", model, face, *options).stdout.splitlines()
    np.testing.assert_allclose(np.array(line.split()[2:], float), [180, 63, 272, 178], atol=15)


def test_yunets_anchors_are_not_classes(tactus, shared):
    model, face = shared / "data/models/yunet/model.onnx", shared / "data/images/face.png"
    assert "cannot interpret" in tactus("image", model, face, "--size", "320x320", status=1).stderr
