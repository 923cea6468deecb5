"""The programs that turn one sound file into another lose nothing, whatever goes wrong."""

import json
import os
import resource
import signal
import subprocess
import time

import numpy as np
import pytest
import soundfile

NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, 20000)


@pytest.fixture(params=["tactus", "bitcrusher"])
def command(request, programs, tmp_path_factory):
    if request.param == "bitcrusher":
        return [programs / "bitcrusher"]
    model = tmp_path_factory.mktemp("model") / "wire.nam"
    config = {"config": {"receptive_field": 1}, "weights": [1]}
    model.write_text(json.dumps({"version": "0.5.0", "architecture": "Linear"} | config))
    return [programs / "tactus", "audio", model]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def check_failure(command, source, result, **keywords):
    before = contents(source.parent)
    done = subprocess.run([*command, source, result], capture_output=True, text=True, **keywords)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert contents(source.parent) == before
    return done.stderr


@pytest.mark.parametrize("name", ["in.wav", "in.flac", "in.aiff"])
@pytest.mark.parametrize("kept", [None, 0, 20, 44, 20000])
def test_missing_empty_or_cut_input(command, tmp_path, name, kept):
    source = tmp_path / name
    if kept is not None:
        soundfile.write(source, NOISE, 48000)
        os.truncate(source, kept)
    (tmp_path / "out.wav").write_text("an older take")
    assert name in check_failure(command, source, tmp_path / "out.wav")


@pytest.mark.parametrize("name", ["in.wav", "link.wav", "no folder/out.wav"])
def test_output_that_cannot_be(command, tmp_path, name):
    soundfile.write(tmp_path / "in.wav", NOISE, 48000)
    (tmp_path / "link.wav").symlink_to("in.wav")
    assert name in check_failure(command, tmp_path / "in.wav", tmp_path / name)


@pytest.mark.parametrize("name", ["out.wav", "out.flac"])
@pytest.mark.parametrize("short_by", [1, 10000])
def test_full_disk(command, tmp_path, name, short_by):
    source, result = tmp_path / "in.wav", tmp_path / name
    soundfile.write(source, NOISE, 48000)
    subprocess.run([*command, source, result], check=True)
    room = result.stat().st_size - short_by
    result.write_text("an older take")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert "cannot write" in check_failure(command, source, result, preexec_fn=limit)


def test_interrupt(command, tmp_path):
    (tmp_path / "out.wav").write_text("an older take")
    with subprocess.Popen([*command, "-", tmp_path / "out.wav"], stdin=subprocess.PIPE) as process:
        process.stdin.write(b".snd" + np.array([24, -1, 3, 48000, 1], ">i4").tobytes())
        process.stdin.write(bytes(1 << 20))
        while len(contents(tmp_path)) < 2 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGTERM)
        assert process.wait() == -signal.SIGTERM
    assert contents(tmp_path) == {"out.wav": b"an older take"}
