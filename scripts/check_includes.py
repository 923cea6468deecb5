"""Checks that dependencies point one way: what each folder may include of the project's own."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# The folders of src/ that each part may include, besides the public headers.
ALLOWED = {
    "include": set(),
    "examples": {"app"},
    "src/base": {"base"},
    "src/kernels": {"base", "kernels"},
    "src/graph": {"base", "graph"},
    "src/rt": {"base", "kernels", "rt"},
    "src/opt": {"base", "graph", "kernels", "rt", "opt"},
    "src/audio": {"base", "audio"},
    "src/io": {"base", "io"},
    "src/app": {"app"},
    "src/cli": {"app", "cli"},
}
CORE = ("src/base", "src/kernels", "src/graph", "src/rt", "src/opt")
SYSTEM_HEADER = re.compile(r"(unistd|windows|link|dlfcn|fcntl|pthread|time|sys/.*|mach.*/.*)\.h")
# On ARM, only the system can say what the CPU has.
CPU_FEATURES = Path("src/kernels/cpu.h")


def includes(part: str) -> Iterator[tuple[Path, str]]:
    for path in sorted((ROOT / part).rglob("*")):
        if path.suffix in (".c", ".h", ".cpp", ".hpp"):
            for name in re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', path.read_text(), re.M):
                yield path.relative_to(ROOT), name


def problems() -> Iterator[str]:
    folders = {path.name for path in (ROOT / "src").iterdir() if path.is_dir()}
    for folder in sorted(folders):
        if f"src/{folder}" not in ALLOWED:
            yield f"src/{folder} has no rule in {Path(__file__).name}"

    system_files = set()
    for part, allowed in ALLOWED.items():
        for path, name in includes(part):
            if ".." in name or name.partition("/")[0] in folders - allowed:
                yield f"{path} may not include {name}"
            if part in CORE and name in ("tactus/io.h", "tactus/audio.h"):
                yield f"{path} is in the core, which may not include {name}"
            if SYSTEM_HEADER.fullmatch(name) and part == "include":
                yield f"{path} is public, so it may not include {name}"
            if SYSTEM_HEADER.fullmatch(name) and part in CORE and path != CPU_FEATURES:
                system_files.add(str(path))
    if len(system_files) > 1:
        yield f"the core's system calls belong in one file, not in {sorted(system_files)}"


if __name__ == "__main__":
    sys.exit("\n".join(problems()) or None)
