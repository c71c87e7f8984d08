"""Reproduces every published figure, peers included, one benchmark after another.

Each one's output is kept in the results folder, and a second run goes on with those that are left.
"""

import argparse
import subprocess
import sys
from pathlib import Path

RESULTS = Path(__file__).with_name("results")
REPAIR = "repair --results {results}"
HUMANEVAL = REPAIR + " --data {data}/humanevalfix.jsonl"
REAL = REPAIR + " --checkouts {data}/checkouts --half held-out"
ARMS = "--arms interventions:5 resampling:5 refinement:5"
BENCHMARKS = {
    "evidence": "evidence",
    "optimizing": "optimizing",
    "routing": "routing --data {data}/swebench-outcomes.csv",
    "grouping": "grouping --data {data}/loghub",
    "failures": "failures --data {data}/errors.jsonl",
    "engine": "engine",
    "overhead": "overhead",
    "feedback": "feedback",
    "outcomes": "outcomes",
    "dashboard": "dashboard",
    "workers": "workers",
    "stress": "stress",
    "locating": "locating --checkouts {data}/checkouts --half held-out --results {results}/bugs",
    "review": "review --checkouts {data}/checkouts --split both --results {results}/review.jsonl",
    "healing": "healing --sets tuning held-out --results {results}",
    "real": f"{REAL} {ARMS}",
    "planted": f"{REAL} --plant call --sample 12 {ARMS}",
    "humaneval": f"{HUMANEVAL} --sample 30 --arms interventions:5",
    "prompting": "prompting --data {data}/banking-intents.csv --shuffled 60 --results {results}",
}


def run(name: str, data: Path, results: Path) -> str | None:
    """Its output, or nothing if it failed."""
    kept = results / f"{name}.md"
    if not kept.exists():
        words = BENCHMARKS[name].split()
        module, *arguments = (word.format(data=data, results=results) for word in words)
        command = [sys.executable, "-m", f"benchmarks.{module}", *arguments]
        finished = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8")
        if finished.returncode:
            return None
        results.mkdir(parents=True, exist_ok=True)
        kept.write_text(finished.stdout, encoding="utf-8")
    return kept.read_text(encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="see docs/benchmarks.md")
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    parser.add_argument("--results", type=Path, default=RESULTS, help="a folder")
    given = parser.parse_args()
    failed = []
    for name in given.only:
        print(f"## {name}\n", flush=True)
        if (output := run(name, given.data, given.results)) is None:
            failed.append(name)
        print(output or "It failed.\n", flush=True)
    if failed:
        sys.exit(f"These failed, for the reasons above: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
