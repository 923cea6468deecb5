"""What differs between systems: names beyond ASCII, binary pipes, and replacing a file."""

import io
import json
import subprocess
import tarfile

import cli_models
import numpy as np
import onnx
import pytest
import soundfile
from PIL import Image

# No one code page has all of these, and the guitar takes two units of UTF-16.
NAME = "Übung ж 音 🎸"
# In text mode, Windows would change the first two bytes and stop at the third.
AWKWARD = np.frombuffer(b"\n\r\x1a\n\r\n\x1a\x00" * 4000, "<i2")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / NAME).mkdir()
    return tmp_path / NAME


@pytest.fixture
def wire(folder):
    path = folder / f"{NAME}.nam"
    config = {"config": {"receptive_field": 1}, "weights": [1]}
    path.write_text(json.dumps({"version": "0.5.0", "architecture": "Linear"} | config))
    return path


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_run_replaces_its_outputs(tactus, folder):
    model = cli_models.unary(folder / f"{NAME}.onnx", [2], op="Neg", name=NAME)
    out = folder / NAME / "new"
    for values in ([1, 2], [3, 4]):
        given = cli_models.array(folder / f"{NAME}.npy", np.float32(values))
        tactus("run", model, f"{NAME}={given}", "-o", out)
        np.testing.assert_array_equal(-np.load(out / "0.npy"), values)
    assert names_in(out) == ["0.npy"]


def test_weights_beside_the_model(run_model, folder):
    path = cli_models.convolutions(folder / "model.onnx")
    x = np.ones((1, 4, 5), np.float32)
    expected = run_model(path, [x])
    onnx.save(onnx.load(path), path, save_as_external_data=True, location=NAME, size_threshold=0)
    np.testing.assert_array_equal(run_model(path, [x]), expected)


@pytest.mark.parametrize("form", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_a_folder_in_an_archive(tactus, run_model, folder, form):
    model = cli_models.unary(folder / "model.onnx", [2], op="Neg")
    tactus("convert", model, folder / f"{NAME}.nnef")
    with tarfile.open(folder / "model.tgz", "w:gz", format=form) as archive:
        archive.add(folder / f"{NAME}.nnef", NAME)
    np.testing.assert_array_equal(run_model(folder / "model.tgz", [np.float32([1, 2])]), [[-1, -2]])


def test_names_in_reports_and_messages(tactus, folder):
    model = cli_models.unary(folder / "model.onnx", [2], name=NAME)
    assert NAME in tactus("inspect", model).stdout
    assert NAME in tactus("inspect", model, "--json").stdout
    message = tactus("inspect", folder / "absent.onnx", status=1).stderr
    assert message.startswith("tactus: ") and NAME in message


def test_sound_files(tactus, wire, folder):
    source, result = folder / f"{NAME}.wav", folder / f"{NAME}.flac"
    soundfile.write(source, AWKWARD, 48000)
    result.write_text("an older take")
    assert "replace the input" in tactus("audio", wire, source, source, status=1).stderr
    tactus("audio", wire, source, result, "--gain=40", status=1)
    assert result.read_text() == "an older take"
    tactus("audio", wire, source, result)
    np.testing.assert_array_equal(soundfile.read(result, dtype="int16")[0], AWKWARD)
    assert names_in(folder) == [result.name, wire.name, source.name]


def test_pipes_are_binary(tactus_path, wire):
    sound = io.BytesIO()
    soundfile.write(sound, AWKWARD, 48000, format="AU")
    command = [tactus_path, "audio", wire, "-", "-"]
    piped = subprocess.check_output(command, input=sound.getvalue())
    np.testing.assert_array_equal(soundfile.read(io.BytesIO(piped), dtype="int16")[0], AWKWARD)


@pytest.mark.parametrize("ending", ["png", "jpg", "webp", "tiff"])
def test_photos(tactus, folder, ending):
    model = cli_models.unary(folder / "model.onnx", [1, 3, 8, 8])
    source, result = folder / f"{NAME}.{ending}", folder / f"{NAME} 2.png"
    Image.new("RGB", (8, 8), (10, 26, 13)).save(source)
    tactus("image", model, source, "-o", result)
    np.testing.assert_allclose(Image.open(result), Image.open(source), atol=1)
