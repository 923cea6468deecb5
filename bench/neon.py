"""neon.py [WORD]: models NEON's hot loops with llvm-mca, as clang compiles them.

Prints a table, or with a word the instructions of the loops whose name holds it.
It needs Debian's clang-22, llvm-22 and libc6-dev-arm64-cross.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent


class Core(NamedTuple):
    heading: str
    options: tuple[str, ...]
    decodes: int  # Instructions a cycle, which llvm-mca does not model.


# LLVM gives `cortex-a76` the A57's model, with half the A76's FMA units. The Neoverse N1 is the
# A76's twin. Both decode 4 instructions a cycle and dispatch 8 operations, where LLVM allows 3.
CORES = [
    Core("cortex-a76", ("-mcpu=cortex-a76",), 4),
    Core("neoverse-n1", ("-mcpu=neoverse-n1", "-dispatch=8"), 4),
    Core("apple-m1", ("-mcpu=apple-m1",), 8),
]


class Loop(NamedTuple):
    """Of the function's innermost loops, the one with most `work`, and then the shortest."""

    name: str
    source: str
    function: str
    work: str = "fmla"
    isa: str = "neon"


LOOPS = [
    Loop("convolution, along channels", "conv/vector/channel_tiles", "dense_8x2"),
    Loop("convolution, 4 channels along them", "conv/vector/channel_tiles", "dense_8x1"),
    Loop("planar convolution, 8 channels", "conv/vector/planar_tiles", "dense_8x2"),
    Loop("planar convolution, 6", "conv/vector/planar_tiles", "dense_6x3"),
    Loop("planar convolution, 4", "conv/vector/planar_tiles", "dense_4x4"),
    Loop("planar convolution, 3", "conv/vector/planar_tiles", "dense_3x6"),
    Loop("planar convolution, 2", "conv/vector/planar_tiles", "dense_2x8"),
    Loop("one frame of 8 channels", "conv/vector/single_tiles", "square_8"),
    Loop("Winograd's products", "conv/vector/winograd_tiles", "tac_multiply_points_neon"),
    Loop("attention", "attention/vector/products", "tac_multiply_many_neon"),
    Loop("depthwise, 3 taps", "conv/vector/sliding_tiles", "slide_3_1"),
    Loop("depthwise, 5 taps", "conv/vector/sliding_tiles", "slide_5_1"),
    Loop("depthwise, 3 taps, stride 2", "conv/vector/sliding_tiles", "slide_3_2"),
    Loop("depthwise, other windows", "conv/vector/depthwise_tiles", "depthwise_4x2"),
    Loop("LSTM", "recurrent/vector/cells_usual", "tac_step_lstm_neon"),
    Loop("GRU", "recurrent/vector/cells_usual", "tac_step_gru_neon"),
    Loop("map machine, times a number", "map/vector/machine", "run_by_8", "fmul"),
    Loop("int8, with sdot", "integer/vector/tiles", "dense_4", "sdot", "neondot"),
    Loop("int8, without", "integer/vector/tiles", "dense_4", "smlal"),
    Loop("int8 depthwise, with sdot", "integer/vector/tiles", "depthwise_4", "sdot", "neondot"),
]

# The peak is a loop of nothing but these, each on a register of its own.
PEAKS = {
    "fmla": "fmla v{}.4s, v30.4s, v31.s[1]",
    "fmul": "fmul v{}.4s, v30.4s, v31.4s",
    "sdot": "sdot v{}.4s, v30.16b, v31.4b[1]",
    "smlal": "smlal v{}.4s, v30.4h, v31.4h",
}


def output_of(*command: str, given: str = "") -> str:
    return subprocess.check_output(command, input=given, text=True, cwd=ROOT)


@cache
def assembly(source: str, isa: str) -> str:
    """With the flags of src/kernels/CMakeLists.txt."""
    return output_of(
        *("clang-22", "--target=aarch64-linux-gnu", "-std=c11", "-O2", "-DNDEBUG", "-fPIC", "-S"),
        *("-fvisibility=hidden", "-ffp-contract=off", "-fno-math-errno", "-Iinclude", "-Isrc"),
        "-march=armv8.2-a+dotprod" if isa == "neondot" else "-march=armv8-a",
        f"-DTAC_ISA_NAME={isa}",
        "-DTAC_MAP_ISA_NAME=neon",
        '-DTAC_ISA_HEADER="kernels/vec/neon.h"',
        *(f"src/kernels/{source}.c", "-o", "-"),
    )


def instructions(text: str) -> list[str]:
    return re.findall(r"^\t[a-z].*", text, re.M)


def blocks_of(function: str) -> list[str]:
    return re.split(r"^(?=\.LBB|// %bb)", function, flags=re.M)


def inner_loops(function: str) -> Iterator[list[str]]:
    """By clang's comments. All of a loop's blocks count, as if each ran on every turn."""
    blocks = blocks_of(function)
    for header in (block for block in blocks if "This Inner Loop Header" in block):
        label = header[2 : header.index(":")]
        yield instructions("".join(b for b in blocks if b is header or f"Header={label} " in b))


def handlers(function: str) -> Iterator[list[str]]:
    """An interpreter's, with their jumps to the next, of those that do one kind of arithmetic."""
    for block in blocks_of(function):
        lines = instructions(block)
        kinds = {line.split()[0] for line in lines}
        if "br" in kinds and sum(kind.startswith("f") for kind in kinds) == 1:
            yield lines


def count(lines: list[str], work: str) -> int:
    return sum(line.lstrip().startswith(work) for line in lines)


def body(loop: Loop) -> list[str]:
    text = assembly(loop.source, loop.isa)
    function = text.split(f"\n{loop.function}:")[1].split(".Lfunc_end")[0]
    found = handlers(function) if "machine" in loop.source else inner_loops(function)
    return max(found, key=lambda lines: (count(lines, loop.work), -len(lines)))


def work_a_cycle(lines: list[str], work: str, core: Core) -> float:
    turns = 200
    command = ["llvm-mca-22", "-mtriple=aarch64", f"-iterations={turns}", *core.options]
    summary = output_of(*command, given="\n".join(lines))
    cycles = int(summary.split("Total Cycles:")[1].split()[0]) / turns
    return count(lines, work) / max(cycles, len(lines) / core.decodes)


@cache
def peak(work: str, core: Core) -> float:
    return work_a_cycle([PEAKS[work].format(i) for i in range(24)], work, core)


def cells(loop: Loop) -> list[str]:
    lines = body(loop)
    spills = sum("Spill" in line or "Reload" in line for line in lines)
    shares = [work_a_cycle(lines, loop.work, core) / peak(loop.work, core) for core in CORES]
    counts = [count(lines, loop.work), len(lines), spills]
    return [loop.name, *map(str, counts), *(f"{share:.0%}" for share in shares)]


def print_table() -> None:
    headings = ["products", "instructions", "spills", *(core.heading for core in CORES)]
    for row in [["", *headings], ["---", *["---:"] * len(headings)], *map(cells, LOOPS)]:
        print(f"| {' | '.join(row)} |")


def main() -> None:
    if len(sys.argv) == 1:
        print_table()
        return
    for loop in LOOPS:
        if sys.argv[1] in loop.name:
            print(loop.name, *body(loop), sep="\n")


if __name__ == "__main__":
    main()
