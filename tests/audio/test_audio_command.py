"""tactus audio: sound files, options, and ONNX models of each kind."""

import json
import os
import pty
import subprocess

import numpy as np
import onnxruntime
import pytest
import soundfile
from amp.captures import error_db, guitarml, layer_array, nam

NOISE = np.random.default_rng(0).uniform(-0.9, 0.9, (3000, 2)).astype(np.float32)
MONO = NOISE[:, 0]


@pytest.fixture
def play(tactus, tmp_path):
    """Returns the output's samples, or the message if `status` is not 0."""

    def run(model, samples, *options, rate=48000, status=0):
        source, result = tmp_path / "in.wav", tmp_path / "out.wav"
        soundfile.write(source, samples, rate, "FLOAT")
        result.unlink(missing_ok=True)
        run.messages = tactus("audio", model, source, result, *options, status=status).stderr
        if status:
            assert not result.exists()
            return run.messages
        got, got_rate = soundfile.read(result, dtype="float32")
        assert (got.shape, got_rate) == (samples.shape, rate)
        return got

    return run


def test_channels_are_apart(play, fir):
    got = play(fir(0, 1), NOISE, "--block=random")
    np.testing.assert_array_equal(got, np.vstack([[0, 0], NOISE[:-1]]))
    assert "real time" in play.messages
    assert "deadline" in play.messages


@pytest.mark.parametrize("frames", [0, 1, 5])
def test_short_file(play, fir, frames):
    np.testing.assert_array_equal(play(fir(1), MONO[:frames]), MONO[:frames])
    play(fir(1), MONO[:frames], rate=44100)


@pytest.mark.parametrize(
    ("source", "subtype", "result", "kept"),
    [
        ("a.wav", "PCM_16", "b.wav", "PCM_16"),
        ("a.wav", "PCM_24", "b.FLAC", "PCM_24"),
        ("a.wav", "PCM_U8", "b.flac", "PCM_S8"),
        ("a.wav", "DOUBLE", "b.aif", "DOUBLE"),
        ("a.wav", "FLOAT", "b.flac", "PCM_24"),
        ("a.wav", "ULAW", "b.au", "ULAW"),
        ("a.flac", "PCM_16", "no ending", "PCM_16"),
        ("a.aiff", "PCM_32", "b.wav", "PCM_32"),
    ],
)
def test_sample_format_is_kept(tactus, fir, tmp_path, source, subtype, result, kept):
    soundfile.write(tmp_path / source, NOISE, 48000, subtype)
    tactus("audio", fir(1), tmp_path / source, tmp_path / result)
    assert soundfile.info(tmp_path / result).subtype == kept
    got, want = (soundfile.read(tmp_path / name)[0] for name in (result, source))
    np.testing.assert_allclose(got, want, rtol=0, atol=2**-24)


def test_compressed_input_becomes_floats(tactus, fir, tmp_path):
    soundfile.write(tmp_path / "a.ogg", NOISE, 48000)
    tactus("audio", fir(1), tmp_path / "a.ogg", tmp_path / "b.wav")
    info = soundfile.info(tmp_path / "b.wav")
    assert (info.subtype, info.frames) == ("FLOAT", len(NOISE))


@pytest.mark.parametrize("rate", [16000, 44100, 96000])
def test_other_rates_stay_aligned(play, fir, rate):
    def burst(seconds):
        return np.sin(9000 * seconds) * np.exp(-((seconds * 100 - 5) ** 2))

    seconds = np.arange(rate // 10) / rate
    got = play(fir(0, 0, 0, 1), burst(seconds), "--block=random", rate=rate)
    assert error_db(got, burst(seconds - 3 / 48000)) < -80
    got = play(fir(0, 0, 0, 1), burst(seconds), f"--model-rate={rate}", rate=rate)
    assert error_db(got, burst(seconds - 3 / rate)) < -120


def test_normalizing_and_dc_blocking_are_options(play, fir):
    model = fir(1, bias=0.25, metadata={"loudness": -38})
    np.testing.assert_allclose(play(model, MONO), MONO + 0.25, atol=1e-7)
    np.testing.assert_allclose(play(model, MONO, "--normalize"), 10 * (MONO + 0.25), atol=1e-5)
    step = play(model, np.ones(9600), "--dc-block")
    np.testing.assert_allclose(step, np.exp(-2 * np.pi * 5 * np.arange(9600) / 48000), atol=1e-5)


def test_nan_becomes_silence(play, fir):
    assert play(fir(1, 1), np.array([1, np.nan, 2, np.inf, 0])).tolist() == [1, 1, 2, 2, 0]
    assert "NaN" in play.messages


def offline(path, x):
    return onnxruntime.InferenceSession(path).run(None, {"x": x[None, None]})[0].ravel()


FILTER = "<float[1, 1, 3] w = {0.5, -1, 0.25}, float[1] b = {0.3}>"
WHOLE_SIGNALS = {
    "looks ahead": "h = Conv<pads = [40, 40], dilations = [40]>(x, w, b)\n"
    "t = Tanh(h)\n y = Conv<pads = [0, 2]>(t, w, b)",
    "changes rate inside": "h = Conv<strides = [3]>(x, w, b)\n"
    "u = ConvTranspose<strides = [3]>(h, w)\n y = Add(u, x)",
}


@pytest.mark.parametrize("block", [1, 100, "random"])
@pytest.mark.parametrize("name", WHOLE_SIGNALS)
def test_onnx_for_whole_signals(play, graph, name, block):
    model = graph(f"(float[1, 1, n] x) => (float[1, 1, m] y) {FILTER} {{ {WHOLE_SIGNALS[name]} }}")
    assert error_db(play(model, MONO, f"--block={block}"), offline(model, MONO)) < -100


@pytest.mark.parametrize("frames", [1000, 1001, 1002])
def test_file_that_ends_inside_a_hop(play, graph, frames):
    body = (
        "h = Conv<strides = [3], pads = [1, 1]>(x, w, b)\n y = ConvTranspose<strides = [3]>(h, w)"
    )
    model = graph(f"(float[1, 1, n] x) => (float[1, 1, m] y) {FILTER} {{ {body} }}")
    want = offline(model, MONO[:frames])[:frames]
    assert error_db(play(model, MONO[:frames], "--block=random"), want) < -100


@pytest.mark.parametrize("length", ["n", 50])
@pytest.mark.parametrize("ahead", [0, 7])
def test_frames_that_a_model_loses_are_history(play, graph, length, ahead):
    body = f"=> (float[1, 1, m] y) {FILTER} {{ y = Conv<dilations = [9]>(x, w, b) }}"
    want = offline(graph(f"(float[1, 1, n] x) {body}"), np.pad(MONO, (18 - ahead, ahead)))
    model = graph(f"(float[1, 1, {length}] x) {body}")
    assert error_db(play(model, MONO, "--block=random", f"--look-ahead={ahead}"), want) < -100
    model = graph(f"(float[1, 1, {length}] x) {body}", look_ahead=7)
    assert error_db(play(model, MONO, *([] if ahead else ["--look-ahead=0"])), want) < -100
    assert "only 18 fewer" in play(model, MONO, "--look-ahead=19", status=1)


def test_look_ahead_hears_silence_before_the_padding(play, graph):
    body = "h = Conv<dilations = [9]>(x, w, b)\n y = Conv<pads = [1, 1]>(h, w, b)"
    model = graph(f"(float[1, 1, n] x) => (float[1, 1, m] y) {FILTER} {{ {body} }}")
    want = offline(model, np.pad(MONO, (11, 7)))
    assert error_db(play(model, MONO, "--look-ahead=7"), want) < -100


AXIS = "<int64 axis = {2}, int64[3] rows = {1, -1, 8}, int64[3] flat = {1, 1, -1}>"
CUT_FILTERS = {
    "causal": f"{FILTER} {{ y = Conv<pads = [2, 0]>(x, w, b) }}",
    "centred": f"{FILTER} {{ y = Conv<pads = [9, 9], dilations = [9]>(x, w, b) }}",
    "centred on all": "{ y = AveragePool<kernel_shape = [801], pads = [400, 400]>(x) }",
    "long echo": f"{FILTER} {{ y = Conv<pads = [1200, 0], dilations = [600]>(x, w) }}",
    "echo by padding": """<int64[6] pads = {0, 0, 600, 0, 0, -600}> {
        late = Pad(x, pads)  y = Add(x, late) }""",
    "echo by slicing": """<int64[3] size = {1, 1, 600}, int64[1] a = {0}, int64[1] b = {512},
        int64[1] axis = {2}> { zeros = ConstantOfShape(size)  both = Concat<axis = 2>(zeros, x)
        late = Slice(both, a, b, axis)  y = Add(x, late) }""",
    "partly padded": f"{FILTER} {{ h = Conv<pads = [2, 0]>(x, w, b)\n y = Conv(h, w, b) }}",
    "endless": f"{AXIS} {{ y = CumSum(x, axis) }}",
    "gate": """<float least = {0.02}> { a = Abs(x)
        e = AveragePool<kernel_shape = [64], pads = [63, 0], count_include_pad = 1>(a)
        open = Greater(e, least)  gain = Cast<to = 1>(open)  y = Mul(x, gain) }""",
    "limiter": """<float least = {0.9}> { a = Abs(x)
        e = MaxPool<kernel_shape = [64], pads = [63, 0]>(a)
        peak = Max(e, least)  y = Div(x, peak) }""",
}


def test_filter_that_a_knob_hides_is_refused(play, graph):
    body = "h = Conv<pads = [2, 0]>(x, w, b)\n wet = Mul(h, mix)\n y = Add(x, wet)"
    text = f"(float[1, 1, 512] x, float[1] mix) => (float[1, 1, m] y) {FILTER} {{ {body} }}"
    assert "symbolic time axis" in play(graph(text, **{"knob.mix": 0}), MONO, status=1)


@pytest.mark.parametrize("frames", [1, 2, 64])
def test_filter_fixed_as_nnef_is_refused(play, graph, tactus, tmp_path, frames):
    model = graph(f"(float[1, 1, time] x) => (float[1, 1, m] y) {CUT_FILTERS['causal']}", prewarm=3)
    tactus("convert", model, tmp_path / "fir.tgz", f"--dim=time={frames}")
    assert "as ONNX" in play(tmp_path / "fir.tgz", MONO, status=1)


@pytest.mark.parametrize("name", CUT_FILTERS)
def test_filter_of_fixed_length_is_refused(play, graph, name):
    model = graph(f"(float[1, 1, 512] x) => (float[1, 1, m] y) {CUT_FILTERS[name]}")
    assert "symbolic time axis" in play(model, MONO, status=1)
    want = offline(model, MONO[:512])
    if len(want) == 512:
        assert error_db(play(model, MONO, "--hop=512")[:512], want) < -100


FRAME_BY_FRAME = {
    "whole frame": "{ y = Softmax(x) }",
    "normalised": "{ e = Exp(x)\n peak = ReduceMax(e)\n y = Div(x, peak) }",
    "padded features": f"""<int64[2] size = {{120, 120}}, {FILTER[1:]} {{
        zeros = ConstantOfShape(size)  m = Cos(zeros)  features = MatMul(x, m)
        y = Conv<pads = [1, 1]>(features, w) }}""",
    "small frames": f"{AXIS} {{ r = Reshape(x, rows)\n s = Softmax(r)\n y = Reshape(s, flat) }}",
}


@pytest.mark.parametrize("name", FRAME_BY_FRAME)
def test_model_of_frames_plays_frame_by_frame(play, graph, name):
    model = graph(f"(float[1, 1, 120] x) => (float[1, 1, m] y) {FRAME_BY_FRAME[name]}")
    want = np.concatenate([offline(model, frame) for frame in MONO.reshape(-1, 120)])
    assert error_db(play(model, MONO, "--block=random"), want) < -100


def test_only_a_model_that_asks_is_prewarmed(play, graph):
    text = """(float[n] x) => (float[n] y) <float one = {1}, int64 axis = {0}> {
        more = Add(x, one)
        y = CumSum(more, axis) }"""
    silence = np.zeros(3)
    assert play(graph(text), silence).tolist() == [1, 2, 3]
    model = graph(text, prewarm=1000)
    assert play(model, silence).tolist() == [1001, 1002, 1003]
    assert play(model, silence, "--prewarm=5").tolist() == [6, 7, 8]
    assert play(model, silence, "--prewarm=0").tolist() == [1, 2, 3]


@pytest.mark.parametrize("rate", [44100, 96000])
@pytest.mark.parametrize("family", ["nam", "guitarml"])
def test_converted_capture_sounds_the_same(play, tactus, tmp_path, family, rate):
    source, converted = tmp_path / "amp.json", tmp_path / "amp.onnx"
    wavenet = nam("WaveNet", {"layers": [layer_array()]}, np.zeros((1, 1)))
    capture = wavenet if family == "nam" else guitarml("LSTM", np.zeros((2, 1)))
    source.write_text(json.dumps(capture[0]))
    tactus("convert", source, converted)
    assert error_db(play(converted, MONO, rate=rate), play(source, MONO, rate=rate)) < -100


def test_real_captures_start_without_a_click(play, shared):
    models = sorted((shared / "data" / "amps").glob("*/model.json"))
    assert len(models) >= 6
    for model in models:
        assert np.ptp(play(model, np.zeros(20000), "--model-rate=48000")) < 1e-4, model


def test_real_network_with_running_norms_starts_cold(play, shared):
    case = shared / "data" / "networks" / "convtasnet"
    x, want = (np.load(case / side / "0.npy").ravel() for side in ("in", "out"))
    assert error_db(play(case / "legacy.onnx", x), want) < -80


@pytest.mark.parametrize("length", ["n", 64])
def test_explicit_state(play, graph, length):
    model = graph(f"""(float[1, 1] "last:0", float[1, {length}] x)
        => (float[1, 1] next, float[1, m] y)
        <int64[1] first = {{0}}, int64[1] last = {{-1}}, int64[1] end = {{99999999}}> {{
        both = Concat<axis = 1>("last:0", x)
        next = Slice(both, last, end, last)
        y = Slice(both, first, last, last) }}""")
    assert "--state OUT:IN" in play(model, MONO, status=1)
    got = play(model, MONO, "--state=next:last:0", "--block=random")
    np.testing.assert_array_equal(got, np.r_[0, MONO[:-1]])


def test_overlapping_results_are_added(play, graph):
    model = graph("(float[1, 64] x) => (float[1, 64] y) { y = Neg(x) }")
    np.testing.assert_allclose(play(model, MONO, "--hop=16"), -4 * MONO, atol=1e-6)


def test_other_inputs_and_axes(play, graph):
    model = graph("""(float16[time, batch] x, float[2] mix, int64 times) => (float[time, batch] y) {
        wide = Cast<to = 1>(x)
        sum = ReduceSum(mix)
        scale = Cast<to = 1>(times)
        gain = Mul(sum, scale)
        y = Mul(wide, gain) }""")
    options = ["--set=mix=0.5,0.25", "--set=times=-4"]
    assert "--time-axis" in play(model, MONO, *options, status=1)
    got = play(model, MONO, *options, "--time-axis=0")
    np.testing.assert_array_equal(got, -3 * MONO.astype(np.float16).astype(np.float32))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(float[1, 9, n] x) => (float[1, 9, n] y) { y = Neg(x) }", "takes 9 channels"),
        ("(float[n] x) => (float[n] y) { m = ReduceMean(x)\n y = Sub(x, m) }", "cannot stream"),
        (
            "(float[1, 1, n] x) => (float[1, 1, m] y) "
            "{ y = MaxPool<kernel_shape = [2], strides = [2]>(x) }",
            "rate at which it enters",
        ),
    ],
)
def test_model_that_is_no_effect(play, graph, text, message):
    assert message in play(graph(text), MONO, status=1)


@pytest.mark.parametrize(
    ("option", "status", "message"),
    [
        ("--block=0", 2, "--block needs"),
        ("--set=drive=1", 2, "no knob 'drive'. Its knobs: none."),
        ("--set=size=1", 2, "no knob 'size'"),
        ("--state=a:b", 2, "outputs: output"),
        ("--normalize", 1, "how loud"),
    ],
)
def test_bad_option(play, fir, option, status, message):
    assert message in play(fir(1), MONO, option, status=status)


def test_progress_shows_only_on_a_terminal(tactus_path, play, fir, tmp_path):
    play(fir(1), MONO)
    assert "\r" not in play.messages
    screen, terminal = pty.openpty()
    command = [tactus_path, "audio", fir(1), tmp_path / "in.wav", tmp_path / "out.wav"]
    subprocess.run(command, stderr=terminal, check=True)
    assert os.read(screen, 4096).startswith(b"100%\r")
    os.close(screen)
    os.close(terminal)


def test_memory_does_not_grow_with_the_file(tactus_path, fir, tmp_path):
    def peak_kibibytes(seconds):
        """Pipes the sound in, and reads the peak while the command still waits for more."""
        command = [tactus_path, "audio", fir(0.5, 0.5), "-", os.devnull]
        # AddressSanitizer's own stores of freed blocks and stack frames fill up with time.
        lean = "exitcode=99:quarantine_size_mb=0:detect_stack_use_after_return=0"
        environment = {**os.environ, "ASAN_OPTIONS": lean}
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as process:
            process.stdin.write(b".snd" + np.array([24, -1, 3, 48000, 1], ">i4").tobytes())
            for _ in range(seconds):
                process.stdin.write(bytes(96000))
            with open(f"/proc/{process.pid}/status") as status:
                peak = next(int(line.split()[1]) for line in status if "VmHWM" in line)
        assert process.returncode == 0
        return peak

    assert peak_kibibytes(300) < peak_kibibytes(3) + 1024


def test_real_tcn_is_causal_and_aligned(play, shared):
    model = shared / "data" / "models" / "nafx_tcn" / "model.onnx"
    session = onnxruntime.InferenceSession(model)
    want = session.run(None, {"input": np.pad(MONO, (13332, 0))[None, None]})[0].ravel()
    assert error_db(play(model, MONO, "--block=random", rate=44100), want) < -80
    assert "latency of 0 frames" in play.messages
