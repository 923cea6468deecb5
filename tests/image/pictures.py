"""Made-up pictures."""

import numpy as np
from PIL import Image


def noise(width, height, *channels):
    return np.random.default_rng(width).integers(0, 256, (height, width, *channels), np.uint8)


def smooth(width=48, height=32):
    y, x = np.mgrid[:height, :width]
    return Image.fromarray(np.dstack([x * 5, y * 7, 255 - x * 2 - y * 3]).astype(np.uint8))
