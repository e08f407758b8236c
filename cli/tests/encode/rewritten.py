"""Checks that a lossless Parquet file encodes to equal messages after another tool has rewritten it.

Usage: rewritten.py BINARY. It needs the packages protobuf, duckdb and polars. Google's runtime is
the judge of equality, on the corpus's valid edge cases and its captures.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb
import polars
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.protobuf.message import Message

CORPUS = Path(__file__).resolve().parents[3] / "corpus"
CAPTURES = [("shop", "shop.Order", "orders.jsonl"), ("fleet", "fleet.Feed", "fleet.jsonl"), ("trace", "trace.Batch", "traces.jsonl")]


def by_duckdb(source: Path, target: Path) -> None:
    duckdb.read_parquet(str(source)).write_parquet(str(target))


def by_polars(source: Path, target: Path) -> None:
    polars.read_parquet(source).write_parquet(target)


REWRITERS: dict[str, Callable[[Path, Path], None]] = {"DuckDB": by_duckdb, "Polars": by_polars}


def run(binary: str, *arguments: str | Path, given: bytes = b"") -> bytes:
    return subprocess.run([binary, *arguments, "--quiet"], input=given, stdout=subprocess.PIPE, check=True).stdout


def message_class(schema: Path, name: str) -> type[Message]:
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(schema.read_bytes()).file:
        pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


def framed(records: list[bytes]) -> bytes:
    return b"".join(len(record).to_bytes(4, "big") + record for record in records)


def unframed(capture: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(capture):
        start = at + 4
        at = start + int.from_bytes(capture[at:start], "big")
        yield capture[start:at]


def samples() -> Iterator[tuple[Path, str, list[tuple[bytes, bytes]]]]:
    """Each schema with its message's name, and records with what Google's runtime writes for them."""
    cases = [case for case in json.loads((CORPUS / "edge/cases.json").read_bytes()) if case["valid"]]
    for name in sorted({case["message"] for case in cases}):
        schema = CORPUS / "edge" / f"{name.removeprefix('edge.').lower()}.binpb"
        own = [case for case in cases if case["message"] == name]
        yield schema, name, [(bytes.fromhex(case["hex"]), bytes.fromhex(case["canonical"])) for case in own]
    for stem, name, lines in CAPTURES:
        schema = CORPUS / "schemas" / f"{stem}.binpb"
        record_type = message_class(schema, name)
        pool = record_type.DESCRIPTOR.file.pool
        texts = (CORPUS / "captures" / lines).read_text(encoding="utf-8").splitlines()
        messages = [json_format.Parse(text, record_type(), descriptor_pool=pool) for text in texts]
        yield schema, name, [(message.SerializeToString(),) * 2 for message in messages]


def canonical(record_type: type[Message], record: bytes) -> bytes:
    return record_type.FromString(record).SerializePartialToString(deterministic=True)


def main(binary: str, scratch: Path) -> int:
    ours, theirs, failures = scratch / "ours.parquet", scratch / "theirs.parquet", 0
    for schema, name, sample in samples():
        records, expected = [pair[0] for pair in sample], [pair[1] for pair in sample]
        record_type = message_class(schema, name)
        flags: list[str | Path] = ["-s", schema, "-m", name, "--framing", "u32be"]
        run(binary, "convert", "-", *flags, "--lossless", "-o", ours, given=framed(records))
        for tool, rewrite in REWRITERS.items():
            rewrite(ours, theirs)
            pairs = zip(expected, unframed(run(binary, "encode", theirs, *flags, "-o", "-")), strict=True)
            changed = [(a, b) for a, b in pairs if canonical(record_type, a) != canonical(record_type, b)]
            print(f"{name} through {tool}: {len(records) - len(changed)} of {len(records)} records are equal")
            for before, after in changed[:3]:
                print(f"  {before.hex():.200} became {after.hex():.200}")
            failures += len(changed)
    return 1 if failures else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(sys.argv[1], Path(folder)))
