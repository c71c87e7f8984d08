"""Finds the task types about which something has changed since the last cycle."""

import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from selfmend.ledger.changes import Changes
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.policies import StartingPolicies
from selfmend.ledger.privacy import private_opener
from selfmend.ledger.tallies import DAY, Tallies, floor
from selfmend.tuning.analysis.patterns import Pattern
from selfmend.tuning.config import Config
from selfmend.tuning.policies.history import RECENT_DAYS
from selfmend.tuning.policies.proposals import ENOUGH_CALLS

_SEEN = "reviewed.json"
"""A digest for each task type. If the file is lost, the next cycle looks at them all."""


@contextmanager
def task_types_with_news(
    ledger: Ledger, patterns: Sequence[Pattern], config: Config, since: int
) -> Iterator[list[str]]:
    """Those to look at. They count as seen once the block has ended without an error."""
    file, now = ledger.folder / _SEEN, _digests(ledger, patterns, config, since)
    try:
        seen = dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError):
        seen = {}
    yield sorted(name for name, digest in now.items() if seen.get(name) != digest)
    if now != seen:
        with open(file, "w", opener=private_opener) as stream:
            json.dump(now, stream)


def _digests(
    ledger: Ledger, patterns: Sequence[Pattern], config: Config, since: int
) -> dict[str, str]:
    """Of all that a proposal depends on, for each task type that could get one."""
    tallies = Tallies(ledger)
    active = {subject.task_type for subject in tallies.between("all", since)}
    facts: defaultdict[str, list[object]] = defaultdict(list)
    for pattern in patterns:
        facts[pattern.task_type].append((pattern.id, pattern.frequency))
    recent = tallies.between("all", min(since, floor(time.time() - RECENT_DAYS * DAY, DAY)))
    for subject, tally in recent.items():
        if tally.outcomes >= ENOUGH_CALLS or subject.task_type in facts:
            facts[subject.task_type].append(tally)
    for change in Changes(ledger).all():
        if change.subject in facts:
            facts[change.subject].append((change.id, change.status))
    starts = StartingPolicies(ledger).stored()
    return {
        name: _digest(facts[name], starts.get(name), config.recurrence_threshold)
        for name in active & facts.keys()
    }


def _digest(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]
