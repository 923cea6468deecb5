"""A model's inputs and outputs, and the arrays that a call's arguments stand for."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._library import Error

Array: TypeAlias = NDArray[Any]


class Knob(NamedTuple):
    """The range of an input that sets the sound."""

    least: float
    greatest: float
    initial: float


class Port(NamedTuple):
    """An input or output. A flexible size is its name, or None if it follows from others."""

    name: str
    dtype: str
    shape: tuple[int | str | None, ...]

    def array(self, value: ArrayLike) -> Array:
        """`value` as the library takes it. An aligned array of the right type is not copied."""
        given = np.asarray(value)
        if given.ndim == 0:
            given = np.broadcast_to(given, [n if isinstance(n, int) else 1 for n in self.shape])
        dtype = np.dtype(self.dtype)
        if given.dtype != dtype and not _converts(given, dtype, isinstance(value, np.ndarray)):
            raise Error(
                f'the input "{self.name}" takes {dtype}, and this {given.dtype} is not that'
            )
        return np.require(given, dtype, "A")


def _converts(given: Array, dtype: np.dtype[Any], is_typed: bool) -> bool:
    """Floats may be rounded, but integers are never taken for levels, nor wrapped."""
    if dtype.kind == "f":
        return given.dtype.kind in ("f" if is_typed else "fiub")
    return given.dtype.kind in "iub" and np.array_equal(given, given.astype(dtype))


def arrays_by_name(
    ports: Sequence[Port], positional: Sequence[ArrayLike], named: Mapping[str, ArrayLike]
) -> dict[str, Array]:
    """The inputs that a call gives, in order or by name."""
    names = [port.name for port in ports]
    free = names[len(positional) :]
    if len(positional) > len(names) or not named.keys() <= set(free):
        given = [*(["an array"] * len(positional)), *named]
        raise Error(f"the model takes {', '.join(names)}, but was given {', '.join(given)}")
    values = {**dict(zip(names, positional)), **named}
    return {port.name: port.array(values[port.name]) for port in ports if port.name in values}
