"""A faulty capture gets one line that names the place, and one saved by hand just works."""

import json

import numpy as np
import pytest
from amp.captures import (
    chain,
    guitarml,
    layer_array,
    nam,
    rtneural,
    rtneural_spectral,
    smartamp,
    smartamp_pro,
)

X = np.zeros((1, 4))
ARRAYS = [layer_array(head_size=2), layer_array(input_size=4, channels=2)]
CONVOLUTION = {"type": "conv1d", "width": 1, "kernel_size": [3], "dilation": [1]}
FILES = {
    "nam": nam("WaveNet", {"layers": ARRAYS}, X)[0],
    "rtneural": rtneural([{"type": "gru", "width": 2}, {"type": "dense", "width": 1}], X)[0],
    "guitarml": guitarml("LSTM", X)[0],
    "chain": chain([("Linear", {"receptive_field": 2, "bias": False})] * 2, X)[0]
    | {"sample_rate": 48000},
    "convolution": rtneural([CONVOLUTION], X)[0] | {"in_shape": [None, 100, 1]},
    "smartamp": smartamp(X)[0],
    "pro": smartamp_pro(X, recurs=False)[0],
}
CONV2D = {"type": "conv2d", "width": 2, "kernel_size_time": 2, "kernel_size_feature": 3}
CONV2D |= {"dilation": 1, "strides": 1, "padding": "valid"}
SPECTRAL = rtneural_spectral([CONV2D], np.zeros((4, 6, 2)))[0] | {"in_shape": [1, 40, 6, 2]}
WEIGHTS = FILES["nam"]["weights"]
COUNT = len(WEIGHTS)
ARRAY = ["config", "layers", 0]
LINK = ["config", "models", 1]
FAULTS = [
    (
        "nam",
        ["weights"],
        WEIGHTS[1:],
        f"has {COUNT - 1} numbers, but this WaveNet's config needs {COUNT}",
    ),
    ("nam", ["weights"], [*WEIGHTS, 0], f"weights has {COUNT + 1} numbers"),
    ("nam", ["weights"], None, f"needs {COUNT}"),
    ("nam", ["weights", 7], float("nan"), "weights[7] is NaN, but must be a finite number"),
    ("nam", ["weights", 7], float("-inf"), "weights[7] is -Infinity"),
    ("nam", ["weights", 7], 1e39, "weights[7] is 1e+39"),
    ("nam", ["weights", 7], "0.5", 'weights[7] is "0.5"'),
    ("nam", ["version"], "0.4.0", "from 0.5.0 to 0.7.x"),
    ("nam", ["version"], "0.8.0", "from 0.5.0 to 0.7.x"),
    ("nam", ["architecture"], "CatLSTM", 'architecture is "CatLSTM"'),
    ("nam", ["architecture"], None, "not an amp capture"),
    ("nam", ["sample_rate"], 0, "sample_rate must be a number of hertz"),
    ("nam", ["config"], [], "config is a list, but must be an object"),
    ("nam", ["config", "layers"], [], "config.layers has 0 entries"),
    ("nam", [*ARRAY, "channels"], None, "config.layers[0].channels is missing"),
    ("nam", [*ARRAY, "channels"], 2.5, "must be a whole number"),
    ("nam", [*ARRAY, "channels"], 10**9, "the limit is 1024"),
    ("nam", [*ARRAY, "channels"], 1024, "has a width of 1024"),
    ("nam", [*ARRAY, "dilations", 1], -2, "dilations[1] is -2"),
    ("nam", [*ARRAY, "dilations", 1], 2**18, "reach back too far"),
    ("nam", [*ARRAY, "kernel_sizes"], [3, 3, 3], "cannot both be given"),
    ("nam", [*ARRAY, "activation"], "Mish", '"Mish", an unknown activation'),
    ("nam", [*ARRAY, "activation"], ["Tanh"], "has 1 entries, but there are 3 dilations"),
    ("nam", [*ARRAY, "gating_mode"], "open", "must be none, gated or blended"),
    ("nam", [*ARRAY, "groups_input"], 3, "groups_input is 3, but must divide"),
    ("nam", [*ARRAY, "head_size"], 1, "the head before it has a width of 1"),
    ("nam", [*ARRAY, "condition_size"], 2, "the condition has a width of 1"),
    ("rtneural", ["layers", 1, "type"], "conv3d", 'layers[1].type is "conv3d", an unknown layer'),
    ("rtneural", ["layers", 1, "activation"], "gelu", 'layers[1].activation is "gelu"'),
    ("rtneural", ["layers", 0, "weights", 1, 1], [0], "layers[0].weights[1][1] has 1 entries"),
    ("rtneural", ["layers", 0, "weights", 0, 0, 3], float("nan"), "weights[0][0][3] is NaN"),
    ("rtneural", ["in_shape"], [None], "in_shape[0] is missing"),
    ("rtneural", ["out_gain"], 1e6, "out_gain must be within"),
    ("guitarml", ["model_data", "unit_type"], "RNN", "must be LSTM or GRU"),
    ("guitarml", ["model_data", "hidden_size"], 6, "has 20 entries, but the layer needs 24"),
    ("guitarml", ["state_dict", "lin.bias"], None, "state_dict.lin.bias is missing"),
    ("chain", [*LINK, "sample_rate"], 44100, "the rest of the capture runs at 48000"),
    ("chain", [*LINK, "config", "in_channels"], 2, "its input has a width of 1"),
    ("rtneural", ["layers", 0, "activation"], "softmax", "which a cell cannot use"),
    ("rtneural", ["layers", 1, "type"], "unknown", "the layer's input has a width of 2"),
    ("rtneural", ["in_shape"], [None, 9, 4, 4, 1], "in_shape has 5 axes"),
    ("spectral", ["layers", 0, "padding"], "causal", "must be same or valid"),
    ("spectral", ["layers", 0, "shape", 1], 20, "layers[0] has strides"),
    ("spectral", ["layers", 0, "shape", 2], 2, "the layer's result has a width of 4"),
    ("spectral", ["layers", 0, "num_filters_in"], 3, "the layer's input has a width of 12"),
    ("spectral", ["layers", 0, "num_filters_out"], 3, "its shape has a width of 2"),
    ("spectral", ["layers", 0, "type"], "dense", "has 4 axes, but a dense layer gives 3"),
    ("spectral", ["layers", 0], {"type": "unknown", "shape": [1, 40, 2, 6]}, "has other features"),
    ("smartamp", ["activation"], "elu", "must be gated, softgated"),
    ("smartamp", ["variables", 2, "data", 1], "0,5", 'variables[2].data[1] is "0,5"'),
    ("smartamp", ["variables", 2, "data", 1], "nan", 'variables[2].data[1] is "nan"'),
    ("smartamp", ["variables", 2, "layer_idx"], 4, "from -1 to 3"),
    ("smartamp", ["variables", 2, "layer_idx"], 1, "variables[6] repeats variables[2]"),
    ("smartamp", ["variables", 0, "name"], "W_out", "which layer -1 cannot use"),
    ("smartamp", ["variables"], [], "has no b for layer -1"),
    ("smartamp", ["filter_width"], 2, "has 54 entries, but the layer needs 36"),
    ("pro", ["input_size"], 40, "lstm.recurrent_kernel:0 is missing"),
    ("pro", ["input_size"], 4000, "250 steps for each sample"),
    ("pro", ["conv1d_1"], None, "conv1d_1.kernel:0 is missing"),
    ("pro", ["conv1d_2"], {"bias:0": [0]}, "conv1d_2 is unknown"),
    ("convolution", ["layers", 0, "type"], "unknown", "layers[0] has weights, but its type"),
    ("convolution", ["layers", 0, "shape", 1], 50, "layers[0] has strides"),
    ("convolution", ["layers", 0, "strides"], [2], "has strides"),
    ("convolution", ["layers", 0, "padding"], "same", "must be causal or valid"),
    (
        "convolution",
        ["layers", 0],
        {"type": "unknown", "shape": [None, 50, 1], "weights": []},
        "changes the number of frames",
    ),
    ("nam", ["input_gain"], "3", "input_gain is unknown to tactus"),
    ("nam", [*ARRAY, "residual"], "none", "config.layers[0].residual is unknown"),
    ("nam", [*ARRAY, "activation"], {"type": "ReLU", "max_val": 6}, "max_val is unknown"),
    ("nam", [*ARRAY, "layer1x1"], {"active": True, "bias": False}, "layer1x1.bias is unknown"),
    ("chain", [*LINK, "config", "delay"], 3, "config.models[1].config.delay is unknown"),
    ("rtneural", ["layers", 0, "go_backwards"], True, "layers[0].go_backwards is unknown"),
    ("guitarml", ["model_data", "bidirectional"], True, "model_data.bidirectional is unknown"),
    ("guitarml", ["state_dict", "rec.weight_ih_l1"], [[0]], "rec.weight_ih_l1 is unknown"),
]


@pytest.fixture
def run(tactus, tmp_path):
    def run(content, name="model.json", status=0, shape=(1, 1, 48)):
        np.save(tmp_path / "x.npy", np.linspace(-1, 1, 48, dtype=np.float32).reshape(shape))
        (tmp_path / name).write_bytes(content)
        done = tactus("run", tmp_path / name, tmp_path / "x.npy", "-o", tmp_path, status=status)
        if status == 0:
            return np.load(tmp_path / "0.npy")
        assert done.stderr.count("\n") == 1
        assert name in done.stderr
        return done.stderr

    return run


@pytest.mark.parametrize(("family", "path", "value", "message"), FAULTS, ids=[f[3] for f in FAULTS])
def test_fault_is_named(run, family, path, value, message):
    place = file = json.loads(json.dumps((FILES | {"spectral": SPECTRAL})[family]))
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    shape = (1, 4, 6, 2) if family == "spectral" else (1, 1, 48)
    assert message in run(json.dumps(file).encode(), status=1, shape=shape)


TEXT = json.dumps(FILES["nam"], indent=1)
DAMAGE = {
    "stops short": TEXT[:-40].encode(),
    "damaged at line 2": TEXT.replace(":", "=", 1).encode(),
    "more follows its end": (TEXT + TEXT).encode(),
    "UTF-16": TEXT.encode("utf-16"),
    "nesting too deep": b'{"a":' + b"[" * 9999,
    "at most 16 MiB": b'{"a":[' + b"{}," * 99999 + b"0]}",
}


@pytest.mark.parametrize("message", DAMAGE)
def test_damage_is_named(run, message):
    assert message in run(DAMAGE[message], status=1)


@pytest.mark.parametrize("family", FILES)
def test_file_as_people_save_it(run, family):
    clean = run(json.dumps(FILES[family]).encode())
    extra = {"metadata": {"name": "Größe 7", "loudness": None, "esr": float("nan")}}
    extra |= {"modeled_by": "me", "notes": ["loud"], "_knobs": [7], "later": None, "esr": 0.01}
    extra |= {"amp": "5150 lead", "made": "2024-05-01"}
    extra |= {"input_batch": [[0]], "output_batch": [[0]], "training_info": {"epochs": 3}}
    text = json.dumps(FILES[family] | extra, indent="\t", sort_keys=True, ensure_ascii=False)
    saved = f"\n{text}\n\n".replace("\n", "\r\n").encode("utf-8-sig")
    np.testing.assert_array_equal(run(saved, "Mein Verstärker (1).NAM"), clean)
