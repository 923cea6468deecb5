"""Scan, Loop and sequences are read as ONNX Runtime runs them, and loops are written as Scan."""

import json
import subprocess

import numpy as np
import onnx
import pytest
from onnx_support import (
    arrays,
    assert_close,
    assert_valid,
    model_of,
    noise,
    numbered,
    open_session,
    run_onnxruntime,
    run_tactus,
    saved,
)

X = noise(1, 2, 80)
CONSTANTS = {
    **{name: np.int64(k) for k, name in enumerate(["zero", "one", "two", "three"])},
    **{name: np.int64([k]) for k, name in enumerate(["at0", "at1", "at2"])},
    "back": np.int64([-1]),
    "yes": np.bool_(True),
    "half": np.float32(0.5),
    "a": np.float32([0.9, -0.7]),
    "h0": np.float32([[0.25, -1]]),
    "turn": np.float32([[0.8, -0.5], [0.5, 0.8]]),
    "rows": np.int64([[[0, 0, 0], [0, 1, 0]]]),
    "on_time": np.int64([0, 0, 1]),
    "by_two": np.int64([0, 0, 2]),
}


def signal_model(text, opset=20, result="float[1, 2, length] y"):
    """From x to y, where T is the length, and `zeros` is like x."""
    start = "shape = Shape(x)  T = Gather(shape, two)  zeros = ConstantOfShape(shape)"
    return model_of(
        f"g (float[1, 2, time] x) => ({result}) {{ {start}\n{text} }}", opset, **CONSTANTS
    )


def loop(outputs, given, carried, results, body, count="T"):
    return f"""{outputs} = Loop({count}, yes, {given}) <body = b (int64 t, bool go, {carried})
        => (bool on, {results}) {{ on = Identity(go)\n{body} }}>"""


def smoother(read, count="T", cell="Identity"):
    """A one-pole filter on `read`, which gives u. Its outputs are stacked."""
    body = f"{read}  p = Mul(h, a)  s = Add(p, u)  n = {cell}(s)  o = Identity(n)"
    text = loop("last, ys", "h0", "float[1, 2] h", "float[1, 2] n, float[1, 2] o", body, count)
    return text + "y = Transpose<perm = [1, 2, 0]>(ys)"


def assign(place, value):
    """`next` is `all` with all[:, :, place] = value."""
    return f"""moved = Mul({place}, on_time)  places = Add(rows, moved)
        next = ScatterND(all, places, {value})"""


STEP = "u = Gather<axis = 2>(x, t)  p = Mul(h, a)  n = Add(p, u)"
SCAN = """last, y = Scan<num_scan_inputs = 1, scan_input_axes = [-1], scan_output_axes = [2], {}
    body = b (float[1, 2] h, float[1, 2] u) => (float[1, 2] n, float[1, 2] o) {{
        {}  o = Identity(n) }}>(h0, x)"""
SEQUENCE, WHOLE = "seq(float[1, 2])", "float[1, 2, ?]"

# These stream, and become filters.
LINEAR = {
    "scan": SCAN.format("", "p = Mul(h, a)  n = Add(p, u)"),
    "matrix": SCAN.format("", "p = MatMul(h, turn)  n = Add(p, u)"),
    "gated": SCAN.format("", "k = Sigmoid(u)  d = Sub(u, h)  p = Mul(k, d)  n = Add(h, p)"),
    "selective": """u = Transpose<perm = [2, 0, 1]>(x)
        last, ys = Scan<num_scan_inputs = 1, body = b (float[2, 2] h, float[1, 2] v)
            => (float[2, 2] n, float[1, 2] o) {
                step = Softplus(v)  rate = Abs(turn)  e = Mul(step, rate)  m = Neg(e)  k = Exp(m)
                column = Transpose(v)  fed = Mul(column, step)  p = Mul(k, h)  n = Add(p, fed)
                o = MatMul(v, n) }>(turn, u)
        y = Transpose<perm = [1, 2, 0]>(ys)""",
    "gather": smoother("u = Gather<axis = 2>(x, t)"),
    "slice": smoother(
        """f = Unsqueeze(t, at0)  e = Add(f, one)  v = Slice(x, f, e, back)  u = Squeeze(v, at2)"""
    ),
    "ahead": "n1 = Sub(T, one)" + smoother("i = Add(t, one)  u = Gather<axis = 2>(x, i)", "n1"),
    "appended": "e = SequenceEmpty()"
    + loop(
        "last, list",
        "h0, e",
        f"float[1, 2] h, {SEQUENCE} s",
        f"float[1, 2] n, {SEQUENCE} longer",
        STEP + " longer = SequenceInsert(s, n)",
    )
    + "y = ConcatFromSequence<axis = -1, new_axis = 1>(list)",
    "unbound": "parts = SplitToSequence<axis = 2, keepdims = 0>(x)  count = SequenceLength(parts)"
    + smoother("u = SequenceAt(parts, t)", "count"),
    "concatenated": "e = Slice(x, at0, at0, at2)"
    + loop(
        "last, y",
        "h0, e",
        f"float[1, 2] h, {WHOLE} all",
        f"float[1, 2] n, {WHOLE} next",
        STEP + " v = Unsqueeze(n, at2)  next = Concat<axis = 2>(all, v)",
    ),
    "assigned": loop(
        "last, y",
        "h0, zeros",
        f"float[1, 2] h, {WHOLE} all",
        f"float[1, 2] n, {WHOLE} next",
        STEP + " " + assign("t", "n"),
    ),
    "read back": "longer = Add(shape, by_two)  room = ConstantOfShape(longer)"
    + loop(
        "full",
        "room",
        f"{WHOLE} all",
        f"{WHOLE} next",
        """u = Gather<axis = 2>(x, t)  old = Gather<axis = 2>(all, t)  p = Mul(old, a)
           n = Add(p, u)  i = Add(t, two) """
        + assign("i", "n"),
    )
    + "end = Add(T, at2)  y = Slice(full, at2, end, at2)",
}

NONLINEAR = {
    "cell": smoother("u = Gather<axis = 2>(x, t)", cell="Tanh"),
    "counter as a number": smoother(
        "f = Cast<to = 1>(t)  s0 = Sin(f)  v = Gather<axis = 2>(x, t)  u = Mul(v, s0)"
    ),
    "layers": loop(
        "y",
        "x",
        f"{WHOLE} v",
        f"{WHOLE} w",
        "f = Cast<to = 1>(t)  s = Add(v, f)  w = Tanh(s)",
        "three",
    ),
}

OFFLINE = {
    "reversed scan": SCAN.format(
        "scan_input_directions = [1], scan_output_directions = [1],", "p = Add(h, u)  n = Tanh(p)"
    ),
    "last state": SCAN.format("", "p = Mul(h, a)  n = Add(p, u)").replace("last, y", "last, all")
    + "y = Unsqueeze(last, at2)",
    "short scan": "few = Slice(x, at0, at2, at2)"
    + SCAN.format("scan_output_directions = [1],", "n = Add(h, u)").replace("h0, x", "h0, few"),
    "backwards": smoother("e = Sub(T, one)  i = Sub(e, t)  u = Gather<axis = 2>(x, i)"),
    "wrapping": smoother("i = Sub(t, one)  u = Gather<axis = 2>(x, i)"),
    "not affine": smoother("i = Mod(t, three)  u = Gather<axis = 2>(x, i)"),
    "windows": "n2 = Div(T, three)"
    + smoother(
        """f = Mul(t, at2)  e = Add(f, three)  v = Slice(x, f, e, at2)
           u = ReduceMax<keepdims = 0>(v, at2)""",
        "n2",
    ),
    "in place": "n1 = Sub(T, one)"
    + loop(
        "y",
        "x",
        f"{WHOLE} all",
        f"{WHOLE} next",
        """i = Add(t, one)  u = Gather<axis = 2>(all, i)  old = Gather<axis = 2>(all, t)
           p = Mul(old, a)  n = Add(p, u) """
        + assign("i", "n"),
        "n1",
    ),
    "whole tensor read": loop(
        "y",
        "x",
        f"{WHOLE} all",
        f"{WHOLE} next",
        "m = ReduceMean<keepdims = 0>(all, at2)  u = Gather<axis = 2>(all, t)  n = Sub(u, m) "
        + assign("t", "n"),
    ),
    "sequences": """m = Neg(x)  few = Slice(x, at0, at2, at2)  s = SequenceConstruct(x, few)
        s1 = SequenceInsert(s, m, one)  s2 = SequenceErase(s1, zero)  e = SequenceAt(s2, one)
        s3 = SequenceInsert(s2, e)  s4 = SequenceInsert(s3, x)  s5 = SequenceErase(s4)
        y = ConcatFromSequence<axis = 2>(s5)""",
    "split evenly": """s = SplitToSequence<axis = 2>(x, two)  e = SequenceAt(s, three)
        s1 = SequenceInsert(s, e, zero)  y = ConcatFromSequence<axis = 2>(s1)""",
}


def kernels(tactus, path, *options):
    steps = json.loads(tactus("inspect", path, "--json", *options).stdout)["steps"]
    return [step["kernel"] for step in steps]


@pytest.mark.parametrize("name", [*LINEAR, *NONLINEAR, *OFFLINE])
def test_reading(tactus, tmp_path, name):
    path = saved(signal_model((LINEAR | NONLINEAR | OFFLINE)[name]), tmp_path)
    want = run_onnxruntime(path, [X])
    assert_close(run_tactus(tactus, path, [X], tmp_path), want)
    if name not in OFFLINE:
        tactus("check", path, tmp_path / "input0.npy", "--block", 37)
    if name in LINEAR:
        assert "iir" in kernels(tactus, path, tmp_path / "input0.npy")

    tactus("convert", path, tmp_path / "again.onnx")
    assert_valid(tmp_path / "again.onnx")
    assert_close(run_onnxruntime(tmp_path / "again.onnx", [X]), want)


@pytest.mark.parametrize("name", ["gather", "cell", "matrix"])
def test_plans(tactus, tmp_path, name):
    """A look-ahead comes first, so that the stream has a warm-up to sit out."""
    text = (LINEAR | NONLINEAR)[name].replace("(x, t)", "(late, t)").replace("h0, x", "h0, late")
    text = "late = AveragePool<kernel_shape = [4], pads = [0, 3], count_include_pad = 1>(x)" + text
    source, path = saved(signal_model(text), tmp_path), tmp_path / "plan.onnx"
    [want] = run_onnxruntime(source, [X])
    tactus("inspect", source, "--dim", "time=80", "-o", path)
    assert_valid(path)
    assert_close(run_onnxruntime(path, [X]), [want])

    tactus("inspect", source, "--block", 8, "-o", path)
    assert_valid(path)
    session = open_session(path)
    names = [port.name.removesuffix(".next") for port in session.get_outputs()]
    states, blocks = {}, []
    for k, block in enumerate(np.split(X, 10, axis=2)):
        feed = {"x": block, "elapsed": np.array(min(8 * k, 3))}
        y, *carried = session.run(None, feed | states)
        states = dict(zip(names[1:], carried))
        blocks.append(y)
    assert_close([np.concatenate(blocks, 2)[..., 3:]], [want[..., :-3]])


def test_scan_with_a_batch_axis(tactus, tmp_path):
    model = model_of(
        """g (float[2, 3] h0, float[2, time, 3] x) => (float[2, 3] last, float[2, time, 3] y) {
            last, y = Scan<num_scan_inputs = 1, directions = [1],
                body = b (float[3] h, float[3] u) => (float[3] n, float[3] o) {
                    s = Add(h, u)  n = Tanh(s)  o = Neg(n) }>("", h0, x) }""",
        8,
    )
    path, inputs = saved(model, tmp_path), [noise(2, 3), noise(2, 40, 3)]
    assert_close(run_tactus(tactus, path, inputs, tmp_path), run_onnxruntime(path, inputs))


@pytest.mark.parametrize("count", ["T", "three"])
def test_each_turn_draws_other_numbers(tactus, tmp_path, count):
    body = "n = Identity(h)  o = RandomUniformLike<seed = 3.0>(h)"
    text = loop("last, ys", "h0", "float[1, 2] h", "float[1, 2] n, float[1, 2] o", body, count)
    path = saved(signal_model(text + "y = Transpose<perm = [1, 2, 0]>(ys)"), tmp_path)
    [y] = run_tactus(tactus, path, [X], tmp_path)
    assert len(np.unique(y)) == y.size


READS_ITS_LIST = "e = SequenceConstruct(h0)" + loop(
    "list",
    "e",
    f"{SEQUENCE} s",
    f"{SEQUENCE} s1",
    "h = SequenceAt(s, t)  s1 = SequenceInsert(s, h)",
)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (smoother("u = Concat<axis = 0>(h, h)"), "update"),
        (READS_ITS_LIST + "y = SequenceAt(list, one)", "may only append"),
        ("s = SequenceConstruct(x)  y = Neg(s)", "is a sequence"),
        ("y = SequenceConstruct(x)", "is a sequence"),
        ("y = SequenceAt(x, one)", "needs a sequence"),
        ("s = SequenceConstruct(x)  y = SequenceAt(s, one)", "within its sequence"),
        ("s = SequenceEmpty()  y = ConcatFromSequence<axis = 0>(s)", "is empty"),
        (SCAN.format("scan_input_directions = [2],", "n = Add(h, u)"), "direction"),
        (SCAN.format("", "n = Add(h, u)").replace("(h0, x)", "(x)"), "do not match"),
    ],
)
def test_refusals(tactus, tmp_path, text, reason):
    done = tactus("inspect", saved(signal_model(text), tmp_path), status=None)
    assert done.returncode != 0
    assert reason in done.stderr


def test_writing_filters_and_loops(tactus, programs, tmp_path):
    subprocess.run([programs / "onnx_save_feedback"], cwd=tmp_path, check=True)
    for case in sorted(tmp_path.iterdir()):
        path, x, want = case / "graph.onnx", np.load(case / "x.npy"), [np.load(case / "y.npy")]
        assert_valid(path)
        assert_close(run_onnxruntime(path, [x]), want)
        assert_close(run_tactus(tactus, path, [x], case), want)

        # Another tool's copy has only the standard operators to go by.
        model = onnx.load(path)
        model.producer_name = "another"
        assert_close(run_tactus(tactus, saved(model, case), [x], case), want)


@pytest.mark.parametrize("export", ["legacy", "dynamo"])
@pytest.mark.parametrize("name", ["biquads", "lru"])
def test_exported_network(tactus, shared, tmp_path, name, export):
    case = shared / "data" / "networks" / name
    path, inputs = case / f"{export}.onnx", numbered(case / "in")
    [got], [want] = run_tactus(tactus, path, inputs, tmp_path), arrays(case / "out")
    assert np.std(got - want) < 1e-4 * np.std(want)
    tactus("check", path, *inputs, "--block", 37)
    steps = kernels(tactus, path, *inputs)
    assert steps == ["iir"] if name == "biquads" else steps.count("iir") == 1
