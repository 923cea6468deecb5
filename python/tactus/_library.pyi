from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

version: str

class Error(Exception): ...

class File:
    inputs: list[tuple[str, str, tuple[int | str | None, ...]]]
    outputs: list[tuple[str, str, tuple[int | str | None, ...]]]
    knobs: dict[str, tuple[float, float, float]]
    sample_rate: float
    time_input: str | None
    time_axis: int
    prewarm: int
    def __init__(
        self,
        path: bytes,
        dims: Mapping[str, int],
        constants: Mapping[str, NDArray[Any]],
        function: str | None,
        slimming: float,
        size_limit: int,
    ) -> None: ...

class Context:
    def __init__(
        self, file: File, precise: bool, time_axis: int | None = None, prewarm: int = 0
    ) -> None: ...
    def __call__(self, inputs: Sequence[NDArray[Any]], /) -> list[NDArray[Any]]: ...
    def reset(self) -> None: ...
    def end(self) -> None: ...
    def latency(self, position: int, /) -> int: ...
