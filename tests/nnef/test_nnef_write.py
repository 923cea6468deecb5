"""Writing NNEF: Khronos's interpreter and tactus itself must give the source model's results."""

import tarfile
from pathlib import Path

import nnef
import numpy as np
import onnx
import onnxruntime
import pytest
from nnef_cases import CASES, FRAGMENTS, INPUTS
from nnef_files import assert_same, graph_text, load_arrays, tensor_file, write_folder

PACKAGES = Path(__file__).parent.parent / "coreml" / "packages"
X = np.array([[[-2.5, 0.5, 1.5, 1e-6], [0.25, -0.75, 3, -1e-7]]], "f4")
INDICES = np.array([-1, 2], "i8")


def narrowed(arrays):
    return [array.astype({"f": "f4", "b": "?"}.get(array.dtype.kind, "i4")) for array in arrays]


@pytest.fixture
def check(tactus, run_model, tmp_path):
    def convert_and_run(model, inputs, expected, *options):
        saved, inputs, expected = tmp_path / "saved.nnef", narrowed(inputs), narrowed(expected)
        tactus("convert", model, saved, *options)
        assert "extension" not in (saved / "graph.nnef").read_text()
        with nnef.Session(str(saved), lowered=[]) as session:
            assert_same(session(*inputs), expected)
        assert_same(run_model(saved, inputs), expected)

    return convert_and_run


def save_onnx(folder, body, result="float", shape="1, 2, 4"):
    text = f"""<ir_version: 10, opset_import: ["" : 20]>
        g (float[{shape}] x, int64[2] i) => ({result}[] y) {{ {body} }}"""
    onnx.save(onnx.parser.parse_model(text), folder / "m.onnx")
    return folder / "m.onnx"


def ints(name, *values):
    return f"{name} = Constant<value_ints = {list(values)}>() "


@pytest.mark.parametrize("name", [name for name in CASES if name != "desample"])
def test_from_nnef(name, check, tmp_path):
    body, expected = CASES[name]
    write_folder(tmp_path, {"graph.nnef": graph_text(body, FRAGMENTS, **INPUTS)})
    check(tmp_path, INPUTS.values(), [np.asarray(expected)])


def test_outside_cases(shared, check):
    for graph in sorted((shared / "data" / "nnef").glob("*/graph.nnef")):
        print(graph.parent.name)
        if "desample" not in graph.read_text():
            check(graph.parent, load_arrays(graph.parent / "in"), load_arrays(graph.parent / "out"))


@pytest.mark.parametrize(
    ("name", "dims"),
    [
        ("bitcrusher", ["x0_0=64"]),
        ("encoder", []),
        ("layers", []),
        ("lstm", ["x0_1=40"]),
        ("mobilenet", ["x0_2=8", "x0_3=8"]),
        ("other_cells", []),
        ("recurrent", []),
        ("tcn", ["x0_2=100"]),
    ],
)
def test_from_coreml(name, dims, check):
    arrays = np.load(PACKAGES / f"{name}.npz")
    inputs, outputs = ([arrays[k] for k in arrays if k.startswith(s)] for s in ("0_in", "0_out"))
    check(PACKAGES / f"{name}.mlpackage", inputs, outputs, *(f"--dim={dim}" for dim in dims))


@pytest.mark.parametrize(
    "body",
    [
        "y = Round(x)",
        "y = Erf(x)",
        "a = Elu(x) y = Softplus(a)",
        "y = LogSoftmax(x)",
        "y = ReduceProd(x)",
        "a = Constant<value_int = 2>() y = CumSum<reverse = 1>(x, a)",
        "y = Gather<axis = 2>(x, i)",
        ints("k", -1, 1) + "y = Gather<axis = 2>(x, k)",
        "k = ArgMin<axis = 2>(x) y = GatherElements<axis = 2>(x, k)",
        "k = ArgMax<axis = 2>(x) j = Mul(k, k) y = Cast<to = 1>(j)",
        ints("p", 0, 0, 3, 0, 0, 1) + 'y = Pad<mode = "wrap">(x, p)',
        ints("s", 1, 3, 7) + 'y = Resize<mode = "linear">(x, , , s)',
        *(
            ints("s", 1, 1, 2, 4)
            + "g = Constant<value = float[1, 1, 3, 2] {0.1, -0.3, -1.1, 0.2, 0.9, 1.7}>()"
            f' a = Reshape(x, s) y = GridSample<mode = "{mode}">(a, g)'
            for mode in ("linear", "nearest", "cubic")
        ),
        ints("s", 2, 4, 1) + "a = Reshape(x, s) y = DFT<onesided = 1>(a)",
        ints("s", 1, 2, 1, 2, 2, 1) + "a = Reshape(x, s) y = Transpose(a)",
        ints("s", 3, 1, 4, 2)
        + "a = Transpose<perm = [0, 2, 1]>(x) b = Expand(a, s) y = MatMul(x, b)",
        "a = Transpose<perm = [1, 0, 2]>(x) k = Constant<value = int64[2, 1] {1, 0}>()"
        " b = Neg(a) y = ScatterND(a, k, b)",
        "s = Constant<value_float = 0.015>() a = QuantizeLinear(x, s) y = DequantizeLinear(a, s)",
    ],
)
def test_from_onnx(body, check, tmp_path):
    model = save_onnx(tmp_path, body)
    expected = onnxruntime.InferenceSession(model).run(None, {"x": X, "i": INDICES})
    check(model, [X, INDICES], expected)


def test_names_become_identifiers(tactus, tmp_path):
    names = ["in put", "in/put", "t1", "graph", "0"]
    model = onnx.load(save_onnx(tmp_path, "y = Relu(x)"))
    model.graph.input.extend(onnx.helper.make_tensor_value_info(name, 1, [1]) for name in names)
    onnx.save(model, tmp_path / "m.onnx")
    tactus("convert", tmp_path / "m.onnx", tmp_path / "m.nnef")
    inputs = nnef.load_graph(str(tmp_path / "m.nnef")).inputs
    assert inputs == ["x", "i", "in_put", "in_put_1", "t1_1", "graph_1", "_0"]


@pytest.mark.parametrize(
    "large",
    ["k = Constant<value = double {1000000000.25}>()", "s = Mul(d, d) e = Exp(s) k = Mul(e, e)"],
    ids=["constant", "computed"],
)
def test_doubles_stay_doubles(large, tactus, run_model, tmp_path):
    """In f32, adding the large number would lose x."""
    body = f"d = Cast<to = 11>(x) {large} a = Add(d, k) b = Sub(a, k) y = Cast<to = 1>(b)"
    x = np.full((1, 2, 4), 3, "f4") + X.clip(0, 0.125)
    tactus("convert", save_onnx(tmp_path, body), tmp_path / "m.nnef")
    assert_same(run_model(tmp_path / "m.nnef", [x, INDICES.astype("i4")]), [x])


def test_state_and_archive(tactus, run_model, tmp_path):
    body = "w = variable(shape = [1, 2, 4], label = 'w'); y = update(w, w + x);"
    write_folder(tmp_path, {"graph.nnef": graph_text(body, x=X), "w.dat": tensor_file(X)})
    tactus("convert", tmp_path, tmp_path / "m.tgz")
    assert_same(run_model(tmp_path / "m.tgz", [X]), [2 * X])
    with tarfile.open(tmp_path / "m.tgz") as packed:
        write_folder(tmp_path / "m", {e.name: packed.extractfile(e).read() for e in packed})
    assert [op.name for op in nnef.load_graph(str(tmp_path / "m")).operations][-1] == "update"


@pytest.mark.parametrize(
    ("body", "options", "message"),
    [
        ("y = Relu(x)", {"shape": "n"}, 'cannot express the input "x", which is f32[n]'),
        ("y = Relu(x)", {"shape": "0"}, "each size must be at least 1"),
        ("[odd] y = Mod<fmod = 1>(x, x)", {}, 'cannot express rem "odd"'),
        ("[where] y = NonZero(x)", {"result": "int64"}, '"where", where data decides a size'),
        ("d = Cast<to = 11>(x) e = Erf(d) y = Cast<to = 1>(e)", {}, "as exact as f64"),
        ("y = Mul(i, i)", {"result": "int64"}, "cannot express mul"),
        ("y = BitwiseXor(i, i)", {"result": "int64"}, "the bits of integers"),
        (ints("k", 2) + "y, j = TopK(x, k)", {}, "but not sort"),
    ],
)
def test_a_refusal_leaves_the_old_file(body, options, message, tactus, tmp_path):
    old = write_folder(tmp_path, {"old.tgz": "old"}) / "old.tgz"
    assert message in tactus("convert", save_onnx(tmp_path, body, **options), old, status=1).stderr
    assert old.read_text() == "old"
