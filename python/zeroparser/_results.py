"""Results as text, Python values and pandas frames. The native classes call these for their methods."""

from __future__ import annotations

import operator
import shutil
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, SupportsIndex

from zeroparser._native import Decoded, Encoded

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_PREVIEW_ROWS = 10
_WIDEST_CELL = 32
_GAP = "  "
_ROWS_AT_ONCE = 1024


def preview(decoded: Decoded, rejects: int) -> str:
    """The size, and the first rows of the columns that fit the terminal."""
    columns = [[_fitted(cell) for cell in cells] for cells in decoded._slice(0, _PREVIEW_ROWS)._cells()]
    shown: list[list[str]] = []
    room = shutil.get_terminal_size((120, 0)).columns
    for cells in columns:
        width = max(map(len, cells))
        if shown and width > room:
            break
        room -= width + len(_GAP)
        shown.append([cell.ljust(width) for cell in cells])
    lines = [_GAP.join(row).rstrip() for row in zip(*shown, strict=True)]
    hidden = {"row": len(decoded) - _PREVIEW_ROWS, "column": len(columns) - len(shown)}
    if more := [f"{count} more {noun}{'s' * (count > 1)}" for noun, count in hidden.items() if count > 0]:
        lines.append(f"… {' and '.join(more)}")
    return "\n".join([f"<zeroparser.Decoded: {len(decoded)} rows, {rejects} rejects>", *lines])


def _fitted(cell: str) -> str:
    """One short line, with nothing in it that drives a terminal."""
    text = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in cell)
    return text if len(text) <= _WIDEST_CELL else text[: _WIDEST_CELL - 1] + "…"


def item(decoded: Decoded, key: SupportsIndex | slice | str) -> Any:
    """A row by its position, a range of rows, or a column by its name."""
    if isinstance(key, slice):
        start, stop, step = key.indices(len(decoded))
        if step != 1:
            raise ValueError("a slice of rows can't have a step")
        return decoded._slice(start, stop)
    import pyarrow as pa

    if isinstance(key, str):
        table = pa.table(decoded)
        if key not in table.column_names:
            raise KeyError(f"there is no column {key!r}; the columns are {', '.join(table.column_names)}")
        return table[key]
    if not -len(decoded) <= operator.index(key) < len(decoded):
        raise IndexError(f"there is no row {key} among {len(decoded)}")
    row = operator.index(key) % len(decoded)
    return pa.array(decoded._slice(row, row + 1))[0].as_py()


def each_row(decoded: Decoded) -> Iterator[dict[str, Any] | None]:
    import pyarrow as pa

    for start in range(0, len(decoded), _ROWS_AT_ONCE):
        yield from pa.array(decoded._slice(start, start + _ROWS_AT_ONCE)).to_pylist()


def to_frame(decoded: Decoded) -> pd.DataFrame:
    """NumPy's types would turn the integers beside a null into floats, so the columns keep Arrow's."""
    import pandas as pd
    import pyarrow as pa

    table = pa.table(decoded)
    schema = pa.schema(map(_without_views, table.schema))
    return (table if schema == table.schema else table.cast(schema)).to_pandas(types_mapper=pd.ArrowDtype)


def _without_views(field: pa.Field) -> pa.Field:
    """pandas can't filter or sort a frame that has views."""
    import pyarrow as pa

    large = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}.get(str(field.type))
    if large is not None:
        return field.with_type(large)
    if pa.types.is_struct(field.type):
        return field.with_type(pa.struct(map(_without_views, field.type)))
    if pa.types.is_map(field.type):
        return field.with_type(pa.map_(_without_views(field.type.key_field), _without_views(field.type.item_field)))
    if pa.types.is_list(field.type):
        return field.with_type(pa.list_(_without_views(field.type.value_field)))
    return field


def to_series(encoded: Encoded) -> pd.Series:
    import pandas as pd
    import pyarrow as pa

    return pa.array(encoded).to_pandas(types_mapper=pd.ArrowDtype)
