"""Writes one large table in several ways, and beside it the values that the generator chose.

Usage: write.py BINARY FOLDER. Google's runtime encodes the records.
"""

import importlib
import math
import random
import subprocess
import sys
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from google.protobuf import proto

HERE = Path(__file__).resolve().parent
ROWS = 200_000
#: Only rows from here on have NaN or `late`, so that row groups differ.
LATE = ROWS - 2_000
YEAR_1 = -62_135_596_800_000_000
COLOURS = ["RED", "GREEN", "BLUE", "7"]
INSTANT = pa.timestamp("us", "UTC")
SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "small": pa.int32(),
        "large": pa.int64(),
        "code": pa.uint32(),
        "hash": pa.uint64(),
        "share": pa.float32(),
        "ratio": pa.float64(),
        "flag": pa.bool_(),
        "name": pa.string(),
        "host": pa.string(),
        "note": pa.string(),
        "blob": pa.binary(),
        "colour": pa.string(),
        "at": INSTANT,
        "born": INSTANT,
        "took": pa.int64(),
        "numbers": pa.list_(pa.int64()),
        "labels": pa.list_(pa.struct({"key": pa.string(), "value": pa.int32()})),
        "items": pa.list_(pa.struct({"sku": pa.string(), "sizes": pa.list_(pa.int32())})),
        "late": pa.struct({"colour": pa.string(), "count": pa.int32()}),
        "never": pa.string(),
    }
)
NO_DURATION = ",".join(name for name in SCHEMA.names if name != "took")
FILES = {
    "default": "",
    "lakehouse": f"--unsigned widen --select {NO_DURATION} --bloom-filter name,small,ratio,items.sku --codec snappy",
    "dictionaries": "--enums dictionary --codec lz4",
    "views": "--select id,name,blob,items --strings view",
    "nanos": "--select id,at --time-unit ns --truncate-nanos --codec gzip",
    "deltas": "--delta-encodings --strings large --codec none",
}


def row(number: int, pick: random.Random) -> dict[str, Any]:
    """One row as a reader should give it, with times in microseconds."""
    is_late = number >= LATE
    odd_ratio = math.nan if is_late else -0.0
    return {
        "id": number,
        "small": pick.randint(-500, 500),
        "large": pick.choice([None, pick.getrandbits(64) - 2**63]),
        "code": number * (2**32 // ROWS),
        "hash": pick.getrandbits(64),
        "share": pick.choice([math.inf, pick.randrange(4096) / 64]),
        "ratio": odd_ratio if number % 1000 == 1 else -1.5 - number,
        "flag": pick.random() < 0.1,
        "name": f"user-{number}",
        "host": pick.choice([None, "", f"größe-{number // 500:04}"]),
        "note": "語" * 30 + str(pick.getrandbits(40)) + "語" * pick.randrange(70),
        "blob": pick.randbytes(pick.randrange(20)),
        "colour": pick.choice(COLOURS),
        "at": 1_780_000_000_000_000 + 1001 * number,
        "born": pick.choice([None, YEAR_1, pick.randrange(YEAR_1, 0)]),
        "took": pick.randint(-(10**12), 10**12),
        "numbers": [pick.getrandbits(40) for _ in range(pick.randrange(5))],
        # Google's runtime writes a map's entries in no fixed order.
        "labels": [{"key": f"k{pick.randrange(9)}", "value": number}] * pick.randrange(2),
        "items": [{"sku": f"sku-{number}", "sizes": [-size] * size} for size in range(pick.randrange(3))],
        "late": {"colour": pick.choice(COLOURS), "count": pick.choice([None, 3])} if is_late else None,
        "never": None,
    }


def fields(values: dict[str, Any]) -> dict[str, Any]:
    """A row as the arguments of its message."""
    changed = {
        "colour": int(values["colour"]) if values["colour"].isdigit() else values["colour"],
        "labels": {entry["key"]: entry["value"] for entry in values.get("labels", [])} or None,
        "late": values.get("late") and fields(values["late"]),
    }
    return {name: changed.get(name, value) for name, value in values.items() if name not in ("at", "born", "took")}


def main(binary: str, folder: Path) -> None:
    compiler = [sys.executable, "-m", "grpc_tools.protoc", f"-I{HERE}", f"--python_out={folder}", "every.proto"]
    subprocess.run(compiler, check=True)
    sys.path.append(str(folder))
    every = importlib.import_module("every_pb2").Every

    pick = random.Random(1)
    rows = [row(number, pick) for number in range(ROWS)]
    with (folder / "every.pb").open("wb") as capture:
        for values in rows:
            message = every(**fields(values))
            for name in ("at", "born", "took"):
                if values[name] is not None:
                    getattr(message, name).FromMicroseconds(values[name])
            proto.serialize_length_prefixed(message, capture)
    with pa.ipc.new_file(folder / "expected.arrow", SCHEMA) as expected:
        expected.write_table(pa.Table.from_pylist(rows, SCHEMA))

    convert = [binary, "convert", "every.pb", "-s", str(HERE / "every.proto"), "-m", "Every", "--framing", "varint"]
    for name, flags in FILES.items():
        subprocess.run([*convert, *flags.split(), "-q", "-o", f"{name}.parquet"], cwd=folder, check=True)

    ours, theirs = folder / "default.parquet", folder / "pyarrow.pq"
    assert pq.read_metadata(ours).num_row_groups > 1, "one row group shows nothing about skipping"
    pq.write_table(pq.read_table(ours), theirs, compression="zstd")
    ratio = ours.stat().st_size / theirs.stat().st_size
    print(f"{ROWS:,} rows take {ratio:.2f} times the size of pyarrow's file")
    assert ratio < 1.05


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
