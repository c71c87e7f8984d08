"""Turns patterns into changes of policy, and sees each through its trial."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from selfmend.core.change import Change
from selfmend.ledger.changes import Changes
from selfmend.ledger.ledger import Ledger
from selfmend.tuning.analysis.patterns import Pattern
from selfmend.tuning.config import Config
from selfmend.tuning.policies import proposals, trials
from selfmend.tuning.policies.fix import Fix, adopt, change_of, fix_of
from selfmend.tuning.policies.history import History
from selfmend.tuning.policies.news import task_types_with_news
from selfmend.tuning.policies.proposals import ADVICE
from selfmend.tuning.policies.risks import risk_of
from selfmend.tuning.policies.tweaks import KIND, TrialDetails
from selfmend.tuning.store import OutcomeStore


class Fixer:
    def __init__(self, config: Config | None = None) -> None:
        self.config = config or Config()
        self._store = OutcomeStore(self.config)

    def propose(self, pattern: Pattern) -> Fix:
        """What might mend the pattern, or the proposal that it has already. Nothing is stored."""
        with self._opened() as ledger:
            history = History.read(ledger, pattern.task_type).with_recent(ledger)
            return self._fix(self._proposal(ledger, pattern, history))

    def apply_if_safe(self, fix: Fix) -> bool:
        """Store it, and put it on trial if its category is safe. Says whether it is in effect."""
        with self._opened() as ledger:
            change = self._admit(ledger, change_of(fix))
        vars(fix).update(vars(self._fix(change)))
        return change.status in ("applied", "verified")

    def propose_and_apply(self, pattern: Pattern) -> Fix:
        fix = self.propose(pattern)
        self.apply_if_safe(fix)
        return fix

    def load_proposals(self) -> list[Fix]:
        """All proposals, the oldest first."""
        with self._opened() as ledger:
            return [self._fix(one) for one in Changes(ledger).all() if one.kind in (KIND, ADVICE)]

    def _cycle(self, patterns: Sequence[Pattern]) -> list[Change]:
        with self._opened() as ledger:
            changes = Changes(ledger)
            before = {change.id: change.status for change in changes.all()}
            amended = [one.id for one in changes.all(KIND) if one.details.get("amended")]
            # Each is read afresh, since reopening one trial can end a later one.
            for change in map(changes.find, amended):
                if change.details["amended"]:
                    trials.reconsider(ledger, change)
            for change in changes.all(KIND):
                if change.status == "applied" and change.id not in amended:
                    trials.review(ledger, change)
                elif change.status == "proposed":
                    self._admit(ledger, change)
            since = self._store.window_start(None)
            with task_types_with_news(ledger, patterns, self.config, since) as task_types:
                for task_type in task_types:
                    self._answer(ledger, task_type, patterns)
            ours = (one for one in changes.all() if one.kind in (KIND, ADVICE))
            return [
                one for one in ours if one.status == "applied" or before.get(one.id) != one.status
            ]

    def _answer(self, ledger: Ledger, task_type: str, patterns: Sequence[Pattern]) -> None:
        history = History.read(ledger, task_type).with_recent(ledger)
        own = [pattern for pattern in patterns if proposals.concerns(pattern, history)]
        for pattern in filter(None, [*own, proposals.overspending(history)]):
            self._admit(ledger, self._proposal(ledger, pattern, history))
            history = replace(History.read(ledger, task_type), recent=history.recent)
        if change := proposals.untried_model(history):
            self._admit(ledger, change)

    def _proposal(self, ledger: Ledger, pattern: Pattern, history: History) -> Change:
        advice = Changes(ledger).all(ADVICE, subject=pattern.task_type)
        return proposals.propose(pattern, history, advice, self.config.recurrence_threshold)

    def _admit(self, ledger: Ledger, change: Change) -> Change:
        """Stores a change unless an equivalent is stored, and starts its trial if it is safe."""
        changes = Changes(ledger)
        stored = changes.get(change.id)
        if change.kind != KIND:
            return stored or changes.add(change)
        history, details = History.read(ledger, change.subject), TrialDetails.of(change)
        change = stored or proposals.open_on_same_knob(details, history) or _add(changes, change)
        details = TrialDetails.of(change)
        if change.status != "proposed":
            return change
        if not details.tweak.fits(history.policy):
            return changes.move(change, "rolled_back", f"Withdrawn. {trials.OUTDATED}")
        safe = self.config.auto_fix_enabled and details.category in self.config.safe_categories
        # Outcomes that came after the proposal may show a risk too.
        risk = details.risk or (risk_of(details.tweak, history.with_recent(ledger)) if safe else "")
        if risk and not change.result:
            said = f"It waits for approval, since {risk}."
            return changes.move(change, "proposed", said, details=replace(details, risk=risk))
        return trials.begin(ledger, change) if safe and not risk else change

    def _fix(self, change: Change) -> Fix:
        return fix_of(change, self.config.safe_categories)

    @contextmanager
    def _opened(self) -> Iterator[Ledger]:
        with self._store.open() as ledger:
            adopt(self._store.inherited, ledger)
            with trials.exclusively(ledger):
                yield ledger


def run_cycle(fixer: Fixer, patterns: Sequence[Pattern]) -> list[Change]:
    """Judge the trials, then answer the patterns. Returns what is new, moved or on trial."""
    return fixer._cycle(patterns)


def _add(changes: Changes, change: Change) -> Change:
    """Stores a change, and withdraws any open advice for the same pattern."""
    for advice in changes.all(ADVICE, subject=change.subject):
        same = advice.details["pattern_id"] == change.details["pattern_id"]
        if same and advice.status == "proposed":
            changes.move(advice, "rolled_back", f"Withdrawn. Change {change.id} takes its place.")
    return changes.add(change)
