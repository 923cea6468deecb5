"""ncnn_peer.py MODEL.onnx FOLDER: the model in ncnn, in f32 and on one thread.

It converts the model with pnnx, for the inputs in MODEL.in, and writes all of the outputs to
FOLDER/output. Then each byte on standard input runs the model again, and is answered by the
nanoseconds that it took, as a double.
"""

import importlib.util
import os
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import ncnn
import numpy as np
import onnx


def convert(model: Path, inputs: list[np.ndarray]) -> ncnn.Net:
    net = ncnn.Net()
    net.opt.num_threads = 1
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    net.opt.use_bf16_storage = False
    # Importing pnnx takes PyTorch, which its program does not need.
    package = importlib.util.find_spec("pnnx")
    assert package and package.origin
    shapes = ",".join(f"{list(x.shape)}{x.dtype.kind}{8 * x.itemsize}" for x in inputs)
    words = [Path(package.origin).with_name("pnnx"), "m.onnx", f"inputshape={shapes}", "fp16=0"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "m.onnx").symlink_to(model.resolve())
        subprocess.run(words, cwd=folder, capture_output=True, check=False)  # type: ignore[arg-type]
        if net.load_param(f"{folder}/m.ncnn.param") or net.load_model(f"{folder}/m.ncnn.bin"):
            sys.exit(f"ncnn refuses {model}")
    return net


def main() -> None:
    model, folder = Path(sys.argv[1]), Path(sys.argv[2])
    graph = onnx.load(model).graph
    inputs = [np.load(model.with_suffix(".in") / f"{port.name}.npy") for port in graph.input]
    net = convert(model, inputs)
    # ncnn has neither a batch axis nor 64-bit integers.
    samples = [x[0].astype(np.int32 if x.dtype == np.int64 else x.dtype) for x in inputs]
    mats = [ncnn.Mat(sample).clone() for sample in samples]

    def run() -> list[ncnn.Mat]:
        with net.create_extractor() as extractor:
            for index, mat in enumerate(mats):
                extractor.input(f"in{index}", mat)
            return [extractor.extract(f"out{index}")[1] for index in range(len(graph.output))]

    np.concatenate([np.array(mat).ravel() for mat in run()]).tofile(folder / "output")
    while os.read(0, 1):
        start = time.process_time_ns()
        run()
        os.write(1, struct.pack("d", time.process_time_ns() - start))


if __name__ == "__main__":
    main()
