"""Numbers, times, statuses and untrusted text, as a page shows them."""

import hashlib
import re
import time
from datetime import datetime

from markupsafe import Markup, escape

from selfmend.core.change import Change
from selfmend.core.usage import Usage

_INVISIBLE = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069"
    r"\ud800-\udfff\ufeff]|\r(?!\n)"
)
_CONTROL_PICTURES = 0x2400
_TONES = {
    "good": "success done passed verified decreasing",
    "busy": "running applied on_trial",
    "warn": "human_needed paused waiting proposed unchecked interrupted breach held new doubtful "
    "outdated",
    "bad": "failed crashed rolled_back increasing evaluation_failed budget_exhausted "
    "max_iterations_reached plateau_detected certain",
}
_TONE_OF = {name: tone for tone, names in _TONES.items() for name in names.split()}
_WORDS = {
    "human_needed": "Needs you",
    "max_iterations_reached": "Out of attempts",
    "plateau_detected": "Plateau",
    "budget_exhausted": "Out of budget",
    "evaluation_failed": "Check broke",
}
_TROUBLES = {
    "unusable": "on unusable replies",
    "breach": "on edits to protected files",
    "missing": "on something missing",
    "broad": "on broad failures",
    "repetition": "on repeated attempts",
    "crash": "on crashes",
    "wrong": "on wrong results",
}


def visible(value: object) -> object:
    """Shows control characters and direction marks, which could hide part of a diff."""
    if isinstance(value, str) and _INVISIBLE.search(value):
        shown = _INVISIBLE.sub(lambda found: _picture(ord(found[0])), str(value))
        return Markup(shown) if isinstance(value, Markup) else shown
    return value


def prose(text: str) -> Markup:
    """Escaped text with its `commands` marked as code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))


def tone(status: str) -> str:
    return _TONE_OF.get(status, "quiet")


def words(name: str) -> str:
    return _WORDS.get(name) or name.replace("_", " ").capitalize()


def stage(change: Change) -> str:
    """A change's status, as its badge names it."""
    return "on_trial" if (change.kind, change.status) == ("policy", "applied") else change.status


def trouble(name: str) -> str:
    return _TROUBLES.get(name, name)


def agent(text: str) -> str:
    """The text with a local model's path shortened to its file name."""
    return re.sub(r"\blocal:[~/].*/", "local:", text)


def ago(when: str | float) -> Markup:
    given = datetime.fromisoformat(when) if isinstance(when, str) else datetime.fromtimestamp(when)
    moment = given.astimezone()
    minutes = int(time.time() - moment.timestamp()) // 60
    if minutes < 60:
        said = f"{minutes} min ago" if minutes > 0 else "just now"
    else:
        said = f"{minutes // 60} h ago" if minutes < 24 * 60 else f"{moment:%b %-d, %H:%M}"
    tag = Markup('<time datetime="{}" title="{:%Y-%m-%d %H:%M:%S %Z}">{}</time>')
    return tag.format(moment.isoformat(timespec="seconds"), moment, said)


def clock(epoch: float) -> str:
    moment = datetime.fromtimestamp(epoch)
    day = "" if moment.date() == datetime.now().date() else f"{moment:%b %-d}\n"
    return f"{day}{moment:%H:%M:%S}"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:,.{4 if 0 < amount < 0.1 else 2}f}"


def cost(usage: Usage) -> str:
    return usage.cost


def percent(share: float) -> str:
    return f"{share:.0%}"


def compact(count: float) -> str:
    for size, unit in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if count >= 0.9995 * size:
            return f"{count / size:.3g}{unit}"
    return f"{count:g}"


def anchor(*identity: object) -> str:
    """An id that a thing keeps wherever it moves, so that a refresh takes no other for it."""
    return hashlib.sha256(ascii(identity).encode()).hexdigest()[:12]


def _picture(code: int) -> str:
    return chr(_CONTROL_PICTURES + code) if code < 0x20 else f"⟨U+{code:04X}⟩"


FILTERS = (
    agent,
    ago,
    anchor,
    clock,
    compact,
    cost,
    dollars,
    percent,
    prose,
    stage,
    tone,
    trouble,
    words,
)
"""What the templates may call, each by its name."""
