"""Finished runs on disk: one Parquet file, written whole or not at all, for each piece of work."""

import re
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dpbandit.experiments.storage.folder import write_whole

_ESTIMATES = ("estimate", "estimate_shape")
_NAME = re.compile(r"([0-9a-f]{20})-[0-9a-f]{12}\.parquet")


class Runs:
    """A piece holds some seeds of one job, with a row for each seed and checkpoint."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "runs"
        self._pieces = defaultdict(list)
        for path in sorted(self._folder.glob("*.parquet")):
            if named := _NAME.fullmatch(path.name):
                self._pieces[named[1]].append(path)

    def add(self, key: str, finished: dict[int, dict[str, Any]]) -> None:
        runs = list(finished.values())
        columns = {"seed": pa.array(np.repeat(list(finished), len(runs[0]["round"])))}
        for name in runs[0]:
            if name == "estimate":
                estimates = [estimate for run in runs for estimate in run[name]]
                flat = [None if item is None else item.ravel() for item in estimates]
                shapes = [None if item is None else item.shape for item in estimates]
                columns[name] = pa.array(flat, pa.large_list(pa.float64()))
                columns["estimate_shape"] = pa.array(shapes, pa.list_(pa.int64()))
            else:
                columns[name] = pa.array(np.concatenate([run[name] for run in runs]))
        content = pa.BufferOutputStream()
        pq.write_table(pa.table(columns), content, use_dictionary=False, write_page_checksum=True)
        self._folder.mkdir(exist_ok=True)
        path = self._folder / f"{key}-{uuid.uuid4().hex[:12]}.parquet"
        write_whole(path, content.getvalue())
        self._pieces[key].append(path)

    def seeds(self, key: str) -> set[int]:
        """The seeds of a job that are stored and undamaged."""
        return {int(seed) for table in self._tables(key) for seed in np.unique(table["seed"])}

    def read(
        self,
        key: str,
        seeds: Sequence[int],
        names: Collection[str] | None = None,
        *,
        last_only: bool = False,
    ) -> dict[str, Any]:
        """Those of `seeds` that are stored: "seed", and an array (seed, checkpoint) a name."""
        wanted, parts = set(seeds), defaultdict(list)
        for table in self._tables(key):
            points = len(table) // len(np.unique(table["seed"]))
            for name in table.column_names:
                if name == "seed" or names is None or name in names:
                    values = table[name].to_numpy().reshape(-1, points)
                    few = last_only or name == "seed"
                    parts[name].append((values[:, -1:] if few else values).copy())
        if not parts:
            return {}
        stored, rows = np.unique(np.concatenate(parts.pop("seed"))[:, 0], return_index=True)
        kept = np.array([seed in wanted for seed in stored.tolist()])
        columns = {name: np.concatenate(values)[rows[kept]] for name, values in parts.items()}
        return {"seed": stored[kept], **columns} if kept.any() else {}

    def estimates(self, key: str) -> dict[tuple[int, int], Any]:
        """A job's recorded estimates, by seed and round."""
        found = {}
        for table in self._tables(key, skip=()):
            if "estimate" in table.column_names:
                columns = (table[name] for name in ("seed", "round", *_ESTIMATES))
                for seed, round_, flat, shape in zip(*columns, strict=True):
                    if flat.is_valid:
                        estimate = flat.values.to_numpy().reshape(shape.as_py())
                        found[seed.as_py(), round_.as_py()] = estimate
        return found

    def _tables(self, key: str, skip: Sequence[str] = _ESTIMATES) -> Iterator[Any]:
        for path in self._pieces.get(key, ()):
            try:
                with pq.ParquetFile(path, page_checksum_verification=True) as file:
                    names = [name for name in file.schema_arrow.names if name not in skip]
                    table = file.read(names, use_threads=False)
            except (OSError, ValueError):
                continue  # a damaged piece counts as missing
            yield table
