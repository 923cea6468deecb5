"""The published models of the outside data, and examples/wake_word."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image
from tflite_files import Graph, codes, run_calls, scaled

MODELS = [
    "basic_pitch",
    "dtln_1",
    "dtln_2_dynamic",
    "face_short_range",
    "face_sparse",
    "keywords_int8",
    "micro_speech_int8",
    "mnist_lstm",
    "okay_nabu_int8",
    "resnet_int8",
    "wake_words_int8",
]


@pytest.mark.parametrize("name", MODELS)
def test_published_model(name, shared, programs, tmp_path):
    case = shared / "data" / "tflite" / name
    limits = json.loads((case / "case.json").read_text())
    inputs, outputs = ([np.load(p) for p in sorted((case / k).iterdir())] for k in ("in", "out"))
    (results,) = run_calls(programs, case / "model.tflite", [inputs], tmp_path)
    for got, want in zip(results, outputs, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        np.testing.assert_allclose(got.astype(float), want, limits["rtol"], limits["atol"])


def test_the_wake_word_rises_and_falls_over_96_calls(shared, programs, tmp_path):
    case = shared / "data" / "tflite" / "okay_nabu_int8"
    calls = [[x] for x in np.load(case / "calls" / "in.npy")]
    got = np.array(run_calls(programs, case / "model.tflite", calls, tmp_path))[:, 0]
    np.testing.assert_allclose(got.astype(float), np.load(case / "calls" / "out.npy"), 0, 20)


def heard(programs, model, sound):
    words = [programs / "wake_word", model, sound]
    lines = subprocess.run(words, capture_output=True, text=True, check=True).stdout.splitlines()
    return [float(line.split()[-2]) for line in lines]


def test_the_example_hears_the_wake_word_among_others(shared, programs):
    """The sample is espeak-ng's "Good morning. Okay Nabu. Turn on the light."."""
    sample = Path(__file__).parents[2] / "examples" / "wake_word" / "sample.flac"
    model = shared / "data" / "tflite" / "okay_nabu_int8" / "model.tflite"
    (seconds,) = heard(programs, model, sample)
    assert 2.5 < seconds < 3.6


def test_the_example_with_a_model_that_hears_one_band(programs, tmp_path):
    g = Graph()
    features = g.input(codes(1, 3, 40), scaled(1, -128))
    band = g.op("SLICE", features, [0, 2, 12], [1, 1, 1], out=g.tensor(np.int8, q=scaled(1, -128)))
    band = g.op("RESHAPE", band, [1, 1], out=g.tensor(np.int8, q=scaled(1, -128)))
    g.give("QUANTIZE", band, out=g.tensor(np.uint8, q=scaled(0.25)))
    seconds = np.arange(8000) / 16000
    tones = [0.3 * np.sin(2 * np.pi * hertz * seconds) for hertz in (4000, 0, 1075, 0, 300)]
    soundfile.write(
        tmp_path / "tones.wav", np.concatenate(tones) * np.tile(np.hanning(8000), 5), 16000
    )
    (start,) = heard(programs, g.save(tmp_path), tmp_path / "tones.wav")
    assert 1 < start < 1.4


def test_a_photo_through_a_model_on_codes(tactus, tmp_path):
    g, q = Graph(), scaled(1 / 255, -128)
    photo = g.input(codes(1, 4, 4, 3), q)
    g.give("MEAN", photo, [1, 2], out=g.tensor(np.int8, q=q), kind="Reducer")
    Image.new("RGB", (8, 8), (64, 192, 0)).save(tmp_path / "green.png")
    lines = tactus("image", g.save(tmp_path), tmp_path / "green.png").stdout.splitlines()
    assert [list(map(float, line.split())) for line in lines] == [[1, 0.75], [0, 0.25], [2, 0]]
