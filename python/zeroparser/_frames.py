"""Decoding for Polars and Spark, where a new column has one value for each row of its frame."""

from __future__ import annotations

from zeroparser import _native
from zeroparser._codec import Decoder, _skips
from zeroparser._errors import SchemaError
from zeroparser._options import CaptureOptions, OnError, Payloads


class FrameDecoder:
    """Decodes the batches of one column. It can be pickled, and fails at once on options that a column can't have."""

    def __init__(self, decoder: Decoder, headers: CaptureOptions | None, on_error: OnError) -> None:
        if decoder.options.get("meta"):
            raise SchemaError("meta is only for captures, since the rows of a frame have no file or number")
        self._arguments = decoder, headers, on_error
        self._native = _native.Decoder(decoder._message, decoder._options, as_lists=True)
        self([])

    def __reduce__(self) -> tuple[type[FrameDecoder], tuple[object, ...]]:
        return FrameDecoder, self._arguments

    @property
    def gives_lists(self) -> bool:
        """Whether the result's only field is the list of each payload's rows."""
        return self._native.has_rows

    def __call__(self, payloads: Payloads) -> _native.Decoded:
        _, headers, on_error = self._arguments
        return self._native.decode(payloads, headers, _skips(on_error))
