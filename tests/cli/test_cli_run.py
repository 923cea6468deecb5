"""tactus run: .npy files as NumPy saves them, and outputs that appear whole or not at all."""

import io
import os
import resource
import signal
import subprocess
import time

import cli_models as models
import numpy as np
import pytest
from onnx import TensorProto, helper

VALUES = np.arange(24).reshape(2, 3, 4)
A = np.float32([[1, 2, 3], [4, 5, 6]])
B = np.float32([[1, 1, 1], [9, 9, 9]])


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_output(expected, index=0):
    np.testing.assert_array_equal(np.load(f"out/{index}.npy"), expected, strict=True)


@pytest.mark.parametrize("dtype", ["f4", "f2", "?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
@pytest.mark.parametrize(("order", "byte_order"), [("C", "<"), ("F", ">")])
def test_every_type_and_order_comes_back(tactus, dtype, order, byte_order):
    models.array("in.npy", VALUES.astype(byte_order + dtype, order=order))
    tactus("run", models.unary("m.onnx", VALUES.shape, dtype), "in.npy", "-o", "out")
    assert_output(VALUES.astype(dtype))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("shape", [(), (5,), (0, 3), (1,) * 8])
def test_every_version_and_rank(tactus, version, shape):
    values = np.full(shape, 2.5, np.float32)
    with open("in.npy", "wb") as file:
        np.lib.format.write_array(file, values, version)
    tactus("run", models.unary("m.onnx", shape), "in.npy", "-o", "out")
    assert_output(values)


@pytest.mark.parametrize(
    ("given", "wanted"), [("f8", "f4"), (">f8", "f4"), ("f8", "f2"), ("i8", "i4"), ("i8", "f4")]
)
def test_numpys_default_types_convert_with_a_note(tactus, given, wanted):
    models.array("in.npy", VALUES.astype(given))
    done = tactus("run", models.unary("m.onnx", VALUES.shape, wanted), "in.npy", "-o", "out")
    assert f"{np.dtype(given).name}; converted" in done.stderr
    assert_output(VALUES.astype(wanted))


@pytest.mark.parametrize(
    ("values", "wanted", "words"),
    [
        (np.zeros((3, 2), "f4"), "f4", ["f32[2, 3]", "f32[3, 2]"]),
        (np.zeros(6, "f4"), "f4", ["f32[2, 3]", "f32[6]"]),
        (np.zeros((2, 3), "u1"), "f4", ["f32[2, 3]", "u8[2, 3]"]),
        (np.full((2, 3), 300), "u1", ["u8[2, 3]", "i64[2, 3]"]),
    ],
)
def test_a_wrong_input_is_named(tactus, values, wanted, words):
    model = models.unary("m.onnx", [2, 3], wanted, name="level")
    done = tactus("run", model, models.array("in.npy", values), "-o", "out", status=1)
    assert all(word in done.stderr for word in ['"level"', *words]), done.stderr
    assert not os.path.exists("out")


def npy_bytes(values):
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


def with_header(text):
    return b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text.encode() + bytes(64)


def with_shape(shape):
    return with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}")


BAD_FILES = {
    "is empty": b"",
    "not a .npy file": b"<html>404</html>",
    ".npz archive": b"PK\3\4" + bytes(30),
    "version": b"\x93NUMPY\4\0" + bytes(30),
    "file is cut short": npy_bytes(A)[:-1],
    "cut short": with_shape((1 << 40,)),
    "too large": with_shape((1 << 40, 1 << 40)),
    "8 axes": with_shape((1,) * 9),
    "header is damaged": with_shape((-1,)),
    "damaged": with_header("{'descr': '<f4'}"),
    "astype": npy_bytes(np.zeros(2, complex)),
    "elements are not": npy_bytes(np.array(["text"])),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_gets_one_line_with_the_cause(tactus, tmp_path, cause):
    (tmp_path / "in.npy").write_bytes(BAD_FILES[cause])
    done = tactus("run", models.unary("m.onnx", [2, 3]), "in.npy", "-o", "out", status=1)
    assert cause in done.stderr and "in.npy" in done.stderr
    assert done.stderr.count("\n") == 1


@pytest.fixture
def pair():
    models.array("a.npy", A)
    models.array("b.npy", B)
    models.array("né=b c.npy", B)
    return models.difference_and_sum("m.onnx")


@pytest.mark.parametrize(
    "operands",
    [
        "a.npy|b.npy",
        "b=b.npy|a=a.npy",
        "a.npy|b=b.npy",
        "a.npy|né=b c.npy",
        "b=né=b c.npy|a=a.npy",
        "a.npy|--bind|b=b.npy",
        "a.npy|b.npy|--real-time|--threads|2|--disable|all|--isa|portable",
    ],
)
def test_inputs_go_by_position_or_name(tactus, pair, operands):
    tactus("run", pair, *operands.split("|"), "-o", "out")
    assert_output(A - B, 0)
    assert_output(A + B, 1)


@pytest.mark.parametrize(
    ("operands", "words"),
    [
        ("a.npy", 'no file is given for the input "b"'),
        ("a.npy b.npy a.npy", "3 inputs"),
        ("a.npy c=b.npy", 'no input "c"'),
        ("a.npy a=b.npy", "twice"),
        ("a.npy lost.npy", "lost.npy: No such file"),
    ],
)
def test_inputs_that_do_not_match_are_refused(tactus, pair, operands, words):
    done = tactus("run", pair, *operands.split(), "-o", "out", status=None)
    assert done.returncode in (1, 2) and words in done.stderr, done.stderr


def test_an_input_that_decides_a_shape_becomes_a_constant(tactus):
    inputs = {"x": (models.F32, [2, 3]), "shape": (TensorProto.INT64, [2])}
    reshape = helper.make_node("Reshape", ["x", "shape"], ["y"])
    models.save("m.onnx", [reshape], inputs, {"y": (models.F32, None)})
    tactus("run", "m.onnx", models.array("a.npy", A), models.array("s.npy", [3, 2]), "-o", "out")
    assert_output(A.reshape(3, 2))


def test_the_folder_is_made_with_its_parents(tactus, pair):
    tactus("run", pair, "a.npy", "b.npy", "-o", "some/new/folder/")
    assert sorted(os.listdir("some/new/folder")) == ["0.npy", "1.npy"]


def test_an_output_never_replaces_an_input(tactus, pair):
    os.mkdir("out")
    models.array("out/1.npy", B)
    done = tactus("run", pair, "a.npy", "./out/../out/1.npy", "-o", "out", status=1)
    assert "would replace the input" in done.stderr
    assert os.listdir("out") == ["1.npy"]
    assert_output(B, 1)


def test_a_full_disk_keeps_the_old_outputs(tactus, pair):
    tactus("run", pair, "a.npy", "b.npy", "-o", "out")

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    done = tactus("run", pair, "b.npy", "a.npy", "-o", "out", status=1, preexec_fn=fill_the_disk)
    assert "cannot write" in done.stderr
    assert sorted(os.listdir("out")) == ["0.npy", "1.npy"]
    assert_output(A - B)


def test_an_interrupt_keeps_the_old_outputs(tactus_path, pair):
    os.mkdir("out")
    models.array("out/0.npy", B)
    os.mkfifo("out/1.npy")  # Opening it waits for a reader, with the first output under way.
    with subprocess.Popen(
        [tactus_path, "run", pair, "a.npy", "b.npy", "-o", "out"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while len(os.listdir("out")) < 3 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
    assert process.returncode == -signal.SIGINT
    assert sorted(os.listdir("out")) == ["0.npy", "1.npy"]
    assert_output(B)
