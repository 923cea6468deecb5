"""Makes small NNEF models, and compares their results."""

import struct

import numpy as np

HEADER = """version 1.0;
extension KHR_enable_fragment_definitions, KHR_enable_operator_expressions;
"""
ELEMENTS = {"f": "scalar", "i": "integer", "b": "logical"}


def tensor_file(array, code=0, bits=None, data=None, old_signed=0):
    data = array.tobytes() if data is None else data
    extents = [*array.shape, *[0] * (8 - array.ndim)]
    fields = len(data), array.ndim, *extents, bits or 8 * array.itemsize, code, old_signed
    return struct.pack("<4s13I72x", b"\x4e\xef\x01\x00", *fields) + data


def graph_text(body, fragments="", **inputs):
    """A graph with these inputs, whose one output is y."""
    externals = "".join(
        f"{name} = external<{ELEMENTS[x.dtype.kind]}>(shape = {list(x.shape)}); "
        for name, x in inputs.items()
    )
    head = f"graph g({', '.join(inputs)}) -> (y) {{ {externals}"
    return f"{HEADER}{fragments}\n{head}\n{body}\n}}\n"


def write_folder(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def load_arrays(folder):
    return [np.load(folder / f"{k}.npy") for k in range(len(list(folder.glob("*.npy"))))]


def assert_same(got, expected):
    assert len(got) == len(expected)
    for ours, theirs in zip(got, expected):
        assert (ours.shape, ours.dtype.kind) == (theirs.shape, theirs.dtype.kind)
        if ours.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)
        else:
            np.testing.assert_array_equal(ours, theirs)
