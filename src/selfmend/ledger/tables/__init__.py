"""The ledger's tables. Every change to them needs a migration and a new `REVISION`."""

from selfmend.ledger.tables import changes, interventions, outcomes, plans, runs, workers
from selfmend.ledger.tables.base import metadata

__all__ = [
    "REVISION",
    "changes",
    "interventions",
    "metadata",
    "outcomes",
    "plans",
    "runs",
    "workers",
]

REVISION = "0001"
