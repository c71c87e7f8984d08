"""Where each task type's policy starts from, and the policy that each node of a run got."""

import sqlalchemy as sa

from selfmend.core.policy import Policy
from selfmend.ledger.codec import as_record
from selfmend.ledger.database import put
from selfmend.ledger.journal import Journal
from selfmend.ledger.ledger import Ledger
from selfmend.ledger.tables import starting_policies as table


class StartingPolicies:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._ours = table.c.project == ledger.project

    def stored(self) -> dict[str, object]:
        """Each task type's policy as it is stored, which is enough to tell that it has changed."""
        query = sa.select(table.c.task_type, table.c.policy).where(self._ours)
        return {row.task_type: row.policy for row in self._ledger.read(query)}

    def get(self, task_type: str) -> Policy:
        codec = self._ledger.codec
        named = table.c.task_type == codec.text(task_type)
        rows = self._ledger.read(sa.select(table.c.policy).where(self._ours, named))
        return as_record(Policy, codec.unpack(rows[0].policy)) if rows else Policy(task_type)

    def put(self, policy: Policy) -> None:
        codec = self._ledger.codec
        key = {"project": self._ledger.project, "task_type": codec.text(policy.task_type)}
        row = {**key, "policy": codec.pack(policy)}
        self._ledger.transact(lambda connection: put(connection, table, row))


def pin(journal: Journal, node: str, policy: Policy) -> None:
    journal.put(f"policy:{node}", policy)


def pinned(journal: Journal, node: str) -> Policy | None:
    return journal.get(f"policy:{node}", Policy)
