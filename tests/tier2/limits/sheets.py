"""sheets.py QNNSCOPE: a workbook of awkward names is well-formed, and within Excel's limits."""

import json
import re
import subprocess
import sys
from pathlib import Path

import openpyxl

short = ["=1+1", "a\x00b\x1b", "a\ufffe\uffffb", "_x0041_", "<&>]]>", " edge ", "n" * 32_767]
long = ["n" * 32_768, "🙂" * 16_384, "\x01" * 40_000]
layers = [{"name": name, "execution_cycles": 100 - rank} for rank, name in enumerate(short + long)]
Path("job.json").write_text(json.dumps({"execution_summary": {}, "execution_detail": layers}))
subprocess.run([sys.argv[1], "profile", "job.json", "-o", "out.xlsx"], check=True, capture_output=True)

book = openpyxl.load_workbook("out.xlsx")
assert all(re.fullmatch(r"[^][:*?/\\']{1,31}", name) and name != "History" for name in book.sheetnames)
cells = [row[1] for row in book["Operators"].iter_rows(min_row=2)]
assert len(cells) == len(layers) and all(cell.data_type == "s" for cell in cells)
# XML cannot hold control characters, and openpyxl leaves them as the format escapes them.
found = [re.sub("_x(00[01].|FFF[EF])_", lambda code: chr(int(code[1], 16)), cell.value) for cell in cells]
assert found[: len(short)] == short, found[:6]
for text in found[len(short) :]:
    assert len(text.encode("utf-16-le")) <= 2 * 32_767 and text.endswith("(cut at Excel's limit)")
