#!/usr/bin/env python3
"""Backtest `forecast`: draw 100 of each task's samples, forecast pass@1000, and compare with all the samples' score.

    forecast.py BINARY TABLE...

Each TABLE is one of all-the-noises' `input_table_*.csv`, gzipped or not, with `model`, `example_id`, `count` and
`correct`. Models that have fewer than 1,000 samples of some task are left out.
"""

import argparse
import csv
import gzip
import json
import math
import random
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

DRAWN, K, DRAWS = 100, 1000, 10

Counts = list[tuple[int, int]]


def read_models(table: Path) -> dict[str, Counts]:
    """Each model's n and c on each task."""
    models: dict[str, Counts] = defaultdict(list)
    with gzip.open(table, "rt") if table.suffix == ".gz" else table.open() as lines:
        for row in csv.DictReader(lines):
            models[row["model"]].append((int(row["count"]), int(row["correct"])))
    return {model: tasks for model, tasks in models.items() if min(n for n, _ in tasks) >= K}


def measured(tasks: Counts) -> float:
    """pass@K from all the samples."""
    return statistics.fmean(1 - math.comb(n - c, K) / math.comb(n, K) for n, c in tasks)


def forecasts(binary: str, models: dict[str, Counts]) -> list[dict[str, float]]:
    """The rows of `forecast` for several draws from each model, each with the `truth`."""
    rng = random.Random(1)
    rows = ["model,label,task_id,n,c"]
    for number, tasks in enumerate(models.values()):
        for draw in range(DRAWS):
            for task, (n, c) in enumerate(tasks):
                passes = sum(sample < c for sample in rng.sample(range(n), DRAWN))
                rows.append(f"m{number},draw{draw},t{task},{DRAWN},{passes}")

    with tempfile.TemporaryDirectory() as work:
        Path(work, "drawn.csv").write_text("\n".join(rows))
        query = f"SELECT model, solved, forecast, low, high FROM forecast({K}) WHERE forecast IS NOT NULL"
        found = subprocess.check_output([binary, "sql", "--input", f"{work}/drawn.csv", "--format", "json", query])
    truths = {f"m{number}": measured(tasks) for number, tasks in enumerate(models.values())}
    return [{"truth": truths[row.pop("model")], **row} for row in json.loads(found)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("tables", nargs="+", type=Path)
    args = parser.parse_args()
    print(f"{'table':42}{'forecasts':>10}{'mean error':>12}{'of pass@100':>13}{'in range':>10}")
    for table in args.tables:
        models = read_models(table)
        if not models:
            print(f"{table.name:42} has no model with {K} samples a task")
            continue
        rows = forecasts(args.binary, models)
        error = statistics.fmean(abs(row["forecast"] - row["truth"]) for row in rows)
        unaided = statistics.fmean(abs(row["solved"] - row["truth"]) for row in rows)
        covered = statistics.fmean(row["low"] <= row["truth"] <= row["high"] for row in rows)
        print(f"{table.name:42}{len(rows):10}{100 * error:12.1f}{100 * unaided:13.1f}{covered:10.0%}")


if __name__ == "__main__":
    main()
