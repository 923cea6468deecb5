"""Networks as PyTorch exports them are right offline, pass `check`, and play."""

import numpy as np
import onnx
import onnxruntime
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


# Each has the length `n` of its input `x`, and the `frames` from 0 up to that.
SPELLINGS = {
    "fold": """
        columns = Conv<strides = [2], pads = [1, 1]>(x, four_taps)
        size = Shape<start = 2>(x)
        y = Col2Im<strides = [2], pads = [1, 1]>(columns, size, block)""",
    "a third": """y = Resize<mode = "linear">(x, , third_of_time)""",
    "a third in floats": """
        real = Cast<to = 1>(n)  scaled = Mul(real, third)  count = Cast<to = 7>(scaled)
        steps = Range(zero, count, one)  places = Mul(steps, three)
        y = Gather<axis = 2>(x, places)""",
    "a quotient of lengths": """
        slow = MaxPool<kernel_shape = [3], strides = [3]>(x)  few = Div(n, three)
        above = Cast<to = 1>(few)  below = Cast<to = 1>(n)  scale = Div(above, below)
        real = Cast<to = 1>(frames)  scaled = Mul(real, scale)  places = Cast<to = 7>(scaled)
        y = Gather<axis = 2>(slow, places)""",
    "floor division": """
        sign = Sign(frames)  positive = Equal(sign, one)  other = Not(positive)
        rest = Mod(frames, three)  inexact = Cast<to = 9>(rest)  lowers = And(other, inexact)
        lowered = Cast<to = 7>(lowers)  quotient = Div(frames, three)
        steps = Sub(quotient, lowered)  places = Mul(steps, three)
        y = Gather<axis = 2>(x, places)""",
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_what_exporters_write(tactus, tmp_path, name):
    model = onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["" : 20]>
        g (float[1, 1, time] x) => (float[1, 1, ?] y)
        <int64 zero = {{0}}, int64 one = {{1}}, int64 two = {{2}}, int64 three = {{3}},
         int64[1] block = {{4}}, float third = {{0.33333334}},
         float[3] third_of_time = {{1, 1, 0.33333334}},
         float[4, 1, 4] four_taps = {{1, 2, 3, 4, -5, 6, 7, 8, 9, -1, 2, 3, 4, 5, -6, 7}}>
        {{ shape = Shape(x)  n = Gather(shape, two)  frames = Range(zero, n, one)
           {SPELLINGS[name]} }}""")
    onnx.save(model, tmp_path / "m.onnx")
    x = np.random.default_rng(0).normal(size=(1, 1, 300)).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    np.save(tmp_path / "0.npy", session.run(None, {"x": x})[0])
    line = tmp_path / "m.onnx", tmp_path / "x.npy", "--block", 37, "--expect", tmp_path
    assert "in 1 call" not in tactus("check", *line).stdout
