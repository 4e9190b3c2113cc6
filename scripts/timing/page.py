"""Copies standard input to the speed page, between the two marks of the part that is named."""

import sys
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/benchmarks/speed.md"

if __name__ == "__main__":
    mark = f"<!-- {sys.argv[1]} -->"
    before, _, after = PAGE.read_text("utf-8").split(mark)
    tables = sys.stdin.buffer.read().decode().strip()
    PAGE.write_text(f"{before}{mark}\n\n{tables}\n\n{mark}{after}", "utf-8")
