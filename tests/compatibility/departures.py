"""Finds the names that have left the public surface with no upgrade step in the changelog."""

import re

_ENTRY = re.compile(r"(?:async |\d+ )?((?:GET|POST) \S+|--[\w-]+|[a-z-]+(?= [A-Z\[])|[^(:=]+)")
"""What a line is about: a route, a flag, a verb, or else all before its arguments or value."""
_PART = re.compile(r"[\w-]+(?: ?= ?(?:\[.*\]|[^,)]*))?")
"""An argument, key, type or value. Its default is part of it, so a changed default is a loss."""


def unannounced(before, after, changelog):
    """Each name that `after` lacks and no upgrade step mentions, as "owner name"."""
    steps = _upgrade_steps(changelog)
    return sorted(
        " ".join(names)
        for names in _lost(_entries(before), _entries(after))
        if not any(all(_mentions(step, name) for name in names) for step in steps)
    )


def _entries(surface):
    """Maps each line's path (its section, the entries above it and its own) to its parts."""
    entries, path = {}, ()
    for line in filter(None, surface.splitlines()):
        text = line.lstrip()
        depth = 0 if line.startswith("# ") else 1 + (len(line) - len(text)) // 2
        path = (*path[:depth], _ENTRY.match(text)[1].strip())
        entries.setdefault(path, set()).update(_PART.findall(text))
    return entries


def _lost(before, after):
    """Yields the names that a step must mention, for each loss. Members go with their owner."""
    for path, parts in before.items():
        if path in after:
            for part in parts - after[path]:
                yield tuple(dict.fromkeys([path[-1], part.partition("=")[0].strip()]))
        elif path[:-1] in after:
            owner, name = path[-2:]
            is_title = " " in owner
            yield (name,) if is_title else (owner, name)


def _upgrade_steps(changelog):
    """The code spans of each item under the first "Upgrading" heading."""
    section = re.split(r"\n#{1,3} ", changelog.partition("### Upgrading\n")[2])[0]
    return [" ".join(re.findall(r"`([^`]+)`", item)) for item in section.split("\n- ")]


def _mentions(step, name):
    return re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", step)
