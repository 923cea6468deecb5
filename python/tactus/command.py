"""The `tactus` command, which the package carries, and its reports as data."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NoReturn

from ._library import Error

PROGRAM = Path(__file__).with_name("bin") / "tactus"

Report = dict[str, Any]


class Plan(Report):
    """What `tactus inspect --json` prints. A notebook shows it as the picture in `svg`."""

    svg: str

    def _repr_svg_(self) -> str:
        return self.svg


def words_for(options: Mapping[str, object]) -> list[str]:
    """{"time_axis": 2, "precise": True, "dim": ["n=1"]} as options. None and False are left out."""
    words = []
    for name, value in options.items():
        for item in value if isinstance(value, list) else [value]:
            if item is not None and item is not False:
                words.append(f"--{name.replace('_', '-')}" + ("" if item is True else f"={item}"))
    return words


def report(subcommand: str, options: Mapping[str, object], operands: Iterable[object]) -> Report:
    words = [subcommand, "--json", *words_for(options), "--", *map(str, operands)]
    done = subprocess.run([PROGRAM, *words], capture_output=True, check=False)
    if not done.stdout:
        message = done.stderr.decode(errors="replace").strip().removeprefix("tactus: ")
        raise Error(message or f"tactus {subcommand} ended with status {done.returncode}")
    return json.loads(done.stdout)


def main() -> NoReturn:
    if sys.platform == "win32":
        sys.exit(subprocess.call([PROGRAM, *sys.argv[1:]]))
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(PROGRAM, ["tactus", *sys.argv[1:]])
