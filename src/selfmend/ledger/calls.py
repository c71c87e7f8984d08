"""Every call to an agent, written before it is made so that a kill forgets no spend."""

import time
from dataclasses import dataclass

import sqlalchemy as sa

from selfmend.core.backend import Request
from selfmend.core.text import clip
from selfmend.core.usage import Usage
from selfmend.ledger.ledger import Ledger, take_turn
from selfmend.ledger.tables import calls

MAX_STORED_CHARS = 200_000
CHARS_PER_TOKEN = 4


@dataclass(frozen=True)
class Spend:
    usage: Usage
    budgeted_tokens: int
    """Counts an estimate for each call whose agent reported no tokens."""
    unpriced_calls: int
    unpriced_tokens: int


@dataclass(frozen=True)
class CallRecord:
    agent: str
    started_at: float
    seconds: float
    failure: str | None
    error: str
    """The failure's message."""


@dataclass(frozen=True)
class Exchange:
    """One call's words as they were stored: redacted, and clipped if very long."""

    prompt: str
    reply: str | None
    seconds: float | None


def count_unpriced(some: sa.FromClause) -> sa.ColumnElement[int]:
    """Counts the calls of unknown price. One that failed is taken to have cost nothing."""
    return sa.func.count().filter(some.c.cost_usd.is_(None), some.c.failure.is_(None))


class Calls:
    def __init__(self, ledger: Ledger, run_id: str) -> None:
        self._ledger = ledger
        self._run_id = run_id

    def spend(self, node: str | None = None) -> Spend:
        """What the whole run, or one node, has used."""
        summed = calls.c["input_tokens", "output_tokens", "cost_usd", "budgeted_tokens"]
        unpriced_tokens = sa.func.sum(calls.c.budgeted_tokens).filter(calls.c.cost_usd.is_(None))
        sums = (*map(sa.func.sum, summed), count_unpriced(calls), unpriced_tokens)
        query = sa.select(sa.func.count(), *sums)
        query = query.where(calls.c.run_id == self._run_id)
        (row,) = self._ledger.read(query if node is None else query.where(calls.c.node == node))
        return Spend(Usage(*row[:4]).leaving_out(row[5]), row[4] or 0, row[5], row[6] or 0)

    def of(self, node: str) -> list[CallRecord]:
        """A node's calls, in order."""
        seconds = sa.func.coalesce(calls.c.seconds, 0)
        error = sa.case((calls.c.failure.is_(None), ""), else_=calls.c.reply)
        query = sa.select(calls.c.agent, calls.c.started_at, seconds, calls.c.failure, error)
        query = query.where(calls.c.run_id == self._run_id, calls.c.node == node)
        return [CallRecord(*row) for row in self._ledger.read(query.order_by(calls.c.number))]

    def exchange(self, number: int) -> Exchange | None:
        query = sa.select(*calls.c["prompt", "reply", "seconds"])
        rows = self._ledger.read(query.filter_by(run_id=self._run_id, number=number))
        return Exchange(*rows[0]) if rows else None

    def cost_by_agent(self, node: str) -> dict[str, float | None]:
        """What each agent that was asked to solve the node has cost."""
        query = sa.select(calls.c.agent, sa.func.sum(calls.c.cost_usd)).group_by(calls.c.agent)
        return dict(
            self._ledger.read(query.filter_by(run_id=self._run_id, node=node, role="solve"))
        )

    def begin(self, node: str, agent: str, request: Request) -> "OpenCall":
        def add(connection: sa.Connection) -> OpenCall:
            take_turn(connection, self._run_id)
            return self.add(connection, node, agent, request)

        return self._ledger.transact(add)

    def add(self, connection: sa.Connection, node: str, agent: str, request: Request) -> "OpenCall":
        """Begin a call, within a transaction that has called `take_turn`."""
        prompt = f"{request.system}\n\n{request.prompt}".strip()
        last = sa.select(sa.func.max(calls.c.number)).where(calls.c.run_id == self._run_id)
        call = OpenCall(self._ledger, self._run_id, (connection.scalar(last) or 0) + 1, prompt)
        row = {
            "run_id": self._run_id,
            "number": call.number,
            "node": node,
            "role": request.role,
            "agent": self._ledger.codec.text(agent),
            "started_at": call.started_at,
            "budgeted_tokens": call.prompt_tokens,
            "prompt": clip(self._ledger.codec.text(prompt), MAX_STORED_CHARS),
        }
        connection.execute(calls.insert(), row)
        return call


class OpenCall:
    """A call that has begun, and whose usage and reply are still to be stored."""

    def __init__(self, ledger: Ledger, run_id: str, number: int, prompt: str) -> None:
        self.number = number
        self.started_at = time.time()
        self.prompt_tokens = len(prompt) // CHARS_PER_TOKEN
        self._ledger = ledger
        self._row = sa.and_(calls.c.run_id == run_id, calls.c.number == number)

    def bill(self, usage: Usage) -> None:
        """Store all that the call has consumed so far."""
        self._update(**_known(usage))

    def finish(self, usage: Usage, reply: str, failure: str | None = None) -> None:
        columns = _known(usage)
        if usage.tokens is None and failure is None:
            columns["budgeted_tokens"] = self.prompt_tokens + len(reply) // CHARS_PER_TOKEN
        reply = clip(self._ledger.codec.text(reply), MAX_STORED_CHARS)
        self._update(**columns, reply=reply, failure=failure)

    def _update(self, **columns: object) -> None:
        values = {**columns, "seconds": time.time() - self.started_at}
        self._ledger.write(calls.update().where(self._row).values(values))


def _known(usage: Usage) -> dict[str, float]:
    columns = {
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "budgeted_tokens": usage.tokens,
        "cost_usd": usage.cost_usd,
    }
    return {name: amount for name, amount in columns.items() if amount is not None}
