"""Signatures, flexible sizes, where weights lie, and what is refused."""

import numpy as np
import pytest
from tflite_cases import branch, counting_loop, handle
from tflite_files import TANH, Graph, assert_same, codes, floats, litert, made, run_calls, scaled


def test_signatures_are_functions_and_name_the_ports(tactus, run_model, tmp_path):
    first = Graph()
    x = floats(3)
    for g, name, key in [(first, "NEG", "negate"), (Graph(first), "ABS", "rectify")]:
        g.give(name, g.input(x))
        g.sign(key, [key + "_in"], [key + "_out"])
    path = first.save(tmp_path)
    assert_same(run_model(path, [x]), [-x])
    assert_same(run_model(path, [x], "--function", "rectify"), [abs(x)])
    listing = tactus("inspect", path, "--function", "rectify").stdout
    assert "rectify_in" in listing and "rectify_out" in listing
    message = tactus("inspect", path, "--function", "other", status=None).stderr
    assert 'no signature "other"; it has "negate", "rectify"' in message


def test_ports_with_no_name_or_the_same_one(run_model, tmp_path):
    g = Graph()
    a, b = g.input(floats(2), name="x"), g.input(floats(2), name="x")
    y = g.op("SUB", a, b, out=g.tensor(name=None), kind="Sub")
    g.output(y, y, a)
    a, b = g.arrays
    assert_same(run_model(g.save(tmp_path), g.arrays), [a - b, a - b, a])


def test_a_flexible_batch(programs, tactus, tmp_path):
    g = Graph()
    x = g.input(floats(1, 2, 3), shapeSignature=[-1, 2, 3])
    shape = g.op("SHAPE", x, out=np.int32, kind="Shape", outType=2)
    options = {"out": np.int32, "kind": "StridedSlice", "shrinkAxisMask": 1}
    batch = g.op("STRIDED_SLICE", shape, [0], [1], [1], **options)
    flat = g.op("RESHAPE", x, g.op("PACK", batch, 6, out=np.int32, kind="Pack", valuesCount=2))
    g.give("FULLY_CONNECTED", flat, floats(4, 6), floats(4), kind="FullyConnected")
    calls = [[floats(count, 2, 3)] for count in (1, 7, 3)]
    for call, got in zip(calls, run_calls(programs, g.save(tmp_path), calls, tmp_path)):
        assert_same(got, litert(g, [call])[0])
    assert "f32[5, 4]" in tactus("inspect", g.save(tmp_path), "--dim", "batch=5").stdout


def test_sizes_that_cannot_be_flexible_are_the_stored_ones(programs, tmp_path):
    g = Graph()
    g.give("SQUEEZE", g.input(floats(1, 3), shapeSignature=[-1, -1]), kind="Squeeze")
    (got,) = run_calls(programs, g.save(tmp_path), [g.arrays], tmp_path)
    assert_same(got, [g.arrays[0][0]])


def test_weights_after_the_tables_and_in_another_file(run_model, tmp_path):
    g, x, after, beside = Graph(), floats(4), floats(4), floats(4)
    g.model.buffers.append(made("Buffer", offset=4001, size=16))
    g.model.externalBufferGroups = [made("ExternalBufferGroup", name="weights.bin")]
    g.model.externalBuffers = [made("ExternalBuffer", id=7, offset=3, length=16)]
    weights = g.tensor(shape=[4], buffer=1), g.tensor(shape=[4], externalBuffer=7)
    g.give("ADD_N", g.input(x), *weights)
    (tmp_path / "model").write_bytes(g.to_bytes().ljust(4001, b"\0") + after.tobytes())
    (tmp_path / "weights.bin").write_bytes(b"abc" + beside.tobytes())
    assert_same(run_model(tmp_path / "model", [x]), [x + after + beside])


def refusal(tactus, g, folder):
    done = tactus("inspect", g.save(folder), status=None)
    assert done.returncode == 1
    return done.stderr


def test_one_message_lists_all_that_is_missing(tactus, tmp_path):
    g = Graph()
    inner, unused = Graph(g), Graph(g)
    x = g.input(floats(2))
    for _ in range(2):
        g.give("LSH_PROJECTION", x)
    g.give("FlexErf", x, out="string", custom=b"")
    inner.give("TransformLandmarks", inner.input(floats(2)), custom=b"")
    unused.give("SKIP_GRAM", unused.input(floats(2)))
    g.give("IF", True, x, kind="If", thenSubgraphIndex=1, elseSubgraphIndex=1)
    message = refusal(tactus, g, tmp_path)
    for name in ("LSH_PROJECTION", "FlexErf (custom)", "STRING", "TransformLandmarks (custom)"):
        assert message.count(name) == 1
    assert "SKIP_GRAM" not in message


def endless(g, x):
    counting_loop(g, x, 5, lambda body, _, y: y)
    g.model.subgraphs[2].outputs[0] = g.model.subgraphs[2].inputs[0]
    return x


def assigns_in_a_branch(g, x):
    y = branch(g, g.op("LESS", g.op("SUM", x, [0, 1], kind="Reducer"), 0.0, out=bool), x)
    side = Graph(g)
    side.output(side.input(floats(2, 4)))
    side.op("ASSIGN_VARIABLE", handle(side, "v"), side.subgraph.inputs[0], out=[])
    g.subgraph.operators[-1].builtinOptions.thenSubgraphIndex = side.index
    return y


REFUSED = {
    "option that tactus does not know": lambda g, x: g.op("ABS", x, kind="LeakyRelu", alpha=2.0),
    "more inputs than tactus knows of": lambda g, x: g.op("ABS", x, x),
    "input 1 is missing": lambda g, x: g.op("ADD", x),
    "cannot fuse": lambda g, x: g.op("ADD", x, x, kind="Add", fusedActivationFunction=TANH),
    "shuffled": lambda g, x: g.op("FULLY_CONNECTED", x, x, kind="FullyConnected", weightsFormat=1),
    "soft": lambda g, x: g.op("NON_MAX_SUPPRESSION_V5", x, floats(2), 1, 0.5, 0.0, 0.5),
    "stride must be at least 1": lambda g, x: g.op("MAX_POOL_2D", x, kind="Pool2D"),
    "read before anything writes it": lambda g, x: g.op("ABS", g.tensor(shape=[2])),
    "less data than its shape": lambda g, x: g.op("ABS", g.constant(floats(2), shape=[3])),
    "do not match its axis": lambda g, x: g.op("ABS", g.constant(codes(2, 2), scaled([1, 2, 3]))),
    "type cannot hold": lambda g, x: g.op("ABS", g.constant(codes(2), scaled(1, 200))),
    "calls itself": lambda g, x: g.op("IF", True, x, kind="If"),
    "options are damaged": lambda g, x: g.op("TFLite_Detection_PostProcess", x, custom=b"abc"),
    "loops unrolled": endless,
    "changes a variable inside a branch": assigns_in_a_branch,
}


@pytest.mark.parametrize("words", REFUSED)
def test_refusals_name_their_cause(words, tactus, tmp_path):
    g = Graph()
    g.output(REFUSED[words](g, g.input(floats(2, 4))))
    assert words in refusal(tactus, g, tmp_path)
