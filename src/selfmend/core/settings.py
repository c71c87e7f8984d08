"""What the user decides about a run. Pinned when it starts; no agent can change it."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from selfmend.core import defaults
from selfmend.core.durations import format_duration, parse_duration
from selfmend.core.memory import DEFAULT_MEMORY, Memories
from selfmend.core.policy import SAFE_CATEGORIES, Category
from selfmend.core.text import plural


def _seconds(value: Any) -> Any:
    return parse_duration(value) if isinstance(value, str) else value


def _several(value: Any) -> Any:
    return (value,) if isinstance(value, str) else value


def _rules(value: Any) -> Any:
    """`Read,Bash(git *)` is two rules, as it is for Claude Code."""
    value = _several(value)
    if not (isinstance(value, list | tuple) and all(isinstance(one, str) for one in value)):
        return value
    return [rule for one in value for rule in re.split(r",(?![^(]*\))", one)]


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_several)]
Rules = Annotated[tuple[Text, ...], BeforeValidator(_rules)]
Duration = Annotated[float, BeforeValidator(_seconds), Field(ge=0, le=365 * 86_400)]
Timeout = Annotated[Duration, Field(gt=0)]


class JobOptions(BaseModel):
    """The settings that one job may have its own value of. They travel with it, to a worker too."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    apply: bool = True
    protect: Texts = ()
    allow: Texts = ()
    target: Texts = ()
    tests_first: bool = False
    refactor: bool = False
    judge: Text | None = None

    permission_mode: Text | None = None
    allowed_tools: Rules = ()
    denied_tools: Rules = ()
    temperature: float | None = Field(default=None, ge=0, le=2)

    max_attempts: int | None = Field(default=None, ge=1, le=10_000)
    interventions: bool = True
    search: bool = True
    intervene_after: int = Field(default=3, ge=1)
    plateau: int = Field(default=2, ge=1)
    history: int = Field(default=5, ge=0)
    experts: int = Field(default=1, ge=1, le=32)
    triage: bool = False
    memory: Memories = DEFAULT_MEMORY
    seed: int | None = Field(default=None, ge=0, lt=2**31)
    agent_timeout: Timeout = defaults.AGENT_TIMEOUT

    @property
    def attempt_limit(self) -> int:
        usual = defaults.ATTEMPTS if self.interventions else defaults.ATTEMPTS_WITHOUT_INTERVENTIONS
        return self.max_attempts or usual

    def for_job(self, **own: Any) -> "JobOptions":
        """These options, with those of `own` that are set. It stays known which were chosen."""
        chosen = self.model_fields_set & JobOptions.model_fields.keys()
        own = {name: value for name, value in own.items() if value is not None}
        values = {name: getattr(self, name) for name in JobOptions.model_fields} | own
        return JobOptions.model_construct(chosen | own.keys(), **values)


class Settings(JobOptions):
    """A run's settings: the options of its jobs, and what they all share."""

    agent: Texts = ()
    check: Text | None = None
    setup: Text | None = None
    holdout: Text | None = None
    holdout_files: Texts = ()
    branch: Text | None = None
    commit: bool = False
    notify: Text | None = None

    max_cost: float | None = Field(default=None, gt=0)
    """Unset means the default, which an agent of unknown price may run under."""
    max_tokens: int | None = Field(default=None, ge=1)
    max_time: Timeout = defaults.TIME
    max_wait: Duration = defaults.WAIT
    check_timeout: Timeout = defaults.CHECK_TIMEOUT

    sandbox: Literal["auto", "require", "off"] = "auto"
    sandbox_network: bool | None = None
    """Unset means no network too, but a check that needs it then stops the run."""
    sandbox_env: Texts = ()
    sandbox_read: Texts = ()
    sandbox_write: Texts = ()

    retention_days: float | None = Field(default=None, gt=0)
    safe_categories: Annotated[tuple[Category, ...], BeforeValidator(_several)] = SAFE_CATEGORIES

    @property
    def cost_limit(self) -> float:
        return self.max_cost or defaults.COST

    @property
    def limits(self) -> str:
        tokens = [plural(self.max_tokens, "token")] if self.max_tokens else []
        cost = f"${self.cost_limit:g}"
        attempts = plural(self.attempt_limit, "attempt")
        overall = ", ".join([cost, *tokens])
        return f"{attempts} per task; {overall} and {format_duration(self.max_time)} in all"
