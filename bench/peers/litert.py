"""litert.py CASE FOLDER: CASE/model.tflite in LiteRT, with XNNPACK and on one thread.

Each byte on standard input runs the model on the inputs in CASE/in for a fraction of a millisecond,
and is answered by the nanoseconds that one call took, as a double. Python's own share of a call,
which is that of a model with no operators, is left out.
"""

import os
import struct
import sys
import time
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter


def empty_model() -> bytes:
    model, graph = schema.ModelT(), schema.SubGraphT()
    graph.tensors, graph.inputs, graph.outputs = [schema.TensorT()], [0], [0]
    model.version, model.subgraphs, model.buffers = 3, [graph], [schema.BufferT()]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def opened(content: bytes) -> Interpreter:
    model = Interpreter(model_content=content, num_threads=1)
    model.allocate_tensors()
    return model


def time_call(model: Interpreter, repeats: int) -> float:
    invoke = model.invoke
    start = time.process_time_ns()
    for _ in range(repeats):
        invoke()
    return (time.process_time_ns() - start) / repeats


def main() -> None:
    case = Path(sys.argv[1])
    model, empty = opened((case / "model.tflite").read_bytes()), opened(empty_model())
    for index, port in enumerate(model.get_input_details()):
        model.set_tensor(port["index"], np.load(case / "in" / f"{index}.npy"))
    overhead = min(time_call(empty, 100) for _ in range(20))
    repeats = 1 + int(200_000 / min(time_call(model, 1) for _ in range(3)))
    while os.read(0, 1):
        os.write(1, struct.pack("d", time_call(model, repeats) - overhead))


if __name__ == "__main__":
    main()
