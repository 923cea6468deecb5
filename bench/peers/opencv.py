"""opencv.py JOB FOLDER: the peer of bench_opencv, which is spoken to as images.py is.

A job takes the frame's bytes, makes its buffers, and returns what is to be timed.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from images import HEIGHT, SIDE, WIDTH, serve

Run = Callable[[], np.ndarray]
JOBS: dict[str, Callable[[np.ndarray], Run]] = {}


def job(make: Callable[[np.ndarray], Run]) -> Callable[[np.ndarray], Run]:
    JOBS[make.__name__] = make
    return make


def empty(height: int = HEIGHT, width: int = WIDTH, channels: int = 3) -> np.ndarray:
    return np.empty((height, width, channels), np.uint8)


@job
def yuyv_to_square(data: np.ndarray) -> Run:
    frame, colours, square = data.reshape(HEIGHT, WIDTH, 2), empty(), empty(SIDE, SIDE)
    return lambda: cv2.resize(
        cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_YUYV, colours), (SIDE, SIDE), square
    )


@job
def nv12_to_rgb(data: np.ndarray) -> Run:
    frame, result = data.reshape(-1, WIDTH), empty()
    return lambda: cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12, result)


@job
def rgb_to_i420(data: np.ndarray) -> Run:
    frame, result = data.reshape(HEIGHT, WIDTH, 3), empty(HEIGHT * 3 // 2, WIDTH, 1)
    return lambda: cv2.cvtColor(frame, cv2.COLOR_RGB2YUV_I420, result)


@job
def sepia(data: np.ndarray) -> Run:
    frame, result = data.reshape(HEIGHT, WIDTH, 3), empty()
    matrix = np.array([[0.393, 0.769, 0.189], [0.349, 0.686, 0.168], [0.272, 0.534, 0.131]])
    return lambda: cv2.transform(frame, matrix, result)


@job
def look_up(data: np.ndarray) -> Run:
    frame, result = data.reshape(HEIGHT, WIDTH, 3), empty()
    table = np.sqrt(np.arange(256) * 255).astype(np.uint8)
    return lambda: cv2.LUT(frame, table, result)


@job
def face_crop(data: np.ndarray) -> Run:
    """Converts only the rectangle that the crop lies in, which is the quickest way."""
    left, top, side = 720, 320, 360
    planes = data.reshape(-1, WIDTH)
    luma = planes[top : top + side, left : left + side]
    pairs = planes[HEIGHT:].reshape(HEIGHT // 2, -1, 2)
    chroma = pairs[top // 2 : (top + side) // 2, left // 2 : (left + side) // 2]
    matrix = np.array([[0.375, 0.125, -344], [-0.125, 0.375, -19]])
    matrix[:, 2] = matrix @ [left, top, 1]
    colours, crop = empty(side, side), empty(112, 112)
    return lambda: cv2.warpAffine(
        cv2.cvtColorTwoPlane(luma, chroma, cv2.COLOR_YUV2RGB_NV12, colours),
        matrix,
        (112, 112),
        crop,
    )


TILT = np.array([[0.984375, 0.171875, -78], [-0.171875, 0.984375, 173], [2**-16, 2**-15, 1]])


@job
def rotation(data: np.ndarray) -> Run:
    frame, result = data.reshape(HEIGHT, WIDTH, 3), empty()
    return lambda: cv2.warpAffine(frame, TILT[:2], (WIDTH, HEIGHT), result)


@job
def perspective(data: np.ndarray) -> Run:
    frame, result = data.reshape(HEIGHT, WIDTH, 3), empty()
    return lambda: cv2.warpPerspective(frame, TILT, (WIDTH, HEIGHT), result)


@job
def gaussian_blur(data: np.ndarray) -> Run:
    frame, result = data.reshape(HEIGHT, WIDTH, 3), empty()
    return lambda: cv2.GaussianBlur(frame, (15, 15), 0, result)


@job
def box_blur(data: np.ndarray) -> Run:
    frame, result = data.reshape(HEIGHT, WIDTH, 3), empty()
    return lambda: cv2.blur(frame, (15, 15), result)


@job
def dilate(data: np.ndarray) -> Run:
    mask, result = data.reshape(HEIGHT, WIDTH), empty(channels=1)
    window = cv2.getStructuringElement(cv2.MORPH_RECT, (7, 7))
    return lambda: cv2.dilate(mask, window, result)


@job
def erode(data: np.ndarray) -> Run:
    frame, result = data.reshape(HEIGHT, WIDTH, 3), empty()
    window = cv2.getStructuringElement(cv2.MORPH_RECT, (7, 7))
    return lambda: cv2.erode(frame, window, result)


@job
def blur_background(data: np.ndarray) -> Run:
    frame, colours, back, blended = data.reshape(-1, WIDTH), empty(), empty(), empty()
    corner = cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12)[:256, :256, 0]
    small = np.square(corner.astype(np.float32) / 255)
    mask: np.ndarray = np.empty((HEIGHT, WIDTH), np.float32)
    rest, result, planar = np.empty_like(mask), np.empty_like(frame), np.empty_like(frame)
    chroma = list(planar[HEIGHT:].reshape(2, HEIGHT // 2, WIDTH // 2))
    pairs = result[HEIGHT:].reshape(HEIGHT // 2, WIDTH // 2, 2)

    def run() -> np.ndarray:
        cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12, colours)
        cv2.resize(small, (WIDTH, HEIGHT), mask)
        np.subtract(1, mask, rest)
        cv2.GaussianBlur(colours, (15, 15), 0, back)
        cv2.blendLinear(colours, back, mask, rest, blended)
        cv2.cvtColor(blended, cv2.COLOR_RGB2YUV_I420, planar)
        result[:HEIGHT] = planar[:HEIGHT]
        cv2.merge(chroma, pairs)
        return result

    return run


def main() -> None:
    cv2.setNumThreads(1)
    folder = Path(sys.argv[2])
    run = JOBS[sys.argv[1]](np.fromfile(folder / "input", np.uint8))
    serve(run, run(), folder)


if __name__ == "__main__":
    main()
