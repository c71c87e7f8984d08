"""Parts of a run's budget that are set aside for the calls under way on any machine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from selfmend.core.backend import Request
from selfmend.ledger.calls import OpenCall
from selfmend.ledger.leases import UNCLAIMED
from selfmend.ledger.ledger import take_turn
from selfmend.ledger.log import RunLog
from selfmend.ledger.tables import calls, leases, reservations

LIFE_SECONDS = 15
"""A reservation that is not renewed lapses, so a machine that dies holds nobody up for long."""
_NOW = sa.extract("epoch", sa.func.current_timestamp())


@dataclass(frozen=True)
class Account:
    """A run's spend in one unit, dollars or tokens."""

    spent: float
    held: float
    """What the calls under way may still add."""
    dearest: float | None
    """The most that a finished call to this agent took."""


@dataclass(frozen=True)
class BudgetUse:
    """What a run has spent and reserved, and how much of its work is under way."""

    cost: Account
    tokens: Account
    calling: int
    working: int
    """How many calls are under way, and how many jobs are with workers."""


Share = Callable[[BudgetUse], Request | None]
"""Gives the request with the `max_cost` and `max_tokens` to set aside, or `None` for not now."""


def reserve(log: RunLog, node: str, agent: str, share: Share) -> tuple[Request, OpenCall] | None:
    """Begin a call if `share` allows it. Nobody else's call can begin in between."""

    def book(connection: sa.Connection) -> tuple[Request, OpenCall] | None:
        take_turn(connection, log.id)
        request = share(_standing(connection, log.id, log.ledger.codec.text(agent)))
        if request is None:
            return None
        call = log.calls.add(connection, node, agent, request)
        amounts = {"cost_usd": request.max_cost or 0, "tokens": request.max_tokens or 0}
        row = {"run_id": log.id, "number": call.number, "until": _NOW + LIFE_SECONDS, **amounts}
        connection.execute(reservations.insert().values(row))
        return request, call

    return log.ledger.transact(book)


def renew(log: RunLog, call: OpenCall) -> None:
    own = reservations.update().filter_by(run_id=log.id, number=call.number)
    log.ledger.write(own.values(until=_NOW + LIFE_SECONDS))


def release(log: RunLog, call: OpenCall) -> None:
    log.ledger.write(reservations.delete().filter_by(run_id=log.id, number=call.number))


def _standing(connection: sa.Connection, run_id: str, agent: str) -> BudgetUse:
    """In one statement, since a call may finish between two."""
    same = (reservations.c.run_id == calls.c.run_id, reservations.c.number == calls.c.number)
    live = sa.and_(*same, reservations.c.until > _NOW, calls.c.reply.is_(None))
    finished = (calls.c.agent == agent, calls.c.reply.is_not(None), calls.c.failure.is_(None))

    def account(used: sa.Column[float], reserved: sa.Column[float]) -> list[sa.Function[float]]:
        so_far = sa.func.coalesce(used, 0)
        return [
            sa.func.coalesce(sa.func.sum(so_far), 0),
            sa.func.coalesce(sa.func.sum(reserved - so_far).filter(reserved > so_far), 0),
            sa.func.max(sa.case((sa.and_(*finished), so_far))),
        ]

    claimed = (leases.c.run_id == run_id, leases.c.token > UNCLAIMED)
    query = sa.select(
        *account(calls.c.cost_usd, reservations.c.cost_usd),
        *account(calls.c.budgeted_tokens, reservations.c.tokens),
        sa.func.count(reservations.c.number),
        sa.select(sa.func.count()).where(*claimed).scalar_subquery(),
    )
    query = query.select_from(calls.outerjoin(reservations, live)).where(calls.c.run_id == run_id)
    row: Sequence[Any] = connection.execute(query).one()
    return BudgetUse(Account(*row[:3]), Account(*row[3:6]), *row[6:])
