"""Decoding and encoding on Spark's executors, for batch and streaming frames alike."""

from __future__ import annotations

import inspect
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_type
from pyspark.sql.types import ArrayType, BinaryType, DataType, MapType, NullType, StringType, StructField, StructType

from zeroparser import CaptureOptions, DecodeError, Decoder, EncodeError, Encoder, SchemaError
from zeroparser._codec import _headers
from zeroparser._frames import FrameDecoder
from zeroparser._options import OnError
from zeroparser._schema import Path

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["from_protobuf", "read_captures", "to_protobuf"]


def from_protobuf(
    frame: DataFrame,
    column: str,
    decoder: Decoder,
    *,
    output_column: str = "decoded",
    error_column: str | None = None,
    confluent: bool = False,
    schema_id: int | str | None = None,
    message_indexes: Sequence[int] | None = None,
) -> DataFrame:
    """Adds the messages of a binary column as a struct column, or with `rows` as a column of arrays of structs.

    A bad record fails the job, unless `error_column` names a string column for its cause; its struct
    is then null. As with `withColumn`, a new column replaces one of the same name.
    """
    source = _find(frame, column, BinaryType)
    decoder = _for_spark(decoder)
    decode_column = FrameDecoder(decoder, _headers(confluent, schema_id, message_indexes), _on_error(error_column))

    def decode(payloads: pa.Array, notes: _Notes) -> tuple[pa.Array, dict[int | None, str]]:
        decoded = decode_column(payloads)
        notes.add(decoded.counts, decoded.warnings)
        array = pa.array(decoded)
        if decode_column.gives_lists:
            array = array.field(0).cast(pa.list_(array.type[0].type.value_field))
        # Of several bad rows in one payload, the first is named.
        return array, {reject.record: _cause(reject) for reject in reversed(decoded.rejects)}

    output = ArrayType(_row_type(decoder)) if decode_column.gives_lists else _row_type(decoder)
    return _add_columns(frame, source, decode, StructField(output_column, output), error_column)


def to_protobuf(
    frame: DataFrame,
    column: str,
    encoder: Encoder,
    *,
    output_column: str = "value",
    error_column: str | None = None,
) -> DataFrame:
    """Adds the rows of a struct column as a binary column. `error_column` is as for `from_protobuf`."""
    source, on_error = _find(frame, column, StructType), _on_error(error_column)
    # Columns that don't suit the message fail here, not on an executor.
    encoder.encode(pa.array([], _arrow_type(frame.schema[source].dataType)))

    def encode(rows: pa.Array, _: _Notes) -> tuple[pa.Array, dict[int | None, str]]:
        encoded = encoder.encode(rows, on_error=on_error)
        return pa.array(encoded), {reject.row: _cause(reject) for reject in encoded.rejects}

    return _add_columns(frame, source, encode, StructField(output_column, BinaryType()), error_column)


def read_captures(
    spark: SparkSession,
    path: Path,
    decoder: Decoder,
    *,
    error_column: str | None = None,
    **options: Unpack[CaptureOptions],
) -> DataFrame:
    """The rows of every capture under a folder or glob, on any file system that Spark reads.

    Each file goes to one executor whole, so it must be under 2 GB as stored. With `error_column`,
    a bad record becomes a row of nulls that holds its file, place and cause.
    """
    decoder, on_error = _for_spark(decoder), _on_error(error_column)
    if unknown := options.keys() - CaptureOptions.__annotations__.keys():
        raise TypeError(f"{min(unknown)}: no such option; zeroparser.CaptureOptions lists them")
    with suppress(DecodeError):  # Wrong values fail here, not on an executor.
        decoder.read(b"", **options)
    fields, fold = _row_type(decoder).fields, _folding(spark)
    if error_column is not None:
        if any(fold(field.name) == fold(error_column) for field in fields):
            raise ValueError(f"error_column {error_column!r} is already a column of {decoder.message}")
        fields = [*fields, StructField(error_column, StringType())]
    names = [field.name for field in fields]

    def read(files: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for name, content in (file for batch in files for file in zip(*batch.columns, strict=True)):
            reader = decoder.read(content.as_py(), name=name.as_py(), on_error=on_error, **options)
            for rows in map(pa.record_batch, reader):
                causes = [] if error_column is None else [pa.nulls(len(rows), pa.string())]
                yield pa.record_batch([*map(_in_microseconds, rows.columns), *causes], names)
            if rejects := reader.rejects:
                nulls = [_in_microseconds(pa.nulls(len(rejects), field.type)) for field in pa.schema(decoder)]
                yield pa.record_batch([*nulls, pa.array(map(str, rejects), pa.string())], names)
            _Notes().add(reader.counts, reader.warnings).log(name.as_py())

    files = spark.read.format("binaryFile").option("recursiveFileLookup", True).load(os.fspath(path))
    if not files.inputFiles():
        raise FileNotFoundError(f"{os.fspath(path)} has no files, or only those that Spark hides, named _… or .…")
    return files.select("path", "content").mapInArrow(read, StructType(fields))


class _Notes:
    """What the rows don't show, for the executor's log."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._warnings: dict[str, None] = {}

    def add(self, counts: dict[str, int], warnings: list[str]) -> _Notes:
        self._counts.update(counts)
        self._warnings.update(dict.fromkeys(warnings))
        return self

    def log(self, subject: str) -> None:
        counted = ", ".join(f"{name}={count}" for name, count in self._counts.items() if count)
        for line in filter(None, [*self._warnings, counted]):
            logging.getLogger("zeroparser").warning("zeroparser: %r: %s", subject, line)


def _on_error(error_column: str | None) -> OnError:
    return "stop" if error_column is None else "skip"


def _cause(reject: DecodeError | EncodeError) -> str:
    """The error without its position in the batch, which means nothing to the user."""
    numbers = {"row": reject.row, "byte": reject.at} if isinstance(reject, DecodeError) else {}
    parts = [f"{name} {number}" for name, number in numbers.items() if number is not None]
    place = ", ".join(filter(None, [*parts, reject.field and f"field {reject.field}"]))
    return f"{place}: {reject.error}" if place else reject.error


def _for_spark(decoder: Decoder) -> Decoder:
    """Spark has no unsigned integers, views or dictionaries, and counts time in microseconds."""
    decoder = decoder.replace(unsigned="widen", strings="standard", time_unit="us")
    return decoder.replace(enums="name") if decoder.options.get("enums") == "dictionary" else decoder


def _in_microseconds(column: pa.Array) -> pa.Array:
    """`_log_time` is in nanoseconds whatever the decoder's unit."""
    is_finer = column.type == pa.timestamp("ns", "UTC")
    return column.cast(pa.timestamp("us", "UTC"), safe=False) if is_finer else column


def _row_type(decoder: Decoder) -> StructType:
    for field in pa.schema(decoder):
        if field.name != "_log_time" and (unfit := next(_times_in_other_units(field.type), None)):
            raise SchemaError(f"column {field.name!r} holds {unfit}, but Spark counts microseconds")
    return StructType([StructField(field.name, _nullable(from_arrow_type(field.type))) for field in pa.schema(decoder)])


def _nullable(data_type: DataType) -> DataType:
    if isinstance(data_type, StructType):
        return StructType([StructField(field.name, _nullable(field.dataType)) for field in data_type])
    if isinstance(data_type, ArrayType):
        return ArrayType(_nullable(data_type.elementType))
    if isinstance(data_type, MapType):
        return MapType(data_type.keyType, _nullable(data_type.valueType))
    return data_type


def _arrow_type(data_type: DataType) -> pa.DataType:
    """Later versions of Spark must be told the time zone that earlier ones assume."""
    zone: dict[str, Any] = {"timezone": "UTC"} if "timezone" in inspect.signature(to_arrow_type).parameters else {}
    return to_arrow_type(data_type, **zone)


def _times_in_other_units(data_type: pa.DataType) -> Iterator[pa.DataType]:
    if isinstance(data_type, pa.TimestampType | pa.DurationType) and data_type.unit != "us":
        yield data_type
    for position in range(data_type.num_fields):
        yield from _times_in_other_units(data_type.field(position).type)


def _folding(spark: SparkSession) -> Callable[[str], str]:
    """What makes two names equal in this session."""
    return str if str(spark.conf.get("spark.sql.caseSensitive")).lower() == "true" else str.lower


def _positions(frame: DataFrame, column: str) -> list[int]:
    """Those of the top-level columns that Spark takes this name for."""
    if not isinstance(column, str):
        raise TypeError(f"a column is given by its name, not as a {type(column).__name__}")
    fold = _folding(frame.sparkSession)
    return [position for position, name in enumerate(frame.columns) if fold(name) == fold(column)]


def _find(frame: DataFrame, column: str, expected: type[DataType]) -> int:
    positions = _positions(frame, column)
    if len(positions) != 1:
        raise ValueError(f"the frame needs one column named {column!r}; it has {', '.join(frame.columns)}")
    actual = frame.schema[positions[0]].dataType
    if not isinstance(actual, expected | NullType):
        raise TypeError(f"column {column!r} is {actual.simpleString()}, not {expected.typeName()}")
    return positions[0]


def _add_columns(
    frame: DataFrame,
    source: int,
    convert: Callable[[pa.Array, _Notes], tuple[pa.Array, dict[int | None, str]]],
    output: StructField,
    error_column: str | None,
) -> DataFrame:
    """Adds what `convert` makes of column `source`, and the causes that it gives by row."""
    fold = _folding(frame.sparkSession)
    if error_column is not None and fold(error_column) == fold(output.name):
        raise ValueError(f"error_column and output_column are both {error_column!r}")
    added = [output] if error_column is None else [output, StructField(error_column, StringType())]
    offered, width = [*frame.schema, *added], len(frame.columns)
    chosen = list(range(width))
    for new, field in enumerate(added, width):
        replaced = _positions(frame, field.name)
        chosen = [new if old in replaced else old for old in chosen] if replaced else [*chosen, new]
    # mapInArrow finds columns by name, and fails on one that repeats or has a dot.
    aliases = [f"_{position}" for position in range(len(chosen))]
    fields = [offered[position] for position in chosen]
    schema = [StructField(a, f.dataType, f.nullable, f.metadata) for a, f in zip(aliases, fields, strict=True)]

    def add(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        notes = _Notes()
        for batch in batches:
            converted, causes = convert(batch.column(source), notes)
            columns = [*batch.columns, converted]
            if causes:
                columns.append(pa.array(map(causes.get, range(len(batch))), pa.string()))
            elif error_column is not None:
                columns.append(pa.nulls(len(batch), pa.string()))
            yield pa.record_batch([columns[position] for position in chosen], aliases)
        notes.log(output.name)

    return frame.toDF(*aliases[:width]).mapInArrow(add, StructType(schema)).toDF(*(field.name for field in fields))
