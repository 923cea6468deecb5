"""The published models, through optimised real-time contexts."""

import json
import os
import platform

import pytest
from onnx_support import assert_matches_case, folders, numbered, run_tactus

ON_ARM = os.environ.get("TACTUS_MACHINE", platform.machine()) in ("aarch64", "arm64")


@pytest.mark.parametrize("isa", ["portable", *(["neondot"] if ON_ARM else ["avx2", "avx512vnni"])])
@pytest.mark.parametrize("name", folders("models"))
def test_published_model(tactus, shared, tmp_path, name, isa):
    case = shared / "data" / "models" / name
    got = run_tactus(tactus, case / "model.onnx", numbered(case / "in"), tmp_path, "--isa", isa)
    assert_matches_case(got, case)


def test_shape_arithmetic_folds_away(tactus, shared):
    def steps(name):
        model = shared / "data" / "models" / name / "model.onnx"
        return len(json.loads(tactus("inspect", model, "--json").stdout)["steps"])

    assert steps("gtcrn_raw") <= 1.05 * steps("gtcrn")
