"""Looking at results: the preview, indexing and pandas."""

import pandas as pd
import pyarrow as pa
import pytest
from conftest import CAPTURES, SHOP

from zeroparser import Decoder, Encoder

SCHEMA = """syntax = "proto3";
message Inner { optional int64 n = 1; }
message Outer { optional int64 n = 1; optional uint64 u = 2; repeated Inner inner = 3; string text = 4; }"""
# 2**53 + 1, which no float holds, and 2**64 - 1.
ODD, LARGEST = b"\x81\x80\x80\x80\x80\x80\x80\x10", b"\xff" * 9 + b"\x01"
FULL = b"\x08" + ODD + b"\x10" + LARGEST + b"\x1a\x09\x08" + ODD + b"\x1a\x00"


@pytest.fixture(scope="module")
def chunked():
    return Decoder(SHOP, "Order", batch_rows=7).read(CAPTURES / "orders.pb").read_all()


def test_rows_ranges_and_columns(chunked, orders):
    ids = [order.id for order in orders]
    assert [chunked[position]["id"] for position in (0, 7, 199, -1, -200)] == [ids[n] for n in (0, 7, 199, -1, -200)]
    for part in slice(5, 23), slice(-3, None), slice(7, 14), slice(9, 2), slice(None, 999):
        assert [row["id"] for row in chunked[part]] == ids[part]
    assert chunked["id"].to_pylist() == ids
    for key, error in (200, IndexError), (-201, IndexError), ("idd", KeyError), (1.5, TypeError):
        with pytest.raises(error):
            chunked[key]


def test_a_null_payload_is_none():
    decoded = Decoder(SHOP, "Order", select="id").decode([None, b"\x08\x01"])
    assert (decoded[0], list(decoded)) == (None, [None, {"id": 1}])
    encoded = Encoder(SHOP, "Order").encode(decoded)
    assert (encoded[0], encoded[-1], encoded.to_pandas()[1]) == (None, b"\x08\x01", b"\x08\x01")
    with pytest.raises(IndexError):
        encoded[2]


def test_head_reads_no_further_than_it_must(orders):
    reader = Decoder(SHOP, "Order", batch_rows=2).read(CAPTURES / "orders-damaged.pb")
    assert len(reader.head(1)) == 1
    reader = Decoder(SHOP, "Order", batch_rows=7).read(CAPTURES / "orders.pb")
    assert reader.head()["id"].to_pylist() == [order.id for order in orders[:10]]
    assert reader.to_pandas()["id"].tolist() == [order.id for order in orders]


def test_the_preview_fits_the_terminal(chunked, orders, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    size, names, first, *_, more = lines = repr(chunked).splitlines()
    assert size == "<zeroparser.Decoded: 200 rows, 0 rejects>"
    assert names.split()[:2] == ["id", "placed_at"]
    assert first.split()[0] == str(orders[0].id)
    assert first.split()[1].startswith(orders[0].placed_at.ToJsonString()[:19])
    assert more.startswith("… 190 more rows and ")
    assert (len(lines), max(map(len, lines)) <= 60) == (13, True)


def test_the_preview_keeps_text_as_text():
    decoded = Decoder(SCHEMA, "Outer", select="text").decode([b"\x22\x05\x1b[2J\n", None, b"\x22\x7f" + b"a" * 127])
    assert repr(decoded).splitlines()[1:] == ["text", "\\x1b[2J\\n", "None", "a" * 31 + "…"]


@pytest.mark.parametrize("strings", ["standard", "large", "view"])
def test_pandas_keeps_integers_exact_beside_nulls(strings):
    frame = Decoder(SCHEMA, "Outer", strings=strings).decode([FULL, b"\x22\x01a", None]).to_pandas()
    assert frame["n"].tolist() == [2**53 + 1, pd.NA, pd.NA]
    assert frame["u"][0] == 2**64 - 1
    assert frame["inner"][0] == [{"n": 2**53 + 1}, {"n": None}]
    assert frame[frame["text"] == "a"].index.tolist() == [1]
    assert "9007199254740993" in repr(frame)
    assert list(Encoder(SCHEMA, "Outer").encode(frame)) == [FULL, b"\x22\x01a", b""]


def test_pandas_takes_nested_views(payloads):
    plain, views = (Decoder(SHOP, "Order", strings=strings).decode(payloads) for strings in ("standard", "view"))
    assert views.to_pandas().sort_values("id")[:5].to_dict() == plain.to_pandas()[:5].to_dict()


def test_a_pandas_index_is_not_taken_for_a_field():
    frame, encoder = pd.DataFrame({"id": [7, 8, 9], "coupon": ["a", "b", "c"]}), Encoder(SHOP, "Order")
    expected = [b"\x08\x09\x3a\x01c", b"\x08\x07\x3a\x01a", b"\x08\x08\x3a\x01b"]
    shuffled = frame.loc[[2, 0, 1]]
    for rows in shuffled, shuffled.rename_axis("position"), pa.Table.from_pandas(shuffled):
        assert list(encoder.encode(rows)) == expected
    payloads = pd.DataFrame({"value": expected}, index=[5, 3, 9])
    assert Decoder(SHOP, "Order").decode(payloads)["id"].to_pylist() == [9, 7, 8]
    assert Decoder(SHOP, "Order").decode(payloads["value"])["id"].to_pylist() == [9, 7, 8]


def test_a_field_that_was_made_the_index_is_still_encoded():
    frame, expected = pd.DataFrame({"id": [7, 8], "coupon": ["a", "b"]}), [b"\x08\x07\x3a\x01a", b"\x08\x08\x3a\x01b"]
    ranged = frame[["coupon"]].set_axis(pd.RangeIndex(7, 9, name="id"))
    for rows in frame.set_index("id"), frame.set_index("id", drop=False), ranged:
        assert list(Encoder(SHOP, "Order").encode(rows)) == expected
