"""Every mode of ONNX's Resize, against ONNX's own reference."""

import itertools

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

GRIDS = [
    "half_pixel",
    "asymmetric",
    "align_corners",
    "pytorch_half_pixel",
    "half_pixel_symmetric",
    "tf_crop_and_resize",
]
FILTERS = [
    {"mode": "nearest", "nearest_mode": rounding}
    for rounding in ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
] + [
    {"mode": mode, "antialias": antialias, "exclude_outside": exclude, "cubic_coeff_a": -0.6}
    for mode, antialias, exclude in itertools.product(["linear", "cubic"], [0, 1], [0, 1])
]
# Ratios that are exact in binary, or never tie: the reference breaks other ties by rounding errors.
TARGETS = {
    "larger": ("sizes", [2, 8, 16, 11]),
    "smaller": ("sizes", [2, 1, 4, 3]),
    "scaled": ("scales", [1, 1, 0.4321, 1.7654]),
}


@pytest.mark.parametrize("grid", GRIDS)
def test_resize(grid, tactus, tmp_path):
    x = np.random.default_rng(0).standard_normal((2, 4, 8, 16), np.float32)
    region = np.float32([0, 0, 0.131, -0.217, 1, 1, 1.163, 0.871])
    constants = [numpy_helper.from_array(region, "roi")] + [
        numpy_helper.from_array(np.array(v, np.int64 if kind == "sizes" else np.float32), name)
        for name, (kind, v) in TARGETS.items()
    ]
    roi = "roi" if grid == "tf_crop_and_resize" else ""
    nodes = [
        helper.make_node(
            "Resize",
            ["x", roi, *([""] if TARGETS[target][0] == "sizes" else []), target],
            [f"y{i}"],
            coordinate_transformation_mode=grid,
            extrapolation_value=7.0,
            **options,
        )
        for i, (options, target) in enumerate(itertools.product(FILTERS, TARGETS))
    ]
    names = ["x", *(node.output[0] for node in nodes)]
    ports = [
        helper.make_tensor_value_info(name, 1, x.shape if name == "x" else None) for name in names
    ]
    graph = helper.make_graph(nodes, "modes", ports[:1], ports[1:], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)])
    onnx.save(model, tmp_path / "model.onnx")
    np.save(tmp_path / "x.npy", x)

    tactus("run", tmp_path / "model.onnx", tmp_path / "x.npy", "-o", tmp_path)
    for i, want in enumerate(ReferenceEvaluator(model).run(None, {"x": x})):
        got = np.load(tmp_path / f"{i}.npy")
        np.testing.assert_allclose(got, want, atol=1e-5, err_msg=str(nodes[i]))
