"""Program synthesis for an ARC task: soft scores, feedback as a diff, and a vote among experts.

    python examples/arc/solve.py examples/arc/mirror.json --agent local

The model's programs run in a child process with a time limit, but in no sandbox.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import fmean

from selfmend import Function, Task, Verdict, refine

HARNESS = """
import contextlib, json, sys
program, grids = json.load(sys.stdin)
names = {"__name__": "program"}
with contextlib.redirect_stdout(sys.stderr):
    exec(program, names)
    outputs = [[[int(cell) for cell in row] for row in names["transform"](g)] for g in grids]
print(json.dumps(outputs))
"""


class ProgramError(Exception):
    pass


def execute(reply, grids):
    program = reply.split("```")[1].partition("\n")[2] if "```" in reply else reply
    try:
        child = subprocess.run(
            [sys.executable, "-I", "-c", HARNESS],
            input=json.dumps([program, grids]),
            capture_output=True,
            text=True,
            env={},
            timeout=10,
        )
    except subprocess.TimeoutExpired:
        raise ProgramError("it took more than 10 seconds") from None
    if child.returncode or not child.stdout:
        raise ProgramError(child.stderr.strip().rpartition("\n")[2] or "it exited early")
    return json.loads(child.stdout)


def compare(got, wanted):
    """The share of cells that match, and a picture of those that do not."""
    if list(map(len, got)) != list(map(len, wanted)):
        return 0.0, f"the output must be {len(wanted)} rows of {len(wanted[0])}, not {got}"
    rows = [list(zip(*pair, strict=True)) for pair in zip(got, wanted, strict=True)]
    picture = [" ".join(str(a) if a == b else f"{a}/{b}" for a, b in row) for row in rows]
    share = fmean(a == b for row in rows for a, b in row)
    return share, "\n".join(["wrong cells are shown as got/expected", *picture])


def scorer(puzzle):
    inputs = [pair["input"] for pair in puzzle["train"] + puzzle["test"]]

    def score(reply):
        try:
            outputs = execute(reply, inputs)
        except ProgramError as error:
            return Verdict(0.0, f"The program failed: {error}")
        shares, faults = {}, []
        for number, (got, pair) in enumerate(zip(outputs, puzzle["train"], strict=False), 1):
            shares[f"example {number}"], picture = compare(got, pair["output"])
            if got != pair["output"]:
                faults.append(f"Example {number}: {picture}")
        # Experts vote by their verdicts, so programs that predict alike must be told alike.
        prediction = f"All examples match. Prediction: {outputs[len(shares) :]}"
        return Verdict(fmean(shares.values()), "\n".join(faults) or prediction, shares)

    return score


def solve(puzzle, agent, experts=3, on_event=None):
    examples = "\n".join(f"{pair['input']} -> {pair['output']}" for pair in puzzle["train"])
    description = (
        "Write a Python function `transform(grid)` that turns each input into its output by one "
        f"general rule. A grid is a list of rows. Reply with code only.\n\n{examples}"
    )
    task = Task(description, check=Function(scorer(puzzle)))
    return refine(task, agent, experts=experts, on_event=on_event)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("puzzle", type=Path, help="a task in ARC's JSON format")
    parser.add_argument("--agent", default="local")
    parser.add_argument("--experts", type=int, default=3)
    options = parser.parse_args()
    puzzle = json.loads(options.puzzle.read_bytes())

    result = solve(puzzle, options.agent, options.experts, lambda e: e.stored and print(e))

    print(result.solution, result.recommendation, *result.notes, sep="\n")
    if result.status != "success":
        return 1
    predictions = execute(result.solution, [pair["input"] for pair in puzzle["test"]])
    for got, pair in zip(predictions, puzzle["test"], strict=True):
        known = "" if "output" not in pair else "right" if got == pair["output"] else "wrong"
        print("Prediction:", got, known)
    return 0


if __name__ == "__main__":
    sys.exit(main())
