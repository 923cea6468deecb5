"""The ways in which a file can hold a model."""

import json

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx_support import assert_close, model_of, noise, run_onnxruntime, run_tactus, saved

X = noise(2, 3)
SCALED = "g (float[n, 3] x) => (float[n, 3] y) { y = Mul(x, w) }"


@pytest.fixture
def run(tactus, tmp_path):
    return lambda model, *inputs: run_tactus(tactus, saved(model, tmp_path), inputs, tmp_path)


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("dtype", "f2 f4 f8 ? i1 u1 i2 u2 i4 u4 i8 u8".split())  # noqa: SIM905
def test_tensor_fields(run, dtype, raw):
    want = X > 0 if dtype == "?" else noise(2, 3, dtype=np.dtype(dtype))
    element = helper.np_dtype_to_tensor_dtype(want.dtype)
    model = model_of("g () => (float[2, 3] y) { y = Identity(w) }")
    values = want.tobytes() if raw else want.ravel()
    model.graph.initializer.append(helper.make_tensor("w", element, want.shape, values, raw))
    assert_close(run(model), [want.astype(np.float32) if dtype == "f8" else want], 0, 0)


def test_constant_nodes(run):
    model = model_of("""g () => (float[2] a, float b, int64[2] c, int64 d, int32[1] e) {
        a = Constant<value_floats = [1.5, 2.5]>()   b = Constant<value_float = 3.5>()
        c = Constant<value_ints = [-1, 4]>()        d = Constant<value_int = 7>()
        e = Constant<value = int32[1] {-5}>() }""")
    assert [y.tolist() for y in run(model)] == [[1.5, 2.5], 3.5, [-1, 4], 7, [-5]]


def test_an_initializer_listed_as_an_input_is_a_weight(run):
    model = model_of("g (float[3] w, float[2, 3] x) => (float[2, 3] y) { y = Mul(x, w) }", w=X[0])
    assert_close(run(model, X), [X * X[0]])


def test_unsorted_nodes_and_unused_ones(run):
    model = model_of("""g (float[2, 3] x) => (float[2, 3] y) {
        y = Add(b, a)   unused = NonZero(x)   b = Neg(a)   a = Exp(x) }""")
    assert_close(run(model, X), [0 * X])


def test_omitted_inputs_and_outputs(run):
    model = model_of(
        """g (float[2, 3] x) => (float[2, 3] y, int64[2, 1] i) {
            y = Clip(x, , high)   v, i = TopK(x, k) }""",
        high=np.float32(0.25),
        k=[1],
    )
    model.graph.node[1].output[0] = ""
    assert_close(run(model, X), [np.minimum(X, 0.25), X.argmax(1)[:, None]])


def test_an_output_may_be_an_input_or_a_weight(run):
    model = model_of("g (float[2, 3] x) => (float[2, 3] x, float[3] w) {}", w=X[1])
    assert_close(run(model, X), [X, X[1]])


def test_functions_pass_attributes_along_and_have_defaults(run):
    model = model_of("""g (float[2, 3] x) => (float[2, 3] y, float[2, 3] z) {
            y = local.Outer<slope = 0.5>(x)   z = local.Outer(x) }
        <domain: "local", opset_import: ["" : 20, "local" : 1]>
        Outer <slope> (x) => (y) { t = local.Inner<leak: float = @slope>(x)   y = Neg(t) }
        <domain: "local", opset_import: ["" : 9]>
        Inner <leak: float = 0.25> (x, unused) => (y) {
            t = LeakyRelu<alpha: float = @leak>(x)   y = Clip<max = 0.5>(t) }""")
    want = [-np.minimum(np.where(X < 0, slope * X, X), 0.5) for slope in (0.5, 0.25)]
    assert_close(run(model, X), want)


@pytest.mark.parametrize("rows", [1, 2])
def test_if_on_a_shape(run, rows):
    model = model_of(
        """g (float[n, 3] x) => (float[n, 3] y) {
            y = If(single) <
                then_branch = a () => (y) { y = Identity(late) },
                else_branch = b () => (u) {
                    u = If(always) <
                        then_branch = c () => (v) { v = Add(late, x) },
                        else_branch = d () => (v) { v = local.Missing(x) }> }>
            late = Neg(x)   rows = Shape<end = 1>(x)   single = Equal(rows, one) }""",
        one=[1],
        always=True,
    )
    assert_close(run(model, X[:rows]), [-X[:1] if rows == 1 else 0 * X])


def test_shape_arithmetic_on_a_symbolic_size_folds(tactus, tmp_path):
    model = model_of(
        """g (float[1, 4, time] x) => (float[1, 2, twice] y) {
            shape = Shape(x)   time = Gather(shape, last)   narrow = Cast<to = 6>(time)
            wide = Cast<to = 7>(narrow)   twice = Mul(wide, last)   t = Unsqueeze(twice, front)
            target = Concat<axis = 0>(lead, t)   r = Reshape(x, target)   y = Tanh(r) }""",
        last=2,
        front=[0],
        lead=[1, 2],
    )
    path, converted = saved(model, tmp_path), tmp_path / "converted.onnx"
    assert len(json.loads(tactus("inspect", path, "--json").stdout)["steps"]) == 1
    tactus("convert", path, converted)
    for x in noise(1, 4, 3), noise(1, 4, 8):
        assert_close(run_onnxruntime(converted, [x]), [np.tanh(x).reshape(1, 2, -1)])


@pytest.mark.parametrize("offset", [0, 3, 4096])
def test_external_data(tactus, tmp_path, offset):
    folder = tmp_path / "Modèle final"
    (folder / "sub").mkdir(parents=True)
    (folder / "sub" / "weights.bin").write_bytes(bytes(offset) + X[0].tobytes() + b"more")
    model = model_of(SCALED, w=X[0])
    onnx.external_data_helper.set_external_data(
        model.graph.initializer[0], "sub/weights.bin", offset
    )
    model.graph.initializer[0].ClearField("raw_data")
    assert_close(run_tactus(tactus, saved(model, folder, "M.ONNX"), [X], tmp_path), [X * X[0]])


def test_a_long_chain_in_reverse_order(run):
    model = model_of("g (float[2, 3] v0) => (float[2, 3] v20000) {}")
    nodes = [helper.make_node("Neg", [f"v{k}"], [f"v{k + 1}"]) for k in range(20000)]
    model.graph.node.extend(reversed(nodes))
    assert_close(run(model, X), [X])
