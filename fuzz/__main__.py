"""uv run --group fuzz python -m fuzz TARGET [--seconds N] [FILE...]

Times are CPU time, so a busy machine changes neither the effort nor what counts as too slow.
"""

import argparse
import hashlib
import os
import shutil
import signal
import sys
import tempfile
import time
import traceback
from importlib import import_module
from pathlib import Path
from random import Random

import atheris

from fuzz import TARGETS, mutations

FINDINGS = Path(__file__).parent / "findings"
SECONDS_FOR_AN_INPUT = 2
SHARE_FOR_LONG_INPUTS = 0.2


class TooSlow(BaseException):
    """Not an Exception, which the code under test might catch."""


class Campaign:
    """Goes on after a finding, and keeps one input for each place that fails."""

    def __init__(self, name, target, seconds):
        self.name, self.target, self.seconds = name, target, seconds
        self.folder = Path(tempfile.mkdtemp(prefix="selfmend-fuzz-"))
        self.executions = self.understood = 0
        self.findings = set()
        self.random = Random(0)
        for seed in target.SEEDS:  # Lazy imports are no part of any input's time.
            target.check(seed, self.folder)
        self.started, self.spent_on_long = time.process_time(), 0.0

    def __call__(self, data):
        self.execute(data)
        spent = time.process_time() - self.started
        if self.spent_on_long < SHARE_FOR_LONG_INPUTS * spent:
            self.execute(mutations.stretched(data, self.random))
            self.spent_on_long += time.process_time() - self.started - spent
        if spent > self.seconds:
            self.finish()

    def execute(self, data):
        self.executions += 1
        try:
            signal.setitimer(signal.ITIMER_PROF, SECONDS_FOR_AN_INPUT)
            self.understood += self.target.check(data, self.folder)
        except (Exception, TooSlow) as error:
            signal.setitimer(signal.ITIMER_PROF, 0)
            self.report(error, data)
        signal.setitimer(signal.ITIMER_PROF, 0)

    def report(self, error, data):
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if "-packages" not in frame.filename]
        last = [f for f in ours if "selfmend" in f.filename or f.name == "check"][-1]
        place = (type(error), last.filename, 0 if isinstance(error, TooSlow) else last.lineno)
        if place not in self.findings:
            self.findings.add(place)
            FINDINGS.mkdir(exist_ok=True)
            file = FINDINGS / f"{self.name}-{hashlib.sha256(data).hexdigest()[:8]}"
            file.write_bytes(data)
            print(f"Finding: {file}\n{''.join(traceback.format_exception(error, limit=-4))}")

    def finish(self):
        print(
            f"{self.name}: {self.executions:,} executions in {self.seconds:g} s, "
            f"{self.understood / self.executions:.0%} understood, findings: {len(self.findings)}",
            flush=True,
        )
        shutil.rmtree(self.folder)
        os._exit(1 if self.findings else 0)  # libFuzzer never returns.


def too_slow(*_):
    raise TooSlow(f"One input took over {SECONDS_FOR_AN_INPUT} s.")


def main():
    parser = argparse.ArgumentParser(prog="python -m fuzz")
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("files", nargs="*", type=Path, help="more seeds, such as old findings")
    parser.add_argument("--seconds", type=float, default=45, help="of CPU time")
    arguments = parser.parse_intermixed_args()
    with atheris.instrument_imports(include=["selfmend"]):
        target = import_module(f"fuzz.{arguments.target}")
    signal.signal(signal.SIGPROF, too_slow)
    campaign = Campaign(arguments.target, target, arguments.seconds)
    seeds = [*target.SEEDS, *(file.read_bytes() for file in arguments.files)]
    (corpus := campaign.folder / "corpus").mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)

    def mutate(data, limit, seed):
        random = Random(seed)
        if random.random() < 0.3:
            return atheris.Mutate(data, limit)
        return mutations.changed(data, target.SEEDS, random)[:limit]

    options = [sys.argv[0], str(corpus), "-max_len=2000", "-verbosity=0"]
    atheris.Setup(options, campaign, custom_mutator=mutate)
    atheris.Fuzz()


main()
