"""A table made ready to play: read, split into public rows and players, encoded and remembered."""

import functools
import hashlib
import os
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dpbandit.checks import InputError
from dpbandit.core.seeding import generator
from dpbandit.numerics.arrays import Ints

from .arms import Arms, are_declared, find_arms
from .cells import refuse, words
from .features import encode, feature_columns, is_declared
from .options import Schema
from .reading import read_file, read_frame

_CLOCK_TICK = 2.0  # seconds; the coarsest that file systems record


class Table(NamedTuple):
    feature_names: list[str]
    contexts: NDArray[np.float32]  # (rows, dim)
    arms: Arms
    public: Ints  # places among the rows
    players: Ints


def load(source: object, schema: Schema, encoding: str) -> Table:
    if isinstance(source, pd.DataFrame):
        return _prepared(read_frame(source, schema), schema)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"path must be a CSV file, a Parquet file or a pandas data frame, "
            f"not {type(source).__name__}"
        )
    path = Path(source).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"path = {str(source)!r} is not a file (looked for {path})")
    return _loaded(path, _version(path), schema, encoding)


def _version(path: Path) -> tuple[object, ...]:
    """Changes whenever the file does. A fresh file could change again within one clock tick."""
    status = path.stat()
    version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    if abs(time.time() - status.st_ctime) < _CLOCK_TICK and os.access(path, os.R_OK):
        return *version, hashlib.sha256(path.read_bytes()).digest()
    return version


@functools.lru_cache(maxsize=2)
def _loaded(path: Path, version: object, schema: Schema, encoding: str) -> Table:
    return _prepared(read_file(path, schema, encoding), schema)


def _prepared(frame: pd.DataFrame, schema: Schema) -> Table:
    if len(frame) < 2:
        raise InputError(f"the table has {len(frame)} rows of data; it needs at least 2")
    if schema.id_column is not None:
        _refuse_repeats(frame[schema.id_column], schema)
    # The split depends on the number of rows alone, so every seed poses the same problem.
    order = generator(0, "public rows").permutation(len(frame))
    public, players = map(np.sort, np.split(order, [_public_count(frame, schema)]))
    arms = find_arms(frame, schema, public)
    return Table(*encode(frame, schema, public), arms, public, players)


def _public_count(frame: pd.DataFrame, schema: Schema) -> int:
    rows, names = len(frame), feature_columns(frame, schema)
    unknown = [name for name in names if not is_declared(name, schema)]
    unknown += [] if are_declared(schema) else schema.outcomes
    if schema.public_rows is None:
        return min(max(rows // 20, 20), 1000, max(rows // 3, 1)) if unknown else 0
    if schema.public_rows >= rows:
        raise InputError(f"public_rows = {schema.public_rows} leaves none of {rows} rows to play")
    if schema.public_rows == 0 and unknown:
        raise InputError(
            f"public_rows = 0 leaves nothing to fit column {unknown[0]!r} on; "
            "declare it in ranges, categories, arms or bins"
        )
    return schema.public_rows


def _refuse_repeats(column: pd.Series, schema: Schema) -> None:
    people = words(column, schema.notation)
    if None in people.distinct:
        refuse(column, people.gaps, "so that person cannot be told from the others")
    repeats = pd.Index(people.codes).duplicated()
    if repeats.any():
        first = column.index[people.codes == people.codes[repeats][0]][0]
        refuse(
            column,
            repeats,
            f"a repeat of row {first}; privacy covers a person who appears once, so keep one row",
        )
