"""The time and peak memory of `convert`, `print` and `encode` on one thread and on two, on Linux.

    cargo run --release -p zeroparser-benches -- --write target/workloads
    python benches/scripts/threads.py target/release/zeroparser target/workloads

The input is the `order` workload, which `convert` is given many times. Each figure is from the fastest round.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def measure(command: list[str | Path], folder: str) -> tuple[float, float]:
    """The seconds that a command takes, and its peak resident megabytes."""
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("the command failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=lambda path: Path(path).resolve())
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    capture, flags = arguments.folder / "order.pb", ["-s", arguments.folder / "order.binpb", "-m", "Order", "-q"]
    megabytes = capture.stat().st_size / 1e6
    calls: dict[str, list[str | Path]] = {
        f"`convert` of {copies * megabytes:,.0f} MB to Parquet": ["convert", *[capture] * copies, "-o", "out.parquet"]
        for copies in (13, 130)
    }
    calls["`print`"] = ["print", capture]
    calls["`encode` from JSON lines"] = ["encode", "in.jsonl", "-o", "out.pb"]
    calls["`encode` from Parquet"] = ["encode", "in.parquet", "-o", "out.pb"]
    print("| | `--threads 1` | `--threads 2` |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
        measure([arguments.binary, "convert", capture, *flags, "-o", "in.parquet"], scratch)
        with Path(scratch, "in.jsonl").open("wb") as lines:
            subprocess.run([arguments.binary, "print", capture, *flags], stdout=lines, check=True)
        for name, call in calls.items():
            commands = [[arguments.binary, *call, *flags, "--threads", threads] for threads in "12"]
            best = [min(measure(command, scratch) for _ in range(arguments.rounds)) for command in commands]
            print(f"| {name} |", *(f"{seconds:.2f} s, {peak:.0f} MB |" for seconds, peak in best), flush=True)


if __name__ == "__main__":
    main()
