"""Classifies an error message into issues, with a cache for similar messages."""

import re
from collections.abc import Callable
from typing import Generic, TypeVar

from selfmend.core.failure_words import WORDS
from selfmend.core.failures import classify
from selfmend.core.text import as_key
from selfmend.tuning.outcomes.advice import ISSUES

T = TypeVar("T")
MAX_REMEMBERED = 4_096

# These are about an agent's conduct and memory, which no failure kind covers.
_SIGNS = {
    "context_loss": r"context (?:was |is )?(?:lost|loss)|(?:lost|losing) (?:the |its )?context",
    "session_reset": r"session (?:was |has |has been |is )?(?:reset|expired|restarted|lost)",
    "compaction_lost_context": r"(?:context|conversation|history) (?:was )?compact"
    r"|compaction (?:lost|dropped)|(?:after|during|by) compaction",
    "hydration_fail": r"hydration fail|(?:failed to|could not) (?:re)?hydrate",
    "memory_miss": r"memory miss|not found in memory|no (?:relevant )?memor(?:y|ies) found",
    "wal_miss": r"\bwal miss",
    "model_fallback": r"model fallback|(?:fall|falling |fell )back (?:to .{0,20})?model",
    "wrong_model_tier": r"wrong model",
    "bad_routing": r"bad routing|misrouted|routed to the wrong",
    "cost_overrun": r"cost overrun|over budget|(?:cost|budget)(?: limit)? (?:was )?exceeded",
    "slow_response": r"slow response|respon\w+ (?:was )?too slow|high latency",
    "missing_tool": r"(?:missing|unknown|no such) tool|\btool (?:\S+ )?(?:was |is )?not found",
    "incomplete_task": r"incomplete task|task (?:was |is )?(?:incomplete|not completed|unfinished)",
    "wrong_output": r"(?:wrong|incorrect) (?:output|answer|result)",
    "repeated_mistake": r"(?:repeated|same) mistake",
    "over_confirmation": r"over.?confirmation",
    "skill_gap": r"skill gap",
}
_ANY_SIGN = re.compile("|".join(_SIGNS.values()))
_NAMES = ISSUES | {kind for kind, _ in WORDS}

_CODES = re.compile(
    r"code|stat[eu]|errno|error #?\d|exit|signal|rc\b|http[ /]|ora-|limit|retry|reset|again|wait"
)
_IDS = re.compile(r"\b(?!0x)[a-z_]*+\d\w{5,}")
_IDS_AND_NUMBERS = re.compile(rf"{_IDS.pattern}|\b(?![45]\d\d\b)\d+")


class MessageCache(Generic[T]):
    """Caches a function of a message, across messages that differ only in ids and amounts."""

    def __init__(self, compute: Callable[[str], T]) -> None:
        self._compute = compute
        self._known: dict[str, T] = {}

    def __call__(self, message: str) -> T:
        if (found := self._known.get(message)) is not None:
            return found
        # A number can decide the kind, as an exit code does or the time until a limit lifts.
        gist = (_IDS if _CODES.search(message.lower()) else _IDS_AND_NUMBERS).sub("\0", message)
        if (found := self._known.get(gist)) is None:
            found = self._compute(message)
        if len(self._known) >= MAX_REMEMBERED:
            self._known.clear()
        self._known[gist] = self._known[message] = found
        return found


def issue_named(message: str) -> str | None:
    """The issue whose own name the message is, or starts with before a colon."""
    name = as_key(message[:60].partition(":")[0])
    alone = ":" not in message
    return name if name in _NAMES and (alone or "_" in message.partition(":")[0]) else None


def issues_of(error: BaseException | str, message: str) -> tuple[str, ...]:
    """The failure's kind, then whatever else its message shows."""
    kind = issue_named(message) or classify(error).kind
    words = message.lower().replace("_", " ")
    shown = []
    if _ANY_SIGN.search(words):
        shown = [issue for issue, sign in _SIGNS.items() if re.search(sign, words)]
    if kind == "context_overflow":
        shown.append("context_loss")
    vague = shown and kind in ("other", "runtime_error")
    return tuple(dict.fromkeys(shown if vague else [kind, *shown]))


issues_in = MessageCache(lambda message: issues_of(message, message))
