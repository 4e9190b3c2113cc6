"""A stored run is reused only if the same code would run again."""

from pathlib import Path

import pytest

from dpbandit.experiments.planning import fingerprint
from dpbandit.experiments.planning.plan import Plan
from dpbandit.experiments.spec.schema import read_spec

pytestmark = pytest.mark.usefixtures("project")
ROOT = Path(__file__).parents[3]


def test_an_edit_in_any_folder_of_the_source_changes_every_key(monkeypatch):
    sources = [
        path.resolve()
        for top in ("dpbandit", "agents", "environments")
        for path in (ROOT / top).rglob("*.py")
    ]
    edited, read = None, Path.read_bytes
    monkeypatch.setattr(
        Path, "read_bytes", lambda path: read(path) + b"#" * (path.resolve() == edited)
    )

    def key():
        fingerprint.package_digest.cache_clear()
        (only,) = Plan(read_spec({"agent": "uniform", "horizon": 1})).jobs
        return only

    keys = {key()}
    folders = {path.parent: path for path in sources}
    for edited in folders.values():  # noqa: B007
        keys.add(key())
    fingerprint.package_digest.cache_clear()
    assert ROOT / "dpbandit/experiments/simulate" in folders
    assert len(keys) == 1 + len(folders)
