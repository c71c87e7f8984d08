"""A bench of one agent against itself: without a change to the policy of `fix`, and with it."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace

from selfmend.bench.mining import Mined
from selfmend.bench.past import Past
from selfmend.bench.tasks import BenchTask
from selfmend.bench.trials import Due, Fix, Terms, Trial, Trials
from selfmend.core.change import Change
from selfmend.core.errors import UsageError
from selfmend.core.paired import PairedTest
from selfmend.core.policy import Arm, Policy
from selfmend.core.text import first_line, plural
from selfmend.core.usage import Usage
from selfmend.ledger import learnt, solutions
from selfmend.ledger.changes import Changes
from selfmend.ledger.ledger import Ledger
from selfmend.runtime.context import RunContext
from selfmend.tuning.policies import trials
from selfmend.tuning.policies.evidence import Evidence, weigh
from selfmend.tuning.policies.history import History
from selfmend.tuning.policies.tweaks import KIND, Goal, Sample, TrialDetails

TASK_TYPE = "fix"
ARMS: Mapping[str, Arm] = {"without the change": "old", "with the change": "new"}
ENOUGH_FOR_SAVINGS = 100
"""Fewer tasks cannot show that success holds, so the test spends nothing on cost and time."""
_LEARNT = "learnt:"


@dataclass(frozen=True)
class Experiment:
    agent: str
    policy: Policy
    """Without the change."""
    details: TrialDetails
    reason: str

    def policy_for(self, arm: Arm) -> Policy:
        return self.details.tweak.applied_to(self.policy) if arm == "new" else self.policy

    def outlook(self, ledger: Ledger) -> str:
        test = PairedTest(trials.level(History.read(ledger, TASK_TYPE)))
        while test.verdict == "undecided":
            test.add(False, True)
        return (
            f"Trying this change with {first_line(self.agent, 60)}:\n{self.details.tweak.diff}"
            f"A proof takes at least {test.pairs} tasks that are solved only with it."
        )

    def fair(self, ledger: Ledger, mined: Mined) -> Mined:
        """Without the tasks whose fix a lesson may tell, since it came from the same files."""
        sources = solutions.precedents(ledger, of_runs=self.details.learnt_from)
        files = {path for source in sources for path, _ in source.places}
        tasks = tuple(task for task in mined.tasks if files.isdisjoint(task.files))
        if not tasks:
            raise UsageError("Each task is in a file that the lesson came from. Raise --tasks.")
        told = {"changed a file that the lesson came from": len(mined.tasks) - len(tasks)}
        dropped = {**mined.dropped, **(told if tasks != mined.tasks else {})}
        return replace(mined, tasks=tasks, dropped=dropped)


class ExperimentTrials(Trials):
    """The oldest task first. Each arm remembers only what its own runs of earlier tasks learnt."""

    def __init__(
        self,
        run: RunContext,
        past: Past,
        fix: Fix,
        mined: Mined,
        terms: Terms,
        experiment: Experiment,
    ) -> None:
        self._earlier = {task: _earlier(past, task, mined) for task in mined.tasks}
        tasks = sorted(mined.tasks, key=lambda task: (task.date, len(self._earlier[task])))
        super().__init__(run, past, fix, replace(mined, tasks=tuple(tasks)), terms)
        self._experiment = experiment
        self._alpha = trials.level(History.read(run.log.ledger, TASK_TYPE))
        self._goal: Goal = "any" if len(tasks) >= ENOUGH_FOR_SAVINGS else "success"

    def conclude(self) -> Iterator[str]:
        ledger, experiment = self._run.log.ledger, self._experiment
        details = replace(experiment.details, goal=self._goal, alpha=self._alpha)
        change = Change(KIND, TASK_TYPE, experiment.reason, details.tweak.diff, run_id=self._run.id)
        with trials.exclusively(ledger):
            # A bench that was killed at this point has recorded it already.
            stored = Changes(ledger).all(KIND, run_id=self._run.id)
            change = replace(change, details=asdict(details), result=self._figures())
            change = stored[0] if stored else trials.add_tested(ledger, change, self._evidence())
        yield f"Change {change.id}: {change.result}"

    def _is_decided(self) -> bool:
        return self._evidence().verdict != "undecided"

    def _prepare(self, due: Due, own: Ledger) -> Policy:
        earlier = (
            self._run.journal.get(_LEARNT + node, dict)
            for node, other in self._all.items()
            if other.agent == due.agent and other.task.commit in self._earlier[due.task]
        )
        learnt.teach(own, filter(None, earlier))
        return self._experiment.policy_for(ARMS[due.agent])

    def _keep(self, node: str, own: Ledger) -> None:
        self._run.journal.stage(_LEARNT + node, learnt.learnt_by(own, own.find("last").id))

    def _pairs(self) -> list[tuple[Trial, Trial]]:
        found = [self._recorded(node) for node in self._all]
        pairs = zip(found[::2], found[1::2], strict=True)
        return [(a, b) for a, b in pairs if a and b and "void" not in (a.outcome, b.outcome)]

    def _evidence(self) -> Evidence:
        pairs = (([_sample(old)], [_sample(new)]) for old, new in self._pairs())
        return weigh(pairs, self._goal, self._alpha)

    def _figures(self) -> str:
        pairs = self._pairs()
        solved = [(old.outcome == "solved", new.outcome == "solved") for old, new in pairs]
        old, new = (sum((pair[side].usage for pair in pairs), Usage()) for side in (0, 1))
        return (
            f"Of {plural(len(pairs), 'past bug')}, it won {solved.count((False, True))} and lost "
            f"{solved.count((True, False))}. With it: {new.summary}. Without it: {old.summary}."
        )


def _earlier(past: Past, task: BenchTask, mined: Mined) -> set[str]:
    """The tasks in its own history, but for a fix that was reverted and that it makes again."""
    ancestors, shape = past.history.ancestors(task.parent), (task.files, task.lines, task.tests)
    others = (one for one in mined.tasks if (one.files, one.lines, one.tests) != shape)
    return {one.commit for one in others} & ancestors


def _sample(trial: Trial) -> Sample:
    solved, cost = trial.outcome == "solved", trial.usage.cost_usd
    return Sample(ARMS[trial.agent], solved, None, cost, 1_000 * trial.seconds)
