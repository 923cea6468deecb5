"""check does not mislead, and a message names only what the command's user can change."""

import json

import cli_models as models
import numpy as np
import pytest
from onnx import TensorProto, helper

F32 = models.F32


def quantised(path, layers, fault=None, grid=1e-9):
    """Convolutions between 8-bit roundings. `fault` spoils the middle one. Weights on a
    coarse `grid` bring many sums to ties."""
    random = np.random.default_rng(0)
    nodes, constants, last = [], {}, "x"
    for i in range(layers):
        spoilt = fault if i == layers // 2 else None
        weights = np.float32(np.rint(random.normal(0, 1 / 12, (16, 16, 3, 3)) / grid) * grid)
        if spoilt == "one filter":
            weights[3] = weights[3].transpose(0, 2, 1).copy()
        constants |= {
            f"w{i}": weights,
            f"b{i}": np.full(16, -1 / 64 if spoilt == "rounds down" else 0, np.float32),
            f"s{i}": np.float32(1 / 32),
            f"t{i}": np.float32(1.1 / 32 if spoilt == "scale" else 1 / 32),
            f"z{i}": np.uint8(128),
            f"u{i}": np.uint8(129 if spoilt == "zero point" else 128),
        }
        nodes += [
            helper.make_node("Conv", [last, f"w{i}", f"b{i}"], [f"c{i}"], pads=[1] * 4),
            helper.make_node("QuantizeLinear", [f"c{i}", f"s{i}", f"z{i}"], [f"q{i}"]),
            helper.make_node("DequantizeLinear", [f"q{i}", f"t{i}", f"u{i}"], [f"d{i}"]),
        ]
        last = f"d{i}"
    kind = (F32, [1, 16, 32, 32])
    return models.save(path, nodes, {"x": kind}, {last: kind}, constants)


@pytest.fixture
def picture(tmp_path):
    values = np.random.default_rng(1).normal(size=(1, 16, 32, 32)).astype(np.float32)
    return models.array(tmp_path / "x.npy", values)


def test_ties_do_not_fail_a_quantised_model(tactus, tmp_path, picture):
    model = quantised(tmp_path / "m.onnx", 10, grid=0.01)
    tactus("run", model, picture, "-o", tmp_path / "out", "--isa=portable", "--disable=all")
    tactus("check", model, picture, "--expect", tmp_path / "out")
    tactus("check", model, picture, "--tolerance=0.0001", status=1)


@pytest.mark.parametrize(
    ("layers", "fault"),
    [(1, "rounds down"), (1, "zero point"), (1, "scale"), (10, "scale"), (10, "one filter")],
)
def test_a_wrong_quantised_model_fails(tactus, tmp_path, picture, layers, fault):
    tactus("run", quantised(tmp_path / "right.onnx", layers), picture, "-o", tmp_path / "out")
    wrong = quantised(tmp_path / "wrong.onnx", layers, fault)
    report = tactus("check", wrong, picture, "--expect", tmp_path / "out", status=1).stdout
    assert all("the expected" in line for line in report.splitlines() if "FAIL" in line)


def oscillator(path, step):
    nodes = [
        helper.make_node("Sigmoid", ["x"], ["pitch"]),
        helper.make_node("Mul", ["pitch", "step"], ["steps"]),
        helper.make_node("CumSum", ["steps", "axis"], ["phase"]),
        helper.make_node("Sin", ["phase"], ["y"]),
    ]
    kind = (F32, [1, 1, 4000])
    constants = {"step": np.float32(step), "axis": np.int64(2)}
    return models.save(path, nodes, {"x": kind}, {"y": kind}, constants)


@pytest.mark.parametrize(
    ("step", "error_db", "status"), [(4, -70, 0), (4, -58, 1), (0.01, -70, 1), (400, -53, 1)]
)
def test_a_running_total_excuses_only_its_last_bit(tactus, tmp_path, step, error_db, status):
    model = oscillator(tmp_path / "m.onnx", step)
    x = models.array(tmp_path / "x.npy", np.zeros((1, 1, 4000), np.float32))
    tactus("run", model, x, "-o", tmp_path / "out", "--precise")
    spoilt = np.load(tmp_path / "out/0.npy") * np.float32(1 + 10 ** (error_db / 20))
    np.save(tmp_path / "out/0.npy", spoilt)
    report = tactus("check", model, x, "--precise", "--expect", tmp_path / "out", status=status)
    assert "keeps a running total" in report.stdout


@pytest.mark.parametrize(("frames", "status"), [(400, 0), (403, 1)])
def test_a_resize_to_a_length_that_strides_do_not_divide(tactus, tmp_path, frames, status):
    nodes = [
        helper.make_node("MaxPool", ["x"], ["slow"], kernel_shape=[4], strides=[4]),
        helper.make_node("Shape", ["x"], ["sizes"]),
        helper.make_node("Resize", ["slow", "", "", "sizes"], ["y"], mode="linear"),
    ]
    kind = (F32, [1, 1, "time"])
    model = models.save(tmp_path / "m.onnx", nodes, {"x": kind}, {"y": kind}, {})
    x = np.random.default_rng(0).normal(size=(1, 1, frames)).astype(np.float32)
    done = tactus("check", model, models.array(tmp_path / "x.npy", x), "--block=37", status=status)
    assert ("try a multiple of 4" in done.stdout) == bool(status)


def test_real_quantised_model(tactus, shared):
    case = shared / "data/models/yunet_int8"
    tactus("check", case / "model.onnx", case / "in/0.npy")


@pytest.fixture
def unsqueezed(tmp_path):
    """A model whose input "axis" decides an axis, and files for it."""
    nodes = [helper.make_node("Unsqueeze", ["x", "axis"], ["y"])]
    inputs = {"x": (F32, [6]), "axis": (TensorProto.INT64, [1])}
    outputs = {"y": (F32, [None, None])}
    return [
        models.save(tmp_path / "m.onnx", nodes, inputs, outputs),
        models.array(tmp_path / "x.npy", np.ones(6, np.float32)),
        models.array(tmp_path / "axis.npy", np.int64([1])),
    ]


def test_a_frozen_input_is_named(tactus, unsqueezed, tmp_path):
    report = tactus("check", *unsqueezed, status=1).stdout
    assert report.startswith("FAIL") and report.count("\n") == 1
    assert '"axis" frozen' in report and "--bind" in report
    for line in (["bench", *unsqueezed, "--seconds=0"], ["inspect", *unsqueezed]):
        assert '"axis" frozen' in tactus(*line).stderr
    assert '"axis" frozen' in tactus("convert", *unsqueezed, tmp_path / "out.onnx").stderr
    report = json.loads(tactus("bench", *unsqueezed, "--seconds=0", "--json").stdout)
    assert report["frozen"] and report["frozen_inputs"] == [{"name": "axis"}]


def test_an_input_that_is_bound_is_no_surprise(tactus, unsqueezed):
    assert "frozen" not in tactus("check", *unsqueezed[:2], "--bind", "axis=1").stdout


def test_frozen_sizes_are_named(tactus, tmp_path):
    model = models.unary(tmp_path / "m.onnx", None)
    values = models.array(tmp_path / "x.npy", np.ones(3, np.float32))
    assert "sizes frozen" in tactus("check", model, values, status=1).stdout


@pytest.mark.parametrize(
    ("dtype", "shape", "word", "want"),
    [
        ("float32", [1], "0.25", [0.25]),
        ("float32", [], "2", 2),
        ("float16", [2, 1], "-0.5", [[-0.5], [-0.5]]),
        ("int32", ["n"], "1e3", [1000]),
        ("int64", [1], str(2**60 + 1), [2**60 + 1]),
        ("bool", [1], "1", [True]),
        ("int32", [1], "0.5", None),
        ("uint8", [1], "256", None),
        ("uint8", [1], "-1", None),
    ],
)
def test_a_number_fills_an_input(tactus, run_model, tmp_path, dtype, shape, word, want):
    model = models.unary(tmp_path / "m.onnx", shape, dtype)
    if want is None:
        assert "cannot hold" in tactus("inspect", model, "--bind", f"x={word}", status=1).stderr
    else:
        (got,) = run_model(model, [], "--bind", f"x={word}")
        assert got.dtype == dtype and got.tolist() == want


def test_the_memory_limit_is_an_option(tactus, tmp_path):
    line = ["inspect", models.convolutions(tmp_path / "m.onnx"), "--dim=time=100000"]
    message = tactus(*line, "--memory-limit=1K", status=1).stderr
    assert "1024 bytes" in message and "--memory-limit" in message
    assert "memory_limit" not in message
    tactus(*line, "--memory-limit=1K", "--memory-limit=0.5G")


def test_cures_are_the_commands(tactus, unsqueezed, tmp_path):
    message = tactus("inspect", unsqueezed[0], status=1).stderr
    assert "--bind" in message and "TAC_" not in message
    inputs = {"a": (F32, [2]), "b": (F32, [3])}
    nodes = [helper.make_node("Add", ["a", "b"], ["y"])]
    model = models.save(tmp_path / "bad.onnx", nodes, inputs, {"y": (F32, [3])})
    message = tactus("inspect", model, status=1).stderr
    assert "f32[3]" in message and "tac_" not in message
