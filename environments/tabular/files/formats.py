"""The reader for each format, chosen by the file's suffix or by the option `format`."""

import bz2
import functools
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from dpbandit import checks
from dpbandit.checks import InputError

from ..features import require_room
from ..options import Schema
from ..values.cells import word
from .delimited import Opener, open_text, read_delimited
from .frames import Sheet, named_columns, read_frame
from .header import HEADER_ROWS, find_header, no_header, require_names

_SUFFIXES = {
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
    **dict.fromkeys((".svm", ".libsvm", ".svmlight"), "libsvm"),
    ".arff": "arff",
}
_UNREAD = (
    ".7z .arrow .avro .db .docx .dta .feather .h5 .hdf5 .htm .html .json .jsonl .mat .ndjson .npy "
    ".npz .numbers .orc .pdf .pickle .pkl .rar .rda .rdata .rds .sas7bdat .sav .sqlite .tar .tgz "
    ".xml .xpt .yaml"
)
_BYTES_PER_BYTE = 4  # in memory at the peak, for each in a text file
_DAMAGED = (OSError, EOFError, LookupError, ValueError, zlib.error, lzma.LZMAError)


def format_of(path: Path) -> str:
    suffix = _inner_name(path).suffix.lower()
    if suffix in _UNREAD.split():
        raise InputError(
            f"{path} is a {suffix} file, a format that is not read; save it as CSV, Parquet, "
            "Excel, ARFF or LIBSVM, or pass a data frame"
        )
    return _SUFFIXES.get(suffix, "text")


def read_file(path: Path, schema: Schema) -> Sheet:
    layout = schema.layout
    checks.require_memory("the table", _BYTES_PER_BYTE * path.stat().st_size)
    opened = functools.partial(_DECOMPRESSORS.get(path.suffix.lower(), _open_plain), path)
    try:
        name = checks.choice("format", layout.format or format_of(path), _READERS)
        if layout.sheet is not None and name != "excel":
            raise InputError(f"sheet = {layout.sheet!r} is for spreadsheets, and {path} is {name}")
        return _READERS[name](opened, schema)
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {layout.encoding} text ({error}); save it as CSV in UTF-8, "
            'or pass its encoding, such as encoding = "cp1252" or "utf-16"'
        ) from None
    except (*_DAMAGED, zipfile.BadZipFile, pa.ArrowException) as error:
        raise InputError(f"cannot read {path}: {error}") from None


def _read_parquet(opened: Opener, schema: Schema) -> Sheet:
    with opened() as file:
        stored = pyarrow.parquet.ParquetFile(file, pre_buffer=False)
        checks.require_memory("the table", 8 * stored.metadata.num_rows * len(stored.schema))
        names, columns = stored.schema_arrow.names, []
        for index, name in enumerate(names):
            read = stored.read([name], use_threads=False)
            columns.append(_compact(read.column(names[:index].count(name))))
        table = pa.table(columns, names=names, metadata=stored.schema_arrow.metadata)
    return read_frame(table.to_pandas(split_blocks=True, use_threads=False), schema)


def _compact(column: Any) -> Any:
    """Whole numbers in the narrowest type that holds them, such as a byte for a pixel."""
    if not pa.types.is_integer(column.type) or column.null_count or not len(column):
        return column
    values = column.to_numpy()
    narrowest = np.result_type(*map(np.min_scalar_type, (values.min(), values.max())))
    return pa.array(values.astype(narrowest)) if narrowest.itemsize < 8 else column


def _read_excel(opened: Opener, schema: Schema) -> Sheet:
    from python_calamine import CalamineError

    sheet = schema.layout.sheet
    with opened() as file:
        try:
            book = pd.ExcelFile(io.BytesIO(file.read()), engine="calamine")
        except CalamineError as error:
            raise ValueError(error) from None
    with book:
        sheets = list(map(str, book.sheet_names))
        sheet = sheets[0] if sheet is None else checks.choice("sheet", sheet, sheets)
        cells = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False).fillna("")
    cells.index += 1
    if schema.layout.header is False:
        return Sheet(named_columns(cells, range(cells.shape[1]), schema))
    rows = cells[:HEADER_ROWS].to_numpy().tolist()
    index = find_header(rows, schema)
    if index is None and len(sheets) > 1:
        raise InputError(
            f"sheet {sheet!r} has no header with the column {schema.outcomes[0]!r}; "
            f"pass sheet, one of {sheets}"
        )
    if index is None:
        raise no_header(rows, schema)
    require_names(rows, index, schema)
    return Sheet(named_columns(cells.iloc[index + 1 :], rows[index], schema))


def _read_arff(opened: Opener, schema: Schema) -> Sheet:
    from scipy.io import arff

    with open_text(opened, schema) as text:
        try:
            records, attributes = arff.loadarff(io.StringIO(text.read(), newline=None))
        except (NotImplementedError, StopIteration, UnicodeEncodeError, IndexError) as error:
            raise ValueError(
                f"ARFF is read with dense, whole rows of numbers and ASCII nominal values ({error})"
            ) from None
    nominal = [name for name in attributes if attributes[name][0] == "nominal"]
    frame = pd.DataFrame(
        {name: records[name].astype(str if name in nominal else object) for name in attributes}
    )
    return read_frame(frame.infer_objects(), schema)._replace(nominal=tuple(map(word, nominal)))


def _read_libsvm(opened: Opener, schema: Schema) -> Sheet:
    """The first field is the label, whatever it is called. Index 7 becomes the column x7."""
    from sklearn.datasets import load_svmlight_file

    with opened() as file:  # "auto" would let one row renumber the others' features
        matrix, labels = load_svmlight_file(file, zero_based=True)
    named = [name[1:] for _, name in schema.mentions() if name[:1] == "x" and name[1:].isdigit()]
    indices = np.union1d(matrix.indices, np.array(named, int))
    require_room(len(indices), len(labels))
    matrix.resize(len(labels), indices.max(initial=0) + 1)
    frame = pd.DataFrame(matrix[:, indices].toarray("F"), columns=indices, copy=False)
    frame = frame.add_prefix("x").assign(**{schema.outcomes[0]: labels})
    frame.index += 1
    return Sheet(named_columns(frame, list(frame.columns), schema), sparse=True)


def _open_plain(path: Path) -> IO[bytes]:
    return path.open("rb")


def _zipped(archive: zipfile.ZipFile) -> str:
    names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
    names = [name for name in names if not name.endswith("/")]
    if len(names) != 1:
        raise InputError(f"{archive.filename} holds {len(names)} files; unpack the one to read")
    return names[0]


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        return archive.open(_zipped(archive))


def _inner_name(path: Path) -> Path:
    """The name of the file once it is unpacked."""
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return Path(_zipped(archive))
    return Path(path.stem) if path.suffix.lower() in _DECOMPRESSORS else path


_DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": functools.partial(pa.input_stream, compression="zstd"),
    ".zip": _open_zip,
}
_READERS: dict[str, Callable[[Opener, Schema], Sheet]] = {
    "text": read_delimited,
    "parquet": _read_parquet,
    "excel": _read_excel,
    "arff": _read_arff,
    "libsvm": _read_libsvm,
}
