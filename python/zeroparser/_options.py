"""The keyword arguments, which are the command line's options with `_` for `-`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, Protocol, TypeAlias, TypedDict


class ArrowSchema(Protocol):
    def __arrow_c_schema__(self) -> object: ...


class ArrowArray(Protocol):
    def __arrow_c_array__(self) -> tuple[object, object]: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


Payloads: TypeAlias = ArrowArray | ArrowStream | Iterable[bytes | bytearray | memoryview | None]
OnError: TypeAlias = Literal["stop", "skip"]
TimeUnit: TypeAlias = Literal["s", "ms", "us", "ns"]
Cast: TypeAlias = Literal[
    "timestamp[s]", "timestamp[ms]", "timestamp[us]", "timestamp[ns]", "hex", "uuid", "json", "map"
]


class DecoderOptions(TypedDict, total=False):
    """The mapping and limits of a `Decoder`. A list may also be one string with commas."""

    preset: Literal["otlp-traces", "otlp-logs", "otlp-metrics"] | None
    rows: str | None
    select: Sequence[str] | None
    keep: Sequence[str] | None
    cast: Mapping[str, Cast] | None
    rename: Mapping[str, str] | None
    meta: Sequence[str] | None
    flatten: bool
    unsigned: Literal["keep", "widen"]
    strings: Literal["standard", "large", "view"]
    enums: Literal["name", "number", "dictionary"]
    defaults: Literal["null", "fill"]
    oneof_case: bool
    time_unit: TimeUnit
    well_known: Literal["convert", "raw"]
    recursion: int
    recursive_as: Literal["binary", "json"]
    unknown: Literal["count", "keep", "error"]
    invalid_utf8: Literal["error", "replace", "binary"]
    lossless: bool
    target_schema: ArrowSchema | None
    batch_rows: int
    max_depth: int
    max_columns: int
    max_batch_memory: int


class CaptureOptions(TypedDict, total=False):
    """How `Decoder.read` splits a capture into records."""

    framing: Literal["auto", "single", "varint", "u32be", "u32le", "grpc", "tfrecord", "mcap", "hex", "base64"]
    compression: Literal["auto", "none", "gzip", "zstd", "snappy", "zlib", "deflate", "lz4", "bzip2"]
    confluent: bool
    schema_id: int | str | None
    message_indexes: Sequence[int] | None
    topic: str | None
    max_record_bytes: int


class EncoderOptions(TypedDict, total=False):
    """How an `Encoder` reads columns."""

    match_by: Literal["name", "number"]
    ignore_extra_columns: bool
    time_unit: TimeUnit | None
    confluent_id: int | str | None
    max_depth: int
    max_batch_memory: int
