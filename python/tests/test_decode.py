"""Columns of payloads in, struct columns out."""

import gc
import json
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timezone

import duckdb
import polars as pl
import pyarrow as pa
import pytest
from conftest import BAD_ORDER, EDGE, SHOP

from zeroparser import DecodeError, Decoder, SchemaError

HEADER = b"\x00\x00\x00\x00\x07\x00"


@pytest.fixture(scope="module")
def decoder():
    return Decoder(SHOP, "Order")


def ids(decoded):
    return [row and row["id"] for row in pa.array(decoded).to_pylist()]


def test_values_are_those_of_googles_runtime(decoder, orders, payloads):
    array = pa.array(decoder.decode(payloads))
    array.validate(full=True)
    for row, order in zip(array.to_pylist(), orders, strict=True):
        assert row["id"] == order.id
        assert row["placed_at"] == order.placed_at.ToDatetime(timezone.utc)
        assert row["status"] == order.Status.Name(order.status)
        assert row["customer"]["id"] == order.customer.id
        assert [item["sku"] for item in row["items"]] == [item.sku for item in order.items]
        assert row["coupon"] == (order.coupon if order.HasField("coupon") else None)
        assert dict(row["labels"]) == dict(order.labels)


CONTAINERS = {
    "list": list,
    "generator": lambda values: (value for value in values),
    "memoryviews": lambda values: [None if value is None else memoryview(value) for value in values],
    "binary": lambda values: pa.array(values, pa.binary()),
    "large": lambda values: pa.array(values, pa.large_binary()),
    "view": lambda values: pa.array(values, pa.binary_view()),
    "dictionary": lambda values: pa.array(values, pa.binary()).dictionary_encode(),
    "sliced": lambda values: pa.array([b"\xff", *values, b"\xff"]).slice(1, len(values)),
    "chunked": lambda values: pa.chunked_array([values[:2], [], values[2:]], pa.binary()),
    "polars": lambda values: pl.Series(values, dtype=pl.Binary),
    "duckdb": lambda values: duckdb.from_arrow(pa.table({"value": pa.array(values, pa.binary())})),
}


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_each_kind_of_column(decoder, container):
    decoded = decoder.decode(container([b"\x08\x01", None, b"", BAD_ORDER, b"\x08\x05"]), on_error="skip")
    assert ids(decoded) == [1, None, 0, None, 5]
    assert [(reject.record, reject.field, reject.payload) for reject in decoded.rejects] == [(3, "coupon", BAD_ORDER)]
    empty = decoder.decode(container([]))
    assert len(empty) == 0
    assert pa.schema(pa.array(empty).type) == pa.schema(decoder)


def test_pyarrow_polars_and_duckdb_take_the_result(decoder):
    decoded = decoder.decode([b"\x08\x01", None, b"\x08\x03"])
    assert pl.Series(decoded).is_null().to_list() == [False, True, False]
    assert pa.table(decoded)["id"].to_pylist() == [1, None, 3]
    assert pl.DataFrame(decoded)["id"].to_list() == [1, None, 3]
    assert duckdb.sql("select id, items from decoded").fetchall() == [(1, []), (None, None), (3, [])]


def test_a_bad_payload_raises_with_its_place(decoder):
    with pytest.raises(DecodeError, match=r"^record 1, byte 4, field coupon: .*UTF-8") as caught:
        decoder.decode([b"", BAD_ORDER, b"\x80"])
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.record, error.at, error.field, error.payload) == (1, 4, "coupon", BAD_ORDER)
    assert "UTF-8" in error.error
    assert ids(decoder.decode([b"\x08\x02"])) == [2]


@pytest.mark.parametrize("message", ["edge.Open", "edge.Closed", "edge.Legacy"])
def test_the_edge_cases_are_accepted_and_rejected_as_by_googles_runtime(message):
    cases = [case for case in json.loads((EDGE / "cases.json").read_text()) if case["message"] == message]
    decoder = Decoder(EDGE / f"{message.removeprefix('edge.').lower()}.binpb", message)
    array = pa.array(decoder.decode([bytes.fromhex(case["hex"]) for case in cases], on_error="skip"))
    array.validate(full=True)
    assert array.is_valid().to_pylist() == [case["row"] is not None for case in cases]
    assert len(cases) > 1


def test_confluent_headers(decoder):
    guid = b"\x01" + bytes(16) + b"\x02\x02"
    column = [HEADER + b"\x08\x01", HEADER + BAD_ORDER, None, b"\x08\x01", HEADER, guid + b"\x08\x02"]
    with pytest.warns(UserWarning, match="different messages"):
        decoded = decoder.decode(column, confluent=True, on_error="skip")
    assert ids(decoded) == [1, None, None, None, 0, 2]
    assert [(reject.record, reject.at, reject.payload) for reject in decoded.rejects] == [
        (1, 10, column[1]),
        (3, 0, column[3]),
    ]


def test_a_forgotten_confluent_is_named(decoder):
    with pytest.raises(DecodeError, match="Schema Registry header, which confluent=True strips"):
        decoder.decode([HEADER + b"\x08\x01"])
    with pytest.warns(UserWarning, match="confluent=True"):
        assert "confluent=True" in decoder.decode([HEADER], on_error="skip").rejects[0].error
    assert "confluent" not in str(decoder.decode([BAD_ORDER], on_error="skip").rejects[0])


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_rows_of_a_column(decoder, container, orders, payloads):
    items = decoder.replace(rows="items", select="sku", keep="id", meta="_record", batch_rows=50)
    expected = [
        {"sku": item.sku, "id": order.id, "_record": record}
        for record, order in enumerate(orders, 1)
        for item in order.items
    ]
    assert pa.table(items.decode(container([None, *payloads]))).to_pylist() == expected
    assert pa.table(items.decode(container([]))).schema == pa.schema(items)


def test_a_bad_row_of_a_column_is_rejected_alone(decoder):
    items, good, bad = decoder.replace(rows="items", select="sku"), b"\x2a\x03\x0a\x01a", b"\x2a\x03\x0a\x01\xff"
    column = pa.chunked_array([[HEADER + good], [HEADER + good + bad + good, HEADER + good + b"\x80"]])
    with pytest.raises(DecodeError, match=r"^record 1, row 1, byte 2, field sku"):
        items.decode(column, confluent=True)
    decoded = items.decode(column, confluent=True, on_error="skip")
    assert list(decoded) == [{"sku": "a"}] * 3
    assert [(reject.record, reject.row, reject.at, reject.payload) for reject in decoded.rejects] == [
        (1, 1, 2, bad[2:]),
        (2, None, 11, HEADER + good + b"\x80"),
    ]


def test_a_schema_id_keeps_only_its_payloads(decoder):
    guid = "01234567-89ab-cdef-0123-456789abcdef"
    by_guid = b"\x01" + bytes.fromhex(guid.replace("-", "")) + b"\x00\x08\x03"
    column = [b"\x00\x00\x00\x00\x07\x00\x08\x01", b"\x00\x00\x00\x00\x08\x02\x02" + BAD_ORDER, None, by_guid]
    decoded = decoder.decode(column, schema_id=7)
    assert (ids(decoded), decoded.counts["filtered"]) == ([1, None, None, None], 2)
    assert ids(decoder.decode(column, schema_id=guid)) == [None, None, None, 3]
    with pytest.raises(ValueError, match="not a schema id"):
        decoder.decode(column, schema_id="seven")


def test_payloads_of_other_messages_are_null_and_counted(decoder):
    # `Customer` is the file's second message: a count of 1 and the index 1, both zigzag.
    column = [HEADER[:5] + b"\x02\x02\x0a\x01c", HEADER + b"\x08\x01"]
    decoded = decoder.decode(column, confluent=True)
    assert (ids(decoded), decoded.counts["other_messages"]) == ([None, 1], 1)
    moved = [HEADER + b"\x0a\x01c", HEADER[:5] + b"\x02\x02\x08\x02"]
    assert ids(decoder.decode(moved, message_indexes=[1])) == [None, 2]


def test_a_table_has_one_schema_with_or_without_null_payloads(decoder):
    tables = [pa.table(decoder.decode(column)) for column in ([b"\x08\x07"], [None])]
    assert pa.concat_tables(tables)["id"].to_pylist() == [7, None]


def test_what_only_a_capture_knows_is_refused(decoder):
    with pytest.raises(SchemaError, match="_schema_id"):
        decoder.replace(meta="_record,_schema_id").decode([HEADER], confluent=True)


@pytest.mark.filterwarnings("ignore:most of the input is unknown")
def test_counts_are_those_of_one_call(decoder):
    unknown, one_nanosecond = b"\xf8\x01\x01", b"\x12\x02\x10\x01"
    for _ in range(2):
        counts = decoder.decode([unknown, unknown, one_nanosecond]).counts
        assert counts == {"unknown_fields": 2, "unknown_bytes": 6, "truncated_nanos": 1}


def test_record_numbers_run_through_the_chunks(decoder):
    decoded = decoder.replace(meta=["_record"]).decode(pa.chunked_array([[b"", b""], [b""]]))
    assert pa.table(decoded)["_record"].to_pylist() == [0, 1, 2]


def test_views_point_into_the_input_and_keep_it_alive(decoder):
    text = "a coupon that is too long to be inlined"
    column = pa.array([b"\x3a" + bytes([len(text)]) + text.encode()])
    address = column.buffers()[2].address
    coupons = pa.array(decoder.replace(strings="view").decode(column)).field("coupon")
    del column
    gc.collect()
    assert address in [buffer.address for buffer in coupons.buffers()[2:]]
    assert coupons.to_pylist() == [text]


def test_exporting_copies_nothing(decoder, payloads):
    decoded = decoder.decode(payloads)
    first, second = pa.array(decoded).field("id"), pa.table(decoded)["id"].chunk(0)
    assert first.buffers()[1].address == second.buffers()[1].address


def test_threads_share_a_decoder(decoder, orders, payloads):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda start: ids(decoder.decode(payloads[start:])), range(40)))
    assert results == [[order.id for order in orders[start:]] for start in range(40)]


def test_the_gil_is_released(decoder, payloads):
    # With switching all but off, the other thread runs only if `decode` lets go of the interpreter.
    gate, ran = threading.Lock(), []
    gate.acquire()
    other = threading.Thread(target=lambda: ran.append(gate.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        gate.release()
        assert any(len(decoder.decode(payloads)) and ran for _ in range(10_000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (b"\x08\x01", "put one record in a list"),
        ([b"", "text"], "payload 1 is str"),
        (pa.array(["text"]), "binary column, not Utf8"),
        (pa.table({"key": [b""], "value": [b""]}), "one binary column"),
        (7, "not iterable"),
    ],
)
def test_what_is_not_a_column_of_payloads(decoder, column, message):
    with pytest.raises(TypeError, match=message):
        decoder.decode(column)


def test_wrong_calls(decoder):
    with pytest.raises(ValueError, match="on_error must be 'stop' or 'skip'"):
        decoder.decode([], on_error="ignore")


def test_a_capsule_is_taken_only_once(decoder):
    class Stale:
        capsules = pa.array([b""]).__arrow_c_array__()

        def __arrow_c_array__(self):
            return self.capsules

    assert len(decoder.decode(Stale())) == 1
    with pytest.raises(ValueError, match="already been consumed"):
        decoder.decode(Stale())
