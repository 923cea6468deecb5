"""images.py JOB FOLDER: the peers of bench_images, on one thread and into buffers made beforehand.

It reads FOLDER/input and writes the job's result to FOLDER/output. Then each byte on standard
input runs the job again, and is answered by the nanoseconds that it took, as a double.
The job "top N" only writes FOLDER/top.onnx, for ONNX Runtime's C interface.
"""

import os
import struct
import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import onnx
from PIL import Image

WIDTH, HEIGHT, SIDE = 1920, 1080, 640
LEFT = (WIDTH - HEIGHT) // 2
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])

# What to time, and what gives the result to check.
Job = tuple[Callable[[], object], Callable[[], np.ndarray]]


def opencv(crop: Callable[[], np.ndarray]) -> Job:
    small: np.ndarray = np.empty((SIDE, SIDE, 3), np.uint8)
    planes: list[np.ndarray] = list(np.empty((3, SIDE, SIDE), np.uint8))
    tensor: np.ndarray = np.empty((3, SIDE, SIDE), np.float32)
    steps = list(zip(planes, 1 / (255 * DEVIATION), -MEAN / DEVIATION, tensor))

    def run() -> np.ndarray:
        cv2.resize(crop(), (SIDE, SIDE), small, interpolation=cv2.INTER_LINEAR)
        cv2.split(small, planes)
        for plane, gain, offset, result in steps:
            cv2.addWeighted(plane, gain, plane, 0, offset, result, cv2.CV_32F)
        return tensor

    return run, run


def rgb(data: np.ndarray) -> Job:
    middle = data.reshape(HEIGHT, WIDTH, 3)[:, LEFT : LEFT + HEIGHT]
    return opencv(lambda: middle)


def nv12(data: np.ndarray) -> Job:
    middle = data.reshape(-1, WIDTH)[:, LEFT : LEFT + HEIGHT]
    colours: np.ndarray = np.empty((HEIGHT, HEIGHT, 3), np.uint8)
    return opencv(lambda: cv2.cvtColor(middle, cv2.COLOR_YUV2RGB_NV12, colours))


def antialiased(data: np.ndarray) -> Job:
    """Only Pillow's resize is timed: its crop, and the normalisation, come free."""
    middle = Image.fromarray(data.reshape(HEIGHT, WIDTH, 3)[:, LEFT : LEFT + HEIGHT].copy())

    def run() -> Image.Image:
        return middle.resize((SIDE, SIDE), Image.Resampling.BILINEAR)

    return run, lambda: ((np.asarray(run()) / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)


def threshold(data: np.ndarray) -> Job:
    image: np.ndarray = data.view(np.float32).reshape(2160, 3840)
    mask = np.empty_like(image)

    def run() -> np.ndarray:
        return cv2.threshold(image, cv2.mean(image)[0], 1, cv2.THRESH_BINARY, mask)[1]

    return run, run


def write_top(count: int, path: Path) -> None:
    text = f"""<ir_version: 8, opset_import: ["": 13]>
    top (float[1, {count}] x) => (float[1, 5] values, int64[1, 5] indices) <int64[1] k = {{5}}> {{
        p = Softmax(x)
        values, indices = TopK(p, k)
    }}"""
    onnx.save(onnx.parser.parse_model(text), path)


def serve(run: Callable[[], object], result: np.ndarray, folder: Path) -> None:
    np.ascontiguousarray(result, np.float32).tofile(folder / "output")
    while os.read(0, 1):
        start = time.perf_counter_ns()
        run()
        os.write(1, struct.pack("d", time.perf_counter_ns() - start))


def main() -> None:
    name, folder = sys.argv[1], Path(sys.argv[2])
    if name.startswith("top "):
        write_top(int(name.split()[1]), folder / "top.onnx")
        os.write(1, struct.pack("d", 0))
        return
    cv2.setNumThreads(1)
    jobs = {job.__name__: job for job in (rgb, nv12, antialiased, threshold)}
    run, result = jobs[name](np.fromfile(folder / "input", np.uint8))
    serve(run, result(), folder)


if __name__ == "__main__":
    main()
