"""Random graphs, and their plans, give the reference evaluator's results in ONNX Runtime.
TACTUS_SEEDS=FIRST-LAST runs other seeds."""

import os
import subprocess

import pytest
from onnx_support import arrays, assert_close, assert_valid, run_onnxruntime


def problem_with(folder, name):
    path, want = folder / name, arrays(folder / "out")
    errors = map(float, (folder / "errors.txt").read_text().split())
    try:
        assert_valid(path)
        got = run_onnxruntime(path, arrays(folder / "in"), optimised=False)
        assert len(got) == len(want)
        for ours, theirs, error in zip(got, want, errors):
            assert_close([ours], [theirs], atol=error, rtol=0)
    except Exception as error:
        return f"seed {folder.name}: {error}"
    return None


@pytest.mark.parametrize("name", ["graph.onnx", "plan.onnx"])
def test_random_graphs(programs, tmp_path, name):
    first, last = os.environ.get("TACTUS_SEEDS", "1-150").split("-")
    subprocess.run([programs / "onnx_save_random", first, last], cwd=tmp_path, check=True)
    folders = [path.parent for path in tmp_path.glob(f"*/{name}")]
    assert len(folders) > 0.8 * (int(last) - int(first))
    problems = [problem for folder in folders if (problem := problem_with(folder, name))]
    assert not problems, "\n".join(problems)
