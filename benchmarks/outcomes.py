"""Recording and analysis beside rsi-loop, on the same generated outcomes.

Each step runs in a process of its own. Times are CPU seconds of all its threads.
Run it with `python -m benchmarks.outcomes`.
"""

import argparse
import importlib
import multiprocessing
import os
import random
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

PACKAGES = ("selfmend", "rsi_loop")
WEEK = 6.9 * 86_400
ERRORS = (
    "Error code: 429 - rate limit reached for requests (req_{id})",
    "Request timed out after {n} ms",
    "Connection refused by 10.0.{small}.{small}:8080",
    "KeyError: 'item_{n}'",
    "This model's maximum context length is 8192 tokens, but you sent {n}",
    "Empty response from the model",
    "HTTP 503 Service Unavailable, trace {id}",
    "FileNotFoundError: [Errno 2] No such file or directory: '/data/{id}.json'",
)


def generated(count: int) -> Iterator[dict[str, Any]]:
    """Three in ten fail, and nearly every error message is unique."""
    chance = random.Random(0)
    for _ in range(count):
        error = None
        if chance.random() < 0.3:
            error = chance.choice(ERRORS).format(
                id=f"{chance.getrandbits(48):012x}",
                n=chance.randrange(100_000),
                small=chance.randrange(256),
            )
        yield {
            "task": f"task_{chance.randrange(8)}",
            "success": error is None,
            "error": error,
            "model": f"model_{chance.randrange(3)}",
            "duration_ms": chance.randrange(30_000),
            "quality": chance.randint(1, 5) if error is None else 2,
            "source": f"source_{chance.randrange(4)}",
        }


def over_a_week(count: int) -> Iterator[dict[str, Any]]:
    start = time.time() - WEEK
    for number, row in enumerate(generated(count)):
        at = datetime.fromtimestamp(start + WEEK * number / count, UTC).isoformat()
        task, error = row.pop("task"), row.pop("error") or ""
        yield {**row, "timestamp": at, "task_type": task, "error_message": error}


def record(package: str, folder: Path, count: int) -> dict[str, float]:
    module = importlib.import_module(package)
    observer = module.Observer(module.Config(data_dir=str(folder)))
    rows, waits = list(generated(count)), []
    started, own = time.process_time(), time.thread_time()
    for row in rows:
        before = time.perf_counter()
        observer.record_simple(**row)
        waits.append(time.perf_counter() - before)
    own = time.thread_time() - own
    if package == "selfmend":
        module.Analyzer(observer=observer).health_score()  # Stores whatever still waits.
    return {
        "record_simple, median wait (µs)": 1e6 * statistics.median(waits),
        "record_simple, caller's CPU (µs)": 1e6 * own / count,
        "record_simple, with storing (µs)": 1e6 * (time.process_time() - started) / count,
    }


def fill(package: str, folder: Path, count: int) -> None:
    module = importlib.import_module(package)
    observer = module.Observer(module.Config(data_dir=str(folder)))
    for row in over_a_week(count):
        observer.record(module.Outcome(**row))
    if package == "selfmend":
        module.Analyzer(observer=observer).health_score()


def analyze(package: str, folder: Path, count: int) -> dict[str, float]:
    module = importlib.import_module(package)
    analyzer = module.Analyzer(module.Config(data_dir=str(folder)))
    started = time.process_time()
    if not analyzer.analyze():
        raise RuntimeError(f"{package} found no patterns")
    seconds = time.process_time() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        f"analyze {count:,} (ms)": 1e3 * seconds,
        f"analyze {count:,}, peak (MB)": peak / (1e6 if sys.platform == "darwin" else 1e3),
    }


def serve(folder: Path, count: int) -> dict[str, float]:
    """What a dashboard asks of a ledger that holds `count` outcomes."""
    from selfmend.api import outcomes

    def seconds(query: Callable[..., object], *arguments: object) -> float:
        started = time.process_time()
        query(folder, *arguments)
        return time.process_time() - started

    outcomes.analyze(folder)
    batch = list(islice(over_a_week(count), 1_000))
    return {
        f"full report of {count:,}, warm (ms)": 1e3 * seconds(outcomes.analyze),
        f"health history of {count:,} (ms)": 1e3 * seconds(outcomes.health_over),
        "batches of 1,000 (outcomes/s)": len(batch) / seconds(outcomes.observe_batch, batch),
    }


def apart(step: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(step, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=20_000, help="calls of record_simple")
    parser.add_argument("--sizes", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    samples: dict[str, dict[str, list[float]]] = {}

    def keep(package: str, figures: dict[str, float]) -> None:
        for name, value in figures.items():
            samples.setdefault(name, {}).setdefault(package, []).append(value)

    turns = [(n, package) for n in range(arguments.repeats) for package in PACKAGES]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SELFMEND_HOME"] = scratch
        for n, package in turns:
            keep(package, apart(record, package, Path(scratch, f"{package}{n}"), arguments.records))
        for size in arguments.sizes:
            folders = {package: Path(scratch, f"{package}-{size}") for package in PACKAGES}
            for package, folder in folders.items():
                apart(fill, package, folder, size)
            for _, package in turns:
                keep(package, apart(analyze, package, folders[package], size))
            for _ in range(arguments.repeats):
                keep("selfmend", apart(serve, folders["selfmend"], size))

    print(f"{f'median (range) of {arguments.repeats}':40}", *(f"{p:28}" for p in PACKAGES))
    for name, by_package in samples.items():
        cells = (
            f"{statistics.median(values):,.0f} ({min(values):,.0f} to {max(values):,.0f})"
            for values in by_package.values()
        )
        print(f"{name:40}", *(f"{cell:28}" for cell in cells))


if __name__ == "__main__":
    main()
