"""Random graphs, and their plans, give the reference evaluator's results in ONNX Runtime.
TACTUS_SEEDS=FIRST-LAST runs other seeds."""

import os
import subprocess

import numpy as np
import onnx
import onnx.inliner
import pytest
from onnx_support import arrays, assert_close, assert_valid, run_onnxruntime, saved

REDUCTIONS = {"ReduceSum": np.sum, "ReduceMean": np.sum, "ReduceProd": np.prod}


def overflows(path, inputs):
    """Whether an integer sum or product leaves its type or passes 2^53. ONNX leaves the first open,
    and ONNX Runtime, which reduces in doubles, gets neither right."""
    model = onnx.inliner.inline_local_functions(onnx.load(path))
    nodes = [node for node in model.graph.node if node.op_type in REDUCTIONS and node.input[1:]]
    del model.graph.output[:]
    names = list(dict.fromkeys(name for node in nodes for name in node.input))
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    if not nodes:
        return False
    values = dict(zip(names, run_onnxruntime(saved(model, path.parent), inputs, optimised=False)))
    for node in nodes:
        x, axes = (values[name] for name in node.input)
        if x.dtype.kind == "i":
            totals = REDUCTIONS[node.op_type](np.abs(x.astype(float)), tuple(axes))
            if not np.all(totals <= min(np.iinfo(x.dtype).max, 2**53)):
                return True
    return False


def problem_with(folder, name):
    path, inputs, want = folder / name, arrays(folder / "in"), arrays(folder / "out")
    errors = map(float, (folder / "errors.txt").read_text().split())
    try:
        assert_valid(path)
        got = run_onnxruntime(path, inputs, optimised=False)
        updates = [port for port in onnx.load(path).graph.output if port.name.endswith(".next")]
        assert len(got) == len(want) + len(updates)
    except Exception as error:
        return f"seed {folder.name}: {error}"
    try:
        for ours, theirs, allowed in zip(got, want, errors):
            assert_close([ours], [theirs], atol=allowed, rtol=0)
    except AssertionError as error:
        return None if overflows(path, inputs) else f"seed {folder.name}: {error}"
    return None


@pytest.mark.parametrize("name", ["graph.onnx", "plan.onnx"])
def test_random_graphs(programs, tmp_path, name):
    first, last = os.environ.get("TACTUS_SEEDS", "1-150").split("-")
    subprocess.run([programs / "onnx_save_random", first, last], cwd=tmp_path, check=True)
    folders = [path.parent for path in tmp_path.glob(f"*/{name}")]
    assert len(folders) > 0.8 * (int(last) - int(first))
    problems = [problem for folder in folders if (problem := problem_with(folder, name))]
    assert not problems, "\n".join(problems)
