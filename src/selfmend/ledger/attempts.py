"""Every attempt of a run."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

from selfmend.core.attempt import Attempt
from selfmend.ledger.codec import as_record
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.tables.runs import attempts


class Attempts:
    def __init__(self, ledger: Ledger, run_id: str) -> None:
        self._ledger = ledger
        self._run_id = run_id
        self._by_node: defaultdict[str, list[Attempt]] = defaultdict(list)
        query = attempts.select().where(attempts.c.run_id == run_id)
        for row in ledger.read(query.order_by(attempts.c.finished_at)):
            self._by_node[row.node].append(as_record(Attempt, ledger.codec.decode(row.record)))
        for history in self._by_node.values():
            history.sort(key=lambda attempt: attempt.iteration)  # The clock can be set back.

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
            "record": self._ledger.codec.encode(attempt),
        }
        with self._ledger.transaction() as connection:
            connection.execute(attempts.insert(), row)
        self._by_node[attempt.node].append(attempt)
