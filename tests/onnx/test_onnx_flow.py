"""Sizes that data decides, branches, and loops with a condition, against ONNX Runtime. Each model
is loaded with nothing bound, and is also saved again and run from that file by both."""

import json

import numpy as np
import pytest
from onnx_support import (
    DATA,
    arrays,
    as_files,
    assert_close,
    assert_valid,
    case_runner,
    folders,
    model_of,
    noise,
    numbered,
    run_onnxruntime,
    run_tactus,
    saved,
)


def ints(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, np.float32)


def scalar(value):
    return np.array(value, np.float32 if isinstance(value, float) else None)


NUMBERS = {"zero": scalar(0.0), "one": scalar(1.0), "first": ints(0), "second": ints(1)}


@pytest.fixture
def run(programs, tmp_path):
    with case_runner(programs, tmp_path, "--unbound") as runner:
        yield runner


@pytest.fixture
def agree(run, tactus, tmp_path):
    def check(text, calls, opset=20, **constants):
        model = model_of(text, opset, **NUMBERS, **constants)
        path, copy = saved(model, tmp_path, "original.onnx"), tmp_path / "copy.onnx"
        tactus("convert", path, copy)
        plan = tmp_path / "plan.onnx"
        tactus("inspect", path, *as_files(tmp_path, calls[0]), "-o", plan)
        assert_valid(copy)
        assert_valid(plan)
        assert_close(run_onnxruntime(plan, calls[0]), run_onnxruntime(path, calls[0]))
        for inputs in calls:
            want = run_onnxruntime(path, inputs, optimised=False)
            for got in run(model, inputs), run(copy.read_bytes(), inputs):
                assert not isinstance(got, str), got
                assert_close(got, want)
            assert_close(run_onnxruntime(copy, inputs, optimised=False), want)
        return path

    return check


def test_masks_select_and_assign(agree):
    text = """g (float[n, 4] x)
        => (int64[2, k] places, float[k] picked, float[n, 4] y, float[m, 4] rows) {
        mask = Greater(x, zero)
        places = NonZero(mask)
        listed = Transpose(places)
        picked = GatherND(x, listed)
        roots = Sqrt(picked)
        y = ScatterND(x, listed, roots)
        index = Squeeze(first)
        column = Gather<axis = 1>(mask, index)
        rows = Compress<axis = 0>(x, column)
    }"""
    agree(text, [[noise(5, 4)], [-abs(noise(2, 4))], [abs(noise(1, 4))]])


@pytest.mark.parametrize(
    "attributes", ["sorted = 1", "sorted = 0", "axis = 0", "axis = -1, sorted = 0"]
)
def test_unique(agree, attributes):
    y = "float[a, b]" if "axis" in attributes else "float[a]"
    text = f"""g (float[n, m] x) => ({y} y, int64[k] i, int64[l] j, int64[k] c) {{
        y, i, j, c = Unique<{attributes}>(x)
    }}"""
    agree(text, [[np.round(noise(*shape))] for shape in [(30, 2), (2, 30), (1, 1)]])


def boxes_and_scores(batch, classes, count):
    return [abs(noise(batch, count, 4)), noise(batch, classes, count)]


@pytest.mark.parametrize("centred", [0, 1])
@pytest.mark.parametrize("rest", ["", ", most", ", most, overlap", ", all, overlap, least"])
def test_suppression_of_batches_and_classes(agree, centred, rest):
    text = f"""g (float[b, n, 4] boxes, float[b, c, n] scores) => (int64[k, 3] y) {{
        y = NonMaxSuppression<center_point_box = {centred}>(boxes, scores{rest})
    }}"""
    calls = [boxes_and_scores(2, 3, 20), boxes_and_scores(1, 1, 2)]
    agree(text, calls, most=ints(4), all=ints(2**63 - 1), overlap=floats(0.3), least=floats(0.2))


def test_suppression_with_settings_that_are_inputs(agree):
    text = """g (float[1, 20, 4] b, float[1, 2, 20] s, int64[1] m, float[1] o, float[1] t)
        => (int64[k, 3] y) {
        y = NonMaxSuppression(b, s, m, o, t)
    }"""
    settings = [(3, 0.1, -1), (100, 0.4, 0), (5, 0, 2), (0, 0.5, 0)]
    data = boxes_and_scores(1, 2, 20)
    agree(text, [[*data, ints(m), floats(o), floats(t)] for m, o, t in settings])


SIZED = {
    "y, i = TopK(x, p)": [[0], [2], [6]],
    "y = Reshape(x, p)": [[3, 8], [-1, 2], [0, -1], [24, 1]],
    "s = Concat<axis = 0>(p, six) y = Reshape(x, s)": [[4], [-1], [0]],
    "s = Concat<axis = 0>(p, rest) y = Reshape(x, s)": [[2], [12]],
    "r = Slice(x, first, second, first) y = Expand(r, p)": [[3, 6], [2, 1], [0, 1]],
    "y = Tile(x, p)": [[2, 1], [1, 3]],
    "y = ConstantOfShape(p)": [[2, 3], [0, 1]],
    "y, z = Split<axis = 1>(x, p)": [[2, 4], [6, 0]],
    'y = Pad(x, p, "", second)': [[2, 1], [-1, 3], [0, -2]],
    'y = Pad<mode = "reflect">(x, p, "", second)': [[2, 1], [0, 0]],
    's = Concat<axis = 0>(four, p) y = Resize<mode = "linear">(x, "", "", s)': [[9], [4]],
    "a, b, c = Split<num_outputs = 3>(p) y = Slice(x, a, b, second, c)": [
        [1, 4, 1],
        [-5, 2**63 - 1, 2],
        [4, 1, 1],
        [-1, -(2**63), -1],
        [100, 1, -3],
        [-100, -100, -1],
    ],
    "a, b, c = Split<num_outputs = 3>(p) d = Squeeze(a) e = Squeeze(b) f = Squeeze(c)"
    " r = Range(d, e, f) s = Cast<to = 1>(r) y = Unsqueeze(s, first)": [
        [1, 8, 3],
        [5, -2, -2],
        [3, 3, 1],
    ],
}


@pytest.mark.parametrize("nodes", SIZED)
def test_an_operand_that_is_a_size_may_be_data(agree, nodes):
    lists = SIZED[nodes]
    text = f"g (float[4, 6] x, int64[{len(lists[0])}] p) => (float[h, w] y) {{ {nodes} }}"
    calls = [[noise(4, 6), ints(*numbers)] for numbers in lists]
    agree(text, calls, six=ints(6), four=ints(4), rest=ints(-1))


def arena_of(tactus, path, *options):
    return json.loads(tactus("inspect", path, "--json", *options).stdout)["arena_bytes"]


def test_a_window_at_a_place_that_data_decides_has_room_only_for_itself(agree, tactus):
    text = """g (float[100000] x, int64[1] p) => (float[k] y) {
        e = Add(p, six)
        w = Slice(x, p, e)
        s = Softmax(w)
        y = Concat<axis = 0>(s, w)
    }"""
    path = agree(text, [[noise(100000), ints(p)] for p in (70000, 99998, -9)], six=ints(6))
    assert arena_of(tactus, path) < 4096


def test_a_count_of_a_mask_is_bounded_by_its_size_and_not_by_the_limit(agree):
    text = """g (float[3000] x) => (float[k, 2] y) {
        mask = Greater(x, zero)
        ones = Cast<to = 7>(mask)
        count = ReduceSum(ones)
        shape = Concat<axis = 0>(count, two)
        y = Expand(one, shape)
    }"""
    agree(text, [[abs(noise(3000))], [noise(3000)]], two=ints(2))


FILLED = "g (int64[1] p) => (float[k] y) { y = Expand(one, p) }"


def test_a_size_out_of_range_is_a_failure(run):
    model = model_of(FILLED, **NUMBERS)
    assert "is 2049, but its bound is 2048" in run(model, [ints(2049)])
    assert "must not be negative" in run(model, [ints(-1)])


def test_the_command_raises_the_limit_unless_it_is_given(tactus, tmp_path):
    text = """g (float[20] x) => (float[k] y) {
        total = ReduceSum(x)
        p = Cast<to = 7>(total)
        y = Expand(total, p)
    }"""
    path, x = saved(model_of(text), tmp_path), np.full(20, 500, np.float32)
    assert_close(run_tactus(tactus, path, [x], tmp_path), [np.full(10000, 10000, np.float32)])
    files = as_files(tmp_path, [x])
    assert "--size-limit 16384" in tactus("check", path, *files).stderr
    tactus("bench", path, *files, "--seconds", "0")
    tactus("inspect", path, *files, "--profile")
    failure = tactus("run", path, *files, "-o", tmp_path, "--size-limit", "9999", status=1)
    assert "its bound is 9999. Raise it with --size-limit" in failure.stderr


def test_branches_on_data_nest_and_may_differ_in_size(agree):
    text = """g (float[n] x) => (float[k] y, float z) {
        total = ReduceSum<keepdims = 0>(x)
        positive = Greater(total, zero)
        y, z = If(positive) <
            then_branch = a () => (float[i] r, float s) {
                large = Greater(total, one)
                r = If(large) <
                    then_branch = c () => (float[j] t) { t = Concat<axis = 0>(x, x) },
                    else_branch = d () => (float[n] u) { u = Neg(x) }>
                s = Sqrt(total)
            },
            else_branch = b () => (float[3] v, float w) { v = Add(x, three) w = Identity(one) }>
    }"""
    agree(text, [[floats(1, 2)], [floats(0.5)], [floats(1, -2, -3)]], three=floats(1, 2, 3))


def squeezing(result, rest):
    return f"""g (float[n, m] x) => ({result} y) {{
        size = Shape<start = 1>(x)
        single = Equal(size, second)
        s = If(single) <
            then_branch = a () => (float[n] t) {{ t = Squeeze(x, second) }},
            else_branch = b () => (float[n, m] u) {{ u = Identity(x) }}>
        {rest}
    }}"""


@pytest.mark.parametrize(
    ("result", "rest", "width"),
    [
        ("float[n]", "y = Transpose<perm = [0]>(s)", 1),
        ("float[m, n]", "y = Transpose<perm = [1, 0]>(s)", 2),
        ("float[n]", "y = Neg(s)", 1),
        ("float[n, m]", "y = Neg(s)", 2),
    ],
)
def test_of_two_ranks_the_one_that_is_needed_is_taken_and_checked(agree, run, result, rest, width):
    text = squeezing(result, rest)
    agree(text, [[noise(3, width)]])
    assert "needs a branch's condition" in run(model_of(text, **NUMBERS), [noise(3, 3 - width)])


def test_a_side_that_the_shapes_rule_out_is_checked_not_to_run(agree, run):
    text = """g (float[4] x, bool c) => (float[4] y) {
        y = If(c) <
            then_branch = a () => (float[4] t) { t = Reshape(x, five) },
            else_branch = b () => (float[4] u) { u = Neg(x) }>
    }"""
    model = model_of(text, five=ints(5))
    assert_close(run(model, [noise(4), scalar(False)]), [-noise(4)])
    assert "condition to be false" in run(model, [noise(4), scalar(True)])


def halving(count, condition="more"):
    return f"""g (float[n] x, int64 most)
        => (float[n] y, float[k] all, float[t, n] each, float[t, n] kept) {{
        top = ReduceMax<keepdims = 0>(x)
        starts = Greater(top, one)
        empty = SequenceEmpty()
        y, all, list, each = Loop({count}, starts, x, x, empty) <
            body = b (int64 i, bool c, float[n] v, float[j] g, seq(float[n]) s)
                => (bool goes, float[n] w, float[l] h, seq(float[n]) r, float[n] e) {{
                w = Mul(v, half)
                h = Concat<axis = 0>(g, w)
                r = SequenceInsert(s, v)
                turn = Cast<to = 1>(i)
                e = Add(x, turn)
                peak = ReduceMax<keepdims = 0>(w)
                more = Greater(peak, one)
                goes = Identity({condition})
            }}>
        kept = ConcatFromSequence<axis = 0, new_axis = 1>(list)
    }}"""


@pytest.mark.parametrize(
    ("count", "condition"),
    [('""', "more"), ("most", "more"), ("three", "more"), ("endless", "more"), ("most", "c")],
)
def test_data_may_end_a_loop(agree, count, condition):
    calls = [[floats(1, 40), scalar(4)], [floats(3), scalar(50)]]
    numbers = {"half": scalar(0.5), "three": scalar(3), "endless": scalar(2**63 - 1)}
    agree(halving(count, condition), calls, **numbers)


def test_a_loop_may_not_start_and_is_never_cut_short(run):
    model = model_of(halving('""'), **NUMBERS, half=scalar(0.5))
    got = run(model, [floats(1, 0), scalar(0)])
    assert [x.shape for x in got] == [(2,), (2,), (0, 2), (0, 2)]
    assert "its bound is 2048" in run(model, [floats(np.inf), scalar(0)])


@pytest.mark.parametrize(("count", "condition"), [("most", "c"), ('""', "more")])
def test_a_loop_may_change_the_shapes_that_it_carries(agree, count, condition):
    """As a decoder reads the tokens that it adds to, and a detector gathers each class's boxes."""
    text = f"""g (float[2, 3] x, int64 most) => (float[2, k] y, float[m] found) {{
        y, found = Loop({count}, yes, x, nothing) <
            body = b (int64 i, bool c, float[2, j] v, float[l] f)
                => (bool goes, float[2, p] w, float[q] h) {{
                mean = ReduceMean(v, second)
                turn = Cast<to = 1>(i)
                angle = Add(mean, turn)
                token = Sin(angle)
                w = Concat<axis = 1>(v, token)
                mask = Greater(token, zero)
                flat = Squeeze(mask, second)
                picked = Compress(token, flat)
                h = Concat<axis = 0>(f, picked)
                more = Less(i, most)
                goes = Identity({condition})
            }}>
    }}"""
    calls = [[noise(2, 3), scalar(turns)] for turns in (5, 0, 40)]
    agree(text, calls, yes=scalar(True), nothing=floats())


def test_rows_are_repeated_as_often_as_data_says(agree):
    """As PyTorch writes repeat_interleave."""
    text = """g (float[n, 3] x, int64[n] counts) => (float[k, 3] y) {
        length = Shape(counts)
        ones = Expand(second, length)
        rows = SplitToSequence(x, ones)
        turns = Squeeze(length)
        empty = SequenceEmpty()
        list = Loop(turns, yes, empty) <
            body = b (int64 i, bool c, seq(float[j, 3]) s) => (bool goes, seq(float[j, 3]) r) {
                row = SequenceAt(rows, i)
                count = Gather(counts, i)
                height = Unsqueeze(count, first)
                shape = Concat<axis = 0>(height, second)
                repeated = Expand(row, shape)
                r = SequenceInsert(s, repeated)
                goes = Identity(c)
            }>
        y = ConcatFromSequence<axis = 0>(list)
    }"""
    agree(text, [[noise(4, 3), ints(2, 0, 1, 5)], [noise(1, 3), ints(0)]], yes=scalar(True))


def test_retired_operators(run):
    x = noise(1, 2, 3, 4)
    text = """g (float[1, 2, 3, 4] x) => (float[1, 2, 3, 2] y) {
        s = ImageScaler<scale = 0.5, bias = [1.0, -2.0]>(x)
        y = DynamicSlice(s, second, three, three)
    }"""
    want = (x / 2 + floats(1, -2).reshape(2, 1, 1))[..., 1:3]
    assert_close(run(model_of(text, 9, second=ints(1), three=ints(3)), [x]), [want])


@pytest.mark.parametrize("name", folders("refused"))
def test_models_that_were_once_refused(run, tactus, name):
    folder = DATA / "refused" / name
    if not folder.exists():
        pytest.skip("the outside data is absent")
    # ONNX Runtime rounds this one's activations; test_onnx_ort_operators.py compares with it.
    expect = [] if name == "dynamic_quantize_lstm" else ["--expect", folder / "out"]
    tactus("check", folder / "model.onnx", *numbered(folder / "in"), *expect)
    if name.startswith("flexible_"):
        got = run((folder / "model.onnx").read_bytes(), arrays(folder / "in"))
        assert_close(got, arrays(folder / "out"))
