"""check_api.py TACTUS [--update]

Compares the public interface with scripts/api.txt: functions, types, struct layouts, constants and
macros from the C headers, signatures from the C++ one, and options and JSON keys from the command
TACTUS. What is released must stay. --update records what has been added.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BASELINE = ROOT / "scripts/api.txt"
CLANG = ["clang-22", "-xc", "-std=c11", f"-I{ROOT}/include"]
CLANG_CPP = ["clang-22", "-xc++", "-std=c++17", f"-I{ROOT}/include"]
DUMP_TREE = ["-fsyntax-only", "-Xclang", "-ast-dump=json"]
HEADERS = "".join(f"#include <tactus/{h.name}>\n" for h in sorted(ROOT.glob("include/tactus/*.h")))

# One dense layer, in RTNeural's format.
MODEL = {
    "in_shape": [None, None, 1],
    "layers": [
        {"type": "dense", "activation": "tanh", "shape": [None, None, 1], "weights": [[[2]], [1]]}
    ],
}


def output_of(*command: str | Path, text: str | None = None) -> str:
    return subprocess.run(command, input=text, text=True, stdout=subprocess.PIPE, check=True).stdout


def declarations() -> Iterator[tuple[str, str | None]]:
    """Each with a C expression for its number, if it has one."""
    tree = output_of(*CLANG, *DUMP_TREE, "-", text=HEADERS)
    for node in json.loads(tree)["inner"]:
        kind, name, members = node["kind"], node.get("name", ""), node.get("inner", [])
        if kind == "EnumDecl":
            for constant in members:
                if constant.get("name", "").startswith("TAC_"):
                    yield f"constant {constant['name']} =", constant["name"]
        elif not name.startswith("tac_"):
            continue
        elif kind == "RecordDecl":
            fields = [member for member in members if member["kind"] == "FieldDecl"]
            for field in fields:
                offset = f"offsetof(struct {name}, {field['name']})"
                yield f"field {name}.{field['name']}: {field['type']['qualType']} at", offset
            if fields:
                measure = "grows from" if fields[0]["name"] == "size" else "bytes"
                yield f"struct {name}: {measure}", f"sizeof(struct {name})"
        else:
            word = "function" if kind == "FunctionDecl" else "type"
            yield f"{word} {name}: {node['type']['qualType']}", None


def c_interface(scratch: Path) -> list[str]:
    lines = "".join(
        f'printf("{text} %lld\\n", (long long){number});\n' if number else f'puts("{text}");\n'
        for text, number in declarations()
    )
    program = f"{HEADERS}#include <stdio.h>\nint main(void) {{\n{lines}}}\n"
    output_of(*CLANG, "-o", scratch / "api", "-", text=program)
    macros = re.findall(r"define (TAC_\w+)", output_of(*CLANG, "-E", "-dM", "-", text=HEADERS))
    return output_of(scratch / "api").splitlines() + [f"macro {name}" for name in macros]


def cpp_declarations(node: dict[str, Any], scope: str) -> Iterator[str]:
    kind, name, members = node["kind"], node.get("name", ""), node.get("inner", [])
    if name in ("", "detail") or node.get("isImplicit"):
        return
    if kind.endswith("TemplateDecl"):
        # Its pattern comes before its instances.
        yield from cpp_declarations(next(m for m in members if m.get("name") == name), scope)
    elif kind in ("NamespaceDecl", "CXXRecordDecl"):
        public = node.get("tagUsed") != "class"
        for member in members:
            if member["kind"] == "AccessSpecDecl":
                public = member["access"] == "public"
            elif public:
                yield from cpp_declarations(member, f"{scope}{name}::")
    elif not node.get("explicitlyDeleted"):
        yield f"c++ {scope}{name}: {node['type']['qualType']}"


def cpp_interface() -> Iterator[str]:
    only_ours = ["-Xclang", "-ast-dump-filter=tactus", f"{ROOT}/include/tactus/tactus.hpp"]
    trees = output_of(*CLANG_CPP, *DUMP_TREE, *only_ours)
    for tree in map(json.loads, re.findall(r"^\{.*?^\}", trees, re.M | re.S)):
        if tree["kind"] == "NamespaceDecl":
            yield from cpp_declarations(tree, "")


def keys_of(value: object, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield f"{path}.{key}"
            yield from keys_of(member, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from keys_of(item, f"{path}[]")


def command_interface(tactus: str, scratch: Path) -> Iterator[str]:
    for command in re.findall(r"^  ([a-z]+) ", output_of(tactus, "--help"), re.M):
        usage = output_of(tactus, command, "--help")
        for options in re.findall(r"^ {2,6}(?:(-\w), )?(--[\w-]+)", usage, re.M):
            yield from (f"option {command} {option}" for option in options if option)

    model = scratch / "model.json"
    model.write_text(json.dumps(MODEL))
    reports = {"bench": "--seconds=0", "inspect": "--profile", "check": "--tolerance=1"}
    for command, option in reports.items():
        report = json.loads(output_of(tactus, command, model, "--block=8", "--json", option))
        yield from keys_of(report, f"key {command}")


def breaks(released: set[str], now: set[str]) -> Iterator[str]:
    grown = re.compile(r"struct (\w+): grows from (\d+)")
    for line in sorted(released - now):
        if not grown.fullmatch(line):
            yield f"gone or changed, which breaks users: {line}"

    # An old caller's size covers its struct's padding, which may hold anything.
    old_sizes = {m[1]: int(m[2]) for m in map(grown.fullmatch, released) if m}
    for line in sorted(now - released):
        field = re.fullmatch(r"field (\w+)\..* at (\d+)", line)
        if field and int(field[2]) < old_sizes.get(field[1], 0):
            yield f"lies in the padding of a released struct; align it past that: {line}"


def main() -> str | None:
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["--update"]):
        return __doc__
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        now = {*c_interface(scratch), *cpp_interface(), *command_interface(sys.argv[1], scratch)}
    released = set(BASELINE.read_text().splitlines())
    if problems := list(breaks(released, now)):
        return "\n".join(problems)
    if sys.argv[2:]:
        BASELINE.write_text("".join(f"{line}\n" for line in sorted(now)))
        return None
    added = sorted(now - released)
    return "\n".join(f"new; record it with --update: {line}" for line in added) or None


if __name__ == "__main__":
    sys.exit(main())
