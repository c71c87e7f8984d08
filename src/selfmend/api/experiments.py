"""What `improve --bench` is asked to try, checked against the project's policy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from selfmend.bench.experiments import TASK_TYPE, Experiment
from selfmend.core.change import OPEN
from selfmend.core.errors import UsageError
from selfmend.core.policy import starting_policy
from selfmend.core.settings import Settings
from selfmend.ledger.changes import Changes, require_status
from selfmend.ledger.ledger import Ledger
from selfmend.tuning.policies import submissions
from selfmend.tuning.policies.history import History
from selfmend.tuning.policies.tweaks import KIND, TrialDetails


@dataclass(frozen=True)
class Proposal:
    """Each field is the flag of that name. With none, it is to use every kind of memory."""

    memory: Sequence[str] | None = None
    lesson: str | None = None
    change: str | None = None


def experiment_of(ledger: Ledger, proposal: Proposal, settings: Settings, agent: str) -> Experiment:
    history = replace(History.read(ledger, TASK_TYPE), start=starting_policy(TASK_TYPE))
    if proposal.change is None:
        details, reason = _own(ledger, history, proposal), "Proposed by the user, for a bench."
    elif proposal.memory or proposal.lesson is not None:
        raise UsageError("--change names what to try, so leave out --memory and --lesson.")
    else:
        details, reason = _stored(ledger, proposal.change)
    if not (details.tweak and details.tweak.fits(history.policy)):
        raise UsageError("The policy for fix is so already. Name another --memory, or a --lesson.")
    if "memory" in details.tweak.after and "memory" in settings.model_fields_set:
        raise UsageError(
            "Your settings choose `memory`, which no change could override. "
            "Take it out of selfmend.toml and the environment first."
        )
    return Experiment(agent, history.policy, details, reason)


def _own(ledger: Ledger, history: History, proposal: Proposal) -> TrialDetails:
    memory = proposal.memory or ("all" if proposal.lesson is None else None)
    tweak = submissions.tweak_of(ledger, history, {"memory": memory, "lesson": proposal.lesson})
    return TrialDetails(tweak, submissions.CATEGORY, "")


def _stored(ledger: Ledger, reference: str) -> tuple[TrialDetails, str]:
    change = Changes(ledger).find(reference)
    require_status(change, OPEN, "tried on a bench")
    if change.kind == KIND and change.subject == TASK_TYPE:
        details = TrialDetails.of(change)
        if not details.tweak.after:
            return replace(details, replays=(), version=0, alpha=0.0), change.reason
    raise UsageError(f"A bench can try a lesson for fix, and change {change.id} is none.")
