"""examples/juce in a real host, pedalboard. `.ci/run juce` builds it and sets TACTUS_VST3."""

import json
import os
import re
import struct
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
import soundfile
from amp.captures import error_db, guitarml, layer_array, nam

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "juce"
BUILT_IN = EXAMPLE / "bitcrusher.onnx"
STEREO = np.random.default_rng(0).uniform(-0.5, 0.5, (2, 16000)).astype(np.float32)
STEREO[:, :4000] = 0
FADED_IN = slice(3000, 15000)  # The plug-in fades in, and the command does not.
STATE_MARK = b"VC2!"  # As JUCE's copyXmlToBinary begins.


@pytest.fixture
def new_plugin():
    if "TACTUS_VST3" not in os.environ:
        pytest.skip("the JUCE plug-in is built only by .ci/run juce")
    import pedalboard

    return lambda: pedalboard.load_plugin(os.environ["TACTUS_VST3"])


@pytest.fixture
def plugin(new_plugin):
    return new_plugin()


@pytest.fixture
def command(tactus, tmp_path):
    def run(model, *options, rate=48000, signal=STEREO):
        soundfile.write(tmp_path / "in.wav", signal.T, rate, "FLOAT")
        tactus("audio", model, tmp_path / "in.wav", tmp_path / "out.wav", *options)
        return soundfile.read(tmp_path / "out.wav", always_2d=True)[0].T

    return run


@pytest.fixture
def capture(tmp_path):
    path = tmp_path / "mein Verstärker <&>.nam"
    config = {"layers": [layer_array()]}
    path.write_text(json.dumps(nam("WaveNet", config, np.zeros((1, 1)), sample_rate=48000)[0]))
    return path


def state_of(plugin):
    preset = plugin.preset_data
    at = preset.index(STATE_MARK) + 8
    return ElementTree.fromstring(preset[at : preset.index(b"\0", at)]).attrib


def restore_bytes(plugin, state):
    """A VST3 preset is a header with the class's id, chunks, and then a list of those."""
    start = 48
    header = plugin.preset_data[:40] + struct.pack("<q", start + len(state))
    entry = b"Comp" + struct.pack("<qq", start, len(state))
    plugin.preset_data = header + state + b"List" + struct.pack("<i", 1) + entry


def restore(plugin, **attributes):
    xml = ElementTree.tostring(ElementTree.Element("tactus", attributes))
    restore_bytes(plugin, STATE_MARK + struct.pack("<i", len(xml)) + xml + b"\0")


def play(plugin, rate, block=512):
    """pedalboard takes out the reported latency. It asks for that before it activates a plug-in,
    and has no event loop to hear of a change, so it knows a new rate's only the second time."""
    plugin(STEREO[:, :block], rate, buffer_size=block)
    return plugin(STEREO, rate, buffer_size=block)


def in_changing_blocks(plugin, rate):
    sizes = np.random.default_rng(1).choice([1, 2, 31, 64, 257, 1000], 300)
    blocks = np.split(STEREO, np.cumsum([1000, *sizes]), axis=1)
    plugin.reset()
    played = [
        plugin(np.ascontiguousarray(block), rate, buffer_size=1000, reset=False)
        for block in blocks
        if block.size
    ]
    return np.concatenate(played, axis=1)


def assert_same(got, want):
    assert np.abs(want[:, FADED_IN]).max() > 0.01
    assert error_db(got[:, FADED_IN], want[:, FADED_IN]) < -100


def test_the_built_in_model_is_what_its_script_makes(tmp_path):
    subprocess.run([sys.executable, EXAMPLE / "make_model.py", tmp_path / "made.onnx"], check=True)
    assert onnx.load(tmp_path / "made.onnx") == onnx.load(BUILT_IN)


def test_the_built_in_model_at_each_rate_and_block_size(plugin, command):
    for rate, block in [(48000, 64), (44100, 1), (96000, 8192), (48000, 333)]:
        assert_same(play(plugin, rate, block), command(BUILT_IN, rate=rate))
        assert plugin.reported_latency_samples == 0
    assert_same(in_changing_blocks(plugin, 48000), command(BUILT_IN))
    assert_same(plugin(STEREO[:1], 48000), command(BUILT_IN, signal=STEREO[:1]))


def test_knobs_cover_the_models_ranges_and_are_saved(plugin, new_plugin, command):
    plugin.knob_1, plugin.knob_2, plugin.knob_3 = 0, 1, 1
    want = command(BUILT_IN, "--set", "resolution=1", "--set", "gain=20", "--set", "mix=1")
    assert_same(play(plugin, 48000), want)
    other = new_plugin()
    other.raw_state = plugin.raw_state
    assert_same(play(other, 48000), want)


def test_a_capture_follows_the_hosts_rate_and_reports_its_latency(plugin, command, capture):
    restore(plugin, path=str(capture))
    for rate in (44100, 48000, 96000, 44100):
        want = command(capture, rate=rate)
        assert_same(play(plugin, rate, 128), want)
        assert (plugin.reported_latency_samples > 0) == (rate != 48000)
        assert_same(in_changing_blocks(plugin, rate), want)


def test_a_loaded_model_takes_the_knobs(plugin, command, tmp_path):
    pedal = tmp_path / "pedal.json"
    pedal.write_text(json.dumps(guitarml("LSTM", np.zeros((3, 1)))[0]))
    restore(plugin, path=str(pedal), knob1="1", knob2="0")
    want = command(pedal, "--set", "knob1=1", "--set", "knob2=0", rate=44100)
    assert_same(play(plugin, 44100), want)


def test_a_bypass_keeps_the_latency(plugin, capture):
    restore(plugin, path=str(capture))
    plugin.bypass = True
    assert np.array_equal(play(plugin, 44100, 100), STEREO)
    assert plugin.reported_latency_samples > 0


def test_a_project_still_sounds_once_its_model_has_gone(plugin, new_plugin, command, capture):
    restore(plugin, path=str(capture))
    want = command(capture)
    capture.unlink()
    other = new_plugin()
    other.raw_state = plugin.raw_state
    assert_same(play(other, 48000), want)
    assert state_of(other) == state_of(plugin)


@pytest.mark.parametrize("fault", ["missing", "damaged"])
def test_a_model_that_will_not_load_stays_in_the_state(fault, plugin, new_plugin, command, capture):
    text = capture.read_text()
    capture.write_text(text[:100])
    if fault == "missing":
        capture.unlink()
    restore(plugin, path=str(capture), knob2="0.25")
    assert_same(play(plugin, 44100), STEREO)
    assert state_of(plugin)["path"] == str(capture)

    capture.write_text(text)
    other = new_plugin()
    other.raw_state = plugin.raw_state
    assert_same(play(other, 48000), command(capture))
    assert float(state_of(other)["knob2"]) == 0.25


def test_another_machines_path_and_an_unreadable_copy_are_kept(plugin):
    saved = {"path": r"C:\Amps\new.nam", "copy": "bmV3ZXIgZm9ybWF0"}
    restore(plugin, **saved)
    assert_same(play(plugin, 48000), STEREO)
    assert saved.items() <= state_of(plugin).items()


def test_a_foreign_state_changes_nothing(plugin, capture):
    restore(plugin, path=str(capture))
    before = state_of(plugin)
    restore_bytes(plugin, STATE_MARK + bytes(range(200)))
    assert state_of(plugin) == before


def test_it_exports_nothing_of_tactus(plugin):
    (library,) = Path(os.environ["TACTUS_VST3"]).rglob("*.so")
    symbols = subprocess.run(["nm", "-D", library], capture_output=True, text=True, check=True)
    assert "GetPluginFactory" in symbols.stdout
    assert not re.search(r" (tac_|built_in)", symbols.stdout)
