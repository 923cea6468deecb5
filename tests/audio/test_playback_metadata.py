"""What a model states about playback, in the files that tactus reads and writes."""

import json

import numpy as np
import onnx
import pytest
from amp.captures import guitarml, layer_array, nam

STATED = {
    "tactus.sample_rate": 22050.5,
    "tactus.time_axis": 1,
    "tactus.prewarm": 300,
    "tactus.settles": True,
    "tactus.look_ahead": 2,
    "tactus.loudness_db": -20.1,
    "tactus.input_level_dbu": 12,
    "tactus.output_level_dbu": 0,
    "tactus.knob.drive": {"initial": 2, "least": 0.5, "greatest": 8},
}
TEXTS = {key: json.dumps(value) for key, value in STATED.items()} | {"tactus.time_input": "x"}


def metadata_of(path):
    return {
        entry.key: entry.value if entry.key == "tactus.time_input" else json.loads(entry.value)
        for entry in onnx.load(path).metadata_props
    }


@pytest.fixture
def export(tmp_path):
    def write(*entries):
        model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
            g (float drive, float[1, time] x) => (float[1, time] y) { y = Mul(x, drive) }""")
        for key, value in entries:
            model.metadata_props.add(key=key, value=value)
        onnx.save(model, tmp_path / "export.onnx")
        return tmp_path / "export.onnx"

    return write


@pytest.mark.parametrize("between", ["a.onnx", "a.nnef", "a.tgz"])
def test_every_key_survives_conversion(tactus, export, tmp_path, between):
    source = export(*TEXTS.items(), ("another.tool", "{"))
    tactus("convert", source, tmp_path / between, "--dim=time=1")
    tactus("convert", tmp_path / between, tmp_path / "b.onnx")
    assert metadata_of(tmp_path / "b.onnx") == STATED | {"tactus.time_input": "x"}


def test_captures_keep_theirs(tactus, tmp_path):
    source, result = tmp_path / "amp.json", tmp_path / "amp.onnx"
    config = {"layers": [layer_array()]}
    capture = nam("WaveNet", config, np.zeros((1, 1)))[0]
    source.write_text(json.dumps(capture | {"sample_rate": 96000, "metadata": {"loudness": -9}}))
    tactus("convert", source, result)
    got = metadata_of(result)
    assert (got["tactus.sample_rate"], got["tactus.loudness_db"]) == (96000, -9)
    assert got["tactus.prewarm"] > 1

    source.write_text(json.dumps(guitarml("LSTM", np.zeros((2, 1)))[0]))
    tactus("convert", source, result)
    got = metadata_of(result)
    assert got["tactus.settles"]
    assert got["tactus.knob.knob1"] == {"initial": 0.5, "least": 0, "greatest": 1}


def test_time_of_fixed_length_is_not_streamed(tactus, tmp_path):
    source, result = tmp_path / "amp.json", tmp_path / "amp.nnef"
    source.write_text(json.dumps(nam("WaveNet", {"layers": [layer_array()]}, np.zeros((1, 1)))[0]))
    tactus("convert", source, result, "--dim=time=32")
    assert tactus("check", result).stdout.startswith("ok")


def test_bound_knob_is_left_out(tactus, export, tmp_path):
    tactus("convert", export(*TEXTS.items()), tmp_path / "b.onnx", "--bind=drive=3.5")
    assert "tactus.knob.drive" not in metadata_of(tmp_path / "b.onnx")


@pytest.mark.parametrize(
    ("key", "value", "why"),
    [
        ("sample_rate", "48 kHz", "must be a number"),
        ("sample_rate", "44,1", "must be a number"),
        ("sample_rate", "NaN", "must be a number"),
        ("sample_rate", "", "must be a number"),
        ("sample_rate", "-1", "must be from"),
        ("samplerate", "48000", "unknown"),
        ("time_axis", "1", "axis"),
        ("time_input", "x", "tactus.time_axis"),
        ("prewarm", "0.5", "whole number"),
        ("prewarm", "-1", "must be from"),
        ("look_ahead", "1e30", "whole number"),
        ("settles", "yes", "true or false"),
        ("knob.tone", "1", "no input named"),
        ("knob.drive", "[0, 1]", "initial"),
        ("knob.drive", '{"initial": 1, "min": 0}', "least"),
        ("knob.drive", '{"initial": 2, "greatest": 1}', "initial value is 2"),
    ],
)
def test_malformed_value_is_named(tactus, export, key, value, why):
    message = tactus("inspect", export((f"tactus.{key}", value)), status=1).stderr
    assert f'"tactus.{key}"' in message
    assert why in message


def test_repeated_key_is_refused(tactus, export):
    source = export(("tactus.prewarm", "1"), ("tactus.prewarm", "2"))
    assert "given before" in tactus("inspect", source, status=1).stderr
