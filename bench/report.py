"""report.py ROWS.jsonl PAGE.md [VERSION]...

Writes the benchmarks' rows into the page, each table between <!-- bench:TABLE --> and
<!-- /bench -->. With versions, the rows are a whole run: <!-- bench:machine --> then gets the
machine's details, the chart is drawn beside the page, and a table with no rows is emptied.
"""

import json
import math
import re
import sys
from html import escape
from pathlib import Path
from statistics import geometric_mean
from typing import Any

Row = dict[str, Any]


def headings_of(rows: list[Row]) -> list[str]:
    """Every heading, in the order of the fullest row."""
    fullest_first = sorted(rows, key=lambda row: -len(row["cells"]))
    return list(dict.fromkeys(heading for row in fullest_first for heading, _ in row["cells"]))


def markdown_table(rows: list[Row]) -> str:
    headings = headings_of(rows)
    lines = [["", *headings], ["---"] + ["---:"] * len(headings)]
    for row in rows:
        cells = dict(row["cells"])
        lines.append([row["name"]] + [cells.get(heading, "-") for heading in headings])
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)

    rivals = {row.get("rival") for row in rows}
    if len(rows) > 5 and len(rivals) == 1 and None not in rivals:
        mean = geometric_mean(row["speedup"] for row in rows)
        table += f"\nGeometric mean against {rivals.pop()}: {mean:.2f}x.\n"
    return table


def machine(rows: list[Row], versions: list[str]) -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu = name[1] if name else "an unnamed CPU"
    return f"One core of {cpu}, with the {rows[0]['isa']} kernels; {'; '.join(versions)}.\n"


def chart(rows: list[Row]) -> str:
    """A bar for each row that has a rival, from 1x on a logarithmic axis."""
    rows = [row for row in rows if "rival" in row]
    powers = [math.log2(row["speedup"]) for row in rows]
    low, high = math.floor(min([*powers, 0])), math.ceil(max([*powers, 1]))
    left, width, top, pitch = 400, 420, 52, 18
    bottom = top + pitch * len(rows)

    def x_of(power: float) -> float:
        return left + width * (power - low) / (high - low)

    def text(x: float, y: float, anchor: str, content: str) -> str:
        return f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}">{escape(content)}</text>'

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="880" height="{bottom + 12}" '
        'font-family="sans-serif" font-size="12" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(left, 18, "start", "How many times as fast tactus is: median, one core"),
    ]
    for tick in range(low, high + 1):
        colour = "#222" if tick == 0 else "#ddd"
        parts.append(f'<path d="M{x_of(tick):.1f} {top - 4}V{bottom}" stroke="{colour}"/>')
        parts.append(text(x_of(tick), top - 10, "middle", f"{2.0**tick:g}x"))
    for index, (row, power) in enumerate(zip(rows, powers)):
        y = top + pitch * index
        start, end = sorted([x_of(0), x_of(power)])
        parts += [
            text(left - 8, y + 12, "end", f"{row['name']}, against {row['rival']}"),
            f'<rect x="{start:.1f}" y="{y + 2}" width="{end - start:.1f}" height="{pitch - 5}" '
            f'fill="{"#3572b0" if power >= 0 else "#c8553d"}"/>',
            text(end + 4, y + 12, "start", f"{row['speedup']:.2f}x"),
        ]
    return "\n".join([*parts, "</svg>\n"])


def with_section(page: str, name: str, content: str) -> str:
    """A section that the page lacks goes at its end."""
    begin, end = f"<!-- bench:{name} -->", "<!-- /bench -->"
    before, found, rest = page.partition(begin)
    after = rest.partition(end)[2] if found else "\n"
    return f"{before if found else page + chr(10)}{begin}\n{content}{end}{after}"


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    rows = [json.loads(line) for line in Path(sys.argv[1]).read_text("utf-8").splitlines()]
    if not rows:
        sys.exit(f"{sys.argv[1]} holds no rows")
    path = Path(sys.argv[2])
    page = path.read_text("utf-8") if path.exists() else "# Performance\n"

    tables = dict.fromkeys(row["table"] for row in rows)
    if versions := sys.argv[3:]:
        for table in re.findall(r"<!-- bench:(?!machine)(\S+) -->", page):
            if table not in tables:
                print(f"Left out, for want of its models or peers: the table {table}")
                page = with_section(page, table, "The last run left this table out.\n")
        page = with_section(page, "machine", machine(rows, versions))
        path.with_suffix(".svg").write_text(chart(rows), "utf-8")
    for table in tables:
        page = with_section(page, table, markdown_table([r for r in rows if r["table"] == table]))
    path.write_text(page, "utf-8")


if __name__ == "__main__":
    main()
