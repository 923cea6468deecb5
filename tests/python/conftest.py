import numpy as np
import onnx
import onnx.parser
import pytest


@pytest.fixture
def write(tmp_path):
    """write(text, **metadata) saves a model given in ONNX's text form, and returns its path."""

    def save(text, name="model.onnx", **metadata):
        model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 20]> {text}')
        onnx.helper.set_model_props(model, {f"tactus.{k}": v for k, v in metadata.items()})
        onnx.save(model, tmp_path / name)
        return tmp_path / name

    return save


@pytest.fixture
def noise():
    random = np.random.default_rng(0)
    return lambda *shape: random.uniform(-1, 1, shape).astype(np.float32)
