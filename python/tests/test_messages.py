"""Errors, warnings and rejects say what the command says, in Python's words."""

import json
import pickle
import re
import subprocess

import pyarrow as pa
import pytest
from conftest import BAD_ORDER, BINARY, CAPTURES, SHOP, convert

from zeroparser import DecodeError, Decoder, Encoder, Error

ORDERS = CAPTURES / "orders.pb"
CALLS = {
    "(max_depth)": lambda: Decoder(SHOP, "Order", max_depth=0).read(ORDERS).read_all(),
    'rows="id": ': lambda: Decoder(SHOP, "Order", rows="id"),
    'cast={"id": "hex"}: ': lambda: Decoder(SHOP, "Order", cast={"id": "hex"}),
    "and so needs rows": lambda: Decoder(SHOP, "Order", keep="id"),
    "select can't be used with target_schema": lambda: Decoder(SHOP, "Order", select="id", target_schema=pa.schema([])),
    "(max_record_bytes)": lambda: Decoder(SHOP, "Order").read(ORDERS, framing="varint", max_record_bytes=9).read_all(),
    '(unknown="error")': lambda: Decoder(SHOP, "Order", unknown="error").decode([b"\xf8\x01\x01"]),
    'hint: the input fits framing="varint"': lambda: Decoder(SHOP, "Order").read(ORDERS, framing="u32le").read_all(),
    'framing="u32be", confluent=True': lambda: list(
        Decoder(SHOP, "Order").read(CAPTURES / "orders.kafka", framing="u32be")
    ),
    "ignore_extra_columns=True": lambda: Encoder(SHOP, "Order").encode(pa.table({"idd": [1]})),
}


@pytest.mark.parametrize("words", CALLS)
def test_options_are_named_as_keyword_arguments(words):
    with pytest.raises(Error, match=re.escape(words)) as caught:
        CALLS[words]()
    assert not re.search("--[a-z]|with_", f"{caught.value} {getattr(caught.value, 'error', '')}")


def test_a_streams_consumer_gets_the_same_words():
    with pytest.raises(pa.ArrowInvalid, match=r"\(max_record_bytes\)"):
        pa.table(Decoder(SHOP, "Order").read(ORDERS, framing="varint", max_record_bytes=9))


def test_rejects_are_the_lines_of_the_commands_file(tmp_path):
    damaged = CAPTURES / "orders-damaged.pb"
    convert(damaged, "-s", SHOP, "-m", "Order", "--rejects", tmp_path / "rejects.jsonl")
    rejects = pickle.loads(pickle.dumps(Decoder(SHOP, "Order").read(damaged, on_error="skip").read_all().rejects))
    assert [reject.to_json() for reject in rejects] == (tmp_path / "rejects.jsonl").read_text().splitlines()
    assert len(rejects) == 2


def test_a_columns_rejects_leave_out_what_only_a_capture_has():
    with pytest.raises(DecodeError) as caught:
        Decoder(SHOP, "Order").decode([BAD_ORDER])
    line = {"record": 0, "at": 4, "field": "coupon", "error": caught.value.error, "payload": "CAE6Av/+"}
    assert json.loads(caught.value.to_json()) == line
    [bad] = Encoder(SHOP, "Order").encode(pa.table({"id": [1, -1]}), on_error="skip").rejects
    assert json.loads(bad.to_json()) == {"record": 1, "field": "id", "error": bad.error}


def test_a_wrong_message_is_warned_of_as_by_the_command(payloads):
    command = [BINARY, "convert", ORDERS, "-s", SHOP, "-m", "Card", "--framing=varint", "--to=csv", "--on-error=skip"]
    said = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    [expected] = re.findall("warning: (most of the input .*); -m shop.Order fits better", said)
    expected += '; message="shop.Order" fits better'
    decoder = Decoder(SHOP, "Card")
    with pytest.warns(UserWarning, match="wrong message"):
        assert expected in decoder.read(ORDERS, framing="varint", on_error="skip").read_all().warnings
    with pytest.warns(UserWarning, match="wrong message"):
        assert decoder.decode(payloads, on_error="skip").warnings == [expected]
    assert Decoder(SHOP, "Order").read(ORDERS).read_all().warnings == []


def test_a_doubt_about_the_target_is_warned_of():
    with pytest.warns(UserWarning, match="as microseconds, whatever time_unit says"):
        Decoder(SHOP, "Order", time_unit="ms", target_schema=pa.schema({"total_cents": pa.timestamp("us")}))
