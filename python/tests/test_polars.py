"""The Polars expressions, and columns of Polars' type Null."""

import polars as pl
import pyarrow as pa
import pytest
from conftest import BAD_ORDER, SHOP
from zeroparser.polars import from_protobuf, to_protobuf

from zeroparser import Decoder, Encoder, SchemaError


@pytest.fixture(scope="module")
def decoder():
    return Decoder(SHOP, "Order")


def test_a_lazy_query_decodes_and_encodes(decoder, order_class, orders, payloads):
    query = pl.LazyFrame({"value": [*payloads, None]}).with_columns(order=from_protobuf("value", decoder))
    assert query.collect_schema()["order"] == query.collect().schema["order"]
    ids = query.select(pl.col("order").struct.field("id")).collect()["id"]
    assert ids.to_list() == [*(order.id for order in orders), None]
    *encoded, last = query.select(to_protobuf(pl.col("order"), Encoder(SHOP, "Order"))).collect()["order"]
    assert ([order_class.FromString(payload) for payload in encoded], last) == (orders, None)


@pytest.mark.parametrize("columns", [{"select": "sku"}, {"target_schema": pa.schema({"sku": pa.string()})}])
def test_rows_become_a_list_for_each_payload(decoder, orders, payloads, columns):
    values = pl.concat([pl.Series([None, *payloads[:9]]), pl.Series([*payloads[9:], b""])], rechunk=False)
    lists = pl.DataFrame({"value": values}).select(from_protobuf("value", decoder.replace(rows="items", **columns)))
    assert lists["value"].to_list() == [None, *([{"sku": item.sku} for item in order.items] for order in orders), []]


def test_a_bad_payload_fails_the_query_or_warns(decoder):
    frame = pl.DataFrame({"value": [b"\x08\x01", BAD_ORDER]})
    with pytest.raises(Exception, match="field coupon"):
        frame.select(from_protobuf("value", decoder))
    with pytest.warns(UserWarning, match="skipped 1 .*field coupon"):
        decoded = frame.select(from_protobuf("value", decoder, on_error="skip"))
    assert decoded["value"].is_null().to_list() == [False, True]


def test_wrong_calls_fail_before_the_query_runs(decoder):
    with pytest.raises(SchemaError, match="meta"):
        from_protobuf("value", decoder.replace(meta="_record"))
    with pytest.raises(ValueError, match="on_error"):
        to_protobuf("order", Encoder(SHOP, "Order"), on_error="ignore")


@pytest.mark.parametrize("nulls", [pl.Series([None, None]), pl.DataFrame({"value": [None, None]}), pa.nulls(2)])
def test_a_null_typed_column_of_payloads(decoder, nulls):
    assert list(decoder.decode(nulls)) == list(decoder.decode(nulls, confluent=True)) == [None, None]
    assert len(decoder.replace(rows="items").decode(nulls)) == 0


def test_null_typed_columns_are_absent_fields():
    encoder = Encoder(SHOP, "Order")
    frame = pl.DataFrame({"id": [7], "coupon": [None], "customer": [{"id": None}], "items": [[]], "labels": [None]})
    assert list(encoder.encode(frame)) == [b"\x08\x07\x22\x00"]
    assert list(encoder.encode(pl.Series([None, None]))) == [None, None]
