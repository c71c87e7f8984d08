"""The modes of `improve`, and the flags that each of them takes."""

from collections.abc import Mapping

from selfmend.cli import options
from selfmend.core.errors import UsageError

_LIMITS = {"max_cost", "max_time", "notify"}
_OF_AN_AGENT = {
    *("agent", "agent_timeout", "temperature", "max_tokens", "max_wait", *_LIMITS),
    *(option.name for option in options.SANDBOX),
}
_MODES = {
    "prompt_for": {
        *("prompt_file", "examples", "map", "scorer", "judge", "reflector", "calls", "jobs"),
        *("fresh", *_OF_AN_AGENT),
    },
    "lessons": _OF_AN_AGENT,
    "bench": {
        *("lesson", "change", "tasks", "since", "max_lines", "max_files", "import_file"),
        *("agent", "budget", "yes", "fresh", *(option.name for option in options.IMPROVE)),
    },
    "replay": {"every", *_LIMITS},
}
_OF_A_CYCLE = {"every"}


def require_one_mode(flags: Mapping[str, object], settings: Mapping[str, object]) -> None:
    """Refuses a flag that would be ignored. A setting that is `False` was given, as in --no-x."""
    given = [name for name, value in flags.items() if value is not None and value is not False]
    given += (name for name, value in settings.items() if value is not None)
    mode = next((one for one in _MODES if one in given), "")
    for name in given:
        if name != mode and name not in _MODES.get(mode, _OF_A_CYCLE):
            if mode:
                raise UsageError(f"{_flag(mode)} takes no {_flag(name)}.")
            takers = " or ".join(_flag(one) for one, taken in _MODES.items() if name in taken)
            raise UsageError(f"{_flag(name)} needs {takers}.")


def _flag(name: str) -> str:
    return "--import" if name == "import_file" else f"--{name.replace('_', '-')}"
