"""The versions of dpbandit and its libraries, on which every number depends."""

import functools
import importlib.metadata
import sys
from pathlib import Path

from dpbandit.numerics import sources

LIBRARIES = {  # the distribution of each, by its import name
    **{name: name for name in ("dpbandit", "gymnasium", "numba", "numpy", "pandas", "scipy")},
    "sklearn": "scikit-learn",
}


def versions() -> dict[str, str]:
    """Those in memory, which an upgrade since their import has not changed."""
    found = {
        name: sys.modules[module].__version__ if module in sys.modules else _installed(name)
        for module, name in LIBRARIES.items()
    }
    return found | {"python": "{}.{}".format(*sys.version_info)}


_installed = functools.cache(importlib.metadata.version)


@functools.cache
def package_files() -> list[Path]:
    return sources.source_files(("dpbandit", "dpbandit.agents", "dpbandit.environments"))


@functools.cache
def package_digest() -> str:
    """A digest of our own sources."""
    return sources.source_digest(package_files())
