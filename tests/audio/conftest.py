"""Small models for tactus audio."""

import json

import onnx
import pytest


@pytest.fixture
def fir(tmp_path):
    """Writes a capture with these taps."""

    def write(*taps, bias=0, **top):
        config = {"receptive_field": len(taps), "bias": True}
        model = {"version": "0.5.4", "architecture": "Linear", "config": config}
        path = tmp_path / "fir.nam"
        path.write_text(json.dumps(model | {"weights": [*taps, bias]} | top))
        return path

    return write


@pytest.fixture
def graph(tmp_path):
    """Writes an ONNX model from its text."""

    def write(text, **stated):
        path = tmp_path / "model.onnx"
        model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> g {text}')
        onnx.helper.set_model_props(model, {f"tactus.{k}": str(v) for k, v in stated.items()})
        onnx.save(model, path)
        return path

    return write
