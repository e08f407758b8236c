"""Casts, new names and presets."""

import pickle
from datetime import datetime, timezone

import polars as pl
import pyarrow as pa
import pytest
from conftest import SPANS
from zeroparser.polars import from_protobuf

from zeroparser import Decoder, Encoder

EVENT = """syntax = "proto3";
message Tag { string key = 1; int32 value = 2; }
message Event { int64 at = 1; bytes id = 2; repeated Tag tags = 3; Tag best = 4; }"""
# 1,500 ms, the bytes ab cd, the tag a = 7, and that tag again.
RECORD = bytes.fromhex("08dc0b 1202abcd 1a050a01611007 22050a01611007")


def test_casts_and_names_survive_a_pickle():
    cast = {"at": "timestamp[ms]", "id": "hex", "tags": "map", "best": "json"}
    decoder = Decoder(EVENT, "Event", cast=cast, rename={"at": "a = b, c"})
    cast.clear()
    assert pickle.loads(pickle.dumps(decoder)).decode([RECORD])[0] == {
        "a = b, c": datetime(1970, 1, 1, 0, 0, 1, 500_000, timezone.utc),
        "id": "abcd",
        "tags": [("a", 7)],
        "best": '{"key":"a","value":7}',
    }


def test_cast_times_and_bytes_encode_back():
    decoder = Decoder(EVENT, "Event", cast={"at": "timestamp[ms]", "id": "hex"}, rename={"at": "time"})
    decoded = decoder.decode([RECORD])
    for rows in decoded, pa.table(decoded), pa.array(decoded):
        assert list(Encoder(EVENT, "Event").encode(rows)) == [RECORD]


def test_wrong_casts():
    with pytest.raises(TypeError, match="cast: expected a dict"):
        Decoder(EVENT, "Event", cast=["id=hex"])
    with pytest.raises(ValueError, match=r"cast: .* is not one of timestamp\[s\]"):
        Decoder(EVENT, "Event", cast={"id": "base64"})


def test_a_preset_needs_no_schema():
    decoder = pickle.loads(pickle.dumps(Decoder(preset="otlp-traces", select="service_name,name,span_id")))
    spans = [{"service_name": "shop", "name": name, "span_id": "00000000000000ab"} for name in ("pay", "ship")]
    assert list(decoder.read(SPANS, framing="single").read_all()) == list(decoder.decode([None, SPANS])) == spans
    lists = pl.DataFrame({"value": [SPANS, None]}).select(from_protobuf("value", decoder))
    assert lists["value"].to_list() == [spans, None]


def test_a_preset_brings_its_message():
    assert Decoder(preset="otlp-traces").replace(preset="otlp-logs").message.endswith(".LogsData")
    assert "time" in pa.schema(Decoder(preset="otlp-metrics")).names
    with pytest.raises(TypeError, match="its own schema"):
        Decoder(EVENT, preset="otlp-traces")
    with pytest.raises(TypeError, match="a schema, or a preset"):
        Decoder()
    with pytest.raises(ValueError, match=r"^preset: .* otlp-traces"):
        Decoder(preset="otlp")
