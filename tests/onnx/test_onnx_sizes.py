"""Sizes that a model works out from a symbolic one, in floating point or as a remainder."""

import numpy as np
import pytest
from onnx_support import (
    assert_close,
    case_runner,
    model_of,
    noise,
    open_session,
    run_onnxruntime,
    saved,
)

NUMBERS = {"zero": 0, "half": 0.5, "one": 1, "three": 3, "seven": 7, "odd": 0.3, "back": -4}


def padded_by(formula):
    """Pads x by `amount`, which the formula makes from its length, `t` or `time` as a float."""
    return model_of(
        f"""g (float[1, n] x) => (float[1, m] y) {{
            shape = Shape(x)   t = Gather(shape, last)   time = Cast<to = 1>(t)
            {formula}
            count = Cast<to = 7>(amount)   size = Abs(count)   after = Unsqueeze(size, front)
            pads = Concat<axis = 0>(before, after)   y = Pad(x, pads) }}""",
        last=1,
        front=[0],
        before=[0, 0, 0],
        shift=-5,
        **{name: np.float32(number) for name, number in NUMBERS.items()},
    )


@pytest.mark.parametrize(
    "formula",
    [
        "q = Div(time, seven)   amount = Ceil(q)",
        "q = Div(time, back)   amount = Floor(q)",
        "q = Div(time, back)   amount = Ceil(q)",
        "amount = Div(time, back)",
        "a = Sub(time, seven)   b = Div(a, three)   c = Add(b, one)   amount = Ceil(c)",
        "a = Div(time, three)   amount = Sub(half, a)",
        "a = Mul(time, half)   b = Mul(three, a)   amount = Floor(b)",
        "a = Div(time, three)   b = Ceil(a)   c = Div(b, seven)   amount = Ceil(c)",
        "r = Range(zero, time, one)   amount = Size(r)",
        "r = Range(half, time, three)   amount = Size(r)",
        "r = Range(time, seven, back)   amount = Size(r)",
        "amount = Mod(shift, t)",
    ],
)
def test_it_stays_symbolic(tactus, tmp_path, formula):
    path, converted = saved(padded_by(formula), tmp_path), tmp_path / "converted.onnx"
    tactus("convert", path, converted)
    for length in range(1, 45):
        x = [noise(1, length)]
        assert_close(run_onnxruntime(converted, x), run_onnxruntime(path, x))


@pytest.mark.parametrize(
    "formula",
    [
        "amount = Mul(time, odd)",
        "amount = Div(seven, time)",
        "amount = Div(time, zero)",
        "a = Div(time, seven)   amount = Mul(a, seven)",
        "a = Div(time, seven)   b = Div(time, three)   amount = Add(a, b)",
    ],
)
def test_what_f32_might_round_otherwise_is_measured(programs, tmp_path, formula):
    model = padded_by(formula)
    path = saved(model, tmp_path, "original.onnx")
    with case_runner(programs, tmp_path, "--unbound") as run:
        for x in [noise(1, 10)], [noise(1, 21)], [noise(1, 30)]:
            if "zero" in formula:
                assert "its bound" in run(model, x)
            else:
                assert_close(run(model, x), run_onnxruntime(path, x))


@pytest.mark.parametrize(
    "body",
    [
        "y = Slice(x, minus_five, far_back, last, minus_one)",
        "f = Slice(x, minus_one, far, last)   y = Sub(x, f)",
        "f = Slice(x, minus_one, far, last)   s = Shape(f)   y = Expand(x, s)",
        "f = Slice(x, minus_one, far, last)   s = Shape(x)   y = Expand(f, s)",
        *(f'y = Resize(x, "", scales_{k})' for k in range(5)),
    ],
)
def test_a_symbolic_size_acts_as_a_fixed_one(tactus, tmp_path, body):
    scales = [1.3, 1.18, 1.0009765, 7 / 3, 1.5]
    model = model_of(
        f"g (float[1, n] x) => (float[1, m] y) {{ {body} }}",
        last=[1],
        minus_one=[-1],
        minus_five=[-5],
        far=[2**63 - 1],
        far_back=[-(2**63)],
        **{f"scales_{k}": np.float32([1, scale]) for k, scale in enumerate(scales)},
    )
    path, converted = saved(model, tmp_path), tmp_path / "converted.onnx"
    tactus("convert", path, converted)
    ours, theirs = open_session(converted), open_session(path)
    for length in range(1, 400):
        x = {"x": np.ones((1, length), np.float32) if "Resize" in body else noise(1, length)}
        assert_close(ours.run(None, x), theirs.run(None, x))


def test_padding_to_whole_hops_streams(tactus, tmp_path):
    formula = "q = Div(time, seven)   c = Ceil(q)   all = Mul(c, seven)   amount = Sub(all, time)"
    np.save(tmp_path / "x.npy", noise(1, 100))
    path = saved(padded_by(formula), tmp_path)
    assert "not streamed" not in tactus("check", path, tmp_path / "x.npy", "--block=16").stderr


def test_a_model_that_cannot_stay_symbolic_is_said_not_to_stream(tactus, tmp_path):
    np.save(tmp_path / "x.npy", noise(1, 100))
    path = saved(padded_by("amount = Mul(time, odd)"), tmp_path)
    done = tactus("check", path, tmp_path / "x.npy", "--block=16")
    assert "not streamed" in done.stderr
