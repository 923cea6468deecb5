"""tactus audio: channels, sidechains, outputs that are not sound, arrays and impulse responses."""

import csv
import re

import numpy as np
import onnxruntime
import pytest
import soundfile
from amp.captures import error_db

NOISE = np.random.default_rng(1).uniform(-0.3, 0.3, (3000, 4)).astype(np.float32)
MONO, STEREO = NOISE[:, :1], NOISE[:, :2]


@pytest.fixture
def wav(tmp_path):
    def write(name, samples, rate=48000):
        soundfile.write(tmp_path / name, samples, rate, "FLOAT")
        return tmp_path / name

    return write


@pytest.fixture
def play(tactus, wav, tmp_path):
    """Returns what the files `outs` hold, or the message if `status` is not 0."""

    def read(path):
        if path.suffix == ".csv":
            return list(csv.reader(path.read_text().splitlines()))
        if path.suffix == ".npy":
            return np.load(path)
        samples, run.rate = soundfile.read(path, dtype="float32", always_2d=True)
        return samples

    def run(model, source, *options, outs="out.wav", rate=48000, status=0):
        if isinstance(source, np.ndarray):
            source = wav("in.wav", source, rate)
        names = [word.rpartition("=") for word in outs.split()]
        words = [f"{name}{sign}{tmp_path / file}" for name, sign, file in names]
        for _, _, file in names:
            (tmp_path / file).unlink(missing_ok=True)
        run.messages = tactus("audio", model, source, *words, *options, status=status).stderr
        if status:
            assert not any((tmp_path / file).exists() for _, _, file in names)
            return run.messages
        results = [read(tmp_path / file) for _, _, file in names]
        return results if len(results) > 1 else results[0]

    return run


def offline(model, **inputs):
    return onnxruntime.InferenceSession(model).run(None, inputs)


CROSS = "<float[2, 2, 2] w = {1, 2, 3, 4, -5, 6, 7, -8}> { y = Conv<pads = [0, 1]>(x, w) }"


@pytest.mark.parametrize("block", [1, "random"])
def test_stereo_model(play, graph, block):
    model = graph(f"(float[1, 2, n] x) => (float[1, 2, n] y) {CROSS}")

    def want(samples):
        return offline(model, x=samples.T[None])[0][0].T

    assert error_db(play(model, STEREO, f"--block={block}"), want(STEREO)) < -100
    assert error_db(play(model, NOISE), np.hstack([want(STEREO), want(NOISE[:, 2:])])) < -100
    assert error_db(play(model, MONO), want(np.hstack([MONO, MONO]))) < -100
    assert "goes to each" in play.messages
    mixed = play(model, STEREO, "--channels=1")
    assert error_db(mixed, want(STEREO).mean(axis=1, keepdims=True)) < -100
    assert "takes 2 channels" in play(model, NOISE[:, :3], status=1)


@pytest.mark.parametrize("shape", ["n, 2", "1, 64, 2", "1, 2, 64"])
def test_channels_on_any_axis(play, graph, shape):
    gains = "[2, 1]" if shape.endswith("64") else "[2]"
    body = f"<float{gains} w = {{2, -1}}> {{ y = Mul(x, w) }}"
    got = play(graph(f"(float[{shape}] x) => (float[{shape}] y) {body}"), STEREO, "--block=random")
    np.testing.assert_array_equal(got, STEREO * [2, -1])


def test_spectrum_is_not_taken_for_channels(play, graph):
    model = graph("(float[1, 257, 1, 2] x) => (float[1, 257, 1, 2] y) { y = Neg(x) }")
    assert "which axis is time" in play(model, STEREO, status=1)


KEYED = {
    "key channel": """(float[1, 2, n] x) => (float[1, 1, n] y) {
        a, b = Split<axis = 1>(x)  y = Sub(a, b) }""",
    "two inputs": "(float[1, 1, n] x, float[1, 1, n] key) => (float[1, 1, n] y) {y = Sub(x, key)}",
    "own length": "(float[1, 1, n] x, float[1, 1, m] key) => (float[1, 1, n] y) {y = Sub(x, key)}",
    "other rank": "(float[1, 1, n] x, float[n] key) => (float[1, 1, n] y) { y = Sub(x, key) }",
    "fixed": "(float[1, 50] x, float[1, 50] key) => (float[1, 50] y) { y = Sub(x, key) }",
}


@pytest.mark.parametrize("name", KEYED)
def test_sidechain(play, graph, wav, name):
    model, key = graph(KEYED[name]), NOISE[:2000, 2:]
    np.testing.assert_array_equal(play(model, STEREO), MONO - STEREO[:, 1:])
    for channels in (1, 2):
        got = play(model, STEREO, "--sidechain", wav("key.wav", key[:, :channels]))
        np.testing.assert_array_equal(got, STEREO - np.pad(key[:, :channels], ((0, 1000), (0, 0))))


def test_sidechain_that_does_not_fit(play, graph, fir, wav):
    key = wav("key.wav", MONO, 44100)
    assert "44100 Hz" in play(graph(KEYED["fixed"]), MONO, "--sidechain", key, status=1)
    assert "no channel or input" in play(fir(1), MONO, "--sidechain", key, rate=44100, status=1)


METERED = """(float[1, 1, n] x) => (float[1, 1, n] y, float[1, 1, m] level, bool[1, 1, m] loud)
    <float least = {0.29}> {
    y = Neg(x)
    a = Abs(x)
    level = MaxPool<kernel_shape = [100], strides = [40], pads = [PADS]>(a)
    loud = Greater(level, least) }"""


@pytest.mark.parametrize("pads", ["0, 0", "50, 50", "99, 0", "10, 95"])
@pytest.mark.parametrize("frames", [2960, 2999])
def test_readings_are_the_offline_result(play, graph, pads, frames):
    model, x = graph(METERED.replace("PADS", pads)), MONO[:frames]
    _, level, loud = offline(model, x=x.T[None])
    for options in (["--block=random"], ["--block=7", "--spread"]):
        got = play(model, x, *options, outs="out.wav level.npy loud.npy")
        for ours, theirs in zip(got, (-x, level, loud.astype(np.float32)), strict=True):
            np.testing.assert_array_equal(ours, theirs, strict=True)


def test_files_choose_their_outputs(play, graph):
    model = graph(METERED.replace("PADS", "99, 0"))
    level = np.concatenate([offline(model, x=channel[None, None])[1] for channel in STEREO.T])
    np.testing.assert_array_equal(play(model, STEREO, outs="a.npy"), level, strict=True)
    assert '"y" is not written' in play.messages
    np.testing.assert_array_equal(play(model, STEREO, outs="y=a.npy"), -STEREO.T[:, None])

    rows = play(model, STEREO, outs="level=a.csv")
    assert rows[0] == ["time", "level[0]", "level[1]"]
    table = np.array(rows[1:], dtype=np.float32)
    np.testing.assert_array_equal(table[:, 1:], level[:, 0].T)
    np.testing.assert_allclose(table[:, 0], np.arange(len(table)) * 40 / 48000, atol=1e-6)

    assert "Its outputs: y, level, loud" in play(model, MONO, outs="lvl=a.npy", status=2)
    assert "no output left" in play(model, MONO, outs="a.npy b.npy c.npy d.npy", status=1)
    assert ".npy or .csv" in play(model, MONO, outs="level=a.wav", status=1)
    assert "for a sound file" in play(model, MONO, "--gain=3", outs="a.npy", status=2)


def test_reading_of_a_signal_too_short_is_empty(play, graph):
    model = graph(METERED.replace("PADS", "0, 0"))
    assert play(model, MONO[:20], outs="a.npy").shape == (1, 1, 0)


def test_name_stays_text_in_a_table(play, graph):
    model = graph('(float[n] x) => (float[n] "=a,b") { "=a,b" = Neg(x) }')
    assert play(model, MONO, outs="a.csv")[0] == ["time", "'=a,b"]


def test_detector_is_resampled_and_framed(play, graph):
    text = """(float[1, 1] total, float[1, 160] x) => (float[1, 1] mean, float[1, 1] next) {
        mean = ReduceMean<axes = [1]>(x)
        next = Add(total, mean) }"""
    rising = np.linspace(0, 1, 48000, endpoint=False)[:-100, None]
    got = play(graph(text, sample_rate=16000), rising, "--state=next:total", outs="a.npy")
    assert got.shape == (100, 1)
    np.testing.assert_allclose(got[1:-1, 0], (np.arange(1, 99) * 160 + 79.5) / 16000, atol=1e-5)


VOCODER = """(float[1, 3, n] x) => (float[1, 1, m] y)
    <float[3, 1, 6] w = {1, 2, 3, 4, 5, 6, -1, 0, 1, 0, 2, 0, 3, 1, -4, 1, 5, -9}>
    { y = ConvTranspose<strides = [4], pads = [1, 1]>(x, w) }"""


@pytest.mark.parametrize("layout", [lambda x: x, lambda x: x[0], lambda x: x[0].T.astype(float)])
def test_features_become_sound(play, graph, tmp_path, layout):
    features = NOISE[:500, :3].T[None]
    np.save(tmp_path / "in.npy", layout(features))
    want = offline(graph(VOCODER), x=features)[0]
    got = play(graph(VOCODER, sample_rate=22050), tmp_path / "in.npy", "--block=random")
    assert (got.shape, play.rate) == ((2000, 1), 22050)
    assert error_db(got.ravel(), want.ravel()) < -100
    assert error_db(play(graph(VOCODER), tmp_path / "in.npy", outs="a.npy"), want) < -100


def test_faster_sound_keeps_its_rate(play, graph):
    model = graph("""(float[1, 1, n] x) => (float[1, 1, m] y) <float[1, 1, 3] w = {1, 1, 1}>
        { y = ConvTranspose<strides = [3]>(x, w) }""")
    np.testing.assert_array_equal(play(model, STEREO, rate=16000), np.repeat(STEREO, 3, axis=0))
    assert play.rate == 48000


def test_setting_comes_from_a_file(play, graph, tmp_path):
    model = graph("(float[n, 2] x, float[2] gain) => (float[n, 2] y) { y = Mul(x, gain) }")
    np.save(tmp_path / "gain.npy", np.array([2.0, -1.0]))
    got = play(model, STEREO, f"--set=gain={tmp_path / 'gain.npy'}")
    np.testing.assert_array_equal(got, STEREO * [2, -1])
    assert "--set NAME=VALUE" in play(model, STEREO, status=1)


def convolve(samples, response):
    size = len(samples) + len(response)
    product = np.fft.rfft(samples, size, axis=0) * np.fft.rfft(response, size, axis=0)
    return np.fft.irfft(product, size, axis=0)[: len(samples)]


UNSTREAMED = {
    "fixed": ("(float[1, 120] x) => (float[1, 120] y) { y = Softmax(x) }", ["--spread"]),
    "for blocks": (
        """(float[1, n] x, float[1, 1] peak) => (float[1, n] y, float[1, 1] next) {
        top = ReduceMax(x)  next = Max(top, peak)  y = Add(x, peak) }""",
        ["--state=next:peak"],
    ),
}


@pytest.mark.parametrize(("channels", "rows"), [(1, 1), (1, 2), (2, 1), (2, 2), (4, 2)])
@pytest.mark.parametrize("name", UNSTREAMED)
def test_impulse_response_follows_a_model_that_does_not_stream(
    play, graph, wav, name, channels, rows
):
    response, x = NOISE[:700, 2 : 2 + rows] / 10, NOISE[:, :channels]
    model, options = graph(UNSTREAMED[name][0]), ["--block=50", *UNSTREAMED[name][1]]
    got = play(model, x, "--ir", wav("cab.wav", response), *options)
    want = convolve(play(model, x, *options), np.tile(response, max(channels // rows, 1)))
    assert error_db(got, want) < -100


@pytest.mark.parametrize("response_channels", [1, 2])
@pytest.mark.parametrize("channels", [1, 2])
def test_impulse_response_follows_the_model(play, fir, wav, channels, response_channels):
    response, x = NOISE[:700, 2 : 2 + response_channels] / 10, NOISE[:, :channels]
    model = fir(1, -0.5)
    got = play(model, x, "--ir", wav("cab.wav", response), "--block=random")
    assert "latency of 0 frames" in play.messages
    assert error_db(got, convolve(play(model, x), response)) < -100


@pytest.mark.parametrize("rate", [44100, 96000])
@pytest.mark.parametrize("delay", [0, 0.01])
@pytest.mark.parametrize("length", ["n", 1])
def test_impulse_response_keeps_its_gain_at_another_rate(play, graph, wav, length, rate, delay):
    def burst(seconds):
        return np.sin(60000 * seconds) * np.exp(-((seconds * 200 - 5) ** 2))

    response, seconds = np.zeros(2000), np.arange(3000)[:, None] / 48000
    response[round(delay * rate)] = 0.5
    model = graph(f"(float[1, {length}] x) => (float[1, {length}] y) {{ y = Identity(x) }}")
    got = play(model, burst(seconds), "--ir", wav("cab.wav", response, rate))
    assert error_db(got, 0.5 * burst(seconds - delay)) < -80
    assert int(re.search(r"latency of (\d+)", play.messages)[1]) <= (0 if delay else 48)


def test_impulse_response_that_does_not_fit(play, graph, fir, wav, tmp_path):
    stereo = graph(f"(float[1, 2, n] x) => (float[1, 2, n] y) {CROSS}")
    assert "3 channels" in play(stereo, STEREO, "--ir", wav("cab.wav", NOISE[:9, :3]), status=1)
    fixed = graph("(float[1, 2, 64] x) => (float[1, 2, 64] y) { y = Neg(x) }")
    assert "3 channels" in play(fixed, STEREO, "--ir", wav("cab.wav", NOISE[:9, :3]), status=1)
    assert "empty" in play(fir(1), MONO, "--ir", wav("cab.wav", MONO[:0]), status=1)
    assert "NaN" in play(fir(1), MONO, "--ir", wav("cab.wav", np.array([1, np.nan])), status=1)
    assert "missing.wav" in play(fir(1), MONO, "--ir", tmp_path / "missing.wav", status=1)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("stereo_gcn", []),
        ("sidechain", ["--set=threshold=0.5", "--set=ratio=0.5"]),
        ("micro_tcn", ["--set=params=0.5,0.5"]),
        ("hifigan", ["--spread"]),
        ("vocoder", []),
    ],
)
def test_real_networks(play, shared, name, options):
    case = shared / "data" / "networks" / name
    want = np.load(case / "out" / "0.npy")[0].T
    got = play(case / "legacy.onnx", case / "in" / "0.npy", "--block=random", *options)
    assert error_db(got[-len(want) :], want) < -80
