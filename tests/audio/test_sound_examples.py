"""examples/bitcrusher, examples/denoise and examples/echo."""

import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
import soundfile

NOISE = np.random.default_rng(0).uniform(-1, 1, (5000, 2)).astype(np.float32)


def largest_miss(got, x, resolution=4, gain=2, mix=1, tolerance=1e-6):
    """Within rounding of a tie, a sample may take either level."""
    levels = np.tanh(x.astype(np.float64) * gain) * resolution
    misses = [
        abs(np.round(levels + nudge) / resolution * mix + x * (1 - mix) - got)
        for nudge in (-tolerance * resolution, tolerance * resolution)
    ]
    return np.minimum(*misses).max()


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize(("options", "tolerance"), [(["--block=37"], 1e-6), (["--f16"], 2e-3)])
def test_bitcrusher(programs, tmp_path, channels, options, tolerance):
    x, source, result = NOISE[:, :channels], tmp_path / "in.wav", tmp_path / "out.wav"
    soundfile.write(source, x, 22050, "FLOAT")
    knobs = ["--resolution=7", "--gain=3", "--mix=0.75"]
    subprocess.run([programs / "bitcrusher", *knobs, *options, source, result], check=True)
    got, rate = soundfile.read(result, always_2d=True)
    assert rate == 22050
    assert tolerance / 100 < largest_miss(got, x, 7, 3, 0.75, tolerance) <= tolerance


@pytest.mark.parametrize(("source", "result"), [("a.flac", "b.AIFF"), ("a.aiff", "b ä.flac")])
def test_bitcrusher_formats(programs, tmp_path, source, result):
    soundfile.write(tmp_path / source, NOISE, 44100, "PCM_16")
    subprocess.run([programs / "bitcrusher", tmp_path / source, tmp_path / result], check=True)
    info = soundfile.info(tmp_path / result)
    assert (info.format, info.subtype) == (result[-4:].upper(), "PCM_16")
    got, x = (soundfile.read(tmp_path / name)[0] for name in (result, source))
    assert largest_miss(got, x) <= 2**-15


def test_picture_in_the_docs_is_the_bitcrushers(programs, tmp_path):
    subprocess.run([programs / "bitcrusher", "--plot", tmp_path / "plot.svg"], check=True)
    lines = ElementTree.parse(tmp_path / "plot.svg").findall(".//{*}polyline")
    heights = [{point.split(",")[1] for point in line.get("points").split()} for line in lines]
    assert len(heights[0]) > 100
    assert len(heights[1]) == 9
    committed = Path(__file__).parents[2] / "docs" / "images" / "bitcrusher.svg"
    assert committed.read_text() == (tmp_path / "plot.svg").read_text()


def denoise(programs, model, source, tmp_path):
    subprocess.run([programs / "denoise", model, source, tmp_path / "clean.wav"], check=True)
    return soundfile.read(tmp_path / "clean.wav")[0]


@pytest.mark.parametrize("frames", [0, 100, 5000])
def test_denoise_with_a_model_that_adds_the_last_frame(programs, tmp_path, frames):
    frame = "float[1, 257, 1, 2]"
    text = f"""<ir_version: 8, opset_import: ["": 17]>
        g ({frame} x, {frame} last) => ({frame} y, {frame} next)
        {{ y = Add(x, last)  next = Identity(x) }}"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "delay.onnx")
    x = NOISE[:frames, 0]
    soundfile.write(tmp_path / "noisy.wav", x, 16000, "FLOAT")
    got = denoise(programs, tmp_path / "delay.onnx", tmp_path / "noisy.wav", tmp_path)
    assert got.shape == x.shape
    np.testing.assert_allclose(got[256:], x[256:] + x[:-256], atol=1e-5)


def test_denoise_reproduces_gtcrn(programs, shared, tmp_path):
    data = shared / "data"
    model, noisy = data / "models" / "gtcrn" / "model.onnx", data / "audio" / "speech_noisy.wav"
    want = soundfile.read(data / "audio" / "speech_noisy_gtcrn.wav")[0]
    got = denoise(programs, model, noisy, tmp_path)
    assert len(got) == soundfile.info(noisy).frames
    decibels = 10 * np.log10(np.sum(want**2) / np.sum((got[: len(want)] - want) ** 2))
    assert decibels > 50


def test_one_path_for_two_outputs_is_refused(programs, tmp_path):
    sound, both = tmp_path / "in.wav", tmp_path / "out.wav"
    soundfile.write(sound, np.zeros(100), 48000)
    command = [programs / "bitcrusher", "--plot", both, sound, both]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "two outputs" in done.stderr
    assert list(tmp_path.iterdir()) == [sound]


def low_pass(x, cycles):
    """The Audio EQ Cookbook's, at a Q of 1 / sqrt(2)."""
    cosine, alpha = np.cos(2 * np.pi * cycles), np.sin(2 * np.pi * cycles) / np.sqrt(2)
    size = 2 * len(x)
    b = np.fft.rfft(np.array([0.5, 1, 0.5]) * (1 - cosine), size)
    a = np.fft.rfft([1 + alpha, -2 * cosine, 1 - alpha], size)
    return np.fft.irfft(np.fft.rfft(x, size) * b / a, size)[: len(x)]


def test_stereo_echo(programs, tmp_path):
    dry = np.pad(NOISE / 4, ((400, 10600), (0, 0))).astype(np.float64)  # It fades in.
    soundfile.write(tmp_path / "in.wav", dry, 16000, "FLOAT")
    command = [programs / "stereo_echo", tmp_path / "in.wav", tmp_path / "out.wav"]
    meter = subprocess.run(command, check=True, capture_output=True, text=True).stderr

    want = dry.copy()
    for side, frames in enumerate([4000, 6000]):
        dull = low_pass(dry[:, side], 2000 / 16000)
        for repeat, start in enumerate(range(frames, len(dry), frames), 1):
            want[start:, 1 - side] += 0.5**repeat * dull[:-start]
    np.testing.assert_allclose(soundfile.read(tmp_path / "out.wav")[0], want, atol=1e-5)

    ends = [end // 1024 * 1024 for end in range(1600, 16001, 1600)]
    peaks = [abs(want[end - 1024 : end]).max(axis=0) for end in ends]
    shown = np.array([line.split()[::2] for line in meter.splitlines()], dtype=float)
    np.testing.assert_allclose(10 ** (shown / 20), peaks, rtol=0.01, atol=1e-5)


def test_guide_prints_the_echo():
    root = Path(__file__).parents[2]
    code = (root / "examples" / "echo" / "echo.c").read_text()
    assert code[code.index("static tac_value knob") :] in (root / "docs" / "plugins.md").read_text()
