"""Real Spark with two executor processes. The rows must equal the command line's."""

import gzip
import json
import os
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import BAD_ORDER, CAPTURES, EDGE, SCHEMAS, SHOP, SPANS, convert
from mcap.writer import Writer
from pyspark.errors import PythonException
from pyspark.sql import functions as sql
from zeroparser.spark import from_protobuf, read_captures, to_protobuf

from zeroparser import Decoder, Encoder, SchemaError


@pytest.fixture(scope="module")
def decoder():
    return Decoder(SHOP, "Order")


@pytest.fixture(scope="module")
def expected():
    return convert(CAPTURES / "orders.pb", "-s", SHOP, "-m", "Order", "--unsigned", "widen").to_pylist()


def frame_of(spark, payloads):
    return spark.createDataFrame(enumerate(payloads), "position long, value binary").repartition(2)


def to_arrow(frame):
    """`toArrow`, which Spark 3.5 lacks."""
    return pa.Table.from_batches(frame._collect_as_arrow())


def column(frame, name):
    return to_arrow(frame).sort_by("position")[name].to_pylist()


def test_batch_rows_come_from_two_executors(spark, decoder, payloads, expected):
    assert spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size() == 3, "the driver and two executors"
    frame = from_protobuf(frame_of(spark, [*payloads, None]), "value", decoder)
    assert frame.columns == ["position", "value", "decoded"]
    assert frame.schema["decoded"].dataType["id"].dataType.simpleString() == "decimal(20,0)"
    assert column(frame, "decoded") == [*expected, None]


def test_columns_of_any_name_pass_through_and_are_replaced_in_place(spark, decoder):
    frame = spark.sql("select 1 `a.b`, 0 Decoded, X'0807' Value, 2 twice, 3 twice, 4 `tick``ed`")
    frame = from_protobuf(frame, "value", decoder.replace(select=["id"]), error_column="error")
    assert frame.columns == ["a.b", "decoded", "Value", "twice", "twice", "tick`ed", "error"]
    assert tuple(frame.first()) == (1, (7,), b"\x08\x07", 2, 3, 4, None)


def test_rows_become_an_array_for_each_payload(spark, decoder, payloads, expected):
    bad_row = b"\x2a\x03\x0a\x01\xff"
    frame = frame_of(spark, [*payloads, None, b"\x80", bad_row])
    frame = from_protobuf(frame, "value", decoder.replace(rows="items"), error_column="error")
    assert column(frame, "decoded") == [*(order["items"] for order in expected), None, None, []]
    assert column(frame, "error")[-1].startswith("row 0, byte 2, field sku: ")


def test_a_preset(spark):
    frame = from_protobuf(frame_of(spark, [SPANS]), "value", Decoder(preset="otlp-traces"))
    spans = frame.selectExpr("inline(decoded)").select("service_name", "name").collect()
    assert list(map(tuple, spans)) == [("shop", "pay"), ("shop", "ship")]


def test_a_column_of_untyped_nulls(spark, decoder):
    frame = spark.sql("select null as value")
    assert from_protobuf(frame, "value", decoder).first().decoded is None
    assert to_protobuf(frame, "value", Encoder(SHOP, "Order")).first().value is None


def test_streaming(spark, decoder, payloads, expected, tmp_path):
    (tmp_path / "topic").mkdir()
    records = pa.table({"position": range(len(payloads) + 1), "value": [*payloads, BAD_ORDER]})
    pq.write_table(records[:90], tmp_path / "topic" / "first.parquet")
    pq.write_table(records[90:], tmp_path / "topic" / "second.parquet")
    source = spark.readStream.schema("position long, value binary").option("maxFilesPerTrigger", 1)
    frame = from_protobuf(source.parquet(str(tmp_path / "topic")), "value", decoder, error_column="error")
    sink = frame.writeStream.option("checkpointLocation", str(tmp_path / "checkpoint")).trigger(availableNow=True)
    query = sink.start(str(tmp_path / "table"), format="parquet")
    query.awaitTermination()
    assert sum(progress["numInputRows"] > 0 for progress in query.recentProgress) == 2
    table = to_arrow(spark.read.parquet(str(tmp_path / "table"))).sort_by("position")
    assert table["decoded"].to_pylist() == [*expected, None]
    assert table["error"].is_valid().to_pylist() == [False] * len(payloads) + [True]


def test_a_watermark_outlasts_decoding(spark, decoder, tmp_path):
    times = pa.array([0, 3_600_000_000], pa.timestamp("us", "UTC"))
    (tmp_path / "topic").mkdir()
    pq.write_table(pa.table({"at": times, "value": [b"\x08\x07"] * 2}), tmp_path / "topic" / "only.parquet")
    source = spark.readStream.schema("at timestamp, value binary").parquet(str(tmp_path / "topic"))
    frame = from_protobuf(source.withWatermark("at", "1 minute"), "value", decoder)
    sums = frame.groupBy(sql.window("at", "1 minute")).agg(sql.sum("decoded.id").alias("ids"))
    sink = sums.writeStream.option("checkpointLocation", str(tmp_path / "checkpoint")).trigger(availableNow=True)
    sink.start(str(tmp_path / "table"), format="parquet").awaitTermination()
    # Only the first window has closed.
    assert [row.ids for row in spark.read.parquet(str(tmp_path / "table")).collect()] == [7]


def test_a_bad_record_fails_the_job_or_fills_the_error_column(spark, decoder):
    header = b"\x00\x00\x00\x00\x07\x00"
    frame = frame_of(spark, [header + b"\x08\x01", header + BAD_ORDER, None])
    with pytest.raises(PythonException, match="field coupon"):
        from_protobuf(frame, "value", decoder, confluent=True).collect()
    decoded = from_protobuf(frame, "value", decoder, output_column="value", error_column="error", confluent=True)
    assert decoded.columns == ["position", "value", "error"]
    good, bad, null = sorted(decoded.collect())
    assert (good.value.id, good.error, bad.value, null.value, null.error) == (1, None, None, None, None)
    assert bad.error.startswith("byte 10, field coupon: ")


def test_one_schema_id_is_kept_and_the_executor_logs_what_was_left_out(spark, decoder):
    unknown_field = b"\xf8\x01\x01"
    payloads = [b"\x00\x00\x00\x00\x07\x00\x08\x01" + unknown_field, b"\x00\x00\x00\x00\x08\x00" + BAD_ORDER]
    frame = from_protobuf(frame_of(spark, payloads).coalesce(1), "value", decoder, schema_id=7)
    assert [order and order["id"] for order in column(frame, "decoded")] == [1, None]
    line, deadline = "zeroparser: 'decoded': filtered=1, unknown_bytes=3, unknown_fields=1", time.monotonic() + 30
    executors = Path(os.environ["SPARK_HOME"], "work", spark.sparkContext.applicationId)
    while not any(line in log.read_text() for log in executors.rglob("stderr")):
        assert time.monotonic() < deadline, "no executor logged the counts"
        time.sleep(0.1)


def test_spark_takes_every_type_whatever_the_decoders_options(spark):
    cases = [case for case in json.loads((EDGE / "cases.json").read_text()) if case["message"] == "edge.Open"]
    payloads = [bytes.fromhex(case["hex"]) for case in cases]
    decoder = Decoder(EDGE / "open.binpb", "edge.Open", strings="view", enums="dictionary", time_unit="ns")
    rows = from_protobuf(frame_of(spark, payloads), "value", decoder, error_column="error")
    encoded = column(to_protobuf(rows, "decoded", Encoder(EDGE / "open.binpb", "edge.Open")), "value")
    direct = Decoder(EDGE / "open.binpb", "edge.Open").decode(payloads, on_error="skip")
    assert [payload is not None for payload in encoded] == [case["row"] is not None for case in cases]
    assert encoded == list(Encoder(EDGE / "open.binpb", "edge.Open").encode(direct))


def test_to_protobuf(spark, decoder, order_class, orders, payloads):
    rows = from_protobuf(frame_of(spark, payloads), "value", decoder).drop("value")
    encoded = column(to_protobuf(rows, "decoded", Encoder(SHOP, "Order")), "value")
    assert [order_class.FromString(payload) for payload in encoded] == orders
    numbers = spark.range(-1, 2).select(sql.col("id").alias("position"), sql.struct("id").alias("order"))
    bad, zero, one = sorted(to_protobuf(numbers, "order", Encoder(SHOP, "Order"), error_column="error").collect())
    assert (bad.value, zero.value, one.value, one.error) == (None, b"", b"\x08\x01", None)
    assert bad.error.startswith("field id: -1")


def test_a_folder_of_captures(spark, decoder, expected, tmp_path):
    capture = (CAPTURES / "orders.pb").read_bytes()
    (tmp_path / "a.pb").write_bytes(capture)
    (tmp_path / "day=1" / "late").mkdir(parents=True)
    (tmp_path / "day=1" / "late" / "b.pb.gz").write_bytes(gzip.compress(capture))
    frame = read_captures(spark, tmp_path, decoder)
    assert frame.rdd.getNumPartitions() == 2
    assert to_arrow(frame).to_pylist() == expected * 2

    (tmp_path / "c.pb").write_bytes((CAPTURES / "orders-damaged.pb").read_bytes())
    rows = read_captures(spark, str(tmp_path), decoder.replace(meta=["_file"]), error_column="error").collect()
    assert sum(row.id is not None and row["_file"].endswith("c.pb") for row in rows) == 18
    causes = [row.error.split("/")[-1] for row in rows if row.id is None]
    assert [cause[:14] for cause in causes] == ["c.pb: record 3", "c.pb: record 7"]


def test_log_times_are_in_microseconds(spark, decoder, tmp_path):
    with open(tmp_path / "shop.mcap", "wb") as file:
        writer = Writer(file)
        writer.start()
        schema = writer.register_schema("shop.Order", "protobuf", (SCHEMAS / "shop.binpb").read_bytes())
        writer.add_message(writer.register_channel("/orders", "protobuf", schema), 5_000_007_999, b"\x08\x01", 0)
        writer.finish()
    frame = read_captures(spark, file.name, decoder.replace(meta=["_log_time"]))
    assert frame.select(sql.unix_micros("_log_time")).first()[0] == 5_000_007


def test_wrong_calls_fail_on_the_driver(spark, decoder, tmp_path):
    frame = spark.range(1).select("id", sql.lit(b"").alias("value"), sql.struct(sql.lit(1).alias("idd")).alias("order"))
    with pytest.raises(ValueError, match="it has id, value, order"):
        from_protobuf(frame, "payload", decoder)
    with pytest.raises(TypeError, match="bigint, not binary"):
        from_protobuf(frame, "id", decoder)
    with pytest.raises(SchemaError, match="idd"):
        to_protobuf(frame, "order", Encoder(SHOP, "Order"))
    with pytest.raises(ValueError, match="already a column"):
        read_captures(spark, str(tmp_path), decoder, error_column="id")
    with pytest.raises(TypeError, match="by its name"):
        from_protobuf(frame, sql.col("value"), decoder)
    with pytest.raises(SchemaError, match="meta"):
        from_protobuf(frame, "value", decoder.replace(meta=["_record"]))
    with pytest.raises(SchemaError, match=r"'placed_at' holds timestamp\[ms"):
        from_protobuf(frame, "value", decoder.replace(target_schema=pa.schema({"placed_at": pa.timestamp("ms")})))
    with pytest.raises(ValueError, match="nope"):
        read_captures(spark, tmp_path, decoder, framing="nope")
    with pytest.raises(TypeError, match="on_error"):
        read_captures(spark, tmp_path, decoder, on_error="skip")
    (tmp_path / "_hidden.pb").write_bytes(b"\x02\x08\x07")
    with pytest.raises(FileNotFoundError, match="no files"):
        read_captures(spark, tmp_path / "_hidden.pb", decoder)
