"""The amp tests that play sound, with play.c under Node in the place of the command."""

import subprocess

import numpy as np
import pytest
import soundfile
from amp import test_amp_captures
from amp.test_amp_captures import check, test_real_captures  # noqa: F401

globals().update(
    (name, test)
    for name, test in vars(test_amp_captures).items()
    if name.startswith("test_") and "check" in test.__code__.co_varnames
)


@pytest.fixture
def tactus(wasm_build, tmp_path):
    def run(command, model, source, result, *options):
        assert command == "audio"
        given = dict(
            option.removeprefix("--").removeprefix("set=").split("=") for option in options
        )
        samples, rate = soundfile.read(source, dtype="float32")
        raw_in, raw_out = tmp_path / "in.f32", tmp_path / "out.f32"
        samples.tofile(raw_in)
        numbers = [
            rate,
            given.pop("block").replace("random", "0"),
            given.pop("size", 1),
            given.pop("model-rate", 0),
            {None: 0, "0": -1}[given.pop("prewarm", None)],
            *(given.pop(f"knob{i + 1}") for i in range(len(given))),
        ]
        program = wasm_build / "bin" / "web_play.js"
        subprocess.run(["node", program, model, raw_in, raw_out, *map(str, numbers)], check=True)
        soundfile.write(result, np.fromfile(raw_out, np.float32), rate, "FLOAT")

    return run
