"""tactus inspect, bench, check and convert, and what all the commands share."""

import json
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import cli_models as models
import numpy as np
import pytest
from onnx import helper

ROOT = Path(__file__).resolve().parents[2]
COMMANDS = ["run", "audio", "image", "bench", "inspect", "check", "convert"]
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def model(tmp_path):
    return models.convolutions(tmp_path / "m.onnx", layers=3)


def test_version_and_help(tactus):
    assert re.fullmatch(r"tactus \d+\.\d+\.\d+\n", tactus("--version").stdout)
    assert all(f"  {command} " in tactus("--help").stdout for command in COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_in_the_manual(tactus, command):
    options = re.findall(r"^ +(?:-\w, )?(--[\w-]+)", tactus(command, "--help").stdout, re.M)
    assert "--bind" in options
    manual = (ROOT / "docs/tactus.1").read_text().replace("\\-", "-")
    assert [option for option in options if option not in manual] == []


@pytest.mark.parametrize(
    "line",
    [
        "",
        "fly",
        "run",
        "run MODEL",
        "convert MODEL",
        "convert MODEL out.txt",
        "inspect MODEL --colour",
        "inspect MODEL -o plan.png",
        "inspect MODEL --dim time",
        "inspect MODEL --dim time=-1",
        "inspect MODEL --disable everything",
        "inspect MODEL --isa mmx",
        "inspect MODEL --memory-limit lots",
        "bench MODEL --block 0",
        "bench MODEL --block 6x",
        "bench MODEL --threads 0",
        "check MODEL --time-axis 2",
        "check MODEL --block 8 --time-axis 3",
    ],
)
def test_bad_usage_is_status_2(tactus, model, line):
    done = tactus(*[model if word == "MODEL" else word for word in line.split()], status=2)
    assert done.stderr and not done.stdout


@pytest.mark.parametrize("command", ["inspect", "bench", "check"])
def test_a_missing_model_is_status_1(tactus, tmp_path, command):
    assert "lost.onnx" in tactus(command, tmp_path / "lost.onnx", status=1).stderr


def test_a_full_standard_output_is_a_failure(tactus_path, model):
    with open("/dev/full", "w") as full:
        done = subprocess.run([tactus_path, "inspect", model], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"standard output" in done.stderr


def inspect(tactus, *arguments):
    return json.loads(tactus("inspect", *arguments, "--json").stdout)


def test_inspect_counts_the_work(tactus, model):
    plan = inspect(tactus, model, "--dim", "time=100")
    assert [(a["name"], a["direction"], a["shape"]) for a in plan["arguments"]] == [
        ("t2", "output", [1, 4, 100]),
        ("x", "input", [1, 4, 100]),
    ]
    assert sum(step["multiply_adds"] for step in plan["steps"]) == 3 * 4 * 4 * 3 * 100
    assert plan["arena_bytes"] >= plan["arena_lower_bound_bytes"] > 0


def test_a_pass_can_be_switched_off(tactus, model):
    fused, plain = inspect(tactus, model), inspect(tactus, model, "--disable", "fusion")
    assert len(plain["steps"]) > len(fused["steps"])
    assert [p["enabled"] for p in plain["passes"] if p["name"] == "fusion"] == [False]


def test_a_profile_times_every_step(tactus, model):
    assert all(step["time_ns"] > 0 for step in inspect(tactus, model, "--profile")["steps"])
    table = tactus("inspect", model, "--profile").stdout
    assert all(word in table for word in ["conv0", "share", "fusion", "lower bound"])


def test_a_stream_shows_its_latency(tactus, model):
    assert inspect(tactus, model, "--block", 16)["arguments"][0]["latency"] == 3


def test_names_stay_text(tactus, tmp_path):
    name = '</title><script>&"é\x1b[2J~~'
    model = models.convolutions(tmp_path / "m.onnx", name=name)
    model.write_bytes(model.read_bytes().replace(b"~~", b"\xff\xc3"))
    plan = tmp_path / "plan.svg"

    steps = inspect(tactus, model, "-o", plan)["steps"]
    assert any(step["name"].startswith(name.replace("~", "?")) for step in steps)
    assert "\x1b" not in tactus("inspect", model).stdout
    picture = ElementTree.parse(plan)
    assert not picture.findall(f".//{SVG}script")
    assert any('<script>&"é?[2J??' in title.text for title in picture.iter(f"{SVG}title"))


def test_the_picture_has_a_bar_for_each_step_and_no_overlap_in_the_arena(tactus, tmp_path):
    model = models.convolutions(tmp_path / "m.onnx", layers=400)
    steps = inspect(tactus, model, "--disable", "fusion", "-o", tmp_path / "plan.SVG")["steps"]
    boxes = list(ElementTree.parse(tmp_path / "plan.SVG").iter(f"{SVG}rect"))
    bars = {int(m[1]) for box in boxes if (m := re.match(r"step (\d+)", box[0].text))}
    assert bars == set(range(len(steps)))

    canvas = np.zeros((500, 100 + 3 * len(steps)), int)
    for box in boxes:
        x, y, width, height = (int(box.get(key)) for key in ["x", "y", "width", "height"])
        if "at offset" in box[0].text and height > 1:
            canvas[y : y + height, x : x + width] += 1
    assert canvas.max() == 1


def test_bench_gives_the_share_of_the_deadline(tactus, model):
    line = ["bench", model, "--block", 48, "--seconds", 0.05]
    times = json.loads(tactus(*line, "--json").stdout)
    assert 0 < times["median_ns"] <= times["p999_ns"] <= times["max_ns"]
    assert times["compile_ns"] > 0 and times["deadline_ns"] == 1_000_000
    assert times["deadline_share"] == pytest.approx(times["median_ns"] / 1e6, rel=0.01)
    assert "of the deadline" in tactus(*line).stdout


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("options", [[], ["--block", 1], ["--block", 50]])
def test_check_passes_a_sound_model(tactus, tmp_path, stride, options):
    model = models.convolutions(tmp_path / "m.onnx", stride=stride)
    signal = np.random.default_rng(0).random((1, 4, 333), np.float32)
    report = tactus("check", model, models.array(tmp_path / "x.npy", signal), *options).stdout
    assert "FAIL" not in report and "0 allocations" in report


def test_check_fails_past_its_tolerance(tactus, tmp_path):
    model = models.unary(tmp_path / "m.onnx", [1000], op="Exp")
    values = models.array(tmp_path / "x.npy", np.linspace(0, 20, 1000, dtype=np.float32))
    tactus("check", model, values)
    assert "FAIL" in tactus("check", model, values, "--tolerance", 1e-12, status=1).stdout


def test_check_names_what_cannot_stream(tactus, tmp_path):
    mean = helper.make_node("ReduceMean", ["x"], ["y"], name="loudness")
    inputs, outputs = {"x": (models.F32, [1, "time"])}, {"y": (models.F32, [1, 1])}
    model = models.save(tmp_path / "m.onnx", [mean], inputs, outputs)
    assert "loudness" in tactus("check", model, "--block", 8, status=1).stderr


def test_convert_keeps_the_results_and_its_input(tactus, model, tmp_path):
    signal = models.array(tmp_path / "x.npy", np.ones((1, 4, 9), np.float32))
    tactus("convert", model, tmp_path / "copy.onnx")
    for name in ["m", "copy"]:
        tactus("run", tmp_path / f"{name}.onnx", signal, "-o", tmp_path / name)
    np.testing.assert_array_equal(np.load(tmp_path / "copy/0.npy"), np.load(tmp_path / "m/0.npy"))

    before = model.read_bytes()
    tactus("convert", model, model, status=1)
    tactus("inspect", model, "-o", model, status=1)
    assert model.read_bytes() == before
