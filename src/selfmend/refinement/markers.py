"""Finds the markers that an agent has left in its work: of a redacted secret, or of an edit."""

import re
from collections import Counter

from selfmend.code.edits.markers import markers_among
from selfmend.core.secrets import markers_in
from selfmend.core.text import first_line
from selfmend.refinement.context import RoundContext

COPIED = (
    "It holds a redaction marker in place of a real value. That stands for a secret, which you "
    "are not shown. Leave such lines as they are, or read the value from the environment."
)
MAX_SEARCHES = 10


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


def of_edits(context: RoundContext, before: str, after: str) -> str:
    """Why the files cannot be used, if the agent's own tools put an edit's marker into them."""
    lines = context.run.project.store.diff(before, after).split("\n")
    added, removed = (
        Counter(markers_among(line[1:] for line in lines if line.startswith(sign))) for sign in "+-"
    )
    found = list(added - removed)
    # Code that deals with conflicts may spell out no more than their signs.
    signs = {sign[0] if (sign := re.search(r"[<>]{7}", one)) else one for one in found}
    if not found or any(_is_wanted(context, sign) for sign in sorted(signs)[:MAX_SEARCHES]):
        return ""
    return (
        f"The marker `{first_line(found[0])}` was written into a file, so no edit was kept. "
        "Write only the text that the file is to have."
    )


def _is_wanted(context: RoundContext, marker: str) -> bool:
    """Whether the user's own words or files spell it out, as in a task about hiding secrets."""
    job, start = context.job, context.round.start
    if marker in f"{job.system} {job.statement} {job.check.label if job.check else ''}":
        return True
    search = ("grep", "-lIF", "-e", marker, start)
    return bool(start and context.run.project.store.git(*search, query=True))
