"""Reads the files of write.py with other engines, and compares values and queries with the generator's.

Usage: read.py FOLDER ENGINE...
"""

import datetime
import importlib.metadata
import sys
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from engines import ENGINES, OPERATORS, Engine, Filter

FILTERS = [
    Filter("id", ">", 199_990),
    Filter("small", "=", -499),
    Filter("code", ">", 2**32 - 300_000),
    Filter("hash", ">", 2**64 - 2**54),
    # The file's least values lie beside its NaNs, and its only zeros are negative.
    Filter("ratio", "<", -199_000.0),
    Filter("ratio", "=", -1001.5),
    Filter("name", "=", "user-123456"),
    Filter("host", "=", "größe-0222"),
    Filter("note", ">", "語" * 30 + "999"),
    Filter("colour", "=", "7"),
    Filter("at", "<", datetime.datetime.fromtimestamp(1_780_000_001, datetime.UTC)),
]


def comparable(column: pa.ChunkedArray, to: pa.DataType) -> pa.ChunkedArray:
    """The column as type `to`, with floats as their bits, since NaN equals nothing."""
    if pa.types.is_duration(column.type):
        column = column.cast(pa.duration("us"))
    column = column.cast(to)
    if pa.types.is_floating(to):
        return pa.chunked_array([column.combine_chunks().view(pa.binary(to.byte_width))])
    return column


def differences(engine: Engine, expected: pa.Table) -> Iterator[str]:
    table = engine.table()
    order = pc.sort_indices(table["id"])
    for name, wanted in zip(expected.column_names, expected.columns, strict=True):
        if name in engine.unread_columns():
            continue
        if not comparable(table[name], wanted.type).take(order).equals(comparable(wanted, wanted.type)):
            yield f"column {name} differs"
    for where in FILTERS:
        if where.column in expected.column_names:
            value = pa.scalar(where.value, expected[where.column].type)
            wanted = expected.filter(OPERATORS[where.operator](pc.field(where.column), value))["id"].to_pylist()
            assert 0 < len(wanted) < len(expected), f"{where} shows nothing"
            if (found := sorted(engine.ids(where))) != wanted:
                yield f"{where.sql()} gives {len(found)} rows, not the right {len(wanted)}"
    if "note" in expected.column_names and engine.greatest("note") != pc.max(expected["note"]).as_py():
        yield "max(note) is wrong"


def main(folder: Path, names: list[str]) -> int:
    expected = pa.ipc.open_file(folder / "expected.arrow").read_all()
    paths = sorted(folder.glob("*.parquet"))
    assert paths, "write.py has not run"
    failures = 0
    for name in names:
        for path in (path for path in paths if path.stem not in ENGINES[name].unread):
            try:
                problems = list(differences(ENGINES[name](path), expected.select(pq.read_schema(path).names)))
            except Exception as error:
                problems = [f"{type(error).__name__}: {str(error)[:400]}"]
            print(f"{name} {importlib.metadata.version(name)}, {path.stem}: {'; '.join(problems) or 'ok'}", flush=True)
            failures += len(problems)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
