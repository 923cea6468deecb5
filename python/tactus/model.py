"""Models, called on whole arrays or block by block."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import command
from ._library import Context, Error, File
from .ports import Array, Knob, Port, arrays_by_name


def _call(
    context: Context,
    ports: Sequence[Port],
    defaults: Mapping[str, ArrayLike],
    given: Mapping[str, Array],
) -> Any:  # noqa: ANN401 - the file decides between an array and a tuple.
    inputs = arrays_by_name(ports, (), {k: v for k, v in defaults.items() if k not in given})
    inputs.update(given)
    if missing := [port.name for port in ports if port.name not in inputs]:
        raise Error(f"the model also needs {', '.join(missing)}")
    outputs = context([inputs[port.name] for port in ports])
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


class Stream:
    """A model that takes a signal in blocks of any size. `Model.stream` makes one."""

    def __init__(self, file: File, context: Context) -> None:
        self._context = context
        self._inputs = [Port(*port) for port in file.inputs]
        self.latencies = tuple(map(context.latency, range(len(file.outputs))))
        """How many frames of each output come before the first of the model's whole result."""
        self.latency = self.latencies[0]
        self.knobs: dict[str, ArrayLike] = {
            name: Knob(*knob).initial for name, knob in file.knobs.items()
        }
        """The values of the inputs that a call leaves out. Change them between blocks."""

    def __call__(self, /, *blocks: ArrayLike, **named: ArrayLike) -> Any:  # noqa: ANN401
        """The next block of the output, or a tuple if there are several."""
        given = arrays_by_name(self._inputs, blocks, named)
        return _call(self._context, self._inputs, self.knobs, given)

    def end(self) -> None:
        """Says that the signal is over. Later blocks only bring out what the latency holds."""
        self._context.end()

    def reset(self) -> None:
        """Forgets the signal so far. The knobs stay where they are."""
        self._context.reset()


class Model:
    """A model file, compiled. `tactus.load` is another name for this."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        dims: Mapping[str, int] | None = None,
        bind: Mapping[str, ArrayLike] | None = None,
        function: str | None = None,
        slim: float | None = None,
        size_limit: int | None = None,
        precise: bool = False,
    ) -> None:
        """The keywords are the command's options: `dims` gives flexible sizes a number, and `bind`
        makes inputs constants."""
        self.path = Path(path).absolute()
        self._dims = dict(dims or {})
        self._constants = {name: _constant(value) for name, value in (bind or {}).items()}
        self._function, self._slim, self._size_limit = function, slim, size_limit
        self._precise = precise
        self._stamp = self._stamp_now()

        file = self._open(self._dims)
        self.inputs = [Port(*port) for port in file.inputs]
        self.outputs = [Port(*port) for port in file.outputs]
        self.knobs = {name: Knob(*knob) for name, knob in file.knobs.items()}
        self.sample_rate = file.sample_rate or None
        self._time_input, self._time_axis = file.time_input, file.time_axis
        self._context = Context(file, precise)

    def __call__(self, /, *arrays: ArrayLike, **named: ArrayLike) -> Any:  # noqa: ANN401
        """The output, or a tuple if there are several. A knob left out is at its initial value."""
        initial = {name: knob.initial for name, knob in self.knobs.items()}
        return _call(
            self._context, self.inputs, initial, arrays_by_name(self.inputs, arrays, named)
        )

    def reset(self) -> None:
        """Puts back the states that a model keeps from call to call, if it has any."""
        self._context.reset()

    def stream(self, *, time_axis: int | None = None, prewarm: int | None = None) -> Stream:
        """A new stream. Time is the axis that the file states, or else the last flexible one, and
        any other flexible size is 1. It has heard `prewarm` frames of silence, or those stated."""
        signal = next((p for p in self.inputs if self._time_input in (None, p.name)), None)
        shape = signal.shape if signal else ()
        flexible = [axis for axis, size in enumerate(shape) if not isinstance(size, int)]
        if not flexible:
            raise Error("the model has no axis of flexible size to stream along")
        if time_axis is None:
            time_axis = self._time_axis if self._time_input else flexible[-1]
        others = {shape[axis] for axis in flexible if axis != time_axis % len(shape)}

        file = self._open(self._dims | {name: 1 for name in others if isinstance(name, str)})
        prewarm = file.prewarm if prewarm is None else prewarm
        return Stream(file, Context(file, self._precise, time_axis, prewarm))

    def check(
        self, *arrays: ArrayLike, expect: Sequence[ArrayLike] = (), **options: object
    ) -> command.Report:
        """`tactus check`, with its options as keywords: `block=64` checks a stream. The outputs are
        also compared with those in `expect`."""
        with tempfile.TemporaryDirectory() as folder:
            for position, output in enumerate(expect):
                np.save(Path(folder, f"{position}.npy"), np.asarray(output))
            return self._report("check", arrays, options | {"expect": folder if expect else None})

    def bench(self, *arrays: ArrayLike, **options: object) -> command.Report:
        """`tactus bench`, with its options as keywords."""
        return self._report("bench", arrays, options)

    def inspect(self, *arrays: ArrayLike, **options: object) -> command.Plan:
        """`tactus inspect`, with its options as keywords."""
        with tempfile.TemporaryDirectory() as folder:
            picture = Path(folder, "plan.svg")
            plan = command.Plan(self._report("inspect", arrays, options | {"output": picture}))
            plan.svg = picture.read_text(encoding="utf-8")
        return plan

    def __repr__(self) -> str:
        def listed(ports: Sequence[Port]) -> str:
            return ", ".join(f"{p.name}: {p.dtype}{list(p.shape)}" for p in ports)

        return f"<tactus.Model {self.path.name} ({listed(self.inputs)}) -> {listed(self.outputs)}>"

    def _stamp_now(self) -> tuple[int, int] | None:
        status = self.path.stat() if self.path.exists() else None
        return (status.st_mtime_ns, status.st_size) if status else None

    def _require_unchanged(self) -> None:
        if self._stamp_now() != self._stamp:
            raise Error(f"{self.path} has changed since it was loaded, so load it again")

    def _open(self, dims: Mapping[str, int]) -> File:
        """An open file is mapped, and a new export would change it underfoot, so none is kept."""
        self._require_unchanged()
        slimming = 0 if self._slim is None else 1 - self._slim
        path = os.fsencode(self.path)
        return File(path, dims, self._constants, self._function, slimming, self._size_limit or 0)

    def _report(
        self, subcommand: str, arrays: Sequence[ArrayLike], options: Mapping[str, object]
    ) -> command.Report:
        self._require_unchanged()
        with tempfile.TemporaryDirectory() as folder:

            def saved(array: Array) -> str:
                path = os.path.join(folder, f"{len(os.listdir(folder))}.npy")
                np.save(path, array)
                return path

            loading = {
                "dim": [f"{name}={size}" for name, size in self._dims.items()],
                "bind": [f"{k}={saved(v) if v.ndim else v}" for k, v in self._constants.items()],
                "function": self._function,
                "slim": self._slim,
                "size_limit": self._size_limit,
                "precise": self._precise,
            }
            inputs = map(saved, arrays_by_name(self.inputs, arrays, {}).values())
            return command.report(subcommand, {**loading, **options}, [self.path, *inputs])


def _constant(value: ArrayLike) -> Array:
    """A number fills its input, whatever that input's type. An array is taken as it is."""
    array = np.array(value, order="C")
    return array if array.ndim else array.astype("float32" if array.dtype.kind == "f" else "int64")


load = Model
