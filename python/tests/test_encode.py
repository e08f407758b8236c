"""Tables and struct columns back to payloads, checked with Google's runtime."""

import duckdb
import polars as pl
import pyarrow as pa
import pytest
from conftest import SHOP

from zeroparser import Decoder, EncodeError, Encoder, SchemaError

TOOLS = {
    "itself": lambda decoded: decoded,
    "array": pa.array,
    "table": lambda decoded: pa.Table.from_batches(pa.table(decoded).to_batches(70)),
    "polars": pl.DataFrame,
    "polars series": pl.Series,
    "duckdb": lambda decoded: duckdb.sql("select * from decoded"),
}


@pytest.mark.parametrize("tool", TOOLS.values(), ids=TOOLS)
def test_round_trip(tool, order_class, orders, payloads):
    encoded = Encoder(SHOP, "Order").encode(tool(Decoder(SHOP, "Order").decode(payloads)))
    assert [order_class.FromString(payload) for payload in encoded] == orders
    assert pa.array(encoded).to_pylist() == pl.Series(encoded).to_list() == list(encoded)


def test_a_null_struct_is_a_null_payload():
    rows = pa.array([{"id": 9}, {"id": 1}, None, {"id": 0}]).slice(1)
    assert list(Encoder(SHOP, "Order").encode(rows)) == [b"\x08\x01", None, b""]


def test_bad_rows_are_numbered_through_the_chunks():
    rows, encoder = pa.table({"id": pa.chunked_array([[1], [2, -3]])}), Encoder(SHOP, "Order")
    with pytest.raises(EncodeError, match=r"^row 2, column id: -3") as caught:
        encoder.encode(rows)
    assert (caught.value.row, caught.value.field) == (2, "id")
    encoded = encoder.encode(rows, on_error="skip")
    assert list(encoded) == [b"\x08\x01", b"\x08\x02", None]
    assert [reject.row for reject in encoded.rejects] == [2]


def test_an_unmatched_column_is_refused_unless_asked():
    rows = pa.table({"id": [1], "totl_cents": [2]})
    with pytest.raises(SchemaError, match="totl_cents"):
        Encoder(SHOP, "Order").encode(rows)
    assert list(Encoder(SHOP, "Order", ignore_extra_columns=True).encode(rows)) == [b"\x08\x01"]


def test_a_confluent_header_holds_the_messages_index():
    # `Address` is the file's third message: a count of 1 and the index 2, both zigzag.
    encoded = Encoder(SHOP, "Address", confluent_id=258).encode(pa.array([{"city": "a"}, None]))
    assert list(encoded) == [b"\x00\x00\x00\x01\x02\x02\x04\x0a\x01a", None]


@pytest.mark.parametrize("rows", [[{"id": 1}], pa.array([1])])
def test_what_is_not_a_table(rows):
    with pytest.raises(TypeError, match="Arrow table or struct column"):
        Encoder(SHOP, "Order").encode(rows)
