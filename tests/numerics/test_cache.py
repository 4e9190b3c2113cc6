"""A cache that is damaged, full or shared never stops a run, or serves the wrong code."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from dpbandit.numerics import cache, sources
from dpbandit.numerics.jit import kernel


def double(x):
    return 2 * x


@pytest.fixture
def compiles(tmp_path, monkeypatch):
    """Calls a kernel as a new process would, and says whether it had to be compiled."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "_folder", cache._folder.__wrapped__)

    def compiles():
        compiled = kernel(double)
        compiled._cache = cache.DiskCache(double)
        assert compiled(21) == 42
        return bool(compiled.stats.cache_misses)

    return compiles


@pytest.mark.parametrize("kept", [0, 40, -1])
def test_a_damaged_file_is_compiled_anew_and_mended(compiles, tmp_path, kept):
    assert (compiles(), compiles()) == (True, False)
    (file,) = tmp_path.rglob("*.nbc")
    file.write_bytes(file.read_bytes()[:kept])
    assert (compiles(), compiles()) == (True, False)


def test_a_full_disk_only_costs_compiling(compiles, tmp_path, monkeypatch):
    def full(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    assert (compiles(), compiles()) == (True, True)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_each_processor_and_numba_version_has_a_folder(compiles, tmp_path, monkeypatch):
    assert compiles()
    monkeypatch.setattr(numba, "__version__", "0.1")
    assert compiles()
    codegen = type(kernel(double).targetctx.codegen())
    monkeypatch.setattr(codegen, "magic_tuple", lambda _: ("x86_64", "other", "+sse2"))
    assert compiles()
    assert len({file.parent for file in tmp_path.rglob("*.nbc")}) == 3


def test_the_cache_is_left_alone_once_the_sources_differ_from_those_imported(compiles, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sources, "_IMPORTED", 0)
        assert compiles()
    assert (compiles(), compiles()) == (True, False)
    monkeypatch.setattr(sources, "_IMPORTED", 0)
    assert compiles()


def test_a_disabled_compiler_is_named():
    command = [sys.executable, "-m", "dpbandit", "audit", "dp-cfw"]
    done = subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True)
    assert done.returncode == 2
    assert done.stderr.startswith(b"error: NUMBA_DISABLE_JIT is set")
