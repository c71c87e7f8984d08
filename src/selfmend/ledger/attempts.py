"""Every attempt of a run."""

import sys
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from selfmend.core.attempt import Attempt
from selfmend.ledger.codec import as_record
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.tables import attempts

RECENT = 20


class Attempts:
    def __init__(self, ledger: Ledger, run_id: str, nodes: Collection[str] = ()) -> None:
        """Load the attempts of these nodes, or of all."""
        self._ledger = ledger
        self._run_id = run_id
        self._by_node: defaultdict[str, list[Attempt]] = defaultdict(list)
        self.load(nodes)

    def load(self, nodes: Collection[str]) -> None:
        """Read these nodes' attempts again, since another process has added to them."""
        query = attempts.select().where(attempts.c.run_id == self._run_id)
        query = query.where(attempts.c.node.in_(nodes)) if nodes else query
        found: defaultdict[str, list[Attempt]] = defaultdict(list)
        for row in self._ledger.read(query.order_by(attempts.c.finished_at)):
            _append(found[row.node], as_record(Attempt, self._ledger.codec.unpack(row.record)))
        for history in found.values():
            history.sort(key=lambda attempt: attempt.iteration)  # The clock can be set back.
        self._by_node.update(found)

    def __iter__(self) -> Iterator[Attempt]:
        for history in self._by_node.values():
            yield from history

    def of(self, node: str) -> Sequence[Attempt]:
        return self._by_node.get(node, ())

    def add(self, attempt: Attempt) -> None:
        row = {
            "run_id": self._run_id,
            "node": attempt.node,
            "iteration": attempt.iteration,
            "finished_at": time.time(),
            "record": self._ledger.codec.pack(attempt),
        }
        self._ledger.insert(attempts, row)
        _append(self._by_node[attempt.node], attempt)

    def amend(self, attempt: Attempt) -> None:
        """Replace the record of an attempt whose verdict a later test has changed."""
        key = {"run_id": self._run_id, "node": attempt.node, "iteration": attempt.iteration}
        record = self._ledger.codec.pack(attempt)
        self._ledger.write(attempts.update().filter_by(**key).values(record=record))
        history = self._by_node[attempt.node]
        history[:] = [attempt if one.iteration == attempt.iteration else one for one in history]


def _append(history: list[Attempt], attempt: Attempt) -> None:
    """Append the attempt. To save memory, it shares equal test outcomes with a recent one."""
    if tests := attempt.verdict.tests:
        recent = (one.verdict.tests for one in reversed(history[-RECENT:]))
        same = next((one for one in recent if one == tests), None)
        shared = same or {sys.intern(test): outcome for test, outcome in tests.items()}
        attempt = replace(attempt, verdict=replace(attempt.verdict, tests=shared))
    history.append(attempt)
