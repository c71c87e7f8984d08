"""How often `classify` agrees with a labelled set of error messages.

Each line of the file is a JSON object with `message`, `kind` and `retryable`.
"""

import argparse
import json
from pathlib import Path

from selfmend.core.evidence import wilson
from selfmend.core.failures import Failure, classify
from selfmend.core.text import first_line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a JSON Lines file")
    parser.add_argument("--misses", action="store_true", help="list the disagreements")
    arguments = parser.parse_args()
    try:
        lines = arguments.data.read_text(encoding="utf-8-sig").split("\n")
        records = [json.loads(line) for line in lines if line.strip()]
        rows = [(row["message"], row["kind"], row["retryable"]) for row in records]
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"cannot read labelled messages from {arguments.data}: {error!r}")
    if not rows:
        parser.error(f"{arguments.data} holds no messages")

    counts = dict.fromkeys(("kind", "retryable", "false outage"), 0)
    for message, kind, retryable in rows:
        failure = classify(message)
        counts["kind"] += failure.kind == kind
        counts["retryable"] += failure.retryable == retryable
        # The costly mistake: a run would wait or pause, for a fault of the task.
        counts["false outage"] += Failure(failure.kind).outage and not Failure(kind).outage
        if arguments.misses and failure.kind != kind:
            print(f"{kind}, not {failure.kind}: {first_line(message)!r}")
    for name, count in counts.items():
        low, high = wilson(count, len(rows))
        print(f"{name:13}{count}/{len(rows)}  {count / len(rows):.1%} ({low:.1%} to {high:.1%})")


if __name__ == "__main__":
    main()
