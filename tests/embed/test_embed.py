"""Models as C: each is compiled, linked with the core alone, and compared with its original."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
CAPTURE = ROOT / "tests/fuzz/corpus/amp/lstm.nam"
WARNINGS = [
    *("-std=c11", "-pedantic", "-Werror", "-Wall", "-Wextra", "-Wconversion", "-Wshadow"),
    *("-Wcast-qual", "-Wdouble-promotion", "-Wmissing-prototypes", "-Wundef", "-Wwrite-strings"),
]


def run(*command, **keywords):
    done = subprocess.run(command, capture_output=True, timeout=600, check=False, **keywords)
    assert done.returncode == 0, done.stderr.decode(errors="replace")[:4000]
    return done.stdout.decode()


def portraits(text):
    parts = re.split(r"^== (.*)\n", text, flags=re.MULTILINE)
    return {name: body.splitlines() for name, body in zip(parts[1::2], parts[2::2])}


@pytest.fixture
def originals(programs, tmp_path):
    def originals(*arguments, **keywords):
        return portraits(run(programs / "embed_originals", *arguments, cwd=tmp_path, **keywords))

    return originals


@pytest.fixture
def rebuild(programs, tmp_path):
    """Gives the portraits of the graphs of these NAME.c, which are compiled as one unit."""
    compiler, flags, *libraries = (programs / "embed_toolchain.txt").read_text().splitlines()

    def rebuild(names, *more_flags):
        lines = [f'#include "{name}.{ending}"' for name in names for ending in "hc"]
        lines += ['#include "portrait.h"', "int main(void) {", "tac_graph *g;"]
        for name in names:
            lines.append(f'print_portrait("{name}", g = {name}_graph()); tac_graph_free(g);')
        (tmp_path / "all.c").write_text("\n".join([*lines, "}", ""]))
        options = [*shlex.split(flags), *WARNINGS, f"-I{ROOT}/include", f"-I{HERE}", *more_flags]
        run(compiler, *options, "all.c", *libraries, "-o", "all", cwd=tmp_path)
        return portraits(run(tmp_path / "all"))

    return rebuild


def assert_alike(rebuilt, wanted):
    assert list(rebuilt) == list(wanted)
    for name, lines in wanted.items():
        assert not lines[0].startswith("failed"), name
        assert rebuilt[name] == lines, name


def has_run(lines):
    return any(line.startswith("call: no error") for line in lines)


def test_special_graphs(originals, rebuild):
    wanted = originals("special")
    assert_alike(rebuild(wanted, "-O2", "-ffinite-math-only"), wanted)
    assert [name for name, lines in wanted.items() if not has_run(lines)] == ["nothing"]


def test_random_graphs(originals, rebuild):
    wanted = originals("random")
    assert_alike(rebuild(wanted), wanted)
    assert sum(map(has_run, wanted.values())) > 0.8 * len(wanted)


def test_a_decimal_comma_changes_nothing(originals, tmp_path, tmp_path_factory):
    locales = tmp_path_factory.mktemp("locales")
    if not shutil.which("localedef"):
        pytest.skip("there is no localedef")
    run("localedef", "-i", "de_DE", "-f", "ISO-8859-1", locales / "de")
    originals("special")
    plain = (tmp_path / "playback.c").read_text()
    originals("special", env=os.environ | {"LOCPATH": str(locales), "LC_ALL": "de"})
    assert (tmp_path / "playback.c").read_text() == plain


def test_the_source_keeps_within_what_compilers_promise(originals, tmp_path):
    originals("special")
    for name in ("names.c", "bits.c"):
        lines = (tmp_path / name).read_text(encoding="ascii").splitlines()
        assert max(map(len, lines)) < 300
        assert not any("??" in line for line in lines)


def models_in(folder):
    endings = (".onnx", ".tflite", ".nam", ".mlpackage")
    for path in sorted(folder.rglob("*")):
        if path.name == "graph.nnef":
            yield path.parent
        elif path.suffix in endings or path.name == "model.json":
            yield path


@pytest.mark.parametrize(
    "kind", ["amps", "faults", "models", "networks", "nnef", "refused", "tflite"]
)
def test_real_models(kind, shared, tactus, originals, rebuild, tmp_path):
    models = {
        re.sub(r"\W", "_", str(path.relative_to(shared / "data"))): path
        for path in models_in(shared / "data" / kind)
    }
    wanted = originals("load", *(word for pair in models.items() for word in pair))
    bound = [name for name, lines in wanted.items() if lines[0].startswith("failed")]
    for name, model in models.items():
        # These load only with their inputs' values, which tactus convert then takes.
        inputs = sorted((model.parent / "in").glob("*.npy"), key=lambda path: int(path.stem))
        tactus("convert", model, *(inputs if name in bound else []), tmp_path / f"{name}.c")
    rebuilt = rebuild(models)
    for name in bound:
        del wanted[name]
        assert has_run(rebuilt.pop(name)), name
    assert_alike(rebuilt, wanted)
    assert sum(map(has_run, wanted.values())) > 0.9 * len(wanted)


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("Amp_2.c", "Amp_2"),
        ("my amp (v1.2).c", "my_amp_v1_2_"),
        ("5150.c", "model_5150"),
        ("_amp.c", "model_amp"),
        ("tac.c", "model_tac"),
        ("tac-model.c", "model_tac_model"),
        ("tactus.c", "tactus"),
        ('é"??\\\n*.c', "model_"),
        (".c", "model"),
    ],
)
def test_any_file_name_gives_an_identifier(file, name, tactus, rebuild, tmp_path):
    folder = tmp_path / "out.d"
    folder.mkdir()
    tactus("convert", CAPTURE, folder / file)
    for ending in "ch":
        (folder / (file[:-1] + ending)).rename(tmp_path / f"{name}.{ending}")
    assert not list(folder.iterdir())
    assert has_run(rebuild([name])[name])


@pytest.mark.parametrize(("blocked", "other"), [("amp.c", "amp.h"), ("amp.h", "amp.c")])
def test_both_files_are_written_or_neither(blocked, other, tactus, tmp_path):
    (tmp_path / blocked).mkdir()
    (tmp_path / other).write_text("old")
    assert blocked in tactus("convert", CAPTURE, tmp_path / "amp.c", status=1).stderr
    assert (tmp_path / other).read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


def test_the_header_never_replaces_the_model(tactus, tmp_path):
    shutil.copy(CAPTURE, tmp_path / "amp.h")
    assert tactus("convert", tmp_path / "amp.h", tmp_path / "amp.c", status=None).returncode
    assert (tmp_path / "amp.h").read_bytes() == CAPTURE.read_bytes()
