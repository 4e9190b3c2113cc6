"""A table made ready to play: read, split into public rows and players, encoded and remembered."""

import dataclasses
import functools
import hashlib
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dpbandit.checks import InputError
from dpbandit.numerics.arrays import Floats, Ints

from .columns import Encoded, encode_column, is_declared
from .features import Features, moments, principal_components, require_room
from .files.formats import read_file
from .files.frames import Sheet, read_frame
from .options import Columns, Schema
from .people import choose_people, identify, public_count
from .values.cells import parse, words
from .values.refusals import Refusals

_CLOCK_TICK = 2.0  # seconds; the coarsest that file systems record


class Table(NamedTuple):
    """A loaded table. Rows are counted from 0, without those that are blank or skipped.

    Attributes:
        outcomes: What the schema's outcome read.
        users: Each row's person, if some person has several rows.
        readings: How each column was read, in words.
        skipped: How many rows were left out as unlabelled.
    """

    features: Features
    outcomes: Any
    public: Ints
    players: Ints
    users: Ints | None
    feature_mean: Floats | None
    feature_covariance: Floats | None
    readings: dict[str, str]
    skipped: int


def load(source: object, schema: Schema) -> Table:
    if isinstance(source, pd.DataFrame):
        return _prepared(read_frame(source, schema), schema)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"path must be a file or a pandas data frame, not {type(source).__name__}")
    path = Path(source).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"path = {str(source)!r} is not a file (looked for {path})")
    return _loaded(path, _version(path), schema)


def _version(path: Path) -> tuple[object, ...]:
    """Changes whenever the file does. A fresh file could change again within one clock tick."""
    status = path.stat()
    version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    if abs(time.time() - status.st_ctime) < _CLOCK_TICK and os.access(path, os.R_OK):
        with path.open("rb") as file:
            return *version, hashlib.file_digest(file, "sha256").digest()
    return version


@functools.lru_cache(maxsize=2)
def _loaded(path: Path, version: object, schema: Schema) -> Table:
    return _prepared(read_file(path, schema), schema)


def _prepared(sheet: Sheet, schema: Schema) -> Table:
    columns, rows = sheet.columns, len(sheet.columns[schema.outcomes[0]])
    if rows < 2:
        raise InputError(f"the table has {rows} rows of data; it needs at least 2")
    nominal = [name for name in sheet.nominal if name not in (*schema.ranges, *schema.units)]
    refusals = Refusals(schema.given)
    schema = dataclasses.replace(schema, categorical=(*schema.categorical, *nominal))
    reserved = schema.reserved
    names = [name for name in columns if name not in reserved]
    names = names if schema.features is None else list(schema.features)
    readings = dict.fromkeys(columns, "left out") | {n: key for key, n in schema.outcome.columns}

    users = None
    if schema.id_column is not None:
        readings[schema.id_column] = "id"
        with refusals.collecting():
            users = identify(columns[schema.id_column], schema.notation(schema.id_column))
    to_fit = [f"column {name!r}" for name in names if not is_declared(name, schema)]
    to_fit += [] if schema.outcome.is_declared(schema) else [f"column {schema.outcomes[0]!r}"]
    to_fit += ["the components"] if schema.components else []
    to_fit += ["the list of features"] if sheet.sparse and schema.features is None else []
    count = public_count(rows, schema.public_rows, to_fit)
    is_public = choose_people(rows, count, users, "public_rows")
    if schema.skip_unlabelled:  # after the choice, which no player's gap may shift
        kept = _labelled(columns, schema)
        is_public, users = is_public[kept], None if users is None else users[kept]
        columns.update({name: column[kept] for name, column in columns.items()})
    public, players = np.flatnonzero(is_public), np.flatnonzero(~is_public)
    if not len(players) or (to_fit and not len(public)):
        raise InputError(f"only {len(is_public)} of {rows} rows are labelled; remove the others")
    if sheet.sparse and schema.features is None:  # no player may add a column
        unseen = {name for name in names if not columns[name].to_numpy()[public].any()}
        names = [name for name in names if name not in unseen]
    require_room(len(names), rows)

    outcomes = schema.outcome.read(columns, schema, public, refusals)

    def encoded() -> Iterator[Encoded]:
        for name in names:
            with refusals.collecting():
                column = encode_column(columns.pop(name), schema, public, rows)
                readings[name] = column.reading
                yield column

    features = Features(encoded(), len(is_public))
    refusals.raise_any()
    if schema.components:
        features = principal_components(features, schema.components, public)
    summary = *moments(features, public), readings, rows - len(is_public)
    return Table(features, outcomes, public, players, users, *summary)


def _labelled(columns: Columns, schema: Schema) -> np.ndarray:
    kept = np.ones(len(columns[schema.outcomes[0]]), bool)
    for name in schema.outcomes:
        values, wrong = parse(columns[name], schema.notation(name))
        gaps = np.isnan(values) & ~wrong
        gaps[wrong] = words(columns[name][wrong], schema.notation(name)).gaps
        kept &= ~gaps
    return kept
