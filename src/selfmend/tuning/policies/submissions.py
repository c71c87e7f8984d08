"""What a user gives: the values that tuning starts from, and changes of their own to try."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from typing import Any, cast

from pydantic import TypeAdapter, ValidationError

from selfmend.core.change import IN_EFFECT, OPEN, Change
from selfmend.core.durations import parse_duration
from selfmend.core.errors import UsageError
from selfmend.core.policy import Policy
from selfmend.core.text import clip
from selfmend.ledger.changes import Changes
from selfmend.ledger.ledger import Ledger
from selfmend.tuning.outcomes.outcome import SOURCE
from selfmend.tuning.policies import trials
from selfmend.tuning.policies.history import History
from selfmend.tuning.policies.tweaks import KIND, Knob, TrialDetails, Tweak

CATEGORY = "user"
MAX_LINE = 1_000
"""Characters in a lesson, a reason or a model's name."""
_POLICY = TypeAdapter(Policy)
_DURATIONS = ("timeout", "backoff", "feedback_wait")


def policy_from(task_type: str, given: Mapping[str, Any]) -> Policy:
    """The policy with these fields, or a `UsageError` that names the wrong one."""
    values = {"task_type": task_type, **given}
    for name in _DURATIONS:
        if isinstance(values.get(name), str):
            try:
                values[name] = parse_duration(values[name])
            except ValueError as error:
                raise UsageError(f"{name} cannot be {values[name]!r}: {error}.") from None
    try:
        return _POLICY.validate_python(values)
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0]).replace("ladder", "models")
        reason = f"it {fault['msg'].partition(' ')[2]}".replace("tuple", "list")
        raise UsageError(f"{name} cannot be {clip(repr(fault['input']), 80)}: {reason}.") from None


def require_storable(name: str, text: str | None, as_stored: Callable[[str], str]) -> None:
    """Text that is handed back to an agent must be stored exactly as it was given."""
    if text is not None and as_stored(text) != text:
        raise UsageError(
            f"The {name} holds a secret or a character that cannot be stored. "
            "Put a placeholder there, and fill it in when you make the call."
        )


def require_users_task(history: History) -> None:
    """Refuses a prompt or a model where nothing would use it. Give the recent outcomes."""
    if {one.source for one in history.recent} == {SOURCE}:
        raise UsageError(
            f"{history.start.task_type} is a task of selfmend's own runs, which write their own "
            "prompts and take their models from --agent. A lesson can be added to those prompts."
        )


def submit(ledger: Ledger, task_type: str, given: Mapping[str, Any]) -> Change:
    """Starts the trial of a user's change. If it is on trial or verified, that is returned.

    Hold `trials.exclusively`.
    """
    values = {name: value for name, value in given.items() if value is not None}
    model, lesson, reason = (_line(name, values) for name in ("model", "lesson", "reason"))
    if not (values or model or lesson):
        raise UsageError("Name what to try: a prompt, model, lesson, timeout, retries or backoff.")
    history = History.read(ledger, task_type).with_recent(ledger)
    checked = policy_from(task_type, values)
    for name, text in {"prompt": checked.prompt, "model": model, "lesson": lesson}.items():
        require_storable(name, text, ledger.codec.text)
    if model or checked.prompt:
        require_users_task(history)
    wanted = {cast(Knob, name): getattr(checked, name) for name in values}
    if model:
        if "routing" in wanted:
            raise UsageError("A routing chooses the model, so propose one or the other.")
        wanted |= _first(model, history.policy)
    new_lesson = "" if lesson in history.policy.lessons else lesson
    tweak = replace(Tweak.of(history.policy, wanted), lesson=new_lesson, by_user=True)
    return _in_effect(history, tweak, wanted, lesson) or _start(ledger, history, tweak, reason)


def tweak_of(ledger: Ledger, history: History, given: Mapping[str, Any]) -> Tweak:
    """How the policy would change with a `lesson` and other values. It is empty if not at all."""
    values = {name: value for name, value in given.items() if value is not None}
    lesson = _line("lesson", values)
    require_storable("lesson", lesson, ledger.codec.text)
    checked = policy_from(history.start.task_type, values)
    tweak = Tweak.of(history.policy, {cast(Knob, name): getattr(checked, name) for name in values})
    return replace(tweak, lesson="" if lesson in history.policy.lessons else lesson, by_user=True)


def rebase(ledger: Ledger, history: History, start: Policy) -> None:
    """Keeps on trial what the user proposed before they first gave any starting values."""
    if history.start != Policy(start.task_type) or not history.trials:
        return
    with trials.exclusively(ledger):
        for change in History.read(ledger, start.task_type).trials:
            details = TrialDetails.of(change)
            old, wanted = details.tweak, dict(details.tweak.after)
            if "ladder" in wanted:
                wanted |= _first(wanted["ladder"][0], start)
            tweak = replace(Tweak.of(start, wanted), lesson=old.lesson, by_user=True)
            if old.by_user and tweak:
                details = replace(details, tweak=tweak)
                Changes(ledger).move(change, "applied", change.result, details=details)


def _first(model: str, policy: Policy) -> dict[Knob, Any]:
    others = (other for other in policy.ladder if other != model)
    return {"ladder": (model, *others), "routing": "fixed"}


def _line(name: str, values: dict[str, Any]) -> str:
    """Takes a short text out of `values`."""
    if name not in values:
        return ""
    text = values.pop(name)
    if not isinstance(text, str) or not 0 < len(text.strip()) <= MAX_LINE:
        limits = f"text of 1 to {MAX_LINE:,} characters"
        raise UsageError(f"{name} cannot be {clip(repr(text), 80)}: it should be {limits}.")
    return " ".join(text.split())


def _in_effect(
    history: History, tweak: Tweak, wanted: Mapping[Knob, Any], lesson: str
) -> Change | None:
    """The change that an earlier call made, so that a program can propose at each start."""
    for change in reversed(history.changes):
        theirs = TrialDetails.of(change).tweak
        if tweak:
            same = change.status == "applied" and theirs == tweak
        else:
            same = theirs.after.items() <= wanted.items() and theirs.lesson == lesson
        if same and change.status in IN_EFFECT:
            return change
    return None


def _start(ledger: Ledger, history: History, tweak: Tweak, reason: str) -> Change:
    task_type, changes = history.start.task_type, Changes(ledger)
    if not tweak:
        raise UsageError(f"The policy for {task_type} is so already, so there is nothing to try.")
    reason = reason or "Proposed by the user."
    if not history.recent:
        reason += " No task of this type had been recorded lately."
    details = asdict(TrialDetails(tweak, CATEGORY, "", goal="any"))
    change = Change(KIND, task_type, reason, tweak.diff, details=details)
    for other in history.changes:
        if other.status in OPEN and TrialDetails.of(other).tweak.clashes(tweak):
            changes.move(other, "rolled_back", f"Withdrawn. Change {change.id} takes its place.")
    return trials.begin(ledger, changes.add(change))
