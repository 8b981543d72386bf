#!/usr/bin/env python3
"""Measure what it costs to add to a large run, and how soon `--watch` shows a row.

    pip install pyarrow numpy
    append.py BINARY [--appends N]
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

TASKS, SAMPLES = 20_000, 200
QUERIES = {
    "leaderboard(10)": "SELECT * FROM leaderboard(10)",
    "a scan of outcomes": "SELECT pass_at_k_by(task_id, sample, passed, 10) FROM outcomes WHERE sample < 150",
}


class Bench:
    def __init__(self, binary: Path, work: Path) -> None:
        self.work = work
        self.command = [str(binary), "--store", str(work / "store")]

    def seconds(self, *args: object) -> float:
        start = time.perf_counter()
        subprocess.run([*self.command, *map(str, args)], check=True, capture_output=True)
        return time.perf_counter() - start

    def count(self, query: str) -> int:
        done = subprocess.run([*self.command, "sql", "--format", "csv", query], check=True, capture_output=True)
        return int(done.stdout.split()[-1])

    def ingest_large_run(self) -> None:
        ids = pa.array([f"t{task}" for task in range(TASKS)]).take(np.repeat(np.arange(TASKS), SAMPLES))
        passed = np.random.default_rng(0).random(TASKS * SAMPLES) < 0.4
        pq.write_table(pa.table({"task_id": ids, "passed": passed}), self.work / "large.parquet")
        print(f"ingest {len(ids):,} rows: {self.seconds('ingest', self.work / 'large.parquet', '--model', 'm'):.3f} s")

    def show_queries(self, when: str) -> None:
        for name, query in QUERIES.items():
            print(f"{name}, {when}: {min(self.seconds('sql', query) for _ in range(7)):.3f} s", flush=True)

    def append_rows(self, appends: int) -> None:
        row, times = self.work / "row.csv", []
        for batch, task in enumerate(np.random.default_rng(1).integers(TASKS, size=appends)):
            row.write_text(f"task_id,passed\nt{task},true\n")
            times.append(self.seconds("ingest", row, "--model", "m", "--batch", batch))
        if self.count("SELECT count(*) FROM outcomes") != TASKS * SAMPLES + appends:
            raise SystemExit("the run does not have every appended row once")

        for name, some in [("first", times[:100]), ("last", times[-100:])]:
            print(f"one row, the {name} 100 appends: median {statistics.median(some):.3f} s")
        print(f"the slowest of {appends} appends: {max(times):.3f} s", flush=True)

    def watch(self, lines: int) -> None:
        """Time new lines of a file that has `lines` already, until a query sees them."""
        live, line = self.work / f"live{lines}.jsonl", '{{"task_id": "t{}", "passed": true}}\n'
        live.write_text("".join(line.format(row % TASKS) for row in range(lines)))
        watcher = subprocess.Popen([*self.command, "ingest", str(live), "--watch"], stdout=subprocess.DEVNULL)
        delays = []
        for added in range(1, 7):
            start = time.perf_counter()
            with live.open("a") as file:
                file.write(line.format(added))
            while self.count(f"SELECT coalesce(sum(n), 0) FROM tasks WHERE model = 'live{lines}'") < lines + added:
                if watcher.poll() is not None:
                    raise SystemExit("the watcher has ended")
                time.sleep(0.05)
            delays.append(time.perf_counter() - start)
        watcher.kill()
        print(f"watching a file of {lines:,} lines: a new one shows within {max(delays[1:]):.2f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--appends", type=int, default=1000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(args.binary.resolve(), Path(work))
        bench.ingest_large_run()
        bench.show_queries("before")
        bench.append_rows(args.appends)
        bench.show_queries("after")
        for lines in [10_000, 1_000_000]:
            bench.watch(lines)


if __name__ == "__main__":
    main()
