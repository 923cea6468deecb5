"""tactus image and the image example, from a photo to an answer."""

import re
import subprocess

import cv2
import numpy as np
import pytest
from pictures import noise, smooth
from PIL import Image

METHODS = {
    "opencv-linear": cv2.INTER_LINEAR,
    "opencv-nearest": cv2.INTER_NEAREST,
    "opencv-cubic": cv2.INTER_CUBIC,
    "opencv-area": cv2.INTER_AREA,
    "pillow-bilinear": Image.Resampling.BILINEAR,
    "pillow-nearest": Image.Resampling.NEAREST,
    "pillow-bicubic": Image.Resampling.BICUBIC,
}


@pytest.mark.parametrize("method", METHODS)
def test_resizing_matches_its_library_within_a_level(method, model, photo, seen):
    for width, height, size in [
        (97, 61, (40, 23)),
        (30, 20, (77, 45)),
        (64, 48, (16, 24)),
        (186, 14, (147, 14)),
        (14, 6, (49, 33)),
        (200, 150, (1, 3)),
    ]:
        pixels = noise(width, height, 3)
        if method.startswith("opencv"):
            want = cv2.resize(pixels, size, interpolation=METHODS[method])
        else:
            want = np.asarray(Image.fromarray(pixels).resize(size, METHODS[method]))
        got = seen(model(), photo(pixels), "--size", "{}x{}".format(*size), "--resize", method)
        assert np.abs(np.rint(got[0] * 255) - want).max() <= (0 if "nearest" in method else 1)


def test_layout_and_levels_come_from_the_model_and_the_options(model, photo, seen):
    pixels = noise(6, 4, 3)
    path, levels = photo(pixels), ["--mean", "0.1,0.2,0.3", "--std", "0.5,0.25,2"]
    want = (pixels / 255 - [0.1, 0.2, 0.3]) / [0.5, 0.25, 2]
    planar = model("float[n, 3, 4, 6]")
    np.testing.assert_allclose(seen(planar, path, *levels)[0], want.transpose(2, 0, 1), atol=1e-5)
    got = seen(model("float16[4, 6, 3]"), path, "--bgr", *levels)
    np.testing.assert_allclose(got, want[..., ::-1], atol=2e-3)
    np.testing.assert_array_equal(seen(model("uint8[1, 4, 6, 3]"), path)[0], pixels)
    for shape in ["1, 1, 4, 6", "1, 4, 6, 1", "1, 4, 6", "4, 6"]:
        got = seen(model(f"float[{shape}]"), path).reshape(4, 6)
        np.testing.assert_allclose(got, pixels @ [0.299, 0.587, 0.114] / 255, atol=1e-6)


def test_crop_and_letterbox(model, photo, seen):
    pixels = noise(8, 4, 3)
    path = photo(pixels)
    got = seen(model("float[4, 4, 3]"), path, "--fit", "crop")
    np.testing.assert_allclose(got * 255, pixels[:, 2:6], atol=1e-3)
    want = np.pad(pixels, [(2, 2), (0, 0), (0, 0)], constant_values=114)
    got = seen(model("float[8, 8, 3]"), path, "--fit", "letterbox")
    np.testing.assert_allclose(got * 255, want, atol=1e-3)


@pytest.mark.parametrize(
    ("option", "size", "photo_size", "resized", "corner"),
    [  # The last two are what torchvision and timm make of the photo.
        (["--short-side", "32"], (28, 28), (100, 75), (42, 32), (7, 2)),
        (["--short-side", "32"], (28, 28), (75, 97), (32, 41), (2, 6)),
        (["--short-side", "29"], (28, 28), (20, 15), (38, 29), (5, 0)),
        (["--crop-fraction", "0.9"], (28, 28), (99, 70), (43, 31), (8, 2)),
        (["--crop-fraction", "0.875"], (28, 14), (100, 65), (32, 21), (2, 4)),
    ],
)
@pytest.mark.parametrize("method", ["pillow-bilinear", "pillow-bicubic"])
def test_classifier_recipe(option, size, photo_size, resized, corner, method, model, photo, seen):
    picture = Image.fromarray(noise(*photo_size, 3))
    want = picture.resize(resized, METHODS[method]).crop((*corner, *np.add(corner, size)))
    got = seen(
        model("float[{1}, {0}, 3]".format(*size)), photo(picture), *option, "--resize", method
    )
    difference = np.abs(got * 255 - want)
    assert difference.max() < 1.001 and difference.mean() < 0.05


def test_pictures_and_masks(tactus, model, photo, tmp_path):
    pixels, out = noise(12, 8, 3), tmp_path / "out.PNG"
    path = photo(pixels)
    tactus("image", model("float[1, 3, 8, 12]"), path, "--mean", "0.5", "--bgr", "-o", out)
    np.testing.assert_array_equal(Image.open(out), pixels)

    tactus("image", model("float[1, 3, 4, 4]"), path, "--full-size", "-o", out)
    assert Image.open(out).size == (12, 8)

    tactus("image", model("float[1, 3, 2, 2]"), path, "--short-side", "4", "--full-size", "-o", out)
    assert Image.open(out).size == (4, 4)

    classes = model("float[1, 3, 8, 12]", "y = Concat<axis = 1>(x, x)", "float[1, 6, 8, 12]")
    tactus("image", classes, path, "-o", out)
    np.testing.assert_array_equal(Image.open(out), pixels.argmax(2) * 51)


MEANS = "ReduceMean<axes = [2, 3], keepdims = 0>(x)"


@pytest.mark.parametrize("body", [f"y = {MEANS}", f"m = {MEANS} y = Softmax(m)"])
@pytest.mark.parametrize("text", ["red\ngrün\nblue %s\n", "\ufeffred \r\ngrün\r\nblue %s\r\n\r\n"])
def test_labels(body, text, tactus, model, photo, tmp_path):
    labels = tmp_path / "labels.txt"
    labels.write_bytes(text.encode())
    path = photo(Image.new("RGB", (9, 9), (0, 51, 255)))
    classifier = model("float[1, 3, 4, 4]", body, "float[1, 3]")
    done = tactus("image", classifier, path, "--labels", labels, "--top", "7")
    rows = [line.split("\t") for line in done.stdout.splitlines()]
    assert [(row[0], row[2]) for row in rows] == [("2", "blue %s"), ("1", "grün"), ("0", "red")]
    want = np.exp([1, 0.2, 0]) / np.exp([1, 0.2, 0]).sum()
    np.testing.assert_allclose([float(row[1]) for row in rows], want, atol=2e-6)

    for wrong, words in [(b"a\nb\n", "2 labels"), (text.encode("utf-16"), "UTF-8")]:
        labels.write_bytes(wrong)
        assert words in tactus("image", classifier, path, "--labels", labels, status=1).stderr


@pytest.mark.parametrize(
    ("given", "options", "status", "words"),
    [
        ("float[1, 3, h, w]", ["--size", "3"], 2, "WIDTHxHEIGHT"),
        ("float[1, 3, h, w]", ["--size", "99999x99999"], 2, "limit"),
        ("float[1, 3, h, w]", ["--mean", "1,2"], 2, "R,G,B"),
        ("float[1, 3, h, w]", ["--std", "1,0,1"], 2, "cannot be 0"),
        ("float[1, 3, h, w]", ["--resize", "lanczos"], 2, "lanczos"),
        ("float[1, 3, h, w]", ["-o", "out.tiff"], 2, ".png"),
        ("float[1, 3, 8, 8]", ["--short-side", "7"], 2, "too little"),
        ("float[1, 3, 8, 8]", ["--short-side", "9", "--fit", "letterbox"], 2, "--fit"),
        ("float[1, 3, 8, 8]", ["--short-side", "9", "--crop-fraction", "1"], 2, "Give one"),
        ("float[1, 3, 8, 8]", ["--crop-fraction", "87.5"], 2, "--crop-fraction"),
        ("float[1, 3, 8, 8]", ["--min-score", "0.5"], 1, "no boxes"),
        ("float[1, 1, h, w]", ["--mean", "1,2,3"], 2, "grey"),
        ("float[1, 3, 4, 4]", ["--size", "5x4"], 1, "fixed"),
        ("float[1, 3, 4, 4]", [], 1, "no list of classes"),
        ("float[1, 100]", [], 1, "no picture"),
    ],
)
def test_mistakes_are_named(given, options, status, words, tactus, model, photo):
    assert words in tactus("image", model(given), photo(smooth()), *options, status=status).stderr


@pytest.fixture
def demo(programs):
    def run(*arguments):
        command = [programs / "image_demo", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    return run


def test_the_small_demos(demo, photo, tmp_path):
    pixels, out = noise(701, 650, 3), tmp_path / "out.png"
    demo("crop", photo(pixels), out)
    np.testing.assert_array_equal(Image.open(out), pixels[5:645, 30:670])
    demo("crop", photo(pixels[:9]), out)
    np.testing.assert_array_equal(Image.open(out), pixels[:9, 30:670])

    grey = noise(60, 50) // 64 * 64
    demo("threshold", photo(grey), out)
    np.testing.assert_array_equal(Image.open(out), (grey > grey.mean()) * 255)

    assert demo("top", "2", "1", "3", "-2", "2") == "1\t0.662272\n3\t0.243636\n"


def test_the_face_is_found_and_the_background_blurred(demo, shared, tmp_path):
    face, models, out = shared / "data/images/face.png", shared / "data/models", tmp_path / "o.png"
    before = np.asarray(Image.open(face)).astype(int)

    (line,) = demo("faces", models / "ultraface/model.onnx", face, out).splitlines()
    left, top, right, bottom = map(int, re.findall(r"\d+", line)[:4])
    np.testing.assert_allclose([left, top, right, bottom], [180, 63, 272, 178], atol=12)
    after = np.asarray(Image.open(out))
    assert tuple(after[120, left + 1]) == (0, 255, 64)
    np.testing.assert_array_equal(after[bottom + 1 :], before[bottom + 1 :])

    demo("blur", models / "selfie_seg/model.onnx", face, out)
    after = np.asarray(Image.open(out)).astype(int)
    assert np.abs(after - before)[90:160, 195:255].max() <= 2
    flag = np.s_[20:120, 10:90]
    assert (
        np.abs(np.diff(after[flag], axis=1)).max() < np.abs(np.diff(before[flag], axis=1)).max() / 8
    )
