"""Models that are easily read wrongly: the outside cases, and more of each kind."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from onnx_support import (
    arrays,
    assert_close,
    case_runner,
    folders,
    model_of,
    noise,
    run_onnxruntime,
    saved,
)


@pytest.mark.parametrize("name", folders("faults"))
def test_outside_case(shared, programs, run_model, tmp_path, name):
    folder = shared / "data" / "faults" / name
    (path,), inputs, want = folder.glob("model.*"), arrays(folder / "in"), arrays(folder / "out")
    if name.startswith("flexible_"):  # The command would fix the sizes.
        with case_runner(programs, tmp_path, "--unbound") as run:
            got = run(path.read_bytes(), inputs)
        if name == "flexible_squeeze_softmax" and isinstance(got, str):
            assert "squeeze" in got.lower()
            return
        assert not isinstance(got, str), got
    else:
        got = run_model(path, inputs)
    if path.suffix == ".nam":  # Only the last frames are given, after the history has filled.
        got = [ours[..., -theirs.shape[-1] :] for ours, theirs in zip(got, want)]
    want = [y.astype(np.float32) if y.dtype == np.float64 else y for y in want]
    assert_close(got, want, rtol=1e-3 if want[0].dtype == np.float16 else 1e-5)


def node(text, opset, **operands):
    """A model of these nodes and a result y. Operands whose names begin with x are inputs."""
    inputs = {name: x for name, x in operands.items() if name[0] == "x"}
    model = model_of(
        f"g () => () {{ {text} }}", opset, **{k: x for k, x in operands.items() if k not in inputs}
    )
    for name, x in inputs.items():
        element = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, element, x.shape))
    model.graph.output.append(onnx.helper.make_empty_tensor_value_info("y"))
    return model, inputs


HEADS = {"x": 3 * noise(2, 4, 5, 3), "xk": 3 * noise(2, 2, 6, 3), "xv": noise(2, 2, 6, 4)}
WHOLE = np.array([[2**24 + 1, -7], [46341, 3]], np.int64)
STANDARD = {
    "window": node("y = Attention<left_window_size = 1, right_window_size = 2>(x, xk, xv)",
                   25, **HEADS),
    "softcap": node("y = Attention<softcap = 0.5>(x, xk, xv, m)", 23, **HEADS, m=4 * noise(5, 6)),
    "capped scores": node(
        "a, b, c, y = Attention<softcap = 0.5, qk_matmul_output_mode = 1>(x, xk, xv, m)",
        24, **HEADS, m=noise(5, 6) > 0),
    "old hamming": node("y = HammingWindow(n)", 28, n=9),
    "new hamming": node("y = HammingWindow(n)", 29, n=9),
    "gemm of integers": node("y = Gemm<alpha = 0.25, beta = -1.5>(x, w, w)", 13,
                             x=WHOLE, w=WHOLE % 9),
    "integer to a float": node("y = Pow(x, p)", 15, x=WHOLE, p=np.float32(2)),
    "integer to floats": node("y = Pow(x, xp)", 15, x=abs(WHOLE), xp=np.float32([2, 1.5])),
    "float to integers": node("y = Pow(x, xp)", 15, x=np.float32([-1, -1]), xp=WHOLE[0]),
    "norm of integers": node("y = ReduceL2<axes = [1]>(x)", 13, x=WHOLE),
    "long range": node("y = Range(a, b, c)", 11,
                       a=np.int16(-30000), b=np.int16(30000), c=np.int16(1)),
    "small scale": node("y = DequantizeLinear<output_dtype = 10>(x, s)", 23,
                        x=np.int32([2_000_000_000]), s=np.float32(1e-8)),
    "one frame": node("y = STFT(x, step)", 17, x=noise(2, 6, 1), step=4),
    "mean of a scatter": node('y = ScatterElements<reduction = "mean">(x, i, u)', 29,
                              x=np.int8([100, -3]), i=[0, 0, 1], u=np.int8([120, 90, -4])),
}  # fmt: skip


@pytest.mark.parametrize("name", STANDARD)
def test_as_the_standard_says(run_model, tmp_path, name):
    model, inputs = STANDARD[name]
    want = ReferenceEvaluator(model).run(None, inputs)
    assert_close(run_model(saved(model, tmp_path), list(inputs.values())), want)


ACTIVATIONS = {
    "Relu": "",
    "Softsign": "",
    "Softplus": "",
    "Elu": ", activation_alpha = [0.7]",
    "LeakyRelu": ", activation_alpha = [0.3]",
    "ThresholdedRelu": ", activation_alpha = [0.1]",
    "Affine": ", activation_alpha = [0.4], activation_beta = [0.1]",
    "ScaledTanh": ", activation_alpha = [1.5], activation_beta = [0.6]",
    "hardsigmoid": ", activation_alpha = [0.1666667], activation_beta = [0.5]",
}


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_a_recurrent_activation_runs_streams_and_is_saved(tactus, run_model, tmp_path, name):
    settings = f'hidden_size = 3, activations = ["Sigmoid", "{name}"]{ACTIVATIONS[name]}'
    text = f"g (float[t, 1, 2] x) => (float[t, 1, 1, 3] y) {{ y = GRU<{settings}>(x, w, r) }}"
    path, x = saved(model_of(text, w=noise(1, 9, 2), r=noise(1, 9, 3)), tmp_path), noise(6, 1, 2)
    want = run_onnxruntime(path, [x])
    assert_close(run_model(path, [x]), want)
    assert "latency" in tactus("inspect", path, "--block=2", "--time-axis=0").stdout
    tactus("check", path, "--block=2", "--time-axis=0")
    for copy in tmp_path / "copy.onnx", tmp_path / "copy.nnef":
        tactus("convert", path, copy, "--dim", "t=6")
        assert_close(run_model(copy, [x]), want)
