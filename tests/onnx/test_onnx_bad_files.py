"""A bad file ends with status 1 and a message that names the cause."""

import os

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx_support import as_files, model_of, noise, saved

PORTS = "g (float[2, 3] x) => (float[2, 3] y)"


def graph(nodes, opset=20, **constants):
    return model_of(f"{PORTS} {{ {nodes} }}", opset, **constants)


def with_weight(**fields):
    model = graph("y = Add(x, w)")
    model.graph.initializer.append(TensorProto(**{"name": "w", "data_type": 1} | fields))
    return model


def external(**entries):
    pairs = [onnx.StringStringEntryProto(key=key, value=value) for key, value in entries.items()]
    return with_weight(dims=[3], data_location=TensorProto.EXTERNAL, external_data=pairs)


def field(tag, payload):
    length, count = b"", len(payload)
    while count > 127:
        length, count = length + bytes([count & 127 | 128]), count >> 7
    return bytes([tag << 3 | 2]) + length + bytes([count]) + payload


def nested_graphs(depth):
    inner = b""
    for _ in range(depth):
        inner = field(1, field(5, field(6, inner)))
    return b"\x08\x08" + field(7, inner) + field(8, b"\x10\x14")


def functions(*bodies):
    header = '<domain: "local", opset_import: ["" : 20, "local" : 1]>'
    texts = [f"{header} F{k} (x) => (y) {{ {body} }}" for k, body in enumerate(bodies)]
    return model_of(f"{PORTS} {{ y = local.F0(x) }} {' '.join(texts)}")


def later_field():
    model = graph("y = Neg(x)")
    model.ir_version = 15
    model.graph.node[0].MergeFromString(field(15, b"new"))
    return model


def conv(settings):
    return graph(f"y = Conv<{settings}>(w, w)", w=noise(1, 1, 2))


def gru(settings):
    return graph(f"y = GRU<{settings}>(v, w, w)", v=noise(2, 1, 1), w=noise(1, 3, 1))


BRANCHES = """y = If(c) <then_branch = a () => (u) { u = Neg<knee = 1>(x) },
                         else_branch = b () => (u) { u = Neg(x) }>"""
POSITIONAL = 'activations = ["Sigmoid", "LeakyRelu"], activation_alpha = [0.0, 0.3]'
DOUBLING = [f"t = local.F{k}(x)  y = local.F{k}(t)" for k in range(1, 30)]
BAD = {
    "empty": (b"", "not a model: it is empty"),
    "lfs": (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "Git LFS pointer"),
    "html": (b"\xef\xbb\xbf\r\n<!DOCTYPE html><html></html>", "not a model: it is an HTML"),
    "text": (b"404: Not Found", "not a model"),
    "no graph": (b"\x08\x08", "no graph"),
    "length past the end": (b"\x08\x08\x3a\xff\xff\xff\xff\x07", "damaged or cut short"),
    "cycle": (graph("a = Add(x, y)  y = Neg(a)"), "cycle"),
    "undefined": (graph("y = Add(x, ghost)"), '"ghost", which nothing defines'),
    "defined twice": (graph("y = Neg(x)  y = Abs(x)"), '"y" is defined twice'),
    "missing input": (graph("y = Add(x)"), "input 1 is missing"),
    "no outputs": (model_of("g (float[1] x) => () {}"), "no outputs"),
    "attribute type": (graph("y = Softmax<axis = 1.5>(x)"), '"axis" has the wrong type'),
    "axis": (graph("y = Softmax<axis = 4294967296>(x)"), "out of range for rank 2"),
    "mode": (graph('y = Gelu<approximate = "fast">(x)'), '"fast" is not supported'),
    "later attribute": (graph("y = Relu<knee = 1>(x)", 40), '"knee" in opset 40'),
    "unread attribute": (graph("y = Softmax<tau = 2.0>(x)", 13), '"tau" in opset 13'),
    "unread input": (graph("y = Neg(x, x)"), 'input 1 ("x")'),
    "unread output": (graph("y, z = Neg(x)"), "output 1 is not supported"),
    "unread in a function": (functions("y = Neg<knee = 1>(x)"), '"knee"'),
    "unread by a function": (functions("y = local.F1<knee = 1>(x)", "y = Neg(x)"), '"knee"'),
    "unread in a branch": (graph(BRANCHES, c=True), '"knee"'),
    "attribute and input": (graph("y = ReduceSum<axes = [0]>(x, a)", a=[1]), '"axes"'),
    "later opset": (graph("y = Softmax(x)", 30), "opset 30 is newer"),
    "later field": (later_field(), "IR version 15 is newer"),
    "two graphs": (2 * graph("y = Neg(x)").SerializeToString(), "more than one graph"),
    "kernel shape": (conv("kernel_shape = [3]"), "kernel_shape is not that of its filter"),
    "two paddings": (conv('pads = [1, 0], auto_pad = "VALID"'), "both pads and auto_pad"),
    "hidden size": (gru("hidden_size = 2"), "hidden_size is 2"),
    "unused alpha": (gru(POSITIONAL), "activation_alpha is ambiguous"),
    "segment": (with_weight(float_data=[1], segment={"begin": 0, "end": 1}), "segment"),
    "elements twice": (with_weight(float_data=[1], raw_data=bytes(4)), "twice"),
    "external key": (external(location="weights.bin", compression="zstd"), '"compression"'),
    "shapes": (graph("y = Add(x, w)", w=noise(5)), "f32[5]"),
    "zero step": (graph("y = Slice(x, k, k, k, k)", k=[0]), "a step is 0"),
    "huge result": (graph("y = Expand(x, s)", s=[1 << 40, 1 << 40, 1, 1]), "limit"),
    "negative size": (graph("y = ConstantOfShape(s)", s=[-(1 << 62)]), '"y"'),
    "size overflow": (with_weight(dims=[1 << 32, 1 << 32]), "too large"),
    "negative dim": (with_weight(dims=[-3]), "negative"),
    "rank": (with_weight(dims=[1] * 9, float_data=[1]), "over 8 axes"),
    "absent elements": (with_weight(dims=[1 << 38], float_data=[1]), "holds 1 elements"),
    "short raw data": (with_weight(dims=[3], raw_data=bytes(11)), "holds 11 bytes"),
    "element type": (with_weight(data_type=TensorProto.BFLOAT16), "bfloat16"),
    "string input": (model_of("g (string[1] x) => (string[1] x) {}"), "a tensor of string"),
    "deep nesting": (nested_graphs(3000), "nest over 32"),
    "recursion": (functions("y = local.F0(x)"), "calling itself"),
    "doubling functions": (functions(*DOUBLING, "y = Identity(x)"), "limit"),
    "external missing": (external(location="gone.bin"), "gone.bin"),
    "external unnamed": (external(offset="0"), "names no file"),
    "external short": (external(location="weights.bin", offset="8"), "which has only 12"),
    "external offset": (external(location="weights.bin", offset="-4"), "not a count of bytes"),
    "external climbs": (external(location="../outside.bin"), "outside the model's folder"),
    "external absolute": (external(location="/weights.bin"), "outside the model's folder"),
    "external link": (external(location="link.bin"), "outside the model's folder"),
    "external pipe": (external(location="pipe.bin"), "not a regular file"),
}


@pytest.fixture
def refusal(tactus, tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "weights.bin").write_bytes(bytes(12))
    (tmp_path / "outside.bin").write_bytes(bytes(12))
    (folder / "link.bin").symlink_to(tmp_path / "outside.bin")
    os.mkfifo(folder / "pipe.bin")

    def message(model):
        done = tactus("convert", saved(model, folder), tmp_path / "out.onnx", status=1)
        assert not (tmp_path / "out.onnx").exists()
        return done.stderr.replace(str(tmp_path), "")

    return message


@pytest.mark.parametrize("name", BAD)
def test_bad_file(refusal, name):
    model, cause = BAD[name]
    assert cause in refusal(model)


def test_a_file_cut_short(refusal):
    whole = graph("y = Add(x, w)", w=noise(3)).SerializeToString()
    for length in range(1, whole.index(b"local") - 12, 7):
        assert "cut short" in refusal(whole[:length])


def test_one_message_lists_every_unsupported_operator(refusal):
    model = graph("")
    names = [f"Strange{k}" for k in range(20)]
    for k, name in enumerate(names):
        label, output = f"block{k}/" + "long" * 30, "y" if name == names[-1] else f"v{k}"
        node = helper.make_node(name, [f"v{k - 1}" if k else "x"], [output], label)
        model.graph.node.append(node)
    message = refusal(model)
    assert all(f'{name} ("block{k}/' in message for k, name in enumerate(names))


def test_an_input_that_decides_an_axis_is_named_with_the_cure(refusal):
    message = refusal(
        model_of("""g (float[6] x, int64[1] target) => (float[a, b] y) {
        s = Abs(target)   y = Unsqueeze(x, s) }""")
    )
    assert 'depends on input "target"' in message
    assert "--bind" in message


def test_an_index_out_of_range_at_run_time(tactus, tmp_path):
    model = model_of("g (float[3] x, int64[1] i) => (float[1] y) { y = Gather(x, i) }")
    inputs = as_files(tmp_path, [noise(3), np.array([1 << 50])])
    done = tactus("run", saved(model, tmp_path), *inputs, "-o", tmp_path / "out", status=1)
    assert "out of range" in done.stderr
