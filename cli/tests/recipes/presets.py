"""Holds every column of the presets against Google's runtime, reading with OpenTelemetry's own classes."""

import base64
import json
import math
import os
import random
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import telemetry
from google.protobuf.descriptor import FieldDescriptor
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

Row = dict[str, Any]
KINDS = ["gauge", "sum", "histogram", "exponential_histogram", "summary"]


class Json:
    """Equals any text that parses to the same value. An object is a list of pairs, as its keys may repeat."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, text: object) -> bool:
        return isinstance(text, str) and repr(json.loads(text, object_pairs_hook=tuple)) == repr(self.value)

    def __repr__(self) -> str:
        return f"Json({self.value!r})"


def plain(any_value: Any) -> Any:
    kind = any_value.WhichOneof("value")
    value = kind and getattr(any_value, kind)
    if kind == "array_value":
        return [plain(item) for item in value.values]
    if kind == "kvlist_value":
        return tuple((pair.key, plain(pair.value)) for pair in value.values)
    if kind == "bytes_value":
        return base64.b64encode(value).decode()
    return json.dumps(value) if kind == "double_value" and not math.isfinite(value) else value


def cell(field: FieldDescriptor, value: Any) -> Any:
    if field.name.endswith("unix_nano"):
        return value or None
    if field.type == field.TYPE_BYTES:
        return value.hex() or None
    if field.enum_type:
        return field.enum_type.values_by_number[value].name
    if field.message_type and field.message_type.name == "AnyValue":
        value = plain(value)
        return "" if value is None else value if isinstance(value, str) else Json(value)
    return cells(value) if field.message_type else value


def cells(message: Any, prefix: str = "", without: Iterable[str] = ()) -> Row:
    """Every field that the descriptor has, so that one without a column shows."""
    row: Row = {}
    for field in message.DESCRIPTOR.fields:
        name, value = prefix + field.name.removesuffix("_unix_nano"), getattr(message, field.name)
        if field.name in without:
            continue
        if field.name in ("resource", "scope", "status", "positive", "negative"):
            if message.HasField(field.name) or field.name not in ("positive", "negative"):
                row |= cells(value, f"{name}_")
        elif field.is_repeated and field.message_type and field.message_type.name == "KeyValue":
            row[name] = {pair.key: cell(pair.DESCRIPTOR.fields_by_name["value"], pair.value) for pair in value}
        elif field.is_repeated:
            row[name] = [cell(field, item) for item in value]
        elif field.has_presence and not message.HasField(field.name):
            row[name] = None
        else:
            row[name] = cell(field, value)
    return row


def items(record: Any, signal: str, leaf: str) -> Iterator[tuple[Row, Any]]:
    """Each span, log record or metric, with the columns of its resource and scope."""
    for resource in getattr(record, f"resource_{signal}"):
        outer = cells(resource, without=[f"scope_{signal}", "schema_url"]) | {
            "resource_schema_url": resource.schema_url
        }
        outer["service_name"] = outer["resource_attributes"].get("service.name")
        for scope in getattr(resource, f"scope_{signal}"):
            around = outer | cells(scope, without=[leaf, "schema_url"]) | {"scope_schema_url": scope.schema_url}
            yield from ((around, item) for item in getattr(scope, leaf))


def span_rows(record: Any) -> Iterator[Row]:
    for around, span in items(record, "spans", "spans"):
        row = around | cells(span)
        row["time"] = row.pop("start_time")
        yield row


def log_rows(record: Any) -> Iterator[Row]:
    for around, log in items(record, "logs", "log_records"):
        yield around | cells(log) | {"time": log.time_unix_nano or log.observed_time_unix_nano or None}


def point_rows(record: Any) -> Iterator[Row]:
    lacking: Row = {"aggregation_temporality": "AGGREGATION_TEMPORALITY_UNSPECIFIED", "is_monotonic": False}
    lacking |= {name: [] for name in ("bucket_counts", "explicit_bounds", "quantile_values", "exemplars")}
    for around, metric in items(record, "metrics", "metrics"):
        kind = metric.WhichOneof("data")
        for point in getattr(metric, kind).data_points if kind else []:
            row = (
                lacking | around | cells(metric, without=KINDS) | cells(getattr(metric, kind), without=["data_points"])
            )
            row |= cells(point) | {"type": kind}
            yield row | {"value": row.get("as_double") if row.get("as_int") is None else float(row["as_int"])}


def as_integers(data_type: pa.DataType) -> pa.DataType:
    """The type with integers for timestamps, since Python's have no nanoseconds."""
    if pa.types.is_list(data_type):
        return pa.list_(as_integers(data_type.value_type))
    if pa.types.is_struct(data_type):
        return pa.struct([(field.name, as_integers(field.type)) for field in data_type])
    return pa.int64() if pa.types.is_timestamp(data_type) else data_type


def check(preset: str, capture: Path, expected: Iterable[Row], folder: Path) -> list[Row]:
    out = folder / "out.parquet"
    command = [os.environ["ZEROPARSER"], "convert", str(capture), "--preset", preset, "-o", str(out), "--quiet"]
    subprocess.run([*command, "--time-unit", "ns", "--unknown", "error"], check=True)
    table = pq.read_table(out)
    table = table.cast(pa.schema([(field.name, as_integers(field.type)) for field in table.schema]))
    rows: list[Row] = table.to_pylist(maps_as_pydicts="strict")
    nulls = dict.fromkeys(table.column_names)
    for index, (row, wanted) in enumerate(zip(rows, (nulls | row for row in expected), strict=True)):
        wrong = {
            name: (value, row.get(name)) for name, value in wanted.items() if name not in row or value != row[name]
        }
        assert not wrong, f"{preset}, {capture.name}, row {index}: {wrong}"
    assert rows, f"{capture.name} has no rows"
    print(f"ok {preset}: {len(rows)} rows of {capture.name}")
    return rows


def main(folder: Path) -> None:
    chance = random.Random(14)
    for preset, root, exported, rows_of in [
        ("otlp-traces", TracesData, telemetry.spans("shop", [("pay", 900), ("charge", 30)]), span_rows),
        ("otlp-logs", LogsData, telemetry.logs(), log_rows),
        ("otlp-metrics", MetricsData, telemetry.metrics(), point_rows),
    ]:
        for name, records in ("sdk", [exported]), ("random", [telemetry.fill(root(), chance) for _ in range(60)]):
            telemetry.write(folder / name, records)
            rows = check(preset, folder / name, (row for record in records for row in rows_of(record)), folder)
        if preset == "otlp-metrics":
            assert {row["type"] for row in rows} == set(KINDS)
    if captures := os.environ.get("CAPTURES"):
        for path in Path(captures).glob("otlp-traces-*/*.zst"):
            check(
                "otlp-traces",
                path,
                (row for record in telemetry.read_traces(path) for row in span_rows(record)),
                folder,
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
