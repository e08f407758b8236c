"""Times `zeroparser compact` beside `--rewrite` and pyarrow, on the same small Parquet files.

    python benches/scripts/compact.py target/release/zeroparser [--files 200] [--rows 20000]

pyarrow's time leaves out starting Python; ours includes starting the process.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq


def orders(first: int, rows: int) -> pa.Table:
    """Seeded rows with unique and repeated strings, numbers, a struct and a list."""

    def below(limit: int, seed: int, count: int = rows) -> pa.Array:
        return pc.floor(pc.multiply(pc.random(count, initializer=first + seed), limit)).cast(pa.int64())

    def text(prefix: str, numbers: pa.Array) -> pa.Array:
        return pc.binary_join_element_wise(prefix, numbers.cast(pa.string()), "")

    ids = pa.array(range(first, first + rows))
    return pa.table(
        {
            "id": text("order-", ids),
            "placed_at": pc.add(pc.multiply(ids, 250_000), below(250_000, 1)).cast(pa.timestamp("us", "UTC")),
            "status": pa.array(["NEW", "PAID", "SHIPPED", "RETURNED"]).take(below(4, 2)),
            "customer": pa.StructArray.from_arrays([below(10**6, 3), text("city ", below(500, 4))], ["id", "city"]),
            "skus": pa.ListArray.from_arrays(range(0, 3 * rows + 1, 3), text("sku-", below(5000, 5, 3 * rows))),
            "total": pc.divide(below(10**5, 6), 100.0),
        }
    )


def seconds(work: Callable[[], object], output: Path) -> float:
    output.unlink(missing_ok=True)
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--files", type=int, default=200)
    parser.add_argument("--rows", type=int, default=20_000, help="in each file")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        parts, output = Path(scratch, "parts"), Path(scratch, "all.parquet")
        parts.mkdir()
        for index in range(args.files):
            table = orders(index * args.rows, args.rows)
            pq.write_table(table, parts / f"{index:05}.parquet", compression="zstd", write_page_index=True)
        expected = pq.read_table(parts)
        size = sum(part.stat().st_size for part in parts.iterdir())
        print(f"{args.files} files, {len(expected):,} rows, {size / 1e6:.1f} MB; best of {args.runs}\n")

        def compact(*flags: str) -> None:
            subprocess.run([args.binary, "compact", parts, "-o", output, "--quiet", *flags], check=True)

        contenders: dict[str, Callable[[], object]] = {
            "`compact`": compact,
            "`compact --rewrite`": lambda: compact("--rewrite"),
            f"pyarrow {pa.__version__}": lambda: pq.write_table(
                pq.read_table(parts), output, compression="zstd", write_page_index=True
            ),
        }
        print("| | Seconds | Times `compact` | Output, MB |\n|---|---|---|---|")
        fastest = 0.0
        for name, work in contenders.items():
            best = min(seconds(work, output) for _ in range(args.runs))
            fastest = fastest or best
            if not pq.read_table(output).equals(expected):
                raise SystemExit(f"{name} wrote other rows")
            print(f"| {name} | {best:.3f} | {best / fastest:.1f} | {output.stat().st_size / 1e6:.1f} |")


if __name__ == "__main__":
    main()
