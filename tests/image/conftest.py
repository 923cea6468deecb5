"""Fixtures for the tests of tactus image."""

import numpy as np
import onnx
import pytest
from PIL import Image


@pytest.fixture
def model(tmp_path):
    def make(given="float[1, h, w, 3]", body="y = Identity(x)", result=None):
        text = f'<ir_version: 8, opset_import: ["": 13]> g ({given} x) => ({result or given} y)'
        onnx.save(onnx.parser.parse_model(f"{text} {{ {body} }}"), tmp_path / "model.onnx")
        return tmp_path / "model.onnx"

    return make


@pytest.fixture
def photo(tmp_path):
    def save(picture, name="photo.png", **options):
        picture = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
        picture.save(tmp_path / name, **options)
        return tmp_path / name

    return save


@pytest.fixture
def seen(tactus, tmp_path):
    """What the model gives for a photo."""

    def run(*arguments):
        tactus("image", *arguments, "-o", tmp_path / "out.npy")
        return np.load(tmp_path / "out.npy")

    return run
