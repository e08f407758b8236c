"""The corpus, Google's runtime as the reference, and the command line."""

import functools
import io
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyspark
import pytest
from google.protobuf import descriptor_pb2, message_factory, proto
from pyspark.sql import SparkSession

ROOT = Path(__file__).resolve().parents[2]
SCHEMAS, CAPTURES, EDGE = (ROOT / "corpus" / name for name in ("schemas", "captures", "edge"))
SHOP = SCHEMAS / "shop.proto"
BINARY = os.environ.get("ZEROPARSER", ROOT / "target" / "release" / "zeroparser")

# Field 7, `coupon`, holding two bytes that are not UTF-8.
BAD_ORDER = b"\x08\x01\x3a\x02\xff\xfe"


def _field(number: int, *parts: bytes) -> bytes:
    return bytes([number << 3 | 2, sum(map(len, parts))]) + b"".join(parts)


# An OTLP request from the service "shop", with the spans "pay" and "ship".
SPANS = _field(
    1,
    _field(1, _field(1, _field(1, b"service.name"), _field(2, _field(1, b"shop")))),
    _field(2, *(_field(2, _field(2, bytes(7) + b"\xab"), _field(5, name)) for name in (b"pay", b"ship"))),
)


@functools.cache
def message_class(descriptor_set: Path, name: str) -> type:
    files = descriptor_pb2.FileDescriptorSet.FromString(descriptor_set.read_bytes()).file
    return message_factory.GetMessages(files)[name]


def convert(*arguments: object) -> pa.Table:
    """The table that the command line makes."""
    command = [BINARY, "convert", *map(str, arguments), "--quiet", "--to", "arrows", "-o", "-"]
    return pa.ipc.open_stream(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout).read_all()


@pytest.fixture(scope="session")
def order_class() -> type:
    return message_class(SCHEMAS / "shop.binpb", "shop.Order")


@pytest.fixture(scope="session")
def orders(order_class: type) -> list:
    capture = io.BytesIO((CAPTURES / "orders.pb").read_bytes())
    return list(iter(lambda: proto.parse_length_prefixed(order_class, capture), None))


@pytest.fixture(scope="session")
def payloads(orders: list) -> list[bytes]:
    """The records of `orders.pb`, with map entries in the same order."""
    return [order.SerializeToString(deterministic=True) for order in orders]


@pytest.fixture(scope="session")
def spark(tmp_path_factory: pytest.TempPathFactory) -> Iterator[SparkSession]:
    """Two executor processes, with every port on loopback."""
    scratch = tmp_path_factory.mktemp("spark")
    os.environ.update(
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_HOSTNAME="127.0.0.1",
        SPARK_HOME=pyspark.__path__[0],
        PYSPARK_PYTHON=sys.executable,
    )
    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.task.maxFailures": "1",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        # The tests are too short for the optimizing compiler to pay.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    }
    with SparkSession.builder.config(map=settings).getOrCreate() as session:
        yield session
