"""Decoding and encoding as Polars expressions, for eager, lazy and streaming queries alike."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import polars as pl

from zeroparser import DecodeError, Decoder, EncodeError, Encoder
from zeroparser._codec import _headers, _skips
from zeroparser._frames import FrameDecoder
from zeroparser._options import OnError

__all__ = ["from_protobuf", "to_protobuf"]


def from_protobuf(
    column: str | pl.Expr,
    decoder: Decoder,
    *,
    confluent: bool = False,
    schema_id: int | str | None = None,
    message_indexes: Sequence[int] | None = None,
    on_error: OnError = "stop",
) -> pl.Expr:
    """The messages of a binary column as structs, or with `rows` as lists of structs.

    The options are those of `Decoder.decode`. With `on_error="skip"` a bad payload is null, and a warning says why.
    """
    decode_column = FrameDecoder(decoder, _headers(confluent, schema_id, message_indexes), on_error)

    def decode(payloads: pl.Series) -> pl.Series:
        decoded = decode_column(payloads)
        _warn(decoded.rejects, decoded.warnings)
        structs = pl.Series(payloads.name, decoded)
        return structs.struct[0].alias(payloads.name) if decode_column.gives_lists else structs

    return _expression(column).map_batches(decode, decode(pl.Series(dtype=pl.Binary)).dtype, is_elementwise=True)


def to_protobuf(column: str | pl.Expr, encoder: Encoder, *, on_error: OnError = "stop") -> pl.Expr:
    """The rows of a struct column as payloads. `on_error` is as for `from_protobuf`."""
    _skips(on_error)

    def encode(rows: pl.Series) -> pl.Series:
        encoded = encoder.encode(rows, on_error=on_error)
        _warn(encoded.rejects, [])
        return pl.Series(rows.name, encoded)

    return _expression(column).map_batches(encode, pl.Binary, is_elementwise=True)


def _expression(column: str | pl.Expr) -> pl.Expr:
    return pl.col(column) if isinstance(column, str) else column


def _warn(rejects: Sequence[DecodeError | EncodeError], others: list[str]) -> None:
    """An expression has no other way to tell what its values don't show."""
    skipped = [f"skipped {len(rejects)} of a batch as bad, the first at {rejects[0]}"] if rejects else []
    for warning in [*skipped, *others]:
        warnings.warn(warning, stacklevel=2)
