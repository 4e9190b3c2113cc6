import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dpbandit.core.seeding import generator
from dpbandit.privacy import GaussianSum

ROOT = Path(__file__).parents[2]
CLIPPED = """
from dpbandit.privacy import GaussianSum
sums = GaussianSum.empty(1, 1)
sums.add(0, [5.0])
print(sums.totals.item())
"""


@pytest.fixture
def clipped(tmp_path):
    """Runs a copy of the package, and returns what it makes of a 5 that is clipped to 1."""
    shutil.copytree(ROOT / "dpbandit", tmp_path / "dpbandit")
    for part in ("agents", "environments"):
        shutil.copytree(ROOT / part, tmp_path / "dpbandit" / part)

    def run(cache):
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache)}
        command = [sys.executable, "-c", CLIPPED]
        return float(subprocess.check_output(command, cwd=tmp_path, env=environment))

    return run


def test_an_edited_callee_in_another_file_is_recompiled(clipped, tmp_path):
    assert clipped(tmp_path / "cache") == 1
    assert list((tmp_path / "cache").rglob("*.nbc"))
    source = tmp_path / "dpbandit/privacy/mechanisms/clipping.py"
    source.write_text(source.read_text().replace("bound / length", "2 * bound / length"))
    assert clipped(tmp_path / "cache") == 2


def test_nothing_is_written_beside_the_sources_when_there_is_no_cache(clipped, tmp_path):
    (tmp_path / "file").touch()
    assert clipped(tmp_path / "file/cache") == 1
    assert not list(tmp_path.rglob("*.nb?"))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.floats(-1e100, 1e100), min_size=1, max_size=40))
def test_clipping_is_numpys(values):
    sums = GaussianSum.empty(1, len(values), 2.0)
    sums.add(0, values)
    expected = np.array(values) * 2 / max(np.linalg.norm(values), 2)
    assert sums.totals[0] == pytest.approx(expected, rel=1e-12, abs=1e-250)


def test_one_seed_gives_each_role_its_own_stream():
    firsts = [generator(0, role).random() for role in ("rounds", "privacy", "ties")]
    assert len({*firsts, np.random.default_rng(0).random()}) == 4
    assert generator(np.int64(0), "ties").random() == firsts[2]
    assert generator(None, "ties").random() != generator(None, "ties").random()
