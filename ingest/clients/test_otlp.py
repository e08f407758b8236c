"""OpenTelemetry's exporters, over gRPC and HTTP."""

import json
from typing import Any

import grpc
import pytest
from conftest import NAME, TABLE_HEADER, Server, basic
from opentelemetry.exporter.otlp.proto.grpc.log_exporter import OTLPLogExporter as GrpcLogs
from opentelemetry.exporter.otlp.proto.grpc.metric_exporter import OTLPMetricExporter as GrpcMetrics
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter as HttpLogs
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter as HttpMetrics
from opentelemetry.logs import SeverityNumber
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource

HEADERS = {**basic(), TABLE_HEADER: NAME}
SHOP = Resource({"service.name": "shop"})
either_transport = pytest.mark.parametrize("is_grpc", [True, False])


def exporter(server: Server, is_grpc: bool, kinds: tuple[Any, Any], path: str) -> Any:
    if is_grpc:
        return kinds[0](server.url, headers=HEADERS, compression=grpc.Compression.Gzip)
    return kinds[1](f"{server.url}/v1/{path}", headers=HEADERS, compression=Compression.Gzip)


@either_transport
def test_logs(server: Server, is_grpc: bool) -> None:
    server.start("--meta")
    provider = LoggerProvider(resource=SHOP)
    provider.add_log_record_processor(SimpleLogRecordProcessor(exporter(server, is_grpc, (GrpcLogs, HttpLogs), "logs")))
    provider.get_logger("test").emit(body="paid " * 100, severity_number=SeverityNumber.WARN, attributes={"tries": 2})
    provider.shutdown()
    server.stop()
    [row] = server.rows()
    assert (row["service_name"], row["body"], row["attributes"]) == ("shop", "paid " * 100, [("tries", "2")])


@either_transport
def test_metrics(server: Server, is_grpc: bool) -> None:
    server.start()
    reader = PeriodicExportingMetricReader(exporter(server, is_grpc, (GrpcMetrics, HttpMetrics), "metrics"))
    provider = MeterProvider([reader], resource=SHOP)
    provider.get_meter("test").create_counter("orders").add(3, {"region": "eu"})
    provider.get_meter("test").create_histogram("wait").record(0.5)
    provider.shutdown()
    server.stop()
    got = sorted((row["name"], row["service_name"], row["attributes"]) for row in server.rows())
    assert got == [("orders", "shop", [("region", "eu")]), ("wait", "shop", [])]


def test_traces_as_json_and_a_damaged_request(server: Server) -> None:
    server.start()
    span = {"traceId": "ab" * 16, "spanId": "01" * 8, "name": "pay", "startTimeUnixNano": "1500000999", "new": 1}
    request = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
    assert server.http("POST", "/v1/traces", request, content_type="application/json", **HEADERS) == (200, "{}")
    assert server.http("POST", "/v1/traces", b"\x0a\x05cut", content_type="application/x-protobuf", **HEADERS)[0] == 400
    server.stop()
    [row] = server.rows()
    assert (row["name"], row["trace_id"], row["time"].timestamp()) == ("pay", "ab" * 16, 1.5)
