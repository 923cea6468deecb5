"""What the ONNX tests share: models from text, and runs in tactus and in ONNX Runtime."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


def folders(kind):
    """The names of the outside data's cases. If it is absent, one name, whose test will skip."""
    return sorted(path.name for path in (DATA / kind).glob("*") if path.is_dir()) or ["absent"]


def model_of(text, opset=20, **constants):
    """A model from ONNX's text syntax, with these initializers."""
    imports = f'"" : {opset}, "local" : 1'
    model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]>\n{text}")
    for name, value in constants.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    return model


class Fixed:
    """An operand that is an initializer."""

    def __init__(self, value, dtype=None):
        self.value = np.asarray(value, dtype)


def declare(name, value, shape):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), shape)


def model_of_node(op, opset, operands, outputs, attributes):
    """A model of one node, and its inputs by name. Operands are arrays, Fixed or None. The
    first has a symbolic batch. `outputs` is their count or names. `op` may begin with a domain."""
    domain, _, op = op.rpartition(".")
    names = ["" if operand is None else f"x{k}" for k, operand in enumerate(operands)]
    inputs = {name: x for name, x in zip(names, operands) if isinstance(x, np.ndarray)}
    fixed = {name: x.value for name, x in zip(names, operands) if isinstance(x, Fixed)}
    results = [f"y{k}" for k in range(outputs)] if isinstance(outputs, int) else outputs
    graph = helper.make_graph(
        [helper.make_node(op, names, results, domain=domain, **attributes)],
        "test",
        [
            declare(name, x, ["n", *x.shape[1:]] if name == "x0" else x.shape)
            for name, x in inputs.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in results if name],
        [numpy_helper.from_array(x, name) for name, x in fixed.items()],
    )
    imports = [helper.make_opsetid(*pair) for pair in ({domain: 1} | {"": opset}).items()]
    return helper.make_model(graph, ir_version=10, opset_imports=imports), inputs


def saved(model, folder, name="model.onnx"):
    path = folder / name
    path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    return path


def noise(*shape, dtype=np.float32):
    random = np.random.default_rng([len(shape), *shape])
    if np.issubdtype(dtype, np.integer):
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, True)
    return random.uniform(-1, 1, shape).astype(dtype)


def numbered(folder):
    """The files 0.npy, 1.npy... of a folder."""
    return [folder / f"{k}.npy" for k in range(len(list(folder.glob("*.npy"))))]


def arrays(folder):
    return [np.load(path) for path in numbered(folder)]


def as_files(folder, values):
    paths = [folder / f"input{k}.npy" for k in range(len(values))]
    for path, value in zip(paths, values):
        np.save(path, value)
    return paths


def run_tactus(tactus, path, inputs, folder, *options):
    """`inputs` are files or arrays."""
    if not all(isinstance(value, Path) for value in inputs):
        inputs = as_files(folder, inputs)
    for stale in numbered(folder / "results"):
        stale.unlink()
    tactus("run", path, *inputs, "-o", folder / "results", "--real-time", *options)
    return arrays(folder / "results")


@contextmanager
def case_runner(programs, folder, *options):
    """Gives run(model, inputs): the outputs or the refusal, all from one process, for speed."""
    for name in "in", "out":
        (folder / name).mkdir()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([programs / "onnx_run_cases", *options], **pipes) as process:

        def run(model, inputs):
            saved(model, folder)
            for stale in [*folder.glob("*/*.npy")]:
                stale.unlink()
            for k, value in enumerate(inputs):
                np.save(folder / "in" / f"{k}.npy", value)
            print(folder, file=process.stdin, flush=True)
            answer = process.stdout.readline()
            assert answer, "the runner has stopped"
            return answer.strip() or arrays(folder / "out")

        yield run
    assert process.returncode == 0


def open_session(path, optimised=True):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    if not optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(str(path), options)


def run_onnxruntime(path, inputs, optimised=True):
    """`inputs` are in order, or by name, where those that the model lacks are left out."""
    session = open_session(path, optimised)
    names = [port.name for port in session.get_inputs()]
    feed = (
        {name: inputs[name] for name in names} if isinstance(inputs, dict) else zip(names, inputs)
    )
    return session.run(None, dict(feed))


def assert_close(got, want, atol=1e-5, rtol=1e-4):
    assert [(x.dtype, x.shape) for x in got] == [(x.dtype, x.shape) for x in want]
    for ours, theirs in zip(got, want):
        if ours.dtype.kind == "f":
            np.testing.assert_allclose(ours.astype(float), theirs.astype(float), rtol, atol)
        else:
            np.testing.assert_array_equal(ours, theirs)


def assert_matches_case(got, folder):
    """Holds outputs to the tolerances of a published model's case.json."""
    case, want = json.loads((folder / "case.json").read_text()), arrays(folder / "out")
    assert_close(got, want, case["atol"], case["rtol"])
    for ours, theirs in zip(got, want):
        assert np.sqrt(np.mean((ours - theirs) ** 2.0)) <= case.get("rms_tol", np.inf)


def assert_valid(path):
    onnx.checker.check_model(str(path), full_check=True)
