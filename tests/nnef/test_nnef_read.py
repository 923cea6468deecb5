"""Reading NNEF: its syntax, its operations, its files, and what is wrong with bad ones."""

import gzip
import io
import tarfile

import numpy as np
import pytest
from nnef_cases import CASES, FRAGMENTS, INPUTS
from nnef_files import HEADER, assert_same, graph_text, load_arrays, tensor_file, write_folder

X = np.array([[1, 2, 3], [4, 5, 6]], "f4")
W = np.array([[1, -2, 3], [0, 5, -6]])
USE_W = "w = variable(shape = [2, 3], label = 'w'); y = x * w;"
MODEL = {"graph.nnef": graph_text(USE_W, x=X), "w.dat": tensor_file(W.astype("f4"))}


def archive(files, prefix=""):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            entry = tarfile.TarInfo(prefix + name)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


@pytest.fixture
def refusal(tactus, tmp_path):
    def message(files, name="."):
        return tactus("inspect", write_folder(tmp_path / "m", files) / name, status=1).stderr

    return message


def test_outside_cases(shared, run_model):
    cases = sorted(path.parent for path in (shared / "data" / "nnef").glob("*/graph.nnef"))
    assert len(cases) >= 83
    for case in cases:
        print(case.name)
        assert_same(run_model(case, load_arrays(case / "in")), load_arrays(case / "out"))


@pytest.mark.parametrize("name", CASES)
def test_graph(name, run_model, tmp_path):
    body, expected = CASES[name]
    write_folder(tmp_path, {"graph.nnef": graph_text(body, FRAGMENTS, **INPUTS)})
    assert_same(run_model(tmp_path, INPUTS.values()), [np.asarray(expected)])


@pytest.mark.parametrize("name", [name for name in CASES if "multilinear" not in CASES[name][0]])
def test_graph_in_doubles(name, run_model, tmp_path):
    body, expected = CASES[name]
    text = graph_text(f"wide = variable(shape = [2, 3], label = 'w'); {body}", FRAGMENTS, **INPUTS)
    write_folder(tmp_path, {"graph.nnef": text, "w.dat": tensor_file(W.astype("f8"))})
    assert_same(run_model(tmp_path, INPUTS.values()), [np.asarray(expected)])


def test_a_variable_of_doubles_widens_the_whole_graph(run_model, tmp_path):
    body = "a = x + 1000000000.1; w = variable(shape = [2, 3], label = 'w'); y = a - w;"
    write_folder(tmp_path, {"graph.nnef": graph_text(body, x=X), "w.dat": tensor_file(W + 1e9)})
    (y,) = run_model(tmp_path, [X])
    assert y.dtype == np.float32
    np.testing.assert_allclose(y, X + 0.1 - W, atol=1e-6)


def test_a_declaration_gives_its_own_defaults(run_model, tmp_path):
    declared = "fragment elu(x: tensor<scalar>, alpha: scalar = 0.25) -> (y: tensor<scalar>);"
    model = write_folder(tmp_path, {"graph.nnef": graph_text("y = elu(-x);", declared, x=X)})
    assert_same(run_model(model, [X]), [np.expm1(-X) / 4])


def test_the_header_orders_the_inputs(run_model, tmp_path):
    body = "b = external(shape = [2, 3]); a = external(shape = [2, 3]); y = sub(a, b);"
    write_folder(tmp_path, {"graph.nnef": f"version 1.0; graph g(a, b) -> (y, b) {{ {body} }}"})
    assert_same(run_model(tmp_path, [X, 3 * X]), [-2 * X, 3 * X])


@pytest.mark.parametrize(
    ("element", "stored", "expected"),
    [
        ("scalar", tensor_file(W.astype("f2")), W),
        ("scalar", tensor_file(W.astype("f8")), W),
        ("integer", tensor_file(W.astype("i1"), 4), W),
        ("integer", tensor_file(W.astype("i8"), 4), W),
        ("integer", tensor_file(W.astype("i2"), 1, old_signed=1), W),
        ("integer", tensor_file(W.astype("u1"), 1), W % 256),
        ("logical", tensor_file(W > 0, 5), W > 0),
        ("logical", tensor_file(W, 5, 1, np.packbits(W > 0).tobytes()), W > 0),
    ],
    ids=["f16", "f64", "i8", "i64", "old_signed", "u8", "bytes", "bits"],
)
def test_tensor_file(element, stored, expected, run_model, tmp_path):
    body = f"w = variable<{element}>(shape = [2, 3], label = 'w'); y = x * cast<scalar>(w);"
    write_folder(tmp_path, {"graph.nnef": graph_text(body, x=X), "w.dat": stored})
    assert_same(run_model(tmp_path, [X]), [X * expected])


@pytest.mark.parametrize(
    ("entry", "stored", "expected"),
    [
        (
            "zero_point_linear_quantize(zero_point = [1, 2], scale = [[0.5, 1.0, 2.0]], bits = 8,"
            " signed = true, symmetric = false)",
            tensor_file(W.astype("i1"), 3),
            (W - np.c_[[1, 2]]) * [0.5, 1, 2],
        ),
        (
            "linear_quantize(min = -1.0, max = 50.0, bits = 8)",
            tensor_file(W.astype("u1"), 2),
            W % 256 / 5 - 1,
        ),
        (
            "min_max_linear_quantize(min = -2.54, max = 2.54, bits = 8, signed = true,"
            " symmetric = true)",
            tensor_file(W.astype("i1"), 3),
            W / 50,
        ),
        ("linear_quantize(min = 0.0, max = 1.0, bits = 1)", MODEL["w.dat"], W),
    ],
    ids=["zero_point", "min_max", "signed_min_max", "only_a_hint"],
)
def test_quantised_variable(entry, stored, expected, run_model, tmp_path):
    write_folder(tmp_path, MODEL | {"w.dat": stored, "graph.quant": f'# note\n"w": {entry};\n'})
    assert_same(run_model(tmp_path, [X]), [X * expected])


def labelled(label, name):
    return {"graph.nnef": MODEL["graph.nnef"].replace("'w'", label), name: MODEL["w.dat"]}


CONTAINERS = {
    "tgz": ({"m.tgz": gzip.compress(archive(MODEL, "./"))}, "m.tgz"),
    "tar_with_a_folder": ({"ein Modell ü.BIN": archive(MODEL, "größe/")}, "ein Modell ü.BIN"),
    "two_members": (
        {"m": gzip.compress(archive(MODEL)[:700]) + gzip.compress(archive(MODEL)[700:])},
        "m",
    ),
    "case_in_archive": ({"m": archive(labelled("'A/w'", "a/W.dat"))}, "m"),
    "graph_file": (MODEL, "graph.nnef"),
    "upper_case": ({name.upper(): content for name, content in MODEL.items()}, "."),
    "label_case": (labelled("'A/b/w'", "a/B/W.dat"), "."),
    "label_slashes": (labelled(r"'/a\w'", "a/w.dat"), "."),
    "windows_text": (
        MODEL | {"graph.nnef": "\ufeff# größe\r\n" + MODEL["graph.nnef"].replace("\n", "\r\n")},
        "graph.nnef",
    ),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_container(name, run_model, tmp_path):
    files, opened = CONTAINERS[name]
    assert_same(run_model(write_folder(tmp_path, files) / opened, [X]), [X * W.astype("f4")])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = relu(x)", "line 6, column 1: expected ';', but found '}'"),
        ("y = relu(x;", "line 5, column 11: expected ',' or ')', but found ';'"),
        ("y = 'é' + $;", "line 5, column 11: '$' has no meaning"),
        ("y = copy('x);", "line 5, column 10: this string has no closing '"),
        ("y = relu(z);", "line 5, column 10: z has no value"),
        ("x = relu(x);", "line 5, column 1: x already has a value"),
        ("y = rleu(x);", "line 5, column 5: rleu is neither a standard operation"),
        ("y = mul(x, 2);", "mul needs y to be of type tensor<scalar>, which the integer given"),
        ("y = mul(x);", "mul needs the argument y"),
        ("y = relu(x, x);", "relu takes at most 1 argument"),
        ("y = relu(x, x = x);", "relu is given x twice"),
        ("y = relu(z = x);", "relu has no parameter z"),
        ("y = x * scalar(1 + 1.0);", "types integer and scalar"),
        ("y = x * scalar(1 / 0);", "no integer that fits in 32 bits"),
        ("y = [x][1];", "index 1 is outside this array of length 1"),
        ("y = x if x > 0.0 else x;", "To choose by a tensor, use select"),
        ("y = [x];", "the output y is of type array"),
        ("[y] = unstack(x, axis = 0);", "the left side has 1 items, but the right has 2"),
        ("y = softmax(x, axes = [-1]);", "there is no axis -1"),
        ("y = box(x, size = [1, 0]);", "each item must be at least 1"),
        ("y = box(x, size = [1, 1], border = 'wrap');", "the border 'wrap' is not"),
        ("y = matmul(x, x);", "matmul"),
        ("y = update(x, x);", "must be the name of a variable"),
        ("y = external(shape = [1]);", "list it among the graph's inputs"),
        ("y = x * scalar(shape_of(x)[0]);", "shape_of is deprecated"),
        ("y = max_roi_pool(x);", "does not support the operation max_roi_pool"),
        ("y = custom(x);", "custom is a custom operation"),
        ("y = tanh(x);", "tanh is declared with gain, which the standard operation lacks"),
        ("y = add<integer>(x, x);", "whatever stands in its angle brackets"),
        ("y = exp(x, base = 2.0);", "exp has no parameter base"),
        (
            "w = constant(shape = [2, 1, 1], value = [1.0]);"
            "y = deconv(unsqueeze(x, axes = [0]), w, output_shape = [1, 5, 3]);",
            "does not agree with the filter's channels",
        ),
        ("y = forever(x);", "nest more than 400 deep"),
        ("y = " + "(" * 5000 + "x;", "nest more than 400 deep"),
        ("y = x" + " + x" * 5000 + ";", "nest more than 400 deep"),
        ("y = add_n([x] * 2000000000);", "more than 4000000 terms"),
        ("y = x * scalar(fork(n = 60));", "more than 4000000 terms"),
    ],
    ids=lambda text: text[:24],
)
def test_bad_graph(body, message, refusal):
    fragments = (
        "fragment custom(a: tensor<scalar>) -> (b: tensor<scalar>);"
        "fragment tanh(x: tensor<scalar>, gain: scalar = 2.0) -> (y: tensor<scalar>);"
        "fragment forever(a: tensor<scalar>) -> (b: tensor<scalar>) { b = forever(a); }"
        "fragment fork(n: integer) -> (b: integer)"
        " { b = fork(n = n - 1) * fork(n = n - 1) if n > 0 else 1; }"
    )
    assert message in refusal({"graph.nnef": graph_text(body, fragments, x=X)})


PLAIN = "graph g(x) -> (y) { x = external(shape = [1]); y = x + x; }"
CODES = tensor_file(W.astype("u1"), 2)
BAD_FILES = {
    "is empty": {"graph.nnef": ""},
    "expected 'version'": {"graph.nnef": PLAIN},
    "this is NNEF 2.0": {"graph.nnef": "version 2.0;" + PLAIN},
    "KHR_enable_operator_expressions": {"graph.nnef": "version 1.0;" + PLAIN},
    "does not know the extension acme": {"graph.nnef": HEADER + "extension acme;" + PLAIN},
    "but the file ends": {"graph.nnef": HEADER + PLAIN[:-1]},
    "ASCII or UTF-8": {"graph.nnef": (HEADER + PLAIN).encode("utf-16")},
    "cannot read w.dat: it is missing": {"graph.nnef": MODEL["graph.nnef"]},
    "not an NNEF 1.0 tensor file": MODEL | {"w.dat": b"x" * 200},
    "cut short": MODEL | {"w.dat": MODEL["w.dat"][:-1]},
    "its shape does not fill": MODEL | {"w.dat": tensor_file(X, data=b"1234")},
    "f32[2, 3], but its file holds f32[3, 2]": MODEL | {"w.dat": tensor_file(X.T)},
    "but its file holds i32": MODEL | {"w.dat": tensor_file(W, 4)},
    "past 32 bits": MODEL | {"w.dat": tensor_file(W << 40, 4)},
    "with 4 bits": MODEL | {"w.dat": tensor_file(W, 2, 4, b"123")},
    "needs an entry in graph.quant": MODEL | {"w.dat": CODES},
    "graph.quant, line 1, column 5": MODEL | {"w.dat": CODES, "graph.quant": '"w" 3'},
    "leads outside the model": labelled("'../m/w'", "w.dat"),
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_bad_file(message, refusal):
    assert message in refusal(BAD_FILES[message])


def test_a_link_cannot_lead_outside(refusal, tmp_path):
    write_folder(tmp_path, {"outside.dat": MODEL["w.dat"], "m/other": ""})
    (tmp_path / "m" / "w.dat").symlink_to(tmp_path / "outside.dat")
    assert "leads outside" in refusal({"graph.nnef": MODEL["graph.nnef"]})


def test_bad_archives(refusal):
    huge = tarfile.TarInfo("w.dat")
    huge.size = 1 << 32
    flipped = bytearray(gzip.compress(archive(MODEL), compresslevel=0))
    flipped[flipped.index(MODEL["w.dat"]) + 131] ^= 1
    for packed, message in [
        (flipped, "incorrect data check"),
        (gzip.compress(bytes(1 << 20)) * 100, "unpacks to more than 64 MiB"),
        (gzip.compress(huge.tobuf() + bytes(4096)), "unpacks to more than 64 MiB"),
        (gzip.compress(archive(MODEL))[:-150], "damaged"),
        (gzip.compress(b"version 1.0;" * 99), "not a tar archive"),
        (archive(MODEL, "../"), "holds no graph.nnef"),
    ]:
        assert message in refusal({"m.tgz": packed}, "m.tgz")
