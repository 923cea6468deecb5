"""The installed package, as docs/python.md describes it."""

import json
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest

tactus = pytest.importorskip("tactus", reason="the package is not installed: see scripts/wheel")

EFFECT = """effect (float[batch, 1, time] x, float[1] gain) => (float[batch, 1, time] y)
    <float[1, 1, 5] taps = {1, 2, 3, 2, 1}> {
    louder = Mul(x, gain)
    y = Conv<pads = [2, 2]>(louder, taps)
}"""
KNOB = {"knob.gain": json.dumps({"least": 0, "greatest": 4, "initial": 2})}
SUM = "sum ({0}[n, m] a, {0}[n, m] b) => ({0}[n, m] y) {{ y = Add(a, b) }}"


def effect(x, gain):
    return gain * np.apply_along_axis(np.convolve, -1, x, [1, 2, 3, 2, 1], "same")


@pytest.fixture
def model(write):
    return tactus.load(write(EFFECT, "é \"'-.onnx", sample_rate="44100", **KNOB))


def test_a_model_describes_its_file(model):
    assert model.inputs == [("x", "float32", ("batch", 1, "time")), ("gain", "float32", (1,))]
    assert model.knobs == {"gain": tactus.Knob(least=0, greatest=4, initial=2)}
    assert model.sample_rate == 44100


def test_sizes_change_freely_and_results_stay_the_callers(model, noise):
    signals = [noise(1, 1, 9), noise(3, 1, 5000), noise(2, 1, 7)]
    results = [model(x) for x in signals]
    for x, y in zip(signals, results):
        np.testing.assert_allclose(y, effect(x, 2), atol=1e-5)
    for y in model(x, 3), model(gain=[3.0], x=x.astype(">f8")):
        np.testing.assert_allclose(y, effect(x, 3), atol=1e-5)


@pytest.mark.parametrize("dtype", ["float16", "float32", "int8", "uint16", "int64"])
def test_any_type_and_any_strides(write, dtype):
    name = dtype.replace("float32", "float")
    model = tactus.load(write(SUM.format(name)))
    base = np.arange(36).astype(dtype).reshape(6, 6)
    unaligned = np.frombuffer(b"\0" + base.tobytes(), dtype, offset=1).reshape(6, 6)
    for a in base.T, base[::-1, ::2], np.broadcast_to(base[0], (4, 6)), base[:0], unaligned:
        y = model(a, a)
        assert y.dtype == dtype
        np.testing.assert_array_equal(y, a + a)


def test_inputs_are_not_copied(write, noise):
    model, a = tactus.load(write(SUM.format("float"))), noise(500, 1000)[::-1, ::2]
    tracemalloc.start()
    model(a, a)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < a.nbytes / 10


def test_an_output_has_the_size_that_data_decides(write):
    model = tactus.load(
        write("""find (float[2, n] x) => (int64[2, k] at, bool[2, n] big) <float half = {0.5}> {
            big = Greater(x, half)
            at = NonZero(big) }""")
    )
    for x in np.eye(2, 4), np.zeros((2, 3)):
        at, big = model(x)
        np.testing.assert_array_equal(at, np.nonzero(x))
        np.testing.assert_array_equal(big, x > 0.5)


def test_other_threads_run_during_a_call(write, noise):
    model = tactus.load(write("square (float[n, n] x) => (float[n, n] y) { y = MatMul(x, x) }"))
    x, calling, done = noise(400, 400), threading.Event(), threading.Event()

    def call_until_done():
        calling.set()
        return any(model(x) is None or done.is_set() for _ in range(500))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Now only a call can let this thread go on.
    try:
        with ThreadPoolExecutor(1) as pool:
            interrupted = pool.submit(call_until_done)
            calling.wait()
            done.set()
            assert interrupted.result()
    finally:
        sys.setswitchinterval(interval)


def test_threads_can_share_a_model(model, noise):
    signals = [noise(1, 1, 100 * n) for n in range(1, 60)]
    with ThreadPoolExecutor(4) as pool:
        for x, y in zip(signals, pool.map(model, signals)):
            np.testing.assert_allclose(y, effect(x, 2), atol=1e-5)


def test_blocks_of_any_size_join_up(model, noise):
    x, stream = noise(1, 1, 9000), model.stream()
    assert (stream.latency, stream.knobs) == (2, {"gain": 2})
    for gain in 2, 0.5:
        stream.knobs["gain"] = gain
        blocks = [stream(block) for block in np.split(x, [1, 1, 38, 8000], axis=-1)]
        stream.end()
        y = np.concatenate([*blocks, stream(noise(1, 1, 2))], axis=-1)
        np.testing.assert_allclose(y[..., 2:], effect(x, gain), atol=1e-5)
        stream.reset()


def test_options_reach_calls_streams_and_reports(write, noise):
    model, x = tactus.load(write(EFFECT), dims={"batch": 2}, bind={"gain": 3}), noise(2, 1, 50)
    np.testing.assert_allclose(model(x), effect(x, 3), atol=1e-5)
    np.testing.assert_allclose(model.stream()(x)[..., 2:], effect(x, 3)[..., :-2], atol=1e-5)
    assert model.check(x, expect=[effect(x, 3)], block=7)["passed"]


def test_reports_are_data(model, noise):
    x = noise(1, 1, 300)
    wrong = model.check(x, expect=[effect(x, 2) / 1.1], block=16)
    assert (wrong["passed"], wrong["streamed"], wrong["allocations"]) == (False, True, 0)
    assert wrong["outputs"][0]["passed"]
    assert wrong["expected"][0]["error"] == pytest.approx(0.1, rel=1e-3)
    assert model.bench(block=441, seconds=0)["deadline_ns"] == 10**7
    plan = model.inspect(block=16, disable=["fusion", "layout"])
    assert {p["name"] for p in plan["passes"] if not p["enabled"]} == {"fusion", "layout"}
    assert ElementTree.fromstring(plan._repr_svg_()).tag.endswith("svg")


def test_mistakes_raise_errors_that_name_them(model, write, noise, tmp_path):
    x, integers = noise(1, 1, 8), tactus.load(write(SUM.format("int8"), "sum.onnx"))
    (tmp_path / "page").write_text("<html>")
    mistakes = {
        "not a model": lambda: tactus.load(tmp_path / "page"),
        "absent": lambda: tactus.load(tmp_path / "absent"),
        '"x"': lambda: model(noise(1, 2, 8)),
        "int16": lambda: model(x.astype(np.int16)),
        "int64": lambda: integers([[300]], [[1]]),
        "also needs x": lambda: model(gain=1),
        "given.*gian": lambda: model(x, gian=1),
        "axes": lambda: model(x.reshape([1] * 8 + [8])),
        "--blocks": lambda: model.check(blocks=4),
        "flexible": lambda: tactus.load(model.path, dims={"batch": 1, "time": 8}).stream(),
    }
    for words, mistake in mistakes.items():
        with pytest.raises(tactus.Error, match=words):
            mistake()
    np.testing.assert_allclose(model(x), effect(x, 2), atol=1e-5)


def test_a_new_export_over_the_file_changes_nothing_unseen(model, noise):
    model.path.write_bytes(b"")
    x = noise(1, 1, 8)
    np.testing.assert_allclose(model(x), effect(x, 2), atol=1e-5)
    for stale in model.stream, model.check:
        with pytest.raises(tactus.Error, match="has changed"):
            stale()


def test_the_command_comes_along_and_pytorch_does_not():
    printed = subprocess.check_output([sys.executable, "-m", "tactus", "--version"], text=True)
    assert tactus.__version__ in printed
    imports = "import sys, tactus; sys.exit('torch' in sys.modules or 'onnx' in sys.modules)"
    subprocess.run([sys.executable, "-c", imports], check=True)
