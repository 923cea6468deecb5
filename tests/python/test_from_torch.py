"""Exporting from PyTorch, which is too large for CI to install."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

tactus = pytest.importorskip("tactus", reason="the package is not installed: see scripts/wheel")
torch = pytest.importorskip("torch", reason="PyTorch is not installed")
nn = torch.nn


class Amp(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.drop, self.out = (
            nn.GRU(1, 8, batch_first=True),
            nn.Dropout(),
            nn.Linear(8, 1),
        )

    def forward(self, x, gain, unused):
        return self.out(self.drop(self.cell(x * gain)[0])), x.abs()


class Centred(nn.Module):
    def forward(self, x):
        return x - x.mean(-1, keepdim=True)


class Inexpressible(nn.Module):
    def forward(self, x):
        return torch.special.bessel_j0(x)


def test_the_guide(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    guide = (Path(__file__).parents[2] / "docs/python.md").read_text()
    script = tmp_path / "guide.py"
    script.write_text("".join(re.findall(r"```python\n(.*?)```", guide, re.S)))
    export = runpy.run_path(script)["export"]
    assert export.streams and export.latency == 15 and export.error_db < -100


def test_a_module_in_training_with_knobs_and_two_outputs():
    amp, x = Amp(), torch.randn(1, 200, 1)
    knobs = {"gain": (0, 2, 1), "unused": (0, 1, 0)}
    export = tactus.from_torch(amp, x, sample_rate=44100, time_axis=1, knobs=knobs)
    assert amp.drop.training
    assert export.streams and export.latency == 0 and export.deadline_share > 0
    assert (export.model.sample_rate, export.model.knobs["gain"]) == (44100, (0, 2, 1))
    longer = torch.randn(1, 333, 1)
    want = amp.eval()(longer, 0.5, 0)[0].detach()
    np.testing.assert_allclose(export.model.stream()(longer, gain=0.5)[0], want, atol=1e-5)


def test_a_network_that_needs_the_whole_signal_still_runs_offline():
    export = tactus.from_torch(Centred(), torch.randn(1, 1, 100))
    assert not export.streams and "cannot stream" in export.reason
    np.testing.assert_allclose(export.model([[[1.0, 3.0]]]), [[[-1, 1]]])


def test_a_failed_export_keeps_the_old_file(tmp_path):
    (path := tmp_path / "net.onnx").write_text("old")
    export = tactus.from_torch(Inexpressible(), torch.randn(1, 1, 100), path)
    assert not export.streams
    assert [("bessel" in line) for line in export.reason.splitlines()] == [True, True]
    assert path.read_text() == "old"
