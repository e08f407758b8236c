"""OTLP export requests: those that OpenTelemetry's SDK encodes, and random ones that set every field."""

import math
import random
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common._log_encoder import encode_logs
from opentelemetry.exporter.otlp.proto.common.metrics_encoder import encode_metrics
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.metrics.view import ExponentialBucketHistogramAggregation, View
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

START = 1_772_409_600_000_000_123
ATTRIBUTES: dict[str, Any] = {"route": "/pay", "tries": 2, "ratio": 0.25, "cached": False, "tags": ["a", 'b"']}


def spans(service: str, operations: Iterable[tuple[str, int]]) -> Message:
    """A trace of a span for each operation, which takes that many microseconds."""
    provider, exporter = TracerProvider(resource=Resource({"service.name": service})), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("checks", "1.0")
    parent: trace.Span | None = None
    for name, micros in operations:
        links = [trace.Link(parent.get_span_context(), {"why": "parent"})] if parent else []
        context = trace.set_span_in_context(parent) if parent else None
        parent = tracer.start_span(name, context, trace.SpanKind.SERVER, ATTRIBUTES, links, START)
        parent.add_event("retry", {"attempt": 1}, START + 5)
        parent.set_status(trace.StatusCode.ERROR, "declined")
        parent.end(START + 1000 * micros)
    return encode_spans(exporter.get_finished_spans())


def logs() -> Message:
    provider, exporter = LoggerProvider(resource=Resource({"service.name": "shop"})), InMemoryLogRecordExporter()
    provider.add_log_record_processor(SimpleLogRecordProcessor(exporter))
    logger = provider.get_logger("checks")
    logger.emit(timestamp=START, body="paid", severity_text="INFO", attributes=ATTRIBUTES)
    with TracerProvider().get_tracer("checks").start_as_current_span("pay"):
        logger.emit(body={"order": {"id": 7, "items": [1, 2]}}, event_name="order.paid")
    return encode_logs(exporter.get_finished_logs())


def metrics() -> Message:
    """The SDK makes four of the five kinds. Summaries come only from other systems."""
    reader, view = (
        InMemoryMetricReader(),
        View(instrument_name="size", aggregation=ExponentialBucketHistogramAggregation()),
    )
    provider = MeterProvider([reader], Resource({"service.name": "shop"}), views=[view])
    meter = provider.get_meter("checks")
    with TracerProvider().get_tracer("checks").start_as_current_span("pay"):
        meter.create_counter("orders", "1", "Orders placed").add(3, ATTRIBUTES)
        meter.create_gauge("load").set(0.5)
        for name in "latency", "size":
            histogram = meter.create_histogram(name, "ms")
            for value in 0, 7, 300:
                histogram.record(value, {"route": "/pay"})
    collected = reader.get_metrics_data()
    assert collected
    return encode_metrics(collected)


def scalar(field: FieldDescriptor, chance: random.Random) -> Any:
    if field.name.endswith("unix_nano"):
        return chance.randrange(2**63)
    if field.enum_type:
        return chance.choice(field.enum_type.values).number
    choices: dict[int, list[Any]] = {
        field.CPPTYPE_BOOL: [False, True],
        field.CPPTYPE_DOUBLE: [0.0, -1.5, 1e300, math.inf, chance.random()],
        field.CPPTYPE_INT32: [0, -(2**31), 5],
        field.CPPTYPE_INT64: [0, -(2**63), 2**53 + 1],
        field.CPPTYPE_UINT32: [0, 2**32 - 1, 9],
        field.CPPTYPE_UINT64: [0, 2**64 - 1, 11],
        field.CPPTYPE_STRING: ["", "service.name", "ü\n\\", str(chance.random())],
    }
    return chance.randbytes(8) if field.type == field.TYPE_BYTES else chance.choice(choices[field.cpp_type])


def fill(message: Message, chance: random.Random, depth: int = 0) -> Message:
    """Sets most fields, except the indexes into the string table that only profiles have."""
    for field in chance.sample(list(message.DESCRIPTOR.fields), len(message.DESCRIPTOR.fields)):
        if field.name.endswith("_strindex") or chance.random() < 0.2 or (field.message_type and depth > 9):
            continue
        held = getattr(message, field.name)
        if field.is_repeated:
            for _ in range(chance.randint(1, 2)):
                if field.message_type:
                    fill(held.add(), chance, depth + 1)
                else:
                    held.append(scalar(field, chance))
        elif field.message_type:
            fill(held, chance, depth + 1).SetInParent()
        else:
            setattr(message, field.name, scalar(field, chance))
    return message


def write(path: Path, records: Iterable[Message]) -> None:
    """Writes as the Collector's file exporter does: each record after its length, in four bytes."""
    payloads = [record.SerializeToString() for record in records]
    with pa.output_stream(path) as out:
        out.write(b"".join(struct.pack(">I", len(payload)) + payload for payload in payloads))


def read_traces(path: Path) -> Iterator[Message]:
    with pa.input_stream(path) as stream:
        while length := stream.read(4):
            yield TracesData.FromString(stream.read(int.from_bytes(length, "big")))
