"""Reading Core ML packages. make_packages.py wrote them, with PyTorch's results."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

PACKAGES = Path(__file__).parent / "packages"
MODEL = "Data/com.apple.CoreML/model.mlmodel"
WEIGHTS = "Data/com.apple.CoreML/weights/weight.bin"


def recorded(name, run=0):
    arrays = np.load(PACKAGES / f"{name}.npz")
    return [[arrays[k] for k in arrays if k.startswith(f"{run}_{side}")] for side in ("in", "out")]


@pytest.fixture
def check(run_model):
    def compare(path, name, *options, run=0):
        inputs, expected = recorded(name, run)
        got = run_model(path, inputs, *options)
        assert [(y.shape, y.dtype) for y in got] == [(y.shape, y.dtype) for y in expected]
        # The weights of an f16 package have 11 significant bits, and PyTorch's had 24.
        tolerance = {"rtol": 2e-3} if name.endswith("f16") else {"rtol": 1e-4, "atol": 1e-5}
        for k, (ours, theirs) in enumerate(zip(got, expected)):
            np.testing.assert_allclose(ours, theirs, err_msg=f"output {k}", **tolerance)

    return compare


@pytest.fixture
def tcn(tmp_path):
    return Path(shutil.copytree(PACKAGES / "tcn.mlpackage", tmp_path / "mein Modell ü.MLPACKAGE"))


@pytest.mark.parametrize("name", sorted(path.stem for path in PACKAGES.glob("*.npz")))
def test_package(name, check):
    check(PACKAGES / f"{name}.mlpackage", name)
    if recorded(name, 1)[0]:
        check(PACKAGES / f"{name}.mlpackage", name, run=1)


@pytest.mark.parametrize("name", ["tcn", "lstm", "gru"])
def test_a_package_streams(name, tactus, tmp_path):
    (x,), (y,) = recorded(name)
    soundfile.write(tmp_path / "in.wav", x.ravel(), 48000, subtype="FLOAT")
    model = PACKAGES / f"{name}.mlpackage"
    tactus("audio", model, tmp_path / "in.wav", tmp_path / "out.wav", "--block", 7)
    got = soundfile.read(tmp_path / "out.wav", dtype="float32")[0]
    np.testing.assert_allclose(got, y.ravel(), rtol=1e-4, atol=1e-5)


def test_four_bit_weights_stay_so(tactus):
    plan = json.loads(tactus("inspect", PACKAGES / "four_bits.mlpackage", "--json").stdout)
    assert plan["weight_bytes"] < 3 * 32 * 64  # With their scales, offsets and biases.


def test_a_loop_that_is_nearly_a_gru_stays_a_loop(run_model, tactus, tmp_path):
    """With its tanh changed to sinh, it gives other results: the same, unrolled or not."""
    changed = Path(shutil.copytree(PACKAGES / "gru.mlpackage", tmp_path / "m.mlpackage"))
    (changed / MODEL).write_bytes(
        replacing(b"\x04tanh", b"\x04sinh")((changed / MODEL).read_bytes())
    )
    tactus("convert", changed, tmp_path / "m.onnx")
    inputs, (y,) = recorded("gru")
    [unrolled] = run_model(changed, inputs)
    assert not np.allclose(unrolled, y, atol=1e-3)
    np.testing.assert_allclose(run_model(tmp_path / "m.onnx", inputs)[0], unrolled, 1e-4, 1e-5)


def test_a_gru_loop_with_an_unknown_argument_is_refused(tactus, tmp_path):
    changed = Path(shutil.copytree(PACKAGES / "gru.mlpackage", tmp_path / "m.mlpackage"))
    rename = replacing(b"\x10validate_indices", b"\x10transpose_result")
    (changed / MODEL).write_bytes(rename((changed / MODEL).read_bytes()))
    message = tactus("inspect", changed, "--dim=x0_1=3", status=1).stderr
    assert '"transpose_result" is unknown' in message


@pytest.mark.parametrize("name", ["attention", "decided_by_data", "mobilenet", "scaled"])
def test_sizes_stay_flexible(name, check, tactus, tmp_path):
    """`run` binds the sizes as it loads, and `convert` does not."""
    tactus("convert", PACKAGES / f"{name}.mlpackage", tmp_path / "m.onnx")
    for run in range(2):
        check(tmp_path / "m.onnx", name, run=run)


def test_functions(tactus, run_model):
    model, x = PACKAGES / "functions.mlpackage", np.array([-2, 0.25, 1], "f4")
    np.testing.assert_allclose(run_model(model, [x], "--function=soft")[0], np.tanh(x), rtol=1e-5)
    message = tactus("inspect", model, "--function=loud", status=None).stderr
    assert all(part in message for part in ('no function "loud"', '"soft"', '"hard"'))


def test_the_model_file_opens_too(tcn, check):
    check(tcn / MODEL, "tcn")


def test_a_package_saved_elsewhere(tcn, check):
    text = (tcn / "Manifest.json").read_text()
    (tcn / "Manifest.json").unlink()
    (tcn / "MANIFEST.JSON").write_bytes(("\ufeff" + text.replace("\n", "\r\n")).encode())
    (tcn / "Data").rename(tcn / "data")
    check(tcn, "tcn")


def test_one_message_lists_what_is_unsupported(tactus):
    message = tactus("inspect", PACKAGES / "unsupported.mlpackage", status=1).stderr
    assert 'does not support: "random_normal", "reverse_sequence".' in message


def test_an_endless_loop_meets_the_limit(tactus):
    assert "4 MiB" in tactus("inspect", PACKAGES / "endless.mlpackage", status=1).stderr


def replacing(old, new):
    def change(data):
        assert old in data
        return data.replace(old, new)

    return change


PROGRAM_TAG, NEURAL_NETWORK_TAG = b"\xb2\x1f", b"\xa2\x1f"
DAMAGE = {
    "Manifest.json is not JSON": ("Manifest.json", lambda data: data[:50]),
    "gives no path": ("Manifest.json", replacing(b"rootModel", b"other")),
    "leads outside": ("Manifest.json", replacing(b"com.apple.CoreML/model", b"../../model")),
    "damaged or cut short": (MODEL, lambda data: data[:-100]),
    "not an ML Program": (MODEL, replacing(PROGRAM_TAG, NEURAL_NETWORK_TAG)),
    "outside the model's folder": (MODEL, replacing(b"weights/weight", b"../../../../..")),
    "must begin with @model_path/": (MODEL, replacing(b"@model_path", b"/some/other")),
    "needs a tensor as its weight": (MODEL, replacing(b"\x06weight", b"\x06height")),
    'pad_type "vague"': (MODEL, replacing(b"valid", b"vague")),
    'argument "troops" is unknown': (MODEL, replacing(b"\x06groups", b"\x06troops")),
    'argument "gain" is unknown': (MODEL, replacing(b"\x04name", b"\x04gain")),
    "of type fp64": (MODEL, replacing(b"\x08\x0b\x10\x03", b"\x08\x0c\x10\x03")),
    'the opset is "CoreMLX"': (MODEL, replacing(b"CoreML8", b"CoreMLX")),
    "the file is cut short": (WEIGHTS, lambda data: data[:-8]),
    "no blob begins there": (WEIGHTS, lambda data: bytes(len(data))),
    "type is not the one": (WEIGHTS, replacing(b"\xad\xde\x02", b"\xad\xde\x01")),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_damage(message, tcn, tactus):
    name, change = DAMAGE[message]
    (tcn / name).write_bytes(change((tcn / name).read_bytes()))
    assert message in tactus("inspect", tcn, status=1).stderr


def test_missing_files(tcn, tactus):
    (tcn / WEIGHTS).unlink()
    assert "weight.bin" in tactus("inspect", tcn, status=1).stderr
    (tcn / "Manifest.json").rename(tcn / "coremldata.bin")
    assert "compiled Core ML model" in tactus("inspect", tcn, status=1).stderr
