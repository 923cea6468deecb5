"""Exports a zoo of small on-device models to ONNX.

    export.py FOLDER [NAME...]

Writes FOLDER/NAME.onnx, and a sample of each input as FOLDER/NAME.in/INPUT.npy. Weights are seeded
and random, with batch-norm statistics measured on sample pictures, except in whisper_*, minilm*
and piper*, which come from Hugging Face. All of them take 1 GB. The packages:

    micromamba create -p ENV -c conda-forge python=3.12 pytorch-cpu torchvision timm transformers \\
        onnx onnxscript "onnxruntime=*=*cpu*"
"""

import logging
import shutil
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import timm
import torch
import torchvision
from huggingface_hub import hf_hub_download
from networks import Through, UNet, WhisperStep, Yolo, lraspp, pictures, settle, ssdlite, whisper
from onnxruntime import quantization as q
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.float16 import convert_float_to_float16
from torch import Tensor, nn

Inputs = dict[str, Tensor]
Maker = Callable[[Path], None]  # Writes a model there, and its inputs beside it.

OPSET = 17


def save_inputs(path: Path, inputs: Inputs) -> None:
    folder = path.with_suffix(".in")
    folder.mkdir(exist_ok=True)
    for name, value in inputs.items():
        np.save(folder / f"{name}.npy", np.asarray(value))


def export(
    path: Path,
    net: nn.Module,
    inputs: Inputs,
    dynamo: bool = False,
    dynamic_axes: dict[str, dict[int, str]] | None = None,
) -> None:
    with torch.no_grad():
        torch.onnx.export(
            net,
            tuple(inputs.values()),
            path,
            input_names=list(inputs),
            dynamo=dynamo,
            external_data=False,
            verbose=False,
            opset_version=None if dynamo else OPSET,
            dynamic_axes=dynamic_axes,
        )
    save_inputs(path, inputs)


def vision(make: Callable[[], nn.Module], side: int, dynamo: bool = False) -> Maker:
    return lambda path: export(path, settle(make(), side), {"image": pictures(1, side)}, dynamo)


def whisper_encoder(path: Path) -> None:
    net = Through(whisper().model.encoder, lambda n, x: n(x).last_hidden_state).eval()
    export(path, net, {"mel": 0.4 * torch.randn(1, 80, 3000)})


def whisper_step(path: Path) -> None:
    inputs = {"token": torch.tensor([[440]])}
    for i in range(4):
        for name, length in (("k", 32), ("v", 32), ("cross_k", 1500), ("cross_v", 1500)):
            inputs[f"{name}{i}"] = torch.randn(1, 6, length, 64)
    axes = {name: {2: "past"} for name in inputs if name[0] in "kv"}
    export(path, WhisperStep().eval(), inputs, dynamic_axes=axes)


# Files as their publishers ship them.


def published(repository: str, file: str, inputs: Callable[[], Inputs]) -> Maker:
    def fetch(path: Path) -> None:
        shutil.copyfile(hf_hub_download(repository, file), path)
        save_inputs(path, inputs())

    return fetch


def minilm(file: str) -> Maker:
    def inputs() -> Inputs:
        ids = torch.randint(1000, 20000, (1, 128))
        ids[0, 0], ids[0, -1] = 101, 102
        return {
            "input_ids": ids,
            "attention_mask": torch.ones_like(ids),
            "token_type_ids": torch.zeros_like(ids),
        }

    return published("Xenova/all-MiniLM-L6-v2", f"onnx/{file}.onnx", inputs)


def minilm_as(precision: str) -> Maker:
    """Converted with ONNX Runtime's tools: int4 gives MatMulNBits, and int4_qdq standard ONNX."""

    def convert(path: Path) -> None:
        minilm("model")(path)
        model = onnx.load(path)
        if precision == "fp16":
            model = convert_float_to_float16(model, keep_io_types=True, op_block_list=["Cast"])
        else:
            qdq = precision == "int4_qdq"
            if qdq:
                model = onnx.version_converter.convert_version(model, 21)
            form = q.QuantFormat.QDQ if qdq else q.QuantFormat.QOperator
            quantiser = MatMulNBitsQuantizer(
                model, block_size=32, is_symmetric=True, accuracy_level=4, quant_format=form
            )
            quantiser.process()
            model = quantiser.model.model
        onnx.save(model, path)

    return convert


def piper_inputs() -> Inputs:  # no noise, so that runs can be compared
    return {
        "input": torch.randint(14, 60, (1, 50)),
        "input_lengths": torch.tensor([50]),
        "scales": torch.tensor([0.0, 1.0, 0.0]),
    }


def piper_vocoder(path: Path) -> None:
    """Piper's last stage alone, on a second's worth of frames."""
    model = onnx.load(needed("piper", path))
    first = next(node for node in model.graph.node if node.name.startswith("/dec/conv_pre"))
    producer = next(node for node in model.graph.node if first.input[0] in node.output)
    producer.output[0] = first.input[0] = "z"
    z = onnx.helper.make_tensor_value_info("z", onnx.TensorProto.FLOAT, [1, 192, "frames"])
    model.graph.value_info.append(z)
    onnx.save(onnx.utils.Extractor(model).extract_model(["z"], ["output"]), path)
    save_inputs(path, {"z": torch.randn(1, 192, 86)})


# Quantised copies.


def needed(source: str, path: Path) -> Path:
    """The model `source` in the folder of `path`, exported now if it is not there."""
    original = path.with_stem(source)
    if not original.exists():
        build(source, path.parent)
    torch.manual_seed(0)
    return original


def dynamic(source: str, weights: str, operators: list[str] | None = None) -> Maker:
    def quantise(path: Path) -> None:
        original = needed(source, path)
        q.quantize_dynamic(original, path, operators, weight_type=q.QuantType[weights])
        shutil.copytree(original.with_suffix(".in"), path.with_suffix(".in"), dirs_exist_ok=True)

    return quantise


def quantised(source: str, form: str) -> Maker:
    """Static int8: u8 activations, and i8 weights with a scale for each channel."""

    def quantise(path: Path) -> None:
        original = needed(source, path)
        image = np.load(original.with_suffix(".in") / "image.npy")
        samples = iter([image] + [pictures(1, image.shape[-1]).numpy() for _ in range(2)])

        class Reader(q.CalibrationDataReader):
            def get_next(self) -> Inputs | None:
                sample = next(samples, None)
                return None if sample is None else {"image": sample}

        q.quant_pre_process(original, path, skip_symbolic_shape=True)
        q.quantize_static(
            path,
            path,
            Reader(),
            q.QuantFormat[form],
            per_channel=True,
            activation_type=q.QuantType.QUInt8,
            weight_type=q.QuantType.QInt8,
        )
        save_inputs(path, {"image": image})

    return quantise


def from_timm(name: str, side: int = 224, dynamo: bool = False) -> Maker:
    return vision(lambda: timm.create_model(name), side, dynamo)


ZOO: dict[str, Maker] = {
    "mobilenet_v2": vision(torchvision.models.mobilenet_v2, 224),
    "mobilenet_v3_small": vision(torchvision.models.mobilenet_v3_small, 224),
    "efficientnet_lite0": from_timm("efficientnet_lite0"),
    "efficientnet_b0": from_timm("efficientnet_b0"),
    "resnet18": vision(torchvision.models.resnet18, 224),
    "shufflenet_v2": vision(torchvision.models.shufflenet_v2_x1_0, 224),
    "convnext_atto": from_timm("convnext_atto"),
    "mobilevit_xxs": from_timm("mobilevit_xxs", 256),
    "deit_tiny": from_timm("deit_tiny_patch16_224"),
    "yolo": vision(Yolo, 640),
    "yolo_nms": vision(lambda: Yolo(nms=True), 640),
    "yolo_nms_masked": vision(lambda: Yolo(nms="masked"), 640),
    "ssdlite": vision(lambda: ssdlite(False), 320),
    "ssdlite_whole": lambda path: export(
        path, ssdlite(True), {"image": torch.rand(1, 3, 320, 320)}
    ),
    "lraspp": vision(lraspp, 320),
    "unet": vision(UNet, 256),
    "whisper_encoder": whisper_encoder,
    "whisper_step": whisper_step,
    "minilm": minilm("model"),
    "minilm_int8": minilm("model_quantized"),
    **{f"minilm_{p}": minilm_as(p) for p in ("int4", "int4_qdq", "fp16")},
    "piper": published(
        "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx", piper_inputs
    ),
    **{
        f"{source}_{suffix}": quantised(source, form)
        for source in ("mobilenet_v2", "resnet18", "efficientnet_lite0", "yolo")
        for suffix, form in (("qdq", "QDQ"), ("qop", "QOperator"))
    },
    "piper_vocoder": piper_vocoder,
    "mobilenet_v2_dyn": dynamic("mobilenet_v2", "QUInt8"),
    "whisper_encoder_int8": dynamic("whisper_encoder", "QInt8", ["MatMul"]),
    "whisper_step_int8": dynamic("whisper_step", "QInt8"),
    "deit_tiny_dynamo": from_timm("deit_tiny_patch16_224", dynamo=True),
}


def build(name: str, folder: Path) -> None:
    torch.manual_seed(0)
    ZOO[name](folder / f"{name}.onnx")


def main() -> None:
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(ZOO):
        sys.exit(f"{__doc__}\nNames: {' '.join(ZOO)}")
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    folder, failed = Path(sys.argv[1]), False
    folder.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or ZOO:
        try:
            build(name, folder)
            print(name, flush=True)
        except Exception as error:  # one missing download should not stop the rest
            print(f"{name} FAILED: {error!r:.400}", file=sys.stderr, flush=True)
            failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main()
