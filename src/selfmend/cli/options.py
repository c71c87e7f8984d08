"""The flags that several verbs share. Each is the setting of the same name."""

from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

import typer

from selfmend.cli.completion import run_references
from selfmend.core import defaults
from selfmend.core.durations import format_duration

Options = tuple[Parameter, ...]
_COST = f"Default: {defaults.COST:g}."


def _time(seconds: float) -> str:
    return f"Default: {format_duration(seconds)}."


def _option(name: str, kind: Any, metavar: str | None, text: str, panel: str | None) -> Parameter:
    flag = f"--{name.replace('_', '-')}"
    flags = f"{flag}/--no-{flag[2:]}" if kind is bool else flag
    info = typer.Option(
        flags, metavar=metavar, help=text, rich_help_panel=panel, show_default=False
    )
    return Parameter(
        name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, info]
    )


def _group(panel: str | None, *options: tuple[str, Any, str | None, str]) -> Options:
    return tuple(_option(*option, panel) for option in options)


Directory = Annotated[
    Path,
    typer.Option("--dir", metavar="FOLDER", help="The project. Default: the current folder."),
]
Json = Annotated[
    bool, typer.Option("--json", help="Print one JSON document; progress goes to standard error.")
]
RunReference = Annotated[
    str,
    typer.Argument(
        metavar="RUN", help="An id, its start, or `last`.", autocompletion=run_references
    ),
]

AGENT = _group(
    None,
    (
        "agent",
        list[str],
        "SPEC",
        "claude, codex, opencode, gemini, anthropic:MODEL, openai:MODEL, ollama:MODEL, local, "
        "acp:COMMAND, cmd:COMMAND or cmd+tools:COMMAND. Repeat it for a ladder, cheapest first.",
    ),
)
COMPARED = _group(
    None, ("check", str, "CMD", "Run this in your own folder and in a copy, and compare the two.")
)
CHECK = _group(None, ("check", str, "CMD", "The command that must pass."))
KEPT = _group(None, ("check", str, "CMD", "The project's check: what passes in it must stay so."))
APPLY = _group(
    "Delivery",
    ("apply", bool, None, "Write a pass to your files (the default), or hold it."),
    ("commit", bool, None, "Also commit it on the current branch, without your other work."),
    ("branch", str, "NAME", "Commit it on this new branch, and leave your checkout alone."),
)
SETUP = _group(None, ("setup", str, "CMD", "Prepares a working copy, with the network."))
NOTIFY = _group(
    None,
    (
        "notify",
        str,
        "CMD",
        "Runs in your home folder when the work ends or needs you. It gets "
        "$SELFMEND_RUN_STATUS and $SELFMEND_RUN_MESSAGE.",
    ),
)
PROTECTION = _group(
    "An honest pass",
    ("protect", list[str], "GLOB", "More files that the agent must not change."),
    ("allow", list[str], "GLOB", "Protected files that it may change."),
)
GOAL = _group(
    "The goal",
    (
        "target",
        list[str],
        "PATTERN",
        "Tests to mend, by file, id or glob. Others may stay red.",
    ),
    ("refactor", bool, None, "The check passes already, and must go on passing after the TASK."),
)
PROOF = _group(
    "An honest pass",
    ("holdout", str, "CMD", "A second check, whose files and output the agent never sees."),
    ("holdout_files", list[str], "GLOB", "The holdout's files, if they cannot be found."),
    ("tests_first", bool, None, "Have the agent write failing tests first, then pin them."),
    ("judge", str, "SPEC", "An agent that must also rate the change 0.9 or more."),
)
EFFORT = _group(
    "Effort",
    ("interventions", bool, None, "Change the approach when stuck (the default), or only retry."),
    ("search", bool, None, "Try small repairs between a small model's calls (the default)."),
    ("experts", int, "N", "Independent loops at once, on one budget."),
    ("triage", bool, None, "Let the task's complexity choose the effort, up to splitting it."),
    ("memory", list[str], "KINDS", "What to use of earlier fixes: all, none, or places,example,…"),
)
CONDUCT = _group(
    "The agent",
    ("permission_mode", str, "MODE", "One of the client's own modes, such as acceptEdits."),
    ("allowed_tools", list[str], "RULE", "The only tools that it may use, as in 'Bash(pytest *)'."),
    ("denied_tools", list[str], "RULE", "Tools that it must not use."),
    ("temperature", float, "T", "From 0 to 2, for a model. A client keeps its own."),
)
LIMITS = _group(
    "Limits",
    (
        "max_attempts",
        int,
        "N",
        f"For each task. Default: {defaults.ATTEMPTS}, "
        f"or {defaults.ATTEMPTS_WITHOUT_INTERVENTIONS} without interventions.",
    ),
    ("max_cost", float, "USD", _COST),
    ("max_tokens", int, "N", f"Default: {defaults.UNPRICED_TOKENS:,} where the price is unknown."),
    ("max_time", str, "TIME", _time(defaults.TIME)),
    (
        "max_wait",
        str,
        "TIME",
        f"For outages and usage limits, outside --max-time. {_time(defaults.WAIT)}",
    ),
    ("agent_timeout", str, "TIME", f"For one call to an agent. {_time(defaults.AGENT_TIMEOUT)}"),
    ("check_timeout", str, "TIME", f"For one run of a check. {_time(defaults.CHECK_TIMEOUT)}"),
)
SANDBOX = _group(
    "Sandbox",
    ("sandbox", str, "auto|require|off", "Confine checks and agents. Default: auto."),
    ("sandbox_network", bool, None, "Let checks use the network, or go on without it."),
    ("sandbox_env", list[str], "NAME", "Pass this variable to checks; !NAME withholds it."),
    ("sandbox_read", list[str], "PATH", "Let checks and agents read this."),
    ("sandbox_write", list[str], "PATH", "Let checks and agents write here."),
)
REPLAY_LIMITS = _group(
    "Limits",
    ("max_cost", float, "USD", f"For a whole replay or search, or a bench's task. {_COST}"),
    ("max_time", str, "TIME", f"Likewise. {_time(defaults.TIME)}"),
)
JOB = (
    *(*APPLY, *AGENT, *CONDUCT, *SETUP),
    *(*GOAL, *PROTECTION, *PROOF, *EFFORT, *LIMITS, *SANDBOX, *NOTIFY),
)
"""What every verb takes that sets agents to work, or goes on with their work."""
VERIFY = tuple(
    option
    for option in (*CHECK, *JOB)
    if option in (*CHECK, *SETUP, *PROTECTION, *SANDBOX)
    or option.name in ("target", "holdout", "holdout_files", "max_time", "check_timeout")
)
"""What bears on a verdict where there is no agent."""
BENCH = (*CHECK, *CONDUCT, *SETUP, *PROTECTION, *EFFORT, *LIMITS, *SANDBOX, *NOTIFY)
"""What holds for each of a bench's tasks. It chooses their goals itself, and applies nothing."""
INIT = (*CHECK, *AGENT, *SETUP, *(one for one in LIMITS if one.name == "check_timeout"), *SANDBOX)
"""What a first settings file may need."""
IMPROVE = (*REPLAY_LIMITS, *(one for one in BENCH if one.name not in ("max_cost", "max_time")))
MCP = (*AGENT, *CONDUCT, *SETUP, *LIMITS, *SANDBOX)
"""What the user fixes for every run that a client of the MCP server starts."""
