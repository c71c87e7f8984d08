"""All that the ledger holds about one run."""

from functools import cached_property

from selfmend.ledger.attempts import Attempts
from selfmend.ledger.calls import Calls
from selfmend.ledger.journal import Journal
from selfmend.ledger.ledger import Ledger, RunRecord


class RunLog:
    def __init__(self, ledger: Ledger, run_id: str) -> None:
        self.ledger = ledger
        self.id = run_id
        self.calls = Calls(ledger, run_id)

    def record(self) -> RunRecord:
        return self.ledger.find(self.id)

    @cached_property
    def journal(self) -> Journal:
        return Journal(self.ledger, self.id)

    @cached_property
    def attempts(self) -> Attempts:
        return Attempts(self.ledger, self.id)
