"""Protobuf to Apache Arrow and back, with a schema known only at run time.

Arrow data goes in and out through the PyCapsule interface, so pyarrow, Polars and DuckDB
take the results directly and none of them is required.
"""

from zeroparser._codec import Decoder, Encoder
from zeroparser._errors import DecodeError, EncodeError, Error, SchemaError
from zeroparser._native import Decoded, Encoded, Reader, __version__
from zeroparser._options import CaptureOptions, DecoderOptions, EncoderOptions

__all__ = [
    "CaptureOptions",
    "DecodeError",
    "Decoded",
    "Decoder",
    "DecoderOptions",
    "EncodeError",
    "Encoded",
    "Encoder",
    "EncoderOptions",
    "Error",
    "Reader",
    "SchemaError",
    "__version__",
]
