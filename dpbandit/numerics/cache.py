"""The disk cache of compiled code, in place of Numba's own.

Numba's does not notice a changed callee in another file, and so could keep a mended privacy leak
alive. It also numbers its files through an index that processes race for. Here a file is named by
all that its code depends on, and whatever cannot be read or written is compiled anew.
"""

import contextlib
import functools
import hashlib
import pickle
import sys
import uuid
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import caching, compiler, serialize

from dpbandit.numerics import sources

# The packages that may hold compiled code, or anything that it reads.
COMPILED = (
    "dpbandit.numerics",
    "dpbandit.core",
    "dpbandit.privacy.accounting",
    "dpbandit.privacy.mechanisms",
    "dpbandit.optim",
    "dpbandit.agents",
    "dpbandit.environments.synthetic",
)
_SETTINGS = ("OPT", "BOUNDSCHECK", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")
_FILES = sources.source_files(COMPILED)


class DiskCache(caching.NullCache):  # type: ignore[misc]
    """One function's compiled forms: a file for each signature, behind its checksum."""

    def __init__(self, function: Any) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with contextlib.suppress(OSError):
            stored = self._path(signature, context.codegen()).read_bytes()
            checksum, content = stored[:32], stored[32:]
            if checksum == hashlib.sha256(content).digest() and not sources.edited(_FILES):
                compiled_for, code = pickle.loads(content)
                if compiled_for == signature:  # two named tuples can have one name
                    return compiler.CompileResult._rebuild(context, *code)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals or sources.edited(_FILES):
            return
        content = serialize.dumps((signature, result._reduce()))
        path = self._path(signature, result.codegen)
        draft = path.with_name(uuid.uuid4().hex)
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(hashlib.sha256(content).digest() + content)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def _path(self, signature: Any, codegen: Any) -> Path:
        function = self._function
        closure = serialize.dumps([cell.cell_contents for cell in function.__closure__ or ()])
        origin = function.__module__, function.__qualname__, function.__code__.co_firstlineno
        name = f"{function.__name__}-{_digest(origin, closure, str(signature))}.nbc"
        return _folder(codegen.magic_tuple()) / name


@functools.cache
def _folder(processor: tuple[str, str, str]) -> Path:
    """A folder for each version of the sources, and in it one for each processor and compiler."""
    settings = [getattr(numba.config, name) for name in _SETTINGS]
    details = _digest(processor, sys.implementation.cache_tag, np.__version__, settings)
    top = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("dpbandit"))
    return top / sources.source_digest(_FILES) / f"{processor[1]}-{numba.__version__}-{details}"


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
