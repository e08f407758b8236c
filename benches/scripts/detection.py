"""What detecting the framing costs over a day of small files, beside the same conversion with the framing named.

    python benches/scripts/detection.py target/release/zeroparser [--files 2880] [--rounds 5]

Times are the least CPU seconds of the rounds. The status is 1 if detection takes 1.5 times as much, or more.
"""

import argparse
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

SCHEMA = """syntax = "proto3";
message Feed { uint64 time = 1; repeated Vehicle vehicles = 2; }
message Vehicle { string id = 1; string route = 2; uint32 stop = 3; uint32 delay = 4; uint64 time = 5; }
"""
MOST_RATIO = 1.5


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def delimited(body: bytes) -> bytes:
    return varint(len(body)) + body


def field(number: int, value: int | bytes) -> bytes:
    return varint(number << 3) + varint(value) if isinstance(value, int) else varint(number << 3 | 2) + delimited(value)


def snapshot(framing: str, time: int, vehicles: int, seeded: random.Random) -> bytes:
    """One feed, or its vehicles as records."""

    def vehicle(index: int) -> bytes:
        values: list[int | bytes] = [b"bus-%d" % index, b"M%d" % seeded.randrange(99), seeded.randrange(1, 5000)]
        values += [seeded.randrange(1, 900), time]
        return b"".join(field(number, value) for number, value in enumerate(values, 1))

    records = [vehicle(index) for index in range(vehicles)]
    if framing == "single":
        return field(1, time) + b"".join(field(2, record) for record in records)
    if framing == "varint":
        return b"".join(map(delimited, records))
    return b"".join(len(record).to_bytes(4, "big") + record for record in records)


def cpu_seconds(command: list[str | Path]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--files", type=int, default=2880)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    print("| Framing | Bytes in a file | Named | Detected | Ratio |\n|---|---|---|---|---|")
    worst = 0.0
    for framing in "single", "varint", "u32be":
        for vehicles in 10, 100, 1000:
            with tempfile.TemporaryDirectory() as scratch:
                folder, schema = Path(scratch, "day"), Path(scratch, "feed.proto")
                folder.mkdir()
                schema.write_text(SCHEMA)
                seeded = random.Random(1)
                snapshots = [snapshot(framing, 1_772_400_000 + 30 * index, vehicles, seeded) for index in range(50)]
                for index in range(options.files):
                    (folder / f"{index:05}.pb").write_bytes(snapshots[index % len(snapshots)])
                shape = ["-m", "Feed", "--rows", "vehicles"] if framing == "single" else ["-m", "Vehicle"]
                output = Path(scratch, "day.arrow")
                command = [options.binary.resolve(), "convert", folder, "-q", "-s", schema, *shape, "-o", output]
                named, detected = (
                    min(cpu_seconds([*command, "--framing", name]) for _ in range(options.rounds))
                    for name in (framing, "auto")
                )
            worst = max(worst, detected / named)
            print(f"| {framing} | {len(snapshots[0]):,} | {named:.3f} s | {detected:.3f} s | {detected / named:.2f} |")
    return int(worst >= MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
