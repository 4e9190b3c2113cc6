"""Runs the examples of the README and of every page in docs/.

A page's Python blocks run in order, as one script in an empty folder. A block whose first line is
a comment with a file's name, such as `# my_agents.py` or `# spec.toml`, is saved there instead.
"""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|toml)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
FILE_NAME = re.compile(r"# ([\w-]+\.(?:py|toml))\n")
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")))
    if "```python" in page.read_text(encoding="utf-8")
]


def unpack(page, folder):
    """Save a page's files, and return its script, in which every line keeps its number."""
    text, script = page.read_text(encoding="utf-8"), ""
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if name := FILE_NAME.match(code):
            (folder / name[1]).write_text(code, encoding="utf-8")
        elif language == "python":
            script += "\n" * (text.count("\n", 0, block.start(2)) - script.count("\n")) + code
    return script


def run(script, folder):
    (folder / "page.py").write_text(script, encoding="utf-8")
    environment = os.environ | {"MPLBACKEND": "Agg", "PYTHONUTF8": "1"}
    result = subprocess.run(
        [sys.executable, "page.py"], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run(page, tmp_path):
    run(unpack(page, tmp_path), tmp_path)


def test_the_entry_points_of_the_plug_in_page_are_found(tmp_path):
    unpack(ROOT / "docs/guide/plugins.md", tmp_path)
    project = tomllib.loads((tmp_path / "pyproject.toml").read_text())["project"]
    installed = tmp_path / "my_bandits-1.0.dist-info"  # what an installer would write
    installed.mkdir()
    (installed / "METADATA").write_text(f"Name: {project['name']}\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(
        "".join(
            f"[{group}]\n{name} = {target}\n"
            for group, points in project["entry-points"].items()
            for name, target in points.items()
        )
    )
    spec = {"seeds": 1, "environment": {"id": "drifting"}, "agent": [{"name": "greedy"}]}
    run(f"import dpbandit\nassert dpbandit.run({spec}).summary.agent[0] == 'greedy'", tmp_path)
