"""Graphs and plans written as ONNX pass the checker, and give the same results in ONNX Runtime."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_support import (
    arrays,
    assert_close,
    assert_matches_case,
    assert_valid,
    folders,
    model_of,
    noise,
    numbered,
    open_session,
    run_onnxruntime,
    run_tactus,
    saved,
)

LAYERS = model_of(
    """g (float[1, 2, time] x) => (float[1, 3, time] y) {
        ["first \\"conv\\""] c = Conv<pads = [2, 0]>(x, w, b)   r = Relu(c)
        ["second"] d = Conv<pads = [4, 0], dilations = [2]>(r, v)   y = Tanh(d) }""",
    w=noise(4, 2, 3),
    b=noise(4),
    v=noise(3, 4, 3),
)


def inputs_of(case):
    names = [port["name"] for port in json.loads((case / "case.json").read_text())["inputs"]]
    return dict(zip(names, arrays(case / "in")))


@pytest.mark.parametrize("name", folders("models"))
def test_published_model(tactus, shared, tmp_path, name):
    case, path = shared / "data" / "models" / name, tmp_path / "out.onnx"
    inputs = inputs_of(case)
    # A branch must be chosen, so what decides it is fixed.
    deciding = numbered(case / "in") if "sr" in inputs else []
    tactus("convert", case / "model.onnx", *deciding, path)
    assert_valid(path)
    assert_matches_case(run_onnxruntime(path, inputs), case)


@pytest.mark.parametrize("name", folders("models"))
def test_plan_of_a_published_model(tactus, shared, tmp_path, name):
    case, path = shared / "data" / "models" / name, tmp_path / "plan.onnx"
    done = tactus("inspect", case / "model.onnx", *numbered(case / "in"), "--json", "-o", path)
    assert_valid(path)
    assert len(onnx.load(path).graph.node) == len(json.loads(done.stdout)["steps"])
    assert_matches_case(run_onnxruntime(path, inputs_of(case)), case)


@pytest.mark.parametrize("name", folders("amps"))
def test_capture(tactus, shared, tmp_path, name):
    (capture,) = (shared / "data" / "amps" / name).glob("model.*")
    path = tmp_path / "amp.onnx"
    tactus("convert", capture, path)
    assert_valid(path)
    signal, *knobs = open_session(path).get_inputs()
    for frames in 1, 700:
        x = noise(*(frames if isinstance(size, str) else size for size in signal.shape))
        assert x.size == frames
        inputs = [x, *(np.full(knob.shape, 0.3, np.float32) for knob in knobs)]
        want = run_tactus(tactus, capture, inputs, tmp_path)
        assert_close(run_onnxruntime(path, inputs), want, atol=1e-4)
    assert_close(run_tactus(tactus, path, inputs, tmp_path), want, atol=1e-4)


def test_a_plan_describes_its_steps_and_values(tactus, tmp_path):
    source, path = saved(LAYERS, tmp_path), tmp_path / "plan.onnx"
    done = tactus("inspect", source, "--dim", "time=50", "--profile", "--json", "-o", path)
    steps, plan = json.loads(done.stdout)["steps"], onnx.load(path)
    assert_valid(path)
    assert len(plan.graph.node) == len(plan.functions) == len(steps)
    for node, step in zip(plan.graph.node, steps):
        facts = {entry.key: entry.value for entry in node.metadata_props}
        assert node.name.startswith(step["name"])
        assert facts["kernel"] == step["kernel"]
        assert int(facts["multiply_adds"]) == step["multiply_adds"]
        assert float(facts["time_ns"]) == pytest.approx(step["time_ns"], abs=1)
    assert {'first "conv"', "second"} <= {node.name for node in plan.graph.node}
    assert any({"Conv", "Tanh"} <= {node.op_type for node in f.node} for f in plan.functions)
    assert all("arena offset" in value.doc_string for value in plan.graph.value_info)
    x = noise(1, 2, 50)
    assert_close(run_onnxruntime(path, [x]), run_onnxruntime(source, [x]))


def test_the_plan_of_a_stream_carries_its_past_as_states(tactus, tmp_path):
    source, path = saved(LAYERS, tmp_path), tmp_path / "plan.onnx"
    tactus("inspect", source, "--block", 8, "-o", path)
    assert_valid(path)
    session, x = open_session(path), noise(1, 2, 24)
    names = [port.name.removesuffix(".next") for port in session.get_outputs()]
    states, blocks = {}, []
    for block in np.split(x, 3, axis=2):
        y, *carried = session.run(None, {"x": block} | states)
        states = dict(zip(names[1:], carried))
        blocks.append(y)
    assert_close([np.concatenate(blocks, 2)], run_onnxruntime(source, [x]))


def test_a_failed_write_leaves_the_old_file(tactus_path, tmp_path):
    source = saved(model_of("g () => (float[9999] w) {}", w=noise(9999)), tmp_path)
    old = saved(b"precious", tmp_path, "old.onnx")
    script = 'trap "" XFSZ; ulimit -f 8; exec "$@"'
    command = ["sh", "-c", script, "sh", tactus_path, "convert", source, old]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "cannot write" in done.stderr
    assert old.read_bytes() == b"precious"
    assert sorted(os.listdir(tmp_path)) == ["model.onnx", "old.onnx"]


def test_a_suppression_runs_in_onnxruntime():
    path = Path(__file__).parent / "stored" / "tally-1.0.onnx"
    assert_valid(path)
    inputs = {
        "boxes": np.float32([[0, 0, 4, 4], [5, 5, 9, 9], [5, 5, 9, 10], [5, 5, 9, 9]]),
        "scores": np.float32([0.5, 0.7, 0.9, 0.6]),
        "classes": np.int32([0, 0, 0, 1]),
    }
    indices, total, _ = run_onnxruntime(path, inputs)
    assert (indices.tolist(), total) == ([2, 3, 0, -1], 103)
