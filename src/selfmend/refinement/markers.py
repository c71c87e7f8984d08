"""Finds a redaction marker that an agent has copied from its prompt, as if it were the value."""

from collections import Counter

from selfmend.core.secrets import markers_in
from selfmend.refinement.context import RoundContext

COPIED = (
    "It holds a redaction marker in place of a real value. That stands for a secret, which you "
    "are not shown. Leave such lines as they are, or read the value from the environment."
)


def copied(context: RoundContext, shown: set[str], reply: str, snapshot: str) -> bool:
    """Whether the edits, or a reply that is itself the result, have one of the `shown` markers."""
    job, start = context.job, context.round.start
    has_edits = bool(snapshot) and snapshot != start
    found = set(markers_in(reply)) if job.output or not has_edits else set()
    if has_edits:
        lines = context.run.project.store.diff(start, snapshot).split("\n")
        added, removed = (
            Counter(markers_in("\n".join(line for line in lines if line.startswith(sign))))
            for sign in "+-"
        )
        found.update(added - removed)
    return not all(_is_wanted(context, marker) for marker in found & shown)


def _is_wanted(context: RoundContext, marker: str) -> bool:
    """Whether the user's own words or files spell it out, as in a task about hiding secrets."""
    job, start = context.job, context.round.start
    if marker in f"{job.system} {job.statement} {job.check.label if job.check else ''}":
        return True
    search = ("grep", "-lIF", "-e", marker, start)
    return bool(start and context.run.project.store.git(*search, query=True))
