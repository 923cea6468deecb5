"""Long filters, phases, oversampling and random numbers, as ONNX."""

import subprocess

import numpy as np
import pytest
from onnx_support import (
    assert_close,
    assert_valid,
    model_of,
    noise,
    run_onnxruntime,
    run_tactus,
    saved,
)

COUNT = 40000


@pytest.fixture(scope="module")
def written(programs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("signals")
    subprocess.run([programs / "onnx_save_signals"], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("ending", ["", "-plan"])
@pytest.mark.parametrize(("name", "error"), [("fir", 2e-4), ("oversampled", 1e-5), ("phase", 0)])
def test_onnx_runtime_agrees(tactus, written, tmp_path, name, error, ending):
    path, inputs = written / f"{name}{ending}.onnx", [noise(1, 2, 4000)]
    assert_valid(path)
    ours = run_tactus(tactus, written / f"{name}.onnx", inputs, tmp_path)
    assert_close(run_onnxruntime(path, inputs), ours, error, 0)


def assert_distributed(values, mean, deviation):
    """Within five standard errors."""
    assert abs(values.mean() - mean) < 5 * deviation / np.sqrt(values.size)
    assert abs(values.std() - deviation) < 5 * deviation / np.sqrt(values.size)


def test_onnx_runtime_draws_the_same_distribution(written):
    assert_valid(written / "noise.onnx")
    (y,) = run_onnxruntime(written / "noise.onnx", [noise(1, 2, COUNT)])
    assert y.shape == (1, 2, COUNT)
    assert_distributed(y, 3, np.sqrt(4 + 1 / 3))


@pytest.mark.parametrize(
    ("node", "element", "mean", "deviation"),
    [
        (f"RandomNormal<shape = [{COUNT}]>()", "float", 0, 1),
        (f"RandomUniform<shape = [{COUNT}], dtype = 10, seed = 0.0>()", "float16", 0.5, 12**-0.5),
        ("RandomNormalLike<mean = -2.0, scale = 3.0, seed = 0.25>(x)", "float", -2, 3),
        ("RandomUniformLike<low = 2.0, high = 8.0, dtype = 11>(x)", "double", 5, 3**0.5),
        ("Bernoulli(x)", "float", 0.2, 0.4),
        ("Bernoulli<dtype = 9, seed = 3.0>(x)", "bool", 0.2, 0.4),
    ],
)
def test_random_operator(run_model, tmp_path, node, element, mean, deviation):
    model = model_of(f"g (float[{COUNT}] x) => ({element}[{COUNT}] y) {{ y = {node} }}")
    (y,) = run_model(saved(model, tmp_path), [np.full(COUNT, 0.2, np.float32)])
    assert y.dtype == {"float16": np.float16, "bool": bool}.get(element, np.float32)
    assert_distributed(y.astype(float), mean, deviation)


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [("", "", False), ("<seed = 1.0>", "<seed = 1.5>", False), ("<seed = 0.0>",) * 2 + (True,)],
)
def test_only_equal_seeds_merge(run_model, tmp_path, first, second, same):
    model = model_of(
        f"""g (float[100] x) => (float[100] y) {{
            a = RandomNormalLike{first}(w)   b = RandomNormalLike{second}(w)
            d = Sub(a, b)   y = Add(x, d) }}""",
        w=noise(100),
    )
    (y,) = run_model(saved(model, tmp_path), [np.zeros(100, np.float32)])
    assert np.all((y == 0) == same)


def test_random_integers_are_refused(tactus, tmp_path):
    model = model_of("g (int32[3] x) => (int32[3] y) { y = RandomNormalLike(x) }")
    assert "i32" in tactus("inspect", saved(model, tmp_path), status=1).stderr
