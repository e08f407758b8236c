"""Schemas in each form, options, and pickling."""

import json
import pickle
import shutil
import subprocess
import sys
import typing

import pyarrow as pa
import pytest
from conftest import CAPTURES, EDGE, SCHEMAS, SHOP, convert, message_class

import zeroparser
from zeroparser import Decoder, Encoder, SchemaError


def test_every_form_of_schema_gives_the_same_columns(order_class):
    expected = pa.schema(Decoder(str(SHOP), "shop.Order"))
    assert expected.names == [field.name for field in order_class.DESCRIPTOR.fields]
    descriptor_set = SCHEMAS / "shop.binpb"
    for schema in [SHOP, [SHOP], descriptor_set, descriptor_set.read_bytes(), bytearray(descriptor_set.read_bytes())]:
        assert pa.schema(Decoder(schema, "Order")) == expected
    assert pa.schema(Decoder(order_class)) == expected


def test_proto_text():
    expected = pa.schema(Decoder(SHOP, "Order"))
    for text in SHOP.read_text(), "\ufeff" + SHOP.read_text().replace("\n", "\r\n"):
        assert pa.schema(pickle.loads(pickle.dumps(Decoder(text, "Order")))) == expected
    assert list(Encoder("message A{optional int32 n=1;}").encode(pa.table({"n": [5]}))) == [b"\x08\x05"]
    with pytest.raises(SchemaError, match=r"schema\.proto:2:"):
        Decoder('syntax = "proto3";\nmessage A { int32 = 1; }')


def test_proto_text_with_imports():
    cart = 'syntax = "proto3"; import "shop.proto"; message Cart { shop.Item item = 1; }'
    by_name = Decoder({"cart.proto": cart, "shop.proto": SHOP.read_text()}, "Cart")
    assert pa.schema(by_name) == pa.schema(Decoder(cart, "Cart", import_paths=SCHEMAS))
    assert pa.schema(by_name).field("item").type[0].name == "sku"


def test_a_class_brings_its_imports_and_extensions_from_other_files(tmp_path):
    (tmp_path / "base.proto").write_text('syntax = "proto2"; message Base { optional int32 a = 1; extensions 5 to 9; }')
    (tmp_path / "more.proto").write_text(
        'syntax = "proto2"; import "base.proto"; extend Base { optional int32 b = 5; }'
    )
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--include_imports", "-oall.binpb", "more.proto"]
    subprocess.run(protoc, cwd=tmp_path, check=True)
    decoder = Decoder(message_class(tmp_path / "all.binpb", "Base"))
    assert pa.array(decoder.decode([b"\x08\x01\x28\x02"])).to_pylist() == [{"a": 1, "b": 2}]


def test_import_paths(tmp_path):
    (tmp_path / "cart.proto").write_text('syntax = "proto3"; import "shop.proto"; message Cart { shop.Item item = 1; }')
    assert pa.schema(Decoder(tmp_path / "cart.proto", "Cart", import_paths=SCHEMAS)).names == ["item"]
    with pytest.raises(SchemaError, match=r"shop\.proto"):
        Decoder(tmp_path / "cart.proto", "Cart")


def test_a_class_and_a_pickle_keep_the_features_of_an_edition():
    cases = [case for case in json.loads((EDGE / "cases.json").read_text()) if case["message"] == "edge.Edition"]
    decoder = pickle.loads(pickle.dumps(Decoder(message_class(EDGE / "edition.binpb", "edge.Edition"))))
    decoded = decoder.decode([bytes.fromhex(case["hex"]) for case in cases], on_error="skip")
    assert pa.array(decoded).is_valid().to_pylist() == [case["row"] is not None for case in cases]
    assert len(cases) > 1


def test_a_pickle_needs_no_schema_file(tmp_path, orders, payloads):
    schema = shutil.copy(SHOP, tmp_path)
    pickled = pickle.dumps((Decoder(schema, "Order", select=["id"]), Encoder(schema, "Order", confluent_id=7)))
    (tmp_path / "shop.proto").unlink()
    decoder, encoder = pickle.loads(pickled)
    assert pa.array(decoder.decode(payloads)).to_pylist() == [{"id": order.id} for order in orders]
    assert list(encoder.encode(pa.table({"id": [1]}))) == [b"\x00\x00\x00\x00\x07\x00\x08\x01"]


def test_a_pickle_ignores_later_changes_to_a_list_of_fields():
    select = ["id"]
    decoder = Decoder(SHOP, "Order", select=select)
    select.append("status")
    assert pa.schema(pickle.loads(pickle.dumps(decoder))).names == ["id"]


OPTIONS = [
    {"rows": "items", "keep": "id,customer.id", "meta": "_file,_record,_offset"},
    {"select": "status,items.sku", "enums": "number"},
    {"flatten": True, "unsigned": "widen", "oneof_case": True},
    {"strings": "large", "defaults": "fill", "time_unit": "ns", "batch_rows": 7},
    {"strings": "view", "well_known": "raw", "unknown": "keep", "invalid_utf8": "replace"},
    {"enums": "name", "lossless": True},
    {"recursion": 1, "recursive_as": "json", "max_depth": 9, "max_columns": 99, "max_batch_memory": 10**8},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_options_mean_what_the_flags_do(options):
    flags = [f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}") for name, value in options.items()]
    table = pa.table(Decoder(SHOP, "Order", **options).read(CAPTURES / "orders.pb"))
    assert table.equals(convert(CAPTURES / "orders.pb", "-s", SHOP, "-m", "Order", *flags))


def test_every_typed_option_and_word_is_accepted():
    decoder = Decoder(SHOP, "Order")
    uses = {
        zeroparser.DecoderOptions: decoder.replace,
        zeroparser.CaptureOptions: lambda **options: decoder.read(b"", **options),
        zeroparser.EncoderOptions: lambda **options: Encoder(SHOP, "Order", **options),
    }
    for options, use in uses.items():
        for name, annotation in typing.get_type_hints(options).items():
            words = typing.get_args(annotation) if typing.get_origin(annotation) is typing.Literal else []
            for word in words:
                if word != "mcap":
                    use(**{name: word})
            with pytest.raises((TypeError, ValueError), match=f"^{name}: (?!no such option)"):
                use(**{name: object()})


def test_every_mapping_option_is_typed():
    assert set(zeroparser.DecoderOptions.__annotations__) == {*zeroparser._native.mapping_options(), "target_schema"}


def test_a_target_schema_sets_the_columns(orders, payloads):
    target = pa.schema({"total_cents": pa.int64(), "id": pa.int64()})
    decoder = Decoder(SHOP, "Order", target_schema=target)
    assert {"status", "items"} <= set(decoder.skipped_fields)
    table = pa.table(decoder.decode(payloads))
    assert table.schema == target
    assert table["id"].to_pylist() == [order.id for order in orders]


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ((SHOP, "Ordre"), {}, SchemaError, "did you mean shop.Order"),
        ((b"\xff", "Order"), {}, SchemaError, "descriptor"),
        ((7,), {}, TypeError, "schema must be"),
        ((SCHEMAS / "absent.proto",), {}, SchemaError, "absent.proto"),
        ((SHOP, "Order"), {"select": ["idd"]}, SchemaError, "idd"),
        ((SHOP, "Order"), {"enum": "name"}, TypeError, "enum: no such option"),
        ((SHOP, "Order"), {"enums": "names"}, ValueError, "enums: .* name, number, dictionary"),
        ((SHOP, "Order"), {"batch_rows": 0}, ValueError, "batch_rows: .* from 1 up"),
        ((SHOP, "Order"), {"recursion": -1}, ValueError, "recursion: "),
        ((SHOP, "Order"), {"max_columns": 2}, SchemaError, r"\(max_columns\); choose some with select$"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(arguments, options, error, message):
    with pytest.raises(error, match=message):
        Decoder(*arguments, **options)


def test_no_other_package_is_needed():
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["pyarrow", "polars", "duckdb", "google", "numpy", "pyspark"]))
import zeroparser
rows = zeroparser.Decoder({str(SHOP)!r}, "Order").decode([b"\\x08\\x01", None])
assert "placed_at" in repr(rows)
assert list(zeroparser.Encoder({str(SHOP)!r}, "Order").encode(rows)) == [b"\\x08\\x01", None]
"""
    subprocess.run([sys.executable, "-I", "-c", script], check=True)
