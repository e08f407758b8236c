"""Arrow data that breaks Arrow's own rules, which pyarrow makes without looking."""

import struct

import pyarrow as pa
import pytest
from conftest import SHOP

from zeroparser import Decoder, EncodeError, Encoder

STRINGS = {pa.string(): pa.binary(), pa.large_string(): pa.large_binary(), pa.string_view(): pa.binary_view()}


def as_text(values, string_type=None):
    binary = pa.array(values, STRINGS[string_type or pa.string()])
    return pa.Array.from_buffers(string_type or pa.string(), len(values), binary.buffers())


def int32s(*numbers):
    return pa.py_buffer(bytearray(struct.pack(f"<{len(numbers)}i", *numbers)))


def spoil(buffer, position, number):
    """Changes a buffer after pyarrow has checked it."""
    struct.pack_into("<i", buffer, 4 * position, number)


@pytest.mark.parametrize("string_type", STRINGS, ids=str)
def test_a_string_that_is_not_utf8_is_a_bad_row(string_type):
    # The two halves of "é" are UTF-8 only together.
    coupons = as_text([b"\xff", b"a", b"\xc3", b"\xa9", None, b"long enough to lie outside its view \xff"], string_type)
    encoder = Encoder(SHOP, "Order")
    for rows in pa.table({"coupon": coupons}).slice(1), pa.StructArray.from_arrays([coupons], ["coupon"]).slice(1):
        with pytest.raises(EncodeError, match=r"^row 1, column coupon: .*not valid UTF-8"):
            encoder.encode(rows)
        encoded = encoder.encode(rows, on_error="skip")
        assert list(encoded) == [b"\x3a\x01a", None, None, b"", None]
        assert [reject.row for reject in encoded.rejects] == [1, 2, 4]
    assert [reject.row for reject in encoder.encode(rows[1:3], on_error="skip").rejects] == [0, 1]


def test_nested_strings_spoil_only_the_rows_that_hold_them():
    text, offsets = as_text([b"a", b"\xff", b"b"]), pa.array([0, 1, 3, 3], pa.int32())
    columns = {
        "items.sku": ("items", pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays([text], ["sku"]))),
        "labels": ("labels", pa.MapArray.from_arrays(offsets, text, pa.array(["x"] * 3))),
        "coupon": ("coupon", pa.DictionaryArray.from_arrays(pa.array([0, 1, 2]), text)),
        "status": ("status", as_text([b"PAID", b"\xff", b"PAID"])),
    }
    for field, (name, column) in columns.items():
        chunks = pa.Table.from_batches(pa.table({name: column}).to_batches(1))
        [reject] = Encoder(SHOP, "Order").encode(chunks, on_error="skip").rejects
        assert (reject.row, reject.field, reject.error) == (1, field, "a string is not valid UTF-8")


def test_strings_that_are_not_encoded_do_no_harm():
    text = as_text([b"\xff", b"a"])
    customers = pa.StructArray.from_arrays([text], ["id"], mask=pa.array([True, False]))
    rows = pa.table({"customer": customers, "note": text})
    assert list(Encoder(SHOP, "Order", ignore_extra_columns=True).encode(rows)) == [b"", b"\x22\x03\x0a\x01a"]


def broken_binary(position, number):
    offsets = int32s(0, 2, 4)
    array = pa.Array.from_buffers(pa.binary(), 2, [None, offsets, pa.py_buffer(b"\x08\x01\x08\x02")])
    spoil(offsets, position, number)
    return array


def broken_view(buffer, offset):
    views = int32s(20, 0, buffer, offset)
    return pa.Array.from_buffers(pa.binary_view(), 1, [None, views, pa.py_buffer(bytes(20))])


def broken_list():
    offsets = int32s(0, 1)
    array = pa.Array.from_buffers(pa.list_(pa.binary()), 1, [None, offsets], children=[pa.array([b""])])
    spoil(offsets, 1, 1 << 20)
    return array


BROKEN = {
    "an offset past the end": lambda: broken_binary(1, 1 << 30),
    "a negative offset": lambda: broken_binary(1, -1),
    "a negative last offset": lambda: broken_binary(2, -4),
    "a view of no buffer": lambda: broken_view(7, 0),
    "a view past its buffer": lambda: broken_view(0, 1 << 30),
    "a key past the dictionary": lambda: pa.DictionaryArray.from_arrays([1 << 30], pa.array([b""]), safe=False),
    "a negative key": lambda: pa.DictionaryArray.from_arrays([-1], pa.array([b""]), safe=False),
    "a list past its items": broken_list,
    "a wrong null count": lambda: pa.Array.from_buffers(pa.int32(), 2, [int32s(0), int32s(0, 0)], null_count=1),
}


@pytest.mark.parametrize("broken", BROKEN.values(), ids=BROKEN)
@pytest.mark.parametrize("as_stream", [False, True])
def test_broken_buffers_are_refused(broken, as_stream):
    class Exported:
        """Hands the array over without pyarrow's own checks."""

        def __init__(self):
            name = "__arrow_c_stream__" if as_stream else "__arrow_c_array__"
            setattr(self, name, getattr(pa.chunked_array([broken()]) if as_stream else broken(), name))

    for use in Decoder(SHOP, "Order").decode, Encoder(SHOP, "Order").encode:
        with pytest.raises(ValueError, match="the Arrow data is not valid"):
            use(Exported())


def test_nulls_in_a_field_that_is_declared_without_them_are_nulls():
    rows = pa.table([pa.array([7, None])], pa.schema([pa.field("id", pa.int64(), nullable=False)]))
    assert list(Encoder(SHOP, "Order").encode(rows)) == [b"\x08\x07", b""]


def test_a_type_that_is_too_deep_is_refused():
    deep = pa.binary()
    for _ in range(1100):
        deep = pa.list_(deep)
    with pytest.raises(ValueError, match="nests deeper"):
        Decoder(SHOP, "Order", target_schema=pa.struct({"items": deep}))


def test_a_producers_error_is_passed_on():
    def batches():
        yield pa.record_batch({"id": [1]})
        raise OSError("the disk is gone")

    with pytest.raises(ValueError, match="the disk is gone"):
        Encoder(SHOP, "Order").encode(pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64()}), batches()))
