"""check_calls.py BUILD

Checks, from the symbols of a build's object files, that calls point one way: no files call each
other in a circle, and no layer of the graph calls one above it."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent / "src"

# From the bottom up.
GRAPH_LAYERS = [
    "graph/core/",
    "graph/sizes/",
    "graph/ops/",
    "graph/known/",
    "graph/calls/",
    "graph/compose/",
    "graph/dsp/",
    "graph/control/",
    "graph/image/",
    "graph/",
]

# The folders whose files may not call each other in a circle.
WITHOUT_CIRCLES = ("base/", "graph/", "kernels/", "opt/", "rt/", "io/common/", "io/onnx/")

Calls = dict[str, dict[str, str]]  # For each file: the files that it uses, and one symbol of each.


def object_files(build: Path) -> dict[str, str]:
    """The source of each, from src/. A folder may hold stale ones, so the build is asked."""
    found = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source, output = Path(entry["file"]), re.search(r" -o (\S+)", entry["command"])
        if output and output[1].startswith("src/") and source.is_relative_to(SOURCES):
            found[str(Path(entry["directory"], output[1]))] = str(source.relative_to(SOURCES))
    return found


def read_calls(build: Path) -> Calls:
    sources = object_files(build)
    listing = subprocess.check_output(["nm", "-APg", *sources], text=True)
    symbols = re.findall(r"^(.*): (\S+) (\w)", listing, re.M)
    homes = {name: sources[path] for path, name, kind in symbols if kind != "U"}
    calls: Calls = {source: {} for source in sources.values()}
    for path, name, kind in symbols:
        if kind == "U" and name in homes:
            calls[sources[path]][homes[name]] = name
    return calls


def reached_from(calls: Calls, start: str) -> set[str]:
    reached: set[str] = set()
    pending = [start]
    while pending:
        fresh = calls[pending.pop()].keys() - reached
        reached |= fresh
        pending += fresh
    return reached


def circles(calls: Calls) -> set[frozenset[str]]:
    reach = {source: reached_from(calls, source) for source in calls}
    groups = {frozenset(b for b in reach[a] if a in reach[b]) for a in calls}
    return {group for group in groups if len(group) > 1}


def layer_of(source: str) -> int | None:
    return next((i for i, layer in enumerate(GRAPH_LAYERS) if source.startswith(layer)), None)


def problems(calls: Calls) -> Iterator[str]:
    for circle in sorted(map(sorted, circles(calls))):
        if any(source.startswith(WITHOUT_CIRCLES) for source in circle):
            yield f"{len(circle)} files call each other in a circle:"
            for source in circle:
                within = [f"{to} ({name})" for to, name in calls[source].items() if to in circle]
                yield f"    {source} uses {', '.join(within)}"

    for source, uses in sorted(calls.items()):
        layer = layer_of(source)
        for to, name in uses.items():
            if layer is not None and (layer_of(to) or 0) > layer:
                yield f"{source} may not use {name}, which is above it in {to}"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit("\n".join(problems(read_calls(Path(sys.argv[1])))) or None)
