"""Networks as PyTorch exports them are right offline, pass `check`, and play."""

import numpy as np
import onnx
import pytest
import soundfile

BOTH = """biquads crepe dac ddsp demucs encodec gcn hifigan lru micro_tcn rave rave_random s4d_fir
    sidechain stereo_gcn stft_gru transformer vocoder"""
LEGACY = BOTH + " convtasnet interp_size_nearest preemphasis_assign replicate_pad zero_stuff"
DYNAMO = BOTH + " stft_fold unfold"
EXPORTS = [(name, "legacy") for name in LEGACY.split()] + [(n, "dynamo") for n in DYNAMO.split()]

# The phase of ddsp is an unwrapped f32, so the way that it is summed shows.
LIMITS_DB = {"ddsp": -55}


def error_db(got, wanted):
    assert got.shape == wanted.shape
    return 10 * np.log10(np.mean((got - wanted) ** 2) / np.var(wanted) + 1e-30)


def knob_options(model, inputs):
    names = [port.name for port in onnx.load(model).graph.input]
    return [f"--set={name}={path}" for name, path in zip(names[1:], inputs[1:])]


@pytest.mark.parametrize(("name", "exporter"), EXPORTS)
def test_network(tactus, shared, tmp_path, name, exporter):
    case = shared / "data/networks" / name
    model, inputs = case / f"{exporter}.onnx", sorted((case / "in").glob("*.npy"))
    limit = LIMITS_DB.get(name, -80)

    tactus("run", model, *inputs, "-o", tmp_path)
    offline = np.load(tmp_path / "0.npy")
    # What draws random numbers has no stored output, but draws the same ones in a stream.
    wanted = offline if name == "rave_random" else np.load(case / "out/0.npy")
    assert error_db(offline, wanted) < limit

    tactus("check", model, *inputs, "--block", 37)

    source = inputs[0]
    if name != "vocoder":
        source = tmp_path / "in.wav"
        soundfile.write(source, np.load(inputs[0])[0].T, 48000, "FLOAT")
    result = tmp_path / ("out.npy" if name == "crepe" else "out.wav")
    tactus("audio", model, source, result, *knob_options(model, inputs))
    if name == "crepe":
        played = np.load(result)
    else:
        # An unpadded network also plays the first frames, which have no offline result.
        played = soundfile.read(result, dtype="float32", always_2d=True)[0].T[None]
        played = played[..., -wanted.shape[-1] :]
    assert error_db(played, wanted) < limit
