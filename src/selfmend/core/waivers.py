"""The exceptions to "every test must run and pass" that hold for one command of one job."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Waivers:
    """They come from the user's options and from runs on the baseline's files, never an agent's."""

    targets: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Each pattern of `--target`, with the baseline's tests that it stands for."""
    failing: tuple[str, ...] = ()
    """Tests that failed in the baseline, and may go on failing."""
    unloaded: tuple[str, ...] = ()
    """Files that did not load in the baseline. Once they do, only their targets must pass."""
    removable: tuple[str, ...] = ()
    """Tests that may vanish."""
    flaky: tuple[str, ...] = ()
    """Tests that are set aside: they must run, but their result does not count."""
    unsteady: tuple[str, ...] = ()
    """Tests that have flipped and are not set aside. They must pass many times."""
    varying: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """How each id with a random part starts, with the fixed ids that start so too."""
    keep_going: bool = False
    """The runner is asked to go on after a failure, and to keep it out of its exit code."""
    reruns: int = 0
    """How often the baseline has been run again to find tests that flip."""


NO_WAIVERS = Waivers()


def shared(all_of: Sequence[Waivers]) -> Waivers:
    """For files that hold several jobs' edits. A failure stands only if each job tolerated it."""
    if not all_of[1:]:
        return all_of[0] if all_of else NO_WAIVERS
    targets = {pattern: ids for one in all_of for pattern, ids in one.targets.items()}
    required = {test for ids in targets.values() for test in ids}
    return Waivers(
        targets,
        failing=_in_all([one.failing for one in all_of]),
        unloaded=_in_all([one.unloaded for one in all_of]),
        removable=_in_any(one.removable for one in all_of),
        flaky=tuple(test for test in _in_any(one.flaky for one in all_of) if test not in required),
        varying={stem: fixed for one in all_of for stem, fixed in one.varying.items()},
        keep_going=any(one.keep_going for one in all_of),
    )


def _in_all(groups: Sequence[Sequence[str]]) -> tuple[str, ...]:
    return tuple(sorted(set(groups[0]).intersection(*groups)))


def _in_any(groups: Iterable[Sequence[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(test for group in groups for test in group))
