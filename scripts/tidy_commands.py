"""tidy_commands.py FROM.json TO.json

Copies a compilation database, keeping each file once. A vector kernel is checked over AVX2, and
the other vector layers through the elementwise kernel, which uses the most of them.
"""

import json
import re
import sys
from pathlib import Path

kept = {}
for entry in json.loads(Path(sys.argv[1]).read_text()):
    match = re.search(r"TAC_ISA_NAME=(\w+)", entry["command"])
    isa = match[1] if match else None
    if isa in (None, "avx2") or entry["file"].endswith("/map.c"):
        kept[entry["file"], isa] = entry
Path(sys.argv[2]).write_text(json.dumps(list(kept.values())))
