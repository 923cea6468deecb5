"""Tiny ONNX models for the tests of the command."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

F32 = TensorProto.FLOAT


def save(path, nodes, inputs, outputs, constants=None):
    """`inputs` and `outputs` map each name to its type and shape."""

    def ports(declared):
        return [helper.make_tensor_value_info(name, *kind) for name, kind in declared.items()]

    weights = [numpy_helper.from_array(value, name) for name, value in (constants or {}).items()]
    graph = helper.make_graph(nodes, "test", ports(inputs), ports(outputs), weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), path)
    return path


def unary(path, shape, dtype=np.float32, op="Identity", name="x"):
    kind = (helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
    return save(path, [helper.make_node(op, [name], ["y"], name=name)], {name: kind}, {"y": kind})


def difference_and_sum(path):
    nodes = [helper.make_node("Sub", ["a", "b"], ["d"]), helper.make_node("Add", ["a", "b"], ["s"])]
    kind = (F32, ["n", 3])
    return save(path, nodes, {"a": kind, "b": kind}, {"d": kind, "s": kind})


def convolutions(path, layers=2, stride=1, name="conv"):
    """`layers` of a centred convolution over 4 channels, then tanh; the time axis is symbolic."""
    random = np.random.default_rng(0)
    nodes, constants, last = [], {}, "x"
    for i in range(layers):
        constants[f"w{i}"] = random.uniform(-0.5, 0.5, (4, 4, 3)).astype(np.float32)
        conv = helper.make_node(
            "Conv", [last, f"w{i}"], [f"c{i}"], name=f"{name}{i}", pads=[1, 1], strides=[stride]
        )
        last = f"t{i}"
        nodes += [conv, helper.make_node("Tanh", [f"c{i}"], [last], name=f"{name}{i}/tanh")]
    inputs, outputs = {"x": (F32, [1, 4, "time"])}, {last: (F32, [1, 4, None])}
    return save(path, nodes, inputs, outputs, constants)


def array(path, values):
    np.save(path, values)
    return path
