"""A double inside a model is computed as one, while its arguments are f32."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from onnx_support import assert_close, assert_valid, model_of, noise, run_tactus, saved

LARGE = np.float64(2**30)

# Each adds a number that would swallow x in f32, and takes its effect out again.
BODIES = {
    "mod": "m = Mod<fmod = 1>(far, three)   r = Sub(m, three)",
    "integers": "t = Mul(far, three)   i = Cast<to = 7>(t)   f = Cast<to = 11>(i)   r = Sub(t, f)",
    "sine": "r = Sin(far)",
    "softmax": "r = Softmax(far)",
    "mean": "m = ReduceMean(far, last)   r = Sub(far, m)",
    "cumsum": "c = CumSum(far, two)   r = Mod<fmod = 1>(c, three)",
    "matmul": "m = MatMul(far, balanced)   r = Add(m, near)",
    "conv": "r = Conv<pads = [0, 0]>(wider, difference)",
    "pool": "p = AveragePool<kernel_shape = [2]>(wider)   r = Sub(p, large)",
    "transform": "u = Unsqueeze(far, last)   s = DFT(u)   b = DFT<inverse = 1>(s)"
    "   g = Gather<axis = 3>(b, zero)   r = Sub(g, large)",
}


def model_with(body):
    return model_of(
        f"""g (float[1, 1, 6] x) => (float[1, 1, 6] y) {{
            near = Cast<to = 11>(x)   far = Add(near, large)
            wider = Pad<mode = "edge">(far, pads)
            {body}
            y = Cast<to = 1>(r) }}""",
        large=LARGE,
        three=np.float64(3),
        zero=np.int64(0),
        two=np.int64(2),
        last=np.int64([-1]),
        pads=np.int64([0, 0, 0, 0, 0, 1]),
        balanced=np.float64([[1], [-1]] * 3),
        difference=np.float64([[[1, -1]]]),
    )


@pytest.mark.parametrize("name", BODIES)
def test_keeps_precision_when_read_and_when_written(tactus, tmp_path, name):
    model, x = model_with(BODIES[name]), noise(1, 1, 6)
    want = ReferenceEvaluator(model).run(None, {"x": x})
    path, copy = saved(model, tmp_path), tmp_path / "copy.onnx"
    assert_close(run_tactus(tactus, path, [x], tmp_path), want)
    tactus("convert", path, copy)
    assert_valid(copy)
    assert_close(run_tactus(tactus, copy, [x], tmp_path), want)


def test_arguments_are_f32(tactus, tmp_path):
    model = model_of(
        "g (double[6] x) => (double[6] y) { far = Add(x, large)   y = Sub(far, large) }",
        large=LARGE,
    )
    x = noise(6)
    assert_close(run_tactus(tactus, saved(model, tmp_path), [x], tmp_path), [x])


def test_a_written_f32_transform_is_read_as_one(tactus, tmp_path):
    """The writer widens it for other runtimes' sake."""
    model = model_of("g (float[1, 6, 2] x) => (float[1, 6, 2] y) { y = DFT(x) }")
    copy = tmp_path / "copy.onnx"
    tactus("convert", saved(model, tmp_path), copy)
    assert [node.op_type for node in onnx.load(copy).graph.node] == ["Cast", "DFT", "Cast"]
    assert "exact_" not in tactus("inspect", copy).stdout
