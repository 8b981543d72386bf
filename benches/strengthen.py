#!/usr/bin/env python3
"""Measure generated and reduced tests by the false positives that a problem file's own extra tests find.

    strengthen.py BINARY --problems FILE --results FILE... [--choose-with SAMPLES] [--beside FILE] [--keep FOLDER]

The code in the result files is only scored on: `tests generate` never sees it, and `tests reduce` chooses with
`--choose-with` alone. `--beside` is one more small suite to score, such as HumanEval+ Mini.
"""

import argparse
import json
import resource
import subprocess
import tempfile
from pathlib import Path

from agreement import stored_samples
from grade import read_lines, write_lines

CAUGHT = """SELECT count(*) FILTER (WHERE NOT own.passed) AS false_positives,
        count(*) FILTER (WHERE NOT own.passed AND NOT new.passed) AS caught,
        count(*) FILTER (WHERE NOT own.passed AND new.status = 'timeout') AS caught_as_slow,
        count(*) FILTER (WHERE own.passed) AS passing,
        count(*) FILTER (WHERE own.passed AND NOT new.passed) AS flagged,
        count(*) FILTER (WHERE own.passed AND new.status = 'timeout') AS flagged_as_slow
    FROM outcomes own JOIN outcomes new USING (run, task_id, sample)
    WHERE own.suite = 'plus' AND own.base_passed AND new.suite = $suite"""


class Passk:
    """The command, on one store."""

    def __init__(self, binary: Path, store: Path, python: str) -> None:
        self.command = [str(binary.resolve()), "--store", str(store)]
        self.python = python

    def run_code(self, *arguments: object) -> float:
        """Runs `grade` or `tests`, and returns the CPU seconds that it took."""
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command = [*self.command, *map(str, arguments), "--python", self.python]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)

    def score(self, suite: str, problems: Path) -> None:
        """Grades the run on one more suite, and prints what that catches."""
        self.run_code("grade", "--run", "scored", "--problems", problems, "--as", suite)
        query = [*self.command, "sql", CAUGHT, "--param", f"suite={suite}", "--format", "json"]
        [row] = json.loads(subprocess.check_output(query))
        tests = [len(problem["base_input"]) + len(problem["plus_input"]) for problem in read_lines(problems)]
        print(
            f"{suite}: {sum(tests) / len(tests):.1f} tests a task catch {row['caught']} of {row['false_positives']} "
            f"false positives ({row['caught'] / row['false_positives']:.1%}; {row['caught_as_slow']} as slow), "
            f"and flag {row['flagged']} of {row['passing']} passing samples ({row['flagged'] / row['passing']:.1%}; "
            f"{row['flagged_as_slow']} as slow)",
            flush=True,
        )


def measure(args: argparse.Namespace, work: Path) -> None:
    tasks = {problem["task_id"] for problem in read_lines(args.problems)}
    samples = [sample for path in args.results for _, sample in stored_samples(path)]
    write_lines(work / "scored.jsonl", [s for s in samples if s["task_id"] in tasks and s.pop("stored")["base"][0]])
    scorer = Passk(args.binary, work / "scored", args.python)
    scorer.run_code("grade", work / "scored.jsonl", "--problems", args.problems, "--model", "scored")

    seconds = scorer.run_code("tests", "generate", "--problems", args.problems, "-o", work / "generated.jsonl")
    print(f"generate took {seconds:.0f} s of CPU")
    scorer.score("generated", work / "generated.jsonl")

    chooser = Passk(args.binary, work / "chosen", args.python)
    if args.choose_with:
        write_lines(work / "base.jsonl", [problem | {"plus_input": []} for problem in read_lines(args.problems)])
        chooser.run_code("grade", args.choose_with, "--problems", work / "base.jsonl")
    seconds = chooser.run_code("tests", "reduce", "--problems", args.problems, "-o", work / "reduced.jsonl")
    print(f"reduce took {seconds:.0f} s of CPU")
    scorer.score("reduced", work / "reduced.jsonl")
    if args.beside:
        scorer.score("beside", args.beside)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--problems", type=Path, required=True)
    parser.add_argument("--results", type=Path, nargs="+", required=True)
    for name in "--choose-with", "--beside":
        parser.add_argument(name, type=Path)
    parser.add_argument("--keep", type=Path, help="a folder to leave the stores and the files in")
    parser.add_argument("--python", default="python3")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = args.keep or Path(folder)
        work.mkdir(exist_ok=True)
        measure(args, work)


if __name__ == "__main__":
    main()
