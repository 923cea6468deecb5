"""Every feature of the amp formats against NumPy, and real captures against their engines."""

import json
from random import Random

import numpy as np
import pytest
import soundfile
from amp.captures import (
    FILMS,
    NAM_ACTIVATIONS,
    SMARTAMP_ACTIVATIONS,
    chain,
    error_db,
    guitarml,
    layer_array,
    nam,
    rtneural,
    rtneural_spectral,
    smartamp,
    smartamp_pro,
)

SIGNAL = np.random.default_rng(1).uniform(-1, 1, 600).astype(np.float32)
LONG_ENOUGH = 200  # More silence than any convolution here can remember.


@pytest.fixture
def check(tactus, tmp_path):
    """Plays what `make` gives for a signal, and compares it with what `make` says it gives."""

    def run(make, *options, prewarm=0, knobs=(), rate=48000):
        audio = np.pad(SIGNAL, (prewarm, 0))
        model, want = make(np.array([audio, *(np.full(len(audio), knob) for knob in knobs)]))
        paths = [tmp_path / name for name in ("model.json", "in.wav", "out.wav")]
        paths[0].write_text(json.dumps(model))
        soundfile.write(paths[1], SIGNAL, rate, "FLOAT")
        settings = [f"--set=knob{i}={knob}" for i, knob in enumerate(knobs, 1)]
        if "in_shape" in model or "model_data" in model:
            settings.append("--prewarm=0")
        if not any(option.startswith("--block") for option in options):
            settings.append("--block=random")
        tactus("audio", *paths, *settings, *options)
        assert error_db(soundfile.read(paths[2])[0], want[0, prewarm:]) < -80

    return run


ACTIVATIONS = [
    *NAM_ACTIVATIONS,
    {"type": "Hardtanh", "min_val": -0.3, "max_val": 0.5},
    {"name": "LeakyReLU", "negative_slope": 0.2},
    {"type": "LeakyReLU", "negative_slope": 0.3},
    {"type": "PReLU", "negative_slopes": [0.1, -0.2, 0.3, 1.5]},
    {"type": "PReLU", "negative_slopes": [0.4]},
    {"type": "LeakyHardtanh", "min_val": -0.2, "max_val": 0.4, "min_slope": 0.5, "max_slope": 0.1},
]
HEAD1X1 = {"active": True, "out_channels": 6, "groups": 2}
CONDITION = {"architecture": "WaveNet", "config": {"layers": [layer_array(head_size=2)]}}
CONVNET = {"channels": 3, "dilations": [1, 4, 9], "activation": "Tanh"}
WAVENETS = {
    "two arrays": {
        "layers": [
            layer_array(head_size=2, head_bias=False),
            layer_array(input_size=4, channels=2),
        ],
        "head": None,
        "head_scale": 99,
    },
    "old gating": {"layers": [layer_array(gated=True)]},
    "lists": {
        "layers": [
            layer_array(
                kernel_size=None,
                kernel_sizes=[2, 1, 6],
                activation=["ReLU", "SiLU", {"type": "Softsign"}],
                gating_mode=["blended", "none", "gated"],
                secondary_activation=["Hardtanh", None, "Tanh"],
            )
        ]
    },
    "bottleneck and groups": {
        "layers": [
            layer_array(
                bottleneck=2,
                groups_input=2,
                layer1x1={"active": True, "groups": 2},
                head1x1=HEAD1X1,
            )
        ]
    },
    "no layer1x1": {"layers": [layer_array(layer1x1={"active": False, "groups": 1})]},
    "array head": {
        "layers": [
            layer_array(
                head={"out_channels": 1, "kernel_size": 4, "bias": True, "head_dilation": 3}
            )
        ]
    },
    "top head": {
        "layers": [layer_array(head_size=3)],
        "head": {"channels": 5, "out_channels": 1, "kernel_sizes": [3, 1, 2], "activation": "Tanh"},
    },
    "condition": {
        "condition_dsp": CONDITION,
        "layers": [
            layer_array(condition_size=2, groups_input_mixin=2, conv_pre_film={"groups": 2})
        ],
    },
    "inactive films": {
        "layers": [layer_array(conv_pre_film=False, conv_post_film={"active": False})]
    },
}


@pytest.mark.parametrize("name", WAVENETS)
def test_wavenet(check, name):
    check(lambda x: nam("WaveNet", WAVENETS[name], x), prewarm=LONG_ENOUGH)


@pytest.mark.parametrize("activation", ACTIVATIONS, ids=str)
def test_activation(check, activation):
    config = {"layers": [layer_array(activation=activation)]}
    check(lambda x: nam("WaveNet", config, x), prewarm=LONG_ENOUGH)


@pytest.mark.parametrize("shift", [False, True])
@pytest.mark.parametrize("films", [*([film] for film in FILMS), FILMS], ids="+".join)
def test_film(check, films, shift):
    array = layer_array(gating_mode=["gated", "blended", "none"], bottleneck=2, head1x1=HEAD1X1)
    array |= {film: {"active": True, "shift": shift} for film in films}
    check(lambda x: nam("WaveNet", {"layers": [array]}, x), prewarm=LONG_ENOUGH)


@pytest.mark.parametrize("size", [0, 0.3, 0.5, 0.99, 1])
@pytest.mark.parametrize("gated", [False, True])
def test_slimmed_wavenet(check, size, gated):
    method = {"method": "slice_channels_uniform", "kwargs": {}}
    listed = method | {"kwargs": {"allowed_channels": [2, 6]}}
    first = layer_array(channels=6, bottleneck=4, head_size=4, gated=gated, slimmable=listed)
    second = layer_array(input_size=6, slimmable=method, conv_post_film={"shift": True})
    config = {"layers": [first, second]}
    check(lambda x: nam("WaveNet", config, x, size), f"--set=size={size}", prewarm=LONG_ENOUGH)


@pytest.mark.parametrize("size", [0, 0.4, 0.7, 1])
@pytest.mark.parametrize("allowed", [[1, 2, 3, 4], [2, 4], [1, 3]], ids=str)
def test_slimmed_bottleneck(check, size, allowed):
    slimmable = {"method": "slice_channels_uniform", "kwargs": {"allowed_channels": allowed}}
    config = {"layers": [layer_array(bottleneck=7, slimmable=slimmable)]}
    check(lambda x: nam("WaveNet", config, x, size), f"--set=size={size}", prewarm=LONG_ENOUGH)


@pytest.mark.parametrize("bare", [False, True])
def test_chain(check, bare):
    parts = [
        ("WaveNet", {"layers": [layer_array(head_size=2)]}),
        ("Linear", {"receptive_field": 9, "bias": True, "in_channels": 2, "out_channels": 2}),
        ("ConvNet", CONVNET | {"batchnorm": False, "in_channels": 2}),
    ]
    check(lambda x: chain(parts, x, bare), prewarm=LONG_ENOUGH)


@pytest.mark.parametrize(("size", "chosen"), [(0, 0), (0.29, 0), (0.3, 1), (0.7, 2), (None, 2)])
def test_container(check, size, chosen):
    def make(x):
        parts = [nam("WaveNet", {"layers": [layer_array(channels=n)]}, x) for n in (1, 2, 3)]
        models = [{"max_value": top, "model": part[0]} for top, part in zip((0.3, 0.7, 1), parts)]
        file = {"version": "0.7.0", "architecture": "SlimmableContainer", "weights": []}
        return file | {"config": {"submodels": models}}, parts[chosen][1]

    check(make, *([] if size is None else [f"--set=size={size}"]), prewarm=LONG_ENOUGH)


@pytest.mark.parametrize("batchnorm", [False, True])
def test_convnet(check, batchnorm):
    config = CONVNET | {"batchnorm": batchnorm}
    check(lambda x: nam("ConvNet", config, x), prewarm=LONG_ENOUGH)


@pytest.mark.parametrize("bias", [False, True])
def test_linear(check, bias):
    check(lambda x: nam("Linear", {"receptive_field": 70, "bias": bias}, x))


def test_lstm_starts_from_its_stored_state(check):
    config = {"input_size": 1, "hidden_size": 3, "num_layers": 2}
    check(lambda x: nam("LSTM", config, x), prewarm=1)


def test_lstm_with_a_rate_and_a_knob(check):
    config = {"input_size": 2, "hidden_size": 4, "num_layers": 1}
    check(lambda x: nam("LSTM", config, x, sample_rate=2e3), prewarm=1000, knobs=[0.3], rate=2000)


SEVERAL_CHANNELS = [
    ("ConvNet", CONVNET | {"channels": 4, "batchnorm": False, "groups": 2}, 2, 3),
    *(("Linear", {"receptive_field": 5, "bias": True}, *n) for n in [(1, 3), (3, 1), (2, 2)]),
]


@pytest.mark.parametrize(("architecture", "config", "inputs", "outputs"), SEVERAL_CHANNELS)
def test_several_channels_run_offline(tactus, tmp_path, architecture, config, inputs, outputs):
    x = SIGNAL.reshape(inputs, -1)
    model, want = nam(architecture, config | {"in_channels": inputs, "out_channels": outputs}, x)
    (tmp_path / "m.nam").write_text(json.dumps(model))
    np.save(tmp_path / "x.npy", x[None])
    tactus("run", tmp_path / "m.nam", tmp_path / "x.npy", "-o", tmp_path)
    assert error_db(np.load(tmp_path / "0.npy")[0], want) < -80


def layer(kind, width, **more):
    return {"type": kind, "width": width} | more


OUT = layer("dense", 1)
CHAINS = {
    "lstm": [layer("lstm", 5, activation="tanh"), OUT],
    "stacked": [layer("unknown", 1), layer("gru", 4, activation="tanh"), layer("lstm", 3), OUT],
    "dropout": [
        layer("unknown", 1, shape=[[None, None, 1]]),
        layer("dense", 3, activation="tanh"),
        layer("unknown", 3, activation=""),
        OUT,
    ],
    **{
        f"{cell} with {name or 'no name'}": [layer(cell, 2, activation=name), OUT]
        for cell in ("lstm", "gru")
        for name in ("", "relu", "sigmoid", "elu", "linear")
    },
    "other gates": [layer("lstm", 2, recurrent_activation="tanh"), OUT],
    "reset before": [layer("gru", 3, reset_before=True), OUT],
    "convolutions": [
        layer("time-distributed-dense", 4, activation="elu"),
        layer("conv1d", 6, kernel_size=[3], dilation=[4], groups=2, activation="relu"),
        layer("batchnorm", 6, arrays=4, epsilon=0.01),
        layer("prelu", 6),
        layer("conv1d", 2, kernel_size=[2], dilation=[1]),
        layer("batchnorm", 2, arrays=2, epsilon=0),
        layer("prelu", 2, slopes=1),
        layer("dense", 1, arrays=1),
    ],
    "activations": [
        layer("dense", 3, activation="softmax"),
        layer("dense", 3, activation="tanh"),
        layer("activation", 3, activation="sigmoid"),
        OUT,
    ],
}


@pytest.mark.parametrize("name", CHAINS)
def test_rtneural(check, name):
    check(lambda x: rtneural(CHAINS[name], x))


def test_aidax_gains_spare_the_knobs(check):
    top = {"in_skip": 1, "in_gain": -4.5, "out_gain": 3, "metadata": {"samplerate": "44100"}}
    check(lambda x: rtneural(CHAINS["lstm"], x, **top), knobs=[0.25, 1], rate=44100)


def conv2d(width, kernel, padding, dilation=1, strides=1, **more):
    sizes = {"kernel_size_time": kernel[0], "kernel_size_feature": kernel[1]}
    return layer(
        "conv2d", width, padding=padding, dilation=dilation, strides=strides, **sizes, **more
    )


SPECTRAL_CHAINS = {
    "convolutions": [
        conv2d(3, (3, 4), "valid", dilation=2),
        layer("batchnorm2d", 3, arrays=2, epsilon=0.5),
        layer("activation", 3, activation="relu"),
        conv2d(4, (4, 3), "same", strides=2, activation="softmax"),
        layer("batchnorm2d", 4, arrays=4, epsilon=0.01),
        conv2d(2, (1, 2), "valid", strides=2, activation="sigmoid"),
    ],
    "odd padding": [conv2d(2, (2, 6), "same", strides=3), conv2d(1, (2, 1), "same", strides=3)],
    "flattened": [conv2d(2, (2, 3), "valid"), layer("unknown", 22), layer("gru", 3), OUT],
    "vectors between": [layer("dense", 6), conv2d(2, (2, 2), "same", num_features_in=3)],
}


@pytest.mark.parametrize(
    ("name", "features"), [*((name, 13) for name in SPECTRAL_CHAINS), ("odd padding", 1025)]
)
def test_rtneural_on_spectra(tactus, tmp_path, name, features):
    x = np.resize(SIGNAL, (20, features, 2))
    model, want = rtneural_spectral(SPECTRAL_CHAINS[name], x)
    paths = [tmp_path / name for name in ("model.json", "in.npy", "out.npy")]
    paths[0].write_text(json.dumps(model))
    np.save(paths[1], x[None])
    tactus("run", *paths[:2], "-o", tmp_path)
    assert error_db(np.load(tmp_path / "0.npy"), want[None]) < -80
    for options in [], ["--block=3"]:
        tactus("audio", *paths, *options)
        assert error_db(np.load(paths[2]), want[None]) < -80


def test_rtneural_gives_sound_from_a_spectrum(check):
    def make(x):
        specs = [layer("dense", 6), conv2d(1, (2, 3), "valid", num_features_in=3)]
        model, y = rtneural_spectral(specs, x.T)
        return model | {"in_skip": 1}, y.reshape(1, -1) + x

    check(make)


@pytest.mark.parametrize("activation", SMARTAMP_ACTIVATIONS)
def test_smartamp(check, activation):
    check(lambda x: smartamp(x, activation), prewarm=LONG_ENOUGH, rate=44100)


@pytest.mark.parametrize("gain", [0, 2.5])
def test_smartamp_level_and_bare_numbers(check, gain):
    check(lambda x: smartamp(x, spell=float, level_adjust=gain), prewarm=LONG_ENOUGH, rate=44100)


WINDOWS = {
    "as trained by default": {
        "window": 120,
        "taps": (12, 12),
        "strides": (12, 12),
        "recurs": False,
    },
    "padded at both ends": {"window": 13, "taps": (4, 7), "strides": (4, 7)},
    "several steps that overlap": {"window": 29, "taps": (5, 4), "strides": (3, 2)},
    "gaps between taps": {"window": 20, "taps": (2, 1), "strides": (4, 3)},
}


@pytest.mark.parametrize("name", WINDOWS)
def test_smartamp_pro(check, name):
    check(lambda x: smartamp_pro(x, **WINDOWS[name]), rate=44100)


GUITARML_RATES = {"LSTM": 44100, "GRU": 48000}


@pytest.mark.parametrize("unit", GUITARML_RATES)
@pytest.mark.parametrize(("skip", "layers", "knobs"), [(1, 1, []), (0, 2, [0.75, 0.1])])
def test_guitarml(check, unit, skip, layers, knobs):
    check(lambda x: guitarml(unit, x, skip, layers), knobs=knobs, rate=GUITARML_RATES[unit])


@pytest.mark.parametrize("block", [1, 64, 4096, "random"])
def test_real_captures(tactus, shared, tmp_path, block):
    cases = sorted((shared / "data" / "amps").glob("*/expected*.wav"))
    assert len(cases) >= 18
    errors = {}
    for expected in cases:
        folder = expected.parent
        options = [f"--block={block}", "--model-rate=48000"]
        if not folder.name.startswith("nam"):
            options.append("--prewarm=0")
        if size := expected.stem.partition("-size")[2]:
            options.append(f"--set=size={size}")
        for knobs in folder.glob("knobs.txt"):
            options += [f"--set=knob{i}={v}" for i, v in enumerate(knobs.read_text().split(), 1)]
        out = tmp_path / "out.wav"
        tactus("audio", next(folder.glob("model.*")), folder.parent / "input.wav", out, *options)
        errors[folder.name, size] = error_db(soundfile.read(out)[0], soundfile.read(expected)[0])
    assert {case: error for case, error in errors.items() if not error < -80} == {}


def test_shared_faults(run_model, shared):
    faults = shared / "data" / "faults"
    cases = sorted([*faults.glob("nam_*"), *faults.glob("rtneural_*")])
    assert len(cases) >= 8
    for case in cases:
        want = np.load(case / "out" / "0.npy")
        (got,) = run_model(next(case.glob("model.*")), [np.load(case / "in" / "0.npy")])
        assert error_db(got[..., -want.shape[-1] :], want) < -80, case.name


def random_wavenet(random):
    arrays, width, count = [], 1, random.randint(1, 3)
    channels = [random.choice([1, 2, 3, 6, 8, 12, 18, 32]) for _ in range(count)]
    for n, head in zip(channels, [*channels[1:], 1]):
        dilations = [random.choice([1, 2, 3, 16, 17, 41, 64]) for _ in range(random.randint(1, 3))]
        array = layer_array(input_size=width, channels=n, head_size=head, dilations=dilations)
        array["kernel_size"] = random.choice([1, 2, 3, 6])
        array["gating_mode"] = [random.choice(["none", "none", "gated"]) for _ in dilations]
        array["activation"] = random.choice(["Tanh", "Softsign", "Hardtanh"])
        arrays.append(
            array | {film: {"shift": True} for film in FILMS[:6] if random.random() < 0.1}
        )
        width = n
    return {"layers": arrays}


@pytest.mark.parametrize("seed", range(12))
def test_random_wavenet(check, seed):
    config = random_wavenet(Random(seed))
    block = [1, 7, 64, "random"][seed % 4]
    check(lambda x: nam("WaveNet", config, x, seed=seed), f"--block={block}", prewarm=3000)
