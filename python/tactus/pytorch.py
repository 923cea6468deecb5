"""From a PyTorch module to a verdict: whether it streams, how late, how well and how fast."""

from __future__ import annotations

import dataclasses
import inspect
import json
import math
import os
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ._library import Error
from .model import Model
from .ports import Array, Knob

if TYPE_CHECKING:
    import onnx
    import torch


@dataclasses.dataclass
class Export:
    """What `from_torch` found. The figures are None where the network did not get that far."""

    streams: bool
    reason: str | None = None
    """Why it does not stream, or not correctly."""
    model: Model | None = None
    latency: int | None = None
    """In frames of the first output."""
    error_db: float | None = None
    """The streamed result's RMS error against PyTorch's, for the worst output."""
    deadline_share: float | None = None
    """The median time of a block, as a share of its duration."""

    def __str__(self) -> str:
        if not self.streams:
            return f"does not stream: {self.reason}"
        return (
            f"streams with a latency of {self.latency} frames, {self.error_db:.0f} dB from "
            f"PyTorch, in {self.deadline_share:.2%} of the deadline"
        )


@dataclasses.dataclass
class _Example:
    """One call of a module, and what the file is to say of it."""

    module: torch.nn.Module
    inputs: dict[str, torch.Tensor]
    time_axes: dict[str, int]
    outputs: list[Array]
    metadata: dict[str, str]


def from_torch(
    module: torch.nn.Module,
    example: torch.Tensor | Sequence[torch.Tensor],
    path: str | os.PathLike[str] | None = None,
    *,
    sample_rate: float = 48000,
    knobs: Mapping[str, tuple[float, float, float]] | None = None,
    time_axis: int = -1,
    block: int = 64,
) -> Export:
    """Exports `module` as ONNX, to `path` if given, and tries it in blocks of `block` frames.

    `example` holds the arguments of `forward`, the signal first. `knobs` gives some of them a
    least, greatest and initial value; a knob that the example leaves out is a scalar.
    """
    ranges = {name: Knob(*knob) for name, knob in (knobs or {}).items()}
    with _evaluating(module):
        call = _example(module, example, ranges, time_axis, sample_rate)
        verdict = _try_exporter(call, block, dynamo=True)
        if not verdict.streams:  # Each exporter freezes the length where the other does not.
            second = _try_exporter(call, block, dynamo=False)
            if second.streams or (second.model and not verdict.model):
                verdict = second
            elif not verdict.model:
                verdict.reason = f"{verdict.reason}\n{second.reason}"

    if path is not None and verdict.model:
        with tempfile.TemporaryDirectory(dir=Path(path).parent) as beside:
            os.replace(shutil.copy(verdict.model.path, beside), path)
        verdict.model = Model(path)
    return verdict


@contextmanager
def _evaluating(module: torch.nn.Module) -> Iterator[None]:
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        yield
    finally:
        for part, training in modes.items():
            part.training = training


def _example(
    module: torch.nn.Module,
    example: torch.Tensor | Sequence[torch.Tensor],
    knobs: Mapping[str, Knob],
    time_axis: int,
    sample_rate: float,
) -> _Example:
    import torch

    given = [example] if isinstance(example, torch.Tensor) else list(example)
    signal = given[0]
    parameters = list(inspect.signature(module.forward).parameters)
    names = parameters + [f"input{k}" for k in range(len(parameters), len(given))]  # For *args.
    inputs = dict(zip(names, given))
    for name in names[len(given) :]:
        if name not in knobs:
            break
        inputs[name] = torch.tensor(float(knobs[name].initial), device=signal.device)
    if unknown := knobs.keys() - inputs.keys():
        raise Error(f"{', '.join(sorted(unknown))}: a knob must be among the arguments of forward")

    time_axes = {
        name: time_axis % x.ndim
        for name, x in inputs.items()
        if name not in knobs
        and -x.ndim <= time_axis < x.ndim
        and x.shape[time_axis] == signal.shape[time_axis]
    }
    with torch.no_grad():
        outputs = torch.utils._pytree.tree_leaves(module(*(x.clone() for x in inputs.values())))
    metadata = {"tactus.sample_rate": str(sample_rate), "tactus.time_axis": str(time_axis)}
    for name, knob in knobs.items():
        metadata[f"tactus.knob.{name}"] = json.dumps(knob._asdict(), default=float)
    return _Example(module, inputs, time_axes, [y.cpu().numpy() for y in outputs], metadata)


def _export(call: _Example, path: Path, dynamo: bool) -> onnx.ModelProto:
    import onnx
    import torch

    axes = {name: {axis: "time"} for name, axis in call.time_axes.items()}
    flexible = (
        {"dynamic_shapes": tuple(axes.get(name) for name in call.inputs)}
        if dynamo
        else {"dynamic_axes": axes}
    )
    arguments = tuple(x.clone() for x in call.inputs.values())
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            call.module,
            arguments,
            path,
            input_names=list(call.inputs),
            dynamo=dynamo,
            external_data=False,
            verbose=False,
            **flexible,
        )
    return onnx.load(path)


def _try_exporter(call: _Example, block: int, dynamo: bool) -> Export:
    import onnx

    folder = tempfile.mkdtemp()
    path = Path(folder, "model.onnx")
    verdict = Export(streams=False)
    try:
        exported = _export(call, path, dynamo)
        taken = {port.name for port in exported.graph.input}  # An unused knob may be dropped.
        for key, value in call.metadata.items():
            if not key.startswith("tactus.knob.") or key.removeprefix("tactus.knob.") in taken:
                exported.metadata_props.add(key=key, value=value)
        onnx.save(exported, path)
        verdict.model = Model(path)
        _measure(verdict, verdict.model, call, block)
    except Error as refusal:
        verdict.reason = str(refusal)
    except RuntimeError as failure:
        # The new exporter wraps the cause in a page of advice, and the old one appends a graph.
        cause = str(failure.__cause__ or failure).partition("\n")[0]
        verdict.reason = f"PyTorch cannot export it with dynamo={dynamo}: {cause}"
    finally:
        weakref.finalize(verdict.model or verdict, shutil.rmtree, folder, ignore_errors=True)
    return verdict


def _measure(verdict: Export, model: Model, call: _Example, block: int) -> None:
    inputs = [call.inputs[port.name].detach().cpu().numpy() for port in model.inputs]
    verdict.latency = model.stream().latency
    checked = model.check(*inputs, expect=call.outputs, block=block)
    error = max(output.get("error", math.inf) for output in checked["expected"])
    verdict.error_db = 20 * math.log10(error) if error else -math.inf
    verdict.deadline_share = model.bench(*inputs, block=block)["deadline_share"]
    verdict.streams = all(output["passed"] for output in checked["outputs"])
    if not verdict.streams:
        verdict.reason = "its blocks do not join up to its result for the whole signal"
    elif not all(output["passed"] for output in checked["expected"]):
        verdict.streams = False
        verdict.reason = f"the export is {verdict.error_db:.0f} dB from PyTorch's result"
