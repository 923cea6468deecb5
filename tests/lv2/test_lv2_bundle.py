"""examples/lv2 in real hosts: lv2apply, and one made with lilv that has a worker."""

import json
import os
import re
import subprocess

import numpy as np
import onnx
import pytest
import soundfile
from amp.captures import error_db, guitarml, layer_array, nam

SIGNAL = np.random.default_rng(0).uniform(-0.5, 0.5, 8000).astype(np.float32)
SIGNAL[:2000] = 0  # The plug-in fades in, and the command does not.
STEREO = np.stack([SIGNAL, np.r_[SIGNAL[:2000], SIGNAL[:1999:-1]]], axis=1)
REST = np.zeros((1, 1))


@pytest.fixture
def bundle(programs):
    return programs.parent / "lv2" / "tactus.lv2"


@pytest.fixture
def host(programs, bundle):
    """Takes the steps of lv2_host, and returns the output and the lines reported."""

    def run(*steps, rate=48000, plugin="player", signal=SIGNAL):
        done = subprocess.run(
            [programs / "lv2_host", f"urn:tactus:{plugin}", str(rate), *map(str, steps)],
            input=np.concatenate([signal] * 4).tobytes(),
            capture_output=True,
            env=os.environ | {"LV2_PATH": str(bundle.parent)},
        )
        assert done.returncode == 0, done.stderr
        samples = np.frombuffer(done.stdout, np.float32).reshape(-1, *signal.shape[1:])
        return samples, done.stderr.decode().splitlines()

    return run


@pytest.fixture
def command(tactus, tmp_path):
    def run(model, *options, rate=48000, signal=SIGNAL):
        soundfile.write(tmp_path / "in.wav", signal, rate, "FLOAT")
        tactus("audio", model, tmp_path / "in.wav", tmp_path / "out.wav", *options)
        return soundfile.read(tmp_path / "out.wav")[0]

    return run


@pytest.fixture
def capture(tmp_path):
    slimmable = {"method": "slice_channels_uniform", "kwargs": {}}
    path = tmp_path / "mein Verstärker.nam"
    path.write_text(
        json.dumps(nam("WaveNet", {"layers": [layer_array(slimmable=slimmable)]}, REST)[0])
    )
    return path


@pytest.fixture
def pedal(tmp_path):
    """A capture for 44.1 kHz, with two knobs, that has to settle."""
    path = tmp_path / "pedal.json"
    path.write_text(json.dumps(guitarml("LSTM", np.zeros((3, 1)))[0]))
    return path


@pytest.fixture
def export(tmp_path):
    """Has a batch axis, loses frames, and cannot start with its knob at 0."""
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
        g (float[1] drive, float[batch, 1, time] x) => (float[batch, 1, m] y)
        <float[1, 1, 2] w = {0.5, -1}> {
        driven = Mul(x, drive)
        bent = Tanh(driven)
        level = Div(bent, drive)
        y = Conv<dilations = [50]>(level, w) }""")
    stated = {"sample_rate": "44100", "time_input": "x", "time_axis": "-1", "prewarm": "100"}
    stated["knob.drive"] = '{"initial": 4, "least": 1, "greatest": 20}'
    onnx.helper.set_model_props(model, {f"tactus.{key}": text for key, text in stated.items()})
    onnx.save(model, tmp_path / "export.onnx")
    return tmp_path / "export.onnx"


@pytest.fixture
def cabinet(tmp_path):
    """Writes an impulse response."""

    def write(channels=1, rate=48000):
        taps = np.random.default_rng(1).normal(size=(600, channels))
        taps *= np.exp(-np.arange(600) / 100)[:, None] / 10
        soundfile.write(tmp_path / "cab.wav", taps, rate, "PCM_24")
        return tmp_path / "cab.wav"

    return write


def test_bundle_is_valid(bundle):
    done = subprocess.run(["lv2_validate", *bundle.glob("*.ttl")], capture_output=True, text=True)
    assert done.returncode == 0
    assert "Found 0 errors" in done.stdout, done.stderr


def test_only_the_entry_point_is_exported(bundle):
    symbols = subprocess.check_output(
        ["nm", "-Dj", "--defined-only", bundle / "tactus.so"], text=True
    )
    assert symbols.split() == ["lv2_descriptor"]


def test_bitcrusher_in_lv2apply(programs, bundle, tmp_path):
    if b"__asan_" in (bundle / "tactus.so").read_bytes():
        pytest.skip("lv2apply lacks the sanitizer's runtime")
    source, got, want = (tmp_path / f"{name}.wav" for name in ("in", "got", "want"))
    soundfile.write(source, SIGNAL, 48000, "FLOAT")
    controls = ["-c", "resolution", "9", "-c", "mix", "0.5"]
    subprocess.run(
        ["lv2apply", "-i", source, "-o", got, *controls, "urn:tactus:bitcrusher"],
        env=os.environ | {"LV2_PATH": str(bundle.parent)},
        check=True,
    )
    subprocess.run(
        [programs / "bitcrusher", "--resolution=9", "--mix=.5", source, want], check=True
    )
    np.testing.assert_array_equal(soundfile.read(got)[0], soundfile.read(want)[0])


@pytest.mark.parametrize("rate", [48000, 44100])
def test_player_matches_the_command(host, command, capture, rate):
    # Empty blocks give the worker its turns, so that both resample from the same first sample.
    got, lines = host("load", capture, "run", 0, "run", 0, "run", len(SIGNAL), rate=rate)
    assert lines[-2] == f"model {capture}"
    latency = int(lines[-1].removeprefix("latency "))
    assert (latency > 0) == (rate != 48000)
    want = command(capture, rate=rate)[: len(SIGNAL) - latency]
    assert error_db(got[latency:][2000:], want[2000:]) < -80
    assert abs(np.diff(got[:1900])).max() < 0.01


def test_knobs(host, command, pedal):
    got, _ = host("set", "knob2=0.9", "load", pedal, "run", len(SIGNAL), rate=44100)
    assert error_db(got[2000:], command(pedal, "--set=knob2=0.9", rate=44100)[2000:]) < -80


@pytest.mark.parametrize("rate", [48000, 96000])
@pytest.mark.parametrize("kind", ["capture", "pedal", "export"])
def test_guide_command_and_player_sound_the_same(host, command, programs, request, kind, rate):
    model = request.getfixturevalue(kind)
    got, lines = host("load", model, "run", 0, "run", 0, "run", len(SIGNAL), rate=rate)
    guide = subprocess.run(
        [programs / "audio_guide", model, str(rate)],
        input=SIGNAL.tobytes(),
        capture_output=True,
        check=True,
    )
    assert guide.stderr.decode().splitlines() == lines[-1:]
    latency = int(lines[-1].removeprefix("latency "))
    want = command(model, rate=rate)[2000 : len(SIGNAL) - latency]
    for played in (got, np.frombuffer(guide.stdout, np.float32)):
        assert error_db(played[latency + 2000 :], want) < -100


@pytest.mark.parametrize(("position", "drive"), [(0, 1), (0.25, 2.5), (1, 20)])
def test_port_covers_the_knobs_range(host, command, export, position, drive):
    got, _ = host("set", f"knob1={position}", "load", export, "run", len(SIGNAL), rate=44100)
    want = command(export, f"--set=drive={drive}", rate=44100)
    assert error_db(got[2000:], want[2000:]) < -100


@pytest.mark.parametrize("held", ["work", "response"])
def test_restore_overrides_a_load_under_way(host, command, capture, pedal, tmp_path, held):
    host("load", capture, "run", 500, "save", tmp_path / "first")
    steps = ["hold", held, "load", pedal, "run", 0, "run", 0, "restore", tmp_path / "first"]
    got, lines = host(*steps, "hold", "nothing", "run", len(SIGNAL), "save", tmp_path / "second")
    assert error_db(got[2000:], command(capture)[2000:]) < -80
    assert not any(pedal.name in line for line in lines)
    assert pedal.name not in (tmp_path / "second" / "state.ttl").read_text()


def test_missing_file_is_not_forgotten(host, command, capture, pedal, tmp_path):
    host("load", pedal, "run", 500, "save", tmp_path / "first")
    away = pedal.rename(tmp_path / "away")
    steps = ["load", capture, "run", 0, "run", 0, "restore", tmp_path / "first"]
    got, _ = host(*steps, "run", len(SIGNAL), "save", tmp_path / "second")
    np.testing.assert_array_equal(got[2000:], SIGNAL[2000:])
    away.rename(pedal)
    got, _ = host("restore", tmp_path / "second", "run", len(SIGNAL), rate=44100)
    assert error_db(got[2000:], command(pedal, rate=44100)[2000:]) < -80


def test_size_reloads(host, command, capture):
    got, _ = host("load", capture, "run", len(SIGNAL), "set", "size=0.3", "run", len(SIGNAL))
    assert error_db(got[-6000:], command(capture, "--set=size=0.3")[2000:]) < -80


def test_failed_load_leaves_the_model(host, command, capture, tmp_path):
    got, lines = host("load", capture, "run", 3000, "load", tmp_path / "gone.nam", "run", 5000)
    assert "gone.nam" in lines[2]
    assert lines[3] == f"model {capture}"
    assert error_db(got[2000:], command(capture)[2000:]) < -80


def test_state_is_saved_and_restored(host, command, capture, tmp_path):
    empty, loaded = tmp_path / "empty", tmp_path / "loaded"
    host("save", empty, "load", capture, "run", 500, "save", loaded)
    steps = ["restore", loaded, "run", len(SIGNAL), "get", "-", "run", 0]
    got, lines = host(*steps, "restore", empty, "run", len(SIGNAL))
    assert error_db(got[2000:8000], command(capture)[2000:]) < -80
    assert lines[:2] == lines[3:5]
    assert os.path.samefile(lines[0].removeprefix("model "), capture)
    np.testing.assert_array_equal(got[-6000:], SIGNAL[2000:])


def test_bitcrusher_controls_glide(host):
    steps = ["set", "mix=0", "run", 1000, "set", "mix=1", "run", 3000]
    level = np.full(1000, 0.25, np.float32)
    got, _ = host(*steps, plugin="bitcrusher", signal=level)
    assert (got[0], got[999], got[2000]) == (0.25, 0.25, 0.5)
    assert abs(np.diff(got)).max() < 0.003


WAIT = ["run", 0] * 4


@pytest.mark.parametrize("channels", [1, 2])
def test_capture_and_cabinet(host, command, capture, cabinet, channels):
    path = cabinet(channels)
    steps = ["load", capture, "ir", path, *WAIT, "run", len(SIGNAL)]
    got, lines = host(*steps, plugin="player-stereo", signal=STEREO)
    assert {f"model {capture}", f"ir {path}"} < set(lines)
    assert lines[-1] == "latency 0"
    taps = np.broadcast_to(soundfile.read(path, always_2d=True)[0], (600, 2))
    amp = command(capture, signal=STEREO)
    for c in range(2):
        assert error_db(got[2000:, c], np.convolve(amp[:, c], taps[:, c])[2000:8000]) < -80
    got, _ = host(*steps)
    assert error_db(got[2000:], np.convolve(amp[:, 0], taps.mean(axis=1))[2000:8000]) < -80


def test_cabinet_alone_and_taken_away(host, cabinet, tmp_path):
    path = cabinet()
    steps = ["ir", path, *WAIT, "ir", tmp_path / "gone.wav", *WAIT, "run", len(SIGNAL)]
    got, lines = host(*steps, "ir", "", "run", len(SIGNAL))
    assert any("gone.wav" in line for line in lines)
    assert lines.count(f"ir {path}") == 2
    assert error_db(got[:8000], np.convolve(SIGNAL, soundfile.read(path)[0])[:8000]) < -100
    np.testing.assert_array_equal(got[-6000:], SIGNAL[2000:])


def test_stereo_model_with_knobs_in_one_input(host, tmp_path):
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
        g (float[1, 2, n] x, float[2, 1] gains) => (float[1, 2, n] y) {
        a, b = Split<axis = 1>(x)
        swapped = Concat<axis = 1>(b, a)
        y = Mul(swapped, gains) }""")
    onnx.save(model, tmp_path / "swap.onnx")
    steps = ["set", "knob1=0.25", "set", "knob2=1", "load", tmp_path / "swap.onnx"]
    got, _ = host(*steps, "run", len(SIGNAL), plugin="player-stereo", signal=STEREO)
    np.testing.assert_array_equal(got, STEREO[:, ::-1] * [0.25, 1])


def test_cabinet_is_saved_even_while_missing(host, command, capture, cabinet, tmp_path):
    path = cabinet(rate=44100)
    host("load", capture, "ir", path, *WAIT, "save", tmp_path / "first")
    away = path.rename(tmp_path / "away")
    got, _ = host("restore", tmp_path / "first", "run", len(SIGNAL), "save", tmp_path / "second")
    assert error_db(got[2000:], command(capture)[2000:]) < -80
    away.rename(path)
    got, lines = host("restore", tmp_path / "second", "run", len(SIGNAL))
    latency = int(lines[-1].removeprefix("latency "))
    assert error_db(got[2000 + latency :], command(capture, "--ir", path)[2000:-latency]) < -80


RELEASED_STATE = """
@prefix lv2: <http://lv2plug.in/ns/lv2core#> .
@prefix pset: <http://lv2plug.in/ns/ext/presets#> .
@prefix state: <http://lv2plug.in/ns/ext/state#> .

<> a pset:Preset ;
    lv2:appliesTo <urn:tactus:player> ;
    lv2:port [ lv2:symbol "knob1" ; pset:value 0.25 ] ,
        [ lv2:symbol "knob2" ; pset:value 0.89999998 ] ,
        [ lv2:symbol "size" ; pset:value 1.0 ] ;
    state:state [ <urn:tactus:player#model> <pedal.json> ] .
"""

RELEASED_PORTS = {
    "bitcrusher": "in out resolution gain mix",
    "player": "in out knob1 knob2 size latency control notify",
}


def test_state_of_the_first_release_opens(host, command, pedal, cabinet, tmp_path):
    (tmp_path / "state.ttl").write_text(RELEASED_STATE)
    got, _ = host("ir", cabinet(), *WAIT, "restore", tmp_path, "run", len(SIGNAL), rate=44100)
    want = command(pedal, "--set=knob1=0.25", "--set=knob2=0.9", rate=44100)
    assert error_db(got[2000:], want[2000:]) < -80


@pytest.mark.parametrize("plugin", RELEASED_PORTS)
def test_ports_of_the_first_release_stay(bundle, plugin):
    environment = os.environ | {"LV2_PATH": str(bundle.parent)}
    text = subprocess.check_output(["lv2info", f"urn:tactus:{plugin}"], env=environment, text=True)
    assert re.findall(r"Symbol: +(\w+)", text) == RELEASED_PORTS[plugin].split()
