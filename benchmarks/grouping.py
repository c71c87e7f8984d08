"""Grouping accuracy on labelled logs, beside drain3, rsi-loop and plain masking.

Each CSV file has a message in `Content` and its true group in `EventId`, as Loghub's do. A message
is right only if its group holds exactly the messages of its true group.

    python -m benchmarks.grouping --data FOLDER
"""

import argparse
import re
import time
from collections import Counter
from collections.abc import Hashable, Sequence
from pathlib import Path
from statistics import mean

from selfmend import UsageError, group_errors
from selfmend.tuning.readers import read_rows


def drain3(messages: list[str]) -> list[int]:
    from drain3 import TemplateMiner
    from drain3.template_miner_config import TemplateMinerConfig

    miner = TemplateMiner(config=TemplateMinerConfig())
    return [miner.add_log_message(message)["cluster_id"] for message in messages]


def rsi_loop(messages: list[str]) -> list[str]:
    from rsi_loop.observer import Observer

    return [Observer.normalize_error(message) for message in messages]


def masking(messages: list[str]) -> list[str]:
    """Every token with a digit or a slash is a variable."""
    return [
        " ".join("*" if re.search(r"[\d/]", token) else token for token in message.split())
        for message in messages
    ]


METHODS = {"selfmend": group_errors, "drain3": drain3, "rsi-loop": rsi_loop, "masking": masking}


def accuracy(keys: Sequence[Hashable], truth: Sequence[Hashable]) -> float:
    found, true, both = Counter(keys), Counter(truth), Counter(zip(keys, truth, strict=True))
    right = (size for (key, label), size in both.items() if found[key] == true[label] == size)
    return sum(right) / len(truth)


def read_log(path: Path) -> tuple[list[str], list[str]]:
    messages, labels = [], []
    for line, row in read_rows(path):
        if isinstance(row, str) or not {"content", "eventid"} <= row.keys():
            problem = row if isinstance(row, str) else "Content or EventId is missing"
            raise UsageError(f"{path}, line {line}: {problem}")
        messages.append(row["content"])
        labels.append(row["eventid"])
    if not messages:
        raise UsageError(f"{path} holds no messages")
    return messages, labels


def show(label: str, cells: Sequence[object], form: str = ".3f") -> None:
    print(f"{label:<16}" + "".join(f"{cell:>10{form}}" for cell in cells))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, help="a folder of CSV files")
    folder = parser.parse_args().data
    try:
        logs = {path.stem: read_log(path) for path in sorted(folder.glob("*.csv"))}
        for method in METHODS.values():
            method(["Imports are not timed."])
    except UsageError as error:
        parser.error(str(error))
    except ImportError as error:
        parser.error(f"{error.name} is missing: run this with `uv run --group bench`")
    if not logs:
        parser.error(f"{folder} holds no CSV files")

    scores: dict[str, list[float]] = {name: [] for name in METHODS}
    seconds = dict.fromkeys(METHODS, 0.0)
    show("", [*METHODS], "")
    for log, (messages, truth) in logs.items():
        for name, method in METHODS.items():
            start = time.process_time()
            keys = method(messages)
            seconds[name] += time.process_time() - start
            scores[name].append(accuracy(keys, truth))
        show(log, [each[-1] for each in scores.values()])
    show("mean", [*map(mean, scores.values())])
    show("CPU seconds", [*seconds.values()], ".2f")


if __name__ == "__main__":
    main()
