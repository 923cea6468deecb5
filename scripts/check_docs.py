"""Compiles the C and C++ examples of the README and docs/, and checks the pages' links.

The blocks of a page are one file. A block that defines a function or a type goes at file scope.
Any other is a scope of one function, inside that of the block before, so it sees earlier names.
A comment such as <!-- c: float *in, *out; --> declares what the following blocks take for granted.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FLAGS = [
    "-fsyntax-only",
    "-Wall",
    "-Werror",
    "-Wno-unused",
    "-Wno-return-type",
    "-Wno-uninitialized",
]
LANGUAGES = {
    "c": (["clang-22", "-xc", "-std=c11", "-Wno-return-mismatch"], ["tactus/tactus.h"]),
    "cpp": (["clang++-22", "-xc++", "-std=c++17"], ["tactus/tactus.hpp"]),
}
TAKEN_FOR_GRANTED = ["stdio.h", "stdlib.h", "string.h", "math.h", "tactus/io.h", "tactus/audio.h"]
DEFINITION = re.compile(r"^\w.*\)( TAC_RT| noexcept)?\n\{$|^(typedef|class|struct \w+ \{)", re.M)
INCLUDE = re.compile(r"^#include .*", re.M)


def program_of(page: Path, language: str) -> str | None:
    text = page.read_text("utf-8")
    pieces = re.compile(rf"^ *```{language}\n(.*?)^ *```|<!-- {language}:(.*?)-->", re.M | re.S)
    top, body = [], []
    for match in pieces.finditer(text):
        code = match[1] or match[2]
        line = text.count("\n", 0, match.start()) + 1 + bool(match[1])
        top += INCLUDE.findall(code)
        placed = f'#line {line} "{page.relative_to(ROOT)}"\n{INCLUDE.sub("", code)}'
        if match[2] or DEFINITION.search(code):
            top.append(placed)
        else:
            body.append("{\n" + placed)
    if not top and not body:
        return None
    headers = [f"#include <{name}>" for name in LANGUAGES[language][1] + TAKEN_FOR_GRANTED]
    return "\n".join([*headers, *top, "int page(void) {", *body, "}" * (len(body) + 1), ""])


def problems(page: Path) -> Iterator[str]:
    for language, (compiler, _) in LANGUAGES.items():
        if program := program_of(page, language):
            command = [*compiler, *FLAGS, f"-I{ROOT}/include", "-"]
            done = subprocess.run(command, input=program, text=True, capture_output=True)
            if done.returncode:
                yield done.stderr
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    for target in re.findall(r"\]\(([^)#:]+)[)#]", prose):
        if not (page.parent / target).exists():
            yield f"{page.relative_to(ROOT)} links to {target}, which is not there"


if __name__ == "__main__":
    pages = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]
    sys.exit("\n".join(problem for page in pages for problem in problems(page)) or None)
