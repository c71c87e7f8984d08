"""Words a run's recommendation for a caller of `refine()`, who has keywords and no flags."""

import re
from dataclasses import replace

from selfmend.api.results import Result
from selfmend.core.settings import Settings

_FLAG = re.compile(
    r"(?<![\w-])--(?P<off>no-)?(?P<name>[a-z]+(?:-[a-z]+)*)"
    r"(?: (?P<value>'[^'\n]*'|[A-Z][A-Z_\d]*\b))?"
)


def for_library(result: Result, function: str = "refine") -> Result:
    """The result with `function` for the commands that go on with a run, and keywords for flags."""
    quoted = "\n".join(attempt.feedback for attempt in result.history)

    def keyword(flag: re.Match[str]) -> str:
        name = flag["name"].replace("-", "_")
        if name not in Settings.model_fields or flag[0] in quoted:
            return flag[0]  # It is another program's.
        value = "False" if flag["off"] else flag["value"]
        return f"{name}={value}" if value else name

    def call(command: re.Match[str]) -> str:
        if command["verb"] == "answer":
            return f"another `{function}()`, with what is missing in the task's description"
        keywords = [*map(keyword, _FLAG.finditer(command["rest"]))]
        arguments = ", ".join(["...", *keywords])
        return f"`{function}({arguments})`" if keywords else f"`{function}()` again"

    commands = rf"`selfmend (?P<verb>resume|answer) {result.run_id}(?P<rest>[^`\n]*)`"
    advice = _FLAG.sub(keyword, re.sub(commands, call, result.recommendation))
    return replace(result, recommendation=advice)
